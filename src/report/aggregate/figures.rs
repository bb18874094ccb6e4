//! The figures of each run, check and drill, and their means across the sites of a group.

use std::collections::BTreeMap;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::sites::{CheckInstrument, RunInstrument, Setup, Timelines, latest};
use super::{text, whole};
use crate::metrics::{Metric, PerMetric};
use crate::record::Verdict;
use crate::report::items;
use crate::stats::{Estimate, sites};

/// Only the first three bands are ages, and are drawn in the chart.
pub const BANDS: [&str; 5] = ["last 7 days", "8 to 30 days", "older", "undated", "in no note"];

pub struct RunFigures {
    metrics: PerMetric<Estimate>,
    arms: Vec<ArmFigures>,
}

#[derive(Clone, Serialize)]
pub struct ArmFigures {
    #[serde(skip)]
    name: String,
    #[serde(skip)]
    baseline: bool,
    /// In nDCG: the arm minus the configured system.
    pub difference: Estimate,
    pub queries: usize,
    /// How many of the arm's lists were empty.
    pub empty: usize,
}

impl RunFigures {
    pub fn of(run: &Value) -> Option<Self> {
        let estimate = |scored: &Value, metric: Metric| {
            Estimate::deserialize(&scored["metrics"][metric.key()]).ok()
        };
        let metrics: Option<Vec<_>> =
            Metric::ALL.iter().map(|&metric| estimate(&run["arms"][0], metric)).collect();
        let arm = |difference: &Value| {
            let arm = items(&run["arms"]).skip(1).find(|arm| arm["name"] == difference["arm"])?;
            Some(ArmFigures {
                // `other` may stand for several arms, and for another at each site.
                name: Some(text(&arm["name"])).filter(|name| name != "other")?,
                baseline: arm["baseline"] == true,
                difference: estimate(difference, Metric::Ndcg)?,
                queries: whole(&run["queries"]),
                empty: whole(&arm["empty"]),
            })
        };
        let arms = items(&run["differences"]).filter_map(arm).collect();
        Some(Self { metrics: PerMetric(metrics?.try_into().ok()?), arms })
    }
}

#[derive(Serialize)]
pub struct RunGroup {
    pub instrument: RunInstrument,
    /// The system's own arms, then the baselines, each with the largest gain first.
    pub arms: Vec<ArmAcrossSites>,
    /// Of the configured system, over each site's latest run.
    pub metrics: PerMetric<Estimate>,
    pub instances: Vec<Trend>,
}

#[derive(Serialize)]
pub struct ArmAcrossSites {
    pub arm: String,
    pub baseline: bool,
    /// The mean of the sites' differences in nDCG.
    pub difference: Estimate,
    /// By whether the interval leaves out 0. Null with too few sites for an interval.
    pub verdict: Option<Verdict>,
    pub sites: Vec<ArmAtSite>,
}

/// From the site's latest run that has the arm.
#[derive(Serialize)]
pub struct ArmAtSite {
    pub instance_id: String,
    #[serde(flatten)]
    pub figures: ArmFigures,
}

#[derive(Serialize)]
pub struct Trend {
    pub instance_id: String,
    /// Oldest first.
    pub trend: Vec<Point>,
}

#[derive(Serialize)]
pub struct Point {
    pub time: Timestamp,
    pub metrics: PerMetric<Estimate>,
}

impl RunGroup {
    pub fn of(instrument: RunInstrument, runs: Timelines<RunFigures>) -> Self {
        let mut by_arm = BTreeMap::<_, BTreeMap<_, _>>::new();
        for (id, own) in &runs {
            for arm in own.values().flat_map(|run| &run.arms) {
                by_arm.entry((arm.baseline, &arm.name)).or_default().insert(id, arm);
            }
        }
        let arms = by_arm.into_iter().map(|((baseline, name), at_sites)| {
            let at_site = |(id, arm): (&String, &ArmFigures)| ArmAtSite {
                instance_id: id.clone(),
                figures: arm.clone(),
            };
            ArmAcrossSites::of(name, baseline, at_sites.into_iter().map(at_site).collect())
        });
        let mut arms: Vec<_> = arms.collect();
        arms.sort_by(|a, b| {
            a.baseline.cmp(&b.baseline).then(b.difference.mean.total_cmp(&a.difference.mean))
        });
        let across = |metric| {
            let scores: Vec<_> = latest(&runs).map(|(.., run)| run.metrics[metric]).collect();
            sites::across(&scores, 0.0..=1.0)
        };
        let trend = |(id, own): (&String, &BTreeMap<_, RunFigures>)| Trend {
            instance_id: id.clone(),
            trend: own.iter().map(|(&time, run)| Point { time, metrics: run.metrics }).collect(),
        };
        Self {
            instrument,
            arms,
            metrics: PerMetric(Metric::ALL.map(across)),
            instances: runs.iter().map(trend).collect(),
        }
    }
}

impl ArmAcrossSites {
    fn of(arm: &str, baseline: bool, sites: Vec<ArmAtSite>) -> Self {
        let differences: Vec<_> = sites.iter().map(|site| site.figures.difference).collect();
        let difference = sites::across(&differences, -1.0..=1.0);
        let verdict = difference.interval().map(|(low, high)| match () {
            () if low > 0.0 => Verdict::Better,
            () if high < 0.0 => Verdict::Worse,
            () => Verdict::Undetectable,
        });
        Self { arm: arm.to_owned(), baseline, difference, verdict, sites }
    }
}

pub struct CheckFigures(Vec<InBand>);

#[derive(Clone, Serialize)]
pub struct InBand {
    pub band: String,
    pub questions: usize,
    pub found: usize,
}

impl CheckFigures {
    pub fn of(check: &Value) -> Self {
        let in_band = |own: &Value| InBand {
            band: text(&own["band"]),
            questions: whole(&own["questions"]),
            found: whole(&own["found"]),
        };
        Self(items(&check["by_age"]).map(in_band).collect())
    }
}

#[derive(Serialize)]
pub struct CheckGroup {
    pub instrument: CheckInstrument,
    pub by_age: Vec<BandAcrossSites>,
    pub instances: Vec<LatestCheck>,
}

#[derive(Serialize)]
pub struct BandAcrossSites {
    pub band: &'static str,
    /// How many sites have a question in this band.
    pub instances: usize,
    /// The mean of the sites' shares, so that a large store weighs no more than a small one.
    pub found: Estimate,
}

#[derive(Serialize)]
pub struct LatestCheck {
    pub instance_id: String,
    pub time: Timestamp,
    pub by_age: Vec<InBand>,
}

impl LatestCheck {
    pub fn in_band(&self, band: &str) -> Option<&InBand> {
        self.by_age.iter().find(|own| own.band == band)
    }
}

impl CheckGroup {
    pub fn of(instrument: CheckInstrument, checks: Timelines<CheckFigures>) -> Self {
        let instances: Vec<_> = latest(&checks)
            .map(|(id, time, check)| LatestCheck {
                instance_id: id.clone(),
                time,
                by_age: check.0.clone(),
            })
            .collect();
        let across = |band| {
            let share =
                |own: &InBand| Estimate::without_interval(own.found as f64 / own.questions as f64);
            let shares: Vec<_> =
                instances.iter().filter_map(|site| site.in_band(band)).map(share).collect();
            let found = sites::across(&shares, 0.0..=1.0);
            (!shares.is_empty()).then_some(BandAcrossSites { band, instances: shares.len(), found })
        };
        Self { instrument, by_age: BANDS.into_iter().filter_map(across).collect(), instances }
    }

    pub fn found(&self, band: &str) -> Option<Estimate> {
        self.by_age.iter().find(|own| own.band == band).map(|own| own.found)
    }
}

/// The counts of a drill or of past conversations, by their names in the report.
pub type Counts = BTreeMap<String, usize>;

pub fn counts(counted: &Value) -> Counts {
    let fields = [counted, &counted["lost_at"]].into_iter().filter_map(Value::as_object).flatten();
    fields
        .filter(|(_, value)| value.is_number())
        .map(|(name, count)| (name.clone(), whole(count)))
        .collect()
}

#[derive(Serialize)]
pub struct Totals {
    pub instrument: Setup,
    pub instances: usize,
    /// The sums over each site's latest counts.
    pub totals: Counts,
}

impl Totals {
    pub fn of(instrument: Setup, counted: Timelines<Counts>) -> Self {
        let mut totals = Counts::new();
        for (name, &count) in latest(&counted).flat_map(|(.., counts)| counts) {
            let total = totals.entry(name.clone()).or_default();
            *total = total.saturating_add(count);
        }
        Self { instrument, instances: counted.len(), totals }
    }

    pub fn of_name(&self, name: &str) -> usize {
        self.totals.get(name).copied().unwrap_or(0)
    }
}
