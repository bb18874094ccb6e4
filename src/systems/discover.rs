//! Decides which system and which store the user means.

use std::path::{Path, PathBuf};
use std::rc::Rc;

use anyhow::{Result, anyhow, bail};

use super::SYSTEMS;
use crate::exit;
use crate::host::config::Config;
use crate::questions::dataset::Format;
use crate::resources::Resources;
use crate::storage::sqlite;
use crate::storage::sqlite::Reader;
use crate::store::{Flag, Leftover, Options, Store, System};
use crate::text::format;

pub fn names() -> impl Iterator<Item = &'static str> {
    SYSTEMS.iter().map(|system| system.name)
}

/// A name that we do not know, such as a runner's, stays as it is.
pub fn title(name: &str) -> &str {
    SYSTEMS.iter().find(|system| system.name == name).map_or(name, |system| system.title)
}

/// Every system's own flags. Several systems may have one of the same name.
pub fn flags() -> impl Iterator<Item = &'static Flag> {
    SYSTEMS.iter().flat_map(|system| system.flags)
}

pub fn dataset_formats() -> Vec<&'static Format> {
    SYSTEMS.iter().filter_map(|system| system.dataset_format).collect()
}

pub fn locate(options: &Options, resources: &Rc<Resources>) -> Result<Box<dyn Store>> {
    let named = match (&options.db, options.demo) {
        (None, false) => in_memory_slot(options, resources),
        _ => None,
    };
    let named = named.or(named_system(options)?).map(|named| successor(named, options));
    let (system, found) = match (named, &options.db) {
        (Some(system), _) if options.demo => (system, None),
        (Some(system), db) if (system.usual_places)(options).is_empty() => (system, db.clone()),
        (_, Some(db)) => (recognise_as(db, named)?, Some(db.clone())),
        (Some(system), None) if options.scratch_only => (system, None),
        (_, None) => search(options, named, resources)?,
    };
    (system.locate)(options, found.as_deref(), resources)
}

/// The system that `--target`, or a flag that only one system takes, selects.
fn named_system(options: &Options) -> Result<Option<&'static System>> {
    let named = SYSTEMS.iter().find(|system| options.system.as_deref() == Some(system.name));
    let Some(first) = given_flags(options).next() else { return Ok(named) };
    let chosen = named
        .or_else(|| SYSTEMS.iter().find(|system| stray_flag(system, options).is_none()))
        .or_else(|| SYSTEMS.iter().find(|system| takes(system, first)));
    match chosen.and_then(|system| Some((system.name, stray_flag(system, options)?))) {
        Some((name, flag)) => {
            Err(exit::usage(format!("--{flag} does not apply to the {name} target; leave it out")))
        }
        None => Ok(chosen),
    }
}

fn given_flags(options: &Options) -> impl Iterator<Item = &'static str> {
    options.flags.keys().copied().chain(options.demo.then_some("demo"))
}

fn takes(system: &System, flag: &str) -> bool {
    system.flags.iter().any(|own| own.name == flag) || flag == "demo" && system.has_demo
}

fn stray_flag(system: &System, options: &Options) -> Option<&'static str> {
    given_flags(options).find(|flag| !takes(system, flag))
}

/// The system that the agent uses in place of the built-in memory, whose index may still lie there.
fn in_memory_slot(options: &Options, resources: &Resources) -> Option<&'static System> {
    if options.system.is_some() || given_flags(options).any(|flag| flag != "agent") {
        return None;
    }
    let config = Config::read().ok()?;
    let plugin = config.memory_plugin()?;
    let system = SYSTEMS.iter().find(|system| system.memory_plugin == Some(plugin))?;
    resources.progress.status(&format!(
        "OpenClaw's memory is the plugin {plugin}. Choose another with --target or --db."
    ));
    Some(system)
}

fn successor(named: &'static System, options: &Options) -> &'static System {
    let has_store = |system: &System| match &options.db {
        Some(db) => recognise_as(db, Some(system)).is_ok(),
        None => (system.usual_places)(options).iter().any(|path| path.exists()),
    };
    let newer = SYSTEMS.iter().find(|system| system.replaces == Some(named.name));
    newer
        .filter(|newer| !options.scratch_only && stray_flag(newer, options).is_none())
        .filter(|newer| has_store(newer) && !has_store(named))
        .unwrap_or(named)
}

fn recognise(path: &Path) -> Result<&'static System> {
    if let Some(system) = SYSTEMS.iter().find(|system| (system.recognises_path)(path)) {
        return Ok(system);
    }
    let mut reader = Reader::open(path)?;
    let Some(system) = SYSTEMS.iter().find(|system| (system.recognises)(&reader)) else {
        if sqlite::value::<i64>(&reader, "SELECT count(*) FROM sqlite_schema")? == 0 {
            bail!(
                "{} is an empty database, with no tables; point --db at the memory store",
                path.display()
            );
        }
        let is_older = sqlite::has_columns(&reader, "documents", &["content"]);
        let layout =
            if is_older { "the older `documents` layout (jarvis.db)" } else { "another layout" };
        let known: Vec<_> = SYSTEMS.iter().filter_map(|system| system.layout).collect();
        bail!(
            "{} has {layout}: it lacks {}; \
             point --db at one of those, or measure it through --runner",
            path.display(),
            format::list(&known, "and")
        )
    };
    if system.finds_its_own_store {
        reader.leave_side_files();
    }
    Ok(system)
}

fn recognise_as(path: &Path, named: Option<&System>) -> Result<&'static System> {
    let system = recognise(path)?;
    match named {
        Some(named) if named.name != system.name => {
            bail!(
                "{} has the layout of {}, not {}; use --target {1}",
                path.display(),
                system.name,
                named.name
            )
        }
        _ => Ok(system),
    }
}

fn search(
    options: &Options,
    named: Option<&'static System>,
    resources: &Resources,
) -> Result<(&'static System, Option<PathBuf>)> {
    let systems =
        SYSTEMS.iter().filter(|system| named.is_none_or(|named| named.name == system.name));
    let places: Vec<_> = systems
        .flat_map(|system| {
            (system.usual_places)(options).into_iter().map(move |path| (system, path))
        })
        .collect();
    let present = || places.iter().filter(|(_, path)| path.exists());
    let (stores, unreadable): (Vec<_>, Vec<_>) =
        present().partition(|(system, path)| recognise_as(path, Some(system)).is_ok());

    let others =
        stores.iter().skip(1).map(|(system, path)| format!("{} ({})", path.display(), system.name));
    let damaged = unreadable
        .iter()
        .filter(|(_, path)| !stores.is_empty() && *path != crate::host::config_file());
    let others: Vec<_> = others
        .chain(
            damaged.map(|(_, path)| format!("{} (not a store that can be read)", path.display())),
        )
        .collect();
    if !others.is_empty() {
        resources
            .progress
            .status(&format!("Also found {}. Choose with --target or --db.", others.join(", ")));
    }
    let is_wanted = |system: &&System| named.is_none_or(|named| named.name == system.name);
    match (stores.first(), unreadable.first()) {
        (Some((system, path)), _) => Ok((system, Some(path.clone()))),
        (None, _)
            if let Some(system) =
                SYSTEMS.iter().filter(is_wanted).find(|system| (system.is_configured)()) =>
        {
            Ok((system, None))
        }
        (None, Some((system, _))) if system.finds_its_own_store => Ok((system, None)),
        (None, Some((system, path))) => Ok((recognise_as(path, Some(system))?, Some(path.clone()))),
        (None, None) if let Some(system) = named.filter(|system| system.finds_its_own_store) => {
            Ok((system, None))
        }
        (None, None) => {
            let searched: String = places
                .iter()
                .map(|(system, path)| format!("\n  {} ({})", path.display(), system.name))
                .collect();
            let advice = if options.scratch_only {
                "Name a system, as in --target bm25"
            } else {
                "Name one with --db FILE"
            };
            Err(anyhow!(
                "no memory store found. Searched:{searched}\n\
                 {advice}, or try the fictional store with --demo."
            ))
        }
    }
}

/// What we, or the Python tool, left in the store at `db`, or else in the usual stores.
pub fn leftovers(db: Option<&Path>) -> Result<Vec<Leftover>> {
    if let Some(db) = db {
        return recognise(db)?.leftovers.map_or(Ok(Vec::new()), |leftovers| leftovers(db));
    }
    let mut found = Vec::new();
    for (system, leftovers) in SYSTEMS.iter().filter_map(|system| Some((system, system.leftovers?)))
    {
        for path in (system.usual_places)(&Options::default()) {
            if recognise_as(&path, Some(system)).is_ok() {
                found.extend(leftovers(&path)?);
            }
        }
    }
    Ok(found)
}
