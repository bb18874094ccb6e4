//! ClickHouse Loom, over HTTP. It only ever reads.

mod client;
mod listing;
mod search;

use std::rc::Rc;

use anyhow::{Result, bail};

use serde_json::{Value, json};

use crate::http::Secret;
use crate::store::{
    ArmSearch, IndexHealth, Memory, Options, Period, SearchResults, Store, StoreLocation,
    StoreStats, SystemInfo, Target,
};
use crate::{exit, http};

use crate::record::Caveat;
use crate::resources::Resources;
use crate::text::format;
use client::Api;
use listing::{LIST, Listing, PREVIEW_CHARS};
use search::Seen;

pub const NAME: &str = "loom";
const CONFIGURED: &str = "configured";
/// Which of these arms `configured` equals depends on the namespace, the server and the query.
const SEARCH_MODES: [&str; 8] =
    ["semantic", "lexical", "rrf", "hybrid", "bm25_hybrid", "related", "graph", "temporal"];
const DEFAULT_K: usize = 5;

pub fn address_from_env() -> Option<String> {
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
    seen: Seen,
    /// Fetched on first use.
    listing: Option<Option<Listing>>,
}

pub fn locate(options: &Options, resources: &Rc<Resources>) -> Result<Box<dyn Store>> {
    let address = options
        .url
        .clone()
        .or_else(address_from_env)
        .ok_or_else(|| exit::usage("Loom needs --url, or LOOM_BASE_URL"))?;
    let base = http::parse_url(&address, "--url")?;

    let (org, namespace) = (options.org.as_ref().or(options.defaults.get("org")))
        .zip(options.namespace.as_ref().or(options.defaults.get("namespace")))
        .ok_or_else(|| exit::usage("Loom needs --org and --namespace"))?;
    let place = StoreLocation::new(
        NAME,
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
        seen: Seen::default(),
        listing: None,
    }))
}

fn merged(base: &Value, fields: Value) -> Value {
    let both = base.as_object().into_iter().chain(fields.as_object()).flatten();
    both.map(|(name, value)| (name, value.clone())).collect()
}

impl Loom {
    fn version(&self) -> Option<String> {
        let commit = self.health["build_commit"].as_str()?;
        Some(format::printable(commit).chars().take(12).collect())
    }

    fn is_fake(&self, field: &str) -> bool {
        self.health[field].as_str().is_some_and(|name| name.starts_with("fake"))
    }

    /// Loom does not say where its providers are, so only its fake providers count as local.
    fn remote_host(&self) -> Option<String> {
        let calls_nobody = self.is_fake("embedding_model")
            && (self.is_fake("llm_model") || self.is_fake("llm_provider"));
        let stays_here = calls_nobody && http::is_loopback(self.api.base());
        (!stays_here).then(|| super::host_of_server(self.api.base()))
    }

    fn count_request(&self) -> Value {
        listing::request(&self.scope, json!({"count_only": true}))
    }

    /// Lists the namespace once, so that every pass sees the same memories.
    fn listing(&mut self) -> Result<Option<&Listing>> {
        if self.listing.is_none() {
            self.listing = Some(Listing::fetch(&mut self.api, &self.scope)?);
        }
        Ok(self.listing.as_ref().and_then(Option::as_ref))
    }
}

impl Store for Loom {
    fn location(&self) -> StoreLocation {
        self.place.clone()
    }

    fn statistics(&mut self, _: &Period, _: bool) -> Result<StoreStats> {
        let listed = self.api.call(LIST, &self.count_request())?;
        let every_agent = merged(&self.scope, json!({"agent": "*"}));
        let outline = self.api.attempt("memory.outline", &every_agent)?.json();
        let model = self.health["embedding_model"].as_str();
        let model = model.map(|model| if model.starts_with("fake") { "fake" } else { model });
        let memory_stats = json!({
            "memories": {"total_active": listed["total"].as_u64()},
            "index": {
                "embedding_model": model,
                "dimensions": self.health["embedding_dim"].as_u64(),
                // A document's chunks are not among these rows.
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
        let setting = |key: &&str| Some((key.to_string(), self.health.get(key)?.clone()));
        SystemInfo {
            version: self.version(),
            default_k: Some(DEFAULT_K),
            settings: ["embedding_model", "embedding_dim", "llm_model"]
                .iter()
                .filter_map(setting)
                .collect(),
            remote_embeddings: self.remote_host(),
            ..SystemInfo::live(self.arms.clone())
        }
    }

    fn require_usable_index(&mut self) -> Result<()> {
        self.refuse_touching()?;
        if self.api.attempt(LIST, &self.count_request())?.json()["total"] == 0 {
            bail!(
                "the namespace is empty: it holds no memories, so there is nothing to measure; \
                 check --org and --namespace"
            );
        }
        Ok(())
    }

    fn search(&mut self, queries: &[&str], k: usize) -> Result<Vec<SearchResults>> {
        self.listing()?;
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
                        "Loom took the search mode `{arm}` at first and then did not; \
                         check the server, then run again"
                    ),
                }
                answer.latency_ms.get_or_insert(self.api.last_duration.as_secs_f64() * 1000.0);
            }
            answers.push(answer);
        }
        Ok(answers)
    }

    fn search_arm(&mut self, queries: &[&str], search: &ArmSearch<'_>) -> Result<Vec<Vec<Memory>>> {
        self.listing()?;
        let arm = self.arms[search.arm].clone();
        let bar = self.resources.progress.task("Searching", queries.len());
        // A mode that the server does not offer finds nothing.
        let search = |query: &&str| Ok(self.search_one(query, &arm, search.k)?.unwrap_or_default());
        bar.wrap_iter(queries.iter()).map(search).collect()
    }

    fn corpus(&mut self, visit: &mut dyn FnMut(&Memory)) -> Result<bool> {
        Ok(self.listing()?.map(|listing| listing.memories.iter().for_each(visit)).is_some())
    }

    fn health(&mut self, _: usize) -> Result<IndexHealth> {
        let providers = ["embedding_model", "llm_model", "llm_provider"];
        let fakes: Vec<_> = providers.into_iter().filter(|field| self.is_fake(field)).collect();
        let dropped: Vec<_> = SEARCH_MODES
            .into_iter()
            .filter(|mode| !self.arms.iter().any(|arm| arm == mode))
            .collect();
        let cut = self.listing.iter().flatten().map(|listing| listing.cut.len()).sum();
        let notes = [
            (
                !fakes.is_empty(),
                "fake-provider",
                format!(
                    "Loom runs on a fake provider ({}), \
                     so these scores say little about a real deployment.",
                    fakes.join(", ")
                ),
            ),
            (
                self.seen.degraded > 0,
                "degraded-answers",
                format!(
                    "Loom marked {} as degraded: a provider fell back.",
                    format::count(self.seen.degraded, "answer")
                ),
            ),
            (
                self.seen.pending_writes,
                "pending-writes",
                "Loom still has writes in its queue, which searches cannot find yet.".to_owned(),
            ),
            (
                self.seen.other_namespaces,
                "scope-ignored",
                "Loom ignores `namespace_scope`, so results may come from your other namespaces."
                    .to_owned(),
            ),
            (
                cut > 0,
                "list-cut",
                format!(
                    "Loom lists only the first {PREVIEW_CHARS} characters of {}, so the rest is \
                     unknown to the baselines and to `check`.",
                    format::count(cut, "long memory")
                ),
            ),
            (
                !dropped.is_empty(),
                "arms-dropped",
                format!(
                    "The server ignores or refuses these search modes, \
                     so their arms were dropped: {}.",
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
}
