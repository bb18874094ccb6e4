//! `history`, `show` and `compare`.

use serde_json::{Map, Value, json};

use crate::support::stores::notes_by_id;
use crate::support::*;

/// Rates a system that answers the first `answered` of ten queries.
pub fn rate(sandbox: &Sandbox, answered: usize, store: &str, flags: &str) -> Value {
    let text = |n: usize| format!("<script>alert({n})</script> `x`");
    let queries = (0..10).map(|n| json!({"query": text(n), "relevant": ["a"], "category": (["<b>", "semantic"][n % 2]), "difficulty": "easy"}));
    sandbox.write_json("set.json", &queries.collect());
    let results: Map<_, _> = (0..10).map(|n| (text(n), json!([if n < answered { "a" } else { "b" }]))).collect();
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

    let compared = sandbox.run("compare previous latest --fail-on-regression --json").exits(1).json();
    assert_eq!(
        (&compared["verdict"], &compared["changed"], &compared["p_value"]),
        (&json!("worse"), &json!(7), &json!(2.0 / 128.0))
    );
    assert_close(mean(&compared, "ndcg"), -0.7, 1e-12);
    assert_eq!(each(&compared["lost"], "id"), ["Q4", "Q5", "Q6", "Q7", "Q8"]);
    sandbox.run("compare latest previous --fail-on-regression").succeeds().says(": better").says("Gained most");
}

#[test]
fn when_nothing_is_detectable_it_says_what_would_have_been() {
    let sandbox = Sandbox::new();
    let first = rate(&sandbox, 10, "mine", "");
    rate(&sandbox, 8, "mine", "");
    let compared = sandbox
        .run(&format!("compare {} latest --fail-on-regression", &first["run_id"].as_str().unwrap()[..6]))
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
    let dump = std::fs::read_to_string(project("tests/support/history-format-1.sql")).unwrap();
    rusqlite::Connection::open(sandbox.path("state/history.db")).unwrap().execute_batch(&dump).unwrap();
    // One query whose pool is rated 5, 3 and 1, and whose list holds the second and then the first.
    let run = sandbox.json("show 0a0b0c0d");
    assert_close(mean(&run["arms"][0], "ndcg"), (1.0 + 3.0 / 3f64.log2()) / (3.0 + 1.0 / 3f64.log2()), 1e-12);
    assert_eq!(
        (each(&run["findings"], "code"), &run["judge"]["agreement"]["kappa"]["mean"]),
        (vec!["crowding-summaries".to_owned()], &json!(0.5))
    );
    assert_eq!(sandbox.json("audit 0a0b0c0d --sample 1")["rated"], 1);
}
