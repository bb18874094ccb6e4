//! From retrieval to answers, with a scripted reader whose every answer is known.

use serde_json::{Value, json};

use crate::support::http::{Request, Response, Server, reply};
use crate::support::*;

fn message(request: &Request) -> Value {
    serde_json::from_str(request.json()["messages"][1]["content"].as_str().unwrap()).unwrap()
}

/// Answers with the last word of the first memory, at 100 tokens a memory and 10 besides. It knows
/// the colour of grass by heart. As a grader, it accepts whatever does not hold a digit.
fn reader(request: &Request) -> Response {
    let message = message(request);
    let memories = message["memories"].as_array().map_or(&[][..], Vec::as_slice);
    let content = match (message["answer"].as_str(), memories.first()) {
        (Some(answer), _) => {
            json!({"correct": !answer.contains(|c: char| c.is_ascii_digit())}).to_string()
        }
        _ if message["question"] == "grass" => "green".to_owned(),
        (_, Some(memory)) => memory.as_str().unwrap().rsplit(' ').next().unwrap().to_owned(),
        (_, None) => "Not mentioned.".to_owned(),
    };
    let usage = json!({"prompt_tokens": 100 * memories.len() + 9, "completion_tokens": 1});
    reply(200, json!({"choices": [{"message": {"content": content}}], "usage": usage}))
}

fn check(sandbox: &Sandbox, server: &Server, finds_the_boat: bool) -> String {
    let memories = json!({"a": "key is MARKER", "b": "boat is blue", "c": "van is red today", "d": "port 8443", "e": "port 8080", "f": "grass is green"});
    let results = json!({"key": ["a"], "boat": if finds_the_boat { json!(["b", "a"]) } else { json!([]) }, "van": ["c"], "port": ["e", "d"], "grass": [], "moon": []});
    let questions = json!([
        {"query": "key", "expect": "MARKER"},
        {"query": "boat", "expect": "blue"},
        {"query": "van", "expect": "red"},
        {"query": "port", "expect": "8443", "stale": "8080"},
        {"query": "grass", "expect": "green"},
        {"query": "moon", "relevant": []},
    ]);
    sandbox.write_json("set.json", &questions);
    let runner = sandbox.scripted(json!({"memories": memories, "results": {"configured": results}, "extras": {"a": {"created": "2026-01-02"}}}));
    format!("check --testset set.json --answers --llm-url {} --llm-model m {runner}", server.url)
}

#[test]
fn each_wrong_answer_is_laid_to_retrieval_the_reader_or_an_outdated_fact() {
    let (sandbox, server) = (Sandbox::new(), Server::start(reader));
    let answers = sandbox.json(&check(&sandbox, &server, false))["answers"].take();
    assert_eq!(
        ["correct", "without_memory", "with_ideal_memory"].map(|arm| answers[arm]["count"].clone()),
        [2, 1, 4]
    );
    assert_eq!(answers["wrong"], json!({"retrieval": 1, "reader": 1, "outdated": 1}));
    // One, none, one, two and no memories were shown.
    assert_eq!([&answers["tokens_per_answer"], &answers["tokens_p90"]], [90.0, 210.0]);
    assert_eq!(
        [&answers["abstention"]["questions"], &answers["abstention"]["correct"]["count"]],
        [1, 1]
    );
    assert!(server.was_sent("[2026-01-02] key is MARKER"));
    assert!(contents(&sandbox.path("state")).values().all(|bytes| !holds(bytes, "MARKER")));

    sandbox.run(&check(&sandbox, &server, true)).succeeds().says("A reader answers 3 of 5");
    sandbox
        .run("compare previous latest")
        .succeeds()
        .says("from 2 to 3 of 5")
        .says("from 90 to 130");
    sandbox.json(&check(&sandbox, &server, true).replace("--llm-model m", "--llm-model other"));
    sandbox.run("compare previous latest").exits(1).says("different readers");
}

#[test]
fn a_failed_call_gives_no_score_and_a_rerun_pays_only_for_the_rest() {
    let (sandbox, mut is_broken) = (Sandbox::new(), true);
    let server = Server::start(move |request| {
        match message(request)["question"] == "van" && std::mem::take(&mut is_broken) {
            true => reply(402, json!({})),
            false => reader(request),
        }
    });
    let line = check(&sandbox, &server, false);
    sandbox.run(&line).exits(3).says("requests").says("no score");
    assert_eq!(
        (sandbox.recorded_runs(), &sandbox.json(&line)["answers"]["correct"]["count"]),
        (0, &json!(2))
    );
    let bodies: Vec<_> = server.requests().into_iter().map(|request| request.body).collect();
    assert_eq!(bodies.iter().collect::<std::collections::HashSet<_>>().len(), bodies.len() - 1);
}

#[test]
fn a_model_grader_is_tested_in_every_run() {
    let (sandbox, server) = (Sandbox::new(), Server::start(reader));
    let answers =
        sandbox.json(&format!("{} --grade model", check(&sandbox, &server, false)))["answers"]
            .take();
    // Of the five right answers one holds a digit, and so does one of the five swapped ones.
    assert_eq!(
        answers["grader_test"],
        json!({"of": 5, "right_rejected": 1, "wrong_accepted": 4, "vague_accepted": 5})
    );
    assert_eq!(answers["correct"]["count"], 4);
}

#[test]
fn locomo_is_scored_by_f1_with_abstention_apart_and_longmemeval_needs_a_grader() {
    let (sandbox, server) = (Sandbox::new(), Server::start(reader));
    let turn = |number: usize, text: &str| json!({"speaker": "A", "dia_id": format!("D1:{number}"), "text": text});
    let conversation = json!({"session_1_date_time": "8 May 2023", "session_1": [turn(1, "I moved to Lisbon"), turn(2, "my hobby is rowing")]});
    let questions = json!([
        {"question": "moved", "answer": "Lisbon", "evidence": ["D1:1"], "category": 4},
        {"question": "hobby", "answer": "chess, rowing, judo", "evidence": ["D1:2"], "category": 1},
        {"question": "pets", "adversarial_answer": "cats", "evidence": [], "category": 5},
        {"question": "moved house", "adversarial_answer": "yes", "evidence": [], "category": 5},
    ]);
    sandbox.write_json("locomo.json", &json!([{"conversation": conversation, "qa": questions}]));
    let rate = |file: &str| {
        format!(
            "rate --target bm25 --dataset {file} --answers --llm-url {} --llm-model m",
            server.url
        )
    };
    let answers = sandbox.json(&rate("locomo.json"))["answers"].take();
    assert_close(answers["correct"]["mean"].as_f64().unwrap(), (1.0 + 1.0 / 3.0) / 2.0, 1e-9);
    assert_eq!(
        [
            &answers["correct"]["count"],
            &answers["abstention"]["questions"],
            &answers["abstention"]["correct"]["count"]
        ],
        [1, 2, 1]
    );
    assert!(server.was_sent("[8 May 2023] A: I moved"));

    let item = |id: &str| {
        json!({
            "question_id": id, "question_type": "knowledge-update", "question": "town", "answer": "Porto",
            "question_date": "2023/06/01", "answer_session_ids": ["a"], "haystack_session_ids": ["a", "b"],
            "haystack_sessions": [[{"content": "my town is Porto"}], [{"content": "tea"}]],
        })
    };
    sandbox.write_json("long.json", &json!([item("1"), item("2_abs")]));
    sandbox.run(&rate("long.json")).exits(2).says("--grade model");
    let answers = sandbox.json(&format!("{} --grade model", rate("long.json")))["answers"].take();
    assert_eq!([&answers["questions"], &answers["abstention"]["questions"]], [1, 1]);
    assert!(
        server.was_sent("newest value")
            && server.was_sent("cannot be answered")
            && server.was_sent("2023/06/01")
    );
}
