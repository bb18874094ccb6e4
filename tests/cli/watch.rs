//! `check --quiet` cannot be lulled, and answers are matched in one way.

use std::ops::Range;

use serde_json::{Value, json};

use crate::support::*;

/// A different word for each number.
fn word(number: usize) -> String {
    format!("{number:03}").bytes().map(|digit| char::from(digit - b'0' + b'k')).collect()
}

fn fact(number: usize) -> String {
    format!("{0}a {0}b {0}c stored {0}d", word(number))
}

fn question(number: usize) -> String {
    format!("{0}a {0}b", word(number))
}

/// A store of these notes, whose search cuts off the `hidden` ones. Gives the flag for it.
fn store(sandbox: &Sandbox, notes: Range<usize>, hidden: Range<usize>) -> String {
    let memories: Value = notes.map(|number| (format!("n{number}"), fact(number))).collect();
    let extras: Value = hidden.map(|n| (format!("n{n}"), json!({"shown": "…"}))).collect();
    sandbox.scripted(json!({"memories": memories, "extras": extras}))
}

/// Writes a test set, and gives the command that checks it.
fn check(sandbox: &Sandbox, questions: usize, column: &str) -> String {
    let row = |number| format!("{},stored {}d\n", question(number), word(number));
    let rows: String = (0..questions).map(row).collect();
    sandbox.write("set.csv", format!("query,{column}\n{rows}"));
    format!("check --testset set.csv {}", store(sandbox, 0..questions, 0..0))
}

#[test]
fn losses_add_up_against_the_best_full_run() {
    let sandbox = Sandbox::new();
    let quiet = check(&sandbox, 20, "expect") + " --quiet";
    sandbox.run(&quiet).succeeds();
    store(&sandbox, 0..20, 16..20);
    sandbox.run(&quiet).succeeds();
    sandbox.run(&format!("{quiet} --queries 3")).succeeds();
    store(&sandbox, 0..20, 12..20);
    for _ in 0..2 {
        sandbox.run(&quiet).exits(1).says("got back 20 and now gets 12");
    }
}

#[test]
fn a_dead_search_is_reported_however_few_the_questions_and_a_failed_run_is_not_accepted() {
    let sandbox = Sandbox::new();
    let check = check(&sandbox, 4, "expect");
    sandbox.run(&format!("{check} --accept")).succeeds();
    store(&sandbox, 0..4, 0..4);
    sandbox.run(&format!("{check} --accept --fail-under found=0.8")).exits(1);
    sandbox.run(&format!("{check} --quiet")).exits(1).says("Nothing comes back");
    sandbox.run(&format!("{check} --accept")).succeeds();
    assert_eq!(sandbox.run(&format!("{check} --quiet")).succeeds().text(), "");
}

#[test]
fn an_erased_text_that_returns_is_reported() {
    let sandbox = Sandbox::new();
    let (kept, erased) = (word(0), word(5));
    sandbox.write("set.csv", format!("query,expect,stale\n{kept}a,{kept}d,\nany,,{erased}d"));
    let check = format!("check --testset set.csv {}", store(&sandbox, 0..5, 0..0));
    sandbox.run(&format!("{check} --accept")).succeeds();
    store(&sandbox, 0..6, 0..0);
    sandbox
        .run(&format!("{check} --quiet"))
        .exits(1)
        .says("should be erased is in the memory (Q2)");
}

#[test]
fn a_lost_baseline_is_reported_until_another_is_accepted() {
    let cut_short = |sandbox: &Sandbox| {
        let history = rusqlite::Connection::open(sandbox.path("state/history.db")).unwrap();
        history.execute("UPDATE runs SET record = substr(record, 1, 99)", []).unwrap();
    };
    let losses: [&dyn Fn(&Sandbox); 3] = [
        &|sandbox| std::fs::remove_file(sandbox.path("state/key")).unwrap(),
        &|sandbox| drop(sandbox.write("state/history.db", "")),
        &cut_short,
    ];
    for lose in losses {
        let sandbox = Sandbox::new();
        let check = check(&sandbox, 3, "expect");
        sandbox.run(&format!("{check} --accept")).succeeds();
        lose(&sandbox);
        for _ in 0..2 {
            sandbox.run(&format!("{check} --quiet")).exits(1).says("that you accepted is gone");
        }
        sandbox.run(&format!("{check} --accept")).succeeds();
        sandbox.run(&format!("{check} --quiet")).succeeds();
    }
}

#[test]
fn deleted_notes_lower_the_score_whatever_the_answers_column_is_called() {
    let sandbox = Sandbox::new();
    let check = check(&sandbox, 10, "answer");
    sandbox.run(&check).succeeds();
    store(&sandbox, 0..3, 0..0);
    let run = sandbox.json(&check);
    assert_eq!([&run["questions"], &run["found"]["count"]], [10, 3]);
    assert_eq!(named(&run["causes"], "not-in-notes")["count"], 7);
    sandbox.run(&format!("{check} --quiet")).exits(1).says("no longer hold 7 answers");
}

#[test]
fn with_no_history_an_answer_that_stands_nowhere_is_named_and_does_not_pass_a_bar() {
    let sandbox = Sandbox::new();
    let check = check(&sandbox, 10, "answer");
    store(&sandbox, 0..8, 0..0);
    sandbox
        .run(&check)
        .succeeds()
        .says("line 10 and line 11")
        .says("2 give one that no note holds");
    sandbox.run(&format!("{check} --quiet --fail-under found=0.8")).succeeds();
    sandbox.run(&format!("{check} --quiet --fail-under found=0.9")).exits(1).says("0.8000");
}

#[test]
fn accepted_own_words_are_still_watched_once_a_question_is_saved() {
    let sandbox = Sandbox::new();
    let runner = store(&sandbox, 0..40, 0..0);
    sandbox.run(&format!("check --accept {runner}")).succeeds();
    let add = format!("questions add '{}' --expect {}d {runner}", question(0), word(0));
    sandbox.run(&add).succeeds();
    sandbox.run(&format!("check --quiet {runner}")).succeeds();
    store(&sandbox, 0..1, 0..0);
    sandbox.run(&format!("check --quiet {runner}")).exits(1).says("no longer hold 39 answers");
}

#[test]
fn a_found_answer_that_several_notes_hold_is_counted_beside_the_headline() {
    let sandbox = Sandbox::new();
    let check = check(&sandbox, 3, "expect");
    sandbox.write("set.csv", format!("query,expect\n{},stored", question(0)));
    sandbox.run(&check).succeeds().says("For 1 of those found");
}

#[test]
fn rate_and_check_both_count_only_what_is_shown() {
    let sandbox = Sandbox::new();
    let check = check(&sandbox, 4, "expect");
    store(&sandbox, 0..4, 0..3);
    assert_eq!(sandbox.json(&check)["found"]["mean"], 0.25);
    let rated = sandbox.json(&check.replacen("check", "rate", 1));
    assert_eq!(mean(&rated["arms"][0], "hit_rate"), 0.25);
}
