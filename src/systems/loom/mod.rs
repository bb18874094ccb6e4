//! ClickHouse Loom, over HTTP. It only ever reads.

mod client;

use std::path::Path;
use std::rc::Rc;

use anyhow::{Result, bail};
use serde::Deserialize;
use serde_json::{Value, json};

use super::{
    Flag, IndexHealth, Memory, Options, Origin, Period, SearchResults, Store, StoreLocation,
    StoreStats, System, SystemInfo, Target,
};
use crate::exit;
use crate::http::{self, Secret};
use crate::privacy::MemoryText;
use crate::record::Caveat;
use crate::resources::Resources;
use crate::text::format;
use client::Api;

pub const SYSTEM: System = System {
    flags: &[
        Flag::new(
            "url",
            "URL",
            "Loom: the server [default: LOOM_BASE_URL; the token is LOOM_API_KEY]",
        ),
        Flag::new("org", "ORG", "Loom: the organisation"),
        Flag::new("namespace", "NAMESPACE", "Loom: the namespace"),
    ],
    is_configured: || address_from_env().is_some(),
    ..System::new("loom", locate)
};

const CONFIGURED: &str = "configured";
/// Besides the default, `rrf`.
const SEARCH_MODES: [&str; 7] =
    ["semantic", "lexical", "hybrid", "bm25_hybrid", "related", "graph", "temporal"];
const SEARCH: &str = "memory.search";

fn address_from_env() -> Option<String> {
    std::env::var("LOOM_BASE_URL").ok().filter(|address| !address.is_empty())
}

struct Loom {
    api: Api,
    resources: Rc<Resources>,
    place: StoreLocation,
    /// The fields that every request carries.
    scope: Value,
    health: Value,
    arms: Vec<String>,
    degraded: usize,
    pending_writes: bool,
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
}

fn locate(
    options: &Options,
    _: Option<&Path>,
    resources: &Rc<Resources>,
) -> Result<Box<dyn Store>> {
    let address = options
        .flag("url")
        .map(str::to_owned)
        .or_else(address_from_env)
        .ok_or_else(|| exit::usage("Loom needs --url, or LOOM_BASE_URL"))?;
    let base = http::parse_url(&address, "--url")?;

    let (org, namespace) = options
        .flag_or_default("org")
        .zip(options.flag_or_default("namespace"))
        .ok_or_else(|| exit::usage("Loom needs --org and --namespace"))?;
    let place = StoreLocation::new(
        SYSTEM.name,
        format!("{} {org}/{namespace}", base.as_str().trim_end_matches('/')),
    );
    let api = Api::new(base, Secret::from_env("LOOM_API_KEY")?, resources);
    let (health, scope) = (api.health()?, json!({"org": org, "namespace": namespace}));
    let arms = [CONFIGURED].into_iter().chain(SEARCH_MODES).map(str::to_owned).collect();
    Ok(Box::new(Loom {
        api,
        resources: resources.clone(),
        place,
        scope,
        health,
        arms,
        degraded: 0,
        pending_writes: false,
    }))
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

impl Loom {
    fn request(&self, fields: Value) -> Value {
        self.scope
            .as_object()
            .into_iter()
            .chain(fields.as_object())
            .flatten()
            .map(|(name, value)| (name, value.clone()))
            .collect()
    }

    fn version(&self) -> Option<String> {
        self.health["build_commit"]
            .as_str()
            .map(|commit| format::printable(commit).chars().take(12).collect())
    }

    /// None if the server does not offer this arm's search mode.
    fn search_one(&mut self, query: &str, arm: &str, k: usize) -> Result<Option<Vec<Memory>>> {
        let mut request = self.request(
            json!({"query": query, "top_k": k, "namespace_scope": "this", "auto_touch": false}),
        );
        if arm != CONFIGURED {
            request["search_mode"] = arm.into();
        }
        let reply = self.api.attempt(SEARCH, &request)?;
        if arm != CONFIGURED && [400, 422].contains(&reply.status) {
            return Ok(None);
        }
        client::ensure_success(SEARCH, &reply)?;
        let body = reply.json();
        let in_header = |field: &str| {
            reply
                .header("x-loom-ignored-args")
                .is_some_and(|list| list.split([',', ' ']).any(|name| name == field))
        };
        let ignores = |field: &str| {
            in_header(field)
                || body["ignored_args"]
                    .as_array()
                    .is_some_and(|names| names.iter().any(|name| name == field))
        };
        if ignores("auto_touch") {
            bail!(
                "this Loom ignores `auto_touch: false`, so measuring would change its ranking. Stopped after this search; upgrade the server"
            );
        }
        if ignores("search_mode") {
            return Ok(None);
        }
        if let Some(ceiling) =
            body["top_k_ceiling"].as_u64().filter(|&ceiling| (1..k as u64).contains(&ceiling))
        {
            bail!(
                "the token limits a search to {ceiling} results (top_k_ceiling); measure with -k {ceiling}, or use another token"
            );
        }
        if ignores("top_k") && body["results"].as_array().is_some_and(|results| results.len() < k) {
            bail!(
                "this Loom ignores `top_k`, so it cannot be asked for {k} results; lower -k, or upgrade the server"
            );
        }
        self.degraded += usize::from(is_set(&body["degraded"]));
        self.pending_writes |= is_set(&body["pending_extraction"]);
        let Ok(Found { results }) = serde_json::from_value(body) else {
            bail!("Loom's answer to {SEARCH} is not a list of results; check its version")
        };
        Ok(Some(results.into_iter().map(Hit::into_memory).collect()))
    }

    fn total(&mut self) -> Result<Option<u64>> {
        Ok(self.api.attempt("memory.list", &self.request(json!({"count_only": true})))?.json()["total"].as_u64())
    }
}

impl Hit {
    fn into_memory(self) -> Memory {
        let source = self.source.as_deref();
        // A fact can have a parent too, but is a memory in its own right.
        let parent = self
            .parent_memory_key
            .filter(|key| !key.is_empty() && source.is_none_or(|source| source == "chunk"));
        let memory = Memory::new(parent.unwrap_or(self.memory_key), self.content_excerpt);
        Memory {
            score: self.rank_score,
            origin: Origin::summary_if(source == Some("summary")),
            ..memory
        }
    }
}

/// The fields that `ops.capabilities` lists for a search, wherever in its reply they are.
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

impl Store for Loom {
    fn location(&self) -> StoreLocation {
        self.place.clone()
    }

    fn statistics(&mut self, _: &Period, _: bool) -> Result<StoreStats> {
        let listed = self.api.call("memory.list", &self.request(json!({"count_only": true})))?;
        let outline = self.api.attempt("memory.outline", &self.scope.clone())?.json();
        let memory_stats = json!({
            "memories": {"total_active": listed["total"].as_u64()},
            "index": {
                "embedding_model": self.health["embedding_model"].as_str().map(|model| if model.starts_with("fake") { "fake" } else { model }),
                "dimensions": self.health["embedding_dim"].as_u64(),
                // Rows include chunks and summaries, so they need not add up to the memories.
                "rows_by_type": outline["rows_by_type"].as_object(),
            },
        });
        Ok(StoreStats { version: self.version(), memory_stats, ..StoreStats::default() })
    }

    fn open(self: Box<Self>) -> Result<Box<dyn Target>> {
        Ok(self)
    }
}

impl Target for Loom {
    fn info(&self) -> SystemInfo {
        SystemInfo { version: self.version(), ..SystemInfo::live(self.arms.clone()) }
    }

    fn check(&mut self) -> Result<()> {
        // Where the server says so beforehand, not even one search needs to leave a trace.
        let capabilities = self.api.attempt("ops.capabilities", &json!({}))?.json();
        if search_fields(&capabilities, None)
            .is_some_and(|fields| !json!(fields).to_string().contains("auto_touch"))
        {
            bail!(
                "this Loom's search has no `auto_touch`, so measuring would change its ranking; upgrade the server"
            );
        }
        if self.total()? == Some(0) {
            bail!(
                "the namespace is empty: it holds no memories, so there is nothing to measure; check --org and --namespace"
            );
        }
        Ok(())
    }

    fn search(&mut self, queries: &[&str], k: usize) -> Result<Vec<SearchResults>> {
        let mut answers: Vec<SearchResults> = Vec::new();
        for query in
            self.resources.progress.task("Searching", queries.len()).wrap_iter(queries.iter())
        {
            let mut answer = SearchResults { lists: Vec::new(), latency_ms: None };
            while let Some(arm) = self.arms.get(answer.lists.len()).cloned() {
                match self.search_one(query, &arm, k)? {
                    Some(list) => answer.lists.push(list),
                    None if answers.is_empty() && arm != CONFIGURED => {
                        drop(self.arms.remove(answer.lists.len()))
                    }
                    None => bail!(
                        "Loom took the search mode `{arm}` at first and then did not; check the server, then run again"
                    ),
                }
                answer.latency_ms.get_or_insert(self.api.last_duration.as_secs_f64() * 1000.0);
            }
            answers.push(answer);
        }
        Ok(answers)
    }

    fn corpus(&mut self, _: &mut dyn FnMut(&Memory)) -> Result<bool> {
        Ok(false)
    }

    fn health(&mut self, _: usize) -> Result<IndexHealth> {
        let is_fake =
            |field: &&str| self.health[field].as_str().is_some_and(|name| name.starts_with("fake"));
        let fakes: Vec<_> =
            ["embedding_model", "llm_model", "llm_provider"].into_iter().filter(is_fake).collect();
        let dropped: Vec<_> = SEARCH_MODES
            .into_iter()
            .filter(|mode| !self.arms.iter().any(|arm| arm == mode))
            .collect();
        let notes = [
            (
                !fakes.is_empty(),
                "fake-provider",
                format!(
                    "Loom runs on a fake provider ({}), so these scores say little about a real deployment.",
                    fakes.join(", ")
                ),
            ),
            (
                self.degraded > 0,
                "degraded-answers",
                format!(
                    "Loom marked {} as degraded: a provider fell back.",
                    format::count(self.degraded, "answer")
                ),
            ),
            (
                self.pending_writes,
                "pending-writes",
                "Loom still has writes in its queue, which searches cannot find yet.".to_owned(),
            ),
            (
                !dropped.is_empty(),
                "arms-dropped",
                format!(
                    "The server ignores or refuses these search modes, so their arms were dropped: {}.",
                    dropped.join(", ")
                ),
            ),
        ];
        let notes = notes
            .into_iter()
            .filter(|note| note.0)
            .map(|(_, code, message)| Caveat::new(code, message))
            .collect();
        Ok(IndexHealth { notes, ..IndexHealth::default() })
    }

    fn remedy(&self, code: &str) -> Option<String> {
        (code == "better-arm")
            .then(|| "Have the agent send that `search_mode` with its searches.".to_owned())
    }
}
