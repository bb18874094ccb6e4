//! An agent with two memories: its notes, and the store of a plugin such as Memrok or Mem0. An answer
//! counts if either puts it before the model.

use std::rc::Rc;

use anyhow::Result;

use crate::record::Caveat;
use crate::store::consent::QuestionConsent;
use crate::store::{
    ArmSearch, ConversationReview, IndexHealth, Memory, Note, SearchResults, Shown, SystemInfo,
    Target, Trace,
};

/// The experiments that find a miss's cause are made on the notes alone.
pub struct Together {
    notes: Box<dyn Target>,
    plugin: Box<dyn Target>,
    name: String,
    memories: Vec<Memory>,
}

impl Together {
    pub fn new(notes: Box<dyn Target>, mut plugin: Box<dyn Target>, name: String) -> Result<Self> {
        plugin.require_usable_index()?;
        let mut memories = Vec::new();
        plugin.corpus(&mut |memory| memories.push(memory.clone()))?;
        Ok(Self { notes, plugin, name, memories })
    }
}

impl Target for Together {
    fn info(&self) -> SystemInfo {
        let (mut info, plugin) = (self.notes.info(), self.plugin.info());
        let hosts: Vec<_> =
            info.remote_embeddings.take().into_iter().chain(plugin.remote_embeddings).collect();
        info.settings.extend(plugin.settings);
        SystemInfo { remote_embeddings: hosts.first().map(|_| hosts.join(" and ")), ..info }
    }

    fn require_usable_index(&mut self) -> Result<()> {
        self.notes.require_usable_index()
    }

    fn ask(&mut self, queries: &[&str], consent: &QuestionConsent) -> Result<Vec<Shown>> {
        let both =
            self.plugin.ask(queries, consent)?.into_iter().zip(self.notes.ask(queries, consent)?);
        let join = |(injected, searched): (Shown, Shown)| Shown {
            characters: injected.characters + searched.characters,
            memories: [injected.memories, searched.memories].concat(),
        };
        Ok(both.map(join).collect())
    }

    fn search(&mut self, queries: &[&str], k: usize) -> Result<Vec<SearchResults>> {
        self.notes.search(queries, k)
    }

    fn search_arm(&mut self, queries: &[&str], search: &ArmSearch<'_>) -> Result<Vec<Vec<Memory>>> {
        self.notes.search_arm(queries, search)
    }

    fn corpus(&mut self, visit: &mut dyn FnMut(&Memory)) -> Result<bool> {
        self.memories.iter().for_each(&mut *visit);
        self.notes.corpus(visit)
    }

    fn notes(&mut self) -> Result<Option<Rc<[Note]>>> {
        let notes = self.notes.notes()?.unwrap_or_default();
        Ok(Some(
            self.memories.iter().cloned().map(Note::from).chain(notes.iter().cloned()).collect(),
        ))
    }

    fn trace(&mut self, query: &str, ids: &[String]) -> Result<Option<Trace>> {
        match ids.iter().all(|id| self.memories.iter().any(|memory| memory.id == *id)) {
            true => Ok(Some(Trace::default())),
            false => self.notes.trace(query, ids),
        }
    }

    fn mismatched_vectors(&mut self, ids: &[&str]) -> Result<Vec<String>> {
        self.notes.mismatched_vectors(ids)
    }

    fn residue(&mut self, texts: &[&str]) -> Result<Vec<bool>> {
        let both = self.notes.residue(texts)?.into_iter().zip(self.plugin.residue(texts)?);
        Ok(both.map(|(in_notes, in_plugin)| in_notes || in_plugin).collect())
    }

    fn health(&mut self, k: usize) -> Result<IndexHealth> {
        let (mut health, plugin) =
            (self.notes.health(k)?, self.plugin.health(self.plugin.info().result_count())?);
        let message = format!(
            "The agent has two memories, and both count: its notes, and {} from {}.",
            crate::text::format::count(self.memories.len(), "memory"),
            self.name
        );
        health.faults.extend(plugin.faults);
        health
            .notes
            .splice(..0, [Caveat::new("two-memories", message)].into_iter().chain(plugin.notes));
        Ok(health)
    }

    fn conversations(&self) -> Option<ConversationReview> {
        self.notes.conversations()
    }

    fn remedy(&self, code: &str) -> Option<String> {
        let for_notes = |remedy| format!("{remedy} That helps only the notes, not {}.", self.name);
        self.plugin.remedy(code).or_else(|| self.notes.remedy(code).map(for_notes))
    }
}
