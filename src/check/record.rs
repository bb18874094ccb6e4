//! The record of one `check`. It holds verdicts and keyed hashes, and no fact or question.
//!
//! The history stores it as JSON, so a field may be added with a default, but never renamed or removed.

use serde::{Deserialize, Serialize};

use crate::privacy::Pseudonym;
use crate::record::{Conversations, Engine, Header};

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Check {
    #[serde(flatten)]
    pub header: Header,
    pub kind: CheckKind,
    pub system: String,
    pub engine: Engine,
    /// How many results the agent gets. Here it is a setting, and no part of the instrument.
    pub k: usize,
    pub source: Source,
    /// How many notes the store holds, and with own words, how many facts.
    pub note_count: Option<usize>,
    pub fact_count: Option<usize>,
    /// The mean length of what one search shows.
    pub shown_chars: f64,
    pub items: Vec<Item>,
    /// The own words that were asked beside saved questions.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub own_words: Vec<Item>,
    /// How "shown" was measured: 0 by calling the system's search, 1 in real agent turns.
    #[serde(default)]
    pub method: u8,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub prompt_files: Vec<PromptFile>,
    pub stale: Vec<StaleItem>,
    /// Whether the owner made it the baseline.
    pub is_accepted: bool,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub conversations: Option<Conversations>,
}

impl Check {
    pub fn items_of(&self, source: Source) -> &[Item] {
        match source {
            _ if source == self.source => &self.items,
            Source::OwnWords => &self.own_words,
            _ => &[],
        }
    }

    pub fn all_items(&self) -> impl Iterator<Item = &Item> {
        self.items.iter().chain(&self.own_words)
    }
}

/// A file that stands in every prompt, such as `MEMORY.md`.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct PromptFile {
    pub name: String,
    pub facts: usize,
    /// Keyed hashes of a sample of those facts, in order.
    pub ids: Vec<String>,
}

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum CheckKind {
    Check,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Source {
    Testset,
    Saved,
    OwnWords,
}

impl Source {
    pub fn words(self) -> &'static str {
        match self {
            Self::Testset => "test set",
            Self::Saved => "saved questions",
            Self::OwnWords => "own words",
        }
    }
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Item {
    pub id: String,
    /// Of the question and its answer. Runs pair on it.
    pub key: Pseudonym,
    /// Of the newest note that holds the answer.
    pub age_days: Option<u32>,
    /// The first result in which the answer is shown.
    pub rank: Option<usize>,
    pub in_prompt: bool,
    /// For a miss, whether it is found with decay off, which time alone does not change.
    pub is_found_ageless: Option<bool>,
    /// For a miss, every cause that holds. The first is the one.
    pub causes: Vec<Cause>,
}

impl Item {
    pub fn is_found(&self) -> bool {
        self.rank.is_some() || self.in_prompt
    }

    pub fn cause(&self) -> Option<Cause> {
        self.causes.first().copied()
    }
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct StaleItem {
    pub id: String,
    /// With no answer to replace it, the text should be gone altogether.
    pub erased: bool,
    /// Ahead of the answer or, if erased, at all.
    pub shown: bool,
    /// Where an erased text still lies.
    pub remains_in: Option<String>,
}

/// In the order in which they are tested.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Cause {
    SetUp,
    NotInNotes,
    NotIndexed,
    VectorsMismatch,
    CutOff,
    KeywordTokenizer,
    RecencyDecay,
    ScoreThreshold,
    CrowdedOut,
    TooFewResults,
    RankedLow,
}

impl Cause {
    pub const fn code(self) -> &'static str {
        self.described().0
    }

    pub fn meaning(self) -> &'static str {
        self.described().1
    }

    const fn described(self) -> (&'static str, &'static str) {
        match self {
            Self::SetUp => ("set-up", "A fault of the set-up keeps the note from the agent."),
            Self::NotInNotes => (
                "not-in-notes",
                "No note holds the answer: it was never written down, or was deleted.",
            ),
            Self::NotIndexed => {
                ("not-indexed", "A file holds the answer, but the search index does not.")
            }
            Self::VectorsMismatch => (
                "vectors-mismatch",
                "Search by meaning is broken: the stored vectors do not fit the model.",
            ),
            Self::CutOff => {
                ("cut-off", "The right note came back, but was cut off before the answer.")
            }
            Self::KeywordTokenizer => {
                ("keyword-tokenizer", "Keyword search cannot split this script into words.")
            }
            Self::RecencyDecay => (
                "recency-decay",
                "The note has faded with age: the older it is, the lower it scores.",
            ),
            Self::ScoreThreshold => {
                ("score-threshold", "The note scored under the minimum, and was dropped.")
            }
            Self::CrowdedOut => (
                "crowded-out",
                "Copies, reports, conversations or test files took the note's place.",
            ),
            Self::TooFewResults => (
                "too-few-results",
                "The note is in the first 20, but the agent gets fewer results.",
            ),
            Self::RankedLow => {
                ("ranked-low", "Search ranks other notes above the right one, or misses it.")
            }
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
pub enum Band {
    #[serde(rename = "last 7 days")]
    Week,
    #[serde(rename = "8 to 30 days")]
    Month,
    #[serde(rename = "older")]
    Older,
    #[serde(rename = "undated")]
    Undated,
    #[serde(rename = "in no note")]
    Nowhere,
}

impl Band {
    pub const ALL: [Self; 5] = [Self::Week, Self::Month, Self::Older, Self::Undated, Self::Nowhere];

    pub fn of(item: &Item) -> Self {
        match item.age_days {
            Some(..=7) => Self::Week,
            Some(..=30) => Self::Month,
            Some(_) => Self::Older,
            None if item.cause() == Some(Cause::NotInNotes) => Self::Nowhere,
            None => Self::Undated,
        }
    }

    pub fn is_dated(self) -> bool {
        !matches!(self, Self::Undated | Self::Nowhere)
    }

    pub fn words(self) -> &'static str {
        ["last 7 days", "8 to 30 days", "older", "undated", "in no note"][self as usize]
    }
}
