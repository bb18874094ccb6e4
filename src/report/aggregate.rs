//! The view across sites: each instance counts once, and only runs with the same instrument are
//! averaged.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::aggregate_checks::{CheckGroup, LatestChecks};
use super::{ValidReport, consistency, items};
use crate::metrics::{Metric, PerMetric};
use crate::stats::{Estimate, interval};

const SEED: u64 = 1;

#[derive(Serialize)]
pub struct Aggregate {
    pub reports: usize,
    pub instances: Vec<Instance>,
    pub groups: Vec<Group>,
    pub checks: Vec<CheckGroup>,

    pub invalid: Vec<Invalid>,
}

/// As its newest report describes it.
#[derive(Serialize)]
pub struct Instance {
    pub instance_id: String,
    pub contributor: String,
    pub schema_version: String,
    pub collected_at: Timestamp,
    pub memories: Option<u64>,
    pub reports: usize,
}

#[derive(Clone, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(default)]
pub struct Instrument {
    pub demo: bool,
    pub system: String,
    pub engine: String,
    pub testset: String,
    pub judge: String,
    pub judge_model: Option<String>,
    /// Read separately, since JSON Schema takes 5.0 for an integer and serde does not.
    #[serde(skip_deserializing)]
    pub k: u64,
    pub pool: String,
    pub store_size: Option<String>,
    /// Set where the system or the model is `other`, which need not be the same thing at two sites.
    pub only_instance: Option<String>,
}

#[derive(Serialize)]
pub struct Group {
    pub instrument: Instrument,
    /// Over each instance's latest run, with intervals over instances.
    pub metrics: PerMetric<Estimate>,
    pub instances: Vec<Trend>,
}

#[derive(Serialize)]
pub struct Trend {
    pub instance_id: String,
    /// Oldest first.
    pub trend: Vec<Point>,
}

#[derive(Serialize)]
pub struct Point {
    pub time: Timestamp,
    pub metrics: PerMetric<Estimate>,
}

#[derive(Serialize)]
pub struct Invalid {
    pub file: String,
    pub problem: String,
}

fn json_files(folder: &Path, found: &mut Vec<PathBuf>) -> Result<()> {
    for entry in folder
        .read_dir()
        .with_context(|| format!("cannot read the folder {}", folder.display()))?
        .flatten()
    {
        let path = entry.path();
        match entry.file_type() {
            Ok(kind) if kind.is_dir() && !entry.file_name().to_string_lossy().starts_with('.') => {
                json_files(&path, found)?
            }
            _ if path.is_file()
                && path.extension().is_some_and(|end| end.eq_ignore_ascii_case("json")) =>
            {
                found.push(path)
            }
            _ => {}
        }
    }
    Ok(())
}

/// Each instance's runs. Reports overlap, so a run is keyed by its time and counts once.
type Sites = BTreeMap<String, BTreeMap<Timestamp, PerMetric<Estimate>>>;

/// Only the figures of a report are kept, so the folder may hold any number of them.
pub fn of_folder(folder: &Path, now: Timestamp) -> Result<Aggregate> {
    let mut files = Vec::new();
    json_files(folder, &mut files)?;
    files.sort();
    let (mut instances, mut runs, mut invalid) = (BTreeMap::new(), BTreeMap::new(), Vec::new());
    let mut checks = LatestChecks::default();
    for path in &files {
        let problem = match super::read(path, now) {
            Ok(Ok(report)) => {
                add_instance(&report, &mut instances);
                add_runs(&report, &mut runs);
                checks.add(&report);

                continue;
            }
            Ok(Err(problems)) => problems[0].to_string(),
            Err(error) => error.root_cause().to_string(),
        };
        let file = path.strip_prefix(folder).unwrap_or(path).to_string_lossy().into_owned();
        invalid.push(Invalid { file, problem });
    }
    let mut groups: Vec<Group> = runs.into_iter().map(group).collect();
    groups.sort_by_key(|group| std::cmp::Reverse(group.instances.len()));
    let instances = instances.into_values().collect();
    Ok(Aggregate {
        reports: files.len() - invalid.len(),
        instances,
        groups,
        checks: checks.groups(),
        invalid,
    })
}

fn add_instance(report: &ValidReport, instances: &mut BTreeMap<String, Instance>) {
    let text = |field: &str| report.value()[field].as_str().unwrap_or_default().to_owned();
    let describe = |reports| Instance {
        instance_id: text("instance_id"),
        contributor: text("contributor"),
        schema_version: text("schema_version"),
        collected_at: report.collected_at(),
        memories: report.value()["memory_stats"]["memories"]["total_active"].as_u64(),
        reports,
    };
    let known = instances.entry(text("instance_id")).or_insert_with(|| describe(0));
    known.reports += 1;
    if report.collected_at() >= known.collected_at {
        *known = describe(known.reports);
    }
}

fn add_runs(report: &ValidReport, runs: &mut BTreeMap<Instrument, Sites>) {
    let (target, id) = (&report.value()["target"], report.instance_id());
    for run in items(&report.value()["retrieval_stats"]["runs"]) {
        let mut instrument = Instrument::deserialize(&run["instrument"]).unwrap_or_default();
        instrument.system = target["system"].as_str().unwrap_or_default().to_owned();
        instrument.demo = target["demo"] == true;
        instrument.k = run["instrument"]["k"].as_f64().unwrap_or_default() as u64;
        let is_unnamed =
            instrument.system == "other" || instrument.judge_model.as_deref() == Some("other");
        instrument.only_instance = is_unnamed.then(|| id.to_owned());
        let estimate =
            |metric: &Metric| Estimate::deserialize(&run["arms"][0]["metrics"][metric.key()]).ok();
        let estimates: Option<Vec<_>> = Metric::ALL.iter().map(estimate).collect();
        let metrics = estimates.and_then(|all| all.try_into().ok());
        if let Some((time, metrics)) = consistency::time(&run["time"]).zip(metrics) {
            let site = runs.entry(instrument).or_default().entry(id.to_owned()).or_default();
            site.insert(time, PerMetric(metrics));
        }
    }
}

fn group((instrument, sites): (Instrument, Sites)) -> Group {
    let latest: Vec<_> = sites
        .values()
        .filter_map(|runs| Some(runs.last_key_value()?.1.0.map(|estimate| estimate.mean)))
        .collect();
    let trend = |(instance_id, runs): (String, BTreeMap<_, _>)| Trend {
        instance_id,
        trend: runs.into_iter().map(|(time, metrics)| Point { time, metrics }).collect(),
    };
    Group {
        instrument,
        metrics: PerMetric(interval::of_scores(&latest, None, SEED)),
        instances: sites.into_iter().map(trend).collect(),
    }
}
