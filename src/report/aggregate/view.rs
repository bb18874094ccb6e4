//! The screen and the page of `aggregate`: conclusions first, and single sites folded away.

use super::figures::{ArmAcrossSites, ArmAtSite, BANDS, CheckGroup, RunGroup, Totals};
use super::sites::{RunInstrument, Setup};
use super::{Aggregate, Instance};
use crate::metrics::Metric::{HitRate, Mrr, Ndcg, Precision};
use crate::rate::record::KNOWN_ANSWERS;
use crate::record::Verdict;
use crate::stats::sites::MIN_SITES;
use crate::text::format;
use crate::view::{Bar, Chart, Document, HOW_INTERVALS_READ, Interval, Intervals, Shape, change};
use crate::{rate, systems};

const MOST_RUNS_IN_TREND: usize = 8;

pub fn document(aggregate: &Aggregate) -> Document {
    let Aggregate { reports, protocol_met, instances, groups, checks, .. } = aggregate;
    let mut document = Document::new("Memory across sites");
    document.lead(format!(
        "{} from {}, of which {protocol_met} met the research protocol.",
        format::count(*reports, "valid report"),
        format::count(instances.len(), "site")
    ));
    document.hint(format!(
        "The protocol asks for the standard queries with ablation, two reports a week apart, and a \
         known version. Each site counts once, by its latest run. An interval across sites needs \
         {MIN_SITES} of them. Sites chose to send these reports, and nobody has checked their numbers."
    ));
    let (shared, single): (Vec<_>, Vec<_>) =
        groups.iter().partition(|group| group.instances.len() > 1);
    let (shared_checks, single_checks): (Vec<_>, Vec<_>) =
        checks.iter().partition(|group| group.instances.len() > 1);
    for group in shared.iter().filter(|group| !group.arms.is_empty()) {
        document.gap().heading(format!("What each part adds: {}", title(group)));
        ablation(&mut document, group);
    }
    for source in ["own-words", "saved", "testset"] {
        let alike = shared_checks.iter().copied().filter(|group| group.instrument.source == source);
        found_against_age(&mut document, &alike.collect::<Vec<_>>());
    }
    what_agents_do(&mut document, aggregate);
    for group in shared {
        document.gap().heading(format!("Scores: {}", title(group)));
        scores(&mut document, group);
    }
    single_sites(&mut document, &single, &single_checks);
    sites(&mut document, aggregate);
    let is_judged = groups.iter().any(|group| group.instrument.judge != KNOWN_ANSWERS);
    document.page_only(|page| rate::view::limits(page, is_judged));
    document
}

fn system(setup: &Setup) -> String {
    let mut words = match setup.system.as_str() {
        "other" => "An unlisted system",
        name => systems::title(name),
    }
    .to_owned();
    words.extend(
        setup.engine.iter().filter(|&engine| engine != "live").map(|engine| format!(" ({engine})")),
    );
    match setup
        .applied
        .as_ref()
        .map(|own| own.iter().map(|remedy| remedy.words()).collect::<Vec<_>>())
    {
        None => words += " (remedies not recorded)",
        Some(remedies) if remedies.is_empty() => {}
        Some(remedies) => words += &format!(" with {}", format::list(&remedies, "and")),
    }
    words + if setup.demo { " on the demo store" } else { "" }
}

fn title(group: &RunGroup) -> String {
    let RunInstrument { setup, testset, store_size, .. } = &group.instrument;
    let queries = match (testset.split_once("-first-"), store_size) {
        (Some((_, count)), _) => format!("the first {count} standard queries"),
        (_, Some(size)) => format!("probes among {size} memories"),
        _ if testset.starts_with("standard") => "the standard queries".to_owned(),
        _ => "a site's own queries".to_owned(),
    };
    format!("{}, {queries}", system(setup))
}

/// What tells apart two groups of one title.
fn method(group: &RunGroup) -> String {
    let RunInstrument { testset, judge, judge_model, k, .. } = &group.instrument;
    let model = judge_model.as_ref().map(|model| format!(" ({model})")).unwrap_or_default();
    let judge = if judge == KNOWN_ANSWERS {
        "known answers".to_owned()
    } else {
        format!("judge {judge}{model}")
    };
    format!("{}; {testset}, top {k}, {judge}.", format::count(group.instances.len(), "site"))
}

/// An arm as the subject of a sentence.
fn action(arm: &str) -> String {
    match arm {
        "bm25" => "Plain keyword search (BM25) in the system's place".to_owned(),
        "random" => "Picking memories at random".to_owned(),
        "vector-only" => "Searching by vectors alone".to_owned(),
        "keyword-only" => "Searching by keywords alone".to_owned(),
        "no-mmr" => "Switching off diversity (MMR)".to_owned(),
        _ => match arm.strip_prefix("no-").or(arm.strip_prefix("without-")) {
            Some(part) => format!("Switching off {part}"),
            None => format!("Searching as `{arm}`"),
        },
    }
}

fn conclusion(arm: &ArmAcrossSites) -> String {
    let (effect, doubt) = match arm.verdict {
        Some(Verdict::Better) => (" raises nDCG", ""),
        Some(Verdict::Worse) => (" lowers nDCG", ""),
        Some(_) => (" makes no detectable difference to nDCG", ""),
        None => ("", ", too few for a verdict"),
    };
    let is_mostly_empty = |site: &&ArmAtSite| site.figures.empty * 2 > site.figures.queries;
    let empty = match arm.sites.iter().filter(is_mostly_empty).count() {
        0 => String::new(),
        sites => format!(" Most of its lists were empty at {sites} of them."),
    };
    let sites = format::count(arm.sites.len(), "site");
    let (action, change) = (action(&arm.arm), change(&arm.difference));
    format!("{action}{effect}: {change} over {sites}{doubt}.{empty}")
}

fn forest_plot(arm: &ArmAcrossSites) -> Intervals {
    let site = |site: &ArmAtSite| Interval::new(&site.instance_id, "", site.figures.difference);
    let all =
        Interval { shape: Shape::Diamond, ..Interval::new("All sites", &arm.arm, arm.difference) };
    let rows = arm.sites.iter().map(site).chain((arm.sites.len() > 1).then_some(all));
    Intervals::differences(["Site", "difference in nDCG", ""], rows)
}

fn ablation(document: &mut Document, group: &RunGroup) {
    document.paragraph(method(group)).hint(format!(
        "Each row is an arm minus the configured system, on the same queries. {HOW_INTERVALS_READ} \
         The intervals are not corrected for the number of arms."
    ));
    if group.arms.iter().all(|arm| arm.baseline) {
        document.paragraph("No site sent an ablation, which `rate --ablation` makes.");
    }
    for arm in &group.arms {
        document.screen_only(|screen| _ = screen.item("- ", conclusion(arm))).page_only(|page| {
            match arm.baseline || arm.verdict.is_none() {
                true => page.fold(conclusion(arm), |inside| _ = inside.intervals(forest_plot(arm))),
                false => page.lead(conclusion(arm)).intervals(forest_plot(arm)),
            };
        });
    }
}

fn scores(document: &mut Document, group: &RunGroup) {
    // The first three depend least on the pool, so they travel best between sites.
    let metrics = [Precision, Mrr, HitRate, Ndcg];
    let means = metrics.map(|metric| Interval::new(metric.label(), "", group.metrics[metric]));
    let trends = group.instances.iter().map(|site| {
        let recent = &site.trend[site.trend.len().saturating_sub(MOST_RUNS_IN_TREND)..];
        let trend: Vec<_> =
            recent.iter().map(|run| format!("{:.2}", run.metrics[Precision].mean)).collect();
        [site.instance_id.clone(), site.trend.len().to_string(), trend.join(" > ")]
    });
    document
        .paragraph(method(group))
        .hint(format!("Each query's results were pooled from `{}`.", group.instrument.pool))
        .intervals(Intervals::scores(["Score", "(95% interval)", ""], means))
        .table(&["Site", "runs", "trend of precision, oldest first"], trends);
}

fn asked_in(group: &CheckGroup) -> &'static str {
    match group.instrument.source.as_str() {
        "own-words" => "the notes' own words",
        "saved" => "saved questions",
        _ => "the questions of a test set",
    }
}

/// `groups` have one source of questions.
fn found_against_age(document: &mut Document, groups: &[&CheckGroup]) {
    let Some(first) = groups.first() else { return };
    let name = |group: &CheckGroup| {
        format!(
            "{}, {}",
            system(&group.instrument.setup),
            format::count(group.instances.len(), "site")
        )
    };
    let dated = [BANDS[0], BANDS[1], BANDS[2]];
    let chart =
        groups.iter().fold(Chart::new("Share found", dated.map(str::to_owned)), |chart, group| {
            chart.line(&name(group), dated.map(|band| group.found(band)))
        });
    document
        .gap()
        .heading(format!("Answers found against age, asked in {}", asked_in(first)))
        .hint("The mean of the sites' shares, by the age of the note that holds the answer.")
        .chart(chart);
    for group in groups {
        let cell = |site: &super::figures::LatestCheck, band| {
            site.in_band(band)
                .map(|own| format!("{} of {}", own.found, own.questions))
                .unwrap_or_default()
        };
        let bands: Vec<_> = group.by_age.iter().map(|own| own.band).collect();
        let rows = group.instances.iter().map(|site| -> Vec<String> {
            [site.instance_id.clone()]
                .into_iter()
                .chain(bands.iter().map(|band| cell(site, band)))
                .collect()
        });
        let header = [&["Site"][..], &bands].concat();
        document
            .page_only(|page| _ = page.fold(name(group), |inside| _ = inside.table(&header, rows)));
    }
}

fn what_agents_do(document: &mut Document, aggregate: &Aggregate) {
    let name = |own: &Totals| {
        format!("{}, {}", system(&own.instrument), format::count(own.instances, "site"))
    };
    if !aggregate.drills.is_empty() {
        document.gap().heading("How far the facts of a drill came");
    }
    for drill in &aggregate.drills {
        let bar = |stage| Bar::new(stage, drill.of_name(stage), drill.of_name("facts"));
        let untested = match drill.of_name("untested") {
            0 => String::new(),
            facts => format!("; {} could not be tested", format::count(facts, "fact")),
        };
        document
            .paragraph(name(drill) + &untested)
            .bars(["written", "searched", "shown", "answered"].map(bar));
    }
    if !aggregate.conversations.is_empty() {
        document.gap().heading("What agents did in past conversations");
    }
    for own in &aggregate.conversations {
        let count = |name| format::number(own.of_name(name));
        document.item("- ", format!(
            "{}: in {} turns, {} searches ({} failed, {} empty) and {} notes written ({} writes failed).",
            name(own), count("turns"), count("searches"), count("failed"), count("empty"),
            count("notes_written"), count("failed_writes")
        ));
    }
}

fn single_sites(document: &mut Document, runs: &[&RunGroup], checks: &[&CheckGroup]) {
    if !(runs.is_empty() && checks.is_empty()) {
        document.gap().heading("Measured at one site only");
    }
    for group in runs {
        let (site, hit_rate) = (&group.instances[0].instance_id, group.metrics[HitRate].mean);
        let k = group.instrument.k;
        let summary = format!("{site}: {}; hit rate {hit_rate:.2} in the top {k}", title(group));
        document.fold(summary, |inside| {
            scores(inside, group);
            let row =
                |arm: &ArmAcrossSites| Interval::new(&arm.arm, "", arm.sites[0].figures.difference);
            if !group.arms.is_empty() {
                inside.heading("Each arm minus the configured system, in nDCG");
                inside.intervals(Intervals::differences(["", "", ""], group.arms.iter().map(row)));
            }
        });
    }
    for group in checks {
        let (site, system) = (&group.instances[0], system(&group.instrument.setup));
        let bars: Vec<_> =
            site.by_age.iter().map(|own| Bar::new(&own.band, own.found, own.questions)).collect();
        let (found, of) =
            bars.iter().fold((0, 0), |(found, of), bar| (found + bar.count, of + bar.of));
        let summary = format!(
            "{}: {system}, asked in {}; {found} of {of} found",
            site.instance_id,
            asked_in(group)
        );
        document.fold(summary, |inside| _ = inside.bars(bars));
    }
}

fn sites(document: &mut Document, aggregate: &Aggregate) {
    let row = |site: &Instance| {
        [
            site.instance_id.clone(),
            site.contributor.clone(),
            format!("{} (format {})", site.reports, site.schema_version),
            site.memories.map(|size| format::number(size as usize)).unwrap_or_default(),
            if site.protocol_met { "met" } else { "not met" }.to_owned(),
        ]
    };
    document.page_only(|page| {
        let header = ["Site", "Contributor", "Reports", "Memories", "Protocol"];
        page.heading("The sites").table(&header, aggregate.instances.iter().map(row));
    });
    let rated =
        aggregate.groups.iter().flat_map(|group| &group.instances).map(|site| &site.instance_id);
    let checked =
        aggregate.checks.iter().flat_map(|group| &group.instances).map(|site| &site.instance_id);
    let scored: std::collections::HashSet<_> = rated.chain(checked).collect();
    let ids = aggregate.instances.iter().map(|site| &site.instance_id);
    let unscored: Vec<&str> = ids.filter(|id| !scored.contains(id)).map(String::as_str).collect();
    if !unscored.is_empty() {
        let note = "No runs, or only the Python tool's scores, which are not averaged";
        document.gap().item("Note: ", format!("{note}: {}.", unscored.join(", ")));
    }
    if !aggregate.invalid.is_empty() {
        let problems = aggregate.invalid.iter().map(|own| format!("{}: {}", own.file, own.problem));
        document.gap().heading("Invalid, and not counted").items("- ", problems);
    }
}
