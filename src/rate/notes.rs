//! What a reader must know in order not to be misled by a run's numbers.

use std::collections::HashSet;

use super::survey::Survey;
use crate::judge::{self, Judge};
use crate::metrics::Metric;
use crate::run::{self, Note, Run};
use crate::stats::{self, MIN_CLUSTERS, MIN_FOR_INTERVAL};
use crate::testset::Query;
use crate::words;

/// The share of random memories that a judge may accept before that is worth saying.
const LENIENT: f64 = 0.10;
const MUCH_OF_A_STORE: f64 = 0.2;

pub fn on_queries(run: &Run, queries: &[Query], judge: &dyn Judge, survey: Option<&Survey>) -> Vec<Note> {
    let judged: Vec<&Query> = queries.iter().filter(|query| query.answers.is_none()).collect();
    let mut notes = Vec::new();
    if judged.len() < queries.len() && survey.is_none() {
        notes.push(Note::new(
            "unchecked-answers",
            "The system cannot list its memories, so the known answers were not checked to exist.",
        ));
    }
    if judged.is_empty() {
        return notes;
    }
    if judged.len() < queries.len() {
        let known = queries.len() - judged.len();
        notes.push(Note::new(
            "mixed-answers",
            format!("{known} of the queries have known answers; the judge rated the other {}.", judged.len()),
        ));
    }
    match run.arm(run::RANDOM).map(|arm| stats::mean(run.scores(arm).iter().map(|scores| scores[Metric::Rar]))) {
        Some(accepted) if accepted >= LENIENT => notes.push(Note::new(
            "lenient-judge",
            format!("The judge accepts {:.0}% of random memories: it is lenient, or the store is small or uniform. Read every score against `random`.", accepted * 100.0),
        )),
        Some(_) => {}
        None => {
            let why = if survey.is_some() { "A remote judge gets only what the system returned" } else { "The system cannot list its memories" };
            notes.push(Note::new("thin-pool", format!("{why}, so there are no baselines and the pool is thinner: nDCG, MAP and recall read high.")));
        }
    }
    if let Some(share) = survey
        .map(|survey| survey.share_not_english)
        .filter(|&share| share >= MUCH_OF_A_STORE && judge::is_local(&judge.id()))
    {
        notes.push(Note::new(
            "not-english",
            format!("About {:.0}% of the store is not English, which the embedded judge cannot rate well. Use known answers, or --judge llm.", share * 100.0),
        ));
    }
    notes.extend(judge.caution());
    notes
}

pub fn on_sample(run: &Run) -> Option<Note> {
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
                words::count(clusters, "history")
            ),
        ),
        _ => (
            "clusters",
            format!(
                "The questions share only {clusters} histories, so the intervals and tests are over those {clusters} clusters."
            ),
        ),
    };
    Some(Note::new(code, message))
}
