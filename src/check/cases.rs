//! What a reader is given for each of a check's questions.

use anyhow::Result;
use jiff::Timestamp;

use super::question_set::Question;
use super::record::Source;
use super::{CheckInput, ResultLists};
use crate::answers::{Case, dated};
use crate::metrics::answers::Rule;
use crate::privacy::{MemoryText, Redacted};
use crate::questions::{AnswerKind, Answerability, Gold};
use crate::record::Caveat;
use crate::store::Memory;
use crate::text::fold::fold;
use crate::text::phrases;
use crate::{exit, passages};

fn with_date(memory: &Memory, text: &MemoryText) -> Redacted {
    dated(memory.created.map(|created| created.strftime("%Y-%m-%d").to_string()).as_deref(), text)
}

/// A reader sees only redacted text, so it could never give an answer that redaction removes.
fn readable_answers(question: &Question) -> Vec<MemoryText> {
    let is_readable = |text: &&MemoryText| fold(text.redacted().as_str()) == fold(text.expose());
    question.query.expect.iter().filter(is_readable).cloned().collect()
}

impl CheckInput {
    /// Fails if no reader could be scored on these questions, and says which are left out.
    pub fn caveat_on_reading(&self) -> Result<Option<Caveat>> {
        if self.set.source == Source::OwnWords {
            return Err(exit::usage(
                "--answers needs real questions, since a fact in its own words is its own answer; \
                 pass --testset, or save some with `questions`",
            ));
        }
        let left_out = self
            .set
            .questions
            .iter()
            .filter(|question| question.has_answer() && readable_answers(question).is_empty())
            .count();
        let message = format!(
            "The reader is not asked {left_out} of them: they have no `expect`, or redaction removes it."
        );
        Ok((left_out > 0).then(|| Caveat::new("not-read", message)))
    }

    /// The item that holds the answer, with its heading and its context, from the newest note.
    fn ideal(&self, question: &Question, answers: &[MemoryText]) -> Option<Redacted> {
        let note = &self.contents.notes[*question.notes.first()?].memory;
        let holds =
            |text: &String| answers.iter().any(|answer| phrases::holds(text, answer.expose()));
        // Redacted as a whole, since a secret's label may lie outside the item.
        let whole = note.text.redacted();
        let with_context = |passage: passages::Passage<'_>| {
            [passage.headings, passage.lead_ins, vec![passage.text.to_owned()]].concat().join("\n")
        };
        let mut passages = passages::cut(note.text.expose()).into_iter().map(with_context);
        let passage =
            passages.find(holds).filter(|passage| passage.lines().all(|line| whole.keeps(line)));
        let passage =
            passage.unwrap_or_else(|| whole.excerpt(question.focus()).as_str().to_owned());
        Some(with_date(note, &MemoryText::new(passage)))
    }

    pub fn cases(&self, lists: &ResultLists) -> Vec<Case> {
        let prompt: Vec<Redacted> = self
            .contents
            .notes
            .iter()
            .filter_map(|note| Some(note.in_prompt.as_ref()?.redacted()))
            .collect();
        let today = Timestamp::now().strftime("%Y-%m-%d").to_string();
        let case = |(question, results): (&Question, &Vec<Memory>)| {
            let (texts, rule, kind) = match question.answerability == Answerability::Unanswerable {
                true => (vec![MemoryText::default()], Rule::Declines, AnswerKind::None),
                false if question.has_stale() => {
                    (readable_answers(question), Rule::Contains, AnswerKind::Update)
                }
                false => (readable_answers(question), Rule::Contains, AnswerKind::Fact),
            };
            texts.first()?;
            let found = results
                .iter()
                .map(|memory| (memory, self.set.own_text(memory, memory.shown())))
                .filter(|(_, text)| !text.trim().is_empty())
                .map(|(memory, text)| with_date(memory, &MemoryText::new(text)));
            let (shown, ideal) = (
                prompt.iter().cloned().chain(found).collect(),
                Vec::from_iter(self.ideal(question, &texts)),
            );
            let gold = Gold { texts, rule, kind, asked_on: Some(today.clone()) };
            Some(Case::new(
                &question.query,
                gold,
                shown,
                ideal,
                self.set.is_found(question, results),
            ))
        };
        self.set.questions.iter().zip(&lists.results).filter_map(case).collect()
    }
}
