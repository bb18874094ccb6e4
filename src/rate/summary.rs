//! The numbers of a run, derived from its record and seed. This is what `rate --json` and `show --json` print.

use std::collections::{BTreeMap, HashSet};

use jiff::Timestamp;
use serde::Serialize;

use crate::metrics::{Metric, PerMetric, ratio};
use crate::rate::record::{JudgeDetails, Kind, Pooled, QueryRecord, Run, clusters};
use crate::record::Difference;
use crate::record::answers::{Answers, AnswersSummary};
use crate::record::{Caveat, Finding, PairedChange, Share, TargetSummary};
use crate::stats;
use crate::stats::{Estimate, Latency, interval};

#[derive(Serialize)]
pub struct Summary<'a> {
    pub run_id: &'a str,
    pub time: Timestamp,
    pub kind: Kind,
    pub seed: u64,
    pub k: usize,
    pub pool: &'a str,
    pub target: TargetSummary,
    pub judge: JudgeSummary<'a>,
    pub testset: TestSetSummary<'a>,
    /// How many queries have a relevant memory in their pool.
    pub answerable: usize,
    pub arms: Vec<ArmSummary>,
    pub differences: Vec<Difference>,
    /// The configured system's lists, cut shorter.
    pub by_k: Vec<Cut>,
    pub by_category: Vec<Group>,
    pub by_difficulty: Vec<Group>,
    pub findings: &'a [Finding],
    pub notes: &'a [Caveat],
    #[serde(skip_serializing_if = "Option::is_none")]
    pub answers: Option<AnswersSummary>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub fixtures: Vec<super::record::Fixture>,
}

#[derive(Serialize)]
pub struct JudgeSummary<'a> {
    pub id: &'a str,
    #[serde(flatten)]
    pub details: &'a JudgeDetails,
}

#[derive(Serialize)]
pub struct TestSetSummary<'a> {
    pub id: &'a str,
    pub queries: usize,
    /// The conversations that the queries share, if they do.
    pub clusters: Option<usize>,
    pub skipped: &'a BTreeMap<String, usize>,
}

#[derive(Serialize)]
pub struct ArmSummary {
    pub name: String,
    pub baseline: bool,
    pub metrics: PerMetric<Estimate>,
    /// Over the answerable queries alone.
    pub answerable_metrics: Option<PerMetric<Estimate>>,
    /// How many queries returned nothing.
    pub empty: usize,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub latency_ms: Option<Latency>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub selection: Option<Selection>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub by_ability: Vec<Group>,
    /// How often an outdated fact outranks its replacement.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub outdated_first: Option<Share>,
    /// How often a question with no answer gets results anyway.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub false_returns: Option<Share>,
    /// How often a memory that a data set expects to stay out is returned.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub unwanted_returns: Option<Share>,
}

/// For a system that returns a set fitted to a budget, and not a top k.
#[derive(Serialize)]
pub struct Selection {
    pub mean_size: f64,
    pub relevant_share: Estimate,
}

#[derive(Serialize)]
pub struct Cut {
    pub k: usize,
    pub hit_rate: Estimate,
    /// The mean over the queries. Null for a run that did not record it.
    pub shown_chars: Option<f64>,
}

#[derive(Serialize)]
pub struct Group {
    pub name: String,
    pub queries: usize,
    /// How many of the group's queries got a relevant result.
    pub hits: usize,
    pub metrics: PerMetric<Estimate>,
}

impl<'a> Summary<'a> {
    pub fn of(run: &'a Run) -> Self {
        let scored = run.scored();
        let shared: HashSet<u32> = scored.iter().filter_map(|query| query.cluster).collect();
        let mut differences = differences(run);
        differences
            .retain(|difference| run.shown_arms().any(|(_, arm)| arm.name == difference.arm));
        let instrument = &run.instrument;
        Self {
            run_id: &run.header.id,
            time: run.header.time,
            kind: run.kind,
            seed: run.seed,
            k: instrument.k,
            pool: &instrument.pool,
            target: TargetSummary::new(&instrument.system, &instrument.engine, &run.header.store),
            judge: JudgeSummary { id: &instrument.judge, details: &run.judge },
            testset: TestSetSummary {
                id: &instrument.testset,
                queries: scored.len(),
                clusters: Some(shared.len()).filter(|count| (1..scored.len()).contains(count)),
                skipped: &run.skipped,
            },
            answerable: scored.iter().filter(|query| query.is_answerable()).count(),
            arms: run.shown_arms().map(|(arm, _)| ArmSummary::of(run, arm)).collect(),
            differences,
            by_k: by_k(run, &scored),
            by_category: groups(run, 0, |query| query.category.clone()),
            by_difficulty: groups(run, 0, |query| query.difficulty.clone()),
            findings: &run.header.findings,
            notes: &run.header.caveats,
            answers: run.header.answers.as_ref().map(Answers::summary),
            fixtures: run.fixtures.clone(),
        }
    }
}

impl ArmSummary {
    fn of(run: &Run, arm: usize) -> Self {
        let scored = run.scored();
        let answerable: Vec<_> =
            scored.iter().copied().filter(|query| query.is_answerable()).collect();
        let metrics = estimates(run, arm, &scored);
        let rate = |applies: &dyn Fn(&QueryRecord) -> bool,
                    happened: &dyn Fn(&QueryRecord) -> bool| {
            let own = run.queries.iter().filter(|query| applies(query));
            Share::of_scores(own.map(|query| happened(query).into()), None, run.seed).if_any()
        };
        let is_unwanted = |query: &QueryRecord| {
            query.has_trap() && (run.kind == Kind::Dataset || query.is_about_erasure())
        };
        Self {
            name: run.arms[arm].name.clone(),
            baseline: run.arms[arm].baseline,
            metrics,
            answerable_metrics: match answerable.len() {
                0 => None,
                all if all == scored.len() => Some(metrics),
                _ => Some(estimates(run, arm, &answerable)),
            },
            empty: scored.iter().filter(|query| query.lists[arm].is_empty()).count(),
            latency_ms: run.latency().filter(|_| arm == 0),
            selection: (run.returns_set && arm == 0).then(|| selection(run, &scored)),
            by_ability: groups(run, arm, |query| query.ability.clone()),
            outdated_first: rate(&|query| query.has_trap() && !is_unwanted(query), &|query| {
                query.trap_comes_first(arm)
            }),
            false_returns: rate(&QueryRecord::expects_silence, &|query| {
                !query.lists[arm].is_empty()
            }),
            unwanted_returns: rate(&is_unwanted, &|query| query.results(arm).any(Pooled::is_trap)),
        }
    }
}

pub fn estimates(run: &Run, arm: usize, queries: &[&QueryRecord]) -> PerMetric<Estimate> {
    let rows: Vec<_> = queries.iter().map(|query| query.scores(arm, run.instrument.k).0).collect();
    PerMetric(interval::of_scores(&rows, clusters(queries).as_deref(), run.seed))
}

/// Every other arm against the configured one. Hidden arms count in the correction, so `--ablation` changes no verdict.
pub fn differences(run: &Run) -> Vec<Difference> {
    let (scored, configured, k) = (run.scored(), run.scores(0), run.instrument.k);
    let clusters = clusters(&scored);
    let against_configured = |arm: usize| {
        let deltas: Vec<_> =
            run.scores(arm).iter().zip(&configured).map(|(own, base)| own.minus(base)).collect();
        let changed = scored.iter().filter(|query| query.top(arm, k) != query.top(0, k)).count();
        Difference::of(&run.arms[arm].name, &deltas, changed, clusters.as_deref(), run.seed)
    };
    let mut family: Vec<_> = (1..run.arms.len()).map(against_configured).collect();
    PairedChange::correct(family.iter_mut().map(|difference| &mut difference.test));
    family
}

/// The scored queries by name, in order of first appearance. Queries with no name are left out.
fn groups(run: &Run, arm: usize, name_of: impl Fn(&QueryRecord) -> Option<String>) -> Vec<Group> {
    let mut members: Vec<(String, Vec<&QueryRecord>)> = Vec::new();
    for (name, query) in run.scored().into_iter().filter_map(|query| Some((name_of(query)?, query)))
    {
        match members.iter_mut().find(|(own, _)| *own == name) {
            Some((_, queries)) => queries.push(query),
            None => members.push((name, vec![query])),
        }
    }
    members
        .sort_by_key(|(name, _)| ["easy", "medium", "hard"].iter().position(|level| level == name));
    let group = |(name, queries): (String, Vec<&QueryRecord>)| Group {
        name,
        queries: queries.len(),
        hits: queries
            .iter()
            .filter(|query| query.scores(arm, run.instrument.k)[Metric::HitRate] > 0.0)
            .count(),
        metrics: estimates(run, arm, &queries),
    };
    members.into_iter().map(group).collect()
}

fn by_k(run: &Run, scored: &[&QueryRecord]) -> Vec<Cut> {
    let (most, clusters) = (run.instrument.k, clusters(scored));
    let cut = |k: usize| {
        let hits = scored.iter().map(|query| query.results(0).take(k).any(Pooled::is_relevant));
        let shown = |query: &&QueryRecord| {
            Some(query.shown_chars.as_ref()?.iter().take(k).sum::<usize>() as f64)
        };
        let shown: Option<Vec<f64>> = scored.iter().map(shown).collect();
        Cut {
            k,
            hit_rate: Share::of_scores(hits.map(f64::from), clusters.as_deref(), run.seed).estimate,
            shown_chars: shown.map(|lengths| stats::round(stats::mean(lengths), 1)),
        }
    };
    let steps = (1..=10).chain([15, 20, 30, 50, 100, 200, 500]).filter(|&k| k < most);
    steps.chain([most]).map(cut).collect()
}

fn selection(run: &Run, scored: &[&QueryRecord]) -> Selection {
    let size = |query: &QueryRecord| query.lists[0].len() as f64;
    let share = |query: &&QueryRecord| {
        [ratio(query.results(0).filter(|memory| memory.is_relevant()).count() as f64, size(query))]
    };
    let shares: Vec<_> = scored.iter().map(share).collect();
    Selection {
        mean_size: stats::mean(scored.iter().map(|query| size(query))),
        relevant_share: interval::of_scores(&shares, clusters(scored).as_deref(), run.seed)[0],
    }
}
