//! What the commands that work on the owner's own notes share: the store, the questions, the variant.

use std::path::{Path, PathBuf};
use std::rc::Rc;

use anyhow::{Context, Result};
use clap::{Args, value_parser};
use serde_json::Value;

use crate::check::{CheckInput, Checker, Sending};
use crate::privacy::QueryText;
use crate::questions::TestSet;
use crate::resources::Resources;
use crate::storage::private_file::PrivateFile;
use crate::store::{Options, StoreLocation, Target, Variant};
use crate::systems;
use crate::ui::consent::{Consent, Terminal};

pub fn open(
    options: &Options,
    resources: &Rc<Resources>,
) -> Result<(StoreLocation, Box<dyn Target>)> {
    let store = systems::locate(options, resources)?;
    Ok((store.location(), store.open()?))
}

fn ask(sending: Sending) -> Result<Consent<Sending>> {
    let action = format!(
        "sending text from your notes to the remote embedding provider at {}",
        sending.host
    );
    Terminal::require(&action)?.ask(sending, false)
}

pub fn checker<'a>(resources: &'a Resources, place: &'a StoreLocation) -> Checker<'a> {
    Checker { resources, place, ask: &ask }
}

/// Its questions say what the notes hold, so they are as private as those.
pub fn read_private(path: &Path) -> Result<TestSet> {
    let mut testset = TestSet::read(path)?;
    testset
        .queries
        .iter_mut()
        .for_each(|query| query.text = QueryText::private(query.text.expose()));
    Ok(testset)
}

/// The path of the store's last test set, in which `explain` looks an id up.
pub fn last_testset(resources: &Resources, place: &StoreLocation) -> PrivateFile<PathBuf> {
    PrivateFile::new(&resources.home, place.name(), "testset.json")
}

pub fn remember_testset(path: Option<&Path>, resources: &Resources, place: &StoreLocation) {
    // It is only a convenience, so a full disk does not cost the run its result.
    let file = last_testset(resources, place);
    let _ = match path.and_then(|path| path.canonicalize().ok()) {
        Some(path) => file.write(&path),
        None => file.remove(),
    };
}

#[derive(Args)]
pub struct QuestionFlags {
    /// Your own questions, each with an `expect` [default: the saved questions, else the notes' own words]
    #[arg(long, value_name = "FILE")]
    pub testset: Option<PathBuf>,
    /// Ask in the notes' own words, even if questions are saved
    #[arg(long, conflicts_with = "testset")]
    own_words: bool,
    /// Ask only so many [default: all questions, or 150 facts]
    #[arg(long, value_name = "N", value_parser = value_parser!(u32).range(1..), allow_negative_numbers = true)]
    queries: Option<u32>,
}

impl QuestionFlags {
    pub fn read(&self) -> Result<Option<TestSet>> {
        self.testset.as_deref().map(read_private).transpose()
    }

    pub fn prepare(
        &self,
        testset: Option<TestSet>,
        checker: &Checker<'_>,
        target: &mut dyn Target,
    ) -> Result<CheckInput> {
        checker.prepare(target, testset, self.own_words, self.queries.map(|most| most as usize))
    }
}

#[derive(Args)]
pub struct VariantFlags {
    /// A setting of the system's, as in query.maxResults=12; may be repeated
    #[arg(long, value_name = "KEY=VALUE", value_parser = parse_setting)]
    set: Vec<(String, Value)>,
    /// A folder whose files are laid over the workspace
    #[arg(long, value_name = "DIR")]
    with: Option<PathBuf>,
    /// keep-old-notes or split-long-notes; NAME=350 joins items into pieces of that length
    #[arg(long, value_name = "NAME", value_parser = parse_change)]
    change: Vec<(String, usize)>,
}

fn parse_setting(text: &str) -> Result<(String, Value), String> {
    let (key, value) = text.split_once('=').ok_or("write KEY=VALUE, as in query.maxResults=12")?;
    let is_name = |name: &str| {
        name.starts_with(|c: char| c.is_ascii_alphanumeric())
            && name.chars().all(|c| c.is_ascii_alphanumeric() || "_-".contains(c))
    };
    if !key.trim().split('.').all(is_name) {
        return Err("a key is names joined by dots, as in query.maxResults".to_owned());
    }
    Ok((key.trim().to_owned(), json5::from_str(value).unwrap_or_else(|_| value.trim().into())))
}

fn parse_change(text: &str) -> Result<(String, usize), String> {
    let (name, size) = text.split_once('=').unwrap_or((text, "0"));
    Ok((name.to_owned(), size.parse().map_err(|_| "the length of a piece must be a whole number")?))
}

impl VariantFlags {
    /// None if no flag names one.
    pub fn variant(self, target: &mut dyn Target) -> Result<Option<Variant>> {
        if self.set.is_empty() && self.with.is_none() && self.change.is_empty() {
            return Ok(None);
        }
        let system = crate::store::adjustable(target)?;
        let settings =
            self.set.into_iter().map(|(key, value)| Ok((system.setting_key(&key)?, value)));
        let with = self.with.map(|folder| {
            folder
                .canonicalize()
                .with_context(|| format!("cannot read the folder {}", folder.display()))
        });
        Ok(Some(Variant {
            settings: settings.collect::<Result<_>>()?,
            with: with.transpose()?,
            changes: self.change.into_iter().collect(),
        }))
    }
}
