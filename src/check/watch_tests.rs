//! The watch over simulated stores, with one check a day.

use jiff::{SignedDuration, Timestamp};
use rand::RngExt;
use rand::seq::IndexedMutRandom;
use serde_json::json;

use super::*;
use crate::record::Setting;
use crate::stats;
use crate::store::fake::Fake;

const HALF_LIFE: &str = "temporalDecay.halfLifeDays";
const ASKED: usize = 150;
/// How often a check misses an answer for no lasting reason, as when a new note outranks it.
const FLICKER: f64 = 0.02;

struct Fact {
    id: String,
    /// The day of its note. An undated fact never fades.
    written: Option<i64>,
    /// The age at which its score falls under the minimum.
    fades_at: i64,
    is_hidden: bool,
}

struct Store {
    facts: Vec<Fact>,
    /// Newest first.
    earlier: Vec<Check>,
    /// What each check starts from.
    blank: Check,
    flicker: f64,
    rng: rand_xoshiro::Xoshiro256PlusPlus,
}

impl Store {
    /// It has a fact for each of the last `facts` days.
    fn new(seed: u64, source: Source, facts: i64) -> Self {
        let mut blank = crate::check::tests::check(Fake::of(&[]), &[]).record;
        blank.source = source;
        blank.header.settings.0.insert(HALF_LIFE.to_owned(), Setting::Number(30.into()));
        let rng = rand::SeedableRng::seed_from_u64(seed);
        let mut store = Self { facts: Vec::new(), earlier: Vec::new(), blank, flicker: 0.0, rng };
        (0..facts).for_each(|age| store.write(Some(-age)));
        store
    }

    /// Scores from 0.5 to 1 that halve in 30 days fall under 0.35 after 15 to 45 days.
    fn write(&mut self, written: Option<i64>) {
        let (id, fades_at) = (self.new_id(), self.rng.random_range(15..=45));
        self.facts.push(Fact { id, written, fades_at, is_hidden: false });
    }

    fn new_id(&mut self) -> String {
        format!("{:08x}", self.rng.random::<u32>())
    }

    fn without_fading(mut self) -> Self {
        self.facts.iter_mut().for_each(|fact| fact.fades_at = i64::MAX);
        self
    }

    fn check(&mut self, day: i64, is_accepted: bool) -> Vec<String> {
        self.facts.sort_by(|a, b| a.id.cmp(&b.id));
        let item = |fact: &Fact| {
            let age = fact.written.map(|written| day - written);
            let is_found_ageless = !fact.is_hidden && !self.rng.random_bool(self.flicker);
            let is_found = is_found_ageless && age.is_none_or(|age| age < fact.fades_at);
            Item {
                id: fact.id.clone(),
                key: serde_json::from_value(json!(fact.id)).unwrap(),
                age_days: age.map(|age| age as u32),
                rank: is_found.then_some(1),
                in_prompt: false,
                is_found_ageless: Some(is_found_ageless),
                causes: Vec::new(),
            }
        };
        self.blank.header.time = Timestamp::UNIX_EPOCH + SignedDuration::from_hours(24 * day);
        let check = Check {
            items: self.facts.iter().take(ASKED).map(item).collect(),
            fact_count: Some(self.facts.len()),
            is_accepted,
            ..self.blank.clone()
        };
        let ids = self.facts.iter().map(|fact| fact.id.clone()).collect();
        let alarms = alarms(&self.earlier, &check, Some(&ids), &[]);
        self.earlier.insert(0, check);
        alarms
    }
}

/// The days with an alarm, in a year in which the owner notes up to six facts a day, a tenth of
/// them undated, rewrites one line a day and deletes one a week. Forty fixed questions stay as
/// they are and only age, but for the quarter that is undated.
fn false_alarms(seed: u64) -> usize {
    let source = [Source::OwnWords, Source::Saved][seed as usize / 2 % 2];
    let mut store = Store::new(seed, source, if source == Source::Saved { 30 } else { 90 });
    (0..10).for_each(|_| store.write(None));
    store.flicker = FLICKER;
    store.check(0, seed.is_multiple_of(2));
    let has_alarm = |&day: &i64| {
        if source == Source::OwnWords {
            for _ in 0..store.rng.random_range(0..=6) {
                let is_dated = store.rng.random_bool(0.9);
                store.write(is_dated.then_some(day));
            }
            let id = store.new_id();
            store.facts.choose_mut(&mut store.rng).unwrap().id = id;
            if day % 7 == 0 {
                store.facts.remove(store.rng.random_range(0..store.facts.len()));
            }
        }
        !store.check(day, false).is_empty()
    };
    (1..=365).filter(has_alarm).count()
}

#[test]
fn a_sound_store_raises_no_alarm_through_a_year_of_ageing_and_editing() {
    assert_eq!((0..4).map(false_alarms).collect::<Vec<_>>(), [0; 4]);
}

#[test]
#[ignore = "measures the rate that the manual gives"]
fn false_alarms_in_forty_simulated_years() {
    let days: Vec<usize> = (100..140).map(false_alarms).collect();
    println!("days with an alarm, of 365 in each year: {days:?}");
    assert!(stats::mean(days.iter().map(|&days| days as f64)) < 1.0);
}

#[test]
fn a_slow_fall_from_40_to_0_is_reported_from_the_sixth_loss_on() {
    for (seed, days_a_loss) in (0..8).zip([1, 7].into_iter().cycle()) {
        let source = [Source::OwnWords, Source::Testset][seed as usize / 4];
        let mut store = Store::new(seed, source, 40).without_fading();
        store.check(0, seed / 2 % 2 == 0);
        for lost in 1..=40 {
            store.facts[lost - 1].is_hidden = true;
            let alarms = store.check(lost as i64 * days_a_loss, false);
            assert_eq!(alarms.len(), usize::from(lost >= 6), "{seed}: {lost} lost");
        }
    }
}

#[test]
fn notes_that_are_deleted_one_a_day_are_reported_from_the_sixth_on() {
    let mut store = Store::new(1, Source::OwnWords, 40).without_fading();
    store.check(0, false);
    for day in 1..=40 {
        store.facts.pop();
        assert_eq!(store.check(day, false).len(), usize::from(day >= 6), "{day}");
    }
}

#[test]
fn facts_that_are_newer_than_the_accepted_run_are_watched_too() {
    let mut store = Store::new(1, Source::OwnWords, 3);
    store.check(0, true);
    (0..30).for_each(|_| store.write(Some(100)));
    assert!(store.check(100, false).is_empty());
    store.facts.iter_mut().take(20).for_each(|fact| fact.is_hidden = true);
    assert!(store.check(101, false)[0].contains("got back 30 and now gets 1"));
}

#[test]
fn ageing_excuses_what_the_days_explain_and_nothing_after_a_change_of_settings() {
    for (days, half_life, is_excused) in [(1, 30, false), (20, 30, true), (20, 1, false)] {
        let mut store = Store::new(1, Source::Saved, 12).without_fading();
        store.write(None);
        store.check(0, true);
        store.facts.iter_mut().for_each(|fact| fact.fades_at = 0);
        store
            .blank
            .header
            .settings
            .0
            .insert(HALF_LIFE.to_owned(), Setting::Number(half_life.into()));
        assert_eq!(store.check(days, false).is_empty(), is_excused, "{days}, {half_life}");
    }
}

#[test]
fn a_change_of_method_raises_no_alarm_and_the_watch_goes_on_from_there() {
    let mut store = Store::new(1, Source::Saved, 40).without_fading();
    store.check(0, true);
    store.blank.method += 1;
    store.blank.header.findings.push(Finding::new("missing-from-index", "A fault.", "Mend it."));
    store.facts[..10].iter_mut().for_each(|fact| fact.is_hidden = true);
    assert_eq!([store.check(1, false).len(), store.check(2, false).len()], [0, 0]);
    store.facts[..20].iter_mut().for_each(|fact| fact.is_hidden = true);
    assert!(store.check(3, false)[0].contains("got back 30 and now gets 20"));
}

#[test]
fn a_new_fault_is_reported_until_it_is_accepted() {
    let mut store = Store::new(1, Source::Saved, 5);
    store.check(0, false);
    store.blank.header.findings.push(Finding::new("missing-from-index", "A fault.", "Mend it."));
    for is_accepted in [false, false, true] {
        assert_eq!(store.check(0, is_accepted), ["A fault. Mend it."]);
    }
    assert!(store.check(0, false).is_empty());
}

#[test]
fn a_prompt_file_may_be_edited_but_not_emptied_or_replaced() {
    let file = |ids: std::ops::Range<u8>| PromptFile {
        name: "MEMORY.md".to_owned(),
        facts: ids.len(),
        ids: ids.map(|id| format!("{id:02}")).collect(),
    };
    let mut store = Store::new(1, Source::OwnWords, 5);
    store.blank.prompt_files = vec![file(0..9)];
    store.check(0, true);
    for (today, is_loss) in [(2..11, false), (0..5, false), (0..4, true), (20..29, true)] {
        let alarms = alarms(&store.earlier, &store.earlier[0], None, &[file(today.clone())]);
        assert_eq!(alarms.len(), usize::from(is_loss), "{today:?}");
    }
    assert_eq!(
        alarms(&store.earlier, &store.earlier[0], None, &[]),
        ["MEMORY.md, which is in every prompt, has lost most of its 9 facts."]
    );
}
