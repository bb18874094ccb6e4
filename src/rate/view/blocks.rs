//! What pages are made of. The template knows only these, and escapes every text in them.

use anyhow::Result;
use jiff::Timestamp;
use minijinja::value::Serde;
use serde::Serialize;

use crate::stats;
use crate::stats::Estimate;
use crate::view::{change, estimate};

#[derive(Serialize)]
pub struct Page {
    pub title: String,
    pub subtitle: String,
    pub blocks: Vec<Block>,
}

#[derive(Serialize)]
#[serde(tag = "kind", rename_all = "lowercase")]
pub enum Block {
    Heading { text: String, hint: String },
    Lead { text: String },
    List { items: Vec<String> },
    Intervals { ticks: [String; 3], is_centred: bool, rows: Vec<Bar> },
    Table { header: Vec<String>, rows: Vec<Vec<String>>, folded_as: Option<String> },
    Grid { columns: Vec<String>, rows: Vec<(String, Vec<Option<Cell>>)> },
    Trend { points: Vec<Point>, first: String, last: String },
    Findings { items: Vec<Advice> },
}

/// Positions are percentages of the axis.
#[derive(Serialize)]
pub struct Bar {
    label: String,
    note: String,
    value: String,
    is_baseline: bool,
    low: f64,
    mean: f64,
    high: f64,
}

pub struct Measured<'a> {
    pub label: &'a str,
    pub note: String,
    pub estimate: Estimate,
    pub is_baseline: bool,
}

#[derive(Serialize)]
pub struct Cell {
    pub value: String,
    pub note: String,
    pub percent: f64,
}

#[derive(Serialize)]
pub struct Point {
    x: f64,
    y: f64,
    top: f64,
    bottom: f64,
    title: String,
}

#[derive(Serialize)]
pub struct Advice {
    pub code: String,
    pub message: String,
    pub evidence: String,
    pub remedy: String,
}

/// The low end, the mean and the high end, as percentages of an axis from `from` to `to`.
fn positions(estimate: &Estimate, from: f64, to: f64) -> [f64; 3] {
    let (low, high) = estimate.interval().unwrap_or((estimate.mean, estimate.mean));
    [low, estimate.mean, high].map(|value| stats::round((value - from) / (to - from) * 100.0, 1))
}

fn bars<'a>(
    rows: impl IntoIterator<Item = Measured<'a>>,
    from: f64,
    to: f64,
    describe: fn(&Estimate) -> String,
) -> Vec<Bar> {
    let bar = |row: Measured<'_>| {
        let [low, mean, high] = positions(&row.estimate, from, to);
        Bar {
            label: row.label.to_owned(),
            note: row.note,
            value: describe(&row.estimate),
            is_baseline: row.is_baseline,
            low,
            mean,
            high,
        }
    };
    rows.into_iter().map(bar).collect()
}

impl Block {
    pub fn heading(text: &str, hint: &str) -> Self {
        Self::Heading { text: text.to_owned(), hint: hint.to_owned() }
    }

    pub fn table(header: &[&str], rows: Vec<Vec<String>>, folded_as: Option<String>) -> Self {
        Self::Table {
            header: header.iter().map(|&name| name.to_owned()).collect(),
            rows,
            folded_as,
        }
    }

    pub fn scores<'a>(rows: impl IntoIterator<Item = Measured<'a>>) -> Self {
        Self::Intervals {
            ticks: ["0", "0.5", "1"].map(str::to_owned),
            is_centred: false,
            rows: bars(rows, 0.0, 1.0, estimate),
        }
    }

    pub fn differences(rows: Vec<Measured<'_>>) -> Self {
        let ends = rows
            .iter()
            .flat_map(|row| [row.estimate.low, row.estimate.high, Some(row.estimate.mean)])
            .flatten();
        let reach = (ends.fold(0.1, |reach: f64, end| reach.max(end.abs())) * 10.0).ceil() / 10.0;
        let ticks = [format!("-{reach:.1} worse"), "0".to_owned(), format!("better +{reach:.1}")];
        Self::Intervals { ticks, is_centred: true, rows: bars(rows, -reach, reach, change) }
    }

    /// Runs are evenly spaced, oldest first, since many may fall on one day.
    pub fn trend(runs: &[(Timestamp, Estimate)]) -> Self {
        let point = |(index, (time, value)): (usize, &(Timestamp, Estimate))| {
            let [bottom, y, top] = positions(value, 1.0, 0.0);
            let x = stats::round((index as f64 + 0.5) / runs.len() as f64 * 100.0, 1);
            Point {
                x,
                y,
                top,
                bottom,
                title: format!("{}: {}", crate::view::time(*time), estimate(value)),
            }
        };
        let end = |run: Option<&(Timestamp, Estimate)>| {
            run.map(|(time, value)| format!("{}: {:.2}", time.strftime("%Y-%m-%d"), value.mean))
                .unwrap_or_default()
        };
        Self::Trend {
            points: runs.iter().enumerate().map(point).collect(),
            first: end(runs.first()),
            last: end(runs.last()),
        }
    }
}

impl Page {
    pub fn render(&self) -> Result<String> {
        let mut templates = minijinja::Environment::new();
        // The name's ending is what switches HTML escaping on.
        templates.add_template("page.html", include_str!("page.html"))?;
        templates.add_template("page.css", include_str!("page.css"))?;
        let page = templates.get_template("page.html")?.render(Serde(self))?;
        // Escaping leaves control characters and direction overrides as they are.
        Ok(page.replace(|c| c != '\n' && crate::text::format::is_invisible(c), "\u{fffd}"))
    }
}
