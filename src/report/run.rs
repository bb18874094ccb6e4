//! One run as a report holds it.

use jiff::Timestamp;
use serde::Serialize;
use serde_json::{Value, json};

use super::{conform, run_checks, schema};
use crate::rate::summary::{ArmSummary, Group, Summary};
use crate::record::Difference;
use crate::record::{Agreement, Engine, Kind, Run};

/// Its parts hold more than a report may, and the user's own names: the schema picks from them.
#[derive(Serialize)]
pub struct ReportedRun {
    time: Timestamp,
    pub instrument: ReportedInstrument,
    pub algorithm_version: String,
    pub ablation: bool,
    pub queries: usize,
    answerable: usize,
    arms: Vec<Value>,
    differences: Vec<Difference>,
    by_category: Option<Vec<Group>>,
    by_difficulty: Option<Vec<Group>>,
    agreement: Option<Agreement>,
    /// The room that it takes in the file.
    #[serde(skip)]
    pub bytes: usize,
}

#[derive(Serialize)]
pub struct ReportedInstrument {
    engine: Engine,
    pub judge: String,
    pub testset: String,
    k: usize,
    pool: String,
    judge_model: Option<String>,
    store_size: Option<&'static str>,
}

impl ReportedRun {
    /// None if the format has no place for the run, as for its kind, its judge or its test set.
    pub fn of(run: &Run) -> Option<Self> {
        if !matches!(run.kind, Kind::Queries | Kind::Probes) {
            return None;
        }
        let (summary, instrument) = (Summary::of(run), &run.instrument);
        let (judge, model) = instrument.judge.split_once('/').unzip();
        // A test set of the user's own has categories of their own.
        let is_ours = !instrument.testset.starts_with("custom");
        let reported = Self {
            time: run.header.time,
            instrument: ReportedInstrument {
                engine: instrument.engine.clone(),
                judge: judge.unwrap_or(&instrument.judge).to_owned(),
                testset: instrument.testset.clone(),
                k: instrument.k,
                pool: instrument.pool.clone(),
                judge_model: model.map(str::to_owned),
                store_size: (run.kind == Kind::Probes)
                    .then(|| size_band(run.header.store.memories)),
            },
            algorithm_version: conform::version(run.header.store.version.as_deref()),
            ablation: run.ablation,
            queries: summary.testset.queries,
            answerable: summary.answerable,
            arms: summary.arms.iter().map(reported_arm).collect(),
            differences: summary.differences,
            by_category: is_ours.then_some(summary.by_category),
            by_difficulty: is_ours.then_some(summary.by_difficulty),
            agreement: run.judge.agreement.clone(),
            bytes: 0,
        };
        let written = conform::to_schema(&reported, "/$defs/run");
        let is_valid = schema::has_place_for("run", &written)
            && run_checks::problems("$", &written).is_empty();
        // Nested as deeply as in a report, so that the indentation counts.
        let bytes = format!("{:#}", json!({"": {"": [written]}})).len();
        is_valid.then_some(Self { bytes, ..reported })
    }
}

/// A report keeps the interval of a count under `share`.
fn reported_arm(arm: &ArmSummary) -> Value {
    let mut written = json!(arm);
    for (name, own) in
        [("outdated_first", arm.outdated_first), ("false_returns", arm.false_returns)]
    {
        written[name] =
            json!(own.map(|own| json!({"count": own.count, "of": own.of, "share": own.estimate})));
    }
    written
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

    #[test]
    fn a_run_that_the_format_has_no_place_for_is_left_out() {
        let with = |change: fn(&mut Run)| {
            let mut run = crate::record::example::run(&["configured"], 3, |_| vec![vec![(1, 5)]]);
            run.instrument.judge = "llm-v1/my own".to_owned();
            run.instrument.testset = "custom-0123456789ab".to_owned();
            run.instrument.pool = "arms1".to_owned();
            change(&mut run);
            ReportedRun::of(&run).is_some()
        };
        assert!(with(|_| {}));
        assert!(!with(|run| run.kind = Kind::Dataset));
        assert!(!with(|run| run.instrument.judge = "agent-v1/provider/model".to_owned()));
        assert!(!with(|run| run.instrument.testset = "own-words".to_owned()));
        assert!(!with(|run| run.instrument.engine = Engine::Other("later".to_owned())));
    }
}
