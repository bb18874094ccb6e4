//! `aggregate`, on sites whose figures are set by hand.

use serde_json::{Value, json};

use crate::support::*;

/// A run in which the configured system has an nDCG of 0.4, and `keyword-only` has `gain` more.
/// `vector-only` loses 0.3, mostly by returning nothing.
fn run(report: &Value, days_ago: i64, precision: f64, gain: f64) -> Value {
    let collected: jiff::Timestamp = report["collected_at"].as_str().unwrap().parse().unwrap();
    let mut run = report["retrieval_stats"]["runs"][0].clone();
    run["time"] = json!(collected - jiff::SignedDuration::from_hours(24 * days_ago));
    run["instrument"]["judge"] = json!("local-v1");
    run["arms"][0]["metrics"]["precision"] = json!({"mean": precision});
    for (arm, change) in [0.0, 0.0, -0.3, gain, 0.0, -0.4].into_iter().enumerate() {
        run["arms"][arm]["metrics"]["ndcg"] = json!({"mean": 0.4 + change});
        run["arms"][arm]["empty"] = json!(if arm == 2 { 4 } else { 0 });
        let Some(difference) = arm.checked_sub(1).map(|at| &mut run["differences"][at]) else {
            continue;
        };
        difference["metrics"]["ndcg"] =
            json!({"mean": change, "low": change - 0.05, "high": change + 0.05});
        (difference["changed"], difference["p_value"]) = (json!(3), json!(0.5));
        difference["verdict"] = json!("no detectable difference");
    }
    run
}

fn site(report: &Value, number: usize, runs: Vec<Value>) -> Value {
    let mut site = report.clone();
    site["instance_id"] = json!(format!("{number:08}-000"));
    site["retrieval_stats"]["total_queries"] = json!(5 * runs.len());
    site["retrieval_stats"]["runs"] = json!(runs);
    site
}

/// An OpenClaw site with a check that finds `old` of 100 old facts, and with a drill.
fn owner(report: &Value, number: usize, applied: Value, old: usize) -> Value {
    let mut site = site(report, number, Vec::new());
    (site["target"]["system"], site["retrieval_stats"]) =
        (json!("openclaw"), json!({"available": false}));
    site["checks"] = json!([{
        "time": report["collected_at"], "engine": "live", "algorithm_version": "2026.9.6",
        "applied": applied, "source": "own-words", "k": 6, "questions": 110, "found": 9 + old,
        "shown_chars": 2000, "causes": [{"code": "set-up", "count": 101 - old}],
        "by_age": [
            {"band": "last 7 days", "questions": 10, "found": 9},
            {"band": "older", "questions": 100, "found": old},
        ],
        "conversations": {
            "days": 30, "turns": 400, "searches": 11, "failed": 1, "empty": 4, "notes_read": 20,
            "notes_written": 50, "failed_writes": 0, "compactions": 3,
        },
    }]);
    site["drills"] = json!([{
        "time": report["collected_at"], "algorithm_version": "2026.9.6", "applied": applied,
        "facts": 12, "written": 9, "searched": 6, "shown": 5, "answered": 5,
        "lost_at": {"not-written": 3, "not-searched": 3, "not-shown": 1},
    }]);
    site
}

/// Five sites whose latest precision and gain are 0.1 to 0.5, one with another judge, three stock
/// OpenClaw sites and three with a remedy, and a file that is no report.
pub fn write_sites(sandbox: &Sandbox) {
    let report = sandbox.report();
    let write = |name: &str, site: Value| _ = sandbox.write_json(&format!("sites/{name}"), &site);
    let earlier = || run(&report, 8, 0.9, -0.2);
    for n in 1..=5 {
        let latest = run(&report, 7, n as f64 / 10.0, n as f64 / 10.0);
        write(&format!("{n}.json"), site(&report, n, vec![earlier(), latest]));
    }
    write("earlier/1.json", site(&report, 1, vec![earlier()]));
    let mut otherwise = run(&report, 8, 1.0, -0.4);
    otherwise["instrument"]["judge"] = json!("embed-v1");
    write("6.json", site(&report, 6, vec![otherwise]));
    for n in 1..=3 {
        write(&format!("1{n}.json"), owner(&report, 10 + n, json!([]), 10 * n));
        write(&format!("2{n}.json"), owner(&report, 20 + n, json!(["keep-old-notes"]), 70 + 5 * n));
    }
    sandbox.write("sites/<script>.json", "{}");
}

#[test]
fn each_site_counts_once_and_instruments_and_remedies_are_never_mixed() {
    let sandbox = Sandbox::new();
    write_sites(&sandbox);
    let view = sandbox.json("aggregate sites");
    assert_eq!(each(&view["invalid"], "file"), ["<script>.json"], "{}", view["invalid"]);
    assert_eq!(each(&view["instances"], "reports").concat(), "211111111111");
    let (local, embed) = (&view["groups"][0], &view["groups"][1]);
    assert_close(mean(local, "precision"), 0.3, 1e-12);
    assert!(embed["metrics"]["precision"]["low"].is_null());

    let old = |group: usize| {
        let group = &view["checks"][group];
        let found = group["by_age"][1]["found"]["mean"].as_f64().unwrap();
        (group["instrument"]["applied"].clone(), (found * 100.0).round())
    };
    assert_eq!([old(0), old(1)], [(json!([]), 20.0), (json!(["keep-old-notes"]), 80.0)]);
    assert_eq!(each(&view["drills"], "instances"), ["3", "3"]);
    assert_eq!(view["drills"][0]["totals"]["not-written"], 9);
    assert_eq!(view["conversations"][0]["totals"]["searches"], 33);
    sandbox
        .run("aggregate sites")
        .succeeds()
        .says("13 valid reports from 12 sites, of which 0 met the research protocol")
        .says("00000001-000 2 0.90 > 0.10")
        .says("OpenClaw with keep-old-notes, 3 sites")
        .says("Invalid, and not counted");
}

#[test]
fn the_ablation_leads_with_each_arms_difference_across_sites() {
    let sandbox = Sandbox::new();
    write_sites(&sandbox);
    let view = sandbox.json("aggregate sites");
    let arm = named(&view["groups"][0]["arms"], "keyword-only");
    assert_eq!((&arm["verdict"], arm["sites"].as_array().unwrap().len()), (&json!("better"), 5));
    // The standard error is 0.1 / √2, and Student's t with four degrees is 2.776.
    for (end, expected) in [("mean", 0.3), ("low", 0.1037), ("high", 0.4963)] {
        assert_close(arm["difference"][end].as_f64().unwrap(), expected, 1e-4);
    }
    assert!(named(&view["groups"][1]["arms"], "keyword-only")["verdict"].is_null());
    let screen = sandbox.run("aggregate sites").succeeds();
    let screen = screen
        .says("Searching by keywords alone raises nDCG: +0.30")
        .says("Most of its lists were empty at 5 of them")
        .stdout;
    let titles = ["What each part adds", "against age", "Scores", "at one site only"];
    assert!(titles.map(|title| screen.find(title).unwrap()).is_sorted(), "{screen}");
}

#[test]
fn a_report_that_does_not_say_whether_a_remedy_was_applied_is_not_taken_for_stock() {
    let sandbox = Sandbox::new();
    let mut report = read_json(project("tests/fixtures/report-3.1.0.json"));
    report["target"]["system"] = json!("openclaw");
    sandbox.write_json("sites/old.json", &report);
    (report["schema_version"], report["drills"]) = (json!("3.2.0"), json!([]));
    (report["instance_id"], report["checks"][0]["applied"]) = (json!("00000001-000"), json!([]));
    sandbox.write_json("sites/new.json", &report);
    assert_eq!(sandbox.json("aggregate sites")["checks"].as_array().unwrap().len(), 2);
    sandbox.run("aggregate sites").succeeds().says("OpenClaw (replica) (remedies not recorded)");
}

#[test]
fn remedies_drills_and_conversations_are_cross_checked() {
    let sandbox = Sandbox::new();
    let report = owner(&sandbox.report(), 1, json!(["settings"]), 50);
    sandbox.write_json("good.json", &report);
    sandbox.run("validate good.json").succeeds();
    for (pointer, value, expected) in [
        ("/target/system", json!("memrok"), "checks[0].applied: this system has no remedies"),
        ("/checks/0/applied", json!(["MARKER"]), "checks[0].applied[0]"),
        ("/checks/0/conversations/empty", json!(11), "than were made"),
        ("/checks/0/conversations/turns", json!(0), "in no turn"),
        ("/drills/0/written", json!(10), "drills[0].written: more facts passed"),
        ("/drills/0/lost_at", json!({"untested": 7, "outdated": 6}), "more facts were lost"),
        ("/drills/0/time", json!("2020-01-01T00:00:00Z"), "before the report's period"),
    ] {
        let mut bad = report.clone();
        *bad.pointer_mut(pointer).unwrap() = value;
        sandbox.write_json("bad.json", &bad);
        sandbox.run("validate bad.json").exits(1).says(expected).never_says("MARKER");
    }
}
