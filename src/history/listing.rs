//! The records in brief, as `history` lists them.

use jiff::Timestamp;
use serde::Serialize;

use super::Record;
use crate::check::record::{CheckKind, Item, Source};
use crate::metrics::{Metric, PerMetric};
use crate::rate::record::{KNOWN_ANSWERS, Kind};
use crate::rate::summary;
use crate::record::{ChangedSetting, Share, TargetSummary};
use crate::stats::Estimate;
use crate::view::{self, Document, estimate};

#[derive(Serialize)]
pub struct Listed {
    run_id: String,
    time: Timestamp,
    target: TargetSummary,
    #[serde(flatten)]
    result: ListedResult,
    /// Compared with the previous record of the same store.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    settings_changed: Vec<ChangedSetting>,
}

#[derive(Serialize)]
#[serde(untagged)]
enum ListedResult {
    Run {
        judge: String,
        testset: String,
        k: usize,
        kind: Kind,
        metrics: Box<PerMetric<Estimate>>,
    },
    Check {
        judge: &'static str,
        testset: &'static str,
        k: usize,
        kind: CheckKind,
        source: Source,
        questions: usize,
        found: Share,
        accepted: bool,
    },
    Drill {
        kind: &'static str,
        model: String,
        passed: usize,
        tested: usize,
    },
}

impl ListedResult {
    fn of(record: &Record) -> Self {
        match record {
            Record::Run(run) => Self::Run {
                judge: run.instrument.judge.clone(),
                testset: run.instrument.testset.clone(),
                k: run.instrument.k,
                kind: run.kind,
                metrics: Box::new(summary::estimates(run, 0, &run.scored())),
            },
            Record::Check(check) => Self::Check {
                judge: KNOWN_ANSWERS,
                testset: check.source.words(),
                k: check.k,
                kind: check.kind,
                source: check.source,
                questions: check.items.len(),
                found: Share::of(check.items.iter().map(Item::is_found)),
                accepted: check.is_accepted,
            },
            Record::Drill(drill) => {
                let (passed, tested) = drill.score();
                Self::Drill { kind: "drill", model: drill.model.clone(), passed, tested }
            }
        }
    }

    /// The result, and what was measured.
    fn words(&self) -> (String, String) {
        match self {
            Self::Run { judge, testset, metrics, .. } => (
                format!("nDCG {}", estimate(&metrics[Metric::Ndcg])),
                format!("{testset}, {judge}"),
            ),
            Self::Check { testset, found, accepted, .. } => (
                format!("{found} found"),
                format!("{testset}{}", if *accepted { ", accepted" } else { "" }),
            ),
            Self::Drill { model, passed, tested, .. } => {
                (format!("{passed} of {tested} right"), format!("drill of {model}"))
            }
        }
    }
}

/// `records` are newest first.
pub fn list(records: &[Record]) -> Vec<Listed> {
    let listed = |(position, record): (usize, &Record)| {
        let (header, mut earlier) =
            (record.header(), records[position + 1..].iter().map(Record::header));
        let before = earlier.find(|other| other.store.id == header.store.id);
        let changed = before.map(|before| header.settings.changed_since(&before.settings));
        Listed {
            run_id: header.id.clone(),
            time: header.time,
            target: record.target(),
            result: ListedResult::of(record),
            settings_changed: changed.unwrap_or_default(),
        }
    };
    records.iter().enumerate().map(listed).collect()
}

pub fn document(runs: &[Listed]) -> Document {
    let row = |run: &Listed| {
        let store = run.target.store.as_str().get(..4).filter(|_| !run.target.demo);
        let store = run.target.agent.as_deref().or(store).unwrap_or("demo");
        let (result, mut what) = run.result.words();
        what.extend(run.target.applied.iter().map(|remedy| format!(", with {}", remedy.words())));
        if !run.settings_changed.is_empty() {
            what += &format!("; changed {}", ChangedSetting::describe(&run.settings_changed));
        }
        let time = view::time(run.time).replace(" UTC", "");
        [
            run.run_id.clone(),
            time,
            result,
            store.to_owned(),
            format!("{}, {what}", run.target.system),
        ]
    };
    let mut document = Document::default();
    match runs {
        [] => document.paragraph("There are no runs yet. Start with `openclaw-bench check`."),
        _ => document.table(
            &["Run", "time (UTC)", "result", "store", "what was measured"],
            runs.iter().map(row),
        ),
    };
    document
}
