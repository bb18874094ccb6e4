//! The chat model of the private copy: a server on loopback that we answer by hand. Whatever it
//! receives is what the owner's real model would read.

use std::time::Duration;

use anyhow::{Result, anyhow};
use serde::Deserialize;
use serde_json::{Value, json};
use tiny_http::{Header, Response, Server};

use crate::storage::home;

pub const PROVIDER: &str = "bench-recorder";
pub const MODEL: &str = "recorder";
/// By default, 2026.9.6 lists most tools in the prompt only, and has them called through this one.
const WRAPPER: &str = "tool_call";

pub struct Recorder {
    server: Server,
    /// Keeps other users of this machine from posing as the agent.
    secret_path: String,
}

#[derive(Deserialize)]
struct Message {
    role: String,
    #[serde(default)]
    content: Value,
    tool_call_id: Option<String>,
}

impl Message {
    fn text(&self) -> String {
        let parts = self.content.as_array().into_iter().flatten().map(|part| &part["text"]);
        parts.chain([&self.content]).filter_map(Value::as_str).collect::<Vec<_>>().join("\n")
    }
}

#[derive(Deserialize)]
struct Body {
    messages: Vec<Message>,
    #[serde(default)]
    tools: Vec<Value>,
}

/// One request to the model, which waits for its answer.
pub struct Request {
    http: tiny_http::Request,
    body: Body,
}

pub struct ToolCall<'a> {
    /// Letters and digits only, since OpenClaw strips the rest.
    pub id: String,
    pub tool: &'a str,
    pub arguments: Value,
}

impl Recorder {
    pub fn start() -> Result<Self> {
        let server = Server::http("127.0.0.1:0").map_err(|error| {
            anyhow!("cannot listen on this machine's loopback address: {error}")
        })?;
        Ok(Self { server, secret_path: format!("/{}", hex::encode(home::random_bytes::<16>()?)) })
    }

    pub fn url(&self) -> String {
        format!("http://{}{}/v1", self.server.server_addr(), self.secret_path)
    }

    pub fn next(&self, patience: Duration) -> Option<Request> {
        let mut http = self.server.recv_timeout(patience).ok()??;
        let mut bytes = Vec::new();
        http.url().starts_with(&self.secret_path).then(|| http.as_reader().read_to_end(&mut bytes));
        let body = serde_json::from_str(&String::from_utf8_lossy(&bytes)).ok()?;
        Some(Request { http, body })
    }
}

impl Request {
    /// All that the model reads before any tool's output.
    pub fn prompt(&self) -> String {
        let is_prompt = |message: &&Message| !["tool", "assistant"].contains(&&*message.role);
        self.body
            .messages
            .iter()
            .filter(is_prompt)
            .map(Message::text)
            .collect::<Vec<_>>()
            .join("\n")
    }

    /// A request without tools wants a title or a summary.
    pub fn has_tools(&self) -> bool {
        !self.body.tools.is_empty()
    }

    fn lists(&self, tool: &str) -> bool {
        self.body.tools.iter().any(|listed| listed["function"]["name"] == tool)
    }

    /// Whether the model may call `tool`, directly or from the catalogue in its prompt.
    pub fn offers(&self, tool: &str) -> bool {
        let is_in_catalogue = || {
            let prompt = self.prompt();
            let before_the_owners_files = prompt.split("\n# Project Context").next();
            before_the_owners_files.is_some_and(|own| own.contains(&format!("\n- {tool} (")))
        };
        self.lists(tool) || self.lists(WRAPPER) && is_in_catalogue()
    }

    pub fn result(&self, call: &str) -> Option<String> {
        let mut messages = self.body.messages.iter().rev();
        messages.find(|message| message.tool_call_id.as_deref() == Some(call)).map(Message::text)
    }

    pub fn call(self, calls: &[ToolCall<'_>]) {
        let call = |(index, call): (usize, &ToolCall<'_>)| {
            let (name, arguments) = match self.lists(call.tool) {
                true => (call.tool, call.arguments.to_string()),
                false => (WRAPPER, json!({"id": call.tool, "args": call.arguments}).to_string()),
            };
            let function = json!({"name": name, "arguments": arguments});
            json!({"index": index, "id": call.id, "type": "function", "function": function})
        };
        let calls: Vec<_> = calls.iter().enumerate().map(call).collect();
        self.answer(json!({"role": "assistant", "tool_calls": calls}), "tool_calls");
    }

    pub fn say(self, text: &str) {
        self.answer(json!({"role": "assistant", "content": text}), "stop");
    }

    fn answer(self, delta: Value, reason: &str) {
        // With little usage reported, OpenClaw neither prunes nor compacts the conversation.
        let usage = json!({"prompt_tokens": 1, "completion_tokens": 1, "total_tokens": 2});
        let choice = json!({"index": 0, "delta": delta, "finish_reason": reason});
        let events =
            format!("data: {}\n\ndata: [DONE]\n\n", json!({"choices": [choice], "usage": usage}));
        let kind = Header::from_bytes("Content-Type", "text/event-stream").expect("a valid header");
        // If the agent has gone, the wait for its next request reports that.
        let _ = self.http.respond(Response::from_string(events).with_header(kind));
    }
}
