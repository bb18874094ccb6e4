//! Asks a variant's scratch store the questions.

use std::collections::HashSet;

use anyhow::Result;

use super::candidates::Candidate;
use super::choice::shift;
use super::{Measured, Outdated, Tried};
use crate::check::record::Source;
use crate::check::{QuestionSet, ResultLists, StoreContents, result_count};
use crate::questions::{Planted, Query, probes};
use crate::record::Share;
use crate::store::{ArmSearch, ScratchSpec, Target};

pub struct VariantRunner<'a> {
    pub target: &'a mut dyn Target,
    pub library: &'a StoreContents,
    pub exam: &'a QuestionSet,
    /// For a store whose own questions have no stale text.
    pub probes: Option<QuestionSet>,
}

impl VariantRunner<'_> {
    /// Also gives the size of the scratch index.
    pub fn sit(
        &mut self,
        exam: &QuestionSet,
        changes: &ScratchSpec<'_>,
    ) -> Result<(ResultLists, usize)> {
        let mut fork = self.target.fork(changes)?;
        let (mut indexed, mut size) = (HashSet::new(), 0);
        fork.corpus(&mut |memory| {
            size += 1;
            indexed.insert(memory.note_name().to_owned());
        })?;
        // A fact of a note that is not indexed here either has no leave to go to the provider.
        let is_indexed =
            |&note: &usize| indexed.contains(self.library.notes[note].memory.note_name());
        let is_asked = |number: usize| {
            exam.source != Source::OwnWords || exam.questions[number].notes.iter().any(is_indexed)
        };
        let search = ArmSearch { arm: 0, k: result_count(&*fork), without: &[] };
        Ok((exam.sit(&mut *fork, &search, is_asked)?, size))
    }

    fn outdated(exam: &QuestionSet, sitting: &ResultLists, from: &'static str) -> Option<Outdated> {
        let replaced = exam
            .questions
            .iter()
            .zip(&sitting.results)
            .filter(|(question, _)| question.has_stale() && question.has_answer());
        let first = replaced.map(|(question, results)| exam.shows_stale(question, results));
        Some(Outdated { share: Share::of(first).if_any()?, from })
    }

    pub fn measured(
        &mut self,
        sitting: &ResultLists,
        index_size: usize,
        with_probes: Option<&ScratchSpec<'_>>,
    ) -> Result<Measured> {
        let mut outdated_first = Self::outdated(self.exam, sitting, "questions");
        if let Some((changes, probes)) =
            with_probes.and_then(|changes| Some((changes, self.probes.take()?)))
        {
            outdated_first = Self::outdated(&probes, &self.sit(&probes, changes)?.0, "probes");
            self.probes = Some(probes);
        }
        let verdicts = self.exam.verdicts(sitting);
        Ok(Measured {
            found: Share::of(verdicts.clone()),
            shown_chars: sitting.shown_chars(),
            index_size,
            outdated_first,
            answers: None,
            verdicts,
        })
    }

    pub fn attempt(
        &mut self,
        candidate: &Candidate,
        today: &Measured,
    ) -> Result<(Tried, ResultLists)> {
        let (sitting, size) = self.sit(self.exam, &candidate.changes(false))?;
        let measured = self.measured(&sitting, size, Some(&candidate.changes(true)))?;
        let tried = Tried {
            name: candidate.variant.name(),
            shift: shift(today, &measured),
            measured,
            files: candidate.files[0]
                .iter()
                .filter(|file| file.text.is_some() && file.path.ends_with(".md"))
                .count(),
            texts_to_embed: candidate.outlay.texts,
            answers_paired: None,
            variant: candidate.variant.clone(),
        };
        Ok((tried, sitting))
    }
}

/// The probes in which a fact is replaced, as questions, and the dated notes that they need.
pub fn dated_probes() -> (Vec<Query>, Vec<Planted>) {
    let (mut queries, mut planted) = probes::load();
    let mut needed = HashSet::new();
    queries.retain_mut(|query| {
        let answers = query.answers.take().unwrap_or_default();
        for memory in planted.iter().filter(|_| !answers.traps.is_empty()) {
            let texts = match answers.traps.contains(&memory.id) {
                true => &mut query.stale,
                false if answers.grade(&memory.id).is_some() => &mut query.expect,
                false => continue,
            };
            texts.push(memory.text.clone());
            needed.insert(memory.id.clone());
        }
        !query.stale.is_empty()
    });
    planted.retain(|memory| needed.contains(&memory.id));
    (queries, planted)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_dated_probe_has_an_answer_and_an_older_fact() {
        let (queries, planted) = dated_probes();
        assert!(queries.iter().all(|query| (query.expect.len(), query.stale.len()) == (1, 1)));
        assert_eq!((queries.len(), planted.len()), (12, 24));
    }
}
