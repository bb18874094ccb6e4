use anyhow::Result;
use clap::Args;

use super::flags::TargetFlags;
use super::model_flags::ReaderFlags;
use super::store::{QuestionFlags, VariantFlags};
use super::{Global, store};
use crate::remedy::{apply, trial, view};

const EXAMPLES: &str = "\
Examples:
  openclaw-bench try
  openclaw-bench try --change keep-old-notes --set query.maxResults=12";

/// Test remedies on a copy of your memory, and recommend one
#[derive(Args)]
#[command(after_help = EXAMPLES)]
pub struct Try {
    #[command(flatten)]
    variant: VariantFlags,
    #[command(flatten)]
    questions: QuestionFlags,
    #[command(flatten)]
    target: TargetFlags,
    #[command(flatten)]
    reader: ReaderFlags,
}

impl Try {
    pub fn run(self, global: &Global) -> Result<()> {
        let resources = global.resources()?;
        let testset = self.questions.read()?;
        let options = self.target.options(testset.as_ref());
        let reader = self.reader.reader(&options, &resources)?;
        let (place, mut target) = store::open(&options, &resources)?;
        let wanted = self.variant.variant(&mut *target)?;
        let checker = store::checker(&resources, &place);
        let prepared = self.questions.prepare(testset, &checker, &mut *target)?;
        let trial = trial::run(&checker, &mut *target, prepared, wanted, reader.as_ref())?;

        let command = target.adjustable().map(|system| system.command("apply")).unwrap_or_default();
        global.print(&trial, |width| view::trial(&trial, &command, width))?;
        let recommendation = apply::recommendation(&resources.home, &place);
        match trial.variants.iter().find(|tried| trial.recommended.as_ref() == Some(&tried.name)) {
            Some(tried) => recommendation.write(&tried.variant),
            None => recommendation.remove(),
        }
    }
}
