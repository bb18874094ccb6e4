//! "So many of so many", with its interval.

use serde::Serialize;

use super::SEED;
use crate::stats::{Estimate, interval};

#[derive(Clone, Copy, Debug, Serialize)]
pub struct Share {
    pub count: usize,
    pub of: usize,
    #[serde(flatten)]
    pub estimate: Estimate,
}

impl Share {
    /// The score from which a partly right answer is counted.
    pub const COUNTED_FROM: f64 = 0.5;

    pub fn of(verdicts: impl IntoIterator<Item = bool>) -> Self {
        Self::of_scores(verdicts.into_iter().map(f64::from), None, SEED)
    }

    /// Of scores from 0 to 1. `clusters` groups those that are not independent.
    pub fn of_scores(
        scores: impl IntoIterator<Item = f64>,
        clusters: Option<&[u32]>,
        seed: u64,
    ) -> Self {
        let rows: Vec<[f64; 1]> = scores.into_iter().map(|score| [score]).collect();
        Self {
            count: rows.iter().filter(|row| row[0] >= Self::COUNTED_FROM).count(),
            of: rows.len(),
            estimate: interval::of_scores(&rows, clusters, seed)[0],
        }
    }

    /// None for a share of nothing.
    pub fn if_any(self) -> Option<Self> {
        (self.of > 0).then_some(self)
    }
}

impl std::fmt::Display for Share {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "{} of {}", self.count, self.of)
    }
}
