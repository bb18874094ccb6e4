//! The one judge of whether a text shows a question's answer, or its stale text.

use std::ops::Range;

use anyhow::Result;

use super::Query;
use crate::privacy::MemoryText;
use crate::text::phrases::{Phrase, PhraseFinder, Searchable};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Answerability {
    /// It expects a text, or names the memories that answer it.
    Answerable,
    /// It was written to have no answer, so a reader should decline.
    Unanswerable,
    /// It only asks whether a text is gone.
    Erased,
}

/// One question's `expect` and `stale` texts. Any one of each is enough.
#[derive(Clone, Debug)]
pub struct AnswerKey {
    expect: Vec<Phrase>,
    stale: Vec<Phrase>,
}

impl AnswerKey {
    pub fn of(query: &Query) -> Self {
        let phrases =
            |texts: &[MemoryText]| texts.iter().map(|text| Phrase::new(text.expose())).collect();
        Self { expect: phrases(&query.expect), stale: phrases(&query.stale) }
    }

    pub fn shows_answer(&self, text: &Searchable) -> bool {
        self.expect.iter().any(|phrase| phrase.is_in(text))
    }

    pub fn shows_stale(&self, text: &Searchable) -> bool {
        self.stale.iter().any(|phrase| phrase.is_in(text))
    }

    /// The bytes of `text` that show the answer.
    pub fn answer_span(&self, text: &str) -> Option<Range<usize>> {
        self.expect.iter().find_map(|phrase| phrase.span_in(text))
    }

    /// The expected texts without any marks, which is how the history knows a question again.
    pub fn identity(&self) -> Vec<String> {
        self.expect
            .iter()
            .map(|phrase| phrase.folded().replace(['*', '_', '~', '\\'], ""))
            .collect()
    }
}

/// Many questions' keys, for one pass over each text.
pub struct AnswerFinder {
    expect: PhraseFinder,
    stale: PhraseFinder,
}

/// The positions of the questions whose answers, and whose stale texts, a text holds.
#[derive(Default)]
pub struct Held {
    pub answers: Vec<usize>,
    pub stale: Vec<usize>,
}

impl AnswerFinder {
    pub fn new<'a>(keys: impl IntoIterator<Item = &'a AnswerKey>) -> Result<Self> {
        let (mut expect, mut stale) = (Vec::new(), Vec::new());
        for (position, key) in keys.into_iter().enumerate() {
            expect.extend(key.expect.iter().map(|phrase| (position, phrase)));
            stale.extend(key.stale.iter().map(|phrase| (position, phrase)));
        }
        Ok(Self { expect: PhraseFinder::new(expect)?, stale: PhraseFinder::new(stale)? })
    }

    pub fn find(&self, text: &str) -> Held {
        if self.expect.is_empty() && self.stale.is_empty() {
            return Held::default();
        }
        let text = Searchable::new(text);
        Held { answers: self.expect.find(&text), stale: self.stale.find(&text) }
    }
}
