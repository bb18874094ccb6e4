//! What to do after a check: the store's faults and the causes of its misses, each with its remedy.

use super::record::{Cause, Item, Source};
use super::summary::Tally;
use super::{Asked, CheckOutcome, Displacer};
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

fn crowds(outcome: &CheckOutcome) -> Vec<Finding> {
    let displacers = |asked: Asked<'_>| -> Vec<_> {
        asked.results.iter().map(|memory| Displacer::of(memory, asked.set)).collect()
    };
    let results: Vec<_> = outcome.asked().flat_map(displacers).collect();
    let finding = |(crowd, code, what): (Displacer, &str, &str)| {
        let taken = results.iter().filter(|&&own| own == Some(crowd)).count();
        let share = ratio(taken as f64, results.len() as f64);
        let costs_answers = outcome.asked().any(|asked| asked.diagnosis.crowds.contains(&crowd));
        let message = format!("{what} take {:.0}% of the places in search results.", share * 100.0);
        (costs_answers || share >= CROWDED && codes::is_fault(code))
            .then(|| Finding::new(code, message, NO_REMEDY))
    };
    let mut findings: Vec<Finding> = CROWDS.into_iter().filter_map(finding).collect();

    let input = &outcome.input;
    let notes = input
        .contents
        .notes
        .iter()
        .filter(|note| note.gap.is_none() && !input.set.counts(&note.memory));
    let mut names: Vec<String> =
        notes.map(|note| privacy::redact_id(note.memory.note_name())).collect();
    names.dedup();
    names.truncate(3);
    if !names.is_empty() {
        let finding = Finding::of_benchmark_text(&format::list(&names, "and"));
        findings.push(Finding { names, ..finding });
    }
    findings
}

/// Faults that cost answers come first, then causes by the answers that each loses, then the other
/// faults. `own_remedy` gives the measured system's for a code.
pub fn find(outcome: &CheckOutcome, own_remedy: impl Fn(&str) -> Option<String>) -> Vec<Finding> {
    let (record, vectors) = (&outcome.record, Cause::VectorsMismatch);
    let mut general: Vec<Finding> = outcome.health.findings().chain(crowds(outcome)).collect();
    let mut faults = outcome.health.faults.clone();
    if record.all_items().all(Item::is_found) && record.source == Source::Testset {
        faults.retain(|fault| fault.code != Cause::KeywordTokenizer.code());
    }
    let causes = Tally::of(record.all_items()).causes.into_iter().map(|count| count.code);
    for cause in causes.chain(outcome.has_mismatched_vectors.then_some(vectors)) {
        let is_told =
            faults.iter().chain(&general).any(|finding| cause_of(&finding.code) == Some(cause));
        if !is_told && cause != Cause::SetUp {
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
        let is_explained =
            |asked: &Asked<'_>| match (asked.diagnosis.fault, asked.diagnosis.causes.first()) {
                (Some(fault), _) => fault == finding.code,
                (None, cause) => cause.is_some() && cause.copied() == cause_of(&finding.code),
            };
        let lost = outcome.asked().filter(is_explained);
        finding.queries = lost.map(|asked| privacy::redact_id(&asked.question.query.id)).collect();
    }
    // Until these are mended, no other experiment means much.
    let comes_first = |code: &str| codes::is_of_set_up(code) || cause_of(code) == Some(vectors);
    findings.sort_by_key(|finding| {
        (!comes_first(&finding.code), std::cmp::Reverse(finding.queries.len()))
    });
    findings
}
