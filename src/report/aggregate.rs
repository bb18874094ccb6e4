//! The view across sites: each instance counts once, and only runs with the same instrument are averaged.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::{ValidReport, consistency};
use crate::metrics::{Metric, PerMetric};
use crate::stats::{Estimate, interval};

const SEED: u64 = 1;

#[derive(Serialize)]
pub struct Aggregate {
    pub reports: usize,
    pub instances: Vec<Instance>,
    pub groups: Vec<Group>,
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

pub fn of_folder(folder: &Path, now: Timestamp) -> Result<Aggregate> {
    let mut files = Vec::new();
    json_files(folder, &mut files)?;
    files.sort();
    let (mut reports, mut invalid) = (Vec::new(), Vec::new());
    for path in files {
        let problem = match super::read(&path, now) {
            Ok(Ok(report)) => {
                reports.push(report);
                continue;
            }
            Ok(Err(problems)) => problems[0].to_string(),
            Err(error) => error.root_cause().to_string(),
        };
        invalid.push(Invalid {
            file: path.strip_prefix(folder).unwrap_or(&path).to_string_lossy().into_owned(),
            problem,
        });
    }
    reports.sort_by_key(|report| (report.instance_id().to_owned(), report.collected_at()));
    let instances =
        reports.chunk_by(|a, b| a.instance_id() == b.instance_id()).map(instance).collect();
    Ok(Aggregate { reports: reports.len(), instances, groups: groups(&reports), invalid })
}

fn instance(reports: &[ValidReport]) -> Instance {
    let newest = &reports[reports.len() - 1];
    let text = |field: &str| newest.value()[field].as_str().unwrap_or_default().to_owned();
    Instance {
        instance_id: text("instance_id"),
        contributor: text("contributor"),
        schema_version: text("schema_version"),
        collected_at: newest.collected_at(),
        memories: newest.value()["memory_stats"]["memories"]["total_active"].as_u64(),
        reports: reports.len(),
    }
}

fn groups(reports: &[ValidReport]) -> Vec<Group> {
    // Reports overlap, so a run is keyed by its time and counts once.
    let mut runs: BTreeMap<Instrument, BTreeMap<&str, BTreeMap<Timestamp, PerMetric<Estimate>>>> =
        BTreeMap::new();
    for report in reports {
        let target = &report.value()["target"];
        for run in report.value()["retrieval_stats"]["runs"].as_array().into_iter().flatten() {
            let mut instrument = Instrument::deserialize(&run["instrument"]).unwrap_or_default();
            (instrument.system, instrument.demo) =
                (target["system"].as_str().unwrap_or_default().to_owned(), target["demo"] == true);
            instrument.k = run["instrument"]["k"].as_f64().unwrap_or_default() as u64;
            let is_unnamed =
                instrument.system == "other" || instrument.judge_model.as_deref() == Some("other");
            instrument.only_instance = is_unnamed.then(|| report.instance_id().to_owned());
            let estimates: Option<Vec<_>> = Metric::ALL
                .iter()
                .map(|metric| Estimate::deserialize(&run["arms"][0]["metrics"][metric.key()]).ok())
                .collect();
            if let Some((time, metrics)) =
                consistency::time(&run["time"]).zip(estimates.and_then(|all| all.try_into().ok()))
            {
                runs.entry(instrument)
                    .or_default()
                    .entry(report.instance_id())
                    .or_default()
                    .insert(time, PerMetric(metrics));
            }
        }
    }
    let group = |(instrument, sites): (
        Instrument,
        BTreeMap<&str, BTreeMap<Timestamp, PerMetric<Estimate>>>,
    )| {
        let latest: Vec<_> = sites
            .values()
            .filter_map(|runs| Some(runs.last_key_value()?.1.0.map(|estimate| estimate.mean)))
            .collect();
        let trend = |(id, runs): (&str, BTreeMap<_, _>)| Trend {
            instance_id: id.to_owned(),
            trend: runs.into_iter().map(|(time, metrics)| Point { time, metrics }).collect(),
        };
        Group {
            instrument,
            metrics: PerMetric(interval::of_scores(&latest, None, SEED)),
            instances: sites.into_iter().map(trend).collect(),
        }
    };
    let mut groups: Vec<Group> = runs.into_iter().map(group).collect();
    groups.sort_by_key(|group| std::cmp::Reverse(group.instances.len()));
    groups
}
