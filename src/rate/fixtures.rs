//! A system's own fixtures, each of which passes or fails.

use anyhow::Result;

use crate::questions;
use crate::questions::dataset::Scenario;
use crate::rate::record::Fixture;
use crate::store::{ArmSearch, Memory, Target};
use crate::text::format;

/// One verdict for each query of a scenario whose memories have keys, and none for any other.
pub fn verdicts(store: &mut dyn Target, scenario: &Scenario, k: usize) -> Result<Vec<Fixture>> {
    if scenario.keys.is_empty() {
        return Ok(Vec::new());
    }
    let search = ArmSearch { arm: 0, k, without: &[] };
    let lists = store.search_arm(&questions::texts(&scenario.queries), &search)?;
    let most = if store.info().returns_set { usize::MAX } else { k };
    let key = |id: &String| scenario.keys.get(id).cloned();
    let mut verdicts = Vec::new();
    for (query, mut selected) in scenario.queries.iter().zip(lists) {
        selected.truncate(most);
        let answers = query.answers.clone().unwrap_or_default();
        let expected = answers.relevant.iter().map(|(id, _)| id);
        let missing = expected.filter(|id| selected.iter().all(|memory| memory.id != **id));
        let missing: Vec<_> = missing.filter_map(key).collect();
        let is_unwanted = |memory: &&Memory| memory.is_noise || answers.traps.contains(&memory.id);
        let unwanted = selected.iter().filter(is_unwanted);
        let unwanted: Vec<_> = unwanted.filter_map(|memory| key(&memory.id)).collect();
        let passed = missing.is_empty() && unwanted.is_empty();
        verdicts.push(Fixture { id: query.id.clone(), passed, missing, unwanted });
    }
    Ok(verdicts)
}

/// None for a run that has no fixtures.
pub fn headline(fixtures: &[Fixture]) -> Option<String> {
    let passed = fixtures.iter().filter(|fixture| fixture.passed).count();
    (!fixtures.is_empty())
        .then(|| format!("{passed} of {} passed.", format::count(fixtures.len(), "fixture")))
}

pub fn line(fixture: &Fixture) -> String {
    let faults = [("missing", &fixture.missing), ("unwanted", &fixture.unwanted)];
    let faults = faults.into_iter().filter(|(_, keys)| !keys.is_empty());
    let faults: Vec<_> = faults.map(|(what, keys)| format!("{what} {}", keys.join(", "))).collect();
    format::printable(&match fixture.passed {
        true => format!("{} passes.", fixture.id),
        false => format!("{} fails: {}.", fixture.id, faults.join("; ")),
    })
}
