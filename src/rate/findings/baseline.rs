//! A memory system that plain keyword search could replace.

use super::{Evidence, NO_REMEDY, finding};
use crate::metrics::Metric;
use crate::record;
use crate::record::Verdict;
use crate::record::{Baseline, Finding, Role};
use crate::stats::MIN_FOR_INTERVAL;

/// A larger lead that is not significant calls for more queries, not for this finding.
const NEGLIGIBLE_LEAD: f64 = 0.03;

pub fn no_better_than_bm25(evidence: &Evidence<'_>) -> Option<Finding> {
    let (arm, difference) =
        (evidence.run.arm(Role::Baseline(Baseline::Bm25))?, evidence.difference(record::BM25)?);
    let gain = difference.metrics[Metric::Ndcg].mean;
    let answerable = evidence.queries_where(|query| query.is_answerable()).len();
    if difference.test.verdict == Verdict::Worse
        || gain < -NEGLIGIBLE_LEAD
        || answerable < MIN_FOR_INTERVAL
    {
        return None;
    }
    let behind =
        evidence.queries_where(|query| evidence.ndcg(query, arm) > evidence.ndcg(query, 0));
    if behind.is_empty() {
        return None;
    }
    let how =
        if difference.test.verdict == Verdict::Better { "worse than" } else { "no better than" };
    let message = format!(
        "The system does {how} plain BM25, which beats it on {}.",
        evidence.some_of_all(&behind)
    );

    Some(finding("no-better-than-bm25", message, NO_REMEDY, &behind, Some(gain)))
}
