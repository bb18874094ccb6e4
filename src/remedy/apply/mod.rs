//! The only code that changes the agent's memory or settings. It writes only files of its own, sets
//! settings through the system's command, and can take all of it back.

mod journal;

use anyhow::{Context, Result};
use serde::Serialize;

use crate::resources::Resources;
use crate::storage::home::Home;
use crate::storage::private_file::PrivateFile;
use crate::storage::{files, private_file};
use crate::store::{
    Amendment, Outlay, ScratchSpec, StoreLocation, Target, Variant, WorkspaceFile, adjustable,
};
use crate::text::format;
use crate::ui::consent::Consent;
use crate::{exit, privacy};
use journal::{Journal, Owner};

const JOURNAL: &str = "applied.json";

/// Shows the change and asks. With `true`, text leaves the machine, so a person must be there.
pub type Confirm<'a> = &'a dyn Fn(Amendment, bool) -> Result<Consent<Amendment>>;

#[derive(Default, Serialize)]
pub struct Applied {
    /// All that is applied now, or that was undone. Null if there was nothing to undo.
    pub variant: Option<String>,
    pub files_written: usize,
    pub files_removed: usize,
    /// Files of ours that someone has edited, and that were left as they are.
    pub files_left: Vec<String>,
    pub settings: Vec<String>,
    /// What the owner must still do.
    pub restart: Option<String>,
}

/// What `try` last recommended for a store.
pub fn recommendation(home: &Home, place: &StoreLocation) -> PrivateFile<Variant> {
    PrivateFile::new(home, place.name(), "recommended.json")
}

/// Whether any store has a change that could no longer be undone without our state.
pub fn is_any_applied(home: &Home) -> bool {
    !private_file::all(home, JOURNAL).is_empty()
}

/// The files of a variant, sorted by what is to be done with them.
#[derive(Default)]
struct Plan<'a> {
    write: Vec<(&'a WorkspaceFile, &'a str)>,
    remove: Vec<&'a str>,
    left: Vec<String>,
}

impl<'a> Plan<'a> {
    fn new(journal: &Journal, files: &'a [WorkspaceFile]) -> Result<Self> {
        let mut plan = Self::default();
        for file in files {
            let (text, owner) =
                (file.text.as_ref().map(|text| text.expose()), journal.owner(&file.path));
            let is_there = |text: &str| {
                std::fs::read(journal.workspace.join(&file.path))
                    .is_ok_and(|now| now == text.as_bytes())
            };
            match (text, owner) {
                (Some(text), _) if is_there(text) => {}
                (Some(text), Owner::Nobody | Owner::Us) => plan.write.push((file, text)),
                (None, Owner::Us) => plan.remove.push(&file.path),
                (Some(_), Owner::Other) => {
                    let path = privacy::redact_id(&file.path);
                    return Err(exit::refused(format!(
                        "the workspace has a file {path} already, and `apply` never replaces one that it did not write. Nothing was changed"
                    )));
                }
                _ => {}
            }
        }
        plan.left = edited(journal);
        Ok(plan)
    }

    fn preview(
        &self,
        journal: &Journal,
        variant: &Variant,
        outlay: &Outlay,
        price: &[&str],
    ) -> String {
        let folders = self
            .write
            .iter()
            .map(|(file, _)| file.path.rsplit_once('/').map_or("the workspace", |path| path.0));
        let folders = Vec::from_iter(
            folders.map(privacy::redact_id).collect::<std::collections::BTreeSet<_>>(),
        );
        let at = outlay
            .remote_host
            .as_ref()
            .map(|host| format!(" at the remote provider {host}"))
            .unwrap_or_default();
        let steps = [
            (!self.write.is_empty()).then(|| {
                format!(
                    "add {} to {}",
                    format::count(self.write.len(), "file"),
                    format::list(&folders, "and")
                )
            }),
            (!self.remove.is_empty()).then(|| {
                format!(
                    "remove {} of its own, which are out of date",
                    format::count(self.remove.len(), "file")
                )
            }),
        ];
        let settings = variant.settings.iter().map(|(key, value)| format!("set {key} to {value}"));
        let index = format!("reindex, which embeds {}{at}", outlay.describe());
        let steps: String = steps
            .into_iter()
            .flatten()
            .chain(settings)
            .chain([index])
            .map(|step| format!("  - {}\n", format::printable(&step)))
            .collect();
        let unseen = outlay
            .example
            .as_ref()
            .filter(|_| outlay.remote_host.is_some() && outlay.unseen > 0)
            .map(|example| {
                format!(
                    "That host has never had {} of those texts, such as:\n  {}\n",
                    outlay.unseen,
                    format::shorten(&format::printable(example.as_str()), 300)
                )
            });
        let price: String = price.iter().map(|price| format!("  - {price}\n")).collect();
        format!(
            "Applying {} in {} will:\n{steps}{}{}{price}Your own notes stay as they are, and `apply --undo` takes it back.\n",
            format::printable(&variant.name()),
            journal.workspace.display(),
            unseen.unwrap_or_default(),
            if price.is_empty() { "" } else { "The price:\n" }
        )
    }
}

fn edited(journal: &Journal) -> Vec<String> {
    journal
        .paths()
        .filter(|path| journal.owner(path) == Owner::Editor)
        .map(|path| privacy::redact_id(path))
        .collect()
}

/// Applies `wanted`, else the last recommendation, and brings what was applied before up to date.
pub fn apply(
    target: &mut dyn Target,
    place: &StoreLocation,
    wanted: Option<Variant>,
    resources: &Resources,
    confirm: Confirm<'_>,
) -> Result<Applied> {
    let system = adjustable(target)?;
    let (file, recommendation) = (
        PrivateFile::<Journal>::new(&resources.home, place.name(), JOURNAL),
        recommendation(&resources.home, place),
    );
    let _lock = file.lock()?;
    let earlier = file.read()?;
    let Some(wanted) = wanted
        .map_or_else(|| recommendation.read(), |wanted| Ok(Some(wanted)))?
        .or(earlier.as_ref().map(|_| Variant::default()))
    else {
        return Err(exit::usage(format!(
            "there is nothing to apply yet; run {} first, or name a change",
            system.command("try")
        )));
    };
    let mut journal = earlier.unwrap_or_else(|| Journal::new(system.workspace()));
    // Settings that were applied before are the owner's to change since, so only the layout is renewed.
    let variant =
        Variant { changes: journal.variant.changes.clone(), ..Variant::default() }.and(&wanted);
    let variant = Variant { settings: journal.unset.clone(), ..Variant::default() }.and(&variant);
    let files = system.lay_out(&variant, &[])?;
    let outlay = system.outlay(&ScratchSpec {
        files: &files,
        settings: Some(&variant.settings),
        ..ScratchSpec::default()
    })?;
    let plan = Plan::new(&journal, &files)?;
    system.require_provider().context("nothing was changed")?;
    let preview = plan.preview(&journal, &variant, &outlay, &system.price(&variant));
    let consent = confirm(Amendment(preview), outlay.remote_host.is_some() && outlay.unseen > 0)?;
    let mut writer = system.writer(&consent)?;

    let keys: Vec<&str> = variant.settings.keys().map(String::as_str).collect();
    for (key, former) in keys.iter().zip(writer.former(&keys)?) {
        journal.settings.entry((*key).to_owned()).or_insert(former);
    }
    plan.write.iter().try_for_each(|(file, text)| journal.intend(&file.path, text))?;
    (journal.variant, journal.unset) =
        (journal.variant.clone().and(&variant), variant.settings.clone());
    file.write(&journal).context("nothing was changed")?;

    let mut change = || {
        plan.remove.iter().try_for_each(|path| files::remove(&journal.workspace.join(path)))?;
        for (done, (file, text)) in resources
            .progress
            .task("Writing", plan.write.len())
            .wrap_iter(plan.write.iter().enumerate())
        {
            // On a full disk, make room again: taking the change back needs some.
            journal.write(&file.path, text, file.mode).inspect_err(|_| {
                plan.write[..done]
                    .iter()
                    .for_each(|(file, _)| drop(files::remove(&journal.workspace.join(&file.path))));
            })?;
        }
        let _indexing = resources.progress.task("Setting and indexing", 0);
        variant.settings.iter().try_for_each(|(key, value)| writer.set(key, value))?;
        writer.reindex()
    };
    change().context("the change is not complete; run `apply` again to finish it, or `apply --undo` to take it back")?;
    journal.prune();
    journal.unset.clear();
    file.write(&journal)?;
    recommendation.remove()?;
    Ok(Applied {
        variant: Some(journal.variant.name()),
        files_written: plan.write.len(),
        files_removed: plan.remove.len(),
        files_left: plan.left,
        restart: (!keys.is_empty()).then(|| writer.after_settings()),
        settings: variant.settings.keys().cloned().collect(),
    })
}

/// Takes back all that was applied. `reopen` gives the store afresh, under the settings of that moment.
pub fn undo(
    target: &mut dyn Target,
    place: &StoreLocation,
    reopen: &dyn Fn() -> Result<Box<dyn Target>>,
    resources: &Resources,
    confirm: Confirm<'_>,
) -> Result<Applied> {
    let file = PrivateFile::<Journal>::new(&resources.home, place.name(), JOURNAL);
    let _lock = file.lock()?;
    let Some(journal) = file.read()? else { return Ok(Applied::default()) };
    let ours = journal.paths().filter(|path| journal.owner(path) == Owner::Us).count();
    let settings: String = journal
        .settings
        .keys()
        .map(|key| format!("  - put {} back as it was\n", format::printable(key)))
        .collect();
    let preview = format!(
        "Undoing {} in {} will:\n  - remove {} of its own\n{settings}  - reindex\n",
        format::printable(&journal.variant.name()),
        journal.workspace.display(),
        format::count(ours, "file")
    );
    let mut writer = adjustable(target)?.writer(&confirm(Amendment(preview), false)?)?;

    let _undoing = resources.progress.task("Undoing", 0);
    let mut change = || {
        journal.remove_files()?;
        writer.restore(&journal.settings)?;
        match journal.settings.is_empty() {
            true => adjustable(target)?.require_provider()?,
            false => adjustable(&mut *reopen()?)?.require_provider()?,
        }
        writer.reindex()
    };
    change().context("the change is not wholly undone; run `apply --undo` again")?;
    file.remove()?;
    Ok(Applied {
        variant: Some(journal.variant.name()),
        files_removed: ours,
        files_left: edited(&journal),
        settings: journal.settings.keys().cloned().collect(),
        restart: (!journal.settings.is_empty()).then(|| writer.after_settings()),
        ..Applied::default()
    })
}
