//! Stock OpenClaw. All measuring happens in a private [`StateCopy`]: real agent turns for the owner's
//! commands, and the search manager for `rate`.

mod advice;
mod agent;
pub mod agent_model;
mod candidates;
mod contents;
mod copy;
mod copy_config;
mod failure;
mod faults;
mod gateway;
mod hits;
mod index;
mod live;
mod live_model;
mod live_turn;
mod manager;
mod notes;
pub mod old_pieces;
mod plugins;
mod provider;
mod ranker;
mod recorder;
mod script;
mod session;
mod settings;
mod setup;
mod slot_plugin;
mod statistics;
mod turn;
mod writer;

use std::path::{Path, PathBuf};
use std::rc::Rc;

use anyhow::{Context as _, Result, bail, ensure};
use serde_json::{Value, json};

pub use self::agent::Agent;
pub use self::copy::{Source, StateCopy, WorkspaceFile};
#[cfg(test)]
pub use self::failure::Failure;
pub use self::faults::extra_paths_for;
pub use self::live::{LiveAgent, Requests};
pub use self::live_model::LiveModel;
pub use self::live_turn::LiveTurn;
pub use self::ranker::planted_files;
use self::ranker::{Ranker, ScratchOnly};
pub use self::session::Session;
pub use self::settings::is_about_matching;
use self::slot_plugin::SlotPlugin;
pub use self::writer::{ChangePreview, Writer};
use crate::host;
use crate::resources::Resources;
use crate::storage::sqlite;
use crate::store::{Options, Period, Store, StoreLocation, StoreStats, Target};

pub const NAME: &str = "openclaw";
/// Among our private files on a store: what `apply` has done to it.
pub const JOURNAL: &str = "applied.json";

/// An agent's database has its table of credentials even before it has an index.
pub fn recognises(connection: &rusqlite::Connection) -> bool {
    statistics::layout(connection).is_some()
        || sqlite::columns(connection, "auth_profile_store")
            .is_ok_and(|columns| !columns.is_empty())
}

pub fn usual_places(options: &Options) -> Vec<PathBuf> {
    let (state, agent) = (host::state_dir(), options.agent.as_deref().unwrap_or(agent::MAIN));
    let current =
        |agent: &Path| state.join("agents").join(agent).join("agent").join(agent::DATABASE);
    let mut found =
        vec![current(Path::new(agent)), state.join("memory").join(format!("{agent}.sqlite"))];
    if options.agent.is_none() {
        let agents = state.join("agents").read_dir().into_iter().flatten().flatten();
        let mut others: Vec<_> = agents
            .map(|entry| current(&entry.path()))
            .filter(|path| !found.contains(path))
            .collect();
        others.sort();
        found.extend(others);
    }
    found.push(host::config_file());
    found
}

/// The state folder and agent that an index belongs to, going by where it lies.
fn owner(index: &Path) -> Option<(PathBuf, String)> {
    let up = |levels: usize| index.ancestors().nth(levels);
    let (state, agent) = match index.file_name()? {
        name if name == agent::DATABASE && up(3)?.ends_with("agents") => {
            (up(4)?, up(2)?.file_name()?)
        }
        _ if up(1)?.ends_with("memory") => (up(2)?, index.file_stem()?),
        _ => return None,
    };
    Some((state.to_owned(), agent.to_string_lossy().into_owned()))
}

/// The agent that `--agent` or `--db` names, or else the default one.
pub fn agent(options: &Options, resources: &Rc<Resources>) -> Result<Agent> {
    let Some(index) = options.db.as_deref().map(std::path::absolute).transpose()? else {
        return Agent::find(options.agent.as_deref(), None, resources);
    };
    let (state, id) = owner(&index).with_context(|| {
        format!(
            "{} is an OpenClaw index, but OpenClaw searches one only inside its state folder, with the \
             configuration it was built for; leave out --db, and set OPENCLAW_STATE_DIR if need be",
            index.display()
        )
    })?;
    let agent = Agent::find(Some(&id), Some(&state), resources)?;
    let (searched, named) = (agent.database(), index.display());
    let is_searched = same_file::is_same_file(&searched, &index).unwrap_or(false);
    ensure!(
        is_searched,
        "the installed OpenClaw searches {}, not {named}; leave out --db",
        searched.display()
    );
    Ok(agent)
}

/// The ids of the agents in the usual state folder.
pub fn agent_ids() -> Vec<String> {
    host::config::Config::read().map(|config| agent::ids(&config)).unwrap_or_default()
}

struct Located {
    index: PathBuf,
    /// Statistics need only the index, so a missing OpenClaw is an error only once it is needed.
    agent: Result<Agent>,
    is_scratch_only: bool,
}

pub fn locate(
    options: &Options,
    found: Option<&Path>,
    resources: &Rc<Resources>,
) -> Result<Box<dyn Store>> {
    let (index, agent) = match (agent(options, resources), found) {
        (Ok(agent), _) => (agent.database(), Ok(agent)),
        (Err(error), Some(found)) => (std::path::absolute(found)?, Err(error)),
        (Err(error), None) => return Err(error),
    };
    Ok(Box::new(Located { index, agent, is_scratch_only: options.scratch_only }))
}

/// The totals lie in a private cache of OpenClaw's, so the owner's running gateway is asked for them.
fn token_stats(agent: &Agent, days: u32) -> Option<Value> {
    let output = (agent.aim(agent.install.command()))
        .args(["gateway", "usage-cost", "--json", "--days", &days.to_string()])
        .output()
        .ok()?;
    let reply: Value = serde_json::from_slice(&output.stdout).unwrap_or_default();
    let Some(tokens) = reply["totals"]["totalTokens"].as_u64() else {
        agent.resources.progress.warn("OpenClaw gave no token totals; they need a running gateway (`openclaw gateway status`)");
        return None;
    };
    let cost = reply["totals"]["totalCost"].as_f64().map(|cost| crate::stats::round(cost, 2));
    Some(json!({"openclaw": {"total_tokens": tokens, "total_cost_usd": cost}}))
}

impl Store for Located {
    fn note_folders(&self) -> Vec<PathBuf> {
        let Ok(agent) = &self.agent else { return Vec::new() };
        let (workspace, settings) = (agent.workspace(), agent.search_settings());
        let paths = settings.extra_paths().iter().map(|entry| entry.get("path").unwrap_or(entry));
        let paths = paths.filter_map(Value::as_str).chain(["memory"]);
        paths.map(|path| agent::resolve(&workspace, Path::new(path))).collect()
    }

    fn location(&self) -> StoreLocation {
        StoreLocation::of_file(NAME, &self.index)
    }

    fn statistics(&mut self, period: &Period, with_tokens: bool) -> Result<StoreStats> {
        let agent = self.agent.as_ref().ok();
        if let Some(agent) = agent.filter(|_| !self.index.exists()) {
            bail!(agent.advice().explain(failure::Failure::IndexMissing));
        }
        let state = owner(&self.index).map(|(state, _)| state);
        let workspace = agent.map(|agent| agent.workspace().to_string_lossy().into_owned());
        Ok(StoreStats {
            version: agent.map(|agent| agent.version.clone()),
            memory_stats: statistics::memory_stats(
                &self.index,
                state.as_deref(),
                workspace.as_deref(),
                period,
            )?,
            token_stats: agent
                .filter(|_| with_tokens)
                .and_then(|agent| token_stats(agent, period.days))
                .into(),
            ..StoreStats::default()
        })
    }

    fn open(self: Box<Self>) -> Result<Box<dyn Target>> {
        let agent = self.agent?;
        Ok(match agent.slot_plugin()? {
            Some(id) => Box::new(SlotPlugin::of(&agent, &id)?),
            None if self.is_scratch_only => Box::new(ScratchOnly(agent)),
            None => Box::new(Ranker::of(&agent)?),
        })
    }

    fn open_notes(self: Box<Self>) -> Result<Box<dyn Target>> {
        match &self.agent {
            Ok(agent) if agent.slot_plugin()?.is_none() => {
                let contents = StateCopy::of(agent).and_then(|copy| contents::Contents::of(&copy));
                Ok(Box::new(contents::NotesOnly(
                    contents.map_err(|error| agent.advice().on(error))?,
                )))
            }
            _ => self.open(),
        }
    }

    fn open_agent(self: Box<Self>) -> Result<Box<dyn Target>> {
        match &self.agent {
            Ok(agent) if agent.slot_plugin()?.is_none() => Ok(Box::new(Session::of(agent)?)),
            _ => self.open(),
        }
    }
}
