//! Finds the later passages that may replace what a passage says. Agents seldom edit an old line,
//! and the new one often shares no word with the question.

use super::corpus::Corpus;
use super::keywords::WordId;
use super::rank::Ranking;

/// A number that more passages hold is a count or a time, and names nothing.
const MOST_HOLDERS_OF_A_NUMBER: usize = 6;
/// A later passage is on the same subject if it has this share of what matched the query.
const SAME_SUBJECT: f32 = 0.75;
/// Two lines report the same thing if they share this much of their words, numbers aside.
const SAME_REPORT: f32 = 0.6;

/// The line of a passage that answers a query, and what was written after it.
pub struct Statement<'a> {
    corpus: &'a Corpus<'a>,
    ranking: &'a Ranking,
    position: usize,
    /// Those of the line, each once.
    words: Vec<WordId>,
}

impl<'a> Statement<'a> {
    pub fn of(position: usize, corpus: &'a Corpus<'a>, ranking: &'a Ranking) -> Self {
        let entry = &corpus.entries[position];
        let lines: Vec<_> =
            items(entry.passage.text).map(|it| distinct_words(corpus, it)).collect();
        let weight = |words: &[WordId]| -> f32 {
            let asked = words.iter().flat_map(|&word| ranking.matches.asked_as(word));
            asked.map(|asked| ranking.matches.rarities[asked]).sum()
        };
        let best = lines.into_iter().rev().max_by(|a, b| weight(a).total_cmp(&weight(b)));
        // If no line has a word of the query, the context or the meaning matched.
        let whole = || distinct_words(corpus, &entry.embedded_text());
        let words = best.filter(|words| weight(words) > 0.0).unwrap_or_else(whole);
        Self { corpus, ranking, position, words }
    }

    /// Newest first. Notes with no date are left to the ranking, since their age is unknown.
    fn later(&self) -> Vec<usize> {
        let Self { corpus, position, .. } = *self;
        let own = &corpus.entries[position];
        let is_later = |&other: &usize| {
            let entry = &corpus.entries[other];
            match (own.date, entry.date) {
                (Some(own), Some(date)) if own != date => date > own,
                (None, Some(_)) => true,
                _ => other > position && entry.date == own.date,
            }
        };
        let mut later: Vec<_> = (0..corpus.entries.len()).filter(is_later).collect();
        later.sort_by_key(|&other| std::cmp::Reverse(corpus.recency(other)));
        later
    }

    pub fn by_identifier(&self) -> Option<usize> {
        let keywords = &self.corpus.keywords;
        let is_identifier = |&id: &WordId| {
            let word = &keywords.vocabulary[id];
            let is_number = word.text.len() > 1 && word.text.contains(|c: char| c.is_ascii_digit());
            word.holders > 1
                && (word.text.starts_with('#')
                    || is_number && word.holders <= MOST_HOLDERS_OF_A_NUMBER)
        };
        let identifiers: Vec<_> = self.words.iter().copied().filter(is_identifier).collect();
        self.later()
            .into_iter()
            .find(|&other| keywords.words_of(other).any(|id| identifiers.contains(&id)))
    }
}

/// A passage's list items, rows or paragraphs, each with its wrapped lines.
fn items(text: &str) -> impl Iterator<Item = &str> {
    text.split("\n\n").flat_map(|it| it.split("\n- ")).flat_map(|it| it.split("\n|"))
}

fn distinct_words(corpus: &Corpus<'_>, text: &str) -> Vec<WordId> {
    let mut words = corpus.keywords.words_in(text);
    words.sort_unstable();
    words.dedup();
    words
}
