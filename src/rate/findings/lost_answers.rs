//! Answers that the store holds and that one part of the ranking loses.

use super::{Evidence, NO_REMEDY, finding};
use crate::metrics::Metric;
use crate::rate::record::QueryRecord;
use crate::record::Verdict;
use crate::record::{Baseline, Finding, Part, Role};

const BM25: Role = Role::Baseline(Baseline::Bm25);

/// The queries on which `arm` does better by returning a relevant memory that the configured system does not.
fn recovered_by<'a>(evidence: &'a Evidence<'_>, arm: usize) -> Vec<&'a QueryRecord> {
    let k = evidence.k();
    evidence.queries_where(|query| {
        let is_recovered = |position: &usize| {
            query.pool[*position].is_relevant() && !query.top(0, k).contains(position)
        };
        query.top(arm, k).iter().any(is_recovered)
            && evidence.ndcg(query, arm) > evidence.ndcg(query, 0)
    })
}

/// Fires only if switching the part off wins more than it loses.
fn lost_to(evidence: &Evidence<'_>, without: Part, code: &str, part: &str) -> Option<Finding> {
    let arm = evidence.run.arm(Role::Without(without))?;
    let (arm_name, lost) = (&evidence.run.arms[arm].name, recovered_by(evidence, arm));
    let gain = evidence.difference(arm_name)?.metrics[Metric::Ndcg].mean;
    let message = format!(
        "{part} hides relevant memories on {}; `{arm_name}` finds them.",
        evidence.some_of_all(&lost)
    );
    (!lost.is_empty() && gain > 0.0).then(|| finding(code, message, NO_REMEDY, &lost, Some(gain)))
}

pub fn to_decay(evidence: &Evidence<'_>) -> Option<Finding> {
    lost_to(evidence, Part::Decay, "recency-decay", "Recency decay")
}

pub fn to_threshold(evidence: &Evidence<'_>) -> Option<Finding> {
    lost_to(evidence, Part::Threshold, "score-threshold", "The score threshold")
}

pub fn to_empty_keyword_search(evidence: &Evidence<'_>) -> Option<Finding> {
    let keyword = evidence.run.arm(Role::Only(Part::Keywords))?;
    let empty = evidence.queries_where(|query| query.lists[keyword].is_empty());
    let mut message =
        format!("The keyword search matches nothing on {}", evidence.some_of_all(&empty));
    let (mut shown, mut cost) = (empty.clone(), None);
    if let Some(bm25) = evidence.run.arm(BM25) {
        shown = recovered_by(evidence, bm25)
            .into_iter()
            .filter(|query| query.lists[keyword].is_empty())
            .collect();
        cost = Some(evidence.share_of_score(
            shown.iter().map(|query| evidence.ndcg(query, bm25) - evidence.ndcg(query, 0)),
        ));
        message += &format!("; plain BM25 finds missed answers on {}", shown.len());
    }

    let is_common = empty.len() * 2 >= evidence.run.scored().len();
    (is_common && !shown.is_empty())
        .then(|| finding("keyword-search-empty", message + ".", NO_REMEDY, &shown, cost))
}

pub fn to_another_setting(evidence: &Evidence<'_>) -> Option<Finding> {
    let winners = (1..).zip(&evidence.differences).filter(|(arm, difference)| {
        let has_own_finding =
            matches!(Role::of(*arm, &difference.arm), Role::Without(_) | Role::Baseline(_));
        difference.test.verdict == Verdict::Better && !has_own_finding
    });
    // Of arms that tie, the first is the smaller change.
    let (arm, best) = winners
        .min_by(|a, b| b.1.metrics[Metric::Ndcg].mean.total_cmp(&a.1.metrics[Metric::Ndcg].mean))?;
    let gained =
        evidence.queries_where(|query| evidence.ndcg(query, arm) > evidence.ndcg(query, 0));
    let message =
        format!("`{}` does better, and gains on {}.", best.arm, evidence.some_of_all(&gained));
    let remedy = "`explain QUERY --ablation` shows what each arm returns.";
    Some(finding("better-arm", message, remedy, &gained, Some(best.metrics[Metric::Ndcg].mean)))
}
