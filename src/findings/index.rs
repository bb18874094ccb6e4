//! Faults of the index itself, which no ranking can make up for.

use super::{Evidence, finding};
use crate::record::Finding;
use crate::text::format;

pub fn missing_vectors(evidence: &Evidence<'_>) -> Option<Finding> {
    let missing = evidence.health.unembedded;
    // If answers are spread evenly, this share of them is out of reach.
    let share =
        evidence.run.store.memories.map(|all| (missing as f64 / all.max(1) as f64).min(1.0));
    let cost = share.map(|share| share * evidence.mean_ndcg(&evidence.run.scored()).max(share));
    let message = format!(
        "There is no vector for {}, which only exact words can find.",
        format::count(missing, "memory")
    );
    (missing > 0).then(|| {
        finding(
            "missing-vectors",
            message,
            "Check the embedding provider, then embed them again.",
            &[],
            cost,
        )
    })
}

pub fn missing_entries(evidence: &Evidence<'_>) -> Option<Finding> {
    let message = match (evidence.health.unindexed, evidence.health.stale) {
        (0, false) => return None,
        (0, true) => {
            "The index is stale: what has changed since it was built is missing from it.".to_owned()
        }
        (missing, _) => format!("The index lacks {}.", format::count(missing, "note")),
    };
    Some(finding("missing-from-index", message, "Rebuild the index.", &[], None))
}

pub fn benchmark_text(evidence: &Evidence<'_>) -> Option<Finding> {
    let message = format!(
        "The benchmark's own queries or reports are indexed as {}. They never count as relevant, but they take places.",
        format::count(evidence.benchmark_texts, "memory")
    );
    let remedy =
        "Delete them, and keep test sets and reports outside the folders that get indexed.";
    (evidence.benchmark_texts > 0)
        .then(|| finding("benchmark-text-indexed", message, remedy, &[], None))
}
