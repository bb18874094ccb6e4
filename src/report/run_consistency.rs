//! The figures of one run against one another: its groups, its differences and its verdicts.

use serde_json::Value;

use super::{items, number, problem};
use crate::input::json::Problem;
use crate::record::Verdict;
use crate::stats::paired::ALPHA;

/// A report has four decimals, and a comparison may add up the rounding of three numbers.
const ROUNDING: f64 = 2e-4;

/// `run` has passed the schema.
pub fn problems(path: &str, run: &Value) -> Vec<Problem> {
    let mut problems = Vec::new();
    let mut refuse = |part: &str, fault: Option<&str>| {
        problems.extend(fault.map(|fault| problem(&format!("{path}.{part}"), fault)));
    };
    let not_configured = "the first arm must be the system as configured, not a baseline";
    refuse("arms[0]", (run["arms"][0]["baseline"] == true).then_some(not_configured));

    let (queries, testset) = (number(&run["queries"]), &run["instrument"]["testset"]);
    let testset = testset.as_str().unwrap_or_default();
    let stated = testset.split_once("-first-").and_then(|(_, count)| count.parse::<f64>().ok());
    let stated = stated.or((testset == "standard-v1").then_some(30.0));
    let other_size = "the test set has another number of queries";
    refuse("queries", stated.is_some_and(|stated| stated != queries).then_some(other_size));

    for split in ["by_category", "by_difficulty"] {
        // Every standard query has a category and a difficulty.
        refuse(split, fault_of_groups(&run[split], queries, stated.is_some()));
    }
    for (index, arm) in items(&run["arms"]).enumerate() {
        let fault = fault_of_groups(&arm["by_ability"], queries, false);
        refuse(&format!("arms[{index}].by_ability"), fault);
    }
    for (index, difference) in items(&run["differences"]).enumerate() {
        refuse(&format!("differences[{index}].verdict"), fault_of_verdict(difference));
        refuse(&format!("differences[{index}]"), fault_of_difference(difference, run));
    }
    problems
}

fn mean(scored: &Value, metric: &str) -> Option<f64> {
    scored["metrics"][metric]["mean"].as_f64()
}

fn fault_of_groups(groups: &Value, queries: f64, covers_all: bool) -> Option<&'static str> {
    let groups = groups.as_array()?;
    let total: f64 = groups.iter().map(|group| number(&group["queries"])).sum();
    let is_repeated = |group: &Value| {
        let namesakes = groups.iter().filter(|other| other["name"] == group["name"]);
        group["name"] != "other" && namesakes.count() > 1
    };
    let has_wrong_rate = |group: &Value| {
        group["hits"]
            .as_f64()
            .zip(mean(group, "hit_rate"))
            .is_some_and(|(hits, rate)| (hits / number(&group["queries"]) - rate).abs() > ROUNDING)
    };
    if total > queries || covers_all && total < queries {
        Some("the groups' sizes do not add up to the run's number of queries")
    } else if groups.iter().any(is_repeated) {
        Some("a group stands twice")
    } else {
        groups.iter().any(has_wrong_rate).then_some("a group's hit rate is not its share of hits")
    }
}

fn fault_of_verdict(difference: &Value) -> Option<&'static str> {
    let is = |verdict: Verdict| difference["verdict"] == verdict.words();
    let (change, p_value) = (mean(difference, "ndcg"), number(&difference["p_value"]));
    let has_wrong_sign = change.is_some_and(|change| {
        is(Verdict::Better) && change < 0.0
            || is(Verdict::Worse) && change > 0.0
            || is(Verdict::Identical) && change != 0.0
    });
    let has_wrong_p_value = (is(Verdict::Better) || is(Verdict::Worse)) && p_value > ALPHA
        || is(Verdict::Undetectable) && p_value < ALPHA;
    if has_wrong_sign {
        Some("the verdict goes against the sign of the difference in nDCG")
    } else if is(Verdict::Identical) != (number(&difference["changed"]) == 0.0) {
        Some("the verdict does not fit the number of lists that changed")
    } else {
        has_wrong_p_value.then_some("the verdict does not fit the p-value")
    }
}

fn fault_of_difference(difference: &Value, run: &Value) -> Option<&'static str> {
    let configured = mean(&run["arms"][0], "ndcg")?;
    let explains = |arm: &Value| {
        let both = mean(arm, "ndcg").zip(mean(difference, "ndcg"));
        arm["name"] == difference["arm"]
            && both.is_none_or(|(own, change)| (own - configured - change).abs() <= ROUNDING)
    };
    let fault = "no arm of this name differs from the first by this much in nDCG";
    (!items(&run["arms"]).skip(1).any(explains)).then_some(fault)
}
