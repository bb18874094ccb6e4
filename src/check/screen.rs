//! A check on one small screen, one miss in detail, and the saved questions.

use super::pairing::CheckComparison;
use super::record::Check;
use super::summary::{CheckSummary, ItemSummary};
use super::why_not::WhyNot;
use super::wording as words;
use super::write_questions::{USUAL_OVERLAP, Written};
use crate::privacy::MemoryText;
use crate::questions::Query;
use crate::record::NO_REMEDY;
use crate::store::Step;
use crate::text::format;
use crate::view;
use crate::view::screen::{Screen, row};

const COLUMNS: usize = 80;
/// Of 24, with one for the command and one for the prompt.
const ROWS: usize = 22;
const BAR: usize = 10;

fn bar(found: usize, of: usize) -> String {
    // Empty only for none, and full only for all.
    let filled = ((found * BAR + of / 2) / of.max(1))
        .clamp(usize::from(found > 0), BAR - usize::from(found < of));
    "█".repeat(filled) + &"░".repeat(BAR - filled)
}

fn example(item: &ItemSummary, width: usize) -> Option<String> {
    let note = item.miss.as_ref().and_then(|miss| miss.note.as_ref());
    let name = note.map(|note| {
        format!(" ({})", format::shorten(note.id.rsplit('/').next().unwrap_or_default(), 20))
    });
    let name = name.unwrap_or_default();
    let room = width.saturating_sub(name.chars().count() + 2).max(12);
    Some(format!("\"{}\"{name}", format::fit(item.question.as_ref()?.as_str(), room)))
}

/// `detail` is how many causes get an example; below 0, lesser things go too.
fn check_in_detail(check: &Check, summary: &CheckSummary, width: usize, detail: isize) -> String {
    let mut screen = Screen::new(width);
    let gap = |screen: &mut Screen| {
        if detail > -1 {
            screen.gap()
        }
    };
    screen.heading(&words::title(check));
    gap(&mut screen);
    let lines = words::headline(check, summary).into_iter().chain(words::extras(summary));
    lines.filter(|line| !line.is_empty()).for_each(|line| screen.line(&line));
    if summary.by_age.iter().any(|group| group.band.is_dated()) {
        gap(&mut screen);
        for group in &summary.by_age {
            let marker =
                format!("  {:<13} {}  ", group.band.words(), bar(group.found, group.questions));
            screen.item(&marker, &format!("{} of {}", group.found, group.questions));
        }
    }

    if !summary.causes.is_empty() {
        gap(&mut screen);
        screen.title("Why it misses");
    }
    let most = if detail < -1 { 3 } else { summary.causes.len() };
    for (position, cause) in summary.causes.iter().enumerate().take(most) {
        screen.item(&format!("{:>5}  ", cause.count), cause.code.meaning());
        let item = summary
            .items
            .iter()
            .find(|item| item.cause == Some(cause.code))
            .filter(|_| (position as isize) < detail.max(1));
        item.and_then(|item| example(item, width.saturating_sub(7)))
            .iter()
            .for_each(|example| screen.item("       ", example));
    }
    if let Some(rest) = summary.causes.get(most..).filter(|rest| !rest.is_empty()) {
        screen.item(
            &format!("{:>5}  ", rest.iter().map(|cause| cause.count).sum::<usize>()),
            "Other causes.",
        );
    }

    gap(&mut screen);
    let is_told =
        |message: &str| summary.causes.iter().any(|cause| cause.code.meaning() == message);
    let faults = check
        .header
        .findings
        .iter()
        .map(|finding| &finding.message)
        .filter(|message| !is_told(message));
    let mut remarks: Vec<&String> =
        faults.chain(check.header.caveats.iter().map(|note| &note.message)).collect();
    let left_out =
        remarks.split_off(remarks.len().min(if detail < -2 { 1 } else { usize::MAX })).len();
    remarks.iter().for_each(|remark| screen.item("Note: ", remark));
    if left_out > 0 {
        screen.item(
            "Note: ",
            &format!("`openclaw-bench show --html page.html` has {left_out} more."),
        );
    }
    screen.item("Next: ", &words::next_step(check));
    screen.finish()
}

pub fn check(check: &Check, summary: &CheckSummary, width: usize) -> String {
    let mut screens = (-3..=summary.causes.len() as isize)
        .rev()
        .map(|detail| check_in_detail(check, summary, width.min(COLUMNS), detail));
    let shortest = screens.clone().next_back().unwrap_or_default();
    screens.find(|screen| screen.lines().count() <= ROWS).unwrap_or(shortest)
}

pub fn check_comparison(comparison: &CheckComparison, width: usize) -> String {
    let mut screen = Screen::new(width);
    let CheckComparison { before, after, questions, .. } = comparison;
    screen.heading(&format!(
        "Check {} against check {}: {}",
        after.run_id,
        before.run_id,
        comparison.verdict.words()
    ));
    screen.line(&format!(
        "On the {} that they share: {}",
        format::count(*questions, "question"),
        words::movement(comparison)
    ));
    screen.gap();
    let mut rows = vec![row(["", "system", "time", "answers found", "characters a search"])];
    for (name, side) in [("before", before), ("after", after)] {
        let found = format!("{} ({})", side.found.count, words::percent(side.found.estimate.mean));
        rows.push(row([
            name,
            &side.system,
            &view::time(side.time),
            &found,
            &format::number(side.shown_chars as usize),
        ]));
    }
    screen.table(&rows);
    screen.gap();
    for (marker, moved) in [("Gained: ", &comparison.gained), ("Lost: ", &comparison.lost)]
        .into_iter()
        .filter(|side| !side.1.is_empty())
    {
        let more =
            if moved.len() > 8 { format!(" and {} more", moved.len() - 8) } else { String::new() };
        screen.item(
            marker,
            &(moved.iter().take(8).map(|item| item.id.as_str()).collect::<Vec<_>>().join(", ")
                + &more),
        );
    }
    screen.finish().trim_end().to_owned() + "\n"
}

fn steps(steps: &[Step]) -> String {
    let step = |step: &Step| match (step.rank, step.score) {
        (Some(rank), Some(score)) => format!("{}: number {rank}, scoring {score:.2}", step.name),
        (Some(rank), None) => format!("{}: number {rank}", step.name),
        (None, _) => format!("{}: not among the candidates", step.name),
    };
    steps.iter().map(step).collect::<Vec<_>>().join("; ")
}

/// Why one question's answer was, or was not, shown.
pub fn miss(why: &WhyNot, width: usize) -> String {
    let width = width.min(COLUMNS);
    let mut screen = Screen::new(width);
    screen.heading(why.question.as_str());
    let detail =
        why.miss.detail.as_ref().map(|detail| format!(" Here, {detail}.")).unwrap_or_default();
    screen.line(&match (why.rank, why.cause) {
        (Some(rank), _) => format!("Found: the agent is shown the answer in result {rank}."),
        (None, Some(cause)) => format!("Not found. {}{detail}", cause.meaning()),
        (None, None) if why.found => {
            "Found, but only in the agent's prompt, which groups and scheduled runs may not get."
                .to_owned()
        }
        (None, None) => "This question only asks whether a text is gone.".to_owned(),
    });
    why.also.iter().for_each(|cause| screen.item("Also: ", cause.meaning()));
    if let Some(shown) = why.shows_stale {
        screen.line(if shown {
            "The stale text is shown ahead of any answer."
        } else {
            "The stale text is not shown ahead of an answer."
        });
    }
    screen.gap();
    if let Some(note) = &why.miss.note {
        let age = why
            .age_days
            .map(|days| format!(", {} old", format::count(days as usize, "day")))
            .unwrap_or_default();
        screen.item("Written  ", &format!("in {}{age}", note.id));
        screen.item(
            "         ",
            &format!("\"{}\"", format::fit(note.excerpt.as_str(), 2 * (width - 12))),
        );
        screen.item("Indexed  ", if why.indexed { "yes" } else { "no" });
    }
    if let Some(trace) = &why.trace {
        let parts = [&trace.legs, &trace.stages].into_iter().filter(|part| !part.is_empty());
        for (marker, own) in ["Ranked   ", "Then     "].into_iter().zip(parts) {
            screen.item(marker, &steps(own));
        }
        trace.threshold.iter().for_each(|least| {
            screen
                .item("Minimum  ", &format!("{least}; below it, a result only fills a spare place"))
        });
    }
    if why.miss.shown.is_empty() {
        screen.item("Shown    ", "nothing");
    }
    for (number, result) in (1..).zip(&why.miss.shown).take(6) {
        let line = format!("{number}. {} {}", result.id, result.excerpt.as_str());
        screen.item(
            if number == 1 { "Shown    " } else { "         " },
            &format::fit(&line, width - 9),
        );
    }
    if why.cause.is_some() {
        screen.gap();
        screen.item("Next: ", why.remedy.as_deref().unwrap_or(NO_REMEDY));
    }
    screen.finish()
}

pub fn questions(questions: &[Query], width: usize) -> String {
    let mut screen = Screen::new(width);
    if questions.is_empty() {
        screen.line("No questions are saved for this store. `openclaw-bench questions write` has a model write some, and `questions add` takes one of yours.");
    }
    let texts = |texts: &[MemoryText]| {
        texts
            .iter()
            .map(|text| format!("\"{}\"", text.redacted().as_str()))
            .collect::<Vec<_>>()
            .join(" or ")
    };
    for question in questions {
        screen.item(&format!("{}  ", question.id), question.text.redacted().as_str());
        for (name, own) in [("expect", &question.expect), ("stale", &question.stale)]
            .into_iter()
            .filter(|field| !field.1.is_empty())
        {
            screen.item(&" ".repeat(question.id.len() + 2), &format!("{name} {}", texts(own)));
        }
    }
    screen.finish()
}

pub fn written(written: &Written, wanted: usize, width: usize) -> String {
    let mut screen = Screen::new(width.min(COLUMNS));
    screen.line(&format!(
        "Added {}; {} are saved now.",
        format::count(written.added, "question"),
        written.saved
    ));
    if written.skipped + written.dropped > 0 {
        screen.line(&format!(
            "The model passed over {}. Another {} gave no sound question: the answer was not in the note, or stood in the question or in most notes.",
            format::count(written.skipped, "fact"),
            written.dropped
        ));
    }
    if let Some(overlap) = written.word_overlap.filter(|overlap| !USUAL_OVERLAP.contains(overlap)) {
        let lean =
            if overlap > *USUAL_OVERLAP.end() { "favour" } else { "are harder than people's for" };
        let share = words::percent(overlap);
        screen.item("Warning: ", &format!("{share} of a question's words stand in its note, where 40% to 70% is usual. These questions {lean} keyword search."));
    }
    let again = written.saved < wanted && written.has_more_facts;
    screen.item(
        "Next: ",
        if again {
            "the same command adds more; `openclaw-bench check` asks them."
        } else {
            "`openclaw-bench check` asks them."
        },
    );
    screen.finish()
}
