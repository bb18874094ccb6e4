//! A check as a report holds it: counts, and settings from the schema's list.

use serde_json::{Value, json};

use super::{conform, faults, items, number, schema};
use crate::check::record::Check;
use crate::check::summary::Tally;
use crate::input::json::Problem;

/// None for a check that the format has no place for, such as one with no questions.
pub fn reported(check: &Check) -> Option<Value> {
    let summary = Tally::of(&check.items);
    // Another system may use a listed key for something else.
    let settings = conform::to_schema(&check.header.settings, "/$defs/settings");
    let fields = json!({
        "engine": check.engine, "source": check.source, "k": check.k,
        "questions": summary.questions, "found": summary.found.count,
        "shown_chars": check.shown_chars.round(), "by_age": summary.by_age, "causes": summary.causes,
        "settings": schema::has_place_for("settings", &settings).then_some(settings),
        "conversations": check.conversations,
    });
    let written = conform::record("check", &check.header, fields);
    (schema::has_place_for("check", &written) && problems("$", &written).is_empty())
        .then_some(written)
}

pub fn problems(path: &str, check: &Value) -> Vec<Problem> {
    let sum =
        |list: &str, field: &str| items(&check[list]).map(|item| number(&item[field])).sum::<f64>();
    let repeats = |list: &str, field: &str| {
        let names: Vec<_> = items(&check[list]).map(|item| &item[field]).collect();
        (1..names.len()).any(|index| names[..index].contains(&names[index]))
    };
    let (questions, found) = (number(&check["questions"]), number(&check["found"]));
    let counted = |names: &[&str]| -> f64 {
        names.iter().map(|&name| number(&check["conversations"][name])).sum()
    };
    let tests = [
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
        (
            "conversations",
            counted(&["failed", "empty"]) > counted(&["searches"]),
            "more searches failed or were empty than were made",
        ),
        (
            "conversations",
            counted(&["turns"]) == 0.0
                && counted(&["searches", "notes_read", "notes_written"]) > 0.0,
            "the agent used its tools in no turn",
        ),
    ];
    faults(path, tests)
}
