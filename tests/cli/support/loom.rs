//! A strict mock of Loom, written from its documentation. It refuses anything but a measuring read.

use serde_json::{Value, json};

use super::Sandbox;
use super::http::{Request, Response, Server, reply};

pub const KEY: &str = "the-loom-key";

pub fn error(status: u16, code: &str) -> Response {
    reply(
        status,
        json!({"detail": {"code": code, "message": "MARKER", "category": "input", "retryable": false}}),
    )
}

/// Serves `notes` under the keys `note/N`. `tamper` sees each search with its proper answer, and may answer otherwise.
pub fn start(
    sandbox: &mut Sandbox,
    notes: &[&str],
    mut tamper: impl FnMut(&Value, Value) -> Response + Send + 'static,
) -> Server {
    let notes: Vec<String> = notes.iter().map(|note| note.to_lowercase()).collect();
    let server = Server::start(move |request: &Request| {
        let body = request.json();
        match (request.method.as_str(), request.path.as_str()) {
            ("GET", "/v1/health") => reply(
                200,
                json!({
                    "status": "ok", "embedding_model": "text-embedding-3-small", "embedding_dim": 1536, "llm_provider": "fake", "build_commit": "be9de3b",
                }),
            ),
            _ if request.header("authorization") != Some(&format!("Bearer {KEY}")) => {
                error(401, "UNAUTHENTICATED")
            }
            ("POST", "/v1/ops.capabilities") => reply(
                200,
                json!({"ops": [{"op": "memory.search", "request_fields": ["query", "auto_touch"]}]}),
            ),
            _ if body["org"] != "acme" || body["namespace"] != "notes" => {
                error(400, "IDENTITY_INCOMPLETE")
            }
            ("POST", "/v1/memory.list") if body["count_only"] == true => {
                reply(200, json!({"total": notes.len()}))
            }
            ("POST", "/v1/memory.outline") => {
                reply(200, json!({"rows_by_type": {"semantic": notes.len(), "MARKER": 2}}))
            }
            ("POST", "/v1/memory.search")
                if body["auto_touch"] == false && body["namespace_scope"] == "this" =>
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

/// Every note comes back as two chunks.
fn search(notes: &[String], request: &Value) -> Value {
    let query = request["query"].as_str().unwrap().to_lowercase();
    let matching = notes
        .iter()
        .enumerate()
        .filter(|(_, note)| query.split(' ').any(|word| word.len() > 3 && note.contains(word)));
    let chunks = |(number, note): (usize, &String)| {
        [0, 1].map(|chunk| json!({
            "memory_key": format!("chunk/{number}/{chunk}"), "parent_memory_key": format!("note/{number}"), "source": "chunk",
            "memory_type": "semantic", "content_excerpt": note, "distance": 0.2, "similarity": 0.8, "rank_score": 0.03,
        }))
    };
    json!({"results": matching.flat_map(chunks).collect::<Vec<_>>(), "abstain": false, "degraded": [], "ignored_args": [], "top_k_ceiling": 0})
}
