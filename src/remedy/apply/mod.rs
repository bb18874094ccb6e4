//! The only code that changes the agent's memory or settings. It writes only files of its own, sets
//! settings through OpenClaw's command, and can take all of it back.

mod journal;
mod preview;
mod reindexing;
mod settings;
mod undo;

use anyhow::{Context, Result};
use serde::Serialize;

use self::journal::{Journal, Owner};
use self::preview::{on_restart, preview};
use self::reindexing::{Reindexing, reindex_if_possible, require_provider};
use self::settings::PreviousSetting;
pub use self::undo::undo;
use super::variant::KEEP_OLD_NOTES;
use super::{Steps, Variant};
use crate::openclaw::{Agent, ChangePreview, JOURNAL, WorkspaceFile, Writer, old_pieces};
use crate::storage::home::Home;
use crate::storage::private_file::{self, PrivateFile};
use crate::ui::consent::{self, Terminal};
use crate::{exit, plugin, privacy};

#[derive(Default, Serialize)]
pub struct Applied {
    /// All that is applied now, or that was undone. Null if there was nothing to undo.
    pub variant: Option<String>,
    pub files_written: usize,
    pub files_removed: usize,
    /// Files of ours that someone has edited, and that were left as they are.
    pub files_left: Vec<String>,
    pub settings: Vec<String>,
    /// Settings that the owner has changed since, and that were left as they are.
    pub settings_left: Vec<String>,
    /// What happens to a running gateway, or what the owner must do to it.
    pub restart: Option<String>,
    /// Why the index was not brought up to date, with the command that does so.
    pub reindex: Option<String>,
}

/// What `try` last recommended for an agent.
pub fn recommendation(agent: &Agent) -> PrivateFile<Variant> {
    PrivateFile::new(&agent.resources.home, agent.location().name(), "recommended.json")
}

/// Whether any store has a change that could no longer be undone without our state.
pub fn is_any_applied(home: &Home) -> bool {
    !private_file::all(home, JOURNAL).is_empty()
}

fn journal_file(agent: &Agent) -> PrivateFile<Journal> {
    PrivateFile::new(&agent.resources.home, agent.location().name(), JOURNAL)
}

/// The journal's paths mean nothing in another workspace.
fn read_journal(agent: &Agent) -> Result<Option<Journal>> {
    let (Some(mut journal), workspace) = (journal_file(agent).read()?, agent.workspace()) else {
        return Ok(None);
    };
    if journal.has_files()
        && !same_file::is_same_file(&journal.workspace, &workspace)
            .unwrap_or(journal.workspace == workspace)
    {
        return Err(exit::refused(format!(
            "files were added in {}, and the agent's workspace is now {}. Move it back, or point the agent at the \
             former again, and run this once more. Nothing was changed",
            journal.workspace.display(),
            workspace.display()
        )));
    }
    journal.workspace = workspace;
    Ok(Some(journal))
}

fn has_terminal() -> bool {
    Terminal::require("").is_ok()
}

/// What to apply: `wanted`, or else what `try` recommended. With neither, what is applied is set up afresh.
fn choose(
    agent: &Agent,
    wanted: Option<Variant>,
    journal: Option<&Journal>,
    yes: bool,
) -> Result<Variant> {
    let has_pieces = !old_pieces::find(&agent.workspace()).is_empty();
    if has_pieces && !has_terminal() && !wanted.as_ref().is_some_and(Variant::has_passages) {
        return Err(exit::refused(format!(
            "an earlier release copied notes into pieces, and passages have replaced those. Run {} once in a \
             terminal to switch, and take it out of cron: passages need no refreshing. Nothing was changed",
            agent.advice().bench("apply")
        )));
    }
    // Any `try` renews the recommendation, so a line in cron must never pick it up.
    let may_take_recommendation = wanted.is_none() && !(yes && (journal.is_some() || has_pieces));
    let recommended =
        may_take_recommendation.then(|| recommendation(agent).read()).transpose()?.flatten();
    let mut variant = match (wanted.or(recommended), journal) {
        (None, None) if !has_pieces => {
            let command = agent.advice().bench("try");
            return Err(exit::usage(format!(
                "there is nothing to apply yet; run {command} first, or name a change"
            )));
        }
        (Some(variant), _) => variant,
        (None, _) => Variant::default(),
    };
    if let Some(journal) = journal {
        // Settings that were applied before are the owner's to change since, so only the plugin is renewed.
        let (settings, changes) = (journal.unset.clone(), journal.variant.changes.clone());
        let earlier = Variant { settings, ..journal.unfinished.clone().unwrap_or_default() };
        let is_still_on = |name: &String| {
            agent.applied_switches()[if name == super::variant::MEMORY_HABITS {
                "memoryHabits"
            } else {
                "keepOldNotes"
            }] == true
        };
        let changes = changes.into_iter().filter(|change| is_still_on(&change.0)).collect();
        variant = Variant { changes, ..Variant::default() }.and(&earlier).and(&variant);
    }
    Ok(if has_pieces { variant.and(&Variant::change(KEEP_OLD_NOTES)) } else { variant })
}

/// The files that are not there yet as the steps have them.
fn files_to_write<'a>(journal: &Journal, steps: &'a Steps) -> Result<Vec<&'a WorkspaceFile>> {
    let is_there = |file: &&WorkspaceFile| {
        std::fs::read(journal.workspace.join(&file.path))
            .is_ok_and(|now| now == file.text.expose().as_bytes())
    };
    let mut files: Vec<_> = steps.files.iter().filter(|file| !is_there(file)).collect();
    if let Some(taken) = files.iter().find(|file| journal.owner(&file.path) == Owner::Other) {
        return Err(exit::refused(format!(
            "the workspace has a file {} already, and `apply` never replaces one that it did not write. Nothing was changed",
            privacy::redact_id(&taken.path)
        )));
    }
    files.retain(|file| journal.owner(&file.path) != Owner::Editor);
    Ok(files)
}

fn write_files(agent: &Agent, journal: &Journal, files: &[&WorkspaceFile]) -> Result<()> {
    let bar = agent.resources.progress.task("Writing", files.len());
    for (done, file) in bar.wrap_iter(files.iter().enumerate()) {
        // On a full disk, make room again: taking the change back needs some.
        journal.write(file).inspect_err(|_| {
            files[..done].iter().for_each(|file| _ = journal.remove(&file.path))
        })?;
    }
    Ok(())
}

pub fn apply(
    agent: &Agent,
    wanted: Option<Variant>,
    yes: bool,
    is_offline: bool,
) -> Result<Applied> {
    let (file, home) = (journal_file(agent), &agent.resources.home);
    let _lock = file.lock()?;
    let earlier = read_journal(agent)?;
    let variant = choose(agent, wanted, earlier.as_ref(), yes)?;
    let mut journal = earlier.unwrap_or_else(|| Journal::new(agent.workspace()));
    agent.require_built_in_memory()?;
    let steps = Steps::of(&variant, agent, is_offline)?;
    files_to_write(&journal, &steps)?;
    steps.validate(&variant)?;

    let pieces = old_pieces::find(&journal.workspace);
    let is_required = steps.needs_new_index || variant.reindexes;
    let reindexing = (is_required || !pieces.is_empty())
        .then(|| Reindexing::new(steps.estimate(agent), &steps.agent, is_required));
    if is_required {
        require_provider(&steps.agent).context("nothing was changed")?;
    }
    let agreed = consent::confirm(
        ChangePreview(preview(agent, &variant, &steps, &journal, reindexing.as_ref())?),
        yes,
    )?;
    let index_consent = reindexing.as_ref().map(Reindexing::ask).transpose()?;

    // The prompts may have waited for hours, so the files and settings are looked at again.
    let (writer, now) = (Writer::new(agent, &agreed), agent.reloaded()?);
    let steps = Steps {
        files: steps.files,
        ..Steps::of(&Variant { with: None, ..variant.clone() }, &now, is_offline)?
    };
    let files = files_to_write(&journal, &steps)?;
    let changed: Vec<_> =
        steps.settings.iter().filter(|(key, value)| now.at(key) != *value).collect();
    for &(key, value) in &changed {
        // Where the owner has changed a setting since we set it, theirs is the value to go back to.
        if journal.applied_value(key) != now.at(key) && journal.unfinished.is_none()
            || !journal.settings.contains_key(key)
        {
            journal.settings.insert(key.clone(), PreviousSetting::of(&now, key));
        }
        journal
            .plugin_settings
            .extend((!variant.settings.contains_key(key)).then(|| (key.clone(), value.clone())));
    }
    files.iter().try_for_each(|file| journal.intend(&file.path, file.text.expose()))?;
    journal.variant = journal.variant.clone().and(&variant);
    (journal.unset, journal.unfinished) =
        (variant.settings.clone(), Some(Variant { reindexes: is_required, ..variant.clone() }));
    file.write(&journal).context("nothing was changed")?;

    let change = || {
        journal.remove_files(&pieces)?;
        write_files(agent, &journal, &files)?;
        if steps.has_plugin {
            plugin::unpack(&plugin::folder(home, agent.state()), home.path())?;
            steps.prepare_passages(
                home.path(),
                &journal.workspace,
                steps.agent.search_settings().extra_paths(),
            )?;
        }
        // Writing the settings can restart a gateway, so that comes last unless the index depends on them.
        let needs_settings = !steps.agent.search_settings().has_same_index(&now.search_settings());
        needs_settings.then(|| writer.set(&steps.settings)).transpose()?;
        let waiting = match index_consent {
            Some(Some(consent)) if is_required => writer.reindex(&consent).map(|()| None)?,
            Some(consent) => reindex_if_possible(&steps.agent, &writer, consent)?,
            None => None,
        };
        writer.set(&steps.settings).map(|()| waiting)
    };
    let reindex = change().context("the change is not complete; run `apply` again to finish it, or `apply --undo` to take it back")?;
    journal.prune();
    (journal.unset, journal.unfinished) = Default::default();
    // Reindexing alone leaves nothing to take back.
    if journal.has_files() || !journal.settings.is_empty() {
        file.write(&journal)
    } else {
        file.remove()
    }?;
    recommendation(agent).remove()?;
    Ok(Applied {
        variant: Some(journal.variant.name()),
        files_written: files.len(),
        files_removed: pieces.len(),
        files_left: edited(&journal),
        settings: changed.iter().map(|setting| setting.0.clone()).collect(),
        restart: (!changed.is_empty()).then(|| on_restart(agent)),
        reindex,
        ..Applied::default()
    })
}

fn edited(journal: &Journal) -> Vec<String> {
    journal.paths(Owner::Editor).iter().map(|path| privacy::redact_id(path)).collect()
}
