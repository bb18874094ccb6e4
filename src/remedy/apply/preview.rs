//! What the owner reads before agreeing to a change.

use std::collections::BTreeSet;

use anyhow::Result;

use super::files_to_write;
use super::journal::Journal;
use super::reindexing::Reindexing;
use crate::openclaw::{Agent, old_pieces};
use crate::remedy::{Steps, Variant};
use crate::text::format;
use crate::{passages, privacy};

pub fn on_restart(agent: &Agent) -> String {
    match agent.at("gateway.reload.mode").as_str() {
        Some("off" | "hot") => {
            format!(
                "A running gateway sees the changed settings only after {}.",
                agent.advice().command("gateway restart")
            )
        }
        _ => "A running gateway reloads or restarts by itself when settings change.".to_owned(),
    }
}

pub fn bullets(lines: impl IntoIterator<Item = String>) -> String {
    lines.into_iter().map(|line| format!("  - {}\n", format::printable(&line))).collect()
}

pub fn preview(
    agent: &Agent,
    variant: &Variant,
    steps: &Steps,
    journal: &Journal,
    reindexing: Option<&Reindexing>,
) -> Result<String> {
    let (files, pieces) =
        (files_to_write(journal, steps)?, old_pieces::find(&journal.workspace).len());
    let folders =
        files.iter().map(|file| file.path.rsplit_once('/').map_or("the workspace", |path| path.0));
    let folders = Vec::from_iter(folders.map(privacy::redact_id).collect::<BTreeSet<_>>());
    let search = steps.agent.search_settings();
    let download = (steps.wants_model())
        .then(|| {
            passages::download_needed(&agent.resources, &journal.workspace, search.extra_paths())
        })
        .flatten();
    let lines = [
        (pieces > 0).then(|| {
            format!(
                "remove {} that an earlier release wrote to memory/kept",
                format::count(pieces, "file")
            )
        }),
        (!files.is_empty()).then(|| {
            format!(
                "add {} to {}",
                format::count(files.len(), "file"),
                format::list(&folders, "and")
            )
        }),
        variant
            .has_passages()
            .then(|| "have our plugin answer memory_search with short, dated passages".to_owned()),
        download.map(|bytes| {
            format!(
                "download a model of {} MB from huggingface.co; --offline goes without",
                bytes / 1_000_000
            )
        }),
        variant.has_habits().then(|| {
            "have our plugin tell the agent when to write a note and when to search".to_owned()
        }),
    ];
    let settings = variant.settings.iter().map(|(key, value)| format!("set {key} to {value}"));
    let lines = bullets(
        lines.into_iter().flatten().chain(settings).chain(reindexing.map(Reindexing::describe)),
    );
    let price = bullets(variant.price().into_iter().map(str::to_owned));
    let changes_settings = steps.settings.iter().any(|(key, value)| agent.at(key) != value);
    Ok(match lines.is_empty() {
        true => "All that was applied is in place, so nothing will change.\n".to_owned(),
        false => format!(
            "Applying {} for the agent {} will:\n{lines}{}{price}{}Your own notes stay as they are, and `apply --undo` takes it back.\n",
            format::printable(&variant.name()),
            format::printable(&agent.id),
            if price.is_empty() { "" } else { "The price:\n" },
            if changes_settings { on_restart(agent) + "\n" } else { String::new() },
        ),
    })
}
