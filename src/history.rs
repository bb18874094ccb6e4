//! The history: every finished run, the user's audit ratings, and when reports were collected.

use std::collections::HashMap;

use anyhow::{Context, Result, anyhow, bail};
use jiff::Timestamp;
use rusqlite::{Connection, Params};

use crate::home::Home;
use crate::privacy::Pseudonym;
use crate::run::Run;
use crate::sqlite;

pub const FILE: &str = "history.db";

/// Step n takes the format from version n to n + 1. A released step never changes.
const MIGRATIONS: &[&str] = &["
    CREATE TABLE runs (
        position INTEGER PRIMARY KEY, id TEXT NOT NULL UNIQUE, store TEXT NOT NULL, instrument TEXT NOT NULL, record TEXT NOT NULL);
    CREATE INDEX runs_by_store ON runs (store, instrument);
    CREATE TABLE audits (
        run TEXT NOT NULL, query TEXT NOT NULL, memory TEXT NOT NULL, rating INTEGER NOT NULL, PRIMARY KEY (run, query, memory));
    CREATE TABLE reports (instance TEXT NOT NULL, collected_at TEXT NOT NULL);"];

pub struct History {
    home: Home,
    /// None until there is something to keep.
    connection: Option<Connection>,
}

impl History {
    pub fn open(home: &Home) -> Result<Self> {
        let path = home.path().join(FILE);
        let connection = path.exists().then(|| sqlite::open_ours(&path, MIGRATIONS)).transpose()?;
        Ok(Self { home: home.clone(), connection })
    }

    /// One statement, so it is recorded whole or not at all.
    fn write(&mut self, sql: &str, values: impl Params) -> Result<()> {
        let path = self.home.prepare(FILE)?;
        let connection = match self.connection.take() {
            Some(connection) => connection,
            None => sqlite::open_ours(&path, MIGRATIONS)?,
        };
        let written = self.connection.insert(connection).execute(sql, values);
        written.map(drop).with_context(|| format!("cannot write to {}; check the disk's free space", path.display()))
    }

    fn read<T>(
        &self,
        sql: &str,
        values: impl Params,
        row: impl FnMut(&rusqlite::Row<'_>) -> rusqlite::Result<T>,
    ) -> Result<Vec<T>> {
        let Some(connection) = &self.connection else { return Ok(Vec::new()) };
        let rows = connection.prepare(sql).and_then(|mut select| select.query_map(values, row)?.collect());
        rows.with_context(|| format!("cannot read {}", self.home.path().join(FILE).display()))
    }

    /// Newest first.
    fn runs(&self, condition: &str, values: impl Params, most: usize) -> Result<Vec<Run>> {
        let sql = format!(
            "SELECT id, record FROM runs WHERE {condition} ORDER BY position DESC LIMIT {}",
            most.min(i32::MAX as usize)
        );
        let parse = |(id, record): (String, String)| {
            let run = serde_json::from_str(&record).ok().filter(Run::is_sound);
            run.ok_or_else(|| {
                anyhow!(
                    "run {id} in the history is damaged; restore {FILE}, or start afresh with `openclaw-bench forget`"
                )
            })
        };
        self.read(&sql, values, |row| Ok((row.get(0)?, row.get(1)?)))?.into_iter().map(parse).collect()
    }

    pub fn record(&mut self, run: &Run) -> Result<()> {
        let values =
            (&run.id, run.store.id.as_str(), serde_json::to_string(&run.instrument)?, serde_json::to_string(run)?);
        self.write("INSERT INTO runs (id, store, instrument, record) VALUES (?1, ?2, ?3, ?4)", values)
    }

    pub fn recent(&self, most: usize) -> Result<Vec<Run>> {
        self.runs("1", [], most)
    }

    pub fn of_store(&self, store: &Pseudonym) -> Result<Vec<Run>> {
        self.runs("store = ?1", [store.as_str()], usize::MAX)
    }

    /// The runs before `run`, which need not be recorded yet, on its store and with its instrument.
    pub fn comparable_before(&self, run: &Run, most: usize) -> Result<Vec<Run>> {
        let condition =
            "store = ?1 AND instrument = ?2 AND position < coalesce((SELECT position FROM runs WHERE id = ?3), 1e18)";
        self.runs(condition, (run.store.id.as_str(), serde_json::to_string(&run.instrument)?, &run.id), most)
    }

    /// `name` is an id or its beginning, `latest`, or `previous`: the run before the latest on the same store.
    pub fn find(&self, name: &str) -> Result<Run> {
        let mut found = match name {
            "latest" => self.recent(1)?,
            "previous" => self
                .runs("store = (SELECT store FROM runs ORDER BY position DESC LIMIT 1)", [], 2)?
                .into_iter()
                .skip(1)
                .collect(),
            _ => self.runs("?1 != '' AND substr(id, 1, length(?1)) = ?1", [name], 2)?,
        };
        match (found.pop(), found.is_empty(), name) {
            (Some(run), true, _) => Ok(run),
            (Some(_), false, _) => bail!("several runs begin with `{name}`; give more of the id"),
            (None, _, "latest") => bail!("there are no runs yet; start with `openclaw-bench rate`"),
            (None, _, "previous") => bail!(
                "there is no previous run on the latest run's store; rate it again, or name a run from `openclaw-bench history`"
            ),
            (None, _, _) => bail!("there is no run `{name}`; `openclaw-bench history` lists them"),
        }
    }

    /// The user's own ratings in a run, by query id and memory.
    pub fn audit_ratings(&self, run: &Run) -> Result<HashMap<(String, String), u8>> {
        let sql = "SELECT query, memory, rating FROM audits WHERE run = ?1 AND rating BETWEEN 1 AND 5";
        Ok(self.read(sql, [&run.id], |row| Ok(((row.get(0)?, row.get(1)?), row.get(2)?)))?.into_iter().collect())
    }

    pub fn record_audit(&mut self, run: &Run, query: &str, memory: &Pseudonym, rating: u8) -> Result<()> {
        self.write("INSERT OR REPLACE INTO audits VALUES (?1, ?2, ?3, ?4)", (&run.id, query, memory.as_str(), rating))
    }

    /// Oldest first.
    pub fn report_times(&self, instance: &str) -> Result<Vec<Timestamp>> {
        let times = self
            .read("SELECT collected_at FROM reports WHERE instance = ?1", [instance], |row| row.get::<_, String>(0))?;
        let mut times: Vec<Timestamp> = times.iter().filter_map(|time| time.parse().ok()).collect();
        times.sort();
        Ok(times)
    }

    pub fn record_report(&mut self, instance: &str, time: Timestamp) -> Result<()> {
        self.write("INSERT INTO reports VALUES (?1, ?2)", (instance, time.to_string()))
    }
}
