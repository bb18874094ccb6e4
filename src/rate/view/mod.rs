//! The screens and pages of `rate` and its companions. None but `explain` and `audit` shows a memory.

pub mod comparison;
pub mod judges;
pub mod run;
pub mod scores;

use jiff::Timestamp;

use super::record::KNOWN_ANSWERS;
use crate::metrics::Metric;
use crate::record::{Difference, Finding, Verdict};
use crate::stats::Estimate;
use crate::text::format;
use crate::view::{Chart, Document};

/// The nDCG of comparable runs, oldest first.
pub type Trend = [(Timestamp, Estimate)];

const MOST_QUERIES_ON_A_PAGE: usize = 300;

/// A judge knows only the relevant memories that some arm returned.
fn label(metric: Metric, judge: &str) -> &'static str {
    if metric == Metric::Recall && judge != KNOWN_ANSWERS {
        "pooled recall"
    } else {
        metric.label()
    }
}

/// `30 queries (standard-v1), top 5, judge local-v1`.
fn setup(queries: usize, testset: &str, k: usize, judge: &str) -> String {
    let judge =
        if judge == KNOWN_ANSWERS { "known answers".to_owned() } else { format!("judge {judge}") };
    format!("{} ({testset}), top {k}, {judge}", format::count(queries, "query"))
}

fn verdict(difference: &Difference) -> String {
    match difference.test.verdict {
        Verdict::Identical => Verdict::Identical.words().to_owned(),
        verdict => format!("{} ({} changed)", verdict.words(), format::number(difference.changed)),
    }
}

/// The message, with what is at stake and a few of the queries.
fn with_evidence(finding: &Finding) -> String {
    const MOST_QUERIES: usize = 3;
    let ids = finding.queries.iter().take(MOST_QUERIES).map(|id| format::shorten(id, 24));
    let mut queries = ids.collect::<Vec<_>>().join(", ");
    if finding.queries.len() > MOST_QUERIES {
        queries += &format!(" and {} more", finding.queries.len() - MOST_QUERIES);
    }
    let cost =
        finding.cost.filter(|&cost| cost >= 0.005).map(|cost| format!("up to {cost:.2} of nDCG"));
    let evidence: Vec<_> =
        cost.into_iter().chain((!queries.is_empty()).then_some(queries)).collect();
    match evidence.is_empty() {
        true => finding.message.clone(),
        false => format!("{} ({}).", finding.message.trim_end_matches('.'), evidence.join("; ")),
    }
}

fn findings(document: &mut Document, findings: &[Finding]) {
    if !findings.is_empty() {
        document.gap().heading("Findings, most important first");
        document
            .hint("Faults first, then the most costly. The costs overlap, so they do not add up.");
    }
    for (number, finding) in (1..).zip(findings) {
        document.item(
            format!("{number:>2}. "),
            format!("{} {}", with_evidence(finding), finding.remedy),
        );
    }
}

fn trend(page: &mut Document, trend: &Trend) {
    if trend.len() > 1 {
        let days = trend.iter().map(|(time, _)| time.strftime("%Y-%m-%d").to_string());
        page.heading("Trend over time")
            .hint("nDCG of each run on this store with this instrument, oldest first.")
            .chart(Chart::new("nDCG", days).line("", trend.iter().map(|run| Some(run.1))));
    }
}

pub fn limits(page: &mut Document, is_judged: bool) {
    let scope = "They show how well the system retrieves for these queries. They do not show that \
                 the agent's answers are good, or that the memories are true.";
    let relevance: &[&str] = if is_judged {
        &[
            "A judge decided what is relevant, and judges err. The intervals do not cover the \
             judge's mistakes; `audit` measures those.",
            "nDCG, MAP and recall count only the relevant memories that some arm returned. Between \
             stores, lean on precision, MRR and hit rate. With the embedded judge these depend on \
             the pool too, since it rates a result against the best one pooled.",
        ]
    } else {
        &[
            "The answers were known beforehand, so no judge is involved. But these questions may not \
           be like the ones your agent asks.",
        ]
    };
    let power =
        "“No detectable difference” does not mean equal: a small sample misses small changes.";
    let limits = [&[scope], relevance, &[power]].concat().into_iter().map(str::to_owned);
    page.heading("What these numbers do and do not prove").items("- ", limits);
}
