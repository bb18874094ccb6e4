//! The runner protocol, and runners that break it.

use std::process::Command;

use serde_json::json;

use crate::support::stores::{NOTES, known_answers, notes_by_id};
use crate::support::*;

/// Waits until the runner and its child, whose ids it left in a file, are gone.
pub fn assert_no_process_is_left(sandbox: &Sandbox) {
    for id in sandbox.read("pids").split(' ') {
        let state = || Output::of(Command::new("ps").args(["-o", "stat=", "-p", id])).stdout;
        let started = std::time::Instant::now();
        wait_until("the runner to go", || state().trim().is_empty() || state().starts_with('Z'));
        assert!(started.elapsed().as_secs() < 30, "it ended by itself, and was not stopped");
    }
}

#[test]
fn the_example_runner_can_be_rated_probed_and_collected() {
    let sandbox = Sandbox::new();
    NOTES
        .iter()
        .zip(["a", "b", "c"])
        .for_each(|(note, name)| drop(sandbox.write(&format!("notes/{name}.md"), note)));
    sandbox.write_json("set.json", &known_answers(["a.md", "b.md", "c.md"]));
    let runner = format!(
        "--target runner --runner \"python3 '{}' notes\"",
        project("docs/examples/runner.py").display()
    );
    assert_eq!(
        mean(&sandbox.json(&format!("rate {runner} --testset set.json"))["arms"][0], "mrr"),
        1.0
    );
    assert!(mean(&sandbox.json(&format!("rate {runner} --probes"))["arms"][0], "hit_rate") > 0.5);
    let report = sandbox.json(&format!("collect {runner}"));
    assert_eq!(report["memory_stats"], json!({"memories": {"total_active": 3}}));
    assert_eq!(report["retrieval_stats"]["runs"][1]["instrument"]["store_size"], "<100");
}

#[test]
fn a_runner_that_misbehaves_gives_a_clear_error_unquoted_and_leaves_no_process() {
    for (fault, cause) in [
        ("hang", "no answer in 3 s"),
        ("die", "exit status: 7"),
        ("flood", "64 MiB"),
        ("dense", "1000000 JSON values"),
        ("chatter", "not a JSON object"),
        ("twice", "nobody asked for"),
        ("shape", "wrong type at `results`"),
        ("error", "reported an error"),
    ] {
        let mut sandbox = Sandbox::new();
        if fault == "hang" {
            sandbox.set("OPENCLAW_BENCH_RUNNER_TIMEOUT", 3);
        }
        sandbox.write("set.csv", "query,relevant\ngateway,a\npoison,a\nbackups,b");
        let runner = sandbox.scripted(json!({"memories": notes_by_id(), "fault": fault}));
        sandbox
            .run(&format!("rate {runner} --testset set.csv"))
            .exits(3)
            .says(cause)
            .never_says("MARKER");
        assert_no_process_is_left(&sandbox);
        assert_eq!(sandbox.recorded_runs(), 0);
    }
}

#[test]
fn a_corpus_that_never_ends_is_refused_at_a_stated_size() {
    let sandbox = Sandbox::new();
    let runner = sandbox.scripted(json!({"memories": {}, "endless": true}));
    sandbox.run(&format!("check {runner}")).exits(3).says("limit of 512 MiB");
    // 17 pages of 30 MB fit, and the next does not.
    assert_eq!(sandbox.read("requests.log").matches("corpus").count(), 18);
}

#[test]
fn a_bad_greeting_is_refused() {
    let sandbox = Sandbox::new();
    for (hello, cause) in [
        (json!({"protocol": 2}), "protocol version 2"),
        (json!({"arms": []}), "`arms`"),
        (json!({"arms": ["../MARKER"]}), "`arms`"),
        (json!({"arms": ["configured", "random"]}), "`arms`"),
        (json!({"system": "MARKER\u{1b}[2J"}), "`system`"),
    ] {
        sandbox
            .run(&format!("rate {}", sandbox.scripted(json!({"memories": {}, "hello": hello}))))
            .exits(3)
            .says(cause)
            .never_says("MARKER");
    }
    sandbox.run("rate --runner no-such-program").exits(3).says("cannot start `no-such-program`");
}

#[test]
fn a_remote_embedding_provider_is_announced_before_the_first_search() {
    let sandbox = Sandbox::new();
    sandbox.write("set.csv", "query,relevant\npoison,a");
    let runner = sandbox.scripted(
        json!({"memories": notes_by_id(), "fault": "die", "hello": {"remote_embeddings": "api.example.com"}}),
    );
    sandbox.run(&format!("rate {runner} --testset set.csv")).exits(3).says(
        "The queries, and only they, will go to the remote embedding provider at api.example.com",
    );
}

#[test]
fn of_its_command_only_the_program_is_shown_though_all_of_it_names_the_store() {
    let sandbox = Sandbox::new();
    sandbox.write("set.csv", "query,relevant\ngateway,a");
    let runner = sandbox.scripted(json!({"memories": notes_by_id(), "hello": {"store": null}}));
    let with = |key: &str| runner.replace("python3", &format!("env SETTING={key} python3"));
    let rated = sandbox.run(&format!("rate {} --testset set.csv", with("MARKER"))).succeeds();
    rated.says("env (in").never_says("MARKER");
    for (key, runs) in [("MARKER", 1), ("other", 0)] {
        let report = sandbox.run(&format!("collect {}", with(key))).succeeds().never_says("MARKER");
        assert_eq!(report.json()["retrieval_stats"]["runs"].as_array().map_or(0, Vec::len), runs);
    }
    sandbox.run("rate --runner 'SETTING=MARKER python3'").exits(3).never_says("MARKER");
}
