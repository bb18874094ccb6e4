//! How long searches took.

use serde::Serialize;

use super::{mean, percentile, round};

/// In milliseconds.
#[derive(Clone, Copy, Serialize)]
pub struct Latency {
    pub mean: f64,
    pub p50: f64,
    pub p95: f64,
}

impl Latency {
    pub fn of(times: &[f64]) -> Option<Self> {
        let at = |share| percentile(times, share).map(|time| round(time, 1));
        Some(Self { mean: round(mean(times.iter().copied()), 1), p50: at(0.5)?, p95: at(0.95)? })
    }
}
