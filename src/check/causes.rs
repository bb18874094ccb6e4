//! Finds the cause of each miss by experiment: it changes one thing, and sees if the memory comes back.

use std::collections::BTreeSet;

use anyhow::Result;

use super::question_set::{Question, QuestionSet, ResultLists};
use super::record::Cause;
use super::store_contents::StoreContents;
use crate::record::{Part, Role};
use crate::store::{ArmSearch, BY_KEYWORDS, BY_MEANING, Memory, Origin, Step, Target, Trace};
use crate::text::format;

/// Up to this many results would be reasonable to give an agent.
const REASONABLE: usize = 20;
/// How far down a list is looked, for a memory's rank or past what crowds it.
const DEEP: usize = 100;
/// A memory whose vector is further than this from its question's may have one of another model.
const SUSPECT_COSINE: f64 = 0.15;
/// In a real turn, testing a vector costs a search, so only so many suspects are tested while none has failed.
const SAMPLED_SUSPECTS: usize = 8;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Displacer {
    Pieces,
    Summaries,
    Reports,
    Conversations,
    Benchmark,
}

impl Displacer {
    pub fn of(memory: &Memory, set: &QuestionSet) -> Option<Self> {
        match memory.origin {
            _ if !set.counts(memory) => Some(Self::Benchmark),
            Origin::Piece => Some(Self::Pieces),
            Origin::Summary => Some(Self::Summaries),
            Origin::Report => Some(Self::Reports),
            Origin::Conversation => Some(Self::Conversations),
            Origin::Note | Origin::Instructions => None,
        }
    }

    pub fn words(self) -> &'static str {
        [
            "an earlier release's pieces",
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
    /// The code of the fault of the set-up that explains the miss.
    pub fault: Option<&'static str>,
    pub is_found_ageless: Option<bool>,
}

pub struct Experiments {
    pub diagnoses: Vec<Diagnosis>,
    pub has_mismatched_vectors: bool,
}

struct Diagnoser<'a> {
    target: &'a mut dyn Target,
    set: &'a QuestionSet,
    contents: &'a StoreContents,
    today: &'a ResultLists,
    k: usize,
    diagnoses: Vec<Diagnosis>,
    /// The numbers of the misses whose memory is indexed and did not come back.
    open: Vec<usize>,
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

    /// Settles the misses that need no experiment, and opens the rest.
    fn sort_out(&mut self, number: usize, question: &Question) {
        let notes = question.notes.iter().map(|&note| &self.contents.notes[note]);
        self.diagnoses[number].fault = notes.clone().find_map(|note| note.withheld_by);
        let (newest, is_withheld) = (notes.clone().next(), self.diagnoses[number].fault.is_some());
        if is_withheld {
            self.blame(number, Cause::SetUp, None);
        }
        if self.contents.is_listed && !question.is_searchable {
            match newest {
                _ if is_withheld => {}
                None => self.blame(number, Cause::NotInNotes, None),
                Some(note) => self.blame(
                    number,
                    Cause::NotIndexed,
                    note.gap.as_ref().map(|gap| gap.why().to_owned()),
                ),
            }
            return;
        }
        match self.set.comes_back(question, &self.today.results[number]) {
            Some(rank) => {
                self.blame(number, Cause::CutOff, Some(format!("the note was result {rank}")))
            }
            None if question.is_asked => self.open.push(number),
            None => self.blame(
                number,
                Cause::NotIndexed,
                Some("the embedding provider has not had its text".to_owned()),
            ),
        }
    }

    /// Gives `cause` to each of the misses whose memory comes back in its list.
    fn blame_if_back(
        &mut self,
        lists: &[(usize, Vec<Memory>)],
        cause: Cause,
        detail: impl Fn(usize) -> String,
    ) {
        for (number, results) in lists {
            if let Some(rank) = self.set.comes_back(&self.set.questions[*number], results) {
                self.blame(*number, cause, Some(detail(rank)));
            }
        }
    }

    fn search(&mut self, arm: usize, k: usize) -> Result<Vec<(usize, Vec<Memory>)>> {
        self.set.search(self.target, &ArmSearch { arm, k, without: &[] }, &self.open)
    }

    fn without_crowds(&mut self) -> Result<()> {
        let (set, today) = (self.set, self.today);
        let crowds = |number: usize| -> BTreeSet<_> {
            today.results[number].iter().filter_map(|memory| Displacer::of(memory, set)).collect()
        };
        let crowded: Vec<_> =
            self.open.iter().copied().filter(|&number| !crowds(number).is_empty()).collect();
        let others = self
            .contents
            .memories()
            .into_iter()
            .filter(|memory| Displacer::of(memory, set).is_some());
        let without = Vec::from_iter(
            others.filter_map(|memory| memory.path.clone()).collect::<BTreeSet<_>>(),
        );
        let search = ArmSearch { arm: 0, k: DEEP.max(self.k), without: &without };
        for (number, mut results) in set.search(self.target, &search, &crowded)? {
            results.retain(|memory| Displacer::of(memory, set).is_none());
            results.truncate(self.k);
            if set.comes_back(&set.questions[number], &results).is_some() {
                let names: Vec<_> = crowds(number).into_iter().map(Displacer::words).collect();
                self.blame(
                    number,
                    Cause::CrowdedOut,
                    Some(format!("its place went to {}", format::list(&names, "and"))),
                );
                self.diagnoses[number].crowds = crowds(number);
            }
        }
        Ok(())
    }

    /// Tests a sample of the suspects' vectors, and all of them if one does not fit.
    fn test_vectors(&mut self, suspects: &[usize], with_others: bool) -> Result<bool> {
        let questions = &self.set.questions;
        let holders = |number: &usize| questions[*number].ids.iter().take(3).map(String::as_str);
        let most = if self.target.info().has_real_turns { SAMPLED_SUSPECTS } else { usize::MAX };
        let sample = suspects.iter().step_by(suspects.len().div_ceil(most).max(1));
        let mut others =
            questions.iter().filter(|_| with_others).filter_map(|question| question.ids.first());
        let others = [others.next(), others.next_back()].into_iter().flatten().map(String::as_str);
        let sample: Vec<_> =
            sample.filter_map(|number| holders(number).next()).chain(others).collect();
        if self.target.mismatched_vectors(&sample)?.is_empty() {
            return Ok(false);
        }
        let misses: Vec<_> = (0..questions.len())
            .filter(|&number| {
                self.open.contains(&number) || !self.diagnoses[number].causes.is_empty()
            })
            .collect();
        let mismatched =
            self.target.mismatched_vectors(&misses.iter().flat_map(holders).collect::<Vec<_>>())?;
        for number in misses {
            if questions[number].ids.iter().any(|id| mismatched.contains(id)) {
                self.blame(number, Cause::VectorsMismatch, None);
            }
        }
        Ok(true)
    }
}

/// A memory's rank in each leg: by the system's own account, or else from its one-leg arms.
pub fn trace(target: &mut dyn Target, set: &QuestionSet, number: usize) -> Result<Trace> {
    let question = &set.questions[number];
    if let Some(trace) = target.trace(question.query.text.expose(), &question.ids)? {
        return Ok(trace);
    }
    let (arms, mut trace) = (target.info().arms, Trace::default());
    let roles = [
        (BY_MEANING, Role::Only(Part::Vectors)),
        (BY_KEYWORDS, Role::Only(Part::Keywords)),
        ("as configured", Role::Configured),
    ];
    for (name, role, arm) in
        roles.into_iter().filter_map(|(name, role)| Some((name, role, role.among(&arms)?)))
    {
        let (_, results) = set
            .search(target, &ArmSearch { arm, k: DEEP, without: &[] }, &[number])?
            .pop()
            .unwrap_or_default();
        let rank = set.comes_back(question, &results);
        let steps = if role == Role::Configured { &mut trace.stages } else { &mut trace.legs };
        steps.push(Step { name, rank, score: rank.and_then(|rank| results[rank - 1].score) });
    }
    Ok(trace)
}

/// Why a memory ranks low, as far as its trace and today's results tell.
fn why_low(trace: &Trace, results: &[Memory]) -> Option<String> {
    let rank_in = |name: &str| trace.legs.iter().find(|leg| leg.name == name).map(|leg| leg.rank);
    let from_prompt_file =
        results.iter().filter(|memory| memory.note_name() == "MEMORY.md").count();
    let rank = |step: &Step| {
        step.rank.map_or(format!("not found {}", step.name), |rank| {
            format!("number {rank} {}", step.name)
        })
    };
    Some(match (rank_in(BY_MEANING), rank_in(BY_KEYWORDS)) {
        (None, Some(None)) => {
            "no word of the question stands in the note, and this search goes by words only"
                .to_owned()
        }
        _ if from_prompt_file * 2 > results.len() => {
            "items of MEMORY.md, which never fade, took most of the places".to_owned()
        }
        (Some(Some(4..) | None), Some(Some(1))) => {
            "it is number 1 by keywords, but a small part of a chunk about other things".to_owned()
        }
        _ => {
            let steps = if trace.legs.is_empty() { &trace.stages } else { &trace.legs };
            steps.first()?;
            format!("it is {}", format::list(&steps.iter().map(rank).collect::<Vec<_>>(), "and"))
        }
    })
}

/// With `sample_vectors`, two stored vectors are tested even if none looks wrong.
pub fn find(
    target: &mut dyn Target,
    set: &QuestionSet,
    contents: &StoreContents,
    today: &ResultLists,
    sample_vectors: bool,
) -> Result<Experiments> {
    let (info, diagnoses) = (target.info(), vec![Diagnosis::default(); set.questions.len()]);
    let k = info.result_count();
    let mut diagnoser = Diagnoser { target, set, contents, today, k, diagnoses, open: Vec::new() };
    for (number, question) in set.questions.iter().enumerate() {
        if question.has_answer() && !set.is_found(question, &today.results[number]) {
            diagnoser.sort_out(number, question);
        }
    }
    if let Some(arm) = Role::Without(Part::Decay).among(&info.arms) {
        let lists = diagnoser.search(arm, k)?;
        diagnoser.blame_if_back(&lists, Cause::RecencyDecay, |rank| {
            format!("with decay off it is result {rank}")
        });
        for (number, results) in lists {
            diagnoser.diagnoses[number].is_found_ageless =
                Some(set.is_found(&set.questions[number], &results));
        }
    }
    if let Some(arm) = Role::Without(Part::Threshold).among(&info.arms) {
        let lists = diagnoser.search(arm, k)?;
        diagnoser.blame_if_back(&lists, Cause::ScoreThreshold, |rank| {
            format!("with no minimum it is result {rank}")
        });
    }
    // A system that selects a set has no count of results to raise.
    if !info.returns_set {
        diagnoser.without_crowds()?;
        if k < REASONABLE {
            let lists = diagnoser.search(0, REASONABLE)?;
            diagnoser.blame_if_back(&lists, Cause::TooFewResults, |rank| {
                format!("it is result {rank}, and the agent gets {k}")
            });
        }
    }

    let mut suspects = Vec::new();
    for number in diagnoser.open.clone() {
        let question = &set.questions[number];
        let Some(trace) = diagnoser.target.trace(question.query.text.expose(), &question.ids)?
        else {
            suspects.push(number);
            continue;
        };
        let is_far = |leg: &Step| leg.name == BY_MEANING && leg.score < Some(SUSPECT_COSINE);
        suspects.extend(trace.legs.iter().any(is_far).then_some(number));
        if trace.cannot_split {
            diagnoser.blame(number, Cause::KeywordTokenizer, None);
        }
    }
    let has_mismatched_vectors = diagnoser.test_vectors(&suspects, sample_vectors)?;
    for number in diagnoser.open.clone() {
        if diagnoser.diagnoses[number].causes.is_empty() {
            let detail = why_low(&trace(diagnoser.target, set, number)?, &today.results[number]);
            diagnoser.blame(number, Cause::RankedLow, detail);
        }
    }
    Ok(Experiments { diagnoses: diagnoser.diagnoses, has_mismatched_vectors })
}
