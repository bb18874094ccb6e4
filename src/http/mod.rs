//! HTTP. No client follows a redirect by itself, loopback never goes through a proxy, and a slow
//! server is never waited for in silence.

mod reply;
mod retry;

use std::io::Read;
use std::sync::mpsc::{
    RecvTimeoutError, {self},
};
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use anyhow::Result;
use indicatif::ProgressBar;
use ureq::http::{Request, Response};
use ureq::tls::{RootCerts, TlsConfig};
use ureq::{Agent, Body, Proxy};
use url::{Host, Url};

use crate::exit;
use crate::input::MIB;
use crate::ui::Progress;
pub use reply::{Failure, Reply};
pub use retry::{Verdict, backoff, retry};

const MOST_REPLY_BYTES: u64 = 64 * MIB;
/// How long a server may take before the user is told what the wait is for.
const PATIENCE: Duration = Duration::from_secs(4);
/// In the order in which the first that is set is used.
const PROXY_VARIABLES: [&str; 6] =
    ["ALL_PROXY", "all_proxy", "HTTPS_PROXY", "https_proxy", "HTTP_PROXY", "http_proxy"];

/// Parses an address that the user gave with `flag`.
pub fn parse_url(text: &str, flag: &str) -> Result<Url> {
    match Url::parse(text) {
        Ok(url) if !url.username().is_empty() || url.password().is_some() => Err(exit::usage(
            format!("{flag} must not hold a user name or password; give the key separately"),
        )),
        Ok(url) if ["http", "https"].contains(&url.scheme()) && url.has_host() => Ok(url),
        _ => Err(exit::usage(format!(
            "{flag} must be an address that starts with http:// or https://"
        ))),
    }
}

/// `base` with `path` added to its own path.
pub fn extend(base: &Url, path: &str) -> Url {
    let mut url = base.clone();
    url.set_path(&format!("{}/{path}", base.path().trim_end_matches('/')));
    url
}

/// A local Ollama passes requests for these on to its own servers.
pub fn is_cloud_model(name: &str) -> bool {
    name.to_lowercase().split([':', '-']).skip(1).any(|part| part.trim() == "cloud")
}

pub fn is_loopback(url: &Url) -> bool {
    match url.host() {
        Some(Host::Domain(name)) => name == "localhost",
        Some(Host::Ipv4(address)) => address.is_loopback(),
        Some(Host::Ipv6(address)) => address.to_canonical().is_loopback(),
        None => false,
    }
}

/// A credential. It has no `Display` or `Debug`, so it cannot slip into a message.
#[derive(Clone)]
pub struct Secret(String);

impl Secret {
    pub fn new(text: &str, source: &str) -> Result<Option<Self>> {
        let text = text.trim();
        if !text.bytes().all(|byte| byte.is_ascii_graphic()) {
            return Err(exit::usage(format!(
                "the key in {source} holds spaces or other characters that no key has; copy it \
                 again"
            )));
        }
        Ok((!text.is_empty()).then(|| Self(text.to_owned())))
    }

    pub fn from_env(name: &str) -> Result<Option<Self>> {
        Self::new(&std::env::var(name).unwrap_or_default(), name)
    }

    pub fn bearer(&self) -> String {
        format!("Bearer {}", self.0)
    }

    pub fn basic(&self, user: &str) -> String {
        use base64::Engine;
        format!(
            "Basic {}",
            base64::engine::general_purpose::STANDARD.encode(format!("{user}:{}", self.0))
        )
    }
}

pub struct Client {
    direct: Agent,
    proxied: Agent,
    /// For a whole exchange; for a download, until the reply begins.
    timeout: Duration,
    progress: Arc<dyn Progress>,
    not_before: Mutex<Instant>,
}

#[allow(deprecated, reason = "ring has no post-quantum key exchange, but builds far faster")]
fn tls() -> TlsConfig {
    let provider = std::sync::Arc::new(rustls::crypto::ring::default_provider());
    TlsConfig::builder()
        .root_certs(RootCerts::PlatformVerifier)
        .unversioned_rustls_crypto_provider(provider)
        .build()
}

impl Client {
    pub fn new(timeout: Duration, progress: Arc<dyn Progress>) -> Self {
        let config = || {
            Agent::config_builder()
                .user_agent(concat!("openclaw-bench/", env!("CARGO_PKG_VERSION")))
                .tls_config(tls())
                .max_redirects(0)
                .http_status_as_error(false)
                .timeout_connect(Some(Duration::from_secs(20)))
                .timeout_recv_response(Some(timeout))
        };
        let (direct, proxied) = (config().proxy(None).build().into(), config().build().into());
        Self { direct, proxied, timeout, progress, not_before: Mutex::new(Instant::now()) }
    }

    /// A GET, or a POST if there is a body.
    pub fn send(
        &self,
        url: &Url,
        headers: &[(&str, String)],
        body: Option<&[u8]>,
    ) -> Result<Reply> {
        let reply = self.wait_for(url, || {
            let response = self.start(url, headers, body, self.timeout)?;
            self.read(url, response, MOST_REPLY_BYTES + 1, &ProgressBar::hidden())
        })?;
        if reply.body.len() as u64 > MOST_REPLY_BYTES {
            let (origin, limit) = (origin(url), MOST_REPLY_BYTES / MIB);
            let message =
                format!("the reply from {origin} is larger than the limit of {limit} MiB");
            return Err(Failure::Lasting(message).into());
        }
        Ok(reply)
    }

    pub fn post_json(&self, url: &Url, key: Option<&Secret>, body: &[u8]) -> Result<Reply> {
        let mut headers = vec![("Content-Type", "application/json".to_owned())];
        headers.extend(key.map(|key| ("Authorization", key.bearer())));
        self.send(url, &headers, Some(body))
    }

    /// A file of a known size, under a progress bar. Of a longer one, one byte more is read.
    #[cfg(feature = "models")]
    pub fn download(
        &self,
        url: &Url,
        headers: &[(&str, String)],
        (name, bytes): (&str, u64),
    ) -> Result<Reply> {
        const SLOW_LINE: Duration = Duration::from_secs(3600);
        let response = self.wait_for(url, || self.start(url, headers, None, SLOW_LINE))?;
        self.read(url, response, bytes + 1, &self.progress.task(name, bytes as usize))
    }

    /// Runs `work`, and says whom it waits for if it takes long.
    pub fn wait_for<T>(&self, url: &Url, work: impl FnOnce() -> T) -> T {
        let (working, ended) = mpsc::channel::<()>();
        std::thread::scope(|scope| {
            scope.spawn(move || {
                if ended.recv_timeout(PATIENCE) == Err(RecvTimeoutError::Timeout) {
                    self.progress.status(&format!(
                        "Waiting for {}, which is slow to answer. It has {} s; Ctrl-C stops.",
                        origin(url),
                        self.timeout.as_secs()
                    ));
                }
            });
            let _working = working;
            work()
        })
    }

    fn start(
        &self,
        url: &Url,
        headers: &[(&str, String)],
        body: Option<&[u8]>,
        in_all: Duration,
    ) -> Result<Response<Body>> {
        let agent = if is_loopback(url) { &self.direct } else { self.through_proxy()? };
        let request = Request::builder().uri(url.as_str());
        let request =
            headers.iter().fold(request, |request, (name, value)| request.header(*name, value));
        let response = match body {
            Some(body) => {
                let request = agent.configure_request(request.method("POST").body(body)?);
                agent.run(request.timeout_global(Some(in_all)).build())
            }
            None => {
                let request = agent.configure_request(request.body(())?);
                agent.run(request.timeout_global(Some(in_all)).build())
            }
        };
        Ok(response.map_err(|error| self.failure(url, &error))?)
    }

    /// The library would pass over a proxy that it cannot use, and connect directly.
    fn through_proxy(&self) -> Result<&Agent> {
        let set = |name| Some((name, std::env::var_os(name).filter(|value| !value.is_empty())?));
        match PROXY_VARIABLES.into_iter().find_map(set) {
            Some((name, value)) if value.to_str().is_none_or(|text| Proxy::new(text).is_err()) => {
                Err(Failure::Lasting(format!(
                    "{name} is set, but not to a proxy that can be used, so no connection was \
                     made; give an http://, https://, socks4:// or socks5:// address, or unset it"
                ))
                .into())
            }
            _ => Ok(&self.proxied),
        }
    }

    /// The limit is on the unpacked bytes, so that a small compressed reply cannot fill the memory.
    fn read(
        &self,
        url: &Url,
        response: Response<Body>,
        most_bytes: u64,
        bar: &ProgressBar,
    ) -> Result<Reply> {
        let ((parts, body), mut bytes) = (response.into_parts(), Vec::new());
        let read = bar.wrap_read(body.into_reader().take(most_bytes)).read_to_end(&mut bytes);
        read.map_err(|error| self.failure(url, &error.into()))?;
        Ok(Reply { status: parts.status.as_u16(), headers: parts.headers, body: bytes })
    }

    fn failure(&self, url: &Url, error: &ureq::Error) -> Failure {
        let proxy = self.proxied.config().proxy().filter(|proxy| {
            !is_loopback(url) && url.as_str().parse().is_ok_and(|uri| !proxy.is_no_proxy(&uri))
        });
        let server = match proxy {
            Some(proxy) => format!("{} through the proxy {}", origin(url), proxy.host()),
            None => origin(url),
        };
        match error {
            // These quote what the server sent.
            ureq::Error::Protocol(_) => {
                Failure::Lasting(format!("{server} does not answer in HTTP"))
            }
            ureq::Error::Timeout(_) => Failure::Lasting(format!("{server} did not answer in time")),
            _ => Failure::Broken(format!("cannot reach {server} ({error})")),
        }
    }
}

pub fn origin(url: &Url) -> String {
    url.origin().ascii_serialization()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_real_loopback_addresses_count() {
        let loopback = |text: &str| is_loopback(&Url::parse(text).unwrap());
        assert!(
            ["http://127.0.0.1:1", "http://127.9.9.9", "http://LOCALHOST/", "http://[::1]:80"]
                .map(loopback)
                == [true; 4]
        );
        let lookalikes = [
            "http://127.0.0.1.example.com",
            "http://localhost.example.com",
            "http://localhost@example.com",
        ];
        assert!(lookalikes.map(loopback) == [false; 3]);
    }
}
