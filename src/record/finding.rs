//! What a run has to say beside its numbers.

use serde::{Deserialize, Serialize};

pub const NO_REMEDY: &str = "No remedy is proven for this system.";
/// The share of all returned results from which crowding is worth mending.
pub const CROWDED: f64 = 0.15;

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

    /// `notes` names those that hold the questions, or counts them.
    pub fn of_benchmark_text(notes: &str) -> Self {
        let message = format!(
            "The test questions themselves are indexed, in {notes}. That earns no credit, but takes places."
        );
        Self::new("benchmark-text-indexed", message, NO_REMEDY)
    }

    pub fn forget_names(&mut self) {
        self.names.sort_by_key(|name| std::cmp::Reverse(name.len()));
        for name in self.names.drain(..).filter(|name| !name.is_empty()) {
            (self.message, self.remedy) =
                (self.message.replace(&name, "…"), self.remedy.replace(&name, "…"));
        }
    }
}
