//! Small runs for unit tests.

use std::collections::BTreeMap;

use jiff::Timestamp;

use super::record::*;
use crate::privacy::Key;
use crate::record::{Arm, BM25, Engine, Header, RANDOM, Settings, StoreInfo};

/// `lists` gives, for a query's number, each arm's results as (memory, rating).
pub fn run(arms: &[&str], queries: usize, lists: impl Fn(usize) -> Vec<Vec<(u32, u8)>>) -> Run {
    let key = Key::new(&[0; Key::BYTES]);
    let query = |number: usize| {
        let lists = lists(number);
        let mut pool: Vec<(u32, u8)> = lists.concat();
        pool.sort();
        pool.dedup();
        let pooled = |&(memory, rating): &(u32, u8)| {
            let name = key.pseudonym("memory", &[&memory.to_string()]);
            Pooled { memory: name.clone(), excerpt: Some(name), rating, mark: None }
        };
        QueryRecord {
            id: format!("Q{number}"),
            text: format!("query {number}"),
            category: None,
            difficulty: None,
            ability: None,
            style: None,
            cluster: None,
            lists: lists
                .iter()
                .map(|list| list.iter().map(|result| pool.binary_search(result).unwrap()).collect())
                .collect(),
            pool: pool.iter().map(pooled).collect(),
            latency_ms: None,
            shown_chars: None,
        }
    };
    let text = str::to_owned;
    let store = StoreInfo {
        id: key.pseudonym("store", &[]),
        key: None,
        agent: None,
        demo: false,
        version: None,
        memories: Some(100),
        applied: None,
    };
    Run {
        header: Header::new(text("00000000"), Timestamp::UNIX_EPOCH, store, Settings::default()),
        seed: 1,
        kind: Kind::Queries,
        instrument: Instrument {
            system: text("example"),
            engine: Engine::Live,
            judge: text("local-v1"),
            testset: text("t"),
            k: 5,
            pool: text("arms1"),
        },
        judge: JudgeDetails::default(),
        ablation: true,
        arms: arms
            .iter()
            .map(|&name| Arm { name: text(name), baseline: [BM25, RANDOM].contains(&name) })
            .collect(),
        returns_set: false,
        queries: (0..queries).map(query).collect(),
        skipped: BTreeMap::new(),
        fixtures: Vec::new(),
    }
}
