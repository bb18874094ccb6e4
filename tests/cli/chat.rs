//! Chat servers as their vendors describe them, the agent's own model, proxies and downloads.

use std::io::{Read, Write};
use std::net::{TcpListener, TcpStream};
use std::sync::mpsc;

use serde_json::{Value, json};

use crate::support::http::{Request, Response, Server, reply};
use crate::support::*;

/// Two labelled pairs, for `agreement`, which needs no store and no model but the judge's.
fn with_pairs() -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.write("pairs.csv", "query,text,label\nport,It is 8443.,1\nport,Ask me@example.com,0\n");
    sandbox
}

fn llm(server: &Server) -> String {
    format!("agreement pairs.csv --judge llm --judge-url {} --judge-model m", server.url)
}

fn remote(server: &Server) -> String {
    llm(server).replace("--judge llm", "--judge openai --api-key k --yes-send-to-openai")
}

fn rating(request: &Request) -> String {
    json!({"rating": if holds(&request.body, "8443") { 5 } else { 1 }}).to_string()
}

fn said(content: &str, finish_reason: &str) -> Response {
    let message = json!({"content": content, "reasoning_content": "MARKER"});
    reply(200, json!({"choices": [{"message": message, "finish_reason": finish_reason}]}))
}

/// Thinks until its tokens are gone, unless `is_off` holds for the request.
fn thinker(is_off: fn(&Value) -> bool) -> Server {
    Server::start(move |request| match is_off(&request.json()) {
        true => said(&rating(request), "stop"),
        false => said("", "length"),
    })
}

#[test]
fn a_thinking_model_is_told_to_stop_or_given_room_or_named_as_the_cause() {
    let llama_cpp = |body: &Value| body["chat_template_kwargs"]["enable_thinking"] == false;
    let ollama = |body: &Value| body["reasoning_effort"] == "none";
    let unstoppable = |body: &Value| body["max_tokens"].as_u64() > Some(4000);
    for (server, requests) in
        [(thinker(llama_cpp), 2), (thinker(ollama), 2), (thinker(unstoppable), 3)]
    {
        let sandbox = with_pairs();
        let output = sandbox.run(&format!("--json {}", llm(&server))).succeeds();
        assert_eq!(output.says("Judging: 2 requests").says("tokens").json()["kappa"], 1.0);
        assert_eq!(server.requests().len(), requests);
    }
    let (sandbox, endless) = (with_pairs(), thinker(|_| false));
    sandbox.run(&llm(&endless)).exits(3).says("thinking").says("no score").never_says("MARKER");
}

/// Refuses the first of `fields` that a request has, with the error that `refusal` makes of it.
fn refuser(fields: &'static [&str], refusal: fn(&str) -> Value) -> Server {
    Server::start(move |request| {
        match fields.iter().find(|field| request.json().get(field).is_some()) {
            Some(field) => reply(400, refusal(field)),
            None => said(&format!("My view:\n{}\nI hope that helps.", rating(request)), "stop"),
        }
    })
}

fn as_openai(field: &str) -> Value {
    json!({"error": {"message": "Unsupported. Use 'max_completion_tokens'.", "param": field}})
}

fn as_claude(field: &str) -> Value {
    json!({"error": {"message": format!("`{field}` is deprecated for this model."), "param": null}})
}

fn as_gemini(field: &str) -> Value {
    json!([{"error": {"code": 400, "message": format!("Unknown name \"{field}\": no such \
        field.")}}])
}

#[test]
fn a_refused_setting_is_dropped_and_the_messages_stay_as_previewed() {
    const THINKING: [&str; 2] = ["reasoning_effort", "chat_template_kwargs"];
    for (server, command, refused, kept) in [
        (
            refuser(&["max_tokens"], as_openai),
            llm as fn(&Server) -> String,
            1,
            "max_completion_tokens",
        ),
        (refuser(&THINKING, as_claude), llm, 2, "temperature"),
        (refuser(&["temperature"], as_claude), remote, 1, "store"),
        (refuser(&["store", "response_format"], as_gemini), remote, 2, "temperature"),
    ] {
        let (sandbox, command) = (with_pairs(), command(&server));
        let shown = sandbox.in_terminal(&command).finish().succeeds().says("kappa 1.00");
        assert_eq!(shown.text().contains("A setting may be dropped"), command.contains("openai"));
        let bodies: Vec<Value> = server.requests().iter().map(Request::json).collect();
        assert_eq!(bodies.len(), refused + 2);
        assert!(bodies[..=refused].iter().all(|body| body["messages"] == bodies[0]["messages"]));
        assert!(bodies[refused + 1].get(kept).is_some(), "{kept} was lost");
    }
    let (sandbox, server) = (with_pairs(), refuser(&["model"], as_openai));
    sandbox.run(&llm(&server)).exits(3).says("HTTP 400").says("--llm-model");
    assert_eq!(server.requests().len(), 1);
}

#[test]
fn a_lost_temperature_is_recorded_in_the_run_even_from_the_cache() {
    let (sandbox, server) = (Sandbox::new(), refuser(&["temperature"], as_openai));
    sandbox.write("set.txt", "which port\n");
    let runner = sandbox.scripted(json!({"memories": {"a": "It is 8443."}}));
    let rate = llm(&server).replace("agreement pairs.csv", "rate --testset set.txt");
    for _ in 0..2 {
        sandbox.run(&format!("{rate} {runner}")).succeeds().says("temperature");
        named(&sandbox.json("show latest")["notes"], "judge-temperature");
        assert_eq!(server.requests().len(), 2);
    }
}

#[test]
fn an_account_with_no_credit_is_reported_as_that_after_one_request() {
    for (status, message) in [(402, "MARKER"), (400, "Your credit balance is too low. MARKER")] {
        let server = Server::start(move |_| reply(status, json!({"error": {"message": message}})));
        with_pairs().run(&llm(&server)).exits(3).says("no credit").never_says("MARKER");
        assert_eq!(server.requests().len(), 1);
    }
}

#[test]
fn the_key_may_come_from_a_variable_which_openai_is_never_sent() {
    let (mut sandbox, server) = (with_pairs(), thinker(|_| true));
    sandbox.set("OPENCLAW_BENCH_LLM_KEY", "local-key");
    sandbox.set("OPENAI_API_KEY", "openai-key");
    let at =
        |model: &str| format!("agreement pairs.csv --llm-url {} --llm-model {model}", server.url);
    sandbox.run(&format!("{} --judge llm", at("a"))).succeeds();
    sandbox.in_terminal(&format!("{} --judge openai --yes", at("b"))).finish().succeeds();
    let requests = server.requests();
    let keys: Vec<_> = requests.iter().filter_map(|it| it.header("authorization")).collect();
    assert_eq!(keys[1..3], ["Bearer local-key", "Bearer openai-key"]);
}

#[test]
fn a_server_that_returns_rubbish_fails_the_run() {
    let page = || Response { status: 200, headers: Vec::new(), body: "<p>MARKER</p>".into() };
    for (server, cause) in [
        (Server::start(move |_| page()), "does not answer as a chat server"),
        (Server::start(|_| said("MARKER", "stop")), "no usable reply"),
    ] {
        let sandbox = Sandbox::new();
        let note = "The boiler is serviced by Ashgrove Heating every spring";
        let runner = sandbox.scripted(json!({"memories": {"a": note}}));
        let write = format!("questions write {runner} --llm-url {} --llm-model m", server.url);
        sandbox.run(&write).exits(3).says(cause).never_says("MARKER");
    }
}

#[test]
fn a_prompt_that_the_server_cut_fails_the_run() {
    // The note has 3,000 words, and so at least as many tokens.
    for (prompt_tokens, code) in [(2048, 3), (3600, 0), (0, 0)] {
        let server = Server::start(move |_| {
            let usage = json!({"prompt_tokens": prompt_tokens, "completion_tokens": 2});
            reply(200, json!({"choices": [{"message": {"content": "8443"}}], "usage": usage}))
        });
        let sandbox = Sandbox::new();
        sandbox.write("set.csv", "query,expect\nwhich port,8443\n");
        let note = format!("The port is 8443. {}", "It is a fine day. ".repeat(600));
        let runner = sandbox.scripted(json!({"memories": {"a": note}}));
        let model = format!("--llm-url {} --llm-model m", server.url);
        let run = sandbox.run(&format!("check --testset set.csv --answers {runner} {model}"));
        assert_eq!(run.exits(code).text().contains("OLLAMA_CONTEXT_LENGTH"), code == 3);
    }
}

#[test]
fn a_server_that_keeps_silent_is_named_while_it_is_waited_for() {
    let (release, released) = mpsc::channel::<()>();
    let server = Server::start(move |request| {
        let _ = released.recv();
        said(&rating(request), "stop")
    });
    let sandbox = with_pairs();
    let session = sandbox.in_terminal(&llm(&server));
    let session = session.wait_for(&format!("Waiting for {}", server.url));
    drop(release);
    session.finish().succeeds();
}

/// A SOCKS 5 proxy that takes every connection to `server`. Returns its port and its connections.
fn socks_proxy(server: &Server) -> (u16, mpsc::Receiver<()>) {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let (port, behind) = (listener.local_addr().unwrap().port(), server.url.replace("http://", ""));
    let (connected, connections) = mpsc::channel();
    std::thread::spawn(move || {
        for mut client in listener.incoming().flatten() {
            // The greeting, then the request to connect.
            for answer in [&[5, 0][..], &[5, 0, 0, 1, 0, 0, 0, 0, 0, 0]] {
                assert!(client.read(&mut [0; 300]).unwrap() > 2);
                client.write_all(answer).unwrap();
            }
            let _ = connected.send(());
            let server = TcpStream::connect(&behind).unwrap();
            for (from, to) in [(&client, &server), (&server, &client)] {
                let (mut from, mut to) = (from.try_clone().unwrap(), to.try_clone().unwrap());
                std::thread::spawn(move || std::io::copy(&mut from, &mut to));
            }
        }
    });
    (port, connections)
}

#[test]
fn a_socks_proxy_is_used_and_one_that_cannot_be_is_never_passed_over() {
    for (scheme, works) in [("socks5", true), ("socks5h", true), ("socks6", false)] {
        let (mut sandbox, server) = (with_pairs(), thinker(|_| true));
        let (port, connections) = socks_proxy(&server);
        sandbox.env.retain(|name, _| !name.eq_ignore_ascii_case("https_proxy"));
        sandbox.set("ALL_PROXY", format!("{scheme}://127.0.0.1:{port}"));
        // This address does not count as loopback, but a direct connection would reach the mock.
        let session = sandbox.in_terminal(&llm(&server).replace("127.0.0.1", "0.0.0.0"));
        let output = session.answer("send").exits(if works { 0 } else { 3 });
        assert_eq!(output.text().contains("ALL_PROXY is set, but"), !works);
        assert_eq!((connections.try_recv().is_ok(), server.requests().is_empty()), (works, !works));
    }
}

#[test]
fn a_download_waits_out_a_rate_limit_and_the_token_goes_only_to_the_hub() {
    let files = Server::start(|_| reply(200, json!("not the model")));
    let (elsewhere, mut is_first) = (files.url.clone(), true);
    let hub = Server::start(move |_| match std::mem::take(&mut is_first) {
        true => reply(429, json!({})).with("RateLimit", r#""resolvers";r=0;t=1"#),
        false => reply(302, json!({})).with("Location", &elsewhere),
    });
    let mut sandbox = with_pairs();
    sandbox.set("OPENCLAW_BENCH_MODELS", sandbox.path("models").display());
    sandbox.set("HF_ENDPOINT", &hub.url);
    sandbox.set("HF_TOKEN", "the-token");
    sandbox.run("agreement pairs.csv").exits(3).says("waiting 1 s").says("pinned SHA-256");
    let tokens = |server: &Server| -> Vec<bool> {
        let requests = server.requests();
        requests.iter().map(|it| it.header("authorization") == Some("Bearer the-token")).collect()
    };
    assert_eq!((tokens(&hub), tokens(&files)), (vec![true, true], vec![false]));
}

fn streamed(content: &str) -> Response {
    let chunks = [
        json!({"choices": [{"index": 0, "delta": {"role": "assistant", "content": content}}]}),
        json!({
            "choices": [{"index": 0, "delta": {}, "finish_reason": "stop"}],
            "usage": {"prompt_tokens": 9, "completion_tokens": 4},
        }),
    ];
    let events = chunks.map(|chunk| format!("data: {chunk}\n\n")).concat() + "data: [DONE]\n\n";
    Response { status: 200, headers: Vec::new(), body: events.into() }
        .with("Content-Type", "text/event-stream")
}

#[test]
#[ignore = "needs the real OpenClaw"]
fn the_agents_own_model_judges_under_the_same_consent_and_its_state_stays_as_it_was() {
    let server = Server::start(|request| match request.json() {
        body if body["model"] == "broke" => reply(402, json!({"error": {"message": "MARKER"}})),
        body if body.get("temperature").is_some() => reply(400, as_claude("temperature")),
        _ => streamed(&rating(request)),
    });
    let mut sandbox = with_pairs();
    sandbox.set("THE_KEY", "the-agents-key");
    let configure = |model: &str| {
        let provider = json!({
            "baseUrl": format!("{}/v1", server.url),
            "api": "openai-completions",
            "apiKey": {"source": "env", "provider": "default", "id": "THE_KEY"},
            "models": [{"id": model, "name": model}],
        });
        let config = json!({
            "agents": {"defaults": {"model": format!("mock/{model}")}},
            "models": {"providers": {"mock": provider}},
        });
        sandbox.write_json("home/.openclaw/openclaw.json", &config);
    };
    let command = "--json agreement pairs.csv --judge agent";

    configure("large:cloud");
    sandbox.openclaw("models status").succeeds();
    let before = sandbox.home_contents();
    let session = sandbox.in_terminal(command).wait_for("Type `send`");
    assert!(server.requests().is_empty());
    let shown = session.answer("send").succeeds().says(&format!("Endpoint: {}/v1", server.url));
    shown.says(r#""judge": "agent-v1/mock/large:cloud""#).says(r#""kappa": 1.0"#);
    let requests = server.requests();
    assert_eq!(requests.len(), 3);
    assert_eq!(requests[2].header("authorization"), Some("Bearer the-agents-key"));
    assert_eq!(each(&requests[2].json()["messages"], "role"), ["system", "user"]);
    assert!(!server.was_sent("me@example.com") && sandbox.scratch_folders().is_empty());
    assert_unchanged(&before, &sandbox.home_contents());

    // On this machine, it needs no terminal.
    configure("broke");
    sandbox.run(command).exits(3).says("no credit").never_says("MARKER");
}
