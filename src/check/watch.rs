//! What has broken since the baseline. Mere ageing is no news.

use std::collections::HashSet;

use super::pairing as check_pairing;
use super::record::{Cause, Check};
use crate::record::Verdict;
use crate::record::codes;
use crate::stats::paired;
use crate::text::format;

/// Notes get edited, so a few facts go every day. This share of them is a loss.
const MANY_FACTS: f64 = 0.1;

/// A line for each thing. With own words, `facts` are the ids of all those that the notes hold now.
pub fn broken(
    baseline: Option<&Check>,
    check: &Check,
    facts: Option<&HashSet<String>>,
) -> Vec<String> {
    let was_known = |code: &str| {
        baseline.is_some_and(|baseline| {
            baseline.header.findings.iter().any(|finding| finding.code == code)
        })
    };
    let faults = check
        .header
        .findings
        .iter()
        .filter(|finding| codes::is_fault(&finding.code) && !was_known(&finding.code));
    let mut lines: Vec<String> =
        faults.map(|fault| format!("{} {}", fault.message, fault.remedy)).collect();
    let Some(baseline) =
        baseline.filter(|baseline| baseline.header.store.other_key(&check.header.store).is_none())
    else {
        return lines;
    };

    let since = check_pairing::compare(baseline, check);
    if since.verdict == Verdict::Worse && !since.explained_by_ageing {
        let (before, now) = (since.before.found.count, since.after.found.count);
        let changed: Vec<_> =
            since.settings_changed.iter().map(|change| change.key.as_str()).collect();
        let changed = if changed.is_empty() {
            String::new()
        } else {
            format!(" Settings that changed: {}.", changed.join(", "))
        };
        lines.insert(0, format!("Of {} answers, the agent got back {before} and now gets {now}. Ageing does not explain that.{changed}", since.questions));
    }
    let gone = match facts {
        Some(facts) => Some(baseline.items.iter().filter(|item| !facts.contains(&item.id)).count())
            .filter(|&gone| {
                gone >= paired::MIN_CHANGED.min(baseline.items.len())
                    && gone as f64 >= MANY_FACTS * baseline.items.len() as f64
            }),
        None => {
            let is_gone =
                |item: &crate::check::record::Item| item.cause() == Some(Cause::NotInNotes);
            Some(
                check_pairing::pairs(baseline, check)
                    .iter()
                    .filter(|(old, new)| !is_gone(old) && is_gone(new))
                    .count(),
            )
        }
    };
    lines.extend(gone.filter(|&gone| gone > 0).map(|gone| {
        format!("The notes no longer hold {} that they held.", format::count(gone, "answer"))
    }));
    lines
}
