//! Answers that the store holds and that one part of the ranking loses.

use super::{Evidence, finding};
use crate::metrics::Metric;
use crate::run::difference::Verdict;
use crate::run::{self, Finding, QueryRecord};

const DECAY_ARMS: [&str; 2] = ["no-decay", "no-recency"];
const THRESHOLD_ARM: &str = "no-threshold";

/// The queries on which `arm` does better by returning a relevant memory that the configured system does not.
fn recovered_by<'a>(evidence: &'a Evidence<'_>, arm: usize) -> Vec<&'a QueryRecord> {
    let k = evidence.k();
    evidence.queries_where(|query| {
        let is_recovered =
            |position: &usize| query.pool[*position].is_relevant() && !query.top(0, k).contains(position);
        query.top(arm, k).iter().any(is_recovered) && evidence.ndcg(query, arm) > evidence.ndcg(query, 0)
    })
}

/// Fires only if switching the part off wins more than it loses.
fn lost_to(evidence: &Evidence<'_>, arm_name: &str, code: &str, part: &str, remedy: &str) -> Option<Finding> {
    let lost = recovered_by(evidence, evidence.run.arm(arm_name)?);
    let gain = evidence.difference(arm_name)?.metrics[Metric::Ndcg].mean;
    let message =
        format!("{part} hides relevant memories on {}; `{arm_name}` finds them.", evidence.some_of_all(&lost));
    (!lost.is_empty() && gain > 0.0).then(|| finding(code, message, remedy, &lost, Some(gain)))
}

pub fn to_decay(evidence: &Evidence<'_>) -> Option<Finding> {
    let remedy = "Weaken the decay, or keep facts that should last where it does not apply.";
    DECAY_ARMS.iter().find_map(|arm| lost_to(evidence, arm, "recency-decay", "Recency decay", remedy))
}

pub fn to_threshold(evidence: &Evidence<'_>) -> Option<Finding> {
    lost_to(
        evidence,
        THRESHOLD_ARM,
        "score-threshold",
        "The score threshold",
        "Lower the minimum score, and run again.",
    )
}

pub fn to_empty_keyword_search(evidence: &Evidence<'_>) -> Option<Finding> {
    let keyword = evidence.run.arm("keyword-only")?;
    let empty = evidence.queries_where(|query| query.lists[keyword].is_empty());
    let mut message = format!("The keyword search matches nothing on {}", evidence.some_of_all(&empty));
    let (mut shown, mut cost) = (empty.clone(), None);
    if let Some(bm25) = evidence.run.arm(run::BM25) {
        shown = recovered_by(evidence, bm25).into_iter().filter(|query| query.lists[keyword].is_empty()).collect();
        cost = Some(
            evidence.share_of_score(shown.iter().map(|query| evidence.ndcg(query, bm25) - evidence.ndcg(query, 0))),
        );
        message += &format!("; plain BM25 finds missed answers on {}", shown.len());
    }
    let remedy = "Let the keyword search match any of a query's words, not all of them.";
    let is_common = empty.len() * 2 >= evidence.run.scored().len();
    (is_common && !shown.is_empty()).then(|| finding("keyword-search-empty", message + ".", remedy, &shown, cost))
}

pub fn to_another_setting(evidence: &Evidence<'_>) -> Option<Finding> {
    let has_own_finding =
        |name: &str| DECAY_ARMS.contains(&name) || [THRESHOLD_ARM, run::BM25, run::RANDOM].contains(&name);
    let winners = evidence
        .differences
        .iter()
        .filter(|difference| difference.verdict == Verdict::Better && !has_own_finding(&difference.arm));
    // Of equals, the first: it is the smaller change.
    let best = winners.min_by(|a, b| b.metrics[Metric::Ndcg].mean.total_cmp(&a.metrics[Metric::Ndcg].mean))?;
    let arm = evidence.run.arm(&best.arm)?;
    let gained = evidence.queries_where(|query| evidence.ndcg(query, arm) > evidence.ndcg(query, 0));
    let message = format!("`{}` does better, and gains on {}.", best.arm, evidence.some_of_all(&gained));
    let remedy = "Search that way if there is a setting for it; `explain` shows what gets pushed out.";
    Some(finding("better-arm", message, remedy, &gained, Some(best.metrics[Metric::Ndcg].mean)))
}
