//! Summarises the rows that the Python tool wrote to `retrieval_log`, all of them, and never across judges.

use std::collections::BTreeMap;

use anyhow::Result;
use rusqlite::Connection;
use serde_json::{Value, json};

use super::log::STRATEGY;
use crate::stats;
use crate::stats::Latency;
use crate::storage::sqlite;
use crate::store::{Period, statistics};

const LABELS: [&str; 6] =
    ["timestamp", "strategy", "ablation_config", "judge_method", "query_id", "algorithm_version"];
/// Each measure's column, its name in a report, and its greatest possible value.
const MEASURES: [(&str, &str, f64); 8] = [
    ("latency_ms", "latency", 1e9),
    ("avg_score", "avg_score", 5.0),
    ("rar", "rar", 1.0),
    ("mrr", "mrr", 1.0),
    ("ndcg", "ndcg", 1.0),
    ("map_score", "map", 1.0),
    ("precision_at_k", "precision_at_k", 1.0),
    ("hit_rate", "hit_rate", 1.0),
];

#[derive(Default)]
struct Group {
    rows: usize,
    values: [Vec<f64>; MEASURES.len()],
}

pub fn summarise(store: &Connection, period: &Period) -> Result<Value> {
    let present = sqlite::columns(store, "retrieval_log")?;
    if present.is_empty() {
        return Ok(Value::Null);
    }
    // The table's first layout lacks half of these.
    let wanted = LABELS.into_iter().chain(MEASURES.map(|measure| measure.0));
    let columns: Vec<&str> = wanted
        .map(|name| if present.iter().any(|own| own == name) { name } else { "NULL" })
        .collect();

    let mut groups: BTreeMap<[String; 5], Group> = BTreeMap::new();
    sqlite::each_row(store, &format!("SELECT {} FROM retrieval_log", columns.join(", ")), |row| {
        let [time, strategy, config, judge, query_id, version] =
            std::array::from_fn(|column| sqlite::text(row, column));
        if strategy == STRATEGY || statistics::instant(&time).is_none_or(|time| time < period.since)
        {
            return Ok(());
        }
        let config: Value = serde_json::from_str(&config).unwrap_or_default();
        let is_standard = query_id.len() == 3
            && query_id.strip_prefix('T').is_some_and(|number| number.parse::<u8>().is_ok());
        let labels = [
            &*strategy,
            config["label"].as_str().unwrap_or("default"),
            if judge.is_empty() { "unknown" } else { &judge },
            if query_id.is_empty() {
                "unknown"
            } else if is_standard {
                "standard"
            } else {
                "custom"
            },
            // Release 2.0 put the commit's subject after its hash.
            version.split(' ').next().unwrap_or_default(),
        ];
        let group = groups.entry(labels.map(str::to_owned)).or_default();
        group.rows += 1;
        for (index, (_, _, most)) in MEASURES.into_iter().enumerate() {
            group.values[index].extend(
                sqlite::number(row, LABELS.len() + index)
                    .filter(|value| (0.0..=most).contains(value)),
            );
        }
        Ok(())
    })?;
    if groups.is_empty() {
        return Ok(Value::Null);
    }
    let total: usize = groups.values().map(|group| group.rows).sum();
    Ok(json!({"total_queries": total, "groups": groups.iter().map(describe).collect::<Vec<_>>()}))
}

fn describe(
    ([strategy, ablation, judge, testset, version], group): (&[String; 5], &Group),
) -> Value {
    let mut described = json!({
        "strategy": strategy, "ablation": ablation, "judge": judge, "testset": testset, "algorithm_version": version,
        "query_count": group.rows, "latency": Latency::of(&group.values[0]),
    });
    for ((_, name, _), values) in
        MEASURES.iter().zip(&group.values).skip(1).filter(|(_, values)| !values.is_empty())
    {
        let mean = stats::mean(values.iter().copied());
        let spread = stats::mean(values.iter().map(|value| (value - mean).powi(2))).sqrt();
        let [mean, spread, least, most] = [
            mean,
            spread,
            values.iter().copied().fold(f64::MAX, f64::min),
            values.iter().copied().fold(0.0, f64::max),
        ]
        .map(|value| stats::round(value, 4));
        described[name] =
            json!({"mean": mean, "std": spread, "min": least, "max": most, "n": values.len()});
    }
    described
}
