//! Each cause on a real OpenClaw store where it is the true one, and its remedy applied there.
//!
//! `recency-decay` and `cut-off` are mended in `remedies.rs`.

use std::fs;
use std::sync::atomic::Ordering;

use serde_json::{Value, json};

use crate::support::notes::{WORKSPACE, day};
use crate::support::openclaw::{CONFIG, Embeddings};
use crate::support::*;

const CHECK: &str = "check --testset questions.csv";
/// A note, a question, and its answer.
const FACTS: [(&str, &str, &str); 8] = [
    (
        "The ferry to the island is crewed by Ansgar on weekdays.",
        "Who crews the ferry to the island?",
        "Ansgar",
    ),
    (
        "Spare lamp oil is stored in the green locker.",
        "Where is the spare lamp oil stored?",
        "green locker",
    ),
    (
        "The foghorn is tested at noon on the first Monday.",
        "When is the foghorn tested?",
        "first Monday",
    ),
    (
        "The jetty planks are made of Siberian larch.",
        "What are the jetty planks made of?",
        "Siberian larch",
    ),
    (
        "The radio channel for the harbour master is 71.",
        "Which radio channel has the harbour master?",
        "is 71",
    ),
    (
        "The puffin count is sent to the Skerry Trust.",
        "Who is the puffin count sent to?",
        "Skerry Trust",
    ),
    (
        "The generator takes a new filter every 250 hours.",
        "How often does the generator take a new filter?",
        "250 hours",
    ),
    (
        "The visitors' book is kept in the boathouse.",
        "Where is the visitors' book kept?",
        "boathouse",
    ),
];

fn note(sandbox: &Sandbox, path: &str, text: &str) {
    sandbox.write(&format!("{WORKSPACE}/{path}"), format!("{text}\n"));
}

fn configure(sandbox: &Sandbox, key: &str, value: Value) {
    let mut config = read_json(sandbox.path(CONFIG));
    config["memory"]["search"][key] = value;
    sandbox.write_json(CONFIG, &config);
}

/// With each fact in the file of that place, unless the name is empty.
fn store(embeddings: &Embeddings, paths: &[&str]) -> Sandbox {
    let mut sandbox = Sandbox::new();
    sandbox.openclaw_config(embeddings, "minilm");
    for (number, (text, ..)) in FACTS.iter().enumerate() {
        match paths.get(number) {
            Some(&"") => {}
            Some(path) => note(&sandbox, path, text),
            None => note(&sandbox, &format!("memory/{number}.md"), text),
        }
    }
    sandbox.write_questions("questions.csv", &FACTS.map(|fact| (fact.1, fact.2)));
    sandbox
}

#[track_caller]
fn assert_healthy(sandbox: &Sandbox) {
    let check = sandbox.json(CHECK);
    assert_eq!(
        (&check["found"]["count"], &check["causes"], &check["findings"]),
        (&check["questions"], &json!([]), &json!([]))
    );
}

#[test]
#[ignore = "needs OpenClaw"]
fn notes_that_are_missing_or_never_indexed() {
    let embeddings = Embeddings::start();
    let sandbox = store(
        &embeddings,
        &["", "", "../vault/horn.md", "notes/jetty.md", "memory/radio.txt", "memory.md"],
    );
    let workspace = sandbox.path(WORKSPACE);
    std::os::unix::fs::symlink("../../vault", workspace.join("memory/MARKER")).unwrap();
    sandbox.openclaw("memory index").succeeds();
    note(&sandbox, "memory/oil.md", FACTS[1].0);
    let check = sandbox.json(CHECK);
    assert_eq!(
        check["causes"],
        json!([{"code": "not-indexed", "count": 5}, {"code": "not-in-notes", "count": 1}])
    );
    let details = each(&check["items"], "detail");
    assert!(
        ["edited", "link", "folders", ".md", "name"]
            .iter()
            .zip(&details[1..])
            .all(|(why, detail)| detail.contains(why)),
        "{details:?}"
    );
    assert_eq!(
        each(&check["findings"], "code").iter().filter(|code| *code == "not-indexed").count(),
        4
    );
    assert!(!holds(&fs::read(sandbox.path("state/history.db")).unwrap(), "MARKER"));

    note(&sandbox, "memory/ferry.md", FACTS[0].0);
    for (from, to) in [
        ("notes", "memory/notes"),
        ("memory/radio.txt", "memory/radio.md"),
        ("memory.md", "MEMORY.md"),
    ] {
        fs::rename(workspace.join(from), workspace.join(to)).unwrap();
    }
    let link = check["findings"]
        .as_array()
        .unwrap()
        .iter()
        .find(|finding| finding["message"].as_str().unwrap().contains("memory/MARKER"));
    sandbox.follow(&link.unwrap()["remedy"]);
    assert_healthy(&sandbox);
}

#[test]
#[ignore = "needs OpenClaw"]
fn vectors_of_another_model() {
    let embeddings = Embeddings::start();
    let sandbox = store(&embeddings, &[]);
    sandbox.write_questions(
        "questions.csv",
        &[("ferryboat crewman", "Ansgar"), ("dock timber larchwood", "Siberian larch")],
    );
    configure(&sandbox, "query", json!({"minScore": 0.2}));
    sandbox.openclaw("memory index").succeeds();
    embeddings.is_swapped.store(true, Ordering::SeqCst);
    let check = sandbox.json(CHECK);
    assert_eq!(check["causes"], json!([{"code": "vectors-mismatch", "count": 2}]));
    assert_eq!(
        each(&sandbox.json("rate --testset questions.csv")["findings"], "code"),
        ["vectors-mismatch"]
    );
    sandbox.follow(&check["findings"][0]["remedy"]);
    assert_healthy(&sandbox);
}

#[test]
#[ignore = "needs OpenClaw"]
fn a_provider_that_starts_to_return_rubbish_fails_the_run_and_the_index_is_not_blamed() {
    let embeddings = Embeddings::start();
    let sandbox = store(&embeddings, &[]);
    sandbox.openclaw("memory index").succeeds();
    let agent: ureq::Agent = ureq::Agent::config_builder().proxy(None).build().into();
    let url = format!("{}/v1/embeddings", embeddings.front.url);
    for word in ["ZEROS", "CONSTANT", "STUMPS"] {
        agent.post(&url).send(r#"{"input": ["MENDED"]}"#).unwrap();
        sandbox.write_questions("questions.csv", &[(word, "Ansgar"), ("dock timber", "larch")]);
        sandbox.run(CHECK).exits(3).says("embedding provider").never_says("memory reset");
    }
    // Now the vectors are short from the start.
    sandbox.run(CHECK).exits(3).says("embedding provider").never_says("memory reset");
    assert_eq!(sandbox.recorded_runs(), 0);
}

#[test]
#[ignore = "needs OpenClaw"]
fn text_that_the_tokenizer_cannot_split() {
    let sandbox = Sandbox::new();
    sandbox.write_json(CONFIG, &json!({"memory": {"search": {"provider": "none"}}}));
    note(&sandbox, "memory/1.md", "去岛上的渡轮在工作日由老周负责驾驶。");
    note(&sandbox, "memory/2.md", "备用的灯油一直放在绿色的储物柜里面。");
    sandbox.write_questions("questions.csv", &[("工作日", "老周"), ("储物柜", "绿色")]);
    sandbox.openclaw("memory index").succeeds();
    let check = sandbox.json(CHECK);
    assert_eq!(check["causes"], json!([{"code": "keyword-tokenizer", "count": 2}]));
    sandbox.follow(&check["findings"][0]["remedy"]);
    assert_healthy(&sandbox);
}

/// Two past conversations for each question, in which it is asked and not answered.
fn add_conversations(sandbox: &Sandbox, questions: &[&str]) {
    let (now, mut sessions) = (jiff::Timestamp::now(), serde_json::Map::new());
    for (number, question) in questions.iter().flat_map(|question| [question; 2]).enumerate() {
        let id = format!("00000000-0000-4000-8000-{number:012}");
        let content = json!([{"type": "text", "text": question}]);
        let message =
            json!({"role": "user", "content": content, "timestamp": now.as_millisecond()});
        let events = [
            json!({"type": "session", "version": 3, "id": id, "timestamp": now}),
            json!({"type": "message", "id": "m", "parentId": null, "timestamp": now, "message": message}),
        ];
        sandbox.write(
            &format!("home/.openclaw/agents/main/sessions/{id}.jsonl"),
            format!("{}\n{}\n", events[0], events[1]),
        );
        sessions.insert(
            format!("agent:main:chat-{number}"),
            json!({"sessionId": id, "updatedAt": now.as_millisecond()}),
        );
    }
    sandbox.write_json("home/.openclaw/agents/main/sessions/sessions.json", &sessions.into());
    configure(sandbox, "sources", json!(["memory", "sessions"]));
    configure(sandbox, "experimental", json!({"sessionMemory": true}));
    sandbox.openclaw("doctor --session-sqlite import --session-sqlite-all-agents").succeeds();
}

#[test]
#[ignore = "needs OpenClaw"]
fn reports_conversations_and_a_test_file_that_take_a_notes_place() {
    let embeddings = Embeddings::start();
    let sandbox = store(&embeddings, &[]);
    let aside = |number: usize| {
        format!(
            "By the way, and among many other small things that came up while we were mending nets: {}",
            FACTS[number].0
        )
    };
    (0..2).for_each(|number| note(&sandbox, &format!("memory/{number}.md"), &aside(number)));
    note(&sandbox, "memory/2.md", "Every first Monday we sound our fog siren, to check it.");
    configure(&sandbox, "query", json!({"maxResults": 1, "minScore": 0.2}));
    add_conversations(&sandbox, &[FACTS[0].1]);
    note(
        &sandbox,
        &format!("memory/dreaming/light/{}.md", day(0)),
        &format!("- Candidate: {}", FACTS[1].1),
    );
    let rows: String =
        FACTS[2..].iter().map(|fact| format!("| {} | {} | passed |\n", fact.1, fact.2)).collect();
    note(
        &sandbox,
        "memory/search-test.md",
        &format!("| Query | Should contain | Result |\n|-|-|-|\n{rows}"),
    );
    sandbox.openclaw("memory index").succeeds();

    let check = sandbox.json(CHECK);
    let details = each(&check["items"], "detail");
    assert_eq!(
        details[..3],
        ["conversations", "consolidation reports", "benchmark files"]
            .map(|what| format!("its place went to {what}"))
    );
    assert_eq!(each(&check["causes"], "code"), ["crowded-out"]);
    for name in ["dreaming", "search-test.md"] {
        fs::rename(sandbox.path(WORKSPACE).join("memory").join(name), sandbox.path(name)).unwrap();
    }
    assert!(
        named(&check["findings"], "crowding-reports")["remedy"]
            .as_str()
            .unwrap()
            .contains("memory/dreaming")
    );
    sandbox.follow(&named(&check["findings"], "crowding-conversations")["remedy"]);
    sandbox.follow(&named(&check["findings"], "benchmark-text-indexed")["remedy"]);
    assert_healthy(&sandbox);
}

#[test]
#[ignore = "needs OpenClaw"]
fn a_threshold_too_few_results_a_long_note_and_a_low_rank() {
    let embeddings = Embeddings::start();
    let sandbox = store(&embeddings, &[]);
    (0..22).for_each(|number| {
        note(
            &sandbox,
            &format!("memory/tide-{number}.md"),
            &format!("High tide on day {number} was late."),
        )
    });
    note(&sandbox, "memory/horn.md", "The foghorn is tested. Ask when the foghorn is tested.");
    let chores =
        "- Sweep the lighthouse stairs and wipe the lighthouse windows before anyone arrives\n"
            .repeat(9);
    note(
        &sandbox,
        "memory/chores.md",
        &format!("{chores}- Polish the lighthouse lens with chamois leather"),
    );
    let questions = [
        ("dock timber", "Siberian larch"),
        (FACTS[2].1, FACTS[2].2),
        ("What is the lighthouse lens polished with?", "chamois"),
        ("High tide was late", "Skerry Trust"),
    ];
    sandbox.write_questions("questions.csv", &questions);
    configure(&sandbox, "query", json!({"maxResults": 1}));
    sandbox.openclaw("memory index").succeeds();
    let check = sandbox.json(CHECK);
    assert_eq!(
        each(&check["items"], "cause"),
        ["score-threshold", "too-few-results", "cut-off", "ranked-low"]
    );
    assert!(each(&check["items"], "detail")[3].contains("not found by keywords"));
    sandbox.run("apply --set minScore=0 --set maxResults=12 --yes").succeeds();
    assert_eq!(each(&sandbox.json(CHECK)["items"], "found"), ["true", "true", "false", "false"]);
}
