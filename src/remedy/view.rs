//! What each variant gains, loses and costs, and what `apply` has done.

use super::apply::Applied;
use super::trial::{Measured, Trial};
use crate::check::record::Source;
use crate::record::Verdict;
use crate::text::format;
use crate::view::screen::{Screen, row};

const COLUMNS: usize = 80;

fn outdated(measured: &Measured) -> String {
    measured.outdated_first.map_or("?".to_owned(), |outdated| {
        format!("{}/{}", outdated.share.count, outdated.share.of)
    })
}

/// `apply` is that command as the owner must type it.
pub fn trial(trial: &Trial, apply: &str, width: usize) -> String {
    let mut screen = Screen::new(width.min(COLUMNS));
    let (today, number) = (&trial.baseline, |value: f64| format::number(value as usize));
    let asked = match trial.source {
        Source::OwnWords => {
            format!("{}, asked in your notes' own words", format::count(trial.questions, "fact"))
        }
        Source::Saved => format!("your {}", format::count(trial.questions, "saved question")),
        Source::Testset => {
            format!("your test set's {}", format::count(trial.questions, "question"))
        }
    };
    screen.heading(&format!("Today the agent gets back {} of {asked}.", today.found.count));
    if !trial.variants.is_empty() {
        let mut rows = vec![
            row(["Tried on a copy", "found", "+", "-", "shown", "outdated", "files"]),
            row([
                "today",
                &today.found.count.to_string(),
                "",
                "",
                &number(today.shown_chars),
                &outdated(today),
                "",
            ]),
        ];
        for tried in &trial.variants {
            let mark = if tried.shift.verdict == Verdict::Undetectable { "~" } else { "" };
            let (found, files) =
                (format!("{}{mark}", tried.measured.found.count), format::number(tried.files));
            let [gained, lost] =
                [tried.shift.gained, tried.shift.lost].map(|count| count.to_string());
            rows.push(row([
                &format::fit(&tried.name, 36),
                &found,
                &gained,
                &lost,
                &number(tried.measured.shown_chars),
                &outdated(&tried.measured),
                &files,
            ]));
        }
        screen.gap();
        screen.table(&rows);
        let from = if today.outdated_first.is_some_and(|outdated| outdated.from == "probes") {
            " (on made-up notes)"
        } else {
            ""
        };
        screen.item("  ", &format!("+ gained, - lost, ~ could be chance; shown: characters a search; outdated: a replaced fact comes first{from}."));
    }

    screen.gap();
    today
        .answers
        .iter()
        .flat_map(crate::answers::wording::summary)
        .for_each(|line| screen.line(&line));
    for (name, paired) in trial
        .variants
        .iter()
        .filter_map(|tried| Some((&tried.name, tried.answers_paired.as_ref()?)))
    {
        screen.item("- ", &format!("{name}: {}", crate::answers::wording::paired(paired)));
    }
    screen.gap();
    let chosen =
        trial.variants.iter().find(|tried| trial.recommended.as_ref() == Some(&tried.name));
    match chosen {
        Some(tried) => {
            screen.title(&format!("Recommended: {}", tried.name));
            let tokens = (tried.measured.shown_chars - today.shown_chars) / 4.0;
            let more = if tokens > 0.0 { "more" } else { "fewer" };
            screen.line(&format!(
                "It finds {} and loses {}, with about {} {more} tokens a search. It embeds {}, and the index goes from {} entries to {}.",
                format::count(tried.shift.gained, "more answer"),
                tried.shift.lost,
                number(tokens.abs()),
                format::count(tried.texts_to_embed, "text"),
                format::number(today.index_size),
                format::number(tried.measured.index_size)
            ));
        }
        None if trial.notes.iter().any(|note| ["nothing-to-vary", "own-words-favour-keywords"].contains(&note.code.as_str())) => {}
        None if today.found.count == trial.questions => screen.line("Nothing helped, because nothing is missed."),
        None if trial.variants.is_empty() => screen.line("Nothing helped: no setting or layout suits the causes of these misses. `check` names them."),
        None => screen.line("Nothing helped by more than chance could. A change must gain at least six answers to show."),
    }
    if let Some(own) = &trial.own_words {
        let with =
            if chosen.is_some() { "with it".to_owned() } else { format!("with {}", own.variant) };
        screen.line(&format!(
            "In your notes' own words: {} of {} today, {} {with}.",
            own.baseline.count, own.questions, own.found.count
        ));
    }
    if chosen.is_some() && !trial.price.is_empty() {
        screen.item("Price: ", &(trial.price.join("; ") + "."));
    }
    trial.notes.iter().for_each(|note| screen.item("Note: ", &note.message));
    if chosen.is_some() {
        screen.item("Next: ", &format!("{apply} makes that change, and can be undone."));
    }
    screen.finish()
}

/// `next` is the command that measures the result.
pub fn applied(applied: &Applied, is_undone: bool, next: &str, width: usize) -> String {
    let mut screen = Screen::new(width.min(COLUMNS));
    let Some(variant) = &applied.variant else {
        screen.line("Nothing is applied to this store, so there is nothing to undo.");
        return screen.finish();
    };
    let counts = [
        (applied.files_written, "file", "added"),
        (applied.files_removed, "file", "removed"),
        (applied.settings.len(), "setting", if is_undone { "put back" } else { "set" }),
    ];
    let done: Vec<_> = counts
        .iter()
        .filter(|done| done.0 > 0)
        .map(|(count, noun, verb)| format!("{} {verb}", format::count(*count, noun)))
        .collect();
    let done = if done.is_empty() {
        "no file or setting had to change".to_owned()
    } else {
        done.join(", ")
    };
    screen.line(&format!(
        "{} {variant}: {done}. The index is up to date.",
        if is_undone { "Undid" } else { "Applied" }
    ));
    if let Some(first) = applied.files_left.first() {
        screen.item(
            "Note: ",
            &format!(
                "Left as they are, since someone edited them: {}, such as {first}.",
                format::count(applied.files_left.len(), "file")
            ),
        );
    }
    applied.restart.iter().for_each(|restart| screen.item("Note: ", restart));
    if !is_undone {
        screen.item("Next: ", &format!("{next} measures the result, and makes it the baseline."));
    }
    screen.finish()
}
