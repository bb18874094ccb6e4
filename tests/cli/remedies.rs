//! `check`, `try` and `apply` on nine months of notes in the real OpenClaw.

use std::process::Stdio;

use serde_json::{Value, json};

use crate::support::notes::{AGES, WORKSPACE, day, note_on_a_stranger, recent_questions};
use crate::support::openclaw::{Embeddings, Gateway};
use crate::support::*;

const CHECK: &str = "check --testset questions.csv";
const CONFIG: &str = "home/.openclaw/openclaw.json";

fn indexed(embeddings: &Embeddings) -> (Sandbox, Vec<(String, &'static str)>) {
    let mut sandbox = Sandbox::new();
    sandbox.openclaw_config(embeddings, "minilm");
    let questions = sandbox.daily_notes();
    sandbox.write(
        &format!("{WORKSPACE}/memory/shed.md"),
        "- The shed's spare key hangs behind the MARKER sign\n",
    );
    sandbox.openclaw("memory index").succeeds();
    (sandbox, questions)
}

fn found(measured: &Value) -> u64 {
    measured["found"]["count"].as_u64().unwrap()
}

#[test]
#[ignore = "needs OpenClaw"]
fn check_counts_what_openclaws_own_tool_shows_and_changes_nothing() {
    let embeddings = Embeddings::start();
    let (mut sandbox, questions) = indexed(&embeddings);
    let before = sandbox.home_contents();
    let (check, own_words) = (sandbox.json(CHECK), sandbox.json("check --queries 50"));
    sandbox.run("collect").succeeds().never_says("MARKER");
    assert_unchanged(&before, &sandbox.home_contents());
    assert!(
        contents(&sandbox.path("state"))
            .values()
            .all(|bytes| !holds(bytes, "MARKER") && !holds(bytes, "Odile"))
    );
    let twin = sandbox.twin();
    let gateway = Gateway::start(&twin);
    let [recent, older] = [&questions[..9], &questions[9..]].map(|part| gateway.count_found(part));
    drop(gateway);
    assert_eq!(found(&check), recent + older);
    assert_eq!(check["by_age"][2], json!({"band": "older", "questions": 21, "found": older}));

    assert_eq!(each(&check["causes"], "code")[..2], ["recency-decay", "cut-off"]);

    let mut config = read_json(sandbox.path(CONFIG));
    config["memory"]["search"]["query"] = json!({"maxResults": 1});
    sandbox.write_json(CONFIG, &config);
    let (fewer, twin) = (sandbox.json(CHECK), sandbox.twin());
    assert_eq!(
        (&fewer["k"], found(&fewer)),
        (&json!(1), Gateway::start(&twin).count_found(&questions))
    );
    assert_eq!(
        fewer["since"]["settings_changed"],
        json!([{"key": "query.maxResults", "before": 6, "after": 1}])
    );

    // From here on, as cron would run it.
    sandbox.write(
        &format!("{WORKSPACE}/memory/new.md"),
        "- The new kettle boils in under a minute\n- The old one went to the charity shop\n",
    );
    sandbox.set("PATH", "/usr/bin:/bin");
    let (earlier, later) =
        (each(&own_words["items"], "id"), each(&sandbox.json("check --queries 50")["items"], "id"));
    assert!(later.len() == 50 && later.iter().filter(|id| !earlier.contains(id)).count() <= 2);
}

#[test]
#[ignore = "needs OpenClaw"]
fn a_month_of_ageing_is_no_news_and_a_swapped_model_is() {
    let embeddings = Embeddings::start();
    let (sandbox, _) = indexed(&embeddings);
    // Faded notes still fill spare places, so there must be enough that never fade to take them all.
    for name in ["Zelda", "Yusuf", "Xenia", "Vito", "Ulla", "Sven"] {
        sandbox.write(&format!("{WORKSPACE}/memory/{name}.md"), note_on_a_stranger(name));
    }
    sandbox.openclaw("memory index").succeeds();
    sandbox.write_questions("questions.csv", &recent_questions());

    let accepted = sandbox.json(&format!("{CHECK} --accept"));
    for age in AGES.into_iter().rev() {
        let note = |age: i64| sandbox.path(&format!("{WORKSPACE}/memory/{}.md", day(age)));
        std::fs::rename(note(age), note(age + 31)).unwrap();
    }

    sandbox.openclaw("memory index").succeeds();
    assert_eq!(sandbox.run(&format!("{CHECK} --quiet")).succeeds().text(), "");
    let (before, after) = (found(&accepted), found(&sandbox.json("show latest")));
    assert!(after + 6 <= before, "ageing lost too little to tell: {before} to {after}");
    embeddings.is_swapped.store(true, std::sync::atomic::Ordering::SeqCst);
    sandbox
        .run(&format!("{CHECK} --quiet"))
        .exits(1)
        .says("vectors do not fit")
        .says("memory reset --yes");
}

#[test]
#[ignore = "needs OpenClaw"]
fn what_try_predicts_is_what_apply_gives_beside_a_running_gateway() {
    let embeddings = Embeddings::start();
    let (sandbox, questions) = indexed(&embeddings);
    let (before, sent) = (sandbox.home_contents(), embeddings.front.requests().len());
    sandbox.run("try --set query.hybrid.mmr.enabled=false").exits(2).says("rejects that setting");
    let trial = sandbox.json("try --testset questions.csv");
    assert_unchanged(&before, &sandbox.home_contents());
    assert!(
        embeddings.front.requests()[sent..]
            .iter()
            .filter(|request| holds(&request.body, "## Morning"))
            .count()
            <= 1
    );
    let name = trial["recommended"].as_str().unwrap();
    let chosen = named(&trial["variants"], name);
    assert!(
        name.starts_with("keep-old-notes") && found(chosen) >= found(&trial["baseline"]) + 15,
        "{trial}"
    );
    assert!(chosen["shown_chars"].as_f64() <= trial["baseline"]["shown_chars"].as_f64());
    assert_eq!(chosen["outdated_first"]["of"], 12);

    let notes = contents(&sandbox.path(WORKSPACE).join("memory"));
    sandbox.run("apply").exits(1).says("--yes");
    let gateway = Gateway::start(&sandbox);
    sandbox.run("apply --yes").succeeds();
    drop(gateway);
    let now = contents(&sandbox.path(WORKSPACE).join("memory"));
    assert!(notes.iter().all(|(path, text)| now[path] == *text));
    let twin = sandbox.twin();
    let (check, tool) = (sandbox.json(CHECK), Gateway::start(&twin).count_found(&questions));
    assert!(
        found(&check).abs_diff(found(chosen)) <= 1 && tool.abs_diff(found(chosen)) <= 1,
        "{} {tool}",
        found(&check)
    );
    sandbox.run("forget --yes").exits(1).says("apply --undo");

    std::fs::remove_file(sandbox.path(&format!("{WORKSPACE}/memory/{}.md", day(AGES[9])))).unwrap();
    sandbox.run(&format!("{CHECK} --quiet")).exits(1).says("lives on in 10 kept pieces");
    sandbox.run("apply --yes").succeeds().says("10 files removed");
    let check = sandbox.json(CHECK);
    assert_eq!(each(&check["items"], "cause")[27..], ["not-in-notes"; 3]);
    assert!(each(&check["findings"], "code").iter().all(|code| !code.starts_with("pieces")));
}

#[test]
#[ignore = "needs OpenClaw"]
fn undo_restores_all_after_a_kill_a_full_disk_and_beside_the_owners_own_files() {
    let embeddings = Embeddings::start();
    let (sandbox, _) = indexed(&embeddings);
    let kept = sandbox.path(WORKSPACE).join("memory/kept");
    let state = || {
        (
            contents(&sandbox.path(WORKSPACE)),
            kept.exists(),
            read_json(sandbox.path(CONFIG))["memory"].take(),
        )
    };
    let apply = "apply --change keep-old-notes --set maxResults=9 --yes";
    let moments: [&dyn Fn() -> bool; 2] =
        [&|| kept.exists(), &|| sandbox.read(CONFIG).contains("maxResults")];
    let before = state();
    for has_come in moments {
        let mut applying =
            sandbox.command(apply).stdout(Stdio::null()).stderr(Stdio::null()).spawn().unwrap();
        wait_until("the moment to kill it", has_come);
        applying.kill().unwrap();
        applying.wait().unwrap();
        sandbox.run("apply --undo --yes").succeeds();
        assert!(state() == before);
    }

    sandbox.write(&format!("{WORKSPACE}/memory/kept/mine.md"), "- This one is the owner's own\n");
    let before = state();
    let full = format!(
        "mount -t tmpfs -o size=64k none '{0}' && ! '{BINARY}' {apply} && test -z \"$(ls -A '{0}')\"",
        kept.display()
    );
    Output::of(
        &mut sandbox.program("unshare", &format!("-rm sh -c {}", shell_words::quote(&full))),
    )
    .succeeds()
    .says("No space left");
    sandbox.write("over/memory/kept/mine.md", "another text");
    sandbox.run("apply --with over --yes").exits(1).says("never replaces");
    sandbox.run("apply --yes").succeeds();
    assert_eq!(state().2["search"]["query"], json!({"maxResults": 9}));
    let piece = contents(&kept).into_keys().nth(1).unwrap();
    std::fs::write(&piece, "edited").unwrap();
    sandbox.run("apply --undo --yes").succeeds().says("someone edited them: 1 file");
    std::fs::remove_file(piece).unwrap();
    assert!(state() == before);

    drop(embeddings);
    sandbox.run(apply).exits(3).says("nothing was changed").says("unreachable");
    assert!(state() == before);
}
