//! Reads memories from a snapshot of the store.

use std::collections::HashMap;
use std::path::Path;

use anyhow::{Result, bail};
use rusqlite::{OptionalExtension, Row};

use crate::privacy::MemoryText;
use crate::storage::sqlite;
use crate::storage::sqlite::Reader;
use crate::store::{Memory, Origin, statistics};

/// The library's own test, under which a NULL counts as deleted.
pub const ACTIVE: &str = "is_deleted = 0";
pub const SUMMARY_SOURCES: [&str; 2] = ["consolidation", "hierarchy"];

pub struct Database {
    pub reader: Reader,
    /// The ids under which planted memories are known.
    pub planted: HashMap<i64, String>,
    /// The column that dates a memory, which an old store may lack.
    created: &'static str,
}

impl Database {
    pub fn new(reader: Reader, planted: HashMap<i64, String>) -> Self {
        let is_dated = sqlite::has_columns(&reader, "memories", &["created_at"]);
        Self { reader, planted, created: if is_dated { "created_at" } else { "NULL" } }
    }

    pub fn check_layout(&self, path: &Path) -> Result<()> {
        let needed: [(&str, &[&str]); 3] = [
            ("memories", &["source"]),
            ("memories_vec", &["memory_id", "embedding"]),
            ("memories_fts", &["content"]),
        ];
        if let Some((table, columns)) = needed
            .iter()
            .find(|(table, columns)| !sqlite::has_columns(&self.reader, table, columns))
        {
            bail!(
                "{} has another layout than TinkerClaw's: it needs a table `{table}` with {}; open it once with the memory library",
                path.display(),
                columns.join(" and ")
            );
        }

        Ok(())
    }

    fn memory_from(&self, row: &Row<'_>) -> rusqlite::Result<Memory> {
        let id: i64 = row.get(0)?;
        let name = self.planted.get(&id).cloned().unwrap_or_else(|| id.to_string());
        let origin = Origin::summary_if(SUMMARY_SOURCES.contains(&&*sqlite::text(row, 2)));
        let created = statistics::instant(&sqlite::text(row, 3));
        Ok(Memory { origin, created, ..Memory::new(name, MemoryText::new(sqlite::text(row, 1))) })
    }

    /// None if the memory is deleted or gone.
    pub fn memory(&self, id: i64) -> Result<Option<Memory>> {
        let created = self.created;
        let mut select = self.reader.prepare_cached(&format!(
            "SELECT id, content, source, {created} FROM memories WHERE id = ?1 AND {ACTIVE}"
        ))?;
        Ok(select.query_row([id], |row| self.memory_from(row)).optional()?)
    }

    pub fn each_memory(&self, visit: &mut dyn FnMut(&Memory)) -> Result<()> {
        let created = self.created;
        sqlite::each_row(
            &self.reader,
            &format!(
                "SELECT id, content, source, {created} FROM memories WHERE {ACTIVE} ORDER BY id"
            ),
            |row| {
                visit(&self.memory_from(row)?);
                Ok(())
            },
        )
    }

    /// In ascending order.
    pub fn active_ids(&self) -> Result<Vec<i64>> {
        let mut select =
            self.reader.prepare(&format!("SELECT id FROM memories WHERE {ACTIVE} ORDER BY id"))?;
        Ok(select.query_map([], |row| row.get(0))?.collect::<Result<_, _>>()?)
    }

    /// The active memories whose vector is absent or all zeros. One of another width is an error.
    pub fn without_vectors(&self, width: usize) -> Result<Vec<i64>> {
        let sql = format!(
            "SELECT m.id, length(v.embedding) FROM memories m LEFT JOIN memories_vec v ON v.memory_id = m.id
             WHERE m.{ACTIVE} AND (v.embedding IS NULL OR v.embedding = zeroblob({0}) OR length(v.embedding) != {0})",
            4 * width
        );
        let mut ids = Vec::new();
        sqlite::each_row(&self.reader, &sql, |row| {
            let (id, bytes): (i64, Option<u32>) = (row.get(0)?, row.get(1)?);
            if let Some(bytes) = bytes.filter(|&bytes| bytes as usize != 4 * width) {
                bail!(
                    "the vector of memory {id} has another size: {} dimensions, where the model gives {width}. Store that memory again",
                    bytes / 4
                );
            }
            ids.push(id);
            Ok(())
        })?;
        Ok(ids)
    }

    /// Whether a deleted memory, which keeps its row, holds `text`.
    pub fn has_deleted(&self, text: &str) -> Result<bool> {
        let sql = format!(
            "SELECT EXISTS (SELECT 1 FROM memories WHERE NOT coalesce({ACTIVE}, 0) AND instr(lower(content), lower(?1)))"
        );
        Ok(self.reader.query_row(&sql, [text], |row| row.get(0))?)
    }

    /// How many active memories have no row in `table`, whose `column` holds memory ids.
    pub fn missing_from(&self, table: &str, column: &str) -> Result<usize> {
        if !sqlite::has_columns(&self.reader, table, &[column]) {
            return Ok(0);
        }
        let sql = format!(
            "SELECT count(*) FROM memories m WHERE {ACTIVE} AND NOT EXISTS (SELECT 1 FROM {table} t WHERE t.{column} = m.id)"
        );
        Ok(sqlite::value::<i64>(&self.reader, &sql)? as usize)
    }
}
