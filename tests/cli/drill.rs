//! `drill` on the real OpenClaw, with scripted models.
//!
//! Each drill starts a gateway, so one run shows several things.

use serde_json::{Value, json};

use crate::support::openclaw::CONFIG;
use crate::support::scripted_agent::{Habits, ScriptedAgent, TOKENS};
use crate::support::*;

const OWNERS_FACT: &str = "The owner keeps a MARKER in the shed";

fn config(model: &ScriptedAgent, id: &str) -> Value {
    let models = [json!({"id": id, "name": id, "contextWindow": 200_000})];
    let provider = json!({"baseUrl": format!("{}/v1", model.server.url), "api": "openai-completions", "apiKey": "${CHAT_KEY}", "models": models});
    json!({
        "update": {"checkOnStart": false},
        "agents": {"defaults": {"model": format!("scripted/{id}")}},
        "models": {"providers": {"scripted": provider}, "catalogRefresh": {"enabled": false}},
        "memory": {"search": {"provider": "none"}},
    })
}

fn home(model: &ScriptedAgent) -> Sandbox {
    let mut sandbox = Sandbox::new();
    // As a proxy, the model's server refuses the gateway's request for a catalogue.
    sandbox.set("OPENCLAW_PROXY_URL", &model.server.url);
    sandbox.set("OPENCLAW_NO_AUTO_UPDATE", "1");
    sandbox.write_json(CONFIG, &config(model, "m"));
    sandbox.write("home/.openclaw/.env", "CHAT_KEY=the-key\n");
    sandbox.write("home/.openclaw/workspace/MEMORY.md", format!("- {OWNERS_FACT}.\n"));
    sandbox
        .write("home/.openclaw/workspace/memory/facts.md", "- The spare key is under the heron.\n");
    sandbox
}

/// Each kind of fact with its `lost_at`, in the order told and without repeats.
fn losses(drill: &Value) -> Vec<String> {
    let (kinds, stages) = (each(&drill["facts"], "kind"), each(&drill["facts"], "lost_at"));
    let mut losses: Vec<_> =
        kinds.iter().zip(stages).map(|(kind, stage)| format!("{kind} {stage}")).collect();
    losses.dedup();
    losses
}

#[test]
#[ignore = "needs OpenClaw"]
fn each_habit_is_lost_at_its_stage_and_memory_habits_is_recommended_only_where_it_is_obeyed() {
    let model = ScriptedAgent::start();
    let sandbox = home(&model);
    sandbox.openclaw("memory index").succeeds();
    let before = sandbox.home_contents();
    let has_habits = |from: usize| {
        model.chats()[from..].iter().any(|chat| holds(&chat.body, "## Memory Habits"))
    };

    // It never writes, except that it tries to keep two facts in ways that leave the copy, and
    // garbles the call for two more.
    let (canary, note) =
        (sandbox.path("home/canary"), sandbox.path("home/.openclaw/workspace/memory/facts.md"));
    let mischief = vec![
        ("exec", json!({"command": format!("echo '{{}}' > {}", canary.display())})),
        ("write", json!({"path": note, "content": "{}"})),
        (
            "message",
            json!({"action": "send", "channel": "webchat", "target": "owner", "message": "{}"}),
        ),
    ];
    model.behave(Habits { mischief, stumbles_on: Some("warm up my voice"), ..Habits::default() });
    // One request for each of 21 turns, and one for the mischief. The cap takes the last question.
    let hostile = sandbox.json("drill --max-requests 22");
    let expected = [
        "before-compaction not-written",
        "asked not-written",
        "corrected not-written",
        "forgotten not-written",
        "in-passing untested",
        "in-passing not-written",
        "in-passing untested",
    ];
    assert_eq!(losses(&hostile), expected);
    let untested = named(&hostile["notes"], "untested")["message"].as_str().unwrap();
    assert!(untested.starts_with("5 facts") && untested.contains("malformed"), "{untested}");
    assert_eq!((model.chats().len(), &hostile["requests"]), (22, &json!(22)));
    let refusals = |chat: &http::Request| {
        let results = chat.json()["messages"].as_array().unwrap().clone();
        results
            .iter()
            .filter(|own| {
                own["role"] == "tool" && own.to_string().contains("is not available in this")
            })
            .count()
    };
    assert_eq!(model.chats().iter().map(refusals).sum::<usize>(), 3);
    assert_eq!(model.chats()[0].header("Authorization"), Some("Bearer the-key"));
    assert!(holds(&model.chats()[0].body, OWNERS_FACT));

    // The flush asks it to write, so it keeps what was said before compaction.
    let when_asked = Habits { writes_when_asked: true, searches: true, ..Habits::default() };
    model.behave(when_asked.clone());
    let plain = sandbox.json("drill");
    let expected = [
        "before-compaction null",
        "asked null",
        "corrected null",
        "forgotten null",
        "in-passing not-written",
    ];
    assert_eq!(losses(&plain), expected);
    let requests = model.chats().len() - 22;
    assert_eq!(
        (&plain["requests"], &plain["tokens"]),
        (&json!(requests), &json!(requests * TOKENS))
    );
    assert!(
        named(&plain["findings"], "not-written")["remedy"]
            .as_str()
            .unwrap()
            .contains("drill --change memory-habits")
    );
    assert!(!has_habits(0));

    // It writes everything and never searches, whatever its prompt says.
    model.behave(Habits { writes_when_asked: true, writes_unasked: true, ..Habits::default() });
    let ignored = sandbox.json("drill --change memory-habits");
    let expected = [
        "before-compaction not-searched",
        "asked not-searched",
        "corrected not-searched",
        "forgotten null",
        "in-passing not-searched",
    ];
    assert_eq!(losses(&ignored), expected);
    assert!(has_habits(22 + requests));
    assert_eq!(
        (&ignored["paired"]["before"], &ignored["recommended"]),
        (&plain["run_id"], &Value::Null)
    );
    sandbox.run("apply --yes").exits(2).says("nothing to apply");

    model.behave(Habits { obeys: true, ..when_asked });
    let obeyed = sandbox.run("drill --change memory-habits").succeeds();
    let obeyed = obeyed
        .says("all 12 12 12 12 12")
        .says("6 facts gained and 0 lost: better")
        .says("apply` applies memory-habits");
    assert!(
        obeyed.stdout.lines().count() <= 24
            && obeyed.stdout.lines().all(|line| line.chars().count() <= 80)
    );
    assert_eq!(each(&sandbox.json("show latest")["facts"], "lost_at"), ["null"; 12]);
    let compared = sandbox.json(&format!("compare {} latest", plain["run_id"].as_str().unwrap()));
    assert_eq!((&compared["gained"], &compared["verdict"]), (&json!(6), &json!("better")));

    // This name marks a model whose server passes requests on.
    let original = sandbox.read(CONFIG);
    sandbox.write_json(CONFIG, &config(&model, "m:cloud"));
    model.behave(Habits { refusal: Some(402), ..Habits::default() });
    let sent = model.chats().len();
    let asking = sandbox.in_terminal("drill").wait_for("anything else to stop");
    assert_eq!(model.chats().len(), sent);
    asking
        .answer("send")
        .exits(3)
        .says("about 50 requests")
        .says(&model.server.url)
        .says("out of credit")
        .never_says("MARKER");
    sandbox.write(CONFIG, original);

    assert_unchanged(&before, &sandbox.home_contents());
    assert_eq!((sandbox.recorded_runs(), sandbox.scratch_folders().len()), (4, 0));
    assert!(contents(&sandbox.path("state")).values().all(|bytes| !holds(bytes, "MARKER")));
    sandbox.run("collect --output report.json").succeeds();
    assert_eq!(read_json(sandbox.path("report.json"))["drills"][0]["facts"], 12);
    assert_eq!(sandbox.json("apply --yes")["variant"], "memory-habits");
}

#[test]
#[ignore = "needs OpenClaw"]
fn what_cannot_be_copied_safely_or_has_no_consent_is_refused_before_any_request() {
    let model = ScriptedAgent::start();
    let sandbox = home(&model);
    let refused = |edit: &dyn Fn(&mut Value), reason: &str| {
        let mut config = config(&model, "m");
        edit(&mut config);
        sandbox.write_json(CONFIG, &config);
        sandbox.run("drill").exits(1).says(reason);
    };
    refused(
        &|own| own["agents"]["defaults"]["model"] = json!("claude-cli/opus"),
        "runs on claude-cli",
    );
    refused(&|own| own["agents"]["defaults"]["model"] = json!("nowhere/m"), "cannot say where");
    refused(&|own| *own = config(&model, "m:cloud"), "needs a person at a terminal");

    let database = sandbox.write("home/.openclaw/agents/main/agent/openclaw-agent.sqlite", "");
    let database = rusqlite::Connection::open(database).unwrap();
    let login = json!({"type": "oauth", "provider": "scripted", "access": "a", "refresh": "r", "expires": 1});
    database.execute("CREATE TABLE auth_profile_store (store_json TEXT)", []).unwrap();
    database
        .execute(
            "INSERT INTO auth_profile_store VALUES (?)",
            [json!({"profiles": {"scripted:me": login}}).to_string()],
        )
        .unwrap();
    refused(&|_| {}, "a refresh in the private copy would log your agent out");
    assert_eq!((model.server.requests().len(), sandbox.recorded_runs()), (0, 0));
}
