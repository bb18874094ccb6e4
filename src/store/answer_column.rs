//! Reads a test set's answers against the store: which column holds them, and which notes its
//! names mean.

use std::collections::{HashMap, HashSet};

use anyhow::Result;

use super::Memory;
use crate::questions as testset;
use crate::questions::{TestSet, plain_name};
use crate::text::echo::BenchmarkTextFinder;
use crate::text::phrases::{Phrase, PhraseFinder, Searchable};

/// Looks for the test set's values among what `list` visits, which is false if it cannot list.
pub fn adopt(
    testset: &mut TestSet,
    list: impl FnOnce(&mut dyn FnMut(&Memory)) -> Result<bool>,
) -> Result<()> {
    let (names, texts) = testset.answer_candidates();
    if names.is_empty() && texts.is_empty() {
        return Ok(());
    }
    let mut names = NoteNames::among(&names);
    let phrases: Vec<Phrase> = texts.iter().map(|text| Phrase::new(text)).collect();
    let finder = PhraseFinder::new(phrases.iter().enumerate())?;
    let echoes = BenchmarkTextFinder::of(&testset::texts(&testset.queries));
    let mut standing = HashSet::new();
    let is_listed = list(&mut |memory| {
        names.add(memory);
        if !finder.is_empty() {
            let text = Searchable::new(&echoes.own_text(memory.text.expose()));
            standing.extend(finder.find(&text));
        }
    })?;
    if !is_listed {
        return Ok(());
    }
    let standing: HashSet<String> = standing.into_iter().map(|at| texts[at].to_owned()).collect();
    testset.adopt_answer_column(|name| names.resolve(name), |text| standing.contains(text))
}

/// What each name that a test set uses may mean.
struct NoteNames(HashMap<String, Meaning>);

enum Meaning {
    Nothing,
    /// It is a memory's whole id or path.
    Itself,
    /// It is this note's file name, with or without the ending.
    Note(String),
    SeveralNotes,
}

impl NoteNames {
    fn among(names: &[&str]) -> Self {
        Self(names.iter().map(|name| (plain_name(name).into_owned(), Meaning::Nothing)).collect())
    }

    fn add(&mut self, memory: &Memory) {
        for name in [&memory.id].into_iter().chain(&memory.path) {
            if let Some(meaning) = self.0.get_mut(&*plain_name(name)) {
                *meaning = Meaning::Itself;
            }
        }
        let note = plain_name(memory.note_name());
        let file = note.rsplit('/').next().unwrap_or_default();
        let without_ending = [&*note, file].map(|name| Some(name.rsplit_once('.')?.0));
        for short in without_ending.into_iter().flatten().chain([file]) {
            let Some(meaning) = self.0.get_mut(short) else { continue };
            match &*meaning {
                Meaning::Nothing => *meaning = Meaning::Note(note.to_string()),
                Meaning::Note(other) if *other != note => *meaning = Meaning::SeveralNotes,
                _ => {}
            }
        }
    }

    fn resolve(&self, name: &str) -> Option<String> {
        match self.0.get(&*plain_name(name))? {
            Meaning::Itself => Some(name.to_owned()),
            Meaning::Note(note) => Some(note.clone()),
            Meaning::Nothing | Meaning::SeveralNotes => None,
        }
    }
}
