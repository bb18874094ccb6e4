//! What to do after a check: the store's faults and the causes of its misses, each with its remedy.

use super::record::{Cause, Item, Source};
use super::summary::count_causes;
use super::{CheckOutcome, Displacer};
use crate::metrics::ratio;
use crate::privacy;
use crate::record::{CROWDED, Finding, NO_REMEDY, codes};
use crate::text::format;

const CROWDS: [(Displacer, &str, &str); 3] = [
    (Displacer::Conversations, "crowding-conversations", "Past conversations"),
    (Displacer::Reports, "crowding-reports", "Consolidation reports (dreaming)"),
    (Displacer::Summaries, "crowding-summaries", "Summaries"),
];

/// The cause of the misses that a finding accounts for.
fn cause_of(code: &str) -> Option<Cause> {
    serde_json::from_value(codes::cause_explained_by(code).into()).ok()
}

fn crowds(checked: &CheckOutcome) -> Vec<Finding> {
    let exam = &checked.prepared.exam;
    let results: Vec<_> =
        checked.today.results.iter().flatten().map(|memory| Displacer::of(memory, exam)).collect();
    let finding = |(crowd, code, what): (Displacer, &str, &str)| {
        let share = ratio(
            results.iter().filter(|&&own| own == Some(crowd)).count() as f64,
            results.len() as f64,
        );
        let costs_answers =
            checked.diagnoses.iter().any(|diagnosis| diagnosis.crowds.contains(&crowd));
        let message = format!("{what} take {:.0}% of the places in search results.", share * 100.0);
        (costs_answers || share >= CROWDED && codes::is_fault(code))
            .then(|| Finding::new(code, message, NO_REMEDY))
    };
    let mut findings: Vec<Finding> = CROWDS.into_iter().filter_map(finding).collect();

    let notes = checked
        .prepared
        .library
        .notes
        .iter()
        .filter(|note| note.gap.is_none() && !exam.counts(&note.memory));
    let mut names: Vec<String> =
        notes.map(|note| privacy::redact_id(note.memory.note_name())).collect();
    names.dedup();
    names.truncate(3);
    if !names.is_empty() {
        findings.push(Finding {
            names: names.clone(),
            ..Finding::of_benchmark_text(&format::list(&names, "and"))
        });
    }
    findings
}

/// Ordered by the answers that each loses. `own_remedy` gives the measured system's for a code.
pub fn find(checked: &CheckOutcome, own_remedy: impl Fn(&str) -> Option<String>) -> Vec<Finding> {
    let items = &checked.record.items;
    let mut general: Vec<Finding> = checked.health.findings().chain(crowds(checked)).collect();
    let mut faults = checked.health.faults.clone();
    // The check has tested the vectors itself, where the system may only have suspected them.
    let vectors = Cause::VectorsMismatch;
    faults.retain(|fault| {
        fault.code != vectors.code()
            || fault.remedy == own_remedy(vectors.code()).unwrap_or_default()
    });
    if items.iter().all(Item::is_found) && checked.record.source != Source::OwnWords {
        faults.retain(|fault| fault.code != Cause::KeywordTokenizer.code());
    }
    let counts = count_causes(items);
    let causes = counts
        .iter()
        .map(|count| count.code)
        .chain((checked.mismatched_vectors > 0).then_some(vectors));
    for cause in causes {
        if faults.iter().chain(&general).all(|finding| cause_of(&finding.code) != Some(cause)) {
            general.push(Finding::new(cause.code(), cause.meaning(), NO_REMEDY));
        }
    }
    let with_own_remedy = |found: Finding| Finding {
        remedy: own_remedy(&found.code).unwrap_or(found.remedy),
        ..found
    };
    let mut findings: Vec<Finding> =
        faults.into_iter().chain(general.into_iter().map(with_own_remedy)).collect();
    for finding in &mut findings {
        let lost = items
            .iter()
            .filter(|item| item.cause().is_some() && item.cause() == cause_of(&finding.code));
        finding.queries = lost.map(|item| item.id.clone()).collect();
    }
    // With the wrong vectors, no other experiment means much.
    findings.sort_by_key(|finding| {
        (cause_of(&finding.code) != Some(vectors), std::cmp::Reverse(finding.queries.len()))
    });
    findings
}
