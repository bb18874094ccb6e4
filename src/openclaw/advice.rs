//! What mends each failure and finding in OpenClaw, in commands that can be pasted: each carries the
//! profile and the agent. A test applies each remedy for a finding to the real system.

use anyhow::anyhow;
use serde_json::Value;

use super::Agent;
use super::agent::MAIN;
use super::failure::Failure;
use crate::host::{self, quote};
use crate::record::Caveat;
use crate::store::Invocation;

pub struct Advice<'a>(pub &'a Agent);

impl Advice<'_> {
    /// The variables that select the measured state, or else its profile.
    fn selector(&self) -> (String, Option<&str>) {
        let Agent { config_file, .. } = self.0;
        let state = self.0.state();
        let name = state.strip_prefix(host::user_home()).ok().and_then(|name| name.to_str());
        let profile = name.and_then(|name| name.strip_prefix(".openclaw-"));
        let profile = profile.filter(|profile| !profile.contains(['/', '\\']));
        let variables = [
            ("OPENCLAW_STATE_DIR", state, profile.is_none() && name != Some(".openclaw")),
            ("OPENCLAW_CONFIG_PATH", config_file, *config_file != state.join("openclaw.json")),
        ];
        let needed = variables.into_iter().filter(|variable| variable.2);
        let assign = |(name, path, _): (&str, &std::path::Path, _)| {
            format!("{name}={} ", quote(&path.to_string_lossy()))
        };
        (needed.map(assign).collect(), profile)
    }

    /// One of OpenClaw's commands, between backticks.
    pub fn command(&self, words: &str) -> String {
        let (variables, profile) = self.selector();
        let profile = profile.map(|profile| format!("--profile {} ", quote(profile)));
        format!("`{variables}openclaw {}{words}`", profile.unwrap_or_default())
    }

    fn agent_flag(&self) -> String {
        let is_needed = self.0.id != MAIN || self.0.siblings().len() > 1;
        if is_needed { format!(" --agent {}", quote(&self.0.id)) } else { String::new() }
    }

    pub fn memory(&self, words: &str) -> String {
        self.command(&format!("memory {words}{}", self.agent_flag()))
    }

    pub fn set(&self, key: &str, value: impl Into<Value>) -> String {
        let value: Value = value.into();
        let value = value.as_str().map_or_else(|| value.to_string(), str::to_owned);
        self.command(&format!("config set {} {}", quote(key), quote(&value)))
    }

    pub fn set_search(&self, key: &str, value: impl Into<Value>) -> String {
        self.set(&format!("{}.{key}", self.0.search_key()), value)
    }

    /// How our own commands are typed for this agent, in the way that this one was started.
    pub fn invocation(&self) -> Invocation {
        let (variables, profile) = self.selector();
        let before = match std::env::var_os(host::install::HOST) {
            Some(_) => self.command("bench ").trim_matches('`').to_owned(),
            None => {
                let profile =
                    profile.map(|profile| format!("OPENCLAW_PROFILE={} ", quote(profile)));
                format!(
                    "{variables}{}{}",
                    profile.unwrap_or_default(),
                    Invocation::default().before
                )
            }
        };
        Invocation { before, after: self.agent_flag() }
    }

    pub fn bench(&self, words: &str) -> String {
        self.invocation().of(words)
    }

    /// For a default install, which has no provider.
    pub fn on_keywords_only(&self) -> Caveat {
        let message = format!(
            "OpenClaw searches by keywords only, as it has no embedding provider under {}.",
            self.0.search_key()
        );
        Caveat::new("keywords-only", message)
    }

    pub fn explain(&self, failure: Failure) -> anyhow::Error {
        let (settings, status) = (self.0.search_key(), self.memory("status --deep"));
        let remedy = match failure {
            Failure::IndexMissing => format!("run {}", self.memory("index")),
            Failure::IndexMismatch => format!("run {}", self.memory("index --force")),
            Failure::Credentials => format!(
                "check it with {status}. To measure keyword search alone, set {settings}.provider \
                 to \"none\" and reindex"
            ),
            Failure::EmbedderMissing => {
                format!("install the plugin for {settings}.provider, and check with {status}")
            }
            Failure::Unreachable => {
                format!("start it or correct {settings} in openclaw.json, and check with {status}")
            }
            Failure::NoCredit | Failure::BadVectors => {
                format!("mend that, and check with {status}")
            }
            Failure::TooSlow => {
                format!("try again when the machine is idle, or check with {status}")
            }
            Failure::Disabled if self.0.search_settings().at("enabled") == false => {
                format!("run {}", self.set_search("enabled", true))
            }
            Failure::Disabled => {
                "no plugin fills the memory slot: see `plugins` in openclaw.json".into()
            }
            Failure::BadConfig => format!("run {}", self.command("doctor")),
            Failure::NoSearchManager => "measure it with --runner (docs/runner-protocol.md)".into(),
        };
        anyhow!("{failure}; {remedy}")
    }

    /// Adds the remedy to an error that is a [`Failure`].
    pub fn on(&self, error: anyhow::Error) -> anyhow::Error {
        error.downcast::<Failure>().map_or_else(|other| other, |failure| self.explain(failure))
    }

    /// For a finding or a cause.
    pub fn remedy(&self, code: &str) -> Option<String> {
        let index = self.memory("index");
        let manual = self.0.install.package.join("docs/cli/memory.md");
        let can_reset =
            || std::fs::read_to_string(manual).is_ok_and(|text| text.contains("memory reset"));
        Some(match code {
            "not-in-notes" => {
                format!("Write the answers down in a note under memory/, and run {index}.")
            }
            "missing-from-index" => format!("Run {index}."),
            // A forced reindex alone would take the same vectors from the cache.
            "vectors-mismatch" | "missing-vectors" => match can_reset() {
                true => {
                    format!("Run {}, then {index}. Your notes stay.", self.memory("reset --yes"))
                }
                false => format!(
                    "Run {}, then {}. Leave the cache off: it keeps the bad vectors.",
                    self.set_search("cache.enabled", false),
                    self.memory("index --force")
                ),
            },
            "keyword-tokenizer" => format!(
                "Run {}, then {}.",
                self.set_search("store.fts.tokenizer", "trigram"),
                self.memory("index --force")
            ),
            "crowding-reports" => {
                format!("Move memory/dreaming out of the workspace, then run {index}.")
            }
            "crowding-conversations" => format!(
                "Run {}, so that only notes are searched.",
                self.set_search("sources", vec!["memory"])
            ),
            "benchmark-text-indexed" => format!("Move it out of the workspace, then run {index}."),
            "recency-decay" | "cut-off" | "score-threshold" | "too-few-results" | "ranked-low"
                if !self.0.has_passages() =>
            {
                format!("{} tests remedies on a copy of your memory.", self.bench("try"))
            }
            _ => return None,
        })
    }
}
