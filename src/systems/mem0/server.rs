//! A self-hosted Mem0 server. It only ever reads.

use std::rc::Rc;
use std::time::{Duration, Instant};

use anyhow::{Context as _, Result, bail};
use serde::Deserialize;
use serde_json::{Map, Value, json};
use url::Url;

use super::NAME;
use crate::http::{Client, Reply, Secret, Verdict};
use crate::privacy::MemoryText;
use crate::record::Caveat;
use crate::resources::Resources;
use crate::store::{
    IndexHealth, Memory, Options, Period, SearchResults, Store, StoreLocation, StoreStats,
    SystemInfo, Target, statistics,
};
use crate::{exit, http};

const KEY: &str = "MEM0_API_KEY";
/// The server lists no more than this, and has no cursor.
const MOST_LISTED: usize = 1000;
/// Where the list stops on servers that take no `top_k`.
const SILENT_LIMITS: [usize; 2] = [20, 100];

struct Server {
    base: Url,
    client: Client,
    headers: Vec<(&'static str, String)>,
    /// `user_id`, `agent_id` or both.
    scope: Map<String, Value>,
    /// Older servers need the scope beside the query, and some newer servers refuse the scope there.
    repeats_scope: bool,
    listed: Vec<Memory>,
    is_whole: bool,
    resources: Rc<Resources>,
}

#[derive(Deserialize)]
struct Item {
    id: String,
    memory: Option<MemoryText>,
    score: Option<f64>,
    created_at: Option<String>,
    updated_at: Option<String>,
}

pub fn connect(
    address: &str,
    options: &Options,
    resources: &Rc<Resources>,
) -> Result<Box<dyn Store>> {
    let scope: Map<_, _> = [("user_id", &options.user), ("agent_id", &options.agent)]
        .into_iter()
        .filter_map(|(key, id)| Some((key.to_owned(), id.as_deref()?.into())))
        .collect();
    if scope.is_empty() {
        return Err(exit::usage("a Mem0 server needs --user, --agent or both"));
    }
    let mut headers = vec![("Content-Type", "application/json".to_owned())];
    if Secret::from_env(KEY)?.is_some() {
        headers.push(("X-API-Key", std::env::var(KEY)?.trim().to_owned()));
    }
    let mut server = Server {
        base: http::parse_url(address, "--url")?,
        client: Client::new(Duration::from_secs(120), resources.progress.clone()),
        headers,
        scope,
        repeats_scope: true,
        listed: Vec::new(),
        is_whole: false,
        resources: resources.clone(),
    };
    server.listed = server.list(MOST_LISTED)?;
    let count = server.listed.len();
    let may_be_cut = SILENT_LIMITS.contains(&count) && server.list(1)?.len() > 1;
    server.is_whole = count != MOST_LISTED && !may_be_cut;
    Ok(Box::new(server))
}

impl Server {
    fn send(&self, url: &Url, body: Option<&Value>) -> Result<Reply> {
        let body = body.map(Value::to_string);
        // The server answers 500 to any exception, so a retry would fail in the same way.
        let classify = |reply: &Reply, _| match reply.status {
            500 => Verdict::Final,
            _ => Verdict::by_status(reply),
        };
        http::retry(&self.client, url, classify, || {
            self.client.send(url, &self.headers, body.as_deref().map(str::as_bytes))
        })
    }

    fn list(&self, most: usize) -> Result<Vec<Memory>> {
        let mut url = http::extend(&self.base, "memories");
        let scope = self.scope.iter().filter_map(|(key, id)| Some((key, id.as_str()?)));
        url.query_pairs_mut().extend_pairs(scope).append_pair("top_k", &most.to_string());
        memories("list its memories", &self.send(&url, None)?)
    }

    fn cut_list(&self) -> String {
        format!(
            "The server's list stops at {} memories and there may be more, so it is not used.",
            self.listed.len()
        )
    }

    fn search_one(&mut self, query: &str, k: usize) -> Result<Vec<Memory>> {
        let url = http::extend(&self.base, "search");
        let plain = json!({"query": query, "top_k": k, "filters": self.scope});
        let mut request = plain.clone();
        if self.repeats_scope {
            self.scope.iter().for_each(|(key, id)| request[key] = id.clone());
        }
        let mut reply = self.send(&url, Some(&request))?;
        if self.repeats_scope && [400, 422, 500].contains(&reply.status) {
            self.repeats_scope = false;
            reply = self.send(&url, Some(&plain))?;
        }
        Ok(memories("search", &reply)?.into_iter().take(k).collect())
    }
}

fn memories(action: &str, reply: &Reply) -> Result<Vec<Memory>> {
    let remedy = match reply.status {
        200 => "",
        401 | 403 => "set MEM0_API_KEY to a key that it takes",
        300..=404 => "check that --url names a self-hosted Mem0 server",
        _ => "see the server's log, then run again",
    };
    if reply.status != 200 {
        bail!("Mem0 would not {action} (HTTP {}); {remedy}", reply.status);
    }
    let body = reply.json();
    let items = Vec::<Item>::deserialize(body.get("results").unwrap_or(&body)).ok();
    let items = items.context("the server's answer is not Mem0's list of memories; check --url")?;
    let memory = |item: Item| Memory {
        score: item.score,
        created: item.updated_at.or(item.created_at).as_deref().and_then(statistics::instant),
        ..Memory::new(item.id, item.memory.unwrap_or_default())
    };
    Ok(items.into_iter().map(memory).collect())
}

impl Store for Server {
    fn location(&self) -> StoreLocation {
        let scope =
            self.scope.iter().filter_map(|(key, id)| Some(format!("{key} {}", id.as_str()?)));
        let (base, scope) = (self.base.as_str().trim_end_matches('/'), scope.collect::<Vec<_>>());
        StoreLocation::new(NAME, format!("{base} ({})", scope.join(", ")))
    }

    fn statistics(&mut self, _: &Period, _: bool) -> Result<StoreStats> {
        let total = self.is_whole.then_some(self.listed.len());
        let memory_stats = json!({"memories": {"total_active": total}});
        Ok(StoreStats { memory_stats, ..StoreStats::default() })
    }

    fn open(self: Box<Self>) -> Result<Box<dyn Target>> {
        Ok(self)
    }
}

impl Target for Server {
    fn info(&self) -> SystemInfo {
        SystemInfo {
            // The server does not say where its provider is.
            remote_embeddings: Some(crate::systems::host_of_server(&self.base)),
            ..SystemInfo::live(vec!["configured".to_owned()])
        }
    }

    fn require_usable_index(&mut self) -> Result<()> {
        if self.listed.is_empty() {
            bail!(
                "the store is empty: it holds no memories for these ids; check --user and --agent"
            );
        }
        Ok(())
    }

    fn search(&mut self, queries: &[&str], k: usize) -> Result<Vec<SearchResults>> {
        let bar = self.resources.progress.task("Searching", queries.len());
        let timed = |query: &&str| {
            let started = Instant::now();
            let lists = vec![self.search_one(query, k)?];
            Ok(SearchResults { lists, latency_ms: Some(started.elapsed().as_secs_f64() * 1000.0) })
        };
        bar.wrap_iter(queries.iter()).map(timed).collect()
    }

    fn corpus(&mut self, visit: &mut dyn FnMut(&Memory)) -> Result<bool> {
        if self.is_whole {
            self.listed.iter().for_each(visit);
        } else {
            self.resources.progress.warn(&self.cut_list());
        }
        Ok(self.is_whole)
    }

    fn health(&mut self, _: usize) -> Result<IndexHealth> {
        let cut = (!self.is_whole).then(|| Caveat::new("list-cut", self.cut_list()));
        Ok(IndexHealth { notes: cut.into_iter().collect(), ..IndexHealth::default() })
    }
}
