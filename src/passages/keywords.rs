//! The words of every passage, and BM25 over them. It is built anew for each search, so nothing of
//! a note's text is stored.

use std::collections::HashMap;

use super::language::{Languages, Letters};
use crate::text::words;

const K1: f32 = 1.2;
const B: f32 = 0.75;
const MOST_QUERY_WORDS: usize = 64;

/// A word's place in the vocabulary.
pub type WordId = usize;

pub struct Word {
    pub text: String,
    /// How many passages hold it.
    pub holders: usize,
    occurrences: usize,
    last_holder: usize,
}

#[derive(Default)]
pub struct Keywords {
    ids: HashMap<String, WordId>,
    pub vocabulary: Vec<Word>,
    /// For each passage, its words in order.
    passages: Vec<Vec<u32>>,
}

/// How each passage matches one query.
pub struct Matches {
    /// For each word of the query, how rare it is.
    rarities: Vec<f32>,
    /// For each word of the vocabulary, the query's words that it stands for, and how fully.
    likenesses: Vec<Vec<(usize, f32)>>,
    /// For each passage, how often it holds each word of the query.
    counts: Vec<f32>,
}

impl Keywords {
    pub fn add<'a>(&mut self, parts: impl IntoIterator<Item = &'a str>) {
        let holder = self.passages.len();
        let mut own = Vec::new();
        for part in parts {
            each_word(part, |text| {
                let id = self.ids.get(text).copied().unwrap_or_else(|| {
                    let text = text.to_owned();
                    self.ids.insert(text.clone(), self.vocabulary.len());
                    self.vocabulary.push(Word {
                        text,
                        holders: 1,
                        occurrences: 0,
                        last_holder: holder,
                    });
                    self.vocabulary.len() - 1
                });
                let word = &mut self.vocabulary[id];
                word.holders += usize::from(word.last_holder != holder);
                (word.last_holder, word.occurrences) = (holder, word.occurrences + 1);
                own.push(id as u32);
            });
        }
        self.passages.push(own);
    }

    pub fn languages(&self) -> Languages {
        Languages::of(self.vocabulary.iter().map(|word| (word.text.as_str(), word.occurrences)))
    }

    pub fn words_of(&self, passage: usize) -> impl Iterator<Item = WordId> {
        self.passages[passage].iter().map(|&id| id as WordId)
    }

    /// Those of the text's words that some passage holds.
    pub fn words_in(&self, text: &str) -> Vec<WordId> {
        let mut ids = Vec::new();
        each_word(text, |word| ids.extend(self.ids.get(word)));
        ids
    }

    pub fn matches(&self, query: &str, languages: &Languages) -> Matches {
        let mut asked: Vec<String> = Vec::new();
        each_word(query, |word| {
            if asked.len() < MOST_QUERY_WORDS && !asked.iter().any(|other| other == word) {
                asked.push(word.to_owned());
            }
        });
        if !asked.iter().all(|word| languages.is_stop_word(word)) {
            asked.retain(|word| !languages.is_stop_word(word));
        }
        let forms: Vec<_> = asked.iter().map(|word| languages.forms(word)).collect();
        let likenesses_of = |word: &Word| {
            let letters = Letters::of(&word.text);
            let near = forms.iter().enumerate().filter(|forms| forms.1.could_match(letters));
            let all = near.map(|(position, forms)| (position, forms.likeness(&word.text)));
            all.filter(|likeness| likeness.1 > 0.0).collect::<Vec<_>>()
        };
        let likenesses: Vec<_> = self.vocabulary.iter().map(likenesses_of).collect();
        let mut counts = vec![0.0; self.passages.len() * asked.len()];
        for (passage, counts) in counts.chunks_mut(asked.len().max(1)).enumerate() {
            for &(position, likeness) in self.words_of(passage).flat_map(|id| &likenesses[id]) {
                counts[position] += likeness;
            }
        }
        Matches { rarities: rarities(&counts, asked.len()), likenesses, counts }
    }

    /// The BM25 of each passage's group, as a share of the best. Groups are numbered in order.
    pub fn bm25(&self, matches: &Matches, groups: &[usize]) -> Vec<f32> {
        let (width, count) = (matches.rarities.len(), groups.last().map_or(0, |last| last + 1));
        let (mut counts, mut lengths) = (vec![0.0; count * width], vec![0.0; count]);
        for (passage, &group) in groups.iter().enumerate() {
            lengths[group] += self.passages[passage].len() as f32;
            let sums = counts[group * width..].iter_mut();
            sums.zip(matches.counts_in(passage)).for_each(|(sum, count)| *sum += count);
        }
        let (rarities, mean) =
            (rarities(&counts, width), lengths.iter().sum::<f32>() / count as f32);
        let score = |group: usize| -> f32 {
            let damping = K1 * (1.0 - B + B * lengths[group] / mean.max(1.0));
            let own = counts[group * width..].iter().zip(&rarities);
            own.map(|(count, rarity)| rarity * count / (count + damping)).sum()
        };
        let scores: Vec<_> = (0..count).map(score).collect();
        let best = scores.iter().copied().fold(f32::MIN_POSITIVE, f32::max);
        groups.iter().map(|&group| scores[group] / best).collect()
    }
}

impl Matches {
    /// The summed rarity of the query's words that `words` stand for.
    pub fn weight(&self, words: &[WordId]) -> f32 {
        let mut asked: Vec<_> = words.iter().flat_map(|&word| self.asked_as(word)).collect();
        asked.sort_unstable();
        asked.dedup();
        asked.into_iter().map(|word| self.rarities[word]).sum()
    }

    /// The summed rarity of the query's words that a passage holds.
    pub fn weight_in(&self, passage: usize) -> f32 {
        let held = self.counts_in(passage).iter().zip(&self.rarities);
        held.map(|(count, rarity)| count.min(1.0) * rarity).sum()
    }

    fn counts_in(&self, passage: usize) -> &[f32] {
        &self.counts[passage * self.rarities.len()..][..self.rarities.len()]
    }

    /// The query's words that `word` stands for, by their places.
    pub fn asked_as(&self, word: WordId) -> impl Iterator<Item = usize> {
        self.likenesses[word].iter().map(|likeness| likeness.0)
    }
}

fn rarities(counts: &[f32], width: usize) -> Vec<f32> {
    let holders = |word| counts.iter().skip(word).step_by(width).filter(|&&it| it > 0.0).count();
    (0..width).map(|word| rarity(holders(word), counts.len() / width)).collect()
}

fn rarity(holders: usize, all: usize) -> f32 {
    (1.0 + (all as f32 - holders as f32 + 0.5) / (holders as f32 + 0.5)).ln()
}

/// Besides plain words, visits pairs of letters where a script has no spaces or attaches its
/// particles, and a ticket's number with its mark, as in `#41` and `OPS-41`.
fn each_word(text: &str, mut visit: impl FnMut(&str)) {
    let is_paired = |c: char| words::is_unsegmented(c) || ('\u{ac00}'..='\u{d7a3}').contains(&c);
    let mut previous: Option<(usize, char)> = None;
    words::each(text, |start, word| {
        if word.is_ascii() {
            visit(word);
            if word.starts_with(|c: char| c.is_ascii_digit()) {
                ticket_mark(&text[..start]).inspect(|mark| visit(&format!("{mark}{word}")));
            }
        } else if word.contains('ё') {
            visit(&word.replace('ё', "е"));
        } else if !word.contains(is_paired) {
            visit(word);
        } else {
            let letters: Vec<_> = word.chars().collect();
            if let Some((_, before)) = previous.filter(|previous| previous.0 == start) {
                visit(&String::from_iter([before, letters[0]]));
            }
            for run in letters.chunk_by(|a, b| is_paired(*a) == is_paired(*b)) {
                let length = if is_paired(run[0]) { run.len().min(2) } else { run.len() };
                run.windows(length).for_each(|pair| visit(&String::from_iter(pair)));
            }
            previous = letters.last().map(|&last| (start + word.len(), last));
        }
    });
}

/// What marks the number that follows `before` as a ticket's.
fn ticket_mark(before: &str) -> Option<String> {
    if before.ends_with(['#', '№']) {
        return Some("#".to_owned());
    }
    let name = before.strip_suffix('-')?;
    let project = &name[name.trim_end_matches(|c: char| c.is_ascii_alphabetic()).len()..];
    (!project.is_empty()).then(|| format!("#{}-", project.to_ascii_lowercase()))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn scripts_without_spaces_give_pairs_and_tickets_keep_their_mark() {
        let mut found = Vec::new();
        each_word("船位, 费 서버는 #41 OPS-7 ещё", |word| found.push(word.to_owned()));
        assert_eq!(found.join(" "), "船 船位 位 费 서버 버는 41 #41 ops 7 #ops-7 еще");
    }

    #[test]
    fn bm25_matches_hand_arithmetic() {
        let mut keywords = Keywords::default();
        ["ports ports", "port fee", "no match"].iter().for_each(|text| keywords.add([*text]));
        let matches = keywords.matches("the port", &keywords.languages());
        // At the mean length, a count of n scores n / (n + 1.2).
        let scores = keywords.bm25(&matches, &[0, 1, 2]);
        assert!((scores[1] - (1.0 / 2.2) / (2.0 / 3.2)).abs() < 1e-6, "{scores:?}");
        assert_eq!((scores[0], scores[2]), (1.0, 0.0));
        assert_eq!(keywords.bm25(&matches, &[0, 0, 1]), [1.0, 1.0, 0.0]);
    }
}
