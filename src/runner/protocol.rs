//! The messages of the runner protocol (docs/runner-protocol.md). No error here quotes what a runner wrote.

use std::collections::BTreeMap;

use anyhow::{Result, anyhow, bail};
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::Value;

use crate::foreign_json::{self, MOST_VALUES, Unreadable};
use crate::privacy::MemoryText;
use crate::record;
use crate::store::{Memory, Origin, statistics};
use crate::text::format;

pub const VERSION: u64 = 1;
const MOST_ARMS: usize = 32;

#[derive(Clone, Deserialize)]
pub struct Hello {
    protocol: u64,
    // Optional here, so that a runner of another version is told about the version.
    #[serde(default)]
    pub system: String,
    #[serde(default)]
    pub version: String,
    #[serde(default)]
    pub arms: Vec<String>,
    #[serde(default)]
    pub capabilities: Vec<String>,
    pub store: Option<String>,
    pub remote_embeddings: Option<String>,
    #[serde(default)]
    pub returns_set: bool,
    pub default_k: Option<usize>,
    #[serde(default)]
    pub settings: BTreeMap<String, Value>,
    /// What a bundled runner adds.
    #[serde(flatten)]
    pub extra: Value,
}

impl Hello {
    pub fn check(&self) -> Result<()> {
        if self.protocol != VERSION {
            bail!(
                "it speaks protocol version {} and this openclaw-bench speaks {VERSION}; upgrade the older one",
                self.protocol
            );
        }
        let is_label =
            |text: &str| (1..=100).contains(&text.len()) && !text.contains(format::is_invisible);
        if !is_label(&self.system) || !is_label(&self.version) {
            bail!("its `system` and `version` must each be one line of 1 to 100 characters");
        }
        let is_name = |(index, arm): (usize, &String)| {
            arm.len() <= 64
                && arm.starts_with(|c: char| c.is_ascii_alphanumeric())
                && arm.chars().all(|c| c.is_ascii_alphanumeric() || "._-".contains(c))
                && !self.arms[..index]
                    .iter()
                    .map(String::as_str)
                    .chain([record::BM25, record::RANDOM])
                    .any(|taken| taken.eq_ignore_ascii_case(arm))
        };
        if !(1..=MOST_ARMS).contains(&self.arms.len()) || !self.arms.iter().enumerate().all(is_name)
        {
            bail!(
                "it must list 1 to {MOST_ARMS} different `arms`, named with letters, digits, `.`, `_` and `-`, and not `bm25` or `random`"
            );
        }
        Ok(())
    }
}

#[derive(Deserialize)]
pub struct Results {
    pub results: Vec<WireMemory>,
}

#[derive(Deserialize)]
pub struct Page {
    pub memories: Vec<WireMemory>,
    #[serde(default)]
    pub next: Value,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Condition {
    pub stale: bool,
    pub unembedded: usize,
    pub unindexed: usize,
}

#[derive(Deserialize)]
#[serde(untagged)]
enum Id {
    Text(String),
    Number(i64),
}

#[derive(Deserialize)]
pub struct WireMemory {
    id: Id,
    text: MemoryText,
    score: Option<f64>,
    path: Option<String>,
    summary: Option<bool>,
    noise: Option<bool>,
    shown: Option<MemoryText>,
    #[serde(default)]
    created: Value,
    origin: Option<Origin>,
}

impl From<WireMemory> for Memory {
    fn from(wire: WireMemory) -> Self {
        let id = match wire.id {
            Id::Text(text) => text,
            Id::Number(number) => number.to_string(),
        };
        let created = wire.created.as_str().map_or_else(|| wire.created.to_string(), str::to_owned);
        Self {
            id,
            path: wire.path,
            text: wire.text,
            shown: wire.shown,
            score: wire.score,
            is_noise: wire.noise == Some(true),
            created: statistics::instant(&created),
            origin: if wire.summary == Some(true) {
                Origin::Summary
            } else {
                wire.origin.unwrap_or_default()
            },
        }
    }
}

/// The error codes with a meaning, each with its cause and a remedy that suits any system.
const ERRORS: &[(&str, &str, &str)] = &[
    ("index-missing", "the memory index has never been built", "build it, then run again"),
    (
        "index-mismatch",
        "the memory index was built for another embedding model or other settings",
        "rebuild it",
    ),
    (
        "index-stale",
        "the memory index is stale, and searching this way would reindex it",
        "bring it up to date first",
    ),
    (
        "provider-unreachable",
        "the embedding provider is unreachable",
        "start it, or check its address",
    ),
    ("credentials", "the embedding provider's key is missing or was refused", "check the key"),
    ("memory-disabled", "memory search is switched off", "switch it on"),
    ("unknown-agent", "there is no such agent, or no default one", "check --agent"),
    ("bad-config", "its configuration cannot be read", "mend it"),
    (
        "unsupported-version",
        "this version of the system, or of its runtime, is not supported",
        "upgrade it",
    ),
    ("library-missing", "its library cannot be loaded", "reinstall it"),
    (
        "embedder-missing",
        "its library cannot embed",
        "start its embedding service, or install its model package",
    ),
];

/// A runner's own, orderly refusal.
#[derive(Debug)]
pub struct Refusal {
    pub code: &'static str,
    pub cause: &'static str,
    pub remedy: &'static str,
}

impl std::fmt::Display for Refusal {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "{}; {}", self.cause, self.remedy)
    }
}

impl std::error::Error for Refusal {}

pub fn parse<T: DeserializeOwned>(line: &[u8]) -> Result<T> {
    let reply = foreign_json::parse(line);
    if reply == Err(Unreadable::TooManyValues) {
        bail!(
            "its reply passes the limit of {MOST_VALUES} JSON values; return fewer memories at a time"
        );
    }
    let Ok(Value::Object(mut fields)) = reply else {
        bail!(
            "it wrote something that is not a JSON object on one line; keep stdout for replies, and log to stderr"
        )
    };
    fields.retain(|_, field| !field.is_null());
    let reply = Value::Object(fields);
    if !reply["error"].is_null() {
        let unknown = (
            "failed",
            "it reported an error",
            "start it by hand to see which, since its output is never shown here",
        );
        let &(code, cause, remedy) =
            ERRORS.iter().find(|known| reply["error"]["code"] == known.0).unwrap_or(&unknown);
        return Err(Refusal { code, cause, remedy }.into());
    }
    // The path and a `missing field` message hold only our own field names, so both may be shown.
    serde_path_to_error::deserialize(reply).map_err(|error| {
        let message = error.inner().to_string();
        let problem = if message.starts_with("missing field") { &message } else { "a value of the wrong type" };
        anyhow!("its reply does not follow the protocol: {problem} at `{}`; see docs/runner-protocol.md", error.path())
    })
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    #[test]
    fn half_a_surrogate_pair_is_not_fatal() {
        let reply: Results =
            parse(br#"{"results": [{"id": 7, "text": "a\ud83d \ud83d\ude80"}]}"#).unwrap();
        let memory = Memory::from(reply.results.into_iter().next().unwrap());
        assert_eq!((memory.id.as_str(), memory.text.expose()), ("7", "a\u{fffd} 🚀"));
    }

    proptest! {
        #![proptest_config(crate::seeded())]
        #[test]
        fn no_error_quotes_the_reply(shape in 0..6usize, noise in "[ -~]{0,10}") {
            let text = serde_json::to_string(&format!("MARKER{noise}")).unwrap();
            let line = [
                format!("MARKER{noise}"),
                text.clone(),
                format!(r#"{{"results": {text}}}"#),
                format!(r#"{{"results": [{{"id": "a", "text": "b", "score": {text}}}]}}"#),
                format!(r#"{{"error": {{"code": {text}, "message": {text}}}}}"#),
                format!(r#"{{{text}: 1}}"#),
            ][shape].clone();
            let error = parse::<Results>(line.as_bytes()).err().unwrap();
            let quoted = format!("{error:#}").contains("MARKER");
            prop_assert!(!quoted);
        }
    }
}
