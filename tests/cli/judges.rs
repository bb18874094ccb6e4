//! The judges that are servers, against recording mocks; `agreement` and `audit`.

use std::collections::HashSet;
use std::sync::Arc;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::SeqCst;

use serde_json::{Value, json};

use crate::support::http::{Request, Response, Server, free_port, reply};
use crate::support::stores::NOTES;
use crate::support::*;

const KEY: &str = "the-openai-key";

/// Six queries, for each of which the system returns the first two of four memories.
fn setup() -> (Sandbox, String) {
    let mut sandbox = Sandbox::new();
    sandbox.set("OPENAI_API_KEY", KEY);
    let queries: Vec<String> =
        (0..6).map(|n| format!("gateway port {n} for ops@example.com")).collect();
    sandbox.write("set.txt", queries.join("\n"));
    let with_secrets = format!(
        "{} {}private.person@example.com password=hunter2",
        NOTES[0],
        "and so on ".repeat(24)
    );
    let memories = json!({"a": with_secrets, "b": NOTES[2], "c": "UNRETURNED gateway port",
        "d": "UNRETURNED too"});
    let results: serde_json::Map<_, _> =
        queries.into_iter().map(|query| (query, json!(["a", "b"]))).collect();
    let rate = format!(
        "rate --testset set.txt {}",
        sandbox.scripted(json!({"memories": memories, "results": {"configured": results}}))
    );
    (sandbox, rate)
}

fn completion(message: Value, finish_reason: &str) -> Response {
    reply(
        200,
        json!({"model": "served-model", "choices": [{"message": message,
            "finish_reason": finish_reason}]}),
    )
}

fn honest(request: &Request) -> Response {
    let rating = if holds(&request.body, "8443") { 5 } else { 1 };
    completion(json!({"content": json!({"rating": rating}).to_string()}), "stop")
}

fn openai(rate: &str, server: &Server) -> String {
    format!("{rate} --judge openai --judge-url {}", server.url)
}

fn assert_no_secret_reached(server: &Server) {
    assert!(!server.requests().is_empty());
    assert_eq!(
        ["private.person", "hunter2", "ops@"].map(|secret| server.was_sent(secret)),
        [false; 3]
    );
}

#[test]
fn nothing_is_sent_without_a_terminal_a_key_or_the_word() {
    let ((mut sandbox, rate), server) = (setup(), Server::start(honest));
    let rate_remotely = openai(&rate, &server);
    sandbox.run(&rate_remotely).exits(1).says("terminal");
    sandbox.run(&format!("{rate_remotely} --yes-send-to-openai")).exits(1);
    sandbox.shell_in_terminal(&format!("echo send | '{BINARY}' {rate_remotely}")).finish().exits(1);
    sandbox.in_terminal(&rate_remotely).answer("yes").exits(1).says("nothing was sent");
    for model in ["gpt-oss:120b-cloud", "glm:cloud"] {
        sandbox
            .run(&format!("{rate} --judge llm --judge-url {} --judge-model {model}", server.url))
            .exits(1);
    }
    for judge in ["llm --judge-model m", "embed"] {
        sandbox
            .run(&format!("{rate} --judge {judge} --judge-url http://judge.invalid"))
            .exits(1)
            .says("terminal");
    }
    sandbox.set("OPENAI_API_KEY", "");
    sandbox.in_terminal(&rate_remotely).finish().exits(3).says("needs a key");
    assert_eq!((server.requests().len(), sandbox.recorded_runs()), (0, 0));
}

#[test]
fn what_is_sent_is_what_was_previewed_and_only_what_the_system_returned() {
    let ((sandbox, rate), server) = (setup(), Server::start(honest));
    let session = sandbox
        .in_terminal(&format!("{} --json >out.json 2>err.txt", openai(&rate, &server)))
        .wait_for("Type `send`");
    assert!(server.requests().is_empty());
    let shown = session
        .answer("SEND")
        .succeeds()
        .says(&format!("{}/v1/chat/completions", server.url))
        .says("Requests: 12")
        .says("an estimated $");

    let requests = server.requests();
    assert!(shown.stdout.lines().any(|line| line.as_bytes() == requests[0].body));
    assert_eq!(
        (requests.len(), requests[0].header("authorization")),
        (12, Some(format!("Bearer {KEY}").as_str()))
    );
    let body = requests[0].json();
    assert_eq!(
        [&body["model"], &body["temperature"], &body["store"]],
        [&json!("gpt-4o-mini"), &json!(0), &json!(false)]
    );
    assert_no_secret_reached(&server);
    assert!(!server.was_sent("UNRETURNED") && !shown.stdout.contains(KEY));
    assert!(contents(&sandbox.path("")).values().all(|bytes| !holds(bytes, KEY)));

    let run = read_json(sandbox.path("out.json"));
    assert_eq!(
        (each(&run["arms"], "name"), mean(&run["arms"][0], "rar")),
        (vec!["configured".to_owned()], 0.5)
    );
    assert_eq!(
        (&run["judge"]["served_model"], &run["judge"]["agreement"]["pairs"]),
        (&json!("served-model"), &json!(12))
    );
    let report = sandbox.json(&rate.replace("rate --testset set.txt", "collect"));
    let reported = &report["retrieval_stats"]["runs"][0];
    assert_eq!(reported["instrument"]["judge_model"], "gpt-4o-mini");
    assert!(
        reported["agreement"]["kappa"]["low"].is_number()
            && reported["agreement"]["weighted_kappa"]["low"].is_number()
    );
}

#[test]
fn an_exhausted_quota_stops_the_run_and_a_rerun_does_not_pay_twice() {
    let credit = Arc::new(AtomicUsize::new(5));
    let left = credit.clone();
    let server = Server::start(move |request| {
        match left.fetch_update(SeqCst, SeqCst, |left| left.checked_sub(1)) {
            Ok(_) => honest(request),
            Err(_) => {
                reply(429, json!({"error": {"type": "insufficient_quota", "message": "MARKER"}}))
            }
        }
    });
    let (sandbox, rate) = setup();
    let rate = format!("{} --yes-send-to-openai", openai(&rate, &server));
    sandbox.in_terminal(&rate).finish().exits(3).says("quota is exhausted").never_says("MARKER");
    let first = server.requests();
    assert!(first.len() <= 5 + 4 && sandbox.recorded_runs() == 0);

    credit.store(100, SeqCst);
    sandbox.in_terminal(&rate).finish().succeeds().says("Requests: 7");
    let paid: HashSet<_> = first[..5]
        .iter()
        .chain(&server.requests()[first.len()..])
        .map(|request| request.body.clone())
        .collect();
    assert_eq!((paid.len(), credit.load(SeqCst)), (12, 93));
}

#[test]
fn a_judge_that_is_dead_or_useless_never_gives_a_score() {
    let (sandbox, rate) = setup();
    let answers: [fn(&Request) -> Response; 7] = [
        |_| Response { status: 200, headers: Vec::new(), body: "<p>MARKER</p>".into() },
        |request| {
            let texts = request.json()["texts"].as_array().map_or(0, Vec::len);
            reply(200, json!({"embeddings": vec![[0.0; 3]; texts]}))
        },
        |_| completion(json!({"content": null, "refusal": "MARKER"}), "stop"),
        |_| completion(json!({"content": "MARKER 3"}), "stop"),
        |_| completion(json!({"content": "3"}), "length"),
        |_| reply(401, json!({"error": "MARKER"})),
        |_| reply(307, json!({})).with("Location", "/elsewhere"),
    ];
    for answer in answers {
        let server = Server::start(answer);
        for judge in ["llm --judge-model m", "embed"] {
            let failed = sandbox
                .run(&format!("{rate} --judge {judge} --judge-url {}", server.url))
                .exits(3)
                .says("no score")
                .never_says("MARKER");
            assert!(failed.stdout.is_empty() && !server.was_sent("elsewhere"));
        }
    }
    sandbox
        .run(&format!("{rate} --judge embed --judge-url http://127.0.0.1:{}", free_port()))
        .exits(3)
        .says("check that the server is running");
    assert_eq!(sandbox.recorded_runs(), 0);
}

#[test]
fn a_loopback_model_needs_no_consent_bypasses_the_proxy_and_honours_retry_after() {
    let mut is_first = true;
    let server = Server::start(move |request| {
        if std::mem::take(&mut is_first) {
            reply(429, json!({})).with("Retry-After", 2)
        } else {
            honest(request)
        }
    });
    let ((mut sandbox, rate), proxy) = (setup(), Server::start(honest));
    sandbox.run(&rate).succeeds();
    ["ALL_PROXY", "HTTP_PROXY", "http_proxy", "HTTPS_PROXY"]
        .iter()
        .for_each(|name| sandbox.set(name, &proxy.url));
    let run = sandbox
        .json(&format!("{rate} --judge llm --judge-url {}/v1 --judge-model small", server.url));
    assert_eq!(
        (&run["judge"]["id"], each(&run["arms"], "name").len()),
        (&json!("llm-v1/small"), 3)
    );

    let requests = server.requests();
    assert!(
        (requests[1].arrived - requests[0].arrived).as_secs() >= 2
            && requests[1].body == requests[0].body
    );
    assert!(
        requests[0].header("authorization").is_none()
            && requests[0].json()["max_tokens"].is_u64()
            && proxy.requests().is_empty()
    );
    assert_no_secret_reached(&server);
    sandbox.run("compare previous latest").exits(1).says("different judges");
}

/// Embeds a text that is a number as a vector with that cosine to any other text.
fn embedding_server() -> Server {
    Server::start(|request| {
        let vector = |text: &Value| {
            text.as_str()
                .unwrap()
                .parse::<f64>()
                .map_or(json!([1, 0]), |cosine| json!([cosine, (1.0 - cosine * cosine).sqrt()]))
        };
        let vectors: Vec<_> =
            request.json()["texts"].as_array().unwrap().iter().map(vector).collect();
        reply(200, json!({"embeddings": vectors}))
    })
}

#[test]
fn the_embedding_judge_gets_redacted_batches_and_says_that_it_is_circular() {
    let ((sandbox, rate), server) = (setup(), embedding_server());
    sandbox
        .run(&format!("{rate} --judge embed --judge-url {}", server.url))
        .succeeds()
        .says("agrees with itself")
        .says("accepts 100% of random memories");
    assert_eq!((server.requests().len(), server.requests()[0].path.as_str()), (1, "/embed"));
    assert_no_secret_reached(&server);
}

#[test]
fn agreement_matches_hand_arithmetic_at_the_python_tools_thresholds() {
    let (sandbox, server) = (Sandbox::new(), embedding_server());
    sandbox.write(
        "pairs.csv",
        "query,text,label\nq,0.19,0\nq,0.21,0\nq,0.34,2\nq,0.36,1\nq,0.51,2\nq,0.71,3\n",
    );
    let result = sandbox.json(&format!(
        "agreement pairs.csv --relevant-from 2 --judge embed --judge-url {}",
        server.url
    ));
    assert_eq!(
        result["ratings_by_label"],
        json!({"0": [1, 1, 0, 0, 0], "1": [0, 0, 1, 0, 0], "2": [0, 1, 0, 1, 0],
            "3": [0, 0, 0, 0, 1]})
    );
    // Four of six agree, against half by chance; eight of nine pairs are in order.
    assert_close(result["kappa"].as_f64().unwrap(), 1.0 / 3.0, 1e-12);
    assert_close(result["auc"].as_f64().unwrap(), 8.0 / 9.0, 1e-12);
}

#[test]
fn an_audit_hides_the_judges_rating_and_can_be_resumed() {
    let ((sandbox, rate), server) = (setup(), Server::start(honest));
    sandbox
        .run(&format!("{rate} --judge llm --judge-url {} --judge-model m", server.url))
        .succeeds();
    let audit = rate.replace("rate --testset set.txt", "audit latest");
    sandbox.run(&audit).exits(1).says("terminal");

    // The user finds both memories relevant, and the judge only one.
    let rate_some = |numbers: std::ops::RangeInclusive<usize>| {
        numbers.fold(sandbox.in_terminal(&audit), |session, number| {
            session.wait_for(&format!("\n{number} of 12")).press("4")
        })
    };
    let first = rate_some(1..=5).wait_for("\n6 of 12").press("q").finish().succeeds();
    let first = first.says("rated 5 of 12").never_says("hunter2");
    let rest = rate_some(6..=12).finish().succeeds().says("agree on the relevance of 50%");
    // A question is its number, the query, the memory and the scale, whatever the judge said.
    let question =
        regex::Regex::new(r"\d+ of 12 Query: (.*?) Memory: (.*?) 1 unrelated, ").unwrap();
    let screens = first.text() + &rest.text();
    let asked: HashSet<_> =
        question.captures_iter(&screens).map(|it| it.extract::<2>().1).collect();
    assert_eq!(asked.len(), 12);
    for [query, memory] in asked {
        assert!(query.ends_with("example.com") || query.ends_with("[EMAIL]"), "{query}");
        assert!(memory == NOTES[2] || memory.starts_with(NOTES[0]), "{memory}");
        assert!(!memory.contains("rated"), "{memory}");
    }
    rest.says("where the judge said yes 6 of 6").says("where the judge said no 6 of 6");
    let precision = &sandbox.json(&audit)["precision"];
    assert_close(precision["user"]["mean"].as_f64().unwrap(), 0.4, 1e-12);
    assert_close(precision["judge"]["mean"].as_f64().unwrap(), 0.2, 1e-12);
}

#[test]
fn an_audit_shows_each_pair_once_from_a_whole_word_and_claims_no_certainty() {
    let (sandbox, server) = (Sandbox::new(), Server::start(honest));
    let queries: Vec<String> = (0..6).map(|n| format!("gateway {n}")).collect();
    sandbox.write("set.txt", queries.join("\n"));
    // The last 300 characters begin in the middle of a word.
    let long = format!("{}gateway 8443", "uninterrupted ".repeat(40));
    let results: serde_json::Map<_, _> =
        queries.into_iter().map(|query| (query, json!(["a", "copy"]))).collect();
    let script = json!({"memories": {"a": long, "copy": long}, "results": {"configured": results}});
    let runner = sandbox.scripted(script);
    let judge = format!("--judge llm --judge-url {} --judge-model m", server.url);
    sandbox.run(&format!("rate --testset set.txt {runner} {judge}")).succeeds();

    let audit = format!("audit latest {runner}");
    let session = (1..=6).fold(sandbox.in_terminal(&audit), |session, number| {
        session.wait_for(&format!("\n{number} of 6")).press(if number <= 3 { "5" } else { "1" })
    });
    assert_eq!(session.finish().succeeds().text().matches("Memory: uninterrupted").count(), 6);
    let result = sandbox.json(&audit);
    assert_eq!((&result["kappa"], &result["kappa_interval"]), (&json!(0.0), &Value::Null));
    let (yes, no) =
        (&result["relevant_to_user"]["judge_yes"], &result["relevant_to_user"]["judge_no"]);
    assert!(yes["count"] == 3 && yes["of"] == 6 && no.is_null());
    assert!(yes["low"].as_f64().unwrap() < 0.3 && yes["high"].as_f64() > Some(0.7));
    // Half of two places in five.
    assert_close(result["precision"]["user"]["mean"].as_f64().unwrap(), 0.2, 1e-12);
}

#[test]
fn an_audit_never_shows_a_memory_that_has_changed() {
    let (sandbox, rate) = setup();
    sandbox.run(&rate).succeeds();
    let runner = sandbox.scripted(json!({"memories": {"a": "REWRITTEN", "b": NOTES[2]}}));
    let session = sandbox.in_terminal(&format!("audit latest {runner}")).wait_for("1 of 6");
    session
        .press("q")
        .finish()
        .succeeds()
        .says("6 results changed or went")
        .never_says("REWRITTEN");
}

#[test]
fn an_audit_that_searches_again_names_the_remote_embedding_provider() {
    let (sandbox, rate) = setup();
    sandbox.run(&rate).succeeds();
    let hello = json!({"remote_embeddings": "api.example.com"});
    let runner =
        sandbox.scripted(json!({"memories": {"a": "REWRITTEN", "b": NOTES[2]}, "hello": hello}));
    let session = sandbox.in_terminal(&format!("audit latest {runner}")).wait_for("1 of 6");
    session.press("q").finish().succeeds().says("remote embedding provider at api.example.com");
}
