//! One run on one screen, two runs side by side, the list of runs, and the scores of a TREC run.

use crate::history::listing::{Listed, ListedResult};
use crate::metrics::{Metric, PerMetric, Scores};
use crate::rate::compare::Comparison;
use crate::rate::summary::{Group, Summary};
use crate::rate::view as render;
use crate::stats::Estimate;
use crate::text::format;
use crate::view;
use crate::view::screen::{Screen, row};
use crate::view::{change, estimate};

const FINDINGS_IN_FULL: usize = 3;
const MOST_GROUPS: usize = 8;

/// `location` is known only while measuring: the history does not keep it.
pub fn summary(summary: &Summary, location: Option<&str>, width: usize) -> String {
    let mut screen = Screen::new(width);
    let location = location.or(summary.target.demo.then_some("the fictional demo store"));
    screen.heading(
        &(render::system(summary)
            + &location.map(|location| format!(": {location}")).unwrap_or_default()),
    );
    screen.line(&format!("Run {}: {}", summary.run_id, render::setup(summary)));
    screen.line(&render::headline(summary));
    render::extras(summary).iter().for_each(|line| screen.line(line));
    findings(&mut screen, summary);
    screen.gap();
    let configured = &summary.arms[0];
    let mut rows = vec![row(["Score, 0 to 1", "(95% interval)", ""])];
    for metric in Metric::ALL {
        rows.push(row([
            render::label(metric, &summary.judge.id),
            &estimate(&configured.metrics[metric]),
            metric.meaning(),
        ]));
    }
    screen.table(&rows);

    if !summary.differences.is_empty() {
        screen.gap();
        let mut rows =
            vec![row([&format!("Against {}", configured.name), "nDCG", "difference", "verdict"])];
        for (arm, difference) in summary.arms[1..].iter().zip(&summary.differences) {
            let name =
                if arm.baseline { format!("{} (baseline)", arm.name) } else { arm.name.clone() };
            let (own, against) = (&arm.metrics[Metric::Ndcg], &difference.metrics[Metric::Ndcg]);
            // A narrow terminal has room for one interval, and the difference's is the one that counts.
            rows.push(match width {
                110.. => {
                    row([&name, &estimate(own), &change(against), &render::verdict(difference)])
                }
                _ => row([
                    &arm.name,
                    &format!("{:.2}", own.mean),
                    &change(against),
                    difference.test.verdict.words(),
                ]),
            });
        }
        if width < 110 {
            rows[0][0] = "Other arms".to_owned();
        }
        screen.table(&rows);
    }
    groups(&mut screen, summary);
    screen.gap();
    render::cautions(summary).iter().for_each(|caution| screen.item("Note: ", caution));
    screen.finish().trim_end().to_owned() + "\n"
}

fn groups(screen: &mut Screen, summary: &Summary) {
    let abilities = &summary.arms[0].by_ability;
    let (right, right_name) = if abilities.is_empty() {
        (&summary.by_difficulty, "difficulty")
    } else {
        (abilities, "ability")
    };
    let sides = [(&summary.by_category, "category"), (right, right_name)];
    let cells =
        |group: Option<&Group>| match group.map(|group| (group, &group.metrics[Metric::Ndcg])) {
            None => row(["", ""]),
            Some((group, ndcg)) => {
                let name = format!("{} ({})", format::shorten(&group.name, 26), group.queries);
                row([
                    &name,
                    &if ndcg.low.is_some() {
                        estimate(ndcg)
                    } else {
                        format!("{} of {} hit", group.hits, group.queries)
                    },
                ])
            }
        };
    let sides: Vec<_> = sides.into_iter().filter(|(groups, _)| !groups.is_empty()).collect();
    for sides in sides.chunks(if screen.width >= 78 { 2 } else { 1 }) {
        let height = sides.iter().map(|(groups, _)| groups.len()).max().unwrap_or(0);
        let mut rows =
            vec![sides.iter().flat_map(|(_, name)| row([&format!("By {name}"), "nDCG"])).collect()];
        rows.extend(
            (0..height.min(MOST_GROUPS)).map(|index| {
                sides.iter().flat_map(|(groups, _)| cells(groups.get(index))).collect()
            }),
        );
        screen.gap();
        screen.table(&rows);
        if height > MOST_GROUPS {
            screen.item("  ", &format!("and {} more, in --json", height - MOST_GROUPS));
        }
    }
}

fn findings(screen: &mut Screen, summary: &Summary) {
    if !summary.findings.is_empty() {
        screen.heading("Findings, most important first");
    }
    for (number, finding) in (1..).zip(&summary.findings) {
        let marker = format!("{number:>2}. ");
        if number > FINDINGS_IN_FULL {
            screen.item(&marker, &finding.message);
            continue;
        }
        let evidence = Some(render::evidence(finding, 3)).filter(|evidence| !evidence.is_empty());
        let evidence = evidence.map(|evidence| format!(" ({evidence})")).unwrap_or_default();
        screen.item(
            &marker,
            &format!("{}{evidence}. {}", finding.message.trim_end_matches('.'), finding.remedy),
        );
    }
    if summary.findings.len() > FINDINGS_IN_FULL {
        screen.item(
            "    ",
            &format!("Every remedy: openclaw-bench show {} --html run.html", summary.run_id),
        );
    }
}

pub fn comparison(comparison: &Comparison, width: usize) -> String {
    let mut screen = Screen::new(width);
    let Comparison { before, after, difference, .. } = comparison;
    // Someone choosing between two systems thinks of them by name.
    let is_one_system = before.system == after.system;
    let [first, second] =
        if is_one_system { ["before", "after"] } else { [before.system.as_str(), &after.system] };
    let runs = format!("Run {} against run {}", after.run_id, before.run_id);
    let title = if is_one_system {
        runs
    } else {
        format!("{second} against {first} ({})", runs.to_lowercase())
    };
    screen.heading(&format!("{title}: {}", difference.test.verdict.words()));
    screen.line(&format!(
        "{} ({}), top {}, {}. {} changed; p = {:.3}.",
        format::count(comparison.queries, "query"),
        comparison.testset,
        comparison.k,
        comparison.judge,
        format::count(difference.changed, "list"),
        difference.test.p_value
    ));
    screen.gap();
    let mut rows = vec![row(["", first, second, "difference (95% interval)"])];
    rows.extend(is_one_system.then(|| row(["system", &before.system, &after.system, ""])));
    rows.extend(Metric::ALL.map(|metric| {
        row([
            render::label(metric, &comparison.judge),
            &estimate(&before.metrics[metric]),
            &estimate(&after.metrics[metric]),
            &change(&difference.metrics[metric]),
        ])
    }));
    if let Some((old, new)) = before.latency_ms.zip(after.latency_ms) {
        rows.push(row([
            "p50, p95",
            &format!("{:.0}, {:.0} ms", old.p50, old.p95),
            &format!("{:.0}, {:.0} ms", new.p50, new.p95),
            "",
        ]));
    }
    screen.table(&rows);
    for (title, movers) in [("Gained most", &comparison.gained), ("Lost most", &comparison.lost)]
        .into_iter()
        .filter(|side| !side.1.is_empty())
    {
        let mut rows = vec![row([title, "nDCG", "query"])];
        rows.extend(movers.iter().map(|mover| {
            row([
                &mover.id,
                &format!("{:.2} to {:.2}", mover.before, mover.after),
                &format::shorten(&mover.query, 100),
            ])
        }));
        screen.gap();
        screen.table(&rows);
    }
    screen.gap();
    comparison
        .answers
        .iter()
        .for_each(|paired| screen.line(&crate::answers::wording::paired(paired)));
    if !comparison.settings_changed.is_empty() {
        screen.item(
            "Changed: ",
            &crate::check::wording::changed_settings(&comparison.settings_changed),
        );
    }
    comparison.notes.iter().for_each(|note| screen.item("Note: ", &note.message));
    screen.finish()
}

pub fn history(runs: &[Listed], width: usize) -> String {
    let mut screen = Screen::new(width);
    if runs.is_empty() {
        screen.line("There are no runs yet. Start with `openclaw-bench check`.");
        return screen.finish();
    }
    let mut rows = vec![row(["Run", "time (UTC)", "result", "store", "what was measured"])];
    for run in runs {
        let store = if run.target.demo {
            "demo"
        } else {
            run.target.store.as_str().get(..4).unwrap_or_default()
        };
        let (result, mut what) = match &run.result {
            ListedResult::Run { metrics, .. } => (
                format!("nDCG {}", estimate(&metrics[Metric::Ndcg])),
                format!("{}, {}", run.testset, run.judge),
            ),
            ListedResult::Check { questions, found, accepted, .. } => (
                format!("{} of {questions} found", found.count),
                format!("{}{}", run.testset, if *accepted { ", accepted" } else { "" }),
            ),
        };
        if !run.settings_changed.is_empty() {
            what += &format!(
                "; changed {}",
                crate::check::wording::changed_settings(&run.settings_changed)
            );
        }
        rows.push(row([
            &run.run_id,
            view::time(run.time).trim_end_matches(" UTC"),
            &result,
            store,
            &format!("{}, {what}", run.target.system),
        ]));
    }
    screen.table(&rows);
    screen.finish()
}

/// Four decimals, as trec_eval prints them.
pub fn scores(
    metrics: &PerMetric<Estimate>,
    queries: usize,
    k: u32,
    each: &[(&str, Scores)],
    width: usize,
) -> String {
    let mut screen = Screen::new(width);
    if !each.is_empty() {
        let mut rows = vec![
            ["Query"]
                .into_iter()
                .chain(Metric::ALL.map(Metric::label))
                .map(str::to_owned)
                .collect(),
        ];
        rows.extend(each.iter().map(|(id, scores)| {
            [(*id).to_owned()]
                .into_iter()
                .chain(scores.0.map(|score| format!("{score:.4}")))
                .collect()
        }));
        screen.table(&rows);
        screen.gap();
    }
    let mut rows = vec![row([&format::count(queries, "query"), "mean", "95% interval"])];
    for metric in Metric::ALL {
        let interval = metrics[metric]
            .interval()
            .map_or("too few queries".to_owned(), |(low, high)| format!("{low:.4}-{high:.4}"));
        rows.push(row([
            &format!("{}@{k}", metric.label()),
            &format!("{:.4}", metrics[metric].mean),
            &interval,
        ]));
    }
    screen.table(&rows);
    screen.finish()
}
