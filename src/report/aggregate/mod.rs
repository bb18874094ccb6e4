//! The view across sites. Each site counts once, and only what was measured alike is averaged.

mod figures;
mod sites;
pub mod view;

use std::collections::BTreeMap;
use std::path::Path;

use anyhow::{Context, Result, ensure};
use jiff::Timestamp;
use serde::Serialize;
use serde_json::Value;
use walkdir::{DirEntry, WalkDir};

use super::{PYTHON_TOOLS_INDEX, ValidReport, items};
use figures::{CheckFigures, CheckGroup, Counts, RunFigures, RunGroup, Totals};
use sites::{CheckInstrument, RunInstrument, Setup, Sites};

#[derive(Serialize)]
pub struct Aggregate {
    reports: usize,
    /// How many instances met the research protocol.
    protocol_met: usize,
    instances: Vec<Instance>,
    /// In each of these lists, the groups with most sites come first.
    groups: Vec<RunGroup>,
    checks: Vec<CheckGroup>,
    drills: Vec<Totals>,
    conversations: Vec<Totals>,
    invalid: Vec<Invalid>,
}

/// A site, as its newest report describes it.
#[derive(Serialize)]
struct Instance {
    instance_id: String,
    contributor: String,
    schema_version: String,
    collected_at: Timestamp,
    memories: Option<u64>,
    reports: usize,
    /// Whether any of the site's reports met the protocol.
    protocol_met: bool,
}

#[derive(Serialize)]
struct Invalid {
    file: String,
    problem: String,
}

/// Only the figures of a report are kept, so a folder may hold any number of them.
#[derive(Default)]
struct Gathered {
    instances: BTreeMap<String, Instance>,
    runs: Sites<RunInstrument, RunFigures>,
    checks: Sites<CheckInstrument, CheckFigures>,
    drills: Sites<Setup, Counts>,
    conversations: Sites<Setup, Counts>,
}

pub fn of_folder(folder: &Path, now: Timestamp) -> Result<Aggregate> {
    let cannot_read = || format!("cannot read the folder {}", folder.display());
    ensure!(!folder.is_file(), "{}: it is a file", cannot_read());
    let is_visible = |entry: &DirEntry| {
        entry.depth() == 0 || !entry.file_name().to_string_lossy().starts_with('.')
    };
    let (mut gathered, mut invalid) = (Gathered::default(), Vec::new());
    for entry in WalkDir::new(folder).sort_by_file_name().into_iter().filter_entry(is_visible) {
        let path = entry.with_context(cannot_read)?.into_path();
        let is_json = path.extension().is_some_and(|end| end.eq_ignore_ascii_case("json"));
        if !is_json || !path.is_file() || path.ends_with(PYTHON_TOOLS_INDEX) {
            continue;
        }
        let file = path.strip_prefix(folder).unwrap_or(&path).to_string_lossy().into_owned();
        match super::read(&path, now) {
            Ok(Ok(report)) => gathered.add(&report),
            Ok(Err(problems)) => invalid.push(Invalid { file, problem: problems[0].to_string() }),
            Err(error) => invalid.push(Invalid { file, problem: error.root_cause().to_string() }),
        }
    }
    let instances: Vec<Instance> = gathered.instances.into_values().collect();
    Ok(Aggregate {
        reports: instances.iter().map(|instance| instance.reports).sum(),
        protocol_met: instances.iter().filter(|instance| instance.protocol_met).count(),
        instances,
        groups: gathered.runs.groups(RunGroup::of),
        checks: gathered.checks.groups(CheckGroup::of),
        drills: gathered.drills.groups(Totals::of),
        conversations: gathered.conversations.groups(Totals::of),
        invalid,
    })
}

impl Gathered {
    fn add(&mut self, report: &ValidReport) {
        self.add_instance(report);
        for run in items(&report.value()["retrieval_stats"]["runs"]) {
            if let Some(figures) = RunFigures::of(run) {
                self.runs.add(RunInstrument::of(report, run), report, run, figures);
            }
        }
        for check in items(&report.value()["checks"]) {
            self.checks.add(
                CheckInstrument::of(report, check),
                report,
                check,
                CheckFigures::of(check),
            );
            if let Some(counts) = check.get("conversations").map(figures::counts) {
                self.conversations.add(Setup::of(report, check), report, check, counts);
            }
        }
        for drill in items(&report.value()["drills"]) {
            self.drills.add(Setup::of(report, drill), report, drill, figures::counts(drill));
        }
    }

    fn add_instance(&mut self, report: &ValidReport) {
        let (value, earlier) = (report.value(), self.instances.remove(report.instance_id()));
        let described = Instance {
            instance_id: report.instance_id().to_owned(),
            contributor: text(&value["contributor"]),
            schema_version: text(&value["schema_version"]),
            collected_at: report.collected_at(),
            memories: value["memory_stats"]["memories"]["total_active"].as_u64(),
            reports: 1,
            protocol_met: value["protocol"]["met"] == true,
        };
        let both = || earlier.iter().chain([&described]);
        let (reports, protocol_met) =
            (both().map(|own| own.reports).sum(), both().any(|own| own.protocol_met));
        let newest =
            earlier.filter(|own| own.collected_at > described.collected_at).unwrap_or(described);
        self.instances
            .insert(newest.instance_id.clone(), Instance { reports, protocol_met, ..newest });
    }
}

fn text(value: &Value) -> String {
    value.as_str().unwrap_or_default().to_owned()
}

/// JSON Schema takes 5.0 for an integer, and serde does not.
fn whole(value: &Value) -> usize {
    value.as_f64().unwrap_or_default() as usize
}
