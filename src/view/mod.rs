//! One list of blocks, with a printer for the terminal and one for a page, and how numbers read.

mod document;
mod figures;
mod page;
pub mod screen;
#[cfg(test)]
mod tests;

use jiff::Timestamp;

use crate::record::Header;
use crate::stats::{self, Estimate};
use crate::text::format;
pub use document::Document;
pub use figures::{Bar, Chart, Interval, Intervals, Shape};

pub const HOW_INTERVALS_READ: &str = "The dot is the mean and the line its 95% interval.";

/// `0.52 (0.40-0.63)`, or the mean alone where there is no interval.
pub fn estimate(estimate: &Estimate) -> String {
    let mean = format!("{:.2}", without_negative_zero(estimate.mean));
    match estimate
        .interval()
        .map(|(low, high)| (without_negative_zero(low), without_negative_zero(high)))
    {
        Some((low, high)) if low < 0.0 => format!("{mean} ({low:.2} to {high:.2})"),
        Some((low, high)) => format!("{mean} ({low:.2}-{high:.2})"),
        None => mean,
    }
}

fn without_negative_zero(value: f64) -> f64 {
    if value.abs() < 0.005 { 0.0 } else { value }
}

pub fn signed(value: f64) -> String {
    format!("{:+.2}", stats::round(value, 2))
}

/// `+0.05 (-0.01 to +0.11)`.
pub fn change(estimate: &Estimate) -> String {
    let interval = estimate.interval().filter(|&interval| interval != (0.0, 0.0));
    signed(estimate.mean)
        + &interval
            .map(|(low, high)| format!(" ({} to {})", signed(low), signed(high)))
            .unwrap_or_default()
}

/// What to call two runs, each with its system's title: by the first thing in which they differ.
pub fn names_of_runs(runs: [(&str, &Header); 2]) -> [String; 2] {
    let ways: [fn(&Header) -> Option<String>; 5] = [
        |_| Some(String::new()),
        |run| Some(format!(" {}", run.store.version.as_ref()?)),
        |run| {
            let remedies: Vec<_> =
                run.store.applied.as_ref()?.iter().map(|own| own.words()).collect();
            Some(match remedies.is_empty() {
                true => " with no remedy".to_owned(),
                false => format!(" with {}", format::list(&remedies, "and")),
            })
        },
        |run| Some(run.time.strftime(" on %-d %B %Y").to_string()),
        |run| Some(run.time.strftime(" at %H:%M UTC").to_string()),
    ];
    let mut names = ways.into_iter().filter_map(|way| {
        let [first, second] = runs.map(|(system, run)| Some(format!("{system}{}", way(run)?)));
        Some([first?, second?])
    });
    let in_order = || [format!("{} before", runs[0].0), format!("{} after", runs[1].0)];
    names.find(|[first, second]| first != second).unwrap_or_else(in_order)
}

pub fn time(time: Timestamp) -> String {
    time.strftime("%Y-%m-%d %H:%M UTC").to_string()
}
