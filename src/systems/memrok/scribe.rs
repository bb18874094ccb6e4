//! Whether Memrok's scribe, the model that writes its memories, still works. The status file's
//! error messages may quote a conversation, and are never read.

use std::path::Path;

use anyhow::Result;
use jiff::Timestamp;
use serde_json::Value;

use crate::input;
use crate::record::Finding;
use crate::storage::sqlite;
use crate::storage::sqlite::Reader;
use crate::store::statistics;

/// Days without a write that mean a stop: while Memrok is in use, and in any case.
const SILENT_DAYS: [i64; 2] = [7, 30];
const REMEDY: &str = "The gateway's log gives the reason, in lines that begin with [memrok].";

pub fn faults(database: &Path) -> Result<Vec<Finding>> {
    let status = input::read_text(&database.with_file_name("memrok.status.json"), input::MIB);
    let status: Value = serde_json::from_str(&status.unwrap_or_default()).unwrap_or_default();
    let time = |field: &str| statistics::instant(status[field].as_str()?);
    let newest: Option<String> =
        sqlite::value(&*Reader::open(database)?, "SELECT max(updated_at) FROM nodes")?;
    // A pass that found nothing worth keeping writes no node.
    let worked =
        newest.as_deref().and_then(statistics::instant).max(time("lastTranscriptScribeAt"));

    let is_reflective = status["lastErrorStage"] == "reflective-scribe";
    let failed = [
        time("lastErrorAt").filter(|&error| !is_reflective && Some(error) > worked),
        (time("lastErrorAt").filter(|_| is_reflective).max(time("lastReflectiveScribeFailureAt")))
            .filter(|&error| Some(error) > time("lastReflectiveScribeAt")),
    ];
    let fails = failed.into_iter().flatten().max().map(|error| {
        let day = error.strftime("%Y-%m-%d");
        let message = format!("Memrok's scribe failed on {day}, and has not worked since.");
        Finding::new("scribe-fails", message, REMEDY)
    });
    let stopped = worked.and_then(|worked| {
        let days_until = |time: Timestamp| time.duration_since(worked).as_hours() / 24;
        let (in_use, silent) =
            (time("lastInjectionAt").map_or(0, days_until), days_until(Timestamp::now()));
        let message = format!("Memrok has written no memory for {silent} days.");
        (in_use >= SILENT_DAYS[0] || silent >= SILENT_DAYS[1])
            .then(|| Finding::new("scribe-stopped", message, REMEDY))
    });
    Ok(fails.into_iter().chain(stopped).collect())
}
