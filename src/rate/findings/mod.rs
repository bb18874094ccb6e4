//! From a number to a fix: the few things most worth doing, each with its evidence from this run.

mod baseline;
mod coverage;
mod crowding;
mod inert;
mod lost_answers;
mod regression;
#[cfg(test)]
mod tests;

use super::rater::Outcome;
use super::summary;
use crate::metrics::Metric;
use crate::rate::record::{QueryRecord, Run};
use crate::record::Difference;
use crate::record::{Finding, NO_REMEDY, codes};
use crate::stats;
use crate::store::IndexHealth;
use crate::text::format;

const CHECKS: &[fn(&Evidence<'_>) -> Option<Finding>] = &[
    lost_answers::to_decay,
    lost_answers::to_threshold,
    lost_answers::to_empty_keyword_search,
    lost_answers::to_another_setting,
    crowding::by_summaries,
    crowding::by_reports,
    crowding::by_conversations,
    benchmark_text,
    coverage::not_found,
    coverage::not_held,
    baseline::no_better_than_bm25,
    regression::quality,
    inert::ablation,
];

/// Where a finding whose cost cannot be measured ranks among those whose cost can.
const UNMEASURED_COST: f64 = 0.05;

pub struct Evidence<'a> {
    run: &'a Run,
    health: &'a IndexHealth,
    benchmark_texts: usize,
    never_written: &'a [String],
    /// The last run on this store with this instrument.
    previous: Option<&'a Run>,
    differences: Vec<Difference>,
}

/// Faults first, then causes by their cost. `own_remedy` gives the measured system's remedy for a code, which replaces the general one.
pub fn find(
    outcome: &Outcome,
    previous: Option<&Run>,
    own_remedy: impl Fn(&str) -> Option<String>,
) -> Vec<Finding> {
    let Outcome { run, health, benchmark_texts, never_written } = outcome;
    let evidence = Evidence {
        run,
        health,
        benchmark_texts: *benchmark_texts,
        never_written,
        previous,
        differences: summary::differences(run),
    };
    let with_own_remedy = |found: Finding| Finding {
        remedy: own_remedy(&found.code).unwrap_or(found.remedy),
        ..found
    };
    let mut findings: Vec<Finding> = CHECKS
        .iter()
        .filter_map(|check| check(&evidence))
        .chain(health.findings())
        .map(with_own_remedy)
        .collect();
    findings.extend(health.faults.iter().cloned());

    let is_perfect = evidence.mean_ndcg(&run.scored()) == 1.0;
    let present: Vec<String> = findings.iter().map(|finding| finding.code.clone()).collect();
    findings.retain(|Finding { code, .. }| {
        let is_symptom = present.iter().any(|other| codes::is_symptom_of(code, other));
        !(is_symptom || is_perfect && codes::is_advice(code))
    });
    let place = |finding: &Finding| codes::rank(&finding.code);
    let cost = |finding: &Finding| finding.cost.unwrap_or(UNMEASURED_COST);
    findings.sort_by(|a, b| place(a).cmp(&place(b)).then(cost(b).total_cmp(&cost(a))));
    findings
}

fn benchmark_text(evidence: &Evidence<'_>) -> Option<Finding> {
    (evidence.benchmark_texts > 0)
        .then(|| Finding::of_benchmark_text(&format::count(evidence.benchmark_texts, "memory")))
}

impl Evidence<'_> {
    fn k(&self) -> usize {
        self.run.instrument.k
    }

    fn ndcg(&self, query: &QueryRecord, arm: usize) -> f64 {
        query.scores(arm, self.k())[Metric::Ndcg]
    }

    fn mean_ndcg(&self, queries: &[&QueryRecord]) -> f64 {
        stats::mean(queries.iter().map(|query| self.ndcg(query, 0)))
    }

    fn queries_where(&self, holds: impl Fn(&QueryRecord) -> bool) -> Vec<&QueryRecord> {
        self.run.scored().into_iter().filter(|query| holds(query)).collect()
    }

    /// What these gains on single queries add to the run's mean.
    fn share_of_score(&self, gains: impl IntoIterator<Item = f64>) -> f64 {
        gains.into_iter().sum::<f64>() / self.run.scored().len().max(1) as f64
    }

    /// `3 of 30 queries`.
    fn some_of_all(&self, some: &[&QueryRecord]) -> String {
        format!(
            "{} of {}",
            format::number(some.len()),
            format::count(self.run.scored().len(), "query")
        )
    }

    fn difference(&self, arm: &str) -> Option<&Difference> {
        self.differences.iter().find(|difference| difference.arm == arm)
    }
}

fn finding(
    code: &str,
    message: String,
    remedy: &str,
    queries: &[&QueryRecord],
    cost: Option<f64>,
) -> Finding {
    Finding {
        queries: queries.iter().map(|query| query.id.clone()).collect(),
        cost: cost.map(|cost| stats::round(cost.max(0.0), 4)),
        ..Finding::new(code, message, remedy)
    }
}
