//! What an earlier release left in our state folder still opens, and still works.

use serde_json::{Map, json};

use crate::support::*;

/// The state folder after `check --accept`, with and without a test set, on twelve notes whose
/// provider is remote. Returns the flag that measures them, of which search hides the first `hidden`.
fn watched(sandbox: &Sandbox, hidden: usize) -> String {
    let fixture =
        |name: &str| std::fs::read(project("tests/fixtures/watched-1").join(name)).unwrap();
    sandbox.write("state/key", "invented key of thirty-two bytes");
    sandbox.write("state/stores/7a174a48eb3594a9/consent.json", fixture("consent.json"));
    sandbox.write("set.csv", fixture("set.csv"));
    let history = rusqlite::Connection::open(sandbox.path("state/history.db")).unwrap();
    history.execute_batch(&String::from_utf8(fixture("history.sql")).unwrap()).unwrap();

    let note = |n| json!(format!("Crate c{n} holds lantern{n} and went to market"));
    let memories: Map<_, _> = (0..12).map(|n| (format!("n{n}"), note(n))).collect();
    let lost: Map<_, _> = (0..hidden).map(|n| (format!("crate c{n}"), json!([]))).collect();
    let hello = json!({"default_k": 1, "remote_embeddings": "embeddings.example"});
    sandbox.scripted(json!({"memories": memories, "hello": hello, "results": {"configured": lost}}))
}

#[test]
fn accepted_checks_open_whole() {
    let sandbox = Sandbox::new();
    watched(&sandbox, 0);
    let runs = &sandbox.json("history")["runs"];
    assert_eq!(each(runs, "run_id"), ["09b66225", "33579461"]);
    assert_eq!(each(runs, "accepted"), ["true", "true"]);
    for (run, source) in [("09b66225", "own-words"), ("33579461", "testset")] {
        let shown = sandbox.json(&format!("show {run}"));
        assert_eq!((&shown["source"], &shown["found"]["count"]), (&json!(source), &json!(12)));
    }
}

#[test]
fn consent_still_holds_and_the_baseline_is_still_watched() {
    let sandbox = Sandbox::new();
    let runner = watched(&sandbox, 0);
    for questions in ["--testset set.csv", ""] {
        let quiet = sandbox.run(&format!("check --quiet {questions} {runner}"));
        assert_eq!(quiet.succeeds().text(), "");
    }
    std::fs::remove_file(sandbox.path("state/stores/7a174a48eb3594a9/consent.json")).unwrap();
    sandbox.run(&format!("check --testset set.csv {runner}")).exits(1).says("terminal");

    let sandbox = Sandbox::new();
    let runner = watched(&sandbox, 8);
    sandbox.run(&format!("check --quiet --testset set.csv {runner}")).exits(1).says("12").says("4");
}
