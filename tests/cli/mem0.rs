//! Mem0: the real library, the real plugin, and mocks of its server and its cloud.

use std::io::{BufRead, BufReader};
use std::process::Stdio;

use serde_json::{Value, json};

use crate::support::http::{Server, reply};
use crate::support::openclaw::Embeddings;
use crate::support::stores::{NOTES, known_answers, notes_by_id};
use crate::support::*;

pub const LIBRARY: &str = "--mem0-config mem0.json";
const QUERIES: [&str; 4] =
    ["Where do we keep the paint?", "who has the ladder", "tools in the loft", "gateway port"];

/// Thirty memories, which is more than Mem0 lists unless it is asked to.
fn notes() -> Vec<String> {
    let things = ["ladder", "paint", "tent", "drill", "passport", "kettle"];
    let places = ["shed", "loft", "van", "cellar", "studio"];
    let note =
        |n: usize| format!("Box {n} has the {} and is in the {}", things[n % 6], places[n % 5]);
    (0..30).map(note).collect()
}

fn quoted(texts: &[impl AsRef<str>]) -> String {
    shell_words::join(texts)
}

pub fn set_up_library(sandbox: &mut Sandbox, embeddings: &Embeddings) {
    let python = project(".ci/tools/mem0/bin");
    assert!(python.exists(), "run .ci/install");
    sandbox.set("PATH", format!("{}:{}", python.display(), sandbox.env["PATH"]));
    let provider = json!({"provider": "openai", "config": {
        "model": "all-MiniLM-L6-v2", "api_key": "test",
        "openai_base_url": format!("{}/v1", embeddings.front.url),
    }});
    let store = json!({"path": sandbox.path("home/qdrant"), "embedding_model_dims": 384});
    let config = json!({
        "embedder": provider, "llm": provider,
        "vector_store": {"provider": "qdrant", "config": store},
    });
    sandbox.write_json("mem0.json", &config);
}

fn owners_program(sandbox: &Sandbox, line: &str) -> std::process::Command {
    let script = project("tests/support/mem0_library.py");
    let mut command =
        sandbox.program("python3", &format!("'{}' mem0.json {line}", script.display()));
    command.env("MEM0_TELEMETRY", "false");
    command
}

/// The id of each memory.
pub fn add(sandbox: &Sandbox, user: &str, texts: &[impl AsRef<str>]) -> Vec<String> {
    let added = Output::of(&mut owners_program(sandbox, &format!("{user} add {}", quoted(texts))));
    let ids: Vec<[String; 1]> = serde_json::from_value(added.succeeds().json()).unwrap();
    ids.concat()
}

/// Each of `QUERIES` must bring back just the `expected` ids, and the first in that very order.
fn assert_same_top_five(sandbox: &Sandbox, flags: &str, expected: &[Vec<String>]) {
    assert!(expected[0].len() == 5 && expected.len() == QUERIES.len());
    let question = |(query, ids)| json!({"query": query, "relevant": ids});
    sandbox.write_json("set.json", &QUERIES.iter().zip(expected).map(question).collect());
    let run = sandbox.json(&format!("rate {flags} --testset set.json"));
    assert_eq!(["recall", "rar"].map(|metric| mean(&run["arms"][0], metric)), [1.0; 2]);
    assert_eq!(
        (&run["target"]["system"], &run["target"]["memories"]),
        (&json!("mem0"), &json!(30))
    );
    let explained = sandbox.json(&format!("explain '{}' {flags}", QUERIES[0]));
    assert_eq!(each(&explained["arms"][0]["results"], "id"), expected[0]);
}

#[test]
#[ignore = "needs Mem0"]
fn the_librarys_own_top_five_is_ours_while_its_store_is_locked_and_no_file_changes() {
    let (mut sandbox, embeddings) = (Sandbox::new(), Embeddings::start());
    set_up_library(&mut sandbox, &embeddings);
    add(&sandbox, "ada", &notes());
    add(&sandbox, "bob", &["The paint is under the stairs"]);
    let mut owner = owners_program(&sandbox, &format!("ada search {}", quoted(&QUERIES)));
    let mut owner = owner.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
    let own = BufReader::new(owner.stdout.take().unwrap()).lines().next().unwrap().unwrap();
    let own: Vec<Vec<String>> = serde_json::from_str(&own).unwrap();
    let before = contents(&sandbox.path("home"));

    let flags = format!("{LIBRARY} --user ada");
    assert_same_top_five(&sandbox, &flags, &own);
    assert!(mean(&sandbox.json(&format!("rate {flags} --probes"))["arms"][0], "hit_rate") > 0.5);
    sandbox.write("asked.csv", "query,expect\nBox 7 paint van,Box 7 has\nWhere is the oar?,an oar");
    let check = format!("check {flags} --testset asked.csv");
    let check = sandbox.json(&check);
    assert_eq!(each(&check["items"], "cause"), ["null", "not-in-notes"]);
    sandbox.run(&format!("rate {LIBRARY}")).exits(2).says("choose with --user");

    assert_unchanged(&before, &contents(&sandbox.path("home")));
    drop(owner.stdin.take());
    assert!(owner.wait().unwrap().success());

    // Another model of the same width, which alone would give a number that means nothing.
    let other = Server::start(|_| reply(200, json!({"data": [{"embedding": vec![0.1; 384]}]})));
    sandbox
        .write("mem0.json", sandbox.read("mem0.json").replace(&embeddings.front.url, &other.url));
    sandbox.run(&format!("rate {flags}")).exits(3).says("another embedding model");
}

fn install_plugin(sandbox: &Sandbox, settings: Value) -> std::path::PathBuf {
    let folder = project(".ci/tools/mem0-plugin/node_modules/@mem0/openclaw-mem0");
    assert!(folder.exists(), "run .ci/install");
    let plugins = json!({
        "slots": {"memory": "openclaw-mem0"}, "load": {"paths": [folder]},
        "entries": {"openclaw-mem0": {"enabled": true, "config": settings}},
    });
    sandbox.write_json("home/.openclaw/openclaw.json", &json!({"plugins": plugins}));
    folder
}

#[test]
#[ignore = "needs Mem0's plugin"]
fn the_plugin_in_the_memory_slot_is_chosen_and_gives_mem0s_own_top_five() {
    let (sandbox, embeddings) = (Sandbox::new(), Embeddings::start());
    let address = format!("{}/v1", embeddings.front.url);
    let provider =
        json!({"provider": "openai", "config": {"baseURL": address, "apiKey": "${KEY}"}});
    let oss = json!({"embedder": provider, "llm": provider, "disableHistory": true});
    let plugin =
        install_plugin(&sandbox, json!({"mode": "open-source", "userId": "ada", "oss": oss}));
    sandbox.write("home/.openclaw/.env", "KEY='test'\n");
    let script = "const [from, oss, texts, queries] = JSON.parse(process.argv[1]);
        const { Memory } = require(require.resolve('mem0ai/oss', { paths: [from] }));
        const [memory, options] = [new Memory(oss), { filters: { user_id: 'ada' }, topK: 5 }];
        const ids = async (query) => (await memory.search(query, options)).results.map((r) => r.id);
        (async () => {
          for (const text of texts) await memory.add(text, { userId: 'ada', infer: false });
          console.log(JSON.stringify(await Promise.all(queries.map(ids))));
          process.exit(0);
        })()";
    let arguments = json!([plugin, oss, notes(), QUERIES]).to_string();
    let mut owner = sandbox.program("node", &quoted(&["-e", script, &arguments]));
    let own = Output::of(owner.env("MEM0_TELEMETRY", "false")).succeeds().json();
    let own: Vec<Vec<String>> = serde_json::from_value(own).unwrap();
    let before = sandbox.home_contents();

    assert_same_top_five(&sandbox, "", &own);
    assert!(mean(&sandbox.json("rate --probes")["arms"][0], "hit_rate") > 0.5);
    assert_unchanged(&before, &sandbox.home_contents());
}

fn item((number, note): (usize, &String)) -> Value {
    json!({"id": format!("m{number}"), "memory": note, "created_at": "2026-01-02T03:04:05-08:00"})
}

fn matching(notes: &[String], query: &Value) -> Vec<Value> {
    let query = query.as_str().unwrap().to_lowercase();
    let matches = |note: &str| query.split(' ').any(|word| word.len() > 3 && note.contains(word));
    notes.iter().enumerate().filter(|(_, note)| matches(&note.to_lowercase())).map(item).collect()
}

#[test]
#[ignore = "needs Mem0's plugin"]
fn in_the_cloud_every_page_is_listed_and_nothing_is_planted() {
    let sandbox = Sandbox::new();
    let notes: Vec<_> = (0..150).map(|number| format!("Locker code{number}x")).collect();
    let cloud = Server::start(move |request| match request.path.as_str() {
        _ if request.header("authorization") != Some("Token the-key") => reply(401, json!({})),
        "/v1/ping/" => reply(200, json!({"status": "ok", "user_email": "ada@example.com"})),
        _ if request.json()["filters"]["user_id"] != "ada:agent:work" => reply(400, json!({})),
        "/v3/memories/" => {
            let start = if request.query.contains("page=2&") { 100 } else { 0 };
            let page: Vec<_> = notes.iter().enumerate().skip(start).take(100).map(item).collect();
            reply(200, json!({"count": 150, "results": page, "next": (start == 0).then_some("2")}))
        }
        "/v3/memories/search/" => {
            reply(200, json!({"results": matching(&notes, &request.json()["query"])}))
        }
        _ => reply(403, json!({})),
    });
    install_plugin(&sandbox, json!({"apiKey": "the-key", "baseUrl": cloud.url, "userId": "ada"}));
    sandbox.write("set.csv", "query,relevant\ncode149x,m149");
    let before = sandbox.home_contents();
    let run = sandbox.json("rate --agent work --testset set.csv");
    assert_eq!((mean(&run["arms"][0], "mrr"), &run["target"]["memories"]), (1.0, &json!(150)));
    sandbox.run("rate --agent work --probes").exits(2).says("scratch store");
    assert_unchanged(&before, &sandbox.home_contents());
}

/// A server whose search fails on "poison". An old one takes no `top_k`, and lists 20 at most.
pub fn server(sandbox: &mut Sandbox, notes: &[impl AsRef<str>], is_old: bool) -> Server {
    let notes: Vec<String> = notes.iter().map(|note| note.as_ref().to_owned()).collect();
    sandbox.set("MEM0_API_KEY", "the-key");
    Server::start(move |request| {
        let body = request.json();
        let top_k = request.query.split_once("top_k=").map(|(_, most)| most.parse().unwrap());
        let scope = if is_old { &body } else { &body["filters"] };
        match (request.method.as_str(), request.path.as_str()) {
            _ if request.header("x-api-key") != Some("the-key") => reply(401, json!("MARKER")),
            ("GET", "/memories") if top_k > Some(1000) => reply(422, json!("MARKER")),
            ("GET", "/memories") if request.query.contains("user_id=ada") => {
                let listed = notes.iter().enumerate().take(top_k.filter(|_| !is_old).unwrap_or(20));
                reply(200, json!({"results": listed.map(item).collect::<Vec<_>>()}))
            }
            ("POST", "/search")
                if scope["user_id"] == "ada"
                    && body["user_id"].is_string() == is_old
                    && body["query"] != "poison" =>
            {
                reply(200, json!({"results": matching(&notes, &body["query"])}))
            }
            _ => reply(500, json!({"detail": "MARKER"})),
        }
    })
}

#[test]
fn a_servers_list_is_used_whole_or_not_at_all() {
    for (count, is_old, is_whole) in [(30, false, true), (20, false, true), (30, true, false)] {
        let mut sandbox = Sandbox::new();
        let server = server(&mut sandbox, &notes()[..count], is_old);
        sandbox.write("set.csv", "query,relevant\nladder,m0");
        let rate = format!("rate --json --url {} --user ada --testset set.csv", server.url);
        let run = sandbox.run(&rate).succeeds();
        assert_eq!(run.text().contains("list stops at 20"), !is_whole);
        assert_eq!(run.json()["target"]["memories"].as_u64(), is_whole.then_some(count as u64));
        assert_eq!(mean(&run.json()["arms"][0], "mrr"), 1.0);
    }
}

#[test]
fn a_server_needs_a_scope_and_its_key_and_is_named_in_a_report() {
    let mut sandbox = Sandbox::new();
    let server = server(&mut sandbox, &NOTES, false);
    let flags = format!("--target mem0 --url {}", server.url);
    sandbox.run(&format!("rate {flags}")).exits(2).says("--user");
    let report = sandbox.json(&format!("collect {flags} --user ada"));
    assert_eq!(report["memory_stats"]["memories"]["total_active"], 3);
    assert_eq!(report["target"]["system"], "mem0");
    sandbox.set("MEM0_API_KEY", "another");
    let refused = sandbox.run(&format!("rate {flags} --user ada")).exits(3);
    refused.says("set MEM0_API_KEY").never_says("MARKER");
}

#[test]
fn the_memory_slot_wins_over_a_store_that_is_left_over() {
    let sandbox = Sandbox::new();
    sandbox.tinkerclaw();
    let rate = format!("rate {}", sandbox.demo_answers());
    for (is_enabled, code) in [(true, 3), (false, 0)] {
        let entries = json!({"openclaw-mem0": {"enabled": is_enabled}});
        let plugins = json!({"slots": {"memory": "openclaw-mem0"}, "entries": entries});
        sandbox.write_json("home/.openclaw/openclaw.json", &json!({"plugins": plugins}));
        let run = sandbox.run(&rate).exits(code);
        assert_eq!(run.text().contains("@mem0/openclaw-mem0"), is_enabled);
    }
}

#[test]
fn two_systems_are_compared_on_the_same_questions_and_on_the_same_data_set() {
    let mut sandbox = Sandbox::new();
    let server = server(&mut sandbox, &NOTES, false);
    let compare = |sandbox: &Sandbox, lines: [String; 2]| {
        let ids = lines.map(|line| sandbox.json(&line)["run_id"].as_str().unwrap().to_owned());
        let line = format!("compare {}", ids.join(" "));
        let comparison = sandbox.json(&line);
        let sides = ["before", "after"].map(|side| &comparison[side]);
        sides.map(|side| (side["system"].as_str().unwrap().to_owned(), mean(side, "hit_rate")))
    };
    // The runner finds nothing for the first question. Each system has ids of its own.
    let questions = known_answers(["a", "b", "c"]);
    let first = questions[0]["query"].as_str().unwrap();
    let runner = sandbox
        .scripted(json!({"memories": notes_by_id(), "results": {"configured": {first: []}}}));
    let expect =
        |(question, note): (&Value, &str)| json!({"query": question["query"], "expect": note});
    sandbox.write_json(
        "set.json",
        &questions.as_array().unwrap().iter().zip(NOTES).map(expect).collect(),
    );
    let flags = [runner.clone(), format!("--url {} --user ada", server.url)];
    sandbox.in_terminal(&format!("rate {} --testset set.json", flags[1])).answer("send").succeeds();
    let sides = compare(&sandbox, flags.map(|flags| format!("rate {flags} --testset set.json")));
    assert_eq!(sides, [("scripted".to_owned(), 2.0 / 3.0), ("mem0".to_owned(), 1.0)]);

    let documents = notes_by_id();
    let document = |id| json!({"_id": id, "text": documents[id]}).to_string();
    sandbox.write("beir/corpus.jsonl", ["a", "b", "c"].map(document).join("\n"));
    sandbox.write_json("beir/queries.jsonl", &json!({"_id": "q", "text": first}));
    sandbox.write("beir/qrels/test.tsv", "query-id\tcorpus-id\tscore\nq\ta\t1\n");
    let flags = [runner, "--target bm25".to_owned()];
    let sides = compare(&sandbox, flags.map(|flags| format!("rate {flags} --dataset beir")));
    assert_eq!(sides, [("scripted".to_owned(), 0.0), ("bm25".to_owned(), 1.0)]);
}
