//! How a run measured: the engine, the system's settings, and what each arm stands for.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;

use serde::{Deserialize, Serialize};

pub const BM25: &str = "bm25";
pub const RANDOM: &str = "random";

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Engine {
    /// The system's own code.
    Live,
    /// Our implementation of its ranking.
    Replica,
    /// One that a later release recorded.
    #[serde(untagged)]
    Other(String),
}

impl fmt::Display for Engine {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Live => "live",
            Self::Replica => "replica",
            Self::Other(name) => name,
        })
    }
}

/// The system's settings that bear on search, by their own keys.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Settings(pub BTreeMap<String, Setting>);

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(untagged)]
pub enum Setting {
    Switch(bool),
    Number(serde_json::Number),
    /// A plain name, or the keyed hash of anything else, such as a path or an address.
    Text(String),
}

impl fmt::Display for Setting {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Switch(value) => value.fmt(f),
            Self::Number(value) => value.fmt(f),
            Self::Text(value) => value.fmt(f),
        }
    }
}

#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct ChangedSetting {
    pub key: String,
    pub before: Option<Setting>,
    pub after: Option<Setting>,
}

impl ChangedSetting {
    /// `query.maxResults 6 to 12, model`. A value that is kept as a hash is left out.
    pub fn describe(changes: &[Self]) -> String {
        let value =
            |own: &Option<Setting>| own.as_ref().map_or("unset".to_owned(), Setting::to_string);
        let change = |change: &Self| match [value(&change.before), value(&change.after)] {
            [before, after] if before.starts_with('#') || after.starts_with('#') => {
                change.key.clone()
            }
            [before, after] => format!("{} {before} to {after}", change.key),
        };
        changes.iter().map(change).collect::<Vec<_>>().join(", ")
    }
}

impl Settings {
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// Nothing, if either run did not record its settings.
    pub fn changed_since(&self, earlier: &Self) -> Vec<ChangedSetting> {
        if self.is_empty() || earlier.is_empty() {
            return Vec::new();
        }
        let keys: BTreeSet<&String> = self.0.keys().chain(earlier.0.keys()).collect();
        let change = |key: &String| ChangedSetting {
            key: key.clone(),
            before: earlier.0.get(key).cloned(),
            after: self.0.get(key).cloned(),
        };
        keys.into_iter().map(change).filter(|change| change.before != change.after).collect()
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Arm {
    pub name: String,
    pub baseline: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Role {
    Configured,
    Without(Part),
    Only(Part),
    /// Another way of searching that the system offers.
    Variant,
    Baseline(Baseline),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Part {
    Decay,
    Threshold,
    Vectors,
    Keywords,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Baseline {
    Bm25,
    Random,
}

impl Role {
    /// Records and runners give only an arm's place and name, so this is the one reader of those.
    pub fn of(position: usize, name: &str) -> Self {
        match name {
            _ if position == 0 => Self::Configured,
            "no-decay" | "no-recency" => Self::Without(Part::Decay),
            "no-threshold" => Self::Without(Part::Threshold),
            "vector-only" => Self::Only(Part::Vectors),
            "keyword-only" => Self::Only(Part::Keywords),
            BM25 => Self::Baseline(Baseline::Bm25),
            RANDOM => Self::Baseline(Baseline::Random),
            _ => Self::Variant,
        }
    }

    /// The place of the first arm that has this role.
    pub fn among<'a>(self, names: impl IntoIterator<Item = &'a String>) -> Option<usize> {
        (0..).zip(names).position(|(position, name)| Self::of(position, name) == self)
    }
}
