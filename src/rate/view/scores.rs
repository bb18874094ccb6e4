//! The scores of a TREC run, with four decimals as trec_eval prints them.

use crate::metrics::{Metric, PerMetric, Scores};
use crate::stats::Estimate;
use crate::text::format;
use crate::view::Document;

pub fn document(
    metrics: &PerMetric<Estimate>,
    queries: usize,
    k: u32,
    each: &[(&str, Scores)],
) -> Document {
    let mut document = Document::default();
    if !each.is_empty() {
        let row = |(id, scores): &(&str, Scores)| {
            [&[(*id).to_owned()][..], &scores.0.map(|score| format!("{score:.4}"))].concat()
        };
        let header = [&["Query"][..], &Metric::ALL.map(Metric::label)].concat();
        document.table(&header, each.iter().map(row)).gap();
    }
    let row = |metric: Metric| {
        let interval = metrics[metric].interval().map(|(low, high)| format!("{low:.4}-{high:.4}"));
        [
            format!("{}@{k}", metric.label()),
            format!("{:.4}", metrics[metric].mean),
            interval.unwrap_or("too few queries".to_owned()),
        ]
    };
    document
        .table(&[&format::count(queries, "query"), "mean", "95% interval"], Metric::ALL.map(row));
    document
}
