//! The seven measures of one ranking, defined as trec_eval defines them.

pub mod answers;
pub mod trec;

use std::ops::Index;

use serde::ser::{Serialize, SerializeMap, Serializer};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Metric {
    Ndcg,
    Map,
    Mrr,
    Precision,
    Recall,
    HitRate,
    Rar,
}

impl Metric {
    pub const ALL: [Metric; 7] =
        [Self::Ndcg, Self::Map, Self::Mrr, Self::Precision, Self::Recall, Self::HitRate, Self::Rar];

    /// The name in JSON and on the command line.
    pub fn key(self) -> &'static str {
        ["ndcg", "map", "mrr", "precision", "recall", "hit_rate", "rar"][self as usize]
    }

    pub fn label(self) -> &'static str {
        ["nDCG", "MAP", "MRR", "precision", "recall", "hit rate", "RAR"][self as usize]
    }

    pub fn meaning(self) -> &'static str {
        match self {
            Self::Ndcg => "the best memories come first (1 is ideal)",
            Self::Map => "the relevant memories are found, and early",
            Self::Mrr => "how early the first relevant one comes",
            Self::Precision => "share of the places filled with relevant ones",
            Self::Recall => "share of the known relevant ones returned",
            Self::HitRate => "share of queries with a relevant result",
            Self::Rar => "like precision, but over what was returned",
        }
    }
}

/// One value for each metric.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct PerMetric<T>(pub [T; 7]);

pub type Scores = PerMetric<f64>;

impl<T> Index<Metric> for PerMetric<T> {
    type Output = T;

    fn index(&self, metric: Metric) -> &T {
        &self.0[metric as usize]
    }
}

impl<T: Serialize> Serialize for PerMetric<T> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let mut map = serializer.serialize_map(Some(self.0.len()))?;
        for metric in Metric::ALL {
            map.serialize_entry(metric.key(), &self[metric])?;
        }
        map.end()
    }
}

impl Scores {
    pub fn minus(&self, other: &Scores) -> Scores {
        PerMetric(std::array::from_fn(|i| self.0[i] - other.0[i]))
    }
}

/// Scores the top `k` of `ranked` against `judged`, the grades of everything judged for the query.
///
/// A grade of `level` or more is relevant. With R relevant in all and h of them among the n
/// results: nDCG = Σ grade / log2(rank + 1), over the same sum for the best possible order
/// (whatever `level` is); AP = Σ precision at each relevant rank, over R; precision = h/k; recall =
/// h/R; RAR = h/n.
pub fn score(ranked: &[i64], judged: &[i64], k: usize, level: i64) -> Scores {
    let top = &ranked[..ranked.len().min(k)];
    let mut ideal: Vec<i64> = judged.iter().copied().filter(|&grade| grade > 0).collect();
    ideal.sort_unstable_by(|a, b| b.cmp(a));
    ideal.truncate(k);

    let known = judged.iter().filter(|&&grade| grade >= level).count() as f64;
    let ranks: Vec<f64> = (1..)
        .zip(top)
        .filter(|&(_, &grade)| grade >= level)
        .map(|(rank, _)| f64::from(rank))
        .collect();
    let found = ranks.len() as f64;
    let precisions: f64 = (1..).zip(&ranks).map(|(so_far, rank)| f64::from(so_far) / rank).sum();
    PerMetric([
        ratio(discounted_gain(top), discounted_gain(&ideal)),
        ratio(precisions, known),
        ranks.first().map_or(0.0, |rank| 1.0 / rank),
        ratio(found, k as f64),
        ratio(found, known),
        found.min(1.0),
        ratio(found, top.len() as f64),
    ])
}

fn discounted_gain(grades: &[i64]) -> f64 {
    (2..).zip(grades).map(|(place, &grade)| grade.max(0) as f64 / f64::from(place).log2()).sum()
}

/// Zero, where there is nothing to divide by.
pub fn ratio(part: f64, whole: f64) -> f64 {
    // An empty sum is -0.0, which would be printed with its sign.
    if whole > 0.0 { part / whole + 0.0 } else { 0.0 }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::Metric::*;
    use super::*;

    #[test]
    fn matches_hand_arithmetic() {
        let scores = score(&[0, 3, 0, 1], &[3, 2, 1, 0, 0], 5, 1);
        let ndcg = (3.0 / 3f64.log2() + 1.0 / 5f64.log2()) / (3.0 + 2.0 / 3f64.log2() + 0.5);
        let expected = [ndcg, (0.5 + 0.5) / 3.0, 0.5, 0.4, 2.0 / 3.0, 1.0, 0.5];
        for (got, want) in scores.0.iter().zip(expected) {
            assert!((got - want).abs() < 1e-12, "{scores:?}");
        }
    }

    #[test]
    fn irrelevant_results_score_nothing() {
        assert_eq!(score(&[0; 5], &[0; 5], 5, 1).0, [0.0; 7]);
        assert_eq!(score(&[], &[3], 5, 1).0, [0.0; 7]);
    }

    #[test]
    fn returning_less_does_not_raise_average_precision() {
        let judged = [3, 2, 0, 0, 0, 0];
        assert_eq!(score(&[3], &judged, 5, 1)[Map], 0.5);
        assert_eq!(score(&[3, 0, 0, 0, 0], &judged, 5, 1)[Map], 0.5);
    }

    #[test]
    fn rar_differs_from_precision_only_on_short_lists() {
        let short = score(&[3, 0], &[3, 0], 5, 1);
        assert_eq!((short[Rar], short[Precision]), (0.5, 0.2));
        let full = score(&[3, 0, 0, 0, 0], &[3, 3], 5, 1);
        assert_eq!((full[Rar], full[Precision], full[Recall]), (0.2, 0.2, 0.5));
    }

    proptest! {
        #![proptest_config(crate::seeded())]
        #[test]
        fn scores_are_shares_and_the_ideal_order_is_best(grades in prop::collection::vec(-1i64..4, 0..30), k in 1usize..12) {
            let scores = score(&grades, &grades, k, 1);
            let mut sorted = grades.clone();
            sorted.sort_unstable_by(|a, b| b.cmp(a));
            let best = score(&sorted, &grades, k, 1);
            for metric in Metric::ALL {
                prop_assert!((0.0..=best[metric] + 1e-12).contains(&scores[metric])
                    && best[metric] <= 1.0);
            }
            prop_assert_eq!(best[Ndcg],
                if grades.iter().any(|&grade| grade > 0) { 1.0 } else { 0.0 });
        }
    }
}
