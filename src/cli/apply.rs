use anyhow::Result;
use clap::Args;

use super::flags::TargetFlags;
use super::store::VariantFlags;
use super::{Global, store};
use crate::exit;
use crate::remedy::{apply, view};

const EXAMPLES: &str = "\
Examples:
  openclaw-bench apply           What `try` recommended
  openclaw-bench apply --change keep-old-notes
  openclaw-bench apply --undo";

/// Make a change to your real memory, or undo it
#[derive(Args)]
#[command(after_help = EXAMPLES)]
pub struct Apply {
    #[command(flatten)]
    variant: VariantFlags,
    /// Take back everything that was applied
    #[arg(long, conflicts_with_all = ["set", "with", "change"])]
    undo: bool,
    /// Do not ask, unless text would go to a remote host
    #[arg(long, short)]
    yes: bool,
    #[command(flatten)]
    target: TargetFlags,
}

impl Apply {
    pub fn run(self, global: &Global) -> Result<()> {
        let options = self.target.owners_options(None);
        if options.demo {
            return Err(exit::usage(
                "the demo has nothing to change; `openclaw-bench try` works on your own memory",
            ));
        }
        let agent = store::changeable_agent(&options, &global.resources()?)?;
        let applied = match self.undo {
            true => apply::undo(&agent, self.yes)?,
            false => {
                apply::apply(&agent, self.variant.variant(Some(&agent))?, self.yes, global.offline)?
            }
        };
        let document = view::applied(&applied, self.undo, &agent.advice().bench("check --accept"));
        global.print(&applied, |width| document.screen(width.min(80)))
    }
}
