//! The real OpenClaw as people have it: with no provider, in older releases, with other memories.

use serde_json::{Value, json};

use crate::support::notes::{WORKSPACE, day};
use crate::support::openclaw::{CONFIG, Embeddings};
use crate::support::*;

const KEY: &str = "Where is the spare key of the shed?";
const CHECK: &str = "check --testset questions.csv";

/// Three notes, of which one is old, with `release` first on the PATH.
fn owner_of(release: Option<&str>, config: &Value) -> Sandbox {
    let mut sandbox = Sandbox::new();
    if let Some(release) = release {
        let folder = project(&format!(".ci/tools/openclaw-{release}/node_modules/.bin"));
        assert!(folder.join("openclaw").exists(), "run .ci/install");
        sandbox.set("PATH", format!("{}:{}", folder.display(), sandbox.env["PATH"]));
    }
    sandbox.set("OPENCLAW_NO_AUTO_UPDATE", "1");
    sandbox.write_json(CONFIG, config);
    let notes = [
        ("shed".to_owned(), "The spare key of the shed hangs behind the MARKER sign"),
        (day(1), "Tomasz lost the key of his bicycle, and left it in the shed"),
        (day(200), "Odile is learning to play the cello"),
    ];
    for (name, text) in notes {
        sandbox.write(&format!("{WORKSPACE}/memory/{name}.md"), format!("- {text}\n"));
    }
    let questions = [(KEY, "MARKER sign"), ("Is Odile learning to play in the shed?", "cello")];
    sandbox.write_questions("questions.csv", &questions);
    sandbox
}

fn old_settings(embeddings: &Embeddings) -> Value {
    let remote = json!({"baseUrl": format!("{}/v1", embeddings.front.url), "apiKey": "test"});
    json!({"provider": "openai-compatible", "model": "minilm", "remote": remote})
}

/// Last in a test, since OpenClaw's own search writes.
fn assert_is_its_own_ranking(sandbox: &Sandbox, explained: &Value) {
    let own = sandbox.own_top_five(KEY);
    assert!(own[0].starts_with("memory/shed.md"));
    assert_eq!(each(&explained["arms"][0]["results"], "id"), own);
}

#[test]
#[ignore = "needs OpenClaw"]
fn a_default_install_is_measured_by_keywords_but_a_provider_without_its_key_is_an_error() {
    let sandbox = owner_of(None, &json!({"update": {"checkOnStart": false}}));
    sandbox.openclaw("memory index").succeeds();
    let before = sandbox.home_contents();
    // There is no terminal, so a question about sending anything would end the run.
    let check = sandbox.run(&format!("--json {CHECK}")).succeeds().never_says("openai.com").json();
    assert_eq!(check["items"][0]["found"], true);
    assert!(each(&check["notes"], "code").contains(&"keywords-only".to_owned()));
    let explained = sandbox.json(&format!("explain --ablation '{KEY}'"));
    assert_eq!(each(&explained["arms"], "name")[..3], ["configured", "no-decay", "no-threshold"]);
    assert_unchanged(&before, &sandbox.home_contents());
    assert_is_its_own_ranking(&sandbox, &explained);

    sandbox.write_json(CONFIG, &json!({"memory": {"search": {"provider": "openai"}}}));
    sandbox.run("rate --testset questions.csv").exits(3).says("key is missing");
}

#[test]
#[ignore = "needs OpenClaw 2026.7.35 in .ci/tools"]
fn the_extended_stable_release_is_measured_on_a_copy_and_its_own_settings_can_be_tried() {
    let embeddings = Embeddings::start();
    let mut search = old_settings(&embeddings);
    search["query"] = json!({"hybrid": {"temporalDecay": {"enabled": true}}});
    let agents = json!({"list": [{"id": "main", "memorySearch": search}]});
    let sandbox = owner_of(Some("2026.7.35"), &json!({"agents": agents}));
    sandbox.openclaw("memory index").succeeds();
    let (before, indexing) = (sandbox.home_contents(), embeddings.front.requests().len());

    let explained = sandbox.json(&format!("explain --ablation '{KEY}'"));
    let probes = sandbox.json("rate --probes --ablation");
    let on_old_memories =
        |arm: &str| mean(named(&named(&probes["arms"], arm)["by_ability"], "old-memories"), "mrr");
    assert_eq!(probes["target"]["version"], "2026.7.35");
    // If the probes did not fade, the two would be equal.
    let (ageless, faded) = (on_old_memories("no-decay"), on_old_memories("configured"));
    assert!(ageless > faded, "{ageless} against {faded}");
    assert!(embeddings.front.requests()[indexing..].iter().all(|it| !holds(&it.body, "MARKER")));

    // Nothing scores 1, and only a hybrid search returns its keyword hits all the same.
    let trial =
        sandbox.json("try --testset questions.csv --set hybrid.enabled=false --set minScore=1");
    assert_eq!(
        [&trial["baseline"]["found"]["count"], &trial["variants"][0]["found"]["count"]],
        [2, 0]
    );

    assert_unchanged(&before, &sandbox.home_contents());
    assert_is_its_own_ranking(&sandbox, &explained);

    // An empty search makes this release index whatever is new, which in the copy it must not.
    sandbox.write(&format!("{WORKSPACE}/memory/new.md"), "- The UNINDEXED kettle is of copper\n");
    let mut config = read_json(sandbox.path(CONFIG));
    config["agents"]["list"][0]["memorySearch"]["query"] =
        json!({"minScore": 1, "hybrid": {"enabled": false}});
    sandbox.write_json(CONFIG, &config);
    sandbox.run("apply --offline --yes --change keep-old-notes").succeeds();
    let check = sandbox.json(CHECK);
    assert!(!embeddings.front.was_sent("UNINDEXED"));
    assert_eq!(
        (&check["target"]["applied"], &check["findings"]),
        (&json!(["keep-old-notes"]), &json!([]))
    );
    assert_eq!(check["found"]["count"], 2);
}

#[test]
#[ignore = "needs OpenClaw 2026.7.35 in .ci/tools"]
fn qmd_is_named_with_a_way_out() {
    let sandbox = owner_of(Some("2026.7.35"), &json!({"memory": {"backend": "qmd"}}));
    sandbox.run(CHECK).exits(3).says("QMD").says("config set memory.backend builtin");
}

/// A memory plugin of our own, whose search writes to its store.
const JOTTER: &str = r#"
import { appendFileSync, readFileSync } from "node:fs";
export default { id: "jotter", kind: "memory", register(api) {
  const { dbPath, isSearchable } = api.pluginConfig;
  const search = async (query) => {
    appendFileSync(`${dbPath}/recalls`, query);
    return [{ path: "jots/1.md", snippet: readFileSync(`${dbPath}/1.md`, "utf8"), score: 1 }];
  };
  const runtime = { getMemorySearchManager: async () => ({ manager: { search } }) };
  if (isSearchable) api.registerMemoryCapability({ runtime });
} };
"#;

#[test]
#[ignore = "needs OpenClaw"]
fn a_plugin_in_the_memory_slot_is_measured_on_a_copy_or_else_named() {
    let sandbox = owner_of(None, &json!({}));
    let configure = |is_searchable: bool| {
        let config = json!({"dbPath": sandbox.path("home/jots"), "isSearchable": is_searchable});
        let entries = json!({"jotter": {"enabled": true, "config": config}});
        let plugins = json!({"slots": {"memory": "jotter"}, "entries": entries});
        sandbox.write_json(CONFIG, &json!({"plugins": plugins}));
    };
    let file = |name: &str| format!("home/.openclaw/extensions/jotter/{name}");
    let entry = json!({"extensions": ["./index.js"]});
    let package = json!({"name": "jotter", "type": "module", "openclaw": entry});
    let manifest = json!({"id": "jotter", "kind": "memory", "configSchema": {"type": "object"}});
    sandbox.write_json(&file("package.json"), &package);
    sandbox.write_json(&file("openclaw.plugin.json"), &manifest);
    sandbox.write(&file("index.js"), JOTTER);
    sandbox.write("home/jots/1.md", "Odile has taken up the cello");

    configure(true);
    let before = sandbox.home_contents();
    let check = sandbox.json(CHECK);
    assert_eq!([&check["items"][0]["found"], &check["items"][1]["found"]], [false, true]);
    assert!(each(&check["notes"], "message").concat().contains("the plugin jotter"));
    assert_unchanged(&before, &sandbox.home_contents());
    configure(false);
    sandbox.run(CHECK).exits(3).says("the plugin jotter").says("--runner");
}

#[test]
#[ignore = "needs OpenClaw"]
fn memrok_counts_together_with_the_notes_whether_or_not_those_are_indexed() {
    let search = json!({"provider": "none"});
    let sandbox = owner_of(None, &json!({"memory": {"search": search}}));
    let long =
        format!("The onboarding checklist {}ends in write access", "goes on and on, ".repeat(10));
    let questions = [
        (KEY, "MARKER sign"),
        ("Who keeps the ledger?", "Priya"),
        ("onboarding checklist", "write access"),
    ];
    sandbox.write_questions("questions.csv", &questions);
    let with_memrok = |is_on: bool| {
        sandbox.write_json(CONFIG, &json!({"memory": {"search": search}, "plugins": {"entries": {"memrok": {"enabled": is_on}}}}));
    };
    drop(sandbox.memrok(&["Priya keeps the ledger", &long]));
    with_memrok(true);
    assert_eq!(each(&sandbox.json(CHECK)["items"], "cause"), ["not-indexed", "null", "cut-off"]);
    with_memrok(false);
    sandbox.openclaw("memory index").succeeds();
    with_memrok(true);
    let before = sandbox.home_contents();
    let check = sandbox.json(CHECK);
    assert_eq!(each(&check["items"], "cause"), ["null", "null", "cut-off"]);
    assert_eq!(each(&check["notes"], "code"), ["two-memories"]);
    assert_unchanged(&before, &sandbox.home_contents());
}
