//! Compares two runs query by query.

use std::collections::HashMap;

use anyhow::Result;
use jiff::Timestamp;
use serde::Serialize;

use crate::metrics::{Metric, PerMetric, Scores};
use crate::privacy::Pseudonym;
use crate::rate::record::{Pooled, QueryRecord, Run};
use crate::record::answers::PairedAnswers;
use crate::record::{Caveat, ChangedSetting, Engine, answers};
use crate::record::{Difference, Verdict};
use crate::stats::{Estimate, Latency, interval, paired};
use crate::text::format;
use crate::{exit, metrics};

#[derive(Serialize)]
pub struct Comparison {
    pub before: Side,
    pub after: Side,
    pub judge: String,
    pub testset: String,
    pub queries: usize,
    pub k: usize,
    /// After minus before, for the system as configured.
    #[serde(flatten)]
    pub difference: Difference,
    /// The largest change first.
    pub gained: Vec<Mover>,
    pub lost: Vec<Mover>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub settings_changed: Vec<ChangedSetting>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub answers: Option<PairedAnswers>,
    pub notes: Vec<Caveat>,
}

#[derive(Serialize)]
pub struct Side {
    pub run_id: String,
    pub time: Timestamp,
    pub system: String,
    pub engine: Engine,
    pub version: Option<String>,
    /// On the joint pool, so they may differ from the run's own.
    pub metrics: PerMetric<Estimate>,
    pub latency_ms: Option<Latency>,
}

/// A query's nDCG in both runs.
#[derive(Clone, Serialize)]
pub struct Mover {
    pub id: String,
    pub query: String,
    pub before: f64,
    pub after: f64,
}

/// Why two runs cannot be paired query by query, if they cannot. The system and its arms may differ.
pub fn why_incomparable(before: &Run, after: &Run) -> Option<String> {
    let (old, new) = (&before.instrument, &after.instrument);
    let differences = [
        ("test sets", old.testset.clone(), new.testset.clone()),
        ("judges", old.judge.clone(), new.judge.clone()),
        ("values of k", old.k.to_string(), new.k.to_string()),
        ("numbers of queries", before.scored().len().to_string(), after.scored().len().to_string()),
    ];
    before.header.store.other_key(&after.header.store).or_else(|| {
        let (what, old, new) = differences.into_iter().find(|(_, old, new)| old != new)?;
        Some(format!("they have different {what} ({old} and {new}). Rate again with the same one"))
    })
}

pub fn compare(before: &Run, after: &Run) -> Result<Comparison> {
    if let Some(why) = why_incomparable(before, after) {
        return Err(exit::refused(format!(
            "runs {} and {} cannot be compared: {why}",
            before.header.id, after.header.id
        )));
    }
    let (new, old_queries, new_queries) = (&after.instrument, before.scored(), after.scored());
    let (k, seed, clusters) = (new.k, after.seed, crate::rate::record::clusters(&new_queries));
    let pairs = || old_queries.iter().zip(&new_queries);
    let scores: Vec<[Scores; 2]> = pairs().map(|(old, new)| on_joint_pool(old, new, k)).collect();
    let changed = pairs()
        .filter(|(old, new)| {
            !old.results(0).take(k).map(identity).eq(new.results(0).take(k).map(identity))
        })
        .count();
    let deltas: Vec<Scores> = scores.iter().map(|[old, new]| new.minus(old)).collect();
    let difference =
        Difference::of(&after.arms[0].name, &deltas, changed, clusters.as_deref(), seed);

    let mover = |(query, [old, new]): (&&QueryRecord, &[Scores; 2])| Mover {
        id: query.id.clone(),
        query: query.shown_text(),
        before: old[Metric::Ndcg],
        after: new[Metric::Ndcg],
    };
    let mut movers: Vec<Mover> = new_queries.iter().zip(&scores).map(mover).collect();
    movers.sort_by(|a, b| (b.after - b.before).abs().total_cmp(&(a.after - a.before).abs()));
    let side = |run: &Run, which: usize| Side {
        run_id: run.header.id.clone(),
        time: run.header.time,
        system: run.instrument.system.clone(),
        engine: run.instrument.engine.clone(),
        version: run.header.store.version.clone(),
        metrics: PerMetric(interval::of_scores(
            &scores.iter().map(|both| both[which].0).collect::<Vec<_>>(),
            clusters.as_deref(),
            seed,
        )),
        latency_ms: run.latency(),
    };
    Ok(Comparison {
        before: side(before, 0),
        after: side(after, 1),
        judge: new.judge.clone(),
        testset: new.testset.clone(),
        queries: scores.len(),
        k,
        gained: movers.iter().filter(|mover| mover.after > mover.before).cloned().collect(),
        lost: movers.iter().filter(|mover| mover.after < mover.before).cloned().collect(),
        settings_changed: after.header.settings.changed_since(&before.header.settings),
        answers: answers::pair(before.header.answers.as_ref(), after.header.answers.as_ref()),
        notes: notes(before, after, &difference, scores.len()),
        difference,
    })
}

/// A judged memory is known by its text, since an edit above a chunk changes its id.
fn identity(memory: &Pooled) -> &Pseudonym {
    memory.excerpt.as_ref().unwrap_or(&memory.memory)
}

/// Each run's pool lacks what only the other found, which would flatter the run that found less.
fn on_joint_pool(old: &QueryRecord, new: &QueryRecord, k: usize) -> [Scores; 2] {
    // With known answers each pool is complete already, though it may name an answer differently.
    if old.pool.iter().chain(&new.pool).all(|memory| memory.excerpt.is_none()) {
        return [old, new].map(|query| query.scores(0, k));
    }
    // For each text, its grade in the later run that has it, and how many memories in each run have that text.
    let mut joint: HashMap<&Pseudonym, (i64, [usize; 2])> = HashMap::new();
    for (which, query) in [old, new].into_iter().enumerate() {
        for memory in &query.pool {
            let entry = joint.entry(identity(memory)).or_default();
            entry.0 = memory.grade();
            entry.1[which] += 1;
        }
    }
    let judged: Vec<i64> = joint
        .values()
        .flat_map(|&(grade, [in_old, in_new])| vec![grade; in_old.max(in_new)])
        .collect();
    [old, new].map(|query| {
        metrics::score(
            &query.results(0).map(|memory| joint[identity(memory)].0).collect::<Vec<_>>(),
            &judged,
            k,
            1,
        )
    })
}

fn notes(before: &Run, after: &Run, difference: &Difference, queries: usize) -> Vec<Caveat> {
    let mut notes = Vec::new();
    if queries < paired::MIN_CHANGED {
        let message = "With fewer than six queries no difference can be significant, so --fail-on-regression cannot fail.";
        notes.push(Caveat::new("few-queries", message));
    } else if matches!(difference.test.verdict, Verdict::Undetectable | Verdict::Identical) {
        let message = format!(
            "{} could have shown a difference in nDCG of about {:.2} or more; a smaller one would go undetected.",
            format::count(queries, "query"),
            difference.detectable
        );
        notes.push(Caveat::new("detectable", message));
    }
    notes.extend(difference.caveat().map(|caveat| Caveat::new("few-changes", caveat)));
    if after.is_judged() {
        notes.push(Caveat::new(
            "joint-pool",
            "Both runs were rescored on their joint pool, so nDCG, MAP and recall may differ from their own.",
        ));
    }
    if before.header.store.id != after.header.store.id {
        notes.push(Caveat::new(
            "other-store",
            "The runs are of different stores, so the difference includes what each one holds.",
        ));
    }
    if before.header.time > after.header.time {
        notes.push(Caveat::new(
            "reversed",
            "The second run is the older one, so the verdict looks back in time.",
        ));
    }
    notes
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::rate::example;

    #[test]
    fn a_run_that_found_less_loses_on_the_joint_pool() {
        // Alone, each run found all that it knew of and scores 1.
        let before = example::run(&["configured"], 6, |_| vec![vec![(0, 3)]]);
        let after = example::run(&["configured"], 6, |_| vec![vec![(0, 3), (1, 3)]]);
        let comparison = compare(&before, &after).unwrap();
        assert_eq!(
            [&comparison.before, &comparison.after].map(|side| side.metrics[Metric::Recall].mean),
            [0.5, 1.0]
        );
        assert_eq!(
            (comparison.difference.test.verdict, comparison.gained.len(), comparison.lost.len()),
            (Verdict::Better, 6, 0)
        );
    }

    #[test]
    fn another_judge_is_refused_with_the_reason() {
        let before = example::run(&["configured"], 6, |_| vec![vec![(0, 3)]]);
        let mut after = before.clone();
        after.instrument.judge = "embed-v1".into();
        assert!(compare(&before, &after).err().unwrap().to_string().contains("different judges"));
    }
}
