//! Pins each command's screen, JSON and page on the demo, so that no change to them goes unseen.
//!
//! After a change that is meant, run with `UPDATE_SNAPSHOTS=1` and read the difference.

use regex::{Captures, Regex};

use crate::support::*;

const COMMANDS: [(&str, &str); 12] = [
    ("rate", "rate --demo --ablation --html rate.html --export-trec trec"),
    ("show", "show latest"),
    ("compare", "compare previous latest --html compare.html"),
    ("history", "history"),
    ("explain", "explain S03 --demo"),
    ("score", "score trec/qrels.txt trec/bm25.run"),
    ("agreement", "agreement pairs.csv"),
    ("collect", "collect --demo --output reports/demo.json"),
    ("validate", "validate fixed/report.json"),
    ("submit", "submit fixed/report.json --dry-run"),
    ("aggregate", "aggregate fixed --html aggregate.html"),
    ("probes", "rate --demo --probes"),
];

/// Without what differs from run to run or from machine to machine.
fn steady(text: &str) -> String {
    let masks = [
        (r"\d{4}-\d\d-\d\d([T ]\d\d:\d\d(:\d\dZ)?)?", "<time>"),
        (r"\b[0-9a-f]{8}(-[0-9a-f]{3})?\b", "<id>"),
        (r#""id": "[0-9a-f]{16,}""#, r#""id": "<store>""#),
        (r#""(os|arch|python|node)": "[^"]*",\s*"#, ""),
    ];
    let text = masks.iter().fold(text.to_owned(), |text, (pattern, mask)| {
        Regex::new(pattern).unwrap().replace_all(&text, *mask).into_owned()
    });
    let round = |number: &Captures| format!("{:.3}", number[0].parse::<f64>().unwrap());
    Regex::new(r"\d+\.\d{5,}").unwrap().replace_all(&text, round).into_owned()
}

#[test]
fn screens_json_and_pages_are_as_pinned() {
    let sandbox = Sandbox::new();
    sandbox.write("state/key", [7; 32]);
    sandbox.write("fixed/report.json", include_str!("../fixtures/report-3.0.0.json"));
    sandbox.write(
        "pairs.csv",
        "query,text,label\nWhich port?,The port is 8443.,1\nWhich port?,Tea is at five.,0\n",
    );
    let mut outputs = Vec::new();
    for (name, line) in COMMANDS {
        let screen = sandbox.run(line).succeeds().stdout;
        // One line, or the snapshots would be mostly brackets.
        let json = sandbox.run(&format!("--json {line}")).succeeds().stdout;
        let json = steady(&json).split_whitespace().collect::<Vec<_>>().join(" ");
        outputs.push((format!("{name}.txt"), steady(&screen)));
        outputs.push((format!("{name}.json"), json.replace("} }, ", "} },\n") + "\n"));
    }
    let pages = ["rate.html", "compare.html", "aggregate.html"];
    outputs.extend(pages.map(|name| (name.to_owned(), steady(&sandbox.read(name)))));

    assert_pinned(outputs);
}

#[test]
fn the_owners_commands_are_as_pinned() {
    let mut sandbox = Sandbox::new();
    sandbox.write("state/key", [7; 32]);
    sandbox.set("COLUMNS", 80);
    sandbox.daily_notes();
    let runner = format!(
        "--runner \"python3 '{}' {}\"",
        project("docs/examples/runner.py").display(),
        crate::support::notes::WORKSPACE
    );
    sandbox.write(
        "few.csv",
        "query,expect\nWhat does Kofi collect?,thimbles\nWho bakes?,Orla\nWhich tune?,cello\n",
    );
    let commands = [
        ("check", "check --testset few.csv --html check.html"),
        ("explain-miss", "explain Q3"),
        ("questions-import", "questions import few.csv"),
        ("questions", "questions list"),
        ("try-nothing", "try --testset few.csv"),
    ];
    let mut outputs = Vec::new();
    for (name, line) in commands {
        let screen = sandbox.run(&format!("{line} {runner}")).succeeds().stdout;
        let json = sandbox.run(&format!("--json {line} {runner}")).succeeds().stdout;
        let json = steady(&json).split_whitespace().collect::<Vec<_>>().join(" ");
        outputs.push((format!("{name}.txt"), steady(&screen)));
        outputs.push((format!("{name}.json"), json.replace("} }, ", "} },\n") + "\n"));
    }
    outputs.push(("check.html".to_owned(), steady(&sandbox.read("check.html"))));
    assert_pinned(outputs);
}

fn assert_pinned(mut outputs: Vec<(String, String)>) {
    outputs.retain(|(name, output)| {
        let path = project("tests/snapshots").join(name);
        if std::env::var_os("UPDATE_SNAPSHOTS").is_some() {
            std::fs::write(&path, output).unwrap();
        }
        std::fs::read_to_string(path).unwrap() != *output
    });
    assert!(
        outputs.is_empty(),
        "changed: {:?}",
        outputs.iter().map(|it| &it.0).collect::<Vec<_>>()
    );
}
