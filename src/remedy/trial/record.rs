//! The result of a `try`. This is what `try --json` prints.

use serde::Serialize;

use crate::check::question_set::Question;
use crate::check::quote::Quoted;
use crate::check::record::Source;
use crate::check::{QuestionSet, ResultLists};
use crate::privacy::Redacted;
use crate::record::answers::{AnswersSummary, PairedAnswers};
use crate::record::{Caveat, PairedChange, Share};
use crate::remedy::Variant;
use crate::store::Memory;

#[derive(Serialize)]
pub struct Trial {
    pub agent: Option<String>,
    pub source: Source,
    pub questions: usize,
    pub baseline: Measured,
    pub variants: Vec<Tried>,
    pub recommended: Option<String>,
    /// Why the variant with most answers is not recommended, if it is not.
    pub best_lost: Option<String>,
    /// What the owner gives up by the variant in focus: the recommended one, or else the best.
    pub price: Vec<&'static str>,
    /// That variant on the questions that did not decide: own words, or a few saved ones.
    pub own_words: Option<Beside>,
    pub saved: Option<Beside>,
    #[serde(rename = "notes")]
    pub caveats: Vec<Caveat>,
}

#[derive(Serialize)]
pub struct Measured {
    pub found: Share,
    pub shown_chars: f64,
    /// How many memories the index holds.
    pub index_size: usize,
    /// Both are null if replaced facts were not measured.
    pub replaced: Option<Replaced>,
    pub outdated_first: Option<OutdatedFirst>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub answers: Option<AnswersSummary>,
    #[serde(skip)]
    pub(super) verdicts: Vec<bool>,
}

/// For the other questions, neither fact is shown.
#[derive(Clone, Copy, Serialize)]
pub struct Replaced {
    pub questions: usize,
    pub current_first: usize,
    /// The outdated fact comes first, or alone.
    pub outdated: usize,
}

#[derive(Clone, Copy, Serialize)]
pub struct OutdatedFirst {
    pub count: usize,
    pub of: usize,
    /// `questions` with a stale text, or else fictional `probes`.
    pub from: &'static str,
}

#[derive(Serialize)]
pub struct Tried {
    pub name: String,
    #[serde(flatten)]
    pub measured: Measured,
    /// Against today or, where the index is stale, against the row `reindex`.
    #[serde(flatten)]
    pub change: PairedChange,
    pub files: usize,
    pub texts_to_embed: usize,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub answers_paired: Option<PairedAnswers>,
    #[serde(skip)]
    pub does_harm: bool,
    #[serde(skip)]
    pub variant: Variant,
    #[serde(skip)]
    pub moved: Vec<Moved>,
}

/// An answer that a variant gains or loses.
pub struct Moved {
    pub is_gained: bool,
    pub question: Redacted,
    pub before: Vec<Quoted>,
    pub after: Vec<Quoted>,
}

#[derive(Serialize)]
pub struct Beside {
    pub questions: usize,
    pub baseline: Share,
    pub variant: String,
    pub found: Share,
}

impl Measured {
    pub(super) fn new(verdicts: Vec<bool>, shown_chars: f64, index_size: usize) -> Self {
        let found = Share::of(verdicts.clone());
        Self {
            found,
            shown_chars,
            index_size,
            replaced: None,
            outdated_first: None,
            answers: None,
            verdicts,
        }
    }

    pub(super) fn count_replaced(
        &mut self,
        set: &QuestionSet,
        lists: &ResultLists,
        from: &'static str,
    ) {
        let all = set.questions.iter().zip(&lists.results);
        let replaced: Vec<_> =
            all.filter(|(question, _)| question.has_stale() && question.has_answer()).collect();
        let outdated = replaced
            .iter()
            .filter(|(question, results)| set.shows_stale(question, results))
            .count();
        let is_current = |(question, results): &&(&Question, &Vec<Memory>)| {
            set.is_found(question, results) && !set.shows_stale(question, results)
        };
        if !replaced.is_empty() {
            let (questions, current_first) =
                (replaced.len(), replaced.iter().filter(is_current).count());
            self.replaced = Some(Replaced { questions, current_first, outdated });
            self.outdated_first = Some(OutdatedFirst { count: outdated, of: questions, from });
        }
    }
}

impl Tried {
    pub(super) fn new(variant: Variant, measured: Measured, against: &Measured) -> Self {
        let with = variant.with.iter().flat_map(walkdir::WalkDir::new).flatten();
        Self {
            name: variant.name(),
            change: PairedChange::of(
                against.verdicts.iter().copied().zip(measured.verdicts.iter().copied()),
            ),
            measured,
            files: with
                .filter(|entry| entry.path().extension().is_some_and(|end| end == "md"))
                .count(),
            texts_to_embed: 0,
            answers_paired: None,
            does_harm: false,
            variant,
            moved: Vec::new(),
        }
    }
}
