//! Finds the installed OpenClaw package and the Node that runs it.

use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use anyhow::{Context, Result};
use serde::Deserialize;
use serde_json::Value;

use crate::storage::files;
use crate::storage::home::path_from_env;
use crate::storage::scratch::Scratch;
use crate::systems::host;

const OVERRIDE: &str = "OPENCLAW_BENCH_OPENCLAW";
/// Our plugin names the OpenClaw that it runs in.
const HOST: &str = "OPENCLAW_BENCH_HOST";

pub struct Install {
    pub node: PathBuf,
    pub package: PathBuf,
}

#[derive(Deserialize)]
struct Started {
    node: PathBuf,
    script: PathBuf,
}

/// The `openclaw` command, aimed at the profile that is being measured.
pub fn command() -> Result<Command> {
    let program = path_from_env(OVERRIDE).or_else(|| which::which("openclaw").ok());
    let program = program.with_context(|| {
        format!("`openclaw` is not on the PATH; install OpenClaw, or set {OVERRIDE} to the command's path")
    })?;
    let mut command = Command::new(program);
    // To the command itself, the variable alone does not select a profile's folder.
    if path_from_env("OPENCLAW_PROFILE").is_some() {
        command.env("OPENCLAW_STATE_DIR", host::state_dir());
    }
    command.stdin(Stdio::null());
    Ok(command)
}

pub fn find(folder: &Scratch) -> Result<Install> {
    if let Some(host) = std::env::var(HOST).ok().and_then(|started| install_from(&started)) {
        return Ok(host);
    }
    let (mut command, preload) = (command()?, folder.path().join("find-install.cjs"));
    files::write(&preload, include_str!("scripts/find-install.cjs"))?;
    command
        .arg("--version")
        .env("NODE_OPTIONS", format!("--require {}", Value::from(preload.to_string_lossy())));
    let output = command
        .output()
        .with_context(|| format!("cannot run {}", command.get_program().display()))?;
    String::from_utf8_lossy(&output.stdout).lines().find_map(install_from).with_context(|| {
        format!(
            "{} does not start OpenClaw's npm package on Node 22 or later; check `openclaw --version`, or set {OVERRIDE} to its openclaw.mjs",
            command.get_program().display()
        )
    })
}

fn install_from(started: &str) -> Option<Install> {
    let Started { node, script } = serde_json::from_str(started).ok()?;
    Some(Install {
        node,
        package: script.ancestors().find(|folder| is_package(folder))?.to_owned(),
    })
}

fn is_package(folder: &Path) -> bool {
    let manifest = std::fs::read(folder.join("package.json")).unwrap_or_default();
    serde_json::from_slice::<Value>(&manifest).is_ok_and(|manifest| manifest["name"] == "openclaw")
}
