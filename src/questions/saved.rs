//! A store's saved questions. They stay as they were saved, so that runs compare.

use anyhow::Result;
use serde::{Deserialize, Serialize};

use super::{KnownAnswers, Query};
use crate::privacy::{MemoryText, QueryText};
use crate::storage::home::Home;
use crate::storage::private_file::PrivateFile;

pub const ID_PREFIX: &str = "q-";

/// One question as the file, and an export, has it.
#[derive(Clone, Serialize, Deserialize)]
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

impl SavedQuestions {
    pub fn of(home: &Home, store: [&str; 2]) -> Self {
        Self(PrivateFile::new(home, store, "questions.json"))
    }

    fn content(&self) -> Result<Content> {
        Ok(self.0.read()?.unwrap_or_default())
    }

    fn change<T>(&self, change: impl FnOnce(&mut Content) -> T) -> Result<T> {
        let _lock = self.0.lock()?;
        let mut content = self.content()?;
        let result = change(&mut content);
        self.0.write(&content).map(|()| result)
    }

    pub fn list(&self) -> Result<Vec<Query>> {
        let texts = |texts: Vec<String>| texts.into_iter().map(MemoryText::new).collect();
        let query = |entry: Entry| Query {
            id: entry.id,
            text: QueryText::private(entry.query),
            expect: texts(entry.expect),
            stale: texts(entry.stale),
            answers: (!entry.relevant.is_empty()).then(|| KnownAnswers::of(entry.relevant)),
            ..Query::default()
        };
        Ok(self.content()?.questions.into_iter().map(query).collect())
    }

    pub fn used_facts(&self) -> Result<Vec<String>> {
        Ok(self.content()?.used_facts)
    }

    /// Gives each one's id, and whether it is new. `fact` is what a model made them from.
    pub fn add(&self, queries: &[Query], fact: Option<&str>) -> Result<Vec<(String, bool)>> {
        let add = |content: &mut Content, query: &Query| {
            let relevant = query.answers.iter().flat_map(|answers| &answers.relevant);
            let mut entry = Entry {
                id: String::new(),
                query: query.text.expose().to_owned(),
                expect: exposed(&query.expect),
                stale: exposed(&query.stale),
                relevant: relevant.map(|answer| answer.0.clone()).collect(),
            };
            let is_same = |other: &&Entry| {
                (&other.query, &other.expect, &other.stale, &other.relevant)
                    == (&entry.query, &entry.expect, &entry.stale, &entry.relevant)
            };
            if let Some(same) = content.questions.iter().find(is_same) {
                return Ok((same.id.clone(), false));
            }
            // Random, since the history keeps it and a hash would let a guess be confirmed.
            entry.id =
                format!("{ID_PREFIX}{}", hex::encode(crate::storage::home::random_bytes::<4>()?));
            content.questions.push(entry.clone());
            Ok((entry.id, true))
        };
        self.change(|content| {
            content.used_facts.extend(fact.map(str::to_owned));
            queries.iter().map(|query| add(content, query)).collect()
        })?
    }

    pub fn remove(&self, ids: &[String]) -> Result<()> {
        self.change(|content| content.questions.retain(|entry| !ids.contains(&entry.id)))
    }

    /// As a test set, with nothing redacted.
    pub fn export(&self) -> Result<String> {
        Ok(serde_json::to_string_pretty(&self.content()?.questions)? + "\n")
    }
}
