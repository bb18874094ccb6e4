//! Compares two checks, or two variants, on the questions that they share.

use std::collections::HashMap;

use jiff::Timestamp;
use serde::Serialize;

use super::record::{Check, Item};
use super::summary::{Found, SEED};
use crate::record::answers::PairedAnswers;
use crate::record::difference::Verdict;
use crate::record::{ChangedSetting, answers};
use crate::stats::paired;

/// How one list of verdicts differs from another.
#[derive(Clone, Copy, Serialize)]
pub struct PairedChange {
    pub gained: usize,
    pub lost: usize,
    pub p_value: f64,
    pub verdict: Verdict,
    #[serde(skip)]
    is_gain: bool,
}

impl PairedChange {
    /// Of (before, after) for each question.
    pub fn of(pairs: impl IntoIterator<Item = (bool, bool)>) -> Self {
        let change = |(before, after): (bool, bool)| f64::from(after) - f64::from(before);
        Self::of_changes(&pairs.into_iter().map(change).collect::<Vec<_>>())
    }

    pub fn of_changes(changes: &[f64]) -> Self {
        let count = |sign: f64| changes.iter().filter(|&&change| change * sign > 0.0).count();
        let is_gain = changes.iter().sum::<f64>() > 0.0;
        let shift = Self {
            gained: count(1.0),
            lost: count(-1.0),
            p_value: 1.0,
            verdict: Verdict::Undetectable,
            is_gain,
        };
        shift.with_p_value(paired::p_value(changes, None, SEED))
    }

    pub fn with_p_value(self, p_value: f64) -> Self {
        let verdict = match p_value < paired::ALPHA {
            false => Verdict::Undetectable,
            true if self.is_gain => Verdict::Better,
            true => Verdict::Worse,
        };
        Self { p_value, verdict, ..self }
    }
}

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
    pub found: Found,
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
    before.store.other_key(&after.store).or_else(|| {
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
        run_id: check.id.clone(),
        time: check.time,
        system: check.system.clone(),
        found,
        shown_chars: check.shown_chars,
    };
    let settings_changed = after.settings.changed_since(&before.settings);
    let has_aged = pairs.iter().any(|(old, new)| new.age_days > old.age_days);
    CheckComparison {
        before: side(before, Found::of(pairs.iter().map(|pair| pair.0.is_found()))),
        after: side(after, Found::of(pairs.iter().map(|pair| pair.1.is_found()))),
        questions: pairs.len(),
        gained: moved(true),
        lost: moved(false),
        p_value: shift.p_value,
        verdict: shift.verdict,
        explained_by_ageing: shift.verdict == Verdict::Worse
            && has_aged
            && ageless.is_some_and(|ageless| PairedChange::of(ageless).verdict != Verdict::Worse),
        settings_changed,
        answers: answers::pair(before.answers.as_ref(), after.answers.as_ref()),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn six_losses_and_no_gain_are_the_fewest_that_count() {
        let shift = |lost: usize| {
            PairedChange::of(vec![(true, false); lost].into_iter().chain([(true, true)]))
        };
        assert_eq!((shift(5).p_value, shift(5).verdict), (2.0 / 32.0, Verdict::Undetectable));
        assert_eq!((shift(6).p_value, shift(6).verdict), (2.0 / 64.0, Verdict::Worse));
    }
}
