use anyhow::Result;
use clap::Args;

use super::flags::TargetFlags;
use super::store::VariantFlags;
use super::{Global, store};
use crate::remedy::{apply, view};
use crate::ui::consent;
use crate::ui::consent::Terminal;

const EXAMPLES: &str = "\
Examples:
  openclaw-bench apply           What `try` recommended; later, bring that up to date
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
    /// Do not ask, unless text would go to a remote host that has never had it
    #[arg(long, short)]
    yes: bool,
    #[command(flatten)]
    target: TargetFlags,
}

impl Apply {
    pub fn run(self, global: &Global) -> Result<()> {
        let (resources, options) = (global.resources()?, self.target.options(None));
        let (place, mut target) = store::open(&options, &resources)?;
        let confirm = |amendment, is_sent_away: bool| match is_sent_away {
            true => Terminal::require("sending new notes to a remote embedding provider")?
                .ask(amendment, false),
            false => consent::confirm(amendment, self.yes),
        };
        let applied = if self.undo {
            apply::undo(
                &mut *target,
                &place,
                &|| Ok(store::open(&options, &resources)?.1),
                &resources,
                &confirm,
            )?
        } else {
            let wanted = self.variant.variant(&mut *target)?;
            apply::apply(&mut *target, &place, wanted, &resources, &confirm)?
        };
        let next =
            target.adjustable().map(|system| system.command("check --accept")).unwrap_or_default();
        global.print(&applied, |width| view::applied(&applied, self.undo, &next, width))
    }
}
