//! OpenClaw's search through our runner, and what only this adapter knows about its memories.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::rc::Rc;

use aho_corasick::AhoCorasick;
use anyhow::Result;
use serde::Deserialize;
use serde_json::{Map, Value, json};
use url::Url;

use super::notes::Survey;
use super::remedies::Advice;
use super::{faults, notes, pieces};
use crate::host::install::Install;
use crate::resources::Resources;
use crate::runner::Runner;
use crate::storage::sqlite;
use crate::store::{
    Adjustable, ArmSearch, IndexHealth, Memory, Note, Origin, ScratchSpec, SearchResults, Step,
    SystemInfo, Target, Trace,
};

use crate::{exit, http};

/// Where no query comes closer than this to any chunk, the two seem to come from different models.
const SUSPECT_COSINE: f64 = 0.3;
const SAMPLED_CHUNKS: usize = 3;
/// Where each search starts OpenClaw's command anew.
const SLOW_SEARCHES_A_MINUTE: usize = 8;

pub struct Session {
    pub runner: Runner,
    pub advice: Advice,
    /// With its state folder.
    pub install: Rc<(Install, PathBuf)>,
    pub resources: Rc<Resources>,
    is_fork: bool,
    notes: Option<Rc<[Note]>>,
}

/// The host that receives texts, unless it is this machine.
pub fn remote_host(host: Option<&str>, settings: &BTreeMap<String, Value>) -> Option<String> {
    let is_local =
        Url::parse(&format!("http://{}", host?)).is_ok_and(|url| http::is_loopback(&url));
    let is_passed_on =
        settings.get("model").and_then(Value::as_str).is_some_and(http::is_cloud_model);
    if is_local { is_passed_on.then(|| "ollama.com".to_owned()) } else { host.map(str::to_owned) }
}

fn describe(memory: &mut Memory) {
    let path = memory.path.as_deref().unwrap_or_default();
    memory.origin =
        if memory.id.starts_with("sessions:") { Origin::Conversation } else { notes::origin(path) };
    memory.created = notes::date_in_name(path);
    if memory.origin == Origin::Piece {
        memory.source = pieces::source_of(memory.text.expose()).map(str::to_owned);
        memory.created = memory.source.as_deref().and_then(notes::date_in_name);
    }
}

impl Session {
    pub fn new(
        mut runner: Runner,
        advice: Advice,
        install: Rc<(Install, PathBuf)>,
        resources: &Rc<Resources>,
    ) -> Self {
        let hello = &mut runner.hello;
        hello.remote_embeddings =
            remote_host(hello.extra["embedding_host"].as_str(), &hello.settings);
        Self { runner, advice, install, resources: resources.clone(), is_fork: false, notes: None }
    }

    pub fn folder(&self) -> &Path {
        Path::new(self.runner.hello.extra["workspace"].as_str().unwrap_or_default())
    }

    pub fn setting(&self, key: &str) -> &Value {
        self.runner.hello.settings.get(key).unwrap_or(&Value::Null)
    }

    pub fn survey(&mut self, settings: Option<&BTreeMap<String, Value>>) -> Result<Survey> {
        let request = json!({"op": "survey", "settings": settings.cloned().unwrap_or_default()});
        let survey: Survey = self.runner.ask(&request)?;
        match &survey.objection {
            Some(objection) => Err(exit::usage(format!(
                "OpenClaw {} rejects that setting ({objection}); docs/try.md lists those that it has",
                self.runner.hello.version
            ))),
            None => Ok(survey),
        }
    }

    pub fn all_notes(&mut self) -> Result<Rc<[Note]>> {
        if self.notes.is_none() {
            let survey = self.survey(None)?;
            let in_prompt = self.runner.hello.extra["prompt_characters"].as_u64();
            self.notes = Some(
                notes::read(self.folder(), &survey, self.setting("extraPaths"), in_prompt).into(),
            );
        }
        Ok(self.notes.clone().unwrap_or_default())
    }

    fn announce_wait(&self, searches: usize) {
        if self.runner.hello.extra["is_slow"] == true && searches > SLOW_SEARCHES_A_MINUTE {
            self.resources.progress.status(&format!(
                "This OpenClaw starts anew for each search, so the next {searches} take about {} \
                 minutes. --queries asks fewer.",
                searches.div_ceil(SLOW_SEARCHES_A_MINUTE)
            ));
        }
    }

    /// How many vectors are known not to fit, and whether the rest seem not to.
    fn vector_trouble(&mut self) -> Result<(usize, bool)> {
        #[derive(Deserialize)]
        struct Counted {
            misfits: usize,
            best_cosine: f64,
        }
        if !self.runner.can("vectors") {
            return Ok((0, false));
        }
        let Counted { misfits, best_cosine } = self.runner.ask(&json!({"op": "vectors"}))?;
        let is_suspect = misfits == 0 && best_cosine > -1.0 && best_cosine < SUSPECT_COSINE;
        // Notes go to a remote provider only with consent, which `check` asks for.
        if !is_suspect || self.runner.hello.remote_embeddings.is_some() {
            return Ok((misfits, is_suspect));
        }
        let mut ids = Vec::new();
        self.corpus(&mut |memory| ids.push(memory.id.clone()))?;
        let sample: Vec<_> = ids
            .iter()
            .step_by(ids.len().div_ceil(SAMPLED_CHUNKS).max(1))
            .map(|id| (None, id.as_str()))
            .collect();
        Ok((self.mismatched_vectors(&sample)?.len(), false))
    }
}

impl Target for Session {
    fn info(&self) -> SystemInfo {
        self.runner.info()
    }

    fn check(&mut self) -> Result<()> {
        let _loading = self.resources.progress.task("Opening the index", 0);
        self.runner.check()
    }

    fn search(&mut self, queries: &[&str], k: usize) -> Result<Vec<SearchResults>> {
        self.announce_wait(queries.len() * self.runner.hello.arms.len());
        let mut all = self.runner.search(queries, k)?;
        all.iter_mut().flat_map(|results| &mut results.lists).flatten().for_each(describe);
        Ok(all)
    }

    fn search_arm(&mut self, queries: &[&str], search: &ArmSearch<'_>) -> Result<Vec<Vec<Memory>>> {
        self.announce_wait(queries.len());
        let mut lists = self.runner.search_arm(queries, search)?;
        lists.iter_mut().flatten().for_each(describe);
        Ok(lists)
    }

    fn corpus(&mut self, visit: &mut dyn FnMut(&Memory)) -> Result<bool> {
        self.runner.corpus(&mut |memory| {
            let mut memory = memory.clone();
            describe(&mut memory);
            visit(&memory);
        })
    }

    fn fork(&mut self, changes: &ScratchSpec<'_>) -> Result<Box<dyn Target>> {
        let _indexing = self.resources.progress.task("Indexing a private copy", 0);
        let files = changes
            .files
            .iter()
            .map(|file| (file.path.clone(), json!(file.text.as_ref().map(|text| text.expose()))));
        let extra = [
            ("settings", json!(changes.settings)),
            ("files", files.collect::<Map<_, _>>().into()),
            ("with_unindexed", changes.with_unindexed.into()),
            ("progress", true.into()),
        ];
        let (mut runner, described) = self.runner.fill(
            changes,
            extra.into_iter().map(|(name, value)| (name.to_owned(), value)).collect(),
        )?;
        let hello = &mut runner.hello;
        (hello.arms, hello.default_k, hello.settings) = Deserialize::deserialize(json!([
            described["arms"],
            described["default_k"],
            described["settings"]
        ]))?;
        hello.extra["embedding_host"] = described["embedding_host"].clone();
        let fork = Self::new(runner, self.advice.clone(), self.install.clone(), &self.resources);
        Ok(Box::new(Self { is_fork: true, ..fork }))
    }

    fn notes(&mut self) -> Result<Option<Rc<[Note]>>> {
        (!self.is_fork).then(|| self.all_notes()).transpose()
    }

    fn trace(&mut self, query: &str, ids: &[String]) -> Result<Option<Trace>> {
        if !self.runner.can("trace") {
            return Ok(None);
        }
        let traced: Value = self.runner.ask(&json!({"op": "trace", "query": query, "ids": ids}))?;
        let arms = &self.runner.hello.arms;
        // Each with the arm that exists only if the step does.
        let steps = |steps: &[(&str, &'static str, &str)]| {
            let present = steps.iter().filter(|step| arms.iter().any(|arm| arm == step.2));
            let step = |&(field, name, _): &(&str, &'static str, &str)| Step {
                name,
                rank: traced[field]["rank"].as_u64().map(|rank| rank as usize),
                score: traced[field]["score"].as_f64(),
            };
            present.map(step).collect()
        };
        Ok(Some(Trace {
            legs: steps(&[
                ("vector", "by meaning", "vector-only"),
                ("keyword", "by keywords", "configured"),
            ]),
            stages: steps(&[
                ("merged", "together", "vector-only"),
                ("decayed", "after decay", "no-decay"),
                ("reordered", "after reordering", "no-mmr"),
            ]),
            threshold: self.setting("query.minScore").as_f64(),
        }))
    }

    fn mismatched_vectors(&mut self, suspects: &[(Option<&str>, &str)]) -> Result<Vec<String>> {
        if !self.runner.can("vectors") {
            return Ok(Vec::new());
        }
        let suspects: Vec<_> =
            suspects.iter().map(|(query, id)| json!({"query": query, "id": id})).collect();
        let reply: Value = self.runner.ask(&json!({"op": "vectors", "suspects": suspects}))?;
        Ok(Vec::deserialize(&reply["ids"])?)
    }

    /// Looks at the databases' bytes: the recall log quotes results, and free pages keep old rows.
    fn residue(&mut self, texts: &[&str]) -> Result<Vec<bool>> {
        let finder = AhoCorasick::builder().ascii_case_insensitive(true).build(texts)?;
        let index = PathBuf::from(self.runner.hello.store.clone().unwrap_or_default());
        let databases = [index, self.install.1.join("state").join("openclaw.sqlite")];
        let mut found = vec![false; texts.len()];
        for path in
            databases.iter().flat_map(|path| [path.clone(), sqlite::side_file(path, "-wal")])
        {
            let Ok(file) = std::fs::File::open(path) else { continue };
            for place in finder.stream_find_iter(file) {
                found[place?.pattern().as_usize()] = true;
            }
        }
        Ok(found)
    }

    fn adjustable(&mut self) -> Option<&mut dyn Adjustable> {
        (!self.is_fork).then_some(self)
    }

    fn health(&mut self, k: usize) -> Result<IndexHealth> {
        let mut health = self.runner.health(k)?;
        if self.runner.hello.extra["lacks_provider"] == true && self.setting("provider") == "none" {
            health.notes.push(self.advice.on_keywords_only());
        }
        if !self.is_fork {
            let (notes, (misfits, is_suspect)) = (self.all_notes()?, self.vector_trouble()?);
            health.faults = faults::find(self, &notes, misfits, is_suspect);
        }
        Ok(health)
    }

    fn remedy(&self, code: &str) -> Option<String> {
        self.advice.remedy(code)
    }
}
