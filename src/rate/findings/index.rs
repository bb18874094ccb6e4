//! Faults of the index itself, which no ranking can make up for.

use super::{Evidence, NO_REMEDY};
use crate::record::Finding;
use crate::store::IndexHealth;
use crate::text::format;

pub fn of(health: &IndexHealth) -> impl Iterator<Item = Finding> {
    let vectors = (health.unembedded > 0).then(|| {
        let memories = format::count(health.unembedded, "memory");
        Finding::new(
            "missing-vectors",
            format!("There is no usable vector for {memories}, which only exact words can find."),
            NO_REMEDY,
        )
    });
    let entries = match (health.unindexed, health.stale) {
        (0, false) => None,
        (0, true) => Some(
            "The index is stale: what has changed since it was built is missing from it."
                .to_owned(),
        ),
        (missing, _) => Some(format!("The index lacks {}.", format::count(missing, "note"))),
    };
    vectors
        .into_iter()
        .chain(entries.map(|message| Finding::new("missing-from-index", message, NO_REMEDY)))
}

/// `what` names the notes, or counts them.
pub fn benchmark_file(what: &str) -> Finding {
    let message = format!(
        "The test questions themselves are indexed, in {what}. That earns no credit, but takes places."
    );
    Finding::new("benchmark-text-indexed", message, NO_REMEDY)
}

pub fn benchmark_text(evidence: &Evidence<'_>) -> Option<Finding> {
    (evidence.benchmark_texts > 0)
        .then(|| benchmark_file(&format::count(evidence.benchmark_texts, "memory")))
}
