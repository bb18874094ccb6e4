//! An agent that searches something other than the built-in index, which may still lie there.

use std::rc::Rc;

use anyhow::{Result, bail, ensure};
use serde_json::{Value, json};

use super::session::Session;
use crate::record::Caveat;
use crate::runner::Runner;
use crate::store::{IndexHealth, Memory, SearchResults, SystemInfo, Target};
use crate::text::format;

const WAY_OUT: &str = "with --runner (docs/runner-protocol.md)";

pub fn or_built_in(session: Session) -> Result<Box<dyn Target>> {
    let told = &session.runner.hello.extra;
    if told["backend"] == "qmd" {
        bail!(
            "the agent searches with QMD (memory.backend), a separate program with its own index. \
             Measure that {WAY_OUT}, or go back to OpenClaw's own search with \
             `{} config set memory.backend builtin`, then {}",
            session.advice.openclaw,
            session.advice.memory("index")
        );
    }
    let Some(id) = told["memory_plugin"].as_str() else { return Ok(Box::new(session)) };
    if let Some(system) = crate::host::config::target_for_plugin(id) {
        bail!("the agent's memory is the plugin {id}; measure it with --target {system}");
    }
    let (id, mut runner) = (format::shorten(&format::printable(id), 100), session.runner);
    let has_search =
        runner.can("offer") && runner.ask::<Value>(&json!({"op": "offer"}))?["has_search"] == true;
    ensure!(
        has_search,
        "the agent's memory is the plugin {id} (plugins.slots.memory), and OpenClaw gets no \
         search manager from it. Measure it {WAY_OUT}"
    );
    let remedy = format!(
        "check the settings of the plugin {id}. If they name no remote host, it may reach none"
    );
    runner.remedies = Rc::new(move |code| {
        ["provider-unreachable", "credentials"].contains(&code).then(|| remedy.clone())
    });
    Ok(Box::new(Plugin { runner, id, has_answered: false }))
}

struct Plugin {
    runner: Runner,
    id: String,
    has_answered: bool,
}

impl Target for Plugin {
    fn info(&self) -> SystemInfo {
        self.runner.info()
    }

    fn check(&mut self) -> Result<()> {
        Ok(())
    }

    fn search(&mut self, queries: &[&str], k: usize) -> Result<Vec<SearchResults>> {
        let all = self.runner.search(queries, k)?;
        self.has_answered |= all.iter().any(|results| !results.lists[0].is_empty());
        // A score of zero might be that of an empty copy.
        ensure!(
            self.has_answered || queries.is_empty(),
            "the plugin {} found nothing for any query, so the copy may lack its store. Name the \
             store's path in the plugin's settings, or measure it {WAY_OUT}",
            self.id
        );
        Ok(all)
    }

    fn corpus(&mut self, _: &mut dyn FnMut(&Memory)) -> Result<bool> {
        Ok(false)
    }

    fn health(&mut self, _: usize) -> Result<IndexHealth> {
        let without_notes = match self.runner.hello.remote_embeddings {
            Some(_) => " The copy has no workspace notes, since the plugin might send them on.",
            None => "",
        };
        let message = format!(
            "The memory is the plugin {}, searched on a copy of its store.{without_notes}",
            self.id
        );
        let notes = vec![Caveat::new("memory-plugin", message)];
        Ok(IndexHealth { notes, ..IndexHealth::default() })
    }
}
