//! What a check says, in the same words on the screen and on the page.

use super::pairing::CheckComparison;
use super::record::{Check, Source};
use super::summary::CheckSummary;
use crate::record::NO_REMEDY;
use crate::record::Verdict;
use crate::record::{ChangedSetting, Finding};
use crate::text::format;

/// With fewer questions, a share says little.
const FEW: usize = 10;

pub fn percent(share: f64) -> String {
    format!("{:.0}%", share * 100.0)
}

pub fn title(check: &Check) -> String {
    let version = check
        .header
        .store
        .version
        .as_ref()
        .map(|version| format!(" {version}"))
        .unwrap_or_default();
    let demo = if check.header.store.demo { ", the fictional demo store" } else { "" };
    let notes = check
        .note_count
        .map(|count| format!(": {}", format::count(count, "note")))
        .unwrap_or_default();
    format!("{}{version}{demo}{notes}", crate::systems::title(&check.system))
}

/// The result, and how far it can be trusted.
pub fn headline(check: &Check, summary: &CheckSummary) -> [String; 2] {
    let (count, asked, share) = (summary.found.count, summary.questions, summary.found.estimate);
    if asked == 0 {
        let why = match (check.source, check.note_count) {
            (Source::OwnWords, Some(0)) => {
                "There are no notes yet, so there is nothing to get back."
            }
            (Source::OwnWords, _) => {
                "The notes hold no sentence or list item that is long enough to ask for."
            }
            _ => "These questions only ask whether a text is gone.",
        };
        return [why.to_owned(), String::new()];
    }
    let of = |noun: &str| {
        let share = if asked < FEW { String::new() } else { format!(" ({})", percent(share.mean)) };
        format!("{count} of {}{share}", format::count(asked, noun))
    };
    let (result, noun) = match check.source {
        Source::OwnWords => (
            format!("Asked in your notes' own words, the agent gets back {}.", of("fact")),
            "facts",
        ),
        Source::Saved => (
            format!("Asked your saved questions, the agent gets back {}.", of("answer")),
            "questions",
        ),
        Source::Testset => (
            format!("Asked your test set's questions, the agent gets back {}.", of("answer")),
            "questions",
        ),
    };
    let spread = match share.interval() {
        _ if asked < FEW => format!("That is too few {noun} to say more."),
        _ if check.fact_count.is_some_and(|all| all <= asked) => {
            "Those are all the facts there are.".to_owned()
        }
        Some((low, high)) => {
            format!("With other {noun} it could be {} to {}.", percent(low), percent(high))
        }
        None => String::new(),
    };
    let ceiling =
        if check.source == Source::OwnWords { "Real questions will do worse. " } else { "" };
    [result, format!("{ceiling}{spread}")]
}

pub fn movement(comparison: &CheckComparison) -> String {
    let verdict = match comparison.verdict {
        Verdict::Worse if comparison.explained_by_ageing => ", which ageing explains",
        Verdict::Worse => ", which is worse",
        Verdict::Better => ", which is better",
        _ if comparison.gained.len() == comparison.lost.len() => "",
        _ => ", which could be chance",
    };
    let changed = Some(ChangedSetting::describe(&comparison.settings_changed))
        .filter(|changed| !changed.is_empty());
    let changed = changed.map(|changed| format!(" Changed: {changed}.")).unwrap_or_default();
    let answers = comparison
        .answers
        .as_ref()
        .map(|paired| format!(" {}", crate::answers::wording::paired(paired)))
        .unwrap_or_default();
    format!(
        "{} gained and {} lost{verdict}.{changed}{answers}",
        comparison.gained.len(),
        comparison.lost.len()
    )
}

/// What else the result comes with.
pub fn extras(summary: &CheckSummary) -> Vec<String> {
    let stale = &summary.stale.items;
    let of_kind = |erased: bool| stale.iter().filter(move |item| item.erased == erased);
    let shown = |erased: bool| {
        format!(
            "{} of {}",
            of_kind(erased).filter(|item| item.shown).count(),
            of_kind(erased).count()
        )
    };
    let mut places: Vec<&str> = of_kind(true)
        .filter(|item| !item.shown)
        .filter_map(|item| item.remains_in.as_deref())
        .collect();
    let lingering = places.len();
    places.sort_unstable();
    places.dedup();
    let lines = [
        (summary.in_prompt > 0).then(|| {
            format!("Of those, {} come only from the agent's prompt, which groups and scheduled runs may not get.", summary.in_prompt)
        }),
        of_kind(false).next().map(|_| format!("A replaced fact still comes first for {} questions.", shown(false))),
        of_kind(true).next().map(|_| format!("An erased text is still shown for {} questions.", shown(true))),
        (lingering > 0).then(|| format!("For {lingering} more it is gone from search, but still lies in {}.", format::list(&places, "and"))),
        summary.since.as_ref().map(|since| format!("Since {}: {}", since.before.time.strftime("%Y-%m-%d %H:%M"), movement(since))),
    ];
    lines
        .into_iter()
        .flatten()
        .chain(summary.answers.iter().flat_map(crate::answers::wording::summary))
        .collect()
}

/// The finding whose remedy to take first.
pub fn first_remedy(findings: &[Finding]) -> Option<&Finding> {
    findings.iter().find(|finding| finding.remedy != NO_REMEDY)
}

pub fn next_step(check: &Check) -> String {
    let miss = check.items.iter().find(|item| !item.is_found());
    let demo = if check.header.store.demo { " --demo" } else { "" };
    match (first_remedy(&check.header.findings), miss) {
        (Some(finding), _) => finding.remedy.clone(),
        (None, Some(miss)) => format!(
            "No remedy is proven for these misses. `openclaw-bench explain {}{demo}` looks into one.",
            miss.id
        ),
        _ if check.header.store.demo => {
            "`openclaw-bench check` does the same on your own memory.".to_owned()
        }
        _ if check.items.is_empty() && check.stale.is_empty() => {
            "Check again once the agent has written some notes.".to_owned()
        }
        _ if check.source == Source::OwnWords => {
            "`openclaw-bench questions write` makes real questions, a harder test.".to_owned()
        }
        _ => "`openclaw-bench check --quiet` from cron tells you when that changes.".to_owned(),
    }
}
