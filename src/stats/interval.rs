//! 95% intervals for means, by the Bayesian bootstrap.
//!
//! The plain percentile bootstrap covers only 82% of the time on sparse scores at n = 30. Half a pseudo-query at each
//! end of the scale stands for the outcomes that a small sample has not shown yet.

use std::collections::BTreeMap;

use rand::Rng;
use rand_distr::{Distribution, Exp1, Gamma, StandardNormal};
use rayon::prelude::*;

use super::{DRAWS, Estimate, MIN_CLUSTERS, MIN_FOR_INTERVAL, generator, mean};

/// Draws are made in blocks with a generator each, so that the result does not depend on the number of threads.
const BLOCKS: usize = 8;

/// Means of scores between 0 and 1, one for each column. `clusters` groups rows that are not independent.
pub fn of_scores<const N: usize>(
    rows: &[[f64; N]],
    clusters: Option<&[u32]>,
    seed: u64,
) -> [Estimate; N] {
    estimate(rows, clusters, seed, [0.0; N], [1.0; N])
}

/// Means of paired differences. The pseudo-queries lie at plus and minus the largest difference seen.
pub fn of_differences<const N: usize>(
    rows: &[[f64; N]],
    clusters: Option<&[u32]>,
    seed: u64,
) -> [Estimate; N] {
    let reach: [f64; N] =
        std::array::from_fn(|i| rows.iter().map(|row| row[i].abs()).fold(0.0, f64::max));
    estimate(rows, clusters, seed, reach.map(|value| -value), reach)
}

/// What is reweighted as one: a cluster, or all the rows that are equal.
struct Unit<const N: usize> {
    sums: [f64; N],
    queries: f64,
    /// Equal rows take one Gamma(count) weight in place of `count` exponential ones.
    repeats: Option<Gamma<f64>>,
}

fn units<const N: usize>(rows: &[[f64; N]], clusters: Option<&[u32]>) -> Vec<Unit<N>> {
    if let Some(clusters) = clusters {
        let mut by_cluster = BTreeMap::new();
        for (row, cluster) in rows.iter().zip(clusters) {
            let unit = by_cluster.entry(cluster).or_insert(Unit {
                sums: [0.0; N],
                queries: 0.0,
                repeats: None,
            });
            unit.sums = std::array::from_fn(|i| unit.sums[i] + row[i]);
            unit.queries += 1.0;
        }
        if by_cluster.len() >= MIN_CLUSTERS {
            return by_cluster.into_values().collect();
        }
    }
    let mut counts = BTreeMap::new();
    for row in rows {
        *counts.entry(row.map(f64::to_bits)).or_insert(0.0) += 1.0;
    }
    let unit = |(row, count): ([u64; N], f64)| Unit {
        sums: row.map(f64::from_bits),
        queries: 1.0,
        repeats: Gamma::new(count, 1.0).ok().filter(|_| count > 1.0),
    };
    counts.into_iter().map(unit).collect()
}

fn estimate<const N: usize>(
    rows: &[[f64; N]],
    clusters: Option<&[u32]>,
    seed: u64,
    floor: [f64; N],
    ceiling: [f64; N],
) -> [Estimate; N] {
    let means: [f64; N] = std::array::from_fn(|i| mean(rows.iter().map(|row| row[i])));
    if rows.len() < MIN_FOR_INTERVAL {
        return means.map(Estimate::without_interval);
    }
    let units = units(rows, clusters);
    let draws: Vec<[f64; N]> = (0..BLOCKS)
        .into_par_iter()
        .flat_map_iter(|block| {
            let mut rng = generator(seed, block as u64);
            let units = &units;
            (0..DRAWS / BLOCKS).map(move |_| draw(units, floor, ceiling, &mut rng))
        })
        .collect();
    std::array::from_fn(|i| {
        Estimate::from_draws(means[i], &mut draws.iter().map(|draw| draw[i]).collect::<Vec<_>>())
    })
}

fn draw<const N: usize>(
    units: &[Unit<N>],
    floor: [f64; N],
    ceiling: [f64; N],
    rng: &mut impl Rng,
) -> [f64; N] {
    // Half of a squared normal is Gamma(1/2): half a query.
    let [at_floor, at_ceiling] =
        [(); 2].map(|()| Distribution::<f64>::sample(&StandardNormal, rng).powi(2) / 2.0);
    let mut sums: [f64; N] = std::array::from_fn(|i| at_floor * floor[i] + at_ceiling * ceiling[i]);
    let mut total = at_floor + at_ceiling;
    for unit in units {
        let weight = match &unit.repeats {
            Some(gamma) => gamma.sample(rng),
            None => Exp1.sample(rng),
        };
        total += weight * unit.queries;
        for (sum, value) in sums.iter_mut().zip(unit.sums) {
            *sum += weight * value;
        }
    }
    sums.map(|sum| sum / total)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn hits(ones: usize, n: usize) -> Vec<[f64; 1]> {
        (0..n).map(|i| [f64::from(u8::from(i < ones))]).collect()
    }

    #[test]
    fn a_hit_rate_gets_the_jeffreys_interval() {
        // The 2.5% and 97.5% points of Beta(15.5, 15.5).
        let (low, high) = of_scores(&hits(15, 30), None, 1)[0].interval().unwrap();
        assert!((low - 0.328).abs() < 0.01 && (high - 0.672).abs() < 0.01, "{low} {high}");
    }

    #[test]
    fn a_perfect_score_is_not_certain_and_lies_in_its_interval() {
        let (low, high) = of_scores(&hits(30, 30), None, 1)[0].interval().unwrap();
        assert!((0.90..0.94).contains(&low) && high == 1.0, "{low} {high}");
    }

    #[test]
    fn the_seed_fixes_the_interval_and_tiny_groups_get_none() {
        assert_eq!(of_scores(&hits(9, 30), None, 7), of_scores(&hits(9, 30), None, 7));
        assert_ne!(of_scores(&hits(9, 30), None, 7), of_scores(&hits(9, 30), None, 8));
        assert_eq!(
            of_scores(&hits(1, 1), None, 7),
            [Estimate { mean: 1.0, low: None, high: None }]
        );
        assert_eq!(of_scores(&hits(2, 4), None, 7)[0].interval(), None);
    }

    #[test]
    fn clusters_that_move_together_widen_the_interval() {
        let clusters: Vec<u32> = (0..1000).map(|i| i / 100).collect();
        let (low, high) = of_scores(&hits(500, 1000), Some(&clusters), 1)[0].interval().unwrap();
        // Ten clusters, half of them all hits: Beta(5, 5).
        assert!((low - 0.212).abs() < 0.015 && (high - 0.788).abs() < 0.015, "{low} {high}");
    }

    #[test]
    fn a_difference_matches_the_normal_approximation() {
        let rows: Vec<[f64; 1]> =
            [(1.0, 40), (0.0, 420), (-1.0, 40)].iter().flat_map(|&(d, n)| vec![[d]; n]).collect();
        let (low, high) = of_differences(&rows, None, 1)[0].interval().unwrap();
        assert!((low + 0.035).abs() < 0.002 && (high - 0.035).abs() < 0.002, "{low} {high}");
    }
}
