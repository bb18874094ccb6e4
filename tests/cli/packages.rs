//! The ways to install us: the npm packages, and `install-plugin`.

use std::collections::BTreeMap;
use std::path::Path;

use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::{Value, json};
use sha2::{Digest, Sha512};

use crate::installs::write_program;
use crate::plugin::{PASSAGE, QUESTION, owner, turn};
use crate::support::http::{Response, Server, reply};
use crate::support::notes::WORKSPACE;
use crate::support::openclaw::{CONFIG, results_in, searching_model};
use crate::support::*;

/// Packs the plugin and this binary as a release does, and serves them as npm's registry would.
fn registry(sandbox: &Sandbox) -> Server {
    let mut packages = BTreeMap::new();
    for binary in [None, Some(BINARY)] {
        let mut pack = sandbox.program("node", "");
        let packed = Output::of(pack.arg(project("packaging/pack.mjs")).args(binary)).succeeds();
        let tarball = packed.stdout.trim();
        let line = format!("-xzOf {tarball} package/package.json");
        let manifest = Output::of(&mut sandbox.program("tar", &line)).succeeds().json();
        let name = format!("/{}", manifest["name"].as_str().unwrap());
        packages.insert(name, (manifest, std::fs::read(sandbox.path(tarball)).unwrap()));
    }
    Server::start(move |request| {
        let name = request.path.trim_end_matches("/-/package.tgz");
        let Some((manifest, bytes)) = packages.get(name) else { return reply(404, json!({})) };
        if name != request.path {
            return Response { status: 200, headers: Vec::new(), body: bytes.clone() };
        }
        let (mut manifest, version) = (manifest.clone(), env!("CARGO_PKG_VERSION"));
        manifest["dist"] = json!({
            "tarball": format!("http://{}{name}/-/package.tgz", request.header("Host").unwrap()),
            "integrity": format!("sha512-{}", BASE64_STANDARD.encode(Sha512::digest(bytes))),
        });
        let name = manifest["name"].clone();
        reply(
            200,
            json!({"name": name, "dist-tags": {"latest": version}, "versions": {version: manifest}}),
        )
    })
}

/// The PATH of the cron line in the manual.
fn without_rust(sandbox: &mut Sandbox) {
    let folder = |program| which::which(program).unwrap().parent().unwrap().display().to_string();
    let path = format!("{}:{}:/usr/bin:/bin", folder("node"), folder("openclaw"));
    for program in ["cargo", "rustc", "openclaw-bench"] {
        assert!(which::which_in(program, Some(&path), "/").is_err(), "{program} is in {path}");
    }
    sandbox.set("PATH", path);
}

#[test]
#[ignore = "needs OpenClaw"]
fn the_npm_packages_check_apply_and_answer_a_search_with_no_rust() {
    let model = searching_model(vec![json!({"query": QUESTION})]);
    let mut sandbox = owner(&model, json!({}));
    without_rust(&mut sandbox);
    let registry = registry(&sandbox);
    sandbox.write("home/.npmrc", format!("registry={}/\nupdate-notifier=false\n", registry.url));
    sandbox.write("questions.csv", format!("query,expect\n{QUESTION},blue sign\n"));

    let npx = |line: &str| {
        Output::of(&mut sandbox.program("npx", &format!("--yes openclaw-bench {line}")))
    };
    npx("history").succeeds().says("`npx openclaw-bench check`");
    npx("check --bad").exits(2);

    sandbox.openclaw("plugins install npm:openclaw-bench --force --accept-capabilities").succeeds();
    sandbox.openclaw("memory index").succeeds();
    let notes = contents(&sandbox.path(WORKSPACE));
    sandbox
        .openclaw("bench check --testset questions.csv")
        .succeeds()
        .says("of 1")
        .says("`openclaw bench ")
        .never_says("`openclaw-bench ");
    sandbox.openclaw("bench apply --change keep-old-notes --yes").succeeds();
    assert_unchanged(&notes, &contents(&sandbox.path(WORKSPACE)));
    assert_eq!(read_json(sandbox.path(CONFIG))["plugins"]["load"], Value::Null);

    // A gateway has neither of these, so the plugin must know where `apply` put things.
    sandbox.env.retain(|name, _| !name.starts_with("OPENCLAW_BENCH_"));
    let read = results_in(&turn(&sandbox, &model)).concat();
    assert!(read.contains(PASSAGE), "{read}");
    assert!(!sandbox.path("state/passages/failures.jsonl").exists());
    assert!(!sandbox.path("home/.local/share/openclaw-bench").exists());
}

/// An `openclaw` that logs its arguments and then runs `script`.
fn with_launcher(sandbox: &mut Sandbox, script: &str) {
    let script = format!("#!/bin/sh\necho \"$*\" >>\"$SCRIPTED_LOG\"\n{script}");
    let launcher = write_program(sandbox, "launcher", &script);
    sandbox.set("OPENCLAW_BENCH_OPENCLAW", launcher.display());
}

#[test]
fn install_plugin_gives_each_release_the_flags_that_it_knows() {
    let mut sandbox = Sandbox::with_scripted_openclaw(json!({"provider": "none"}));
    with_launcher(&mut sandbox, "");
    let folder = sandbox.json("install-plugin")["folder"].as_str().unwrap().to_owned();
    let (link, enable) =
        (format!("plugins install --link {folder}"), "plugins enable openclaw-bench");
    assert_eq!(sandbox.take_commands(), [&format!("{link} --force --accept-capabilities"), enable]);
    sandbox
        .write_json("package/package.json", &json!({"name": "openclaw", "version": "2026.7.35"}));
    sandbox.run("install-plugin").succeeds().says("`openclaw bench check`");
    assert_eq!(sandbox.take_commands(), [&link, enable]);
}

#[test]
fn a_blocked_plugin_shows_the_hosts_reason_without_its_secrets() {
    let mut sandbox = Sandbox::with_scripted_openclaw(json!({"provider": "none"}));
    let script = "printf 'token=a1b2c3d4e5f6MARKER\\n\\033[31mBlocked by policy\\n' >&2; exit 1";
    with_launcher(&mut sandbox, script);
    let blocked = sandbox.run("install-plugin").exits(3).says("Blocked by policy");
    blocked.never_says("MARKER").never_says("[31m");
}

#[test]
fn a_plugin_that_an_applied_change_needs_is_not_removed() {
    let sandbox = Sandbox::with_scripted_openclaw(json!({"provider": "none"}));
    sandbox.run("apply --change keep-old-notes --offline --yes").succeeds();
    sandbox.run("install-plugin --remove").exits(1).says("apply --undo");
    sandbox.run("apply --undo --yes").succeeds();
    sandbox.run("install-plugin --remove").succeeds().says("not installed");
    assert!(contents(&sandbox.path("state/plugins")).is_empty());
}

#[test]
fn a_change_that_npx_applied_outlives_the_cache_of_npx() {
    let sandbox = Sandbox::with_scripted_openclaw(json!({"provider": "none"}));
    let cached = sandbox.write("_npx/0a1b/openclaw-bench", "");
    // Another process writes it, or a test that forks meanwhile would hold it open.
    Output::of(sandbox.program("install", "").arg(BINARY).arg(&cached)).succeeds();
    let line = "apply --change keep-old-notes --offline --yes";
    Output::of(&mut sandbox.program(cached.to_str().unwrap(), line)).succeeds();
    std::fs::remove_dir_all(sandbox.path("_npx")).unwrap();
    let plugin = read_json(sandbox.path(CONFIG))["plugins"]["load"]["paths"][0].clone();
    let installation = read_json(Path::new(plugin.as_str().unwrap()).join("binary.json"));
    Output::of(&mut sandbox.program(installation["path"].as_str().unwrap(), "--version"))
        .succeeds();
}
