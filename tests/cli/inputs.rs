//! Test sets, data sets and run files as people save them.

use std::io::Write;

use flate2::write::GzEncoder;
use serde_json::json;

use crate::support::*;

/// A store in which each of the two questions finds its own note first.
fn store(sandbox: &Sandbox) -> String {
    sandbox.scripted(json!({"memories": {
        "house/cle\u{301}s, spare.md": "spare keys hang by the boiler",
        "bins.md": "bins go out on Monday",
    }}))
}

#[test]
fn answers_are_found_under_any_name_and_the_run_says_how_it_read_the_file() {
    let sandbox = Sandbox::new();
    let runner = store(&sandbox);
    for (name, text, reading) in [
        (
            "set.csv",
            "Prompt,Owner,File\nspare keys,me,\"house\\clés, spare.md\"\nbins,me,./bins.md",
            "Read 2 queries, using `prompt` as `query` and `file` as `relevant`; ignored `owner`.",
        ),
        (
            "set.yaml",
            "- {query: spare keys, expected: By the Boiler}\n- {query: bins, expected: Monday}",
            "Read 2 queries, using `query` and `expected` as `expect`.",
        ),
    ] {
        sandbox.write(name, text);
        let run = sandbox.run(&format!("rate --json {runner} --testset {name}"));
        let run = run.succeeds().says(reading).json();
        assert_eq!(
            (mean(&run["arms"][0], "ndcg"), &run["judge"]["id"]),
            (1.0, &json!("known-answers"))
        );
    }
}

#[test]
fn queries_with_no_answer_are_scored_apart_and_a_misleading_set_is_pointed_out() {
    let sandbox = Sandbox::new();
    let rate = format!("rate {} --testset set.csv", store(&sandbox));
    sandbox.write("set.csv", "query,relevant\nbins,bins.md\nboiler make,[]\ntrains,[]");
    let run = sandbox.json(&rate);
    let (arm, silent) = (&run["arms"][0], &run["arms"][0]["false_returns"]);
    assert_eq!((mean(arm, "ndcg"), &silent["count"], &silent["of"]), (1.0, &json!(1), &json!(2)));
    named(&run["notes"], "k-covers-store");
    assert_eq!(each(&sandbox.json(&format!("{rate} -k 1"))["notes"], "code"), ["few-queries"]);

    sandbox.write("set.csv", "query,expect\nbins,Monday\nBins,boiler");
    sandbox.run(&rate).succeeds().says("stands twice with different answers").says("(Q1 and Q2)");
    sandbox.write("set.csv", "query,relevant\ntrains,[]");
    sandbox.run(&rate).exits(3).says("nothing to score");
}

#[test]
fn no_output_replaces_an_input_under_any_name() {
    let sandbox = Sandbox::new();
    let runner = store(&sandbox);
    let set = "query,relevant\nbins,bins.md";
    let inputs = ["set.csv", "trec/qrels.txt", "beir/corpus.jsonl", "MEMORY.md"];
    inputs.iter().for_each(|name| drop(sandbox.write(name, set)));
    sandbox.write("beir/qrels.tsv", "q\td\t1");
    std::fs::hard_link(sandbox.path("set.csv"), sandbox.path("hard")).unwrap();
    std::os::unix::fs::symlink("set.csv", sandbox.path("soft")).unwrap();
    for flags in [
        "--testset set.csv --html ./trec/../set.csv",
        "--testset set.csv --html soft",
        "--testset soft --html hard",
        "--testset trec/qrels.txt --export-trec trec",
        "--testset set.csv --html script.json",
        "--testset set.csv --html MEMORY.md",
        "--dataset beir --html beir/corpus.jsonl",
    ] {
        sandbox.run(&format!("rate {runner} {flags}")).exits(2).says("would write over");
    }
    assert!(inputs.iter().all(|name| sandbox.read(name) == set));
    assert_eq!(sandbox.recorded_runs(), 0);
    for _ in 0..2 {
        sandbox
            .run(&format!("rate {runner} --testset set.csv --html p --export-trec trec"))
            .succeeds();
    }
}

#[test]
fn score_reads_gzip() {
    let sandbox = Sandbox::new();
    for (name, text) in
        [("qrels.gz", r#"{"q": {"a": 1}}"#), ("run.gz", "q Q0 b 1 2 t\nq Q0 a 2 1 t")]
    {
        let mut packed = GzEncoder::new(Vec::new(), flate2::Compression::fast());
        packed.write_all(text.as_bytes()).unwrap();
        sandbox.write(name, packed.finish().unwrap());
    }
    assert_eq!(mean(&sandbox.json("score qrels.gz run.gz"), "mrr"), 0.5);
}
