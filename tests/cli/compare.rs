//! `history`, `show` and `compare`.

use serde_json::{Map, Value, json};

use crate::support::stores::notes_by_id;
use crate::support::*;

/// Rates a system that answers the first `answered` of ten queries.
pub fn rate(sandbox: &Sandbox, answered: usize, store: &str, flags: &str) -> Value {
    let text = |n: usize| format!("<script>alert({n})</script> `x`");
    let queries = (0..10).map(|n| json!({"query": text(n), "relevant": ["a"], "category": (["<b>", "semantic"][n % 2]), "difficulty": "easy"}));
    sandbox.write_json("set.json", &queries.collect());
    let results: Map<_, _> =
        (0..10).map(|n| (text(n), json!([if n < answered { "a" } else { "b" }]))).collect();
    let runner = sandbox
        .scripted(json!({"memories": notes_by_id(), "results": {"configured": results}, "hello": {"store": store}}));
    sandbox.json(&format!("rate --testset set.json {runner} {flags}"))
}

#[test]
fn a_regression_fails_the_gate_and_names_the_queries() {
    let sandbox = Sandbox::new();
    rate(&sandbox, 10, "mine", "");
    rate(&sandbox, 0, "another store", "");
    named(&rate(&sandbox, 3, "mine", "")["findings"], "quality-fell");

    let compared =
        sandbox.run("compare previous latest --fail-on-regression --json").exits(1).json();
    assert_eq!(
        (&compared["verdict"], &compared["changed"], &compared["p_value"]),
        (&json!("worse"), &json!(7), &json!(2.0 / 128.0))
    );
    assert_close(mean(&compared, "ndcg"), -0.7, 1e-12);
    assert_eq!(each(&compared["lost"], "id"), ["Q4", "Q5", "Q6", "Q7", "Q8", "Q9", "Q10"]);
    sandbox
        .run("compare latest previous --fail-on-regression")
        .succeeds()
        .says(": better")
        .says("Gained on 7 queries");
}

#[test]
fn when_nothing_is_detectable_it_says_what_would_have_been() {
    let sandbox = Sandbox::new();
    let first = rate(&sandbox, 10, "mine", "");
    rate(&sandbox, 8, "mine", "");
    let compared = sandbox
        .run(&format!(
            "compare {} latest --fail-on-regression",
            &first["run_id"].as_str().unwrap()[..6]
        ))
        .succeeds();
    compared
        .says("no detectable difference")
        .says("10 queries could have shown a difference in nDCG of about 0.60")
        .says("fewer than six");
    sandbox.run("compare latest latest").succeeds().says("identical lists");
}

#[test]
fn runs_that_cannot_be_compared_or_found_are_refused_with_the_reason() {
    let sandbox = Sandbox::new();
    sandbox.run("show latest").exits(3).says("no runs yet");
    rate(&sandbox, 10, "mine", "");
    sandbox.run("show previous").exits(3).says("no previous run");
    sandbox.run("show nonsense").exits(3).says("no run `nonsense`");
    rate(&sandbox, 10, "mine", "--queries 9");
    sandbox.run("compare previous latest").exits(1).says("different test sets");
    rate(&sandbox, 10, "mine", "--queries 9 -k 3");
    sandbox.run("compare previous latest").exits(1).says("different values of k");
}

#[test]
fn a_history_of_format_1_opens_whole() {
    let sandbox = Sandbox::new();
    std::fs::create_dir(sandbox.path("state")).unwrap();
    let dump = std::fs::read_to_string(project("tests/fixtures/history-1.sql")).unwrap();
    rusqlite::Connection::open(sandbox.path("state/history.db"))
        .unwrap()
        .execute_batch(&dump)
        .unwrap();
    // One query whose pool is rated 5, 3 and 1, and whose list holds the second and then the first.
    let run = sandbox.json("show 0a0b0c0d");
    assert_close(
        mean(&run["arms"][0], "ndcg"),
        (1.0 + 3.0 / 3f64.log2()) / (3.0 + 1.0 / 3f64.log2()),
        1e-12,
    );
    assert_eq!(
        (each(&run["findings"], "code"), &run["judge"]["agreement"]["kappa"]["mean"]),
        (vec!["crowding-summaries".to_owned()], &json!(0.5))
    );
    assert_eq!(sandbox.json("audit 0a0b0c0d --sample 1")["rated"], 1);
}

#[test]
fn a_history_and_a_report_of_the_first_release_open_whole() {
    let sandbox = Sandbox::new();
    std::fs::create_dir(sandbox.path("state")).unwrap();
    let history = rusqlite::Connection::open(sandbox.path("state/history.db")).unwrap();
    history.execute_batch(include_str!("../fixtures/history-1-demo.sql")).unwrap();
    assert_eq!(each(&sandbox.json("history")["runs"], "run_id"), ["94c3ff61", "64e326e0"]);
    // The report is that release's own account of the same two runs.
    let report = project("tests/fixtures/report-3.0.0.json");
    let (run, reported) =
        (sandbox.json("show 64e326e0"), &read_json(&report)["retrieval_stats"]["runs"][0]);
    for arm in 0..6 {
        assert_close(mean(&run["arms"][arm], "ndcg"), mean(&reported["arms"][arm], "ndcg"), 1e-4);
    }
    assert_eq!(run["findings"].as_array().unwrap().len(), 3);
    for report in [report, project("tests/fixtures/report-3.1.0.json")] {
        sandbox.run(&format!("validate '{}'", report.display())).succeeds();
    }
}

#[test]
fn a_missed_gold_key_is_no_second_answer() {
    let sandbox = Sandbox::new();
    sandbox.write_json("set.json", &json!([{"query": "q", "gold_keys": ["port"]}]));
    for found in ["notes/port-1", "other"] {
        let memories = json!({"notes/port-1": "8443", "other": "tea"});
        let runner = sandbox
            .scripted(json!({"memories": memories, "results": {"configured": {"q": [found]}}}));
        sandbox.json(&format!("rate --testset set.json {runner}"));
    }
    let compared = sandbox.json("compare previous latest");
    assert_eq!([mean(&compared["before"], "ndcg"), mean(&compared["after"], "ndcg")], [1.0, 0.0]);
}

#[test]
fn previous_is_the_last_run_that_can_be_compared_whatever_its_arms_and_settings() {
    let sandbox = Sandbox::new();
    let first = rate(&sandbox, 10, "mine", "");
    let rate_again = |decay: bool, flags: &str| {
        let hello = json!({"store": "mine", "arms": ["configured", "no-decay"], "settings": {"decay": decay, "folder": "/home/MARKER"}});
        let runner = sandbox.scripted(json!({"memories": notes_by_id(), "hello": hello}));
        sandbox.json(&format!("rate --testset set.json {runner} {flags}"))
    };
    rate_again(true, "-k 3");
    named(&rate_again(true, "")["findings"], "quality-fell");
    assert_eq!(sandbox.json("compare previous latest")["before"]["run_id"], first["run_id"]);
    rate_again(false, "");
    let changed = &sandbox.json("compare previous latest")["settings_changed"];
    assert_eq!(*changed, json!([{"key": "decay", "before": true, "after": false}]));
    assert!(!holds(&std::fs::read(sandbox.path("state/history.db")).unwrap(), "MARKER"));
}

#[test]
fn runs_under_different_keys_are_not_compared() {
    let sandbox = Sandbox::new();
    let id = |run: Value| run["run_id"].as_str().unwrap().to_owned();
    let before = id(rate(&sandbox, 10, "mine", ""));
    std::fs::remove_file(sandbox.path("state/key")).unwrap();
    let after = id(rate(&sandbox, 10, "mine", ""));
    sandbox
        .run(&format!("compare {before} {after}"))
        .exits(1)
        .says("`key` in the state folder was lost");
    sandbox.write("state/history.db", "junk-junk");
    sandbox.run("history").exits(3).says("is damaged; restore it from a backup, or move it away");
}

#[test]
fn a_run_of_a_later_kind_is_skipped_with_a_warning() {
    let sandbox = Sandbox::new();
    rate(&sandbox, 10, "mine", "");
    let history = rusqlite::Connection::open(sandbox.path("state/history.db")).unwrap();
    history.execute_batch("UPDATE runs SET record = json_set(record, '$.kind', 'later')").unwrap();
    rate(&sandbox, 10, "mine", "");
    let listed = sandbox.run("history --json").succeeds().says("a later release wrote it").json();
    assert_eq!(listed["runs"].as_array().unwrap().len(), 1);
    let runner = sandbox.scripted(json!({"memories": notes_by_id(), "hello": {"store": "mine"}}));
    assert_eq!(
        each(&sandbox.json(&format!("collect {runner}"))["retrieval_stats"]["runs"], "queries"),
        ["10"]
    );
}

#[test]
fn damage_past_the_historys_first_page_is_named_with_its_remedy() {
    let sandbox = Sandbox::new();
    rate(&sandbox, 10, "mine", "");
    let mut bytes = std::fs::read(sandbox.path("state/history.db")).unwrap();
    bytes[4096..].fill(0xAB);
    sandbox.write("state/history.db", bytes);
    for line in ["history", "show latest", "compare previous latest"] {
        sandbox.run(line).exits(3).says("is damaged; restore it from a backup, or move it away");
    }
}

#[test]
fn runs_are_named_by_what_tells_them_apart() {
    let sandbox = Sandbox::new();
    sandbox.write("set.csv", "query,relevant\ngateway port,a\n");
    for (version, found) in [("1.0", "b"), ("2.0", "a")] {
        let results = json!({"configured": {"gateway port": [found]}});
        let script =
            json!({"memories": notes_by_id(), "results": results, "hello": {"version": version}});
        sandbox.json(&format!("rate --testset set.csv {}", sandbox.scripted(script)));
    }
    let title = "scripted 2.0 against scripted 1.0";
    let compared = sandbox.run("compare previous latest --html page.html").succeeds().says(title);
    compared.says("Gained on 1 query").says("Q1 0.00 to 1.00 gateway port");
    assert!([title, "gateway port"].iter().all(|text| sandbox.read("page.html").contains(text)));
}
