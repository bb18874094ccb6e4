//! OpenClaw for `rate`: ranked lists from its search manager in the private copy, with one part of the
//! ranking switched off at a time. A plugin in the memory slot is searched this way too.

use std::collections::HashMap;
use std::rc::Rc;

use anyhow::{Context, Result, ensure};
use jiff::{SignedDuration, Timestamp};
use serde::Deserialize;
use serde_json::{Value, json};

use super::contents::{self, Contents};
use super::copy::{Source, TEST_QUERY, WorkspaceFile};
use super::hits::Hit;
use super::script::Script;
use super::{Agent, StateCopy, notes, plugins};
use crate::questions::Planted;
use crate::record::Caveat;
use crate::store::consent::IndexConsent;
use crate::store::{
    ArmSearch, ConversationReview, IndexHealth, Memory, Note, ScratchSpec, SearchResults,
    SystemInfo, Target,
};
use crate::text::format;

const CONFIGURED: &str = "configured";
/// Both legs' candidates together.
pub const EVERY_CANDIDATE: usize = 400;
const SAMPLED_CHUNKS: usize = 3;
/// Where no query comes closer than this to any chunk, the two seem to come from different models.
const SUSPECT_COSINE: f64 = 0.3;

#[derive(Deserialize)]
struct List {
    results: Vec<Hit>,
    milliseconds: f64,
}

/// OpenClaw's search manager, in a process of its own.
struct Manager {
    // Fields drop in order: the process must be gone before its folder is removed.
    script: Script,
    /// Each arm's name, and what the script is to do for it.
    arms: Vec<(&'static str, Value)>,
    lacks_arms: bool,
}

impl Manager {
    /// With `indexing`, the copy's index is brought up to date first.
    fn start(copy: &mut StateCopy, indexing: Option<&IndexConsent>) -> Result<Self> {
        let agent = copy.agent.clone();
        let _starting =
            agent.resources.progress.task("Starting OpenClaw's search in a private copy", 0);
        copy.keep_only_consented(indexing.unwrap_or(&IndexConsent::default()))?;
        let mut script = Script::start(&agent, copy.node(), &copy.scripts.join("ranking.mjs"))?;
        if indexing.is_some() {
            let _indexing = agent.resources.progress.task("Indexing", 0);
            let workspace = copy.workspace.to_string_lossy();
            script.ask(&json!({"op": "index", "agentId": agent.id, "workspace": workspace}))?;
        }
        let hybrid = script.ask(&json!({"op": "open", "agentId": agent.id}))?["hybrid"].take();
        let is_hybrid =
            copy.provider.embeds() && agent.search_settings().at("query.hybrid.enabled") == true;
        let is_on = |part: &str| hybrid[part]["enabled"] == true;
        // One leg alone scores on another scale, for which the threshold was not meant.
        let arms = [
            (CONFIGURED, true, json!({})),
            ("no-decay", is_on("temporalDecay"), json!({"without": "temporalDecay"})),
            ("no-mmr", is_hybrid && is_on("mmr"), json!({"without": "mmr"})),
            (
                "no-threshold",
                agent.search_settings().threshold() > 0.0,
                json!({"options": {"minScore": 0}}),
            ),
            (
                "vector-only",
                is_hybrid && hybrid["enabled"] == true,
                json!({"without": "hybrid", "options": {"minScore": 0}}),
            ),
            (
                "keyword-only",
                is_hybrid && !agent.has_old_settings,
                json!({"options": {"lexicalOnly": true, "minScore": 0}}),
            ),
        ];
        let arms = arms.into_iter().filter(|arm| arm.1).map(|arm| (arm.0, arm.2)).collect();
        Ok(Self { script, arms, lacks_arms: hybrid.is_null() })
    }

    fn search(&mut self, query: &str, arms: &[Value], k: usize) -> Result<Vec<List>> {
        let mut arms = arms.to_vec();
        arms.iter_mut().for_each(|arm| arm["options"]["maxResults"] = k.into());
        let reply = self.script.ask(&json!({"op": "search", "query": query, "arms": arms}))?;
        Vec::deserialize(&reply["lists"])
            .ok()
            .context("OpenClaw's search results have a form that we do not know")
    }

    fn search_wide(&mut self, query: &str) -> Result<Vec<Hit>> {
        let lists = self.search(query, &[json!({"options": {"minScore": 0}})], EVERY_CANDIDATE)?;
        Ok(lists.into_iter().flat_map(|list| list.results).collect())
    }
}

pub struct Ranker {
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
        self.contents.require_vector_scores(&self.copy, &self.manager.search_wide(TEST_QUERY)?)?;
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

/// Another plugin in the memory slot, which cannot list its memories.
pub struct SlotPlugin {
    manager: Manager,
    copy: StateCopy,
    id: String,
    has_answered: bool,
}

impl SlotPlugin {
    pub fn of(agent: &Agent, id: &str) -> Result<Self> {
        let hosts =
            plugins::remote_hosts(&agent.substituted(&agent.at("plugins.entries")[id]["config"]));
        let mut copy = StateCopy::new(agent, None, &[])?;
        copy.provider.connects_to = hosts.is_empty().then(Vec::new);
        copy.provider.remote_host = (!hosts.is_empty()).then(|| hosts.join(", "));
        // Such a plugin may embed the notes as it searches, so they are there only if none can leave.
        if hosts.is_empty() {
            copy.copy_notes()?;
        }
        let id = format::shorten(&format::printable(id), 100);
        let manager = Manager::start(&mut copy, None).map_err(|error| agent.advice().on(error));
        let manager = manager.with_context(|| format!("the agent's memory is the plugin {id}"))?;
        Ok(Self { manager, copy, id, has_answered: false })
    }
}

impl Target for SlotPlugin {
    fn info(&self) -> SystemInfo {
        let agent = &self.copy.agent;
        SystemInfo {
            version: Some(agent.version.clone()),
            agent: Some(agent.id.clone()),
            invocation: agent.advice().invocation(),
            default_k: Some(agent.search_settings().result_count()),
            settings: [("plugins.slots.memory".to_owned(), self.id.clone().into())].into(),
            remote_embeddings: self.copy.provider.remote_host.clone(),
            ..SystemInfo::live(vec![CONFIGURED.into()])
        }
    }

    fn search(&mut self, queries: &[&str], k: usize) -> Result<Vec<SearchResults>> {
        let memory = |hit: &Hit| match hit.path.as_str() {
            "" => Memory::new(&notes::hash(&hit.snippet)[..16], hit.snippet.clone()),
            path if hit.start_line == 0 => Memory { id: path.to_owned(), ..notes::memory_of(hit) },
            _ => notes::memory_of(hit),
        };
        let mut all = Vec::new();
        for query in queries {
            let lists = self.manager.search(query, &[json!({})], k).with_context(|| {
                format!(
                    "the plugin {} failed. If its settings name no remote host, it may reach none",
                    self.id
                )
            })?;
            self.has_answered |= lists.iter().any(|list| !list.results.is_empty());
            let latency_ms = lists.first().map(|list| list.milliseconds);
            let lists =
                lists.iter().map(|list| list.results.iter().map(memory).collect()).collect();
            all.push(SearchResults { lists, latency_ms });
        }
        // A score of zero might be that of an empty copy.
        ensure!(
            self.has_answered || queries.is_empty(),
            "the plugin {} found nothing for any query, so the copy may lack its store. Name the store's \
             path in the plugin's settings, or measure it with --runner (docs/runner-protocol.md)",
            self.id
        );
        Ok(all)
    }

    fn corpus(&mut self, _: &mut dyn FnMut(&Memory)) -> Result<bool> {
        Ok(false)
    }

    fn conversations(&self) -> Option<ConversationReview> {
        Some(self.copy.agent.conversations())
    }

    fn health(&mut self, _: usize) -> Result<IndexHealth> {
        let without_notes = match self.copy.provider.remote_host {
            Some(_) => " The copy has no workspace notes, since the plugin might send them on.",
            None => "",
        };
        let message = format!(
            "The memory is the plugin {}. Its search was called on a copy of its store, outside an agent turn.{without_notes}",
            self.id
        );
        Ok(IndexHealth {
            notes: vec![Caveat::new("memory-plugin", message)],
            ..IndexHealth::default()
        })
    }
}
