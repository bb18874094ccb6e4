//! Past conversations: their counts in `check`, and their queries in `rate --replay`.

use serde_json::json;

use crate::support::stores::notes_by_id;
use crate::support::*;

fn assert_nothing_stored_holds(sandbox: &Sandbox, word: &str) {
    for (path, bytes) in contents(&sandbox.path("state")) {
        assert!(!holds(&bytes, word), "{word} in {}", path.display());
    }
}

#[test]
fn replay_asks_the_agents_own_queries_and_keeps_none() {
    let sandbox = Sandbox::new();
    let runner = sandbox.scripted(json!({"memories": notes_by_id()}));
    sandbox.run(&format!("rate {runner} --replay")).exits(3).says("nothing to replay");

    let call = json!({"type": "toolCall", "id": "c", "name": "memory_search", "arguments": {"query": "gateway port MARKER"}});
    let messages = [
        json!({"role": "user", "content": "Which port?"}),
        json!({"role": "assistant", "content": [call]}),
        json!({"role": "toolResult", "toolCallId": "c", "content": "{}"}),
    ];
    let rows = messages.map(|message| {
        json!({"type": "message", "timestamp": jiff::Timestamp::now(), "message": message})
            .to_string()
    });
    sandbox.write("home/.openclaw/agents/main/sessions/s.jsonl", rows.join("\n"));
    sandbox
        .run(&format!("rate {runner} --replay --html page.html"))
        .succeeds()
        .says("1 query")
        .never_says("MARKER");
    assert!(sandbox.read("requests.log").contains("gateway port MARKER"));
    assert!(!sandbox.read("page.html").contains("MARKER"));
    assert_nothing_stored_holds(&sandbox, "MARKER");
}

mod reference {
    use super::*;

    /// The expected counts are those that the script states for itself.
    #[test]
    #[ignore = "needs OpenClaw and the reference data"]
    fn the_conversations_of_real_turns_are_counted_and_no_word_of_them_is_kept() {
        let sandbox = Sandbox::new();
        let script = reference("systems/openclaw/transcripts.py");
        Output::of(
            &mut sandbox.program("python3", &format!("'{}' home/.openclaw", script.display())),
        )
        .succeeds();
        let check = sandbox.run("--json check --html page.html").succeeds();
        let counts = json!({
            "days": 30, "turns": 21, "searches": 3, "failed": 1, "empty": 1,
            "notes_read": 1, "notes_written": 3, "failed_writes": 1, "compactions": 2,
        });
        assert_eq!(check.json()["conversations"], counts);
        // These were said or searched for, and stand in no note.
        for word in ["Tamsin", "Marrowgate", "parrot", "Peru", "Hask", "garden shed", "cottage"] {
            assert!(
                !check.text().contains(word) && !sandbox.read("page.html").contains(word),
                "{word}"
            );
            assert_nothing_stored_holds(&sandbox, word);
        }
    }
}
