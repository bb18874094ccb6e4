//! Lets the user check the judge, by rating a sample of a run's results themselves.

use std::collections::HashMap;

use anyhow::Result;
use serde::Serialize;

use super::agreement::{JudgeAgreement, Labelled};
use super::judge::Judgment;
use super::rater::prepare_for_queries;
use super::summary;
use crate::metrics::{Metric, ratio};
use crate::privacy::{Excerpt, Key, Pseudonym, Redacted};
use crate::rate::record::{Pooled, QueryRecord, RELEVANT, Run};
use crate::stats;
use crate::stats::{Estimate, interval};
use crate::store::recording::{EXCERPT, MEMORY};
use crate::store::{Memory, Target};
use crate::ui::Progress;

/// The user's ratings, by query id and memory.
pub type Ratings = HashMap<(String, String), u8>;

/// One of the configured system's results that a judge rated.
#[derive(Clone, Copy)]
pub struct Item<'a> {
    pub query: &'a QueryRecord,
    pub result: &'a Pooled,
    query_number: usize,
    /// How many of the run's results have this query and excerpt.
    copies: usize,
}

impl Item<'_> {
    pub fn name(&self) -> (String, String) {
        (self.query.id.clone(), self.result.memory.as_str().to_owned())
    }
}

/// All the judged results in a seeded order. Any beginning of it is a fair sample. A pair of query
/// and excerpt stands once, however many memories or repeated queries it came from.
pub fn shuffled(run: &Run) -> Vec<Item<'_>> {
    let (mut items, mut places) = (Vec::<(u64, Item<'_>)>::new(), HashMap::new());
    // The history does not keep a private query, so nobody could rate its results.
    for (query_number, query) in run.queries.iter().enumerate().filter(|own| !own.1.text.is_empty())
    {
        for (rank, result) in query.results(0).take(run.instrument.k).enumerate() {
            let Some(excerpt) = &result.excerpt else { continue };
            let place = *places.entry((&query.text, excerpt)).or_insert_with(|| {
                let ticket = stats::lottery_ticket(run.seed, &format!("{}/{rank}", query.id));
                items.push((ticket, Item { query, result, query_number, copies: 0 }));
                items.len() - 1
            });
            items[place].1.copies += 1;
        }
    }
    items.sort_by_key(|item| item.0);
    items.into_iter().map(|item| item.1).collect()
}

/// What the judge saw of a memory.
#[derive(Clone)]
pub struct Passage {
    excerpt: Excerpt,
    /// How many bytes at the start of the excerpt are the tail of a cut word.
    torn: usize,
}

impl Passage {
    fn of(whole: &Redacted, query: &str) -> Self {
        /// A longer run of letters is text in a script without spaces, and is kept.
        const LONGEST_WORD: usize = 40;
        let excerpt = whole.excerpt(query);
        let (whole, text) = (whole.as_str(), excerpt.as_str());
        let is_torn = whole.rfind(text).is_some_and(|at| at > 0 && !whole[..at].ends_with(' '));
        let torn = text.find(' ').filter(|&end| is_torn && end <= LONGEST_WORD);
        Self { torn: torn.map_or(0, |end| end + 1), excerpt }
    }

    /// The excerpt from its first whole word.
    pub fn text(&self) -> &str {
        &self.excerpt.as_str()[self.torn..]
    }
}

/// The excerpt that the judge saw for each item, or None where the memory has changed or gone
/// since.
pub fn fetch(
    run: &Run,
    items: &[Item<'_>],
    target: &mut dyn Target,
    key: &Key,
    progress: &dyn Progress,
) -> Result<Vec<Option<Passage>>> {
    let mut waiting: HashMap<&Pseudonym, Vec<usize>> = HashMap::new();
    items
        .iter()
        .enumerate()
        .for_each(|(index, item)| waiting.entry(&item.result.memory).or_default().push(index));
    let mut excerpts = vec![None; items.len()];
    let consider = |excerpts: &mut [Option<Passage>], memory: &Memory| {
        for &index in waiting.get(&key.pseudonym(MEMORY, &[&memory.id])).into_iter().flatten() {
            let passage = Passage::of(&memory.text.redacted(), &items[index].query.text);
            let seen = key.pseudonym(EXCERPT, &[passage.excerpt.as_str()]);
            if items[index].result.excerpt == Some(seen) {
                excerpts[index] = Some(passage);
            }
        }
    };
    target.corpus(&mut |memory| consider(&mut excerpts, memory))?;
    // A system that cannot list its memories, or returns only parts of them, has to be asked again.
    if excerpts.iter().any(Option::is_none) {
        prepare_for_queries(target, progress)?;
        let queries: Vec<&str> = run
            .queries
            .iter()
            .map(|query| query.text.as_str())
            .filter(|text| !text.is_empty())
            .collect();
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
    #[serde(flatten)]
    pub agreement: JudgeAgreement,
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
    let rated: Vec<(&Item<'_>, u8)> =
        items.iter().filter_map(|item| Some((item, *ratings.get(&item.name())?))).collect();
    let verdicts = |&(item, user): &(&Item<'_>, u8)| {
        let row = [user, item.result.rating].map(|rating| f64::from(rating >= RELEVANT));
        (row, item.query_number as u32)
    };
    let labelled = |&(item, user): &(&Item<'_>, u8)| Labelled {
        query: item.query_number,
        label: user.into(),
        judgment: Judgment { rating: item.result.rating, score: item.result.rating.into() },
    };
    let labelled: Vec<_> = rated.iter().map(labelled).collect();

    // Precision counts places, so a pair stands for each of its copies.
    let (rows, clusters): (Vec<_>, Vec<_>) =
        rated.iter().flat_map(|pair| vec![verdicts(pair); pair.0.copies]).unzip();

    // The sample holds only places that were filled, and precision counts the empty ones too.
    let judged: Vec<&QueryRecord> = run
        .queries
        .iter()
        .filter(|query| query.pool.iter().all(|memory| memory.excerpt.is_some()))
        .collect();
    let places: usize = items.iter().map(|item| item.copies).sum();
    let filled = ratio(places as f64, (judged.len() * run.instrument.k) as f64);
    let scale = |share: Estimate| Estimate {
        mean: share.mean * filled,
        low: share.low.map(|low| low * filled),
        high: share.high.map(|high| high * filled),
    };
    let [user, judge_on_sample] = interval::of_scores(&rows, Some(&clusters), run.seed).map(scale);
    Audit {
        run_id: run.header.id.clone(),
        sample,
        rated: rated.len(),
        agreement: JudgeAgreement::of(
            run.instrument.judge.clone(),
            &labelled,
            RELEVANT.into(),
            run.seed,
        ),
        precision: Precisions {
            user,
            judge_on_sample,
            judge: summary::estimates(run, 0, &judged)[Metric::Precision],
        },
    }
}
