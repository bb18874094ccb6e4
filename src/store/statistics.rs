//! The counting that every system's statistics share.

use std::collections::BTreeMap;

use anyhow::Result;
use jiff::Timestamp;
use jiff::civil::DateTime;
use jiff::tz::TimeZone;
use rusqlite::Connection;
use serde_json::{Map, Value, json};

use crate::stats;
use crate::storage::sqlite;

/// Reads the times that stores hold: RFC 3339, the same with a space or with no zone (UTC), a date, or epoch seconds.
pub fn instant(text: &str) -> Option<Timestamp> {
    let text = text.trim();
    // A store may have a time for each of a million memories, and a parse that fails is slow.
    let has_zone = text.get(10..).is_some_and(|time| time.contains(['Z', 'z', '+', '-']));
    if has_zone && let Ok(time) = text.parse() {
        return Some(time);
    }
    if let Some(number) = text.parse::<f64>().ok().filter(|&number| number > 1e8) {
        return Timestamp::from_second(
            (if number > 1e11 { number / 1000.0 } else { number }) as i64,
        )
        .ok();
    }
    TimeZone::UTC.to_timestamp(text.parse::<DateTime>().ok()?).ok()
}

pub struct Ages {
    now: Timestamp,
    counts: [u64; 7],
}

impl Ages {
    pub fn at(now: Timestamp) -> Self {
        Self { now, counts: [0; 7] }
    }

    pub fn add(&mut self, created: Option<Timestamp>) {
        let days =
            created.map(|created| (self.now.as_second() - created.as_second()) as f64 / 86_400.0);
        // More than a day in the future is a broken date, not a clock that runs ahead.
        let bucket =
            |days: f64| [1.0, 7.0, 30.0, 90.0].iter().filter(|&&bound| days >= bound).count();
        self.counts[days.filter(|&days| days > -1.0).map_or(5, bucket)] += 1;
    }

    /// For a note that is kept current, and so has no age.
    pub fn add_undated(&mut self) {
        self.counts[6] += 1;
    }

    pub fn distribution(&self) -> Value {
        let names = ["<1d", "1-7d", "7-30d", "30-90d", ">90d", "unknown", "undated"];
        (names.into_iter().zip(self.counts))
            .filter(|&(name, count)| count > 0 || !["unknown", "undated"].contains(&name))
            .map(|(name, count)| (name, json!(count)))
            .collect()
    }
}

/// Ten equal bins from the least value to the greatest, which the last one includes. Null if nothing has a value.
pub fn histogram(values: &[Option<f64>]) -> Value {
    const BINS: usize = 10;
    let known: Vec<f64> =
        values.iter().flatten().copied().filter(|value| value.abs() < 1e6).collect();
    let (Some(low), Some(high)) =
        (known.iter().copied().reduce(f64::min), known.iter().copied().reduce(f64::max))
    else {
        return Value::Null;
    };
    let bin = |range: String, count: usize| json!({"range": range, "count": count});
    let mut bins = vec![bin(format!("{low:.2}"), known.len())];
    if high > low {
        let step = (high - low) / BINS as f64;
        let mut counts = [0; BINS];
        // The small margin keeps a value that sits on an edge in the upper bin, whatever rounding did to it.
        known
            .iter()
            .for_each(|value| counts[(((value - low) / step + 1e-9) as usize).min(BINS - 1)] += 1);
        let edge = |index: usize| low + step * index as f64;
        bins = (0..BINS)
            .map(|index| bin(format!("{:.2}-{:.2}", edge(index), edge(index + 1)), counts[index]))
            .collect();
    }
    bins.extend(
        (known.len() < values.len()).then(|| bin("unknown".to_owned(), values.len() - known.len())),
    );
    bins.into()
}

#[derive(Default)]
pub struct Tally(BTreeMap<String, u64>);

impl Tally {
    pub fn add(&mut self, name: &str) {
        match self.0.get_mut(name) {
            Some(count) => *count += 1,
            None => drop(self.0.insert(name.to_owned(), 1)),
        }
    }

    /// Counts the values in the first column of `sql`'s rows. This is quicker than SQLite's `GROUP BY`, which sorts.
    pub fn of_column(connection: &Connection, sql: &str) -> Result<Self> {
        let mut tally = Self::default();
        sqlite::each_row(connection, sql, |row| {
            tally.add(&sqlite::text(row, 0));
            Ok(())
        })?;
        Ok(tally)
    }

    pub fn total(&self) -> u64 {
        self.0.values().sum()
    }

    pub fn distribution(&self) -> Value {
        self.0
            .iter()
            .map(|(name, &count)| (name.clone(), count.into()))
            .collect::<Map<_, _>>()
            .into()
    }
}

pub fn share(part: usize, whole: usize) -> Option<f64> {
    (whole > 0).then(|| stats::round(part as f64 / whole as f64, 3))
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    #[test]
    fn every_spelling_of_a_time_is_the_same_instant() {
        let spellings = [
            "2026-01-02T00:00:00Z",
            "2026-01-02 00:00:00",
            "2026-01-02T01:00:00+01:00",
            "2026-01-02",
            "1767312000",
            "1767312000000",
        ];
        assert_eq!(
            spellings.map(|text| instant(text).map(Timestamp::as_second)),
            [Some(1_767_312_000); 6]
        );
        assert_eq!(["", "yesterday", "2026-13-45", "inf"].map(instant), [None; 4]);
    }

    #[test]
    fn the_last_bin_includes_the_maximum() {
        let bins = histogram(&[Some(0.3), Some(1.0), Some(1.0), None]);
        assert_eq!(
            [&bins[0], &bins[9], &bins[10]],
            [
                &json!({"range": "0.30-0.37", "count": 1}),
                &json!({"range": "0.93-1.00", "count": 2}),
                &json!({"range": "unknown", "count": 1})
            ]
        );
    }

    proptest! {
        #![proptest_config(crate::seeded())]
        #[test]
        fn a_histogram_counts_every_value(mut values in prop::collection::vec(any::<Option<f64>>(), 0..50)) {
            values.push(Some(0.5));
            let total: u64 = histogram(&values).as_array().unwrap().iter().map(|bin| bin["count"].as_u64().unwrap()).sum();
            prop_assert_eq!(total, values.len() as u64);
        }
    }
}
