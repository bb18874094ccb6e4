//! Any memory system behind the runner protocol: the user's own runner, and those that we bundle.

pub mod process;
pub mod protocol;

use std::cell::RefCell;
use std::collections::HashSet;
use std::hash::{BuildHasher, RandomState};
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::rc::Rc;
use std::time::{Duration, Instant};

use anyhow::{Context as _, Result, anyhow, ensure};
use include_dir::Dir;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

use crate::exit;
use crate::privacy::MemoryText;
use crate::record::Finding;
use crate::resources::Resources;
use crate::storage::files;
use crate::storage::scratch::Scratch;
use crate::store::{
    ArmSearch, ByteBudget, IndexHealth, Memory, Period, ScratchSpec, SearchResults, Store,
    StoreLocation, StoreStats, SystemInfo, Target,
};
use process::Process;
use protocol::{Condition, Hello, Page, Refusal, Results};

/// For a system that selects a set, and not a top k.
const MOST_IN_A_SET: usize = 1_000;

/// A system's own remedy for an error code or a finding's code.
pub type Remedies = Rc<dyn Fn(&str) -> Option<String>>;

/// The process that a runner shares with its forks. The process addresses one store at a time.
struct Channel {
    // Fields drop in order: the process must be gone before its folders are removed.
    process: Process,
    command: Command,
    /// The scratch store that the process addresses. None for the user's store.
    store: Option<Scratch>,
    scripts: Option<Scratch>,
}

impl Channel {
    /// A bundled runner's command holds only the names of scratch folders, which differ every time.
    fn identity(&self) -> Option<String> {
        self.scripts.is_none().then(|| format!("{:?}", self.command))
    }
}

pub struct Runner {
    channel: Rc<RefCell<Channel>>,
    /// In a fork, the folder of its scratch store.
    scratch: Option<PathBuf>,
    pub hello: Hello,
    remedies: Remedies,
    /// Faults that the system's adapter found by itself.
    pub faults: Vec<Finding>,
    resources: Rc<Resources>,
    condition: Condition,
    /// Listed once, so that both passes of the baselines see the same memories.
    corpus: Option<Vec<Memory>>,
}

fn timeout(operation: &str) -> Result<Duration> {
    const SETTING: &str = "OPENCLAW_BENCH_RUNNER_TIMEOUT";
    let seconds = match std::env::var(SETTING) {
        Ok(seconds) => seconds
            .parse()
            .map_err(|_| exit::usage(format!("{SETTING} must be a whole number of seconds")))?,
        Err(_) if operation == "fill" => 3600,
        Err(_) => 120,
    };
    Ok(Duration::from_secs(seconds))
}

fn ask<T: DeserializeOwned>(
    process: &mut Process,
    remedies: &Remedies,
    request: &Value,
) -> Result<T> {
    let operation = request["op"].as_str().unwrap_or_default();
    let reply =
        process.exchange(request, timeout(operation)?).and_then(|line| protocol::parse(&line));
    reply.map_err(|error| {
        match error
            .downcast_ref::<Refusal>()
            .and_then(|refusal| Some((refusal.cause, remedies(refusal.code)?)))
        {
            Some((cause, remedy)) => anyhow!("{cause}; {remedy}"),
            None => error.context(format!("the runner failed on `{operation}`")),
        }
    })
}

fn greet(process: &mut Process, remedies: &Remedies) -> Result<Hello> {
    let hello: Hello =
        ask(process, remedies, &json!({"op": "hello", "protocol": protocol::VERSION}))?;
    hello.check().context("the runner failed on `hello`")?;
    Ok(hello)
}

impl Runner {
    /// `scripts` holds a bundled runner's files, and is kept until the runner ends.
    pub fn start(
        mut command: Command,
        scripts: Option<Scratch>,
        remedies: Remedies,
        resources: &Rc<Resources>,
    ) -> Result<Self> {
        let mut process = Process::start(&mut command, &resources.progress)?;
        let hello = greet(&mut process, &remedies)?;
        let channel = Rc::new(RefCell::new(Channel { process, command, store: None, scripts }));
        Ok(Self::on(channel, hello, remedies, resources))
    }

    fn on(
        channel: Rc<RefCell<Channel>>,
        hello: Hello,
        remedies: Remedies,
        resources: &Rc<Resources>,
    ) -> Self {
        Self {
            channel,
            scratch: None,
            hello,
            remedies,
            faults: Vec::new(),
            resources: resources.clone(),
            condition: Condition::default(),
            corpus: None,
        }
    }

    /// Unpacks `scripts` into `folder`, and returns the command that runs `entry` with `options`.
    /// `entry` is the script's path under `src/`, so that the relative import of `serve.mjs` works in `folder`.
    pub fn bundled(
        interpreter: &Path,
        folder: &Scratch,
        (scripts, entry): (&Dir<'_>, &str),
        options: &Value,
    ) -> Result<Command> {
        let entry = folder.path().join(entry);
        for script in scripts.files() {
            files::write(&entry.with_file_name(script.path()), script.contents())?;
        }
        let serve = folder.path().join("runner/scripts/serve.mjs");
        files::write(&serve, include_str!("scripts/serve.mjs"))?;
        let mut command = Command::new(interpreter);
        command.arg(entry).arg(options.to_string());
        Ok(command)
    }

    fn ask<T: DeserializeOwned>(&mut self, request: &Value) -> Result<T> {
        let channel = &mut *self.channel.borrow_mut();
        if channel.store.as_ref().map(Scratch::path) != self.scratch.as_deref() {
            ensure!(
                self.scratch.is_none(),
                "a scratch store was used after the next one was built"
            );
            // The protocol has no way back to the user's store but to start again.
            channel.process = Process::start(&mut channel.command, &self.resources.progress)?;
            channel.store = None;
            greet(&mut channel.process, &self.remedies)?;
        }
        ask(&mut channel.process, &self.remedies, request)
    }

    /// One list for each of `arms`, which are positions in the runner's own list of arms.
    fn search_arms(
        &mut self,
        queries: &[&str],
        arms: Range<usize>,
        k: usize,
    ) -> Result<Vec<SearchResults>> {
        let bar = self.resources.progress.task("Searching", queries.len());
        let (mut all, mut budget) = (Vec::new(), ByteBudget::default());
        for query in bar.wrap_iter(queries.iter()) {
            let mut found = SearchResults { lists: Vec::new(), latency_ms: None };
            for arm in arms.clone() {
                let request =
                    json!({"op": "search", "arm": self.hello.arms[arm], "query": query, "k": k});
                let started = Instant::now();
                let Results { results } = self.ask(&request)?;
                // The first search pays for loading the system, which an agent pays once.
                if arm == 0 && !all.is_empty() {
                    found.latency_ms = Some(started.elapsed().as_secs_f64() * 1000.0);
                }
                ensure!(
                    !self.hello.returns_set || results.len() <= MOST_IN_A_SET,
                    "the runner selected {} memories for one query, and the limit is {MOST_IN_A_SET}",
                    results.len()
                );
                let list: Vec<_> =
                    results.into_iter().take(MOST_IN_A_SET).map(Memory::from).collect();
                budget.spend(&list)?;
                found.lists.push(list);
            }
            all.push(found);
        }
        let silence = self.channel.borrow_mut().process.expect_silence(Duration::from_millis(10));
        silence.context("the runner failed on `search`").map(|()| all)
    }

    fn can(&self, operation: &str) -> bool {
        self.hello.capabilities.iter().any(|capability| capability == operation)
    }

    fn list(&mut self) -> Result<Vec<Memory>> {
        let (mut memories, mut cursor) = (Vec::new(), Value::Null);
        let (mut budget, mut cursors, hasher) =
            (ByteBudget::default(), HashSet::new(), RandomState::new());
        loop {
            let page: Page = self.ask(&json!({"op": "corpus", "cursor": cursor}))?;
            let listed = memories.len();
            memories.extend(page.memories.into_iter().map(Memory::from));
            budget.spend(&memories[listed..])?;
            cursor = page.next;
            if cursor.is_null() {
                return Ok(join_chunks(memories));
            }
            ensure!(
                cursors.insert(hasher.hash_one(cursor.to_string())),
                "the runner's corpus never ends; give a null `next` on the last page"
            );
        }
    }
}

/// The chunks of one planted memory share its id, and count as the whole.
fn join_chunks(mut memories: Vec<Memory>) -> Vec<Memory> {
    for chunks in memories.chunk_by_mut(|a, b| a.id == b.id).filter(|chunks| chunks.len() > 1) {
        let texts: Vec<_> = chunks.iter().map(|chunk| chunk.text.expose()).collect();
        chunks[0].text = MemoryText::new(texts.join("\n"));
    }
    let mut ids = HashSet::new();
    memories.retain(|memory| ids.insert(memory.id.clone()));
    memories
}

impl Store for Runner {
    fn location(&self) -> StoreLocation {
        StoreLocation::new(&self.hello.system, self.hello.store.clone().unwrap_or_default())
    }

    fn statistics(&mut self, _: &Period, _: bool) -> Result<StoreStats> {
        let mut memory_stats = Value::Null;
        if self.can("statistics") {
            memory_stats = self.ask::<Value>(&json!({"op": "statistics"}))?["statistics"].take();
        } else if self.can("corpus") {
            memory_stats = json!({"memories": {"total_active": self.list()?.len()}});
        }
        Ok(StoreStats {
            version: Some(self.hello.version.clone()),
            memory_stats,
            ..StoreStats::default()
        })
    }

    fn open(self: Box<Self>) -> Result<Box<dyn Target>> {
        Ok(self)
    }
}

impl Target for Runner {
    fn info(&self) -> SystemInfo {
        SystemInfo {
            version: Some(self.hello.version.clone()),
            settings: self.hello.settings.clone(),
            default_k: self.hello.default_k.filter(|&k| k > 0),
            identity: format!("{:?}", (self.channel.borrow().identity(), &self.hello.capabilities)),
            returns_set: self.hello.returns_set,
            can_fork: self.can("fill"),
            remote_embeddings: self
                .hello
                .remote_embeddings
                .as_deref()
                .map(|host| crate::text::format::shorten(host, 100)),
            ..SystemInfo::live(self.hello.arms.clone())
        }
    }

    fn require_usable_index(&mut self) -> Result<()> {
        if self.can("check") {
            self.condition = self.ask(&json!({"op": "check"}))?;
        }
        if self.condition.stale {
            let remedy =
                (self.remedies)("index-stale").unwrap_or_else(|| "bring it up to date".to_owned());
            self.resources.progress.warn(&format!(
                "the index is stale: notes have changed since it was built, and are measured as it has them; {remedy}"
            ));
        }
        Ok(())
    }

    fn search(&mut self, queries: &[&str], k: usize) -> Result<Vec<SearchResults>> {
        self.search_arms(queries, 0..self.hello.arms.len(), k)
    }

    fn search_arm(&mut self, queries: &[&str], search: &ArmSearch<'_>) -> Result<Vec<Vec<Memory>>> {
        let all = self.search_arms(queries, search.arm..search.arm + 1, search.k)?;
        Ok(all.into_iter().flat_map(|results| results.lists).collect())
    }

    fn corpus(&mut self, visit: &mut dyn FnMut(&Memory)) -> Result<bool> {
        if self.corpus.is_none() && self.can("corpus") {
            self.corpus = Some(self.list()?);
        }
        self.corpus.iter().flatten().for_each(visit);
        Ok(self.corpus.is_some())
    }

    fn fork(&mut self, changes: &ScratchSpec<'_>) -> Result<Box<dyn Target>> {
        let store = Scratch::new(&self.resources.home)?;
        let without_nulls = |mut value: Value| {
            value
                .as_object_mut()
                .into_iter()
                .for_each(|fields| fields.retain(|_, field| !field.is_null()));
            value
        };
        let memories = changes.memories.iter().map(|planted| {
            without_nulls(json!({
                "id": planted.id, "text": planted.text.expose(), "age_days": planted.age_days,
                "native": planted.native,
            }))
        });
        let request = without_nulls(json!({
            "op": "fill", "dir": store.path().to_string_lossy(), "keep": changes.keep,
            "memories": memories.collect::<Vec<_>>(), "options": changes.options,
        }));
        let mut fork = Self {
            scratch: Some(store.path().to_owned()),
            ..Self::on(
                self.channel.clone(),
                self.hello.clone(),
                self.remedies.clone(),
                &self.resources,
            )
        };
        // The old store must outlive the request, and the channel owns the new store even if that fails.
        let _old = self.channel.borrow_mut().store.replace(store);
        fork.ask::<Value>(&request)?;
        Ok(Box::new(fork))
    }

    fn health(&mut self, _: usize) -> Result<IndexHealth> {
        let Condition { stale, unembedded, unindexed } = self.condition;
        Ok(IndexHealth {
            stale,
            unembedded,
            unindexed,
            faults: self.faults.clone(),
            ..IndexHealth::default()
        })
    }

    fn remedy(&self, code: &str) -> Option<String> {
        (self.remedies)(code)
    }
}
