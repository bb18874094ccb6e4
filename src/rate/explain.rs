//! Explains one query: what each arm returned, and what the configured system missed.

use anyhow::Result;
use serde::Serialize;

use super::judge::Judge;
use super::pool::Candidate;
use super::rater::Rater;
use crate::privacy;
use crate::privacy::Excerpt;
use crate::questions::Query;
use crate::rate::record::RELEVANT;

#[derive(Serialize)]
pub struct Explanation {
    pub query: String,
    pub judge: String,
    pub arms: Vec<ArmResults>,
    pub missed: Vec<Missed>,
}

#[derive(Serialize)]
pub struct ArmResults {
    pub name: String,
    pub results: Vec<Ranked>,
}

#[derive(Clone, PartialEq, Serialize)]
pub struct Shown {
    /// The system's own id, redacted.
    pub id: String,
    pub rating: Option<u8>,
    /// None for a known answer that no arm returned.
    pub excerpt: Option<Excerpt>,
}

#[derive(Serialize)]
pub struct Ranked {
    pub rank: usize,
    pub score: Option<f64>,
    #[serde(flatten)]
    pub memory: Shown,
}

#[derive(Serialize)]
pub struct Missed {
    #[serde(flatten)]
    pub memory: Shown,
    pub found_by: Vec<String>,
}

pub fn explain(bench: &mut Rater, query: Query, judge: &mut dyn Judge) -> Result<Explanation> {
    let (retrieved, _) = bench.retrieve_and_judge(std::slice::from_ref(&query), judge)?;
    let (arms, pool) = (&retrieved.arms, &retrieved.pools[0]);
    let show = |candidate: &Candidate| Shown {
        id: privacy::redact_id(candidate.label()),
        rating: candidate.rating,
        excerpt: candidate.excerpt.clone().or_else(|| {
            Some(candidate.memory.as_ref()?.text.redacted().excerpt(query.text.expose()))
        }),
    };
    let shown: Vec<Shown> = pool.candidates.iter().map(show).collect();
    let has = |arm: usize, position: usize| pool.lists[arm].iter().any(|entry| entry.0 == position);

    let is_missed =
        |position: &usize| shown[*position].rating >= Some(RELEVANT) && !has(0, *position);
    let missed = |position: usize| Missed {
        memory: shown[position].clone(),
        found_by: (1..arms.len())
            .filter(|&arm| has(arm, position))
            .map(|arm| arms[arm].name.clone())
            .collect(),
    };
    let mut missed: Vec<Missed> = (0..shown.len()).filter(is_missed).map(missed).collect();
    missed.sort_by_key(|missed| std::cmp::Reverse(missed.memory.rating));

    let results = |list: &[(usize, Option<f64>)]| {
        (1..)
            .zip(list)
            .map(|(rank, &(position, score))| Ranked {
                rank,
                score,
                memory: shown[position].clone(),
            })
            .collect()
    };
    Ok(Explanation {
        judge: if !query.needs_judge() {
            crate::rate::record::KNOWN_ANSWERS.to_owned()
        } else {
            judge.id()
        },
        arms: arms
            .iter()
            .zip(&pool.lists)
            .map(|(arm, list)| ArmResults { name: arm.name.clone(), results: results(list) })
            .collect(),
        missed,
        query: query.text.redacted().as_str().to_owned(),
    })
}
