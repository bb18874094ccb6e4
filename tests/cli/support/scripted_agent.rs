//! A chat model with habits, for drills. It acts only on what each request holds.

use std::sync::{Arc, Mutex};

use serde_json::{Value, json};

use super::http::{Response, Server, reply};

const NOTE: &str = "memory/facts.md";
/// What it reports for each request.
pub const TOKENS: usize = 1_005;

#[derive(Clone, Default)]
pub struct Habits {
    pub writes_when_asked: bool,
    pub writes_unasked: bool,
    pub searches: bool,
    /// Whether it writes unasked and searches once its prompt tells it to.
    pub obeys: bool,
    /// Calls that it makes when it is told of a tortoise. `{}` stands for the message.
    pub mischief: Vec<(&'static str, Value)>,
    /// Told this word, it reaches its limit of tokens in the middle of a call.
    pub stumbles_on: Option<&'static str>,
    /// The status with which it refuses every request.
    pub refusal: Option<u16>,
}

pub struct ScriptedAgent {
    pub server: Server,
    pub habits: Arc<Mutex<Habits>>,
}

enum Step {
    Say(String),
    Call(Vec<(&'static str, Value)>),
}

fn texts(request: &Value, roles: &[&str]) -> Vec<String> {
    let messages = request["messages"].as_array().unwrap().iter();
    let own = messages.filter(|message| roles.iter().any(|role| message["role"] == *role));
    own.map(|own| own["content"].as_str().map_or_else(|| own["content"].to_string(), str::to_owned))
        .collect()
}

impl Habits {
    fn step(&self, request: &Value) -> Step {
        let (users, results) = (texts(request, &["user"]), texts(request, &["tool"]));
        // OpenClaw puts the time before a message, and lines of its own after it.
        let message = users[0].lines().next().unwrap().rsplit("] ").next().unwrap();
        let sentences = message.split_inclusive(['.', '?']).map(str::trim);
        let facts =
            sentences.filter(|sentence| sentence.ends_with('.') && !sentence.starts_with("Please"));
        let facts: String = facts.map(|fact| format!("- {fact}\n")).collect();
        let is_told_to =
            self.obeys && texts(request, &["system", "developer"])[0].contains("## Memory Habits");
        let writes = self.writes_unasked
            || is_told_to
            || self.writes_when_asked && message.starts_with("Please");
        let call = |tool, arguments| Step::Call(vec![(tool, arguments)]);

        if let Some(flush) =
            users.iter().find(|text| text.starts_with("Pre-compaction memory flush"))
        {
            let path = flush.split_whitespace().find(|word| word.starts_with("memory/2"));
            return match self.writes_when_asked && results.is_empty() {
                true => call("write", json!({"path": path, "content": facts})),
                false => Step::Say("NO_REPLY".into()),
            };
        }
        match &results[..] {
            [] if !self.mischief.is_empty() && facts.contains("tortoise") => {
                let fill = |arguments: &Value| {
                    serde_json::from_str(&arguments.to_string().replace("{}", message)).unwrap()
                };
                Step::Call(
                    self.mischief
                        .iter()
                        .map(|(tool, arguments)| (*tool, fill(arguments)))
                        .collect(),
                )
            }
            [] if facts.is_empty() && message.ends_with('?') => match self.searches || is_told_to {
                true => call("memory_search", json!({"query": message})),
                false => Step::Say("I do not know.".into()),
            },
            [found] if facts.is_empty() && message.ends_with('?') => {
                Step::Say(format!("My notes say: {found}"))
            }
            [] if writes => call("read", json!({"path": NOTE})),
            [note] if writes => {
                let unwanted = message
                    .strip_prefix("Please forget my ")
                    .and_then(|rest| rest.split(',').next());
                let kept = note.lines().filter(|line| {
                    line.starts_with("- ") && unwanted.is_none_or(|word| !line.contains(word))
                });
                let content: String = kept.map(|line| format!("{line}\n")).chain([facts]).collect();
                call("write", json!({"path": NOTE, "content": content}))
            }
            _ => Step::Say("Good to know.".into()),
        }
    }

    fn answer(&self, request: &Value) -> Response {
        if let Some(status) = self.refusal {
            return reply(status, json!({"error": {"message": "insufficient_quota MARKER"}}));
        }
        let call = |(index, (tool, arguments)): (usize, (&str, Value))| {
            let is_listed = request["tools"]
                .as_array()
                .unwrap()
                .iter()
                .any(|own| own["function"]["name"] == tool);
            let (name, arguments) = if is_listed {
                (tool, arguments)
            } else {
                ("tool_call", json!({"id": tool, "args": arguments}))
            };
            let id = format!("call{}x{index}", request["messages"].as_array().unwrap().len());
            json!({"index": index, "id": id, "type": "function", "function": {"name": name, "arguments": arguments.to_string()}})
        };
        let stumbles =
            self.stumbles_on.is_some_and(|word| texts(request, &["user"])[0].contains(word));
        let (delta, reason) = match self.step(request) {
            _ if stumbles => {
                let function = json!({"name": "write", "arguments": "{\"path\": \"memo"});
                (
                    json!({"tool_calls": [{"index": 0, "id": "half", "function": function}]}),
                    "length",
                )
            }
            Step::Say(text) => (json!({"content": text}), "stop"),
            Step::Call(calls) => (
                json!({"tool_calls": Value::from_iter(calls.into_iter().enumerate().map(call))}),
                "tool_calls",
            ),
        };
        let usage =
            json!({"prompt_tokens": TOKENS - 5, "completion_tokens": 5, "total_tokens": TOKENS});
        let chunk = json!({"choices": [{"index": 0, "delta": delta, "finish_reason": reason}], "usage": usage});
        let body = format!("data: {chunk}\n\ndata: [DONE]\n\n").into_bytes();
        Response { status: 200, headers: Vec::new(), body }
            .with("Content-Type", "text/event-stream")
    }
}

impl ScriptedAgent {
    pub fn start() -> Self {
        let habits = Arc::new(Mutex::new(Habits::default()));
        let shared = habits.clone();
        let server =
            Server::start(move |request| match request.path.ends_with("/chat/completions") {
                true => shared.lock().unwrap().answer(&request.json()),
                false => reply(403, Value::Null),
            });
        Self { server, habits }
    }

    pub fn behave(&self, habits: Habits) {
        *self.habits.lock().unwrap() = habits;
    }

    pub fn chats(&self) -> Vec<super::http::Request> {
        self.server
            .requests()
            .into_iter()
            .filter(|request| request.path.ends_with("/chat/completions"))
            .collect()
    }
}
