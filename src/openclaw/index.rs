//! The memory tables of an agent's database. The same file holds credentials and conversations, so no
//! other table is read, and the file is never copied or opened for writing.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::path::Path;

use anyhow::{Context, Result};
use rusqlite::types::Value as Cell;
use rusqlite::{Connection, params_from_iter};
use serde_json::Value;

use super::failure::Failure;
use super::hits::Hit;
use super::notes;
use crate::privacy::MemoryText;
use crate::storage::sqlite::{self, Reader};
use crate::store::Memory;

pub const META_KEY: &str = "memory_index_meta_v1";
/// Beside the memory tables, OpenClaw needs the rows that say which schema the file has.
const SCHEMA_TABLES: [&str; 2] = ["schema_meta", "session_key_contract"];

fn open(database: &Path) -> Result<(Reader, Value)> {
    if !database.exists() {
        return Err(Failure::IndexMissing.into());
    }
    let reader = Reader::strict(database)?;
    reader.execute_batch("BEGIN")?;
    let sql = format!("SELECT value FROM memory_index_meta WHERE key = '{META_KEY}'");
    let meta = sqlite::value::<String>(&reader, &sql).map_err(|_| Failure::IndexMissing)?;
    Ok((reader, serde_json::from_str(&meta).unwrap_or_default()))
}

/// What an index was built for, and from which notes.
#[derive(Default)]
pub struct Built {
    pub meta: Value,
    /// The hash of each note, by its path.
    pub notes: BTreeMap<String, String>,
}

impl Built {
    pub fn read(database: &Path) -> Result<Self> {
        let ((reader, meta), mut notes) = (open(database)?, BTreeMap::new());
        let sql = "SELECT path, hash FROM memory_index_sources WHERE source = 'memory'";
        sqlite::each_row(&reader, sql, |row| {
            notes.insert(sqlite::text(row, 0).into_owned(), sqlite::text(row, 1).into_owned());
            Ok(())
        })?;
        Ok(Self { meta, notes })
    }

    pub fn has_vectors(&self) -> bool {
        self.meta["provider"].as_str().is_some_and(|provider| provider != "none")
    }
}

/// What search ranks.
#[derive(Default)]
pub struct Chunks {
    pub all: Vec<Memory>,
    /// Positions in `all`. One very long line is cut into several chunks with the same lines.
    by_lines: HashMap<String, Vec<usize>>,
    /// The length of the vectors that are not all zeros, if there are any.
    pub width: Option<usize>,
    pub unembedded: usize,
    pub zeroed: HashSet<String>,
}

impl Chunks {
    pub fn read(database: &Path, is_searched: impl Fn(&str) -> bool) -> Result<Self> {
        // A vector is a blob of doubles or, before 2026.9.6, a JSON array.
        const SQL: &str = "SELECT source, path, start_line, end_line, text,
            iif(typeof(embedding) = 'blob', length(embedding) / 8,
                iif(json_valid(embedding), json_array_length(embedding), 0)),
            iif(typeof(embedding) = 'blob', embedding = zeroblob(length(embedding)),
                embedding NOT GLOB '*[1-9]*')
            FROM memory_index_chunks ORDER BY rowid";
        let mut chunks = Self::default();
        sqlite::each_row(&open(database)?.0, SQL, |row| {
            let hit = Hit {
                source: sqlite::text(row, 0).into_owned(),
                path: sqlite::text(row, 1).into_owned(),
                start_line: row.get(2)?,
                end_line: row.get(3)?,
                snippet: MemoryText::new(sqlite::text(row, 4)),
                ..Hit::default()
            };
            if !is_searched(&hit.source) {
                return Ok(());
            }
            let mut memory = notes::memory_of(&hit);
            let same_lines = chunks.by_lines.entry(memory.id.clone()).or_default();
            same_lines.push(chunks.all.len());
            if same_lines.len() > 1 {
                memory.id += &format!(".{}", same_lines.len());
            }
            match (row.get::<_, u32>(5)?, row.get(6)?) {
                (0, _) => chunks.unembedded += 1,
                (_, true) => drop(chunks.zeroed.insert(memory.id.clone())),
                (width, false) => chunks.width = Some(width as usize),
            }
            chunks.all.push(memory);
            Ok(())
        })?;
        Ok(chunks)
    }

    pub fn chunk_of(&self, hit: &Hit) -> Option<&Memory> {
        let own = notes::memory_of(hit);
        let mut same_lines = self.by_lines.get(&own.id)?.iter().map(|&at| &self.all[at]);
        let is_meant = |chunk: &&Memory| chunk.text.expose().starts_with(own.text.expose());
        same_lines.clone().find(is_meant).or(same_lines.next())
    }

    /// The hit's whole chunk, beside the snippet that the agent is shown.
    pub fn expand(&self, hit: &Hit) -> Memory {
        let own = notes::memory_of(hit);
        let chunk = self.chunk_of(hit).unwrap_or(&own).clone();
        Memory { shown: Some(own.text), score: own.score, ..chunk }
    }
}

/// Makes a database of the same schema at `to`, in which only the memory tables have rows.
pub fn copy_memory_tables(from: &Path, to: &Path) -> Result<()> {
    let (reader, _) = open(from)?;
    let mut schema: Vec<[String; 4]> = Vec::new();
    let sql = "SELECT type, name, tbl_name, sql FROM sqlite_schema
        WHERE sql IS NOT NULL AND name NOT LIKE 'sqlite_%' ORDER BY rowid";
    sqlite::each_row(&reader, sql, |row| {
        schema.push([0, 1, 2, 3].map(|column| sqlite::text(row, column).into_owned()));
        Ok(())
    })?;
    let copy = || -> Result<()> {
        let copy = Connection::open(to)?;
        copy.execute_batch("PRAGMA foreign_keys = OFF; PRAGMA synchronous = OFF; BEGIN")?;
        // We lack the vector table's module. Its rows lie in ordinary tables, so its entry is enough.
        let (as_entries, made): (Vec<_>, Vec<_>) =
            schema.iter().partition(|[kind, name, _, sql]| {
                kind == "trigger"
                    || name.starts_with("memory_") && sql.starts_with("CREATE VIRTUAL")
            });
        for [kind, name, _, sql] in made {
            if !copy.table_exists(None, name.as_str())? {
                copy.execute_batch(sql)?;
            }
            if kind == "table" && (name.starts_with("memory_") || SCHEMA_TABLES.contains(&&**name))
            {
                copy_rows(&reader, &copy, name)?;
            }
        }
        copy.execute_batch("PRAGMA writable_schema = ON")?;
        for entry in as_entries {
            copy.execute(
                "INSERT INTO sqlite_schema VALUES (?, ?, ?, 0, ?)",
                params_from_iter(entry),
            )?;
        }
        let version: i64 = sqlite::value(&reader, "PRAGMA user_version")?;
        Ok(copy.execute_batch(&format!("PRAGMA user_version = {version}; COMMIT"))?)
    };
    copy().with_context(|| format!("cannot copy the memory index to {}", to.display()))
}

fn copy_rows(from: &Connection, to: &Connection, table: &str) -> Result<()> {
    let quoted = |name: &str| format!("\"{}\"", name.replace('"', "\"\""));
    let mut columns: Vec<_> =
        sqlite::columns(from, table)?.iter().map(|name| quoted(name)).collect();
    let table = quoted(table);
    // The vector table finds its blobs by row number.
    columns.extend(from.prepare(&format!("SELECT _rowid_ FROM {table}")).map(|_| "_rowid_".into()));
    let (names, places) = (columns.join(", "), vec!["?"; columns.len()].join(", "));
    let mut insert = to.prepare(&format!("INSERT INTO {table} ({names}) VALUES ({places})"))?;
    sqlite::each_row(from, &format!("SELECT {names} FROM {table}"), |row| {
        let cells = (0..columns.len()).map(|column| row.get::<_, Cell>(column));
        insert.execute(params_from_iter(cells.collect::<Result<Vec<_>, _>>()?))?;
        Ok(())
    })
}
