//! The blocks that show numbers. The page draws them, and the terminal prints them as text.

use serde::Serialize;

use super::{change, estimate};
use crate::stats::{self, Estimate};

/// "`count` of `of`".
#[derive(Serialize)]
pub struct Bar {
    pub label: String,
    pub count: usize,
    pub of: usize,
}

impl Bar {
    pub fn new(label: impl Into<String>, count: usize, of: usize) -> Self {
        Self { label: label.into(), count, of }
    }

    /// How many of `cells` to fill: none only for none, and all only for all.
    pub(super) fn filled(&self, cells: usize) -> usize {
        let nearest = (self.count * cells + self.of / 2) / self.of.max(1);
        nearest.min(cells - usize::from(self.count < self.of)).max(usize::from(self.count > 0))
    }
}

/// One row of [`Intervals`].
pub struct Interval {
    pub label: String,
    pub note: String,
    pub estimate: Estimate,
    pub shape: Shape,
}

#[derive(Clone, Copy, PartialEq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Shape {
    Dot,
    /// A baseline.
    Hollow,
    /// What the rows above it come to together.
    Diamond,
}

impl Interval {
    pub fn new(label: impl Into<String>, note: impl Into<String>, estimate: Estimate) -> Self {
        Self { label: label.into(), note: note.into(), estimate, shape: Shape::Dot }
    }
}

/// Means with their intervals on one axis: a forest plot.
#[derive(Serialize)]
pub struct Intervals {
    /// Of the terminal's table: over the labels, the values and the notes.
    pub(super) header: [String; 3],
    ticks: [String; 3],
    is_centred: bool,
    pub(super) rows: Vec<PlacedInterval>,
}

#[derive(Serialize)]
pub(super) struct PlacedInterval {
    pub label: String,
    pub note: String,
    pub value: String,
    shape: Shape,
    at: Place,
}

/// Percentages of an axis.
#[derive(Serialize)]
struct Place {
    low: f64,
    mean: f64,
    high: f64,
}

impl Place {
    fn of(estimate: &Estimate, from: f64, to: f64) -> Self {
        let (low, high) = estimate.interval().unwrap_or((estimate.mean, estimate.mean));
        let percent = |value: f64| stats::round((value - from) / (to - from) * 100.0, 1);
        Self { low: percent(low), mean: percent(estimate.mean), high: percent(high) }
    }
}

impl Interval {
    fn placed(self, from: f64, to: f64, describe: fn(&Estimate) -> String) -> PlacedInterval {
        let Self { label, note, estimate, shape } = self;
        let at = Place::of(&estimate, from, to);
        PlacedInterval { label, note, value: describe(&estimate), shape, at }
    }
}

impl Intervals {
    /// On an axis from 0 to 1.
    pub fn scores(header: [&str; 3], rows: impl IntoIterator<Item = Interval>) -> Self {
        Self {
            header: header.map(str::to_owned),
            ticks: ["0", "0.5", "1"].map(str::to_owned),
            is_centred: false,
            rows: rows.into_iter().map(|row| row.placed(0.0, 1.0, estimate)).collect(),
        }
    }

    /// On an axis with 0 in the middle, wide enough for every row.
    pub fn differences(header: [&str; 3], rows: impl IntoIterator<Item = Interval>) -> Self {
        let rows: Vec<_> = rows.into_iter().collect();
        let ends = rows.iter().flat_map(|row| {
            [row.estimate.low, row.estimate.high, Some(row.estimate.mean)].into_iter().flatten()
        });
        let reach = (ends.fold(0.1, |reach: f64, end| reach.max(end.abs())) * 10.0).ceil() / 10.0;
        Self {
            header: header.map(str::to_owned),
            ticks: [format!("-{reach:.1} worse"), "0".to_owned(), format!("better +{reach:.1}")],
            is_centred: true,
            rows: rows.into_iter().map(|row| row.placed(-reach, reach, change)).collect(),
        }
    }
}

/// Lines of values from 0 to 1, over evenly spaced steps.
#[derive(Serialize)]
pub struct Chart {
    /// What the values are.
    pub(super) measure: String,
    pub(super) steps: Vec<String>,
    pub(super) lines: Vec<Line>,
}

#[derive(Serialize)]
pub(super) struct Line {
    pub name: String,
    pub points: Vec<Option<Point>>,
}

#[derive(Serialize)]
pub(super) struct Point {
    pub value: String,
    /// Down from the top.
    at: Place,
}

impl Chart {
    pub fn new(measure: &str, steps: impl IntoIterator<Item = String>) -> Self {
        Self { measure: measure.to_owned(), steps: steps.into_iter().collect(), lines: Vec::new() }
    }

    /// `values` has one entry for each step.
    pub fn line(mut self, name: &str, values: impl IntoIterator<Item = Option<Estimate>>) -> Self {
        let point = |value| Point { value: estimate(&value), at: Place::of(&value, 1.0, 0.0) };
        let points = values.into_iter().map(|value| value.map(point)).collect();
        self.lines.push(Line { name: name.to_owned(), points });
        self
    }
}
