//! Numbers that fit the schema one by one, but cannot all be true.

use jiff::civil::DateTime;
use jiff::tz::TimeZone;
use jiff::{SignedDuration, Timestamp};
use serde_json::Value;

use super::{
    PROTOCOL_GAP, SYSTEM_WITH_REMEDIES, check, drill, faults, items, measurements, number, problem,
    run_consistency, schema,
};
use crate::input::json;
use crate::input::json::Problem;

const CLOCK_SKEW: SignedDuration = SignedDuration::from_mins(15);
const TIMES: [&str; 4] = ["collected_at", "time", "timestamp", "prior_dates"];
/// Pairs of fields of one object, where the first cannot be greater than the second.
const ORDERED: [(&str, &str); 9] = [
    ("low", "mean"),
    ("mean", "high"),
    ("min", "mean"),
    ("mean", "max"),
    ("p50", "p95"),
    ("count", "of"),
    ("answerable", "queries"),
    ("hits", "queries"),
    ("found", "questions"),
];
/// Counts of queries, anywhere inside a run or a group of logged rows.
const QUERY_COUNTS: [&str; 4] = ["changed", "empty", "n", "queries"];
/// Each part of `memory_stats` with its total, and what must add up to that.
const SUMS: [(&str, &str, &[&str]); 2] = [
    (
        "memories",
        "total_active",
        &[
            "type_distribution",
            "layer_distribution",
            "age_distribution",
            "strength_histogram",
            "importance_histogram",
        ],
    ),
    ("associations", "total", &["type_distribution"]),
];

/// A time in a report is UTC, with or without saying so.
pub fn time(value: &Value) -> Option<Timestamp> {
    let text = value.as_str()?;
    text.parse().ok().or_else(|| TimeZone::UTC.to_timestamp(text.parse::<DateTime>().ok()?).ok())
}

pub fn impossibilities(report: &Value, now: Timestamp) -> Vec<Problem> {
    let mut checker = Checker { latest: now + CLOCK_SKEW, problems: Vec::new() };
    checker.walk("$", "", report, None);
    for (part, total, splits) in SUMS {
        let Some(expected) = report["memory_stats"][part][total].as_f64() else { continue };
        for (split, sum) in splits
            .iter()
            .filter_map(|&split| Some((split, sum_of(&report["memory_stats"][part][split])?)))
        {
            // The Python tool's histograms lose their maximum, and it never finds the edge types.
            let is_waived = report["schema_version"] == schema::PYTHON_TOOL
                && sum < expected
                && (split.ends_with("histogram") || part == "associations");
            if sum != expected && !is_waived {
                checker.problems.push(problem(
                    &format!("$.memory_stats.{part}.{split}"),
                    format!("the counts add up to {sum}, but {total} is {expected}"),
                ));
            }
        }
    }
    let mut problems = checker.problems;
    for (path, measured) in measurements(report) {
        problems.extend(match path.split_once('[').map(|(list, _)| list) {
            Some("$.checks") => check::problems(&path, measured),
            Some("$.drills") => drill::problems(&path, measured),
            _ => run_consistency::problems(&path, measured),
        });
        let has_remedy = items(&measured["applied"]).next().is_some();
        if has_remedy && report["target"]["system"] != SYSTEM_WITH_REMEDIES {
            problems.push(problem(&format!("{path}.applied"), "this system has no remedies"));
        }
    }
    problems.extend(misplaced_dates(report).unwrap_or_default());
    if report["schema_version"] != schema::PYTHON_TOOL {
        problems.extend(unsupported_claims(report));
    }
    problems
}

/// No date may be later than the report's own, and every run must lie in its period.
fn misplaced_dates(report: &Value) -> Option<Vec<Problem>> {
    const DAY: SignedDuration = SignedDuration::from_hours(24);
    let collected = time(&report["collected_at"])?;
    let period = DAY * report["collection_period_days"].as_f64()? as i32;
    let consolidations = &report["memory_stats"]["consolidation"]["recent_runs"];
    // Other programs may have written a local time as if it were UTC.
    let lists = [
        ("retrieval_stats.runs", &report["retrieval_stats"]["runs"], ".time", CLOCK_SKEW),
        ("checks", &report["checks"], ".time", CLOCK_SKEW),
        ("drills", &report["drills"], ".time", CLOCK_SKEW),
        ("longitudinal.prior_dates", &report["longitudinal"]["prior_dates"], "", DAY),
        ("memory_stats.consolidation.recent_runs", consolidations, ".timestamp", DAY),
    ];
    let mut problems = Vec::new();
    for (path, list, field, slack) in lists {
        for (index, item) in items(list).enumerate() {
            let date = item.pointer(&field.replace('.', "/")).and_then(time);
            let fault = match date.map(|date| collected.duration_since(date)) {
                Some(age) if age < -slack => "the date is after the report was collected",
                Some(age) if field == ".time" && age > period + slack => {
                    "the date is before the report's period"
                }
                _ => continue,
            };
            problems.push(problem(&format!("$.{path}[{index}]{field}"), fault));
        }
    }
    Some(problems)
}

/// Totals and ticks that the rest of the report does not bear out.
fn unsupported_claims(report: &Value) -> Vec<Problem> {
    let (stats, earlier, protocol) =
        (&report["retrieval_stats"], &report["longitudinal"], &report["protocol"]);
    let queries = number(&stats["python_tool"]["total_queries"])
        + items(&stats["runs"]).map(|run| number(&run["queries"])).sum::<f64>();
    let has_full_run = items(&stats["runs"]).any(|run| {
        let testset = run["instrument"]["testset"].as_str().unwrap_or_default();
        testset.starts_with("standard") && !testset.contains("first") && run["ablation"] == true
    });
    let (listed, in_all) =
        (items(&earlier["prior_dates"]).count() as f64, number(&earlier["prior_reports"]));
    let is_a_week_earlier = |date: &Value| {
        let both = time(date).zip(time(&report["collected_at"]));
        both.is_some_and(|(date, now)| now.duration_since(date) + CLOCK_SKEW >= PROTOCOL_GAP)
    };
    // Only the latest dates are listed.
    let may_meet_minimum = listed < in_all || items(&earlier["prior_dates"]).any(is_a_week_earlier);
    let claims = [
        (
            "retrieval_stats.total_queries",
            stats["total_queries"].as_f64().is_none_or(|total| total == queries),
            "this is not the sum of the runs' queries",
        ),
        ("longitudinal.prior_dates", listed <= in_all, "there are more dates than earlier reports"),
        (
            "longitudinal.meets_minimum",
            earlier["meets_minimum"] == false || may_meet_minimum,
            "no earlier report is 7 days old",
        ),
        (
            "protocol.two_reports_7_days_apart",
            protocol["two_reports_7_days_apart"] == earlier["meets_minimum"],
            "this contradicts longitudinal.meets_minimum",
        ),
        (
            "protocol.standard_set_with_ablation",
            protocol["standard_set_with_ablation"] == false || has_full_run,
            "no run has the full standard set with ablation",
        ),
        (
            "protocol.met",
            protocol["met"] == false
                || protocol
                    .as_object()
                    .is_some_and(|parts| parts.values().all(|part| part == true)),
            "the protocol cannot be met while a part of it is not",
        ),
    ];
    faults("$", claims.map(|(field, holds, why)| (field, !holds, why)))
}

fn sum_of(split: &Value) -> Option<f64> {
    match split {
        Value::Object(counts) => Some(counts.values().filter_map(Value::as_f64).sum()),
        Value::Array(bins) => Some(bins.iter().filter_map(|bin| bin["count"].as_f64()).sum()),
        _ => None,
    }
}

struct Checker {
    latest: Timestamp,
    problems: Vec<Problem>,
}

impl Checker {
    /// `queries` is the size of the run or group that `value` lies in.
    fn walk(&mut self, path: &str, name: &str, value: &Value, queries: Option<f64>) {
        match value {
            Value::Array(items) => items.iter().enumerate().for_each(|(index, item)| {
                self.walk(&format!("{path}[{index}]"), name, item, queries)
            }),
            Value::Object(fields) => {
                for (lesser, greater) in ORDERED {
                    if value[lesser]
                        .as_f64()
                        .zip(value[greater].as_f64())
                        .is_some_and(|(lesser, greater)| lesser > greater)
                    {
                        self.problems.push(problem(path, format!("{lesser} is above {greater}")));
                    }
                }
                if value["low"].is_null() != value["high"].is_null() {
                    self.problems.push(problem(path, "an interval needs both low and high"));
                }
                let queries =
                    queries.or(value["queries"].as_f64()).or(value["query_count"].as_f64());
                fields.iter().for_each(|(name, field)| {
                    self.walk(&json::child_path(path, name), name, field, queries)
                });
            }
            Value::String(_) if TIMES.contains(&name) => match time(value) {
                None => self.problems.push(problem(path, "there is no such date")),
                Some(time) if time > self.latest => {
                    self.problems.push(problem(path, "the date is in the future; check the clock"))
                }
                Some(_) => {}
            },
            Value::Number(count)
                if QUERY_COUNTS.contains(&name)
                    && queries.is_some()
                    && count.as_f64() > queries =>
            {
                self.problems.push(problem(path, "this is more than the number of queries"));
            }
            _ => {}
        }
    }
}
