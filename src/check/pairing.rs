//! Compares two checks, or two variants, on the questions that they share.

use std::collections::HashMap;

use jiff::Timestamp;
use serde::Serialize;

use super::record::{Check, Item};
use crate::record::Verdict;
use crate::record::answers::PairedAnswers;
use crate::record::{ChangedSetting, PairedChange, Share, answers};

#[derive(Serialize)]
pub struct CheckComparison {
    pub before: Side,
    pub after: Side,
    /// How many they share.
    pub questions: usize,
    pub gained: Vec<Moved>,
    pub lost: Vec<Moved>,
    pub p_value: f64,
    pub verdict: Verdict,
    /// Whether it is worse, but no worse with decay off.
    pub explained_by_ageing: bool,
    pub settings_changed: Vec<ChangedSetting>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub answers: Option<PairedAnswers>,
}

#[derive(Serialize)]
pub struct Side {
    pub run_id: String,
    pub time: Timestamp,
    pub system: String,
    /// Of the shared questions.
    pub found: Share,
    pub shown_chars: f64,
}

#[derive(Serialize)]
pub struct Moved {
    pub id: String,
}

pub fn pairs<'a>(before: &'a Check, after: &'a Check) -> Vec<(&'a Item, &'a Item)> {
    let mut earlier: HashMap<_, _> = before.items.iter().map(|item| (&item.key, item)).collect();
    after.items.iter().filter_map(|item| Some((earlier.remove(&item.key)?, item))).collect()
}

pub fn why_incomparable(before: &Check, after: &Check) -> Option<String> {
    let sources = [before.source, after.source].map(|source| source.words());
    before.header.store.other_key(&after.header.store).or_else(|| {
        let why = format!(
            "they share no question ({}). Check again with the same ones",
            sources.join(", then ")
        );
        pairs(before, after).is_empty().then_some(why)
    })
}

pub fn compare(before: &Check, after: &Check) -> CheckComparison {
    let pairs = pairs(before, after);
    let shift = PairedChange::of(pairs.iter().map(|(old, new)| (old.is_found(), new.is_found())));
    let ageless: Option<Vec<_>> =
        pairs.iter().map(|(old, new)| old.is_found_ageless.zip(new.is_found_ageless)).collect();
    let moved = |to: bool| {
        let moved = pairs.iter().filter(|(old, new)| old.is_found() != to && new.is_found() == to);
        moved.map(|(_, new)| Moved { id: new.id.clone() }).collect()
    };
    let side = |check: &Check, found| Side {
        run_id: check.header.id.clone(),
        time: check.header.time,
        system: check.system.clone(),
        found,
        shown_chars: check.shown_chars,
    };
    let settings_changed = after.header.settings.changed_since(&before.header.settings);
    let has_aged = pairs.iter().any(|(old, new)| new.age_days > old.age_days);
    CheckComparison {
        before: side(before, Share::of(pairs.iter().map(|pair| pair.0.is_found()))),
        after: side(after, Share::of(pairs.iter().map(|pair| pair.1.is_found()))),
        questions: pairs.len(),
        gained: moved(true),
        lost: moved(false),
        p_value: shift.p_value,
        verdict: shift.verdict,
        explained_by_ageing: shift.verdict == Verdict::Worse
            && has_aged
            && ageless.is_some_and(|ageless| PairedChange::of(ageless).verdict != Verdict::Worse),
        settings_changed,
        answers: answers::pair(before.header.answers.as_ref(), after.header.answers.as_ref()),
    }
}
