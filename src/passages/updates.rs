//! Finds the later passages that may replace what a passage says. Agents seldom edit an old line,
//! and the new one often shares no word with the question.

use std::cmp::Reverse;

use super::corpus::Corpus;
use super::keywords::{Matches, Word, WordId};
use super::rank::Ranking;

/// A word that more passages hold names nothing.
const MOST_HOLDERS_OF_A_NAME: usize = 6;
/// A word in one of so many passages, such as a record's label, is part of the notes' routine.
const ROUTINE: usize = 20;
/// Reading a passage item by item is slow, so only the nearest by their words are read.
const MOST_CANDIDATES: usize = 300;
/// A later item is on the same subject if it has this share of what matched the query.
const SAME_SUBJECT: f32 = 0.3;
/// A word of the statement ties an update to it more surely than a word of the query.
const OWN_WORDS: f32 = 2.0;

/// The item or paragraph of a passage that answers a query.
pub struct Statement<'a> {
    corpus: &'a Corpus<'a>,
    ranking: &'a Ranking,
    pub position: usize,
    text: String,
    words: Vec<WordId>,
    /// The summed rarity of the query's words that it has.
    weight: f32,
}

/// How a later passage is tied to a statement.
struct Link {
    position: usize,
    strength: f32,
    is_same_subject: bool,
}

impl<'a> Statement<'a> {
    pub fn of(position: usize, corpus: &'a Corpus<'a>, ranking: &'a Ranking) -> Self {
        let statement = |text: &str| {
            let words = corpus.keywords.words_in(text);
            let weight = ranking.matches.weight(&words);
            Self { corpus, ranking, position, text: text.to_owned(), words, weight }
        };
        let entry = &corpus.entries[position];
        let items = items(entry.passage.text).map(statement).filter(|item| item.weight > 0.0);
        // If no item has a word of the query, the context or the meaning matched.
        let best = items.max_by(|a, b| a.weight.total_cmp(&b.weight));
        best.unwrap_or_else(|| statement(&entry.embedded_text()))
    }

    /// Whether it has a number or a name. Otherwise it says what the notes say all the time.
    pub fn could_change(&self) -> bool {
        self.words.iter().any(|&id| is_name(self.word(id)) || is_number(self.word(id)))
    }

    /// Whether `other` is newer, and differs only in numbers, routine words and context, none of
    /// which the query names.
    pub fn is_repeated_by(&self, other: &Self) -> bool {
        let most_holders = self.corpus.entries.len() / ROUTINE;
        let is_plain = |id: &&WordId| {
            let word = self.word(**id);
            !is_number(word) && word.holders <= most_holders.max(MOST_HOLDERS_OF_A_NAME)
        };
        let asked = |it: &Self| self.ranking.matches.weight_in(it.position);
        self.corpus.recency(other.position) > self.corpus.recency(self.position)
            && self.words.iter().filter(is_plain).eq(other.words.iter().filter(is_plain))
            && self.weight <= other.weight
            && asked(self) <= asked(other)
    }

    /// An identifier is a ticket's number or a rare code.
    pub fn newest_with_its_identifier(&self) -> Option<usize> {
        let is_identifier = |&id: &WordId| {
            let word = self.word(id);
            word.text.starts_with('#') || is_number(word) && is_name(word) && word.text.len() > 2
        };
        let mut identifiers: Vec<_> = self.words.iter().copied().filter(is_identifier).collect();
        // In a record, the number stands on another line than the subject.
        if identifiers.is_empty() {
            identifiers.extend(self.corpus.keywords.words_of(self.position).filter(is_identifier));
        }
        let shares = |&other: &usize| {
            self.corpus.keywords.words_of(other).any(|id| identifiers.contains(&id))
        };
        self.later().filter(shares).max_by_key(|&other| self.written(other))
    }

    /// By turns, the newest on the same subject and the one that is most strongly tied.
    pub fn likely_updates(&self) -> impl Iterator<Item = usize> {
        let own = self.corpus.keywords.matches(&self.text, &self.corpus.languages);
        let nearness = |other| own.weight_in(other) + self.ranking.matches.weight_in(other);
        let mut near: Vec<_> =
            self.later().map(|other| (other, nearness(other))).filter(|it| it.1 > 0.0).collect();
        near.sort_by(|a, b| b.1.total_cmp(&a.1).then(self.written(b.0).cmp(&self.written(a.0))));
        let links = near.iter().take(MOST_CANDIDATES).filter_map(|it| self.link(it.0, &own));
        let mut links: Vec<_> = links.collect();
        links.sort_by(|a, b| b.strength.total_cmp(&a.strength));
        let mut newest: Vec<_> = links.iter().filter(|link| link.is_same_subject).collect();
        newest.sort_by_key(|link| Reverse(self.written(link.position)));
        let mut updates = Vec::new();
        for (rank, strongest) in links.iter().enumerate() {
            for link in newest.get(rank).into_iter().chain([&strongest]) {
                updates.extend((!updates.contains(&link.position)).then_some(link.position));
            }
        }
        updates.into_iter()
    }

    /// Only an item that brings a name or a number of its own can replace anything.
    fn link(&self, position: usize, own: &Matches) -> Option<Link> {
        let Self { corpus, ranking, .. } = *self;
        let entry = &corpus.entries[position];
        let context = corpus.keywords.words_in(&entry.context);
        let has_number = |words: &[WordId]| words.iter().any(|&id| is_number(self.word(id)));
        let is_numbered = has_number(&self.words);
        let is_new = |&id: &WordId| {
            let is_value = is_name(self.word(id)) || is_numbered && is_number(self.word(id));
            is_value && own.asked_as(id).next().is_none()
        };
        let relevance = 1.0 + ranking.scores[position] / ranking.scores[self.position];
        let items = items(entry.passage.text).map(|item| corpus.keywords.words_in(item));
        let links = items.filter(|words| words.iter().any(is_new)).map(|mut words| {
            let is_like = !is_numbered || has_number(&words);
            words.extend(&context);
            let asked = ranking.matches.weight(&words);
            Link {
                position,
                strength: (OWN_WORDS * own.weight(&words) + asked) * relevance,
                is_same_subject: is_like && asked > SAME_SUBJECT * self.weight,
            }
        });
        links.filter(|link| link.strength > 0.0).max_by(|a, b| a.strength.total_cmp(&b.strength))
    }

    /// The age of a note with no date is unknown, so any other note may be later.
    fn later(&self) -> impl Iterator<Item = usize> {
        let entries = &self.corpus.entries;
        let own = &entries[self.position];
        (0..entries.len()).filter(move |&other| match (own.date, entries[other].date) {
            (Some(_), Some(_)) => self.written(other) > self.written(self.position),
            (None, None) => other > self.position || entries[other].path != own.path,
            _ => true,
        })
    }

    /// Grows with the time of writing. What is undated comes before all that is dated.
    fn written(&self, position: usize) -> impl Ord + use<> {
        (self.corpus.entries[position].date, position)
    }

    fn word(&self, id: WordId) -> &Word {
        &self.corpus.keywords.vocabulary[id]
    }
}

/// A passage's list items and rows, each with its wrapped lines and its children, and the
/// sentences of its paragraphs.
fn items(text: &str) -> impl Iterator<Item = &str> {
    text.split("\n\n").flat_map(|block| {
        let is_list = block.trim_start().starts_with(['-', '|']) || block.starts_with("* ");
        let parts = block.split(if is_list { "\n* " } else { ". " });
        ["\n- ", "\n|", "。"].into_iter().fold(parts.collect::<Vec<_>>(), |parts, mark| {
            parts.into_iter().flat_map(|part| part.split(mark)).collect()
        })
    })
}

fn is_name(word: &Word) -> bool {
    word.holders <= MOST_HOLDERS_OF_A_NAME
}

fn is_number(word: &Word) -> bool {
    word.text.contains(|c: char| c.is_ascii_digit())
}
