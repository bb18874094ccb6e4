//! What mends each error and finding in OpenClaw. A test applies each remedy for a finding to the
//! real system, and only settings that the installed version has are named.

use std::path::Path;

use crate::host;
use crate::host::quote;
use crate::record::Caveat;
use crate::runner::protocol::Hello;

pub const SEARCH_SETTINGS: &str = "memory.search";

/// How to address the profile, the agent and the settings that were measured.
#[derive(Clone)]
pub struct Advice {
    /// A plain `openclaw` would reindex the default profile's notes instead.
    pub openclaw: String,
    /// Empty for the default one.
    agent: String,
    /// The key above the search settings.
    pub settings: String,
    /// Whether decay, weights and chunking have settings.
    pub can_tune_ranking: bool,
    /// Whether there is a `memory reset`.
    can_reset: bool,
    /// Whether `none` is no provider to this release.
    needs_provider: bool,
    /// Whether a scratch store can be built.
    can_try: bool,
    /// Whether the memory slot is empty, or its plugin switched off.
    has_no_plugin: bool,
}

impl Advice {
    pub fn new(state: &Path, hello: Option<&Hello>) -> Self {
        let name =
            state.strip_prefix(host::user_home()).ok().and_then(Path::to_str).unwrap_or_default();
        let openclaw = match name
            .strip_prefix(".openclaw-")
            .filter(|profile| !profile.contains(['/', '\\']))
        {
            Some(profile) => format!("openclaw --profile {}", quote(profile)),
            None if name == ".openclaw" => "openclaw".to_owned(),
            None => format!("OPENCLAW_STATE_DIR={} openclaw", quote(&state.to_string_lossy())),
        };
        let told = |field: &str| hello?.extra[field].as_str();
        let is = |field: &str| hello.is_some_and(|hello| hello.extra[field] == true);
        let agent = told("agent").filter(|&agent| agent != super::DEFAULT_AGENT);
        let settings = told("settings_key").unwrap_or(SEARCH_SETTINGS).to_owned();
        Self {
            openclaw,
            agent: agent.map(|agent| format!(" --agent {}", quote(agent))).unwrap_or_default(),
            can_reset: is("can_reset"),
            has_no_plugin: is("has_no_plugin"),
            needs_provider: is("needs_provider"),
            can_try: hello.is_some_and(|hello| hello.capabilities.iter().any(|can| can == "fill")),
            can_tune_ranking: !settings.ends_with(SEARCH_SETTINGS),
            settings,
        }
    }

    /// One of OpenClaw's `memory` commands, between backticks.
    pub fn memory(&self, command: &str) -> String {
        format!("`{} memory {command}{}`", self.openclaw, self.agent)
    }

    pub fn set(&self, key: &str, value: &str) -> String {
        format!("`{} config set {}.{key} {}`", self.openclaw, self.settings, quote(value))
    }

    /// One of our own commands, in the way that this one was started.
    pub fn bench(&self, command: &str) -> String {
        match std::env::var_os(host::install::HOST) {
            Some(_) => format!("`{} bench {command}{}`", self.openclaw, self.agent),
            None => format!("`openclaw-bench {command}{}`", self.agent),
        }
    }

    /// For a default install, which has no provider.
    pub fn on_keywords_only(&self) -> Caveat {
        let message = format!(
            "OpenClaw searches by keywords only: it has no embedding provider or key. To search \
             by meaning too, set {}.provider, model and remote, then run {}.",
            self.settings,
            self.memory("index --force")
        );
        Caveat::new("keywords-only", message)
    }

    pub fn remedy(&self, code: &str) -> Option<String> {
        let Self { openclaw, settings, .. } = self;
        let (index, status) = (self.memory("index"), self.memory("status --deep"));
        Some(match code {
            "index-missing" | "index-stale" => format!("run {index}"),
            "index-mismatch" => format!("run {}", self.memory("index --force")),
            "credentials" if self.needs_provider => format!("check it with {status}"),
            "credentials" => format!(
                "check it with {status}. To measure keyword search alone, set {settings}.provider \
                 to \"none\" and reindex"
            ),
            "embedder-missing" => {
                format!("install the plugin for {settings}.provider, and check with {status}")
            }
            "provider-unreachable" => {
                format!("start it or correct {settings} in openclaw.json, and check with {status}")
            }
            "memory-disabled" if self.has_no_plugin => {
                "no plugin fills the memory slot: see `plugins` in openclaw.json".to_owned()
            }
            "memory-disabled" => format!("run {}", self.set("enabled", "true")),
            "unknown-agent" => {
                format!("name one with --agent; `{openclaw} agents list` shows them")
            }
            "bad-config" => format!("run `{openclaw} doctor`"),
            "unsupported-version" => format!(
                "check that `{openclaw} memory status` runs, on the Node version that OpenClaw asks \
                 for"
            ),

            "not-in-notes" => {
                format!("Write the answers down in a note under memory/, and run {index}.")
            }
            "missing-from-index" => format!("Run {index}."),
            // A forced reindex alone would take the same vectors from the cache.
            "vectors-mismatch" | "missing-vectors" if self.can_reset => {
                format!("Run {}, then {index}. Your notes stay.", self.memory("reset --yes"))
            }
            "vectors-mismatch" | "missing-vectors" => format!(
                "Run {}, then {}. Leave the cache off: it keeps the bad vectors.",
                self.set("cache.enabled", "false"),
                self.memory("index --force")
            ),
            "keyword-tokenizer" => format!(
                "Run {}, then {}.",
                self.set("store.fts.tokenizer", "trigram"),
                self.memory("index --force")
            ),
            "crowding-reports" => {
                format!("Move memory/dreaming out of the workspace, then run {index}.")
            }
            "crowding-conversations" => format!(
                "Run {}, so that only notes are searched.",
                self.set("sources", r#"["memory"]"#)
            ),
            "benchmark-text-indexed" => format!("Move it out of the workspace, then run {index}."),
            "recency-decay" | "cut-off" | "score-threshold" | "too-few-results" if self.can_try => {
                format!("{} tests remedies on a copy of your memory.", self.bench("try"))
            }
            _ => return None,
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_remedy_addresses_the_profile_and_agent_that_were_measured() {
        let hello = serde_json::from_str(r#"{"protocol": 1, "agent": "ops"}"#).unwrap();
        let remedy = |state: &Path| Advice::new(state, Some(&hello)).remedy("index-stale").unwrap();
        let home = host::user_home();
        assert_eq!(remedy(&home.join(".openclaw")), "run `openclaw memory index --agent ops`");
        assert_eq!(
            remedy(&home.join(".openclaw-work")),
            "run `openclaw --profile work memory index --agent ops`"
        );
        assert_eq!(
            remedy(Path::new("/a b")),
            "run `OPENCLAW_STATE_DIR='/a b' openclaw memory index --agent ops`"
        );
    }
}
