//! Faults of the set-up on the real OpenClaw, each with its printed remedy applied.

use std::fs;

use serde_json::{Value, json};

use crate::support::http::{Server, reply};
use crate::support::notes::{WORKSPACE, day};
use crate::support::openclaw::CONFIG;
use crate::support::*;

const CHECK: &str = "check --agent main --testset questions.csv";

/// With one note that search finds.
fn owner(mut config: Value) -> Sandbox {
    let mut sandbox = Sandbox::new();
    sandbox.set("OPENCLAW_NO_AUTO_UPDATE", "1");
    config["memory"]["search"]["provider"] = json!("none");
    sandbox.write_json(CONFIG, &config);
    sandbox.write(&format!("{WORKSPACE}/memory/ferry.md"), "- The ferry is crewed by Ansgar\n");
    sandbox.write_questions("questions.csv", &[("Who crews the ferry?", "Ansgar")]);
    sandbox
}

fn filler(lines: std::ops::Range<usize>) -> String {
    lines
        .map(|number| format!("- Tide number {number} came in and went out again, as expected.\n"))
        .collect()
}

#[test]
#[ignore = "needs OpenClaw"]
fn withheld_tools_and_a_prompt_that_lacks_what_its_files_hold() {
    let tools =
        json!({"profile": "messaging", "deny": ["group:runtime", "write", "edit", "apply_patch"]});
    let sandbox = owner(json!({"tools": tools}));
    let note = |path: &str, text: &[u8]| sandbox.write(&format!("{WORKSPACE}/{path}"), text);
    note(
        "MEMORY.md",
        format!("{}- Lamp oil is in the green locker\n{}", filler(0..300), filler(300..450))
            .as_bytes(),
    );
    note("AGENTS.md", b"- Never sound the foghorn before noon\n");
    note("memory/jetty.md", b"- Die Br\xfccke ist aus L\xe4rche\n");
    let vault = sandbox.write("home/.openclaw/vault/USER.md", "- The keeper is called Sunniva\n");
    let linked = sandbox.path(WORKSPACE).join("USER.md");
    std::os::unix::fs::symlink(&vault, &linked).unwrap();
    let long_ago = std::time::SystemTime::now() - std::time::Duration::from_secs(40 * 86_400);
    for age in 30..40 {
        note(&format!("memory/{}.md", day(age)), filler(age as usize..age as usize + 1).as_bytes());
    }
    for file in contents(&sandbox.path(WORKSPACE).join("memory")).into_keys() {
        fs::File::options().write(true).open(file).unwrap().set_modified(long_ago).unwrap();
    }
    let questions = [
        ("Who crews the ferry?", "Ansgar"),
        ("Whereabouts of fuel?", "green locker"),
        ("Noise rules?", "before noon"),
        ("My name?", "Sunniva"),
    ];
    sandbox.write_questions("questions.csv", &questions);
    sandbox.openclaw("memory index").succeeds();

    let check = sandbox.json(CHECK);
    assert_eq!(each(&check["items"], "cause"), ["set-up", "set-up", "null", "not-indexed"]);
    assert_eq!(each(&check["items"], "in_prompt"), ["false", "false", "true", "false"]);
    let mut codes = each(&check["findings"], "code");
    codes[..4].sort();
    codes[4..].sort();
    assert_eq!(
        codes,
        [
            "cannot-write",
            "prompt-file-linked",
            "prompt-truncated",
            "search-tool-withheld",
            "note-encoding",
            "notes-stopped"
        ]
    );

    // Each remedy is made for the settings of its check, and these two both add to `alsoAllow`.
    sandbox.follow(&named(&check["findings"], "search-tool-withheld")["remedy"]);
    sandbox.follow(&named(&check["findings"], "prompt-truncated")["remedy"]);
    fs::remove_file(&linked).unwrap();
    fs::copy(vault, linked).unwrap();
    note("memory/jetty.md", "- Die Brücke ist aus Lärche\n".as_bytes());
    sandbox.follow(&named(&check["findings"], "prompt-file-linked")["remedy"]);
    let check = sandbox.json(CHECK);
    assert_eq!(
        (&check["found"]["count"], each(&check["findings"], "code")),
        (&json!(4), vec!["cannot-write".to_owned()])
    );
    sandbox.follow(&check["findings"][0]["remedy"]);
    assert_eq!(sandbox.json(CHECK)["findings"], json!([]));
}

#[test]
#[ignore = "needs OpenClaw"]
fn a_workspace_that_has_moved_and_then_a_provider_out_of_credit() {
    let sandbox = owner(json!({}));
    let entries = json!({"main": {}, "tills": {"workspace": sandbox.path("home/tills")}});
    let mut config = read_json(sandbox.path(CONFIG));
    config["agents"] = json!({"ownership": "explicit", "defaults": {"workspace": sandbox.path(WORKSPACE)}, "entries": entries});
    sandbox.write_json(CONFIG, &config);
    sandbox.write(&format!("{WORKSPACE}/memory/jetty.md"), "- The jetty is made of larch\n");
    sandbox.write(
        &format!("{WORKSPACE}/main/memory/{}.md", day(0)),
        "- Woke up today, and said hello\n",
    );
    sandbox.openclaw("memory index --agent main").succeeds();
    let check = sandbox.json(CHECK);
    assert_eq!(
        (&check["items"][0]["cause"], &check["findings"][0]["code"]),
        (&json!("set-up"), &json!("workspace-moved"))
    );
    sandbox.follow(&check["findings"][0]["remedy"]);
    let check = sandbox.json(CHECK);
    assert_eq!(check["found"]["count"], 1);
    // The one note that was written meanwhile is now the stray.
    assert_eq!(each(&check["findings"], "code"), ["not-indexed"]);

    let provider = Server::start(|_| {
        reply(429, json!({"error": {"message": "MARKER", "code": "insufficient_quota"}}))
    });
    let mut config = read_json(sandbox.path(CONFIG));
    let remote = json!({"baseUrl": format!("{}/v1", provider.url), "apiKey": "none"});
    config["memory"]["search"] =
        json!({"provider": "openai-compatible", "model": "small", "remote": remote});
    sandbox.write_json(CONFIG, &config);
    sandbox
        .run(CHECK)
        .exits(3)
        .says("out of credit")
        .says("memory status --deep --agent main")
        .never_says("MARKER");
    assert!(sandbox.scratch_folders().is_empty());
}
