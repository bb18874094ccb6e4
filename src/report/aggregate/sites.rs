//! Sorts what sites measured into groups that may be averaged.

use std::collections::{BTreeMap, BTreeSet};

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::{text, whole};
use crate::record::AppliedRemedy;
use crate::report::{SYSTEM_WITH_REMEDIES, ValidReport, consistency};

/// What was measured.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord, Serialize)]
pub struct Setup {
    pub demo: bool,
    pub system: String,
    pub engine: Option<String>,
    /// Empty for a stock store. Null where the report does not say, so that it may be either.
    pub applied: Option<BTreeSet<AppliedRemedy>>,
    /// Set where the system or the judge is `other`, which need not be the same at two sites.
    pub only_instance: Option<String>,
}

#[derive(PartialEq, Eq, PartialOrd, Ord, Serialize)]
pub struct RunInstrument {
    #[serde(flatten)]
    pub setup: Setup,
    pub testset: String,
    pub judge: String,
    pub judge_model: Option<String>,
    pub k: usize,
    pub pool: String,
    pub store_size: Option<String>,
}

#[derive(PartialEq, Eq, PartialOrd, Ord, Serialize)]
pub struct CheckInstrument {
    #[serde(flatten)]
    pub setup: Setup,
    pub source: String,
}

impl Setup {
    /// `measured` is one of the report's runs, checks or drills.
    pub fn of(report: &ValidReport, measured: &Value) -> Self {
        let (target, instrument) = (&report.value()["target"], &measured["instrument"]);
        let is_unnamed = target["system"] == "other" || instrument["judge_model"] == "other";
        let is_always_stock = target["system"] != SYSTEM_WITH_REMEDIES;
        Self {
            demo: target["demo"] == true,
            system: text(&target["system"]),
            engine: measured.get("engine").or(instrument.get("engine")).map(text),
            applied: BTreeSet::deserialize(&measured["applied"])
                .ok()
                .or(is_always_stock.then(BTreeSet::new)),
            only_instance: is_unnamed.then(|| report.instance_id().to_owned()),
        }
    }
}

impl RunInstrument {
    pub fn of(report: &ValidReport, run: &Value) -> Self {
        let instrument = &run["instrument"];
        Self {
            setup: Setup::of(report, run),
            testset: text(&instrument["testset"]),
            judge: text(&instrument["judge"]),
            judge_model: instrument.get("judge_model").map(text),
            k: whole(&instrument["k"]),
            pool: text(&instrument["pool"]),
            store_size: instrument.get("store_size").map(text),
        }
    }
}

impl CheckInstrument {
    pub fn of(report: &ValidReport, check: &Value) -> Self {
        Self { setup: Setup::of(report, check), source: text(&check["source"]) }
    }
}

/// For each instance id, its figures by their time. Reports overlap, and a run still counts once.
pub type Timelines<T> = BTreeMap<String, BTreeMap<Timestamp, T>>;

pub struct Sites<K, T>(BTreeMap<K, Timelines<T>>);

impl<K, T> Default for Sites<K, T> {
    fn default() -> Self {
        Self(BTreeMap::new())
    }
}

impl<K: Ord, T> Sites<K, T> {
    pub fn add(&mut self, group: K, report: &ValidReport, measured: &Value, figures: T) {
        let site = self.0.entry(group).or_default().entry(report.instance_id().to_owned());
        site.or_default().insert(consistency::time(&measured["time"]).unwrap_or_default(), figures);
    }

    /// The groups, those with most sites first.
    pub fn groups<G>(self, sum_up: fn(K, Timelines<T>) -> G) -> Vec<G> {
        let mut groups: Vec<_> = self.0.into_iter().collect();
        groups.sort_by_key(|(_, sites)| std::cmp::Reverse(sites.len()));
        groups.into_iter().map(|(key, sites)| sum_up(key, sites)).collect()
    }
}

/// Each site's latest figures.
pub fn latest<T>(sites: &Timelines<T>) -> impl Iterator<Item = (&String, Timestamp, &T)> {
    sites.iter().filter_map(|(id, own)| own.last_key_value().map(|(&time, last)| (id, time, last)))
}
