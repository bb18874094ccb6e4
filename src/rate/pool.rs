//! Joins one query's result lists into a pool, in which each memory stands once. Repeats are
//! settled here.

use std::collections::{HashMap, HashSet};

use crate::privacy::{Excerpt, Key};
use crate::questions::{AnswerKey, Answerability, Query};
use crate::rate::record::{Mark, Pooled, QueryRecord};
use crate::store::recording::{EXCERPT, MEMORY};
use crate::store::{Memory, Origin, SearchResults};
use crate::text::echo::BenchmarkTextFinder;
use crate::text::phrases::Searchable;

pub const NOT_RELEVANT: u8 = 1;
/// What stands in the pool for a query's `expect` and `stale` texts, whichever memory holds them.
const EXPECTED: &str = "(the expected text)";
const STALE: &str = "(the stale text)";

pub struct Pool {
    pub candidates: Vec<Candidate>,
    /// For each arm, positions among the candidates with the system's own scores.
    pub lists: Vec<Vec<(usize, Option<f64>)>>,
    latency_ms: Option<f64>,
    /// The length of each of the configured system's results.
    shown_chars: Vec<usize>,
}

pub struct Candidate {
    /// The memory's id, or the known answer that it stands for.
    pub name: String,
    /// None for a known answer that no arm returned.
    pub memory: Option<Memory>,
    /// What the judge saw. None until the candidate is judged.
    pub excerpt: Option<Excerpt>,
    /// Set from the start for a known answer, and otherwise by the judge.
    pub rating: Option<u8>,
    mark: Option<Mark>,
}

impl Pool {
    /// Cuts each list to `k`, except the first if it is a whole selection.
    pub fn new(
        query: &Query,
        answer: SearchResults,
        k: usize,
        returns_set: bool,
        echoes: &BenchmarkTextFinder,
    ) -> Self {
        let mut pool = Self {
            candidates: Vec::new(),
            lists: Vec::new(),
            latency_ms: answer.latency_ms,
            shown_chars: Vec::new(),
        };
        let key = AnswerKey::of(query);
        let mut positions: HashMap<String, usize> = HashMap::new();
        let mut add = |candidates: &mut Vec<Candidate>, name: &str, memory: Option<Memory>| {
            *positions.entry(name.to_owned()).or_insert_with(|| {
                candidates.push(Candidate::new(query, name, memory));
                candidates.len() - 1
            })
        };
        for (arm, mut results) in answer.lists.into_iter().enumerate() {
            let itself = query.answers.as_ref().and_then(|answers| answers.itself.clone());
            let mut ids: HashSet<String> = itself.into_iter().collect();
            results.retain(|memory| ids.insert(memory.id.clone()));
            results.truncate(if returns_set && arm == 0 { usize::MAX } else { k });
            let mut list: Vec<(usize, Option<f64>)> = Vec::new();
            for memory in results {
                // Where the answer is a whole file, only its first chunk in the list earns credit.
                let is_listed =
                    |name: &str| list.iter().any(|entry| pool.candidates[entry.0].name == name);
                let file = memory.path.as_deref().filter(|&path| {
                    let is_answer = |name| {
                        query.answers.as_ref().is_some_and(|answers| answers.grade(name).is_some())
                    };
                    !is_answer(&memory.id) && is_answer(path) && !is_listed(path)
                });
                let by_text = shows(query, &key, &memory, echoes).filter(|name| !is_listed(name));
                let name =
                    by_text.or(file.filter(|_| query.expect.is_empty())).unwrap_or(&memory.id);
                let (name, score) = (name.to_owned(), memory.score);
                let length = memory.shown().expose().chars().count();
                let position = add(&mut pool.candidates, &name, Some(memory));
                if list.iter().all(|entry| entry.0 != position) {
                    list.push((position, score));
                    pool.shown_chars.extend((arm == 0).then_some(length));
                }
            }
            pool.lists.push(list);
        }
        for (name, _) in [(EXPECTED, &query.expect), (STALE, &query.stale)]
            .iter()
            .filter(|texts| !texts.1.is_empty())
        {
            add(&mut pool.candidates, name, None);
        }
        if let Some(answers) = query.answers.as_ref().filter(|_| query.expect.is_empty()) {
            for name in answers.relevant.iter().map(|(name, _)| name).chain(&answers.traps) {
                if !pool.candidates.iter().any(|candidate| answers.names(name, &candidate.name)) {
                    add(&mut pool.candidates, name, None);
                }
            }
        }
        pool
    }

    /// None while a candidate is unrated.
    pub fn record(&self, query: &Query, cluster: Option<u32>, key: &Key) -> Option<QueryRecord> {
        let pooled = |candidate: &Candidate| {
            Some(Pooled {
                memory: key.pseudonym(MEMORY, &[&candidate.name]),
                excerpt: candidate
                    .excerpt
                    .as_ref()
                    .map(|excerpt| key.pseudonym(EXCERPT, &[excerpt.as_str()])),
                rating: candidate.rating?,
                mark: candidate.mark,
            })
        };
        let query = query.clone();
        let is_erased = query.answerability() == Some(Answerability::Erased);
        Some(QueryRecord {
            id: query.id,
            text: query.text.recordable().unwrap_or_default().to_owned(),
            category: query.category,
            difficulty: query.difficulty,
            ability: if is_erased {
                Some(crate::rate::record::ERASED.to_owned())
            } else {
                query.ability
            },
            style: query.style,
            cluster,
            pool: self.candidates.iter().map(pooled).collect::<Option<_>>()?,
            lists: self
                .lists
                .iter()
                .map(|list| list.iter().map(|entry| entry.0).collect())
                .collect(),
            latency_ms: self.latency_ms,
            shown_chars: Some(self.shown_chars.clone()),
        })
    }
}

/// Which of the query's texts the agent is shown in `memory`, if any. A logged test shows none.
fn shows(
    query: &Query,
    key: &AnswerKey,
    memory: &Memory,
    echoes: &BenchmarkTextFinder,
) -> Option<&'static str> {
    if query.expect.is_empty() && query.stale.is_empty() {
        return None;
    }
    let shown = Searchable::new(memory.shown().expose());
    let own = Searchable::new(&echoes.own_text(memory.text.expose()));
    let is_named =
        query.answers.as_ref().map(|answers| answers.includes(&memory.id, memory.path.as_deref()));
    if key.shows_answer(&shown) && key.shows_answer(&own) && is_named != Some(false) {
        Some(EXPECTED)
    } else {
        (key.shows_stale(&shown) && key.shows_stale(&own) && is_named != Some(true))
            .then_some(STALE)
    }
}

impl Candidate {
    fn new(query: &Query, name: &str, memory: Option<Memory>) -> Self {
        let answers = query.answers.as_ref();
        let grade = if query.expect.is_empty() {
            answers.and_then(|answers| answers.grade(name))
        } else {
            (name == EXPECTED).then_some(1)
        };
        let rating = (!query.needs_judge()).then(|| grade.map_or(NOT_RELEVANT, |grade| grade + 2));
        let is_trap = name == STALE
            || answers.is_some_and(|answers| answers.traps.iter().any(|trap| trap == name));
        let mark = match memory.as_ref().map(|memory| memory.origin) {
            _ if is_trap => Some(Mark::Trap),
            Some(Origin::Summary) => Some(Mark::Summary),
            Some(Origin::Report) => Some(Mark::Copy),
            Some(Origin::Conversation) => Some(Mark::Conversation),
            Some(Origin::Note | Origin::Piece | Origin::Instructions) | None => None,
        };
        Self { name: name.to_owned(), memory, excerpt: None, rating, mark }
    }

    /// The candidate's name on screen.
    pub fn label(&self) -> &str {
        match &self.memory {
            Some(memory) if [EXPECTED, STALE].contains(&self.name.as_str()) => &memory.id,
            _ => &self.name,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::privacy::MemoryText;
    use crate::questions::{KnownAnswers, TestSet};

    /// The ratings down the list, and how many relevant memories are known.
    fn rate(answers: KnownAnswers, ids: [&str; 4]) -> (Vec<u8>, usize) {
        let query = Query { answers: Some(answers), ..TestSet::standard().queries.remove(0) };
        let chunk = |id: &str| Memory {
            path: id.split_once('#').map(|(path, _)| path.to_owned()),
            ..Memory::new(id.to_owned(), MemoryText::new(""))
        };
        let pool = Pool::new(
            &query,
            SearchResults { lists: vec![ids.map(chunk).into()], latency_ms: None },
            5,
            false,
            &BenchmarkTextFinder::of(&[]),
        );
        let ratings =
            pool.lists[0].iter().filter_map(|entry| pool.candidates[entry.0].rating).collect();
        (
            ratings,
            pool.candidates
                .iter()
                .filter(|candidate| candidate.rating > Some(NOT_RELEVANT))
                .count(),
        )
    }

    #[test]
    fn further_chunks_of_an_answer_keep_their_places_and_earn_nothing() {
        let answers = KnownAnswers::of(["a.md", "b.md", "missed.md"].map(str::to_owned));
        assert_eq!(rate(answers, ["a.md#1", "a.md#2", "x.md#1", "b.md#1"]), (vec![3, 1, 1, 3], 3));
    }

    #[test]
    fn every_memory_that_holds_a_gold_key_is_an_answer() {
        let answers = KnownAnswers {
            by_substring: true,
            ..KnownAnswers::of(["incident", "missed"].map(str::to_owned))
        };
        assert_eq!(
            rate(answers, ["incident/1", "other", "incident/2", "port"]),
            (vec![3, 1, 3, 1], 3)
        );
    }
}
