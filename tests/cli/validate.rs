//! `validate` on files.

use serde_json::json;

use crate::support::*;

#[test]
fn a_valid_report_is_printed_field_by_field_however_it_was_saved() {
    let sandbox = Sandbox::new();
    sandbox.report();
    let printed = sandbox
        .run("validate report.json")
        .succeeds()
        .says("memory_stats.memories.total_active: 142")
        .says("runs[0].arms[0].metrics.ndcg: mean")
        .stdout;
    let text = format!("\u{feff}{}", sandbox.read("report.json").replace('\n', "\r\n"));
    sandbox
        .write("report.json", text.encode_utf16().flat_map(u16::to_le_bytes).collect::<Vec<_>>());
    assert_eq!(sandbox.run("validate report.json").succeeds().stdout, printed);
}

#[test]
fn each_refusal_gives_the_json_path_and_never_the_value() {
    let sandbox = Sandbox::new();
    let report = sandbox.report();
    let run = "/retrieval_stats/runs/0";
    for (parent, field, value, expected) in [
        ("", "note", json!("MARKER"), "$.note: unknown field"),
        (
            &format!("{run}/arms/0/metrics/ndcg"),
            "note",
            json!(1),
            "$.retrieval_stats.runs[0].arms[0].metrics.ndcg.note: unknown field",
        ),
        ("", "schema_version", json!("MARKER"), "$.schema_version: missing or unknown version"),
        ("", "contributor", json!("MARKER and more"), "$.contributor:"),
        ("/system", "os", json!("MARKER"), "$.system.os:"),
        (
            &format!("{run}/arms/0/metrics/precision"),
            "low",
            json!(0.99),
            "metrics.precision: low is above mean",
        ),
        (
            &format!("{run}/differences/0"),
            "changed",
            json!(6),
            "differences[0].changed: this is more than the number of queries",
        ),
        (
            "/memory_stats/memories/importance_histogram/0",
            "count",
            json!(0),
            "$.memory_stats.memories.importance_histogram: the counts add up to",
        ),
        (
            &format!("{run}/arms/0"),
            "baseline",
            json!(true),
            "arms[0]: the first arm must be the system",
        ),
        ("/protocol", "met", json!(true), "$.protocol.met:"),
        (
            "",
            "collected_at",
            json!("2999-01-01T00:00:00Z"),
            "$.collected_at: the date is in the future",
        ),
        (run, "time", json!("2026-02-30T00:00:00Z"), "runs[0].time: there is no such date"),
    ] {
        let mut bad = report.clone();
        bad.pointer_mut(parent).unwrap()[field] = value;
        sandbox.write_json("bad.json", &bad);
        sandbox.run("validate report.json bad.json").exits(1).says(expected).never_says("MARKER");
    }
    let text = report.to_string();
    for (content, expected) in [
        (text.replace("\"os\":", "\"os\":\"MARKER\",\"os\":"), "$.system.os: duplicate key"),
        (format!("{text}{}", " ".repeat(1 << 20)), "1 MiB"),
        (format!("{text} \"MARKER\""), "expected one JSON value"),
        (String::new(), "expected one JSON value"),
    ] {
        sandbox.write("bad.json", content);
        sandbox.run("validate bad.json").exits(1).says(expected).never_says("MARKER");
        sandbox.run("submit bad.json --dry-run").exits(1).says(expected);
    }
    sandbox.run("validate missing.json").exits(3).says("missing.json");
}
