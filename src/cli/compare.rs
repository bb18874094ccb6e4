use std::path::PathBuf;

use anyhow::Result;
use clap::Args;
use serde::Serialize;
use serde_json::json;

use super::{Global, show};
use crate::check::{self, pairing as check_pairing};
use crate::history::History;
use crate::history::Record;
use crate::rate::compare;
use crate::rate::view::comparison;
use crate::record::Verdict;
use crate::{drill, exit, ui};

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

/// A script can tell a regression from runs that cannot be compared, though both exit with 1.
#[derive(Serialize)]
struct Compared<T> {
    comparable: bool,
    regression: bool,
    #[serde(flatten)]
    result: T,
}

impl Compare {
    pub fn run(self, global: &Global) -> Result<()> {
        let history = History::open(&*global.resources()?)?;
        let (before, after) = (history.find_any(&self.before)?, history.find_any(&self.after)?);
        let page = self.html.as_deref();
        let regression = match (&before, &after, before.why_incomparable(&after)) {
            (Record::Run(before), Record::Run(after), None) => {
                let result = compare::compare(before, after)?;
                let regression = result.difference.test.verdict == Verdict::Worse;
                global.print(
                    &Compared { comparable: true, regression, result: &result },
                    |width| comparison::document(&result, [before, after], &[]).screen(width),
                )?;
                show::write_page(page, || {
                    comparison::document(&result, [before, after], &show::trend(&history, after)?)
                        .page()
                })?;
                regression
            }
            (Record::Check(before), Record::Check(after), None) => {
                let result = check_pairing::compare(before, after);
                let regression = result.verdict == Verdict::Worse;
                global.print(
                    &Compared { comparable: true, regression, result: &result },
                    |width| check::comparison::document(&result).screen(width),
                )?;
                show::write_page(page, || check::comparison::document(&result).page())?;
                regression
            }
            (Record::Drill(before), Record::Drill(after), None) => {
                let result = drill::pairing::pair(before, after);
                let regression = result.change.verdict == Verdict::Worse;
                let document = drill::view::comparison(&result, [before, after]);
                global.print(
                    &Compared { comparable: true, regression, result: &result },
                    |width| document.screen(width),
                )?;
                show::write_page(page, || document.page())?;
                regression
            }
            (.., why) => {
                let (why, later) = (why.unwrap_or_default(), after.id());
                if let Some(other) = history.last_comparable(&after)? {
                    ui::status(format!(
                        "The last run like it is {0}: try `compare {0} {later}`.",
                        other.id()
                    ));
                }
                global.print(
                    &Compared {
                        comparable: false,
                        regression: false,
                        result: json!({"reason": why}),
                    },
                    |_| String::new(),
                )?;
                return Err(exit::refused(format!(
                    "runs {} and {later} cannot be compared: {why}",
                    before.id()
                )));
            }
        };
        if self.fail_on_regression && regression {
            return Err(exit::refused(format!(
                "--fail-on-regression: run {} is worse than run {}",
                after.id(),
                before.id()
            )));
        }
        Ok(())
    }
}
