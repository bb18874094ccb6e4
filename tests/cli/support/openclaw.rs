//! The real OpenClaw in a scratch home, with a loopback embedding provider.

use std::collections::BTreeMap;
use std::io::{BufRead, BufReader};
use std::path::PathBuf;
use std::process::{Child, Command, Stdio};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use serde_json::{Value, json};

use super::http::{Server, free_port, reply};
use super::{Output, Sandbox, contents, project};

pub const CONFIG: &str = "home/.openclaw/openclaw.json";

/// The real all-MiniLM-L6-v2 behind a recording front, which fails on the text "poison".
pub struct Embeddings {
    pub front: Server,
    /// Once set, each vector is reversed: another model answers under the same name.
    pub is_swapped: Arc<AtomicBool>,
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
        let is_swapped = Arc::new(AtomicBool::new(false));
        let reverses = is_swapped.clone();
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
            let mut body: Value = serde_json::from_slice(&body).unwrap();
            for item in body
                .get_mut("data")
                .and_then(Value::as_array_mut)
                .into_iter()
                .flatten()
                .filter(|_| reverses.load(Ordering::SeqCst))
            {
                item["embedding"].as_array_mut().unwrap().reverse();
            }
            reply(200, body).with("Content-Type", "application/json")
        });
        Self { front, is_swapped, model }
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
        let config = json!({"update": {"checkOnStart": false}, "models": {"catalogRefresh": {"enabled": false}},
 "memory": {"search": {"provider": "openai-compatible", "model": model, "remote": remote}}});
        self.write_json("home/.openclaw/openclaw.json", &config);
        config
    }

    pub fn openclaw(&self, line: &str) -> Output {
        Output::of(&mut self.program("openclaw", line))
    }

    /// The ids that OpenClaw's own command gives. It records the recalls.
    pub fn own_top_five(&self, query: &str) -> Vec<String> {
        let line = format!("memory search --json --max-results 5 '{query}'");
        let id = |hit: &Value| {
            format!("{}#L{}-L{}", hit["path"].as_str().unwrap(), hit["startLine"], hit["endLine"])
        };
        self.openclaw(&line).succeeds().json()["results"]
            .as_array()
            .unwrap()
            .iter()
            .map(id)
            .collect()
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

/// A running gateway, through which the agent's own `memory_search` tool is called.
pub struct Gateway {
    process: Child,
    port: u16,
}

impl Gateway {
    pub fn start(sandbox: &Sandbox) -> Self {
        let port = free_port();
        let line =
            format!("gateway run --allow-unconfigured --bind loopback --port {port} --token test");
        let mut command = sandbox.program("openclaw", &line);
        command.envs([
            ("OPENCLAW_DISABLE_BONJOUR", "1"),
            ("OPENCLAW_SKIP_CHANNELS", "1"),
            ("OPENCLAW_SKIP_CRON", "1"),
        ]);
        std::os::unix::process::CommandExt::process_group(&mut command, 0);
        let gateway = Self {
            process: command.stdout(Stdio::null()).stderr(Stdio::null()).spawn().unwrap(),
            port,
        };
        super::wait_until("the gateway", || gateway.search("ready").is_some());
        gateway
    }

    /// The snippets that the agent would be shown.
    fn search(&self, query: &str) -> Option<Vec<String>> {
        let agent: ureq::Agent = ureq::Agent::config_builder().proxy(None).build().into();
        let request = agent.post(format!("http://127.0.0.1:{}/tools/invoke", self.port));
        let request = request
            .header("Authorization", "Bearer test")
            .header("Content-Type", "application/json");
        let mut response = request
            .send(json!({"tool": "memory_search", "args": {"query": query}}).to_string())
            .ok()?;
        let reply: Value = serde_json::from_slice(&response.body_mut().read_to_vec().ok()?).ok()?;
        let details = &reply["result"]["details"];
        (details["results"].is_array()
            && details["error"].is_null()
            && details["partial"].is_null())
        .then(|| super::each(&details["results"], "snippet"))
    }

    pub fn count_found(&self, questions: &[(String, &str)]) -> u64 {
        let is_found = |(query, answer): &&(String, &str)| {
            let mut snippets = None;
            super::wait_until("a whole answer", || {
                snippets = self.search(query);
                snippets.is_some()
            });
            snippets.unwrap().iter().any(|snippet| snippet.contains(answer))
        };
        questions.iter().filter(is_found).count() as u64
    }
}

impl Drop for Gateway {
    fn drop(&mut self) {
        let _ =
            Command::new("kill").args(["-KILL", "--", &format!("-{}", self.process.id())]).status();
        let _ = self.process.wait();
    }
}

impl Sandbox {
    /// A copy of this one's home, on which the real tool may record its recalls.
    pub fn twin(&self) -> Self {
        let mut twin = Self::new();
        twin.set("OPENCLAW_NO_AUTO_UPDATE", "1");
        super::copy_folder(&self.path("home"), &twin.path("home"));
        twin
    }

    /// Runs each of OpenClaw's commands that stands between backticks in `remedy`.
    pub fn follow(&self, remedy: &Value) {
        let commands = remedy.as_str().unwrap().split('`').skip(1).step_by(2);
        commands.for_each(|command| {
            drop(self.openclaw(command.strip_prefix("openclaw ").unwrap()).succeeds())
        });
    }
}
