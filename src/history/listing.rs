//! Either kind of record, and how the history lists them.

use jiff::Timestamp;
use serde::Serialize;

use crate::check::pairing as check_pairing;
use crate::check::record::{Check, CheckKind, Item, Source};
use crate::metrics::PerMetric;
use crate::rate::{compare, summary};
use crate::record::Share;
use crate::record::TargetSummary;
use crate::record::{ChangedSetting, KNOWN_ANSWERS, Kind, Run, Settings, StoreInfo, answers};
use crate::stats::Estimate;

#[derive(Clone, Serialize)]
#[serde(untagged)]
pub enum Record {
    Run(Run),
    Check(Check),
}

impl Record {
    pub fn id(&self) -> &str {
        match self {
            Self::Run(run) => &run.header.id,
            Self::Check(check) => &check.header.id,
        }
    }

    pub fn time(&self) -> Timestamp {
        match self {
            Self::Run(run) => run.header.time,
            Self::Check(check) => check.header.time,
        }
    }

    pub fn store(&self) -> &StoreInfo {
        match self {
            Self::Run(run) => &run.header.store,
            Self::Check(check) => &check.header.store,
        }
    }

    fn settings(&self) -> &Settings {
        match self {
            Self::Run(run) => &run.header.settings,
            Self::Check(check) => &check.header.settings,
        }
    }

    pub fn into_run(self) -> Option<Run> {
        if let Self::Run(run) = self { Some(run) } else { None }
    }

    pub fn into_check(self) -> Option<Check> {
        if let Self::Check(check) = self { Some(check) } else { None }
    }

    /// Why `later` cannot be compared with this one, if it cannot.
    pub fn why_incomparable(&self, later: &Self) -> Option<String> {
        match (self, later) {
            (Self::Run(before), Self::Run(after)) => compare::why_incomparable(before, after)
                .or_else(|| {
                    answers::why_incomparable(
                        before.header.answers.as_ref(),
                        after.header.answers.as_ref(),
                    )
                }),
            (Self::Check(before), Self::Check(after)) => {
                check_pairing::why_incomparable(before, after).or_else(|| {
                    answers::why_incomparable(
                        before.header.answers.as_ref(),
                        after.header.answers.as_ref(),
                    )
                })
            }
            _ => Some(
                "one is of `check` and the other of `rate`, which measure different things"
                    .to_owned(),
            ),
        }
    }
}

/// A run in brief.
#[derive(Serialize)]
pub struct Listed {
    pub run_id: String,
    pub time: Timestamp,
    pub target: TargetSummary,
    pub judge: String,
    pub testset: String,
    pub k: usize,
    #[serde(flatten)]
    pub result: ListedResult,
    /// Since the run before it on the same store.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub settings_changed: Vec<ChangedSetting>,
}

#[derive(Serialize)]
#[serde(untagged)]
pub enum ListedResult {
    Run { kind: Kind, metrics: Box<PerMetric<Estimate>> },
    Check { kind: CheckKind, source: Source, questions: usize, found: Share, accepted: bool },
}

/// `records` are newest first.
pub fn list(records: &[Record]) -> Vec<Listed> {
    let listed = |(position, record): (usize, &Record)| {
        let before =
            records[position + 1..].iter().find(|other| other.store().id == record.store().id);
        let (run_id, settings) = (record.id().to_owned(), record.settings());
        let settings_changed =
            before.map(|before| settings.changed_since(before.settings())).unwrap_or_default();
        match record {
            Record::Run(run) => Listed {
                run_id,
                time: run.header.time,
                target: TargetSummary::new(
                    &run.instrument.system,
                    &run.instrument.engine,
                    &run.header.store,
                ),
                judge: run.instrument.judge.clone(),
                testset: run.instrument.testset.clone(),
                k: run.instrument.k,
                result: ListedResult::Run {
                    kind: run.kind,
                    metrics: Box::new(summary::estimates(run, 0, &run.scored())),
                },
                settings_changed,
            },
            Record::Check(check) => Listed {
                run_id,
                time: check.header.time,
                target: TargetSummary::new(&check.system, &check.engine, &check.header.store),
                judge: KNOWN_ANSWERS.to_owned(),
                testset: check.source.words().to_owned(),
                k: check.k,
                result: ListedResult::Check {
                    kind: check.kind,
                    source: check.source,
                    questions: check.items.len(),
                    found: Share::of(check.items.iter().map(Item::is_found)),
                    accepted: check.is_accepted,
                },
                settings_changed,
            },
        }
    };
    records.iter().enumerate().map(listed).collect()
}
