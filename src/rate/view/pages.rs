//! Self-contained pages: no script and no outside request. Only a check's holds text from the notes.

use anyhow::Result;
use jiff::Timestamp;

use super::blocks::{Advice, Block, Cell, Measured, Page};
use crate::metrics::Metric;
use crate::metrics::Metric::{HitRate, Mrr, Ndcg, Precision};
use crate::rate::compare::Comparison;
use crate::rate::summary::{Group, Summary};
use crate::rate::{summary, view as render};
use crate::record::{Finding, Run};
use crate::report::aggregate::Aggregate;
use crate::stats::Estimate;
use crate::text::format;
use crate::view;
use crate::view::estimate;

pub const INTERVALS: &str = "The dot is the mean and the line its 95% interval.";
const MOST_QUERIES_LISTED: usize = 300;
const MOST_GRID_COLUMNS: usize = 6;

pub fn measured(label: &str, note: impl Into<String>, estimate: Estimate) -> Measured<'_> {
    Measured { label, note: note.into(), estimate, is_baseline: false }
}

fn limits(is_judged: bool) -> [Block; 2] {
    let judge = match is_judged {
        true => {
            "A judge decided what is relevant, and judges err. The intervals cover the choice of queries, not the judge's mistakes; `audit` measures those."
        }
        false => {
            "The answers were known beforehand, so no judge is involved. But these questions may not be like the ones your agent asks."
        }
    };
    let items = [
        "They show how well the system retrieves for these queries from this store. They do not show that the agent's answers are good, or that the memories are true.",
        judge,
        "nDCG, MAP and recall count only the relevant memories that are known. Between stores, lean on precision, MRR and hit rate. With the embedded judge these depend on the pool too, since it rates a result against the best one pooled.",
        "“No detectable difference” does not mean equal: a small test set misses small changes.",
    ];
    [
        Block::heading("What these numbers do and do not prove", ""),
        Block::List { items: items.map(str::to_owned).into() },
    ]
}

fn trend_blocks(trend: &[(Timestamp, Estimate)]) -> [Block; 2] {
    let hint = if trend.len() > 1 {
        "nDCG of each run on this store with this instrument, oldest first."
    } else {
        "This is the first run of its kind on this store."
    };
    [Block::heading("Trend over time", hint), Block::trend(trend)]
}

fn finding_blocks(findings: &[Finding]) -> [Block; 2] {
    let advice = |finding: &Finding| Advice {
        code: finding.code.clone(),
        message: finding.message.clone(),
        evidence: render::evidence(finding, 12),
        remedy: finding.remedy.clone(),
    };
    let hint = if findings.is_empty() {
        "This run found nothing to mend."
    } else {
        "Faults first, then the most costly. The costs overlap, so they do not add up."
    };
    [
        Block::heading("Findings", hint),
        Block::Findings { items: findings.iter().map(advice).collect() },
    ]
}

fn group_scores(title: &str, groups: &[Group]) -> Vec<Block> {
    let rows = groups.iter().map(|group| {
        measured(&group.name, format::count(group.queries, "query"), group.metrics[Ndcg])
    });
    if groups.is_empty() {
        Vec::new()
    } else {
        vec![
            Block::heading(title, "nDCG. Fewer than five queries get no interval."),
            Block::scores(rows),
        ]
    }
}

fn grid(run: &Run, summary: &Summary) -> Vec<Block> {
    if summary.by_category.is_empty()
        || !(1..=MOST_GRID_COLUMNS).contains(&summary.by_difficulty.len())
    {
        return Vec::new();
    }
    let row = |category: &Group| {
        let own = summary::groups(run, 0, |query| {
            query.difficulty.clone().filter(|_| query.category.as_ref() == Some(&category.name))
        });
        let cell = |column: &Group| {
            let group = own.iter().find(|group| group.name == column.name)?;
            let ndcg = group.metrics[Ndcg].mean;
            Some(Cell {
                value: format!("{ndcg:.2}"),
                note: format!("{} of {} hit", group.hits, group.queries),
                percent: (ndcg * 100.0).round(),
            })
        };
        (category.name.clone(), summary.by_difficulty.iter().map(cell).collect())
    };
    vec![
        Block::heading(
            "Category by difficulty",
            "Mean nDCG, and how many queries got a relevant result. A cell holds few queries: read it as a hint.",
        ),
        Block::Grid {
            columns: summary.by_difficulty.iter().map(|group| group.name.clone()).collect(),
            rows: summary.by_category.iter().map(row).collect(),
        },
    ]
}

/// `trend` ends with this run.
pub fn run(run: &Run, summary: &Summary, trend: &[(Timestamp, Estimate)]) -> Result<String> {
    let configured = &summary.arms[0];
    let role = |is_baseline: bool, name: &str| {
        if is_baseline {
            "baseline"
        } else if name == configured.name {
            "as configured"
        } else {
            ""
        }
    };
    let arms = summary.arms.iter().map(|arm| Measured {
        is_baseline: arm.baseline,
        ..measured(&arm.name, role(arm.baseline, &arm.name), arm.metrics[Ndcg])
    });
    let mut blocks = vec![
        Block::Lead { text: render::headline(summary) },
        Block::List { items: [render::extras(summary), render::cautions(summary)].concat() },
    ];
    blocks.extend(finding_blocks(&summary.findings));
    blocks.extend([
        Block::heading(
            "nDCG of each arm",
            &format!("{INTERVALS} Hollow squares are the baselines."),
        ),
        Block::scores(arms),
    ]);
    if !summary.differences.is_empty() {
        let differences =
            summary.differences.iter().zip(&summary.arms[1..]).map(|(difference, arm)| Measured {
                is_baseline: arm.baseline,
                ..measured(&difference.arm, render::verdict(difference), difference.metrics[Ndcg])
            });
        blocks.push(Block::heading(
            &format!("Difference from {}", configured.name),
            "In nDCG, query by query. The verdict comes from a randomisation test.",
        ));
        blocks.push(Block::differences(differences.collect()));
    }
    blocks.push(Block::heading("All metrics, as configured", ""));
    blocks.push(Block::scores(Metric::ALL.map(|metric| {
        measured(
            render::label(metric, &summary.judge.id),
            metric.meaning(),
            configured.metrics[metric],
        )
    })));
    blocks.extend(group_scores("By ability", &configured.by_ability));
    blocks.extend(group_scores("By category", &summary.by_category));
    blocks.extend(grid(run, summary));
    blocks.extend(trend_blocks(trend));

    let mut queries: Vec<_> =
        run.scored().into_iter().map(|query| (query.scores(0, summary.k)[Ndcg], query)).collect();
    queries.sort_by(|a, b| a.0.total_cmp(&b.0));
    queries.truncate(MOST_QUERIES_LISTED);
    let rows = queries.iter().map(|(ndcg, query)| {
        vec![
            query.id.clone(),
            query.text.clone(),
            if query.is_answerable() {
                format!("{ndcg:.2}")
            } else if render::can_tell_what_is_held(summary) {
                "not held".to_owned()
            } else {
                "nothing relevant found".to_owned()
            },
        ]
    });
    blocks.push(Block::heading("Queries", ""));
    blocks.push(Block::table(
        &["Id", "Query", "nDCG"],
        rows.collect(),
        Some(format!("{}, worst first", format::count(queries.len(), "query"))),
    ));
    blocks.extend(limits(run.is_judged()));
    let store = if summary.target.demo { ", on the fictional demo store" } else { "" };
    let subtitle = format!(
        "Run {}, {}{store}: {}",
        summary.run_id,
        view::time(summary.time),
        render::setup(summary)
    );
    Page { title: format!("Memory of {}", render::system(summary)), subtitle, blocks }.render()
}

pub fn comparison(
    comparison: &Comparison,
    later: &Run,
    trend: &[(Timestamp, Estimate)],
) -> Result<String> {
    let Comparison { before, after, difference, .. } = comparison;
    let sides = [("before", before), ("after", after)];
    let mut blocks = vec![
        Block::Lead {
            text: format!("The verdict on the second run: {}.", render::verdict(difference)),
        },
        Block::List {
            items: comparison
                .answers
                .iter()
                .map(crate::answers::wording::paired)
                .chain(comparison.notes.iter().map(|note| note.message.clone()))
                .collect(),
        },
        Block::heading("nDCG of each run", INTERVALS),
        Block::scores(sides.map(|(label, side)| {
            measured(
                label,
                format!("{}, {}", side.system, view::time(side.time)),
                side.metrics[Ndcg],
            )
        })),
        Block::heading(
            "After minus before",
            "Query by query. The verdict comes from a randomisation test on nDCG.",
        ),
        Block::differences(
            Metric::ALL
                .map(|metric| {
                    measured(
                        render::label(metric, &comparison.judge),
                        "",
                        difference.metrics[metric],
                    )
                })
                .into(),
        ),
    ];
    for (title, movers) in [("Gained most", &comparison.gained), ("Lost most", &comparison.lost)]
        .into_iter()
        .filter(|side| !side.1.is_empty())
    {
        let rows = movers.iter().map(|mover| {
            vec![
                mover.id.clone(),
                mover.query.clone(),
                format!("{:.2} to {:.2}", mover.before, mover.after),
            ]
        });
        blocks.extend([
            Block::heading(title, ""),
            Block::table(&["Id", "Query", "nDCG"], rows.collect(), None),
        ]);
    }
    blocks.extend(finding_blocks(&later.header.findings));
    blocks.extend(trend_blocks(trend));
    blocks.extend(limits(later.is_judged()));
    let subtitle = format!(
        "{} ({}), top {}, {}",
        format::count(comparison.queries, "query"),
        comparison.testset,
        comparison.k,
        comparison.judge
    );
    Page { title: format!("Run {} against run {}", after.run_id, before.run_id), subtitle, blocks }
        .render()
}

pub fn aggregate(aggregate: &Aggregate) -> Result<String> {
    let lead = "Each instance counts once, by its latest run. Only runs with the same instrument are averaged, and the Python tool's scores never are.";
    let mut blocks = vec![Block::Lead { text: lead.to_owned() }];
    for group in &aggregate.checks {
        let hint = format!("{INTERVALS} An interval over instances needs five of them.");
        blocks.push(Block::heading(&render::check_group(group), &hint));
        blocks.push(Block::scores(group.by_age.iter().map(|age| {
            measured(age.band.words(), format::count(age.instances, "instance"), age.found)
        })));
        let bands = || group.by_age.iter().map(|age| age.band);
        let rows = group.instances.iter().map(|site| {
            let cell =
                |band| site.in_band(band).map(|own| format!("{} of {}", own.found, own.questions));
            [site.instance_id.clone()]
                .into_iter()
                .chain(bands().map(|band| cell(band).unwrap_or_default()))
                .collect()
        });
        let header: Vec<_> =
            ["Instance"].into_iter().chain(bands().map(|band| band.words())).collect();
        blocks.push(Block::table(&header, rows.collect(), None));
    }
    for group in &aggregate.groups {
        let hint = format!(
            "{}. {INTERVALS} An interval over instances needs five of them.",
            format::count(group.instances.len(), "instance")
        );
        blocks.push(Block::heading(&render::instrument(&group.instrument), &hint));
        blocks.push(Block::scores(
            [Precision, Mrr, HitRate, Ndcg]
                .map(|metric| measured(metric.label(), "", group.metrics[metric])),
        ));
        let rows = group.instances.iter().map(|site| {
            let precisions: Vec<_> =
                site.trend.iter().map(|point| point.metrics[Precision]).collect();
            let trend: Vec<_> =
                precisions.iter().map(|precision| format!("{:.2}", precision.mean)).collect();
            vec![
                site.instance_id.clone(),
                trend.join(" → "),
                precisions.last().map(estimate).unwrap_or_default(),
            ]
        });
        blocks.push(Block::table(
            &["Instance", "Trend of precision over time", "Latest"],
            rows.collect(),
            None,
        ));
    }
    let instances = aggregate.instances.iter().map(|site| {
        let size =
            site.memories.map(|size| format::count(size as usize, "memory")).unwrap_or_default();
        vec![
            site.instance_id.clone(),
            format!(
                "{}, {} (format {})",
                site.contributor,
                format::count(site.reports, "report"),
                site.schema_version
            ),
            size,
        ]
    });
    blocks.extend([
        Block::heading("Instances", ""),
        Block::table(&["Instance", "Contributor", "Size"], instances.collect(), None),
    ]);
    if !aggregate.invalid.is_empty() {
        let items = aggregate
            .invalid
            .iter()
            .map(|invalid| format!("{}: {}", invalid.file, invalid.problem))
            .collect();
        blocks.extend([Block::heading("Invalid, and not counted", ""), Block::List { items }]);
    }
    blocks.extend(limits(
        aggregate.groups.iter().any(|group| group.instrument.judge != crate::record::KNOWN_ANSWERS),
    ));
    let subtitle = format!(
        "{} from {}. Reports are self-reported, from sites that chose to send one.",
        format::count(aggregate.reports, "valid report"),
        format::count(aggregate.instances.len(), "instance")
    );
    Page { title: "Memory across sites".to_owned(), subtitle, blocks }.render()
}
