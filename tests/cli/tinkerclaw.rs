//! TinkerClaw's store: finding it, refusing a bad one, reading it safely, and the log.

use std::os::unix::fs::PermissionsExt;

use serde_json::json;

use crate::support::git::{commit, git};
use crate::support::stores::USUAL_PLACE;
use crate::support::*;

const DUMP: &str = "SELECT group_concat(id || content || access_count || strength || coalesce(last_accessed, '')) FROM memories";

#[test]
fn with_no_store_the_places_searched_are_listed() {
    let sandbox = Sandbox::new();
    sandbox
        .run("rate")
        .exits(3)
        .says("db/memory.db")
        .says("cognitive_memory.db")
        .says("jarvis.db")
        .says("memrok.db")
        .says("--demo");
    assert!(!sandbox.path("state").exists());
}

#[test]
fn the_first_store_is_chosen_and_the_others_are_named() {
    let sandbox = Sandbox::new();
    let first = sandbox.tinkerclaw();
    std::fs::copy(&first, first.with_file_name("cognitive_memory.db")).unwrap();
    let rate = format!("rate --no-log {}", sandbox.demo_answers());
    let both = sandbox.run(&rate).succeeds();
    assert!(both.stdout.contains("db/memory.db") && both.stderr.contains("cognitive_memory.db"));
    std::fs::remove_file(first).unwrap();
    assert!(sandbox.run(&rate).succeeds().stdout.contains("cognitive_memory.db"));
}

#[test]
fn a_store_that_cannot_be_measured_is_refused_with_the_cause_and_nothing_is_written() {
    let swap_vectors = "UPDATE memories_vec SET embedding = (SELECT embedding FROM memories_vec WHERE memory_id = 2)";
    for (damage, cause) in [
        ("", "not an SQLite database"),
        ("DROP TABLE memories; CREATE TABLE documents (id, content)", "older `documents` layout"),
        ("DROP TABLE memories_vec", "`memories_vec`"),
        ("UPDATE memories SET is_deleted = 1", "is empty"),
        ("UPDATE memories_vec SET embedding = zeroblob(3072)", "768 dimensions"),
        (
            "UPDATE memories_vec SET embedding = x'00' WHERE memory_id = 77",
            "memory 77 has another size",
        ),
        (swap_vectors, "another model"),
        ("UPDATE memories_vec SET embedding = zeroblob(1536)", "another model"),
    ] {
        let sandbox = Sandbox::new();
        sandbox.tinkerclaw();
        if damage.is_empty() {
            drop(sandbox.write(USUAL_PLACE, "some notes, not a database"))
        } else {
            sandbox.sql(damage)
        }
        let before = contents(&sandbox.path(""));
        sandbox.run(&format!("rate --queries 2 --db {USUAL_PLACE}")).exits(3).says(cause);
        assert_unchanged(&before, &contents(&sandbox.path("")));
    }
}

#[test]
fn only_the_log_changes_and_empty_queries_are_in_it() {
    let sandbox = Sandbox::new();
    sandbox.tinkerclaw();
    let (files, memories) = (contents(&sandbox.path("home")), sandbox.select::<String>(DUMP));
    let rate = format!("rate {}", sandbox.demo_answers());
    sandbox.run(&format!("{rate} --no-log")).succeeds();
    assert_unchanged(&files, &contents(&sandbox.path("home")));

    let run = sandbox.json(&format!("{rate} --ablation"));
    assert_eq!(sandbox.select::<String>(DUMP), memories);
    let ours = format!(
        "FROM retrieval_log WHERE strategy = 'openclaw-bench' AND run_id = '{}'",
        run["run_id"].as_str().unwrap()
    );
    assert_eq!(sandbox.select::<i64>(&format!("SELECT count(*) {ours}")), 5 * 4);
    let keyword = format!("{ours} AND ablation_config ->> 'label' = 'keyword-only'");
    assert!(
        sandbox
            .select::<i64>(&format!("SELECT count(*) {keyword} AND result_count = 0 AND mrr = 0"))
            > 0
    );
    assert_close(
        sandbox.select(&format!("SELECT avg(hit_rate) {keyword}")),
        mean(named(&run["arms"], "keyword-only"), "hit_rate"),
        1e-9,
    );
    sandbox.run(&rate).succeeds();
    assert_eq!(sandbox.select::<i64>("SELECT count(*) FROM retrieval_log"), 5 * 4 + 5);
}

#[test]
fn the_logs_first_layout_is_extended_and_keeps_its_rows() {
    let sandbox = Sandbox::new();
    sandbox.tinkerclaw();
    sandbox.sql("CREATE TABLE retrieval_log (id INTEGER PRIMARY KEY, timestamp, query, strategy, mrr); INSERT INTO retrieval_log VALUES (1, 't', 'q', 'hybrid', 0.5)");
    sandbox.run(&format!("rate {}", sandbox.demo_answers())).succeeds();
    assert_eq!(
        sandbox.select::<String>(
            "SELECT count(*) || ' ' || count(ndcg) || ' ' || total(mrr * (id = 1)) FROM retrieval_log"
        ),
        "6 5 0.5"
    );
}

#[test]
fn a_locked_or_read_only_store_costs_a_warning_and_rows_still_in_the_wal_are_seen() {
    let sandbox = Sandbox::new();
    let path = sandbox.tinkerclaw();
    let (agent, rate) = (sandbox.store(), format!("rate --json {}", sandbox.demo_answers()));
    let insert = "INSERT INTO memories (content, created_at) VALUES ('new', '2026-01-01')";
    agent
        .execute_batch(&format!(
            "PRAGMA wal_autocheckpoint = 0; {insert}; BEGIN IMMEDIATE; {insert}"
        ))
        .unwrap();
    let locked = sandbox.run(&rate).succeeds().says("warning: cannot add to retrieval_log").json();
    assert_eq!(locked["target"]["memories"], 142 + 1);
    assert!(
        named(&locked["findings"], "missing-vectors")["message"]
            .as_str()
            .unwrap()
            .contains("1 memory")
    );
    drop(agent);
    std::fs::set_permissions(path, PermissionsExt::from_mode(0o444)).unwrap();
    sandbox.run(&rate).succeeds().says("read-only");
    assert_eq!(sandbox.recorded_runs(), 2);
}

#[test]
fn activation_is_called_inert_only_where_no_edge_is_strong_enough() {
    let sandbox = Sandbox::new();
    sandbox.tinkerclaw();
    sandbox.sql("UPDATE associations SET weight = min(weight, 1)");
    let rate = format!("rate --ablation {}", sandbox.demo_answers());
    sandbox
        .run(&rate)
        .succeeds()
        .says("identical lists")
        .says("Spreading activation cannot change the top 5");

    // Memory 12 is the best match, and a causal edge of weight 2 gives its target 2 · 1.5 · 0.6 = 1.8, worth 0.72.
    sandbox.sql("DELETE FROM associations; INSERT INTO associations VALUES (1, 12, 21, 'causal', 2, '', NULL)");
    let results = sandbox.json("explain 'brand colours'")["arms"][0]["results"].clone();
    assert_close(
        results[each(&results, "id").iter().position(|id| id == "21").unwrap()]["score"]
            .as_f64()
            .unwrap(),
        0.72,
        1e-9,
    );
    sandbox.run(&rate).succeeds().never_says("cannot change");
}

#[test]
fn odd_rows_neither_stop_a_run_nor_a_report() {
    let sandbox = Sandbox::new();
    sandbox.tinkerclaw();
    sandbox.sql(
        "PRAGMA journal_mode = DELETE;
         INSERT INTO memories (content, memory_type, importance, created_at) VALUES
             (CAST(x'67617465776179ff00fe' AS TEXT), NULL, NULL, 'last week'), (x'00ff', 7, 'high', 20260101),
             ('gateway ' || replace(hex(zeroblob(1000000)), '00', 'port '), 'semantic', 1e308, '9999-12-31'), ('', '', -1, '');",
    );
    sandbox.write("set.txt", "gateway port");
    assert_eq!(sandbox.json("rate --testset set.txt")["target"]["memories"], 146);
    assert_eq!(
        sandbox.json("collect")["memory_stats"]["memories"]["type_distribution"]["other"],
        3
    );
    assert!(sandbox.scratch_folders().is_empty());
}

#[test]
fn the_library_is_used_where_it_works_and_the_replica_says_why_where_it_does_not() {
    let mut sandbox = Sandbox::new();
    sandbox.tinkerclaw();
    let rate = format!("rate --json --no-log {}", sandbox.demo_answers());
    assert_eq!(
        sandbox.run(&rate).succeeds().says("library is not in").json()["target"]["engine"],
        "replica"
    );
    sandbox.run(&format!("{rate} --engine live")).exits(3).says("library is not in");

    sandbox.install_tinkerclaw_library();
    let workspace = sandbox.path("home/.openclaw/workspace");
    git(&workspace, "init -q");
    commit(&workspace, "skills/agent-memory-ultimate/scripts/note", "touches the library");
    let version = git(&workspace, "rev-parse --short=7 HEAD");
    commit(&workspace, "elsewhere", "does not");
    let target = &sandbox.run(&rate).succeeds().json()["target"];
    assert_eq!((&target["engine"], &target["version"]), (&json!("live"), &json!(version)));
    assert_eq!(
        sandbox.run(&format!("{rate} --engine replica")).json()["target"]["engine"],
        "replica"
    );

    sandbox.set("STAND_IN_NO_EMBEDDER", 1);
    assert_eq!(
        sandbox.run(&rate).succeeds().says("cannot embed").json()["target"]["engine"],
        "replica"
    );
    sandbox.run(&format!("{rate} --engine live")).exits(3).says("cannot embed");
}

#[test]
fn a_library_without_primed_recall_is_measured_on_the_arms_that_it_has() {
    let sandbox = Sandbox::new();
    sandbox.tinkerclaw();
    let core = sandbox.install_tinkerclaw_library().join("lib/memory_core.py");
    let source = std::fs::read_to_string(&core).unwrap();
    std::fs::write(core, source + "\ndel primed_recall\n").unwrap();
    let run = sandbox.json(&format!("rate --ablation --engine live {}", sandbox.demo_answers()));
    assert_eq!(each(&run["arms"], "name").len(), 3 + ["bm25", "random"].len());
}

#[test]
fn a_few_zero_vectors_are_a_finding() {
    let sandbox = Sandbox::new();
    sandbox.tinkerclaw();
    sandbox.sql("UPDATE memories_vec SET embedding = zeroblob(1536) WHERE memory_id IN (70, 71)");
    for command in [&format!("rate {}", sandbox.demo_answers()), "check --queries 5"] {
        let findings = &sandbox.json(command)["findings"];
        let message = named(findings, "missing-vectors")["message"].as_str().unwrap();
        assert!(message.contains("2 memories"), "{message}");
    }
}

#[test]
fn both_remedies_for_the_keyword_search_bring_the_answer_back() {
    let sandbox = Sandbox::new();
    sandbox.tinkerclaw();
    let rate = |query: &str| {
        sandbox.write("one.csv", format!("query,relevant\n{query},12\n"));
        let run = sandbox.json("rate --ablation --testset one.csv");
        (mean(named(&run["arms"], "keyword-only"), "hit_rate"), run)
    };
    assert_eq!(rate("Which brand colours did somebody settle upon").0, 0.0);
    assert_eq!(rate("brand colours").0, 1.0);

    sandbox.sql("INSERT INTO memories_fts(memories_fts) VALUES('delete-all')");
    let (hit_rate, run) = rate("brand colours");
    assert_eq!(hit_rate, 0.0);
    let remedy = named(&run["findings"], "missing-from-index")["remedy"].as_str().unwrap();
    sandbox.sql(remedy.split_once(": ").unwrap().1.trim_end_matches('.'));
    assert_eq!(rate("brand colours").0, 1.0);
}
