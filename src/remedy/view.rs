//! What each variant gains, loses and costs, and what `apply` has done.

use super::apply::Applied;
use super::trial::{Measured, Moved, Trial, Tried};
use crate::answers::wording as answers;
use crate::check::quote;
use crate::check::record::Source;
use crate::record::Verdict;
use crate::text::format;
use crate::view::Document;

fn row(name: &str, measured: &Measured, tried: Option<&Tried>) -> [String; 6] {
    let is_chance = tried.is_some_and(|tried| tried.change.verdict == Verdict::Undetectable);
    let count = |count: fn(&Tried) -> usize| {
        tried.map(|tried| count(tried).to_string()).unwrap_or_default()
    };
    [
        format::fit(name, 36),
        format!("{}{}", measured.found.count, if is_chance { "~" } else { "" }),
        count(|tried| tried.change.gained),
        count(|tried| tried.change.lost),
        format::number(measured.shown_chars as usize),
        measured
            .replaced
            .map_or("?".to_owned(), |own| format!("{}/{}", own.outdated, own.questions)),
    ]
}

fn table(document: &mut Document, trial: &Trial) {
    let variants =
        trial.variants.iter().map(|tried| row(&tried.name, &tried.measured, Some(tried)));
    let rows = [row("today", &trial.baseline, None)].into_iter().chain(variants);
    let is_made_up =
        trial.baseline.outdated_first.is_some_and(|outdated| outdated.from == "probes");
    let has_reindex = trial.variants.len() > 1 && trial.variants[0].name == "reindex";
    document.gap().table(&["Tried on a copy", "found", "+", "-", "shown", "outdated"], rows).item(
        "  ",
        format!(
            "+ gained, - lost{}, ~ could be chance; shown: characters a search; outdated: a replaced fact comes first{}.",
            if has_reindex { " beyond reindexing" } else { "" },
            if is_made_up { " (on made-up notes)" } else { "" }
        ),
    );
}

fn verdict(trial: &Trial, tried: &Tried) -> String {
    let (today, with) = (&trial.baseline, &tried.measured);
    let tokens = (with.shown_chars - today.shown_chars) / 4.0;
    let replaced = today.replaced.zip(with.replaced).map(|(before, after)| {
        format!(
            " Of {}, the current one comes first for {} (today {}), and the outdated one for {} (today {}).",
            format::count(after.questions, "replaced fact"),
            after.current_first,
            before.current_first,
            after.outdated,
            before.outdated
        )
    });
    let embeds = (tried.texts_to_embed > 0)
        .then(|| format!(" It embeds {}.", format::count(tried.texts_to_embed, "note")));
    format!(
        "It finds {} and loses {}, with about {} {} tokens a search.{}{}",
        format::count(tried.change.gained, "more answer"),
        tried.change.lost,
        format::number(tokens.abs() as usize),
        if tokens > 0.0 { "more" } else { "fewer" },
        replaced.unwrap_or_default(),
        embeds.unwrap_or_default()
    )
}

fn why_nothing(trial: &Trial) -> Option<&'static str> {
    let is_told = |code: &str| ["nothing-to-vary", "own-words-favour-keywords"].contains(&code);
    Some(match () {
        () if trial.caveats.iter().any(|caveat| is_told(&caveat.code)) => return None,
        () if trial.baseline.found.count == trial.questions => {
            "Nothing helped, because nothing is missed."
        }
        () if trial.variants.is_empty() => {
            "Nothing helped: no remedy suits the causes of these misses. `check` names them."
        }
        () if trial.best_lost.is_some() => "Nothing helped without doing harm.",
        () => {
            "Nothing helped by more than chance could. A change must gain at least six answers to show."
        }
    })
}

fn moved(page: &mut Document, moved: &Moved) {
    page.fold(moved.question.as_str(), |inside| {
        inside.side_by_side(
            |before| quote::print(before.heading("Before"), &moved.before),
            |after| quote::print(after.heading("After"), &moved.after),
        );
    });
}

/// `next` is the step to take if a variant is recommended.
pub fn trial(trial: &Trial, next: &str) -> Document {
    let mut document = Document::new("What would help your agent remember");
    let asked = match trial.source {
        Source::OwnWords => {
            format!("{}, asked in your notes' own words", format::count(trial.questions, "fact"))
        }
        Source::Saved => format!("your {}", format::count(trial.questions, "saved question")),
        Source::Testset => {
            format!("the test set's {}", format::count(trial.questions, "question"))
        }
    };
    let agent = trial.agent.as_ref().map(|agent| format!(" {agent}")).unwrap_or_default();
    document.heading(format!(
        "Today the agent{agent} gets back {} of {asked}.",
        trial.baseline.found.count
    ));
    if !trial.variants.is_empty() {
        table(&mut document, trial);
    }
    let paired = |tried: &Tried| {
        Some(format!("{}: {}", tried.name, answers::paired(tried.answers_paired.as_ref()?)))
    };
    document.gap().paragraphs(trial.baseline.answers.iter().flat_map(answers::summary));
    document.items("- ", trial.variants.iter().filter_map(paired)).gap();
    match trial.chosen() {
        Some(tried) => {
            document.heading(format!("Recommended: {}", tried.name)).lead(verdict(trial, tried))
        }
        None => document.paragraphs(why_nothing(trial).map(str::to_owned)),
    };
    document.paragraphs(trial.best_lost.clone());
    for (asked, own) in
        [("In your notes' own words", &trial.own_words), ("Your saved questions", &trial.saved)]
    {
        document.paragraphs(own.as_ref().map(|own| {
            format!(
                "{asked}: {} of {} today, {} with {}.",
                own.baseline.count, own.questions, own.found.count, own.variant
            )
        }));
    }
    let is_chosen = trial.recommended.is_some();
    document.items(
        "Price: ",
        (is_chosen && !trial.price.is_empty()).then(|| trial.price.join("; ") + "."),
    );
    document.items("Note: ", trial.caveats.iter().map(|caveat| caveat.message.clone()));
    document.items("Next: ", is_chosen.then(|| next.to_owned()));
    document.page_only(|page| {
        let chosen_first = trial.chosen().into_iter().chain(trial.variants.iter().filter(|tried| trial.recommended.as_ref() != Some(&tried.name)));
        for (tried, is_gained) in chosen_first.flat_map(|tried| [(tried, false), (tried, true)]) {
            let own: Vec<_> = tried.moved.iter().filter(|moved| moved.is_gained == is_gained).collect();
            if !own.is_empty() {
                let verb = if is_gained { "gains" } else { "loses" };
                page.heading(format!("{} {verb} {}", tried.name, format::count(own.len(), "answer")));
                page.hint("Open a question to see what the agent reads. These are redacted excerpts of your notes.");
                own.into_iter().for_each(|own| moved(page, own));
            }
        }
    });
    document
}

/// `next` is the command that measures the result.
pub fn applied(applied: &Applied, is_undone: bool, next: &str) -> Document {
    let mut document = Document::default();
    let Some(variant) = &applied.variant else {
        document.paragraph("Nothing is applied to this store, so there is nothing to undo.");
        return document;
    };
    let counts = [
        (applied.files_written, "file", "added"),
        (applied.files_removed, "file", "removed"),
        (applied.settings.len(), "setting", if is_undone { "put back" } else { "set" }),
    ];
    let done = counts.iter().filter(|done| done.0 > 0);
    let done: Vec<_> =
        done.map(|(count, noun, verb)| format!("{} {verb}", format::count(*count, noun))).collect();
    let done = if done.is_empty() {
        "no file or setting had to change".to_owned()
    } else {
        done.join(", ")
    };
    let files_left = applied.files_left.first().map(|first| {
        let files = format::count(applied.files_left.len(), "file");
        format!("Left as they are, since someone edited them: {files}, such as {first}.")
    });
    let settings_left = applied
        .settings_left
        .iter()
        .map(|key| format!("Left {key} as it is, since you have changed it."));
    document
        .paragraph(format!("{} {variant}: {done}.", if is_undone { "Undid" } else { "Applied" }))
        .items(
            "Note: ",
            files_left
                .into_iter()
                .chain(settings_left)
                .chain(applied.restart.clone())
                .chain(applied.reindex.clone()),
        )
        .items(
            "Next: ",
            (!is_undone).then(|| format!("{next} measures the result, and makes it the baseline.")),
        );
    document
}
