//! Checks the intervals and the test against populations whose true mean is known.

use rand::RngExt;
use rand_distr::{Beta, Distribution};
use rand_xoshiro::Xoshiro256PlusPlus as Generator;

use super::{generator, interval, paired};

const QUERIES: usize = 30;
const TRIALS: u64 = 1000;

type Population = (&'static str, f64, fn(&mut Generator) -> f64);

const POPULATIONS: [Population; 4] = [
    ("hit rate 0.5", 0.5, |rng| f64::from(u8::from(rng.random_bool(0.5)))),
    ("hit rate 0.9", 0.9, |rng| f64::from(u8::from(rng.random_bool(0.9)))),
    ("bell-shaped", 0.6, |rng| Beta::new(6.0, 4.0).unwrap().sample(rng)),
    ("mostly 0", 0.06, |rng| if rng.random_bool(0.1) { rng.random_range(0.2..1.0) } else { 0.0 }),
];

#[test]
fn intervals_cover_the_truth_at_least_92_times_in_100() {
    for (name, truth, sample) in POPULATIONS {
        let mut rng = generator(2026, 1);
        let covers = |&trial: &u64| {
            let rows: Vec<[f64; 1]> = (0..QUERIES).map(|_| [sample(&mut rng)]).collect();
            let (low, high) = interval::of_scores(&rows, None, trial)[0].interval().unwrap();
            (low..=high).contains(&truth)
        };
        let coverage = (0..TRIALS).filter(covers).count() as f64 / TRIALS as f64;
        println!("{name}: coverage {coverage}");
        assert!(coverage >= 0.92, "{name}: {coverage}");
    }
}

#[test]
fn equal_systems_are_called_different_at_most_6_times_in_100() {
    for (name, _, sample) in POPULATIONS {
        let mut rng = generator(2026, 2);
        let differs = |&trial: &u64| {
            let differences: Vec<f64> =
                (0..QUERIES).map(|_| sample(&mut rng) - sample(&mut rng)).collect();
            paired::p_value(&differences, None, trial) < paired::ALPHA
        };
        let false_alarms = (0..4 * TRIALS).filter(differs).count() as f64 / (4 * TRIALS) as f64;
        println!("{name}: false alarms {false_alarms}");
        assert!(false_alarms <= 0.06, "{name}: {false_alarms}");
    }
}
