//! A drill as a report holds it: counts by stage.

use serde_json::{Value, json};

use super::{conform, faults, number, schema};
use crate::input::json::Problem;
use crate::record::{DrillCounts, Header};

/// None for a drill that the format has no place for, such as one with no facts.
pub fn reported(header: &Header, counts: &DrillCounts) -> Option<Value> {
    let written = conform::record("drill", header, json!(counts));
    (schema::has_place_for("drill", &written) && problems("$", &written).is_empty())
        .then_some(written)
}

pub fn problems(path: &str, drill: &Value) -> Vec<Problem> {
    let (facts, lost_at) = (number(&drill["facts"]), &drill["lost_at"]);
    let lost: f64 = lost_at.as_object().into_iter().flat_map(|own| own.values()).map(number).sum();
    let stages = [
        ("written", "not-written"),
        ("searched", "not-searched"),
        ("shown", "not-shown"),
        ("answered", "misread"),
    ];
    let stages = stages.map(|(stage, loss)| {
        let is_too_many = number(&drill[stage]) + number(&lost_at[loss]) > facts;
        (stage, is_too_many, "more facts passed this stage, or were lost at it, than were told")
    });
    let losses = ("lost_at", lost > facts, "more facts were lost than were told");
    faults(path, stages.into_iter().chain([losses]))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::rate::example;
    use crate::record::{LostAt, Stages};

    #[test]
    fn a_drill_is_reported_as_its_counts() {
        let header = example::run(&["configured"], 0, |_| Vec::new()).header;
        let unsearched =
            Stages { written: true, lost_at: Some(LostAt::NotSearched), ..Stages::default() };
        let kept =
            Stages { written: true, searched: true, shown: true, answered: true, lost_at: None };
        let expected = json!({
            "time": "1970-01-01T00:00:00Z", "algorithm_version": "unknown", "facts": 3, "written": 3,
            "searched": 1, "shown": 1, "answered": 1, "lost_at": {"not-searched": 2},
        });
        assert_eq!(
            reported(&header, &DrillCounts::of([unsearched, unsearched, kept])),
            Some(expected)
        );
        assert_eq!(reported(&header, &DrillCounts::of([])), None);
    }
}
