//! A store's saved questions. They stay as they were saved, so that runs compare.

use std::collections::{HashMap, HashSet};
use std::path::{Path, PathBuf};

use anyhow::Result;
use serde::{Deserialize, Serialize};

use super::{KnownAnswers, Query};
use crate::privacy::{MemoryText, QueryText};
use crate::storage::home::{self, Home};
use crate::storage::private_file::PrivateFile;

pub const ID_PREFIX: &str = "q-";
const FILE: &str = "questions.json";

/// One question as the file, and an export, has it.
#[derive(Clone, PartialEq, Eq, Hash, Serialize, Deserialize)]
struct Entry {
    id: String,
    query: String,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    expect: Vec<String>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    stale: Vec<String>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    relevant: Vec<String>,
}

#[derive(Default, Serialize, Deserialize)]
struct Content {
    questions: Vec<Entry>,
    /// The ids of the facts that a model has been given, so that a removed question stays removed.
    #[serde(default)]
    used_facts: Vec<String>,
}

pub struct SavedQuestions(PrivateFile<Content>);

fn exposed(texts: &[MemoryText]) -> Vec<String> {
    texts.iter().map(|text| text.expose().to_owned()).collect()
}

impl Entry {
    fn query(&self) -> Query {
        let texts = |texts: &[String]| texts.iter().map(MemoryText::new).collect();
        Query {
            id: self.id.clone(),
            text: QueryText::private(&self.query),
            expect: texts(&self.expect),
            stale: texts(&self.stale),
            answers: (!self.relevant.is_empty()).then(|| KnownAnswers::of(self.relevant.clone())),
            ..Query::default()
        }
    }

    fn without_id(query: &Query) -> Self {
        let relevant = query.answers.iter().flat_map(|answers| &answers.relevant);
        Self {
            id: String::new(),
            query: query.text.expose().to_owned(),
            expect: exposed(&query.expect),
            stale: exposed(&query.stale),
            relevant: relevant.map(|answer| answer.0.clone()).collect(),
        }
    }
}

fn exported(entries: &[Entry]) -> Result<String> {
    Ok(serde_json::to_string_pretty(entries)? + "\n")
}

/// Whether `text` is what [`SavedQuestions::export`] writes, with no entry or field added since.
pub fn is_export(text: &str) -> bool {
    let is_ours =
        |entry: &Entry| entry.id.strip_prefix(ID_PREFIX).is_some_and(|id| home::is_hex(id, 8));
    let Ok(entries) = serde_json::from_str::<Vec<Entry>>(text) else { return false };
    entries.iter().all(is_ours) && exported(&entries).is_ok_and(|own| own == text)
}

impl SavedQuestions {
    pub fn of(home: &Home, store: [&str; 2]) -> Self {
        Self(PrivateFile::new(home, store, FILE))
    }

    /// The questions that are saved for other stores, each list with its file.
    pub fn of_other_stores(&self, home: &Home) -> Vec<(PathBuf, Vec<Query>)> {
        let others = PrivateFile::of_every_store(home, FILE).map(Self);
        let others = others.filter(|other| other.path() != self.path());
        others.filter_map(|other| Some((other.path().to_owned(), other.list().ok()?))).collect()
    }

    fn path(&self) -> &Path {
        self.0.path()
    }

    fn content(&self) -> Result<Content> {
        Ok(self.0.read()?.unwrap_or_default())
    }

    fn change<T>(&self, change: impl FnOnce(&mut Content) -> Result<T>) -> Result<T> {
        let _lock = self.0.lock()?;
        let mut content = self.content()?;
        let result = change(&mut content)?;
        self.0.write(&content).map(|()| result)
    }

    pub fn list(&self) -> Result<Vec<Query>> {
        Ok(self.content()?.questions.iter().map(Entry::query).collect())
    }

    pub fn used_facts(&self) -> Result<Vec<String>> {
        Ok(self.content()?.used_facts)
    }

    /// Gives each one's id, and whether it is new. `fact` is what a model made them from.
    pub fn add(&self, queries: &[Query], fact: Option<&str>) -> Result<Vec<(String, bool)>> {
        self.change(|content| {
            content.used_facts.extend(fact.map(str::to_owned));
            let mut all: Vec<Query> = content.questions.iter().map(Entry::query).collect();
            let mut taken: HashSet<String> = all.iter().map(|query| query.id.clone()).collect();
            let mut ids: HashMap<Entry, String> =
                all.iter().map(|query| (Entry::without_id(query), query.id.clone())).collect();
            let mut results = Vec::new();
            for query in queries {
                let entry = Entry::without_id(query);
                let is_new = !ids.contains_key(&entry);
                if is_new {
                    let id = new_id(&mut taken)?;
                    ids.insert(entry.clone(), id.clone());
                    content.questions.push(Entry { id, ..entry.clone() });
                    all.push(query.clone());
                }
                results.push((ids[&entry].clone(), is_new));
            }
            super::require_within_limits(&all).map(|()| results)
        })
    }

    pub fn remove(&self, ids: &[String]) -> Result<()> {
        self.change(|content| {
            content.questions.retain(|entry| !ids.contains(&entry.id));
            Ok(())
        })
    }

    /// As a test set, with nothing redacted.
    pub fn export(&self) -> Result<String> {
        exported(&self.content()?.questions)
    }
}

/// Random, since the history keeps it and a hash would let a guess be confirmed.
fn new_id(taken: &mut HashSet<String>) -> Result<String> {
    loop {
        let id = format!("{ID_PREFIX}{}", hex::encode(home::random_bytes::<4>()?));
        if taken.insert(id.clone()) {
            return Ok(id);
        }
    }
}
