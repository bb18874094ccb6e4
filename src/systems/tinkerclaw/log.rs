//! Appends a run to `retrieval_log`, the table in which the Python tool kept its results.

use std::path::Path;

use anyhow::Result;
use rusqlite::params_from_iter;
use rusqlite::types::Value;
use serde_json::json;

use super::ARMS;
use crate::metrics::Metric;
use crate::record::{QueryRecord, Run};
use crate::stats;
use crate::storage::sqlite;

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

pub fn append(path: &Path, run: &Run) -> Result<()> {
    let logged = run.shown_arms().filter(|(_, arm)| !arm.baseline);
    let rows: Vec<_> = logged
        .flat_map(|(arm, _)| run.queries.iter().map(move |query| row(run, query, arm)))
        .collect();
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

fn row(run: &Run, query: &QueryRecord, arm: usize) -> [Value; COLUMNS.len()] {
    let name = &run.arms[arm].name;
    let ratings: Vec<u8> = query.results(arm).map(|memory| memory.rating).collect();
    let scores = query.scores(arm, run.instrument.k);
    let score = |metric: Metric| Value::Real(stats::round(scores[metric], 4));
    let text = |text: &str| Value::Text(text.to_owned());
    [
        text(&run.header.time.strftime("%Y-%m-%d %H:%M:%S").to_string()),
        text(&query.text),
        text(&query.id),
        text(STRATEGY),
        Value::Integer(ratings.len() as i64),
        Value::Real(stats::round(stats::mean(ratings.iter().copied().map(f64::from)), 2)),
        query.latency_ms.filter(|_| arm == 0).map_or(Value::Null, Value::Real),
        score(Metric::Rar),
        score(Metric::Mrr),
        score(Metric::Ndcg),
        score(Metric::Map),
        score(Metric::Precision),
        score(Metric::HitRate),
        text(&format!("{ratings:?}")),
        text(&run.instrument.judge),
        text(&json!({"activation": name == ARMS[0], "label": name}).to_string()),
        text(run.header.store.version.as_deref().unwrap_or("unknown")),
        text(&run.header.id),
    ]
}
