//! The anonymous report: how it is collected, checked, and summed up across sites.

pub mod aggregate;
mod check;
pub mod collect;
mod conform;
mod consistency;
pub mod drill;
pub mod file_name;
pub mod git_range;
pub mod github;
mod instance;
mod run;
mod run_consistency;
mod runtime;
mod schema;
pub mod submit;
pub mod view;

use std::path::Path;

use anyhow::Result;
use jiff::{SignedDuration, Timestamp};
use serde_json::Value;

use crate::input;
use crate::input::json;
use crate::input::json::Problem;

pub const MOST_BYTES: u64 = input::MIB;
/// Where reports lie in a repository that gathers them.
pub const FOLDER: &str = "benchmarks/memory-bench/reports";
/// The Python tool rewrites this file, in the folder above the reports, with each submission.
const PYTHON_TOOLS_INDEX: &str = "INDEX.json";
/// The only system that `apply` can change.
const SYSTEM_WITH_REMEDIES: &str = "openclaw";
/// How far apart the research protocol wants two reports.
const PROTOCOL_GAP: SignedDuration = SignedDuration::from_hours(7 * 24);

/// A report that has passed every check. Nothing else can be submitted.
pub struct ValidReport {
    value: Value,
    text: String,
}

pub type Checked = std::result::Result<ValidReport, Vec<Problem>>;

fn problem(path: &str, message: impl Into<String>) -> Problem {
    Problem { path: path.to_owned(), message: message.into() }
}

/// The items of a JSON array. Any other value has none.
fn items(list: &Value) -> impl Iterator<Item = &Value> {
    list.as_array().into_iter().flatten()
}

/// A JSON number. Any other value counts as 0.
fn number(value: &Value) -> f64 {
    value.as_f64().unwrap_or_default()
}

/// The problems among (field of `path`, whether it is at fault, why).
fn faults<'a>(
    path: &str,
    tests: impl IntoIterator<Item = (&'a str, bool, &'a str)>,
) -> Vec<Problem> {
    let failed = tests.into_iter().filter(|test| test.1);
    failed.map(|(field, _, why)| problem(&format!("{path}.{field}"), why)).collect()
}

/// Each run, check and drill of a report, with its JSON path.
fn measurements(report: &Value) -> impl Iterator<Item = (String, &Value)> {
    ["retrieval_stats/runs", "checks", "drills"].into_iter().flat_map(|list| {
        let own = report.pointer(&format!("/{list}")).into_iter().flat_map(items).enumerate();
        own.map(move |(index, own)| (format!("$.{}[{index}]", list.replace('/', ".")), own))
    })
}

fn too_large() -> Vec<Problem> {
    vec![problem("$", "larger than the limit of 1 MiB; collect a shorter period with --days")]
}

/// An error if the file cannot be read; otherwise the report, or what is wrong with it.
pub fn read(path: &Path, now: Timestamp) -> Result<Checked> {
    Ok(input::read_at_most(path, MOST_BYTES)?
        .ok_or_else(too_large)
        .and_then(|bytes| ValidReport::parse(bytes, now))
        .and_then(|report| {
            file_name::check(&path.file_name().unwrap_or_default().to_string_lossy(), report)
        }))
}

impl ValidReport {
    pub fn parse(bytes: Vec<u8>, now: Timestamp) -> Checked {
        let text = input::decode(bytes).map_err(|error| vec![problem("$", error.to_string())])?;
        Self::check(json::parse(&text).map_err(|problem| vec![problem])?, now)
    }

    fn check(value: Value, now: Timestamp) -> Checked {
        let mut problems = schema::violations(&value);
        if problems.is_empty() {
            problems = consistency::impossibilities(&value, now);
        }
        // What gets published is written afresh from what was checked, so nothing can hide in the
        // file's own bytes.
        let text = format!("{value:#}\n");
        if text.len() as u64 > MOST_BYTES {
            problems.extend(too_large());
        }
        if problems.is_empty() { Ok(Self { value, text }) } else { Err(problems) }
    }

    pub fn value(&self) -> &Value {
        &self.value
    }

    pub fn text(&self) -> &str {
        &self.text
    }

    pub fn instance_id(&self) -> &str {
        self.value["instance_id"].as_str().unwrap_or_default()
    }

    pub fn collected_at(&self) -> Timestamp {
        consistency::time(&self.value["collected_at"]).unwrap_or_default()
    }

    /// Every field as a line of `path: value`. The plain values of a small object share its line.
    pub fn fields(&self) -> String {
        let mut lines = String::new();
        list_fields("$", &self.value, &mut lines);
        lines
    }
}

fn list_fields(path: &str, value: &Value, lines: &mut String) {
    let is_plain = |value: &Value| !value.is_object() && !value.is_array();
    let shown = |value: &Value| value.as_str().map_or_else(|| value.to_string(), str::to_owned);
    let text = match value {
        Value::Object(fields) if !fields.values().all(is_plain) || fields.len() > 6 => {
            return fields.iter().for_each(|(name, field)| {
                list_fields(&json::child_path(path, name), field, lines)
            });
        }
        Value::Array(items) if !items.iter().all(is_plain) => {
            return items
                .iter()
                .enumerate()
                .for_each(|(index, item)| list_fields(&format!("{path}[{index}]"), item, lines));
        }
        Value::Object(fields) if !fields.is_empty() => fields
            .iter()
            .map(|(name, field)| format!("{name} {}", shown(field)))
            .collect::<Vec<_>>()
            .join(", "),
        other => shown(other),
    };
    lines.push_str(&format!("  {}: {text}\n", path.trim_start_matches("$.")));
}
