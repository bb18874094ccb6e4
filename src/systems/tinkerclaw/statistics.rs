//! Counts what a TinkerClaw store holds. The counts of a missing table are left out.

use anyhow::Result;
use rusqlite::Connection;
use serde_json::{Value, json};

use super::database::ACTIVE;
use crate::storage::sqlite;
use crate::store::statistics::{Ages, Tally};
use crate::store::{Period, statistics};

pub fn memory_stats(store: &Connection, period: &Period) -> Result<Value> {
    let tally = |table: &str, column: &str| {
        let is_recorded = sqlite::has_columns(store, table, &[column]);
        is_recorded
            .then(|| Tally::of_column(store, &format!("SELECT {column} FROM {table}")))
            .transpose()
    };
    Ok(json!({
        "memories": memories(store, period)?,
        "associations": tally("associations", "edge_type")?
            .map(|edges| json!({"total": edges.total(), "type_distribution": edges.distribution()})),
        "hierarchy": tally("hierarchy", "level")?.map(|nodes| json!({"levels": nodes.distribution()})),
        "consolidation": consolidation(store, period)?,
        "sharing": tally("shared_memories", "consent_owner")?.map(|shares| json!({"total_shared": shares.total()})),
    }))
}

fn memories(store: &Connection, period: &Period) -> Result<Value> {
    let present = sqlite::columns(store, "memories")?;
    let column =
        |name: &'static str| if present.iter().any(|own| own == name) { name } else { "NULL" };
    let columns = ["memory_type", "created_at", "strength", "importance"].map(column).join(", ");
    let (mut types, mut ages, mut deleted) = (Tally::default(), Ages::at(period.now), 0);
    let (mut active, mut strengths, mut importances) = (Vec::<i64>::new(), Vec::new(), Vec::new());
    sqlite::each_row(
        store,
        &format!("SELECT {columns}, id, coalesce({ACTIVE}, 0) FROM memories ORDER BY id"),
        |row| {
            if !row.get::<_, bool>(5)? {
                deleted += 1;
                return Ok(());
            }
            types.add(&sqlite::text(row, 0));
            ages.add(statistics::instant(&sqlite::text(row, 1)));
            strengths.push(sqlite::number(row, 2));
            importances.push(sqlite::number(row, 3));
            active.push(row.get(4)?);
            Ok(())
        },
    )?;

    let mut coverage = None;
    if sqlite::has_columns(store, "memories_vec", &["memory_id"]) {
        // A deleted memory keeps its vector, which must not count.
        let mut embedded = 0;
        sqlite::each_row(store, "SELECT memory_id FROM memories_vec", |row| {
            embedded += usize::from(active.binary_search(&row.get(0)?).is_ok());
            Ok(())
        })?;
        coverage = statistics::share(embedded, active.len());
    }
    Ok(json!({
        "total_active": active.len(),
        "total_deleted": deleted,
        "type_distribution": types.distribution(),
        "age_distribution": ages.distribution(),
        "strength_histogram": statistics::histogram(&strengths),
        "importance_histogram": statistics::histogram(&importances),
        "embedding_coverage": coverage,
    }))
}

/// No released library creates this table, but the Python tool reads the table if a fork made one.
fn consolidation(store: &Connection, period: &Period) -> Result<Value> {
    const RECENT: usize = 30;
    const COLUMNS: [&str; 6] = [
        "timestamp",
        "memories_processed",
        "memories_decayed",
        "memories_pruned",
        "clusters_formed",
        "summaries_created",
    ];
    if !sqlite::has_columns(store, "consolidation_log", &COLUMNS) {
        return Ok(Value::Null);
    }
    let mut runs = Vec::new();
    sqlite::each_row(
        store,
        &format!("SELECT {} FROM consolidation_log", COLUMNS.join(", ")),
        |row| {
            if let Some(time) = statistics::instant(&sqlite::text(row, 0))
                .filter(|time| (period.since..=period.now).contains(time))
            {
                let count = |column: usize| row.get::<_, u32>(column).ok();
                runs.push((
                time,
                json!({
                    "timestamp": format!("{time:.0}"), "processed": count(1), "decayed": count(2), "pruned": count(3),
                    "clusters": count(4), "summaries": count(5),
                }),
            ));
            }
            Ok(())
        },
    )?;
    runs.sort_by_key(|run| std::cmp::Reverse(run.0));
    Ok(
        json!({"recent_runs": runs.iter().take(RECENT).map(|run| &run.1).collect::<Vec<_>>(), "total_runs_in_period": runs.len()}),
    )
}
