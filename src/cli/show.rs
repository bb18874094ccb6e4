use std::path::{Path, PathBuf};

use anyhow::Result;
use clap::Args;
use jiff::Timestamp;

use super::Global;
use crate::check::summary::CheckSummary;
use crate::check::view::CheckView;
use crate::history::History;
use crate::history::Record;
use crate::metrics::Metric;
use crate::rate::record::Run;
use crate::rate::summary;
use crate::rate::summary::Summary;
use crate::rate::view;
use crate::resources::Resources;
use crate::stats::Estimate;
use crate::storage::files;
use crate::store::Invocation;
use crate::{drill, exit, ui};

const MOST_RUNS_IN_TREND: usize = 30;

/// Show a recorded run again
#[derive(Args)]
#[command(after_help = "Example:\n  openclaw-bench show latest --html run.html")]
pub struct Show {
    /// A run's id, `latest` or `previous`
    #[arg(default_value = "latest")]
    run: String,
    /// Show the ablations, even if the run did not
    #[arg(long)]
    ablation: bool,
    #[command(flatten)]
    exports: Exports,
}

impl Show {
    pub fn run(self, global: &Global) -> Result<()> {
        let resources = global.resources()?;
        let history = History::open(&resources)?;
        let mut run = match history.find_any(&self.run)? {
            Record::Run(run) => run,
            _ if self.exports.export_trec.is_some() => {
                return Err(exit::usage(
                    "--export-trec needs a run of `rate`; no other has rankings",
                ));
            }
            Record::Drill(own) => {
                let document =
                    drill::view::drill(&own, None, &Invocation::recorded(&own.header.store));
                global.print(&drill::view::Summary::new(&own, None), |width| {
                    document.screen(width.min(80))
                })?;
                return write_page(self.exports.html.as_deref(), || document.page());
            }
            Record::Check(check) => {
                let summary = CheckSummary::of(&check);
                let invocation = Invocation::recorded(&check.header.store);
                let view = CheckView::new(&check, &summary, &invocation);
                global.print(&summary, |width| view.screen(width))?;
                return write_private_page(self.exports.html.as_deref(), &resources, || {
                    view.document().page()
                });
            }
        };
        run.ablation |= self.ablation;
        let summary = Summary::of(&run);
        global.print(&summary, |width| {
            view::run::document(&run, &summary, None, &[]).screen(width)
        })?;
        self.exports.write(&run, &summary, &history)
    }
}

#[derive(Args)]
pub struct Exports {
    /// Also write a self-contained page
    #[arg(long, value_name = "FILE")]
    html: Option<PathBuf>,
    /// Also write qrels.txt and one run file for each arm, for trec_eval
    #[arg(long, value_name = "DIR")]
    export_trec: Option<PathBuf>,
}

impl Exports {
    pub fn write(&self, run: &Run, summary: &Summary<'_>, history: &History) -> Result<()> {
        if let Some(folder) = &self.export_trec {
            crate::rate::trec::files(run)
                .iter()
                .try_for_each(|(name, text)| files::write(&folder.join(name), text))?;
            ui::status(format!("Wrote the TREC files to {}.", folder.display()));
        }
        write_page(self.html.as_deref(), || {
            view::run::document(run, summary, None, &trend(history, run)?).page()
        })
    }
}

pub fn write_page(path: Option<&Path>, page: impl FnOnce() -> Result<String>) -> Result<()> {
    if let Some(path) = path {
        files::write(path, page()?)?;
        ui::status(format!("Wrote {}.", path.display()));
    }
    Ok(())
}

pub fn write_private_page(
    path: Option<&Path>,
    resources: &Resources,
    page: impl FnOnce() -> Result<String>,
) -> Result<()> {
    if let Some(path) = path {
        files::write_private(path, page()?)?;
        resources.progress.status(&format!("Wrote {}.", path.display()));
    }
    Ok(())
}

/// The nDCG of the comparable runs up to `run`, oldest first.
pub fn trend(history: &History, run: &Run) -> Result<Vec<(Timestamp, Estimate)>> {
    let earlier = history.comparable_before(run, MOST_RUNS_IN_TREND - 1)?;
    Ok(earlier
        .iter()
        .rev()
        .chain([run])
        .map(|run| (run.header.time, summary::estimates(run, 0, &run.scored())[Metric::Ndcg]))
        .collect())
}
