//! A strict mock of Loom, written from its source. It refuses anything but a measuring read.

use serde_json::{Value, json};

use super::Sandbox;
use super::http::{Request, Response, Server, reply};

pub const KEY: &str = "the-loom-key";

pub fn error(status: u16, code: &str) -> Response {
    reply(
        status,
        json!({"detail": {"code": code, "message": "MARKER",
            "category": "input", "retryable": false}}),
    )
}

/// Serves `notes` under the keys `note/N`. `tamper` sees each search with its proper answer,
/// and may answer otherwise.
pub fn start(
    sandbox: &mut Sandbox,
    notes: &[&str],
    mut tamper: impl FnMut(&Value, Value) -> Response + Send + 'static,
) -> Server {
    let notes: Vec<String> = notes.iter().map(|note| note.to_string()).collect();
    let server = Server::start(move |request: &Request| {
        let body = request.json();
        match (request.method.as_str(), request.path.as_str()) {
            ("GET", "/v1/health") => reply(
                200,
                json!({
                    "status": "ok", "embedding_model": "text-embedding-3-small",
                    "embedding_dim": 1536, "llm_provider": "fake", "build_commit": "be9de3b",
                }),
            ),
            _ if request.header("authorization") != Some(&format!("Bearer {KEY}")) => {
                error(401, "UNAUTHENTICATED")
            }
            ("POST", "/v1/ops.capabilities") => reply(
                200,
                json!({"ops": [{"op": "memory.search",
                    "request_fields": ["query", "auto_touch"]}]}),
            ),
            _ if body["org"] != "acme" || body["namespace"] != "notes" => {
                error(400, "IDENTITY_INCOMPLETE")
            }
            ("POST", "/v1/memory.list" | "/v1/memory.outline") if !body["agent"].is_string() => {
                error(422, "VALIDATION_ERROR")
            }
            ("POST", "/v1/memory.list") => list(&notes, &body),
            ("POST", "/v1/memory.outline") => {
                reply(200, json!({"rows_by_type": {"semantic": notes.len(), "MARKER": 2}}))
            }
            ("POST", "/v1/memory.search")
                if body["auto_touch"] == false
                    && body["namespace_scope"] == "this"
                    && body["quality_filter"] == true =>
            {
                tamper(&body, search(&notes, &body))
            }
            _ => error(403, "NOT_A_READ"),
        }
    });
    sandbox.set("LOOM_BASE_URL", &server.url);
    sandbox.set("LOOM_API_KEY", KEY);
    server
}

/// The notes belong to a named agent, user and session, so only a list of everyone's holds them.
fn list(notes: &[String], request: &Value) -> Response {
    let number = |field: &str, default| request[field].as_u64().map_or(default, |n| n as usize);
    let (limit, offset) = (number("limit", 100), number("offset", 0));
    let preview = number("preview_chars", 2048);
    if !(1..=1000).contains(&limit) || !(40..=2048).contains(&preview) {
        return error(422, "VALIDATION_ERROR");
    }
    let is_everyone = ["agent", "user_id", "session_id"].iter().all(|field| request[field] == "*");
    let notes = if is_everyone { notes } else { &[] };
    let entry = |(number, note): (usize, &String)| {
        json!({
            "memory_key": format!("note/{number}"), "memory_type": "semantic",
            "value": note.chars().take(preview).collect::<String>(),
            "value_truncated": note.chars().count() > preview,
            "created_at": "2026-01-02T03:04:05Z", "updated_at": null,
        })
    };
    let limit = if request["count_only"] == true { 0 } else { limit };
    let entries: Vec<_> = notes.iter().enumerate().skip(offset).take(limit).map(entry).collect();
    let truncated = offset + limit < notes.len();
    reply(200, json!({"entries": entries, "truncated": truncated, "total": notes.len()}))
}

/// Every note comes back as two chunks.
fn search(notes: &[String], request: &Value) -> Value {
    let query = request["query"].as_str().unwrap().to_lowercase();
    let matches = |note: &str| query.split(' ').any(|word| word.len() > 3 && note.contains(word));
    let matching = notes.iter().enumerate().filter(|(_, note)| matches(&note.to_lowercase()));
    let k = request["top_k"].as_u64().unwrap_or(5) as usize;
    let clip = if k > 15 && request["bodies"].is_null() { 200 } else { 1200 };
    let chunks = |(number, note): (usize, &String)| {
        [0, 1].map(|chunk| {
            json!({
                "memory_key": format!("chunk/{number}/{chunk}"), "source": "chunk",
                "parent_memory_key": format!("note/{number}"), "memory_type": "semantic",
                "content_excerpt": note.chars().take(clip).collect::<String>(),
                "distance": 0.2, "similarity": 0.8, "rank_score": 0.03,
            })
        })
    };
    json!({
        "results": matching.flat_map(chunks).take(k).collect::<Vec<_>>(), "abstain": false,
        "degraded": [], "ignored_args": [], "top_k_ceiling": 0, "namespaces_searched": ["notes"],
    })
}
