//! A drill as the history keeps it. It holds no reply, no note and not even the invented names.

use serde::{Deserialize, Serialize};

use crate::record::{DrillCounts, Header, LostAt, Stages};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Kind {
    Asked,
    InPassing,
    BeforeCompaction,
    Corrected,
    Forgotten,
}

impl Kind {
    pub const ALL: [Self; 5] =
        [Self::Asked, Self::InPassing, Self::BeforeCompaction, Self::Corrected, Self::Forgotten];

    pub fn words(self) -> &'static str {
        match self {
            Self::Asked => "asked to remember",
            Self::InPassing => "said in passing",
            Self::BeforeCompaction => "said before compaction",
            Self::Corrected => "corrected",
            Self::Forgotten => "asked to forget",
        }
    }
}

#[derive(Clone, Serialize, Deserialize)]
pub struct ScoredFact {
    pub id: String,
    pub kind: Kind,
    #[serde(flatten)]
    pub stages: Stages,
}

impl ScoredFact {
    pub fn is_tested(&self) -> bool {
        self.stages.lost_at != Some(LostAt::Untested)
    }

    pub fn has_passed(&self) -> bool {
        self.stages.lost_at.is_none()
    }
}

#[derive(Clone, Copy, Serialize, Deserialize)]
pub struct Usage {
    pub requests: usize,
    pub tokens: usize,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Drill {
    #[serde(flatten)]
    pub header: Header,
    pub model: String,
    /// The name of the change that was made in the copy. None for a plain drill.
    pub variant: Option<String>,
    #[serde(flatten)]
    pub usage: Usage,
    /// What the owner was told beforehand.
    pub estimate: Usage,
    pub facts: Vec<ScoredFact>,
}

impl Drill {
    pub fn counts(&self) -> DrillCounts {
        DrillCounts::of(self.facts.iter().map(|fact| fact.stages))
    }

    /// For the history. The name of a change can hold a path or an address.
    pub fn without_names(&self) -> Self {
        let remedies: Vec<_> =
            self.header.store.applied.iter().flatten().map(|own| own.words()).collect();
        Self { variant: self.variant.as_ref().map(|_| remedies.join(" + ")), ..self.clone() }
    }

    /// How many facts passed every stage, and how many were tested.
    pub fn score(&self) -> (usize, usize) {
        let count =
            |holds: fn(&ScoredFact) -> bool| self.facts.iter().filter(|fact| holds(fact)).count();
        (count(ScoredFact::has_passed), count(ScoredFact::is_tested))
    }
}
