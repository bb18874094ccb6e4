//! The owner's demo, which needs no OpenClaw and no model.

use serde_json::json;

use crate::support::notes::{WORKSPACE, day};
use crate::support::openclaw::CONFIG;
use crate::support::*;

#[test]
fn the_demo_forgets_for_several_causes_and_passages_mend_it() {
    let mut sandbox = Sandbox::new();
    sandbox.set("PATH", "");
    sandbox.set("OPENCLAW_BENCH_MODELS", sandbox.path("models").display());
    let screen =
        sandbox.run("check --demo").succeeds().says("stand-in").says("`openclaw-bench try --demo`");
    assert!(
        screen.stdout.lines().count() <= 22
            && screen.stdout.lines().all(|line| line.chars().count() <= 80)
    );
    let check = sandbox.json("check --demo");
    ["recency-decay", "cut-off", "not-in-notes", "not-indexed"]
        .iter()
        .for_each(|code| _ = named(&check["causes"], code));
    sandbox
        .run("explain --demo")
        .succeeds()
        .says("faded with age")
        .says("Next: `openclaw-bench try --demo`");

    let trial = sandbox.json("try --demo");
    assert_eq!(
        (&trial["recommended"], &trial["baseline"]["found"]),
        (&json!("keep-old-notes"), &check["found"])
    );
    // Three answers stand in no searched note, or share no word with their question.
    assert_eq!(trial["variants"][0]["found"]["count"], check["questions"].as_u64().unwrap() - 3);
    sandbox.run("apply --demo").exits(2);
    assert!(!sandbox.path("models").exists());
}

#[test]
#[ignore = "needs OpenClaw"]
fn the_stand_in_is_close_to_the_real_search_on_the_same_notes() {
    let mut sandbox = Sandbox::new();
    sandbox.set("OPENCLAW_NO_AUTO_UPDATE", "1");
    sandbox.write_json(CONFIG, &json!({"update": {"checkOnStart": false}}));
    for (name, text) in include_str!("../../testsets/demo-notes.md")
        .split("=== ")
        .filter_map(|note| note.split_once('\n'))
    {
        match name.parse() {
            Ok(age) => sandbox.write(
                &format!("{WORKSPACE}/memory/{}.md", day(age)),
                format!("# {}\n\n{text}", day(age)),
            ),
            Err(_) => sandbox.write(&format!("{WORKSPACE}/{name}"), text),
        };
    }
    sandbox.write("questions.csv", include_str!("../../testsets/demo-questions.csv"));
    sandbox.openclaw("memory index").succeeds();
    let [real, demo] =
        ["check --testset questions.csv", "check --demo"].map(|line| sandbox.json(line));
    let [real_causes, demo_causes] = [&real, &demo].map(|check| each(&check["items"], "cause"));
    let differing =
        real_causes.iter().zip(&demo_causes).filter(|(real, demo)| real != demo).count();
    let [real_length, demo_length] =
        [&real, &demo].map(|check| check["shown_chars"].as_f64().unwrap());
    println!(
        "{differing} of {} differ; {real_length} and {demo_length} characters",
        real_causes.len()
    );
    assert!(differing * 10 <= real_causes.len(), "{real_causes:?}\n{demo_causes:?}");
    assert_close(demo_length / real_length, 1.0, 0.2);
}
