use anyhow::Result;
use clap::Args;
use serde_json::json;

use super::Global;
use crate::history::{History, listing};

/// List the recorded runs, newest first
#[derive(Args)]
#[command(after_help = "Example:\n  openclaw-bench history --limit 5")]
pub struct ListRuns {
    /// How many to list
    #[arg(long, value_name = "N", default_value_t = 50, value_parser = clap::value_parser!(u32).range(1..))]
    limit: u32,
}

impl ListRuns {
    pub fn run(self, global: &Global) -> Result<()> {
        // One more, to tell what changed before the oldest that is listed.
        let limit = self.limit as usize;
        let mut runs = listing::list(&History::open(&*global.resources()?)?.recent(limit + 1)?);
        runs.truncate(limit);
        global.print(&json!({"runs": runs}), |width| listing::document(&runs).screen(width))
    }
}
