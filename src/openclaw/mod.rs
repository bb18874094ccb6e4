//! Stock OpenClaw: its own search, called through a bundled Node runner, and its index, read for statistics.

mod adjust;
pub mod agent_model;
mod faults;
mod notes;
mod other_memory;
mod pieces;
mod session;
mod statistics;
mod writer;

mod remedies;

use std::path::{Path, PathBuf};
use std::rc::Rc;

use anyhow::{Context as _, Result, bail};
use include_dir::{Dir, include_dir};
use serde_json::{Value, json};

use crate::host;
use crate::host::install;
use crate::resources::Resources;
use crate::runner::Runner;
use crate::storage::scratch::Scratch;
use crate::storage::sqlite;
use crate::store::{Options, Period, Store, StoreLocation, StoreStats, Target};
use remedies::Advice;
use session::Session;

static SCRIPTS: Dir<'_> = include_dir!("$CARGO_MANIFEST_DIR/src/openclaw/scripts");

/// An agent's database has its table of credentials even before it has an index.
pub fn recognises(connection: &rusqlite::Connection) -> bool {
    statistics::layout(connection).is_some()
        || sqlite::columns(connection, "auth_profile_store")
            .is_ok_and(|columns| !columns.is_empty())
}

const DEFAULT_AGENT: &str = "main";
const AGENT_DATABASE: &str = "openclaw-agent.sqlite";

pub fn usual_places(options: &Options) -> Vec<PathBuf> {
    let (state, agent) = (host::state_dir(), options.agent.as_deref().unwrap_or(DEFAULT_AGENT));
    let current =
        |agent: &Path| state.join("agents").join(agent).join("agent").join(AGENT_DATABASE);
    let mut found =
        vec![current(Path::new(agent)), state.join("memory").join(format!("{agent}.sqlite"))];
    if options.agent.is_none() {
        let agents = state.join("agents").read_dir().into_iter().flatten().flatten();
        let mut others: Vec<_> = agents
            .map(|entry| current(&entry.path()))
            .filter(|path| !found.contains(path))
            .collect();
        others.sort();
        found.extend(others);
    }
    found.push(host::config_file());
    found
}

/// The state folder and agent that an index belongs to, going by where it lies.
fn owner(index: &Path) -> Option<(PathBuf, String)> {
    let up = |levels: usize| index.ancestors().nth(levels);
    let (state, agent) = match index.file_name()? {
        name if name == AGENT_DATABASE && up(3)?.ends_with("agents") => {
            (up(4)?, up(2)?.file_name()?)
        }
        _ if up(1)?.ends_with("memory") => (up(2)?, index.file_stem()?),
        _ => return None,
    };
    Some((state.to_owned(), agent.to_string_lossy().into_owned()))
}

struct Located {
    index: PathBuf,
    /// Statistics need only the index, so a runner that cannot start is an error only once it is needed.
    session: Result<Session>,
    resources: Rc<Resources>,
}

pub fn locate(
    options: &Options,
    found: Option<&Path>,
    resources: &Rc<Resources>,
) -> Result<Box<dyn Store>> {
    let named = options.db.as_deref().map(std::path::absolute).transpose()?;
    let session = match named.as_deref().map(|index| (index, owner(index))) {
        // Which agent is the default is OpenClaw's decision, whatever the search came across first.
        None => start(options.agent.as_deref(), None, resources),
        Some((_, Some((state, agent)))) => start(Some(&agent), Some(&state), resources),
        Some((index, None)) => Err(anyhow::anyhow!(
            "{} is an OpenClaw index, but OpenClaw searches one only inside its state folder, with the configuration it \
             was built for; leave out --db, and set OPENCLAW_STATE_DIR if need be",
            index.display()
        )),
    };
    let reported = session
        .as_ref()
        .ok()
        .and_then(|session| session.runner.hello.store.as_deref())
        .map(PathBuf::from);
    if let Some((named, reported)) = named.as_ref().zip(reported.as_ref())
        && named.canonicalize().ok() != reported.canonicalize().ok()
    {
        let other = anyhow::anyhow!(
            "the installed OpenClaw searches {}, not {}; leave out --db",
            reported.display(),
            named.display()
        );
        return Ok(Box::new(Located {
            index: named.clone(),
            session: Err(other),
            resources: resources.clone(),
        }));
    }
    match reported.or(found.map(Path::to_owned)) {
        Some(index) => Ok(Box::new(Located { index, session, resources: resources.clone() })),
        None => Err(session.err().context("OpenClaw did not say where its index is")?),
    }
}

fn start(agent: Option<&str>, state: Option<&Path>, resources: &Rc<Resources>) -> Result<Session> {
    let folder = Scratch::new(&resources.home)?;
    let install = install::find(&folder)?;
    let _starting = resources.progress.task("Starting OpenClaw's memory search", 0);
    let work = folder.path().join("work");
    crate::storage::files::create_private_dir(&work)?;
    let options = json!({"packageDir": install.package.to_string_lossy(), "agent": agent, "workDir": work.to_string_lossy()});
    let mut command = Runner::bundled(
        &install.node,
        &folder,
        (&SCRIPTS, "openclaw/scripts/runner.mjs"),
        &options,
    )?;
    point_at(&mut command, state);
    let state = state.map_or_else(host::state_dir, Path::to_owned);
    let remedies = |advice: Advice| Rc::new(move |code: &str| advice.remedy(code));
    let mut runner =
        Runner::start(command, Some(folder), remedies(Advice::new(&state, None)), resources)?;
    let advice = Advice::new(&state, Some(&runner.hello));
    runner.remedies = remedies(advice.clone());
    Ok(Session::new(runner, advice, Rc::new((install, state)), resources))
}

/// The totals come from conversations, which we never read, so the user's running gateway is asked for them.
fn token_stats(state: Option<&Path>, days: u32, resources: &Resources) -> Option<Value> {
    let mut command = install::command().ok()?;
    point_at(&mut command, state);
    let output = command
        .args(["gateway", "usage-cost", "--json", "--days", &days.to_string()])
        .output()
        .ok()?;
    let reply: Value = serde_json::from_slice(&output.stdout).unwrap_or_default();
    let Some(tokens) = reply["totals"]["totalTokens"].as_u64() else {
        resources.progress.warn("OpenClaw gave no token totals; they need a running gateway (`openclaw gateway status`)");
        return None;
    };
    let cost = reply["totals"]["totalCost"].as_f64().map(|cost| crate::stats::round(cost, 2));
    Some(json!({"openclaw": {"total_tokens": tokens, "total_cost_usd": cost}}))
}

/// Aims a command at a state folder, by default the usual one. Our scripts resolve no path themselves.
fn point_at(command: &mut std::process::Command, state: Option<&Path>) {
    let usual = host::state_dir();
    let other = state.filter(|state| state.canonicalize().ok() != usual.canonicalize().ok());
    let config = other.map_or_else(host::config_file, host::config_file_in);
    command.env("OPENCLAW_STATE_DIR", other.unwrap_or(&usual)).env("OPENCLAW_CONFIG_PATH", config);
    command.env("OPENCLAW_BENCH_USER_HOME", host::home());
}

impl Store for Located {
    fn location(&self) -> StoreLocation {
        StoreLocation::of_file("openclaw", &self.index)
    }

    fn statistics(&mut self, period: &Period, with_tokens: bool) -> Result<StoreStats> {
        let state = owner(&self.index).map(|(state, _)| state);
        if !self.index.exists() {
            let openclaw = Advice::new(&state.unwrap_or_else(host::state_dir), None).openclaw;
            bail!(
                "the memory index {} has never been built; run `{openclaw} memory index`",
                self.index.display()
            );
        }
        let hello = self.session.as_ref().ok().map(|session| &session.runner.hello);
        let version = hello.map(|hello| hello.version.clone());
        let workspace = hello.and_then(|hello| hello.extra["workspace"].as_str());
        let memory_stats =
            statistics::memory_stats(&self.index, state.as_deref(), workspace, period)?;
        let token_stats = with_tokens
            .then(|| token_stats(state.as_deref(), period.days, &self.resources))
            .flatten()
            .into();
        Ok(StoreStats { version, memory_stats, token_stats, ..StoreStats::default() })
    }

    fn open(self: Box<Self>) -> Result<Box<dyn Target>> {
        other_memory::or_built_in(self.session?)
    }
}
