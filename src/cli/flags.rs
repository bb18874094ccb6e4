//! Flags that several commands share.

use std::path::{Path, PathBuf};
use std::rc::Rc;

use anyhow::Result;
use clap::builder::PossibleValuesParser;
use clap::{Args, value_parser};

use crate::context::Context;
use crate::judge::{self, Judge};
use crate::rate::Bench;
use crate::target;
use crate::testset::TestSet;
use crate::ui;

#[derive(Args)]
#[command(next_help_heading = "Which store (by default, the first found in the usual places)")]
pub struct TargetFlags {
    /// The memory system
    #[arg(long, value_parser = PossibleValuesParser::new(target::names()))]
    target: Option<String>,
    /// Its database; the system is recognised by the tables
    #[arg(long, value_name = "FILE", conflicts_with_all = ["url", "org", "namespace"])]
    db: Option<PathBuf>,
    /// Use a fictional store
    #[arg(long, conflicts_with = "db")]
    demo: bool,
    /// TinkerClaw: its own library, or our replica of its ranking
    #[arg(long, value_parser = ["live", "replica"])]
    engine: Option<String>,
    /// OpenClaw: the agent
    #[arg(long, value_name = "ID")]
    agent: Option<String>,
    /// Memrok: the plugin's folder
    #[arg(long, value_name = "DIR")]
    plugin: Option<PathBuf>,
    /// Loom: the server [default: LOOM_BASE_URL; the token is LOOM_API_KEY]
    #[arg(long)]
    url: Option<String>,
    /// Loom: the organisation
    #[arg(long)]
    org: Option<String>,
    /// Loom: the namespace
    #[arg(long)]
    namespace: Option<String>,
    /// Any other system: a program that speaks the runner protocol
    #[arg(long, value_name = "COMMAND")]
    runner: Option<String>,
}

impl TargetFlags {
    pub fn options(self, testset: Option<&TestSet>) -> target::Options {
        let Self { target: system, db, demo, engine, agent, plugin, url, org, namespace, runner } = self;
        let default_scope = testset.map(|testset| testset.scope.clone()).unwrap_or_default();
        target::Options {
            system,
            db,
            demo,
            engine,
            agent,
            plugin,
            url,
            org,
            namespace,
            runner,
            scratch_only: false,
            default_scope,
        }
    }
}

#[derive(Args)]
#[command(next_help_heading = "Which judge")]
pub struct JudgeFlags {
    /// Who rates the results; `local` runs in this process
    #[arg(long, default_value = judge::LOCAL, value_parser = PossibleValuesParser::new(judge::names()))]
    judge: String,
    /// The judge's server
    #[arg(long, value_name = "URL")]
    judge_url: Option<String>,
    /// The judge's model [default for openai: gpt-4o-mini]
    #[arg(long, value_name = "NAME")]
    judge_model: Option<String>,
    /// The judge's key [default for openai: OPENAI_API_KEY]
    #[arg(long, value_name = "KEY")]
    api_key: Option<String>,
    /// Show the preview, then send to a remote judge without asking. A terminal is still needed
    #[arg(long)]
    yes_send_to_openai: bool,
}

impl JudgeFlags {
    pub fn create(self, context: &Rc<Context>) -> Result<Box<dyn Judge>> {
        let Self { judge: name, judge_url: url, judge_model: model, api_key, yes_send_to_openai: yes_send } = self;
        judge::create(&judge::Options { name, url, model, api_key, yes_send }, context)
    }
}

#[derive(Args)]
pub struct MeasureFlags {
    /// How many results to score for each query
    #[arg(short, default_value_t = 5, value_parser = value_parser!(u16).range(1..=100), allow_negative_numbers = true)]
    k: u16,
    /// Fixes the random baseline and the intervals
    #[arg(long, default_value_t = DEFAULT_SEED, allow_negative_numbers = true)]
    seed: u64,
}

pub const DEFAULT_SEED: u64 = 1;

impl MeasureFlags {
    pub fn bench(&self, options: &target::Options, ablation: bool, context: &Rc<Context>) -> Result<Bench> {
        let store = target::locate(options, context)?;
        let place = store.place();
        Ok(Bench {
            context: context.clone(),
            place,
            target: store.open()?,
            k: self.k.into(),
            seed: self.seed,
            ablation,
        })
    }
}

/// The user's test set, or the standard one.
pub fn load_testset(path: Option<&Path>) -> Result<TestSet> {
    let testset = path.map_or_else(|| Ok(TestSet::standard()), TestSet::read)?;
    if !testset.ignored_fields.is_empty() {
        ui::warn(format!(
            "the test set has fields that are not used; check their spelling: {}",
            testset.ignored_fields.join(", ")
        ));
    }
    Ok(testset)
}
