//! Flags that several commands share.

use std::path::Path;
use std::rc::Rc;

use anyhow::Result;
use clap::{Args, value_parser};

pub use super::model_flags::JudgeFlags;
use crate::questions::TestSet;
use crate::rate::rater::Rater;
use crate::resources::Resources;
use crate::store::Options;
use crate::systems;
pub use crate::systems::TargetFlags;

#[derive(Args)]
pub struct MeasureFlags {
    /// How many results to score for each query
    #[arg(short, default_value_t = 5, value_parser = value_parser!(u16).range(1..=100),
        allow_negative_numbers = true)]
    k: u16,
    /// Fixes the random baseline and the intervals
    #[arg(long, default_value_t = DEFAULT_SEED, allow_negative_numbers = true)]
    seed: u64,
}

pub const DEFAULT_SEED: u64 = 1;

impl MeasureFlags {
    pub fn bench(
        &self,
        options: &Options,
        ablation: bool,
        resources: &Rc<Resources>,
    ) -> Result<Rater> {
        let store = systems::locate(options, resources)?;
        let place = store.location();
        Ok(Rater {
            resources: resources.clone(),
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
    path.map_or_else(|| Ok(TestSet::standard()), TestSet::read)
}
