//! Spreading activation over the association graph, as TinkerClaw's `primed_recall` does it.

use std::collections::BTreeMap;

use anyhow::Result;

use super::database::Database;
use super::replica::Ranked;
use crate::storage::sqlite;

const ROUNDS: usize = 2;
const DECAY: f64 = 0.6;
const SPREADS_FROM: f64 = 0.05;
const JOINS_ABOVE: f64 = 0.3;
const MOST_ACTIVE: usize = 20;
const SCORE_WEIGHT: f64 = 0.6;
const ACTIVATION_WEIGHT: f64 = 0.4;

/// How much of its source's activation an edge passes on.
const CONDUCTANCE: &str = "weight * CASE edge_type WHEN 'semantic' THEN 1.0 WHEN 'temporal' THEN 0.5 WHEN 'explicit' THEN 1.2 WHEN 'causal' THEN 1.5 ELSE 0.8 END";

fn has_graph(database: &Database) -> bool {
    sqlite::has_columns(
        &database.reader,
        "associations",
        &["source_id", "target_id", "edge_type", "weight"],
    )
}

fn edges(database: &Database, source: i64) -> Result<Vec<(i64, f64)>> {
    let mut select = database.reader.prepare_cached(&format!(
        "SELECT target_id, {CONDUCTANCE} FROM associations WHERE source_id = ?1"
    ))?;
    let rows = select.query_map([source], |row| Ok(row.get(0).ok().zip(sqlite::number(row, 1))))?;
    Ok(rows.filter_map(Result::transpose).collect::<Result<_, _>>()?)
}

/// The twenty most active memories, seeds first among equals. Activation passes through deleted ones too.
fn spread(database: &Database, seeds: &Ranked) -> Result<Ranked> {
    let mut activation: BTreeMap<i64, f64> = seeds.iter().map(|&(id, _)| (id, 1.0)).collect();
    let has_graph = has_graph(database);
    let edges = |source: i64| if has_graph { edges(database, source) } else { Ok(Vec::new()) };
    for _ in 0..ROUNDS {
        for (source, level) in
            activation.clone().into_iter().filter(|&(_, level)| level >= SPREADS_FROM)
        {
            for (target, conductance) in edges(source)? {
                let reached = activation.entry(target).or_insert(0.0);
                *reached = reached.max(level * conductance * DECAY);
            }
        }
    }
    let mut inhibited = Ranked::new();
    for (&id, &level) in &activation {
        let outshone = edges(id)?
            .iter()
            .any(|(target, _)| activation.get(target).is_some_and(|&other| other > 2.0 * level));
        inhibited.push((id, if outshone { level / 2.0 } else { level }));
    }
    let seed_rank = |id: i64| seeds.iter().position(|seed| seed.0 == id).unwrap_or(usize::MAX);
    inhibited.sort_by(|a, b| b.1.total_cmp(&a.1).then_with(|| seed_rank(a.0).cmp(&seed_rank(b.0))));
    inhibited.truncate(MOST_ACTIVE);
    Ok(inhibited)
}

pub fn rerank(database: &Database, direct: &Ranked, k: usize) -> Result<Ranked> {
    let active = spread(database, direct)?;
    let level = |id: i64| active.iter().find(|entry| entry.0 == id).map_or(0.0, |entry| entry.1);
    let mut ranked: Ranked = direct
        .iter()
        .map(|&(id, score)| (id, SCORE_WEIGHT * score + ACTIVATION_WEIGHT * level(id)))
        .collect();
    for &(id, level) in &active {
        if level > JOINS_ABOVE
            && direct.iter().all(|entry| entry.0 != id)
            && database.memory(id)?.is_some()
        {
            ranked.push((id, ACTIVATION_WEIGHT * level));
        }
    }
    ranked.sort_by(|a, b| b.1.total_cmp(&a.1));
    ranked.truncate(k);
    Ok(ranked)
}

/// Why activation cannot change the top `k` of this store, if it cannot.
///
/// A direct result starts with an activation of 1. Unless an edge amplifies, no linked memory can pass 1.
pub fn why_inert(database: &Database, k: usize) -> Result<Option<String>> {
    let amplifies = format!(
        "SELECT EXISTS (SELECT 1 FROM associations WHERE weight > 1 AND {CONDUCTANCE} * {DECAY} > 1)"
    );
    if k > MOST_ACTIVE || has_graph(database) && sqlite::value(&database.reader, &amplifies)? {
        return Ok(None);
    }
    Ok(Some(format!(
        "Spreading activation cannot change the top {k}: no association is strong enough to outrank a direct result."
    )))
}
