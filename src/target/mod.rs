//! The memory systems that can be measured. Nothing outside this module knows which one it is talking to.

mod bm25;
mod census;
mod discover;
mod loom;
mod memrok;
mod openclaw;
mod places;
mod runner;
mod tinkerclaw;

use std::path::{Path, PathBuf};
use std::rc::Rc;

use anyhow::Result;
use jiff::Timestamp;
use rusqlite::Connection;
use serde_json::Value;

pub use discover::{leavings, locate};
pub use openclaw::install::command as openclaw_command;
pub use places::state_dir as openclaw_state_dir;

use crate::context::Context;
use crate::privacy::{Key, MemoryText, Pseudonym};
use crate::run::{Note, Run};
use crate::testset::Planted;

/// In the order in which their usual places are searched.
const SYSTEMS: &[System] =
    &[tinkerclaw::SYSTEM, openclaw::SYSTEM, memrok::SYSTEM, loom::SYSTEM, runner::SYSTEM, bm25::SYSTEM];

pub fn names() -> impl Iterator<Item = &'static str> {
    SYSTEMS.iter().map(|system| system.name)
}

/// Is given the database that `--db` named or that the search found, if any.
type Locate = fn(&Options, Option<&Path>, &Rc<Context>) -> Result<Box<dyn Store>>;

struct System {
    name: &'static str,
    /// The flags that only this system takes. Giving one selects it.
    flags: &'static [&'static str],
    usual_places: fn(&Options) -> Vec<PathBuf>,
    /// Whether a database has this system's tables.
    recognises: fn(&Connection) -> bool,
    locate: Locate,
}

/// How the user pointed at a store.
#[derive(Clone, Default)]
pub struct Options {
    pub system: Option<String>,
    pub db: Option<PathBuf>,
    pub agent: Option<String>,
    pub url: Option<String>,
    pub org: Option<String>,
    pub namespace: Option<String>,
    pub runner: Option<String>,
    pub plugin: Option<PathBuf>,
    pub engine: Option<String>,
    pub demo: bool,
    /// Only scratch stores will be searched, so the user needs no store of their own.
    pub scratch_only: bool,
    /// The organisation and namespace to use when no flag names them.
    pub default_scope: (Option<String>, Option<String>),
}

/// Which store this is.
#[derive(Clone)]
pub struct Place {
    pub system: String,
    /// A path or an address. The history keeps only its keyed hash.
    pub location: String,
    pub demo: bool,
}

impl Place {
    fn new(system: &str, location: impl Into<String>) -> Self {
        Self { system: system.to_owned(), location: location.into(), demo: false }
    }

    fn of_file(system: &str, path: &Path) -> Self {
        Self::new(system, path.canonicalize().unwrap_or_else(|_| path.to_owned()).to_string_lossy())
    }

    pub fn id(&self, key: &Key) -> Pseudonym {
        key.pseudonym("store", &[&self.system, &self.location])
    }
}

/// A store that has been found. Describing it needs less than searching it: no model, plugin or provider.
pub trait Store {
    fn place(&self) -> Place;

    fn census(&mut self, period: &Period, with_tokens: bool) -> Result<Census>;

    /// Where the system's other tools keep the store's instance id, if they do.
    fn instance_file(&self) -> Option<PathBuf> {
        None
    }

    fn open(self: Box<Self>) -> Result<Box<dyn Target>>;
}

pub struct Period {
    pub days: u32,
    pub since: Timestamp,
    pub now: Timestamp,
}

/// Parts of a report, which may still hold the user's own names for things. Null means not recorded.
#[derive(Default)]
pub struct Census {
    pub version: Option<String>,
    pub memory_stats: Value,
    pub token_stats: Value,
    /// Results that the Python tool logged in the store.
    pub python_tool: Value,
}

/// A store that is ready to be searched.
pub trait Target {
    fn about(&self) -> About;

    /// Fails if searching would give a number that means nothing, as with an index built for another model.
    fn check(&mut self) -> Result<()> {
        Ok(())
    }

    /// One answer for each query.
    fn search(&mut self, queries: &[&str], k: usize) -> Result<Vec<Answer>>;

    /// Visits every searchable memory, in the same order each time. False if the system cannot list them.
    fn corpus(&mut self, visit: &mut dyn FnMut(&Memory)) -> Result<bool>;

    /// Switches to a scratch store that holds `fill`'s memories.
    fn fill(&mut self, fill: &Fill<'_>) -> Result<()>;

    /// What the system knows about its own condition, after a search for the top `k`.
    fn diagnose(&mut self, _k: usize) -> Result<Diagnosis> {
        Ok(Diagnosis::default())
    }

    /// What mends the finding with this code in this system, where it has a way of its own.
    fn remedy(&self, _code: &str) -> Option<String> {
        None
    }

    /// Leaves the run where the system's other tools look for results.
    fn log(self: Box<Self>, _run: &Run) -> Result<()> {
        Ok(())
    }
}

#[derive(Clone)]
pub struct About {
    /// `live` for the system's own code, `replica` for our implementation of its ranking.
    pub engine: &'static str,
    pub version: Option<String>,
    /// The system as configured comes first.
    pub arms: Vec<String>,
    pub returns_set: bool,
    pub can_fill: bool,
    /// The host that embeds queries and planted texts, if it is not this machine.
    pub remote_embeddings: Option<String>,
}

impl About {
    fn live(arms: Vec<String>) -> Self {
        Self { engine: "live", version: None, arms, returns_set: false, can_fill: false, remote_embeddings: None }
    }
}

pub struct Answer {
    /// One list for each arm, best first.
    pub lists: Vec<Vec<Memory>>,
    pub latency_ms: Option<f64>,
}

#[derive(Clone, Debug)]
pub struct Memory {
    pub id: String,
    /// The file that a chunk belongs to.
    pub path: Option<String>,
    pub text: MemoryText,
    /// The system's own, in a search result.
    pub score: Option<f64>,
    pub is_summary: bool,
}

impl Memory {
    pub fn new(id: impl Into<String>, text: MemoryText) -> Self {
        Self { id: id.into(), path: None, text, score: None, is_summary: false }
    }
}

pub struct Fill<'a> {
    /// Whether the scratch store starts as a copy of the user's.
    pub keep: bool,
    pub memories: &'a [Planted],
    pub options: Option<&'a Value>,
}

#[derive(Default)]
pub struct Diagnosis {
    /// Memories with no vector.
    pub unembedded: usize,
    /// Memories or files that the index lacks.
    pub unindexed: usize,
    pub stale: bool,
    /// Ablations that cannot change a result, each with the reason.
    pub inert_arms: Vec<(String, String)>,
    pub notes: Vec<Note>,
}

/// Something of ours in or beside a user's store, which `forget` removes.
pub struct Leaving {
    pub description: String,
    pub remove: Box<dyn FnOnce() -> Result<()>>,
}
