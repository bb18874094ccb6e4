//! One rated run.

use super::{MOST_QUERIES_ON_A_PAGE, Trend, label};
use crate::answers::wording as answers;
use crate::metrics::Metric::{self, HitRate, Ndcg};
use crate::metrics::PerMetric;
use crate::rate::fixtures;
use crate::rate::record::{QueryRecord, Run};
use crate::rate::summary::{ArmSummary, Group, Summary};
use crate::record::Difference;
use crate::stats::Estimate;
use crate::systems;
use crate::text::format;
use crate::view::{
    self, Chart, Document, HOW_INTERVALS_READ, Interval, Intervals, Shape, estimate,
};

const MOST_GROUPS_ON_SCREEN: usize = 8;

/// `location` is known only while measuring, and stays off the page. `trend` ends with this run.
pub fn document(
    run: &Run,
    summary: &Summary<'_>,
    location: Option<&str>,
    trend: &Trend,
) -> Document {
    let (header, instrument, configured) = (&run.header, &run.instrument, &summary.arms[0]);
    let setup =
        super::setup(summary.testset.queries, &instrument.testset, instrument.k, &instrument.judge);
    let mut document = Document::new(title(run));
    document
        .screen_only(|screen| _ = screen.paragraphs(location.map(str::to_owned)))
        .paragraph(format!("Run {}, {}: {setup}", header.id, view::time(header.time)))
        .lead(headline(run, summary))
        .paragraphs(extras(run, summary));
    super::findings(&mut document, &header.findings);
    document
        .page_only(|page| _ = page.heading("Scores, as configured").hint(HOW_INTERVALS_READ))
        .gap()
        .intervals(scores(&configured.metrics, &instrument.judge));
    arms(&mut document, summary);
    let groupings = [
        ("By ability", &configured.by_ability),
        ("By category", &summary.by_category),
        ("By difficulty", &summary.by_difficulty),
    ];
    groupings.into_iter().for_each(|(title, own)| groups(&mut document, title, own));
    let caveats = header.caveats.iter().map(|caveat| caveat.message.clone());
    document
        .gap()
        .items("Note: ", caveats.chain(summary.differences.iter().filter_map(Difference::caveat)))
        .page_only(|page| {
            curve(page, summary);
            super::trend(page, trend);
            queries(page, run, summary);
            super::limits(page, run.is_judged());
        });
    document
}

fn title(run: &Run) -> String {
    let store = &run.header.store;
    let version = store.version.as_ref().map(|version| format!(" {version}")).unwrap_or_default();
    let system = systems::title(&run.instrument.system);
    let parts = [format!("{system}{version} ({})", run.instrument.engine)]
        .into_iter()
        .chain(store.memories.map(|size| format::count(size, "memory")))
        .chain(store.demo.then(|| "the fictional demo store".to_owned()))
        .chain(store.applied.iter().flatten().map(|remedy| format!("with {}", remedy.words())));
    parts.collect::<Vec<_>>().join(", ")
}

/// The one figure, in words for a reader who knows no metric.
fn headline(run: &Run, summary: &Summary<'_>) -> String {
    if let Some(passed) = fixtures::headline(&run.fixtures) {
        return passed;
    }
    let (configured, queries) = (&summary.arms[0], summary.testset.queries);
    let hits = (configured.metrics[HitRate].mean * queries as f64).round();
    let of = format::count(queries, "query");
    let mut text = format!("A relevant memory was in the top {} for {hits} of {of}.", summary.k);
    if configured.empty > 0 {
        text += &format!(" {} returned nothing.", configured.empty);
    }
    if run.can_tell_what_is_held() && summary.answerable < queries {
        text += &format!(" The store seems to hold no answer to {}.", queries - summary.answerable);
    }
    text
}

/// Facts about the configured system that only some runs have.
fn extras(run: &Run, summary: &Summary<'_>) -> Vec<String> {
    let arm = &summary.arms[0];
    let kappa = |kappa: &Option<Estimate>| kappa.as_ref().map_or("undefined".to_owned(), estimate);
    let skipped: Vec<_> =
        run.skipped.iter().map(|(reason, count)| format!("{count} ({reason})")).collect();
    let lines = [
        arm.outdated_first
            .map(|own| format!("An outdated fact outranked its replacement in {own} cases.")),
        arm.false_returns
            .map(|own| format!("Results came back for {own} questions that have no answer.")),
        arm.unwanted_returns
            .map(|own| format!("A memory that should stay out was returned in {own} cases.")),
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
        run.judge.agreement.as_ref().map(|own| {
            format!(
                "Agreement with the embedded judge: kappa {}, weighted {}.",
                kappa(&own.kappa),
                kappa(&own.weighted_kappa)
            )
        }),
        (!skipped.is_empty()).then(|| format!("Questions skipped: {}.", skipped.join(", "))),
    ];
    let verdicts = run.fixtures.iter().map(fixtures::line);
    let answers = summary.answers.iter().flat_map(answers::summary);
    verdicts.chain(lines.into_iter().flatten()).chain(answers).collect()
}

fn scores(metrics: &PerMetric<Estimate>, judge: &str) -> Intervals {
    let row = |metric| Interval::new(label(metric, judge), metric.meaning(), metrics[metric]);
    Intervals::scores(["Score, 0 to 1", "(95% interval)", ""], Metric::ALL.map(row))
}

fn arms(document: &mut Document, summary: &Summary<'_>) {
    if summary.differences.is_empty() {
        return;
    }
    let row = |arm: &ArmSummary, note, estimate| Interval {
        shape: if arm.baseline { Shape::Hollow } else { Shape::Dot },
        ..Interval::new(&arm.name, note, estimate)
    };
    let difference = |(arm, difference): (&ArmSummary, &Difference)| {
        let (verdict, queries) = (difference.test.verdict.words(), summary.testset.queries);
        let mut note = format!("{:.2}, {verdict}", arm.metrics[Ndcg].mean);
        // Such an arm loses by returning nothing, which says little about how it ranks.
        if arm.empty * 2 > queries {
            note += &format!("; {} of {queries} lists are empty", arm.empty);
        }
        row(arm, note, difference.metrics[Ndcg])
    };
    let differences = summary.arms[1..].iter().zip(&summary.differences).map(difference);
    let against = format!("Against {}", summary.arms[0].name);
    document
        .page_only(|page| {
            let rows = summary.arms.iter().map(|arm| row(arm, String::new(), arm.metrics[Ndcg]));
            page.heading("nDCG of each arm")
                .hint("The first is the system as configured. Hollow squares are the baselines.")
                .intervals(Intervals::scores(["", "", ""], rows))
                .heading(&against)
                .hint(
                    "The difference in nDCG, query by query, and a randomisation test's verdict.",
                );
        })
        .gap()
        .intervals(Intervals::differences([&against, "difference", "nDCG, verdict"], differences));
}

fn groups(document: &mut Document, title: &str, groups: &[Group]) {
    if groups.is_empty() {
        return;
    }
    let row = |group: &Group| {
        let hits = format!("{} of {} hit", group.hits, group.queries);
        Interval::new(format::shorten(&group.name, 40), hits, group.metrics[Ndcg])
    };
    let plot = |most| Intervals::scores([title, "nDCG", ""], groups.iter().take(most).map(row));
    let more = groups.len().saturating_sub(MOST_GROUPS_ON_SCREEN);
    document
        .page_only(|page| {
            page.heading(title).hint("nDCG. Fewer than five queries get no interval.");
            page.intervals(plot(MOST_QUERIES_ON_A_PAGE));
        })
        .screen_only(|screen| {
            screen.gap().intervals(plot(MOST_GROUPS_ON_SCREEN));
            screen.items("  ", (more > 0).then(|| format!("and {more} more, in --json")));
        });
}

fn curve(page: &mut Document, summary: &Summary<'_>) {
    if summary.by_k.len() < 2 {
        return;
    }
    let points = || summary.by_k.iter();
    let rows = points().map(|point| {
        let shown = point.shown_chars.map(|chars| format::number(chars.round() as usize));
        [point.k.to_string(), estimate(&point.hit_rate), shown.unwrap_or_default()]
    });
    let chart = Chart::new("Hit rate", points().map(|point| point.k.to_string()));
    page.heading("What each further result adds")
        .hint("Hit rate against k, if the same lists were cut shorter. A larger `-k` extends it.")
        .chart(chart.line("", points().map(|point| Some(point.hit_rate))))
        .table(&["k", "Hit rate", "Characters shown"], rows);
}

fn queries(page: &mut Document, run: &Run, summary: &Summary<'_>) {
    let mut queries: Vec<_> =
        run.scored().into_iter().map(|query| (query.scores(0, summary.k)[Ndcg], query)).collect();
    queries.sort_by(|a, b| a.0.total_cmp(&b.0));
    queries.truncate(MOST_QUERIES_ON_A_PAGE);
    let row = |&(ndcg, query): &(f64, &QueryRecord)| {
        let result = match query.is_answerable() {
            true => format!("{ndcg:.2}"),
            false if run.can_tell_what_is_held() => "not held".to_owned(),
            false => "nothing relevant found".to_owned(),
        };
        [query.id.clone(), query.shown_text(), result]
    };
    let title = format!("{}, worst first", format::count(queries.len(), "query"));
    page.heading("Queries");
    page.fold(title, |inside| _ = inside.table(&["Id", "Query", "nDCG"], queries.iter().map(row)));
    if let Some(metrics) = &summary.arms[0].answerable_metrics
        && run.can_tell_what_is_held()
        && summary.answerable < summary.testset.queries
    {
        let title =
            format!("Scores over only the {} that the store can answer", summary.answerable);
        page.fold(title, |inside| _ = inside.intervals(scores(metrics, &run.instrument.judge)));
    }
}
