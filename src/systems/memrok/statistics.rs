//! Counts what a Memrok store holds, in schemas 1 to 5. Keys and categories are the user's text, and are never read.

use anyhow::Result;
use rusqlite::Connection;
use serde_json::{Value, json};

use crate::storage::sqlite;
use crate::store::statistics::{Ages, Tally};
use crate::store::{Period, statistics};

pub fn memory_stats(store: &Connection, period: &Period) -> Result<Value> {
    let (mut layers, mut ages) = (Tally::default(), Ages::at(period.now));
    let (mut expired, mut superseded) = (0, 0);
    sqlite::each_row(
        store,
        "SELECT layer, created_at, expired_at IS NOT NULL, coalesce(version > 1, 0) FROM nodes",
        |row| {
            superseded += u64::from(row.get::<_, bool>(3)?);
            if row.get(2)? {
                expired += 1;
            } else {
                layers.add(&sqlite::text(row, 0));
                ages.add(statistics::instant(&sqlite::text(row, 1)));
            }
            Ok(())
        },
    )?;

    let has_hygiene = sqlite::has_columns(store, "node_hygiene", &["state"]);
    let hygiene = has_hygiene
        .then(|| Tally::of_column(store, "SELECT state FROM node_hygiene"))
        .transpose()?;
    let has_passes = sqlite::has_columns(store, "passes", &["timestamp"]);
    let (mut passes, mut recent_passes) = (0, 0);
    if has_passes {
        sqlite::each_row(store, "SELECT timestamp FROM passes", |row| {
            passes += 1;
            recent_passes += u64::from(
                statistics::instant(&sqlite::text(row, 0)).is_some_and(|time| time >= period.since),
            );
            Ok(())
        })?;
    }
    Ok(json!({
        "memories": {
            "total_active": layers.total(),
            "total_expired": expired,
            "total_superseded": superseded,
            "layer_distribution": layers.distribution(),
            "age_distribution": ages.distribution(),
        },
        "index": {"schema": sqlite::value::<u16>(store, "SELECT max(version) FROM schema_version").ok()},
        "hygiene": hygiene.map(|marks| marks.distribution()),
        "consolidation": has_passes.then(|| json!({"total_runs": passes, "total_runs_in_period": recent_passes})),
    }))
}
