use std::path::PathBuf;

use anyhow::Result;
use clap::Args;

use super::Global;
use super::flags::{DEFAULT_SEED, JudgeFlags};
use crate::questions::{Style, pairs};
use crate::rate::agreement;
use crate::rate::view::judges;

/// Measure a judge against labelled pairs
#[derive(Args)]
#[command(after_help = "Example:\n  openclaw-bench agreement pairs.jsonl --style specific \
        --relevant-from 2")]
pub struct Agreement {
    /// JSON Lines, or a table, with `query`, `text` and `label`
    pairs: PathBuf,
    /// Whether the queries ask for one fact or name a subject [default: inferred for each]
    #[arg(long, value_parser = ["specific", "topical"])]
    style: Option<String>,
    /// The lowest label that means relevant
    #[arg(long, value_name = "N", default_value_t = 1, allow_negative_numbers = true)]
    relevant_from: i64,
    /// Fixes the interval
    #[arg(long, default_value_t = DEFAULT_SEED)]
    seed: u64,
    #[command(flatten)]
    judge: JudgeFlags,
}

impl Agreement {
    pub fn run(self, global: &Global) -> Result<()> {
        let pairs = pairs::read(&self.pairs)?;
        let mut judge = self.judge.create(&Default::default(), &global.resources()?)?;
        let style = self
            .style
            .map(|style| if style == "specific" { Style::Specific } else { Style::Topical });
        let result = agreement::measure(&pairs, &mut *judge, style, self.relevant_from, self.seed)?;
        global.print(&result, |width| judges::agreement(&result).screen(width))
    }
}
