//! What a report holds, and the verdicts of `validate`.

use serde_json::Value;

use super::{Checked, ValidReport, items, number};
use crate::text::format;
use crate::view::Document;

/// Each part of the protocol, and what to do if it is not met.
const PROTOCOL: [(&str, &str, &str); 3] = [
    ("standard_set_with_ablation", "the full standard set, with ablation", "run `rate --ablation`"),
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
];

fn contents(report: &Value) -> Vec<String> {
    let (stats, retrieval) = (&report["memory_stats"], &report["retrieval_stats"]);
    let counted =
        |value: &Value, noun| value.as_f64().map(|count| format::count(count as usize, noun));
    let listed = |list: &Value, noun| {
        Some(items(list).count()).filter(|&n| n > 0).map(|n| format::count(n, noun))
    };
    let parts: Vec<_> =
        stats.as_object().into_iter().flatten().map(|part| part.0.replace('_', " ")).collect();
    let size = counted(&stats["memories"]["total_active"], "active memory");
    let size = size.map(|size| format!(" of {size}")).unwrap_or_default();
    let measured = || super::measurements(report).map(|(_, own)| own);
    let lines = [
        Some(match parts.is_empty() {
            true => "no statistics of the store".to_owned(),
            false => format!("counts and distributions{size}: {}", parts.join(", ")),
        }),
        Some(format!(
            "{} from the last {}",
            format::count(items(&retrieval["runs"]).count(), "run"),
            format::count(number(&report["collection_period_days"]) as usize, "day")
        )),
        listed(&report["checks"], "check")
            .map(|checks| format!("{checks}: counts by age and by cause, and search settings")),
        measured().any(|own| own["conversations"].is_object()).then(|| {
            "how often your agent took a turn, searched, read and wrote in past conversations".to_owned()
        }),
        listed(&report["drills"], "drill").map(|drills| format!("{drills}: counts by stage")),
        measured().any(|own| items(&own["applied"]).next().is_some())
            .then(|| "which kinds of remedy were applied".to_owned()),
        counted(&retrieval["runs_left_out"], "other run").map(|runs| {
            format!(
                "not {runs}: the format has no place for every kind of run, judge and test set, and \
                 only so much room"
            )
        }),
        counted(&retrieval["python_tool"]["total_queries"], "row")
            .map(|rows| format!("{rows} logged by the Python tool, kept apart")),
        Some("your operating system, architecture and runtime versions".to_owned()),
        (report["token_stats"]["opted_in"] == true).then(|| match report["token_stats"]["available"] == true {
            true => "token totals".to_owned(),
            false => "no token totals: none are recorded".to_owned(),
        }),
    ];
    lines.into_iter().flatten().collect()
}

pub fn collected(report: &ValidReport) -> Document {
    let (value, protocol) = (report.value(), &report.value()["protocol"]);
    let contributor = value["contributor"].as_str().unwrap_or_default();
    let mut document = Document::default();
    document
        .paragraph(format!(
            "The report of instance {} (contributor: {contributor}) holds:",
            report.instance_id()
        ))
        .items("- ", contents(value))
        .paragraph("It holds no memory text, query, path or host name. Nothing was uploaded.")
        .gap()
        .paragraph(match protocol["met"] == true {
            true => "The research protocol is met:",
            false => "The research protocol is not met yet:",
        });
    for (field, what, advice) in PROTOCOL {
        match protocol[field] == true {
            true => document.item("[x] ", what),
            false => document.item("[ ] ", format!("{what}: {advice}")),
        };
    }
    let judges: Vec<_> =
        items(&value["retrieval_stats"]["judge_methods"]).filter_map(Value::as_str).collect();
    let judges = if judges.is_empty() { "none yet".to_owned() } else { judges.join(", ") };
    document.item("    ", format!("judge: {judges}"));
    document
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
