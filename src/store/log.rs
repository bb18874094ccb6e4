//! What a system may write into a log of its own about a run.

use jiff::Timestamp;

use crate::metrics::Scores;

/// One query's results in one arm.
pub struct LoggedSearch<'a> {
    pub run_id: &'a str,
    pub time: Timestamp,
    pub version: Option<&'a str>,
    pub judge: &'a str,
    pub arm: &'a str,
    pub query_id: &'a str,
    /// Redacted, and empty for a private query.
    pub query: String,
    pub ratings: Vec<u8>,
    pub scores: Scores,
    pub latency_ms: Option<f64>,
}
