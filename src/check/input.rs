//! Which questions a check asks.

use std::collections::HashSet;

use anyhow::{Result, ensure};

use super::question_set::Question;
use super::record::Source;
use super::{Checker, QuestionSet, ResultLists, StoreContents, pairing};
use crate::host;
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
    /// How many of those give an answer that stands in no note.
    pub unmatched: usize,
    /// A line for each list of saved questions that a move of the notes may have left behind.
    pub stranded: Vec<String>,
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
        let saved = SavedQuestions::of(&self.resources.home, self.place.name());
        let mut unmatched = 0;
        let (source, mut queries) = match testset {
            Some(mut testset) => {
                contents.adopt_answers(&mut testset)?;
                self.resources.progress.status(&testset.reading());
                let is_left_out = |&&at: &&usize| {
                    at < most.unwrap_or(usize::MAX) && testset.queries[at].needs_judge()
                };
                unmatched = testset.columns.unmatched.iter().filter(is_left_out).count();
                (Source::Testset, testset.queries)
            }
            None if only_own_words => (Source::OwnWords, Vec::new()),
            None => (Source::Saved, saved.list()?),
        };
        let is_unsaved = source == Source::Saved && queries.is_empty();
        let stranded =
            if is_unsaved { self.stranded(&saved, target, &contents)? } else { Vec::new() };
        stranded.iter().for_each(|line| self.resources.progress.warn(line));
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
            return Ok(CheckInput {
                contents,
                set,
                own_words,
                facts,
                left_out: 0,
                unmatched,
                stranded,
            });
        }
        let given = format::count(queries.len(), "question");
        let input = CheckInput {
            own_words,
            facts,
            unmatched,
            ..CheckInput::of(source, queries, contents)?
        };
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

    /// Questions are saved under the store's path, so moving the notes leaves them behind.
    fn stranded(
        &self,
        saved: &SavedQuestions,
        target: &dyn Target,
        contents: &StoreContents,
    ) -> Result<Vec<String>> {
        let mut lines = Vec::new();
        for (file, queries) in saved.of_other_stores(&self.resources.home) {
            let questions = QuestionSet::new(Source::Saved, queries, contents)?.questions;
            let answered = questions.iter().filter(|question| !question.notes.is_empty()).count();
            if answered > 0 && answered * 2 >= questions.len() {
                let import = format!("questions import {}", host::quote(&file.to_string_lossy()));
                lines.push(format!(
                    "{} saved for a store in another place would fit these notes. If the notes have \
                     moved, run {}",
                    format::count(questions.len(), "question"),
                    target.info().invocation.of(&import)
                ));
            }
        }
        Ok(lines)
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
            unmatched: 0,
            stranded: Vec::new(),
        })
    }

    /// The same questions, for a store with other contents.
    pub fn on(&self, contents: StoreContents) -> Result<Self> {
        let again = |set: &QuestionSet| {
            let queries = set.questions.iter().map(|question| question.query.clone());
            QuestionSet::new(set.source, queries.collect(), &contents)
        };
        let (set, own_words) = (again(&self.set)?, self.own_words.as_ref().map(again).transpose()?);
        Ok(Self { contents, set, own_words, facts: None, stranded: Vec::new(), ..*self })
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
            let unmatched = (self.unmatched > 0).then(|| {
                format!(" Of those, {} give one that no note holds in those words.", self.unmatched)
            });
            let unmatched = unmatched.unwrap_or_default();
            Caveat::new(
                "no-expect",
                format!("Left out: {questions} with no answer to look for.{unmatched}"),
            )
        });
        ambiguous.into_iter().chain(left_out).collect()
    }
}
