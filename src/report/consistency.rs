//! Numbers that fit the schema one by one, but cannot all be true.

use jiff::civil::DateTime;
use jiff::tz::TimeZone;
use jiff::{SignedDuration, Timestamp};
use serde_json::Value;

use super::{problem, schema};
use crate::input::json::{self, Problem};

const CLOCK_SKEW: SignedDuration = SignedDuration::from_mins(15);
const TIMES: [&str; 4] = ["collected_at", "time", "timestamp", "prior_dates"];
/// Within one object, the first cannot be above the second.
const ORDERED: [(&str, &str); 8] = [
    ("low", "mean"),
    ("mean", "high"),
    ("min", "mean"),
    ("mean", "max"),
    ("p50", "p95"),
    ("count", "of"),
    ("answerable", "queries"),
    ("hits", "queries"),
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
    for (index, run) in
        report["retrieval_stats"]["runs"].as_array().into_iter().flatten().enumerate()
    {
        if run["arms"][0]["baseline"] == true {
            let path = format!("$.retrieval_stats.runs[{index}].arms[0]");
            checker.problems.push(problem(
                &path,
                "the first arm must be the system as configured, not a baseline",
            ));
        }
    }
    let protocol = &report["protocol"];
    if protocol["met"] == true
        && protocol.as_object().is_some_and(|parts| parts.values().any(|part| part == false))
    {
        checker.problems.push(problem(
            "$.protocol.met",
            "the protocol cannot be met while a part of it is not",
        ));
    }
    checker.problems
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
