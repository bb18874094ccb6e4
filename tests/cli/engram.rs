//! TinkerClaw's ENGRAM, against a stand-in for its plugin.

use std::process::Stdio;

use serde_json::json;

use crate::support::stores::{NOTES, known_answers};
use crate::support::*;

const STORE: &str = "home/.openclaw/engram/events/agent:main:main.jsonl";
const RATE: &str = "rate --testset set.json";

/// The events are called `e0`, `e1` and so on. The last line is only half written.
pub fn write_events(sandbox: &Sandbox, notes: &[&str]) {
    let event = |(number, note): (usize, &&str)| {
        let event = json!({
            "id": format!("e{number}"), "timestamp": "2026-01-02T03:04:05.000Z", "turnId": number,
            "sessionKey": "agent:main:main", "kind": "agent_message", "content": note,
            "tokens": note.len() / 4, "metadata": {},
        });
        format!("{event}\n")
    };
    sandbox.write(STORE, notes.iter().enumerate().map(event).collect::<String>() + "{\"id\"");
    sandbox.write_json("set.json", &known_answers(["e0", "e1", "e2"]));
}

/// An install whose gateway client answers by itself.
pub fn install_stand_in(sandbox: &mut Sandbox) {
    copy_folder(&project("tests/support/engram-plugin"), &sandbox.path("fork"));
    let exports = json!({"./plugin-sdk/gateway-runtime": "./search.mjs"});
    let manifest = json!({"name": "openclaw", "version": "2026.10.9", "exports": exports});
    sandbox.write_json("fork/package.json", &manifest);
    let launcher =
        crate::installs::write_program(sandbox, "fork/openclaw.mjs", "#!/usr/bin/env node\n");
    sandbox.set("OPENCLAW_BENCH_OPENCLAW", launcher.display());
}

#[test]
#[ignore = "needs Node 24"]
fn it_is_chosen_unless_an_older_store_is_there_and_then_by_the_memory_slot() {
    let mut sandbox = Sandbox::new();
    install_stand_in(&mut sandbox);
    write_events(&sandbox, &NOTES);
    let size = |flags: &str| {
        sandbox.json(&format!("collect {flags}"))["memory_stats"]["memories"]["total_active"]
            .clone()
    };
    for flags in ["", "--target tinkerclaw", "--target engram", &format!("--db {STORE}")] {
        assert_eq!(sandbox.json(&format!("{RATE} {flags}"))["target"]["system"], "engram");
    }
    assert_eq!(sandbox.json("check")["found"]["count"], 3);
    sandbox.tinkerclaw();
    assert_eq!([size(""), size("--target engram")], [142, 3]);
    let slot = "{plugins: {slots: {memory: 'tinkerclaw-total-recall'}}}";
    sandbox.write("home/.openclaw/openclaw.json", slot);
    assert_eq!([size(""), size("--target tinkerclaw")], [3, 142]);
    sandbox.run("rate --probes").exits(2).says("scratch store");
}

#[test]
fn a_store_that_the_gateway_does_not_search_is_refused() {
    let sandbox = Sandbox::new();
    write_events(&sandbox, &NOTES);
    sandbox.write("copy.jsonl", sandbox.read(STORE));
    sandbox.run("rate --db copy.jsonl").exits(3).says("searches only those in");
    sandbox.write("home/.openclaw/openclaw.json", "{gateway: {mode: 'remote'}}");
    sandbox.run("rate --target engram").exits(3).says("on another machine");
}

#[test]
#[ignore = "needs OpenClaw"]
fn it_is_searched_through_a_real_gateway() {
    let mut sandbox = Sandbox::new();
    write_events(&sandbox, &NOTES);
    copy_folder(&project("tests/support/engram-plugin"), &sandbox.path("plugin"));
    let (id, port) = ("tinkerclaw-total-recall", http::free_port());
    let config = json!({
        "update": {"checkOnStart": false}, "discovery": {"mdns": {"mode": "off"}},
        "models": {"catalogRefresh": {"enabled": false}},
        "gateway": {
            "mode": "local", "bind": "loopback", "port": port,
            "auth": {"mode": "token", "token": "the-token"},
        },
        "plugins": {
            "allow": [id], "slots": {"memory": id}, "entries": {id: {"enabled": true}},
            "load": {"paths": [sandbox.path("plugin")]},
        },
    });
    sandbox.write_json("home/.openclaw/openclaw.json", &config);
    sandbox.set("OPENCLAW_NO_AUTO_UPDATE", "1");
    sandbox.run(RATE).exits(3).says("openclaw gateway status");

    let log = std::fs::File::create(sandbox.path("gateway.log")).unwrap();
    let mut gateway = sandbox.program("openclaw", "gateway run");
    let mut gateway =
        gateway.env("NO_COLOR", "1").stdout(log).stderr(Stdio::inherit()).spawn().unwrap();
    wait_until("the gateway", || {
        sandbox.read("gateway.log").contains("[gateway] ready")
            || gateway.try_wait().unwrap().is_some()
    });
    let (events, run) = (sandbox.read(STORE), sandbox.run(&format!("{RATE} --json")));
    signal(gateway.id(), "TERM");
    gateway.wait().unwrap();
    assert_eq!(mean(&run.succeeds().json()["arms"][0], "mrr"), 1.0);
    assert_eq!(sandbox.read(STORE), events);
}
