//! One snapshot of a TinkerClaw store, with the engine that searches it.

use std::collections::HashMap;

use anyhow::{Context as _, Result, bail};

use super::database::Database;
use super::{ARMS, Engine, Located, activation, build, embeddings, log, replica};
use crate::record;
use crate::runner::Runner;
use crate::storage::scratch::Scratch;
use crate::storage::sqlite::Reader;
use crate::store::LoggedSearch;
use crate::store::{IndexHealth, Memory, ScratchSpec, SearchResults, SystemInfo, Target};

pub struct Session {
    /// The user's own library. None where the replica searches.
    library: Option<Runner>,
    database: Database,
    /// Holds the database when that is not the user's.
    scratch: Option<Scratch>,
    located: Located,
    version: Option<String>,
    /// The replica's pass over the vectors counts these for free.
    unembedded: Option<usize>,
}

impl Session {
    pub fn open(located: Located) -> Result<Self> {
        let home = &located.resources.home;
        let (database, scratch) = match &located.path {
            Some(path) => {
                let database = Database::new(Reader::snapshot(path, home)?, HashMap::new());
                database.check_layout(path)?;
                (database, None)
            }
            None => {
                let scratch = Scratch::new(home)?;
                (build::scratch_store(&scratch, None, &[], &located.resources)?, Some(scratch))
            }
        };
        let version = located.workspace.library_version().filter(|_| !located.demo);
        let mut session =
            Self { library: None, database, scratch, located, version, unembedded: None };
        session.library = session.choose_engine()?;
        Ok(session)
    }

    fn without_vectors(&self) -> Result<Vec<i64>> {
        let told =
            self.library.as_ref().and_then(|library| library.hello.extra["dimensions"].as_u64());
        self.database.without_vectors(
            told.map_or(crate::models::encoders::DIMENSIONS, |width| width as usize),
        )
    }

    fn choose_engine(&self) -> Result<Option<Runner>> {
        let Located { workspace, engine, resources, .. } = &self.located;
        let start = || {
            if !workspace.library().is_dir() {
                bail!("the memory library is not in {}", workspace.library().display());
            }
            workspace.start_library(&self.database.reader, resources)
        };
        match engine {
            Engine::Replica => Ok(None),
            Engine::Live => start()
                .map(Some)
                .context("the live engine cannot run (--engine replica needs no library)"),
            Engine::Either => Ok(start()
                .map_err(|why| {
                    resources
                        .progress
                        .status(&format!("Using our replica of TinkerClaw's ranking: {why:#}."))
                })
                .ok()),
        }
    }
}

impl Target for Session {
    fn info(&self) -> SystemInfo {
        let (engine, arms) = match &self.library {
            Some(library) => (record::Engine::Live, library.hello.arms.clone()),
            None => (record::Engine::Replica, ARMS.map(str::to_owned).into()),
        };
        SystemInfo {
            engine,
            version: self.version.clone(),
            can_fork: true,
            ..SystemInfo::live(arms)
        }
    }

    fn require_usable_index(&mut self) -> Result<()> {
        if self.library.is_some() {
            self.without_vectors().map(drop)
        } else {
            embeddings::check_model(&self.database, &self.located.resources)
        }
    }

    fn search(&mut self, queries: &[&str], k: usize) -> Result<Vec<SearchResults>> {
        let Some(library) = &mut self.library else {
            let vectors = embeddings::query_vectors(queries, &self.located.resources)?;
            let (answers, unembedded) = replica::search(&self.database, queries, &vectors, k)?;
            self.unembedded = Some(unembedded);
            self.located.resources.cache.save()?;
            return Ok(answers);
        };
        let mut answers = library.search(queries, k)?;
        // The library knows neither which rows are summaries nor what planted ones are called.
        for hit in answers.iter_mut().flat_map(|answer| &mut answer.lists).flatten() {
            let stored =
                hit.id.parse().ok().map(|id| self.database.memory(id)).transpose()?.flatten();
            *hit = Memory {
                score: hit.score,
                ..stored.context("the library returned a memory that is not in the store")?
            };
        }
        Ok(answers)
    }

    fn corpus(&mut self, visit: &mut dyn FnMut(&Memory)) -> Result<bool> {
        self.database.each_memory(visit).map(|()| true)
    }

    fn fork(&mut self, changes: &ScratchSpec<'_>) -> Result<Box<dyn Target>> {
        let resources = &self.located.resources;
        if changes.keep && self.library.is_some() {
            embeddings::check_model(&self.database, resources)
                .context("probes are embedded with all-MiniLM-L6-v2, whichever engine searches")?;
        }
        let scratch = Scratch::new(&resources.home)?;
        let kept = changes.keep.then_some(&self.database.reader);
        let database = build::scratch_store(&scratch, kept, changes.memories, resources)?;
        let start_library = |_| self.located.workspace.start_library(&database.reader, resources);
        Ok(Box::new(Self {
            library: self.library.as_ref().map(start_library).transpose()?,
            database,
            scratch: Some(scratch),
            located: self.located.clone(),
            version: self.version.clone(),
            unembedded: None,
        }))
    }

    fn mismatched_vectors(&mut self, suspects: &[&str]) -> Result<Vec<String>> {
        let mut ids: Vec<String> = self.without_vectors()?.iter().map(i64::to_string).collect();
        ids.retain(|id| suspects.contains(&id.as_str()));
        Ok(ids)
    }

    fn residue(&mut self, texts: &[&str]) -> Result<Vec<bool>> {
        texts.iter().map(|text| self.database.has_deleted(text)).collect()
    }

    fn health(&mut self, k: usize) -> Result<IndexHealth> {
        let database = &self.database;
        Ok(IndexHealth {
            unembedded: self
                .unembedded
                .map_or_else(|| self.without_vectors().map(|ids| ids.len()), Ok)?,
            unindexed: database.missing_from("memories_fts_docsize", "id")?,
            inert_arms: activation::why_inert(database, k)?
                .map(|why| (ARMS[1].to_owned(), why))
                .into_iter()
                .collect(),
            ..IndexHealth::default()
        })
    }

    fn remedy(&self, code: &str) -> Option<String> {
        let remedy = match code {
            "keyword-search-empty" => {
                "It needs every word of a query, and has no setting: have the agent ask with a few key words."
            }
            "missing-from-index" => {
                "Rebuild the keyword index: INSERT INTO memories_fts(memories_fts) VALUES('rebuild')."
            }
            _ => return None,
        };
        Some(remedy.to_owned())
    }

    fn log(self: Box<Self>, searches: &[LoggedSearch<'_>]) -> Result<()> {
        let path =
            self.located.path.clone().filter(|_| !self.located.demo && self.scratch.is_none());
        // Let go of the snapshot first, so that it does not keep the write-ahead log from being folded in.
        drop(self);
        path.map_or(Ok(()), |path| {
            log::append(&path, searches)
                .with_context(|| format!("cannot add to retrieval_log in {}", path.display()))
        })
    }
}
