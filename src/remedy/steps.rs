//! What a variant comes down to: settings, files and our plugin. `try` takes these steps on a copy, and
//! `apply` takes the same ones for real.

use std::collections::BTreeMap;
use std::path::Path;

use anyhow::{Context, Result};
use serde_json::{Value, json};
use walkdir::WalkDir;

use super::Variant;
use crate::openclaw::{Agent, Source, StateCopy, WorkspaceFile, old_pieces};
use crate::privacy::MemoryText;
use crate::storage::files;
use crate::store::consent::{EmbeddingEstimate, IndexConsent};
use crate::text::format;
use crate::{exit, passages, plugin};

pub const PLUGIN_SWITCHES: [&str; 2] = ["keepOldNotes", "memoryHabits"];

pub fn switch_key(name: &str) -> String {
    format!("plugins.entries.{}.config.{name}", plugin::ID)
}

#[derive(Clone)]
pub struct Steps {
    /// By their full keys, with those that switch our plugin on.
    pub settings: BTreeMap<String, Value>,
    pub files: Vec<WorkspaceFile>,
    pub has_plugin: bool,
    /// The agent once the steps are taken.
    pub agent: Agent,
    /// Whether today's index would no longer serve.
    pub needs_new_index: bool,
}

/// A file that only its owner may read stays so.
#[cfg_attr(not(unix), allow(unused_variables))]
fn mode_of(file: &Path) -> u32 {
    #[cfg(unix)]
    if file
        .metadata()
        .is_ok_and(|file| std::os::unix::fs::MetadataExt::mode(&file) & 0o044 == 0o044)
    {
        return 0o644;
    }
    0o600
}

fn read_folder(folder: &Path) -> Result<Vec<WorkspaceFile>> {
    let is_visible = |entry: &walkdir::DirEntry| {
        entry.depth() == 0 || !entry.file_name().to_string_lossy().starts_with('.')
    };
    let mut files = Vec::new();
    for entry in
        WalkDir::new(folder).min_depth(1).sort_by_file_name().into_iter().filter_entry(is_visible)
    {
        let file = entry
            .with_context(|| format!("cannot read the folder {}", folder.display()))?
            .into_path();
        if !file.is_dir() {
            let path = file
                .strip_prefix(folder)?
                .to_string_lossy()
                .replace(std::path::MAIN_SEPARATOR, "/");
            let text = std::fs::read_to_string(&file)
                .with_context(|| format!("cannot read {} as text", file.display()))?;
            files.push(WorkspaceFile {
                path,
                text: MemoryText::new(text),
                mode: mode_of(&file),
                is_invented: false,
            });
        }
    }
    Ok(files)
}

fn with_item(list: &Value, item: &str) -> Value {
    let mut items = list.as_array().cloned().unwrap_or_default();
    items.extend((!items.contains(&item.into())).then(|| item.into()));
    items.into()
}

fn plugin_settings(
    variant: &Variant,
    agent: &Agent,
    is_offline: bool,
) -> Result<BTreeMap<String, Value>> {
    if let Some(harness) =
        agent.other_harness().filter(|harness| variant.has_passages() && harness != "codex")
    {
        return Err(exit::refused(format!(
            "keep-old-notes cannot work here: the agent runs on {harness}, where OpenClaw lets no plugin change a search's result"
        )));
    }
    if variant.has_habits() && agent.has_old_settings && agent.siblings().len() > 1 {
        return Err(exit::refused(format!(
            "memory-habits cannot work for one of several agents here: OpenClaw {} does not tell a plugin whose prompt it is building",
            agent.version
        )));
    }
    let mut settings =
        BTreeMap::from([(format!("plugins.entries.{}.enabled", plugin::ID), true.into())]);
    let switches = PLUGIN_SWITCHES.into_iter().zip([variant.has_passages(), variant.has_habits()]);
    for key in switches.filter(|switch| switch.1).map(|switch| switch_key(switch.0)) {
        let is_for_all = agent.siblings().len() == 1 || agent.at(&key) == true;
        let value = if is_for_all { true.into() } else { with_item(agent.at(&key), &agent.id) };
        settings.insert(key, value);
    }
    if variant.has_passages() && is_offline {
        settings.insert(switch_key("withoutModel"), true.into());
    }
    let folder = plugin::folder(&agent.resources.home, agent.state());
    let installed = agent.installed_plugins().into_iter().find(|plugin| plugin.0 == plugin::ID);
    if installed.is_none() {
        let paths = with_item(agent.at("plugins.load.paths"), &folder.to_string_lossy());
        settings.insert("plugins.load.paths".to_owned(), paths);
    } else if variant.has_passages() && installed.is_some_and(|plugin| plugin.1 != folder) {
        settings.insert(switch_key("folders"), plugin::folders(agent.resources.home.path())?);
    }
    if agent.at("plugins.allow").as_array().is_some_and(|allowed| !allowed.is_empty()) {
        settings
            .insert("plugins.allow".to_owned(), with_item(agent.at("plugins.allow"), plugin::ID));
    }
    match agent.with_settings(&settings).runs_plugin(plugin::ID) {
        true => Ok(settings),
        false => Err(exit::refused(format!(
            "`plugins` in openclaw.json forbids the plugin {}, which this change needs",
            plugin::ID
        ))),
    }
}

impl Steps {
    /// With `is_offline`, passages go without their model.
    pub fn of(variant: &Variant, agent: &Agent, is_offline: bool) -> Result<Self> {
        let mut settings = variant.settings.clone();
        let has_plugin = !variant.changes.is_empty();
        if has_plugin {
            settings.extend(plugin_settings(variant, agent, is_offline)?);
        }
        let files = variant.with.as_deref().map(read_folder).transpose()?.unwrap_or_default();
        let changed = agent.with_settings(&settings);
        let needs_new_index = files.iter().any(|file| file.path.ends_with(".md"))
            || !changed.search_settings().has_same_index(&agent.search_settings());
        Ok(Self { settings, files, has_plugin, agent: changed, needs_new_index })
    }

    /// Asks OpenClaw's own validator about the settings that the owner typed. Nothing is sent.
    pub fn validate(&self, variant: &Variant) -> Result<()> {
        if variant.settings.is_empty() {
            return Ok(());
        }
        let objection = match self.agent.search_settings().at("enabled") == &json!(false) {
            true => Some("it switches memory search off".to_owned()),
            false => StateCopy::new(&self.agent, None, &[])?.objection()?,
        };
        objection.map_or(Ok(()), |objection| {
            Err(exit::usage(format!(
                "OpenClaw {} rejects that setting ({}); docs/try.md lists those that it has",
                self.agent.version,
                format::printable(&objection)
            )))
        })
    }

    /// `today` is the agent as it is.
    pub fn estimate(&self, today: &Agent) -> EmbeddingEstimate {
        today.estimate(&self.agent, &self.files)
    }

    /// Takes the steps on a new copy, whose index starts from `source`.
    pub fn on_copy(&self, source: &Source, consent: &IndexConsent) -> Result<StateCopy> {
        let take = || {
            let mut copy = StateCopy::new(&self.agent, Some(source), &self.files)?;
            let pieces = old_pieces::find(&copy.workspace).into_iter().filter(|_| self.has_plugin);
            pieces.into_iter().try_for_each(|path| files::remove(&copy.workspace.join(path)))?;
            if self.needs_new_index {
                copy.index(consent)?;
            }
            self.prepare_passages(
                &copy.passage_cache(),
                &copy.workspace,
                &copy.extra_paths_inside(),
            )?;
            Ok(copy)
        };
        take().map_err(|error| self.agent.advice().on(error))
    }

    pub fn wants_model(&self) -> bool {
        self.agent.has_passages() && self.agent.applied_switches()["withoutModel"] != true
    }

    /// Computes the passages' vectors, so that no search has to.
    pub(super) fn prepare_passages(
        &self,
        cache_home: &Path,
        workspace: &Path,
        extra_paths: &[Value],
    ) -> Result<()> {
        if self.has_plugin && self.agent.has_passages() {
            passages::prepare(
                &self.agent.resources,
                cache_home,
                workspace,
                extra_paths,
                self.wants_model(),
            )?;
        }
        Ok(())
    }
}
