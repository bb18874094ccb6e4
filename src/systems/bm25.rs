//! Plain BM25 as a system of its own: over a data set, or over the memories of another store.

use std::rc::Rc;

use anyhow::{Result, bail};

use crate::resources::Resources;
use crate::store::{
    Memory, Options, Period, ScratchSpec, SearchResults, Store, StoreLocation, StoreStats,
    SystemInfo, Target,
};
use crate::text::bm25::Bm25;
use crate::{exit, record};

/// The store whose memories are searched. A data set needs none.
struct Source(Option<Box<dyn Store>>);

pub fn locate(options: &Options, resources: &Rc<Resources>) -> Result<Box<dyn Store>> {
    let other = (!options.scratch_only)
        .then(|| super::locate(&Options { system: None, ..options.clone() }, resources));
    Ok(Box::new(Source(other.transpose()?)))
}

impl Store for Source {
    fn location(&self) -> StoreLocation {
        let place =
            self.0.as_ref().map_or_else(|| StoreLocation::new("", ""), |store| store.location());
        StoreLocation { system: record::BM25.to_owned(), ..place }
    }

    fn statistics(&mut self, _: &Period, _: bool) -> Result<StoreStats> {
        Err(exit::usage("bm25 is a baseline and has no store to describe; leave out --target bm25"))
    }

    fn open(self: Box<Self>) -> Result<Box<dyn Target>> {
        let mut memories = Vec::new();
        if let Some(store) = self.0
            && !store.open()?.corpus(&mut |memory| memories.push(memory.clone()))?
        {
            bail!("this system cannot list its memories, so BM25 has nothing to search");
        }
        Ok(Box::new(Plain(memories)))
    }
}

struct Plain(Vec<Memory>);

impl Target for Plain {
    fn info(&self) -> SystemInfo {
        SystemInfo { can_fork: true, ..SystemInfo::live(vec![record::BM25.to_owned()]) }
    }

    fn search(&mut self, queries: &[&str], k: usize) -> Result<Vec<SearchResults>> {
        let mut index = Bm25::for_queries(queries);
        self.0.iter().for_each(|memory| index.add(memory.text.expose()));
        let hit = |(position, score): (usize, f64)| Memory {
            score: Some(score),
            ..self.0[position].clone()
        };
        let answer = |ranked: Vec<_>| SearchResults {
            lists: vec![ranked.into_iter().map(hit).collect()],
            latency_ms: None,
        };
        Ok(index.rank(k).into_iter().map(answer).collect())
    }

    fn corpus(&mut self, visit: &mut dyn FnMut(&Memory)) -> Result<bool> {
        self.0.iter().for_each(visit);
        Ok(true)
    }

    fn fork(&mut self, changes: &ScratchSpec<'_>) -> Result<Box<dyn Target>> {
        let mut memories = if changes.keep { self.0.clone() } else { Vec::new() };
        memories.extend(
            changes.memories.iter().map(|planted| Memory::new(&planted.id, planted.text.clone())),
        );
        Ok(Box::new(Plain(memories)))
    }
}
