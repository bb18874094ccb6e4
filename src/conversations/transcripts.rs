//! Where OpenClaw keeps transcripts: in the agent's database, or up to 2026.7 in files beside it.
//! One row is in memory at a time.

use std::collections::HashMap;
use std::fs::File;
use std::io::{BufRead, BufReader, Read};
use std::path::Path;

use anyhow::{Context, Result};
use jiff::Timestamp;
use rusqlite::Row;
use ruzstd::decoding::StreamingDecoder;
use serde::Deserialize;
use serde_json::Value;

use crate::input::MIB;
use crate::storage::sqlite;
use crate::storage::sqlite::Reader;

const LONGEST_ROW: u64 = 16 * MIB;

pub enum Entry<'a> {
    /// A conversation begins. Its session key is empty where only the transcript is left.
    Session(&'a str),
    Row(Value),
    Unreadable,
}

type Visit<'a> = &'a mut dyn FnMut(Entry<'_>);

/// Visits, in order, the rows of every conversation that went on after `since`. `folder` is the
/// agent's, as in `~/.openclaw/agents/main`.
pub fn read(folder: &Path, since: Timestamp, visit: Visit<'_>) -> Result<()> {
    let database = folder.join("agent/openclaw-agent.sqlite");
    if database.is_file() {
        let reader = Reader::strict(&database)?;
        if sqlite::has_columns(&reader, "transcript_events", &["event_json"]) {
            return from_database(&reader, since, visit).with_context(|| {
                format!("cannot read the conversations in {}", database.display())
            });
        }
    }
    from_files(&folder.join("sessions"), since, visit);
    Ok(())
}

fn from_database(reader: &Reader, since: Timestamp, visit: Visit<'_>) -> Result<()> {
    let since = since.as_millisecond();
    let is_packed = sqlite::has_columns(reader, "transcript_events", &["event_zstd"]);
    let mut events = reader.prepare(&format!(
        "SELECT event_json, {} FROM transcript_events
         WHERE session_id = ?1 AND created_at >= ?2 ORDER BY seq",
        if is_packed { "event_zstd" } else { "NULL" }
    ))?;
    let sessions = format!(
        "SELECT session_id, session_key FROM session_windows
         WHERE max(updated_at, coalesce(transcript_updated_at, 0)) >= {since}"
    );
    sqlite::each_row(reader, &sessions, |session| {
        visit(Entry::Session(&sqlite::text(session, 1)));
        let mut rows = events.query((sqlite::text(session, 0), since))?;
        while let Some(row) = rows.next()? {
            from_columns(row, visit);
        }
        Ok(())
    })?;
    if !sqlite::has_columns(reader, "session_transcript_archives", &["archive_blob"]) {
        return Ok(());
    }
    // What the owner deleted stays unread.
    let archives = format!(
        "SELECT iif(encoding = 'zstd', NULL, archive_blob), archive_blob, session_key
         FROM session_transcript_archives WHERE reason = 'reset' AND created_at >= {since}"
    );
    sqlite::each_row(reader, &archives, |archive| {
        visit(Entry::Session(&sqlite::text(archive, 2)));
        from_columns(archive, visit);
        Ok(())
    })
}

/// The first column holds lines of JSON, or else the second holds them packed.
fn from_columns(row: &Row<'_>, visit: Visit<'_>) {
    let bytes = |column| row.get_ref(column).ok()?.as_bytes().ok();
    if let Some(plain) = bytes(0) {
        from_lines(plain, visit);
    } else if let Some(Ok(unpacked)) = bytes(1).map(StreamingDecoder::new) {
        from_lines(BufReader::new(unpacked), visit);
    } else {
        visit(Entry::Unreadable);
    }
}

fn from_lines(mut lines: impl BufRead, visit: Visit<'_>) {
    let mut line = Vec::new();
    loop {
        line.clear();
        match lines.by_ref().take(LONGEST_ROW).read_until(b'\n', &mut line) {
            Ok(0) => return,
            Err(_) => return visit(Entry::Unreadable),
            Ok(length) if length as u64 == LONGEST_ROW && !line.ends_with(b"\n") => {
                let _ = lines.skip_until(b'\n');
                visit(Entry::Unreadable);
            }
            Ok(_) if line.trim_ascii().is_empty() => {}
            Ok(_) => visit(match crate::foreign_json::parse(&line) {
                Ok(row) if row.is_object() => Entry::Row(row),
                _ => Entry::Unreadable,
            }),
        }
    }
}

fn from_files(folder: &Path, since: Timestamp, visit: Visit<'_>) {
    let keys = session_keys(folder).unwrap_or_default();
    for file in folder.read_dir().into_iter().flatten().flatten() {
        let name = file.file_name().to_string_lossy().into_owned();
        let Some((id, ending)) = name.split_once('.') else { continue };
        let written = file.metadata().and_then(|metadata| metadata.modified());
        let age = written.ok().and_then(|time| time.elapsed().ok()).unwrap_or_default();
        let is_old = age > Timestamp::now().duration_since(since).unsigned_abs();
        if is_old || !(ending == "jsonl" || ending.starts_with("jsonl.reset.")) {
            continue;
        }
        visit(Entry::Session(keys.get(id).map_or("", String::as_str)));
        match File::open(file.path()) {
            Ok(file) => from_lines(BufReader::new(file), visit),
            Err(_) => visit(Entry::Unreadable),
        }
    }
}

/// The key of each session, by its id.
fn session_keys(folder: &Path) -> Option<HashMap<String, String>> {
    #[derive(Deserialize)]
    struct Session {
        #[serde(rename = "sessionId", default)]
        id: String,
    }
    let file = BufReader::new(File::open(folder.join("sessions.json")).ok()?);
    let sessions: HashMap<String, Session> = serde_json::from_reader(file).ok()?;
    Some(sessions.into_iter().map(|(key, session)| (session.id, key)).collect())
}
