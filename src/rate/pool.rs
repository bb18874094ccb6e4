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
                let answer =
                    query.answers.as_ref().and_then(|answers| answers.matching(&memory.id, memory.path.as_deref()));
                let (name, score) = (answer.unwrap_or(&memory.id).to_owned(), memory.score);
                let position = add(&mut pool.candidates, &name, Some(memory));
                // Two chunks of the file that is the answer are one answer.
                if list.iter().all(|entry| entry.0 != position) {
                    list.push((position, score));
                }
            }
            pool.lists.push(list);
        }
        if let Some(answers) = &query.answers {
            for name in answers.relevant.iter().map(|(name, _)| name).chain(&answers.traps) {
                add(&mut pool.candidates, name, None);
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
        let rating = answers.map(|answers| {
            answers.relevant.iter().find(|answer| answer.0 == name).map_or(NOT_RELEVANT, |answer| answer.1 + 2)
        });
        let trap = answers.is_some_and(|answers| answers.traps.iter().any(|trap| trap == name)).then_some(Mark::Trap);
        let summary = memory.as_ref().is_some_and(|memory| memory.is_summary).then_some(Mark::Summary);
        Self { name: name.to_owned(), memory, excerpt: None, rating, mark: trap.or(summary) }
    }
}
