//! An ablation that has no effect, and so says nothing about the part it switches off.

use super::{Evidence, finding};
use crate::rate::record::Kind;
use crate::record::Finding;
use crate::text::format;

/// With fewer queries, identical lists may be chance.
const ENOUGH_QUERIES: usize = 10;

pub fn ablation(evidence: &Evidence<'_>) -> Option<Finding> {
    let is_identical =
        |arm: &str| evidence.difference(arm).is_some_and(|difference| difference.changed == 0);
    let proven = evidence.health.inert_arms.iter().find(|(arm, _)| is_identical(arm));
    let ablations =
        evidence.run.arms.iter().skip(1).filter(|arm| !arm.baseline && is_identical(&arm.name));
    let identical: Vec<String> = ablations.map(|arm| format!("`{}`", arm.name)).collect();
    let queries = evidence.run.scored().len();
    let message = match proven {
        // A data set's scratch stores say nothing about what the user's store would do.
        _ if evidence.run.kind == Kind::Dataset => return None,
        Some((_, reason)) => reason.clone(),
        None if identical.is_empty() || queries < ENOUGH_QUERIES => return None,
        None => format!(
            "Switching to {} changed no list in {}: that has no effect here.",
            identical.join(" or "),
            format::count(queries, "query")
        ),
    };
    Some(finding(
        "inert-ablation",
        message,
        "There is nothing to mend: that part makes no difference here.",
        &[],
        Some(0.0),
    ))
}
