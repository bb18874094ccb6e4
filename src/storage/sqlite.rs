//! Opens SQLite files: other programs' without disturbing them, and our own under a format version.

use std::borrow::Cow;
use std::ops::Deref;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, anyhow, bail};
use rusqlite::backup::{Backup, StepResult};
use rusqlite::types::{FromSql, ValueRef};
use rusqlite::{Connection, ErrorCode, OpenFlags, Row, TransactionBehavior};

use super::home::Home;
use super::scratch::Scratch;

const PATIENCE: Duration = Duration::from_secs(10);

/// A read-only connection to someone else's database.
pub struct Reader {
    connection: Connection,
    is_immutable: bool,
    tidy: Option<SideFiles>,
    _copy: Option<Scratch>,
}

impl Deref for Reader {
    type Target = Connection;

    fn deref(&self) -> &Connection {
        &self.connection
    }
}

pub fn side_file(path: &Path, suffix: &str) -> PathBuf {
    let mut name = path.as_os_str().to_owned();
    name.push(suffix);
    name.into()
}

impl Reader {
    /// Never opens the file for writing, at the price of leaving SQLite's empty side files beside it.
    pub fn strict(path: &Path) -> Result<Self> {
        if !path.is_file() {
            let problem = if path.is_dir() { "is a folder" } else { "does not exist" };
            bail!("{} {problem}; point --db at the database file", path.display());
        }
        let path = path.canonicalize()?;
        let mut is_immutable = false;
        let connection = match connect(&path, OpenFlags::SQLITE_OPEN_READ_ONLY) {
            // In a read-only folder SQLite cannot make its side files. With no log there, nobody is writing either.
            Err(error)
                if matches!(
                    error.sqlite_error_code(),
                    Some(ErrorCode::CannotOpen | ErrorCode::ReadOnly)
                ) && !side_file(&path, "-wal").exists() =>
            {
                is_immutable = true;
                let url = url::Url::from_file_path(&path)
                    .map_err(|()| anyhow!("cannot open {}", path.display()))?;
                connect(
                    Path::new(&format!("{url}?immutable=1")),
                    OpenFlags::SQLITE_OPEN_READ_ONLY | OpenFlags::SQLITE_OPEN_URI,
                )
            }
            opened => opened,
        };
        let connection = connection.map_err(|error| match error.sqlite_error_code() {
            Some(ErrorCode::NotADatabase) => {
                anyhow!("{} is not an SQLite database; point --db at the memory store", path.display())
            }
            Some(ErrorCode::DatabaseBusy) => {
                anyhow!("{} stays locked by another program; try again when it is done", path.display())
            }
            Some(ErrorCode::SystemIoFailure | ErrorCode::DiskFull) => {
                anyhow!(
                    "cannot read {} ({error}); SQLite needs a little free space beside it, so check the disk",
                    path.display()
                )
            }
            Some(ErrorCode::DatabaseCorrupt) => {
                anyhow!("cannot read {} ({error}); restore it from a backup", path.display())
            }
            _ => anyhow!("cannot read {} ({error}); check its permissions", path.display()),
        })?;
        Ok(Self { connection, is_immutable, tidy: None, _copy: None })
    }

    /// Also takes away the side files that reading made.
    pub fn open(path: &Path) -> Result<Self> {
        let real = path.canonicalize().ok().filter(|real| !side_file(real, "-wal").exists());
        let tidy = real.map(SideFiles);
        Ok(Self { tidy, ..Self::strict(path)? })
    }

    /// Makes this a [`Reader::strict`] after all.
    pub fn leave_side_files(&mut self) {
        std::mem::forget(self.tidy.take());
    }

    /// One consistent view, for as long as this lives, that never blocks a writer.
    pub fn snapshot(path: &Path, home: &Home) -> Result<Self> {
        let reader = Self::open(path)?;
        let journal: String = reader.query_row("PRAGMA journal_mode", [], |row| row.get(0))?;
        if journal == "wal" || reader.is_immutable {
            reader.execute_batch("BEGIN")?;
            reader.query_row("SELECT count(*) FROM sqlite_schema", [], |_| Ok(()))?;
            return Ok(reader);
        }
        // Under a rollback journal, a long read would lock the writer out.
        let scratch = Scratch::new(home)?;
        let copy = scratch.path().join("snapshot.db");
        reader.copy_to(&copy)?;
        Ok(Self { _copy: Some(scratch), ..Self::strict(&copy)? })
    }

    /// Copies through SQLite, which unlike a plain copy includes what is still in the write-ahead log.
    pub fn copy_to(&self, path: &Path) -> Result<()> {
        const PAGES_PER_STEP: i32 = 2048;
        const MOST_RESTARTS: usize = 20;
        let copy = || -> Result<()> {
            let mut copy = Connection::open(path)?;
            copy.execute_batch("PRAGMA synchronous = OFF")?;
            let backup = Backup::new(self, &mut copy)?;
            let (mut restarts, mut remaining) = (0, i32::MAX);
            // Each step holds the lock briefly, but a write in between starts the copy again.
            loop {
                match backup.step(if restarts < MOST_RESTARTS { PAGES_PER_STEP } else { -1 })? {
                    StepResult::Done => return Ok(()),
                    StepResult::More => {
                        restarts += usize::from(backup.progress().remaining >= remaining)
                    }
                    _ => bail!("it stays locked by another program"),
                }
                remaining = backup.progress().remaining;
            }
        };
        copy().with_context(|| format!("cannot copy the store to {}", path.display()))
    }
}

fn connect(path: &Path, flags: OpenFlags) -> rusqlite::Result<Connection> {
    let connection = Connection::open_with_flags(path, flags | OpenFlags::SQLITE_OPEN_NO_MUTEX)?;
    connection.busy_timeout(PATIENCE)?;
    connection.query_row("SELECT count(*) FROM sqlite_schema", [], |_| Ok(()))?;
    Ok(connection)
}

struct SideFiles(PathBuf);

impl Drop for SideFiles {
    /// Only a connection that may write can remove them, and SQLite does so only if it is the last one.
    fn drop(&mut self) {
        if side_file(&self.0, "-wal").metadata().is_ok_and(|log| log.len() == 0) {
            let _ = connect(&self.0, OpenFlags::SQLITE_OPEN_READ_WRITE);
        }
    }
}

/// Opens one of our own databases. `migrations[n]` takes it from format version n to n + 1.
pub fn open_ours(path: &Path, migrations: &[&str]) -> Result<Connection> {
    let open = || -> Result<Connection> {
        let mut options = std::fs::OpenOptions::new();
        #[cfg(unix)]
        std::os::unix::fs::OpenOptionsExt::mode(&mut options, 0o600);
        // It fails if the file is there, which is fine; any other cause shows below.
        let _ = options.write(true).create_new(true).open(path);

        let mut connection = connect(path, OpenFlags::SQLITE_OPEN_READ_WRITE)?;
        let version = |connection: &Connection| -> Result<usize> {
            let version: u32 = connection.query_row("PRAGMA user_version", [], |row| row.get(0))?;
            if version as usize > migrations.len() {
                bail!(
                    "it was written by a newer openclaw-bench (format {version}, and this one reads up to {}); upgrade",
                    migrations.len()
                );
            }
            Ok(version as usize)
        };
        if version(&connection)? < migrations.len() {
            let transaction =
                connection.transaction_with_behavior(TransactionBehavior::Immediate)?;
            migrations[version(&transaction)?..]
                .iter()
                .try_for_each(|step| transaction.execute_batch(step))?;
            transaction.pragma_update(None, "user_version", migrations.len() as u32)?;
            transaction.commit()?;
        }
        Ok(connection)
    };
    open().with_context(|| format!("cannot open {}", path.display()))
}

/// Runs `work` in one short write transaction on someone else's database.
pub fn write_briefly(path: &Path, work: impl FnOnce(&Connection) -> Result<()>) -> Result<()> {
    const WAIT: Duration = Duration::from_secs(2);
    if path.metadata()?.permissions().readonly() {
        bail!("the file is read-only");
    }
    let connection = Connection::open_with_flags(path, OpenFlags::SQLITE_OPEN_READ_WRITE)?;
    // SQLite's own wait would miss the gaps that a busy agent leaves, and under a rollback journal it keeps new
    // readers out meanwhile. So take the whole lock at once or not at all.
    connection.busy_timeout(Duration::ZERO)?;
    let started = Instant::now();
    while let Err(error) = connection.execute_batch(
        "PRAGMA synchronous = NORMAL; PRAGMA wal_autocheckpoint = 0; BEGIN EXCLUSIVE",
    ) {
        if error.sqlite_error_code() != Some(ErrorCode::DatabaseBusy) || started.elapsed() > WAIT {
            return Err(error.into());
        }
        std::thread::sleep(Duration::from_millis(1));
    }
    work(&connection)?;
    Ok(connection.execute_batch("COMMIT")?)
}

/// The columns of a table; none if there is no such table.
pub fn columns(connection: &Connection, table: &str) -> Result<Vec<String>> {
    let mut statement = connection.prepare("SELECT name FROM pragma_table_info(?1)")?;
    Ok(statement.query_map([table], |row| row.get(0))?.collect::<Result<_, _>>()?)
}

pub fn has_columns(connection: &Connection, table: &str, needed: &[&str]) -> bool {
    columns(connection, table)
        .is_ok_and(|columns| needed.iter().all(|name| columns.iter().any(|own| own == name)))
}

pub fn value<T: FromSql>(connection: &Connection, sql: &str) -> Result<T> {
    Ok(connection.query_row(sql, [], |row| row.get(0))?)
}

pub fn each_row(
    connection: &Connection,
    sql: &str,
    mut visit: impl FnMut(&Row<'_>) -> Result<()>,
) -> Result<()> {
    let mut statement = connection.prepare(sql)?;
    let mut rows = statement.query([])?;
    while let Some(row) = rows.next()? {
        visit(row)?;
    }
    Ok(())
}

/// A cell as text, whatever was stored in it. NULL is empty, and invalid UTF-8 is replaced.
pub fn text<'a>(row: &'a Row<'_>, column: usize) -> Cow<'a, str> {
    match row.get_ref(column) {
        Ok(ValueRef::Text(bytes) | ValueRef::Blob(bytes)) => std::str::from_utf8(bytes)
            .map_or_else(|_| String::from_utf8_lossy(bytes), Cow::Borrowed),
        Ok(ValueRef::Integer(number)) => number.to_string().into(),
        Ok(ValueRef::Real(number)) => number.to_string().into(),
        _ => "".into(),
    }
}

/// A cell as a finite number, if it is one.
pub fn number(row: &Row<'_>, column: usize) -> Option<f64> {
    row.get::<_, f64>(column).ok().filter(|number| number.is_finite())
}
