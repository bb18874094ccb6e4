//! What has become worse since the last comparable run.

use super::{Evidence, finding};
use crate::metrics::Metric;
use crate::rate::{compare, summary};
use crate::record::Finding;
use crate::record::Verdict;

/// A time is slower if it grew by this factor and by this many milliseconds. The p95 of a few queries is the noisier.
const SLOWER_P50: (f64, f64) = (1.5, 20.0);
const SLOWER_P95: (f64, f64) = (2.0, 100.0);

pub fn quality(evidence: &Evidence<'_>) -> Option<Finding> {
    let previous = evidence.previous?;
    let comparison = compare::compare(previous, evidence.run)
        .ok()
        .filter(|comparison| comparison.difference.test.verdict == Verdict::Worse)?;
    let loss = -comparison.difference.metrics[Metric::Ndcg].mean;
    let [before, now] =
        [&comparison.before, &comparison.after].map(|side| side.metrics[Metric::Ndcg].mean);
    let lost =
        evidence.queries_where(|query| comparison.lost.iter().any(|mover| mover.id == query.id));
    let message = format!(
        "nDCG fell from {before:.2} to {now:.2} since run {}{}.",
        previous.header.id,
        upgrade(evidence)
    );
    let remedy = format!(
        "`compare {} {}` shows the queries that lost most, and the settings that changed.",
        previous.header.id, evidence.run.header.id
    );
    Some(finding("quality-fell", message, &remedy, &lost, Some(loss)))
}

pub fn latency(evidence: &Evidence<'_>) -> Option<Finding> {
    let previous = evidence.previous?;
    let (before, now) = (summary::latency(previous)?, summary::latency(evidence.run)?);
    let is_slower = |before: f64, now: f64, (factor, margin): (f64, f64)| {
        now >= before * factor && now >= before + margin
    };
    let message = format!(
        "Search is slower than in run {}{}: latency p50 went from {:.0} to {:.0} ms, and p95 from {:.0} to {:.0} ms.",
        previous.header.id,
        upgrade(evidence),
        before.p50,
        now.p50,
        before.p95,
        now.p95
    );
    let remedy = "Run again on a quiet machine, to see whether it holds.";
    let slow = evidence.queries_where(|query| query.latency_ms.is_some_and(|time| time >= now.p95));
    (is_slower(before.p50, now.p50, SLOWER_P50) || is_slower(before.p95, now.p95, SLOWER_P95))
        .then(|| finding("latency-rose", message, remedy, &slow, None))
}

fn upgrade(evidence: &Evidence<'_>) -> String {
    match (
        evidence.previous.and_then(|run| run.header.store.version.as_ref()),
        &evidence.run.header.store.version,
    ) {
        (Some(before), Some(now)) if before != now => format!(" (version {before}, now {now})"),
        _ => String::new(),
    }
}
