//! Two drills, fact by fact.

use serde::Serialize;

use super::record::{Drill, Kind, ScoredFact};
use crate::record::PairedChange;

#[derive(Serialize)]
pub struct Paired {
    pub before: String,
    pub after: String,
    #[serde(flatten)]
    pub change: PairedChange,
    pub kinds: Vec<PairedKind>,
}

/// Of the facts of one kind that both drills tested, how many passed in each.
#[derive(Serialize)]
pub struct PairedKind {
    pub kind: Kind,
    pub facts: usize,
    pub before: usize,
    pub after: usize,
}

fn tested_in_both<'a>(
    before: &'a Drill,
    after: &'a Drill,
) -> Vec<(&'a ScoredFact, &'a ScoredFact)> {
    let pairs = before.facts.iter().zip(&after.facts);
    pairs.filter(|(old, new)| old.kind == new.kind && old.is_tested() && new.is_tested()).collect()
}

pub fn why_incomparable(before: &Drill, after: &Drill) -> Option<String> {
    tested_in_both(before, after).is_empty().then(|| "they tested no fact in common".to_owned())
}

pub fn pair(before: &Drill, after: &Drill) -> Paired {
    let pairs = tested_in_both(before, after);
    let of_kind = |kind: Kind| {
        let own = pairs.iter().filter(|pair| pair.0.kind == kind);
        PairedKind {
            kind,
            facts: own.clone().count(),
            before: own.clone().filter(|pair| pair.0.has_passed()).count(),
            after: own.filter(|pair| pair.1.has_passed()).count(),
        }
    };
    Paired {
        before: before.header.id.clone(),
        after: after.header.id.clone(),
        change: PairedChange::of(
            pairs.iter().map(|(old, new)| (old.has_passed(), new.has_passed())),
        ),
        kinds: Kind::ALL.into_iter().map(of_kind).filter(|kind| kind.facts > 0).collect(),
    }
}
