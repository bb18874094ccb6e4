//! How two arms or two runs differ on the same questions, and the verdict on that.

use serde::{Serialize, Serializer};

use super::SEED;
use crate::metrics::{Metric, PerMetric, Scores};
use crate::stats::paired::{self, ALPHA, MIN_CHANGED};
use crate::stats::{Estimate, interval};
use crate::text::format;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Verdict {
    Better,
    Worse,
    Undetectable,
    Identical,
}

impl Verdict {
    pub fn words(self) -> &'static str {
        match self {
            Self::Better => "better",
            Self::Worse => "worse",
            Self::Undetectable => "no detectable difference",
            Self::Identical => "identical lists",
        }
    }
}

impl Serialize for Verdict {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_str(self.words())
    }
}

/// The randomisation test on each question's change of score.
#[derive(Clone, Copy, Debug, Serialize)]
pub struct PairedChange {
    pub gained: usize,
    pub lost: usize,
    pub p_value: f64,
    pub verdict: Verdict,
    #[serde(skip)]
    is_gain: bool,
    /// Whether enough changed that the test could have been significant.
    #[serde(skip)]
    is_testable: bool,
}

impl PairedChange {
    /// Of (before, after) for each question.
    pub fn of(pairs: impl IntoIterator<Item = (bool, bool)>) -> Self {
        let change = |(before, after): (bool, bool)| f64::from(after) - f64::from(before);
        Self::of_changes(&pairs.into_iter().map(change).collect::<Vec<_>>(), None, SEED)
    }

    pub fn of_changes(changes: &[f64], clusters: Option<&[u32]>, seed: u64) -> Self {
        let count = |sign: f64| changes.iter().filter(|&&change| change * sign > 0.0).count();
        let (gained, lost) = (count(1.0), count(-1.0));
        let mut change = Self {
            gained,
            lost,
            p_value: 1.0,
            verdict: Verdict::Undetectable,
            is_gain: changes.iter().sum::<f64>() > 0.0,
            is_testable: gained + lost >= MIN_CHANGED,
        };
        change.decide(paired::p_value(changes, clusters, seed));
        change
    }

    fn decide(&mut self, p_value: f64) {
        self.p_value = p_value;
        self.verdict = match p_value < ALPHA {
            false => Verdict::Undetectable,
            true if self.is_gain => Verdict::Better,
            true => Verdict::Worse,
        };
    }

    /// Holm's correction. A member that could never raise a false alarm costs the others nothing.
    pub fn correct<'a>(family: impl IntoIterator<Item = &'a mut Self>) {
        let mut tested: Vec<_> = family.into_iter().filter(|change| change.is_testable).collect();
        let adjusted = paired::holm(&tested.iter().map(|own| own.p_value).collect::<Vec<_>>());
        tested.iter_mut().zip(adjusted).for_each(|(change, p_value)| change.decide(p_value));
    }
}

/// The paired change of ranked lists, in every metric.
#[derive(Clone, Debug, Serialize)]
pub struct Difference {
    pub arm: String,
    /// How many queries got another list.
    pub changed: usize,
    /// The arm minus what it is compared with.
    pub metrics: PerMetric<Estimate>,
    /// On nDCG.
    #[serde(flatten, serialize_with = "without_counts")]
    pub test: PairedChange,
    /// The difference in nDCG that this many queries could have shown.
    pub detectable: f64,
}

/// A comparison lists its `gained` and `lost` queries under those names.
fn without_counts<S: Serializer>(test: &PairedChange, serializer: S) -> Result<S::Ok, S::Error> {
    serde_json::json!({"p_value": test.p_value, "verdict": test.verdict}).serialize(serializer)
}

impl Difference {
    /// `deltas` has one entry for each query.
    pub fn of(
        arm: &str,
        deltas: &[Scores],
        changed: usize,
        clusters: Option<&[u32]>,
        seed: u64,
    ) -> Self {
        let rows: Vec<_> = deltas.iter().map(|delta| delta.0).collect();
        let ndcg: Vec<f64> = deltas.iter().map(|delta| delta[Metric::Ndcg]).collect();
        let mut test = PairedChange::of_changes(&ndcg, clusters, seed);
        test.is_testable = changed >= MIN_CHANGED;
        if changed == 0 {
            test.verdict = Verdict::Identical;
        }
        Self {
            arm: arm.to_owned(),
            changed,
            metrics: PerMetric(interval::of_differences(&rows, clusters, seed)),
            test,
            detectable: paired::detectable(&ndcg, clusters),
        }
    }

    /// Why the verdict could not have been anything else, or seems to contradict its interval.
    pub fn caveat(&self) -> Option<String> {
        let excludes_zero = self.metrics[Metric::Ndcg]
            .interval()
            .is_some_and(|(low, high)| low > 0.0 || high < 0.0);
        if (1..MIN_CHANGED).contains(&self.changed) {
            let lists = format::count(self.changed, "list");
            return Some(format!(
                "{} changed only {lists}; fewer than six can never be significant.",
                self.arm
            ));
        }
        (excludes_zero && self.test.verdict == Verdict::Undetectable).then(|| {
            format!(
                "The interval of {} leaves out 0, but the verdict is stricter: it allows for few \
                 changed scores, and for the number of comparisons.",
                self.arm
            )
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn gain_on(queries: usize) -> Difference {
        let deltas: Vec<Scores> =
            (0..30).map(|i| PerMetric([if i < queries { 0.5 } else { 0.0 }; 7])).collect();
        Difference::of("arm", &deltas, queries, None, 1)
    }

    #[test]
    fn verdicts_follow_the_number_of_changed_queries() {
        assert_eq!(
            [0, 5, 6].map(|n| gain_on(n).test.verdict),
            [Verdict::Identical, Verdict::Undetectable, Verdict::Better]
        );
        assert!(gain_on(5).caveat().unwrap().contains("fewer than six"));
        assert!(gain_on(6).caveat().is_none());
    }

    #[test]
    fn two_marginal_wins_do_not_survive_the_correction() {
        let mut family = [6, 6, 0].map(|queries| gain_on(queries).test);
        PairedChange::correct(&mut family);
        assert_eq!(
            (family[0].p_value, family[0].verdict),
            (2.0 * 2.0 / 64.0, Verdict::Undetectable)
        );
    }

    #[test]
    fn six_losses_and_no_gain_are_the_fewest_that_count() {
        let losing = |lost: usize| {
            let change =
                PairedChange::of(vec![(true, false); lost].into_iter().chain([(true, true)]));
            (change.p_value, change.verdict)
        };
        assert_eq!(losing(5), (2.0 / 32.0, Verdict::Undetectable));
        assert_eq!(losing(6), (2.0 / 64.0, Verdict::Worse));
    }
}
