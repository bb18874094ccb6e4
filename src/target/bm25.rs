//! Plain BM25 as a system of its own: over a data set, or over the memories of another store.

use std::path::Path;
use std::rc::Rc;

use anyhow::{Result, bail};

use super::{About, Answer, Census, Fill, Memory, Options, Period, Place, Store, System, Target};
use crate::bm25::Bm25;
use crate::context::Context;
use crate::{exit, run};

pub const SYSTEM: System =
    System { name: run::BM25, flags: &["--demo"], usual_places: |_| Vec::new(), recognises: |_| false, locate };

/// The store whose memories are searched. A data set needs none.
struct Source(Option<Box<dyn Store>>);

fn locate(options: &Options, _: Option<&Path>, context: &Rc<Context>) -> Result<Box<dyn Store>> {
    let other = (!options.scratch_only).then(|| super::locate(&Options { system: None, ..options.clone() }, context));
    Ok(Box::new(Source(other.transpose()?)))
}

impl Store for Source {
    fn place(&self) -> Place {
        let place = self.0.as_ref().map_or_else(|| Place::new("", ""), |store| store.place());
        Place { system: SYSTEM.name.to_owned(), ..place }
    }

    fn census(&mut self, _: &Period, _: bool) -> Result<Census> {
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
    fn about(&self) -> About {
        About { can_fill: true, ..About::live(vec![run::BM25.to_owned()]) }
    }

    fn search(&mut self, queries: &[&str], k: usize) -> Result<Vec<Answer>> {
        let mut index = Bm25::for_queries(queries);
        self.0.iter().for_each(|memory| index.add(memory.text.expose()));
        let hit = |(position, score): (usize, f64)| Memory { score: Some(score), ..self.0[position].clone() };
        let answer = |ranked: Vec<_>| Answer { lists: vec![ranked.into_iter().map(hit).collect()], latency_ms: None };
        Ok(index.rank(k).into_iter().map(answer).collect())
    }

    fn corpus(&mut self, visit: &mut dyn FnMut(&Memory)) -> Result<bool> {
        self.0.iter().for_each(visit);
        Ok(true)
    }

    fn fill(&mut self, fill: &Fill<'_>) -> Result<()> {
        if !fill.keep {
            self.0.clear();
        }
        self.0.extend(fill.memories.iter().map(|planted| Memory::new(&planted.id, planted.text.clone())));
        Ok(())
    }
}
