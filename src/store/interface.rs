//! What every system offers: a [`Store`] to describe, and a [`Target`] to search.

use std::collections::{BTreeMap, BTreeSet, HashSet};
use std::path::{Path, PathBuf};
use std::rc::Rc;

use anyhow::{Result, bail};
use jiff::Timestamp;
use serde::Serialize;
use serde_json::Value;

use super::consent::QuestionConsent;
use super::{Memory, Note};
use crate::privacy::{Key, Pseudonym};
use crate::questions::Planted;
use crate::record::{AppliedRemedy, Caveat, Conversations, Engine, Finding, StoreInfo};

/// Which store this is.
#[derive(Clone)]
pub struct StoreLocation {
    pub system: String,
    /// A path or an address. The history keeps only its keyed hash.
    pub location: String,
    /// What tells the store from others, where that may not be shown.
    pub identity: Option<String>,
    pub demo: bool,
}

impl StoreLocation {
    pub fn new(system: &str, location: impl Into<String>) -> Self {
        Self { system: system.to_owned(), location: location.into(), identity: None, demo: false }
    }

    pub fn of_file(system: &str, path: &Path) -> Self {
        Self::new(system, path.canonicalize().unwrap_or_else(|_| path.to_owned()).to_string_lossy())
    }

    /// What our private files about it are filed under.
    pub fn name(&self) -> [&str; 2] {
        [&self.system, self.identity.as_ref().unwrap_or(&self.location)]
    }

    pub fn id(&self, key: &Key) -> Pseudonym {
        key.pseudonym("store", &self.name())
    }
}

/// A store that has been found. Describing it needs less than searching it: no model or provider.
pub trait Store {
    fn location(&self) -> StoreLocation;

    fn statistics(&mut self, period: &Period, with_tokens: bool) -> Result<StoreStats>;

    /// The folders whose files the system may index.
    fn note_folders(&self) -> Vec<PathBuf> {
        Vec::from_iter(Some(PathBuf::from(self.location().location)).filter(|path| path.is_dir()))
    }

    /// Where the system's other tools keep the store's instance id, if they do.
    fn instance_file(&self) -> Option<PathBuf> {
        None
    }

    /// For ranked lists.
    fn open(self: Box<Self>) -> Result<Box<dyn Target>>;

    /// For listing its memories only, where that is quicker.
    fn open_notes(self: Box<Self>) -> Result<Box<dyn Target>> {
        self.open()
    }

    /// For what the agent is shown, where that is more than the ranked list.
    fn open_agent(self: Box<Self>) -> Result<Box<dyn Target>> {
        self.open()
    }
}

pub struct Period {
    pub days: u32,
    pub since: Timestamp,
    pub now: Timestamp,
}

/// Parts of a report, which may still hold the user's own names for things. Null means not recorded.
#[derive(Default)]
pub struct StoreStats {
    pub version: Option<String>,
    pub memory_stats: Value,
    pub token_stats: Value,
    /// Results that the Python tool logged in the store.
    pub python_tool: Value,
}

/// A store that is ready to be searched. Nothing here can change it.
pub trait Target {
    fn info(&self) -> SystemInfo;

    /// Fails if searching would give a number that means nothing, as with an index for another model.
    fn require_usable_index(&mut self) -> Result<()> {
        Ok(())
    }

    /// What the agent gets when it searches for each query, with its own settings.
    fn ask(&mut self, queries: &[&str], _: &QuestionConsent) -> Result<Vec<Shown>> {
        let info = self.info();
        let lists =
            self.search_arm(queries, &ArmSearch { arm: 0, k: info.result_count(), without: &[] })?;
        let shown = |list| {
            let memories = info.first_distinct(list, info.result_count());
            let lengths = memories.iter().map(|memory| memory.shown().expose().chars().count());
            Shown { characters: lengths.sum(), memories }
        };
        Ok(lists.into_iter().map(shown).collect())
    }

    /// Searches every arm for each query.
    fn search(&mut self, queries: &[&str], k: usize) -> Result<Vec<SearchResults>>;

    /// One list for each query. A system whose arms each cost a search should answer this itself.
    fn search_arm(&mut self, queries: &[&str], search: &ArmSearch<'_>) -> Result<Vec<Vec<Memory>>> {
        let results = self.search(queries, search.k)?;
        Ok(results.into_iter().map(|mut results| results.lists.swap_remove(search.arm)).collect())
    }

    /// Visits every searchable memory, in the same order each time. False if it cannot list them.
    fn corpus(&mut self, visit: &mut dyn FnMut(&Memory)) -> Result<bool>;

    /// A scratch store with these changes. It may stop working once this one is forked or searched again.
    fn fork(&mut self, _changes: &ScratchSpec<'_>) -> Result<Box<dyn Target>> {
        bail!("this system cannot build a scratch store")
    }

    /// The owner's files, indexed or not. None if the memories themselves are the notes.
    fn notes(&mut self) -> Result<Option<Rc<[Note]>>> {
        Ok(None)
    }

    /// How the best placed of these memories fares in each part of the ranking, if the system tells.
    fn trace(&mut self, _query: &str, _ids: &[String]) -> Result<Option<Trace>> {
        Ok(None)
    }

    /// Those of the memories whose vectors are zero or of another model. Their text may go to the store's
    /// own provider, which has had it.
    fn mismatched_vectors(&mut self, _ids: &[&str]) -> Result<Vec<String>> {
        Ok(Vec::new())
    }

    /// For each text, whether it lies in the system's files where no search can reach it.
    fn residue(&mut self, texts: &[&str]) -> Result<Vec<bool>> {
        Ok(vec![false; texts.len()])
    }

    /// What the system knows about its own condition, after a search for the top `k`.
    fn health(&mut self, _k: usize) -> Result<IndexHealth> {
        Ok(IndexHealth::default())
    }

    /// What the agent did with its memory of late, where its conversations can be read.
    fn conversations(&self) -> Option<ConversationReview> {
        None
    }

    /// What mends the finding or cause with this code. Only what a test has seen work belongs here.
    fn remedy(&self, _code: &str) -> Option<String> {
        None
    }

    /// Leaves the run where the system's other tools look for results.
    fn log(self: Box<Self>, _searches: &[super::LoggedSearch<'_>]) -> Result<()> {
        Ok(())
    }
}

#[derive(Clone)]
pub struct SystemInfo {
    pub engine: Engine,
    pub version: Option<String>,
    /// The system as configured comes first.
    pub arms: Vec<String>,
    /// Those that bear on search, by the system's own keys. Never a credential.
    pub settings: BTreeMap<String, Value>,
    /// How many results the agent gets from a search, if the system says.
    pub default_k: Option<usize>,
    pub returns_set: bool,
    pub can_fork: bool,
    /// Whether what is shown comes from the agent's real turns.
    pub has_real_turns: bool,
    /// In a system that has several.
    pub agent: Option<String>,
    pub invocation: Invocation,
    /// None where we apply no remedies.
    pub applied: Option<BTreeSet<AppliedRemedy>>,
    /// The host that receives queries and planted texts, if it is not this machine.
    pub remote_embeddings: Option<String>,
    /// Whatever else decides the results, such as a runner's command. Only its hash is kept.
    pub identity: String,
}

impl SystemInfo {
    pub fn result_count(&self) -> usize {
        const USUAL: usize = 5;
        self.default_k.unwrap_or(USUAL)
    }

    /// Without repeats, and cut at `k` unless the system selects a set.
    pub fn first_distinct(&self, mut list: Vec<Memory>, k: usize) -> Vec<Memory> {
        let mut seen = HashSet::new();
        list.retain(|memory| seen.insert(memory.id.clone()));
        list.truncate(if self.returns_set { usize::MAX } else { k });
        list
    }

    pub fn live(arms: Vec<String>) -> Self {
        Self {
            engine: Engine::Live,
            version: None,
            arms,
            settings: BTreeMap::new(),
            default_k: None,
            returns_set: false,
            can_fork: false,
            has_real_turns: false,
            agent: None,
            invocation: Invocation::default(),
            applied: None,
            remote_embeddings: None,
            identity: String::new(),
        }
    }
}

/// What stands before and after our own words in a command that is meant for this store.
#[derive(Clone)]
pub struct Invocation {
    pub before: String,
    pub after: String,
}

impl Default for Invocation {
    fn default() -> Self {
        Self { before: format!("{} ", crate::text::command::typed()), after: String::new() }
    }
}

impl Invocation {
    /// For a store of which only the record is at hand.
    pub fn recorded(store: &StoreInfo) -> Self {
        let agent =
            store.agent.as_ref().map(|agent| format!(" --agent {}", crate::host::quote(agent)));
        let after = if store.demo { Some(" --demo".to_owned()) } else { agent };
        Self { after: after.unwrap_or_default(), ..Self::default() }
    }

    /// Between backticks, so that it is never wrapped.
    pub fn of(&self, words: &str) -> String {
        format!("`{}{words}{}`", self.before, self.after)
    }
}

/// What one search puts before the agent's model.
#[derive(Clone, Default)]
pub struct Shown {
    pub memories: Vec<Memory>,
    /// The length of the whole output.
    pub characters: usize,
}

pub struct SearchResults {
    /// One list for each arm, best first.
    pub lists: Vec<Vec<Memory>>,
    pub latency_ms: Option<f64>,
}

pub struct ArmSearch<'a> {
    /// A position in [`SystemInfo::arms`].
    pub arm: usize,
    pub k: usize,
    /// Files to rank as if they were not there. A system that cannot may return them all the same.
    pub without: &'a [String],
}

/// How a scratch store differs from the user's.
#[derive(Default)]
pub struct ScratchSpec<'a> {
    /// Whether it starts as a copy of the user's, and not empty.
    pub keep: bool,
    pub memories: &'a [Planted],
    /// A data set's settings, in the system's own format.
    pub options: Option<&'a Value>,
}

pub const BY_MEANING: &str = "by meaning";
pub const BY_KEYWORDS: &str = "by keywords";

/// A memory's place and score: in each leg of the search, then after each stage that follows.
#[derive(Default, Serialize)]
pub struct Trace {
    pub legs: Vec<Step>,
    pub stages: Vec<Step>,
    /// The lowest score that is returned.
    pub threshold: Option<f64>,
    /// Whether keyword search would find the memory with a tokenizer for scripts without spaces.
    #[serde(skip)]
    pub cannot_split: bool,
}

#[derive(Serialize)]
pub struct Step {
    pub name: &'static str,
    /// None if it is not among the candidates.
    pub rank: Option<usize>,
    pub score: Option<f64>,
}

#[derive(Default)]
pub struct IndexHealth {
    /// Memories with no vector, or one of zeros.
    pub unembedded: usize,
    /// Memories or files that the index lacks.
    pub unindexed: usize,
    pub stale: bool,
    /// Ablations that cannot change a result, each with the reason.
    pub inert_arms: Vec<(String, String)>,
    pub notes: Vec<Caveat>,
    /// Faults that only the system itself can name.
    pub faults: Vec<Finding>,
}

pub struct ConversationReview {
    /// None if the conversations could not be opened, which a caveat then says.
    pub counts: Option<Conversations>,
    pub findings: Vec<Finding>,
    pub caveats: Vec<Caveat>,
}

/// Something of ours in or beside a user's store, which `forget` removes.
pub struct Leftover {
    pub description: String,
    pub remove: Box<dyn FnOnce() -> Result<()>>,
}
