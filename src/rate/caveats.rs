//! What a reader must know in order not to be misled by a run's numbers.

use std::collections::{BTreeMap, HashSet};

use super::judge;
use super::judge::Judge;
use super::scan::CorpusScan;
use crate::metrics::Metric;
use crate::questions::Query;
use crate::rate::record::Run;
use crate::record::{Baseline, Caveat, Role};
use crate::stats;
use crate::stats::{MIN_CLUSTERS, MIN_FOR_INTERVAL};
use crate::text::fold::fold;
use crate::text::format;

/// A judge that accepts this share of random memories gets a caveat.
const LENIENT: f64 = 0.10;
const MUCH_OF_A_STORE: f64 = 0.2;

pub fn on_queries(
    run: &Run,
    queries: &[Query],
    judge: &dyn Judge,
    scan: Option<&CorpusScan>,
) -> Vec<Caveat> {
    let judged: Vec<&Query> = queries.iter().filter(|query| query.needs_judge()).collect();
    let mut notes = on_answers(queries, scan);
    notes.extend(scan.and_then(|scan| on_depth(run.instrument.k, scan.memories, "the store")));
    if judged.len() < queries.len() && scan.is_none() {
        notes.push(Caveat::new(
            "unchecked-answers",
            "The system cannot list its memories, so the known answers were not checked to exist.",
        ));
    }
    if judged.is_empty() {
        return notes;
    }
    if judged.len() < queries.len() {
        let known = queries.len() - judged.len();
        notes.push(Caveat::new(
            "mixed-answers",
            format!(
                "{known} of the queries have known answers; the judge rated the other {}.",
                judged.len()
            ),
        ));
    }
    let random = run.arm(Role::Baseline(Baseline::Random));
    match random.map(|arm| stats::mean(run.scores(arm).iter().map(|scores| scores[Metric::Rar]))) {
        Some(accepted) if accepted >= LENIENT => notes.push(Caveat::new(
            "lenient-judge",
            format!(
                "The judge accepts {:.0}% of random memories: it is lenient, or the store is small \
                 or uniform. Read every score against `random`.",
                accepted * 100.0
            ),
        )),
        Some(_) => {}
        None => {
            let why = match scan {
                Some(_) => "A remote judge gets only what the system returned",
                None => "The system cannot list its memories",
            };
            // The embedded judge rates a result against the best in its pool.
            let affected = if judge::is_local(&judge.id()) {
                "every score may"
            } else {
                "nDCG, MAP and recall"
            };
            let message = format!(
                "{why}, so there are no baselines and the pool is thinner: {affected} read high."
            );
            notes.push(Caveat::new("thin-pool", message));
        }
    }
    if let Some(share) = scan
        .map(|scan| scan.share_not_english)
        .filter(|&share| share >= MUCH_OF_A_STORE && judge::is_local(&judge.id()))
    {
        notes.push(Caveat::new(
            "not-english",
            format!(
                "About {:.0}% of the store is not English, which the embedded judge cannot \
                rate well. Use known answers, or --judge llm.",
                share * 100.0
            ),
        ));
    }
    notes.extend(judge.caution());
    notes
}

/// Faults of the test set that put a full score out of reach, or make it too easy.
fn on_answers(queries: &[Query], scan: Option<&CorpusScan>) -> Vec<Caveat> {
    let held_by = |notes| scan.map(|scan| scan.expected_in(notes, queries)).unwrap_or_default();
    let mut alike: BTreeMap<String, Vec<&Query>> = BTreeMap::new();
    queries
        .iter()
        .for_each(|query| alike.entry(fold(query.text.expose())).or_default().push(query));
    let differ = |same: &Vec<&Query>| {
        same.iter()
            .any(|query| (&query.answers, &query.expect) != (&same[0].answers, &same[0].expect))
    };
    let repeated = alike.into_values().filter(differ).flatten().map(|query| query.id.clone());
    [
        (
            "expect-not-in-notes",
            held_by(0),
            "The `expect` text stands in no note, or in none that `relevant` names, so no search \
             can find it",
            "Copy it word for word from the note",
        ),
        (
            "expect-in-several-notes",
            held_by(2),
            "The `expect` text stands in several notes, so the wrong one can earn the credit",
            "Make it longer, or name the note under `relevant`",
        ),
        (
            "same-query",
            repeated.collect(),
            "The same query stands twice with different answers, so no system can get a full score",
            "Give it once, with all its answers",
        ),
    ]
    .into_iter()
    .filter(|(_, ids, ..)| !ids.is_empty())
    .map(|(code, ids, fault, remedy)| {
        Caveat::new(code, format!("{fault} ({}). {remedy}.", format::some_of(ids)))
    })
    .collect()
}

/// With most of the memories among the results, even chance finds the answer.
pub fn on_depth(k: usize, memories: usize, holder: &str) -> Option<Caveat> {
    let (share, worth) = if k >= memories { ("all", "nothing") } else { ("most", "little") };
    let message = format!(
        "The top {k} covers {share} of {holder} ({}), so recall and hit rate show {worth}. Go by \
         nDCG and MRR, or use a smaller -k.",
        format::count(memories, "memory")
    );
    (k * 2 > memories).then(|| Caveat::new("k-covers-store", message))
}

pub fn on_sample(run: &Run) -> Option<Caveat> {
    let scored = run.scored();
    let clusters = scored.iter().filter_map(|query| query.cluster).collect::<HashSet<_>>().len();
    let (code, message) = match clusters {
        _ if scored.len() < MIN_FOR_INTERVAL => {
            ("few-queries", "Fewer than five queries are too few for an interval.".to_owned())
        }
        0 => return None,
        _ if clusters == scored.len() => return None,
        1..MIN_CLUSTERS => (
            "few-clusters",
            format!(
                "The questions share {}, so the intervals are over questions and hold for this \
                 data alone.",
                format::count(clusters, "history")
            ),
        ),
        _ => (
            "clusters",
            format!(
                "The questions share only {clusters} histories, so the intervals and tests are \
                 over those {clusters} clusters."
            ),
        ),
    };
    Some(Caveat::new(code, message))
}
