//! One snapshot of a TinkerClaw store, with the engine that searches it.

use std::collections::HashMap;

use anyhow::{Context as _, Result, bail};

use super::database::Database;
use super::{ARMS, Engine, Located, activation, build, embeddings, log, replica};
use crate::run::Run;
use crate::scratch::Scratch;
use crate::sqlite::Reader;
use crate::target::runner::Runner;
use crate::target::{About, Answer, Diagnosis, Fill, Memory, Target};
use crate::ui;

pub struct Session {
    /// The user's own library. Without it, the replica searches.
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
        let home = &located.context.home;
        let (database, scratch) = match &located.path {
            Some(path) => {
                let database = Database { reader: Reader::snapshot(path, home)?, planted: HashMap::new() };
                database.check_layout(path)?;
                (database, None)
            }
            None => {
                let scratch = Scratch::new(home)?;
                (build::scratch_store(&scratch, None, &[], &located.context)?, Some(scratch))
            }
        };
        let version = located.workspace.library_version().filter(|_| !located.demo);
        let mut session = Self { library: None, database, scratch, located, version, unembedded: None };
        session.library = session.choose_engine()?;
        Ok(session)
    }

    fn choose_engine(&self) -> Result<Option<Runner>> {
        let Located { workspace, engine, context, .. } = &self.located;
        let start = || {
            if !workspace.library().is_dir() {
                bail!("the memory library is not in {}", workspace.library().display());
            }
            workspace.start_library(&self.database.reader, context)
        };
        match engine {
            Engine::Replica => Ok(None),
            Engine::Live => start().map(Some).context("the live engine cannot run (--engine replica needs no library)"),
            Engine::Either => Ok(start()
                .map_err(|why| ui::status(format!("Using our replica of TinkerClaw's ranking: {why:#}.")))
                .ok()),
        }
    }
}

impl Target for Session {
    fn about(&self) -> About {
        About {
            engine: if self.library.is_some() { "live" } else { "replica" },
            version: self.version.clone(),
            can_fill: true,
            ..About::live(ARMS.map(str::to_owned).into())
        }
    }

    fn check(&mut self) -> Result<()> {
        if self.library.is_some() { Ok(()) } else { embeddings::check_model(&self.database, &self.located.context) }
    }

    fn search(&mut self, queries: &[&str], k: usize) -> Result<Vec<Answer>> {
        let Some(library) = &mut self.library else {
            let vectors = embeddings::query_vectors(queries, &self.located.context)?;
            let (answers, unembedded) = replica::search(&self.database, queries, &vectors, k)?;
            self.unembedded = Some(unembedded);
            self.located.context.cache.save()?;
            return Ok(answers);
        };
        let mut answers = library.search(queries, k)?;
        // The library knows neither which rows are summaries nor what planted ones are called.
        for hit in answers.iter_mut().flat_map(|answer| &mut answer.lists).flatten() {
            let stored = hit.id.parse().ok().map(|id| self.database.memory(id)).transpose()?.flatten();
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

    fn fill(&mut self, fill: &Fill<'_>) -> Result<()> {
        let context = &self.located.context;
        if fill.keep && self.library.is_some() {
            embeddings::check_model(&self.database, context)
                .context("probes are embedded with all-MiniLM-L6-v2, whichever engine searches")?;
        }
        let scratch = Scratch::new(&context.home)?;
        self.database =
            build::scratch_store(&scratch, fill.keep.then_some(&self.database.reader), fill.memories, context)?;
        self.scratch = Some(scratch);
        if self.library.take().is_some() {
            self.library = Some(self.located.workspace.start_library(&self.database.reader, context)?);
        }
        Ok(())
    }

    fn diagnose(&mut self, k: usize) -> Result<Diagnosis> {
        let database = &self.database;
        Ok(Diagnosis {
            unembedded: self.unembedded.map_or_else(|| database.missing_from("memories_vec", "memory_id"), Ok)?,
            unindexed: database.missing_from("memories_fts_docsize", "id")?,
            inert_arms: activation::why_inert(database, k)?.map(|why| (ARMS[1].to_owned(), why)).into_iter().collect(),
            ..Diagnosis::default()
        })
    }

    fn remedy(&self, code: &str) -> Option<String> {
        let remedy = match code {
            "keyword-search-empty" => {
                "It needs every word, and has no setting: have the agent ask with a few key words, or change the library's \
                 `recall` to join them with OR."
            }
            "crowding-summaries" => {
                "TinkerClaw has no setting for this. Have the agent ask for more results and drop those whose source is \
                 `hierarchy` or `consolidation`, or stop building the hierarchy."
            }
            "inert-ablation" => {
                "Credit activation with nothing here. It takes a causal edge with a weight above 1.12, or a semantic one \
                 above 1.67, to change a result."
            }
            "missing-vectors" => "Start the library's embedding server, then store those memories again.",
            "missing-from-index" => {
                "Rebuild the keyword index: INSERT INTO memories_fts(memories_fts) VALUES('rebuild')."
            }
            _ => return None,
        };
        Some(remedy.to_owned())
    }

    fn log(self: Box<Self>, run: &Run) -> Result<()> {
        let path = self.located.path.clone().filter(|_| !self.located.demo && self.scratch.is_none());
        // Let go of the snapshot first, so that it does not keep the write-ahead log from being folded in.
        drop(self);
        path.map_or(Ok(()), |path| {
            log::append(&path, run).with_context(|| format!("cannot add to retrieval_log in {}", path.display()))
        })
    }
}
