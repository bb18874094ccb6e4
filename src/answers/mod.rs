//! From retrieval to answers: a reader answers from what was shown, from nothing, and from only the
//! right memory. The two controls tell whose fault a wrong answer is.

pub mod reader;
pub mod wording;

use std::collections::HashSet;

use anyhow::Result;

use crate::answers::reader::{Asked, Reader, Reply, Submission};
use crate::exit;
use crate::metrics::answers;
use crate::metrics::answers::Rule;
use crate::privacy::{Key, MemoryText, Redacted};
use crate::questions::dataset::Scenario;
use crate::questions::{AnswerKind, Gold, Query};
use crate::record::answers::{Answered, Answers, Blame, GraderTest, RIGHT};
use crate::store::Memory;
use crate::text::fold::fold;
use crate::text::phrases::holds;

const GRADER_PROBES: usize = 5;
const VAGUE: &str = "Something of that kind did come up at some point, along with other things.";

/// One question with all that a reader may be given.
pub struct Case {
    question: Redacted,
    today: Option<Redacted>,
    gold: Gold,
    /// What was shown, nothing, and only the right memory.
    memories: [Vec<Redacted>; 3],
    is_retrieved: bool,
    /// Texts that were once the answer, and memories in which such an answer stands.
    stale: Vec<MemoryText>,
    outdated_memories: Vec<MemoryText>,
}

pub fn dated(date: Option<&str>, text: &MemoryText) -> Redacted {
    date.map_or_else(
        || text.redacted(),
        |date| MemoryText::new(format!("[{date}] {}", text.expose())).redacted(),
    )
}

impl Case {
    pub fn new(
        query: &Query,
        gold: Gold,
        shown: Vec<Redacted>,
        ideal: Vec<Redacted>,
        is_retrieved: bool,
    ) -> Self {
        Self {
            question: query.text.redacted(),
            today: gold.asked_on.as_ref().map(|day| MemoryText::new(day).redacted()),
            gold,
            memories: [shown, Vec::new(), ideal],
            is_retrieved,
            stale: query.stale.clone(),
            outdated_memories: Vec::new(),
        }
    }

    /// None if the data set gives no answer to the question.
    pub fn of_data_set(scenario: &Scenario, query: &Query, results: &[Memory]) -> Option<Self> {
        let is_given = |gold: &Gold| {
            gold.kind == AnswerKind::None || gold.texts.iter().any(|text| !text.expose().is_empty())
        };
        let gold = query.gold.clone().filter(is_given)?;
        let date = |id: &str| scenario.dates.get(id).map(String::as_str);
        let is_evidence =
            |id: &str| query.answers.as_ref().is_some_and(|answers| answers.grade(id).is_some());
        let mut evidence: Vec<_> =
            scenario.memories.iter().filter(|memory| is_evidence(&memory.id)).collect();
        let is_retrieved = evidence.iter().all(|memory| {
            results.iter().any(|result| result.id == memory.id && result.shown() == &result.text)
        });
        let shown = results.iter().map(|result| dated(date(&result.id), result.shown())).collect();
        let ideal = evidence.iter().map(|memory| dated(date(&memory.id), &memory.text)).collect();
        evidence.sort_by_key(|memory| date(&memory.id));
        let older = evidence.iter().rev().skip(1).filter(|_| gold.kind == AnswerKind::Update);
        Some(Self {
            outdated_memories: older.map(|memory| memory.text.clone()).collect(),
            ..Self::new(query, gold, shown, ideal, is_retrieved)
        })
    }

    fn submission(&self, answer: Redacted) -> Submission<'_> {
        let reference: Vec<&str> = self.gold.texts.iter().map(MemoryText::expose).collect();
        Submission {
            question: &self.question,
            reference: MemoryText::new(reference.join(" OR ")).redacted(),
            answer,
            kind: self.gold.kind,
        }
    }

    fn score(&self, answer: &MemoryText) -> f64 {
        let scores =
            self.gold.texts.iter().filter_map(|right| {
                answers::score(self.gold.rule, answer.expose(), right.expose())
            });
        scores.fold(0.0, f64::max)
    }

    fn blame(&self, answer: &MemoryText, with_ideal_memory: f64) -> Blame {
        let answer = answer.expose();
        let phrase = answer.trim().trim_end_matches('.');
        let repeats_stale = self.stale.iter().any(|text| holds(answer, text.expose()))
            || phrase.len() > 2
                && self.outdated_memories.iter().any(|memory| holds(memory.expose(), phrase));
        // A reader that fails with the right memory too would not have been saved by retrieval.
        let could_have_answered = with_ideal_memory >= RIGHT || self.memories[2].is_empty();
        match () {
            () if repeats_stale => Blame::Outdated,
            () if !self.is_retrieved && could_have_answered => Blame::Retrieval,
            () => Blame::Reader,
        }
    }
}

/// Called before any search, so that a run which cannot be scored costs nothing.
pub fn require_scoring(queries: &[Query], reader: &Reader) -> Result<()> {
    if !reader.grades
        && queries
            .iter()
            .filter_map(|query| query.gold.as_ref())
            .any(|gold| gold.rule == Rule::Graded)
    {
        return Err(exit::usage(
            "this data set's answers are in free words, which only a model can grade; add --grade model",
        ));
    }
    Ok(())
}

/// Tests of the grader. Each of a few questions gets the right answer, another question's, and a vague one.
fn probes(cases: &[Case]) -> Vec<Submission<'_>> {
    let mut seen = HashSet::new();
    let plain = cases
        .iter()
        .filter(|case| ![AnswerKind::None, AnswerKind::Preference].contains(&case.gold.kind));
    let distinct: Vec<&Case> =
        plain.filter(|case| seen.insert(fold(case.gold.texts[0].expose()))).collect();
    let chosen: Vec<&Case> = distinct
        .iter()
        .copied()
        .step_by((distinct.len() / GRADER_PROBES).max(1))
        .take(GRADER_PROBES)
        .collect();
    let three = |(number, case): (usize, &&'_ Case)| {
        let other = chosen[(number + 1) % chosen.len()];
        let wrong = if chosen.len() > 1 {
            other.gold.texts[0].clone()
        } else {
            MemoryText::new("A purple accordion.")
        };
        [case.gold.texts[0].redacted(), wrong.redacted(), MemoryText::new(VAGUE).redacted()]
    };
    let answers: Vec<_> = chosen.iter().enumerate().map(three).collect();
    chosen
        .iter()
        .zip(answers)
        .flat_map(|(&case, answers)| answers.map(|answer| case.submission(answer)))
        .collect()
}

/// Answers all the sets in one round of requests. `try` passes one set for each variant.
pub fn measure(sets: &[Vec<Case>], reader: &Reader, key: &Key) -> Result<Vec<Answers>> {
    let cases: Vec<&Case> = sets.iter().flatten().collect();
    if cases.is_empty() {
        return Err(exit::usage(
            "--answers needs questions whose right answer is given as a text, and these have none",
        ));
    }
    let asked = cases.iter().flat_map(|case| {
        case.memories.iter().map(|memories| Asked {
            question: &case.question,
            today: case.today.as_ref(),
            memories,
        })
    });
    let replies = reader.answer(&asked.collect::<Vec<_>>())?;
    let each = || {
        cases
            .iter()
            .zip(replies.chunks(3))
            .flat_map(|(&case, replies)| replies.iter().map(move |reply| (case, reply)))
    };

    let (scores, grader_test): (Vec<f64>, _) = if reader.grades {
        let submissions = each()
            .map(|(case, reply)| case.submission(reply.text.redacted()))
            .chain(probes(&sets[0]));
        let mut grades = reader.grade(&submissions.collect::<Vec<_>>())?;
        let probed = grades.split_off(replies.len());
        let errors = |kind: usize| {
            probed
                .iter()
                .skip(kind)
                .step_by(3)
                .filter(|&&is_accepted| is_accepted != (kind == 0))
                .count()
        };
        let test = GraderTest {
            of: probed.len() / 3,
            right_rejected: errors(0),
            wrong_accepted: errors(1),
            vague_accepted: errors(2),
        };
        (grades.into_iter().map(f64::from).collect(), Some(test))
    } else {
        (each().map(|(case, reply)| case.score(&reply.text)).collect(), None)
    };

    let answered = |((case, replies), scores): ((&&Case, &[Reply]), &[f64])| {
        let is_abstention = case.gold.kind == AnswerKind::None;
        Answered {
            key: key.pseudonym("answer", &[case.question.as_str(), case.gold.texts[0].expose()]),
            score: scores[0],
            without_memory: scores[1],
            with_ideal_memory: scores[2],
            tokens: replies[0].tokens,
            is_abstention,
            blame: (scores[0] < RIGHT && !is_abstention)
                .then(|| case.blame(&replies[0].text, scores[2])),
        }
    };
    let mut items = cases.iter().zip(replies.chunks(3)).zip(scores.chunks(3)).map(answered);
    let of_set = |set: &Vec<Case>| Answers {
        reader: reader.id(),
        grader: reader.grader_id(),
        items: items.by_ref().take(set.len()).collect(),
        tokens_are_estimates: replies.iter().any(|reply| reply.is_estimate),
        grader_test,
    };
    Ok(sets.iter().map(of_set).collect())
}
