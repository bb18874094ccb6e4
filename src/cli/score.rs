use std::path::PathBuf;

use anyhow::{Context, Result};
use clap::{Args, value_parser};
use serde_json::json;

use super::Global;
use super::flags::DEFAULT_SEED;
use crate::metrics::trec::{Qrels, Ranking, Source};
use crate::metrics::{PerMetric, trec};
use crate::rate::view::scores;
use crate::stats::interval;
use crate::{input, ui};

const MOST_BYTES: u64 = 512 * input::MIB;

/// Score a TREC run against judgments, as `trec_eval -c` does
#[derive(Args)]
#[command(after_help = "Example:\n  openclaw-bench score qrels.txt system.run -k 10 --per-query")]
pub struct Score {
    /// Lines of `query iteration document grade`, BEIR's table or ranx's JSON; may be gzipped
    qrels: PathBuf,
    /// Lines of `query Q0 document rank score tag` or `query document rank`, or ranx's JSON; may be gzipped
    run: PathBuf,
    /// How many results to score for each query
    #[arg(short, default_value_t = 5, value_parser = value_parser!(u32).range(1..),
        allow_negative_numbers = true)]
    k: u32,
    /// The lowest grade that means relevant
    #[arg(long, alias = "level", value_name = "N", default_value_t = 1,
        value_parser = value_parser!(i64).range(0..), allow_negative_numbers = true)]
    relevant_from: i64,
    /// Also show each query's scores
    #[arg(long)]
    per_query: bool,
    /// Fixes the intervals
    #[arg(long, default_value_t = DEFAULT_SEED)]
    seed: u64,
}

impl Score {
    pub fn run(self, global: &Global) -> Result<()> {
        let read = |path: &PathBuf| {
            Source::of(input::read_text(path, MOST_BYTES)?)
                .with_context(|| path.display().to_string())
        };
        let (qrels, run) = (read(&self.qrels)?, read(&self.run)?);
        let (qrels, run) = rayon::join(|| Qrels::parse(&qrels), || Ranking::parse(&run));
        let qrels = qrels.with_context(|| self.qrels.display().to_string())?;
        let run = run.with_context(|| self.run.display().to_string())?;
        if run.is_empty() {
            ui::warn("the run holds no results, so every score is 0");
        } else if !run.shares_a_query_with(&qrels) {
            ui::warn("the run and the judgments have no query id in common, so every score is 0");
        }
        let scored = trec::evaluate(&qrels, &run, self.k as usize, self.relevant_from)?;
        let metrics = PerMetric(interval::of_scores(
            &scored.iter().map(|(_, scores)| scores.0).collect::<Vec<_>>(),
            None,
            self.seed,
        ));

        let mut result = json!({"queries": scored.len(), "k": self.k, "metrics": metrics});
        let listed = if self.per_query { &scored[..] } else { &[] };
        if self.per_query {
            result["per_query"] =
                listed.iter().map(|(id, scores)| json!({"id": id, "metrics": scores})).collect();
        }
        global.print(&result, |width| {
            scores::document(&metrics, scored.len(), self.k, listed).screen(width)
        })
    }
}
