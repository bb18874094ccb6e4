//! Turns the rows of transcripts into what happened: messages, calls on the memory, and compactions.

use std::collections::{HashMap, HashSet};
use std::hash::{BuildHasher, RandomState};
use std::path::Path;

use anyhow::Result;
use jiff::Timestamp;
use serde_json::Value;

use super::calls::{Call, Outcome, text_of};
use super::transcripts;
use super::transcripts::Entry;
use crate::privacy::MemoryText;

/// Parts of the key of a session in which no person speaks.
const UNATTENDED: [&str; 6] = ["cron", "subagent", "heartbeat", "hook", "acp", "active-memory"];
/// How the messages begin that OpenClaw itself sends in a person's session.
const OWN_MESSAGES: [&str; 7] = [
    "[OpenClaw ",
    "[cron:",
    "[Subagent ",
    "Continue the OpenClaw runtime event",
    "Read HEARTBEAT.md",
    "Pre-compaction memory flush",
    "A new session was started",
];

pub struct Event {
    pub time: Timestamp,
    /// Whether the turn is the owner's, and not a heartbeat's, a job's or a stranger's.
    pub is_owners: bool,
    pub what: What,
}

pub enum What {
    Message(MemoryText),
    Call(Call, Outcome),
    /// A reply by a harness, such as Claude CLI, whose tool calls are not in the transcript.
    OpaqueReply,
    Compaction,
}

/// What is known of the conversation that is being read.
#[derive(Default)]
struct Session {
    is_attended: bool,
    is_group: bool,
    is_owners_turn: bool,
    /// Calls whose results have not come yet, by id.
    pending: HashMap<String, Call>,
}

/// Visits what happened after `since`. Returns how many rows could not be read.
pub fn read(folder: &Path, since: Timestamp, mut visit: impl FnMut(Event)) -> Result<usize> {
    let (mut session, mut unreadable) = (Session::default(), 0);
    // A fork of a conversation repeats its rows.
    let (mut seen, hasher) = (HashSet::new(), RandomState::new());
    transcripts::read(folder, since, &mut |entry| match entry {
        Entry::Session(key) => session = Session::new(key),
        Entry::Unreadable => unreadable += 1,
        Entry::Row(row) => {
            let time = row["timestamp"].as_str().and_then(|time| time.parse().ok());
            let Some(time) = time.filter(|&time| time >= since) else { return };
            let Some(what) = session.take(&row) else { return };
            let is_owners = match what {
                What::Compaction => session.is_attended,
                _ => session.is_owners_turn,
            };
            if row["id"].as_str().is_none_or(|id| seen.insert(hasher.hash_one((id, time)))) {
                visit(Event { time, is_owners, what });
            }
        }
    })?;
    Ok(unreadable)
}

impl Session {
    fn new(key: &str) -> Self {
        // A key reads `agent:ID:REST`.
        let has = |names: &[&str]| {
            let is_named = |part: &str| names.contains(&part);
            key.split(':').skip(2).any(is_named)
        };
        let is_attended = !has(&UNATTENDED) && !key.contains(":dreaming-narrative-");
        Self { is_attended, is_group: has(&["group", "channel"]), ..Self::default() }
    }

    fn take(&mut self, row: &Value) -> Option<What> {
        if row["type"] == "compaction" {
            return Some(What::Compaction);
        }
        let message = &row["message"];
        match message["role"].as_str()? {
            "user" => Some(self.begin_turn(message)),
            "assistant" => {
                let blocks = message["content"].as_array().into_iter().flatten();
                self.pending.extend(blocks.filter_map(|block| {
                    let call = Call::of(block["name"].as_str()?, &block["arguments"])?;
                    Some((block["id"].as_str()?.to_owned(), call))
                }));
                (message["api"] == "cli").then_some(What::OpaqueReply)
            }
            "toolResult" => {
                let call = self.pending.remove(message["toolCallId"].as_str()?)?;
                Some(What::Call(call, Outcome::of(message, message["isError"] == true)))
            }
            _ if message["customType"] == "openclaw.nested-tool.v1" => {
                let inner = &message["details"];
                // The outer call's result is what the model read, so that one counts if it can.
                if self.pending.contains_key(inner["parentToolCallId"].as_str()?) {
                    return None;
                }
                let call = Call::of(inner["toolName"].as_str()?, &inner["input"])?;
                Some(What::Call(call, Outcome::of(&inner["result"], inner["isError"] == true)))
            }
            _ => None,
        }
    }

    fn begin_turn(&mut self, message: &Value) -> What {
        let text = text_of(&message["content"]);
        let is_command = text.strip_prefix('/').is_some_and(|rest| {
            rest.split_whitespace().next().is_some_and(|name| !name.contains('/'))
        });
        let is_from_outside =
            message["provenance"]["kind"].as_str().is_none_or(|kind| kind == "external_user");
        // In a private chat this flag is false too, until the owner has named themselves.
        let is_stranger = self.is_group && message["__openclaw"]["senderIsOwner"] == false;
        let is_automatic = OWN_MESSAGES.iter().any(|start| text.starts_with(start));
        self.is_owners_turn =
            self.is_attended && is_from_outside && !(is_stranger || is_command || is_automatic);
        What::Message(MemoryText::new(text))
    }
}
