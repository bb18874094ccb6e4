//! The record of one rated run. It holds public queries, keyed hashes and ratings.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use crate::metrics::{self, Scores};
use crate::privacy::{self, Pseudonym};
use crate::questions::{NO_ANSWER, Style};
use crate::record::{Arm, Engine, Header, Role};
use crate::stats::{Estimate, Latency};
use crate::store::LoggedSearch;

pub const KNOWN_ANSWERS: &str = "known-answers";
/// The lowest rating, of 1 to 5, that counts as relevant.
pub const RELEVANT: u8 = 3;
/// The ability of a query that only asks whether a text is gone.
pub const ERASED: &str = "erased";

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Run {
    #[serde(flatten)]
    pub header: Header,
    pub seed: u64,
    pub kind: Kind,
    pub instrument: Instrument,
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
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub fixtures: Vec<Fixture>,
}

/// The verdict on one of a system's own fixtures, with the keys that the fixture gives its memories.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Fixture {
    pub id: String,
    pub passed: bool,
    pub missing: Vec<String>,
    pub unwanted: Vec<String>,
}

/// Everything about how a run measured. Runs that differ here are never averaged.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Instrument {
    pub system: String,
    pub engine: Engine,
    pub judge: String,
    pub testset: String,
    pub k: usize,
    pub pool: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Kind {
    Queries,
    Probes,
    Dataset,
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
    /// Empty for a private query.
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
    /// The configured system's time for this search. None for a replica.
    pub latency_ms: Option<f64>,
    /// The length of each of the configured system's results, as the agent gets it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub shown_chars: Option<Vec<usize>>,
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
    /// Nearly the same as a result above it. Only older records have this mark.
    NearDuplicate,
    /// A quotation of other notes, such as a consolidation report.
    Copy,
    /// A past conversation.
    Conversation,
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
    /// For whatever leaves the history: a screen, a page or a system's log.
    pub fn redacted_text(&self) -> String {
        privacy::redact(&self.text)
    }

    /// For a table of queries.
    pub fn shown_text(&self) -> String {
        if self.text.is_empty() { "(private)".to_owned() } else { self.redacted_text() }
    }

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

    /// With nothing but the system's own results in the pool, "answerable" would only mean "answered".
    pub fn can_tell_what_is_held(&self) -> bool {
        !self.is_judged() || self.arms.iter().any(|arm| arm.baseline)
    }

    pub fn latency(&self) -> Option<Latency> {
        Latency::of(&self.queries.iter().filter_map(|query| query.latency_ms).collect::<Vec<_>>())
    }

    /// Each search of the shown arms, without the baselines, for a system's own log.
    pub fn searches(&self) -> Vec<LoggedSearch<'_>> {
        let arms = self.shown_arms().filter(|(_, arm)| !arm.baseline);
        let searches = arms.flat_map(|(position, arm)| {
            self.queries.iter().map(move |query| LoggedSearch {
                run_id: &self.header.id,
                time: self.header.time,
                version: self.header.store.version.as_deref(),
                judge: &self.instrument.judge,
                arm: &arm.name,
                query_id: &query.id,
                query: query.redacted_text(),
                ratings: query.results(position).map(|memory| memory.rating).collect(),
                scores: query.scores(position, self.instrument.k),
                latency_ms: query.latency_ms.filter(|_| position == 0),
            })
        });
        searches.collect()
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
