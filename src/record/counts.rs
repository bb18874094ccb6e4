//! What the agent really does, as counts that a report may carry. None of it is text.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

/// Tool calls and their results in the owner's own turns of the last `days`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Conversations {
    pub days: usize,
    pub turns: usize,
    pub searches: usize,
    /// Of the searches.
    pub failed: usize,
    /// Of the searches that did not fail.
    pub empty: usize,
    pub notes_read: usize,
    pub notes_written: usize,
    pub failed_writes: usize,
    pub compactions: usize,
}

/// How far one of a drill's facts came.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Stages {
    pub written: bool,
    pub searched: bool,
    pub shown: bool,
    pub answered: bool,
    pub lost_at: Option<LostAt>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum LostAt {
    Untested,
    NotWritten,
    NotSearched,
    NotShown,
    Misread,
    Outdated,
    NotErased,
}

/// How many of a drill's facts passed each stage, and where the others were lost.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct DrillCounts {
    pub facts: usize,
    pub written: usize,
    pub searched: usize,
    pub shown: usize,
    pub answered: usize,
    pub lost_at: BTreeMap<LostAt, usize>,
}

impl DrillCounts {
    pub fn of(facts: impl IntoIterator<Item = Stages>) -> Self {
        let mut counts = Self::default();
        for fact in facts {
            counts.facts += 1;
            counts.written += usize::from(fact.written);
            counts.searched += usize::from(fact.searched);
            counts.shown += usize::from(fact.shown);
            counts.answered += usize::from(fact.answered);
            if let Some(stage) = fact.lost_at {
                *counts.lost_at.entry(stage).or_default() += 1;
            }
        }
        counts
    }
}
