//! Consent, `try`, `apply` and undo on a scripted `openclaw`. `remedies.rs` has them on the real one.

use std::fs;

use serde_json::{Value, json};
use sha2::{Digest, Sha256};

use crate::support::notes::{WORKSPACE, day};
use crate::support::openclaw::CONFIG;
use crate::support::scripted_openclaw::remote_provider;
use crate::support::*;

const TRY: &str = "try --offline --testset questions.csv";
const APPLY: &str = "apply --offline --yes";
const UNDO: &str = "apply --undo --yes";

fn owner() -> Sandbox {
    Sandbox::with_scripted_openclaw(json!({"provider": "none"}))
}

fn add_note(sandbox: &Sandbox, name: &str, text: &str) {
    sandbox.write(&format!("{WORKSPACE}/memory/{name}.md"), format!("- {text}\n"));
}

fn config(sandbox: &Sandbox) -> Value {
    read_json(sandbox.path(CONFIG))
}

fn found(sandbox: &Sandbox) -> Value {
    sandbox.json("check --testset questions.csv")["found"]["count"].take()
}

#[test]
fn what_try_recommends_is_applied_measured_and_undone() {
    let sandbox = owner();
    let (before, notes, settings) =
        (sandbox.home_contents(), contents(&sandbox.path(WORKSPACE)), config(&sandbox));
    let trial = sandbox.json(&format!("{TRY} --html try.html"));
    assert_unchanged(&before, &sandbox.home_contents());
    let chosen = named(&trial["variants"], "keep-old-notes");
    assert_eq!(
        [&trial["baseline"]["found"]["count"], &chosen["gained"], &chosen["lost"]],
        [1, 8, 0]
    );
    assert_eq!(
        (&trial["recommended"], &chosen["replaced"]["questions"]),
        (&json!("keep-old-notes"), &json!(12))
    );
    let page = sandbox.read("try.html");
    assert!(page.contains("keep-old-notes gains 8 answers") && page.contains("<mark>third</mark>"));

    sandbox.run("apply").exits(1).says("--yes");
    sandbox.run(APPLY).succeeds().says("restarts by itself");
    assert_eq!(sandbox.take_commands().len(), 1, "all settings are written at once");
    sandbox
        .run("check --testset questions.csv")
        .succeeds()
        .says("with keep-old-notes applied")
        .says("9 of 9");
    sandbox.run("forget --yes").exits(1).says("apply --undo");
    sandbox.run(UNDO).succeeds();
    assert_eq!((config(&sandbox), found(&sandbox)), (settings, json!(1)));
    assert_unchanged(&notes, &contents(&sandbox.path(WORKSPACE)));
    assert!(sandbox.scratch_folders().is_empty());
}

#[test]
fn no_command_sends_a_new_note_or_a_conversation_without_typed_consent() {
    let (provider, search) = remote_provider();
    let sandbox = Sandbox::with_scripted_openclaw(search);
    sandbox.write("over/memory/extra.md", "- The OVERLAID ladder is in the loft\n");
    sandbox.run("check").exits(1).says("terminal");
    sandbox.in_terminal("check").answer("send").succeeds();
    sandbox.in_terminal("apply --with over --yes").answer("send").succeeds();
    assert!(provider.was_sent("OVERLAID"));
    add_note(&sandbox, "new", "The UNINDEXED bicycle is locked behind the shed");

    sandbox.run("check").succeeds().says("index is stale");
    let conversations = r#"apply --set 'sources=["memory","sessions"]' --set experimental.sessionMemory=true --yes"#;
    for line in ["try --set provider=none", TRY, conversations] {
        sandbox.run(line).exits(1).says("terminal");
    }
    sandbox.in_terminal(conversations).answer("no").exits(1).says("every past conversation");
    sandbox.run(UNDO).succeeds().says("The index was not renewed");
    // Passages find the note without the provider, so its words must not go there as a question.
    sandbox.run(&format!("{APPLY} --change keep-old-notes")).succeeds();
    sandbox.run("check").succeeds();
    sandbox.run(UNDO).succeeds();
    assert!(
        !provider.was_sent("UNINDEXED")
            && !provider.was_sent("bicycle")
            && !provider.was_sent("CONVERSATION")
    );

    sandbox.in_terminal(TRY).answer("send").succeeds().says("1 note");
    assert!(provider.was_sent("UNINDEXED"));
}

#[test]
fn reindexing_is_a_row_of_its_own_and_no_variant_has_its_gain() {
    let sandbox = owner();
    let tools = ["chisel", "mallet", "plane", "rasp", "gouge", "clamp", "level"];
    tools
        .iter()
        .for_each(|tool| add_note(&sandbox, tool, &format!("The {tool} hangs on the {tool} hook")));
    let questions: String =
        tools.iter().map(|tool| format!("{tool} hangs,{tool} hook\n")).collect();
    sandbox.write("questions.csv", format!("query,expect\n{questions}"));
    let trial = sandbox.json(&format!("{TRY} --set minScore=0.35"));
    assert_eq!(each(&trial["variants"], "name"), ["reindex", "minScore=0.35"]);
    assert_eq!(
        (each(&trial["variants"], "gained"), &trial["recommended"]),
        (vec!["7".into(), "0".into()], &json!("reindex"))
    );
    sandbox.run(APPLY).succeeds();
    assert_eq!(found(&sandbox), 7);
}

#[test]
fn try_builds_on_what_is_applied_and_a_bare_apply_from_cron_takes_nothing_new() {
    let sandbox = owner();
    sandbox.write("over/memory/extra.md", "- The ladder is in the loft\n");
    sandbox.run(&format!("{APPLY} --with over")).succeeds();
    let trial = sandbox.json(&format!("{TRY} --set minScore=0"));
    assert_eq!([&trial["baseline"]["index_size"], &trial["variants"][0]["index_size"]], [10, 10]);
    assert_eq!(sandbox.json(TRY)["recommended"], "keep-old-notes");
    let before = sandbox.home_contents();
    sandbox.run(APPLY).succeeds();
    assert_unchanged(&before, &sandbox.home_contents());
    sandbox.run("try --set query.hybrid=1").exits(2).says("rejects that setting");
}

#[test]
fn a_failure_at_any_step_can_be_finished_or_undone() {
    let mut sandbox = owner();
    sandbox.write("over/memory/more/extra.md", "- The ladder is in the loft\n");
    let apply = format!("{APPLY} --change keep-old-notes --with over --set maxResults=9");
    let state = |sandbox: &Sandbox| {
        (
            contents(&sandbox.path(WORKSPACE)),
            sandbox.path(WORKSPACE).join("memory/more").exists(),
            config(sandbox),
        )
    };
    let before = state(&sandbox);
    for step in ["memory index", "config set"] {
        for is_finished in [false, true] {
            sandbox.set("SCRIPTED_FAILURE", step);
            sandbox.run(&apply).exits(3).says("not complete").says(step);
            sandbox.env.remove("SCRIPTED_FAILURE");
            if is_finished {
                sandbox.run(APPLY).succeeds();
                assert_eq!(
                    (found(&sandbox), &config(&sandbox)["memory"]["search"]["query"]["maxResults"]),
                    (json!(9), &json!(9))
                );
            }
            sandbox.run(UNDO).succeeds();
            assert!(state(&sandbox) == before, "after {step}");
        }
    }
    for step in ["config unset memory", "config unset plugins", "memory index"] {
        sandbox.run(&apply).succeeds();
        sandbox.set("SCRIPTED_FAILURE", step);
        sandbox.run(UNDO).exits(3).says("not wholly undone");
        sandbox.env.remove("SCRIPTED_FAILURE");
        sandbox.run(UNDO).succeeds();
        assert!(state(&sandbox) == before, "after undoing failed at {step}");
    }
}

#[test]
fn what_the_owner_has_written_or_set_meanwhile_stays() {
    let sandbox = owner();
    for name in ["late", "edited"] {
        sandbox.write(&format!("over/memory/{name}.md"), "- Ours\n");
    }
    let asking = sandbox
        .in_terminal("apply --with over --set maxResults=9")
        .wait_for("anything else to stop");
    add_note(&sandbox, "late", "The owner's own");
    asking.answer("apply").exits(1).says("never replaces");
    assert_eq!(sandbox.read(&format!("{WORKSPACE}/memory/late.md")), "- The owner's own\n");

    fs::remove_file(sandbox.path("over/memory/late.md")).unwrap();
    sandbox.run(&format!("{APPLY} --with over --set maxResults=9 --set minScore=0")).succeeds();
    add_note(&sandbox, "edited", "Edited since");
    sandbox.write(CONFIG, sandbox.read(CONFIG).replace(": 9", ": 15"));
    sandbox
        .run(UNDO)
        .succeeds()
        .says("Left memory.search.query.maxResults as it is")
        .says("someone edited them: 1 file");
    assert_eq!(config(&sandbox)["memory"]["search"]["query"], json!({"maxResults": 15}));
    assert_eq!(sandbox.read(&format!("{WORKSPACE}/memory/edited.md")), "- Edited since\n");
}

#[test]
fn a_change_is_never_stranded_by_a_folder_that_has_moved() {
    let mut sandbox = owner();
    sandbox.write("over/memory/extra.md", "- The ladder is in the loft\n");
    sandbox.run(&format!("{APPLY} --with over")).succeeds();
    let (settings, moved) = (config(&sandbox), sandbox.path("home/elsewhere"));
    fs::rename(sandbox.path(WORKSPACE), &moved).unwrap();
    sandbox.write_json(CONFIG, &json!({"memory": settings["memory"], "agents": {"entries": {"main": {"workspace": moved}}}}));
    sandbox.run(UNDO).exits(1).says("workspace is now");
    fs::rename(&moved, sandbox.path(WORKSPACE)).unwrap();
    sandbox.write_json(CONFIG, &settings);

    fs::rename(sandbox.path("home/.openclaw"), &moved).unwrap();
    sandbox.set("OPENCLAW_STATE_DIR", moved.display());
    sandbox.run(UNDO).exits(1).says("applied.json").says("move it back");
}

/// A store as the last release's `apply --change keep-old-notes --set maxResults=9` left it.
fn with_pieces(search: Value) -> (Sandbox, std::path::PathBuf) {
    let sandbox = Sandbox::with_scripted_openclaw(search);
    let (fixture, workspace) = (project("tests/fixtures/applied-1"), sandbox.path(WORKSPACE));
    copy_folder(&fixture.join("workspace"), &workspace);
    fs::copy(fixture.join("kept.gitignore"), workspace.join("memory/kept/.gitignore")).unwrap();
    let mut settings = config(&sandbox);
    settings["memory"]["search"]["query"] = json!({"maxResults": 9});
    sandbox.write_json(CONFIG, &settings);
    sandbox.scripted_index("main");
    let index = sandbox
        .path("home/.openclaw/agents/main/agent/openclaw-agent.sqlite")
        .canonicalize()
        .unwrap();
    let folder = format!(
        "state/stores/{}",
        hex::encode(&Sha256::digest(format!("openclaw\0{}", index.display()))[..8])
    );
    sandbox.write(
        &format!("{folder}/recommended.json"),
        fs::read(fixture.join("recommended.json")).unwrap(),
    );
    let journal = fs::read_to_string(fixture.join("applied.json"))
        .unwrap()
        .replace("WORKSPACE", workspace.to_str().unwrap());
    let journal = sandbox.write(&format!("{folder}/applied.json"), journal);
    (sandbox, journal)
}

#[test]
fn the_last_releases_pieces_are_a_finding_and_only_a_terminal_replaces_them() {
    let (sandbox, _) = with_pieces(json!({"provider": "none"}));
    let kept = sandbox.path(WORKSPACE).join("memory/kept");
    assert!(
        named(&sandbox.json("check")["findings"], "old-pieces")["message"]
            .as_str()
            .unwrap()
            .contains("24 pieces")
    );
    sandbox.run(APPLY).exits(1).says("once in a terminal");
    sandbox.in_terminal("apply --offline").answer("apply").succeeds().says("25 files removed");
    assert_eq!((kept.exists(), found(&sandbox)), (false, json!(9)));
    sandbox.run(UNDO).succeeds();
    assert_eq!(config(&sandbox), json!({"memory": {"search": {"provider": "none"}}}));
}

#[test]
fn the_last_releases_change_is_undone_with_its_provider_down_or_its_journal_lost() {
    for is_lost in [false, true] {
        let (provider, mut search) = remote_provider();
        search["model"] = json!("local");
        let (sandbox, journal) = with_pieces(search);
        drop(provider);
        let mut settings = config(&sandbox);
        settings["memory"]["search"]["remote"]["baseUrl"] =
            json!(format!("http://127.0.0.1:{}", http::free_port()));
        sandbox.write_json(CONFIG, &settings);
        add_note(&sandbox, "kept/mine", "The owner's own");
        is_lost.then(|| fs::remove_file(&journal).unwrap());
        sandbox.run(UNDO).succeeds().says("25 files removed").says("provider does not answer");
        assert_eq!(contents(&sandbox.path(WORKSPACE).join("memory/kept")).len(), 1);
        assert_eq!(config(&sandbox)["memory"]["search"]["query"].is_null(), !is_lost);
    }
}

#[test]
fn each_agent_is_checked_and_named_and_one_is_changed_alone() {
    let sandbox = owner();
    let entries = json!({
        "main": {"workspace": sandbox.path(WORKSPACE)}, "work": {"workspace": sandbox.path("home/work")}, "new": {},
    });
    sandbox.write_json(
        CONFIG,
        &json!({"memory": config(&sandbox)["memory"], "agents": {"entries": entries}}),
    );
    sandbox.write(
        &format!("home/work/memory/{}.md", day(200)),
        "- The invoices go to the auditor in March\n",
    );
    sandbox.scripted_index("work");
    let checks = sandbox.run("check --json").succeeds().says("Agent new has no notes yet").json();
    assert_eq!(each(&checks, "agent"), ["main", "work"]);
    sandbox.run("check").succeeds().says("agent main: 9 notes").says("try --agent work`");
    sandbox.run("history").succeeds().says("main").says("work");
    sandbox
        .run("check --quiet")
        .exits(1)
        .says("Agent work: Nothing comes back")
        .never_says("Agent main");
    sandbox.run("try").exits(2).says("--agent: main, work or new");

    sandbox.run(&format!("{APPLY} --change keep-old-notes --agent work")).succeeds();
    let checks = sandbox.json("check");
    assert_eq!([&checks[0]["found"]["count"], &checks[1]["found"]["count"]], [1, 1]);
    assert!(
        checks[0]["target"]["applied"].is_null()
            && checks[1]["target"]["applied"][0] == "keep-old-notes"
    );
}

#[test]
fn a_few_saved_questions_never_hide_the_own_words() {
    let sandbox = owner();
    sandbox.run("questions add 'Which kettle boils fastest?' --expect copper").succeeds();
    let check = sandbox.json("check");
    assert_eq!((&check["source"], &check["found"]["count"]), (&json!("saved"), &json!(1)));
    assert_eq!([&check["own_words"]["questions"], &check["own_words"]["found"]["count"]], [9, 1]);
    sandbox
        .run("check")
        .succeeds()
        .says("gets back 1 of 9 facts")
        .says("Your saved questions: 1 of 1")
        .says("try`");
    sandbox.run("check --fail-under found=0.5").exits(1);
    assert_eq!(sandbox.json("try --offline")["recommended"], "keep-old-notes");
}

#[test]
fn explain_always_ends_in_a_next_step() {
    let sandbox = owner();
    let explain = |line: &str| sandbox.run(&format!("explain --offline {line}")).succeeds();
    explain("'Which kettle boils fastest?' --expect copper")
        .says("Found")
        .says("Next: If the agent still forgets")
        .says("drill`");
    explain("'Find cedar crate' --expect 'third shelf'")
        .says("faded with age")
        .says("Next: `openclaw bench try`");
    explain("'Fastest samovar' --expect 'third shelf'")
        .says("no word of the question stands in the note")
        .says("Next:");
    explain("'Find cedar crate'")
        .says("it gets nothing")
        .says("cedar crate stands on the third shelf")
        .says("--expect \"WORDS\"");
}
