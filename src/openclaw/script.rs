//! Runs one of our Node scripts that call OpenClaw's SDK.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::Duration;

use anyhow::{Context, Result};
use include_dir::{Dir, include_dir};
use serde_json::Value;

use super::Agent;
use super::failure::Failure;
use crate::runner::process::Process;

static SCRIPTS: Dir<'_> = include_dir!("$CARGO_MANIFEST_DIR/src/openclaw/scripts");
/// Indexing a data set's history is the slowest request.
const PATIENCE: Duration = Duration::from_secs(3600);

/// Writes the scripts under `folder`, and gives their own folder.
pub fn unpack(folder: &Path) -> Result<PathBuf> {
    let scripts = folder.join("scripts");
    std::fs::create_dir_all(&scripts)
        .and_then(|()| SCRIPTS.extract(&scripts))
        .with_context(|| format!("cannot write {}", scripts.display()))?;
    Ok(scripts)
}

pub struct Script(Process);

impl Script {
    /// `node` is OpenClaw's Node, with the environment in which the script is to run.
    pub fn start(agent: &Agent, mut node: Command, file: &Path) -> Result<Self> {
        // OpenClaw's log file outlives the run, and a provider's error may quote the text sent.
        node.arg(file).arg(&agent.install.package).env("OPENCLAW_LOG_LEVEL", "silent");
        Process::start(&mut node, &agent.resources.progress).map(Self)
    }

    /// What OpenClaw throws comes back as a [`Failure`].
    pub fn ask(&mut self, request: &Value) -> Result<Value> {
        let line = self.0.exchange(request, PATIENCE).context("OpenClaw failed")?;
        let reply: Value = serde_json::from_slice(&line).ok().context("OpenClaw failed")?;
        match reply["thrown"].as_str() {
            Some(message) => Err(Failure::of(message).into()),
            None => Ok(reply),
        }
    }
}
