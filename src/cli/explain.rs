use std::path::PathBuf;

use anyhow::Result;
use clap::Args;

use super::Global;
use super::flags::{self, JudgeFlags, MeasureFlags, TargetFlags};
use crate::measure::explain;
use crate::privacy::QueryText;
use crate::testset::Query;
use crate::{exit, render};

/// Show what each arm returns for one query, and what the configured system misses
#[derive(Args)]
#[command(
    after_help = "Examples:\n  openclaw-bench explain \"Why did the certificate expire?\"\n  openclaw-bench explain S03 --demo"
)]
pub struct Explain {
    /// A query's text, or its id in the test set
    query: String,
    /// The test set in which to look the query up [default: the standard one]
    #[arg(long, value_name = "FILE")]
    testset: Option<PathBuf>,
    #[command(flatten)]
    measure: MeasureFlags,
    #[command(flatten)]
    target: TargetFlags,
    #[command(flatten)]
    judge: JudgeFlags,
}

impl Explain {
    pub fn run(self, global: &Global) -> Result<()> {
        let text = self.query.trim();
        if text.is_empty() {
            return Err(exit::usage("the query is empty; give its text, or an id such as S03"));
        }
        let resources = global.resources()?;
        let testset = flags::load_testset(self.testset.as_deref())?;
        let known =
            testset.queries.iter().find(|query| query.id == text || query.text.expose() == text);
        let query = known
            .cloned()
            .unwrap_or_else(|| Query { text: QueryText::public(text), ..Query::default() });
        let options = self.target.options(Some(&testset));
        let mut judge = self.judge.create(&options, &resources)?;
        let mut bench = self.measure.bench(&options, true, &resources)?;
        crate::ui::status(format!("Searching {}: {}", bench.place.system, bench.place.location));
        let explanation = explain::explain(&mut bench, query, &mut *judge)?;
        global.print(&explanation, |width| render::terminal::explanation(&explanation, width))
    }
}
