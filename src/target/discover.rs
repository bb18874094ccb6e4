//! Decides which system and which store the user means.

use std::path::{Path, PathBuf};
use std::rc::Rc;

use anyhow::{Result, anyhow, bail};

use super::{Leaving, Options, SYSTEMS, Store, System, loom, openclaw, tinkerclaw};
use crate::context::Context;
use crate::sqlite::{self, Reader};
use crate::{exit, ui};

pub fn locate(options: &Options, context: &Rc<Context>) -> Result<Box<dyn Store>> {
    let named = named_system(options)?;
    let (system, found) = match (named, &options.db) {
        _ if options.demo => (named.unwrap_or(&tinkerclaw::SYSTEM), None),
        (Some(system), db) if (system.usual_places)(options).is_empty() => (system, db.clone()),
        (_, Some(db)) => (recognise_as(db, named)?, Some(db.clone())),
        (Some(system), None) if options.scratch_only => (system, None),
        (_, None) => search(options, named)?,
    };
    (system.locate)(options, found.as_deref(), context)
}

/// The system that `--target`, or a flag that only one system takes, selects.
fn named_system(options: &Options) -> Result<Option<&'static System>> {
    let flags = [
        ("--agent", options.agent.is_some()),
        ("--url", options.url.is_some()),
        ("--org", options.org.is_some()),
        ("--namespace", options.namespace.is_some()),
        ("--runner", options.runner.is_some()),
        ("--plugin", options.plugin.is_some()),
        ("--engine", options.engine.is_some()),
        ("--demo", options.demo),
    ];
    let mut chosen = SYSTEMS.iter().find(|system| options.system.as_deref() == Some(system.name));
    for (flag, _) in flags.into_iter().filter(|(_, given)| *given) {
        chosen = chosen.or_else(|| SYSTEMS.iter().find(|system| system.flags.contains(&flag)));
        if let Some(system) = chosen.filter(|system| !system.flags.contains(&flag)) {
            return Err(exit::usage(format!("{flag} does not apply to the {} target; leave it out", system.name)));
        }
    }
    Ok(chosen)
}

fn recognise(path: &Path) -> Result<&'static System> {
    let mut reader = Reader::open(path)?;
    let Some(system) = SYSTEMS.iter().find(|system| (system.recognises)(&reader)) else {
        if sqlite::value::<i64>(&reader, "SELECT count(*) FROM sqlite_schema")? == 0 {
            bail!("{} is an empty database, with no tables; point --db at the memory store", path.display());
        }
        let is_older = sqlite::has_columns(&reader, "documents", &["content"]);
        let layout = if is_older { "the older `documents` layout (jarvis.db)" } else { "another layout" };
        bail!(
            "{} has {layout}: it lacks TinkerClaw's `memories` table, OpenClaw's index and Memrok's `nodes`; \
             point --db at one of those, or measure it through --runner",
            path.display()
        )
    };
    if system.name == openclaw::SYSTEM.name {
        reader.leave_side_files();
    }
    Ok(system)
}

fn recognise_as(path: &Path, named: Option<&System>) -> Result<&'static System> {
    let system = recognise(path)?;
    match named {
        Some(named) if named.name != system.name => {
            bail!("{} has the layout of {}, not {}; use --target {1}", path.display(), system.name, named.name)
        }
        _ => Ok(system),
    }
}

fn search(options: &Options, named: Option<&'static System>) -> Result<(&'static System, Option<PathBuf>)> {
    let systems = SYSTEMS.iter().filter(|system| named.is_none_or(|named| named.name == system.name));
    let places: Vec<_> =
        systems.flat_map(|system| (system.usual_places)(options).into_iter().map(move |path| (system, path))).collect();
    let present = || places.iter().filter(|(_, path)| path.exists());
    let (stores, unreadable): (Vec<_>, Vec<_>) =
        present().partition(|(system, path)| recognise_as(path, Some(system)).is_ok());

    let others = stores.iter().skip(1).map(|(system, path)| format!("{} ({})", path.display(), system.name));
    let damaged = unreadable.iter().filter(|(_, path)| !stores.is_empty() && *path != super::places::config_file());
    let others: Vec<_> =
        others.chain(damaged.map(|(_, path)| format!("{} (not a store that can be read)", path.display()))).collect();
    if !others.is_empty() {
        ui::status(format!("Also found {}. Choose with --target or --db.", others.join(", ")));
    }
    match (stores.first(), unreadable.first()) {
        (Some((system, path)), _) => Ok((system, Some(path.clone()))),
        (None, _) if named.is_none() && loom::is_configured() => Ok((&loom::SYSTEM, None)),
        // OpenClaw with no index yet. It can say itself what to do about that.
        (None, Some((system, _))) if system.name == openclaw::SYSTEM.name => Ok((system, None)),
        (None, Some((system, path))) => Ok((recognise_as(path, Some(system))?, Some(path.clone()))),
        (None, None) if named.is_some_and(|system| system.name == openclaw::SYSTEM.name) => {
            Ok((&openclaw::SYSTEM, None))
        }
        (None, None) => {
            let searched: String =
                places.iter().map(|(system, path)| format!("\n  {} ({})", path.display(), system.name)).collect();
            let advice =
                if options.scratch_only { "Name a system, as in --target bm25" } else { "Name one with --db FILE" };
            Err(anyhow!(
                "no memory store found. Searched:{searched}\n{advice}, or try the fictional store with --demo."
            ))
        }
    }
}

/// What we, or the Python tool, left in the store at `db`, or else in the usual stores.
pub fn leavings(db: Option<&Path>) -> Result<Vec<Leaving>> {
    let candidates = match db {
        Some(db) => recognise(db).map(|_| vec![db.to_owned()])?,
        None => (tinkerclaw::SYSTEM.usual_places)(&Options::default()),
    };
    let mut found: Vec<Leaving> = Vec::new();
    for path in candidates.iter().filter(|path| recognise_as(path, Some(&tinkerclaw::SYSTEM)).is_ok()) {
        found.extend(tinkerclaw::leavings(path)?);
    }
    Ok(found)
}
