//! Everything that the store holds, and where in it an answer is written.

use std::collections::HashSet;
use std::rc::Rc;

use anyhow::Result;
use rayon::prelude::*;

use crate::privacy::{Key, MemoryText};
use crate::questions::TestSet;
use crate::questions::facts::Facts;
use crate::store::{Memory, Note, Origin, Target, answer_column};
use crate::text::echo::BenchmarkTextFinder;

pub struct StoreContents {
    /// False if the system cannot list its memories.
    pub is_listed: bool,
    pub notes: Rc<[Note]>,
    /// What search ranks, where that is not the notes themselves.
    chunks: Option<Vec<Memory>>,
}

impl StoreContents {
    pub fn read(target: &mut dyn Target) -> Result<Self> {
        let mut memories = Vec::new();
        let is_listed = target.corpus(&mut |memory| memories.push(memory.clone()))?;
        Ok(match target.notes()? {
            Some(notes) => Self { is_listed, notes, chunks: Some(memories) },
            None => Self {
                is_listed,
                notes: memories.into_iter().map(Note::from).collect(),
                chunks: None,
            },
        })
    }

    pub fn memories(&self) -> Vec<&Memory> {
        match &self.chunks {
            Some(chunks) => chunks.iter().collect(),
            None => self.note_texts(),
        }
    }

    pub fn note_texts(&self) -> Vec<&Memory> {
        self.notes.iter().map(|note| &note.memory).collect()
    }

    /// Those that the owner wrote, in the order in which [`StoreContents::facts`] numbers them.
    pub fn own_notes(&self) -> Vec<&Note> {
        self.notes.iter().filter(|note| note.memory.origin == Origin::Note).collect()
    }

    pub fn facts<'a>(&'a self, key: &Key) -> Facts<'a> {
        let notes = self.own_notes();
        let text = |note: &'a Note| match note.is_unsent {
            true => MemoryText::EMPTY,
            false => note.own.as_ref().unwrap_or(&note.memory.text),
        };
        let texts: Vec<_> =
            notes.into_iter().map(|note| (note.memory.note_name(), text(note))).collect();
        Facts::of(&texts, key)
    }

    /// Whether search ranks chunks of the notes, and not the notes themselves.
    pub fn has_chunks(&self) -> bool {
        self.chunks.is_some()
    }

    /// The names of the notes that list the queries.
    pub fn benchmark_files(&self, echoes: &BenchmarkTextFinder) -> HashSet<String> {
        let notes = self
            .note_texts()
            .into_par_iter()
            .filter(|note| echoes.is_benchmark_text(note.text.expose()));
        notes.map(|note| note.note_name().to_owned()).collect()
    }

    /// Finds the column that holds a test set's answers, if it goes by another name than ours.
    pub fn adopt_answers(&self, testset: &mut TestSet) -> Result<()> {
        answer_column::adopt(testset, |visit| {
            self.chunks.iter().flatten().chain(self.note_texts()).for_each(visit);
            Ok(self.is_listed)
        })
    }
}
