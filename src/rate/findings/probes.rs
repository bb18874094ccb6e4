//! What only known answers can show: stale facts ranked first, and answers to questions that have none.

use super::{Evidence, NO_REMEDY, finding};
use crate::record::{Finding, Kind, QueryRecord};

pub fn outdated_first(evidence: &Evidence<'_>) -> Option<Finding> {
    let replaced =
        evidence.queries_where(|query| evidence.run.kind != Kind::Dataset && query.has_trap());
    let stale: Vec<&QueryRecord> =
        replaced.iter().copied().filter(|query| query.trap_comes_first(0)).collect();
    let message = format!(
        "An outdated fact outranks its replacement on {} of {} queries.",
        stale.len(),
        replaced.len()
    );

    let cost = evidence.share_of_score(stale.iter().map(|query| 1.0 - evidence.ndcg(query, 0)));
    (stale.len() * 4 > replaced.len())
        .then(|| finding("outdated-facts-first", message, NO_REMEDY, &stale, Some(cost)))
}

pub fn answers_nonsense(evidence: &Evidence<'_>) -> Option<Finding> {
    let unanswerable: Vec<&QueryRecord> =
        evidence.run.queries.iter().filter(|query| query.expects_silence()).collect();
    let answered: Vec<&QueryRecord> =
        unanswerable.iter().copied().filter(|query| !query.lists[0].is_empty()).collect();
    let message = format!(
        "The system returns results for {} of {} questions that have no answer.",
        answered.len(),
        unanswerable.len()
    );

    (answered.len() * 2 > unanswerable.len())
        .then(|| finding("answers-nonsense", message, NO_REMEDY, &answered, None))
}
