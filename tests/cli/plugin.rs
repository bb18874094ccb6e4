//! Our plugin in real agent turns. tests/scripts/plugin.test.mjs has its failures and its scope.

use serde_json::{Value, json};

use crate::support::http::{Server, reply};
use crate::support::openclaw::{results_in, searching_model};
use crate::support::*;

const STATE: &str = "home/.openclaw";
pub const QUESTION: &str = "Where does the spare key hang?";
pub const PASSAGE: &str =
    "Source: memory/2020-01-05.md#L2-L2\nUnder: Shed\n- The spare key hangs behind";

/// An agent with one old note, whose model is `model`.
pub fn owner(model: &Server, mut config: Value) -> Sandbox {
    let mut sandbox = Sandbox::new();
    sandbox.set("OPENCLAW_NO_AUTO_UPDATE", "1");
    config["models"]["providers"]["scripted"] = json!({"baseUrl": format!("{}/v1", model.url),
        "apiKey": "none", "api": "openai-completions", "models": [{"id": "m", "name": "m"}]});
    config["agents"]["defaults"] = json!({"model": "scripted/m", "skipBootstrap": true});
    sandbox.write_json(&format!("{STATE}/openclaw.json"), &config);
    let note = "## Shed\n- The spare key hangs behind the blue sign\n";
    sandbox.write(&format!("{STATE}/workspace/memory/2020-01-05.md"), note);
    sandbox.write(&format!("{STATE}/workspace/USER.md"), "- Ada keeps a spare key in her car\n");
    sandbox
}

/// Loads the plugin as `apply` does, by settings alone.
fn with_plugin(sandbox: &Sandbox) {
    copy_folder(&project("src/plugin/package"), &sandbox.path("plugin"));
    let installation = json!({"path": BINARY, "cacheHome": sandbox.path("state")});
    sandbox.write_json("plugin/binary.json", &installation);
    let mut config = read_json(sandbox.path(&format!("{STATE}/openclaw.json")));
    let settings = json!({"keepOldNotes": true, "memoryHabits": true, "withoutModel": true});
    config["plugins"] = json!({"load": {"paths": [sandbox.path("plugin")]},
        "entries": {"openclaw-bench": {"enabled": true, "config": settings}}});
    sandbox.write_json(&format!("{STATE}/openclaw.json"), &config);
}

/// The last request of one turn.
pub fn turn(sandbox: &Sandbox, model: &Server) -> Value {
    Output::of(&mut sandbox.program("openclaw", "agent --local --agent main --message Hello"))
        .succeeds();
    let requests = model.requests().into_iter().map(|request| request.json());
    requests.rev().find(|request| !results_in(request).is_empty()).unwrap()
}

/// Returns what the model read for a plain search.
fn passages_and_habits_reach_the_model(release: Option<&str>, config: Value) -> String {
    let model = searching_model(vec![
        json!({"query": QUESTION}),
        json!({"query": QUESTION, "corpus": "wiki"}),
    ]);
    let mut sandbox = owner(&model, config);
    if let Some(release) = release {
        let folder = project(&format!(".ci/tools/openclaw-{release}/node_modules/.bin"));
        assert!(folder.join("openclaw").exists(), "run .ci/install");
        sandbox.set("PATH", format!("{}:{}", folder.display(), sandbox.env["PATH"]));
    }
    with_plugin(&sandbox);
    let request = turn(&sandbox, &model);
    let prompt = request["messages"][0].to_string();
    assert!(prompt.contains("## Memory Habits") && prompt.contains("search once more"));
    let [notes, wiki] = results_in(&request).try_into().unwrap();
    assert!(notes.contains(PASSAGE), "{notes}");
    assert!(wiki.starts_with('{') && !wiki.contains("blue sign"), "{wiki}");
    notes
}

#[test]
#[ignore = "needs OpenClaw"]
fn passages_reach_the_model_on_a_default_install() {
    let read = passages_and_habits_reach_the_model(None, json!({}));
    assert!(read.contains("Source: USER.md") && !read.contains("index failed"), "{read}");
}

#[test]
#[ignore = "needs OpenClaw"]
fn passages_reach_the_model_when_the_stock_search_fails() {
    let provider = Server::start(|_| reply(401, json!({"error": {"message": "bad key"}})));
    let remote = json!({"baseUrl": format!("{}/v1", provider.url), "apiKey": "test"});
    let search = json!({"provider": "openai-compatible", "model": "m", "remote": remote});
    let read = passages_and_habits_reach_the_model(None, json!({"memory": {"search": search}}));
    assert!(read.contains("the search index failed"), "{read}");
}

#[test]
#[ignore = "needs OpenClaw 2026.7.35"]
fn passages_reach_the_model_on_the_extended_stable_release() {
    let read = passages_and_habits_reach_the_model(Some("2026.7.35"), json!({}));
    assert!(!read.contains("USER.md"), "{read}");
}
