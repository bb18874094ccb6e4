//! An audit: the question for each result, and how far the user and the judge agree.

use crate::rate::audit::{Audit, Passage};
use crate::record::Share;
use crate::stats::Estimate;
use crate::text::format;
use crate::view::estimate;
use crate::view::screen::{Screen, row};

/// The judge's rating is not shown, so that it cannot sway the user's.
pub fn audit_question(
    number: usize,
    of: usize,
    query: &str,
    passage: &Passage,
    width: usize,
) -> String {
    let mut screen = Screen::new(width);
    screen.heading(&format!("{number} of {of}"));
    screen.item("Query:   ", query);
    screen.item("Memory:  ", passage.text());
    screen.line(
        "1 unrelated, 2 no help, 3 part of an answer, 4 most of one, 5 a full answer; \
         s skips, q stops:",
    );
    format!("\n{} ", screen.finish().trim_end())
}

pub fn audit(audit: &Audit, width: usize) -> String {
    let mut screen = Screen::new(width);
    screen.heading(&format!(
        "Audit of run {}: you have rated {} of {}",
        audit.run_id,
        audit.rated,
        format::count(audit.sample, "result")
    ));
    if audit.rated > 0 {
        let kappa =
            |kappa: &Option<Estimate>| kappa.as_ref().map_or("undefined".to_owned(), estimate);
        screen.line(&format!(
            "You and the judge agree on the relevance of {:.0}% of them: kappa {}, weighted {}.",
            audit.agreed * 100.0,
            kappa(&audit.agreement.kappa),
            kappa(&audit.agreement.weighted_kappa)
        ));
        let share = |label, share: &Option<Share>| match share {
            Some(it) => {
                row([label, &format!("{} of {}", it.count, it.of), &estimate(&it.estimate)])
            }
            None => row([label, "none rated", ""]),
        };
        screen.gap();
        screen.table(&[
            row(["You found relevant", "", "(95% interval)"]),
            share("where the judge said yes", &audit.relevant_to_user.judge_yes),
            share("where the judge said no", &audit.relevant_to_user.judge_no),
        ]);
        screen.gap();
        screen.table(&[
            row(["Precision", "(95% interval)"]),
            row(["by your ratings", &estimate(&audit.precision.user)]),
            row(["by the judge, same sample", &estimate(&audit.precision.judge_on_sample)]),
            row(["by the judge, whole run", &estimate(&audit.precision.judge)]),
        ]);
    }
    if audit.rated < audit.sample {
        screen.gap();
        screen.line(&format!("Go on later with `openclaw-bench audit {}`.", audit.run_id));
    }
    screen.finish()
}
