//! What `explain` says about one question.

use anyhow::Result;
use serde::Serialize;

use super::quote::{self, Quoted, Quoter};
use super::record::{Cause, Item};
use super::summary::Miss;
use super::{CheckInput, CheckOutcome, Checker, causes, findings};
use crate::passages;
use crate::privacy::{MemoryText, Redacted};
use crate::record::{NO_REMEDY, codes};
use crate::store::{Memory, Origin, Step, Target, Trace};
use crate::text::format;
use crate::view::Document;

const MOST_SHOWN: usize = 6;
const MOST_LIKELY: usize = 3;

/// Why the agent is, or is not, shown one question's answer.
#[derive(Serialize)]
pub struct WhyNot {
    #[serde(skip)]
    question: Redacted,
    pub found: bool,
    pub rank: Option<usize>,
    pub cause: Option<Cause>,
    pub also: Vec<Cause>,
    pub age_days: Option<u32>,
    pub indexed: bool,
    /// Null unless the question has a stale text.
    pub shows_stale: Option<bool>,
    /// The fault of the set-up that explains the miss.
    fault: Option<String>,
    #[serde(flatten)]
    miss: Miss,
    pub trace: Option<Trace>,
    /// The next step.
    pub remedy: String,
}

/// What the agent gets for a question whose answer the owner does not know either.
#[derive(Serialize)]
pub struct Unanswered {
    #[serde(skip)]
    question: Redacted,
    shown: Vec<Quoted>,
    likely_notes: Vec<Quoted>,
    #[serde(skip)]
    remarks: Vec<String>,
    remedy: String,
}

fn shown(document: &mut Document, results: &[Quoted], width: usize) {
    document.items("Shown    ", results.is_empty().then(|| "nothing".to_owned()));
    for (number, result) in (1..).zip(results).take(MOST_SHOWN) {
        let line = format!("{number}. {} {}", result.id, result.excerpt.as_str()).replace('`', "");
        document.item(
            if number == 1 { "Shown    " } else { "         " },
            format::fit(&line, width.saturating_sub(9)),
        );
    }
}

fn steps(steps: &[Step]) -> String {
    let step = |step: &Step| match step.rank {
        Some(rank) => format!("number {rank} {}", step.name),
        None => format!("not found {}", step.name),
    };
    steps.iter().map(step).collect::<Vec<_>>().join("; ")
}

impl WhyNot {
    /// Of a check of one question.
    pub fn of(outcome: &CheckOutcome, target: &mut dyn Target) -> Result<Self> {
        let (info, contents, item) =
            (target.info(), &outcome.input.contents, outcome.record.items.first());
        let asked = outcome.asked().next().expect("one question");
        let is_indexed = asked.question.is_searchable;
        let findings = findings::find(outcome, |code| target.remedy(code));
        let finding = findings.into_iter().find(|finding| !finding.queries.is_empty());
        let fault = finding.as_ref().filter(|finding| codes::is_of_set_up(&finding.code));
        let fault = fault.map(|fault| fault.message.clone());
        let remedy =
            match finding.map(|finding| finding.remedy).filter(|remedy| remedy != NO_REMEDY) {
                Some(remedy) => remedy,
                None if item.is_some_and(|item| !item.is_found()) => {
                    format!(
                        "{NO_REMEDY} {} shows how many answers share this cause.",
                        info.invocation.of("check")
                    )
                }
                None if info.has_real_turns => format!(
                    "If the agent still forgets this, it may not search at all. {} tests that.",
                    info.invocation.of("drill")
                ),
                None => format!("{} asks for many more answers.", info.invocation.of("check")),
            };
        Ok(Self {
            question: asked.question.query.text.redacted(),
            found: item.is_some_and(Item::is_found),
            rank: item.and_then(|item| item.rank),
            cause: item.and_then(Item::cause),
            also: item.iter().flat_map(|item| item.causes.iter().skip(1).copied()).collect(),
            age_days: item.and_then(|item| item.age_days),
            indexed: is_indexed,
            shows_stale: outcome.record.stale.first().map(|stale| stale.shown),
            fault,
            miss: Miss::of(&asked, contents, &mut Quoter::default()),
            trace: (is_indexed || !contents.is_listed)
                .then(|| causes::trace(target, asked.set, 0))
                .transpose()?,
            remedy,
        })
    }

    pub fn screen(&self, width: usize) -> String {
        let detail =
            self.miss.detail.as_ref().map(|detail| format!(" Here, {detail}.")).unwrap_or_default();
        let mut screen = Document::new(self.question.as_str());
        screen.paragraph(match (self.rank, self.cause) {
            (Some(rank), _) => format!("Found: the agent is shown the answer in result {rank}."),
            (None, Some(cause)) => format!("Not found. {}{detail}", cause.meaning()),
            (None, None) if self.found => "Found, but only in the agent's prompt, which groups and scheduled runs may not get.".to_owned(),
            (None, None) => "This question only asks whether a text is gone.".to_owned(),
        });
        screen.items("Fault: ", self.fault.clone());
        screen.items("Also: ", self.also.iter().map(|cause| cause.meaning().to_owned()));
        screen.paragraphs(self.shows_stale.map(|is_shown| match is_shown {
            true => "The stale text is shown ahead of any answer.".to_owned(),
            false => "The stale text is not shown ahead of an answer.".to_owned(),
        }));
        screen.gap();
        if let Some(note) = &self.miss.note {
            let age =
                self.age_days.map(|days| format!(", {} old", format::count(days as usize, "day")));
            let excerpt =
                format::fit(&note.excerpt.as_str().replace('`', ""), 2 * width.saturating_sub(12));
            screen.item("Written  ", format!("in {}{}", note.id, age.unwrap_or_default()));
            screen
                .item("         ", format!("\"{excerpt}\""))
                .item("Indexed  ", if self.indexed { "yes" } else { "no" });
        }
        let parts = self
            .trace
            .iter()
            .flat_map(|trace| [&trace.legs, &trace.stages])
            .filter(|part| !part.is_empty());
        for (marker, part) in ["Ranked   ", "Then     "].into_iter().zip(parts) {
            screen.item(marker, steps(part));
        }
        shown(&mut screen, &self.miss.shown, width);
        screen.gap().item("Next: ", &self.remedy).screen(width)
    }
}

impl Unanswered {
    /// `input` has the one question.
    pub fn of(checker: &Checker<'_>, target: &mut dyn Target, input: &CheckInput) -> Result<Self> {
        let (info, question) = (target.info(), &input.set.questions[0]);
        let lists = checker.ask(target, input, None)?;
        let notes = input.contents.notes.iter().filter(|note| note.memory.origin == Origin::Note);
        let notes: Vec<_> = notes
            .map(|note| passages::Note {
                path: note.memory.id.clone(),
                text: note.memory.text.clone(),
            })
            .collect();
        let likely = passages::likeliest(
            question.query.text.expose(),
            &notes,
            checker.resources,
            MOST_LIKELY,
        );
        // A secret's label may lie outside the passage, so each is quoted from its whole note.
        let mut quoter = Quoter::default();
        let quote = |(path, passage): (&str, MemoryText)| {
            let note: &Memory =
                &input.contents.notes.iter().find(|note| note.memory.id == path)?.memory;
            Some(quoter.passage(note, &passage, question))
        };
        let health = target.health(info.result_count())?;
        let faults = health.faults.into_iter().filter(|fault| codes::is_of_set_up(&fault.code));
        let keywords_only =
            health.notes.into_iter().filter(|caveat| caveat.code == "keywords-only");
        let command = info.invocation.of("explain \"QUESTION\" --expect \"WORDS\"");
        Ok(Self {
            question: question.query.text.redacted(),
            shown: Quoter::default().results(&lists[0].results[0], question),
            likely_notes: likely.into_iter().filter_map(quote).collect(),
            remarks: faults
                .map(|fault| fault.message)
                .chain(keywords_only.map(|caveat| caveat.message))
                .collect(),
            remedy: format!(
                "Copy a few words of the answer from its note. {command} then says why the agent misses it."
            ),
        })
    }

    pub fn screen(&self, width: usize) -> String {
        let mut screen = Document::new(self.question.as_str());
        screen.paragraph(format!(
            "If the agent searches for this, it gets {}.",
            match self.shown.len() {
                0 => "nothing".to_owned(),
                count => format::count(count, "result"),
            }
        ));
        if !self.shown.is_empty() {
            shown(screen.gap(), &self.shown, width);
        }
        quote::print(
            screen.gap().heading("The notes most likely to hold the answer"),
            &self.likely_notes,
        );
        screen
            .gap()
            .items("Note: ", self.remarks.clone())
            .item("Next: ", &self.remedy)
            .screen(width)
    }
}
