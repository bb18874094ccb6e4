//! Results that concern single ratings: an explained query, and a judge's agreement with labels.

use crate::privacy::Excerpt;
use crate::rate::agreement::JudgeAgreement;
use crate::rate::explain::{Explanation, Shown};
use crate::record::{KNOWN_ANSWERS, RELEVANT};
use crate::stats::Estimate;
use crate::text::format;
use crate::view::estimate;
use crate::view::screen::{Screen, row};

/// A, B, … Z, AA, AB, …
fn label(index: usize) -> String {
    let letter = char::from(b'A' + (index % 26) as u8);
    if index < 26 { letter.into() } else { format!("{}{letter}", label(index / 26 - 1)) }
}

pub fn explanation(explanation: &Explanation, width: usize) -> String {
    let mut screen = Screen::new(width);
    let mut memories: Vec<&Shown> = Vec::new();
    let returned =
        explanation.arms.iter().flat_map(|arm| &arm.results).map(|result| &result.memory);
    for memory in returned.chain(explanation.missed.iter().map(|missed| &missed.memory)) {
        if !memories.contains(&memory) {
            memories.push(memory);
        }
    }
    let is_relevant = |memory: &Shown| memory.rating >= Some(RELEVANT);
    let name = |memory: &Shown| {
        label(memories.iter().position(|&other| other == memory).unwrap_or(0))
            + if is_relevant(memory) { "*" } else { "" }
    };
    let describe = |memory: &Shown| {
        let rating = match memory.rating.filter(|_| explanation.judge != KNOWN_ANSWERS) {
            Some(rating) => format!("rated {rating}"),
            None => if is_relevant(memory) { "an answer" } else { "not an answer" }.to_owned(),
        };
        format!("[{}, {rating}] {}", memory.id, memory.excerpt.as_ref().map_or("", Excerpt::as_str))
    };

    screen.heading(&explanation.query);
    screen.line(&format!(
        "Each cell is a memory and that arm's own score for it. * marks a relevant one ({}).",
        explanation.judge
    ));
    let widest = explanation.arms.iter().map(|arm| arm.name.len().max(9) + 2).collect::<Vec<_>>();
    let tables = (widest.iter().sum::<usize>() + 8).div_ceil(width.max(1));
    for arms in explanation.arms.chunks(explanation.arms.len().div_ceil(tables).max(1)) {
        let mut rows = vec![
            ["Rank".to_owned()]
                .into_iter()
                .chain(arms.iter().map(|arm| arm.name.clone()))
                .collect(),
        ];
        for rank in 0..arms.iter().map(|arm| arm.results.len()).max().unwrap_or(0).max(1) {
            let cells = arms.iter().map(|arm| match arm.results.get(rank) {
                Some(result) => format!(
                    "{:<3}{}",
                    name(&result.memory),
                    result.score.map(|score| format!(" {score:.3}")).unwrap_or_default()
                ),
                None => if rank == 0 { "nothing" } else { "" }.to_owned(),
            });
            rows.push([(rank + 1).to_string()].into_iter().chain(cells).collect());
        }
        screen.gap();
        screen.table(&rows);
    }

    screen.gap();
    let is_missed =
        |memory: &Shown| explanation.missed.iter().any(|missed| missed.memory == *memory);
    for memory in memories.iter().filter(|memory| !is_missed(memory)) {
        screen.item(&format!("{:<4}", name(memory)), &describe(memory));
    }
    let configured = &explanation.arms[0].name;
    screen.heading(&if explanation.missed.is_empty() {
        format!("`{configured}` missed nothing known to be relevant.")
    } else {
        format!("Relevant, and missed by `{configured}`")
    });
    for missed in &explanation.missed {
        screen.item(&format!("{:<4}", name(&missed.memory)), &describe(&missed.memory));
        screen.item(
            "    ",
            &format!(
                "Found by {}.",
                if missed.found_by.is_empty() {
                    "no arm".to_owned()
                } else {
                    missed.found_by.join(", ")
                }
            ),
        );
    }
    screen.finish()
}

pub fn agreement(agreement: &JudgeAgreement, width: usize) -> String {
    let mut screen = Screen::new(width);
    screen.heading(&format!(
        "Judge {} against {} of {}",
        agreement.judge,
        format::count(agreement.pairs, "labelled pair"),
        format::count(agreement.queries, "query")
    ));
    let interval = agreement.kappa_interval.as_ref();
    let kappa = agreement.kappa.map(|mean| {
        estimate(&Estimate {
            mean,
            low: interval.map(|own| own.low),
            high: interval.map(|own| own.high),
        })
    });
    let undefined = || "undefined, with only one class".to_owned();
    screen.item(
        "  kappa  ",
        &format!(
            "{}: agreement beyond chance; 0 is none, 1 is perfect",
            kappa.unwrap_or_else(undefined)
        ),
    );
    screen.item(
        "  AUC    ",
        &format!(
            "{}: how well it orders the pairs; 0.5 is chance",
            agreement.auc.map_or_else(undefined, |auc| format!("{auc:.2}"))
        ),
    );
    let counts = &agreement.confusion;
    screen.gap();
    screen.table(&[
        row(["Confusion", "judge: relevant", "judge: not"]),
        row([
            "label: relevant",
            &counts.both_relevant.to_string(),
            &counts.only_label_relevant.to_string(),
        ]),
        row([
            "label: not",
            &counts.only_judge_relevant.to_string(),
            &counts.neither_relevant.to_string(),
        ]),
    ]);
    let mut rows = vec![row(["Label", "rated 1", "rated 2", "rated 3", "rated 4", "rated 5"])];
    rows.extend(agreement.ratings_by_label.iter().map(|(label, counts)| {
        [label.to_string()].into_iter().chain(counts.map(|n| n.to_string())).collect()
    }));
    screen.gap();
    screen.table(&rows);
    screen.finish()
}
