//! Each verdict and cause, on a system in memory.

use super::record::{Cause, Source};
use super::*;
use crate::privacy::QueryText;
use crate::questions::{Query, TestSet};
use crate::store::Origin;
use crate::store::fake::Fake;

fn query(text: &str, expect: &str, stale: &str) -> Query {
    let texts = |text: &str| Vec::from_iter((!text.is_empty()).then(|| MemoryText::new(text)));
    Query {
        text: QueryText::private(text),
        expect: texts(expect),
        stale: texts(stale),
        ..Query::default()
    }
}

pub fn check(mut system: Fake, queries: &[Query]) -> CheckOutcome {
    let (resources, _home) = Resources::temporary();
    let checker = Checker { resources: &resources, place: &StoreLocation::new("fake", "") };
    let testset = (!queries.is_empty()).then(|| {
        let mut testset = TestSet::standard();
        testset.queries = queries.to_vec();
        testset
    });
    let prepared = checker.prepare(&mut system, testset, false, None).unwrap();
    checker.check(&mut system, prepared, true).unwrap()
}

fn causes(system: Fake) -> Vec<Cause> {
    check(system, &[query("gateway port", "8443", "")]).record.items.remove(0).causes
}

/// The answer, below so many memories that match the query better.
fn behind(others: usize) -> Fake {
    Fake::of(&[vec!["gateway port closed"; others], vec!["the port is 8443"]].concat())
}

#[test]
fn an_answer_counts_only_if_it_is_shown() {
    assert_eq!(causes(behind(4)), []);
    assert_eq!(causes(Fake { cut: 15, ..behind(4) }), [Cause::CutOff]);
    assert_eq!(causes(Fake::of(&["gateway port closed"])), [Cause::NotInNotes]);
}

#[test]
fn a_low_rank_is_too_few_results_up_to_the_twentieth() {
    assert_eq!(
        [5, 19, 20].map(|others| causes(behind(others))[0]),
        [Cause::TooFewResults, Cause::TooFewResults, Cause::RankedLow]
    );
}

#[test]
fn the_first_cause_that_holds_is_the_one_and_the_rest_are_kept() {
    let dropped = ("configured", (|_, _| 0.0) as fn(&Memory, f64) -> f64);
    let with = |arms: &[&'static str]| {
        let mut system = Fake { arms: vec![dropped], ..behind(0) };
        system.arms.extend(arms.iter().map(|&name| (name, behind(0).arms[0].1)));
        causes(system)
    };
    assert_eq!(with(&["no-threshold", "no-decay"]), [Cause::RecencyDecay, Cause::ScoreThreshold]);
    assert_eq!(with(&["no-threshold"]), [Cause::ScoreThreshold]);
    assert_eq!(with(&[]), [Cause::RankedLow]);
}

#[test]
fn what_crowds_a_note_out_is_named() {
    let mut system = behind(30);
    system.memories[..30].iter_mut().for_each(|memory| memory.origin = Origin::Conversation);
    let checked = check(system, &[query("gateway port", "8443", "")]);
    assert_eq!(checked.record.items[0].causes, [Cause::CrowdedOut]);
    assert_eq!(
        checked.summary().items.remove(0).miss.unwrap().detail.unwrap(),
        "its place went to conversations"
    );
}

#[test]
fn a_stale_text_counts_ahead_of_the_answer_and_an_erased_one_apart() {
    let system = Fake::of(&["gateway port 8080", "port 8443", "alarm code 1234", "the old Volvo"]);
    let queries = [
        query("gateway port", "8443", "8080"),
        query("port 8443", "8443", "8080"),
        query("alarm", "", "1234"),
        query("car", "", "Volvo"),
        query("car", "", "Saab"),
    ];
    let record = check(system, &queries).record;
    let stale: Vec<_> =
        record.stale.iter().map(|item| (item.shown, item.remains_in.is_some())).collect();
    assert_eq!(stale, [(true, false), (false, false), (true, true), (false, true), (false, false)]);
    assert_eq!(record.items.len(), 2);
}

#[test]
fn own_words_are_split_by_age_and_leave_no_text_in_the_record() {
    let mut system =
        Fake::of(&["The heron nests by the weir", "The otter lives under the bridge", "Tea"]);
    system.memories[0].created =
        Some(jiff::Timestamp::now() - jiff::SignedDuration::from_hours(8 * 24 + 1));
    let checked = check(system, &[]);
    let bands: Vec<_> = checked
        .summary()
        .tally
        .by_age
        .iter()
        .map(|group| (group.band.words(), group.found))
        .collect();
    assert_eq!(
        (checked.record.source, bands),
        (Source::OwnWords, vec![("8 to 30 days", 1), ("undated", 1)])
    );
    assert!(!serde_json::to_string(&checked.record).unwrap().contains("heron"));
    assert!(check(Fake::of(&[]), &[]).record.items.is_empty());
}

#[test]
fn a_logged_question_voids_its_line_and_not_its_note() {
    let note = "- Asked \"Which port does the gateway use?\" (net.md): not found, expected 8443\n\
                - The shed key hangs behind the clock";
    let queries = [
        query("Which port does the gateway use?", "8443", ""),
        query("Where is the shed key?", "behind the clock", ""),
    ];
    let items = check(Fake::of(&[note]), &queries).record.items;
    assert_eq!((&items[0].causes[..], items[1].rank), (&[Cause::NotInNotes][..], Some(1)));
}
