//! The numbers of a check, derived from its record. This is what `check --json` prints.

use jiff::Timestamp;
use serde::Serialize;

use super::pairing::CheckComparison;
use super::record::{Band, Cause, Check, CheckKind, Item, Source, StaleItem};
use crate::privacy::{Excerpt, Redacted};
use crate::record::TargetSummary;
use crate::record::answers::{Answers, AnswersSummary};
use crate::record::{Caveat, Finding, Settings, Share};

#[derive(Serialize)]
pub struct CheckSummary {
    pub run_id: String,
    pub time: Timestamp,
    pub kind: CheckKind,
    pub target: TargetSummary,
    pub settings: Settings,
    pub k: usize,
    pub source: Source,
    pub questions: usize,
    pub found: Share,
    /// How many of those are found only because they stand in the agent's prompt.
    pub in_prompt: usize,
    pub shown_chars: f64,
    pub by_age: Vec<AgeGroup>,
    /// Most costly first.
    pub causes: Vec<CauseCount>,
    pub stale: Stale,
    pub items: Vec<ItemSummary>,
    pub findings: Vec<Finding>,
    pub notes: Vec<Caveat>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub answers: Option<AnswersSummary>,

    /// What changed since the baseline.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub since: Option<CheckComparison>,
}

#[derive(Serialize)]
pub struct AgeGroup {
    pub band: Band,
    pub questions: usize,
    pub found: usize,
}

#[derive(Serialize)]
pub struct CauseCount {
    pub code: Cause,
    pub count: usize,
}

#[derive(Serialize)]
pub struct Stale {
    pub questions: usize,
    pub shown: usize,
    pub items: Vec<StaleItem>,
}

#[derive(Serialize)]
pub struct ItemSummary {
    pub id: String,
    /// Null once the run is over: the history does not keep it.
    pub question: Option<Redacted>,
    pub found: bool,
    pub rank: Option<usize>,
    pub in_prompt: bool,
    pub age_days: Option<u32>,
    pub cause: Option<Cause>,
    pub also: Vec<Cause>,
    #[serde(flatten)]
    pub miss: Option<Miss>,
}

/// What is known of a miss while the notes are at hand.
#[derive(Clone, Default, Serialize)]
pub struct Miss {
    /// Where the answer is written.
    pub note: Option<Quoted>,
    /// What the cause comes down to in this case.
    pub detail: Option<String>,
    /// For the page. The JSON stays short without it.
    #[serde(skip)]
    pub shown: Vec<Quoted>,
}

#[derive(Clone, Serialize)]
pub struct Quoted {
    pub id: String,
    pub excerpt: Excerpt,
}

impl CheckSummary {
    pub fn of(check: &Check) -> Self {
        let items = &check.items;
        let group = |band: Band| {
            let own = items.iter().filter(|item| Band::of(item) == band);
            AgeGroup {
                band,
                questions: own.clone().count(),
                found: own.filter(|item| item.is_found()).count(),
            }
        };
        let item = |item: &Item| ItemSummary {
            id: item.id.clone(),
            question: None,
            found: item.is_found(),
            rank: item.rank,
            in_prompt: item.in_prompt,
            age_days: item.age_days,
            cause: item.cause(),
            also: item.causes.iter().skip(1).copied().collect(),
            miss: None,
        };
        Self {
            run_id: check.header.id.clone(),
            time: check.header.time,
            kind: check.kind,
            target: TargetSummary::new(&check.system, &check.engine, &check.header.store),
            settings: check.header.settings.clone(),
            k: check.k,
            source: check.source,
            questions: items.len(),
            found: Share::of(items.iter().map(Item::is_found)),
            in_prompt: items.iter().filter(|item| item.in_prompt && item.rank.is_none()).count(),
            shown_chars: check.shown_chars,
            by_age: Band::ALL.map(group).into_iter().filter(|group| group.questions > 0).collect(),
            causes: count_causes(items),
            stale: Stale {
                questions: check.stale.len(),
                shown: check.stale.iter().filter(|item| item.shown).count(),
                items: check.stale.clone(),
            },
            items: items.iter().map(item).collect(),
            findings: check.header.findings.clone(),
            notes: check.header.caveats.clone(),
            answers: check.header.answers.as_ref().map(Answers::summary),
            since: None,
        }
    }
}

pub fn count_causes(items: &[Item]) -> Vec<CauseCount> {
    let mut causes: Vec<Cause> = items.iter().filter_map(Item::cause).collect();
    causes.sort();
    let mut counts: Vec<_> = causes
        .chunk_by(PartialEq::eq)
        .map(|same| CauseCount { code: same[0], count: same.len() })
        .collect();
    counts.sort_by_key(|cause| std::cmp::Reverse(cause.count));
    counts
}
