//! One run as a report holds it.

use serde_json::{Value, json};

use super::{conform, run_consistency, schema};
use crate::rate::record::{Kind, Run};
use crate::rate::summary::Summary;

/// None if the format has no place for the run, as for its kind, its judge or its test set.
pub fn reported(run: &Run) -> Option<Value> {
    if !matches!(run.kind, Kind::Queries | Kind::Probes) {
        return None;
    }
    let (mut summary, instrument) = (json!(Summary::of(run)), &run.instrument);
    for arm in summary["arms"].as_array_mut()? {
        // A report keeps the interval of a count under `share`.
        for name in ["outdated_first", "false_returns"] {
            arm.get_mut(name).into_iter().for_each(|count| count["share"] = count.clone());
        }
    }
    let (judge, model) = instrument.judge.split_once('/').unzip();
    // A test set of the user's own has categories of their own.
    let if_ours =
        |name: &str| (!instrument.testset.starts_with("custom")).then_some(&summary[name]);
    let fields = json!({
        "instrument": {
            "engine": instrument.engine, "judge": judge.unwrap_or(&instrument.judge),
            "testset": instrument.testset, "k": instrument.k, "pool": instrument.pool,
            "judge_model": model,
            "store_size": (run.kind == Kind::Probes).then(|| size_band(run.header.store.memories)),
        },
        "ablation": run.ablation, "queries": summary["testset"]["queries"],
        "answerable": summary["answerable"], "arms": summary["arms"],
        "differences": summary["differences"],
        "by_category": if_ours("by_category"), "by_difficulty": if_ours("by_difficulty"),
        "agreement": run.judge.agreement,
    });
    let written = conform::record("run", &run.header, fields);
    (schema::has_place_for("run", &written) && run_consistency::problems("$", &written).is_empty())
        .then_some(written)
}

fn size_band(memories: Option<usize>) -> &'static str {
    match memories {
        None => "unknown",
        Some(0..100) => "<100",
        Some(100..1_000) => "100-1k",
        Some(1_000..10_000) => "1k-10k",
        Some(10_000..100_000) => "10k-100k",
        Some(_) => ">100k",
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::rate::example;
    use crate::record::Engine;

    #[test]
    fn a_run_that_the_format_has_no_place_for_is_left_out() {
        let with = |change: fn(&mut Run)| {
            let mut run = example::run(&["configured"], 3, |_| vec![vec![(1, 5)]]);
            run.instrument.judge = "llm-v1/my own".to_owned();
            run.instrument.testset = "custom-0123456789ab".to_owned();
            change(&mut run);
            reported(&run).is_some()
        };
        assert!(with(|_| {}));
        assert!(!with(|run| run.kind = Kind::Dataset));
        assert!(!with(|run| run.instrument.judge = "agent-v1/provider/model".to_owned()));
        assert!(!with(|run| run.instrument.testset = "own-words".to_owned()));
        assert!(!with(|run| run.instrument.engine = Engine::Other("later".to_owned())));
    }
}
