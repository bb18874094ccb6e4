//! How well two raters agree: Cohen's kappa and the area under the ROC curve.

use std::collections::BTreeMap;

use rand_distr::{Distribution, Exp1};

use super::{DRAWS, Estimate, MIN_FOR_INTERVAL, generator};

/// Two raters' grades for one item, each from 0 up to the size of the scale. Items of one query share a cluster.
pub struct Rated {
    pub cluster: usize,
    pub first: usize,
    pub second: usize,
}

type Table<const N: usize> = [[f64; N]; N];

/// Kappa with quadratic weights, which on a scale of two is the plain one, and its interval over clusters.
/// `None` if both raters only ever give one and the same grade, so that chance explains everything.
pub fn kappa<const N: usize>(items: &[Rated], seed: u64) -> Option<Estimate> {
    let mut tables: BTreeMap<usize, Table<N>> = BTreeMap::new();
    for item in items {
        tables.entry(item.cluster).or_insert([[0.0; N]; N])[item.first][item.second] += 1.0;
    }
    let weighted = |weight: &mut dyn FnMut() -> f64| {
        let mut total = [[0.0; N]; N];
        for table in tables.values() {
            let weight = weight();
            total
                .as_flattened_mut()
                .iter_mut()
                .zip(table.as_flattened())
                .for_each(|(sum, n)| *sum += weight * n);
        }
        kappa_of(&total)
    };
    let observed = weighted(&mut || 1.0)?;
    if tables.len() < MIN_FOR_INTERVAL {
        return Some(Estimate::without_interval(observed));
    }
    let mut rng = generator(seed, 0);
    let mut draws: Vec<f64> =
        (0..DRAWS).filter_map(|_| weighted(&mut || Exp1.sample(&mut rng))).collect();
    Some(Estimate::from_draws(observed, &mut draws))
}

fn kappa_of<const N: usize>(table: &Table<N>) -> Option<f64> {
    let rows = table.map(|row| row.iter().sum::<f64>());
    let columns: [f64; N] = std::array::from_fn(|j| table.iter().map(|row| row[j]).sum());
    let total: f64 = rows.iter().sum();
    let (mut seen, mut by_chance) = (0.0, 0.0);
    for (i, row) in table.iter().enumerate() {
        for (j, count) in row.iter().enumerate() {
            let distance = i.abs_diff(j).pow(2) as f64;
            seen += distance * count;
            by_chance += distance * rows[i] * columns[j] / total;
        }
    }
    (by_chance > 0.0).then(|| (1.0 - seen / by_chance).clamp(-1.0, 1.0))
}

/// The chance that a relevant item outscores an irrelevant one, with ties counting half.
pub fn auc(scored: &[(f64, bool)]) -> Option<f64> {
    let mut sorted = scored.to_vec();
    sorted.sort_by(|a, b| a.0.total_cmp(&b.0));
    let (mut wins, mut relevant, mut irrelevant) = (0.0, 0.0, 0.0);
    for tied in sorted.chunk_by(|a, b| a.0 == b.0) {
        let yes = tied.iter().filter(|item| item.1).count() as f64;
        let no = tied.len() as f64 - yes;
        wins += yes * (irrelevant + no / 2.0);
        relevant += yes;
        irrelevant += no;
    }
    (relevant * irrelevant > 0.0).then(|| wins / (relevant * irrelevant))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn items(cells: &[(usize, usize, usize)]) -> Vec<Rated> {
        let pairs = cells.iter().flat_map(|&(first, second, n)| vec![(first, second); n]);
        pairs
            .enumerate()
            .map(|(cluster, (first, second))| Rated { cluster, first, second })
            .collect()
    }

    #[test]
    fn binary_kappa_matches_hand_arithmetic() {
        // Agreement 0.7 against 0.5 by chance.
        let kappa =
            kappa::<2>(&items(&[(1, 1, 20), (1, 0, 5), (0, 1, 10), (0, 0, 15)]), 1).unwrap();
        let (low, high) = kappa.interval().unwrap();
        assert!(
            (kappa.mean - 0.4).abs() < 1e-12
                && (0.1..0.2).contains(&low)
                && (0.6..0.7).contains(&high)
        );
    }

    #[test]
    fn weighted_kappa_forgives_near_misses() {
        // Squared distances: 1 seen, and (2·2·1 + 2·1·4 + 1·1·1 + 1·1·1 + 1·1·4 + 1·2·1) / 4 = 5 by chance.
        let kappa = kappa::<3>(&items(&[(0, 0, 1), (0, 1, 1), (1, 1, 1), (2, 2, 1)]), 1).unwrap();
        assert!((kappa.mean - 0.8).abs() < 1e-12);
    }

    #[test]
    fn one_grade_throughout_has_no_kappa_or_auc() {
        assert_eq!(kappa::<2>(&items(&[(1, 1, 9)]), 1), None);
        assert_eq!(auc(&[(0.3, true)]), None);
    }

    #[test]
    fn auc_counts_ties_as_half() {
        assert_eq!(auc(&[(0.1, false), (0.5, false), (0.5, true), (0.9, true)]), Some(3.5 / 4.0));
    }
}
