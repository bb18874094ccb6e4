//! Decides which system and which store the user means.

use std::path::{Path, PathBuf};
use std::rc::Rc;

use anyhow::{Result, anyhow, bail};

use super::together::Together;
use super::{System, engram, flags, loom, mem0, memrok, tinkerclaw};
use crate::host::config::Config;
use crate::resources::Resources;
use crate::storage::sqlite;
use crate::storage::sqlite::Reader;
use crate::store::{Leftover, Options, Store, StoreLocation, Target};
use crate::{exit, host, openclaw};

pub fn locate(options: &Options, resources: &Rc<Resources>) -> Result<Box<dyn Store>> {
    let named = in_memory_slot(options, resources).or(named_by_flags(options)?);
    let named = named.map(|named| or_its_successor(named, options));
    let (system, found) = match (named, &options.db) {
        (Some(system), db) if options.demo || system.usual_places(options).is_empty() => {
            (system, db.clone())
        }
        (_, Some(db)) => (recognise_as(db, named)?, Some(db.clone())),
        (Some(system), None) if options.scratch_only => (system, None),
        (_, None) => search(options, named, resources)?,
    };
    system.locate(options, found.as_deref(), resources)
}

/// The store as its agent meets it. Unless a flag chooses one, an agent with two memories has both.
pub fn open_agent(
    options: &Options,
    resources: &Rc<Resources>,
) -> Result<(StoreLocation, Box<dyn Target>)> {
    let store = locate(options, resources)?;
    let (place, memrok) = (store.location(), memrok::usual_place());
    let may_have_two =
        is_only_an_agent_named(options) && (place.system == mem0::NAME || memrok.exists());
    let agent = may_have_two.then(|| openclaw::agent(options, resources).ok()).flatten();
    let (agent, plugin, id) = match agent.filter(openclaw::Agent::has_memory) {
        Some(agent) if place.system == mem0::NAME => (agent, store, mem0::PLUGIN),
        Some(agent) if agent.runs_plugin(memrok::NAME) => {
            (agent, memrok::locate(options, Some(&memrok), resources)?, memrok::NAME)
        }
        _ => return Ok((place, store.open_agent()?)),
    };
    let name = super::title(&plugin.location().system).to_owned();
    let plugin = plugin.open()?;
    Ok((
        place,
        Box::new(Together::new(Box::new(openclaw::Session::beside(&agent, id)?), plugin, name)?),
    ))
}

fn is_only_an_agent_named(options: &Options) -> bool {
    flags::given(options).iter().all(|flag| flag.0 == "--agent")
        && options.system.is_none()
        && options.db.is_none()
}

/// Whether no flag points at a store, and the search would end at the system with this name.
pub fn is_left_to_find(options: &Options, name: &str) -> bool {
    let has_store = |system: &System| system.usual_places(options).iter().any(|path| path.exists());
    let in_slot = || Config::read().ok()?.memory_plugin().and_then(host::config::target_for_plugin);
    let found = || in_slot().or(System::ALL.into_iter().find(has_store).map(System::name));
    flags::given(options).is_empty()
        && options.db.is_none()
        && options.system.as_deref().or_else(found) == Some(name)
}

/// The system that `--target` names, or else the first that takes all the flags given.
fn named_by_flags(options: &Options) -> Result<Option<System>> {
    let (named, given) = (options.system.as_deref().and_then(System::named), flags::given(options));
    let Some((_, takers)) = given.first() else { return Ok(named) };
    let stray_flag = |system: System| given.iter().find(|flag| !flag.1.contains(&system));
    let takes_all = takers.iter().copied().find(|&system| stray_flag(system).is_none());
    let system = named.or(takes_all).unwrap_or(takers[0]);
    match stray_flag(system) {
        Some((flag, _)) => Err(exit::usage(format!(
            "{flag} does not apply to the {} target; leave it out",
            system.name()
        ))),
        None => Ok(Some(system)),
    }
}

/// The system that the agent uses in place of the built-in memory, whose index may still lie there.
fn in_memory_slot(options: &Options, resources: &Resources) -> Option<System> {
    if !is_only_an_agent_named(options) {
        return None;
    }
    let config = Config::read().ok()?;
    let plugin = config.memory_plugin()?;
    let system = System::named(host::config::target_for_plugin(plugin)?)?;
    resources.progress.status(&format!(
        "OpenClaw's memory is the plugin {plugin}. Choose another with --target or --db."
    ));
    Some(system)
}

/// `--target tinkerclaw` selects ENGRAM, TinkerClaw's newer memory, if only ENGRAM has a store.
fn or_its_successor(named: System, options: &Options) -> System {
    let has_store = |system: System| match &options.db {
        Some(db) => recognise_as(db, Some(system)).is_ok(),
        None => system.usual_places(options).iter().any(|path| path.exists()),
    };
    let may_move = named == System::TinkerClaw && !options.scratch_only;
    match may_move && flags::given(options).is_empty() {
        true if has_store(System::Engram) && !has_store(named) => System::Engram,
        _ => named,
    }
}

fn recognise(path: &Path) -> Result<System> {
    if engram::is_store(path) {
        return Ok(System::Engram);
    } else if mem0::is_library_store(path) {
        return Ok(System::Mem0);
    }
    let mut reader = Reader::open(path)?;
    if tinkerclaw::recognises(&reader) {
        Ok(System::TinkerClaw)
    } else if openclaw::recognises(&reader) {
        // Tidying up would open OpenClaw's database for writing.
        reader.leave_side_files();
        Ok(System::OpenClaw)
    } else if memrok::recognises(&reader) {
        Ok(System::Memrok)
    } else if mem0::recognises(&reader) {
        Ok(System::Mem0)
    } else if sqlite::value::<i64>(&reader, "SELECT count(*) FROM sqlite_schema")? == 0 {
        let path = path.display();
        bail!("{path} is an empty database, with no tables; point --db at the memory store")
    } else {
        let layout = match sqlite::has_columns(&reader, "documents", &["content"]) {
            true => "the older `documents` layout (jarvis.db)",
            false => "another layout",
        };
        bail!(
            "{} has {layout}: it lacks TinkerClaw's `memories` table, OpenClaw's index, Memrok's \
             `nodes` and Mem0's `vectors`; point --db at one of those, or measure it through \
             --runner",
            path.display()
        )
    }
}

fn recognise_as(path: &Path, named: Option<System>) -> Result<System> {
    let system = recognise(path)?;
    match named.filter(|&named| named != system) {
        Some(named) => bail!(
            "{} has the layout of {}, not {}; use --target {1}",
            path.display(),
            system.name(),
            named.name()
        ),
        None => Ok(system),
    }
}

type Place = (System, PathBuf);

fn describe((system, path): &Place) -> String {
    format!("{} ({})", path.display(), system.name())
}

/// The first store in the usual places of the named system, or of all.
fn search(
    options: &Options,
    named: Option<System>,
    resources: &Resources,
) -> Result<(System, Option<PathBuf>)> {
    let systems = System::ALL.into_iter().filter(|&system| named.is_none_or(|it| it == system));
    let places: Vec<Place> = systems
        .flat_map(|system| system.usual_places(options).into_iter().map(move |path| (system, path)))
        .collect();
    let (mut stores, unreadable): (Vec<_>, Vec<_>) = (places.iter())
        .filter(|(_, path)| path.exists())
        .partition(|(system, path)| recognise_as(path, Some(*system)).is_ok());
    // OpenClaw's agents are one system, and `--agent` chooses among them.
    stores.dedup_by(|next, first| next.0 == System::OpenClaw && first.0 == System::OpenClaw);

    if let Some(((system, path), others)) = stores.split_first() {
        let damaged = (unreadable.iter())
            .filter(|(system, _)| *system != System::OpenClaw)
            .map(|(_, path)| format!("{} (not a store that can be read)", path.display()));
        let others: Vec<_> = others.iter().copied().map(describe).chain(damaged).collect();
        if !others.is_empty() {
            let others = others.join(", ");
            resources.progress.status(&format!(
                "Also found {others}. To measure that alone, use --target or --db."
            ));
        }
        return Ok((*system, Some(path.clone())));
    }
    if named.is_none() && loom::address_from_env().is_some() {
        return Ok((System::Loom, None));
    }
    match (unreadable.first(), named) {
        // OpenClaw itself says where its store is, and what to do if there is none.
        (Some((System::OpenClaw, _)), _) | (None, Some(System::OpenClaw)) => {
            Ok((System::OpenClaw, None))
        }
        (Some((system, path)), _) => Ok((recognise_as(path, Some(*system))?, Some(path.clone()))),
        (None, _) => Err(nothing_found(&places, options)),
    }
}

fn nothing_found(places: &[Place], options: &Options) -> anyhow::Error {
    let searched: String = places.iter().map(|place| format!("\n  {}", describe(place))).collect();
    let advice = match options.scratch_only {
        true => "Name a system, as in --target bm25",
        false => "Name one with --db FILE",
    };
    anyhow!(
        "no memory store found. Searched:{searched}\n\
         {advice}, or try the fictional store with --demo."
    )
}

/// What we left in the store at `db`, or else in the usual stores. Only TinkerClaw's is written to.
pub fn leftovers(db: Option<&Path>) -> Result<Vec<Leftover>> {
    if let Some(db) = db {
        let is_written_to = recognise(db)? == System::TinkerClaw;
        return if is_written_to { tinkerclaw::leftovers(db) } else { Ok(Vec::new()) };
    }
    let mut found = Vec::new();
    for path in tinkerclaw::usual_places() {
        if recognise_as(&path, Some(System::TinkerClaw)).is_ok() {
            found.extend(tinkerclaw::leftovers(&path)?);
        }
    }
    Ok(found)
}
