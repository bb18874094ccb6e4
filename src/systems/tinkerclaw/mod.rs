//! TinkerClaw's cognitive memory: one SQLite file, searched by its own library or by our replica of its ranking.

mod activation;
mod build;
mod database;
mod demo;
mod embeddings;
mod log;
mod python_log;
mod replica;
mod session;
mod statistics;
mod workspace;

use std::path::{Path, PathBuf};
use std::rc::Rc;

use anyhow::Result;
use rusqlite::Connection;

use crate::resources::Resources;
use crate::storage::sqlite::Reader;
use crate::storage::{files, sqlite};
use crate::store::{Leftover, Options, Period, Store, StoreLocation, StoreStats, Target};
use crate::text::format;
use crate::{exit, host};
use session::Session;
use workspace::Workspace;

pub const NAME: &str = "tinkerclaw";
const ARMS: [&str; 4] = ["with-activation", "without-activation", "vector-only", "keyword-only"];
const INSTANCE_FILE: &str = ".memory-bench-instance-id";

#[derive(Clone, Copy, PartialEq)]
enum Engine {
    Live,
    Replica,
    /// The library if it works, else the replica.
    Either,
}

#[derive(Clone)]
struct Located {
    /// None for a data set, which needs no store.
    path: Option<PathBuf>,
    workspace: Workspace,
    engine: Engine,
    demo: bool,
    resources: Rc<Resources>,
}

pub fn usual_places() -> Vec<PathBuf> {
    let folder = host::workspace().join("db");
    ["memory.db", "cognitive_memory.db", "jarvis.db"].map(|name| folder.join(name)).into()
}

pub fn recognises(connection: &Connection) -> bool {
    sqlite::has_columns(connection, "memories", &["id", "content", "is_deleted"])
}

pub fn locate(
    options: &Options,
    found: Option<&Path>,
    resources: &Rc<Resources>,
) -> Result<Box<dyn Store>> {
    let engine = match options.engine.as_deref() {
        Some("live") if options.demo => {
            return Err(exit::usage("the demo store has no library; leave out --engine live"));
        }
        Some("live") => Engine::Live,
        // The library would load its model again for every history of a data set.
        None if !options.demo && !options.scratch_only => Engine::Either,
        _ => Engine::Replica,
    };
    let path = match found {
        _ if options.scratch_only => None,
        Some(path) => Some(std::path::absolute(path)?),
        None => Some(demo::store(resources)?),
    };
    let workspace = Workspace::of(path.as_deref());
    Ok(Box::new(Located {
        path,
        workspace,
        engine,
        demo: options.demo,
        resources: resources.clone(),
    }))
}

impl Store for Located {
    fn location(&self) -> StoreLocation {
        match &self.path {
            Some(path) if !self.demo => StoreLocation::of_file(NAME, path),
            _ => StoreLocation {
                demo: self.demo,
                ..StoreLocation::new(NAME, "the fictional demo store")
            },
        }
    }

    fn statistics(&mut self, period: &Period, with_tokens: bool) -> Result<StoreStats> {
        let reader =
            Reader::snapshot(self.path.as_deref().unwrap_or(Path::new("")), &self.resources.home)?;
        let is_real = !self.demo;
        Ok(StoreStats {
            version: self.workspace.library_version().filter(|_| is_real),
            memory_stats: statistics::memory_stats(&reader, period)?,
            token_stats: if with_tokens && is_real {
                self.workspace.token_stats()
            } else {
                Default::default()
            },
            python_tool: python_log::summarise(&reader, period)?,
        })
    }

    fn instance_file(&self) -> Option<PathBuf> {
        self.path.as_ref().filter(|_| !self.demo).map(|path| path.with_file_name(INSTANCE_FILE))
    }

    fn open(self: Box<Self>) -> Result<Box<dyn Target>> {
        Ok(Box::new(Session::open(*self)?))
    }
}

/// The Python tool's rows stay, and with them the instance id, which the two tools share.
pub fn leftovers(path: &Path) -> Result<Vec<Leftover>> {
    let mut found = Vec::new();
    let reader = Reader::open(path)?;
    let rows = format!("FROM retrieval_log WHERE strategy = '{}'", log::STRATEGY);
    let count =
        |column: &str, rows: &str| match sqlite::has_columns(&reader, "retrieval_log", &[column]) {
            true => sqlite::value::<i64>(&reader, &format!("SELECT count(*) {rows}")),
            false => Ok(0),
        };
    let (ours, all) = (count("strategy", &rows)?, count("query", "FROM retrieval_log")?);
    if ours > 0 {
        let (path, counted) = (path.to_owned(), format::count(ours as usize, "row"));
        let description = format!("our {counted} of the table retrieval_log in {}", path.display());
        let remove = move |store: &rusqlite::Connection| {
            store.execute_batch(&format!("PRAGMA secure_delete = ON; DELETE {rows}"))?;
            if sqlite::value::<i64>(store, "SELECT count(*) FROM retrieval_log")? == 0 {
                store.execute_batch("DROP TABLE retrieval_log")?;
            }
            Ok(())
        };
        found.push(Leftover {
            description,
            remove: Box::new(move || sqlite::write_briefly(&path, remove)),
        });
    }
    let instance = path.with_file_name(INSTANCE_FILE);
    if instance.exists() && ours == all {
        let description = format!("{} (the instance id)", instance.display());
        found.push(Leftover { description, remove: Box::new(move || files::remove(&instance)) });
    }
    Ok(found)
}
