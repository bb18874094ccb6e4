//! Our numbers against those of trec_eval, the real TinkerClaw, and people's labels.

use std::collections::HashMap;

use serde_json::{Value, json};

use crate::support::*;

fn copy(sandbox: &Sandbox, from: &str, to: &str) {
    sandbox.write(to, std::fs::read(reference(from)).unwrap());
}

/// trec_eval's name for one of our measures at a cut-off. Its uncut measures need a k past the end of the run.
fn our_measure(name: &str, uncut: u32) -> Option<(&'static str, u32)> {
    let cut = [
        ("ndcg_cut_", "ndcg"),
        ("map_cut_", "map"),
        ("P_", "precision"),
        ("recall_", "recall"),
        ("success_", "hit_rate"),
    ];
    let whole = [("map", "map"), ("recip_rank", "mrr"), ("set_P", "rar"), ("set_recall", "recall")];
    let at_cut = cut
        .into_iter()
        .find_map(|(prefix, ours)| Some((ours, name.strip_prefix(prefix)?.parse().ok()?)));
    at_cut
        .or(whole.into_iter().find(|pair| pair.0 == name).map(|pair| (pair.1, uncut)))
        .or((name == "ndcg" && uncut > 100).then_some(("ndcg", uncut)))
}

#[test]
#[ignore = "needs the reference data"]
fn score_matches_every_trec_eval_value_to_four_decimals() {
    let (sandbox, mut checked) = (Sandbox::new(), 0);
    for (expected, qrels, run, level, most) in [
        ("out.test", "qrels.test.with-comments", "results.test", 1, 10_000),
        ("out.comment.test", "qrels.comment.test", "results.comment.test", 1, 10_000),
        ("out.test.a", "qrels.test", "results.test", 1, 10_000),
        ("out.test.aq", "qrels.test", "results.test", 1, 10_000),
        ("out.test.aqc", "qrels.test", "results.trunc", 1, 10_000),
        ("out.test.aqcM", "qrels.test", "results.trunc", 1, 100),
        ("out.test.aql", "qrels.rel_level", "results.test", 2, 10_000),
        ("out.test.meas_params", "qrels.test", "results.test", 1, 10_000),
    ] {
        let file = |name: &str| reference("data/trec").join(name);
        let mut by_k: HashMap<u32, Value> = HashMap::new();
        for line in std::fs::read_to_string(file(expected)).unwrap().lines() {
            let [name, query, value] = line.split_whitespace().collect::<Vec<_>>()[..] else {
                continue;
            };
            let Some((metric, k)) = our_measure(name, most).filter(|measure| measure.1 <= most)
            else {
                continue;
            };
            let score = || {
                sandbox.json(&format!(
                    "score '{}' '{}' -k {k} --level {level} --per-query",
                    file(qrels).display(),
                    file(run).display()
                ))
            };
            let ours = by_k.entry(k).or_insert_with(score);
            let of_query =
                ours["per_query"].as_array().unwrap().iter().find(|own| own["id"] == query);
            let ours = of_query
                .map_or_else(|| mean(ours, metric), |own| own["metrics"][metric].as_f64().unwrap());
            assert_eq!(format!("{ours:.4}"), value, "{expected}: {line}");
            checked += 1;
        }
    }
    println!("{checked} values");
    assert!(checked > 600);
}

#[test]
#[ignore = "needs the reference data"]
fn the_replica_gives_the_real_librarys_ids_and_scores() {
    let sandbox = Sandbox::new();
    copy(&sandbox, "systems/tinkerclaw/memory-before.db", "memory.db");
    for case in read_json(reference("systems/tinkerclaw/recall-expected.json"))["queries"]
        .as_array()
        .unwrap()
    {
        let explained = sandbox.json(&format!("explain --db memory.db {}", case["query"]));
        for arm in ["with_activation", "without_activation", "vector_only", "keyword_only"] {
            let (ours, theirs) = (
                named(&explained["arms"], &arm.replace('_', "-"))["results"].as_array().unwrap(),
                case[arm].as_array().unwrap(),
            );
            let score =
                |hit: &Value| hit.get("final_score").unwrap_or(&hit["score"]).as_f64().unwrap();
            assert_eq!(ours.len(), theirs.len());
            for (our, their) in ours.iter().zip(theirs) {
                assert_close(score(our), score(their), 1.01e-4);
                let tied_with = |other: &Value| {
                    our["id"].as_str() == Some(&other["id"].to_string())
                        && (score(other) - score(their)).abs() < 1e-4
                };
                assert!(theirs.iter().any(tied_with), "{} {arm}: {our} is not {their}", case["id"]);
            }
        }
    }
}

#[test]
#[ignore = "needs the reference data"]
fn on_tinkerclaws_store_random_memories_score_nothing_and_the_findings_name_its_faults() {
    let sandbox = Sandbox::new();
    copy(&sandbox, "systems/tinkerclaw/memory-before.db", "memory.db");
    let run = sandbox.json("rate --db memory.db --ablation");
    let random = mean(named(&run["arms"], "random"), "ndcg");
    assert!(random < 0.10 && run["arms"][0]["metrics"]["ndcg"]["low"].as_f64() > Some(random));
    assert_eq!(named(&run["differences"], "without-activation")["verdict"], "identical lists");
    let shown = sandbox
        .run("show latest")
        .says("Summaries crowd the top 5")
        .says("The keyword search matches nothing");
    shown.says("Spreading activation cannot change the top 5");

    for (query, secret, beside_it) in [
        ("disaster recovery rota approver", "marta", "[EMAIL]"),
        ("weekend rota archive token", "feedface", "] is the archive token"),
        ("vendor escalation phone", "555 0143", "phone [PHONE]"),
    ] {
        let explained = sandbox.run(&format!("explain --db memory.db '{query}'")).succeeds();
        explained.says(beside_it).never_says(secret);
    }
}

#[test]
#[ignore = "needs the reference data"]
fn collect_agrees_with_the_python_tool_except_where_that_is_wrong() {
    let sandbox = Sandbox::new();
    copy(&sandbox, "systems/tinkerclaw/memory-after.db", "memory.db");
    let mut theirs = read_json(reference("systems/tinkerclaw/report-2.0.0.json"));
    let ours = sandbox.json("collect --db memory.db --days 36500");
    for same in [
        "memories/total_active",
        "memories/total_deleted",
        "associations/total",
        "hierarchy",
        "sharing",
    ] {
        assert_eq!(
            ours["memory_stats"].pointer(&format!("/{same}")),
            theirs["memory_stats"].pointer(&format!("/{same}"))
        );
    }
    let (our_memories, their_memories) =
        (&ours["memory_stats"]["memories"], &theirs["memory_stats"]["memories"]);
    assert_eq!(
        each(&our_memories["importance_histogram"], "range"),
        each(&their_memories["importance_histogram"], "range")
    );
    assert_eq!(our_memories["strength_histogram"], their_memories["strength_histogram"]);
    let (our_rows, their_rows) = (
        &ours["retrieval_stats"]["python_tool"]["groups"][0],
        &theirs["retrieval_stats"]["by_config"]["hybrid|with-activation"],
    );
    ["ndcg", "mrr", "avg_score", "latency"]
        .iter()
        .for_each(|measure| assert_eq!(our_rows[measure], their_rows[measure]));

    sandbox.write_json("python.json", &theirs);
    let problems =
        &sandbox.run("validate python.json --json").exits(1).json()["files"][0]["problems"];
    assert_eq!(
        each(problems, "path"),
        ["$.memory_stats.memories.type_distribution.client-bluebird-acquisition"]
    );
    theirs["memory_stats"]["memories"]["type_distribution"] =
        json!({"episodic": 150, "procedural": 55, "semantic": 175});
    sandbox.write_json("python.json", &theirs);
    sandbox.run("validate python.json").succeeds();
}

#[test]
#[ignore = "needs the reference data"]
fn collect_reads_both_of_openclaws_layouts_and_memroks_store() {
    let sandbox = Sandbox::new();
    let stats = |fixture: &str, copy_as: &str| {
        copy(&sandbox, fixture, copy_as);
        sandbox.json(&format!("collect --db {copy_as}"))["memory_stats"].clone()
    };
    for (fixture, files, chunks) in
        [("2026.9.6/openclaw-agent.sqlite", 25, 34), ("2026.2.26/main.sqlite", 24, 25)]
    {
        let stats = stats(&format!("systems/openclaw/fixtures/{fixture}"), fixture);
        assert_eq!([&stats["index"]["files"], &stats["index"]["chunks"]], [files, chunks]);
        assert_eq!(
            (&stats["index"]["embedding_model"], &stats["memories"]["embedding_coverage"]),
            (&json!("all-MiniLM-L6-v2"), &json!(1.0))
        );
    }
    let memrok = stats("systems/memrok/memrok.db", "memrok.db");
    assert_eq!(
        [
            &memrok["memories"]["total_active"],
            &memrok["memories"]["total_expired"],
            &memrok["consolidation"]["total_runs"]
        ],
        [140, 7, 10]
    );
}

#[test]
#[ignore = "needs the reference data"]
fn dreaming_is_counted_from_openclaws_state_rows() {
    let mut sandbox = Sandbox::new();
    sandbox.set("PATH", "/nonexistent");
    copy(
        &sandbox,
        "systems/openclaw/fixtures/2026.9.6/openclaw-agent.sqlite",
        "home/.openclaw/agents/main/agent/openclaw-agent.sqlite",
    );
    let state =
        rusqlite::Connection::open(sandbox.write("home/.openclaw/state/openclaw.sqlite", ""))
            .unwrap();
    let rows = read_json(reference("systems/openclaw/fixtures/2026.9.6/plugin-state-rows.json"));
    let columns = ["plugin_id", "namespace", "entry_key", "value_json", "created_at"]
        .map(|name| format!("value ->> '{name}' AS {name}"))
        .join(", ");
    state
        .execute(
            &format!("CREATE TABLE plugin_state_entries AS SELECT {columns} FROM json_each(?1)"),
            [rows.to_string()],
        )
        .unwrap();

    let values = |namespace: &str| -> Vec<Value> {
        let own = rows.as_array().unwrap().iter().filter(|row| row["namespace"] == namespace);
        own.map(|row| serde_json::from_str(row["value_json"].as_str().unwrap()).unwrap()).collect()
    };
    let sum = |namespace: &str, pointer: &str| {
        values(namespace).iter().filter_map(|value| value.pointer(pointer)?.as_u64()).sum::<u64>()
    };
    let (recalls, promotions) = (
        sum("short-term-recall", "/value/recallCount"),
        sum("memory-host.events", "/event/applied"),
    );
    let dreaming = &sandbox.json("collect --days 36500")["memory_stats"]["dreaming"];
    assert!(recalls > 0 && promotions > 0);
    assert_eq!([&dreaming["recalls"], &dreaming["promotions_in_period"]], [recalls, promotions]);
}

#[test]
#[ignore = "needs the reference data"]
fn bm25_gives_the_reference_values_on_locomo_and_longmemeval() {
    let sandbox = Sandbox::new();
    for (file, unit, questions, expected) in [
        ("locomo10.json", "turn", 1536, [0.4411, 0.5204, 0.4909, 0.3876, 0.3658]),
        ("locomo10.json", "session", 1536, [0.8073, 0.8911, 0.8717, 0.7471, 0.7258]),
        ("longmemeval_s_sample.json", "session", 6, [0.9444, 0.9444, 1.0, 0.8606, 0.875]),
    ] {
        let [five, ten] = [5, 10].map(|k| {
            sandbox.json(&format!(
                "rate --target bm25 --dataset '{}' --unit {unit} -k {k}",
                reference("data").join(file).display()
            ))
        });
        assert_eq!(five["testset"]["queries"], questions);
        for ((run, metric), expected) in [
            (&five, "recall"),
            (&ten, "recall"),
            (&five, "hit_rate"),
            (&ten, "ndcg"),
            (&ten, "mrr"),
        ]
        .into_iter()
        .zip(expected)
        {
            assert_close(mean(&run["arms"][0], metric), expected, 0.002);
        }
    }
}

#[test]
#[ignore = "needs the reference data"]
fn the_embedded_judge_agrees_with_the_labels_at_least_as_well_as_the_reference_rules() {
    let sandbox = Sandbox::new();
    for (file, style, least) in [
        ("locomo", "--style specific", 0.47),
        ("locomo", "", 0.31),
        ("store-topical-model-labelled", "--style topical", 0.44),
        ("store-topical-model-labelled", "", 0.34),
    ] {
        let kappa = sandbox.json(&format!(
            "agreement '{}' {style}",
            reference(&format!("judging/{file}.dev.jsonl")).display()
        ))["kappa"]
            .as_f64()
            .unwrap();
        // The reference figures are given to two decimals.
        assert!(kappa >= least - 0.005, "{file} {style}: {kappa}");
    }
}

#[test]
#[ignore = "needs the reference data"]
fn the_embedded_judge_orders_bm25_and_dense_retrieval_as_the_evidence_does() {
    let (sandbox, embeddings) = (Sandbox::new(), openclaw::Embeddings::start());
    let conversation = read_json(reference("data/locomo10.json"))[0].clone();
    sandbox.write_json("one.json", &json!([conversation]));
    let lead_of_bm25 = |run: Value, dense: &str| {
        mean(named(&run["arms"], "bm25"), "mrr") - mean(named(&run["arms"], dense), "mrr")
    };
    let by_evidence = lead_of_bm25(
        sandbox.json("rate --target tinkerclaw --dataset one.json --ablation"),
        "vector-only",
    );

    // The same turns and questions as an ordinary store and test set, so that a judge has to decide.
    let sessions = conversation["conversation"]
        .as_object()
        .unwrap()
        .values()
        .filter_map(Value::as_array)
        .flatten();
    let text = |turn: &Value, field: &str| turn[field].as_str().unwrap_or_default().to_owned();
    let turns: Vec<String> = sessions
        .map(|turn| {
            format!(
                "{}: {} {}",
                text(turn, "speaker"),
                text(turn, "text"),
                text(turn, "blip_caption")
            )
        })
        .collect();
    let agent: ureq::Agent = ureq::Agent::config_builder().proxy(None).build().into();
    let reply = agent
        .post(format!("{}/embed", embeddings.front.url))
        .send(json!({"texts": turns}).to_string())
        .unwrap()
        .body_mut()
        .read_to_vec()
        .unwrap();
    let vectors: HashMap<String, Vec<Vec<f32>>> = serde_json::from_slice(&reply).unwrap();
    sandbox.tinkerclaw();
    sandbox.sql("DELETE FROM memories; DELETE FROM memories_vec; DELETE FROM associations; INSERT INTO memories_fts (memories_fts) VALUES ('delete-all')");
    let store = sandbox.store();
    for (turn, vector) in turns.iter().zip(&vectors["embeddings"]) {
        store
            .execute("INSERT INTO memories (content, created_at) VALUES (?1, '')", [turn])
            .unwrap();
        let bytes: Vec<u8> = vector.iter().flat_map(|value| value.to_le_bytes()).collect();
        store
            .execute("INSERT INTO memories_vec VALUES (last_insert_rowid(), ?1)", [bytes])
            .unwrap();
    }
    let by_judge = |style: &str, judge: &str| {
        let questions = conversation["qa"]
            .as_array()
            .unwrap()
            .iter()
            .filter(|question| question["category"] != 5);
        sandbox.write_json(
            "set.json",
            &questions
                .map(|question| json!({"query": question["question"], "style": style}))
                .collect(),
        );
        lead_of_bm25(
            sandbox.json(&format!("rate --testset set.json --ablation --no-log {judge}")),
            "vector-only",
        )
    };
    let (specific, topical) = (by_judge("specific", ""), by_judge("topical", ""));
    let python =
        by_judge("specific", &format!("--judge embed --judge-url {}", embeddings.front.url));
    println!(
        "BM25's lead in MRR@5: evidence {by_evidence:.3}, specific {specific:.3}, topical {topical:.3}, Python tool's judge {python:.3}"
    );
    assert!(by_evidence > 0.0 && specific > 0.0 && python < 0.0);
}
