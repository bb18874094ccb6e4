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
    /// In the result for a fixture: the system's own rules say that it should have stayed out.
    pub is_noise: bool,
}

/// What the owner wrote: a file, where memory is kept in files, and otherwise one memory.
#[derive(Clone)]
pub struct Note {
    pub memory: Memory,
    /// Why the index lacks it, or has another version of it.
    pub gap: Option<NotIndexedReason>,
    /// The part that stands in the agent's prompt.
    pub in_prompt: Option<MemoryText>,
    /// Its text without what the system copied into it, if there is any such.
    pub own: Option<MemoryText>,
    /// Whether search reaches it, though a remote provider has never had its text.
    pub is_unsent: bool,
    /// The code of the fault of the set-up that explains a miss in this note.
    pub withheld_by: Option<&'static str>,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum NotIndexedReason {
    /// It is new or edited since the index was built.
    Stale,
    /// It lies behind a symbolic link.
    Link {
        link: String,
        target: String,
    },
    /// It lies in this folder, which is not indexed.
    Folder(String),
    Extension,
    /// It has a name that is not indexed.
    Name,
    /// It is not UTF-8, and is garbled in the index.
    Encoding,
    /// It is meant for the prompt alone.
    Instructions,
    OtherWorkspace,
    /// A plugin has taken the place of the search of notes.
    OtherMemory,
}

impl NotIndexedReason {
    pub fn why(&self) -> &'static str {
        match self {
            Self::Stale => "it is new or edited since the index was built",
            Self::Link { .. } => "it lies behind a symbolic link",
            Self::Folder(_) => "it lies outside the folders that are indexed",
            Self::Extension => "its name does not end in .md",
            Self::Name => "a file of that name is not indexed",
            Self::Encoding => "it is not saved as UTF-8",
            Self::Instructions => "search skips that file, and the prompt lacks the answer",
            Self::OtherMemory => "the agent searches a plugin's memory, and not its notes",
            Self::OtherWorkspace => "it lies in a workspace that the agent no longer has",
        }
    }
}

impl From<Memory> for Note {
    fn from(memory: Memory) -> Self {
        Self { memory, gap: None, in_prompt: None, own: None, is_unsent: false, withheld_by: None }
    }
}

/// Who wrote a memory. Only a note is a source of facts.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Origin {
    /// A digest that the system made of other memories.
    Summary,
    /// The system's account of consolidating, which quotes notes.
    Report,
    /// A piece of a note, which an earlier release's `apply` wrote.
    Piece,
    /// A file of the prompt that is no memory, such as AGENTS.md.
    Instructions,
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

    /// The file that it belongs to, or else its id.
    pub fn note_name(&self) -> &str {
        self.path.as_deref().unwrap_or(&self.id)
    }

    pub fn shown(&self) -> &MemoryText {
        self.shown.as_ref().unwrap_or(&self.text)
    }
}
