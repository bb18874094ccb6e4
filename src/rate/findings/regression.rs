//! What has become worse since the last comparable run.

use super::{Evidence, finding};
use crate::metrics::Metric;
use crate::rate::compare;
use crate::record::Finding;
use crate::record::Verdict;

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

fn upgrade(evidence: &Evidence<'_>) -> String {
    match (
        evidence.previous.and_then(|run| run.header.store.version.as_ref()),
        &evidence.run.header.store.version,
    ) {
        (Some(before), Some(now)) if before != now => format!(" (version {before}, now {now})"),
        _ => String::new(),
    }
}
