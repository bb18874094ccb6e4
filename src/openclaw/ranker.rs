//! OpenClaw for `rate`: ranked lists from its search manager in the private copy, with one part of the
//! ranking switched off at a time.

use std::collections::HashMap;
use std::rc::Rc;

use anyhow::Result;
use jiff::{SignedDuration, Timestamp};
use serde_json::Value;

use super::contents::{self, Contents};
use super::copy::{Source, TEST_QUERY, WorkspaceFile};
use super::manager::{CONFIGURED, List, Manager};
use super::{Agent, StateCopy};
use crate::questions::Planted;
use crate::record::Caveat;
use crate::store::consent::IndexConsent;
use crate::store::{
    ArmSearch, IndexHealth, Memory, Note, ScratchSpec, SearchResults, SystemInfo, Target,
};

const SAMPLED_CHUNKS: usize = 3;
/// Where no query comes closer than this to any chunk, the two seem to come from different models.
const SUSPECT_COSINE: f64 = 0.3;

pub struct Ranker {
    // Fields drop in order: the process must be gone before its folder is removed.
    manager: Manager,
    copy: StateCopy,
    contents: Contents,
    /// In a scratch store, the id of each planted memory, by its path.
    planted: Option<HashMap<String, String>>,
    /// The closest that any query has come to any chunk.
    best_cosine: f64,
}

/// One note for each memory. Only a date in its name makes a note fade, and the rest of the name holds
/// no letter or digit, since OpenClaw boosts a path that matches the query.
pub fn planted_files(agent: &Agent, memories: &[Planted]) -> Vec<WorkspaceFile> {
    let file = |(position, memory): (usize, &Planted)| {
        let digits = std::iter::successors(Some(position), |rest| (*rest >= 4).then(|| rest / 4));
        let name: String = digits.map(|rest| ['+', '=', '~', '@'][rest % 4]).collect();
        let day = memory
            .age_days
            .map(|age| Timestamp::now() - SignedDuration::from_hours(24 * i64::from(age)));
        let path = match day.map(|day| day.strftime("%Y-%m-%d")) {
            None => format!("memory/{name}.md"),
            // In older releases, a note fades only if its path ends in `memory/<date>.md`.
            Some(day) if agent.has_old_settings => format!("memory/{name}/memory/{day}.md"),
            Some(day) => format!("memory/{day}-{name}.md"),
        };
        WorkspaceFile { path, text: memory.text.clone(), mode: 0o600, is_invented: true }
    };
    memories.iter().enumerate().map(file).collect()
}

impl Ranker {
    fn start(mut copy: StateCopy, planted: Option<HashMap<String, String>>) -> Result<Self> {
        let manager =
            Manager::start(&mut copy, planted.as_ref().map(|_| IndexConsent::default()).as_ref())?;
        let mut ranker =
            Self { manager, contents: Contents::of(&copy)?, copy, planted, best_cosine: -1.0 };
        let wide = ranker.manager.search_wide(TEST_QUERY);
        ranker.contents.judge_test_search(&ranker.copy, wide)?;
        Ok(ranker)
    }

    pub fn of(agent: &Agent) -> Result<Self> {
        let ranker = StateCopy::of(agent).and_then(|copy| Self::start(copy, None));
        ranker.map_err(|error| agent.advice().on(error))
    }

    fn named(&self, memory: Memory) -> Memory {
        match self.planted.as_ref().and_then(|planted| planted.get(memory.note_name())) {
            Some(id) => Memory { id: id.clone(), path: None, ..memory },
            None => memory,
        }
    }

    fn search_arms(
        &mut self,
        queries: &[&str],
        arms: &[Value],
        k: usize,
    ) -> Result<Vec<SearchResults>> {
        let bar = self.copy.agent.resources.progress.task("Searching", queries.len());
        let mut all = Vec::new();
        for query in bar.wrap_iter(queries.iter()) {
            let lists = self.manager.search(query, arms, k)?;
            let scores =
                lists.iter().flat_map(|list| &list.results).filter_map(|hit| hit.vector_score);
            self.best_cosine = scores.fold(self.best_cosine, f64::max);
            let memories = |list: &List| {
                list.results
                    .iter()
                    .map(|hit| self.named(self.contents.chunks.expand(hit)))
                    .collect()
            };
            let latency_ms = lists.first().map(|list| list.milliseconds);
            all.push(SearchResults { lists: lists.iter().map(memories).collect(), latency_ms });
        }
        self.contents.require_same_provider(&self.copy, &self.manager.search_wide(TEST_QUERY)?)?;
        Ok(all)
    }
}

fn fork(agent: &Agent, spec: &ScratchSpec<'_>) -> Result<Box<dyn Target>> {
    let files = planted_files(agent, spec.memories);
    let ids = files
        .iter()
        .zip(spec.memories)
        .map(|(file, memory)| (file.path.clone(), memory.id.clone()));
    let copy = StateCopy::new(agent, spec.keep.then(|| Source::owners(agent)).as_ref(), &files);
    let ranker = copy.and_then(|copy| Ranker::start(copy, Some(ids.collect())));
    Ok(Box::new(ranker.map_err(|error| agent.advice().on(error))?))
}

impl Target for Ranker {
    fn info(&self) -> SystemInfo {
        let arms = self.manager.arms.iter().map(|arm| arm.0.to_owned()).collect();
        SystemInfo { can_fork: true, ..self.contents.info(&self.copy, arms) }
    }

    fn require_usable_index(&mut self) -> Result<()> {
        self.planted.is_none().then(|| self.contents.warn_if_stale(&self.copy));
        Ok(())
    }

    fn search(&mut self, queries: &[&str], k: usize) -> Result<Vec<SearchResults>> {
        let arms: Vec<_> = self.manager.arms.iter().map(|arm| arm.1.clone()).collect();
        self.search_arms(queries, &arms, k).map_err(|error| self.copy.agent.advice().on(error))
    }

    fn search_arm(&mut self, queries: &[&str], search: &ArmSearch<'_>) -> Result<Vec<Vec<Memory>>> {
        let all = self.search_arms(queries, &[self.manager.arms[search.arm].1.clone()], search.k);
        Ok(all
            .map_err(|error| self.copy.agent.advice().on(error))?
            .into_iter()
            .flat_map(|own| own.lists)
            .collect())
    }

    fn corpus(&mut self, visit: &mut dyn FnMut(&Memory)) -> Result<bool> {
        // The chunks of one planted memory share its id, and count as the whole.
        let named: Vec<_> =
            self.contents.chunks.all.iter().map(|chunk| self.named(chunk.clone())).collect();
        for chunks in named.chunk_by(|first, next| first.id == next.id) {
            let texts: Vec<_> = chunks.iter().map(|chunk| chunk.text.expose()).collect();
            visit(&Memory {
                text: crate::privacy::MemoryText::new(texts.join("\n")),
                ..chunks[0].clone()
            });
        }
        Ok(true)
    }

    fn fork(&mut self, spec: &ScratchSpec<'_>) -> Result<Box<dyn Target>> {
        fork(&self.copy.agent, spec)
    }

    fn notes(&mut self) -> Result<Option<Rc<[Note]>>> {
        Ok(self.planted.is_none().then(|| self.contents.notes.clone()))
    }

    fn residue(&mut self, texts: &[&str]) -> Result<Vec<bool>> {
        contents::residue(&self.copy.agent, texts)
    }

    fn health(&mut self, _: usize) -> Result<IndexHealth> {
        if self.planted.is_some() {
            return Ok(IndexHealth::default());
        }
        let Self { manager, copy, contents, .. } = self;
        let is_suspect = copy.provider.embeds() && self.best_cosine < SUSPECT_COSINE;
        // Text of the notes goes to a remote provider only with consent, which `check` asks for.
        let may_test = is_suspect && copy.provider.remote_host.is_none();
        let sample = contents
            .chunks
            .all
            .iter()
            .step_by(contents.chunks.all.len().div_ceil(SAMPLED_CHUNKS).max(1));
        let ids: Vec<_> = sample.filter(|_| may_test).map(|chunk| chunk.id.as_str()).collect();
        let search = |texts: &[&str]| texts.iter().map(|text| manager.search_wide(text)).collect();
        let mut health =
            contents.health(copy, contents.mismatched_vectors(copy, &ids, search)?.len());
        if is_suspect && !may_test {
            let check = copy.agent.advice().bench("check");
            let message = format!(
                "No query comes near any note by meaning, so the stored vectors may be of another model. {check} tests that."
            );
            health.notes.push(Caveat::new("vectors-suspect", message));
        }
        if manager.lacks_arms {
            let message = format!(
                "OpenClaw {} is newer than we know, so the arms that switch off decay, diversity or keywords are left out.",
                copy.agent.version
            );
            health.notes.push(Caveat::new("arms-left-out", message));
        }
        if copy.agent.has_passages() {
            let message = "These are the lists of OpenClaw's own search. The agent reads the passages of keep-old-notes instead, which `check` measures.";
            health.notes.push(Caveat::new("passages-not-rated", message));
        }
        Ok(health)
    }

    fn remedy(&self, code: &str) -> Option<String> {
        self.copy.agent.advice().remedy(code)
    }
}

/// For a data set, which needs OpenClaw and its provider, and no index of the owner's.
pub struct ScratchOnly(pub Agent);

impl Target for ScratchOnly {
    fn info(&self) -> SystemInfo {
        let (version, remote_embeddings) =
            (Some(self.0.version.clone()), self.0.provider().remote_host);
        let settings = self.0.search_settings().recorded();
        SystemInfo {
            version,
            remote_embeddings,
            settings,
            can_fork: true,
            ..SystemInfo::live(vec![CONFIGURED.into()])
        }
    }

    fn search(&mut self, queries: &[&str], k: usize) -> Result<Vec<SearchResults>> {
        Ranker::of(&self.0)?.search(queries, k)
    }

    fn corpus(&mut self, _: &mut dyn FnMut(&Memory)) -> Result<bool> {
        Ok(false)
    }

    fn fork(&mut self, spec: &ScratchSpec<'_>) -> Result<Box<dyn Target>> {
        fork(&self.0, spec)
    }
}
