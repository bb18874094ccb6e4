//! `collect` and `forget`.

use serde_json::json;

use crate::support::stores::notes_by_id;
use crate::support::*;

const INSTANCE_FILE: &str = "home/.openclaw/workspace/db/.memory-bench-instance-id";
const PYTHON_LOG: &str = "CREATE TABLE retrieval_log (id INTEGER PRIMARY KEY, timestamp, query, \
    query_id, strategy, ndcg, judge_method, ablation_config, algorithm_version);";

/// A store, a run and usage files with a marker wherever a user can put text.
pub fn plant_markers(sandbox: &Sandbox) -> String {
    let store = "MARKER-folder/db/MARKER.db";
    sandbox.tinkerclaw();
    sandbox.sql(&format!(
        "INSERT INTO memories (content, memory_type, source, created_at, last_accessed, metadata) \
         VALUES ('MARKER', 'MARKER', 'MARKER', 'MARKER', 'MARKER', 'MARKER');
         INSERT INTO associations VALUES (999, 1, 2, 'MARKER', 0.5, 'MARKER', 'MARKER');
         CREATE TABLE hierarchy (level, summary); INSERT INTO hierarchy VALUES ('MARKER', 'MARKER');
         CREATE TABLE shared_memories (shared_by, consent_owner); INSERT INTO shared_memories \
         VALUES ('MARKER', 'MARKER');
         {PYTHON_LOG} INSERT INTO retrieval_log VALUES (1, datetime('now'), 'MARKER', 'MARKER', \
         'MARKER', 'MARKER', 'MARKER', '{{\"label\": \"MARKER\"}}', 'abc1234 MARKER')"
    ));
    sandbox.write(store, std::fs::read(sandbox.path(stores::USUAL_PLACE)).unwrap());
    sandbox.write("MARKER-folder/db/.memory-bench-instance-id", "MARKER");
    sandbox.write_json(
        "MARKER-folder/memory/claude-usage.json",
        &json!({"totalTokens": "MARKER", "totalCost": 1.234, "plan": "MARKER"}),
    );
    sandbox.write_json(
        "MARKER.json",
        &json!([{"id": "MARKER", "query": "MARKER",
        "category": "MARKER", "difficulty": "MARKER", "notes": "MARKER", "relevant": [1]}]),
    );
    sandbox.run(&format!("rate --db {store} --testset MARKER.json --ablation")).succeeds();
    format!("collect --db {store} --include-token-stats")
}

#[test]
fn no_marker_reaches_a_report() {
    let sandbox = Sandbox::new();
    let report = sandbox.json(&plant_markers(&sandbox));
    assert!(!report.to_string().to_lowercase().contains("marker"), "{report:#}");
    assert_eq!(
        report["token_stats"],
        json!({"claude": {"total_cost_usd": 1.23}, "available": true, "opted_in": true})
    );
    assert_eq!(
        report["retrieval_stats"]["python_tool"]["groups"][0]["algorithm_version"],
        "abc1234"
    );

    let hello = json!({"system": "MARKER", "version": "MARKER", "arms": ["MARKER"],
        "capabilities": ["statistics"]});
    let statistics = json!({"MARKER": 1, "memories": {"total_active": 2,
        "type_distribution": {"MARKER": 2}}, "index": {"embedding_model": "MARKER"}});
    let runner = sandbox
        .scripted(json!({"memories": notes_by_id(), "hello": hello, "statistics": statistics}));
    sandbox.run(&format!("rate {runner} --testset MARKER.json")).succeeds();
    let report = sandbox.json(&format!("collect {runner}"));
    assert!(!report.to_string().to_lowercase().contains("marker"), "{report:#}");
    assert_eq!(report["retrieval_stats"]["runs"][0]["arms"][0]["name"], "other");
}

#[test]
fn statistics_count_what_is_there_and_leave_out_what_is_not_recorded() {
    let sandbox = Sandbox::new();
    sandbox.tinkerclaw();
    sandbox.sql(
        "UPDATE memories SET is_deleted = id > 10, importance = iif(id <= 5, 0.3, 1.0), \
         created_at = datetime('now', '-8 days');
         DELETE FROM memories_vec WHERE memory_id = 1; DELETE FROM associations;
         INSERT INTO associations VALUES (1, 1, 2, 'causal', 0.5, '', NULL)",
    );
    sandbox.write_json(
        "home/.openclaw/workspace/memory/claude-usage.json",
        &json!({"plan": "max", "limits": {}, "totalCost": null}),
    );
    let output = sandbox
        .run("collect --include-token-stats --contributor someone")
        .succeeds()
        .says("Nothing was uploaded");
    let report = output.json();
    let (stats, memories) = (&report["memory_stats"], &report["memory_stats"]["memories"]);
    assert_eq!(
        [
            &memories["total_active"],
            &memories["total_deleted"],
            &memories["age_distribution"]["7-30d"]
        ],
        [10, 132, 10]
    );
    assert_eq!(each(&memories["importance_histogram"], "count").concat(), "5000000005");
    assert_eq!(
        (&memories["embedding_coverage"], &stats["associations"]["type_distribution"]),
        (&json!(0.9), &json!({"causal": 1}))
    );
    assert_eq!(stats.as_object().unwrap().keys().collect::<Vec<_>>(), ["memories", "associations"]);
    assert_eq!(
        (&report["token_stats"]["available"], &report["contributor"]),
        (&json!(false), &json!("someone"))
    );
}

#[test]
fn undated_notes_are_undated_and_pieces_are_no_memories_and_a_remedy_is_recorded() {
    let sandbox = Sandbox::with_scripted_openclaw(json!({"provider": "none"}));
    sandbox.run("check --testset questions.csv").succeeds();
    sandbox.run("apply --offline --yes --change keep-old-notes").succeeds();
    sandbox.run("check --testset questions.csv").succeeds();
    for note in ["memory/garden.md", "memory/kept/123456789012.md"] {
        sandbox.write(&format!("{}/{note}", notes::WORKSPACE), "- The pear tree is pruned\n");
    }
    sandbox.scripted_index("main");
    let report = sandbox.json("collect");
    assert_eq!(each(&report["checks"], "applied"), ["[]", r#"["keep-old-notes"]"#]);
    let stats = &report["memory_stats"];
    let ages = &stats["memories"]["age_distribution"];
    assert_eq!([&ages["undated"], &ages["<1d"], &ages[">90d"]], [1, 0, 8]);
    assert_eq!([&stats["memories"]["total_active"], &stats["index"]["chunks"]], [10, 11]);
}

#[test]
fn the_python_tools_rows_are_all_counted_by_instant_and_kept_apart_by_judge() {
    let sandbox = Sandbox::new();
    sandbox.tinkerclaw();
    sandbox.sql(&format!(
        "{PYTHON_LOG} WITH n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < 961)
         INSERT INTO retrieval_log (timestamp, query, query_id, strategy, ndcg, judge_method)
         SELECT datetime('now', iif(i = 961, '-25 hours', '-1439 minutes')), 'q', 'T01', \
         'hybrid', i % 2,
             iif(i % 2, 'local/embedding-similarity', 'openai/gpt-4o-mini') FROM n"
    ));
    sandbox.run(&format!("rate {}", sandbox.demo_answers())).succeeds();
    sandbox.run(&format!("rate --demo {}", sandbox.demo_answers())).succeeds();
    let stats = &sandbox.json("collect --days 1")["retrieval_stats"];
    let groups = &stats["python_tool"]["groups"];
    assert_eq!(
        (each(groups, "query_count"), &groups[0]["ndcg"]["mean"], &groups[1]["ndcg"]["mean"]),
        (vec!["480".to_owned(); 2], &json!(1.0), &json!(0.0))
    );
    assert_eq!(each(&stats["runs"], "queries"), ["5"]);
}

#[test]
fn the_instance_id_is_kept_until_deleted_and_the_protocol_needs_seven_days() {
    let sandbox = Sandbox::new();
    sandbox.tinkerclaw();
    sandbox.write(INSTANCE_FILE, "406db23e-425\n");
    sandbox.run("collect").succeeds().says("[ ] the full standard set");
    let second = sandbox.json("collect");
    assert_eq!(
        (
            &second["instance_id"],
            &second["longitudinal"]["prior_reports"],
            &second["longitudinal"]["meets_minimum"]
        ),
        (&json!("406db23e-425"), &json!(1), &json!(false))
    );

    let history = rusqlite::Connection::open(sandbox.path("state/history.db")).unwrap();
    history
        .execute(
            "UPDATE reports SET collected_at = strftime('%FT%TZ', 'now', '-7 days', '-1 minute') \
             WHERE rowid = 1",
            [],
        )
        .unwrap();
    assert_eq!(sandbox.json("collect")["protocol"]["two_reports_7_days_apart"], true);

    std::fs::remove_file(sandbox.path(INSTANCE_FILE)).unwrap();
    let fresh = sandbox.json("collect");
    assert_eq!(
        (&fresh["instance_id"], &fresh["longitudinal"]["prior_reports"]),
        (&json!(sandbox.read(INSTANCE_FILE)), &json!(0))
    );
    assert_ne!(fresh["instance_id"], second["instance_id"]);
}

#[test]
fn a_run_that_the_format_has_no_place_for_is_left_out_and_counted() {
    let sandbox = Sandbox::new();
    sandbox.report();
    sandbox.run(&format!("rate {}", sandbox.demo_answers())).succeeds();
    let history = rusqlite::Connection::open(sandbox.path("state/history.db")).unwrap();
    let rejudge = "UPDATE runs SET record = json_set(record, '$.instrument.judge', \
                   'agent-v1/MARKER') WHERE position = (SELECT max(position) FROM runs)";
    history.execute(rejudge, []).unwrap();
    let output = sandbox.run("collect").succeeds().says("not 1 other run").never_says("MARKER");
    let stats = &output.json()["retrieval_stats"];
    assert_eq!(
        (each(&stats["runs"], "ablation"), &stats["runs_left_out"]),
        (vec!["true".to_owned()], &json!(1))
    );
}

#[test]
fn a_control_character_in_the_outputs_name_is_never_printed() {
    let sandbox = Sandbox::new();
    let runner = sandbox.scripted(json!({"memories": notes_by_id()}));
    let collected = sandbox.run(&format!("collect {runner} --output 'a\u{1b}[2J.json'"));
    collected.succeeds().says("Wrote").never_says("\u{1b}");
}

#[test]
fn a_report_never_overwrites_a_database() {
    let sandbox = Sandbox::new();
    sandbox.tinkerclaw();
    sandbox
        .run(&format!("collect --output {}", stores::USUAL_PLACE))
        .exits(2)
        .says("which it did not write");
    assert_eq!(sandbox.select::<i64>("SELECT count(*) FROM memories"), 142);
}

#[test]
fn forget_lists_asks_and_then_removes_only_what_is_ours() {
    let sandbox = Sandbox::new();
    sandbox.report();
    let before = contents(&sandbox.path(""));
    sandbox.run("forget").exits(1).says("history.db").says("retrieval_log");
    sandbox.in_terminal("forget").answer("no").exits(1).says(".memory-bench-instance-id");
    assert_unchanged(&before, &contents(&sandbox.path("")));

    sandbox.in_terminal("forget").answer("forget").succeeds();
    assert!(contents(&sandbox.path("state")).is_empty() && !sandbox.path(INSTANCE_FILE).exists());
    assert_eq!(
        sandbox.select::<i64>("SELECT count(*) FROM sqlite_schema WHERE name = 'retrieval_log'"),
        0
    );
    assert_eq!(sandbox.select::<i64>("SELECT count(*) FROM memories"), 142);
    sandbox.run("forget").succeeds().says("nothing to remove");
}
