//! Appends a run to `retrieval_log`, the table in which the Python tool kept its results.

use std::path::Path;

use anyhow::Result;
use rusqlite::params_from_iter;
use rusqlite::types::Value;
use serde_json::json;

use super::ARMS;
use crate::metrics::Metric;
use crate::stats;
use crate::storage::sqlite;
use crate::store::LoggedSearch;

/// Sets our rows apart from the Python tool's `hybrid`, whose nDCG and MAP mean something else.
pub const STRATEGY: &str = "openclaw-bench";

const COLUMNS: [(&str, &str); 18] = [
    ("timestamp", "TEXT"),
    ("query", "TEXT"),
    ("query_id", "TEXT"),
    ("strategy", "TEXT"),
    ("result_count", "INTEGER"),
    ("avg_score", "REAL"),
    ("latency_ms", "REAL"),
    ("rar", "REAL"),
    ("mrr", "REAL"),
    ("ndcg", "REAL"),
    ("map_score", "REAL"),
    ("precision_at_k", "REAL"),
    ("hit_rate", "REAL"),
    ("ratings", "TEXT"),
    ("judge_method", "TEXT"),
    ("ablation_config", "TEXT"),
    ("algorithm_version", "TEXT"),
    ("run_id", "TEXT"),
];

/// The Python tool leaves the time and strategy to these defaults, and can go on using the table.
const CREATE: &str = "CREATE TABLE IF NOT EXISTS retrieval_log (
    id INTEGER PRIMARY KEY, timestamp TEXT NOT NULL DEFAULT (datetime('now')),
    query TEXT NOT NULL, strategy TEXT NOT NULL DEFAULT 'hybrid')";

pub fn append(path: &Path, searches: &[LoggedSearch<'_>]) -> Result<()> {
    let rows: Vec<_> = searches.iter().map(row).collect();
    sqlite::write_briefly(path, |store| {
        store.execute_batch(CREATE)?;
        let present = sqlite::columns(store, "retrieval_log")?;
        for (name, kind) in
            COLUMNS.iter().filter(|(name, _)| !present.iter().any(|column| column == name))
        {
            store.execute_batch(&format!("ALTER TABLE retrieval_log ADD COLUMN {name} {kind}"))?;
        }
        let (names, marks) =
            (COLUMNS.map(|(name, _)| name).join(", "), COLUMNS.map(|_| "?").join(", "));
        let mut insert =
            store.prepare(&format!("INSERT INTO retrieval_log ({names}) VALUES ({marks})"))?;
        for row in &rows {
            insert.execute(params_from_iter(row))?;
        }
        Ok(())
    })
}

fn row(search: &LoggedSearch<'_>) -> [Value; COLUMNS.len()] {
    let LoggedSearch { arm, ratings, scores, .. } = search;
    let score = |metric: Metric| Value::Real(stats::round(scores[metric], 4));
    let text = |text: &str| Value::Text(text.to_owned());
    [
        text(&search.time.strftime("%Y-%m-%d %H:%M:%S").to_string()),
        text(&search.query),
        text(search.query_id),
        text(STRATEGY),
        Value::Integer(ratings.len() as i64),
        Value::Real(stats::round(stats::mean(ratings.iter().copied().map(f64::from)), 2)),
        search.latency_ms.map_or(Value::Null, Value::Real),
        score(Metric::Rar),
        score(Metric::Mrr),
        score(Metric::Ndcg),
        score(Metric::Map),
        score(Metric::Precision),
        score(Metric::HitRate),
        text(&format!("{ratings:?}")),
        text(search.judge),
        text(&json!({"activation": *arm == ARMS[0], "label": arm}).to_string()),
        text(search.version.unwrap_or("unknown")),
        text(search.run_id),
    ]
}
