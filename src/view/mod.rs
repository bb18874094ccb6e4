//! One list of blocks, with a printer for the terminal and one for a page, and how numbers read.

mod document;
mod figures;
mod page;
pub mod screen;
#[cfg(test)]
mod tests;

use jiff::Timestamp;

use crate::stats::{self, Estimate};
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

pub fn time(time: Timestamp) -> String {
    time.strftime("%Y-%m-%d %H:%M UTC").to_string()
}
