//! Measures a judge against labelled pairs.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::Result;
use serde::Serialize;

use super::judge::Judge;
use super::judging::{Case, JudgingBatch};
use crate::questions::pairs::LabelledPair;
use crate::questions::{Style, TestSet};
use crate::record::RELEVANT;
use crate::stats::agreement;
use crate::stats::agreement::Rated;

#[derive(Serialize)]
pub struct JudgeAgreement {
    pub judge: String,
    pub pairs: usize,
    pub queries: usize,
    /// Null if judge and labels both put every pair in the same class.
    pub kappa: Option<f64>,
    pub kappa_interval: Option<Interval>,
    /// Null if the labels are all of one class.
    pub auc: Option<f64>,
    pub confusion: Confusion,
    /// For each label, how many of its pairs were rated 1 to 5.
    pub ratings_by_label: BTreeMap<i64, [usize; 5]>,
}

#[derive(Serialize)]
pub struct Interval {
    pub low: f64,
    pub high: f64,
}

#[derive(Serialize)]
pub struct Confusion {
    pub both_relevant: usize,
    pub only_label_relevant: usize,
    pub only_judge_relevant: usize,
    pub neither_relevant: usize,
}

pub fn measure(
    pairs: &[LabelledPair],
    judge: &mut dyn Judge,
    style: Option<Style>,
    relevant_from: i64,
    seed: u64,
) -> Result<JudgeAgreement> {
    let queries: Vec<&str> =
        pairs.iter().map(|pair| pair.query.as_str()).collect::<BTreeSet<_>>().into_iter().collect();
    // A standard query is judged as `rate` would judge it.
    let standard = TestSet::standard().queries;
    let hint = |text: &str| {
        standard
            .iter()
            .find(|query| query.text.expose() == text)
            .and_then(|query| query.hint.as_deref())
    };
    let cases = pairs.iter().map(|pair| Case {
        query: &pair.query,
        hint: hint(&pair.query),
        style: style.or(pair.style),
        text: &pair.text,
    });
    let judgments = JudgingBatch::new(cases.collect(), &queries).rate(judge)?;

    let (mut rated, mut scored, mut ratings_by_label) = (Vec::new(), Vec::new(), BTreeMap::new());
    for (pair, judgment) in pairs.iter().zip(judgments) {
        let is_relevant = pair.label >= relevant_from;
        let cluster = queries.partition_point(|&query| query < pair.query.as_str());
        rated.push(Rated {
            cluster,
            first: is_relevant.into(),
            second: (judgment.rating >= RELEVANT).into(),
        });
        scored.push((judgment.score, is_relevant));
        ratings_by_label.entry(pair.label).or_insert([0; 5])
            [usize::from(judgment.rating.clamp(1, 5)) - 1] += 1;
    }
    let kappa = agreement::kappa::<2>(&rated, seed);
    let count = |label: usize, judge: usize| {
        rated.iter().filter(|item| (item.first, item.second) == (label, judge)).count()
    };
    Ok(JudgeAgreement {
        judge: judge.id(),
        pairs: pairs.len(),
        queries: queries.len(),
        kappa: kappa.map(|kappa| kappa.mean),
        kappa_interval: kappa
            .and_then(|kappa| kappa.interval())
            .map(|(low, high)| Interval { low, high }),
        auc: agreement::auc(&scored),
        confusion: Confusion {
            both_relevant: count(1, 1),
            only_label_relevant: count(1, 0),
            only_judge_relevant: count(0, 1),
            neither_relevant: count(0, 0),
        },
        ratings_by_label,
    })
}
