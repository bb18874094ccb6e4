//! What the commands that work on the owner's own notes share: the store, the questions, the variant.

use std::path::{Path, PathBuf};
use std::rc::Rc;

use anyhow::{Context, Result};
use clap::{Args, value_parser};
use serde_json::Value;

use crate::check::{CheckInput, Checker};
use crate::openclaw::Agent;
use crate::questions::TestSet;
use crate::questions::saved::SavedQuestions;
use crate::remedy::{NOTHING_TO_VARY, Variant};
use crate::resources::Resources;
use crate::storage::private_file::PrivateFile;
use crate::store::{Options, StoreLocation, Target};
use crate::systems::demo;
use crate::text::format;
use crate::{exit, openclaw, systems};

/// With several OpenClaw agents and none named, the ids of those that have a memory.
pub fn several_agents(options: &Options, resources: &Rc<Resources>) -> Result<Option<Vec<String>>> {
    let ids = openclaw::agent_ids();
    if ids.len() < 2 || !systems::is_left_to_find(options, openclaw::NAME) {
        return Ok(None);
    }
    let agents = openclaw::agent(
        &Options { agent: ids.into_iter().next(), ..Options::default() },
        resources,
    )?
    .siblings();
    let (with, without): (Vec<_>, Vec<_>) = agents.into_iter().partition(Agent::has_memory);
    for agent in without.iter().filter(|_| !with.is_empty()) {
        resources
            .progress
            .status(&format!("Agent {} has no notes yet.", format::printable(&agent.id)));
    }
    Ok(Some(
        if with.is_empty() { without } else { with }.into_iter().map(|agent| agent.id).collect(),
    ))
}

/// The agent whose memory can be changed. Only OpenClaw's own can.
pub fn changeable_agent(options: &Options, resources: &Rc<Resources>) -> Result<Agent> {
    if systems::locate(options, resources)?.location().system != openclaw::NAME {
        return Err(exit::usage(NOTHING_TO_VARY));
    }
    openclaw::agent(options, resources)
}

/// Its questions say what the notes hold, so they are as private as those.
pub fn read_private(path: &Path) -> Result<TestSet> {
    let mut testset = TestSet::read(path)?;
    testset.make_private();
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
    /// Your own questions, each with an `expect` [default: the notes' own words, and the saved questions]
    #[arg(long, value_name = "FILE")]
    pub testset: Option<PathBuf>,
    /// Ask only in the notes' own words, even if questions are saved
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
        let has_own = || {
            SavedQuestions::of(&checker.resources.home, checker.place.name())
                .list()
                .map(|saved| !saved.is_empty())
        };
        let testset = match testset {
            None if checker.place.system == demo::NAME && !self.own_words && !has_own()? => {
                Some(demo::questions()?)
            }
            given => given,
        };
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
    /// keep-old-notes: answer searches with short, dated passages, so that old notes no longer fade.
    /// memory-habits: tell the agent when to write a note and when to search
    #[arg(long, value_name = "NAME", value_parser = Variant::parse_change)]
    change: Vec<String>,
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

impl VariantFlags {
    pub fn are_given(&self) -> bool {
        !self.set.is_empty() || self.with.is_some() || !self.change.is_empty()
    }

    /// None if no flag names one.
    pub fn variant(&self, agent: Option<&Agent>) -> Result<Option<Variant>> {
        let full_key = |key: &String| agent.map_or(Ok(key.clone()), |agent| agent.setting_key(key));
        let settings = self.set.iter().map(|(key, value)| Ok((full_key(key)?, value.clone())));
        let with = self.with.as_ref().map(|folder| {
            folder
                .canonicalize()
                .with_context(|| format!("cannot read the folder {}", folder.display()))
        });
        let variant = Variant {
            settings: settings.collect::<Result<_>>()?,
            with: with.transpose()?,
            changes: self.change.iter().map(|name| (name.clone(), 0)).collect(),
            reindexes: false,
        };
        Ok(self.are_given().then_some(variant))
    }
}
