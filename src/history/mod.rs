//! The history: every finished run, the user's audit ratings, and when reports were collected.

use std::collections::HashMap;
use std::sync::Arc;

use anyhow::{Context, Result, anyhow, bail};
use jiff::Timestamp;
use rusqlite::{Connection, ErrorCode, Params};

use crate::privacy::Pseudonym;
use crate::record::{Run, compare};
use crate::resources::Resources;
use crate::storage::home::Home;
use crate::storage::sqlite;
use crate::ui::Progress;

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
    /// None until there is something to keep.
    connection: Option<Connection>,
}

impl History {
    pub fn open(resources: &Resources) -> Result<Self> {
        let Resources { home, progress, .. } = resources;
        let path = home.path().join(FILE);
        let connection = path.exists().then(|| sqlite::open_ours(&path, MIGRATIONS)).transpose().map_err(|error| {
let code = error.downcast_ref::<rusqlite::Error>().and_then(rusqlite::Error::sqlite_error_code);
match code {
Some(ErrorCode::NotADatabase | ErrorCode::DatabaseCorrupt) => anyhow!("the history {} is damaged; restore it from a backup, or move it away to start a new one", path.display()),
_ => error,
}
})?;
        Ok(Self { home: home.clone(), progress: progress.clone(), connection })
    }

    /// One statement, so it is recorded whole or not at all.
    fn write(&mut self, sql: &str, values: impl Params) -> Result<()> {
        let path = self.home.prepare(FILE)?;
        let connection = match self.connection.take() {
            Some(connection) => connection,
            None => sqlite::open_ours(&path, MIGRATIONS)?,
        };
        let written = self.connection.insert(connection).execute(sql, values);
        written.map(drop).with_context(|| {
            format!("cannot write to {}; check the disk's free space", path.display())
        })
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
        rows.with_context(|| format!("cannot read {}", self.home.path().join(FILE).display()))
    }

    /// Newest first. A record that this release cannot read is skipped, with a warning.
    fn runs(
        &self,
        condition: &str,
        values: impl Params,
        most: usize,
        is_wanted: impl Fn(&Run) -> bool,
    ) -> Result<Vec<Run>> {
        let positions =
            format!("SELECT position FROM runs WHERE {condition} ORDER BY position DESC");
        let mut runs = Vec::new();
        for position in self.read(&positions, values, |row| row.get::<_, i64>(0))? {
            let sql = "SELECT id, record FROM runs WHERE position = ?1";
            for (id, record) in self.read(sql, [position], |row| {
                Ok((sqlite::text(row, 0).into_owned(), sqlite::text(row, 1).into_owned()))
            })? {
                match serde_json::from_str(&record).ok().filter(Run::is_sound) {
                    Some(run) => runs.extend(is_wanted(&run).then_some(run)),
                    None => self.progress.warn(&format!("run {id} in the history is skipped: a later release wrote it, or it is damaged")),
                }
            }
            if runs.len() >= most {
                break;
            }
        }
        Ok(runs)
    }

    pub fn record(&mut self, run: &Run) -> Result<()> {
        let values = (
            &run.id,
            run.store.id.as_str(),
            serde_json::to_string(&run.instrument)?,
            serde_json::to_string(run)?,
        );
        self.write(
            "INSERT INTO runs (id, store, instrument, record) VALUES (?1, ?2, ?3, ?4)",
            values,
        )
    }

    pub fn recent(&self, most: usize) -> Result<Vec<Run>> {
        self.runs("1", [], most, |_| true)
    }

    pub fn of_store(&self, store: &Pseudonym) -> Result<Vec<Run>> {
        self.runs("store = ?1", [store.as_str()], usize::MAX, |_| true)
    }

    /// The runs on the store of `run`, which need not be recorded yet, that came before it.
    fn before(&self, run: &Run, most: usize, is_wanted: impl Fn(&Run) -> bool) -> Result<Vec<Run>> {
        let condition =
            "store = ?1 AND position < coalesce((SELECT position FROM runs WHERE id = ?2), 1e18)";
        self.runs(condition, (run.store.id.as_str(), &run.id), most, is_wanted)
    }

    /// The earlier runs of the same system on its store that `compare` accepts.
    pub fn comparable_before(&self, run: &Run, most: usize) -> Result<Vec<Run>> {
        self.before(run, most, |earlier| {
            earlier.instrument.system == run.instrument.system
                && compare::obstacle(earlier, run).is_none()
        })
    }

    /// The last run that can be compared with the latest. If none can, the last on its store.
    fn previous(&self) -> Result<Vec<Run>> {
        let Some(latest) = self.recent(1)?.pop() else { return Ok(Vec::new()) };
        let comparable = self.comparable_before(&latest, 1)?;
        if comparable.is_empty() { self.before(&latest, 1, |_| true) } else { Ok(comparable) }
    }

    /// `name` is an id or its beginning, `latest` or `previous`.
    pub fn find(&self, name: &str) -> Result<Run> {
        let mut found = match name {
            "latest" => self.recent(1)?,
            "previous" => self.previous()?,
            _ => self.runs("?1 != '' AND substr(id, 1, length(?1)) = ?1", [name], 2, |_| true)?,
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
        let sql =
            "SELECT query, memory, rating FROM audits WHERE run = ?1 AND rating BETWEEN 1 AND 5";
        Ok(self
            .read(sql, [&run.id], |row| Ok(((row.get(0)?, row.get(1)?), row.get(2)?)))?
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
            (&run.id, query, memory.as_str(), rating),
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
