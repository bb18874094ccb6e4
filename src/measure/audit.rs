//! Lets the user check the judge, by rating a sample of a run's results themselves.

use std::collections::HashMap;

use anyhow::Result;
use serde::Serialize;

use super::judging;
use super::rate::prepare_for_queries;
use super::recording::{EXCERPT, MEMORY};
use crate::metrics::{Metric, ratio};
use crate::privacy::{Excerpt, Key, Pseudonym};
use crate::record::{Agreement, Pooled, QueryRecord, RELEVANT, Run, summary};
use crate::stats::{self, Estimate, interval};
use crate::systems::{Memory, Target};
use crate::ui::Progress;

/// The user's ratings, by query id and memory.
pub type Ratings = HashMap<(String, String), u8>;

/// One of the configured system's results that a judge rated.
#[derive(Clone, Copy)]
pub struct Item<'a> {
    pub query: &'a QueryRecord,
    pub result: &'a Pooled,
    query_number: usize,
}

impl Item<'_> {
    pub fn name(&self) -> (String, String) {
        (self.query.id.clone(), self.result.memory.as_str().to_owned())
    }
}

/// All the judged results in a seeded order. Any beginning of it is a fair sample.
pub fn shuffled(run: &Run) -> Vec<Item<'_>> {
    let mut items = Vec::new();
    for (query_number, query) in run.queries.iter().enumerate() {
        let judged = query
            .results(0)
            .take(run.instrument.k)
            .enumerate()
            .filter(|(_, result)| result.excerpt.is_some());
        let ticket = |rank: usize| stats::lottery_ticket(run.seed, &format!("{}/{rank}", query.id));
        items.extend(
            judged.map(|(rank, result)| (ticket(rank), Item { query, result, query_number })),
        );
    }
    items.sort_by_key(|item| item.0);
    items.into_iter().map(|item| item.1).collect()
}

/// The excerpt that the judge saw for each item, or None where the memory has changed or gone since.
pub fn fetch(
    run: &Run,
    items: &[Item<'_>],
    target: &mut dyn Target,
    key: &Key,
    progress: &dyn Progress,
) -> Result<Vec<Option<Excerpt>>> {
    let mut waiting: HashMap<&Pseudonym, Vec<usize>> = HashMap::new();
    items
        .iter()
        .enumerate()
        .for_each(|(index, item)| waiting.entry(&item.result.memory).or_default().push(index));
    let mut excerpts = vec![None; items.len()];
    let consider = |excerpts: &mut [Option<Excerpt>], memory: &Memory| {
        for &index in waiting.get(&key.pseudonym(MEMORY, &[&memory.id])).into_iter().flatten() {
            let excerpt = memory.text.redacted().excerpt(&items[index].query.text);
            if items[index].result.excerpt == Some(key.pseudonym(EXCERPT, &[excerpt.as_str()])) {
                excerpts[index] = Some(excerpt);
            }
        }
    };
    target.corpus(&mut |memory| consider(&mut excerpts, memory))?;
    // A system that cannot list its memories, or returns only parts of them, has to be asked again.
    if excerpts.iter().any(Option::is_none) {
        prepare_for_queries(target, progress)?;
        let queries: Vec<&str> = run.queries.iter().map(|query| query.text.as_str()).collect();
        for answer in target.search(&queries, run.instrument.k)? {
            answer.lists.iter().flatten().for_each(|memory| consider(&mut excerpts, memory));
        }
    }
    Ok(excerpts)
}

#[derive(Serialize)]
pub struct Audit {
    pub run_id: String,
    /// How many the sample is meant to hold.
    pub sample: usize,
    pub rated: usize,
    /// The share of the sample on whose relevance the user and the judge agree.
    pub agreed: f64,
    pub agreement: Agreement,
    pub precision: Precisions,
}

#[derive(Serialize)]
pub struct Precisions {
    pub user: Estimate,
    pub judge_on_sample: Estimate,
    pub judge: Estimate,
}

pub fn summarise(run: &Run, ratings: &Ratings, sample: usize) -> Audit {
    let items = shuffled(run);
    let rated: Vec<(usize, u8, u8)> = items
        .iter()
        .filter_map(|item| {
            Some((item.query_number, *ratings.get(&item.name())?, item.result.rating))
        })
        .collect();
    let rows: Vec<[f64; 2]> = rated
        .iter()
        .map(|&(_, user, judge)| [user, judge].map(|rating| f64::from(rating >= RELEVANT)))
        .collect();
    let clusters: Vec<u32> = rated.iter().map(|item| item.0 as u32).collect();

    // The sample holds only places that were filled, and precision counts the empty ones too.
    let judged: Vec<&QueryRecord> = run
        .queries
        .iter()
        .filter(|query| query.pool.iter().all(|memory| memory.excerpt.is_some()))
        .collect();
    let filled = ratio(items.len() as f64, (judged.len() * run.instrument.k) as f64);
    let scale = |share: Estimate| Estimate {
        mean: share.mean * filled,
        low: share.low.map(|low| low * filled),
        high: share.high.map(|high| high * filled),
    };
    let [user, judge_on_sample] = interval::of_scores(&rows, Some(&clusters), run.seed).map(scale);
    Audit {
        run_id: run.id.clone(),
        sample,
        rated: rated.len(),
        agreed: stats::mean(rows.iter().map(|row| f64::from(row[0] == row[1]))),
        agreement: judging::agreement_between(&rated, run.instrument.judge.clone(), run.seed),
        precision: Precisions {
            user,
            judge_on_sample,
            judge: summary::estimates(run, 0, &judged)[Metric::Precision],
        },
    }
}
