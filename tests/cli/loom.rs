//! Loom, against a mock of its documented protocol.

use serde_json::{Value, json};

use crate::support::http::{Response, Server, reply};
use crate::support::stores::NOTES;
use crate::support::*;

const RATE: &str = "rate --target loom --testset set.json --ablation --json";

fn start(tamper: impl FnMut(&Value, Value) -> Response + Send + 'static) -> (Sandbox, Server) {
    let mut sandbox = Sandbox::new();
    let server = loom::start(&mut sandbox, &NOTES, tamper);
    sandbox.write_json(
        "set.json",
        &json!({"org": "acme", "namespace": "notes",
            "questions": [{"query": "gateway", "gold_keys": ["te/0"]}]}),
    );
    (sandbox, server)
}

fn searches(server: &Server) -> Vec<http::Request> {
    server.requests().into_iter().filter(|request| request.path.ends_with("search")).collect()
}

fn with(field: &'static str, value: Value) -> impl FnMut(&Value, Value) -> Response {
    move |_, mut answer| {
        answer[field] = value.clone();
        reply(200, answer)
    }
}

#[test]
fn a_labelled_set_is_scored_on_every_search_mode_with_chunks_folded() {
    let (sandbox, server) = start(with("degraded", json!(["embedder"])));
    let run = sandbox.run(RATE).succeeds().json();
    assert_eq!(
        each(&run["arms"], "name"),
        [
            "configured",
            "semantic",
            "lexical",
            "rrf",
            "hybrid",
            "bm25_hybrid",
            "related",
            "graph",
            "temporal",
            "bm25",
            "random"
        ]
    );
    assert_eq!([mean(&run["arms"][0], "mrr"), mean(&run["arms"][0], "rar")], [1.0, 1.0]);
    assert_eq!(each(&run["notes"], "code")[..2], ["fake-provider", "degraded-answers"]);
    assert_eq!(searches(&server)[2].json()["search_mode"], "lexical");

    let report = sandbox
        .run("collect --org acme --namespace notes")
        .succeeds()
        .never_says("MARKER")
        .never_says(loom::KEY)
        .json();
    assert_eq!(
        report["memory_stats"]["index"],
        json!({"embedding_model": "text-embedding-3-small", "dimensions": 1536,
            "rows_by_type": {"semantic": 3, "other": 2}})
    );
    assert_eq!(
        (&report["target"]["algorithm_version"], &report["retrieval_stats"]["total_queries"]),
        (&json!("be9de3b"), &json!(1))
    );
    sandbox.run("rate --org acme --namespace notes --probes").exits(2).says("`relevant` lists");
}

#[test]
fn a_server_that_ignores_auto_touch_stops_the_run_at_once() {
    let (sandbox, server) = start(with("ignored_args", json!(["auto_touch"])));
    sandbox.run(RATE).exits(3).says("ignores `auto_touch: false`");
    assert_eq!(searches(&server).len(), 1);
}

#[test]
fn an_ignored_search_mode_drops_its_arm() {
    let (sandbox, _server) = start(|request, answer| match request["search_mode"].as_str() {
        None | Some("lexical") => reply(200, answer),
        Some(_) => reply(200, answer).with("X-Loom-Ignored-Args", "search_mode"),
    });
    assert_eq!(
        each(&sandbox.run(RATE).succeeds().says("arms-dropped").json()["arms"], "name"),
        ["configured", "lexical", "bm25", "random"]
    );
}

#[test]
fn a_lowered_top_k_is_an_error() {
    start(with("top_k_ceiling", json!(3))).0.run(RATE).exits(3).says("-k 3");
}

#[test]
fn only_the_documented_errors_are_tried_again() {
    let mut errors = vec![
        loom::error(503, "OVERLOADED"),
        loom::error(429, "RATE_LIMITED").with("Retry-After", 1),
    ];
    let (sandbox, server) = start(move |_, answer| errors.pop().unwrap_or(reply(200, answer)));
    sandbox.run(RATE).succeeds();
    assert!((searches(&server)[1].arrived - searches(&server)[0].arrived).as_secs() >= 1);

    for (status, code, tries) in
        [(500, "INTERNAL_ERROR", 2), (503, "SCHEMA_PENDING", 1), (403, "FORBIDDEN", 1)]
    {
        let (sandbox, server) = start(move |_, _| loom::error(status, code));
        sandbox.run(RATE).exits(3).says(&format!("HTTP {status}")).never_says("MARKER");
        assert_eq!(searches(&server).len(), tries);
    }
}

#[test]
fn searches_stay_within_a_benchmark_tokens_smaller_bucket() {
    let (sandbox, server) =
        start(|_, answer| reply(200, answer).with("X-Loom-Traffic-Class", "bench;source=claim"));
    let questions: Vec<_> =
        (0..7).map(|n| json!({"query": format!("gateway {n}"), "gold_keys": ["note/0"]})).collect();
    sandbox.write_json(
        "set.json",
        &json!({"org": "acme", "namespace": "notes", "questions": questions}),
    );
    sandbox.run(RATE).succeeds();
    let searches = searches(&server);
    for (earlier, search) in searches.iter().enumerate() {
        assert!(
            earlier as f64 <= 50.0 + 8.5 * (search.arrived - searches[0].arrived).as_secs_f64()
        );
    }
}

#[test]
fn a_server_that_searches_other_namespaces_is_flagged() {
    start(|_, answer| reply(200, answer)).0.run(RATE).succeeds().never_says("scope-ignored");
    for (field, value) in
        [("ignored_args", json!(["namespace_scope"])), ("namespaces_searched", json!(["a", "b"]))]
    {
        start(with(field, value)).0.run(RATE).succeeds().says("scope-ignored");
    }
}

#[test]
fn the_baselines_search_every_page_of_the_list() {
    let mut sandbox = Sandbox::new();
    let mut notes: Vec<_> = (0..1200).map(|number| format!("filler {number}")).collect();
    notes.extend(["The tide table is in the shed".to_owned(), "long ".repeat(500)]);
    let notes: Vec<_> = notes.iter().map(String::as_str).collect();
    let _server = loom::start(&mut sandbox, &notes, |_, answer| reply(200, answer));
    sandbox.write("set.csv", "query,relevant\ntide table,note/1200");
    let run = sandbox.json("rate --org acme --namespace notes --testset set.csv --ablation");
    assert_eq!(run["target"]["memories"], 1202);
    assert_eq!(mean(named(&run["arms"], "bm25"), "mrr"), 1.0);
    assert!(named(&run["notes"], "list-cut")["message"].to_string().contains("1 long memory"));
}

#[test]
fn whole_bodies_are_asked_for_and_a_derived_hit_is_no_answer() {
    let (sandbox, server) = start(|_, mut answer| {
        let derived = json!({
            "memory_key": "derived_aggregate", "source": "derived", "content_excerpt": "Count: 1",
        });
        answer["results"].as_array_mut().unwrap().insert(0, derived);
        reply(200, answer)
    });
    let run = sandbox.run(&format!("{RATE} -k 20")).succeeds().json();
    assert_eq!(mean(&run["arms"][0], "mrr"), 0.5);
    assert!(searches(&server).iter().all(|search| search.json()["bodies"] == "full"));
}

#[test]
fn check_asks_once_since_loom_may_pass_text_on_and_takes_its_facts_from_the_list() {
    let mut sandbox = Sandbox::new();
    let server = loom::start(&mut sandbox, &NOTES, |_, answer| reply(200, answer));
    let check = "check --org acme --namespace notes";
    sandbox.run(check).exits(1).says("may pass text on");
    assert!(server.requests().iter().all(|request| request.path != "/v1/memory.search"));
    sandbox.in_terminal(check).answer("send").succeeds();
    let check = sandbox.json(check);
    assert_eq!((&check["questions"], &check["found"]["count"]), (&json!(3), &json!(3)));
}
