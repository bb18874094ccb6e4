//! What a check says, in sentences.

use super::pairing;
use super::record::{Check, Source};
use super::summary::{CheckSummary, Tally};
use crate::record::{AppliedRemedy, Conversations, NO_REMEDY};
use crate::store::Invocation;
use crate::text::format;

/// The caveat that belongs beside the headline.
pub const AMBIGUOUS: &str = "ambiguous-expect";
/// With fewer questions, a share says little.
const FEW: usize = 10;

pub fn percent(share: f64) -> String {
    format!("{:.0}%", share * 100.0)
}

pub fn title(check: &Check) -> String {
    let store = &check.header.store;
    let applied: Vec<_> =
        store.applied.iter().flatten().copied().map(AppliedRemedy::words).collect();
    let parts = [
        store.version.as_ref().map(|version| format!(" {version}")),
        store.agent.as_ref().map(|agent| format!(", agent {agent}")),
        check.note_count.map(|count| {
            format!(": {}", format::count(count, if store.demo { "invented note" } else { "note" }))
        }),
        applied.first().map(|_| format!(", with {} applied", format::list(&applied, "and"))),
    ];
    crate::systems::title(&check.system).to_owned()
        + &parts.into_iter().flatten().collect::<String>()
}

/// What search must find: the answers of `source` that do not stand in the prompt anyway.
pub fn searched(check: &Check, source: Source) -> Tally {
    Tally::of(check.items_of(source).iter().filter(|item| !item.in_prompt))
}

/// The result for one source of questions, and how far it can be trusted.
pub fn headline(check: &Check, source: Source) -> [String; 2] {
    let (all, Tally { found, questions: asked, .. }) =
        (check.items_of(source).len(), searched(check, source));
    let (opening, noun, others) = match source {
        Source::OwnWords => ("Asked in your notes' own words", "fact", "facts"),
        Source::Saved => ("Asked your saved questions", "answer", "questions"),
        Source::Testset if check.header.store.demo => {
            ("Asked real questions", "answer", "questions")
        }
        Source::Testset => ("Asked your test set's questions", "answer", "questions"),
    };
    let of = |count: usize, asked: usize| {
        format!("{opening}, the agent gets back {count} of {}", format::count(asked, noun))
    };
    let in_prompt = match all - asked {
        0 => String::new(),
        1 => format!(" Its prompt holds 1 more, which makes {} of {all}.", found.count + 1),
        more => {
            format!(" Its prompt holds {more} more, which makes {} of {all}.", found.count + more)
        }
    };
    let only = |sentence: &str| [sentence.to_owned(), String::new()];
    let spread = match (source, found.estimate.interval()) {
        (Source::OwnWords, _) if all == 0 && check.note_count == Some(0) => {
            return only("There are no notes yet, so there is nothing to get back.");
        }
        (Source::OwnWords, _) if all == 0 => {
            return only("The notes hold no sentence or list item that is long enough to ask for.");
        }
        _ if all == 0 => return only("These questions only ask whether a text is gone."),
        _ if asked == 0 => return only(&format!("{}, all from its prompt.", of(all, all))),
        _ if asked < FEW => format!("That is too few {others} to say more."),
        (Source::OwnWords, _) if check.fact_count.is_some_and(|facts| facts <= all) => {
            "Those are all the facts there are.".to_owned()
        }
        (_, Some((low, high))) => {
            format!("With other {others} it could be {} to {}.", percent(low), percent(high))
        }
        (_, None) => String::new(),
    };
    let share =
        if asked < FEW { String::new() } else { format!(" ({})", percent(found.estimate.mean)) };
    let ceiling = if source == Source::OwnWords { "Real questions tend to do worse. " } else { "" };
    [format!("{}{share}.", of(found.count, asked)), format!("{ceiling}{spread}{in_prompt}")]
}

/// What else the result comes with.
pub fn extras(check: &Check, summary: &CheckSummary) -> Vec<String> {
    let of_kind = |erased: bool| check.stale.iter().filter(move |item| item.erased == erased);
    let stale = |erased: bool, never: &str, still: &str| {
        let (shown, all) =
            (of_kind(erased).filter(|item| item.shown).count(), of_kind(erased).count());
        let all = format::count(of_kind(erased).next().map(|_| all)?, "question");
        Some(if shown == 0 {
            format!("{never}, in {all}.")
        } else {
            format!("{still} for {shown} of {all}.")
        })
    };
    let mut places: Vec<&str> = of_kind(true)
        .filter(|item| !item.shown)
        .filter_map(|item| item.remains_in.as_deref())
        .collect();
    let lingering = places.len();
    places.sort_unstable();
    places.dedup();
    let beside = pairing::sources(check)
        .into_iter()
        .skip(1)
        .find(|&source| !check.items_of(source).is_empty());
    let ambiguous = check.header.caveats.iter().find(|caveat| caveat.code == AMBIGUOUS);
    let since = summary.since.as_ref().map(|since| {
        format!(
            "Since {}: {}",
            since.before.time.strftime("%Y-%m-%d %H:%M"),
            super::comparison::movement(since)
        )
    });
    let lines = [
        beside.map(|source| {
            format!(
                "{}: {}.",
                if source == Source::Saved {
                    "Your saved questions"
                } else {
                    "In your notes' own words"
                },
                Tally::of(check.items_of(source)).found
            )
        }),
        ambiguous.map(|caveat| caveat.message.clone()),
        stale(false, "No replaced fact comes first", "A replaced fact still comes first"),
        stale(true, "No erased text is shown", "An erased text is still shown"),
        (lingering > 0).then(|| {
            format!(
                "For {lingering} it is gone from search, but still lies in {}.",
                format::list(&places, "and")
            )
        }),
        since,
    ];
    lines
        .into_iter()
        .flatten()
        .chain(summary.answers.iter().flat_map(crate::answers::wording::summary))
        .collect()
}

pub fn times(count: usize) -> String {
    match count {
        1 => "once".to_owned(),
        count => format!("{} times", format::number(count)),
    }
}

pub fn conversations(counts: &Conversations) -> String {
    let Conversations { days, notes_written, searches, .. } = *counts;
    let failed =
        if counts.failed > 0 { format!(" ({} failed)", counts.failed) } else { String::new() };
    format!(
        "In {} over {days} days it wrote notes {}, and searched {}{failed}.",
        format::count(counts.turns, "turn"),
        times(notes_written),
        times(searches)
    )
}

pub fn next_step(check: &Check, invocation: &Invocation) -> String {
    let remedy = check.header.findings.iter().find(|finding| finding.remedy != NO_REMEDY);
    match (remedy, check.all_items().find(|item| !item.is_found())) {
        (Some(finding), _) => finding.remedy.clone(),
        (None, Some(miss)) => {
            let explain = invocation.of(&format!("explain {}", crate::host::quote(&miss.id)));
            format!("No remedy is proven for these misses. {explain} looks into one.")
        }
        _ if check.header.store.demo => {
            format!("{} does the same on your own memory.", Invocation::default().of("check"))
        }
        _ if check.all_items().next().is_none() && check.stale.is_empty() => {
            "Check again once the agent has written some notes.".to_owned()
        }
        _ if pairing::sources(check)[0] == Source::OwnWords => {
            format!("{} makes real questions, a harder test.", invocation.of("questions write"))
        }
        _ => format!("{} from cron tells you when that changes.", invocation.of("check --quiet")),
    }
}
