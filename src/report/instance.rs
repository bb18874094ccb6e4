//! The random id that ties one store's reports together. Deleting its file starts a new instance.

use std::path::Path;

use anyhow::Result;
use regex::Regex;

use super::schema;
use crate::input;
use crate::privacy::Pseudonym;
use crate::resources::Resources;
use crate::storage::{files, home};

/// Keeps the id in `beside_store` if the system has such a place and it can be written, and
/// otherwise in our home.
pub fn id(beside_store: Option<&Path>, store: &Pseudonym, resources: &Resources) -> Result<String> {
    let Resources { home, progress, .. } = resources;
    let in_home = home.prepare(home::INSTANCES)?.join(store.as_str());
    if let Some(id) = beside_store.and_then(read).or_else(|| read(&in_home)) {
        return Ok(id);
    }
    let digits = hex::encode(home::random_bytes::<6>()?);
    // The Python tool's shape: the first twelve characters of a UUID.
    let id = format!("{}-{}", &digits[..8], &digits[8..11]);
    if let Some(path) = beside_store {
        if path.exists() {
            progress.warn(&format!(
                "{} does not hold a well-formed instance id, so a new instance starts",
                path.display()
            ));
        }
        match files::write(path, &id) {
            Ok(()) => return Ok(id),
            Err(error) => progress.warn(&format!(
                "{error:#}; the instance id is kept in {} instead",
                in_home.display()
            )),
        }
    }
    files::write(&in_home, &id)?;
    Ok(id)
}

fn read(path: &Path) -> Option<String> {
    let text = input::read_text(path, 1024).ok()?;
    let pattern =
        Regex::new(schema::current()["properties"]["instance_id"]["pattern"].as_str()?).ok()?;
    Some(text.trim().to_owned()).filter(|id| pattern.is_match(id))
}
