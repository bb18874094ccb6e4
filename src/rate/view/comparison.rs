//! Two rated runs side by side.

use super::{MOST_QUERIES_ON_A_PAGE, Trend, label};
use crate::answers::wording as answers;
use crate::metrics::Metric;
use crate::rate::compare::{Comparison, Mover, Side};
use crate::rate::record::Run;
use crate::record::ChangedSetting;
use crate::systems;
use crate::text::format;
use crate::view::{self, Document, HOW_INTERVALS_READ, Interval, Intervals, change, estimate};

const MOST_MOVERS_ON_SCREEN: usize = 5;

/// `trend` ends with the second run.
pub fn document(comparison: &Comparison, runs: [&Run; 2], trend: &Trend) -> Document {
    let Comparison { before, after, difference, judge, .. } = comparison;
    let [first, second] =
        view::names_of_runs(runs.map(|run| (systems::title(&run.instrument.system), &run.header)));
    let setup = super::setup(comparison.queries, &comparison.testset, comparison.k, judge);
    let changed = &comparison.settings_changed;
    let mut document = Document::new(format!("{second} against {first}"));
    document
        .lead(format!(
            "Verdict: {}; p = {:.3}.",
            super::verdict(difference),
            difference.test.p_value
        ))
        .paragraph(format!("Run {} before, run {} after: {setup}.", before.run_id, after.run_id))
        .paragraphs(comparison.answers.iter().map(answers::paired))
        .items("Changed: ", (!changed.is_empty()).then(|| ChangedSetting::describe(changed)))
        .gap()
        .page_only(|page| {
            let row = |metric| Interval::new(label(metric, judge), "", difference.metrics[metric]);
            page.heading("After minus before")
                .hint(format!("{HOW_INTERVALS_READ} The verdict comes from a test on nDCG."))
                .intervals(Intervals::differences(["", "", ""], Metric::ALL.map(row)))
                .fold("The scores of both runs", |inside| scores(inside, comparison));
        })
        .screen_only(|screen| scores(screen, comparison));
    movers(&mut document, "Gained", &comparison.gained);
    movers(&mut document, "Lost", &comparison.lost);
    document
        .gap()
        .items("Note: ", comparison.notes.iter().map(|caveat| caveat.message.clone()))
        .page_only(|page| {
            super::findings(page, &runs[1].header.findings);
            super::trend(page, trend);
            super::limits(page, runs[1].is_judged());
        });
    document
}

fn scores(document: &mut Document, comparison: &Comparison) {
    let Comparison { before, after, difference, judge, .. } = comparison;
    let row = |metric| {
        let [old, new] = [before, after].map(|side| estimate(&side.metrics[metric]));
        [label(metric, judge).to_owned(), old, new, change(&difference.metrics[metric])]
    };
    let latency =
        |side: &Side| side.latency_ms.map(|own| format!("{:.0}, {:.0} ms", own.p50, own.p95));
    let latencies = latency(before).zip(latency(after));
    let latencies = latencies.map(|(old, new)| ["p50, p95".to_owned(), old, new, String::new()]);
    let rows = Metric::ALL.map(row).into_iter().chain(latencies);
    document.table(&["", "before", "after", "difference (95% interval)"], rows);
}

fn movers(document: &mut Document, title: &str, movers: &[Mover]) {
    let list = |part: &mut Document, most: usize| {
        let row = |mover: &Mover| {
            let scores = format!("{:.2} to {:.2}", mover.before, mover.after);
            [mover.id.clone(), scores, format::shorten(&mover.query, 100)]
        };
        let more = movers.len().saturating_sub(most);
        part.table(&["Id", "nDCG", "Query"], movers.iter().take(most).map(row))
            .items("  ", (more > 0).then(|| format!("and {more} more, in --json")));
    };
    if !movers.is_empty() {
        document
            .gap()
            .heading(format!("{title} on {}", format::count(movers.len(), "query")))
            .page_only(|page| list(page, MOST_QUERIES_ON_A_PAGE))
            .screen_only(|screen| list(screen, MOST_MOVERS_ON_SCREEN));
    }
}
