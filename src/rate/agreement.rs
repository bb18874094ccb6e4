//! Measures a judge against labels: those of a file, or the user's own in an audit.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::Result;
use serde::{Serialize, Serializer};
use serde_json::json;

use super::judge::{Judge, Judgment};
use super::judging::{Case, JudgingBatch};
use crate::questions::pairs::LabelledPair;
use crate::questions::{Style, TestSet};
use crate::rate::record::RELEVANT;
use crate::record::Share;
use crate::stats::agreement::Rated;
use crate::stats::{self, Estimate, agreement};

#[derive(Serialize)]
pub struct JudgeAgreement {
    pub judge: String,
    pub pairs: usize,
    pub queries: usize,
    /// The share of the pairs on whose relevance the labels and the judge agree.
    pub agreed: f64,
    /// None if judge and labels both put every pair in the same class.
    #[serde(flatten, serialize_with = "kappa_beside_its_interval")]
    pub kappa: Option<Estimate>,
    /// Null if the labels are all of one class.
    pub auc: Option<f64>,
    pub confusion: Confusion,
    pub relevant_to_user: ByVerdict,
    /// For each label, how many of its pairs were rated 1 to 5.
    pub ratings_by_label: BTreeMap<i64, [usize; 5]>,
}

fn kappa_beside_its_interval<S: Serializer>(
    kappa: &Option<Estimate>,
    to: S,
) -> Result<S::Ok, S::Error> {
    let interval =
        kappa.and_then(|own| own.interval()).map(|(low, high)| json!({"low": low, "high": high}));
    json!({"kappa": kappa.map(|own| own.mean), "kappa_interval": interval}).serialize(to)
}

/// The share that is labelled relevant, among the pairs that the judge accepted or rejected.
#[derive(Serialize)]
pub struct ByVerdict {
    pub judge_yes: Option<Share>,
    pub judge_no: Option<Share>,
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

    let labelled = pairs.iter().zip(judgments).map(|(pair, judgment)| Labelled {
        query: queries.partition_point(|&query| query < pair.query.as_str()),
        label: pair.label,
        judgment,
    });
    Ok(JudgeAgreement::of(judge.id(), &labelled.collect::<Vec<_>>(), relevant_from, seed))
}

/// A pair that has both a label and a judgment.
pub struct Labelled {
    /// The same number for the pairs of one query.
    pub query: usize,
    pub label: i64,
    pub judgment: Judgment,
}

impl JudgeAgreement {
    pub fn of(judge: String, pairs: &[Labelled], relevant_from: i64, seed: u64) -> Self {
        let (mut rated, mut scored, mut ratings_by_label) =
            (Vec::new(), Vec::new(), BTreeMap::new());
        for Labelled { query, label, judgment } in pairs {
            let (first, second) = (*label >= relevant_from, judgment.rating >= RELEVANT);
            rated.push(Rated { cluster: *query, first: first.into(), second: second.into() });
            scored.push((judgment.score, first));
            let counts = ratings_by_label.entry(*label).or_insert([0; 5]);
            counts[usize::from(judgment.rating.clamp(1, 5)) - 1] += 1;
        }
        let count =
            |verdicts| rated.iter().filter(|own| (own.first, own.second) == verdicts).count();
        let where_judge_says = |verdict| {
            let among = rated.iter().filter(|own| own.second == verdict);
            let (labels, clusters): (Vec<_>, Vec<_>) =
                among.map(|own| (own.first as f64, own.cluster as u32)).unzip();
            Share::of_scores(labels, Some(&clusters), seed).if_any()
        };
        // If the two never differ, or one never varies, every resampling gives the same kappa. That
        // shows a small sample, not certainty.
        let kappa = agreement::kappa::<2>(&rated, seed).map(|kappa| match kappa.interval() {
            Some((low, high)) if high - low < 0.01 => Estimate::without_interval(kappa.mean),
            _ => kappa,
        });
        Self {
            judge,
            pairs: pairs.len(),
            queries: pairs.iter().map(|pair| pair.query).collect::<BTreeSet<_>>().len(),
            agreed: stats::mean(rated.iter().map(|own| f64::from(own.first == own.second))),
            kappa,
            auc: agreement::auc(&scored),
            confusion: Confusion {
                both_relevant: count((1, 1)),
                only_label_relevant: count((1, 0)),
                only_judge_relevant: count((0, 1)),
                neither_relevant: count((0, 0)),
            },
            relevant_to_user: ByVerdict {
                judge_yes: where_judge_says(1),
                judge_no: where_judge_says(0),
            },
            ratings_by_label,
        }
    }
}
