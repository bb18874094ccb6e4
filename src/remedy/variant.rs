//! A remedy as the owner names it. `try` stores its recommendation in this form, and so does the journal.

use std::collections::BTreeMap;
use std::path::PathBuf;

use serde::{Deserialize, Serialize};
use serde_json::Value;

pub const KEEP_OLD_NOTES: &str = "keep-old-notes";
pub const MEMORY_HABITS: &str = "memory-habits";

/// Any mix of settings, files of the owner's, and parts of our plugin.
#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Variant {
    /// By their full keys.
    pub settings: BTreeMap<String, Value>,
    /// A folder that is laid over the workspace.
    pub with: Option<PathBuf>,
    /// By name. The numbers are the sizes of an earlier release's pieces, and mean nothing now.
    pub changes: BTreeMap<String, usize>,
    /// Whether it was measured on an index that had been brought up to date.
    #[serde(default)]
    pub reindexes: bool,
}

impl Variant {
    pub fn change(name: &str) -> Self {
        Self { changes: [(name.to_owned(), 0)].into(), ..Self::default() }
    }

    pub fn setting(key: String, value: impl Into<Value>) -> Self {
        Self { settings: [(key, value.into())].into(), ..Self::default() }
    }

    /// A stored `split-long-notes` counts too, since passages cover what it did.
    pub fn has_passages(&self) -> bool {
        self.changes.keys().any(|name| name != MEMORY_HABITS)
    }

    pub fn has_habits(&self) -> bool {
        self.changes.contains_key(MEMORY_HABITS)
    }

    pub fn name(&self) -> String {
        let changes = [(KEEP_OLD_NOTES, self.has_passages()), (MEMORY_HABITS, self.has_habits())];
        let changes =
            changes.into_iter().filter(|change| change.1).map(|change| change.0.to_owned());
        let folder =
            |folder: &PathBuf| format!("with {}", folder.file_name().unwrap_or_default().display());
        let setting = |(key, value): (&String, &Value)| {
            let name = key.trim_end_matches(".enabled").rsplit('.').next().unwrap_or_default();
            format!("{name}={}", value.as_str().map_or_else(|| value.to_string(), str::to_owned))
        };
        let parts: Vec<_> = changes
            .chain(self.with.iter().map(folder))
            .chain(self.settings.iter().map(setting))
            .collect();
        if parts.is_empty() && self.reindexes { "reindex".to_owned() } else { parts.join(" + ") }
    }

    /// Where the two differ, `other` wins.
    pub fn and(mut self, other: &Self) -> Self {
        self.settings.extend(other.settings.clone());
        self.changes.extend(other.changes.clone());
        Self {
            with: other.with.clone().or(self.with),
            reindexes: self.reindexes || other.reindexes,
            ..self
        }
    }

    /// What the owner gives up.
    pub fn price(&self) -> Vec<&'static str> {
        let prices = [
            (
                self.has_passages(),
                "a replaced fact no longer fades, and is shown dated, after newer ones",
            ),
            (self.has_passages(), "group chats get more of your notes too"),
            (self.has_passages(), "passages do not count towards promotion to MEMORY.md"),
            (self.has_habits(), "every request has a few more lines of prompt"),
        ];
        prices.into_iter().filter(|price| price.0).map(|price| price.1).collect()
    }

    /// For the flag `--change`.
    pub fn parse_change(name: &str) -> Result<String, String> {
        match name {
            KEEP_OLD_NOTES | MEMORY_HABITS => Ok(name.to_owned()),
            _ => Err(format!("choose {KEEP_OLD_NOTES} or {MEMORY_HABITS}")),
        }
    }
}
