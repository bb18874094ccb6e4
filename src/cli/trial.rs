use std::path::PathBuf;

use anyhow::Result;
use clap::Args;

use super::flags::TargetFlags;
use super::model_flags::ReaderFlags;
use super::store::{QuestionFlags, VariantFlags};
use super::{Global, show, store};
use crate::check::Checker;
use crate::remedy::trial::{self, Copies, DemoVariants, Variants};
use crate::remedy::{apply, view};
use crate::store::Invocation;
use crate::systems::{self, demo};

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
        let options = self.target.owners_options(testset.as_ref());
        let reader = self.reader.reader(&options, &resources)?;
        let store = systems::locate(&options, &resources)?;
        let (place, agent) = (store.location(), store::changeable_agent(&options, &resources));
        let mut on_demo = (place.system == demo::NAME).then(DemoVariants::default);
        let agent = match agent.and_then(|agent| agent.require_built_in_memory().map(|()| agent)) {
            Err(error) if self.variant.are_given() && on_demo.is_none() => return Err(error),
            agent => agent.ok(),
        };
        let wanted = self.variant.variant(agent.as_ref())?;
        let mut copies = agent.as_ref().map(|agent| Copies::new(agent, global.offline));
        copies.iter().zip(&wanted).try_for_each(|(copies, wanted)| copies.validate(wanted))?;

        let mut target = store.open_agent()?;
        let checker = Checker { resources: &resources, place: &place };
        let input = self.questions.prepare(testset, &checker, &mut *target)?;
        let next = match on_demo {
            Some(_) => {
                format!("{} does the same on your own memory.", Invocation::default().of("check"))
            }
            None => format!(
                "{} makes that change, and can be undone.",
                target.info().invocation.of("apply")
            ),
        };
        let system = copies
            .as_mut()
            .map(|copies| copies as &mut dyn Variants)
            .or(on_demo.as_mut().map(|demo| demo as _));
        let trial = trial::run(&checker, (target, input), system, wanted, reader.as_ref())?;

        let document = view::trial(&trial, &next);
        global.print(&trial, |width| document.screen(width.min(80)))?;
        match (agent.as_ref().map(apply::recommendation), trial.chosen()) {
            (Some(file), Some(tried)) => file.write(&tried.variant)?,
            (Some(file), None) => file.remove()?,
            (None, _) => {}
        }
        show::write_private_page(self.html.as_deref(), &resources, || document.page())
    }
}
