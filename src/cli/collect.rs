use std::path::{Path, PathBuf};

use anyhow::Result;
use clap::{Args, value_parser};

use super::Global;
use super::flags::TargetFlags;
use crate::history::History;
use crate::report::collect::Request;
use crate::report::{collect, view};
use crate::storage::files;
use crate::{host, systems, ui};

/// Write an anonymous report of the store and its runs. Nothing is uploaded
#[derive(Args)]
#[command(after_help = "Example:\n  openclaw-bench collect --output report.json")]
pub struct Collect {
    /// Where to write it [default: standard output]
    #[arg(long, short, value_name = "FILE")]
    output: Option<PathBuf>,
    /// Include the runs of the last N days
    #[arg(long, value_name = "N", default_value_t = 14,
        value_parser = value_parser!(u32).range(1..=36_500), allow_negative_numbers = true)]
    days: u32,
    /// Report only this run or check: its id, `latest` or `previous`; may be repeated
    #[arg(long = "run", value_name = "RUN")]
    runs: Vec<String>,
    /// Put your name in it
    #[arg(long, value_name = "NAME", default_value = "anonymous")]
    contributor: String,
    /// Include totals of tokens used and their cost
    #[arg(long)]
    include_token_stats: bool,
    #[command(flatten)]
    target: TargetFlags,
}

impl Collect {
    pub fn run(self, global: &Global) -> Result<()> {
        collect::check_contributor(&self.contributor)?;
        let resources = global.resources()?;
        let mut history = History::open(&resources)?;
        let mut store = systems::locate(&self.target.options(None), &resources)?;
        ui::status(format!(
            "Describing {}: {}",
            store.location().system,
            store.location().location
        ));
        let request = Request {
            days: self.days,
            runs: self.runs,
            contributor: self.contributor,
            include_token_stats: self.include_token_stats,
        };
        let report = collect::collect(&mut *store, &history, &resources, &request)?;

        let mut description = view::collected(&report);
        match self
            .output
            .as_ref()
            .filter(|path| !["-", "/dev/stdout"].map(Path::new).contains(&path.as_path()))
        {
            Some(path) => {
                files::write(path, report.text())?;
                let name = host::quote(&path.to_string_lossy());
                description.gap().paragraph(format!(
                    "Wrote {name}. See every field with `openclaw-bench submit {name} --dry-run`."
                ));
                global.print(report.value(), |width| description.screen(width))?;
            }
            None => {
                ui::print(report.text())?;
                ui::status(description.screen(ui::width()));
            }
        }
        history.record_report(report.instance_id(), report.collected_at())
    }
}
