//! Tells topics that the store does not hold from those it holds and fails to find.

use super::{Evidence, finding};
use crate::metrics::Metric;
use crate::rate::record::{Kind, QueryRecord};
use crate::record::Finding;

/// The share of the queries that must fail before a finding is made.
const NOTABLE: f64 = 0.1;

/// The cost is the nDCG that the `failed` queries would add if they did as well as the others.
fn report(
    evidence: &Evidence<'_>,
    failed: &[&QueryRecord],
    code: &str,
    message: String,
    remedy: &str,
) -> Option<Finding> {
    let answered = evidence.queries_where(|query| evidence.ndcg(query, 0) > 0.0);
    let usual = if answered.is_empty() { 1.0 } else { evidence.mean_ndcg(&answered) };
    let share = evidence.share_of_score(failed.iter().map(|_| 1.0));
    (share >= NOTABLE).then(|| finding(code, message, remedy, failed, Some(share * usual)))
}

pub fn not_held(evidence: &Evidence<'_>) -> Option<Finding> {
    let absent = evidence.queries_where(|query| !query.is_answerable());
    let message =
        format!("The store seems not to hold the topics of {}.", evidence.some_of_all(&absent));
    let remedy = "These queries say little about this store. `openclaw-bench check` asks about what your \
 notes do hold.";
    report(evidence, &absent, "topics-not-held", message, remedy)
        .filter(|_| evidence.run.is_judged() && evidence.run.can_tell_what_is_held())
}

pub fn not_found(evidence: &Evidence<'_>) -> Option<Finding> {
    let missed = evidence.queries_where(|query| {
        query.is_answerable()
            && !evidence.never_written.contains(&query.id)
            && query.scores(0, evidence.k())[Metric::HitRate] == 0.0
    });
    let message = format!(
        "The store holds an answer that the system fails to find on {}.",
        evidence.some_of_all(&missed)
    );
    let remedy = match evidence.run.kind {
        Kind::Queries => {
            "`explain QUERY --ablation` shows each missed memory, and the arm that found it."
        }
        _ => "--ablation shows whether one part of the ranking loses them.",
    };
    report(evidence, &missed, "topics-not-found", message, remedy)
}
