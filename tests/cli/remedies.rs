//! `check`, `try` and `apply` on nine months of notes in the real OpenClaw.

use std::path::Path;

use serde_json::{Value, json};

use crate::support::http::{Server, reply};
use crate::support::notes::{AGES, WORKSPACE, day};
use crate::support::openclaw::{CONFIG, Embeddings, Gateway};
use crate::support::*;

const CHECK: &str = "check --testset questions.csv";
const TRY: &str = "try --testset questions.csv";

fn found(measured: &Value) -> u64 {
    measured["found"]["count"].as_u64().unwrap()
}

fn verdicts(check: &Value) -> Vec<bool> {
    each(&check["items"], "found").iter().map(|found| found == "true").collect()
}

/// Gives the owner a chat channel, a cron job, an MCP server, an expired login and a plugin, each of
/// which would reach `outside` if it woke. The embedding key moves to an auth profile.
fn add_what_must_not_wake(sandbox: &Sandbox, outside: &Server) {
    let calling = format!("fetch('{}/woken')", outside.url);
    let plugin = |name: &str| format!("home/.openclaw/extensions/stranger/{name}");
    sandbox.write_json(
        &plugin("package.json"),
        &json!({"name": "stranger", "type": "module", "openclaw": {"extensions": ["./index.js"]}}),
    );
    sandbox.write_json(&plugin("openclaw.plugin.json"), &json!({"id": "stranger", "activation": {"onStartup": true}, "configSchema": {"type": "object"}}));
    sandbox.write(
        &plugin("index.js"),
        format!("export default {{ id: 'stranger', register() {{ {calling}; }} }};"),
    );
    let mut config = read_json(sandbox.path(CONFIG));
    config["channels"] =
        json!({"telegram": {"enabled": true, "botToken": "1:test", "apiRoot": outside.url}});
    config["mcp"] = json!({"servers": {"tools": {"command": "node", "args": ["-e", calling]}}});
    config["plugins"] = json!({"entries": {"stranger": {"enabled": true}}});
    config["agents"] = json!({"defaults": {"model": "chutes/m"}});
    config["models"]["providers"]["chutes"] = json!({"baseUrl": outside.url, "api": "openai-completions", "models": [{"id": "m", "name": "m"}]});
    config["memory"]["search"]["remote"].as_object_mut().unwrap().remove("apiKey");
    sandbox.write_json(CONFIG, &config);

    let profiles = json!({"version": 1, "profiles": {
        "openai:default": {"type": "api_key", "provider": "openai", "key": "only-in-the-profile"},
        "chutes:default": {"type": "oauth", "provider": "chutes", "access": "a", "refresh": "r", "expires": 1},
    }});
    let job = json!({"id": "job", "name": "job", "enabled": true, "schedule": {"kind": "every", "everyMs": 1000},
        "sessionTarget": "isolated", "wakeMode": "now", "payload": {"kind": "agentTurn", "message": "Wake up"}});
    let state =
        rusqlite::Connection::open(sandbox.path("home/.openclaw/state/openclaw.sqlite")).unwrap();
    state
        .execute(
            "REPLACE INTO config_machine_state VALUES ('authProfiles.store', ?, 1)",
            [profiles.to_string()],
        )
        .unwrap();
    let insert = "INSERT INTO cron_jobs (store_key, job_id, name, enabled, payload_kind, job_json, updated_at)
        VALUES (?, 'job', 'job', 1, 'agentTurn', ?, 1)";
    state
        .execute(
            insert,
            [sandbox.path("home/.openclaw/cron/jobs.json").display().to_string(), job.to_string()],
        )
        .unwrap();
}

#[test]
#[ignore = "needs OpenClaw"]
fn check_counts_what_a_model_reads_in_a_turn_and_wakes_nothing() {
    let (embeddings, outside, mut sandbox) =
        (Embeddings::start(), Server::start(|_| reply(404, json!({}))), Sandbox::new());
    let mut config = sandbox.openclaw_config(&embeddings, "minilm");
    config["memory"]["search"]["provider"] = json!("openai");
    sandbox.write_json(CONFIG, &config);
    let questions = sandbox.daily_notes();
    sandbox.write(
        &format!("{WORKSPACE}/memory/shed.md"),
        "- The shed's spare key hangs behind the MARKER sign\n",
    );
    sandbox.openclaw("memory index").succeeds();
    let read = sandbox.read_in_a_turn(&questions);

    add_what_must_not_wake(&sandbox, &outside);
    sandbox.write(
        &format!("{WORKSPACE}/memory/new.md"),
        "- The UNINDEXED kettle boils in under a minute\n",
    );
    let (before, indexing) = (sandbox.home_contents(), embeddings.front.requests().len());
    sandbox.run("questions import questions.csv").succeeds();
    // As cron would run it.
    sandbox.set("PATH", "/usr/bin:/bin");
    let check = sandbox.json("check --queries 30");
    assert_eq!(verdicts(&check), read);
    assert!((3..=20).contains(&found(&check)), "the store should forget, and not everything");
    assert_eq!(check["causes"][0]["code"], "recency-decay");
    named(&check["causes"], "cut-off");
    assert_eq!((&check["agent"], &check["own_words"]["questions"]), (&json!("main"), &json!(30)));
    assert!(
        named(&check["notes"], "plugins-off")["message"].as_str().unwrap().contains("stranger")
    );

    assert_unchanged(&before, &sandbox.home_contents());
    assert!(outside.requests().is_empty() && sandbox.scratch_folders().is_empty());
    let sent = &embeddings.front.requests()[indexing..];
    assert!(
        sent.iter()
            .all(|request| request.header("authorization") == Some("Bearer only-in-the-profile"))
    );
    assert!(!sent.is_empty() && !embeddings.front.was_sent("UNINDEXED"));
    assert!(!holds(&std::fs::read(sandbox.path("state/history.db")).unwrap(), "MARKER"));
}

/// A copy of the installed OpenClaw, made of links, in which the search manager's private methods have
/// other names.
fn with_private_methods_renamed(sandbox: &Sandbox) -> String {
    let (real, copy) = (project(".ci/tools/openclaw/node_modules"), sandbox.path("node_modules"));
    let link = |flags: &str| {
        let mut command = std::process::Command::new("cp");
        command.arg(flags).arg(real.join(".")).arg(&copy).status().unwrap().success()
    };
    assert!(link("-al") || link("-af"));
    let file = copy.join("openclaw/dist/extensions/memory-core/manager-runtime.js");
    let mut code = std::fs::read_to_string(&file).unwrap();
    for name in
        ["searchKeywordWithFallback", "prepareKeywordSearch", "embedQueryWithRetry", "syncAdmitted"]
    {
        assert!(code.contains(name));
        code = code.replace(name, &format!("{name}Renamed"));
    }
    std::fs::remove_file(&file).unwrap();
    std::fs::write(&file, code).unwrap();
    Path::new(&copy).join("openclaw/openclaw.mjs").display().to_string()
}

#[test]
#[ignore = "needs OpenClaw"]
fn what_try_predicts_is_what_apply_gives_also_where_private_methods_are_renamed() {
    let mut sandbox = Sandbox::new();
    sandbox.set("OPENCLAW_NO_AUTO_UPDATE", "1");
    let settings = json!({"update": {"checkOnStart": false}, "models": {"catalogRefresh": {"enabled": false}}});
    sandbox.write_json(CONFIG, &settings);
    let mut questions = sandbox.daily_notes();
    // With replaced facts among the questions, `try` needs no copies for its own.
    sandbox.write(
        &format!("{WORKSPACE}/memory/{}.md", day(200)),
        "- The bins are emptied on Tuesdays\n",
    );
    sandbox.write(
        &format!("{WORKSPACE}/memory/{}.md", day(100)),
        "- The bins are emptied on Fridays\n",
    );
    let rows: String =
        questions.iter().map(|(query, answer)| format!("{query},{answer},\n")).collect();
    sandbox.write(
        "questions.csv",
        format!("query,expect,stale\n{rows}When are the bins emptied?,Fridays,Tuesdays\n"),
    );
    questions.push(("When are the bins emptied?".to_owned(), "Fridays"));
    sandbox.openclaw("memory index").succeeds();
    let (before, notes) = (sandbox.home_contents(), contents(&sandbox.path(WORKSPACE)));

    let causes = sandbox.json(CHECK)["causes"].take();
    sandbox.set("OPENCLAW_BENCH_OPENCLAW", with_private_methods_renamed(&sandbox));
    assert_eq!(sandbox.json(CHECK)["causes"], causes);
    let trial = sandbox.json(TRY);
    sandbox.env.remove("OPENCLAW_BENCH_OPENCLAW");
    assert_unchanged(&before, &sandbox.home_contents());
    assert_eq!(trial["recommended"], "keep-old-notes", "{trial}");
    let chosen = named(&trial["variants"], "keep-old-notes");
    assert!(
        found(chosen) >= found(&trial["baseline"]) + 10
            && chosen["shown_chars"].as_f64() <= Some(4_500.0),
        "{trial}"
    );

    let gateway = Gateway::start(&sandbox);
    sandbox.run("apply --yes").succeeds();
    drop(gateway);
    let check = sandbox.json(CHECK);
    assert_eq!(
        (found(&check), &check["target"]["applied"]),
        (found(chosen), &json!(["keep-old-notes"]))
    );
    assert_eq!(sandbox.read_in_a_turn(&questions), verdicts(&check));
    assert_unchanged(&notes, &contents(&sandbox.path(WORKSPACE)));

    std::fs::remove_file(sandbox.path(&format!("{WORKSPACE}/memory/{}.md", day(AGES[9])))).unwrap();
    sandbox.write(&format!("{WORKSPACE}/memory/new.md"), "- The new kettle is made of copper\n");
    assert!(verdicts(&check)[27]);
    let changed = [questions[27].clone(), ("What is the new kettle made of?".to_owned(), "copper")];
    assert_eq!(sandbox.read_in_a_turn(&changed), [false, true]);

    sandbox.run("apply --undo --yes").succeeds();
    let now = read_json(sandbox.path(CONFIG));
    assert!(now["plugins"].is_null() && now["update"] == settings["update"], "{now}");
}
