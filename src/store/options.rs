//! What a system declares about itself, so that it can be named, found and recognised.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::rc::Rc;

use anyhow::Result;
use rusqlite::Connection;

use super::{Leftover, Store};
use crate::questions::dataset::Format;
use crate::resources::Resources;

/// Is given the store that `--db` named or that the search found, if any.
type Locate = fn(&Options, Option<&Path>, &Rc<Resources>) -> Result<Box<dyn Store>>;

type FindLeftovers = fn(&Path) -> Result<Vec<Leftover>>;

pub struct System {
    pub name: &'static str,
    /// The name as its makers write it.
    pub title: &'static str,
    /// Giving some selects the first system that takes them all.
    pub flags: &'static [Flag],
    pub has_demo: bool,
    pub usual_places: fn(&Options) -> Vec<PathBuf>,
    /// Whether the environment names a store that is no file.
    pub is_configured: fn() -> bool,
    /// Whether a database has this system's tables, and what to call those where it has not.
    pub recognises: fn(&Connection) -> bool,
    pub layout: Option<&'static str>,
    /// Whether a file or folder that is no database is this system's store.
    pub recognises_path: fn(&Path) -> bool,
    /// The id under which it fills OpenClaw's memory slot. It is then the one that the agent uses.
    pub memory_plugin: Option<&'static str>,
    /// The older system whose name selects this one too, where that has no store.
    pub replaces: Option<&'static str>,
    /// Whether the system itself says where its store is, and what to do if there is none. Its
    /// database is then never opened for writing, not even to tidy up.
    pub finds_its_own_store: bool,
    /// What measuring has left in or beside a store.
    pub leftovers: Option<FindLeftovers>,
    /// Its own format for data sets.
    pub dataset_format: Option<&'static Format>,
    pub locate: Locate,
}

impl System {
    pub const fn new(name: &'static str, locate: Locate) -> Self {
        Self {
            name,
            title: name,
            flags: &[],
            has_demo: false,
            usual_places: |_| Vec::new(),
            is_configured: || false,
            recognises: |_| false,
            layout: None,
            recognises_path: |_| false,
            memory_plugin: None,
            replaces: None,
            finds_its_own_store: false,
            leftovers: None,
            dataset_format: None,
            locate,
        }
    }
}

#[derive(Clone, Copy)]
pub struct Flag {
    /// Without its dashes.
    pub name: &'static str,
    pub value_name: &'static str,
    pub help: &'static str,
    /// Empty if any value will do.
    pub choices: &'static [&'static str],
}

impl Flag {
    pub const fn new(name: &'static str, value_name: &'static str, help: &'static str) -> Self {
        Self { name, value_name, help, choices: &[] }
    }
}

/// How the user pointed at a store.
#[derive(Clone, Default)]
pub struct Options {
    pub system: Option<String>,
    pub db: Option<PathBuf>,
    pub demo: bool,
    /// The values of the systems' own flags, by name.
    pub flags: BTreeMap<&'static str, String>,
    /// The test set's header, which may stand in for a flag.
    pub defaults: BTreeMap<String, String>,
    /// Only scratch stores will be searched, so the user needs no store of their own.
    pub scratch_only: bool,
}

impl Options {
    pub fn flag(&self, name: &str) -> Option<&str> {
        self.flags.get(name).map(String::as_str)
    }

    pub fn flag_or_default(&self, name: &str) -> Option<&str> {
        self.flag(name).or_else(|| self.defaults.get(name).map(String::as_str))
    }
}
