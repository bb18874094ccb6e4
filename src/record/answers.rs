//! What a reader made of the memories: its verdicts and their cost, and never an answer's text.

use std::collections::HashMap;

use serde::{Deserialize, Serialize};

use super::{PairedChange, SEED, Share};
use crate::privacy::Pseudonym;
use crate::stats;

/// The score from which an answer counts as right. Only token F1 gives any between 0 and 1.
pub const RIGHT: f64 = Share::COUNTED_FROM;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Answers {
    pub reader: String,
    pub grader: String,
    pub items: Vec<Answered>,
    pub tokens_are_estimates: bool,
    pub grader_test: Option<GraderTest>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Answered {
    /// Of the question and its right answer. Runs pair on it.
    pub key: Pseudonym,
    pub score: f64,
    pub without_memory: f64,
    pub with_ideal_memory: f64,
    pub tokens: u64,
    /// Whether the question has no answer, so that declining is right.
    pub is_abstention: bool,
    pub blame: Option<Blame>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Blame {
    Retrieval,
    Reader,
    Outdated,
}

/// How often the grader erred on answers whose verdict is known.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub struct GraderTest {
    /// So many of each kind were tried.
    pub of: usize,
    pub right_rejected: usize,
    pub wrong_accepted: usize,
    pub vague_accepted: usize,
}

#[derive(Serialize)]
pub struct AnswersSummary {
    pub reader: String,
    pub grader: String,
    pub questions: usize,
    pub correct: Share,
    pub without_memory: Share,
    pub with_ideal_memory: Share,
    pub tokens_per_answer: f64,
    pub tokens_p90: f64,
    pub tokens_are_estimates: bool,
    pub wrong: Wrong,
    pub abstention: Option<Abstention>,
    pub grader_test: Option<GraderTest>,
}

#[derive(Serialize)]
pub struct Wrong {
    pub retrieval: usize,
    pub reader: usize,
    pub outdated: usize,
}

#[derive(Serialize)]
pub struct Abstention {
    pub questions: usize,
    pub correct: Share,
}

/// Two sets of answers, on the questions that they share.
#[derive(Serialize)]
pub struct PairedAnswers {
    pub questions: usize,
    pub before: Priced,
    pub after: Priced,
    #[serde(flatten)]
    pub shift: PairedChange,
}

#[derive(Serialize)]
pub struct Priced {
    pub correct: Share,
    pub tokens_per_answer: f64,
}

fn found(items: &[&Answered], score: fn(&Answered) -> f64) -> Share {
    Share::of_scores(items.iter().map(|item| score(item)), None, SEED)
}

fn priced(items: &[&Answered]) -> Priced {
    let tokens = stats::mean(items.iter().map(|item| item.tokens as f64));
    Priced { correct: found(items, |item| item.score), tokens_per_answer: stats::round(tokens, 1) }
}

impl Answers {
    fn answerable(&self) -> Vec<&Answered> {
        self.items.iter().filter(|item| !item.is_abstention).collect()
    }

    pub fn summary(&self) -> AnswersSummary {
        let (silent, items): (Vec<_>, Vec<_>) =
            self.items.iter().partition(|item| item.is_abstention);
        let Priced { correct, tokens_per_answer } = priced(&items);
        let blamed = |blame: Blame| items.iter().filter(|item| item.blame == Some(blame)).count();
        let tokens: Vec<f64> = items.iter().map(|item| item.tokens as f64).collect();
        AnswersSummary {
            reader: self.reader.clone(),
            grader: self.grader.clone(),
            questions: items.len(),
            correct,
            without_memory: found(&items, |item| item.without_memory),
            with_ideal_memory: found(&items, |item| item.with_ideal_memory),
            tokens_per_answer,
            tokens_p90: stats::percentile(&tokens, 0.9).unwrap_or_default(),
            tokens_are_estimates: self.tokens_are_estimates,
            wrong: Wrong {
                retrieval: blamed(Blame::Retrieval),
                reader: blamed(Blame::Reader),
                outdated: blamed(Blame::Outdated),
            },
            abstention: (!silent.is_empty()).then(|| Abstention {
                questions: silent.len(),
                correct: found(&silent, |item| item.score),
            }),
            grader_test: self.grader_test,
        }
    }
}

/// Why two runs' answers cannot be paired, if both have some and they cannot.
pub fn why_incomparable(before: Option<&Answers>, after: Option<&Answers>) -> Option<String> {
    let [before, after] =
        [before?, after?].map(|answers| format!("{}, {}", answers.reader, answers.grader));
    (before != after).then(|| {
        format!("their answers come from different readers or graders ({before} and {after})")
    })
}

pub fn pair(before: Option<&Answers>, after: Option<&Answers>) -> Option<PairedAnswers> {
    let earlier: HashMap<_, _> =
        before?.answerable().into_iter().map(|item| (&item.key, item)).collect();
    let pairs =
        after?.answerable().into_iter().filter_map(|item| Some((*earlier.get(&item.key)?, item)));
    let (old, new): (Vec<_>, Vec<_>) = pairs.unzip();
    let changes: Vec<f64> = old.iter().zip(&new).map(|(old, new)| new.score - old.score).collect();
    (why_incomparable(before, after).is_none() && !new.is_empty()).then(|| PairedAnswers {
        questions: new.len(),
        before: priced(&old),
        after: priced(&new),
        shift: PairedChange::of_changes(&changes, None, SEED),
    })
}
