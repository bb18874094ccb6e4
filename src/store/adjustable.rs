//! A system whose settings and files can be varied: on a copy by `try`, and for real by `apply`.

use std::collections::BTreeMap;
use std::path::PathBuf;

use anyhow::Result;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::{ScratchSpec, Target};
use crate::check::record::Cause;
use crate::exit;
use crate::privacy::{MemoryText, Redacted};
use crate::questions::Planted;
use crate::text::format;
use crate::ui::consent::{Consent, Proposal};

pub const NOTHING_TO_VARY: &str = "there is nothing to vary here: this system has no setting or \
    layout that can be tried on a copy";

/// For a command that cannot go on without something to vary.
pub fn adjustable(target: &mut dyn Target) -> Result<&mut dyn Adjustable> {
    target.adjustable().ok_or_else(|| exit::usage(NOTHING_TO_VARY))
}

/// Any mix of settings, files of the owner's, and rearrangements of the notes.
#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Variant {
    /// By their full keys.
    pub settings: BTreeMap<String, Value>,
    /// A folder that is laid over the workspace.
    pub with: Option<PathBuf>,
    /// By name, each with the size of its pieces; 0 is one item a piece.
    pub changes: BTreeMap<String, usize>,
}

impl Variant {
    pub fn name(&self) -> String {
        let change = |(name, &size): (&String, &usize)| {
            if size == 0 { name.clone() } else { format!("{name}={size}") }
        };
        let setting = |(key, value): (&String, &Value)| {
            let mut names = key.rsplit('.');
            let (last, parent) =
                (names.next().unwrap_or_default(), names.next().unwrap_or_default());
            let key = if last == "enabled" { parent } else { last };
            format!("{key}={}", value.as_str().map_or_else(|| value.to_string(), str::to_owned))
        };
        let folder = self
            .with
            .iter()
            .map(|folder| format!("with {}", folder.file_name().unwrap_or_default().display()));
        let parts: Vec<_> = self
            .changes
            .iter()
            .map(change)
            .chain(folder)
            .chain(self.settings.iter().map(setting))
            .collect();
        parts.join(" + ")
    }

    /// Where the two differ, `other` wins.
    pub fn and(mut self, other: &Self) -> Self {
        self.settings.extend(other.settings.clone());
        self.changes.extend(other.changes.clone());
        Self { with: other.with.clone().or(self.with), ..self }
    }
}

#[derive(Clone)]
pub struct WorkspaceFile {
    /// From the workspace, with `/` between its parts.
    pub path: String,
    /// None for a file of ours that is to go.
    pub text: Option<MemoryText>,
    /// Who may read it, as Unix permissions.
    pub mode: u32,
}

/// What indexing a variant takes.
#[derive(Clone, Default)]
pub struct Outlay {
    /// Where its texts are embedded, if that is not this machine.
    pub remote_host: Option<String>,
    /// The files with text that has no vector yet, and their length.
    pub texts: usize,
    pub characters: usize,
    /// How many of those hold what the host has never been sent.
    pub unseen: usize,
    pub example: Option<Redacted>,
}

impl Outlay {
    pub fn describe(&self) -> String {
        format!(
            "{} (about {})",
            format::count(self.texts, "text"),
            format::count(self.characters.div_ceil(4), "token")
        )
    }
}

pub trait Adjustable {
    /// The full key of a setting. One that cannot bear on search, or holds a secret, is an error.
    fn setting_key(&self, key: &str) -> Result<String>;

    /// Whether a setting chooses the model or weighs the legs, on which own words say nothing.
    fn is_about_matching(&self, key: &str) -> bool;

    /// What may mend misses with this cause.
    fn suggestions(&mut self, cause: Cause) -> Result<Vec<Variant>>;

    fn with_results(&self, k: usize) -> Variant;

    /// The files that a variant adds or takes away, as if `planted` were among the notes.
    fn lay_out(&mut self, variant: &Variant, planted: &[Planted]) -> Result<Vec<WorkspaceFile>>;

    /// What the owner gives up by a rearrangement.
    fn price(&self, variant: &Variant) -> Vec<&'static str>;

    /// Sends nothing. A setting that the system rejects is an error.
    fn outlay(&mut self, changes: &ScratchSpec<'_>) -> Result<Outlay>;

    fn workspace(&self) -> PathBuf;

    /// One of our commands as the owner must type it for this store, between backticks.
    fn command(&self, name: &str) -> String;

    /// Fails unless the index's own provider answers.
    fn require_provider(&mut self) -> Result<()>;

    /// The only way to change the real store.
    fn writer(&mut self, consent: &Consent<Amendment>) -> Result<Box<dyn Writer>>;
}

/// A change to the agent's real memory or settings, as it is shown to the owner.
pub struct Amendment(pub String);

impl Proposal for Amendment {
    const WORD: &'static str = "apply";
    const DECLINED: &'static str = "nothing was changed";
    const MAY_RUN_UNATTENDED: bool = true;

    fn preview(&self) -> String {
        self.0.clone()
    }

    fn accepts(answer: &str) -> bool {
        [Self::WORD, "yes", "y"].iter().any(|word| answer.eq_ignore_ascii_case(word))
    }
}

/// A setting as it was: its value or, with none, the outermost section that did not exist.
#[derive(Clone, Serialize, Deserialize)]
pub struct Former {
    pub key: String,
    pub value: Option<Value>,
}

pub trait Writer {
    fn former(&mut self, keys: &[&str]) -> Result<Vec<Former>>;

    fn set(&mut self, key: &str, value: &Value) -> Result<()>;

    /// Puts each key back. A section goes only if it holds nothing but these keys.
    fn restore(&mut self, settings: &BTreeMap<String, Former>) -> Result<()>;

    fn reindex(&mut self) -> Result<()>;

    /// What the owner must do before a running agent sees changed settings.
    fn after_settings(&self) -> String;
}
