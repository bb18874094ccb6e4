//! Counts what an OpenClaw index holds. The same file holds credentials and conversations, so only the memory tables
//! are ever named, and the file is never copied or opened for writing.

use std::path::Path;

use anyhow::{Context, Result};
use jiff::Timestamp;
use rusqlite::Connection;
use serde_json::{Value, json};
use sha2::{Digest, Sha256};

use super::old_pieces;
use crate::host::notes::date_in_name;
use crate::storage::sqlite;
use crate::storage::sqlite::Reader;
use crate::store::statistics::{Ages, Tally};
use crate::store::{Period, statistics};

pub struct Layout {
    name: &'static str,
    meta: &'static str,
    files: &'static str,
    chunks: &'static str,
}

const LAYOUTS: [Layout; 2] = [
    Layout {
        name: "agent-database",
        meta: "memory_index_meta",
        files: "memory_index_sources",
        chunks: "memory_index_chunks",
    },
    Layout { name: "memory-database", meta: "meta", files: "files", chunks: "chunks" },
];
const RECALL_METADATA: &str = "memory_index_chunk_recall_metadata";
/// The older layout has a rollback journal, under which a long read would block the agent.
const CHUNKS_PER_READ: usize = 500;

pub fn layout(connection: &Connection) -> Option<&'static Layout> {
    LAYOUTS.iter().find(|layout| {
        sqlite::has_columns(connection, layout.chunks, &["path", "start_line", "embedding"])
            && sqlite::has_columns(connection, layout.files, &["path", "mtime"])
    })
}

pub fn memory_stats(
    index: &Path,
    state: Option<&Path>,
    workspace: Option<&str>,
    period: &Period,
) -> Result<Value> {
    let reader = Reader::strict(index)?;
    let Layout { name, meta, files, chunks } = layout(&reader).with_context(|| {
        format!("{} holds no memory index yet; run `openclaw memory index`", index.display())
    })?;
    let importance = match sqlite::has_columns(&reader, RECALL_METADATA, &["importance"]) {
        true => format!("(SELECT importance FROM {RECALL_METADATA} WHERE chunk_id = c.id)"),
        false => "NULL".to_owned(),
    };

    let (mut sources, mut ages, mut importances, mut embedded) =
        (Tally::default(), Ages::at(period.now), Vec::new(), 0);
    let (mut after, mut rows) = (i64::MIN, 0);
    loop {
        // An absent vector is an empty blob, or the text `[]`.
        let page = format!(
            "SELECT c.rowid, c.source, c.path, (SELECT mtime FROM {files} f WHERE f.path = c.path AND f.source = c.source),
                {importance}, coalesce(octet_length(c.embedding), 0) > 2
             FROM {chunks} c WHERE c.rowid > {after} ORDER BY c.rowid LIMIT {CHUNKS_PER_READ}"
        );
        let before = rows;
        sqlite::each_row(&reader, &page, |row| {
            (after, rows) = (row.get(0)?, rows + 1);
            let (source, path) = (sqlite::text(row, 1), sqlite::text(row, 2));
            if old_pieces::is_piece(&path) {
                return Ok(());
            }
            sources.add(&source);
            let changed = sqlite::number(row, 3)
                .and_then(|milliseconds| Timestamp::from_millisecond(milliseconds as i64).ok());
            match date_in_name(&path) {
                // When a note such as MEMORY.md was last saved says nothing of its facts' ages.
                None if source == "memory" => ages.add_undated(),
                named => ages.add(named.or(changed)),
            }
            importances.push(sqlite::number(row, 4));
            embedded += usize::from(row.get::<_, bool>(5)?);
            Ok(())
        })?;
        if rows - before < CHUNKS_PER_READ {
            break;
        }
    }

    let settings = sqlite::value::<String>(
        &reader,
        &format!("SELECT value FROM {meta} WHERE key = 'memory_index_meta_v1'"),
    );
    let settings: Value = serde_json::from_str(&settings.unwrap_or_default()).unwrap_or_default();
    let state_database =
        state.map(|state| state.join("state").join("openclaw.sqlite")).filter(|path| path.exists());
    Ok(json!({
        "memories": {
            "total_active": importances.len(),
            "type_distribution": sources.distribution(),
            "age_distribution": ages.distribution(),
            "importance_histogram": statistics::histogram(&importances),
            "embedding_coverage": statistics::share(embedded, importances.len()),
        },
        "index": {
            "layout": name,
            "files": sqlite::value::<i64>(&reader, &format!("SELECT count(*) FROM {files}"))?,
            "chunks": rows,
            "embedding_provider": settings["provider"].as_str(),
            "embedding_model": settings["model"].as_str(),
            "dimensions": settings["vectorDims"].as_u64(),
        },
        "dreaming": state_database.map(|path| dreaming(&path, workspace, period)).transpose()?,
    }))
}

/// The rows hold queries and snippets, so SQLite picks out the few fields that are counted.
fn dreaming(state_database: &Path, workspace: Option<&str>, period: &Period) -> Result<Value> {
    let reader = Reader::strict(state_database)?;
    if !sqlite::has_columns(&reader, "plugin_state_entries", &["value_json"]) {
        return Ok(Value::Null);
    }
    // Agents share this table, and each key begins with the hash of its workspace.
    let prefix = workspace
        .map(|workspace| hex::encode(&Sha256::digest(workspace)[..12]))
        .unwrap_or_default();
    let total = |namespace: &str, amount: &str, condition: &str| {
        sqlite::value::<f64>(&reader, &format!(
            "SELECT total({amount}) FROM plugin_state_entries WHERE plugin_id = 'memory-core' AND namespace = '{namespace}'
             AND entry_key LIKE '{prefix}%' AND json_valid(value_json) AND {condition}"
        ))
        .map(|total| total as u64)
    };
    let event = |kind: &str| {
        format!(
            "value_json ->> '$.event.type' = '{kind}' AND created_at >= {}",
            period.since.as_millisecond()
        )
    };
    let sweep =
        format!("{} AND value_json ->> '$.event.phase' = 'deep'", event("memory.dream.completed"));
    Ok(json!({
        "recalled_chunks": total("short-term-recall", "1", "1")?,
        "recalls": total("short-term-recall", "value_json ->> '$.value.recallCount'", "1")?,
        "promoted_chunks": total("short-term-recall", "1", "value_json ->> '$.value.promotedAt' IS NOT NULL")?,
        "sweeps_in_period": total("memory-host.events", "1", &sweep)?,
        "promotions_in_period": total("memory-host.events", "value_json ->> '$.event.applied'", &event("memory.promotion.applied"))?,
    }))
}
