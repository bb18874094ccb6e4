//! OpenClaw's search manager, in a process of its own in the private copy.

use anyhow::{Context, Result};
use serde::Deserialize;
use serde_json::{Value, json};

use super::StateCopy;
use super::hits::{EVERY_CANDIDATE, Hit};
use super::script::Script;
use crate::store::consent::IndexConsent;

pub const CONFIGURED: &str = "configured";

#[derive(Deserialize)]
pub struct List {
    pub results: Vec<Hit>,
    pub milliseconds: f64,
}

pub struct Manager {
    script: Script,
    /// Each arm's name, and what the script is to do for it.
    pub arms: Vec<(&'static str, Value)>,
    pub lacks_arms: bool,
}

impl Manager {
    /// With `indexing`, the copy's index is brought up to date first.
    pub fn start(copy: &mut StateCopy, indexing: Option<&IndexConsent>) -> Result<Self> {
        let agent = copy.agent.clone();
        let _starting =
            agent.resources.progress.task("Starting OpenClaw's search in a private copy", 0);
        copy.keep_only_consented(indexing.unwrap_or(&IndexConsent::default()))?;
        let mut script = Script::start(&agent, copy.node(), &copy.scripts.join("ranking.mjs"))?;
        if indexing.is_some() {
            let _indexing = agent.resources.progress.task("Indexing", 0);
            let workspace = copy.workspace.to_string_lossy();
            script.ask(&json!({"op": "index", "agentId": agent.id, "workspace": workspace}))?;
        }
        let hybrid = script.ask(&json!({"op": "open", "agentId": agent.id}))?["hybrid"].take();
        let is_hybrid =
            copy.provider.embeds() && agent.search_settings().at("query.hybrid.enabled") == true;
        let is_on = |part: &str| hybrid[part]["enabled"] == true;
        // One leg alone scores on another scale, for which the threshold was not meant.
        let arms = [
            (CONFIGURED, true, json!({})),
            ("no-decay", is_on("temporalDecay"), json!({"without": "temporalDecay"})),
            ("no-mmr", is_hybrid && is_on("mmr"), json!({"without": "mmr"})),
            (
                "no-threshold",
                agent.search_settings().threshold() > 0.0,
                json!({"options": {"minScore": 0}}),
            ),
            (
                "vector-only",
                is_hybrid && hybrid["enabled"] == true,
                json!({"without": "hybrid", "options": {"minScore": 0}}),
            ),
            (
                "keyword-only",
                is_hybrid && !agent.has_old_settings,
                json!({"options": {"lexicalOnly": true, "minScore": 0}}),
            ),
        ];
        let arms = arms.into_iter().filter(|arm| arm.1).map(|arm| (arm.0, arm.2)).collect();
        Ok(Self { script, arms, lacks_arms: hybrid.is_null() })
    }

    pub fn search(&mut self, query: &str, arms: &[Value], k: usize) -> Result<Vec<List>> {
        let mut arms = arms.to_vec();
        arms.iter_mut().for_each(|arm| arm["options"]["maxResults"] = k.into());
        let reply = self.script.ask(&json!({"op": "search", "query": query, "arms": arms}))?;
        Vec::deserialize(&reply["lists"])
            .ok()
            .context("OpenClaw's search results have a form that we do not know")
    }

    pub fn search_wide(&mut self, query: &str) -> Result<Vec<Hit>> {
        let lists = self.search(query, &[json!({"options": {"minScore": 0}})], EVERY_CANDIDATE)?;
        Ok(lists.into_iter().flat_map(|list| list.results).collect())
    }
}
