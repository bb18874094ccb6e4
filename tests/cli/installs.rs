//! Finding and starting the OpenClaw that people have.

use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use serde_json::json;

use crate::support::*;

/// What a run says once it has looked into the stand-in package.
const STARTED: &str = "OpenClaw 2026.2.26 is too old to be measured";
const RATE: &str = "rate --target openclaw";

pub fn write_program(sandbox: &Sandbox, name: &str, content: &str) -> PathBuf {
    let path = sandbox.write(name, content);
    std::fs::set_permissions(&path, PermissionsExt::from_mode(0o755)).unwrap();
    path
}

fn on_path(program: &str) -> PathBuf {
    which::which(program).unwrap().canonicalize().unwrap()
}

/// A package whose launcher runs `code`.
fn package(sandbox: &Sandbox, needs: &str, code: &str) -> PathBuf {
    let manifest = json!({"name": "openclaw", "version": "2026.2.26", "engines": {"node": needs}});
    sandbox.write_json("package/package.json", &manifest);
    write_program(sandbox, "package/openclaw.mjs", &format!("#!/usr/bin/env node\n{code}"))
}

fn wrapper(sandbox: &Sandbox, name: &str, script: &Path) {
    let line = format!("exec '{}' '{}' \"$@\"", on_path("node").display(), script.display());
    write_program(sandbox, name, &format!("#!/bin/sh\n{line}"));
}

#[test]
#[ignore = "needs Node 24"]
fn the_mac_apps_command_is_found_and_remembered_for_a_bare_path_until_forgotten() {
    let mut sandbox = Sandbox::new();
    sandbox.set("PATH", sandbox.path("nothing").display());
    sandbox.run(RATE).exits(3).says("not on the PATH").says("Docker");
    wrapper(&sandbox, "home/.openclaw/bin/openclaw", &package(&sandbox, ">=22.19.0", ""));
    sandbox.run(RATE).says(STARTED);
    std::fs::remove_file(sandbox.path("home/.openclaw/bin/openclaw")).unwrap();
    sandbox.run(RATE).says(STARTED);
    // A launcher on the PATH, with no Node there.
    write_program(&sandbox, "nothing/openclaw", "#!/usr/bin/env node\n");
    sandbox.run(RATE).says(STARTED);
    sandbox.run("forget --yes").succeeds().says("install.json");
    sandbox.run(RATE).exits(3).never_says(STARTED);
}

#[test]
#[ignore = "needs Node 24"]
fn a_node_that_does_not_suit_is_named() {
    let mut sandbox = Sandbox::new();
    sandbox.set("OPENCLAW_BENCH_OPENCLAW", package(&sandbox, ">=8 <9 || >=99.1.0", "").display());
    sandbox.run(RATE).exits(3).says("needs Node >=8 <9 || >=99.1.0").says("on Node 24.");
}

#[test]
#[ignore = "needs OpenClaw, and Node 20 in .ci/tools"]
fn with_an_older_node_first_on_the_path_we_move_on_as_openclaw_does() {
    let mut sandbox = Sandbox::new();
    let older = project(".ci/tools/old-node/bin");
    assert!(older.join("node").exists(), "run .ci/install");
    sandbox.set("PATH", format!("{}:{}", older.display(), sandbox.env["PATH"]));
    sandbox.run(RATE).exits(3).says("the memory index has never been built");
    assert_eq!(read_json(sandbox.path("state/install.json"))["node"], json!(on_path("node")));
}
