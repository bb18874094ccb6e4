//! The history: every finished run, the user's audit ratings, and when reports were collected.

pub mod listing;
mod record;

use std::collections::HashMap;
use std::path::Path;
use std::sync::Arc;

use anyhow::{Context, Result, anyhow, bail};
use jiff::Timestamp;
use rusqlite::{Connection, ErrorCode, Params};

use crate::check::record::Check;
use crate::drill::record::Drill;
use crate::privacy::Pseudonym;
use crate::rate::compare;
use crate::rate::record::Run;
use crate::record::Finding;
use crate::resources::Resources;
use crate::storage::home::Home;
use crate::storage::sqlite;
use crate::ui::Progress;

pub use record::Record;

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
    progress: Arc<dyn Progress>,
    /// None until the first record is written.
    connection: Option<Connection>,
}

/// Gives SQLite's words for a damaged file a remedy.
fn name_damage(error: anyhow::Error, path: &Path) -> anyhow::Error {
    match error.downcast_ref().and_then(rusqlite::Error::sqlite_error_code) {
        Some(ErrorCode::NotADatabase | ErrorCode::DatabaseCorrupt) => anyhow!(
            "the history {} is damaged; restore it from a backup, or move it away to start a new one",
            path.display()
        ),
        _ => error,
    }
}

impl History {
    pub fn open(resources: &Resources) -> Result<Self> {
        let Resources { home, progress, .. } = resources;
        let path = home.path().join(FILE);
        let opened = path.exists().then(|| sqlite::open_ours(&path, MIGRATIONS));
        let connection = opened.transpose().map_err(|error| name_damage(error, &path))?;
        Ok(Self { home: home.clone(), progress: progress.clone(), connection })
    }

    /// Runs one statement, so a record is written whole or not at all.
    fn write(&mut self, sql: &str, values: impl Params) -> Result<()> {
        let path = self.home.prepare(FILE)?;
        let connection = match self.connection.take() {
            Some(connection) => connection,
            None => sqlite::open_ours(&path, MIGRATIONS)?,
        };
        let written = self.connection.insert(connection).execute(sql, values);
        let advice = || format!("cannot write to {}; check the disk's free space", path.display());
        written.map(drop).with_context(advice).map_err(|error| name_damage(error, &path))
    }

    fn read<T>(
        &self,
        sql: &str,
        values: impl Params,
        row: impl FnMut(&rusqlite::Row<'_>) -> rusqlite::Result<T>,
    ) -> Result<Vec<T>> {
        let Some(connection) = &self.connection else { return Ok(Vec::new()) };
        let rows =
            connection.prepare(sql).and_then(|mut select| select.query_map(values, row)?.collect());
        let path = self.home.path().join(FILE);
        let rows = rows.with_context(|| format!("cannot read {}", path.display()));
        rows.map_err(|error| name_damage(error, &path))
    }

    /// The matching records that `pick` keeps, newest first. An unreadable record is skipped.
    fn records<T>(
        &self,
        condition: &str,
        values: impl Params,
        most: usize,
        pick: impl Fn(Record) -> Option<T>,
    ) -> Result<Vec<T>> {
        let positions =
            format!("SELECT position FROM runs WHERE {condition} ORDER BY position DESC");
        let texts = |row: &rusqlite::Row<'_>| {
            Ok([0, 1].map(|column| sqlite::text(row, column).into_owned()))
        };
        let mut picked = Vec::new();
        for position in self.read(&positions, values, |row| row.get::<_, i64>(0))? {
            for [id, text] in
                self.read("SELECT id, record FROM runs WHERE position = ?1", [position], texts)?
            {
                match Record::parse(&text) {
                    Some(record) => picked.extend(pick(record)),
                    None => self.progress.warn(&format!("run {id} in the history is skipped: a later release wrote it, or it is damaged")),
                }
            }
            if picked.len() >= most {
                break;
            }
        }
        Ok(picked)
    }

    pub fn record(&mut self, run: &Run) -> Result<()> {
        let mut run = run.clone();
        run.header.findings.iter_mut().for_each(Finding::forget_names);
        self.insert(serde_json::to_string(&run.instrument)?, &Record::Run(run))
    }

    pub fn record_check(&mut self, check: &Check) -> Result<()> {
        let mut check = check.clone();
        check.header.findings.iter_mut().for_each(Finding::forget_names);
        self.insert(serde_json::to_string(&check.source)?, &Record::Check(check))
    }

    pub fn record_drill(&mut self, drill: &Drill) -> Result<()> {
        self.insert(serde_json::to_string("drill")?, &Record::Drill(drill.without_names()))
    }

    fn insert(&mut self, instrument: String, record: &Record) -> Result<()> {
        let values = (
            record.id(),
            record.header().store.id.as_str(),
            instrument,
            serde_json::to_string(record)?,
        );
        self.write(
            "INSERT INTO runs (id, store, instrument, record) VALUES (?1, ?2, ?3, ?4)",
            values,
        )
    }

    pub fn recent(&self, most: usize) -> Result<Vec<Record>> {
        self.records("1", [], most, Some)
    }

    /// The records of `store` that came before the one with this id, which need not be recorded yet.
    pub fn before<T>(
        &self,
        store: &Pseudonym,
        id: &str,
        most: usize,
        pick: impl Fn(Record) -> Option<T>,
    ) -> Result<Vec<T>> {
        let condition =
            "store = ?1 AND position < coalesce((SELECT position FROM runs WHERE id = ?2), 1e18)";
        self.records(condition, (store.as_str(), id), most, pick)
    }

    /// The earlier runs of the same system on its store that `compare` accepts.
    pub fn comparable_before(&self, run: &Run, most: usize) -> Result<Vec<Run>> {
        let is_comparable = |earlier: &Run| {
            earlier.instrument.system == run.instrument.system
                && compare::why_incomparable(earlier, run).is_none()
        };
        self.before(&run.header.store.id, &run.header.id, most, |record| {
            record.into_run().filter(is_comparable)
        })
    }

    pub fn last_comparable(&self, later: &Record) -> Result<Option<Record>> {
        let pick = |earlier: Record| earlier.why_incomparable(later).is_none().then_some(earlier);
        Ok(self.before(&later.header().store.id, later.id(), 1, pick)?.pop())
    }

    /// The store's accepted checks and its latest others, newest first.
    pub fn checks_of(&self, store: &Pseudonym) -> Result<Vec<Check>> {
        let is_check = r#"store = ?1 AND instrument IN ('"testset"', '"saved"', '"own-words"')"#;
        let condition = format!(
            "{is_check} AND (instr(record, '\"is_accepted\":true') OR position IN
                (SELECT position FROM runs WHERE {is_check} ORDER BY position DESC LIMIT 1000))"
        );
        self.records(&condition, [store.as_str()], usize::MAX, Record::into_check)
    }

    /// `name` is an id or its beginning, `latest`, or `previous`: the last run that can be compared
    /// with the latest or, if none can, the last on its store.
    pub fn find_any(&self, name: &str) -> Result<Record> {
        self.find_among(name, Some)
    }

    /// As [`History::find_any`], among the runs of `rate`.
    pub fn find(&self, name: &str) -> Result<Run> {
        let is_an_id = !["latest", "previous"].contains(&name);
        let found = self.find_among(name, |record| {
            Some(record).filter(|record| is_an_id || matches!(record, Record::Run(_)))
        })?;
        found.into_run().with_context(|| format!("run {name} is not of `rate`; name one that is"))
    }

    fn find_among(
        &self,
        name: &str,
        pick: impl Fn(Record) -> Option<Record> + Copy,
    ) -> Result<Record> {
        let mut found = match name {
            "latest" | "previous" => self.records("1", [], 1, pick)?,
            _ => self.records("?1 != '' AND substr(id, 1, length(?1)) = ?1", [name], 2, pick)?,
        };
        if let ("previous", Some(latest)) = (name, found.first()) {
            found = match self.last_comparable(latest)? {
                Some(comparable) => vec![comparable],
                None => self.before(&latest.header().store.id, latest.id(), 1, pick)?,
            };
        }
        match (found.pop(), found.is_empty(), name) {
            (Some(record), true, _) => Ok(record),
            (Some(_), false, _) => bail!("several runs begin with `{name}`; give more of the id"),
            (None, _, "latest") => {
                bail!("there are no runs yet; start with `openclaw-bench check`")
            }
            (None, _, "previous") => bail!(
                "there is no previous run on the latest run's store; measure it again, or name a run from \
                 `openclaw-bench history`"
            ),
            (None, _, _) => bail!("there is no run `{name}`; `openclaw-bench history` lists them"),
        }
    }

    /// The user's own ratings in a run, by query id and memory.
    pub fn audit_ratings(&self, run: &Run) -> Result<HashMap<(String, String), u8>> {
        let sql =
            "SELECT query, memory, rating FROM audits WHERE run = ?1 AND rating BETWEEN 1 AND 5";
        Ok(self
            .read(sql, [&run.header.id], |row| Ok(((row.get(0)?, row.get(1)?), row.get(2)?)))?
            .into_iter()
            .collect())
    }

    pub fn record_audit(
        &mut self,
        run: &Run,
        query: &str,
        memory: &Pseudonym,
        rating: u8,
    ) -> Result<()> {
        self.write(
            "INSERT OR REPLACE INTO audits VALUES (?1, ?2, ?3, ?4)",
            (&run.header.id, query, memory.as_str(), rating),
        )
    }

    /// Oldest first.
    pub fn report_times(&self, instance: &str) -> Result<Vec<Timestamp>> {
        let times =
            self.read("SELECT collected_at FROM reports WHERE instance = ?1", [instance], |row| {
                row.get::<_, String>(0)
            })?;
        let mut times: Vec<Timestamp> = times.iter().filter_map(|time| time.parse().ok()).collect();
        times.sort();
        Ok(times)
    }

    pub fn record_report(&mut self, instance: &str, time: Timestamp) -> Result<()> {
        self.write("INSERT INTO reports VALUES (?1, ?2)", (instance, time.to_string()))
    }
}
