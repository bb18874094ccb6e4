//! Builds the report of one store from its statistics and its runs.

use std::collections::BTreeSet;

use anyhow::{Result, anyhow};
use jiff::{SignedDuration, Timestamp};
use serde_json::{Value, json};

use super::runtime::Runtime;
use super::{MOST_BYTES, ValidReport, conform, instance, schema};
use crate::exit;
use crate::history::History;
use crate::record::summary::Summary;
use crate::record::{Kind, Run};
use crate::resources::Resources;
use crate::systems::{Period, Store, StoreStats};
use crate::testset::STANDARD_ID;

const MOST_RUNS: usize = 100;
const PROTOCOL_GAP: SignedDuration = SignedDuration::from_hours(7 * 24);

pub struct Request {
    pub days: u32,
    pub contributor: String,
    pub include_token_stats: bool,
}

/// Checked before any work, since the name is published as it is typed.
pub fn check_contributor(name: &str) -> Result<()> {
    let schema = schema::of_version(schema::CURRENT).unwrap_or_default();
    if conform::to_schema(&name.into(), &schema["properties"]["contributor"]) == name {
        return Ok(());
    }
    Err(exit::usage(
        "--contributor takes a name like a GitHub login: up to 39 letters, digits, `-` and `_`",
    ))
}

pub fn collect(
    store: &mut dyn Store,
    history: &History,
    resources: &Resources,
    request: &Request,
) -> Result<ValidReport> {
    let runtime = Runtime::ask();
    let now = Timestamp::now();
    let period = Period {
        days: request.days,
        since: now - SignedDuration::from_hours(24 * i64::from(request.days)),
        now,
    };
    let place = store.location();
    let store_id = place.id(&resources.home.key()?);
    let mut runs = history.of_store(&store_id)?;
    runs.retain(|run| (period.since..=now).contains(&run.time));
    // Each run's intervals are drawn again, which takes about as long as counting a large store.
    let mut described = Vec::new();
    let StoreStats { version, memory_stats, mut token_stats, python_tool } =
        rayon::in_place_scope(|scope| {
            // Oldest first, so that it reads as a trend.
            scope.spawn(|_| described = runs.iter().take(MOST_RUNS).rev().map(describe).collect());
            store.statistics(&period, request.include_token_stats)
        })?;

    let instance = instance::id(store.instance_file().as_deref(), &store_id, resources)?;
    let mut earlier = history.report_times(&instance)?;
    earlier.retain(|&time| time <= now);
    let is_longitudinal =
        earlier.first().is_some_and(|&first| now.duration_since(first) >= PROTOCOL_GAP);
    let has_tokens = token_stats.as_object().is_some_and(|totals| !totals.is_empty());
    (token_stats["available"], token_stats["opted_in"]) =
        (has_tokens.into(), request.include_token_stats.into());

    let schema = schema::of_version(schema::CURRENT).unwrap_or_default();
    let version = version.or_else(|| runs.first()?.store.version.clone()).unwrap_or_default();
    let draft = json!({
        "schema_version": schema::CURRENT,
        "collected_at": format!("{now:.0}"),
        "collection_period_days": request.days,
        "contributor": request.contributor,
        "instance_id": instance,
        "system": runtime.describe(),
        "target": {"system": place.system, "algorithm_version": version, "demo": place.demo},
        "memory_stats": memory_stats.as_object().cloned().unwrap_or_default(),
        "retrieval_stats": {"runs": described, "python_tool": python_tool},
        "token_stats": token_stats,
        "longitudinal": {
            "prior_reports": earlier.len(),
            "prior_dates": earlier[earlier.len().saturating_sub(5)..].iter().map(|time| format!("{time:.0}")).collect::<Vec<_>>(),
            "meets_minimum": is_longitudinal,
        },
    });
    let mut report = conform::to_schema(&draft, &schema);
    report["retrieval_stats"] = fit_and_total(report["retrieval_stats"].take(), runs.len());
    report["protocol"] = protocol(&report, is_longitudinal);
    ValidReport::check(report, now).map_err(|problems| {
        anyhow!(
            "the system's statistics do not make a valid report, so none was written: {}",
            problems[0]
        )
    })
}

/// More than a report may hold: the schema picks from it.
fn describe(run: &Run) -> Value {
    let mut described = json!({"time": run.time, "instrument": run.instrument, "algorithm_version": run.store.version.as_deref().unwrap_or("")});
    if let Some((judge, model)) = run.instrument.judge.split_once('/') {
        (described["instrument"]["judge"], described["instrument"]["judge_model"]) =
            (judge.into(), model.into());
    }
    if run.kind == Kind::Probes {
        let bands = [
            (100, "<100"),
            (1_000, "100-1k"),
            (10_000, "1k-10k"),
            (100_000, "10k-100k"),
            (usize::MAX, ">100k"),
        ];
        let band = run.store.memories.and_then(|size| bands.into_iter().find(|band| size < band.0));
        described["instrument"]["store_size"] = band.map_or("unknown", |band| band.1).into();
    }
    let summary = Summary::of(run);
    // A test set of the user's own has categories of their own.
    let is_ours = !run.instrument.testset.starts_with("custom");
    let results = json!({
        "ablation": run.ablation,
        "queries": summary.testset.queries,
        "answerable": summary.answerable,
        "arms": summary.arms,
        "differences": summary.differences,
        "by_category": is_ours.then_some(summary.by_category),
        "by_difficulty": is_ours.then_some(summary.by_difficulty),
        "agreement": run.judge.agreement,
    });
    described
        .as_object()
        .into_iter()
        .chain(results.as_object())
        .flatten()
        .map(|(name, value)| (name, value.clone()))
        .collect()
}

/// Leaves out the oldest runs, whole, until the file is within its limit, and says how many went.
fn fit_and_total(mut stats: Value, runs_in_period: usize) -> Value {
    const ROOM_FOR_THE_REST: usize = 32 * 1024;
    let size = |value: &Value| format!("{:#}", json!({"": {"": [value]}})).len();
    let mut room =
        (MOST_BYTES as usize).saturating_sub(ROOM_FOR_THE_REST + size(&stats["python_tool"]));
    let all = stats["runs"].as_array().map_or(&[][..], Vec::as_slice);
    let fitting = all
        .iter()
        .rev()
        .take_while(|run| room.checked_sub(size(run)).map(|left| room = left).is_some())
        .count();
    let runs = all[all.len() - fitting..].to_vec();

    let python_rows = stats["python_tool"]["total_queries"].as_u64().unwrap_or(0);
    let total = python_rows + runs.iter().filter_map(|run| run["queries"].as_u64()).sum::<u64>();
    let mut totals = json!({"available": total > 0});
    if total > 0 {
        let distinct = |pointer: &str| {
            runs.iter().filter_map(|run| run.pointer(pointer)?.as_str()).collect::<BTreeSet<_>>()
        };
        totals = json!({
            "available": true, "total_queries": total, "judge_methods": distinct("/instrument/judge"),
            "algorithm_versions": distinct("/algorithm_version"), "runs": runs,
        });
    }
    if fitting < runs_in_period {
        totals["runs_left_out"] = (runs_in_period - fitting).into();
    }
    if python_rows > 0 {
        totals["python_tool"] = stats["python_tool"].take();
    }
    totals
}

fn protocol(report: &Value, is_longitudinal: bool) -> Value {
    let runs = report["retrieval_stats"]["runs"].as_array().into_iter().flatten();
    let full: Vec<&Value> = runs
        .filter(|run| run["instrument"]["testset"] == STANDARD_ID && run["ablation"] == true)
        .collect();
    let version =
        full.last().map_or(&report["target"]["algorithm_version"], |run| &run["algorithm_version"]);
    let (has_full_run, is_version_known) = (!full.is_empty(), version != "unknown");
    json!({
        "standard_set_with_ablation": has_full_run,
        "two_reports_7_days_apart": is_longitudinal,
        "known_algorithm_version": is_version_known,
        "met": has_full_run && is_longitudinal && is_version_known,
    })
}
