//! An agent's search settings. They moved in 2026.8, and lost those for the ranking.

use std::collections::BTreeMap;

use anyhow::Result;
use serde_json::{Value, json};

use super::Agent;
use crate::exit;
use crate::host::config::{at, merge};

/// A change to one of these makes every vector useless.
const OF_THE_MODEL: [&str; 10] = [
    "provider",
    "model",
    "remote.baseUrl",
    "local.modelPath",
    "outputDimensionality",
    "inputType",
    "queryInputType",
    "documentInputType",
    "chunking.tokens",
    "chunking.overlap",
];
/// A change to one of these needs a new index, which OpenClaw builds from its cached vectors.
const OF_THE_INDEX: [&str; 3] = ["store.fts.tokenizer", "extraPaths", "multimodal"];
const OF_THE_RANKING: [&str; 11] = [
    "query.maxResults",
    "query.minScore",
    "query.hybrid.enabled",
    "query.hybrid.vectorWeight",
    "query.hybrid.textWeight",
    "query.hybrid.candidateMultiplier",
    "query.hybrid.mmr.enabled",
    "query.hybrid.mmr.lambda",
    "query.hybrid.temporalDecay.enabled",
    "query.hybrid.temporalDecay.halfLifeDays",
    "sources",
];

/// OpenClaw's defaults, under the settings for all agents, under the agent's own.
#[derive(Clone)]
pub struct SearchSettings {
    values: Value,
    pub indexes_conversations: bool,
}

impl SearchSettings {
    pub fn at(&self, key: &str) -> &Value {
        at(&self.values, key)
    }

    pub fn result_count(&self) -> usize {
        self.at("query.maxResults").as_u64().unwrap_or_default() as usize
    }

    pub fn threshold(&self) -> f64 {
        self.at("query.minScore").as_f64().unwrap_or_default()
    }

    /// In days. None if notes do not fade.
    pub fn half_life(&self) -> Option<f64> {
        let decay = self.at("query.hybrid.temporalDecay");
        decay["halfLifeDays"].as_f64().filter(|_| decay["enabled"] == true)
    }

    pub fn extra_paths(&self) -> &[Value] {
        self.at("extraPaths").as_array().map_or(&[], Vec::as_slice)
    }

    pub fn searches(&self, source: &str) -> bool {
        self.at("sources").as_array().is_some_and(|sources| sources.contains(&source.into()))
    }

    pub fn has_same_vectors(&self, other: &Self) -> bool {
        OF_THE_MODEL.iter().all(|key| self.at(key) == other.at(key))
    }

    /// Whether an index that was built under `other` serves these settings too.
    pub fn has_same_index(&self, other: &Self) -> bool {
        let sources = |own: &Self| (own.indexes_conversations, own.searches("memory"));
        self.has_same_vectors(other)
            && OF_THE_INDEX.iter().all(|key| self.at(key) == other.at(key))
            && sources(self) == sources(other)
            && (other.searches("sessions") || !self.searches("sessions"))
    }

    /// Those that a run records. Never a credential.
    pub fn recorded(&self) -> BTreeMap<String, Value> {
        let keys = OF_THE_MODEL.iter().chain(&OF_THE_INDEX[..2]).chain(&OF_THE_RANKING);
        let set = keys.map(|&key| (key.to_owned(), self.at(key).clone()));
        set.filter(|setting| !setting.1.is_null()).collect()
    }
}

/// Whether a setting chooses the model or weighs the legs, on which own words say nothing.
pub fn is_about_matching(key: &str) -> bool {
    let ends = OF_THE_MODEL[..8].iter().chain(&["Weight", "hybrid.enabled"]);
    ends.into_iter().any(|end| key.ends_with(end))
}

impl Agent {
    /// The keys of the search settings: for all agents, and within an agent's entry.
    pub(super) fn search_sections(&self) -> [&'static str; 2] {
        match self.has_old_settings {
            true => ["agents.defaults.memorySearch", "memorySearch"],
            false => ["memory.search"; 2],
        }
    }

    /// Where a change to the search settings reaches this agent, and no other.
    pub fn search_key(&self) -> String {
        let [shared, own] = self.search_sections();
        let needs_own = !at(self.entry(), own).is_null() || self.siblings().len() > 1;
        let own = self.entry_key().filter(|_| needs_own).map(|entry| format!("{entry}.{own}"));
        own.unwrap_or_else(|| shared.to_owned())
    }

    /// The search settings that the configuration writes for this agent, with no default.
    pub(super) fn written_search(&self) -> Value {
        let [shared, own] = self.search_sections();
        let (shared, own, mut written) = (self.at(shared), at(self.entry(), own), json!({}));
        [shared, own].iter().for_each(|part| merge(&mut written, part, false));
        // Of all the lists, only these two add up.
        let mut paths = json!([]);
        [shared, own].iter().for_each(|part| merge(&mut paths, &part["extraPaths"], true));
        written["extraPaths"] = paths;
        written
    }

    /// Unless it is set, this holds where one person is behind all direct chats.
    pub(super) fn remembers_across_conversations(&self) -> bool {
        let mut bindings = self.at("bindings").as_array().into_iter().flatten();
        let is_one_person = [json!(null), json!("main")].contains(self.at("session.dmScope"))
            && bindings.all(|binding| binding["session"]["dmScope"].is_null());
        let written = self.written_search()["rememberAcrossConversations"].as_bool();
        !self.has_old_settings && written.unwrap_or(is_one_person)
    }

    pub fn search_settings(&self) -> SearchSettings {
        let is_new = !self.has_old_settings;
        let mut values = json!({
            "store": {"fts": {"tokenizer": "unicode61"}},
            "chunking": {"tokens": 400, "overlap": 80},
            "query": {"maxResults": 6, "minScore": 0.35, "hybrid": {
                "enabled": true, "vectorWeight": 0.7, "textWeight": 0.3, "candidateMultiplier": 4,
                "mmr": {"enabled": is_new, "lambda": 0.7},
                "temporalDecay": {"enabled": is_new, "halfLifeDays": 30},
            }},
        });
        merge(&mut values, &self.substituted(&self.written_search()), false);
        let remembers = self.remembers_across_conversations();
        let may_search_sessions = remembers || at(&values, "experimental.sessionMemory") == true;
        let mut sources = values["sources"].as_array().cloned().unwrap_or_default();
        sources.retain(|source| source == "memory" || may_search_sessions);
        let indexes_conversations = remembers || sources.contains(&"sessions".into());
        values["sources"] = if sources.is_empty() { json!(["memory"]) } else { sources.into() };
        SearchSettings { values, indexes_conversations }
    }

    /// The full key for what the owner typed. One that cannot bear on search, or holds a secret, is an error.
    pub fn setting_key(&self, key: &str) -> Result<String> {
        let section = self.search_key();
        let names_secret = key.split('.').any(|name| ["apiKey", "headers"].contains(&name));
        if names_secret || key.ends_with("remote") {
            return Err(exit::usage(format!(
                "{key} can hold a secret, so it is not varied here; set it with `openclaw config set`"
            )));
        }
        let shared = ["memory.search.", "memorySearch.", "agents.defaults.memorySearch."];
        let elsewhere = ["agents.", "plugins.", "models.", "gateway.", "tools.", "memory."];
        let mut known = OF_THE_RANKING.iter().chain(&OF_THE_MODEL).chain(&OF_THE_INDEX);
        match shared.iter().find_map(|section| key.strip_prefix(section)) {
            // The agent's own value would outrank the one for all agents.
            Some(short) => Ok(format!("{section}.{short}")),
            None if shared.iter().any(|section| key.contains(section)) => Ok(key.to_owned()),
            None if elsewhere.iter().any(|section| key.starts_with(section)) => Err(exit::usage(
                format!("{key} is no setting of memory search; those are under {section}"),
            )),
            None => {
                let is_meant =
                    |known: &&&str| key != "enabled" && known.ends_with(&format!(".{key}"));
                Ok(format!("{section}.{}", known.find(is_meant).map_or(key, |known| known)))
            }
        }
    }
}
