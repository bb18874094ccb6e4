//! Takes back all that was applied. It never needs the embedding provider.

use anyhow::{Context, Result};

use super::journal::{Journal, Owner};
use super::preview::{bullets, on_restart};
use super::reindexing::{Reindexing, reindex_if_possible};
use super::settings::Restoration;
use super::{Applied, edited, journal_file, read_journal};
use crate::openclaw::{Agent, ChangePreview, JOURNAL, Writer};
use crate::remedy::variant::KEEP_OLD_NOTES;
use crate::storage::private_file;
use crate::text::format;
use crate::ui::consent;
use crate::{exit, passages};

/// A journal is filed under the place of its index, so it stays behind when OpenClaw's folder moves.
fn require_none_stranded(agent: &Agent) -> Result<()> {
    let workspaces: Vec<_> = agent.siblings().iter().map(Agent::workspace).collect();
    for file in private_file::all(&agent.resources.home, JOURNAL) {
        let stored: serde_json::Value =
            serde_json::from_slice(&std::fs::read(&file)?).unwrap_or_default();
        let Some(workspace) = stored["content"]["workspace"].as_str().map(std::path::Path::new)
        else {
            continue;
        };
        if !workspace.exists() || *workspace == agent.workspace() && workspaces.len() == 1 {
            return Err(exit::refused(format!(
                "nothing is recorded for this store, but {} records a change for the workspace {}. If OpenClaw's \
                 folder has moved since, move it back and undo there. If that store is gone, delete the file",
                file.display(),
                workspace.display()
            )));
        }
    }
    Ok(())
}

pub fn undo(agent: &Agent, yes: bool) -> Result<Applied> {
    let file = journal_file(agent);
    let _lock = file.lock()?;
    let recorded = read_journal(agent)?;
    let is_recorded = recorded.is_some();
    if !is_recorded {
        require_none_stranded(agent)?;
    }
    let journal = recorded.unwrap_or_else(|| Journal::new(agent.workspace()));
    let (ours, planned) = (journal.paths(Owner::Us), Restoration::of(&journal, agent));
    if !is_recorded && ours.is_empty() && planned.values.is_empty() {
        return Ok(Applied::default());
    }
    let name = if is_recorded { journal.variant.name() } else { KEEP_OLD_NOTES.to_owned() };
    let after = agent.with_settings(&planned.values);
    let changes_index = !after.search_settings().has_same_index(&agent.search_settings());
    let reindexing = (changes_index
        || journal.has_files()
        || !ours.is_empty()
        || journal.unfinished.as_ref().is_some_and(|own| own.reindexes))
    .then(|| Reindexing::new(agent.estimate(&after, &[]), &after, false));
    let is_the_plugins = |key: &&String| key.starts_with("plugins.");
    let lines = [
        (!ours.is_empty())
            .then(|| format!("remove {} of its own", format::count(ours.len(), "file"))),
        planned
            .values
            .keys()
            .find(is_the_plugins)
            .map(|_| "switch our plugin's part in the agent's turns off".to_owned()),
    ];
    let settings = planned
        .values
        .keys()
        .filter(|key| !is_the_plugins(key))
        .map(|key| format!("put {key} back as it was"));
    let left = planned.left.iter().map(|key| format!("leave {key}, which you have changed since"));
    let preview = format!(
        "Undoing {} for the agent {} will:\n{}{}",
        format::printable(&name),
        format::printable(&agent.id),
        bullets(
            lines
                .into_iter()
                .flatten()
                .chain(settings)
                .chain(left)
                .chain(reindexing.iter().map(Reindexing::describe))
        ),
        if planned.values.is_empty() { String::new() } else { on_restart(agent) + "\n" }
    );
    let agreed = consent::confirm(ChangePreview(preview), yes)?;
    let index_consent = reindexing.as_ref().map(Reindexing::ask).transpose()?;

    // The prompts may have waited for hours.
    let (writer, restoration) =
        (Writer::new(agent, &agreed), Restoration::of(&journal, &agent.reloaded()?));
    let change = || {
        journal.remove_files(&ours)?;
        writer.set(&restoration.to_set())?;
        restoration.unset.iter().try_for_each(|key| writer.unset(key))?;
        passages::remove_cache(agent.resources.home.path(), &journal.workspace)?;
        index_consent
            .map_or(Ok(None), |consent| reindex_if_possible(&agent.reloaded()?, &writer, consent))
    };
    let reindex = change().context("the change is not wholly undone; run `apply --undo` again")?;
    file.remove()?;
    Ok(Applied {
        variant: Some(name),
        files_removed: ours.len(),
        files_left: edited(&journal),
        restart: (!restoration.values.is_empty()).then(|| on_restart(agent)),
        settings: restoration.values.into_keys().collect(),
        settings_left: restoration.left,
        reindex,
        ..Applied::default()
    })
}
