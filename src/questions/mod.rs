//! What is asked: the standard queries, users' own test sets, probes, data sets and labelled pairs.

mod answer_key;
mod cells;
pub mod columns;
pub mod dataset;
pub mod facts;
mod file;
pub mod pairs;
pub mod probes;
pub mod saved;

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::path::Path;

use anyhow::{Context, Result, ensure};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use unicode_normalization::UnicodeNormalization;

use crate::input::records::MOST_BYTES;
use crate::metrics::answers::Rule;
use crate::privacy::{Key, MemoryText, Pseudonym, QueryText};
use crate::text::format;
use crate::text::phrases::Phrase;
use crate::{input, privacy};
pub use answer_key::{AnswerFinder, AnswerKey, Answerability};

pub const STANDARD_ID: &str = "standard-v1";
/// The ability of a query that should get no results.
pub const NO_ANSWER: &str = "no-answer";
const STANDARD: &str = include_str!("../../testsets/standard-v1.json");
pub const MOST_QUERIES: usize = 10_000;
/// Of a query, and of each expected or stale text.
const MOST_CHARS: usize = 4_000;
/// Of all those texts in one set. Looking for them takes about 60 times as much memory.
const MOST_TEXT_BYTES: usize = 6 << 20;

/// A specific query asks for one fact; a topical one names a subject. The embedded judge rates them
/// differently.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Style {
    Specific,
    Topical,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Query {
    pub id: String,
    pub text: QueryText,
    pub category: Option<String>,
    pub difficulty: Option<String>,
    /// What a probe tests.
    pub ability: Option<String>,
    pub style: Option<Style>,
    /// Words that an answer might use. The embedded judge reads them after the query; no search
    /// sees them.
    pub hint: Option<String>,
    /// With these, no judge is needed.
    pub answers: Option<KnownAnswers>,
    /// Texts of which any one answers it. With `answers` as well, both must hold.
    pub expect: Vec<MemoryText>,
    /// Texts that must not come ahead of the answer or, if there is none, at all.
    pub stale: Vec<MemoryText>,
    /// What a reader should answer, where a data set says.
    pub gold: Option<Gold>,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Gold {
    /// Any one is right.
    pub texts: Vec<MemoryText>,
    pub rule: Rule,
    pub kind: AnswerKind,
    /// The day on which the question is asked.
    pub asked_on: Option<String>,
}

/// What a grader has to allow for.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum AnswerKind {
    #[default]
    Fact,
    Time,
    Update,
    Preference,
    None,
}

impl Query {
    pub fn needs_judge(&self) -> bool {
        self.answers.is_none() && self.expect.is_empty() && self.stale.is_empty()
    }

    /// None if only a judge can say what answers it.
    pub fn answerability(&self) -> Option<Answerability> {
        let is_named = self.answers.as_ref().map(|answers| !answers.relevant.is_empty());
        if !self.expect.is_empty() || is_named == Some(true) {
            Some(Answerability::Answerable)
        } else if !self.stale.is_empty() {
            Some(Answerability::Erased)
        } else {
            is_named.map(|_| Answerability::Unanswerable)
        }
    }

    /// How the history knows the question again.
    pub fn key(&self, key: &Key) -> Pseudonym {
        // A fact's span can change when another note is added, and it is still the same fact.
        let expect =
            (!self.id.starts_with(facts::ID_PREFIX)).then(|| AnswerKey::of(self).identity());
        key.pseudonym("question", &[self.text.expose(), &json!([expect, self.answers]).to_string()])
    }

    fn texts(&self) -> impl Iterator<Item = &str> {
        let answers = self.expect.iter().chain(&self.stale).map(MemoryText::expose);
        answers.chain([self.text.expose()])
    }

    /// The same for a question from a file, the command line or a model.
    pub fn require_sound_texts(&self) -> Result<()> {
        ensure!(
            self.texts().all(|text| text.chars().count() <= MOST_CHARS),
            "a query, an `expect` or a `stale` is longer than the limit of {} characters; shorten it",
            format::number(MOST_CHARS)
        );
        // Such a text would be found nowhere.
        let has_words = |text: &MemoryText| !Phrase::new(text.expose()).folded().is_empty();
        ensure!(
            self.expect.iter().chain(&self.stale).all(has_words),
            "an `expect` or a `stale` is empty or holds only marks; write words from the note"
        );
        Ok(())
    }

    fn mark_if_unanswerable(&mut self) {
        if self.answerability() == Some(Answerability::Unanswerable) {
            self.ability = Some(NO_ANSWER.to_owned());
        }
    }
}

/// An id or a path in the form in which two are compared: one kind of slash, one spelling of
/// accents, and `~` for a home folder, as `explain` prints it.
pub fn plain_name(name: &str) -> Cow<'_, str> {
    if name.is_ascii() && !name.contains(['\\', ':']) && !name.starts_with(['/', '.']) {
        return name.into();
    }
    let name = name.nfc().collect::<String>().replace('\\', "/");
    privacy::without_home(name.trim_start_matches("./")).into_owned().into()
}

#[derive(Clone, Debug, Default, PartialEq, Serialize)]
pub struct KnownAnswers {
    /// Ids or paths, each with a grade of 1 or more.
    pub relevant: Vec<(String, u8)>,
    /// Memories that should stay out or behind, such as an outdated fact.
    pub traps: Vec<String>,
    /// Gold keys name any memory whose key contains them.
    pub by_substring: bool,
    /// A memory that is dropped from every list, because it is the query itself.
    #[serde(skip)]
    pub itself: Option<String>,
}

impl KnownAnswers {
    pub fn of(ids: impl IntoIterator<Item = String>) -> Self {
        let mut relevant: Vec<_> = ids.into_iter().map(|id| (id, 1)).collect();
        relevant.sort();
        relevant.dedup();
        Self { relevant, ..Self::default() }
    }

    /// Whether `answer` means the memory with this id or path.
    pub fn names(&self, answer: &str, memory: &str) -> bool {
        if self.by_substring {
            memory.contains(answer)
        } else {
            plain_name(memory) == plain_name(answer)
        }
    }

    /// Whether the memory with this id, in this file, is an answer.
    pub fn includes(&self, id: &str, path: Option<&str>) -> bool {
        [id].into_iter().chain(path).any(|name| self.grade(name).is_some())
    }

    /// None unless the memory with this id or path is an answer.
    pub fn grade(&self, memory: &str) -> Option<u8> {
        self.relevant.iter().find(|(answer, _)| self.names(answer, memory)).map(|answer| answer.1)
    }
}

/// A memory to put in a scratch store.
#[derive(Clone, Debug)]
pub struct Planted {
    pub id: String,
    pub text: MemoryText,
    pub age_days: Option<u32>,
    /// The memory in a system's own format, where a data set has that.
    pub native: Option<Value>,
}

impl Planted {
    /// The id says nothing about the memory, so that no system can tell an answer by its name.
    pub fn new(position: usize, text: impl Into<String>) -> Self {
        Self {
            id: format!("zq{position:05}"),
            text: MemoryText::new(text),
            age_days: None,
            native: None,
        }
    }
}

#[derive(Default)]
pub struct TestSet {
    pub queries: Vec<Query>,
    pub columns: columns::Columns,
    /// The texts at the top of a JSON file, from which a system may take defaults for its flags.
    pub header: BTreeMap<String, String>,
}

impl TestSet {
    pub fn make_private(&mut self) {
        for query in &mut self.queries {
            query.text = QueryText::private(query.text.expose());
        }
    }

    /// A file that quotes the notes is as private as they are, in all its queries.
    pub fn make_private_if_it_quotes(&mut self) {
        if self.queries.iter().any(|query| !query.expect.is_empty() || !query.stale.is_empty()) {
            self.make_private();
        }
    }

    /// Its categories rotate, so the first N queries are balanced for any N.
    pub fn standard() -> Self {
        file::parse(STANDARD, "json").expect("the standard set is tested")
    }

    /// One that ships with the program.
    pub fn parse(text: &str, extension: &str) -> Result<Self> {
        file::parse(text, extension)
    }

    pub fn read(path: &Path) -> Result<Self> {
        file::parse(&input::read_text(path, MOST_BYTES)?, &input::extension(path))
            .with_context(|| format!("test set {}", path.display()))
    }

    /// Equal ids mean equal questions. A custom set's is keyed, so that nobody can confirm a guess
    /// at its queries.
    pub fn id(&self, key: &Key) -> String {
        let standard = Self::standard().queries;
        if self.queries == standard {
            return STANDARD_ID.to_owned();
        }
        if standard.starts_with(&self.queries) {
            return format!("{STANDARD_ID}-first-{}", self.queries.len());
        }
        let describe = |query: &Query| {
            let mut parts = vec![
                json!(query.text.expose()),
                json!(query.style),
                json!(query.hint),
                json!(query.answers),
            ];
            // Only where there are any, so that a set without them keeps the id it has in
            // histories.
            if !query.expect.is_empty() || !query.stale.is_empty() {
                parts.extend(
                    [&query.expect, &query.stale]
                        .map(|texts| texts.iter().map(MemoryText::expose).collect()),
                );
            }
            parts
        };
        let content: Vec<_> = self.queries.iter().map(describe).collect();
        format!(
            "custom-{}",
            &key.pseudonym("testset", &[&json!(content).to_string()]).as_str()[..12]
        )
    }
}

/// The same for a test set and for saved questions, so that every export can be imported.
fn require_within_limits(queries: &[Query]) -> Result<()> {
    let bytes: usize = queries.iter().flat_map(Query::texts).map(str::len).sum();
    ensure!(
        queries.len() <= MOST_QUERIES && bytes <= MOST_TEXT_BYTES,
        "the limit is {} questions, with {} MiB of queries and answers in all",
        format::number(MOST_QUERIES),
        MOST_TEXT_BYTES >> 20
    );
    Ok(())
}

pub fn texts(queries: &[Query]) -> Vec<&str> {
    queries.iter().map(|query| query.text.expose()).collect()
}

#[cfg(test)]
mod tests {
    use std::collections::{BTreeMap, BTreeSet};

    use super::*;

    #[test]
    fn the_standard_set_covers_every_combination_and_each_prefix_is_balanced() {
        let queries = TestSet::standard().queries;
        let combinations: BTreeSet<_> =
            queries.iter().map(|query| (&query.category, &query.difficulty)).collect();
        assert_eq!((queries.len(), combinations.len()), (30, 12));
        for n in 4..=30 {
            let mut counts = BTreeMap::new();
            queries[..n].iter().for_each(|query| *counts.entry(&query.category).or_insert(0) += 1);
            assert!(
                counts.len() == 4
                    && counts.values().all(|&count| count == n / 4 || count == n / 4 + 1)
            );
        }
    }

    #[test]
    fn the_id_follows_the_questions() {
        let key = Key::new(&[1; 32]);
        let mut set = TestSet::standard();
        assert_eq!(set.id(&key), "standard-v1");
        set.queries.truncate(8);
        assert_eq!(set.id(&key), "standard-v1-first-8");
        set.queries[0].text = QueryText::public("another");
        assert!(set.id(&key).starts_with("custom-") && set.id(&key) != set.id(&Key::new(&[2; 32])));
    }
}
