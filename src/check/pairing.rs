//! Compares two checks, or two variants, on the questions that they share.

use std::collections::HashMap;

use jiff::Timestamp;
use serde::Serialize;

use super::record::{Cause, Check, Item, Source};
use crate::record::Verdict;
use crate::record::answers::PairedAnswers;
use crate::record::{ChangedSetting, PairedChange, Setting, Settings, Share, answers};
use crate::stats::paired;

/// With fewer saved questions than this, own words say more about the store.
const ENOUGH_SAVED: usize = 30;
/// In days, for a system that fades its notes and does not say how fast.
const USUAL_HALF_LIFE: f64 = 30.0;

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
    /// Whether it is worse, but only by what the days that passed explain.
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

/// The source that leads, where so many questions of `source` were asked, and so many own words beside them.
pub fn leading(source: Source, asked: usize, own_words: usize) -> Source {
    if own_words > 0 && asked < ENOUGH_SAVED { Source::OwnWords } else { source }
}

/// Where the check's questions come from. The source that leads is first.
pub fn sources(check: &Check) -> Vec<Source> {
    match check.source {
        Source::Saved
            if leading(check.source, check.items.len(), check.own_words.len())
                == Source::OwnWords =>
        {
            vec![Source::OwnWords, Source::Saved]
        }
        Source::Saved => vec![Source::Saved, Source::OwnWords],
        source => vec![source],
    }
}

/// The shared questions, from the first of the later check's sources that has any.
fn pairs<'a>(before: &'a Check, after: &'a Check) -> Vec<(&'a Item, &'a Item)> {
    let mut earlier: HashMap<_, _> = before.all_items().map(|item| (&item.key, item)).collect();
    let of_source = |source| -> Vec<_> {
        let items = after.items_of(source).iter();
        items.filter_map(|item| Some((earlier.remove(&item.key)?, item))).collect()
    };
    sources(after).into_iter().map(of_source).find(|pairs| !pairs.is_empty()).unwrap_or_default()
}

pub fn days_between(before: &Check, after: &Check) -> f64 {
    after.header.time.duration_since(before.header.time).as_secs_f64().max(0.0) / 86_400.0
}

/// In days. None unless the settings say that notes fade.
fn half_life(settings: &Settings) -> Option<f64> {
    let setting = |end: &str| settings.0.iter().find(|(name, _)| name.ends_with(end));
    match (setting("halfLifeDays")?.1, setting("Decay.enabled")) {
        (_, Some((_, Setting::Switch(false)))) => None,
        (Setting::Number(days), _) => days.as_f64(),
        _ => None,
    }
}

/// Whether significantly more answers were lost than gained, once ageing has had its due.
///
/// Ageing is due nothing if a setting changed. Otherwise it excuses answers that would be found
/// without decay, and of those no more than can fade in the days that passed: answers fade out
/// over about one half-life, so half that time may take them all.
pub fn is_loss_beyond_ageing(pairs: &[(&Item, &Item)], before: &Check, after: &Check) -> bool {
    let half_life = half_life(&after.header.settings);
    let days_aged = |old: &Item, new: &Item| {
        old.age_days.zip(new.age_days).map_or(0, |(old, new)| new.saturating_sub(old))
    };
    let has_faded = |item: &Item| {
        let is_ranked_out = item.cause().is_none_or(|cause| cause >= Cause::RecencyDecay);
        item.causes.contains(&Cause::RecencyDecay)
            || item.is_found_ageless.unwrap_or(half_life.is_some() && is_ranked_out)
    };
    let (mut lost, mut gained, mut faded, mut could_fade) = (0, 0, 0, 0.0);
    for (old, new) in pairs {
        let (is_lost, days) = (old.is_found() && !new.is_found(), days_aged(old, new));
        lost += usize::from(is_lost);
        gained += usize::from(!old.is_found() && new.is_found());
        faded += usize::from(is_lost && days > 0 && has_faded(new));
        if old.is_found() {
            could_fade += (2.0 * f64::from(days) / half_life.unwrap_or(USUAL_HALF_LIFE)).min(1.0);
        }
    }
    if after.header.settings.changed_since(&before.header.settings).is_empty() {
        lost -= faded.min(could_fade.ceil() as usize);
    }
    let changes = || [vec![(true, false); lost], vec![(false, true); gained]].concat();
    lost >= gained + paired::MIN_CHANGED && PairedChange::of(changes()).verdict == Verdict::Worse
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
    CheckComparison {
        before: side(before, Share::of(pairs.iter().map(|pair| pair.0.is_found()))),
        after: side(after, Share::of(pairs.iter().map(|pair| pair.1.is_found()))),
        questions: pairs.len(),
        gained: moved(true),
        lost: moved(false),
        p_value: shift.p_value,
        verdict: shift.verdict,
        explained_by_ageing: shift.verdict == Verdict::Worse
            && !is_loss_beyond_ageing(&pairs, before, after),
        settings_changed,
        answers: answers::pair(before.header.answers.as_ref(), after.header.answers.as_ref()),
    }
}
