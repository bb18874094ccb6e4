//! A system in memory, on which measuring logic is tested in milliseconds.

use anyhow::Result;

use super::{Memory, ScratchSpec, SearchResults, SystemInfo, Target};
use crate::privacy::MemoryText;
use crate::text::words;

/// An arm's name, and its score for a memory that has this share of the query's words.
pub type Ranking = (&'static str, fn(&Memory, f64) -> f64);

#[derive(Clone)]
pub struct Fake {
    pub memories: Vec<Memory>,
    /// A memory that scores 0 is not returned.
    pub arms: Vec<Ranking>,
    /// How many characters of a result the agent is shown.
    pub cut: usize,
}

impl Fake {
    /// The memories are called `m0`, `m1` and so on.
    pub fn of(texts: &[&str]) -> Self {
        let memory = |(number, text): (usize, &&str)| {
            Memory::new(format!("m{number}"), MemoryText::new(*text))
        };
        Self {
            memories: texts.iter().enumerate().map(memory).collect(),
            arms: vec![("configured", |_, share| share)],
            cut: usize::MAX,
        }
    }

    fn rank(&self, query: &str, (_, score): &Ranking, k: usize) -> Vec<Memory> {
        let asked = words::list(query);
        let result = |memory: &Memory| {
            let held = words::list(memory.text.expose());
            let share =
                asked.iter().filter(|word| held.contains(word)).count() as f64 / asked.len() as f64;
            let shown =
                MemoryText::new(memory.text.expose().chars().take(self.cut).collect::<String>());
            Memory { score: Some(score(memory, share)), shown: Some(shown), ..memory.clone() }
        };
        let mut results: Vec<_> =
            self.memories.iter().map(result).filter(|result| result.score > Some(0.0)).collect();
        results.sort_by(|a, b| b.score.partial_cmp(&a.score).unwrap());
        results.truncate(k);
        results
    }
}

impl Target for Fake {
    fn info(&self) -> SystemInfo {
        SystemInfo {
            can_fork: true,
            ..SystemInfo::live(self.arms.iter().map(|arm| arm.0.to_owned()).collect())
        }
    }

    fn search(&mut self, queries: &[&str], k: usize) -> Result<Vec<SearchResults>> {
        let lists = |query| self.arms.iter().map(|arm| self.rank(query, arm, k)).collect();
        Ok(queries
            .iter()
            .map(|query| SearchResults { lists: lists(query), latency_ms: None })
            .collect())
    }

    fn corpus(&mut self, visit: &mut dyn FnMut(&Memory)) -> Result<bool> {
        self.memories.iter().for_each(visit);
        Ok(true)
    }

    fn fork(&mut self, changes: &ScratchSpec<'_>) -> Result<Box<dyn Target>> {
        let mut fork = self.clone();
        fork.memories.retain(|_| changes.keep);
        fork.memories.extend(
            changes.memories.iter().map(|planted| Memory::new(&planted.id, planted.text.clone())),
        );
        Ok(Box::new(fork))
    }
}
