//! Turns memories into excerpts and has them rated, by the chosen judge and, as a check, by the
//! embedded one.

use std::borrow::Cow;
use std::collections::{HashMap, HashSet};
use std::rc::Rc;

use anyhow::Result;
use rayon::prelude::*;

use super::judge;
use super::judge::{Judge, Judgment, Pair};
use super::pool::Pool;
use crate::privacy::{Excerpt, MemoryText};
use crate::questions as testset;
use crate::questions::{Query, Style};
use crate::rate::record::{Agreement, JudgeDetails, RELEVANT};
use crate::resources::Resources;
use crate::stats::agreement;
use crate::stats::agreement::Rated;
use crate::store::{Memory, Origin};
use crate::text::echo::BenchmarkTextFinder;
use crate::text::{format, replies};
use crate::ui::Progress;

/// A run warns of its duration above this many pairs, or above a fifth of that if its pools are deep.
const MANY_PAIRS: usize = 2000;
const DEEP_POOL: usize = 50;
/// Roughly what the embedded judge, which rates every pair, manages on one core.
const PAIRS_A_SECOND: usize = 30;

/// A memory to rate against a query.
pub struct Case<'a> {
    pub query: &'a str,
    pub hint: Option<&'a str>,
    pub style: Option<Style>,
    pub text: &'a MemoryText,
}

/// The excerpts of some cases. Those that merely repeat the benchmark are not relevant, and no
/// judge sees them.
pub struct JudgingBatch<'a> {
    cases: Vec<Case<'a>>,
    excerpts: Vec<Excerpt>,
    is_echo: Vec<bool>,
}

impl<'a> JudgingBatch<'a> {
    pub fn new(cases: Vec<Case<'a>>, all_queries: &[&str]) -> Self {
        let distinct: HashMap<&str, &MemoryText> =
            cases.iter().map(|case| (case.text.expose(), case.text)).collect();
        let redacted: HashMap<&str, _> =
            distinct.into_par_iter().map(|(raw, text)| (raw, text.redacted())).collect();
        let echoes = BenchmarkTextFinder::of(all_queries);
        let prepare = |case: &Case<'_>| {
            (
                redacted[case.text.expose()].excerpt(case.query),
                echoes.repeats(case.query, case.text.expose()),
            )
        };
        let (excerpts, is_echo) = cases.par_iter().map(prepare).unzip();
        Self { cases, excerpts, is_echo }
    }

    /// One judgment for each case.
    pub fn rate(&self, judge: &mut dyn Judge) -> Result<Vec<Judgment>> {
        let to_judge: Vec<usize> =
            (0..self.cases.len()).filter(|&index| !self.is_echo[index]).collect();
        let queries: HashSet<&str> = self.cases.iter().map(|case| case.query).collect();
        let redacted: HashMap<&str, _> =
            queries.into_iter().map(|query| (query, MemoryText::new(query).redacted())).collect();
        let pair = |&index: &usize| {
            let Case { query, hint, style, .. } = self.cases[index];
            Pair { query: &redacted[query], hint, style, excerpt: &self.excerpts[index] }
        };
        let mut judgments = vec![Judgment { rating: 1, score: f64::MIN }; self.cases.len()];
        for (&index, judgment) in
            to_judge.iter().zip(judge.rate(&to_judge.iter().map(pair).collect::<Vec<_>>())?)
        {
            judgments[index] = judgment;
        }
        Ok(judgments)
    }
}

/// Cohen's kappa between two raters, from (cluster, first rating, second rating).
fn agreement_between(ratings: &[(usize, u8, u8)], with: String, seed: u64) -> Agreement {
    let on_scale = |grade: fn(u8) -> usize| -> Vec<Rated> {
        ratings
            .iter()
            .map(|&(cluster, first, second)| Rated {
                cluster,
                first: grade(first),
                second: grade(second),
            })
            .collect()
    };
    Agreement {
        with,
        pairs: ratings.len(),
        kappa: agreement::kappa::<2>(&on_scale(|rating| usize::from(rating >= RELEVANT)), seed),
        weighted_kappa: agreement::kappa::<5>(
            &on_scale(|rating| usize::from(rating.clamp(1, 5) - 1)),
            seed,
        ),
    }
}

/// A conversation is rated on what was told in it, not on what was asked.
fn what_it_tells<'a>(memory: &'a Memory, query: &str) -> Cow<'a, MemoryText> {
    if memory.origin != Origin::Conversation {
        return Cow::Borrowed(&memory.text);
    }
    // Redaction comes first, since a question may be the label that gives a secret away.
    Cow::Owned(MemoryText::new(replies::without_questions(memory.text.redacted().as_str(), query)))
}

fn announce_long_wait(pairs: usize, queries: usize, progress: &dyn Progress) {
    if pairs > MANY_PAIRS || pairs > MANY_PAIRS / 5 && pairs > DEEP_POOL * queries {
        progress.status(&format!(
            "Judging {}. Unless they are cached, expect roughly {} on one \
             core. A smaller -k or known answers take less.",
            format::count(pairs, "pair"),
            match pairs.div_ceil(PAIRS_A_SECOND) {
                seconds @ ..120 => format::count(seconds, "second"),
                seconds => format::count(seconds / 60, "minute"),
            }
        ));
    }
}

/// Rates every candidate that has no rating yet.
pub fn rate_pools(
    pools: &mut [Pool],
    queries: &[Query],
    judge: &mut dyn Judge,
    resources: &Rc<Resources>,
    seed: u64,
) -> Result<JudgeDetails> {
    let (mut places, mut texts) = (Vec::new(), Vec::new());
    for (number, (pool, query)) in pools.iter().zip(queries).enumerate() {
        for (position, candidate) in pool.candidates.iter().enumerate() {
            if let (None, Some(memory)) = (candidate.rating, &candidate.memory) {
                places.push((number, position));
                texts.push(what_it_tells(memory, query.text.expose()));
            }
        }
    }
    let cases = places.iter().zip(&texts).map(|(&(number, _), text)| {
        let query = &queries[number];
        Case { query: query.text.expose(), hint: query.hint.as_deref(), style: query.style, text }
    });
    let batch = JudgingBatch::new(cases.collect(), &testset::texts(queries));
    announce_long_wait(places.len(), queries.len(), &*resources.progress);
    // The embedded judge goes first: if it cannot run, nothing has been sent or paid for yet.
    let mut local = judge::local(resources);
    let check = (judge.id() != local.id()).then(|| batch.rate(&mut *local)).transpose()?;
    let judgments = batch.rate(judge)?;

    let agreement = check.map(|check| {
        let judged = (0..places.len()).filter(|&index| !batch.is_echo[index]);
        let ratings: Vec<_> = judged
            .map(|index| (places[index].0, judgments[index].rating, check[index].rating))
            .collect();
        agreement_between(&ratings, local.id(), seed)
    });
    let JudgingBatch { excerpts, .. } = batch;
    for (((number, position), judgment), excerpt) in places.into_iter().zip(judgments).zip(excerpts)
    {
        let candidate = &mut pools[number].candidates[position];
        (candidate.rating, candidate.excerpt) = (Some(judgment.rating), Some(excerpt));
    }
    Ok(JudgeDetails { served_model: judge.served_model(), agreement })
}
