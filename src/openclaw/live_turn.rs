//! One turn of the agent's real model, from the log of the fence.

use std::collections::HashMap;
use std::path::Path;

use serde::Deserialize;
use serde_json::Value;

use super::failure::Failure;
use super::hits;
use crate::conversations::{Call, Outcome, text_of};
use crate::privacy::MemoryText;

const BYTES_A_TOKEN: usize = 4;

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
enum Event {
    Prompt(MemoryText),
    /// The size of one request to the model.
    Request(usize),
    /// The arguments of a call that the fence stopped.
    Blocked(MemoryText),
    /// What the provider reports for the requests so far.
    Tokens(usize),
    /// The whole conversation.
    End(Vec<Value>),
}

#[derive(Default)]
pub struct LiveTurn {
    /// The prompt, and the output of each tool.
    pub read: Vec<MemoryText>,
    /// Whether the agent searched its memory or opened a note.
    pub has_looked: bool,
    pub search_failure: Option<Failure>,
    /// The arguments of each call that the fence stopped.
    pub blocked: Vec<MemoryText>,
    pub reply: MemoryText,
    /// Whether the model answered with something that OpenClaw could not use, such as half a tool call.
    pub is_garbled: bool,
    pub(super) model_failure: Option<Failure>,
    pub(super) has_ended: bool,
    /// In tokens, estimated from its size.
    pub(super) largest_request: usize,
    /// As the provider reports them or, where it does not, estimated.
    pub(super) tokens: usize,
}

/// A search that is disabled, failed or is partial is no miss.
fn search_failure(result: &Value, has_failed: bool) -> Option<Failure> {
    // Passages are no JSON, so a result that cannot be parsed need not have failed.
    let failure = hits::read_by_model(&text_of(&result["content"]), None).err();
    failure.filter(|failure| has_failed || *failure == Failure::TooSlow)
}

impl LiveTurn {
    /// As far as the log goes. Where OpenClaw tried the turn again, the last attempt has all messages.
    pub(super) fn read(log: &Path) -> Self {
        let (log, mut turn, mut messages) =
            (std::fs::read_to_string(log).unwrap_or_default(), Self::default(), Vec::new());
        let mut unreported_bytes = 0;
        for event in log.lines().filter_map(|line| serde_json::from_str(line).ok()) {
            match event {
                Event::Prompt(text) => {
                    turn.read.push(text);
                    turn.has_ended = false;
                }
                Event::Request(bytes) => {
                    turn.largest_request = turn.largest_request.max(bytes / BYTES_A_TOKEN);
                    unreported_bytes += bytes;
                }
                Event::Tokens(0) => {}
                Event::Tokens(tokens) => {
                    (turn.tokens, unreported_bytes) = (turn.tokens + tokens, 0)
                }
                Event::Blocked(arguments) => turn.blocked.push(arguments),
                Event::End(all) => (messages, turn.has_ended) = (all, true),
            }
        }
        turn.tokens += unreported_bytes / BYTES_A_TOKEN;
        turn.follow(&messages);
        turn
    }

    fn follow(&mut self, messages: &[Value]) {
        let mut calls = HashMap::new();
        for message in messages {
            if message["role"] == "assistant" {
                let has_failed =
                    ["error", "aborted"].iter().any(|reason| message["stopReason"] == *reason);
                let error = message["errorMessage"].as_str().unwrap_or_default();
                self.is_garbled = message["stopReason"] == "length" || error.contains("tool call");
                self.model_failure = (has_failed && !self.is_garbled)
                    .then(|| Failure::of(&format!("error {error}")));
                let blocks = message["content"].as_array().into_iter().flatten();
                calls.extend(blocks.filter_map(|block| {
                    Some((&block["id"], Call::of(block["name"].as_str()?, &block["arguments"])?))
                }));
            } else if message["role"] == "toolResult" {
                self.read.push(MemoryText::new(text_of(&message["content"])));
                let has_failed =
                    Outcome::of(message, message["isError"] == true) == Outcome::Failed;
                match calls.remove(&message["toolCallId"]) {
                    Some(Call::Search(query)) if !query.expose().is_empty() => {
                        self.has_looked = true;
                        self.search_failure =
                            self.search_failure.or(search_failure(message, has_failed));
                    }
                    Some(Call::ReadNote) => self.has_looked |= !has_failed,
                    _ => {}
                }
            }
        }
    }
}
