//! ENGRAM, the memory of today's TinkerClaw: a file of events, searched by the running gateway.

use std::io::{BufRead, BufReader, Read};
use std::path::{Path, PathBuf};
use std::rc::Rc;

use anyhow::{Context as _, Result, bail};
use include_dir::{Dir, include_dir};
use serde_json::{Value, json};

use crate::host::config::Config;
use crate::resources::Resources;
use crate::runner::Runner;
use crate::storage::scratch::Scratch;
use crate::store::{Options, Store, StoreLocation};
use crate::{host, http, input};

pub const NAME: &str = "engram";
static SCRIPTS: Dir<'_> = include_dir!("$CARGO_MANIFEST_DIR/src/systems/engram/scripts");
const RUNNER: &str = "systems/engram/scripts/runner.mjs";

/// The plugin looks here whatever the profile.
fn events_folder() -> PathBuf {
    host::user_home().join(".openclaw").join("engram").join("events")
}

/// Each session has a store. The main chat's was once called `main`.
pub fn usual_places(options: &Options) -> Vec<PathBuf> {
    let agent = options.agent.as_deref().unwrap_or("main");
    let former = (agent == "main").then(|| "main".to_owned());
    let sessions = [format!("agent:{agent}:main")].into_iter().chain(former);
    sessions.map(|session| events_folder().join(format!("{session}.jsonl"))).collect()
}

pub fn is_store(path: &Path) -> bool {
    let first_event = || {
        let mut line = Vec::new();
        let file = std::fs::File::open(path).ok()?.take(16 * input::MIB);
        BufReader::new(file).read_until(b'\n', &mut line).ok()?;
        serde_json::from_slice::<Value>(&line).ok()
    };
    path.is_file()
        && path.extension().is_some_and(|extension| extension == "jsonl")
        && (is_in_place(path)
            || first_event().is_some_and(|event| {
                ["id", "sessionKey", "kind", "content"].iter().all(|key| event[key].is_string())
            }))
}

fn is_in_place(path: &Path) -> bool {
    let folder = std::path::absolute(path).ok().and_then(|path| path.parent()?.canonicalize().ok());
    folder.is_some() && folder == events_folder().canonicalize().ok()
}

pub fn locate(found: Option<&Path>, resources: &Rc<Resources>) -> Result<Box<dyn Store>> {
    let store = found.context(
        "ENGRAM is searched through the gateway, which cannot be given a scratch store; \
         name another system with --target",
    )?;
    if !is_in_place(store) {
        bail!(
            "{} is an ENGRAM store, but the gateway searches only those in {}",
            store.display(),
            events_folder().display()
        );
    }
    let address = std::env::var("OPENCLAW_GATEWAY_URL").unwrap_or_default();
    let is_local = |address: &str| address.parse().is_ok_and(|url| http::is_loopback(&url));
    if Config::read()?.0["gateway"]["mode"] == "remote"
        || !address.is_empty() && !is_local(&address)
    {
        bail!("the gateway is on another machine, with an ENGRAM store of its own; measure there");
    }

    let folder = Scratch::new(&resources.home)?;
    let install = host::install::find(&folder)?;
    let arguments = json!({
        "packageDir": install.package.to_string_lossy(),
        "store": std::path::absolute(store)?.to_string_lossy(),
    });
    let mut command = Runner::bundled(&install.node, &folder, (&SCRIPTS, RUNNER), &arguments)?;
    command.env("OPENCLAW_STATE_DIR", host::state_dir());
    resources.progress.status(
        "This measures the gateway's `engram.search`. Since October 2026 the agent's `recall` \
         tool searches session transcripts instead.",
    );
    let mut runner = Runner::start(command, Some(folder), Rc::new(remedy), resources)?;
    runner.hello.store = Some(StoreLocation::of_file(NAME, store).location);
    Ok(Box::new(runner))
}

fn remedy(code: &str) -> Option<String> {
    let remedy = match code {
        "memory-disabled" => {
            "the gateway has no `engram.search`, so tinkerclaw-total-recall is not running in it"
        }
        "failed" => "ENGRAM is searched through the running gateway: see `openclaw gateway status`",
        _ => return None,
    };
    Some(remedy.to_owned())
}
