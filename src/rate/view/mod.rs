//! The words that the screens and pages of a rated run share.

pub mod audit;
mod blocks;
pub mod judges;
pub mod pages;
pub mod runs;

use crate::answers::wording as answers;
use crate::view::estimate;

use super::summary::Summary;
use crate::metrics::Metric;
use crate::record;
use crate::record::Finding;
use crate::record::{Difference, Verdict};
use crate::report::aggregate::Instrument;
use crate::report::aggregate_checks::{CheckGroup, CheckInstrument};
use crate::stats::Estimate;
use crate::text::format;

/// A judge knows only the relevant memories that some arm returned.
pub fn label(metric: Metric, judge: &str) -> &'static str {
    if metric == Metric::Recall && judge != record::KNOWN_ANSWERS {
        "pooled recall"
    } else {
        metric.label()
    }
}

pub fn system(summary: &Summary) -> String {
    let target = &summary.target;
    let version = target.version.as_ref().map(|version| format!(" {version}")).unwrap_or_default();
    let size = target
        .memories
        .map(|size| format!(", {}", format::count(size, "memory")))
        .unwrap_or_default();
    format!("{}{version} ({}){size}", target.system, target.engine)
}

pub fn setup(summary: &Summary) -> String {
    let judge = if summary.judge.id == record::KNOWN_ANSWERS {
        "known answers".to_owned()
    } else {
        format!("judge {}", summary.judge.id)
    };
    format!(
        "{} ({}), top {}, {judge}",
        format::count(summary.testset.queries, "query"),
        summary.testset.id,
        summary.k
    )
}

/// With nothing but the system's own results in the pool, "answerable" would only mean "answered".
pub fn can_tell_what_is_held(summary: &Summary) -> bool {
    summary.judge.id == record::KNOWN_ANSWERS || summary.arms.iter().any(|arm| arm.baseline)
}

/// The result in words, for a reader who knows no metric.
pub fn headline(summary: &Summary) -> String {
    use Metric::{HitRate, Mrr, Ndcg, Precision};
    if let Some(passed) = super::fixtures::headline(&summary.fixtures) {
        return passed;
    }
    let (configured, queries) = (&summary.arms[0], summary.testset.queries);
    let hits = (configured.metrics[HitRate].mean * queries as f64).round();
    let mut text = format!(
        "A relevant memory was in the top {} for {hits} of {}.",
        summary.k,
        format::count(queries, "query")
    );
    if configured.empty > 0 {
        text += &format!(" {} returned nothing.", configured.empty);
    }
    if !can_tell_what_is_held(summary) {
        return text;
    }
    if let Some(metrics) = configured.answerable_metrics.filter(|_| summary.answerable < queries) {
        let means = [Ndcg, Mrr, Precision]
            .map(|metric| format!("{} {:.2}", metric.label(), metrics[metric].mean))
            .join(", ");
        text += &format!(" Over the {} answerable from this store: {means}.", summary.answerable);
    } else if summary.answerable == 0 {
        text += " None was answerable from this store.";
    }
    text
}

/// Facts about the configured system that only some runs have.
pub fn extras(summary: &Summary) -> Vec<String> {
    let arm = &summary.arms[0];
    let kappa = |kappa: &Option<Estimate>| kappa.as_ref().map_or("undefined".to_owned(), estimate);
    let skipped: Vec<_> = summary
        .testset
        .skipped
        .iter()
        .map(|(reason, count)| format!("{count} ({reason})"))
        .collect();
    let lines = [
        arm.outdated_first
            .as_ref()
            .map(|own| format!("An outdated fact outranked its replacement in {} cases.", own)),
        arm.false_returns
            .as_ref()
            .map(|own| format!("Results came back for {} questions that have no answer.", own)),
        arm.unwanted_returns
            .as_ref()
            .map(|own| format!("A memory that should stay out was returned in {} cases.", own)),
        arm.selection.as_ref().map(|set| {
            format!(
                "The whole selection holds {:.1} memories on average; its relevant share is {}.",
                set.mean_size,
                estimate(&set.relevant_share)
            )
        }),
        arm.latency_ms.map(|latency| {
            format!("Search latency: p50 {:.0} ms, p95 {:.0} ms.", latency.p50, latency.p95)
        }),
        summary.judge.details.agreement.as_ref().map(|own| {
            format!(
                "Agreement with the embedded judge: kappa {}, weighted {}.",
                kappa(&own.kappa),
                kappa(&own.weighted_kappa)
            )
        }),
        (!skipped.is_empty()).then(|| format!("Questions skipped: {}.", skipped.join(", "))),
    ];
    let verdicts = summary.fixtures.iter().map(super::fixtures::line);
    verdicts
        .chain(lines.into_iter().flatten())
        .chain(summary.answers.iter().flat_map(answers::summary))
        .collect()
}

pub fn cautions(summary: &Summary) -> Vec<String> {
    summary
        .notes
        .iter()
        .map(|note| note.message.clone())
        .chain(summary.differences.iter().filter_map(Difference::caveat))
        .collect()
}

pub fn verdict(difference: &Difference) -> String {
    match difference.test.verdict {
        Verdict::Identical => difference.test.verdict.words().to_owned(),
        verdict => format!("{} ({} changed)", verdict.words(), format::number(difference.changed)),
    }
}

/// `Up to 0.12 of nDCG; S01, S04 and 3 more.`
pub fn evidence(finding: &Finding, most_queries: usize) -> String {
    let mut queries = finding
        .queries
        .iter()
        .take(most_queries)
        .map(|id| format::shorten(id, 24))
        .collect::<Vec<_>>()
        .join(", ");
    if finding.queries.len() > most_queries {
        queries += &format!(" and {} more", finding.queries.len() - most_queries);
    }
    let cost =
        finding.cost.filter(|&cost| cost >= 0.005).map(|cost| format!("up to {cost:.2} of nDCG"));
    cost.into_iter().chain((!queries.is_empty()).then_some(queries)).collect::<Vec<_>>().join("; ")
}

pub fn check_group(group: &CheckGroup) -> String {
    let CheckInstrument { demo, system, engine, source, only_instance } = &group.instrument;
    format!(
        "Answers found by age: {system} ({engine}), asked in {}{}{}",
        match source.as_str() {
            "own-words" => "the notes' own words",
            "saved" => "saved questions",
            _ => "the questions of a test set",
        },
        if *demo { ", demo store" } else { "" },
        only_instance.as_ref().map(|id| format!(", only instance {id}")).unwrap_or_default()
    )
}

pub fn instrument(instrument: &Instrument) -> String {
    let Instrument { system, engine, testset, judge, k, pool, .. } = instrument;
    let parts = [
        Some(format!("{system} ({engine}), {testset}, top {k}, {judge}")),
        instrument.judge_model.clone(),
        Some(format!("pool {pool}")),
        instrument.store_size.as_ref().map(|size| format!("{size} memories")),
        instrument.demo.then(|| "demo store".to_owned()),
        instrument.only_instance.as_ref().map(|id| format!("only instance {id}")),
    ];
    parts.into_iter().flatten().collect::<Vec<_>>().join(", ")
}
