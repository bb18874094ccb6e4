//! Pins each command's screen, JSON and page on the demo, so that no change to them goes unseen.
//!
//! After a change that is meant, run with `INSTA_UPDATE=always` and read the difference.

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
        (r#""store": "[0-9a-f]{16,}""#, r#""store": "<store>""#),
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
    for (name, line) in COMMANDS {
        pin_command(&sandbox, name, line);
    }
    for page in ["rate.html", "compare.html", "aggregate.html"] {
        pin_page(&sandbox, page);
    }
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
    for (name, line) in commands {
        pin_command(&sandbox, name, &format!("{line} {runner}"));
    }
    pin_page(&sandbox, "check.html");
}

/// Pins the screen of `line`, and its JSON.
fn pin_command(sandbox: &Sandbox, name: &str, line: &str) {
    pin(&format!("{name}.txt"), &steady(&sandbox.run(line).succeeds().stdout));
    // Few lines, or the snapshots would be mostly brackets.
    let json = steady(&sandbox.run(&format!("--json {line}")).succeeds().stdout);
    let json = json.split_whitespace().collect::<Vec<_>>().join(" ");
    pin(&format!("{name}.json"), &json.replace("} }, ", "} },\n"));
}

fn pin_page(sandbox: &Sandbox, name: &str) {
    pin(name, &steady(&sandbox.read(name)));
}

fn pin(name: &str, output: &str) {
    insta::with_settings!(
        {snapshot_path => "../snapshots", prepend_module_to_snapshot => false, omit_expression => true},
        { insta::assert_snapshot!(name, output) }
    );
}
