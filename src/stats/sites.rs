//! A mean across sites, each of which counts once.

use std::ops::RangeInclusive;

use super::{Estimate, mean};

/// Two sites that happen to agree would give a narrow interval.
pub const MIN_SITES: usize = 3;

/// The 97.5% point of Student's t.
fn critical_value(degrees: usize) -> f64 {
    const FROM_TWO: [f64; 8] = [4.303, 3.182, 2.776, 2.571, 2.447, 2.365, 2.306, 2.262];
    let n = degrees as f64;
    // Fisher's expansion, which is within 0.004 from ten degrees on.
    FROM_TWO.get(degrees - 2).copied().unwrap_or(1.96 + 2.3723 / n + 2.8225 / (n * n))
}

/// The mean of the sites' means, with Student's interval: how far it might move with other sites.
/// The spread between sites includes each site's own noise, so their intervals are not needed.
pub fn across(sites: &[Estimate], scale: RangeInclusive<f64>) -> Estimate {
    let (n, centre) = (sites.len(), mean(sites.iter().map(|site| site.mean)));
    if n < MIN_SITES {
        return Estimate::without_interval(centre);
    }
    let squares: f64 = sites.iter().map(|site| (site.mean - centre).powi(2)).sum();
    let error = (squares / (n * (n - 1)) as f64).sqrt();
    if error < 1e-9 {
        // Sites that agree exactly show no spread, and tell no more than one of them.
        return sites[0];
    }
    let reach = critical_value(n - 1) * error;
    let (low, high) = ((centre - reach).max(*scale.start()), (centre + reach).min(*scale.end()));
    Estimate { mean: centre, low: Some(low), high: Some(high) }
}

#[cfg(test)]
mod tests {
    use rand::RngExt;

    use super::super::generator;
    use super::*;

    #[test]
    fn the_interval_is_students() {
        // The standard error is 0.1 / √2, and t with four degrees is 2.776.
        let sites = [0.1, 0.2, 0.3, 0.4, 0.5].map(Estimate::without_interval);
        let (low, high) = across(&sites, 0.0..=1.0).interval().unwrap();
        assert!((low - 0.1037).abs() < 1e-4 && (high - 0.4963).abs() < 1e-4, "{low} {high}");
        assert_eq!(across(&sites[..2], 0.0..=1.0).interval(), None);
        for (degrees, tabled) in [(10, 2.228), (20, 2.086), (120, 1.980)] {
            assert!((critical_value(degrees) - tabled).abs() < 0.004);
        }
    }

    /// At a site, each of 30 queries gains 0.5 with the chance that `gains` makes of a uniform draw,
    /// which is 0.3 on average, and loses 0.5 with a chance of 0.1.
    fn coverage(sites: usize, gains: impl Fn(f64) -> f64) -> f64 {
        const TRIALS: usize = 2000;
        let (truth, mut rng) = (0.5 * (0.3 - 0.1), generator(1, 0));
        let mut site = || {
            let gains = gains(rng.random());
            let query = |_| match rng.random::<f64>() {
                draw if draw < gains => 0.5,
                draw if draw > 0.9 => -0.5,
                _ => 0.0,
            };
            Estimate::without_interval(mean((0..30).map(query)))
        };
        let intervals = (0..TRIALS).filter_map(|_| {
            across(&(0..sites).map(|_| site()).collect::<Vec<_>>(), -1.0..=1.0).interval()
        });
        mean(intervals.map(|(low, high)| (low..=high).contains(&truth).into()))
    }

    #[test]
    fn simulation_the_interval_covers_a_known_effect_95_times_in_100() {
        for sites in [3, 8, 20] {
            let alike = coverage(sites, |_| 0.3);
            let varied = coverage(sites, |draw| 0.05 + draw / 2.0);
            // A few sites may all be of the common kind, and no interval can know of the other.
            let skewed = coverage(sites, |draw| if draw < 0.2 { 0.7 } else { 0.2 });
            println!("{sites} sites: alike {alike:.3}, varied {varied:.3}, skewed {skewed:.3}");
            assert!([alike, varied].iter().all(|covered| (0.93..0.97).contains(covered)));
            assert!(skewed > 0.8);
        }
    }
}
