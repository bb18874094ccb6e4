//! What every target must do: find known answers, refuse an empty store, take odd query text, fail whole when a search
//! fails half-way, and leave the store as it was.

use serde_json::json;

use crate::support::http::reply;
use crate::support::openclaw::Embeddings;
use crate::support::stores::{NOTES, known_answers, notes_by_id};
use crate::support::*;

const ODD_QUERIES: [&str; 6] = [
    "the 5\" disk",
    "NEAR(a b) OR NOT * ^x: (",
    "東京のゲートウェイ",
    "--help",
    "'; DROP TABLE memories; --",
    "???",
];

struct Subject<'a> {
    sandbox: &'a Sandbox,
    flags: &'a str,
    testset: serde_json::Value,
    /// Makes the search for "poison", or one part of every search, fail.
    sabotage: &'a dyn Fn(),
    /// Leaves a store with no memories, and returns the flags for it.
    empty: &'a dyn Fn() -> String,
}

fn keeps_the_contract(Subject { sandbox, flags, testset, sabotage, empty }: Subject<'_>) {
    let rate = |flags: &str, queries: Vec<serde_json::Value>| {
        sandbox.write_json("set.json", &json!(queries));
        sandbox.run(&format!("rate --json --ablation --no-log --testset set.json {flags}"))
    };
    let known = testset.as_array().unwrap().clone();
    let asking = |query: &str| json!({"query": query, "relevant": []});
    let before = sandbox.home_contents();

    let run = rate(flags, known.iter().cloned().chain(ODD_QUERIES.map(asking)).collect())
        .succeeds()
        .json();
    // The odd queries have no answer, so they stay out of the means.
    assert_close(mean(&run["arms"][0], "mrr"), 1.0, 1e-9);
    assert_eq!(run["answerable"], 3);
    assert_unchanged(&before, &sandbox.home_contents());

    sabotage();
    let failed = rate(flags, vec![known[0].clone(), asking("poison"), known[1].clone()])
        .exits(3)
        .never_says("MARKER");
    assert_eq!(failed.stdout, "");

    let refused = rate(&empty(), vec![known[0].clone()]).exits(3);
    assert!(
        refused.stderr.contains("empty") || refused.stderr.contains("never been built"),
        "{}",
        refused.stderr
    );
    assert_eq!((sandbox.recorded_runs(), sandbox.scratch_folders().len()), (1, 0));
}

fn on_tinkerclaws_store(sandbox: &Sandbox, flags: &str, sabotage: &dyn Fn()) {
    sandbox.tinkerclaw();
    let answers = [
        ("brand colours navy orange", 12),
        ("children under five travel free", 15),
        ("vehicles priced by length", 16),
    ];
    let testset =
        answers.iter().map(|(query, id)| json!({"query": query, "relevant": [id]})).collect();
    let empty = || {
        sandbox.tinkerclaw();
        sandbox.sql("DELETE FROM memories");
        flags.to_owned()
    };
    keeps_the_contract(Subject { sandbox, flags, testset, sabotage, empty: &empty });
}

#[test]
fn tinkerclaws_replica() {
    let sandbox = Sandbox::new();
    on_tinkerclaws_store(&sandbox, "--engine replica", &|| {
        sandbox.sql("UPDATE memories_vec SET embedding = 'MARKER' WHERE memory_id = 70")
    });
}

#[test]
fn tinkerclaws_library() {
    let sandbox = Sandbox::new();
    let module = sandbox.install_tinkerclaw_library().join("lib/memory_core.py");
    let poisoned = std::fs::read_to_string(&module)
        .unwrap()
        .replace("    rows = [dict", "    assert query != 'poison', 'MARKER'\n    rows = [dict");
    on_tinkerclaws_store(&sandbox, "--engine live", &|| {
        std::fs::write(&module, &poisoned).unwrap()
    });
}

#[test]
fn bm25() {
    let sandbox = Sandbox::new();
    let wipe_a_page_of_memories = || {
        let mut bytes = std::fs::read(sandbox.path(stores::USUAL_PLACE)).unwrap();
        let page = bytes.chunks_mut(4096).find(|page| holds(page, "Vehicles are priced")).unwrap();
        page.fill(0xff);
        sandbox.write(stores::USUAL_PLACE, bytes);
    };
    on_tinkerclaws_store(&sandbox, "--target bm25", &wipe_a_page_of_memories);
}

#[test]
fn a_runner() {
    let sandbox = &Sandbox::new();
    let flags = &sandbox.scripted(json!({"memories": notes_by_id(), "fault": "chatter"}));
    let empty = || sandbox.scripted(json!({"memories": {}}));
    keeps_the_contract(Subject {
        sandbox,
        flags,
        testset: known_answers(["a", "b", "c"]),
        sabotage: &|| {},
        empty: &empty,
    });
}

#[test]
fn loom() {
    let mut sandbox = Sandbox::new();
    let empty_server = loom::start(&mut sandbox, &[], |_, answer| reply(200, answer));
    let _server =
        loom::start(&mut sandbox, &NOTES, |request, answer| match request["query"] == "poison" {
            true => loom::error(503, "SCHEMA_PENDING"),
            false => reply(200, answer),
        });
    let flags = "--org acme --namespace notes";
    let (testset, empty) = (known_answers(["note/0", "note/1", "note/2"]), || {
        format!("{flags} --url {}", empty_server.url)
    });
    keeps_the_contract(Subject {
        sandbox: &sandbox,
        flags,
        testset,
        sabotage: &|| {},
        empty: &empty,
    });
}

#[test]
#[ignore = "needs Node 24"]
fn memrok() {
    let sandbox = &Sandbox::new();
    sandbox.memrok(&NOTES);
    let plugin = "home/.openclaw/extensions/memrok/dist/index.js";
    let poisoned = sandbox.read(plugin).replace(
        "function rank(query) {",
        "function rank(query) { if (query.includes('poison')) throw new Error('MARKER');",
    );
    let empty = || {
        std::fs::remove_file(sandbox.path("home/.memrok/memrok.db")).unwrap();
        sandbox.memrok(&[]);
        String::new()
    };
    let testset = known_answers(["user.note.0", "user.note.1", "user.note.2"]);
    keeps_the_contract(Subject {
        sandbox,
        flags: "",
        testset,
        sabotage: &|| drop(sandbox.write(plugin, &poisoned)),
        empty: &empty,
    });
}

#[test]
#[ignore = "needs OpenClaw"]
fn openclaw() {
    let (mut sandbox, embeddings) = (Sandbox::new(), Embeddings::start());
    sandbox.openclaw_config(&embeddings, "all-MiniLM-L6-v2");
    let paths = ["memory/a.md", "memory/b.md", "memory/c.md"];
    paths.iter().zip(NOTES).for_each(|(path, note)| {
        drop(sandbox.write(&format!("home/.openclaw/workspace/{path}"), note))
    });
    sandbox.openclaw("memory index").succeeds();
    let empty = || {
        std::fs::remove_dir_all(sandbox.path("home/.openclaw/workspace/memory")).unwrap();
        sandbox.openclaw("memory index --force").succeeds();
        String::new()
    };
    keeps_the_contract(Subject {
        sandbox: &sandbox,
        flags: "",
        testset: known_answers(paths),
        sabotage: &|| {},
        empty: &empty,
    });
}

#[test]
fn a_mem0_server() {
    let mut sandbox = Sandbox::new();
    let servers = [&NOTES[..], &[]].map(|notes| crate::mem0::server(&mut sandbox, notes, true));
    let flags = |which: usize| format!("--url {} --user ada", servers[which].url);
    keeps_the_contract(Subject {
        sandbox: &sandbox,
        flags: &flags(0),
        testset: known_answers(["m0", "m1", "m2"]),
        sabotage: &|| {},
        empty: &|| flags(1),
    });
}

#[test]
#[ignore = "needs Mem0"]
fn mem0s_library() {
    let (mut sandbox, embeddings) = (Sandbox::new(), Embeddings::start());
    crate::mem0::set_up_library(&mut sandbox, &embeddings);
    let ids = crate::mem0::add(&sandbox, "ada", &NOTES);
    keeps_the_contract(Subject {
        sandbox: &sandbox,
        flags: crate::mem0::LIBRARY,
        testset: known_answers([&ids[0], &ids[1], &ids[2]].map(String::as_str)),
        sabotage: &|| {},
        empty: &|| format!("{} --user nobody", crate::mem0::LIBRARY),
    });
}

#[test]
#[ignore = "needs Node 24"]
fn engram() {
    let mut sandbox = Sandbox::new();
    crate::engram::install_stand_in(&mut sandbox);
    crate::engram::write_events(&sandbox, &NOTES);
    let empty = || {
        crate::engram::write_events(&sandbox, &[]);
        String::new()
    };
    keeps_the_contract(Subject {
        sandbox: &sandbox,
        flags: "",
        testset: known_answers(["e0", "e1", "e2"]),
        sabotage: &|| {},
        empty: &empty,
    });
}
