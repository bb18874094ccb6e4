//! Redacted parts of notes and results, with their lines kept and the answer marked.

use std::collections::HashMap;
use std::ops::Range;

use serde::Serialize;

use super::question_set::Question;
use crate::privacy::{self, Excerpt, MemoryText, Redacted};
use crate::store::Memory;
use crate::text::phrases::Searchable;
use crate::view::Document;

/// How many lines before and after the answer's are quoted, and the most characters of any.
const NEIGHBOURS: usize = 2;
const LONGEST_LINE: usize = 400;
const MOST_IN_FULL: usize = 6;

#[derive(Clone, Serialize)]
pub struct Quoted {
    pub id: String,
    pub excerpt: Excerpt,
    /// Whole lines where redaction leaves them as they are, and otherwise the excerpt.
    #[serde(skip)]
    lines: String,
    #[serde(skip)]
    answer: Option<Range<usize>>,
}

/// Redacts each text once, however many questions quote it.
#[derive(Default)]
pub struct Quoter<'a>(HashMap<&'a MemoryText, Redacted>);

impl<'a> Quoter<'a> {
    fn quote(
        &mut self,
        id: &str,
        text: &'a MemoryText,
        question: &Question,
        focus: &str,
    ) -> Quoted {
        let whole = self.0.entry(text).or_insert_with(|| text.redacted());
        let excerpt = whole.excerpt(focus);
        let all: Vec<&str> = text.expose().lines().filter(|line| !line.trim().is_empty()).collect();
        // The excerpt says where to look, which spares reading a long note again for each question.
        let is_quoted =
            |line: &str| excerpt.as_str().contains(line.trim()) || line.contains(excerpt.as_str());
        let has_answer = |line: &str| question.answer_key.shows_answer(&Searchable::new(line));
        let middle = all.iter().position(|line| is_quoted(line) && has_answer(line));
        let first = middle.map_or(0, |middle| middle.saturating_sub(NEIGHBOURS));
        let near = &all[first..all.len().min(first + 2 * NEIGHBOURS + 1)];
        let is_usable = (middle.is_some() || !has_answer(excerpt.as_str()))
            && near.iter().all(|line| line.len() <= LONGEST_LINE && whole.keeps(line));
        let lines = if is_usable { near.join("\n") } else { excerpt.as_str().to_owned() };
        let answer = question.answer_key.answer_span(&lines);
        Quoted { id: privacy::redact_id(id), excerpt, lines, answer }
    }

    /// The part of `note` around the answer.
    pub fn note(&mut self, note: &'a Memory, question: &Question) -> Quoted {
        self.quote(note.note_name(), &note.text, question, question.focus())
    }

    /// One passage of `note`.
    pub fn passage(
        &mut self,
        note: &'a Memory,
        passage: &MemoryText,
        question: &Question,
    ) -> Quoted {
        let quoted = self.quote(note.note_name(), &note.text, question, passage.expose());
        let lines = passage.expose().lines().filter(|line| !line.trim().is_empty());
        let lines: Vec<_> = lines.take(NEIGHBOURS + 1).collect();
        match lines.iter().all(|line| self.0[&note.text].keeps(line)) {
            true => Quoted { lines: lines.join("\n"), ..quoted },
            false => Quoted { lines: quoted.excerpt.as_str().to_owned(), ..quoted },
        }
    }

    /// What the agent was shown.
    pub fn results(&mut self, results: &'a [Memory], question: &Question) -> Vec<Quoted> {
        let quote = |memory: &'a Memory| {
            let has_answer =
                question.answer_key.shows_answer(&Searchable::new(memory.shown().expose()));
            let focus = if has_answer { question.focus() } else { question.query.text.expose() };
            self.quote(&memory.id, memory.shown(), question, focus)
        };
        results.iter().map(quote).collect()
    }
}

/// Of a long list, the first few and any with the answer.
pub fn print(document: &mut Document, quotes: &[Quoted]) {
    document.paragraphs(quotes.is_empty().then(|| "Nothing.".to_owned()));
    let first = if quotes.len() > MOST_IN_FULL { 2 } else { MOST_IN_FULL };
    let (shown, others): (Vec<_>, Vec<_>) =
        quotes.iter().enumerate().partition(|(at, quote)| *at < first || quote.answer.is_some());
    let print = |document: &mut Document, quotes: &[(usize, &Quoted)]| {
        for (_, quote) in quotes {
            document.quote(&quote.id, &quote.lines, quote.answer.clone());
        }
    };
    print(document, &shown);
    if !others.is_empty() {
        document.fold(format!("{} more", others.len()), |inside| print(inside, &others));
    }
}
