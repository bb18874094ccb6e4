//! Any memory system behind the runner protocol. OpenClaw, Memrok and TinkerClaw's library use it too.

mod process;
pub mod protocol;

use std::collections::HashSet;
use std::path::Path;
use std::process::Command;
use std::rc::Rc;
use std::time::{Duration, Instant};

use anyhow::{Context as _, Result, anyhow, bail};
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

use super::{About, Answer, Census, Diagnosis, Fill, Memory, Options, Period, Place, Store, System, Target};
use crate::context::Context;
use crate::scratch::Scratch;
use crate::{exit, files, ui};
use process::Process;
use protocol::{Condition, Hello, Page, Refusal, Results};

pub const SYSTEM: System =
    System { name: "runner", flags: &["--runner"], usual_places: |_| Vec::new(), recognises: |_| false, locate };

/// The request loop that the bundled Node runners share.
pub const SERVE_SCRIPT: (&str, &str) = ("runner/serve.mjs", include_str!("serve.mjs"));
const MOST_MEMORIES: usize = 5_000_000;
const MOST_IN_A_SET: usize = 1_000;

/// A system's own remedy for an error code or a finding's code.
pub type Remedies = Box<dyn Fn(&str) -> Option<String>>;

pub struct Runner {
    // Fields drop in order: the process must be gone before its folders are removed.
    process: Process,
    pub hello: Hello,
    pub remedies: Remedies,
    context: Rc<Context>,
    condition: Condition,
    /// Listed once, so that both passes of the baselines see the same memories.
    corpus: Option<Vec<Memory>>,
    store: Option<Scratch>,
    _scripts: Option<Scratch>,
}

fn locate(options: &Options, db: Option<&Path>, context: &Rc<Context>) -> Result<Box<dyn Store>> {
    let line = options.runner.as_deref().ok_or_else(|| exit::usage("--target runner needs --runner COMMAND"))?;
    if db.is_some() {
        return Err(exit::usage("--db does not apply to a runner; pass the path inside --runner"));
    }
    let words =
        shell_words::split(line).map_err(|_| exit::usage("the --runner command has a quote that is never closed"))?;
    let (program, arguments) = words.split_first().ok_or_else(|| exit::usage("the --runner command is empty"))?;
    let mut command = Command::new(program);
    command.args(arguments);
    let mut runner = Runner::start(command, None, Box::new(|_| None), context)?;
    runner.hello.store.get_or_insert(format!("{line} (in {})", std::env::current_dir()?.display()));
    Ok(Box::new(runner))
}

fn timeout(operation: &str) -> Result<Duration> {
    const SETTING: &str = "OPENCLAW_BENCH_RUNNER_TIMEOUT";
    let seconds = match std::env::var(SETTING) {
        Ok(seconds) => {
            seconds.parse().map_err(|_| exit::usage(format!("{SETTING} must be a whole number of seconds")))?
        }
        Err(_) if operation == "fill" => 3600,
        Err(_) => 120,
    };
    Ok(Duration::from_secs(seconds))
}

fn ask<T: DeserializeOwned>(process: &mut Process, remedies: &Remedies, request: &Value) -> Result<T> {
    let operation = request["op"].as_str().unwrap_or_default();
    let reply = process.exchange(request.to_string(), timeout(operation)?).and_then(|line| protocol::parse(&line));
    reply.map_err(|error| {
        match error.downcast_ref::<Refusal>().and_then(|refusal| Some((refusal.cause, remedies(refusal.code)?))) {
            Some((cause, remedy)) => anyhow!("{cause}; {remedy}"),
            None => error.context(format!("the runner failed on `{operation}`")),
        }
    })
}

impl Runner {
    /// `scripts` holds a bundled runner's files, and lives as long as it does.
    pub fn start(
        command: Command,
        scripts: Option<Scratch>,
        remedies: Remedies,
        context: &Rc<Context>,
    ) -> Result<Self> {
        let mut process = Process::start(command)?;
        let hello: Hello = ask(&mut process, &remedies, &json!({"op": "hello", "protocol": protocol::VERSION}))?;
        hello.check().context("the runner failed on `hello`")?;
        let (context, condition) = (context.clone(), Condition::default());
        Ok(Self { process, hello, remedies, context, condition, corpus: None, store: None, _scripts: scripts })
    }

    /// Unpacks `scripts` into `folder`, and returns the command that runs the first with `options`.
    pub fn bundled(interpreter: &Path, folder: &Scratch, scripts: &[(&str, &str)], options: &Value) -> Result<Command> {
        files::unpack(folder.path(), scripts)?;
        let mut command = Command::new(interpreter);
        command.arg(folder.path().join(scripts[0].0)).arg(options.to_string());
        Ok(command)
    }

    pub fn ask<T: DeserializeOwned>(&mut self, request: &Value) -> Result<T> {
        ask(&mut self.process, &self.remedies, request)
    }

    pub fn can(&self, operation: &str) -> bool {
        self.hello.capabilities.iter().any(|capability| capability == operation)
    }

    fn search_one(&mut self, query: &str, k: usize) -> Result<Answer> {
        let mut answer = Answer { lists: Vec::new(), latency_ms: None };
        for arm in self.hello.arms.clone() {
            let started = Instant::now();
            let Results { results } = self.ask(&json!({"op": "search", "arm": arm, "query": query, "k": k}))?;
            answer.latency_ms.get_or_insert(started.elapsed().as_secs_f64() * 1000.0);
            if self.hello.returns_set && results.len() > MOST_IN_A_SET {
                bail!("the runner selected {} memories for one query, and the limit is {MOST_IN_A_SET}", results.len());
            }
            answer.lists.push(results.into_iter().take(MOST_IN_A_SET).map(Memory::from).collect());
        }
        Ok(answer)
    }

    fn list(&mut self) -> Result<Vec<Memory>> {
        let (mut memories, mut cursor) = (Vec::new(), Value::Null);
        let (mut cursors, mut ids) = (HashSet::new(), HashSet::new());
        loop {
            let page: Page = self.ask(&json!({"op": "corpus", "cursor": cursor}))?;
            memories.extend(page.memories.into_iter().map(Memory::from));
            cursor = page.next;
            if cursor.is_null() {
                // The chunks of one planted memory share its id, and count as the whole.
                memories.dedup_by(|next, first| {
                    let is_same = next.id == first.id;
                    if is_same {
                        first.text =
                            crate::privacy::MemoryText::new([first.text.expose(), next.text.expose()].join("\n"));
                    }
                    is_same
                });
                memories.retain(|memory| ids.insert(memory.id.clone()));
                return Ok(memories);
            }
            if !cursors.insert(cursor.to_string()) || memories.len().max(cursors.len()) > MOST_MEMORIES {
                bail!(
                    "the runner's corpus never ends, or passes {MOST_MEMORIES} memories; give a null `next` on the last page"
                );
            }
        }
    }
}

impl Store for Runner {
    fn place(&self) -> Place {
        Place::new(&self.hello.system, self.hello.store.clone().unwrap_or_default())
    }

    fn census(&mut self, _: &Period, _: bool) -> Result<Census> {
        let mut memory_stats = Value::Null;
        if self.can("statistics") {
            memory_stats = self.ask::<Value>(&json!({"op": "statistics"}))?["statistics"].take();
        } else if self.can("corpus") {
            memory_stats = json!({"memories": {"total_active": self.list()?.len()}});
        }
        Ok(Census { version: Some(self.hello.version.clone()), memory_stats, ..Census::default() })
    }

    fn open(self: Box<Self>) -> Result<Box<dyn Target>> {
        Ok(self)
    }
}

impl Target for Runner {
    fn about(&self) -> About {
        About {
            version: Some(self.hello.version.clone()),
            returns_set: self.hello.returns_set,
            can_fill: self.can("fill"),
            remote_embeddings: self.hello.remote_embeddings.as_deref().map(|host| crate::words::shorten(host, 100)),
            ..About::live(self.hello.arms.clone())
        }
    }

    fn check(&mut self) -> Result<()> {
        if self.can("check") {
            self.condition = self.ask(&json!({"op": "check"}))?;
        }
        if self.condition.stale {
            let remedy = (self.remedies)("index-stale").unwrap_or_else(|| "bring it up to date".to_owned());
            ui::warn(format!(
                "the index is stale: notes have changed since it was built, and are measured as it has them; {remedy}"
            ));
        }
        Ok(())
    }

    fn search(&mut self, queries: &[&str], k: usize) -> Result<Vec<Answer>> {
        let progress = if self.store.is_some() { ui::no_progress() } else { ui::progress("Searching", queries.len()) };
        let mut answers: Vec<Answer> =
            progress.wrap_iter(queries.iter()).map(|query| self.search_one(query, k)).collect::<Result<_>>()?;
        // The first search pays for loading the system, which an agent pays once.
        answers.iter_mut().take(1).for_each(|first| first.latency_ms = None);
        self.process.expect_silence(Duration::from_millis(10)).context("the runner failed on `search`")?;
        Ok(answers)
    }

    fn corpus(&mut self, visit: &mut dyn FnMut(&Memory)) -> Result<bool> {
        if self.corpus.is_none() && self.can("corpus") {
            self.corpus = Some(self.list()?);
        }
        self.corpus.iter().flatten().for_each(visit);
        Ok(self.corpus.is_some())
    }

    fn fill(&mut self, fill: &Fill<'_>) -> Result<()> {
        let store = Scratch::new(&self.context.home)?;
        let without_nulls = |mut value: Value| {
            value.as_object_mut().into_iter().for_each(|fields| fields.retain(|_, field| !field.is_null()));
            value
        };
        let memories = fill.memories.iter().map(|planted| {
            without_nulls(json!({"id": planted.id, "text": planted.text.expose(), "age_days": planted.age_days, "native": planted.native}))
        });
        let request = json!({
            "op": "fill", "dir": store.path().to_string_lossy(), "keep": fill.keep,
            "memories": memories.collect::<Vec<_>>(), "options": fill.options,
        });
        // The old store stays until the runner has let go of it, and the new one even if the runner fails.
        let _old = self.store.replace(store);
        self.corpus = None;
        self.ask::<Value>(&without_nulls(request)).map(drop)
    }

    fn diagnose(&mut self, _: usize) -> Result<Diagnosis> {
        let Condition { stale, unembedded, unindexed } = self.condition;
        Ok(Diagnosis { stale, unembedded, unindexed, ..Diagnosis::default() })
    }

    fn remedy(&self, code: &str) -> Option<String> {
        (self.remedies)(code)
    }
}
