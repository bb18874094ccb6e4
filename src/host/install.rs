//! Finds the installed OpenClaw package and the Node that runs it.

use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::time::Duration;

use anyhow::{Context, Result, bail};
use serde::Deserialize;
use serde_json::{Value, json};

use crate::host;
use crate::storage::home::{Home, path_from_env};
use crate::storage::scratch::Scratch;
use crate::storage::{child, files};
use crate::text::format;

/// In our state folder: where OpenClaw was last found, for a scheduler whose PATH lacks it.
pub const FILE: &str = "install.json";
const OVERRIDE: &str = "OPENCLAW_BENCH_OPENCLAW";
/// Our plugin names the OpenClaw that it runs in.
pub const HOST: &str = "OPENCLAW_BENCH_HOST";

#[derive(PartialEq)]
pub struct Install {
    pub node: PathBuf,
    pub package: PathBuf,
}

#[derive(Deserialize)]
struct Started {
    node: PathBuf,
    script: PathBuf,
}

#[derive(Deserialize)]
struct WrongNode {
    has: String,
    needs: String,
}

impl Install {
    /// The `openclaw` command of this very install, whatever the PATH holds.
    pub fn command(&self) -> Command {
        let mut command = prepare(&self.node, Some(self));
        command.arg(self.script());
        command
    }

    fn script(&self) -> PathBuf {
        self.package.join("openclaw.mjs")
    }

    fn from_json(started: &str) -> Option<Self> {
        let Started { node, script } = serde_json::from_str(started).ok()?;
        let package = script.ancestors().find(|folder| is_package(folder))?.to_owned();
        node.exists().then_some(Self { node, package })
    }

    fn of_plugin() -> Option<Self> {
        Self::from_json(&std::env::var(HOST).ok()?)
    }

    fn remembered() -> Option<Self> {
        Self::from_json(&std::fs::read_to_string(Home::locate().ok()?.path().join(FILE)).ok()?)
    }

    fn remember(&self) -> Option<()> {
        let started = json!({"node": self.node.to_str()?, "script": self.script().to_str()?});
        files::write_private(&Home::locate().ok()?.prepare(FILE).ok()?, started.to_string()).ok()
    }
}

/// The command that the user would type. The Mac app's is in a folder that need not be on the PATH.
fn launcher(known: Option<&Install>) -> Option<Command> {
    let private = [host::state_dir(), host::user_home().join(".openclaw")];
    let program =
        path_from_env(OVERRIDE).or_else(|| which::which("openclaw").ok()).or_else(|| {
            private.iter().find_map(|folder| which::which(folder.join("bin/openclaw")).ok())
        })?;
    if cfg!(windows) && program.extension().is_some_and(|extension| extension == "mjs") {
        let mut command = prepare(Path::new("node"), known);
        command.arg(program);
        return Some(command);
    }
    Some(prepare(&program, known))
}

fn prepare(program: &Path, known: Option<&Install>) -> Command {
    let mut command = Command::new(program);
    // To the command itself, the variable alone does not select a profile's folder.
    if path_from_env("OPENCLAW_PROFILE").is_some() {
        command.env("OPENCLAW_STATE_DIR", host::state_dir());
    }
    if let Some(folder) = known.and_then(|install| install.node.parent()) {
        let path = std::env::var_os("PATH");
        let folders = path.iter().flat_map(std::env::split_paths).chain([folder.to_owned()]);
        command.envs(std::env::join_paths(folders).map(|path| ("PATH", path)));
    }
    command.stdin(Stdio::null());
    command
}

/// The `openclaw` command, aimed at the profile that is being measured.
pub fn command() -> Result<Command> {
    let known = Install::of_plugin().or_else(Install::remembered);
    launcher(known.as_ref()).or_else(|| known.as_ref().map(Install::command)).with_context(|| {
        format!(
            "`openclaw` is not on the PATH; install OpenClaw, or set {OVERRIDE} to the command's \
             path. If it runs in Docker, run openclaw-bench inside that container"
        )
    })
}

pub fn find(folder: &Scratch) -> Result<Install> {
    let last = Install::remembered();
    let install = match Install::of_plugin() {
        Some(install) => install,
        None => watch(command()?, folder).or_else(|error| match &last {
            Some(last) if path_from_env(OVERRIDE).is_none() => {
                watch(last.command(), folder).map_err(|_| error)
            }
            _ => Err(error),
        })?,
    };
    if last.as_ref() != Some(&install) {
        install.remember();
    }
    Ok(install)
}

/// A plugin's native addons load only in the Node that OpenClaw installed them for.
pub fn node_for_plugins(folder: &Scratch) -> Result<PathBuf> {
    find(folder).map(|install| install.node).or_else(|_| which::which("node")).ok().context(
        "neither `openclaw` nor `node` is on the PATH; the plugin needs the Node that OpenClaw \
         runs on",
    )
}

/// Starts `command`, and stops it as soon as it has reached OpenClaw on a Node that suits.
fn watch(mut command: Command, folder: &Scratch) -> Result<Install> {
    let preload = folder.path().join("find-install.cjs");
    files::write(&preload, include_str!("scripts/find-install.cjs"))?;
    let options = format!("--require {}", Value::from(preload.to_string_lossy()));
    command.arg("--version").env("NODE_OPTIONS", options);
    let program = command.get_program().display().to_string();
    let output = child::output(&mut command, Duration::from_secs(120))
        .with_context(|| format!("cannot run {program}"))?;
    let output = String::from_utf8_lossy(&output.stdout);
    if let Some(install) = output.lines().find_map(Install::from_json) {
        return Ok(install);
    }
    match output.lines().find_map(|line| serde_json::from_str(line).ok()) {
        Some(WrongNode { has, needs }) => bail!(
            "OpenClaw needs Node {}, but {program} starts it on Node {}; put a Node that suits \
             first on the PATH",
            format::printable(&needs),
            format::printable(&has)
        ),
        None => bail!(
            "{program} does not start OpenClaw's npm package on this machine; check \
             `openclaw --version`, or set {OVERRIDE} to its openclaw.mjs. If it runs in Docker, \
             run openclaw-bench inside that container"
        ),
    }
}

fn is_package(folder: &Path) -> bool {
    let manifest = std::fs::read(folder.join("package.json")).unwrap_or_default();
    serde_json::from_slice::<Value>(&manifest).is_ok_and(|manifest| manifest["name"] == "openclaw")
}
