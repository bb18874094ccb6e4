//! A chat model that only searches, for the turn that `check` is timed against.

use anyhow::{Result, anyhow};
use serde_json::{Value, json};
use tiny_http::{Header, Response, Server};

/// As many as `check` makes.
const SEARCHES_A_STEP: usize = 10;

/// Searches once for each of `queries`, and then says that it is done. Gives its address.
pub fn searching(queries: Vec<Value>) -> Result<String> {
    let server = Server::http("127.0.0.1:0").map_err(|error| anyhow!(error))?;
    let url = format!("http://{}/v1", server.server_addr());
    std::thread::spawn(move || {
        let mut queries = queries.into_iter().enumerate();
        for request in server.incoming_requests() {
            let call = |(index, (number, query)): (usize, (usize, Value))| {
                let arguments = json!({"id": "memory_search", "args": {"query": query}});
                let function = json!({"name": "tool_call", "arguments": arguments.to_string()});
                json!({"index": index, "id": format!("call{number}"), "type": "function", "function": function})
            };
            let calls: Vec<_> =
                queries.by_ref().take(SEARCHES_A_STEP).enumerate().map(call).collect();
            let choice = match calls.is_empty() {
                true => json!({"delta": {"content": "Done."}, "finish_reason": "stop"}),
                false => json!({"delta": {"tool_calls": calls}, "finish_reason": "tool_calls"}),
            };
            let usage = json!({"prompt_tokens": 1, "completion_tokens": 1, "total_tokens": 2});
            let event = json!({"choices": [choice], "usage": usage});
            let kind = Header::from_bytes("Content-Type", "text/event-stream").expect("a header");
            let response = Response::from_string(format!("data: {event}\n\ndata: [DONE]\n\n"));
            let _ = request.respond(response.with_header(kind));
        }
    });
    Ok(url)
}
