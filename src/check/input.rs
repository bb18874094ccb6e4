//! Which questions a check asks.

use std::collections::HashSet;

use anyhow::{Result, ensure};

use super::question_set::Question;
use super::record::Source;
use super::{Checker, QuestionSet, ResultLists, StoreContents, pairing};
use crate::questions::saved::SavedQuestions;
use crate::questions::{Query, TestSet};
use crate::record::Caveat;
use crate::store::Target;
use crate::text::format;

/// How many facts are asked, unless the owner says otherwise.
const FACTS: usize = 150;

/// The questions, ready to be asked.
pub struct CheckInput {
    pub contents: StoreContents,
    pub set: QuestionSet,
    /// Asked beside saved questions.
    pub own_words: Option<QuestionSet>,
    /// With own words, the id of every fact in the notes.
    pub facts: Option<HashSet<String>>,
    /// How many of the given questions have no answer to look for.
    left_out: usize,
}

impl Checker<'_> {
    /// Takes the test set's questions, or else the notes' own words and any saved questions.
    pub fn prepare(
        &self,
        target: &mut dyn Target,
        testset: Option<TestSet>,
        only_own_words: bool,
        most: Option<usize>,
    ) -> Result<CheckInput> {
        target.require_usable_index()?;
        let contents = StoreContents::read(target)?;
        let (source, mut queries) = match testset {
            Some(mut testset) => {
                contents.adopt_answers(&mut testset)?;
                self.resources.progress.status(&testset.reading());
                (Source::Testset, testset.queries)
            }
            None if only_own_words => (Source::OwnWords, Vec::new()),
            None => {
                (Source::Saved, SavedQuestions::of(&self.resources.home, self.place.name()).list()?)
            }
        };
        queries.truncate(most.unwrap_or(usize::MAX));
        ensure!(
            contents.is_listed || !queries.is_empty(),
            "this system cannot list its memories, so there are no facts to ask for; give questions with --testset"
        );
        let (mut own_words, mut facts) = (None, None);
        if source != Source::Testset && contents.is_listed {
            let all = contents.facts(&self.resources.home.key()?);
            own_words = Some(QuestionSet::new(
                Source::OwnWords,
                all.sample(most.unwrap_or(FACTS)),
                &contents,
            )?);
            facts = Some(all.all.into_iter().map(|fact| fact.id).collect());
        }
        if let Some(set) = own_words.take_if(|_| queries.is_empty()) {
            return Ok(CheckInput { contents, set, own_words, facts, left_out: 0 });
        }
        let given = format::count(queries.len(), "question");
        let input = CheckInput { own_words, facts, ..CheckInput::of(source, queries, contents)? };
        ensure!(
            input
                .set
                .questions
                .iter()
                .any(|question| question.has_answer() || question.has_stale()),
            "none of the {given} has an answer that can be looked for. Give each an `expect`: a few \
             words that stand in the note, as they stand there"
        );
        Ok(input)
    }
}

impl CheckInput {
    pub fn of(source: Source, queries: Vec<Query>, contents: StoreContents) -> Result<Self> {
        let given = queries.len();
        let set = QuestionSet::new(source, queries, &contents)?;
        Ok(Self {
            contents,
            left_out: given - set.questions.len(),
            set,
            own_words: None,
            facts: None,
        })
    }

    /// The same questions, for a store with other contents.
    pub fn on(&self, contents: StoreContents) -> Result<Self> {
        let again = |set: &QuestionSet| {
            let queries = set.questions.iter().map(|question| question.query.clone());
            QuestionSet::new(set.source, queries.collect(), &contents)
        };
        let (set, own_words) = (again(&self.set)?, self.own_words.as_ref().map(again).transpose()?);
        Ok(Self { contents, set, own_words, facts: None, left_out: self.left_out })
    }

    pub fn sets(&self) -> impl Iterator<Item = &QuestionSet> {
        [&self.set].into_iter().chain(&self.own_words)
    }

    pub fn leading_source(&self) -> Source {
        let answerable = |set: &QuestionSet| {
            set.questions.iter().filter(|question| question.has_answer()).count()
        };
        pairing::leading(
            self.set.source,
            answerable(&self.set),
            self.own_words.as_ref().map_or(0, answerable),
        )
    }

    /// `today` is what was shown for the first set.
    pub(super) fn caveats(&self, today: &ResultLists) -> Vec<Caveat> {
        let is_ambiguous = |question: &Question| {
            let names =
                question.notes.iter().map(|&note| self.contents.notes[note].memory.note_name());
            question.query.answers.is_none() && names.collect::<HashSet<_>>().len() > 1
        };
        let found = self.set.questions.iter().zip(&today.results);
        let mut ambiguous = found.filter(|(question, results)| {
            self.set.source != Source::OwnWords
                && is_ambiguous(question)
                && self.set.is_found(question, results)
        });
        let ambiguous = ambiguous.next().map(|(first, _)| {
            let (count, id) = (ambiguous.count() + 1, crate::privacy::redact_id(&first.query.id));
            let message = format!(
                "For {count} of those found ({id} is one) the answer stands in several notes, so the wrong one may have earned the credit."
            );
            Caveat::new(super::wording::AMBIGUOUS, message)
        });
        let left_out = (self.left_out > 0).then(|| {
            let questions = format::count(self.left_out, "question");
            Caveat::new("no-expect", format!("Left out: {questions} with no answer to look for."))
        });
        ambiguous.into_iter().chain(left_out).collect()
    }
}
