//! Whether two systems differ on the same queries: the randomisation test and Holm's correction.

use std::collections::BTreeMap;

use rand::RngExt;

use super::{DRAWS, MIN_CLUSTERS, generator, mean};

pub const ALPHA: f64 = 0.05;
/// With five changed queries the smallest p-value is 2/32, which is above [`ALPHA`].
pub const MIN_CHANGED: usize = 6;
/// Up to this many, trying every assignment of signs is cheaper than sampling.
const MOST_EXACT: usize = 13;
const TOLERANCE: f64 = 1e-12;

/// The independent contributions to the total difference: one for each query, or for each cluster.
fn contributions(differences: &[f64], clusters: Option<&[u32]>) -> Vec<f64> {
    let mut sums = BTreeMap::new();
    for (difference, cluster) in differences.iter().zip(clusters.unwrap_or_default()) {
        *sums.entry(cluster).or_insert(0.0) += difference;
    }
    if sums.len() >= MIN_CLUSTERS { sums.into_values().collect() } else { differences.to_vec() }
}

/// The two-sided p-value: how often flipping signs at random gives a total at least as far from zero.
pub fn p_value(differences: &[f64], clusters: Option<&[u32]>, seed: u64) -> f64 {
    let mut moved = contributions(differences, clusters);
    moved.retain(|difference| difference.abs() > TOLERANCE);
    let observed = moved.iter().sum::<f64>().abs() - TOLERANCE;
    let signed_sum = |chunk: &[f64], signs: u64| -> f64 {
        chunk
            .iter()
            .enumerate()
            .map(|(i, &value)| if signs >> i & 1 == 0 { value } else { -value })
            .sum()
    };
    if moved.len() <= MOST_EXACT {
        let ways = 1u64 << moved.len();
        return (0..ways).filter(|&signs| signed_sum(&moved, signs).abs() >= observed).count()
            as f64
            / ways as f64;
    }
    let mut rng = generator(seed, 0);
    let mut total = || moved.chunks(64).map(|chunk| signed_sum(chunk, rng.random())).sum::<f64>();
    let extreme = (0..DRAWS).filter(|_| total().abs() >= observed).count();
    (extreme + 1) as f64 / (DRAWS + 1) as f64
}

/// Holm's step-down adjustment, in the order given.
pub fn holm(p_values: &[f64]) -> Vec<f64> {
    let mut order: Vec<usize> = (0..p_values.len()).collect();
    order.sort_by(|&a, &b| p_values[a].total_cmp(&p_values[b]));
    let mut adjusted = vec![1.0; p_values.len()];
    let mut floor: f64 = 0.0;
    for (rank, index) in order.into_iter().enumerate() {
        floor = floor.max(p_values[index] * (p_values.len() - rank) as f64);
        adjusted[index] = floor.min(1.0);
    }
    adjusted
}

/// The mean difference that this many queries would show four times in five: 2.8 standard errors.
///
/// Where hardly anything moved, the spread says little. The answer is then what [`MIN_CHANGED`] queries moving by the
/// usual amount would give, or by the whole scale if none moved.
pub fn detectable(differences: &[f64], clusters: Option<&[u32]>) -> f64 {
    let n = differences.len().max(1) as f64;
    let moves: Vec<f64> =
        differences.iter().map(|d| d.abs()).filter(|&size| size > TOLERANCE).collect();
    let usual_move = if moves.is_empty() { 1.0 } else { mean(moves) };
    let centre = mean(differences.iter().copied());
    let residuals =
        contributions(&differences.iter().map(|d| d - centre).collect::<Vec<_>>(), clusters);
    let units = residuals.len().max(2) as f64;
    let standard_error =
        (residuals.iter().map(|r| r * r).sum::<f64>() * units / (units - 1.0)).sqrt() / n;
    (2.8 * standard_error).max(MIN_CHANGED as f64 * usual_move / n).min(1.0)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn five_changed_queries_cannot_be_significant_and_six_can() {
        assert_eq!(p_value(&[1.0, 1.0, 1.0, 1.0, 1.0, 0.0, 0.0], None, 1), 2.0 / 32.0);
        assert_eq!(p_value(&[0.1; 6], None, 1), 2.0 / 64.0);
        assert_eq!(p_value(&[0.0; 30], None, 1), 1.0);
    }

    #[test]
    fn sampling_agrees_with_the_sign_test() {
        let differences: Vec<f64> = (0..20).map(|i| if i < 15 { 1.0 } else { -1.0 }).collect();
        // 2 · P(X ≥ 15) for X ~ Binomial(20, 1/2) is 43,400 / 2^20.
        assert!((p_value(&differences, None, 1) - 0.0414).abs() < 0.006);
    }

    #[test]
    fn a_cluster_flips_as_one() {
        let clusters: Vec<u32> = (0..50).map(|i| i / 5).collect();
        assert_eq!(p_value(&[1.0; 50], Some(&clusters), 1), 2.0 / 1024.0);
    }

    #[test]
    fn five_clusters_do_not_hide_a_plain_difference() {
        let clusters: Vec<u32> = (0..50).map(|i| i / 10).collect();
        assert!(p_value(&[1.0; 50], Some(&clusters), 1) < 0.001);
    }

    #[test]
    fn holm_steps_down() {
        assert_eq!(holm(&[0.25, 0.0625, 0.125, 0.75]), [0.5, 0.25, 0.375, 0.75]);
    }

    #[test]
    fn the_detectable_difference_is_2_8_standard_errors() {
        let differences: Vec<f64> = (0..100).map(|i| if i % 2 == 0 { 0.5 } else { -0.5 }).collect();
        assert!(
            (detectable(&differences, None) - 2.8 * (25.0f64 / 99.0).sqrt() / 10.0).abs() < 1e-12
        );
        assert_eq!(detectable(&[0.0; 30], None), 0.2);
    }
}
