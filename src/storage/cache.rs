//! Remembers what was costly to compute, such as a judge's raw output, under keyed hashes of its inputs.

use std::cell::{OnceCell, RefCell};

use anyhow::{Context, Result};
use rusqlite::{Connection, OptionalExtension};
use serde::Serialize;
use serde::de::DeserializeOwned;

use super::home::Home;
use super::sqlite;
use crate::privacy::Key;

pub const FILE: &str = "cache.db";
const MIGRATIONS: &[&str] = &[
    "CREATE TABLE entries (purpose TEXT NOT NULL, key TEXT NOT NULL, value TEXT NOT NULL, PRIMARY KEY (purpose, key))",
];

/// Creates nothing on disk until something is saved.
pub struct Cache {
    home: Home,
    open: OnceCell<(Connection, Key)>,
    /// Each entry's purpose, inputs and value.
    unsaved: RefCell<Vec<(&'static str, Vec<String>, String)>>,
}

impl Cache {
    pub fn new(home: &Home) -> Self {
        Self { home: home.clone(), open: OnceCell::new(), unsaved: RefCell::default() }
    }

    fn open(&self) -> Result<&(Connection, Key)> {
        if let Some(open) = self.open.get() {
            return Ok(open);
        }
        let connection = sqlite::open_ours(&self.home.prepare(FILE)?, MIGRATIONS)
            .context("the cache, which is safe to delete")?;
        let key = self.home.key()?;
        Ok(self.open.get_or_init(|| (connection, key)))
    }

    pub fn get<T: DeserializeOwned>(&self, purpose: &str, inputs: &[&str]) -> Result<Option<T>> {
        if self.open.get().is_none() && !self.home.path().join(FILE).exists() {
            return Ok(None);
        }
        let (connection, key) = self.open()?;
        let read = || {
            let mut select = connection
                .prepare_cached("SELECT value FROM entries WHERE purpose = ?1 AND key = ?2")?;
            select
                .query_row([purpose, key.pseudonym(purpose, inputs).as_str()], |row| {
                    row.get::<_, String>(0)
                })
                .optional()
        };
        let value = read().with_context(|| self.trouble("read"))?;
        Ok(value.and_then(|value| serde_json::from_str(&value).ok()))
    }

    /// Holds an entry back until [`Cache::save`], so that a run which is refused early leaves nothing behind.
    pub fn put_later(
        &self,
        purpose: &'static str,
        inputs: &[&str],
        value: &impl Serialize,
    ) -> Result<()> {
        let inputs = inputs.iter().map(|&input| input.to_owned()).collect();
        self.unsaved.borrow_mut().push((purpose, inputs, serde_json::to_string(value)?));
        Ok(())
    }

    pub fn save(&self) -> Result<()> {
        let unsaved = self.unsaved.take();
        if unsaved.is_empty() {
            return Ok(());
        }
        let (connection, key) = self.open()?;
        let write = || {
            let transaction = connection.unchecked_transaction()?;
            for (purpose, inputs, value) in &unsaved {
                let name =
                    key.pseudonym(purpose, &inputs.iter().map(String::as_str).collect::<Vec<_>>());
                let mut insert = transaction
                    .prepare_cached("INSERT OR REPLACE INTO entries VALUES (?1, ?2, ?3)")?;
                insert.execute([purpose, name.as_str(), value])?;
            }
            transaction.commit()
        };
        write().with_context(|| self.trouble("write"))
    }

    /// Removes the entry of each input.
    pub fn remove(&self, purpose: &str, inputs: &[String]) -> Result<()> {
        let (connection, key) = self.open()?;
        let names = serde_json::to_string(
            &inputs.iter().map(|input| key.pseudonym(purpose, &[input])).collect::<Vec<_>>(),
        )?;
        let sql =
            "DELETE FROM entries WHERE purpose = ?1 AND key IN (SELECT value FROM json_each(?2))";
        connection.execute(sql, [purpose, &names]).map(drop).with_context(|| self.trouble("write"))
    }

    fn trouble(&self, verb: &str) -> String {
        format!(
            "cannot {verb} the cache {} (check the disk's free space; the file is safe to delete)",
            self.home.path().join(FILE).display()
        )
    }
}
