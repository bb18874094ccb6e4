//! Finds phrases in Markdown, or in any fragment of it, as whole words.
//!
//! Both sides are read twice: as a reader sees them rendered, and as they are written. So a phrase
//! is found whether it was copied from the screen or from the file.

use std::collections::HashMap;
use std::ops::Range;

use aho_corasick::AhoCorasick;
use anyhow::Result;
use unicode_segmentation::UnicodeSegmentation;

use super::fold::{fold, fold_as_written};
use super::words::is_word_part;

/// A text, made ready to be searched for any number of phrases.
pub struct Searchable(Vec<String>);

impl Searchable {
    pub fn new(markdown: &str) -> Self {
        let mut readings = vec![fold(markdown), fold_as_written(markdown)];
        readings.dedup();
        Self(readings)
    }

    /// For a text that [`fold`] has made.
    pub fn of_folded(folded: String) -> Self {
        Self(vec![folded])
    }
}

/// What is looked for. A phrase of nothing but marks is found nowhere.
#[derive(Clone, Debug)]
pub struct Phrase(Vec<String>);

impl Phrase {
    pub fn new(text: &str) -> Self {
        // A bullet or a quotation mark is followed by words. In `> 5 bar` the mark is a sign, and a
        // zero-width space keeps the parser from taking it for a mark.
        let text = text.trim();
        let rest = text.trim_start_matches(['-', '+', '*', '>', '#']);
        let opens_words = |c: char| c.is_alphabetic() || "*_`[".contains(c);
        let has_line_mark = rest.starts_with(' ') && rest.trim_start().starts_with(opens_words);
        let visible = if has_line_mark { fold(text) } else { fold(&format!("\u{200b}{text}")) };
        let mut readings = vec![visible, fold_as_written(text)];
        readings.dedup();
        readings.retain(|reading| !reading.is_empty());
        Self(readings)
    }

    /// Its visible text, folded.
    pub fn folded(&self) -> &str {
        self.0.first().map_or("", String::as_str)
    }

    pub fn is_in(&self, text: &Searchable) -> bool {
        self.0.iter().any(|phrase| text.0.iter().any(|reading| has_whole(reading, phrase)))
    }

    /// The bytes of `markdown` that show it. Folding moves every offset, so the text is narrowed
    /// from both ends for as long as it still holds the phrase.
    pub fn span_in(&self, markdown: &str) -> Option<Range<usize>> {
        let holds = |part: &str| self.is_in(&Searchable::new(part));
        let starts = markdown.split_word_bound_indices().map(|(start, _)| start);
        let cuts: Vec<usize> = starts.chain([markdown.len()]).collect();
        let last = cuts.partition_point(|&end| !holds(&markdown[..end]));
        let end = *cuts.get(last)?;
        let first = cuts[..last].partition_point(|&start| holds(&markdown[start..end]));
        Some(cuts[first.saturating_sub(1)]..end)
    }
}

/// For one phrase in one text.
pub fn holds(markdown: &str, phrase: &str) -> bool {
    Phrase::new(phrase).is_in(&Searchable::new(markdown))
}

/// Looks for many phrases in one pass over a text.
pub struct PhraseFinder {
    readings: AhoCorasick,
    /// For each distinct reading, the numbers of its phrases.
    numbers: Vec<Vec<usize>>,
}

impl PhraseFinder {
    /// Several phrases may share a number.
    pub fn new<'a>(phrases: impl IntoIterator<Item = (usize, &'a Phrase)>) -> Result<Self> {
        let mut distinct: HashMap<&str, Vec<usize>> = HashMap::new();
        for (number, phrase) in phrases {
            phrase.0.iter().for_each(|reading| distinct.entry(reading).or_default().push(number));
        }
        let (readings, numbers): (Vec<_>, _) = distinct.into_iter().unzip();
        Ok(Self { readings: AhoCorasick::new(readings)?, numbers })
    }

    pub fn is_empty(&self) -> bool {
        self.numbers.is_empty()
    }

    /// The numbers of the phrases that `text` holds, in order.
    pub fn find(&self, text: &Searchable) -> Vec<usize> {
        let mut found = Vec::new();
        for reading in &text.0 {
            let all = self.readings.find_overlapping_iter(reading);
            found.extend(all.filter(|at| is_whole(reading, at.range())).map(|at| at.pattern()));
        }
        found.sort_unstable();
        found.dedup();
        let mut numbers: Vec<usize> =
            found.into_iter().flat_map(|reading| &self.numbers[reading]).copied().collect();
        numbers.sort_unstable();
        numbers.dedup();
        numbers
    }
}

fn has_whole(text: &str, phrase: &str) -> bool {
    let mut from = 0;
    while let Some(start) = text[from..].find(phrase).map(|at| from + at) {
        if is_whole(text, start..start + phrase.len()) {
            return true;
        }
        from = text.ceil_char_boundary(start + 1);
    }
    false
}

fn is_whole(text: &str, span: Range<usize>) -> bool {
    is_boundary(text, span.start) && is_boundary(text, span.end)
}

/// False inside a word, and inside a number such as `2.5` or `1,500`.
fn is_boundary(text: &str, at: usize) -> bool {
    let (mut before, mut after) = (text[..at].chars().rev(), text[at..].chars());
    let around = [before.next(), before.next(), after.next(), after.next()];
    let [last, second_last, next, second_next] = around.map(|c| c.unwrap_or(' '));
    let is_number = |left: char, point: char, right: char| {
        left.is_numeric() && matches!(point, '.' | ',') && right.is_numeric()
    };
    !(is_word_part(last) && is_word_part(next)
        || is_number(second_last, last, next)
        || is_number(last, next, second_next))
}

#[cfg(test)]
#[path = "phrases_tests.rs"]
mod tests;
