//! Public data sets, recognised by their content and read one history at a time.

mod beir;
mod locomo;
mod longmemeval;

mod stream;

use std::collections::BTreeMap;
use std::path::Path;

use anyhow::{Context, Result, anyhow, bail};
use serde::de::DeserializeOwned;
use serde_json::Value;

use super::{Planted, Query};
use crate::privacy::MemoryText;

/// What one memory is.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Unit {
    Turn,
    Session,
}

/// The memories of one scratch store, and the questions to ask of it.
#[derive(Default)]
pub struct Scenario {
    pub memories: Vec<Planted>,
    pub queries: Vec<Query>,
    /// Questions that have no answer. Only a reader is asked them.
    pub unanswerable: Vec<Query>,
    /// When each memory was said, by its id, as the data set writes it. Only a reader sees that.
    pub dates: BTreeMap<String, String>,
    /// For a fixture, which passes or fails: what it calls each memory, by id.
    pub keys: BTreeMap<String, String>,
    /// Settings in a system's own format.
    pub options: Option<Value>,
    /// Why each question that cannot be scored was left out.
    pub skipped: Vec<&'static str>,
    /// What a reader of the scores must know, each with its code.
    pub caveats: Vec<(&'static str, String)>,
}

impl Scenario {
    /// Adds a memory and returns its id.
    pub fn plant(&mut self, text: impl Into<String>) -> String {
        let memory = Planted::new(self.memories.len(), text);
        let id = memory.id.clone();
        self.memories.push(memory);
        id
    }
}

/// A data set whose files are JSON objects, each one a history.
pub struct Format {
    pub name: &'static str,
    /// A field that only this format's objects have.
    pub mark: &'static str,
    pub default_unit: Option<Unit>,
    pub read: fn(Value, Option<Unit>) -> Result<Scenario>,
}

const FORMATS: &[Format] = &[locomo::FORMAT, longmemeval::FORMAT];

/// Hands each history at `path` to `visit`, and returns the data set's name, such as `locomo-turn`.
/// `native` are the systems' own formats.
pub fn read(
    path: &Path,
    unit: Option<Unit>,
    native: &[&Format],
    visit: &mut dyn FnMut(Scenario) -> Result<()>,
) -> Result<String> {
    let formats: Vec<&Format> = FORMATS.iter().chain(native.iter().copied()).collect();
    if beir::recognises(path) {
        visit(beir::read(path).with_context(|| format!("BEIR data set {}", path.display()))?)?;
        return Ok("beir".to_owned());
    }
    let mut files = vec![path.to_owned()];
    if path.is_dir() {
        let entries = path.read_dir().with_context(|| format!("cannot read {}", path.display()))?;
        files = entries
            .flatten()
            .map(|entry| entry.path())
            .filter(|file| file.extension().is_some_and(|end| end == "json"))
            .collect();
        files.sort();
    }
    let mut found = BTreeMap::new();
    for file in &files {
        let mut number = 0;
        stream::objects(file, &mut |object| {
            number += 1;
            let Some(format) = formats.iter().find(|format| object.get(format.mark).is_some())
            else {
                // A folder may hold other JSON files, such as saved results.
                return if path.is_dir() && number == 1 {
                    Ok(())
                } else {
                    Err(unrecognised(file, &formats))
                };
            };
            let unit = format.default_unit.map(|default| unit.unwrap_or(default));
            found.insert(format.name, unit);
            visit(
                (format.read)(object, unit)
                    .with_context(|| format!("{}, record {number}", file.display()))?,
            )
        })?;
    }
    match found.into_iter().collect::<Vec<_>>()[..] {
        [] => Err(unrecognised(path, &formats)),
        [(name, None)] => Ok(name.to_owned()),
        [(name, Some(Unit::Turn))] => Ok(format!("{name}-turn")),
        [(name, Some(Unit::Session))] => Ok(format!("{name}-session")),
        _ => bail!("{} holds several data sets; point --dataset at one file", path.display()),
    }
}

fn unrecognised(path: &Path, formats: &[&Format]) -> anyhow::Error {
    let names: Vec<_> = formats.iter().map(|format| format.name).collect();
    anyhow!(
        "{} is not a data set that can be read ({}, or a BEIR folder with corpus.jsonl, \
         queries.jsonl and qrels/); \
         for queries of your own use --testset",
        path.display(),
        names.join(", ")
    )
}

/// Names the field at fault without quoting it.
pub fn typed<T: DeserializeOwned>(value: Value) -> Result<T> {
    serde_path_to_error::deserialize(value).map_err(|error| match error.inner().to_string() {
        missing if missing.starts_with("missing field") => {
            anyhow!("{missing} in `{}`", error.path())
        }
        _ => anyhow!("the field `{}` has the wrong type", error.path()),
    })
}

/// An answer may be a number.
fn answer_text(answer: &Value) -> MemoryText {
    MemoryText::new(crate::input::records::scalar(answer).unwrap_or_default())
}
