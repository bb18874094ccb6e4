//! Finds the cause of each miss by experiment: it changes one thing, and sees if the memory comes back.

use std::collections::{BTreeSet, HashSet};

use anyhow::Result;

use super::question_set::{QuestionSet, ResultLists};
use super::record::Cause;
use super::store_contents::StoreContents;
use crate::record::{Part, Role};
use crate::store::{ArmSearch, Memory, Origin, ScratchSpec, Step, Target, Trace};
use crate::text::{format, words};

/// Up to this many results would be reasonable to give an agent.
const REASONABLE: usize = 20;
/// How far down a list is looked, for a memory's rank or past what crowds it.
const DEEP: usize = 100;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Displacer {
    Pieces,
    Summaries,
    Reports,
    Conversations,
    Benchmark,
}

impl Displacer {
    pub fn of(memory: &Memory, exam: &QuestionSet) -> Option<Self> {
        match memory.origin {
            _ if !exam.counts(memory) => Some(Self::Benchmark),
            Origin::Piece => Some(Self::Pieces),
            Origin::Summary => Some(Self::Summaries),
            Origin::Report => Some(Self::Reports),
            Origin::Conversation => Some(Self::Conversations),
            Origin::Note => None,
        }
    }

    pub fn words(self) -> &'static str {
        [
            "copies of other notes",
            "summaries",
            "consolidation reports",
            "conversations",
            "benchmark files",
        ][self as usize]
    }
}

#[derive(Clone, Default)]
pub struct Diagnosis {
    /// Every cause that holds, in the order of [`Cause`]. None for a question that was found.
    pub causes: Vec<Cause>,
    /// What the first comes down to.
    pub detail: Option<String>,
    pub crowds: BTreeSet<Displacer>,
}

pub struct Experiments {
    pub diagnoses: Vec<Diagnosis>,
    /// For each question, whether it is found with decay off, if the system has decay.
    pub ageless: Option<Vec<bool>>,
    pub mismatched_vectors: usize,
}

struct Diagnoser<'a> {
    exam: &'a QuestionSet,
    k: usize,
    diagnoses: Vec<Diagnosis>,
    /// The misses whose memory is indexed and did not come back.
    open: Vec<bool>,
}

impl Diagnoser<'_> {
    fn blame(&mut self, number: usize, cause: Cause, detail: Option<String>) {
        let diagnosis = &mut self.diagnoses[number];
        if diagnosis.causes.iter().all(|&other| cause < other) {
            diagnosis.detail = detail;
        }
        diagnosis.causes.push(cause);
        diagnosis.causes.sort();
    }

    /// Gives `cause` to each open miss whose memory comes back in `sitting`.
    fn blame_if_back(
        &mut self,
        sitting: &ResultLists,
        cause: Cause,
        detail: impl Fn(usize, usize) -> Option<String>,
    ) {
        for (number, question) in self.exam.questions.iter().enumerate() {
            if let Some(rank) = self
                .exam
                .comes_back(question, &sitting.results[number])
                .filter(|_| self.open[number])
            {
                self.blame(number, cause, detail(number, rank));
            }
        }
    }

    fn search(&self, target: &mut dyn Target, arm: usize, k: usize) -> Result<ResultLists> {
        self.exam.sit(target, &ArmSearch { arm, k, without: &[] }, |number| self.open[number])
    }

    fn without_crowds(
        &mut self,
        target: &mut dyn Target,
        library: &StoreContents,
        today: &ResultLists,
    ) -> Result<()> {
        let exam = self.exam;
        let crowds: Vec<BTreeSet<Displacer>> = today
            .results
            .iter()
            .map(|results| {
                results.iter().filter_map(|memory| Displacer::of(memory, exam)).collect()
            })
            .collect();
        let others =
            library.memories().into_iter().filter(|memory| Displacer::of(memory, exam).is_some());
        let without = Vec::from_iter(
            others.filter_map(|memory| memory.path.clone()).collect::<BTreeSet<_>>(),
        );
        let search = ArmSearch { arm: 0, k: DEEP.max(self.k), without: &without };
        let mut sitting =
            exam.sit(target, &search, |number| self.open[number] && !crowds[number].is_empty())?;
        for results in &mut sitting.results {
            results.retain(|memory| Displacer::of(memory, exam).is_none());
            results.truncate(self.k);
        }
        let named = |number: usize| {
            format::list(
                &crowds[number].iter().map(|crowd| crowd.words()).collect::<Vec<_>>(),
                "and",
            )
        };
        self.blame_if_back(&sitting, Cause::CrowdedOut, |number, _| {
            Some(format!("its place went to {}", named(number)))
        });
        for (diagnosis, crowds) in self.diagnoses.iter_mut().zip(&crowds) {
            diagnosis
                .crowds
                .extend(crowds.iter().filter(|_| diagnosis.causes.contains(&Cause::CrowdedOut)));
        }
        Ok(())
    }

    /// It builds a scratch store, so it comes after everything else that asks the real one.
    fn with_another_tokenizer(&mut self, target: &mut dyn Target) -> Result<()> {
        let exam = self.exam;
        let is_asked = |number: usize| {
            self.open[number]
                && exam.questions[number].query.text.expose().contains(words::is_unsegmented)
        };
        let Some(system) = target.adjustable().filter(|_| (0..self.open.len()).any(is_asked))
        else {
            return Ok(());
        };
        if let Some(variant) = system.suggestions(Cause::KeywordTokenizer)?.pop() {
            let mut fork = target.fork(&ScratchSpec {
                keep: true,
                settings: Some(&variant.settings),
                ..ScratchSpec::default()
            })?;
            let sitting =
                exam.sit(&mut *fork, &ArmSearch { arm: 0, k: self.k, without: &[] }, is_asked)?;
            self.blame_if_back(&sitting, Cause::KeywordTokenizer, |_, _| None);
        }
        Ok(())
    }
}

/// A memory's rank in each leg: by the system's own account, or else from its one-leg arms.
pub fn trace(target: &mut dyn Target, exam: &QuestionSet, number: usize) -> Result<Trace> {
    let question = &exam.questions[number];
    if let Some(trace) = target.trace(question.query.text.expose(), &question.ids)? {
        return Ok(trace);
    }
    let (arms, mut trace) = (target.info().arms, Trace::default());
    let roles = [
        ("by meaning", Role::Only(Part::Vectors)),
        ("by keywords", Role::Only(Part::Keywords)),
        ("as configured", Role::Configured),
    ];
    for (name, role, arm) in
        roles.into_iter().filter_map(|(name, role)| Some((name, role, role.among(&arms)?)))
    {
        let results = exam
            .sit(target, &ArmSearch { arm, k: DEEP, without: &[] }, |other| other == number)?
            .results
            .swap_remove(number);
        let rank = exam.comes_back(question, &results);
        let steps = if role == Role::Configured { &mut trace.stages } else { &mut trace.legs };
        steps.push(Step { name, rank, score: rank.and_then(|rank| results[rank - 1].score) });
    }
    Ok(trace)
}

fn ranks(trace: &Trace) -> String {
    let steps = if trace.legs.is_empty() { &trace.stages } else { &trace.legs };
    let rank = |step: &Step| {
        step.rank.map_or(format!("not found {}", step.name), |rank| {
            format!("number {rank} {}", step.name)
        })
    };
    format!("it is {}", format::list(&steps.iter().map(rank).collect::<Vec<_>>(), "and"))
}

/// With `sample_vectors`, two stored vectors are tested even if none looks wrong.
pub fn find(
    target: &mut dyn Target,
    exam: &QuestionSet,
    library: &StoreContents,
    today: &ResultLists,
    is_asked: &[bool],
    sample_vectors: bool,
) -> Result<Experiments> {
    let (info, count) = (target.info(), exam.questions.len());
    let k = super::question_set::result_count(target);
    let mut lab = Diagnoser {
        exam,
        k,
        diagnoses: vec![Diagnosis::default(); count],
        open: vec![false; count],
    };
    let misfits = mismatched_vectors(target, exam, sample_vectors)?;
    for (number, (question, results)) in exam.questions.iter().zip(&today.results).enumerate() {
        if !question.has_answer() || exam.is_found(question, results) {
            continue;
        }
        let back = exam.comes_back(question, results);
        if library.is_listed && question.ids.is_empty() {
            match question.notes.first().map(|&note| &library.notes[note].gap) {
                None => lab.blame(number, Cause::NotInNotes, None),
                Some(gap) => lab.blame(
                    number,
                    Cause::NotIndexed,
                    gap.as_ref().map(|gap| gap.why().to_owned()),
                ),
            }
            continue;
        }
        if question.ids.iter().any(|id| misfits.contains(id)) {
            lab.blame(number, Cause::VectorsMismatch, None);
        }
        match back {
            Some(rank) => {
                lab.blame(number, Cause::CutOff, Some(format!("the note was result {rank}")))
            }
            None => lab.open[number] = true,
        }
    }

    let mut ageless = None;
    if let Some(arm) = Role::Without(Part::Decay).among(&info.arms) {
        let sitting =
            exam.sit(target, &ArmSearch { arm, k, without: &[] }, |number| is_asked[number])?;
        lab.blame_if_back(&sitting, Cause::RecencyDecay, |_, rank| {
            Some(format!("with decay off it is result {rank}"))
        });
        ageless = Some(
            exam.questions
                .iter()
                .zip(&sitting.results)
                .map(|(question, results)| exam.is_found(question, results))
                .collect(),
        );
    }
    if let Some(arm) = Role::Without(Part::Threshold).among(&info.arms) {
        let sitting = lab.search(target, arm, k)?;
        lab.blame_if_back(&sitting, Cause::ScoreThreshold, |_, rank| {
            Some(format!("with no minimum it is result {rank}"))
        });
    }
    // A system that selects a set has no count of results to raise.
    if !info.returns_set {
        lab.without_crowds(target, library, today)?;
        if k < REASONABLE {
            let sitting = lab.search(target, 0, REASONABLE)?;
            lab.blame_if_back(&sitting, Cause::TooFewResults, |_, rank| {
                Some(format!("it is result {rank}, and the agent gets {k}"))
            });
        }
    }
    let mut legs = Vec::new();
    for number in
        (0..count).filter(|&number| lab.open[number] && lab.diagnoses[number].causes.is_empty())
    {
        legs.push((number, ranks(&trace(target, exam, number)?)));
    }
    lab.with_another_tokenizer(target)?;
    for (number, detail) in legs {
        if lab.diagnoses[number].causes.is_empty() {
            lab.blame(number, Cause::RankedLow, Some(detail));
        }
    }
    Ok(Experiments { diagnoses: lab.diagnoses, ageless, mismatched_vectors: misfits.len() })
}

/// If one vector does not fit, then all that hold an answer are tested.
fn mismatched_vectors(
    target: &mut dyn Target,
    exam: &QuestionSet,
    sample_vectors: bool,
) -> Result<HashSet<String>> {
    const MOST_PER_QUESTION: usize = 3;
    let holders = exam.questions.iter().flat_map(|question| {
        question
            .ids
            .iter()
            .take(MOST_PER_QUESTION)
            .map(|id| (Some(question.query.text.expose()), id.as_str()))
    });
    let mut suspects: Vec<_> = holders.collect();
    let all: Vec<_> = suspects.iter().map(|&(_, id)| (None, id)).collect();
    suspects.extend([all.first(), all.last()].into_iter().flatten().filter(|_| sample_vectors));
    let mut misfits = target.mismatched_vectors(&suspects)?;
    if !misfits.is_empty() {
        misfits.extend(target.mismatched_vectors(&all)?);
    }
    Ok(misfits.into_iter().collect())
}
