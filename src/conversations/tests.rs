use ruzstd::encoding::{CompressionLevel, compress_to_vec};
use serde_json::{Value, json};

use super::*;

/// A conversation's key after `agent:main:`, its age in days, and its messages.
type Conversation = (&'static str, i64, Vec<Value>);

fn says(text: &str) -> Vec<Value> {
    vec![json!({"role": "user", "content": text})]
}

/// A turn with one call, whose result has these details.
fn calls(tool: &str, arguments: Value, details: Value) -> Vec<Value> {
    let call = json!({"type": "toolCall", "id": "c", "name": tool, "arguments": arguments});
    let content = json!([{"type": "text", "text": details.to_string()}]);
    vec![
        json!({"role": "user", "content": [{"type": "text", "text": "Hello."}]}),
        json!({"role": "assistant", "content": [call]}),
        json!({"role": "toolResult", "toolCallId": "c", "content": content, "details": details}),
    ]
}

fn searches(query: &str, details: Value) -> Vec<Value> {
    calls("memory_search", json!({"query": query}), details)
}

fn finds(query: &str) -> Vec<Value> {
    searches(query, json!({"results": [{"snippet": "a hit"}]}))
}

fn fails_to_search() -> Vec<Value> {
    searches("shed", json!({"results": [], "disabled": true, "error": "no key"}))
}

fn writes(details: Value) -> Vec<Value> {
    calls("write", json!({"path": "memory/today.md"}), details)
}

fn times(count: usize, turn: Vec<Value>) -> Vec<Value> {
    vec![turn; count].concat()
}

/// Writes the conversations as files, or in the database with every other row packed.
fn state(conversations: &[Conversation], in_database: bool) -> tempfile::TempDir {
    let state = tempfile::tempdir().unwrap();
    let folder = state.path().join("agents/main");
    ["agent", "sessions"].iter().for_each(|it| std::fs::create_dir_all(folder.join(it)).unwrap());
    let database = rusqlite::Connection::open(folder.join("agent/openclaw-agent.sqlite")).unwrap();
    let schema = "PRAGMA synchronous = OFF;
        CREATE TABLE session_windows (session_id, session_key, updated_at, transcript_updated_at);
        CREATE TABLE transcript_events (session_id, seq, created_at, event_json, event_zstd)";
    database.execute_batch(if in_database { schema } else { "" }).unwrap();
    let mut keys = json!({});
    for (number, (name, age, messages)) in conversations.iter().enumerate() {
        let (id, key) = (format!("s{number}"), format!("agent:main:{name}"));
        let time = Timestamp::now() - SignedDuration::from_hours(24 * age);
        let row = |message: &Value| match message.as_str() {
            Some("compaction") => json!({"type": "compaction", "timestamp": time}).to_string(),
            Some(damaged) => damaged.to_owned(),
            None => json!({"type": "message", "timestamp": time, "message": message}).to_string(),
        };
        let (rows, time) = (messages.iter().map(row).collect::<Vec<_>>(), time.as_millisecond());
        keys[&key] = json!({"sessionId": id});
        if !in_database {
            for ending in ["jsonl", "trajectory.jsonl"] {
                let file = folder.join(format!("sessions/{id}.{ending}"));
                std::fs::write(file, rows.join("\n")).unwrap();
            }
            continue;
        }
        let insert = "INSERT INTO session_windows VALUES (?, ?, ?, NULL)";
        database.execute(insert, (&id, &key, time)).unwrap();
        for (seq, row) in (0..).zip(&rows) {
            let packed = compress_to_vec(row.as_bytes(), CompressionLevel::Uncompressed);
            let (plain, packed) =
                if seq % 2 == 0 { (Some(row), None) } else { (None, Some(packed)) };
            let insert = "INSERT INTO transcript_events VALUES (?, ?, ?, ?, ?)";
            database.execute(insert, (&id, seq, time, plain, packed)).unwrap();
        }
    }
    std::fs::write(folder.join("sessions/sessions.json"), keys.to_string()).unwrap();
    state
}

fn review_of(state: &Path) -> ConversationReview {
    let (status_command, drill_command) = ("status", "drill");
    review(&Agent { state, id: "main", has_automatic_memory: false, status_command, drill_command })
}

#[test]
fn only_the_owners_turns_of_the_last_30_days_count_and_a_damaged_row_is_skipped() {
    let wrapped = json!({"id": "memory_search", "args": {"query": "parrot"}});
    let mut empty = calls("tool_call", wrapped, json!({"result": {"details": {"results": []}}}));
    let inner = json!({"toolName": "memory_search", "parentToolCallId": "c", "input": {}});
    let nested =
        json!({"role": "custom", "customType": "openclaw.nested-tool.v1", "details": inner});
    empty.insert(2, nested);
    let mut heartbeat = finds("news");
    heartbeat[0]["content"] = "[OpenClaw heartbeat poll]".into();
    let mut stranger = finds("gossip");
    stranger[0]["__openclaw"] = json!({"senderIsOwner": false});
    let conversations = [
        ("main", 1, [finds("key"), heartbeat, empty, says("/compact")].concat()),
        (
            "a",
            2,
            [vec!["{\"type\": \"mess".into(), "compaction".into()], fails_to_search()].concat(),
        ),
        ("b", 29, [writes(json!({})), writes(json!({"error": "read-only"}))].concat()),
        ("c", 3, calls("memory_get", json!({"path": "memory/a.md"}), json!({}))),
        ("old", 31, finds("old")),
        ("cron:nightly", 1, finds("job")),
        ("subagent:1", 1, writes(json!({}))),
        ("telegram:group:7", 1, stranger),
    ];
    for in_database in [true, false] {
        let state = state(&conversations, in_database);
        let review = review_of(state.path());
        let expected = json!({
            "days": 30, "turns": 6, "searches": 3, "failed": 1, "empty": 1, "notes_read": 1,
            "notes_written": 1, "failed_writes": 1, "compactions": 1,
        });
        assert_eq!(json!(review.counts), expected);
        assert!(review.findings.is_empty() && review.caveats[0].message.starts_with("1 row "));

        let replayed = replay(&state.path().join("agents/main"), Replayed::Searches).unwrap();
        assert_eq!(crate::questions::texts(&replayed.queries), ["key", "parrot", "shed"]);
        assert!(replayed.queries.iter().all(|query| query.text.recordable().is_none()));
    }
}

#[test]
fn each_habit_gets_its_finding_and_a_sound_or_little_used_agent_none() {
    let (chat, wrote) = (times(30, says("Hello.")), writes(json!({})));
    let blocked = times(3, writes(json!({"error": "read-only"})));
    let by_cli =
        times(30, [says("Hello."), vec![json!({"role": "assistant", "api": "cli"})]].concat());
    let recent = |parts: &[&[Value]]| vec![("main", 1, parts.concat())];
    for (conversations, codes) in [
        (recent(&[&chat, &wrote, &finds("key")]), &[][..]),
        (recent(&[&chat[1..]]), &[]),
        (recent(&[&by_cli]), &[]),
        (recent(&[&chat]), &["never-writes", "never-looks"]),
        (recent(&[&chat, &wrote]), &["never-looks"]),
        (recent(&[&chat, &finds("key"), &blocked]), &["writes-fail"]),
        (recent(&[&times(3, fails_to_search()), &finds("key")]), &["searches-fail"]),
        (vec![("a", 20, times(3, fails_to_search())), ("b", 1, finds("key"))], &[]),
        (vec![("a", 1, [chat.clone(), finds("key")].concat()), ("cron:a", 1, wrote.clone())], &[]),
    ] {
        let findings = review_of(state(&conversations, false).path()).findings;
        assert_eq!(findings.iter().map(|finding| &finding.code).collect::<Vec<_>>(), codes);
    }
}
