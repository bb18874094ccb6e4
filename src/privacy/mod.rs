//! The types that keep memory content where it belongs.
//!
//! A [`MemoryText`] cannot be printed or serialised. Only redaction turns it into an [`Excerpt`], and judges, the
//! terminal and pages take only excerpts.

mod key;
mod redact;
mod window;

use std::fmt;

use serde::{Deserialize, Serialize};

pub use key::{Key, Pseudonym};
pub use redact::{redact, redact_id, without_home};

#[derive(Clone, Default, PartialEq, Eq, Hash, Deserialize)]
#[serde(transparent)]
pub struct MemoryText(String);

impl MemoryText {
    pub const EMPTY: &Self = &Self(String::new());

    pub fn new(text: impl Into<String>) -> Self {
        Self(text.into())
    }

    /// The raw text, for work that stays in this process, such as counting words or embedding.
    pub fn expose(&self) -> &str {
        &self.0
    }

    pub fn redacted(&self) -> Redacted {
        Redacted(redact(&self.0))
    }
}

impl fmt::Debug for MemoryText {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("MemoryText(..)")
    }
}

/// What is searched for. It cannot be printed or serialised, and knows whether it is private.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct QueryText {
    text: MemoryText,
    is_private: bool,
}

impl QueryText {
    /// One of ours, of a data set, or of a test set that is rated.
    pub fn public(text: impl Into<String>) -> Self {
        Self { text: MemoryText::new(text), is_private: false }
    }

    /// One that is made of the notes, or says what they hold.
    pub fn private(text: impl Into<String>) -> Self {
        Self { text: MemoryText::new(text), is_private: true }
    }

    /// The raw text, for searching.
    pub fn expose(&self) -> &str {
        self.text.expose()
    }

    /// What the history and a store's log may keep.
    pub fn recordable(&self) -> Option<&str> {
        (!self.is_private).then(|| self.expose())
    }

    pub fn redacted(&self) -> Redacted {
        self.text.redacted()
    }
}

/// A whole text after redaction. Cutting comes second, so that a secret is never split and missed.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize)]
pub struct Redacted(String);

impl Redacted {
    pub fn as_str(&self) -> &str {
        &self.0
    }

    /// Whether redaction left this line of the whole text as it was, so that it may be shown verbatim.
    pub fn keeps(&self, line: &str) -> bool {
        self.0.contains(&line.split_whitespace().collect::<Vec<_>>().join(" "))
    }

    pub fn excerpt(&self, query: &str) -> Excerpt {
        Excerpt(window::best_match(&self.0, query).to_owned())
    }
}

/// At most 300 redacted characters of a memory.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize)]
pub struct Excerpt(String);

impl Excerpt {
    pub fn as_str(&self) -> &str {
        &self.0
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn debug_output_hides_the_text() {
        assert!(!format!("{:?}", MemoryText::new("the marker")).contains("marker"));
    }

    #[test]
    fn a_secret_across_character_300_is_redacted_before_the_cut() {
        for (secret, start) in
            [("someone.private@example.com", "someone"), (&"c0ffee".repeat(7), "c0ffee")]
        {
            let text = MemoryText::new(format!("{}{secret} closes the note", "word ".repeat(57)));
            let excerpt = text.redacted().excerpt("word");
            assert!(
                !excerpt.as_str().contains(start) && excerpt.as_str().contains('['),
                "{excerpt:?}"
            );
        }
    }
}
