//! What `questions` prints.

use super::wording::percent;
use super::write_questions::{USUAL_OVERLAP, Written};
use crate::privacy::MemoryText;
use crate::questions::Query;
use crate::text::format;
use crate::view::Document;

pub fn questions(questions: &[Query], width: usize) -> String {
    let mut screen = Document::default();
    if questions.is_empty() {
        screen.paragraph("No questions are saved for this store. `openclaw-bench questions write` has a model write some, and `questions add` takes one of yours.");
    }
    let quoted = |text: &MemoryText| format!("\"{}\"", text.redacted().as_str());
    for question in questions {
        screen.item(format!("{}  ", question.id), question.text.redacted().as_str());
        for (name, texts) in [("expect", &question.expect), ("stale", &question.stale)] {
            let texts: Vec<_> = texts.iter().map(quoted).collect();
            let line = texts.first().map(|_| format!("{name} {}", texts.join(" or ")));
            screen.items(&" ".repeat(question.id.len() + 2), line);
        }
    }
    screen.screen(width)
}

pub fn written(written: &Written, wanted: usize, width: usize) -> String {
    let mut screen = Document::default();
    screen.paragraph(format!(
        "Added {}; {} are saved now.",
        format::count(written.added, "question"),
        written.saved
    ));
    if written.skipped + written.dropped > 0 {
        screen.paragraph(format!(
            "The model passed over {}. Another {} gave no sound question: the answer was not in the note, or stood in the question or in most notes.",
            format::count(written.skipped, "fact"),
            written.dropped
        ));
    }
    if let Some(overlap) = written.word_overlap.filter(|overlap| !USUAL_OVERLAP.contains(overlap)) {
        let lean =
            if overlap > *USUAL_OVERLAP.end() { "favour" } else { "are harder than people's for" };
        let share = percent(overlap);
        screen.item("Warning: ", format!("{share} of a question's words stand in its note, where 40% to 70% is usual. These questions {lean} keyword search."));
    }
    let again = if written.saved < wanted && written.has_more_facts {
        "the same command adds more; "
    } else {
        ""
    };
    screen.item("Next: ", format!("{again}`openclaw-bench check` asks them.")).screen(width.min(80))
}
