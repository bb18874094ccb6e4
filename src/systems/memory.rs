//! One memory, as a system lists it or returns it.

use jiff::Timestamp;
use serde::Deserialize;

use crate::privacy::MemoryText;

#[derive(Clone, Debug, Default)]
pub struct Memory {
    pub id: String,
    /// The file that a chunk belongs to.
    pub path: Option<String>,
    pub text: MemoryText,
    /// In a search result, the part of the text that the agent gets, if that is not all of it.
    pub shown: Option<MemoryText>,
    /// The system's own, in a search result.
    pub score: Option<f64>,
    pub created: Option<Timestamp>,
    pub origin: Origin,
}

/// Who wrote a memory. Only a note is a source of facts.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Origin {
    /// A digest that the system made of other memories.
    Summary,
    /// The system's account of consolidating, which quotes notes.
    Report,
    /// A piece of a note, written by `apply`.
    Piece,
    Conversation,
    #[default]
    #[serde(other)]
    Note,
}

impl Origin {
    pub fn summary_if(is_summary: bool) -> Self {
        if is_summary { Self::Summary } else { Self::Note }
    }
}

impl Memory {
    pub fn new(id: impl Into<String>, text: MemoryText) -> Self {
        Self { id: id.into(), text, ..Self::default() }
    }

    pub fn shown(&self) -> &MemoryText {
        self.shown.as_ref().unwrap_or(&self.text)
    }
}
