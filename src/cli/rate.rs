use std::path::PathBuf;

use anyhow::Result;
use clap::{Args, value_parser};

use super::flags::{JudgeFlags, MeasureFlags, TargetFlags};
use super::model_flags::AnswerFlags;
use super::show::Exports;
use super::{Global, flags};
use crate::history::History;
use crate::rate::dataset;
use crate::rate::dataset::Source;
use crate::rate::view;
use crate::store::Options;

use crate::metrics::Metric;
use crate::questions::dataset::Unit;
use crate::rate::findings;
use crate::rate::record::Kind;
use crate::rate::summary::Summary;
use crate::text::format;
use crate::ui::consent::Terminal;
use crate::{exit, systems, ui};

const EXAMPLES: &str = "\
Examples:
  openclaw-bench rate --demo --ablation
  openclaw-bench rate --probes --html run.html
  openclaw-bench rate --testset mine.csv --fail-under hit_rate=0.8
  openclaw-bench rate --target bm25 --dataset locomo10.json";

/// Measure how well the store's search finds what is asked for
#[derive(Args)]
#[command(after_help = EXAMPLES, mut_arg("answers", |flag| flag.requires("dataset")))]
pub struct Rate {
    /// Also show the system with each of its parts switched off
    #[arg(long)]
    ablation: bool,
    /// Your own queries: CSV, JSON, YAML, Markdown or one a line
    #[arg(long, value_name = "FILE")]
    testset: Option<PathBuf>,
    /// Ask what your agent itself searched for in the last 30 days; on Memrok, your own messages
    #[arg(long, conflicts_with_all = ["testset", "probes", "dataset", "demo"])]
    replay: bool,
    /// Use only the first N queries
    #[arg(long, value_name = "N", value_parser = value_parser!(u32).range(1..),
        allow_negative_numbers = true)]
    queries: Option<u32>,
    /// Plant known memories in a private copy of the store, and ask for those
    #[arg(long, conflicts_with_all = ["testset", "queries", "dataset", "judge"])]
    probes: bool,
    /// Measure on LoCoMo, LongMemEval, a BEIR folder or a system's own fixtures, not on your store
    #[arg(long, value_name = "PATH", conflicts_with_all = ["testset", "judge"])]
    dataset: Option<PathBuf>,
    /// What one memory of a data set is [default: turn for LoCoMo, session for LongMemEval]
    #[arg(long, requires = "dataset", value_parser = ["turn", "session"])]
    unit: Option<String>,
    /// Do not resume a data set that was interrupted
    #[arg(long, requires = "dataset")]
    restart: bool,
    #[command(flatten)]
    measure: MeasureFlags,
    /// Do not add rows to the store's retrieval_log, where its system has one
    #[arg(long)]
    no_log: bool,
    /// Exit with 1 if a mean is below a value; may be repeated
    #[arg(long, value_name = "METRIC=VALUE", value_parser = parse_gate)]
    fail_under: Vec<(Metric, f64)>,
    #[command(flatten)]
    exports: Exports,
    #[command(flatten)]
    target: TargetFlags,
    #[command(flatten)]
    judge: JudgeFlags,
    #[command(flatten)]
    reader: AnswerFlags,
}

fn parse_gate(text: &str) -> Result<(Metric, f64), String> {
    let (name, value) = text.split_once('=').ok_or("write METRIC=VALUE, as in ndcg=0.6")?;
    let name = name.trim().to_lowercase().replace('-', "_");
    let metric = Metric::ALL.into_iter().find(|metric| metric.key() == name);
    let metric = metric
        .ok_or_else(|| format!("the metrics are {}", Metric::ALL.map(Metric::key).join(", ")))?;
    let value = value.trim().parse().ok().filter(|value| (0.0..=1.0).contains(value));
    Ok((metric, value.ok_or("the value must be a number from 0 to 1")?))
}

impl Rate {
    pub fn run(mut self, global: &Global) -> Result<()> {
        let resources = global.resources()?;
        let mut history = History::open(&resources)?;
        let mut testset = flags::load_testset(self.testset.as_deref())?;
        let options =
            Options { scratch_only: self.dataset.is_some(), ..self.target.options(Some(&testset)) };
        // A data set has known answers and needs no judge, so there the chat model is the reader's.
        let model = self.dataset.as_ref().map(|_| std::mem::take(&mut self.judge.model));
        let reader = self.reader.reader(&model.unwrap_or_default(), &options, &resources)?;
        let mut judge = self.judge.create(&options, &resources)?;
        let mut bench = self.measure.bench(&options, self.ablation, &resources)?;

        if self.replay {
            testset = systems::replay(&bench.place, &options)?;
        }
        if self.testset.is_some() {
            bench.adopt_answers(&mut testset)?;
            ui::status(testset.reading());
        }
        let most = self.queries.map(|most| most as usize);
        if let Some(most) = most.filter(|_| self.dataset.is_none()) {
            if most > testset.queries.len() {
                ui::warn(format!(
                    "the test set has only {}",
                    format::count(testset.queries.len(), "query")
                ));
            }
            testset.queries.truncate(most);
        }

        let outcome = match &self.dataset {
            Some(path) => {
                let unit =
                    self.unit.map(|unit| if unit == "turn" { Unit::Turn } else { Unit::Session });
                dataset::rate_dataset(
                    &mut bench,
                    &Source { path, unit, most_questions: most, reader: reader.as_ref() },
                    self.restart,
                    |proposal| {
                        Terminal::require(&format!("{}. That", proposal.describe()))?
                            .ask(proposal, false)
                    },
                )?
            }
            None if self.probes => bench.rate_probes()?,
            None => bench.rate_queries(&testset, &mut *judge)?,
        };
        let previous = history.comparable_before(&outcome.run, 1)?.pop();
        let findings =
            findings::find(&outcome, previous.as_ref(), |code| bench.target.remedy(code));
        let mut run = outcome.run;
        run.header.findings = findings;

        // A result that cannot be recorded is still shown.
        let recorded = history.record(&run);
        if recorded.is_ok() && run.kind == Kind::Queries && !self.no_log {
            bench.target.log(&run.searches()).unwrap_or_else(|error| {
                ui::warn(format!(
                    "{}. The run is in the history; --no-log skips this step",
                    ui::causes(&error)
                ))
            });
        }
        if run.kind == Kind::Queries {
            super::store::remember_testset(self.testset.as_deref(), &resources, &bench.place);
        }
        let summary = Summary::of(&run);
        let location = self.dataset.map_or(bench.place.location, |path| path.display().to_string());
        if global.json {
            ui::status(format!("Measured {}: {location}", run.instrument.system));
        }
        let location = (!run.header.store.demo).then_some(location.as_str());
        global.print(&summary, |width| {
            view::run::document(&run, &summary, location, &[]).screen(width)
        })?;
        recorded?;
        self.exports.write(&run, &summary, &history)?;
        check_gates(&summary, &self.fail_under)
    }
}

fn check_gates(summary: &Summary<'_>, gates: &[(Metric, f64)]) -> Result<()> {
    // A mean of exactly 0.6 may have been summed to 0.5999999999999999.
    const ROUNDING: f64 = 1e-9;
    let mean = |metric: Metric| summary.arms[0].metrics[metric].mean;
    let failed = gates.iter().filter(|&&(metric, least)| mean(metric) < least - ROUNDING);
    let failed: Vec<_> = failed
        .map(|&(metric, least)| format!("{} is {:.4}, under {least}", metric.key(), mean(metric)))
        .collect();
    if failed.is_empty() {
        Ok(())
    } else {
        Err(exit::refused(format!("--fail-under: {}", failed.join("; "))))
    }
}
