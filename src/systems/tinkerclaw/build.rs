//! Makes stores of our own in TinkerClaw's layout: the demo, and scratch stores with planted memories.

use std::collections::HashMap;
use std::path::Path;

use anyhow::{Context as _, Result};
use jiff::{SignedDuration, Timestamp};
use rusqlite::Connection;

use super::database::Database;
use crate::questions::Planted;
use crate::resources::Resources;
use crate::storage::scratch::Scratch;
use crate::storage::sqlite::Reader;

const SCHEMA: &str = "
    PRAGMA journal_mode = WAL;
    CREATE TABLE memories (
        id INTEGER PRIMARY KEY, content TEXT NOT NULL, memory_type TEXT, source TEXT, importance REAL,
        strength REAL DEFAULT 1.0, access_count INTEGER DEFAULT 0, last_accessed TEXT, created_at TEXT NOT NULL,
        is_deleted INTEGER DEFAULT 0, metadata TEXT);
    CREATE TABLE memories_vec (memory_id INTEGER PRIMARY KEY, embedding BLOB NOT NULL);
    CREATE VIRTUAL TABLE memories_fts USING fts5(content, content = memories, content_rowid = id, tokenize = 'porter unicode61');
    CREATE TRIGGER memories_ai AFTER INSERT ON memories
        BEGIN INSERT INTO memories_fts (rowid, content) VALUES (new.id, new.content); END;
    CREATE TABLE associations (
        id INTEGER PRIMARY KEY, source_id INTEGER NOT NULL, target_id INTEGER NOT NULL, edge_type TEXT NOT NULL,
        weight REAL NOT NULL, created_at TEXT NOT NULL, metadata TEXT, UNIQUE (source_id, target_id, edge_type));
    CREATE TABLE schema_version (version INTEGER NOT NULL);
    INSERT INTO schema_version VALUES (2);";

pub struct NewMemory<'a> {
    pub text: &'a str,
    pub kind: &'a str,
    pub source: &'a str,
    pub importance: f64,
    pub age_days: u32,
}

/// Opens the store at `path` for writing, creating it if it is not there.
pub fn writable(path: &Path) -> Result<Connection> {
    let is_new = !path.exists();
    let store = Connection::open(path)?;
    store.execute_batch("PRAGMA synchronous = OFF")?;
    if is_new {
        store.execute_batch(SCHEMA)?;
    }
    Ok(store)
}

/// Embeds and stores `memories`, and returns their ids.
pub fn insert(
    store: &Connection,
    memories: &[NewMemory<'_>],
    resources: &Resources,
) -> Result<Vec<i64>> {
    const EMBEDDED_AT_ONCE: usize = 4096;
    let transaction = store.unchecked_transaction()?;
    let (mut ids, now) = (Vec::new(), Timestamp::now());
    for memories in memories.chunks(EMBEDDED_AT_ONCE) {
        let vectors = resources
            .models
            .embed(&memories.iter().map(|memory| memory.text).collect::<Vec<_>>())?;
        for (memory, vector) in memories.iter().zip(vectors) {
            let created = now - SignedDuration::from_hours(24 * i64::from(memory.age_days));
            let id = store
                .prepare_cached("INSERT INTO memories (content, memory_type, source, importance, created_at, is_deleted) VALUES (?1, ?2, ?3, ?4, ?5, 0)")?
                .insert((memory.text, memory.kind, memory.source, memory.importance, format!("{created:.6}")))?;
            let bytes: Vec<u8> = vector.iter().flat_map(|value| value.to_le_bytes()).collect();
            store
                .prepare_cached(
                    "INSERT OR REPLACE INTO memories_vec (memory_id, embedding) VALUES (?1, ?2)",
                )?
                .execute((id, bytes))?;
            ids.push(id);
        }
    }
    transaction.commit()?;
    Ok(ids)
}

/// A store in `scratch` with the planted memories, on top of a copy of `base` if there is one.
pub fn scratch_store(
    scratch: &Scratch,
    base: Option<&Reader>,
    planted: &[Planted],
    resources: &Resources,
) -> Result<Database> {
    let path = scratch.path().join("memory.db");
    base.map(|base| base.copy_to(&path)).transpose()?;
    let as_new = planted.iter().map(|memory| NewMemory {
        text: memory.text.expose(),
        kind: "semantic",
        source: "agent",
        importance: 0.5,
        age_days: memory.age_days.unwrap_or(0),
    });
    let ids = insert(&writable(&path)?, &as_new.collect::<Vec<_>>(), resources)
        .context("cannot fill the scratch store")?;
    let planted: HashMap<_, _> =
        ids.into_iter().zip(planted.iter().map(|memory| memory.id.clone())).collect();
    Ok(Database::new(Reader::open(&path)?, planted))
}
