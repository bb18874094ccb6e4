//! Results that concern single ratings: an explained query, an audit, and a judge's agreement.

use crate::privacy::Excerpt;
use crate::rate::agreement::JudgeAgreement;
use crate::rate::audit::{Audit, Passage};
use crate::rate::explain::{ArmResults, Explanation, Shown};
use crate::rate::record::{KNOWN_ANSWERS, RELEVANT};
use crate::record::Share;
use crate::text::format;
use crate::view::{Document, estimate};

/// A, B, … Z, AA, AB, …
fn letters(index: usize) -> String {
    let letter = char::from(b'A' + (index % 26) as u8);
    if index < 26 { letter.into() } else { format!("{}{letter}", letters(index / 26 - 1)) }
}

/// The arms are spread over as many tables as `width` needs.
pub fn explanation(explanation: &Explanation, width: usize) -> Document {
    let Explanation { query, judge, arms, missed } = explanation;
    let mut memories: Vec<&Shown> = Vec::new();
    let returned = arms.iter().flat_map(|arm| &arm.results).map(|result| &result.memory);
    for memory in returned.chain(missed.iter().map(|missed| &missed.memory)) {
        if !memories.contains(&memory) {
            memories.push(memory);
        }
    }
    let is_relevant = |memory: &Shown| memory.rating >= Some(RELEVANT);
    let name = |memory: &Shown| {
        let position = memories.iter().position(|&other| other == memory).unwrap_or(0);
        format!("{:<4}", letters(position) + if is_relevant(memory) { "*" } else { "" })
    };
    let describe = |memory: &Shown| {
        let rating = match memory.rating.filter(|_| judge != KNOWN_ANSWERS) {
            Some(rating) => format!("rated {rating}"),
            None => if is_relevant(memory) { "an answer" } else { "not an answer" }.to_owned(),
        };
        format!("[{}, {rating}] {}", memory.id, memory.excerpt.as_ref().map_or("", Excerpt::as_str))
    };
    let cell = |arm: &ArmResults, rank: usize| match arm.results.get(rank) {
        Some(result) => {
            name(&result.memory)
                + &result.score.map(|score| format!("{score:.3}")).unwrap_or_default()
        }
        None => if rank == 0 { "nothing" } else { "" }.to_owned(),
    };

    let mut document = Document::new(query);
    document.paragraph(format!(
        "Each cell is a memory and that arm's own score for it. * marks a relevant one ({judge})."
    ));
    let needed = 8 + arms.iter().map(|arm| arm.name.len().max(9) + 2).sum::<usize>();
    for arms in arms.chunks(arms.len().div_ceil(needed.div_ceil(width.max(1))).max(1)) {
        let header: Vec<_> =
            ["Rank"].into_iter().chain(arms.iter().map(|arm| &*arm.name)).collect();
        let row = |rank: usize| -> Vec<String> {
            [(rank + 1).to_string()]
                .into_iter()
                .chain(arms.iter().map(|arm| cell(arm, rank)))
                .collect()
        };
        let ranks = arms.iter().map(|arm| arm.results.len()).fold(1, usize::max);
        document.gap().table(&header, (0..ranks).map(row));
    }
    document.gap();
    for memory in memories.iter().filter(|&&memory| missed.iter().all(|own| own.memory != *memory))
    {
        document.item(name(memory), describe(memory));
    }
    document.gap().heading(match missed.is_empty() {
        true => format!("`{}` missed nothing known to be relevant.", arms[0].name),
        false => format!("Relevant, and missed by `{}`", arms[0].name),
    });
    for missed in missed {
        let finders = Some(missed.found_by.join(", ")).filter(|names| !names.is_empty());
        document
            .item(name(&missed.memory), describe(&missed.memory))
            .item("    ", format!("Found by {}.", finders.as_deref().unwrap_or("no arm")));
    }
    document
}

pub fn agreement(agreement: &JudgeAgreement) -> Document {
    let mut document = Document::new(format!(
        "Judge {} against {} of {}",
        agreement.judge,
        format::count(agreement.pairs, "labelled pair"),
        format::count(agreement.queries, "query")
    ));
    agreement_in_detail(&mut document, agreement);
    document
}

fn agreement_in_detail(document: &mut Document, agreement: &JudgeAgreement) {
    let undefined = || "undefined, with only one class".to_owned();
    let kappa = agreement.kappa.as_ref().map_or_else(undefined, estimate);
    let auc = agreement.auc.map_or_else(undefined, |auc| format!("{auc:.2}"));
    let share = |label: &str, share: Option<Share>| match share {
        Some(share) => [label.to_owned(), share.to_string(), estimate(&share.estimate)],
        None => [label, "none", ""].map(str::to_owned),
    };
    let shares = [
        share("where the judge said yes", agreement.relevant_to_user.judge_yes),
        share("where the judge said no", agreement.relevant_to_user.judge_no),
    ];
    let ratings = agreement.ratings_by_label.iter().map(|(label, counts)| {
        [&[label.to_string()][..], &counts.map(|count| count.to_string())].concat()
    });
    let agreed = agreement.agreed * 100.0;
    document
        .paragraph(format!("The labels and the judge agree on the relevance of {agreed:.0}%."))
        .item("  kappa  ", format!("{kappa}: agreement beyond chance; 0 is none, 1 is perfect"))
        .item("  AUC    ", format!("{auc}: how well the judge orders the pairs; 0.5 is chance"))
        .gap()
        .table(&["Labelled relevant", "", "(95% interval)"], shares)
        .gap()
        .table(&["Label", "rated 1", "rated 2", "rated 3", "rated 4", "rated 5"], ratings);
}

/// The judge's rating is not shown, so that it cannot sway the user's.
pub fn audit_question(number: usize, of: usize, query: &str, passage: &Passage) -> Document {
    let mut document = Document::new(format!("{number} of {of}"));
    document.item("Query:   ", query).item("Memory:  ", passage.text()).paragraph(
        "1 unrelated, 2 no help, 3 part of an answer, 4 most of one, 5 a full answer; \
         s skips, q stops:",
    );
    document
}

pub fn audit(audit: &Audit) -> Document {
    let Audit { run_id, sample, rated, agreement, precision } = audit;
    let results = format::count(*sample, "result");
    let mut document =
        Document::new(format!("Audit of run {run_id}: you have rated {rated} of {results}"));
    if *rated > 0 {
        agreement_in_detail(&mut document, agreement);
        let rows = [
            ("by your labels", &precision.user),
            ("by the judge, same sample", &precision.judge_on_sample),
            ("by the judge, whole run", &precision.judge),
        ];
        let rows = rows.map(|(label, own)| [label.to_owned(), estimate(own)]);
        document.gap().table(&["Precision", "(95% interval)"], rows);
    }
    if rated < sample {
        document.gap().paragraph(format!("Go on later with `openclaw-bench audit {run_id}`."));
    }
    document
}
