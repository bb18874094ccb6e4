//! Joins one query's result lists into a pool, in which each memory stands once. Repeats are settled here.

use std::collections::{HashMap, HashSet};

use crate::privacy::{Excerpt, Key};
use crate::run::{Mark, Pooled, QueryRecord};
use crate::target::{Answer, Memory};
use crate::testset::Query;
use crate::words;

const NOT_RELEVANT: u8 = 1;
/// The share of their words that two results must have in common to be near-duplicates.
const NEARLY_EQUAL: f64 = 0.8;

pub struct Pool {
    pub candidates: Vec<Candidate>,
    /// For each arm, positions among the candidates with the system's own scores.
    pub lists: Vec<Vec<(usize, Option<f64>)>>,
    latency_ms: Option<f64>,
}

pub struct Candidate {
    /// The memory's id, or the known answer that it stands for.
    pub name: String,
    /// None for a known answer that no arm returned.
    pub memory: Option<Memory>,
    /// Set once it is judged.
    pub excerpt: Option<Excerpt>,
    /// None until it is judged, unless the answers are known.
    pub rating: Option<u8>,
    mark: Option<Mark>,
}

impl Pool {
    /// Cuts each list to `k`, except the first if it is a whole selection.
    pub fn new(query: &Query, answer: Answer, k: usize, returns_set: bool) -> Self {
        let mut pool = Self { candidates: Vec::new(), lists: Vec::new(), latency_ms: answer.latency_ms };
        let mut positions: HashMap<String, usize> = HashMap::new();
        let mut add = |candidates: &mut Vec<Candidate>, name: &str, memory: Option<Memory>| {
            *positions.entry(name.to_owned()).or_insert_with(|| {
                candidates.push(Candidate::new(query, name, memory));
                candidates.len() - 1
            })
        };
        for (arm, mut results) in answer.lists.into_iter().enumerate() {
            let mut ids = HashSet::new();
            results.retain(|memory| ids.insert(memory.id.clone()));
            results.truncate(if returns_set && arm == 0 { usize::MAX } else { k });
            let mut list: Vec<(usize, Option<f64>)> = Vec::new();
            for memory in results {
                // The first chunk of a file that is an answer stands for it. Later ones keep their places, for no gain.
                let is_listed = |name: &str| list.iter().any(|entry| pool.candidates[entry.0].name == name);
                let file = memory.path.as_deref().filter(|&path| {
                    let is_answer = |name| query.answers.as_ref().is_some_and(|answers| answers.grade(name).is_some());
                    !is_answer(&memory.id) && is_answer(path) && !is_listed(path)
                });
                let (name, score) = (file.unwrap_or(&memory.id).to_owned(), memory.score);
                let position = add(&mut pool.candidates, &name, Some(memory));
                if list.iter().all(|entry| entry.0 != position) {
                    list.push((position, score));
                }
            }
            pool.lists.push(list);
        }
        if let Some(answers) = &query.answers {
            for name in answers.relevant.iter().map(|(name, _)| name).chain(&answers.traps) {
                if !pool.candidates.iter().any(|candidate| answers.names(name, &candidate.name)) {
                    add(&mut pool.candidates, name, None);
                }
            }
        }
        pool
    }

    pub fn mark_near_duplicates(&mut self, k: usize) {
        let mut above: Vec<HashSet<String>> = Vec::new();
        for &(position, _) in self.lists[0].iter().take(k) {
            let candidate = &mut self.candidates[position];
            let text = candidate.memory.as_ref().map_or("", |memory| memory.text.expose());
            let own: HashSet<String> = words::list(&text[..text.floor_char_boundary(4000)]).into_iter().collect();
            let is_close = |other: &HashSet<String>| {
                own.intersection(other).count() as f64 >= NEARLY_EQUAL * own.union(other).count() as f64
            };
            candidate.mark = candidate.mark.or(above.iter().any(is_close).then_some(Mark::NearDuplicate));
            above.push(own);
        }
    }

    /// None while a candidate is unrated.
    pub fn record(&self, query: &Query, cluster: Option<u32>, key: &Key) -> Option<QueryRecord> {
        let pooled = |candidate: &Candidate| {
            Some(Pooled {
                memory: key.pseudonym(super::MEMORY, &[&candidate.name]),
                excerpt: candidate.excerpt.as_ref().map(|excerpt| key.pseudonym(super::EXCERPT, &[excerpt.as_str()])),
                rating: candidate.rating?,
                mark: candidate.mark,
            })
        };
        let query = query.clone();
        Some(QueryRecord {
            id: query.id,
            text: query.text,
            category: query.category,
            difficulty: query.difficulty,
            ability: query.ability,
            style: query.style,
            cluster,
            pool: self.candidates.iter().map(pooled).collect::<Option<_>>()?,
            lists: self.lists.iter().map(|list| list.iter().map(|entry| entry.0).collect()).collect(),
            latency_ms: self.latency_ms,
        })
    }
}

impl Candidate {
    fn new(query: &Query, name: &str, memory: Option<Memory>) -> Self {
        let answers = query.answers.as_ref();
        let rating = answers.map(|answers| answers.grade(name).map_or(NOT_RELEVANT, |grade| grade + 2));
        let trap = answers.is_some_and(|answers| answers.traps.iter().any(|trap| trap == name)).then_some(Mark::Trap);
        let summary = memory.as_ref().is_some_and(|memory| memory.is_summary).then_some(Mark::Summary);
        Self { name: name.to_owned(), memory, excerpt: None, rating, mark: trap.or(summary) }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::privacy::MemoryText;
    use crate::testset::{Answers, TestSet};

    /// The ratings down the list, and how many relevant memories are known.
    fn rate(answers: Answers, ids: [&str; 4]) -> (Vec<u8>, usize) {
        let query = Query { answers: Some(answers), ..TestSet::standard().queries.remove(0) };
        let chunk = |id: &str| Memory {
            path: id.split_once('#').map(|(path, _)| path.to_owned()),
            ..Memory::new(id.to_owned(), MemoryText::new(""))
        };
        let pool = Pool::new(&query, Answer { lists: vec![ids.map(chunk).into()], latency_ms: None }, 5, false);
        let ratings = pool.lists[0].iter().filter_map(|entry| pool.candidates[entry.0].rating).collect();
        (ratings, pool.candidates.iter().filter(|candidate| candidate.rating > Some(NOT_RELEVANT)).count())
    }

    #[test]
    fn further_chunks_of_an_answer_keep_their_places_and_earn_nothing() {
        let answers = Answers::of(["a.md", "b.md", "missed.md"].map(str::to_owned));
        assert_eq!(rate(answers, ["a.md#1", "a.md#2", "x.md#1", "b.md#1"]), (vec![3, 1, 1, 3], 3));
    }

    #[test]
    fn every_memory_that_holds_a_gold_key_is_an_answer() {
        let answers = Answers { by_substring: true, ..Answers::of(["incident", "missed"].map(str::to_owned)) };
        assert_eq!(rate(answers, ["incident/1", "other", "incident/2", "port"]), (vec![3, 1, 3, 1], 3));
    }
}
