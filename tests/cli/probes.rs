//! Probes, and the scratch copy in which they are planted.

use std::os::unix::fs::PermissionsExt;
use std::process::Stdio;

use serde_json::json;

use crate::runner::assert_no_process_is_left;
use crate::support::stores::notes_by_id;
use crate::support::*;

const A_PROBE: &str = "What does error QVX-4417 mean?";

#[test]
fn probes_score_tinkerclaw_by_ability_and_leave_its_store_alone() {
    let sandbox = Sandbox::new();
    sandbox.tinkerclaw();
    let before = contents(&sandbox.path("home"));
    let run = sandbox.json("rate --probes");
    let arm = &run["arms"][0];
    assert!(mean(arm, "hit_rate") > 0.8 && mean(named(&run["arms"], "random"), "hit_rate") < 0.1);
    assert_eq!(
        (
            &run["testset"]["queries"],
            &run["target"]["memories"],
            each(&arm["by_ability"], "queries")
        ),
        (&json!(72), &json!(142), vec!["12".to_owned(); 6])
    );
    // TinkerClaw has no minimum score, so it always returns something.
    assert_eq!(
        (&arm["false_returns"]["count"], &arm["outdated_first"]["of"]),
        (&json!(10), &json!(12))
    );
    assert_unchanged(&before, &contents(&sandbox.path("home")));
    assert!(sandbox.scratch_folders().is_empty());

    let reported = &sandbox.json("collect")["retrieval_stats"]["runs"][0];
    assert_eq!(
        (&reported["instrument"]["testset"], &reported["instrument"]["store_size"]),
        (&json!("probes-v1"), &json!("100-1k"))
    );
}

#[test]
fn a_store_searched_at_random_scores_near_zero() {
    let mut sandbox = Sandbox::new();
    sandbox.set("PYTHONHASHSEED", 1);
    let memories: serde_json::Map<_, _> =
        (0..300).map(|n| (n.to_string(), json!("filler"))).collect();
    let run = sandbox.json(&format!(
        "rate --probes {}",
        sandbox.scripted(json!({"memories": memories, "at_random": true}))
    ));
    assert!(
        mean(&run["arms"][0], "ndcg") < 0.05 && mean(named(&run["arms"], "bm25"), "ndcg") > 0.6
    );
    named(&run["findings"], "no-better-than-bm25");
}

#[test]
fn the_scratch_copy_is_private_and_goes_on_failure_and_on_ctrl_c() {
    let sandbox = Sandbox::new();
    let runner = |fault: &str| {
        sandbox.scripted(json!({"memories": notes_by_id(), "fault": fault, "poison": A_PROBE}))
    };
    sandbox.run(&format!("rate --probes {}", runner("die"))).exits(3);
    assert!(sandbox.scratch_folders().is_empty());

    std::fs::remove_file(sandbox.path("pids")).unwrap();
    let session = sandbox.in_terminal(&format!("rate --probes {}", runner("hang")));
    wait_until("the runner to hang", || sandbox.path("pids").exists());
    assert_eq!(
        sandbox.scratch_folders()[0].metadata().unwrap().permissions().mode() & 0o777,
        0o700
    );
    session.press("\u{3}").finish().exits(130);
    assert_no_process_is_left(&sandbox);
    assert_eq!((sandbox.scratch_folders().len(), sandbox.recorded_runs()), (0, 0));
}

#[test]
fn a_copy_left_by_a_kill_goes_with_the_next_run_and_one_in_use_stays() {
    let sandbox = Sandbox::new();
    let rate = format!(
        "rate --probes {}",
        sandbox.scripted(json!({"memories": notes_by_id(), "delay": 1}))
    );
    let mut victim = sandbox.command(&rate).stderr(Stdio::null()).spawn().unwrap();
    wait_until("the copy", || {
        sandbox.scratch_folders().iter().any(|folder| folder.join("files/copy").exists())
    });
    let quick = format!("rate --probes {}", sandbox.scripted(json!({"memories": notes_by_id()})));
    sandbox.run(&quick).succeeds();
    assert_eq!(sandbox.scratch_folders().len(), 1);

    signal(victim.id(), "KILL");
    victim.wait().unwrap();
    sandbox.run(&quick).succeeds();
    assert_eq!((sandbox.scratch_folders().len(), sandbox.recorded_runs()), (0, 2));
}
