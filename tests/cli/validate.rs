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

#[test]
fn figures_that_contradict_one_another_are_refused() {
    let sandbox = Sandbox::new();
    let mut report = read_json(project("tests/fixtures/report-3.0.0.json"));
    let differences = report["retrieval_stats"]["runs"][0]["differences"].as_array_mut().unwrap();
    let last = differences.len() - 1;
    // Random memories, which score lower.
    (differences[last]["verdict"], differences[last]["p_value"]) = (json!("worse"), json!(0.01));
    sandbox.write_json("good.json", &report);
    sandbox.run("validate good.json").succeeds();
    let run = "/retrieval_stats/runs/0";
    let worse = format!("{run}/differences/{last}");
    for (pointer, value, expected) in [
        (
            "/collected_at".to_owned(),
            json!("2026-02-01T00:00:00Z"),
            "after the report was collected",
        ),
        (format!("{run}/time"), json!("2026-02-01T00:00:00Z"), "before the report's period"),
        (format!("{run}/by_category/0/queries"), json!(30), "by_category: the groups' sizes"),
        (format!("{run}/by_difficulty"), json!([]), "by_difficulty: the groups' sizes"),
        (format!("{run}/by_category/0/hits"), json!(0), "not its share of hits"),
        (format!("{run}/queries"), json!(31), "the test set has another number"),
        (format!("{worse}/verdict"), json!("better"), "against the sign"),
        (format!("{worse}/p_value"), json!(0.4), "does not fit the p-value"),
        (format!("{worse}/changed"), json!(0), "lists that changed"),
        (format!("{worse}/metrics/ndcg"), json!({"mean": -0.0123}), "by this much"),
        (
            "/protocol/standard_set_with_ablation".to_owned(),
            json!(true),
            "no run has the full standard set",
        ),
        ("/retrieval_stats/total_queries".to_owned(), json!(3000), "not the sum"),
        ("/longitudinal/meets_minimum".to_owned(), json!(true), "no earlier report is 7 days old"),
    ] {
        let mut bad = report.clone();
        *bad.pointer_mut(&pointer).unwrap() = value;
        sandbox.write_json("bad.json", &bad);
        sandbox.run("validate bad.json").exits(1).says(expected);
    }
}

#[test]
fn the_python_tools_second_format_is_read_and_its_first_is_turned_away_by_name() {
    let (sandbox, report) = (Sandbox::new(), include_str!("../fixtures/report-2.0.0.json"));
    // That tool names a report by the time at which it is submitted.
    let name = "sites/someone-7c41e9a2-05b-20260310-090000.json";
    sandbox.write(name, report);
    sandbox.run(&format!("validate {name}")).succeeds().says("total_active: 57");
    sandbox.run(&format!("submit {name} --dry-run")).succeeds().says("its 57 memories");
    sandbox.write("sites/old.json", report.replace("2.0.0", "1.0.0"));
    let refusal = "the Python tool's format 1.0.0, which is not read";
    sandbox.run("validate sites/old.json").exits(1).says(refusal);
    sandbox.run("aggregate sites").succeeds().says("1 valid report from 1 site").says(refusal);
}
