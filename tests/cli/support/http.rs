//! A loopback server that records what it is sent.

use std::io::Write;
use std::sync::{Arc, Mutex};

use serde_json::Value;

#[derive(Clone)]
pub struct Request {
    pub method: String,
    pub path: String,
    pub query: String,
    headers: Vec<(String, String)>,
    pub body: Vec<u8>,
    pub arrived: std::time::Instant,
}

impl Request {
    pub fn header(&self, name: &str) -> Option<&str> {
        self.headers
            .iter()
            .find(|header| header.0.eq_ignore_ascii_case(name))
            .map(|header| header.1.as_str())
    }

    pub fn json(&self) -> Value {
        serde_json::from_slice(&self.body).unwrap_or_default()
    }
}

pub struct Response {
    pub status: u16,
    pub headers: Vec<(String, String)>,
    pub body: Vec<u8>,
}

pub fn reply(status: u16, body: Value) -> Response {
    Response { status, headers: Vec::new(), body: body.to_string().into_bytes() }
}

impl Response {
    pub fn with(mut self, name: &str, value: impl ToString) -> Self {
        self.headers.push((name.to_owned(), value.to_string()));
        self
    }
}

pub struct Server {
    pub url: String,
    server: Arc<tiny_http::Server>,
    /// Each request with the size of its response.
    log: Arc<Mutex<Vec<(Request, usize)>>>,
}

impl Server {
    pub fn start(mut answer: impl FnMut(&Request) -> Response + Send + 'static) -> Self {
        let server = Arc::new(tiny_http::Server::http("127.0.0.1:0").unwrap());
        let this = Self {
            url: format!("http://{}", server.server_addr()),
            server: server.clone(),
            log: Arc::default(),
        };
        let log = this.log.clone();
        std::thread::spawn(move || {
            for mut incoming in server.incoming_requests() {
                let mut body = Vec::new();
                let _ = incoming.as_reader().read_to_end(&mut body);
                let (path, query) = incoming.url().split_once('?').unwrap_or((incoming.url(), ""));
                let headers = incoming
                    .headers()
                    .iter()
                    .map(|header| (header.field.to_string(), header.value.to_string()))
                    .collect();
                let (method, arrived) = (incoming.method().to_string(), std::time::Instant::now());
                let request = Request {
                    method,
                    path: path.to_owned(),
                    query: query.to_owned(),
                    headers,
                    body,
                    arrived,
                };
                let Response { status, headers, body } = answer(&request);
                log.lock().unwrap().push((request, body.len()));
                // tiny_http can leave a new connection waiting until another closes, and has no
                // header for closing, so the head is written here.
                let line = |(name, value): &(_, _)| format!("{name}: {value}\r\n");
                let head = format!(
                    "HTTP/1.1 {status} Status\r\nConnection: close\r\nContent-Length: {}\r\n{}\r\n",
                    body.len(),
                    headers.iter().map(line).collect::<String>()
                );
                let mut writer = incoming.into_writer();
                let _ = writer.write_all(&[head.as_bytes(), &body].concat());
                let _ = writer.flush();
            }
        });
        this
    }

    pub fn requests(&self) -> Vec<Request> {
        self.log.lock().unwrap().iter().map(|entry| entry.0.clone()).collect()
    }

    pub fn bytes_moved(&self) -> usize {
        self.log
            .lock()
            .unwrap()
            .iter()
            .map(|(request, answered)| request.body.len() + answered)
            .sum()
    }

    pub fn was_sent(&self, text: &str) -> bool {
        self.requests().iter().any(|request| {
            super::holds(&request.body, text)
                || request.path.contains(text)
                || request.query.contains(text)
        })
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        self.server.unblock();
    }
}

/// A loopback port on which nothing listens.
pub fn free_port() -> u16 {
    std::net::TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap().port()
}
