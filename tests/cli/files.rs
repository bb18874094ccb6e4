//! We delete only what we made, and replace only our own earlier output.

use serde_json::json;

use crate::support::*;

const SET: &str = "query,expect\nWhen do the bins go out?,Monday\n";

/// A runner on the folder `notes`, and a test set for it.
fn store(sandbox: &Sandbox) -> String {
    sandbox.write("notes/bins.txt", "the bins go out on Monday");
    sandbox.write("set.csv", SET);
    format!("--runner \"python3 '{}' notes\"", project("docs/examples/runner.py").display())
}

#[test]
fn only_an_earlier_output_of_the_same_kind_is_replaced() {
    let sandbox = Sandbox::new();
    let runner = store(&sandbox);
    let run = |line: &str| sandbox.run(&format!("{line} {runner}"));
    run("questions import set.csv").succeeds();
    sandbox.write("empty.html", "");
    for _ in 0..2 {
        run("rate --testset set.csv --html page.html --export-trec ours").succeeds();
        run("check --html empty.html").succeeds();
        run("collect --output report.json").succeeds();
        run("questions export export.json").succeeds();
    }

    sandbox.write("theirs/qrels.txt", "q1 0 bins.txt 1\n");
    sandbox.write("site.html", "<!doctype html>\n<title>Mine</title>");
    sandbox.write("mine.json", r#"[{"query": "Who?", "expect": "Kim"}]"#);
    sandbox.write(
        "edited.json",
        sandbox.read("export.json").replace("\"query\"", "\"hint\": \"h\",\n    \"query\""),
    );
    std::os::unix::fs::symlink("set.csv", sandbox.path("link")).unwrap();
    let before = contents(&sandbox.path(""));
    let saved = before.keys().find(|path| path.ends_with("questions.json")).unwrap().display();
    for line in [
        "rate --testset set.csv --html link",
        "rate --testset set.csv --export-trec theirs",
        "check --html site.html",
        "check --html notes/bins.txt",
        "check --html report.json",
        &format!("check --html '{saved}'"),
        "collect --output state/key",
        "collect --output export.json",
        "questions export set.csv",
        "questions export mine.json",
        "questions export edited.json",
        &format!("questions export '{saved}'"),
    ] {
        run(line).exits(2).says("would write over");
    }
    run("check --html notes/new.md").exits(2).says("would make it a note");
    run("questions export new.csv").exits(2).says("writes JSON");
    run("questions export notes/deep/new.json").exits(2).says("gets indexed");
    assert_unchanged(&before, &contents(&sandbox.path("")));
}

#[test]
fn whatever_is_saved_can_be_exported_and_imported_again() {
    let sandbox = Sandbox::new();
    let runner = store(&sandbox);
    let run = |line: &str| sandbox.run(&format!("questions {line} {runner}"));
    run("export none.json").exits(1).says("no questions are saved");
    run(&format!("add {} --expect Monday", "a".repeat(4_001))).exits(2).says("limit of 4,000");
    run(&format!("add {} --expect Monday", "a".repeat(4_000))).succeeds();
    run("export '\u{1b}[31m.json'").succeeds().never_says("\u{1b}");
    run("import '\u{1b}[31m.json'").succeeds().says("saved already");
    sandbox.run(&format!("collect --output '\u{1b}[31m' {runner}")).succeeds().never_says("\u{1b}");
}

#[test]
fn questions_that_a_move_of_the_notes_leaves_behind_are_named() {
    let sandbox = Sandbox::new();
    let runner = store(&sandbox);
    sandbox.run(&format!("questions import set.csv {runner}")).succeeds();
    sandbox.write("other/van.txt", "the van is parked behind the shed");
    let at = |folder: &str| runner.replace(" notes\"", &format!(" {folder}\""));
    sandbox.run(&format!("check {}", at("other"))).succeeds().never_says("questions import");

    std::fs::rename(sandbox.path("notes"), sandbox.path("moved")).unwrap();
    let check = format!("check --quiet {}", at("moved"));
    let warning =
        sandbox.run(&check).exits(1).says("1 question saved for a store in another place").stdout;
    sandbox.run(&format!("check {}", at("moved"))).succeeds().says("questions import");
    let file = warning.split([' ', '`']).find(|word| word.ends_with("questions.json")).unwrap();
    sandbox.run(&format!("questions import {file} {}", at("moved"))).succeeds().says("Saved as");
    assert_eq!(sandbox.run(&check).succeeds().text(), "");
}

/// A limit on the size of files kills the process in the middle of its write.
#[test]
fn a_kill_during_a_write_leaves_no_draft() {
    let sandbox = Sandbox::new();
    let runner = store(&sandbox);
    sandbox
        .run(&format!("questions add {} --expect Monday {runner}", "a".repeat(3_000)))
        .succeeds();
    let limited = format!("-c 'ulimit -c 0; ulimit -f 1; exec \"$@\"' sh '{BINARY}'");
    let line = format!("{limited} questions export out/set.json {runner}");
    assert_eq!(Output::of(&mut sandbox.program("sh", &line)).code, None);
    wait_until("the draft to go", || sandbox.path("out").read_dir().unwrap().count() == 0);
}

#[test]
fn the_users_files_in_our_folder_survive() {
    let sandbox = Sandbox::new();
    for folder in ["scratch-pad/files", "scratch-202601011200", "demo", "stores/mine", "instances"]
    {
        sandbox.write(&format!("state/{folder}/mine.txt"), "mine");
    }
    let before = contents(&sandbox.path("state"));
    sandbox.write("state/scratch-0123456789ab/files/copy", "left by a run that was killed");
    sandbox.write("state/demo/0123456789ab.db", "");
    let runner = store(&sandbox);
    for line in ["questions import set.csv", "check", "collect"] {
        sandbox.run(&format!("{line} {runner}")).succeeds();
    }
    sandbox.run("forget --yes").succeeds();
    assert_unchanged(&before, &contents(&sandbox.path("state")));
}

#[test]
fn forget_keeps_the_python_tools_rows_and_their_instance_id() {
    let sandbox = Sandbox::new();
    sandbox.report();
    sandbox.sql("INSERT INTO retrieval_log (query) VALUES ('theirs')");
    sandbox.run("forget --yes").succeeds().says("retrieval_log");
    assert_eq!(sandbox.select::<String>("SELECT group_concat(query) FROM retrieval_log"), "theirs");
    assert!(sandbox.path(stores::USUAL_PLACE).with_file_name(".memory-bench-instance-id").exists());
}

#[test]
fn consent_is_withdrawn_and_a_key_is_mended_with_nothing_else_lost() {
    let sandbox = Sandbox::new();
    let hello = json!({"remote_embeddings": "api.example.org"});
    let runner = sandbox.scripted(json!({"memories": {"a": "bins on Monday"}, "hello": hello}));
    sandbox.run(&format!("questions add bins --expect Monday {runner}")).succeeds();
    let check = format!("check {runner}");
    sandbox.in_terminal(&check).answer("send").succeeds();
    sandbox.run(&check).succeeds();
    sandbox.run("forget --consent").succeeds().says("remembered consent");
    sandbox.run(&check).exits(1).says("api.example.org");
    sandbox.write("set.csv", "query,relevant\nWhen are the bins emptied?,a");
    sandbox.run(&format!("questions import set.csv {runner}")).succeeds();
    let id = each(&sandbox.json(&format!("questions {runner}"))["questions"], "id").remove(1);
    sandbox.run(&format!("explain {id} {runner}")).exits(1).says("api.example.org");
    assert!(!sandbox.read("requests.log").contains("emptied"));
    assert_eq!(sandbox.recorded_runs(), 2);

    sandbox.write("state/key", "short");
    sandbox.run(&check).exits(3).says("move it away").never_says("forget");
    std::fs::remove_file(sandbox.path("state/key")).unwrap();
    sandbox.run(&format!("questions list {runner}")).succeeds().says("bins");
}
