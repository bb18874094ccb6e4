//! Asks a runner to search: one request at a time, or several where a bundled runner takes them.

use std::time::{Duration, Instant};

use anyhow::{Context as _, Result, bail};
use serde_json::{Value, json};

use super::Runner;
use super::protocol::{Results, Together};
use crate::store::{ArmSearch, ByteBudget, Memory, SearchResults};

const MOST_IN_A_SET: usize = 1_000;
/// How many queries go in one request to a bundled runner that can search for several at once.
const QUERIES_TOGETHER: usize = 12;

impl Runner {
    fn request(&self, query: &str, search: &ArmSearch<'_>) -> Value {
        let arm = &self.hello.arms[search.arm];
        let mut request = json!({"op": "search", "arm": arm, "query": query, "k": search.k});
        if !search.without.is_empty() {
            request["without"] = search.without.into();
        }
        request
    }

    fn memories(&self, Results { results, .. }: Results) -> Result<Vec<Memory>> {
        if self.hello.returns_set && results.len() > MOST_IN_A_SET {
            bail!(
                "the runner selected {} memories for one query, and the limit is {MOST_IN_A_SET}",
                results.len()
            );
        }
        Ok(results.into_iter().take(MOST_IN_A_SET).map(Memory::from).collect())
    }

    fn search_alone(
        &mut self,
        query: &str,
        searches: &[ArmSearch<'_>],
        budget: &mut ByteBudget,
    ) -> Result<SearchResults> {
        let mut results = SearchResults { lists: Vec::new(), latency_ms: None };
        for search in searches {
            let started = Instant::now();
            let reply: Results = self.ask(&self.request(query, search))?;
            if search.arm == 0 && !reply.untimed {
                results.latency_ms = Some(started.elapsed().as_secs_f64() * 1000.0);
            }
            let list = self.memories(reply)?;
            budget.spend(&list)?;
            results.lists.push(list);
        }
        Ok(results)
    }

    fn search_together(
        &mut self,
        queries: &[&str],
        searches: &[ArmSearch<'_>],
    ) -> Result<Vec<SearchResults>> {
        let arms = |query| Value::from_iter(searches.iter().map(|arm| self.request(query, arm)));
        let requests = Value::from_iter(queries.iter().copied().map(arms));
        let reply: Together = self.ask(&json!({"op": "searches", "queries": requests}))?;
        let results = |arms: Vec<Results>| {
            let lists = arms.into_iter().map(|arm| self.memories(arm)).collect::<Result<_>>()?;
            Ok(SearchResults { lists, latency_ms: None })
        };
        reply.queries.into_iter().map(results).collect()
    }

    /// One list for each of `searches`. At least the first `timed` queries are asked one by one.
    pub(super) fn search_all(
        &mut self,
        queries: &[&str],
        searches: &[ArmSearch<'_>],
        timed: usize,
    ) -> Result<Vec<SearchResults>> {
        let takes_several = self.channel.borrow().scripts.is_some() && self.can("searches");
        let (alone, together) =
            queries.split_at_checked(timed).filter(|_| takes_several).unwrap_or((queries, &[]));
        let bar = self.resources.progress.task("Searching", queries.len());
        let (mut all, mut budget) = (Vec::new(), ByteBudget::default());
        for query in alone {
            all.push(self.search_alone(query, searches, &mut budget)?);
            bar.inc(1);
        }
        for some in together.chunks(QUERIES_TOGETHER) {
            all.extend(self.search_together(some, searches)?);
            bar.inc(some.len() as u64);
        }
        let silence = self.channel.borrow_mut().process.expect_silence(Duration::from_millis(10));
        silence.context("the runner failed on `search`").map(|()| all)
    }
}
