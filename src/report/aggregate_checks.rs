//! Answers found against age, across sites. Each instance counts once, by its latest check.

use std::collections::BTreeMap;

use jiff::Timestamp;
use serde::Serialize;

use super::{ValidReport, consistency, items};
use crate::check::record::Band;
use crate::check::summary::AgeGroup;
use crate::record::SEED;
use crate::stats::{Estimate, interval};

/// Checks are averaged only where all of this is the same.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord, Serialize)]
pub struct CheckInstrument {
    pub demo: bool,
    pub system: String,
    pub engine: String,
    pub source: String,
    /// Set where the system is `other`, which need not be the same thing at two sites.
    pub only_instance: Option<String>,
}

#[derive(Serialize)]
pub struct CheckGroup {
    pub instrument: CheckInstrument,
    pub by_age: Vec<BandAcrossSites>,
    pub instances: Vec<Site>,
}

#[derive(Serialize)]
pub struct BandAcrossSites {
    pub band: Band,
    /// How many have a question of this age.
    pub instances: usize,
    /// The mean of their shares, so that a large store weighs no more than a small one.
    pub found: Estimate,
}

#[derive(Serialize)]
pub struct Site {
    pub instance_id: String,
    pub time: Timestamp,
    pub by_age: Vec<AgeGroup>,
}

impl Site {
    pub fn in_band(&self, band: Band) -> Option<&AgeGroup> {
        self.by_age.iter().find(|group| group.band == band)
    }
}

#[derive(Default)]
pub struct LatestChecks(BTreeMap<CheckInstrument, BTreeMap<String, Site>>);

impl LatestChecks {
    pub fn add(&mut self, report: &ValidReport) {
        let (target, id) = (&report.value()["target"], report.instance_id());
        let text = |value: &serde_json::Value| value.as_str().unwrap_or_default().to_owned();
        for check in items(&report.value()["checks"]) {
            let instrument = CheckInstrument {
                demo: target["demo"] == true,
                system: text(&target["system"]),
                engine: text(&check["engine"]),
                source: text(&check["source"]),
                only_instance: (target["system"] == "other").then(|| id.to_owned()),
            };
            let group = |band: Band| {
                let own = items(&check["by_age"]).find(|group| group["band"] == band.words())?;
                let count = |field: &str| own[field].as_f64().map(|count| count as usize);
                Some(AgeGroup { band, questions: count("questions")?, found: count("found")? })
            };
            let site = Site {
                instance_id: id.to_owned(),
                time: consistency::time(&check["time"]).unwrap_or_default(),
                by_age: Band::ALL.into_iter().filter_map(group).collect(),
            };
            let sites = self.0.entry(instrument).or_default();
            if sites.get(id).is_none_or(|known| known.time <= site.time) {
                sites.insert(id.to_owned(), site);
            }
        }
    }

    pub fn groups(self) -> Vec<CheckGroup> {
        let group = |(instrument, sites): (_, BTreeMap<_, Site>)| {
            let across = |band: Band| {
                let own = sites.values().filter_map(|site| site.in_band(band));
                let shares: Vec<_> =
                    own.map(|group| [group.found as f64 / group.questions as f64]).collect();
                (!shares.is_empty()).then(|| BandAcrossSites {
                    band,
                    instances: shares.len(),
                    found: interval::of_scores(&shares, None, SEED)[0],
                })
            };
            let by_age = Band::ALL.into_iter().filter_map(across).collect();
            CheckGroup { instrument, by_age, instances: sites.into_values().collect() }
        };
        self.0.into_iter().map(group).collect()
    }
}
