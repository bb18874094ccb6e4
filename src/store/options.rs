//! How the user pointed at a store.

use std::collections::BTreeMap;
use std::path::PathBuf;

/// The flags of `systems::TargetFlags`, whose help says what each means.
#[derive(Clone, Default)]
pub struct Options {
    pub system: Option<String>,
    pub db: Option<PathBuf>,
    pub demo: bool,
    pub agent: Option<String>,
    pub engine: Option<String>,
    pub plugin: Option<PathBuf>,
    pub url: Option<String>,
    pub org: Option<String>,
    pub namespace: Option<String>,
    pub user: Option<String>,
    pub mem0_config: Option<PathBuf>,
    pub runner: Option<String>,
    /// The test set's header, which may stand in for a flag.
    pub defaults: BTreeMap<String, String>,
    /// Only scratch stores will be searched, so the user needs no store of their own.
    pub scratch_only: bool,
}
