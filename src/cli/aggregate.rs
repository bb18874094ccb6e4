use std::path::PathBuf;

use anyhow::Result;
use clap::Args;
use jiff::Timestamp;

use super::{Global, show};
use crate::report::aggregate;

/// Sum up a folder of reports from many sites
#[derive(Args)]
#[command(
    after_help = "Example:\n  openclaw-bench aggregate benchmarks/memory-bench/reports --html \
        sites.html"
)]
pub struct Aggregate {
    /// The folder, which is searched for .json files
    dir: PathBuf,
    /// Also write a self-contained page
    #[arg(long, value_name = "FILE")]
    html: Option<PathBuf>,
}

impl Aggregate {
    pub fn run(self, global: &Global) -> Result<()> {
        let result = aggregate::of_folder(&self.dir, Timestamp::now())?;
        let document = aggregate::view::document(&result);
        global.print(&result, |width| document.screen(width))?;
        show::write_page(self.html.as_deref(), || document.page())
    }
}
