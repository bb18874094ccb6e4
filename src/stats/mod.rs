//! Intervals, paired tests and agreement. Everything here is a pure function of its input and a seed.

pub mod agreement;
pub mod interval;
mod latency;
pub mod paired;
#[cfg(test)]
mod simulation;
pub mod sites;

use rand::SeedableRng;
use rand_xoshiro::Xoshiro256PlusPlus;
use serde::{Deserialize, Serialize};

pub use latency::Latency;

const DRAWS: usize = 10_000;
/// A smaller group gets no interval.
pub const MIN_FOR_INTERVAL: usize = 5;
/// With fewer clusters, the test could not reach significance after Holm's correction, so queries are the units.
pub const MIN_CLUSTERS: usize = 10;

/// A value with its 95% interval, which is null when there is too little data for one.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Estimate {
    pub mean: f64,
    pub low: Option<f64>,
    pub high: Option<f64>,
}

impl Estimate {
    pub fn without_interval(mean: f64) -> Self {
        Self { mean, low: None, high: None }
    }

    /// The central 95% of `draws`, widened if need be to hold the mean.
    fn from_draws(mean: f64, draws: &mut [f64]) -> Self {
        if draws.is_empty() {
            return Self::without_interval(mean);
        }
        let tail = draws.len() / 40;
        let low = *draws.select_nth_unstable_by(tail, f64::total_cmp).1;
        let high = *draws.select_nth_unstable_by(draws.len() - 1 - tail, f64::total_cmp).1;
        Self { mean, low: Some(low.min(mean) + 0.0), high: Some(high.max(mean) + 0.0) }
    }

    pub fn interval(&self) -> Option<(f64, f64)> {
        self.low.zip(self.high)
    }
}

fn generator(seed: u64, stream: u64) -> Xoshiro256PlusPlus {
    Xoshiro256PlusPlus::seed_from_u64(mix(seed) ^ stream)
}

/// The SplitMix64 finaliser: turns related numbers into unrelated ones.
pub fn mix(value: u64) -> u64 {
    let value = (value ^ (value >> 30)).wrapping_mul(0xbf58_476d_1ce4_e5b9);
    let value = (value ^ (value >> 27)).wrapping_mul(0x94d0_49bb_1331_11eb);
    value ^ (value >> 31)
}

/// A seeded place in a lottery. It depends on the name alone, so a draw barely changes when its population grows.
pub fn lottery_ticket(seed: u64, name: &str) -> u64 {
    name.bytes().fold(mix(seed ^ 0x9e37_79b9_7f4a_7c15), |state, byte| mix(state ^ u64::from(byte)))
}

pub fn mean(values: impl IntoIterator<Item = f64>) -> f64 {
    let (sum, n) = values.into_iter().fold((0.0, 0.0), |(sum, n), value| (sum + value, n + 1.0));
    if n > 0.0 { sum / n } else { 0.0 }
}

/// The value at `floor(share · n)` of the sorted values.
pub fn percentile(values: &[f64], share: f64) -> Option<f64> {
    let mut sorted = values.to_vec();
    sorted.sort_by(f64::total_cmp);
    sorted.get((share * sorted.len() as f64) as usize).or(sorted.last()).copied()
}

pub fn round(value: f64, places: i32) -> f64 {
    let scale = 10f64.powi(places);
    (value * scale).round() / scale + 0.0
}
