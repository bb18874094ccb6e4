use std::path::PathBuf;

use anyhow::Result;
use clap::Args;

use super::flags::TargetFlags;
use super::model_flags::ReaderFlags;
use super::store::{QuestionFlags, VariantFlags};
use super::{Global, show, store};
use crate::check::Checker;
use crate::remedy::trial::{self, Copies, Variants};
use crate::remedy::{apply, view};

const EXAMPLES: &str = "\
Examples:
  openclaw-bench try
  openclaw-bench try --change keep-old-notes --html try.html";

/// Test remedies on a copy of your memory, and recommend one
#[derive(Args)]
#[command(after_help = EXAMPLES)]
pub struct Try {
    #[command(flatten)]
    variant: VariantFlags,
    #[command(flatten)]
    questions: QuestionFlags,
    /// Also write a page with each answer gained and lost. It quotes your notes, so only you can read the file
    #[arg(long, value_name = "FILE")]
    html: Option<PathBuf>,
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
        let agent = store::changeable_agent(&options, &resources);
        let agent = match agent.and_then(|agent| agent.require_built_in_memory().map(|()| agent)) {
            Err(error) if self.variant.are_given() => return Err(error),
            agent => agent.ok(),
        };
        let wanted = agent.as_ref().map(|agent| self.variant.variant(agent)).transpose()?.flatten();
        let mut copies = agent.as_ref().map(|agent| Copies::new(agent, global.offline));
        copies.iter().zip(&wanted).try_for_each(|(copies, wanted)| copies.validate(wanted))?;

        let (place, mut target) = store::open(&options, &resources)?;
        let checker = Checker { resources: &resources, place: &place };
        let input = self.questions.prepare(testset, &checker, &mut *target)?;
        let command = target.info().invocation.of("apply");
        let system = copies.as_mut().map(|copies| copies as &mut dyn Variants);
        let trial = trial::run(&checker, (target, input), system, wanted, reader.as_ref())?;

        let document = view::trial(&trial, &command);
        global.print(&trial, |width| document.screen(width.min(80)))?;
        match (agent.as_ref().map(apply::recommendation), trial.chosen()) {
            (Some(file), Some(tried)) => file.write(&tried.variant)?,
            (Some(file), None) => file.remove()?,
            (None, _) => {}
        }
        show::write_private_page(self.html.as_deref(), &resources, || document.page())
    }
}
