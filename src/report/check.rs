//! A check as a report holds it: counts, and settings from the schema's list.

use serde_json::{Value, json};

use super::{conform, items, problem, schema};
use crate::check::record::Check;
use crate::check::summary::CheckSummary;
use crate::input::json::Problem;

/// None for a check that the format has no place for, such as one with no questions.
pub fn reported(check: &Check) -> Option<Value> {
    let summary = CheckSummary::of(check);
    // Another system may use a listed key for something else.
    let settings = conform::to_schema(&check.header.settings, "/$defs/settings");
    let draft = json!({
        "time": format!("{:.0}", check.header.time), "engine": check.engine, "source": check.source,
        "algorithm_version": conform::version(check.header.store.version.as_deref()),
        "k": check.k, "questions": summary.questions, "found": summary.found.count,
        "shown_chars": check.shown_chars.round(), "by_age": summary.by_age, "causes": summary.causes,
        "settings": schema::has_place_for("settings", &settings).then_some(settings),
    });
    let written = conform::to_schema(&draft, "/$defs/check");
    (schema::has_place_for("check", &written) && problems("$", &written).is_empty())
        .then_some(written)
}

pub fn problems(path: &str, check: &Value) -> Vec<Problem> {
    let count = |value: &Value| value.as_f64().unwrap_or_default();
    let sum =
        |list: &str, field: &str| items(&check[list]).map(|item| count(&item[field])).sum::<f64>();
    let repeats = |list: &str, field: &str| {
        let names: Vec<_> = items(&check[list]).map(|item| &item[field]).collect();
        (1..names.len()).any(|index| names[..index].contains(&names[index]))
    };
    let (questions, found) = (count(&check["questions"]), count(&check["found"]));
    let faults = [
        (
            "by_age",
            sum("by_age", "questions") != questions || sum("by_age", "found") != found,
            "the counts do not add up to the check's",
        ),
        ("by_age", repeats("by_age", "band"), "a band is listed twice"),
        (
            "causes",
            sum("causes", "count") != questions - found,
            "the counts do not add up to the misses",
        ),
        ("causes", repeats("causes", "code"), "a cause is listed twice"),
    ];
    let present = faults.into_iter().filter(|fault| fault.1);
    present.map(|(field, _, fault)| problem(&format!("{path}.{field}"), fault)).collect()
}
