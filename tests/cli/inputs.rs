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

fn packed(text: &str) -> Vec<u8> {
    let mut packed = GzEncoder::new(Vec::new(), flate2::Compression::fast());
    packed.write_all(text.as_bytes()).unwrap();
    packed.finish().unwrap()
}

#[test]
fn a_notes_bare_name_is_an_answer_but_not_under_expect() {
    let sandbox = Sandbox::new();
    let runner = sandbox
        .scripted(json!({"memories": {"a/oven-log.md": "it heats", "van-log.md": "it drives"}}));
    let rows = "heats,oven-log\ndrives,van-log";
    sandbox.write("set.csv", format!("query,expected_file\n{rows}"));
    assert_eq!(sandbox.json(&format!("check {runner} --testset set.csv"))["found"]["count"], 2);
    sandbox.write("set.csv", format!("query,expect\n{rows}"));
    for command in ["check", "rate"] {
        sandbox.run(&format!("{command} {runner} --testset set.csv")).exits(3).says("`relevant`");
    }
}

#[test]
fn a_file_past_a_limit_is_refused_within_a_gigabyte() {
    let sandbox = Sandbox::new();
    let anchors: String = (0..120).map(|n| format!("&a{n} [")).collect();
    let long_rows: String = (0..2_000).map(|n| format!("q{n},{}\n", "a".repeat(3_999))).collect();
    for (flag, name, text) in [
        ("testset", "cells.csv.gz", "1,".repeat(3_000_000)),
        ("testset", "rows.csv.gz", format!("query,id\n{}", "a,b\n".repeat(20_000))),
        ("testset", "lines.txt.gz", "a\n".repeat(20_000)),
        ("testset", "list.json.gz", format!("[{}\"a\"]", "\"a\",".repeat(20_000))),
        ("testset", "anchors.yaml.gz", anchors + &"a,".repeat(200_000) + &"]".repeat(120)),
        ("testset", "expect.csv.gz", format!("query,expect\nq,{}", "a".repeat(100_000))),
        ("testset", "texts.csv.gz", format!("query,expect\n{long_rows}")),
        ("dataset", "entry.json.gz", format!("[{{\"qa\": [{}1]}}]", "1,".repeat(2_500_000))),
    ] {
        sandbox.write(name, packed(&text));
        let limited = format!("-c 'ulimit -v 1000000; exec \"$@\"' sh '{BINARY}'");
        let line = format!("{limited} rate --target bm25 --{flag} {name}");
        Output::of(&mut sandbox.program("sh", &line)).exits(3).says("limit");
    }
}

#[test]
fn score_reads_gzip() {
    let sandbox = Sandbox::new();
    for (name, text) in
        [("qrels.gz", r#"{"q": {"a": 1}}"#), ("run.gz", "q Q0 b 1 2 t\nq Q0 a 2 1 t")]
    {
        sandbox.write(name, packed(text));
    }
    assert_eq!(mean(&sandbox.json("score qrels.gz run.gz"), "mrr"), 0.5);
}
