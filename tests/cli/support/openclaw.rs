//! The real OpenClaw in a scratch home, with a loopback embedding provider.

use std::collections::BTreeMap;
use std::io::{BufRead, BufReader};
use std::path::PathBuf;
use std::process::{Child, Command, Stdio};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use serde_json::{Value, json};

use super::http::{Response, Server, free_port, reply};
use super::{Output, Sandbox, contents, project};

pub const CONFIG: &str = "home/.openclaw/openclaw.json";

/// The real all-MiniLM-L6-v2 behind a recording front, which fails on the text "poison". From the
/// text "ZEROS", "CONSTANT" or "STUMPS" on, until "MENDED", it gives zeros, ones or only three numbers.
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
        let mut rubbish = None;
        let front = Server::start(move |request| {
            for (word, vector) in [
                ("ZEROS", Some(vec![0; 384])),
                ("CONSTANT", Some(vec![1; 384])),
                ("STUMPS", Some(vec![1; 3])),
                ("MENDED", None),
            ] {
                if super::holds(&request.body, word) {
                    rubbish = vector;
                }
            }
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
            for item in body.get_mut("data").and_then(Value::as_array_mut).into_iter().flatten() {
                if let Some(vector) = &rubbish {
                    item["embedding"] = json!(vector);
                } else if reverses.load(Ordering::SeqCst) {
                    item["embedding"].as_array_mut().unwrap().reverse();
                }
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

/// A chat model that searches once with each of `searches`, two in a step, and then says that it is done.
pub fn searching_model(searches: Vec<Value>) -> Server {
    Server::start(move |request| {
        let body = request.json();
        let mut tools = body["tools"].as_array().into_iter().flatten();
        let is_wrapped = tools.all(|tool| tool["function"]["name"] != "memory_search");
        let done = results_in(&body).len();
        let call = |(index, search): (usize, &Value)| {
            let (name, arguments) = match is_wrapped {
                true => ("tool_call", json!({"id": "memory_search", "args": search})),
                false => ("memory_search", search.clone()),
            };
            let function = json!({"name": name, "arguments": arguments.to_string()});
            json!({"index": index, "id": format!("call{}", done + index), "type": "function", "function": function})
        };
        // Our plugin gives a search two seconds, which many at once would pass on a busy machine.
        let calls: Vec<_> = searches.iter().skip(done).take(2).enumerate().map(call).collect();
        let choice = match calls.is_empty() {
            true => json!({"index": 0, "delta": {"content": "Done."}, "finish_reason": "stop"}),
            false => {
                json!({"index": 0, "delta": {"tool_calls": calls}, "finish_reason": "tool_calls"})
            }
        };
        let usage = json!({"prompt_tokens": 1, "completion_tokens": 1, "total_tokens": 2});
        let events =
            format!("data: {}\n\ndata: [DONE]\n\n", json!({"choices": [choice], "usage": usage}));
        Response { status: 200, headers: Vec::new(), body: events.into_bytes() }
            .with("Content-Type", "text/event-stream")
    })
}

/// The tools' outputs in a request to a chat model.
pub fn results_in(request: &Value) -> Vec<String> {
    let messages = request["messages"].as_array().into_iter().flatten();
    let results = messages.filter(|message| message["role"] == "tool");
    results.map(|message| message["content"].as_str().unwrap().to_owned()).collect()
}

/// A running gateway.
pub struct Gateway {
    process: Child,
    /// A gateway asks ClawHub for a catalogue when it starts.
    _proxy: Server,
}

impl Gateway {
    pub fn start(sandbox: &Sandbox) -> Self {
        let (port, proxy) = (free_port(), Server::start(|_| reply(403, json!({}))));
        let line =
            format!("gateway run --allow-unconfigured --bind loopback --port {port} --token test");
        let mut command = sandbox.program("openclaw", &line);
        command.envs(
            ["DISABLE_BONJOUR", "SKIP_CHANNELS", "SKIP_CRON"]
                .map(|name| (format!("OPENCLAW_{name}"), "1")),
        );
        command.env("OPENCLAW_PROXY_URL", &proxy.url);
        std::os::unix::process::CommandExt::process_group(&mut command, 0);
        let process = command.stdout(Stdio::null()).stderr(Stdio::null()).spawn().unwrap();
        let gateway = Self { process, _proxy: proxy };
        let agent: ureq::Agent = ureq::Agent::config_builder().proxy(None).build().into();
        super::wait_until("the gateway", || {
            agent.get(format!("http://127.0.0.1:{port}/readyz")).call().is_ok()
        });
        gateway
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
    /// Whether a scripted model reads each answer in a real turn on a copy of this home. None of the
    /// product's code counts here.
    pub fn read_in_a_turn(&self, questions: &[(String, &str)]) -> Vec<bool> {
        let mut twin = Self::new();
        twin.set("OPENCLAW_NO_AUTO_UPDATE", "1");
        twin.set("PATH", &self.env["PATH"]);
        super::copy_folder(&self.path("home"), &twin.path("home"));
        let model = searching_model(
            questions.iter().map(|question| json!({"query": question.0})).collect(),
        );
        let mut config = super::read_json(twin.path(CONFIG));
        config["models"]["providers"]["scripted"] = json!({"baseUrl": format!("{}/v1", model.url), "apiKey": "none",
            "api": "openai-completions", "models": [{"id": "m", "name": "m", "contextWindow": 200_000}]});
        config["agents"]["defaults"] = json!({"model": "scripted/m", "skipBootstrap": true});
        twin.write_json(CONFIG, &config);
        twin.openclaw("agent --local --agent main --message Hello").succeeds();
        let mut read = vec![false; questions.len()];
        // Each output is taken from the request that first holds it, since a long turn is pruned.
        let mut seen = 0;
        for outputs in model.requests().iter().map(|request| results_in(&request.json())) {
            (seen..outputs.len())
                .for_each(|number| read[number] = outputs[number].contains(questions[number].1));
            seen = seen.max(outputs.len());
        }
        assert_eq!(seen, questions.len());
        read
    }

    /// Runs each of OpenClaw's commands that stands between backticks in `remedy`.
    pub fn follow(&self, remedy: &Value) {
        let commands = remedy.as_str().unwrap().split('`').skip(1).step_by(2);
        let commands: Vec<_> =
            commands.filter_map(|command| command.strip_prefix("openclaw ")).collect();
        assert!(!commands.is_empty(), "no command in {remedy}");
        commands.into_iter().for_each(|command| drop(self.openclaw(command).succeeds()));
    }
}
