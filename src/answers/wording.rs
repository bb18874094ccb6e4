//! What a reader's answers say, in sentences.

use crate::record::Share;
use crate::record::answers::{AnswersSummary, PairedAnswers};
use crate::text::format;

pub fn summary(answers: &AnswersSummary) -> Vec<String> {
    let AnswersSummary { correct, questions, wrong, .. } = answers;
    // Only token F1 gives partial credit, so that its mean is not the share of right answers.
    let is_partial =
        (correct.estimate.mean * *questions as f64 - correct.count as f64).abs() > 1e-6;
    let score = |found: &Share| {
        if is_partial {
            format!("{} (F1 {:.2})", found.count, found.estimate.mean)
        } else {
            found.count.to_string()
        }
    };
    let about = if answers.tokens_are_estimates { "about " } else { "" };
    let mut lines = vec![format!(
        "A reader answers {} of {questions} rightly: {} with no memory, {} with only the right one. An answer takes {about}{} tokens ({} at the 90th percentile).",
        score(correct),
        score(&answers.without_memory),
        score(&answers.with_ideal_memory),
        format::number(answers.tokens_per_answer.round() as usize),
        format::number(answers.tokens_p90 as usize)
    )];
    lines.extend((correct.count < *questions).then(|| {
        format!(
            "Wrong through retrieval {}, the reader {}, an outdated fact {}.",
            wrong.retrieval, wrong.reader, wrong.outdated
        )
    }));
    lines.extend(answers.abstention.as_ref().map(|own| {
        format!(
            "It declines {} of {} that have no answer.",
            own.correct.count,
            format::count(own.questions, "question")
        )
    }));
    lines.extend(answers.grader_test.map(|test| {
        format!("Of {} of each kind, the grader rejected {} right answers, and accepted {} wrong and {} vague ones.", test.of, test.right_rejected, test.wrong_accepted, test.vague_accepted)
    }));
    lines
}

pub fn paired(paired: &PairedAnswers) -> String {
    let PairedAnswers { before, after, shift, questions } = paired;
    format!(
        "Right answers go from {} to {} of {questions} ({}), and tokens an answer from {:.0} to {:.0}.",
        before.correct.count,
        after.correct.count,
        shift.verdict.words(),
        before.tokens_per_answer,
        after.tokens_per_answer
    )
}
