//! The page of a check: the result and what to do first, then each miss, and the statistics last.

use std::ops::RangeInclusive;

use anyhow::Result;

use super::pairing::CheckComparison;
use super::record::{Check, Item};
use super::summary::{CheckSummary, ItemSummary};
use super::wording as words;
use crate::text::format;
use crate::view::{self, Bar, Document, HOW_INTERVALS_READ, Interval, Intervals};

const AGES: [(&str, RangeInclusive<u32>); 5] = [
    ("up to a week", 0..=7),
    ("up to a month", 8..=30),
    ("1 to 3 months", 31..=91),
    ("3 to 6 months", 92..=182),
    ("older", 183..=u32::MAX),
];

fn by_age(items: &[Item]) -> Vec<Bar> {
    let bar = |name: &str, is_in: &dyn Fn(&Item) -> bool| {
        let own = items.iter().filter(|item| is_in(item));
        Bar::new(name, own.clone().filter(|item| item.is_found()).count(), own.count())
    };
    let dated = AGES.iter().map(|(name, days)| {
        bar(name, &|item| item.age_days.is_some_and(|age| days.contains(&age)))
    });
    dated
        .chain([bar("no date", &|item| item.age_days.is_none())])
        .filter(|bar| bar.of > 0)
        .collect()
}

fn miss(page: &mut Document, item: &ItemSummary) {
    let (Some(miss), Some(question), Some(cause)) = (&item.miss, &item.question, item.cause) else {
        return;
    };
    let detail = miss.detail.as_ref().map(|detail| format!(" Here, {detail}.")).unwrap_or_default();
    page.fold(question.as_str(), |inside| {
        inside.hint(format!("{}: {}{detail}", item.id, cause.meaning())).side_by_side(
            |written| {
                written.heading("Where the answer is written");
                match &miss.note {
                    Some(note) => written.quote(&note.id, note.excerpt.as_str(), None),
                    None => written.paragraph("Nowhere."),
                };
            },
            |shown| {
                shown.heading("What the agent was shown");
                shown.paragraphs(miss.shown.is_empty().then(|| "Nothing.".to_owned()));
                for result in &miss.shown {
                    shown.quote(&result.id, result.excerpt.as_str(), None);
                }
            },
        );
    });
}

pub fn check(check: &Check, summary: &CheckSummary) -> Result<String> {
    let (header, [result, trust]) = (&check.header, words::headline(check, summary));
    let mut page = Document::new("What your agent gets back");
    page.hint(format!(
        "{}. Check {}, {}.",
        words::title(check),
        header.id,
        view::time(header.time)
    ))
    .lead(format!("{result} {trust}"))
    .item("Next: ", words::next_step(check))
    .items("- ", words::extras(summary))
    .items("- ", header.caveats.iter().map(|caveat| caveat.message.clone()));
    if !check.items.is_empty() {
        page.heading("Answers found, by the age of their note").bars(by_age(&check.items));
    }
    if !header.findings.is_empty() {
        page.heading("Why it misses, and what to do");
        page.hint("Each miss has one cause, which an experiment established.");
    }
    for (number, finding) in (1..).zip(&header.findings) {
        page.item(format!("{number}. "), &finding.message).item("   ", &finding.remedy);
    }
    if summary.found.count < summary.questions {
        page.heading("Each miss").hint(
            match summary.items.iter().any(|item| item.miss.is_some()) {
                true => "These are redacted excerpts of your notes, so keep this page to yourself.",
                false => "The history keeps no question and no note. `check --html` shows them.",
            },
        );
        summary.items.iter().for_each(|item| miss(&mut page, item));
    }
    let found = Interval::new("Share found", check.source.words(), summary.found.estimate);
    page.heading("Statistics")
        .hint(format!(
            "An answer counts only if it stands in what one search shows the agent: up to {}, and \
             {} on average. {HOW_INTERVALS_READ}",
            format::count(check.k, "result"),
            format::count(check.shown_chars as usize, "character")
        ))
        .intervals(Intervals::scores(["", "", ""], [found]));
    if !header.settings.is_empty() {
        let rows = header.settings.0.iter().map(|(key, value)| [key.clone(), value.to_string()]);
        page.fold("The settings", |inside| _ = inside.table(&["Setting", "Value"], rows));
    }
    page.page()
}

pub fn check_comparison(comparison: &CheckComparison) -> Result<String> {
    let CheckComparison { before, after, .. } = comparison;
    let sides = [("before", before), ("after", after)].map(|(name, side)| {
        let note = format!("{} found, {}", side.found.count, view::time(side.time));
        Interval::new(name, note, side.found.estimate)
    });
    Document::new(format!("Check {} against check {}", after.run_id, before.run_id))
        .hint(format!(
            "On the {} that they share.",
            format::count(comparison.questions, "question")
        ))
        .lead(words::movement(comparison))
        .heading("Share found")
        .hint(HOW_INTERVALS_READ)
        .intervals(Intervals::scores(["", "", ""], sides))
        .page()
}
