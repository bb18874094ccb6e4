use std::path::PathBuf;

use anyhow::Result;
use clap::Args;
use serde_json::json;

use super::Global;
use crate::storage::home::Home;
use crate::storage::{cache, files, home, scratch, sqlite};
use crate::store::Leftover;
use crate::text::format;
use crate::ui::consent;
use crate::ui::consent::Proposal;
use crate::{history, systems};

/// Remove everything that measuring has left behind, after listing it
#[derive(Args)]
#[command(
    after_help = "Example:\n  openclaw-bench forget --db copy/memory.db\n\nYour memories, the models and the plugin stay."
)]
pub struct Forget {
    /// A store to clean of logged runs [default: those in the usual places]
    #[arg(long, value_name = "FILE")]
    db: Option<PathBuf>,
    /// Do not ask
    #[arg(long, short)]
    yes: bool,
}

struct Removal(String);

impl Proposal for Removal {
    const WORD: &'static str = "forget";
    const DECLINED: &'static str = "nothing was removed";
    const MAY_RUN_UNATTENDED: bool = true;

    fn preview(&self) -> String {
        self.0.clone()
    }

    fn accepts(answer: &str) -> bool {
        [Self::WORD, "yes", "y"].iter().any(|word| answer.eq_ignore_ascii_case(word))
    }
}

fn in_home(home: &Home) -> Vec<Leftover> {
    let ours = [
        (history::FILE, "every run and audit"),
        (cache::FILE, "cached ratings and replies"),
        (
            crate::storage::private_file::FOLDER,
            "saved questions, recommendations and remembered consent",
        ),
        (home::INSTANCES, "instance ids"),
        (crate::host::install::FILE, "where the agent's program was last found"),
        (home::DEMO, "the demo store"),
        (home::KEY, "the key"),
    ];
    let leftover = |(name, what): (&str, &str)| {
        let path = Some(home.path().join(name)).filter(|path| path.exists())?;
        let description = format!("{} ({what})", path.display());
        Some(Leftover {
            description,
            remove: Box::new(move || {
                files::remove(&sqlite::side_file(&path, "-journal"))
                    .and_then(|()| files::remove(&path))
            }),
        })
    };
    ours.into_iter().filter_map(leftover).collect()
}

impl Forget {
    pub fn run(self, global: &Global) -> Result<()> {
        let home = Home::locate()?;
        if crate::remedy::apply::is_any_applied(&home) {
            return Err(crate::exit::refused(
                "a change is applied, and could not be undone afterwards; run `openclaw-bench apply --undo` first",
            ));
        }
        scratch::sweep(&home);
        // The store goes first: if it is locked, nothing has been removed yet.
        let leftovers: Vec<Leftover> =
            systems::leftovers(self.db.as_deref())?.into_iter().chain(in_home(&home)).collect();
        let descriptions: Vec<String> =
            leftovers.iter().map(|leftover| leftover.description.clone()).collect();
        let list: String = descriptions
            .iter()
            .map(|description| format!("  {}\n", format::printable(description)))
            .collect();
        if !leftovers.is_empty() && !self.yes {
            consent::confirm(Removal(format!("This will remove, for good:\n{list}")), false)?;
        }
        leftovers.into_iter().try_for_each(|leftover| (leftover.remove)())?;
        global.print(&json!({"removed": descriptions}), |_| {
            if list.is_empty() {
                "There is nothing to remove.\n".to_owned()
            } else {
                format!("Removed:\n{list}")
            }
        })
    }
}
