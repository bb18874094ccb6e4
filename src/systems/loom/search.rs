//! One `memory.search`, and what its reply says about the server.

use anyhow::{Result, bail};
use serde::Deserialize;
use serde_json::{Value, json};

use super::listing::Listing;
use super::{CONFIGURED, Loom, client, merged};
use crate::privacy::MemoryText;
use crate::store::{Memory, Origin, statistics};

const SEARCH: &str = "memory.search";

/// What the replies so far have shown.
#[derive(Default)]
pub struct Seen {
    pub degraded: usize,
    pub pending_writes: bool,
    pub other_namespaces: bool,
}

#[derive(Deserialize)]
struct Found {
    results: Vec<Hit>,
}

#[derive(Deserialize)]
struct Hit {
    memory_key: String,
    content_excerpt: MemoryText,
    parent_memory_key: Option<String>,
    rank_score: Option<f64>,
    source: Option<String>,
    created_at: Option<String>,
}

impl Loom {
    /// None if the server does not offer this arm's search mode.
    pub fn search_one(&mut self, query: &str, arm: &str, k: usize) -> Result<Option<Vec<Memory>>> {
        // Without `bodies`, the texts shrink to 200 characters above a `top_k` of 15. Loom's tools
        // for agents set `quality_filter`, so rows that it drops are never shown to an agent.
        let fields = json!({
            "query": query, "top_k": k, "namespace_scope": "this", "auto_touch": false,
            "bodies": "full", "quality_filter": true,
        });
        let mut request = merged(&self.scope, fields);
        if arm != CONFIGURED {
            request["search_mode"] = arm.into();
        }
        let reply = self.api.attempt(SEARCH, &request)?;
        if arm != CONFIGURED && [400, 422].contains(&reply.status) {
            return Ok(None);
        }
        client::ensure_success(SEARCH, &reply)?;
        let body = reply.json();
        let in_header = reply.header("x-loom-ignored-args").unwrap_or_default().split([',', ' ']);
        let in_body = body["ignored_args"].as_array().into_iter().flatten();
        let ignored: Vec<_> = in_header.chain(in_body.filter_map(Value::as_str)).collect();
        if ignored.contains(&"auto_touch") {
            bail!(
                "this Loom ignores `auto_touch: false`, so measuring would change its ranking. \
                 Stopped after this search; upgrade the server"
            );
        }
        if ignored.contains(&"search_mode") {
            return Ok(None);
        }
        if let Some(ceiling) =
            body["top_k_ceiling"].as_u64().filter(|&ceiling| (1..k as u64).contains(&ceiling))
        {
            bail!(
                "the token limits a search to {ceiling} results (top_k_ceiling); \
                 measure with -k {ceiling}, or use another token"
            );
        }
        let is_short = body["results"].as_array().is_some_and(|results| results.len() < k);
        if ignored.contains(&"top_k") && is_short {
            bail!(
                "this Loom ignores `top_k`, so it cannot be asked for {k} results; \
                 lower -k, or upgrade the server"
            );
        }
        let searched = body["namespaces_searched"].as_array().map_or(0, Vec::len);
        self.seen.other_namespaces |= ignored.contains(&"namespace_scope") || searched > 1;
        self.seen.degraded += usize::from(is_set(&body["degraded"]));
        self.seen.pending_writes |= is_set(&body["pending_extraction"]);
        let Ok(Found { results }) = serde_json::from_value(body) else {
            bail!("Loom's answer to {SEARCH} is not a list of results; check its version")
        };
        Ok(Some(fold(results, self.listing.as_ref().and_then(Option::as_ref))))
    }

    /// Where the server says so beforehand, not even one search needs to leave a trace.
    pub fn refuse_touching(&mut self) -> Result<()> {
        let capabilities = self.api.attempt("ops.capabilities", &json!({}))?.json();
        if search_fields(&capabilities, None)
            .is_some_and(|fields| !json!(fields).to_string().contains("auto_touch"))
        {
            bail!(
                "this Loom's search has no `auto_touch`, so measuring would change its ranking; \
                 upgrade the server"
            );
        }
        Ok(())
    }
}

/// Chunks count as their parent, of which the agent is shown each chunk that came back.
fn fold(hits: Vec<Hit>, listing: Option<&Listing>) -> Vec<Memory> {
    let mut memories: Vec<Memory> = Vec::new();
    for memory in hits.into_iter().map(Hit::into_memory) {
        match memories.iter_mut().find(|earlier| earlier.id == memory.id) {
            Some(earlier) if earlier.text.expose().contains(memory.text.expose()) => {}
            Some(earlier) => {
                earlier.text =
                    MemoryText::new([earlier.text.expose(), memory.text.expose()].join("\n"));
            }
            None => memories.push(memory),
        }
    }
    for memory in &mut memories {
        if let Some(whole) = listing.and_then(|listing| listing.whole(&memory.id)) {
            memory.shown = Some(std::mem::replace(&mut memory.text, whole.text.clone()));
            memory.created = whole.created;
        }
    }
    memories
}

impl Hit {
    fn into_memory(self) -> Memory {
        let source = self.source.as_deref();
        // A fact can have a parent too, but is a memory in its own right.
        let parent = self
            .parent_memory_key
            .filter(|key| !key.is_empty() && source.is_none_or(|source| source == "chunk"));
        Memory {
            score: self.rank_score,
            created: self.created_at.as_deref().and_then(statistics::instant),
            // For a counting or date question, Loom derives a first hit from the others.
            origin: Origin::summary_if(matches!(source, Some("summary" | "derived"))),
            ..Memory::new(parent.unwrap_or(self.memory_key), self.content_excerpt)
        }
    }
}

fn is_set(value: &Value) -> bool {
    match value {
        Value::Array(items) => !items.is_empty(),
        Value::Object(fields) => !fields.is_empty(),
        Value::String(text) => !text.is_empty(),
        other => {
            other.as_bool().unwrap_or_else(|| other.as_f64().is_some_and(|number| number > 0.0))
        }
    }
}

/// The search fields that the reply to `ops.capabilities` lists, at any depth.
fn search_fields<'a>(value: &'a Value, name: Option<&str>) -> Option<&'a Vec<Value>> {
    let is_search = name == Some(SEARCH)
        || ["op", "name", "operation"].iter().any(|field| value[field] == SEARCH);
    value["request_fields"].as_array().filter(|_| is_search).or_else(|| match value {
        Value::Array(items) => items.iter().find_map(|item| search_fields(item, None)),
        Value::Object(fields) => {
            fields.iter().find_map(|(name, field)| search_fields(field, Some(name)))
        }
        _ => None,
    })
}
