//! What every kind of record begins with.

use std::collections::BTreeSet;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::answers::Answers;
use super::{Caveat, Engine, Finding, Settings};
use crate::privacy::Pseudonym;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Header {
    pub id: String,
    pub time: Timestamp,
    pub store: StoreInfo,
    #[serde(default)]
    pub settings: Settings,
    pub findings: Vec<Finding>,
    #[serde(rename = "notes")]
    pub caveats: Vec<Caveat>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub answers: Option<Answers>,
}

impl Header {
    pub fn new(id: String, time: Timestamp, store: StoreInfo, settings: Settings) -> Self {
        Self { id, time, store, settings, findings: Vec::new(), caveats: Vec::new(), answers: None }
    }
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct StoreInfo {
    pub id: Pseudonym,
    /// Tells which key made the pseudonyms. Under another, the same memory has another name.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub key: Option<Pseudonym>,
    pub demo: bool,
    /// In a system that has several.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub agent: Option<String>,
    /// The version of the system that holds it.
    pub version: Option<String>,
    /// Not counting planted ones; unknown if the system cannot list them.
    pub memories: Option<usize>,
    /// What `apply` had changed: empty for a stock store, and None where that was not recorded.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub applied: Option<BTreeSet<AppliedRemedy>>,
}

impl StoreInfo {
    /// Why two runs cannot be compared, if they were recorded under different keys.
    pub fn other_key(&self, other: &Self) -> Option<String> {
        let (own, other) = self.key.as_ref().zip(other.key.as_ref())?;
        let why = "the file `key` in the state folder was lost or replaced between them, so they name \
                   the same memories differently. Compare two runs from the same side of that";
        (own != other).then(|| why.to_owned())
    }
}

/// The list is closed, since reports carry these names.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum AppliedRemedy {
    KeepOldNotes,
    MemoryHabits,
    Settings,
    Files,
}

impl AppliedRemedy {
    pub fn words(self) -> &'static str {
        match self {
            Self::KeepOldNotes => "keep-old-notes",
            Self::MemoryHabits => "memory-habits",
            Self::Settings => "changed settings",
            Self::Files => "added files",
        }
    }
}

/// What was measured, as `--json` prints it.
#[derive(Serialize)]
pub struct TargetSummary {
    pub system: String,
    pub engine: Engine,
    pub version: Option<String>,
    pub store: Pseudonym,
    pub demo: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub agent: Option<String>,
    pub memories: Option<usize>,
    #[serde(skip_serializing_if = "BTreeSet::is_empty")]
    pub applied: BTreeSet<AppliedRemedy>,
}

impl TargetSummary {
    pub fn new(system: &str, engine: &Engine, store: &StoreInfo) -> Self {
        let StoreInfo { id, demo, agent, version, memories, applied, .. } = store.clone();
        let (system, engine) = (system.to_owned(), engine.clone());
        Self {
            system,
            engine,
            version,
            store: id,
            demo,
            agent,
            memories,
            applied: applied.unwrap_or_default(),
        }
    }
}
