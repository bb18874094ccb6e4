//! Each finding on a run where it must fire and on one where it must not.

use super::*;
use crate::rate::example;
use crate::rate::record::Mark;

const GOOD: [(u32, u8); 2] = [(0, 5), (1, 4)];
const POOR: [(u32, u8); 2] = [(8, 1), (9, 1)];

/// Twelve queries on which each arm always returns the same list.
fn run(arms: &[(&str, &[(u32, u8)])]) -> Run {
    example::run(&arms.iter().map(|arm| arm.0).collect::<Vec<_>>(), 12, |_| {
        arms.iter().map(|arm| arm.1.to_vec()).collect()
    })
}

fn outcome(run: Run) -> Outcome {
    Outcome { run, health: IndexHealth::default(), benchmark_texts: 0, never_written: Vec::new() }
}

fn healthy() -> Outcome {
    outcome(run(&[
        ("configured", &GOOD),
        ("no-decay", &GOOD[..1]),
        ("no-threshold", &GOOD[1..]),
        ("keyword-only", &GOOD[..1]),
        ("bm25", &POOR),
    ]))
}

fn codes(outcome: &Outcome, previous: Option<&Run>) -> Vec<String> {
    find(outcome, previous, |_| None).into_iter().map(|finding| finding.code).collect()
}

#[track_caller]
fn assert_fires(outcome: &Outcome, code: &str) -> Finding {
    let found = find(outcome, None, |_| None).into_iter().find(|finding| finding.code == code);
    found.unwrap_or_else(|| panic!("no {code} in {:?}", codes(outcome, None)))
}

#[test]
fn a_healthy_run_has_no_findings_at_all() {
    assert_eq!(codes(&healthy(), Some(&healthy().run)), [""; 0]);
}

#[test]
fn an_arm_that_recovers_answers_names_what_lost_them() {
    for (arm, code) in [
        ("no-decay", "recency-decay"),
        ("no-recency", "recency-decay"),
        ("no-threshold", "score-threshold"),
        ("vector-only", "better-arm"),
        ("bm25", "no-better-than-bm25"),
    ] {
        let finding = assert_fires(&outcome(run(&[("configured", &POOR), (arm, &GOOD)])), code);
        assert_eq!((finding.cost, finding.queries.len()), (Some(1.0), 12), "{code}");
    }
}

#[test]
fn decay_that_wins_more_than_it_loses_is_left_alone() {
    let lists = |query| {
        if query == 0 {
            vec![POOR.to_vec(), GOOD.to_vec()]
        } else {
            vec![GOOD.to_vec(), POOR.to_vec()]
        }
    };
    assert_eq!(
        codes(&outcome(example::run(&["configured", "no-decay"], 12, lists)), None),
        [""; 0]
    );
}

#[test]
fn an_empty_keyword_search_matters_only_if_keywords_would_have_helped() {
    assert_fires(
        &outcome(run(&[("configured", &POOR), ("keyword-only", &[]), ("bm25", &GOOD)])),
        "keyword-search-empty",
    );
    assert_eq!(
        codes(
            &outcome(run(&[("configured", &GOOD), ("keyword-only", &[]), ("bm25", &POOR)])),
            None
        ),
        [""; 0]
    );
}

#[test]
fn crowding_costs_what_the_freed_places_would_gain() {
    for (mark, code) in [(Mark::Summary, "crowding-summaries"), (Mark::Copy, "crowding-reports")] {
        let mut crowded = run(&[("configured", &[(8, 1)]), ("bm25", &[(0, 5)])]);
        crowded.queries.iter_mut().take(3).for_each(|query| query.pool[1].mark = Some(mark));
        assert_eq!(assert_fires(&outcome(crowded.clone()), code).cost, Some(0.25));
        crowded.queries.iter_mut().skip(1).for_each(|query| query.pool[1].mark = None);
        assert!(!codes(&outcome(crowded), None).contains(&code.to_owned()));
    }
}

#[test]
fn faults_of_the_index_are_reported() {
    let with = |health: IndexHealth| codes(&Outcome { health, ..healthy() }, None);
    assert_eq!(with(IndexHealth { unembedded: 3, ..IndexHealth::default() }), ["missing-vectors"]);
    assert_eq!(
        with(IndexHealth { unindexed: 3, ..IndexHealth::default() }),
        ["missing-from-index"]
    );
    assert_eq!(with(IndexHealth { stale: true, ..IndexHealth::default() }), ["missing-from-index"]);
    assert_eq!(
        codes(&Outcome { benchmark_texts: 1, ..healthy() }, None),
        ["benchmark-text-indexed"]
    );
}

#[test]
fn topics_not_held_are_told_from_topics_not_found() {
    assert_eq!(
        codes(&outcome(run(&[("configured", &POOR), ("random", &POOR[..1])])), None),
        ["topics-not-held"]
    );
    assert_eq!(
        codes(&outcome(run(&[("configured", &POOR), ("random", &GOOD)])), None),
        ["topics-not-found"]
    );
    assert_eq!(codes(&outcome(run(&[("configured", &POOR)])), None), [""; 0]);
}

#[test]
fn an_ablation_with_identical_lists_is_inert() {
    assert_eq!(
        codes(&outcome(run(&[("configured", &GOOD), ("no-mmr", &GOOD)])), None),
        ["inert-ablation"]
    );
}

#[test]
fn a_fall_in_quality_is_measured_against_the_previous_run() {
    let previous = run(&[("configured", &GOOD)]);
    let now = outcome(run(&[("configured", &GOOD[1..])]));
    assert_eq!(codes(&now, Some(&previous)), ["quality-fell"]);
}

#[test]
fn the_systems_own_remedy_replaces_the_general_one() {
    let findings = find(&Outcome { benchmark_texts: 1, ..healthy() }, None, |code| {
        Some(format!("mend {code}"))
    });
    assert_eq!(findings[0].remedy, "mend benchmark-text-indexed");
}
