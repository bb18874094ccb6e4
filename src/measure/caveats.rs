//! What a reader must know in order not to be misled by a run's numbers.

use std::collections::HashSet;

use super::scan::CorpusScan;
use crate::judge::{self, Judge};
use crate::metrics::Metric;
use crate::record::{Baseline, Caveat, Role, Run};
use crate::stats::{self, MIN_CLUSTERS, MIN_FOR_INTERVAL};
use crate::testset::Query;
use crate::text::format;

/// The share of random memories that a judge may accept before that is worth saying.
const LENIENT: f64 = 0.10;
const MUCH_OF_A_STORE: f64 = 0.2;

pub fn on_queries(
    run: &Run,
    queries: &[Query],
    judge: &dyn Judge,
    scan: Option<&CorpusScan>,
) -> Vec<Caveat> {
    let judged: Vec<&Query> = queries.iter().filter(|query| query.needs_judge()).collect();
    let mut notes = Vec::new();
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
    match run.arm(Role::Baseline(Baseline::Random)).map(|arm| stats::mean(run.scores(arm).iter().map(|scores| scores[Metric::Rar]))) {
        Some(accepted) if accepted >= LENIENT => notes.push(Caveat::new(
            "lenient-judge",
            format!("The judge accepts {:.0}% of random memories: it is lenient, or the store is small or uniform. Read every score against `random`.", accepted * 100.0),
        )),
        Some(_) => {}
        None => {
            let why = if scan.is_some() { "A remote judge gets only what the system returned" } else { "The system cannot list its memories" };
// That judge rates a result against the best in its pool.
let affected = if judge::is_local(&judge.id()) { "every score may" } else { "nDCG, MAP and recall" };
notes.push(Caveat::new("thin-pool", format!("{why}, so there are no baselines and the pool is thinner: {affected} read high.")));
        }
    }
    if let Some(share) = scan
        .map(|scan| scan.share_not_english)
        .filter(|&share| share >= MUCH_OF_A_STORE && judge::is_local(&judge.id()))
    {
        notes.push(Caveat::new(
            "not-english",
            format!("About {:.0}% of the store is not English, which the embedded judge cannot rate well. Use known answers, or --judge llm.", share * 100.0),
        ));
    }
    notes.extend(judge.caution());
    notes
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
                "The questions share {}, so the intervals are over questions and hold for this data alone.",
                format::count(clusters, "history")
            ),
        ),
        _ => (
            "clusters",
            format!(
                "The questions share only {clusters} histories, so the intervals and tests are over those {clusters} clusters."
            ),
        ),
    };
    Some(Caveat::new(code, message))
}
