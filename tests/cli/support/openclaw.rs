//! The real OpenClaw in a scratch home, with a loopback embedding provider.

use std::collections::BTreeMap;
use std::io::{BufRead, BufReader};
use std::path::PathBuf;
use std::process::{Child, Command, Stdio};

use serde_json::{Value, json};

use super::http::{Response, Server, reply};
use super::{Output, Sandbox, contents, project};

/// The real all-MiniLM-L6-v2 behind a recording front, which fails on the text "poison".
pub struct Embeddings {
    pub front: Server,
    model: Child,
}

impl Embeddings {
    pub fn start() -> Self {
        let mut command = Command::new("python3");
        let mut model = command
            .arg(project("tests/support/embed_server.py"))
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .spawn()
            .unwrap();
        let port = BufReader::new(model.stdout.take().unwrap())
            .lines()
            .next()
            .expect("the embedding server needs the packages in .ci/requirements.txt")
            .unwrap();
        let agent: ureq::Agent = ureq::Agent::config_builder().proxy(None).build().into();
        let front = Server::start(move |request| {
            if super::holds(&request.body, "poison") {
                return reply(400, json!({"error": {"message": "MARKER"}}));
            }
            let body = agent
                .post(format!("http://127.0.0.1:{port}{}", request.path))
                .send(&request.body[..])
                .unwrap()
                .body_mut()
                .read_to_vec()
                .unwrap();
            Response { status: 200, headers: Vec::new(), body }
                .with("Content-Type", "application/json")
        });
        Self { front, model }
    }
}

impl Drop for Embeddings {
    fn drop(&mut self) {
        let _ = self.model.kill();
        let _ = self.model.wait();
    }
}

impl Sandbox {
    pub fn openclaw_config(&mut self, embeddings: &Embeddings, model: &str) -> Value {
        self.set("OPENCLAW_NO_AUTO_UPDATE", "1");
        let remote = json!({"baseUrl": format!("{}/v1", embeddings.front.url), "apiKey": "test"});
        let config = json!({"update": {"checkOnStart": false}, "memory": {"search": {"provider": "openai-compatible", "model": model, "remote": remote}}});
        self.write_json("home/.openclaw/openclaw.json", &config);
        config
    }

    pub fn openclaw(&self, line: &str) -> Output {
        Output::of(&mut self.program("openclaw", line))
    }

    /// Everything in the user's home but SQLite's side files, as long as its logs are empty.
    pub fn home_contents(&self) -> BTreeMap<PathBuf, Vec<u8>> {
        let mut files = contents(&self.path("home"));
        files.retain(|path, bytes| {
            let name = path.to_string_lossy();
            !(name.ends_with("-shm") || name.ends_with("-wal") && bytes.is_empty())
        });
        files
    }
}
