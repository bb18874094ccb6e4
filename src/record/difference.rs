//! The paired difference between two arms or two runs, and the verdict on it.

use serde::{Serialize, Serializer};

use crate::metrics::{Metric, PerMetric, Scores};
use crate::stats::{Estimate, interval, paired};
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

#[derive(Clone, Debug, Serialize)]
pub struct Difference {
    pub arm: String,
    /// How many queries got another list.
    pub changed: usize,
    /// The arm minus what it is compared with.
    pub metrics: PerMetric<Estimate>,
    /// Of the randomisation test on nDCG, after Holm's correction.
    pub p_value: f64,
    pub verdict: Verdict,
    /// The difference in nDCG that this many queries could have shown.
    pub detectable: f64,
}

impl Difference {
    /// `deltas` has one entry for each query. The verdict stands alone until [`correct`] puts it in its family.
    pub fn of(
        arm: &str,
        deltas: &[Scores],
        changed: usize,
        clusters: Option<&[u32]>,
        seed: u64,
    ) -> Self {
        let rows: Vec<_> = deltas.iter().map(|delta| delta.0).collect();
        let ndcg: Vec<f64> = deltas.iter().map(|delta| delta[Metric::Ndcg]).collect();
        let mut difference = Self {
            arm: arm.to_owned(),
            changed,
            metrics: PerMetric(interval::of_differences(&rows, clusters, seed)),
            p_value: paired::p_value(&ndcg, clusters, seed),
            verdict: Verdict::Undetectable,
            detectable: paired::detectable(&ndcg, clusters),
        };
        difference.decide();
        difference
    }

    fn decide(&mut self) {
        self.verdict = match (self.changed, self.p_value < paired::ALPHA) {
            (0, _) => Verdict::Identical,
            (_, false) => Verdict::Undetectable,
            _ if self.metrics[Metric::Ndcg].mean > 0.0 => Verdict::Better,
            _ => Verdict::Worse,
        };
    }

    /// Why the verdict could not have been anything else, or seems to contradict its interval.
    pub fn caveat(&self) -> Option<String> {
        let excludes_zero = self.metrics[Metric::Ndcg]
            .interval()
            .is_some_and(|(low, high)| low > 0.0 || high < 0.0);
        if (1..paired::MIN_CHANGED).contains(&self.changed) {
            let lists = format::count(self.changed, "list");
            return Some(format!(
                "{} changed only {lists}; fewer than six can never be significant.",
                self.arm
            ));
        }
        (excludes_zero && self.verdict == Verdict::Undetectable).then(|| {
            format!("The interval of {} leaves out 0, but the verdict is stricter: it allows for few changed scores, and for the number of comparisons.", self.arm)
        })
    }
}

/// Holm's correction. An arm with too few changed lists could never raise a false alarm, so it costs the others nothing.
pub fn correct(family: &mut [Difference]) {
    let mut tested: Vec<_> =
        family.iter_mut().filter(|difference| difference.changed >= paired::MIN_CHANGED).collect();
    let adjusted =
        paired::holm(&tested.iter().map(|difference| difference.p_value).collect::<Vec<_>>());
    for (difference, p_value) in tested.iter_mut().zip(adjusted) {
        difference.p_value = p_value;
        difference.decide();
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
            [0, 5, 6].map(|n| gain_on(n).verdict),
            [Verdict::Identical, Verdict::Undetectable, Verdict::Better]
        );
        assert!(
            gain_on(5).caveat().unwrap().contains("fewer than six")
                && gain_on(6).caveat().is_none()
        );
    }

    #[test]
    fn two_marginal_wins_do_not_survive_the_correction() {
        let mut family = [gain_on(6), gain_on(6), gain_on(0)];
        correct(&mut family);
        assert_eq!(
            (family[0].p_value, family[0].verdict),
            (2.0 * 2.0 / 64.0, Verdict::Undetectable)
        );
    }
}
