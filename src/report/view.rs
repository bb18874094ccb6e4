//! What a report holds, and the view across many.

use serde_json::Value;

use super::aggregate::Aggregate;
use super::{Checked, ValidReport};
use crate::metrics::Metric;
use crate::rate::view as render;
use crate::text::format;
use crate::view::estimate;
use crate::view::screen::{Screen, row};

fn names(object: &Value) -> Vec<String> {
    object.as_object().into_iter().flatten().map(|(name, _)| name.replace('_', " ")).collect()
}

pub fn collected(report: &ValidReport, width: usize) -> String {
    let mut screen = Screen::new(width);
    let (value, retrieval) = (report.value(), &report.value()["retrieval_stats"]);
    let count =
        |number: &Value, noun: &str| format::count(number.as_u64().unwrap_or(0) as usize, noun);
    let text = |field: &Value| field.as_str().unwrap_or_default().to_owned();
    let runs = retrieval["runs"].as_array().map_or(0, Vec::len);

    screen.line(&format!(
        "The report of instance {} (contributor: {}) holds:",
        report.instance_id(),
        text(&value["contributor"])
    ));
    let size = &value["memory_stats"]["memories"]["total_active"];
    let size = if size.is_null() {
        String::new()
    } else {
        format!(" of {}", count(size, "active memory"))
    };
    let parts = Some(names(&value["memory_stats"]).join(", ")).filter(|parts| !parts.is_empty());
    screen.item(
        "- ",
        &parts.map_or("no statistics of the store".to_owned(), |parts| {
            format!("counts and distributions{size}: {parts}")
        }),
    );
    screen.item(
        "- ",
        &format!(
            "{} from the last {}",
            format::count(runs, "run"),
            count(&value["collection_period_days"], "day")
        ),
    );
    if let Some(checks) = value["checks"].as_array() {
        let checks = format::count(checks.len(), "check");
        screen.item("- ", &format!("{checks}: counts by age and by cause, and search settings"));
    }
    if retrieval["runs_left_out"].is_number() {
        screen.item(
            "- ",
            &format!(
                "not {}: the format has no place for every kind of run, judge and test set, and \
                 only so much room",
                count(&retrieval["runs_left_out"], "other run")
            ),
        );
    }
    if retrieval["python_tool"].is_object() {
        screen.item(
            "- ",
            &format!(
                "{} logged by the Python tool, kept apart",
                count(&retrieval["python_tool"]["total_queries"], "row")
            ),
        );
    }
    screen.item("- ", "your operating system, architecture and runtime versions");
    if value["token_stats"]["opted_in"] == true {
        screen.item(
            "- ",
            if value["token_stats"]["available"] == true {
                "token totals"
            } else {
                "no token totals: none are recorded"
            },
        );
    }
    screen.line("It holds no memory text, query, path or host name. Nothing was uploaded.");

    let protocol = &value["protocol"];
    screen.gap();
    screen.line(if protocol["met"] == true {
        "The research protocol is met:"
    } else {
        "The research protocol is not met yet:"
    });
    for (field, what, advice) in [
        (
            "standard_set_with_ablation",
            "the full standard set, with ablation",
            "run `rate --ablation`",
        ),
        (
            "two_reports_7_days_apart",
            "two reports at least 7 days apart",
            "collect again a week after the first",
        ),
        (
            "known_algorithm_version",
            "a known algorithm version",
            "the system's version, or its library's git commit, was not found",
        ),
    ] {
        let is_met = protocol[field] == true;
        screen.item(
            if is_met { "[x] " } else { "[ ] " },
            &if is_met { what.to_owned() } else { format!("{what}: {advice}") },
        );
    }
    let judges: Vec<String> =
        retrieval["judge_methods"].as_array().into_iter().flatten().map(text).collect();
    screen.item(
        "    ",
        &format!(
            "judge: {}",
            if judges.is_empty() { "none yet".to_owned() } else { judges.join(", ") }
        ),
    );
    screen.finish()
}

pub fn aggregate(aggregate: &Aggregate, width: usize) -> String {
    let mut screen = Screen::new(width);
    screen.heading(&format!(
        "{} from {}",
        format::count(aggregate.reports, "valid report"),
        format::count(aggregate.instances.len(), "instance")
    ));
    for group in &aggregate.checks {
        screen.heading(&render::check_group(group));
        let ages = group
            .by_age
            .iter()
            .map(|age| row([age.band.words(), &estimate(&age.found), &age.instances.to_string()]));
        screen.table(
            &[row(["Age", "share found", "instances"])].into_iter().chain(ages).collect::<Vec<_>>(),
        );
    }
    for group in &aggregate.groups {
        screen.heading(&format!(
            "{}: {}",
            render::instrument(&group.instrument),
            format::count(group.instances.len(), "instance")
        ));
        // These three do not depend on the pool, so they travel best between sites.
        let metrics = [Metric::Precision, Metric::Mrr, Metric::HitRate, Metric::Ndcg];
        screen.item(
            "  ",
            &metrics
                .map(|metric| format!("{} {}", metric.label(), estimate(&group.metrics[metric])))
                .join(", "),
        );
        let mut rows = vec![row(["Instance", "runs", "trend of precision, oldest first"])];
        for site in &group.instances {
            let recent = &site.trend[site.trend.len().saturating_sub(8)..];
            let trend: Vec<_> = recent
                .iter()
                .map(|point| format!("{:.2}", point.metrics[Metric::Precision].mean))
                .collect();
            rows.push(row([&site.instance_id, &site.trend.len().to_string(), &trend.join(" > ")]));
        }
        screen.table(&rows);
    }
    screen.gap();
    if !(aggregate.groups.is_empty() && aggregate.checks.is_empty()) {
        screen.item(
            "Note: ",
            "Means are over each instance's latest run; a 95% interval over instances needs five \
             of them.",
        );
    }
    let is_scored = |id: &str| {
        aggregate
            .groups
            .iter()
            .flat_map(|group| &group.instances)
            .any(|site| site.instance_id == id)
            || aggregate
                .checks
                .iter()
                .flat_map(|group| &group.instances)
                .any(|site| site.instance_id == id)
    };
    let unscored: Vec<&str> = aggregate
        .instances
        .iter()
        .map(|site| site.instance_id.as_str())
        .filter(|id| !is_scored(id))
        .collect();
    if !unscored.is_empty() {
        screen.item(
            "Note: ",
            &format!(
                "No runs, or only the Python tool's scores, which are not averaged: {}.",
                unscored.join(", ")
            ),
        );
    }
    if !aggregate.invalid.is_empty() {
        screen.heading("Invalid, and not counted");
    }
    aggregate
        .invalid
        .iter()
        .for_each(|invalid| screen.item("- ", &format!("{}: {}", invalid.file, invalid.problem)));
    screen.finish()
}

/// A valid report field by field, and a refused one problem by problem.
pub fn verdicts(files: &[(String, Checked)]) -> String {
    let verdict = |(file, checked): &(String, Checked)| match checked {
        Ok(report) => format!("{}: valid\n{}", format::printable(file), report.fields()),
        Err(problems) => {
            let lines: String = problems
                .iter()
                .map(|problem| format!("  {}\n", format::printable(&problem.to_string())))
                .collect();
            format!("{}: refused\n{lines}", format::printable(file))
        }
    };
    if files.is_empty() {
        "No report is touched.\n".to_owned()
    } else {
        files.iter().map(verdict).collect()
    }
}
