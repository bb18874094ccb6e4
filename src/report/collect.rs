//! Builds the report of one store from its statistics and its runs.

use std::collections::BTreeSet;
use std::ops::RangeInclusive;

use anyhow::{Result, anyhow};
use jiff::{SignedDuration, Timestamp};
use serde::Serialize;
use serde_json::{Map, Value, json};

use super::runtime::{Machine, Runtime};
use super::{MOST_BYTES, PROTOCOL_GAP, ValidReport, check, conform, instance, number, run, schema};
use crate::exit;
use crate::history::History;
use crate::history::Record;
use crate::privacy::Pseudonym;
use crate::questions::STANDARD_ID;
use crate::resources::Resources;
use crate::store::{Period, Store, StoreStats};
use crate::text::format;

const MOST_RUNS: usize = 100;
const MOST_CHECKS: usize = 50;
const MOST_DRILLS: usize = 20;
const MOST_PRIOR_DATES: usize = 5;

pub struct Request {
    pub days: u32,
    /// The names of the runs to report. If empty, all runs of the period are reported.
    pub runs: Vec<String>,
    pub contributor: String,
    pub include_token_stats: bool,
}

/// The untyped parts come from the system. All of it is reduced to the schema before it is written.
#[derive(Serialize)]
struct Report<'a> {
    schema_version: &'static str,
    collected_at: String,
    collection_period_days: u32,
    contributor: &'a str,
    instance_id: String,
    system: Machine,
    target: Target,
    memory_stats: Map<String, Value>,
    retrieval_stats: RetrievalStats,
    token_stats: TokenStats,
    longitudinal: Longitudinal,
    protocol: Protocol,
    /// Oldest first.
    checks: Vec<Value>,
    checks_left_out: Option<usize>,
    drills: Vec<Value>,
}

#[derive(Serialize)]
struct Target {
    system: String,
    algorithm_version: String,
    demo: bool,
}

#[derive(Serialize)]
struct RetrievalStats {
    available: bool,
    #[serde(flatten)]
    measured: Option<Measured>,
    runs_left_out: Option<usize>,
    python_tool: Option<Value>,
}

#[derive(Serialize)]
struct Measured {
    total_queries: u64,
    judge_methods: BTreeSet<String>,
    algorithm_versions: BTreeSet<String>,
    /// Oldest first, so that it reads as a trend.
    runs: Vec<Value>,
}

#[derive(Serialize)]
struct TokenStats {
    #[serde(flatten)]
    totals: Map<String, Value>,
    available: bool,
    opted_in: bool,
}

#[derive(Serialize)]
struct Longitudinal {
    prior_reports: usize,
    prior_dates: Vec<String>,
    meets_minimum: bool,
}

#[derive(Serialize)]
struct Protocol {
    standard_set_with_ablation: bool,
    two_reports_7_days_apart: bool,
    known_algorithm_version: bool,
    met: bool,
}

/// Checked before any work, since the name is published as it is typed.
pub fn check_contributor(name: &str) -> Result<()> {
    if conform::to_schema(&name, "/properties/contributor") == name {
        return Ok(());
    }
    Err(exit::usage(
        "--contributor takes a name like a GitHub login: up to 39 letters, digits, `-` and `_`",
    ))
}

/// The records to report, newest first.
fn chosen(
    history: &History,
    store: &Pseudonym,
    request: &Request,
    period: RangeInclusive<Timestamp>,
) -> Result<Vec<Record>> {
    let mut records = history.before(store, "", usize::MAX, Some)?;
    let mut ids = Vec::new();
    for name in &request.runs {
        let record = history.find_any(name)?;
        if record.header().store.id != *store {
            return Err(exit::usage(format!(
                "run {} measured another store; give `collect` the flags that it was given",
                record.id()
            )));
        } else if !period.contains(&record.header().time) {
            return Err(exit::usage(format!(
                "run {} is not from the last {}; raise --days",
                record.id(),
                format::count(request.days as usize, "day")
            )));
        }
        ids.push(record.id().to_owned());
    }
    records.retain(|record| {
        period.contains(&record.header().time)
            && (ids.is_empty() || ids.iter().any(|id| id == record.id()))
    });
    Ok(records)
}

pub fn collect(
    store: &mut dyn Store,
    history: &History,
    resources: &Resources,
    request: &Request,
) -> Result<ValidReport> {
    let (runtime, now) = (Runtime::ask(), Timestamp::now());
    let since = now - SignedDuration::from_hours(24 * i64::from(request.days));
    let place = store.location();
    let store_id = place.id(&resources.home.key()?);
    let (mut runs, mut all_checks, mut drills) = (Vec::new(), Vec::new(), Vec::new());
    for record in chosen(history, &store_id, request, since..=now)? {
        match record {
            Record::Run(run) => runs.push(run),
            Record::Check(check) => all_checks.push(check),
            Record::Drill(own) => drills.extend(super::drill::reported(&own.header, &own.counts())),
        }
    }
    let mut checks: Vec<_> =
        all_checks.iter().filter_map(check::reported).take(MOST_CHECKS).collect();
    checks.reverse();
    drills.truncate(MOST_DRILLS);
    drills.reverse();

    // Each run's intervals are drawn again, which takes about as long as counting a large store.
    let mut reported = Vec::new();
    let StoreStats { version, memory_stats, token_stats, python_tool } =
        rayon::in_place_scope(|scope| {
            scope.spawn(|_| reported.extend(runs.iter().filter_map(run::reported).take(MOST_RUNS)));
            let period = Period { days: request.days, since, now };
            store.statistics(&period, request.include_token_stats)
        })?;

    let instance_id = instance::id(store.instance_file().as_deref(), &store_id, resources)?;
    let longitudinal = Longitudinal::of(history.report_times(&instance_id)?, now);
    let version = version.or_else(|| runs.first()?.header.store.version.clone());
    let version = version.or_else(|| all_checks.first()?.header.store.version.clone());
    let algorithm_version = conform::version(version.as_deref());
    let retrieval_stats =
        RetrievalStats::of(reported, runs.len(), python_tool, bytes(&json!([checks, drills])));
    let totals = token_stats.as_object().cloned().unwrap_or_default();
    let report = Report {
        protocol: Protocol::of(&retrieval_stats, &longitudinal, &algorithm_version),
        schema_version: schema::CURRENT,
        collected_at: format!("{now:.0}"),
        collection_period_days: request.days,
        contributor: &request.contributor,
        instance_id,
        system: runtime.describe(),
        target: Target { system: place.system, algorithm_version, demo: place.demo },
        memory_stats: memory_stats.as_object().cloned().unwrap_or_default(),
        retrieval_stats,
        token_stats: TokenStats {
            available: !totals.is_empty(),
            opted_in: request.include_token_stats,
            totals,
        },
        longitudinal,
        checks_left_out: Some(all_checks.len() - checks.len()).filter(|&count| count > 0),
        checks,
        drills,
    };
    ValidReport::check(conform::to_schema(&report, ""), now).map_err(|problems| {
        anyhow!(
            "the system's statistics do not make a valid report, so none was written: {}",
            problems[0]
        )
    })
}

/// The most room that a part takes in the file, where indentation counts too.
fn bytes(part: &Value) -> usize {
    format!("{:#}", json!({"": {"": [part]}})).len()
}

fn distinct(runs: &[Value], pointer: &str) -> BTreeSet<String> {
    runs.iter().filter_map(|run| Some(run.pointer(pointer)?.as_str()?.to_owned())).collect()
}

impl RetrievalStats {
    /// Leaves out the oldest runs, whole, until the file is within its limit.
    fn of(
        newest_first: Vec<Value>,
        runs_in_period: usize,
        python_tool: Value,
        other_bytes: usize,
    ) -> Self {
        const ROOM_FOR_THE_REST: usize = 32 * 1024;
        let taken = ROOM_FOR_THE_REST + other_bytes + bytes(&python_tool);
        let mut room = (MOST_BYTES as usize).saturating_sub(taken);
        let fits = |run: &Value| room.checked_sub(bytes(run)).map(|left| room = left).is_some();
        let mut runs: Vec<_> = newest_first.into_iter().take_while(fits).collect();
        runs.reverse();

        let python_rows = python_tool["total_queries"].as_u64().unwrap_or(0);
        let total_queries =
            python_rows + runs.iter().map(|run| number(&run["queries"]) as u64).sum::<u64>();
        Self {
            available: total_queries > 0,
            runs_left_out: Some(runs_in_period - runs.len()).filter(|&count| count > 0),
            python_tool: (python_rows > 0).then_some(python_tool),
            measured: (total_queries > 0).then(|| Measured {
                total_queries,
                judge_methods: distinct(&runs, "/instrument/judge"),
                algorithm_versions: distinct(&runs, "/algorithm_version"),
                runs,
            }),
        }
    }
}

impl Longitudinal {
    fn of(mut earlier: Vec<Timestamp>, now: Timestamp) -> Self {
        earlier.retain(|&time| time <= now);
        let latest = &earlier[earlier.len().saturating_sub(MOST_PRIOR_DATES)..];
        Self {
            prior_reports: earlier.len(),
            prior_dates: latest.iter().map(|time| format!("{time:.0}")).collect(),
            meets_minimum: earlier.iter().any(|&time| now.duration_since(time) >= PROTOCOL_GAP),
        }
    }
}

impl Protocol {
    fn of(stats: &RetrievalStats, longitudinal: &Longitudinal, version: &str) -> Self {
        let mut runs = stats.measured.iter().flat_map(|measured| &measured.runs);
        let full = runs
            .rfind(|run| run["instrument"]["testset"] == STANDARD_ID && run["ablation"] == true);
        let is_version_known =
            full.and_then(|run| run["algorithm_version"].as_str()).unwrap_or(version) != "unknown";
        Self {
            standard_set_with_ablation: full.is_some(),
            two_reports_7_days_apart: longitudinal.meets_minimum,
            known_algorithm_version: is_version_known,
            met: full.is_some() && longitudinal.meets_minimum && is_version_known,
        }
    }
}
