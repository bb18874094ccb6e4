//! Data sets, on small ones made here. The public ones are in `reference`.

use serde_json::{Value, json};

use crate::support::stores::NOTES;
use crate::support::*;

/// Three conversations with the same turn ids, each with one question that can be scored.
fn locomo(sandbox: &Sandbox) -> &'static str {
    let conversation = |(number, question): (usize, &str)| {
        let turn = |index: usize| {
            json!({"speaker": "A", "dia_id": format!("D1:{index}"),
            "text": NOTES[(number + index) % 3]})
        };
        let qa = json!([{"question": question, "evidence": ["D1:0"], "category": 4},
            {"question": "q", "evidence": ["D1:1"], "category": 5}]);
        json!({"sample_id": format!("c{number}"), "conversation": {"session_1": [turn(0),
            turn(1), turn(2)]}, "qa": qa})
    };
    sandbox.write_json(
        "data.txt",
        &["gateway listens", "restic", "Monday"]
            .into_iter()
            .enumerate()
            .map(conversation)
            .collect::<Value>(),
    );
    "--dataset data.txt"
}

#[test]
fn each_history_has_a_store_of_its_own_and_the_run_stays_out_of_the_users_report() {
    let sandbox = Sandbox::new();
    for target in ["bm25", "tinkerclaw"] {
        let run = sandbox.json(&format!("rate --target {target} {}", locomo(&sandbox)));
        assert_eq!(
            (mean(&run["arms"][0], "mrr"), &run["testset"]["queries"], &run["testset"]["skipped"]),
            (1.0, &json!(3), &json!({"adversarial": 3}))
        );
    }
    assert_eq!(sandbox.json("compare previous latest")["metrics"]["mrr"]["mean"], 0.0);
    sandbox.tinkerclaw();
    sandbox
        .run(&format!("rate {} --unit session --queries 2", locomo(&sandbox)))
        .succeeds()
        .says("2 queries (locomo-session");
    assert_eq!(sandbox.json("collect")["retrieval_stats"], json!({"available": false}));
}

#[test]
fn a_beir_folder_is_scored_with_its_grades() {
    let sandbox = Sandbox::new();
    sandbox.write(
        "beir/corpus.jsonl",
        "{\"_id\": \
        1, \"title\": \"gateway\", \"text\": \"port\"}\n{\"_id\": \"2\", \"text\": \"gateway and \
        other words\"}\n",
    );
    sandbox.write(
        "beir/queries.jsonl",
        "{\"_id\": \"q\", \"text\": \"gateway port\"}\n{\"_id\": \"train\", \"text\": \"x\"}\n",
    );
    sandbox.write("beir/qrels/test.tsv", "query-id\tcorpus-id\tscore\nq\t1\t1\nq\t2\t2\n");
    let run = sandbox.json("rate --target bm25 --dataset beir");
    assert_close(
        mean(&run["arms"][0], "ndcg"),
        (1.0 + 2.0 / 3f64.log2()) / (2.0 + 1.0 / 3f64.log2()),
        1e-12,
    );
    assert_eq!(run["testset"]["skipped"], json!({"not judged in this split": 1}));
}

#[test]
fn beirs_own_rules_hold() {
    let sandbox = Sandbox::new();
    let entry = |id: &str, text: &str| format!("{}\n", json!({"_id": id, "text": text}));
    sandbox.write(
        "beir/corpus.jsonl",
        entry("q", "red fox") + &entry("a", "a fox") + &entry("b", "owl"),
    );
    sandbox.write("beir/queries.jsonl", entry("q", "red fox"));
    let rate = |qrels: &str| {
        sandbox.write("beir/qrels/test.tsv", format!("corpus-id\tquery-id\tscore\n{qrels}"));
        sandbox.run("rate --json --target bm25 --dataset beir -k 1")
    };
    // The query's own document would take the only place.
    assert_eq!(mean(&rate("a\tq\t1").succeeds().json()["arms"][0], "ndcg"), 1.0);
    let partly = rate("a\tq\t1\ngone\tq\t1").succeeds().says("lacks 1 of the 2").json();
    assert_eq!(mean(&partly["arms"][0], "recall"), 0.5);
    rate("gone\tq\t1").exits(3).says("corpus.jsonl");
}

#[test]
fn a_run_resumes_only_on_the_system_that_began_it() {
    for hello in [json!({"settings": {"weight": 2}}), json!({"capabilities": ["fill"]})] {
        let sandbox = Sandbox::new();
        let rate = |script| {
            sandbox.run(&format!("rate {} {}", locomo(&sandbox), sandbox.scripted(script)))
        };
        rate(json!({"memories": {}, "fault": "die", "poison": "Monday"})).exits(3);
        rate(json!({"memories": {}, "hello": hello})).succeeds().never_says("Resuming");
        assert_eq!(sandbox.recorded_runs(), 1);
    }
}

#[test]
fn a_system_that_renames_planted_memories_gets_no_score() {
    let sandbox = Sandbox::new();
    let runner = std::fs::read_to_string(project("docs/examples/runner.py")).unwrap();
    let renaming = runner.replace("{memory[\"id\"]:", "{\"own-\" + memory[\"id\"]:");
    for runner in [renaming.clone(), renaming.replace("[\"corpus\", \"fill\"]", "[\"fill\"]")] {
        sandbox.write("runner.py", runner);
        let rate = format!("rate --runner 'python3 runner.py home' {}", locomo(&sandbox));
        sandbox.run(&rate).exits(3).says("`fill`");
    }
}

#[test]
fn a_run_that_dies_resumes_where_it_stopped() {
    let sandbox = Sandbox::new();
    let rate = |script: Value| {
        sandbox.run(&format!("rate --json {} {}", locomo(&sandbox), sandbox.scripted(script)))
    };
    let fills = || sandbox.read("requests.log").matches("\"op\":\"fill\"").count();
    rate(json!({"memories": {}, "fault": "die", "poison": "Monday"})).exits(3);
    assert_eq!((fills(), sandbox.recorded_runs()), (3, 0));
    let resumed = rate(json!({"memories": {}})).succeeds().says("Resuming: 2 of 3").json();
    assert_eq!((fills(), mean(&resumed["arms"][0], "mrr")), (4, 1.0));
    rate(json!({"memories": {}})).succeeds().never_says("Resuming");
    assert!(!sandbox.read("requests.log").contains("D1:0"));
}

#[test]
fn texts_go_to_a_remote_provider_only_after_asking() {
    let sandbox = Sandbox::new();
    let rate = format!(
        "rate {} {}",
        locomo(&sandbox),
        sandbox
            .scripted(json!({"memories": {}, "hello": {"remote_embeddings": "api.example.com"}}))
    );
    let notice = "9 texts and 3 questions of the data set will go to the remote embedding \
        provider at api.example.com";
    sandbox.run(&rate).exits(1).says(notice);
    sandbox.in_terminal(&rate).answer("no").exits(1).says(notice);
    assert!(!sandbox.read("requests.log").contains("fill"));
    sandbox.in_terminal(&rate).answer("send").succeeds();
}

#[test]
fn other_files_are_refused_with_the_cause() {
    let sandbox = Sandbox::new();
    for (content, cause) in [
        (r#"[{"query": "a"}]"#, "use --testset"),
        (r#"[{"qa": ["#, "cut short"),
        (r#"[{"qa": [{"question": 1}]}]"#, "qa[0].question"),
    ] {
        sandbox.write("data.json", content);
        sandbox.run("rate --target bm25 --dataset data.json").exits(3).says(cause);
    }
}
