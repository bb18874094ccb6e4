//! Another plugin in the memory slot. It is searched through its manager, and cannot list its memories.

use anyhow::{Context, Result, ensure};
use serde_json::json;

use super::hits::Hit;
use super::manager::{CONFIGURED, Manager};
use super::{Agent, StateCopy, notes, plugins};
use crate::record::Caveat;
use crate::store::{ConversationReview, IndexHealth, Memory, SearchResults, SystemInfo, Target};
use crate::text::format;

pub struct SlotPlugin {
    // Fields drop in order: the process must be gone before its folder is removed.
    manager: Manager,
    copy: StateCopy,
    id: String,
    has_answered: bool,
}

impl SlotPlugin {
    pub fn of(agent: &Agent, id: &str) -> Result<Self> {
        let hosts =
            plugins::remote_hosts(&agent.substituted(&agent.at("plugins.entries")[id]["config"]));
        let mut copy = StateCopy::new(agent, None, &[])?;
        copy.provider.connects_to = hosts.is_empty().then(Vec::new);
        copy.provider.remote_host = (!hosts.is_empty()).then(|| hosts.join(", "));
        // Such a plugin may embed the notes as it searches, so they are there only if none can leave.
        if hosts.is_empty() {
            copy.copy_notes()?;
        }
        let id = format::shorten(&format::printable(id), 100);
        let manager = Manager::start(&mut copy, None).map_err(|error| agent.advice().on(error));
        let manager = manager.with_context(|| format!("the agent's memory is the plugin {id}"))?;
        Ok(Self { manager, copy, id, has_answered: false })
    }
}

impl Target for SlotPlugin {
    fn info(&self) -> SystemInfo {
        let agent = &self.copy.agent;
        SystemInfo {
            version: Some(agent.version.clone()),
            agent: Some(agent.id.clone()),
            invocation: agent.advice().invocation(),
            default_k: Some(agent.search_settings().result_count()),
            settings: [("plugins.slots.memory".to_owned(), self.id.clone().into())].into(),
            remote_embeddings: self.copy.provider.remote_host.clone(),
            ..SystemInfo::live(vec![CONFIGURED.into()])
        }
    }

    fn search(&mut self, queries: &[&str], k: usize) -> Result<Vec<SearchResults>> {
        let memory = |hit: &Hit| match hit.path.as_str() {
            "" => Memory::new(&notes::hash(&hit.snippet)[..16], hit.snippet.clone()),
            path if hit.start_line == 0 => Memory { id: path.to_owned(), ..notes::memory_of(hit) },
            _ => notes::memory_of(hit),
        };
        let mut all = Vec::new();
        for query in queries {
            let lists = self.manager.search(query, &[json!({})], k).with_context(|| {
                format!(
                    "the plugin {} failed. If its settings name no remote host, it may reach none",
                    self.id
                )
            })?;
            self.has_answered |= lists.iter().any(|list| !list.results.is_empty());
            let latency_ms = lists.first().map(|list| list.milliseconds);
            let lists =
                lists.iter().map(|list| list.results.iter().map(memory).collect()).collect();
            all.push(SearchResults { lists, latency_ms });
        }
        // A score of zero might be that of an empty copy.
        ensure!(
            self.has_answered || queries.is_empty(),
            "the plugin {} found nothing for any query, so the copy may lack its store. Name the store's \
             path in the plugin's settings, or measure it with --runner (docs/runner-protocol.md)",
            self.id
        );
        Ok(all)
    }

    fn corpus(&mut self, _: &mut dyn FnMut(&Memory)) -> Result<bool> {
        Ok(false)
    }

    fn conversations(&self) -> Option<ConversationReview> {
        Some(self.copy.agent.conversations())
    }

    fn health(&mut self, _: usize) -> Result<IndexHealth> {
        let without_notes = match self.copy.provider.remote_host {
            Some(_) => " The copy has no workspace notes, since the plugin might send them on.",
            None => "",
        };
        let message = format!(
            "The memory is the plugin {}. Its search was called on a copy of its store, outside an agent turn.{without_notes}",
            self.id
        );
        Ok(IndexHealth {
            notes: vec![Caveat::new("memory-plugin", message)],
            ..IndexHealth::default()
        })
    }
}
