//! The record of one run. It holds queries, keyed hashes and ratings, and no memory text.
//!
//! The history stores it as JSON, so a field may be added with a default, but never renamed or removed.

pub mod answers;
pub mod difference;
#[cfg(test)]
pub mod example;
pub mod instrument;

use std::collections::BTreeMap;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use crate::metrics;
use crate::metrics::Scores;
use crate::privacy::Pseudonym;
use crate::questions::Style;
use crate::stats::Estimate;
pub use instrument::{
    Arm, Baseline, ChangedSetting, Engine, Instrument, Part, Role, Setting, Settings,
};

pub const KNOWN_ANSWERS: &str = "known-answers";
pub const BM25: &str = "bm25";
pub const RANDOM: &str = "random";
/// The lowest rating, of 1 to 5, that counts as relevant.
pub const RELEVANT: u8 = 3;
/// The ability of a query that should get no results, and of one that only asks for an erased text.
pub const NO_ANSWER: &str = "no-answer";
pub const ERASED: &str = "erased";

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Run {
    pub id: String,
    pub time: Timestamp,
    pub seed: u64,
    pub kind: Kind,
    pub instrument: Instrument,
    pub store: StoreInfo,
    #[serde(default, skip_serializing_if = "Settings::is_empty")]
    pub settings: Settings,
    pub judge: JudgeDetails,
    /// Whether the ablations are shown. They are always measured.
    pub ablation: bool,
    /// The system as configured, its ablations, then the baselines.
    pub arms: Vec<Arm>,
    /// Whether the configured arm's lists are whole selections, which may be longer than k.
    pub returns_set: bool,
    pub queries: Vec<QueryRecord>,
    /// Questions of a data set that could not be scored, by reason.
    pub skipped: BTreeMap<String, usize>,
    pub notes: Vec<Caveat>,
    pub findings: Vec<Finding>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub answers: Option<answers::Answers>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Kind {
    Queries,
    Probes,
    Dataset,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct StoreInfo {
    pub id: Pseudonym,
    /// Tells which key made the pseudonyms. Under another, the same memory has another name.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub key: Option<Pseudonym>,
    pub demo: bool,
    /// The version of the system that holds it.
    pub version: Option<String>,
    /// Not counting planted ones; unknown if the system cannot list them.
    pub memories: Option<usize>,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct JudgeDetails {
    /// The model that a server said it used.
    pub served_model: Option<String>,
    pub agreement: Option<Agreement>,
}

/// Cohen's kappa between the run's judge and the embedded one. Null if neither ever varied its rating.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Agreement {
    pub with: String,
    pub pairs: usize,
    pub kappa: Option<Estimate>,
    pub weighted_kappa: Option<Estimate>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct QueryRecord {
    pub id: String,
    pub text: String,
    pub category: Option<String>,
    pub difficulty: Option<String>,
    pub ability: Option<String>,
    pub style: Option<Style>,
    /// Queries that share a conversation are not independent.
    pub cluster: Option<u32>,
    pub pool: Vec<Pooled>,
    /// For each arm, its results as positions in the pool.
    pub lists: Vec<Vec<usize>>,
    /// Of the configured system, if it is the real one.
    pub latency_ms: Option<f64>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Pooled {
    pub memory: Pseudonym,
    /// What the judge saw. Absent where the answers were known.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub excerpt: Option<Pseudonym>,
    /// 1 to 5 from a judge. A known answer has its grade plus 2, and anything else 1.
    pub rating: u8,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub mark: Option<Mark>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Mark {
    /// Known to be outdated or unwanted.
    Trap,
    /// A digest of other memories.
    Summary,
    /// Nearly the same as a result above it.
    NearDuplicate,
    /// A quotation of other notes, such as a consolidation report.
    Copy,
    /// A past conversation.
    Conversation,
}

/// Something to know when reading the numbers.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Caveat {
    pub code: String,
    pub message: String,
}

impl Caveat {
    pub fn new(code: &str, message: impl Into<String>) -> Self {
        Self { code: code.to_owned(), message: message.into() }
    }
}

/// Something worth doing, with the evidence for it.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Finding {
    pub code: String,
    pub message: String,
    pub remedy: String,
    /// The ids of the queries that show it.
    pub queries: Vec<String>,
    /// The mean nDCG at stake, where the run can tell.
    pub cost: Option<f64>,
    /// The names of the user's files in its texts, which the history does not keep.
    #[serde(skip)]
    pub names: Vec<String>,
}

impl Finding {
    pub fn new(code: &str, message: impl Into<String>, remedy: impl Into<String>) -> Self {
        let (code, message, remedy) = (code.to_owned(), message.into(), remedy.into());
        Self { code, message, remedy, queries: Vec::new(), cost: None, names: Vec::new() }
    }

    pub fn forget_names(&mut self) {
        self.names.sort_by_key(|name| std::cmp::Reverse(name.len()));
        for name in self.names.drain(..).filter(|name| !name.is_empty()) {
            (self.message, self.remedy) =
                (self.message.replace(&name, "…"), self.remedy.replace(&name, "…"));
        }
    }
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

impl Pooled {
    pub fn grade(&self) -> i64 {
        (i64::from(self.rating) - 2).max(0)
    }

    pub fn is_relevant(&self) -> bool {
        self.rating >= RELEVANT
    }

    pub fn is_trap(&self) -> bool {
        self.mark == Some(Mark::Trap)
    }
}

impl QueryRecord {
    pub fn results(&self, arm: usize) -> impl Iterator<Item = &Pooled> + Clone {
        self.lists[arm].iter().map(|&position| &self.pool[position])
    }

    pub fn top(&self, arm: usize, k: usize) -> &[usize] {
        &self.lists[arm][..self.lists[arm].len().min(k)]
    }

    /// Scores any list of positions in the pool.
    pub fn score_list(&self, list: &[usize], k: usize) -> Scores {
        let ranked: Vec<i64> = list.iter().map(|&position| self.pool[position].grade()).collect();
        metrics::score(&ranked, &self.pool.iter().map(Pooled::grade).collect::<Vec<_>>(), k, 1)
    }

    pub fn scores(&self, arm: usize, k: usize) -> Scores {
        self.score_list(&self.lists[arm], k)
    }

    pub fn is_answerable(&self) -> bool {
        self.pool.iter().any(Pooled::is_relevant)
    }

    pub fn has_trap(&self) -> bool {
        self.pool.iter().any(Pooled::is_trap)
    }

    /// Whether the arm returns a trap above every answer, or with none.
    pub fn trap_comes_first(&self, arm: usize) -> bool {
        self.results(arm)
            .find(|memory| memory.is_relevant() || memory.is_trap())
            .is_some_and(Pooled::is_trap)
    }

    /// A query that was written to have no answer. It tests silence, so it stays out of the means.
    pub fn expects_silence(&self) -> bool {
        self.ability.as_deref() == Some(NO_ANSWER)
    }

    pub fn is_about_erasure(&self) -> bool {
        self.ability.as_deref() == Some(ERASED)
    }
}

impl Run {
    /// The queries that the means are over.
    pub fn scored(&self) -> Vec<&QueryRecord> {
        self.queries
            .iter()
            .filter(|query| !query.expects_silence() && !query.is_about_erasure())
            .collect()
    }

    pub fn scores(&self, arm: usize) -> Vec<Scores> {
        self.scored().iter().map(|query| query.scores(arm, self.instrument.k)).collect()
    }

    pub fn arm(&self, role: Role) -> Option<usize> {
        role.among(self.arms.iter().map(|arm| &arm.name))
    }

    pub fn shown_arms(&self) -> impl Iterator<Item = (usize, &Arm)> {
        self.arms
            .iter()
            .enumerate()
            .filter(|(index, arm)| self.ablation || *index == 0 || arm.baseline)
    }

    pub fn is_judged(&self) -> bool {
        self.instrument.judge != KNOWN_ANSWERS
    }

    /// Whether every position points into its pool, so that a damaged record is an error and not a panic.
    pub fn is_sound(&self) -> bool {
        let sound = |query: &QueryRecord| {
            query.lists.len() == self.arms.len()
                && query.lists.iter().flatten().all(|&position| position < query.pool.len())
        };
        !self.arms.is_empty() && self.queries.iter().all(sound)
    }
}

pub fn clusters(queries: &[&QueryRecord]) -> Option<Vec<u32>> {
    queries.iter().map(|query| query.cluster).collect()
}
