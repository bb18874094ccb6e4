//! The real OpenClaw, on the reference workspace, with a loopback embedding provider.

use serde_json::json;

use crate::support::openclaw::Embeddings;
use crate::support::*;

const MODEL: &str = "all-MiniLM-L6-v2";
const CERTIFICATE: &str = "Why did the TLS certificate expire?";

fn indexed(embeddings: &Embeddings) -> Sandbox {
    let mut sandbox = Sandbox::new();
    sandbox.openclaw_config(embeddings, MODEL);
    copy_folder(
        &reference("systems/openclaw/fixtures/workspace"),
        &sandbox.path("home/.openclaw/workspace"),
    );
    sandbox.openclaw("memory index").succeeds();
    sandbox
}

#[test]
#[ignore = "needs OpenClaw and the reference data"]
fn its_own_ranking_is_measured_and_nothing_of_the_users_changes_or_is_sent() {
    let embeddings = Embeddings::start();
    let (sandbox, mut twin) = (indexed(&embeddings), Sandbox::new());
    twin.openclaw_config(&embeddings, MODEL);
    copy_folder(&sandbox.path("home"), &twin.path("home"));
    let (before, indexing) = (sandbox.home_contents(), embeddings.front.requests().len());

    let run = sandbox.json("rate --ablation");
    assert_eq!(
        each(&run["arms"], "name"),
        [
            "configured",
            "no-decay",
            "no-mmr",
            "no-threshold",
            "vector-only",
            "keyword-only",
            "bm25",
            "random"
        ]
    );
    assert_eq!(
        [&run["target"]["system"], &run["target"]["engine"], &run["target"]["version"]],
        ["openclaw", "live", "2026.9.6"]
    );
    assert!(
        named(&run["findings"], "recency-decay")["remedy"].as_str().unwrap().contains("bench try`")
    );

    let queries = [CERTIFICATE, "LF-4021"];
    let explained = queries.map(|query| sandbox.json(&format!("explain --ablation '{query}'")));
    let hidden = &explained[0]["missed"][0];
    assert!(
        hidden["id"].as_str().unwrap().starts_with("memory/2026-06-14.md")
            && hidden["found_by"][0] == "no-decay"
    );

    let probes = sandbox.json("rate --probes --ablation");
    let on_old_memories = |arm: &str| {
        mean(named(&named(&probes["arms"], arm)["by_ability"], "old-memories"), "hit_rate")
    };
    assert!(on_old_memories("no-decay") > on_old_memories("configured") + 0.3);

    let report = sandbox.json("collect");
    assert_eq!(
        [&report["memory_stats"]["index"]["files"], &report["memory_stats"]["index"]["chunks"]],
        [25, 34]
    );
    assert_eq!(
        (
            &report["target"]["algorithm_version"],
            each(&report["retrieval_stats"]["runs"], "queries").len()
        ),
        (&json!("2026.9.6"), 2)
    );
    assert_eq!(
        (
            &report["protocol"]["standard_set_with_ablation"],
            &report["memory_stats"]["dreaming"]["recalls"]
        ),
        (&json!(true), &json!(0))
    );

    assert_unchanged(&before, &sandbox.home_contents());
    assert!(embeddings.front.requests()[indexing..].iter().all(|request| !holds(
        &request.body,
        "kestrel"
    ) && !holds(
        &request.body,
        "Lanternfish"
    )));
    assert!(sandbox.scratch_folders().is_empty());
    for (query, explained) in queries.iter().zip(&explained) {
        assert_eq!(
            each(&explained["arms"][0]["results"], "id"),
            twin.own_top_five(query),
            "{query}"
        );
    }
}

#[test]
#[ignore = "needs OpenClaw and the reference data"]
fn a_bad_index_is_an_error_with_its_remedy() {
    let embeddings = Embeddings::start();
    let mut never_indexed = Sandbox::new();
    never_indexed.openclaw_config(&embeddings, MODEL);
    never_indexed.run("rate").exits(3).says("never been built; run `openclaw memory index`");
    let turns = [
        json!({"speaker": "A", "dia_id": "D1:1", "text": stores::NOTES[0]}),
        json!({"speaker": "B", "dia_id": "D1:2", "text": stores::NOTES[1]}),
    ];
    let question =
        json!({"question": "How are backups restored?", "evidence": ["D1:2"], "category": 4});
    never_indexed.write_json(
        "data.json",
        &json!([{"conversation": {"session_1": turns}, "qa": [question]}]),
    );
    assert_eq!(
        mean(&never_indexed.json("rate --target openclaw --dataset data.json")["arms"][0], "mrr"),
        1.0
    );

    let mut sandbox = indexed(&embeddings);
    sandbox.write(
        "set.csv",
        "query,relevant\nWhat port does the gateway listen on?,memory/config/gateway.md",
    );
    let rate = "rate --testset set.csv --json";
    sandbox.write("home/.openclaw/workspace/memory/new.md", "UNINDEXED note");

    sandbox.run(rate).succeeds().says("warning: the index is stale").says("missing-from-index");
    sandbox.openclaw_config(&embeddings, "another-model");
    sandbox
        .run(rate)
        .exits(3)
        .says("another embedding model")
        .says("`openclaw memory index --force`");
    assert!(!embeddings.front.was_sent("UNINDEXED"));
    sandbox.openclaw_config(&embeddings, MODEL);
    drop(embeddings);
    sandbox
        .run(rate)
        .exits(3)
        .says("provider is unreachable")
        .says("openclaw memory status --deep");
}

#[test]
#[ignore = "needs OpenClaw and the reference data"]
fn openclaw_bench_passes_everything_through_in_the_profile_it_was_started_in() {
    let embeddings = Embeddings::start();
    let mut sandbox = indexed(&embeddings);
    std::fs::rename(sandbox.path("home/.openclaw"), sandbox.path("home/.openclaw-work")).unwrap();
    sandbox.set("OPENCLAW_PROFILE", "work");
    sandbox.run("install-plugin").succeeds();
    sandbox.env.remove("OPENCLAW_PROFILE");
    let bench = |line: &str| sandbox.openclaw(&format!("--profile work bench {line}"));

    bench("rate --help").succeeds().says("--fail-under");
    bench("rate --queries 2 --json --fail-under precision=1")
        .exits(1)
        .says(".openclaw-work/agents/main")
        .says("\"run_id\"");
    bench("collect --output 'my report.json'").succeeds();
    bench("submit 'my report.json' --dry-run").succeeds().says("system openclaw");
    bench("submit 'my report.json' --yes").exits(1).says("terminal");
    let asked = sandbox
        .shell_in_terminal("exec openclaw --profile work bench forget")
        .wait_for("Type `forget`");
    assert_ne!(asked.press("\u{3}").finish().code, Some(0));
    assert_eq!(sandbox.recorded_runs(), 1);

    sandbox.set("OPENCLAW_PROFILE", "work");
    sandbox.run("install-plugin --remove").succeeds();
    assert!(!sandbox.read("home/.openclaw-work/openclaw.json").contains("openclaw-bench"));
    sandbox
        .openclaw("--profile work bench history")
        .exits(1)
        .says("does not know the command \"bench\"");
}
