//! Memrok, against a stand-in for the plugin's interface.

use serde_json::json;

use crate::support::stores::NOTES;
use crate::support::*;

#[test]
fn a_missing_plugin_is_reported_with_the_places_tried() {
    let sandbox = Sandbox::new();
    sandbox.memrok(&NOTES);
    std::fs::remove_dir_all(sandbox.path("home/.openclaw")).unwrap();
    sandbox.run("rate").exits(3).says("extensions/memrok").says("--plugin DIR");
}

#[test]
fn statistics_come_from_the_oldest_and_the_newest_schema_without_keys() {
    let sandbox = Sandbox::new();
    let store = sandbox.memrok(&["MARKER"; 4]);
    store
        .execute_batch(
            "UPDATE nodes SET key = 'MARKER' || key, category = 'MARKER';
             UPDATE nodes SET expired_at = '2026-01-01' WHERE rowid = 1;
             UPDATE nodes SET version = 3, layer = 'agent', created_at = '2020-01-01 00:00:00' WHERE rowid = 2;
             INSERT INTO passes VALUES ('MARKER', datetime('now')), ('b', '2020-01-01 00:00:00')",
        )
        .unwrap();
    let oldest =
        sandbox.run("collect").succeeds().never_says("MARKER").json()["memory_stats"].clone();
    let memories = json!({
        "total_active": 3, "total_expired": 1, "total_superseded": 1, "layer_distribution": {"agent": 1, "user": 2},
        "age_distribution": {"<1d": 2, "1-7d": 0, "7-30d": 0, "30-90d": 0, ">90d": 1},
    });
    assert_eq!(
        oldest,
        json!({"memories": memories, "index": {"schema": 1}, "consolidation": {"total_runs": 2, "total_runs_in_period": 1}})
    );

    store.execute_batch("INSERT INTO schema_version VALUES (5); CREATE TABLE node_hygiene (state); INSERT INTO node_hygiene VALUES ('suppressed')").unwrap();
    let newest = &sandbox.json("collect")["memory_stats"];
    assert_eq!(
        (&newest["index"]["schema"], &newest["hygiene"]),
        (&json!(5), &json!({"suppressed": 1}))
    );
}

#[test]
#[ignore = "needs Node 24"]
fn the_whole_selection_is_reported_and_follows_the_users_budget() {
    let sandbox = Sandbox::new();
    sandbox.memrok(&["gateway fact"; 8]);
    sandbox.write("set.csv", "query,relevant\ngateway,user.note.0;user.note.7");
    let run = sandbox.json("rate --testset set.csv --ablation");
    assert_eq!(
        (
            &run["arms"][0]["selection"]["mean_size"],
            &run["arms"][0]["selection"]["relevant_share"]["mean"]
        ),
        (&json!(8.0), &json!(0.25))
    );
    assert_eq!(mean(&run["arms"][0], "recall"), 0.5);
    assert_eq!(each(&run["arms"], "name")[..3], ["configured", "no-recency", "no-frequency"]);

    // The user layer gets half of the budget, and each note costs three tokens.
    sandbox.write(
        "home/.openclaw/openclaw.json",
        "{plugins: {entries: {memrok: {config: {tokenBudget: 12}}}}, /* JSON5 */}",
    );
    assert_eq!(sandbox.json("rate --testset set.csv")["arms"][0]["selection"]["mean_size"], 2.0);
}

#[test]
#[ignore = "needs Node 24"]
fn probes_and_its_own_fixtures_run_in_scratch_stores() {
    let sandbox = Sandbox::new();
    sandbox.memrok(&NOTES);
    let before = contents(&sandbox.path("home"));
    assert!(mean(&sandbox.json("rate --probes")["arms"][0], "hit_rate") > 0.5);

    let node = |key: &str, value: &str| json!({"layer": "user", "category": key, "key": key, "value": value});
    let nodes = [
        node("user.in", "gateway port"),
        node("user.out", "gateway colour"),
        node("user.other", "lunch"),
    ];
    let expectations = json!({"expectedIn": ["user.in"], "expectedOut": ["user.out"]});
    sandbox.write_json(
        "fixtures/one.json",
        &json!({"id": "one", "query": "gateway port", "nodes": nodes, "expectations": expectations}),
    );
    // One word of six is too little for a node of another domain than the expected one.
    let nodes = [
        node("user.a.in", "gateway port"),
        node("user.b.far", "gateway"),
        node("user.a.lunch", "soup"),
    ];
    for (id, expectations) in [
        ("three", json!({"expectedIn": ["user.a.in"], "allowedExtras": ["user.b.far"]})),
        ("two", json!({"expectedIn": ["user.a.in", "user.a.lunch"]})),
    ] {
        let query = "which gateway port does staging serve";
        let fixture =
            json!({"id": id, "query": query, "nodes": nodes, "expectations": expectations});
        sandbox.write_json(&format!("fixtures/{id}.json"), &fixture);
    }
    let run = sandbox.json("rate --target memrok --dataset fixtures");
    let verdicts = json!([
        {"id": "one", "passed": false, "missing": [], "unwanted": ["user.out"]},
        {"id": "three", "passed": true, "missing": [], "unwanted": []},
        {"id": "two", "passed": false, "missing": ["user.a.lunch"], "unwanted": ["user.b.far"]},
    ]);
    assert_eq!((mean(&run["arms"][0], "mrr"), &run["fixtures"]), (1.0, &verdicts));
    let shown = sandbox.run("show latest").succeeds().says("1 of 3 fixtures passed");
    shown.says("two fails: missing user.a.lunch; unwanted user.b.far");
    assert_unchanged(&before, &contents(&sandbox.path("home")));
}

#[test]
#[ignore = "needs Node 24"]
fn what_the_header_cuts_off_is_a_miss() {
    let sandbox = Sandbox::new();
    let long =
        format!("The onboarding checklist {}ends in write access", "goes on and on, ".repeat(10));
    sandbox.memrok(&[&long]);
    sandbox.write("set.csv", "query,expect\nchecklist,write access\nonboarding,goes on");
    let check = sandbox.json("check --target memrok --testset set.csv");
    assert_eq!(each(&check["items"], "cause"), ["cut-off", "null"]);
}

#[test]
#[ignore = "needs Node 24"]
fn a_scribe_that_fails_or_has_stopped_is_reported_and_one_that_recovered_is_not() {
    let sandbox = Sandbox::new();
    let store = sandbox.memrok(&NOTES);
    let ago = |days: i64| jiff::Timestamp::now() - jiff::SignedDuration::from_hours(24 * days);
    for (written, status, codes) in [
        (1, json!({"lastErrorAt": ago(2), "lastInjectionAt": ago(0)}), &[][..]),
        (20, json!({"lastInjectionAt": ago(20)}), &[]),
        (3, json!({"lastErrorAt": ago(2), "lastErrorMessage": "MARKER"}), &["scribe-fails"]),
        (1, json!({"lastReflectiveScribeFailureAt": ago(2)}), &["scribe-fails"]),
        (20, json!({"lastInjectionAt": ago(0)}), &["scribe-stopped"]),
        (240, json!({"lastErrorAt": ago(0)}), &["scribe-fails", "scribe-stopped"]),
    ] {
        store.execute("UPDATE nodes SET updated_at = ?", [ago(written).to_string()]).unwrap();
        sandbox.write_json("home/.memrok/memrok.status.json", &status);
        let check = sandbox.run("--json check --target memrok").succeeds().never_says("MARKER");
        let mut found = each(&check.json()["findings"], "code");
        found.retain(|code| code.starts_with("scribe"));
        assert_eq!(found, codes, "{status}");
    }
}

#[test]
#[ignore = "needs Node 24"]
fn an_addon_that_was_never_built_is_named_with_its_folder_and_command() {
    let sandbox = Sandbox::new();
    sandbox.memrok(&NOTES);
    let plugin = "export function createPluginRegistration() {
        throw new Error('Could not locate the bindings file.');
    }";
    sandbox.write("home/.openclaw/extensions/memrok/dist/index.js", plugin);
    let failed = sandbox.run("check --target memrok").exits(3);
    failed.says("Memrok").says("`npm rebuild better-sqlite3`").says("extensions/memrok");
}
