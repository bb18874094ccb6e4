use std::path::PathBuf;

use anyhow::Result;
use clap::Args;

use super::{Global, show};
use crate::history::History;
use crate::record::compare;
use crate::record::difference::Verdict;
use crate::{exit, render, ui};

/// Compare two runs query by query: did the change help?
#[derive(Args)]
#[command(after_help = "Example:\n  openclaw-bench compare previous latest --fail-on-regression")]
pub struct Compare {
    /// The run before the change: an id, `latest` or `previous`
    before: String,
    /// The run after it
    after: String,
    /// Exit with 1 if the second run is detectably worse
    #[arg(long)]
    fail_on_regression: bool,
    /// Also write a self-contained page
    #[arg(long, value_name = "FILE")]
    html: Option<PathBuf>,
}

impl Compare {
    pub fn run(self, global: &Global) -> Result<()> {
        let history = History::open(&*global.resources()?)?;
        let (before, after) = (history.find(&self.before)?, history.find(&self.after)?);
        let comparison = compare::compare(&before, &after).inspect_err(|_| {
            if let Ok([other]) = history.comparable_before(&after, 1).as_deref() {
                ui::status(format!(
                    "The last run like it is {0}: try `compare {0} {1}`.",
                    other.id, after.id
                ));
            }
        })?;
        global.print(&comparison, |width| render::terminal::comparison(&comparison, width))?;
        show::write_page(self.html.as_deref(), || {
            render::html::comparison(&comparison, &after, &show::trend(&history, &after)?)
        })?;
        if self.fail_on_regression && comparison.difference.verdict == Verdict::Worse {
            return Err(exit::refused(format!(
                "--fail-on-regression: run {} is worse than run {}",
                after.id, before.id
            )));
        }
        Ok(())
    }
}
