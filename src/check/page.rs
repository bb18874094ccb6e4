//! The page of a check: the result and what to do first, then each miss, and the statistics last.

use std::ops::RangeInclusive;

use anyhow::Result;

use super::pairing::CheckComparison;
use super::record::{Check, Item};
use super::summary::{CheckSummary, Found, ItemSummary};
use super::wording as words;
use crate::rate::view::pages::{INTERVALS, measured};
use crate::record::Finding;
use crate::text::format;
use crate::view;
use crate::view::blocks::{Advice, Block, Cell, MissCard, Page};

const AGES: [(&str, RangeInclusive<u32>); 5] = [
    ("up to a week", 0..=7),
    ("up to a month", 8..=30),
    ("1 to 3 months", 31..=91),
    ("3 to 6 months", 92..=182),
    ("older", 183..=u32::MAX),
];

fn by_age(items: &[Item]) -> Block {
    let column = |name: &str, is_in: &dyn Fn(&Item) -> bool| {
        let own: Vec<_> = items.iter().filter(|item| is_in(item)).collect();
        let found = own.iter().filter(|item| item.is_found()).count();
        let percent = (100 * found).checked_div(own.len())? as f64;
        Some(Cell { value: format!("{found} of {}", own.len()), note: name.to_owned(), percent })
    };
    let dated = AGES.iter().filter_map(|(name, days)| {
        column(name, &|item| item.age_days.is_some_and(|age| days.contains(&age)))
    });
    Block::Columns {
        columns: dated.chain(column("no date", &|item| item.age_days.is_none())).collect(),
    }
}

fn card(item: &ItemSummary) -> Option<MissCard> {
    let (miss, question) = (item.miss.clone()?, item.question.as_ref()?);
    let detail = miss.detail.map(|detail| format!(" Here, {detail}.")).unwrap_or_default();
    let why = format!("{}: {}{detail}", item.id, item.cause?.meaning());
    Some(MissCard {
        question: question.as_str().to_owned(),
        why,
        note: miss.note,
        shown: miss.shown,
    })
}

pub fn check(check: &Check, summary: &CheckSummary) -> Result<String> {
    let [result, trust] = words::headline(check, summary);
    let mut blocks = vec![
        Block::Lead { text: format!("{result} {trust}") },
        Block::Lead { text: format!("Next: {}", words::next_step(check)) },
        Block::List {
            items: words::extras(summary)
                .into_iter()
                .chain(check.notes.iter().map(|note| note.message.clone()))
                .collect(),
        },
    ];
    if !check.items.is_empty() {
        blocks.extend([
            Block::heading("Answers found, by the age of their note", ""),
            by_age(&check.items),
        ]);
    }
    let advice = |finding: &Finding| Advice {
        code: finding.code.clone(),
        message: finding.message.clone(),
        remedy: finding.remedy.clone(),
        evidence: if finding.queries.is_empty() {
            String::new()
        } else {
            format!("loses {}", format::count(finding.queries.len(), "answer"))
        },
    };
    if !check.findings.is_empty() {
        blocks.push(Block::heading(
            "Why it misses, and what to do",
            "Each miss has one cause, which an experiment established.",
        ));
        blocks.push(Block::Findings { items: check.findings.iter().map(advice).collect() });
    }
    if summary.found.count < summary.questions {
        let items: Vec<_> = summary.items.iter().filter_map(card).collect();
        let hint = match items.is_empty() {
            true => "The history keeps no question and no note. `check --html` shows them.",
            false => "These are redacted excerpts of your notes, so keep this page to yourself.",
        };
        blocks.extend([Block::heading("Each miss", hint), Block::Misses { items }]);
    }
    let settings = check.settings.0.iter().map(|(key, value)| vec![key.clone(), value.to_string()]);
    let method = format!(
        "An answer counts only if it stands in what one search shows the agent: up to {}, and {} on average. {INTERVALS}",
        format::count(check.k, "result"),
        format::count(check.shown_chars as usize, "character")
    );
    blocks.extend([
        Block::heading("Statistics", &method),
        Block::scores([measured("Share found", check.source.words(), summary.found.share)]),
    ]);
    blocks.extend((!check.settings.is_empty()).then(|| {
        Block::table(&["Setting", "Value"], settings.collect(), Some("The settings".to_owned()))
    }));
    let subtitle =
        format!("{}. Check {}, {}.", words::title(check), check.id, view::time(check.time));
    Page { title: "What your agent gets back".to_owned(), subtitle, blocks }.render()
}

pub fn check_comparison(comparison: &CheckComparison) -> Result<String> {
    let CheckComparison { before, after, .. } = comparison;
    let side = |name, time, found: Found| {
        measured(name, format!("{} found, {}", found.count, view::time(time)), found.share)
    };
    let blocks = vec![
        Block::Lead { text: words::movement(comparison) },
        Block::heading("Share found", INTERVALS),
        Block::scores([
            side("before", before.time, before.found),
            side("after", after.time, after.found),
        ]),
    ];
    let subtitle =
        format!("On the {} that they share.", format::count(comparison.questions, "question"));
    Page {
        title: format!("Check {} against check {}", after.run_id, before.run_id),
        subtitle,
        blocks,
    }
    .render()
}
