use std::path::{Path, PathBuf};

use anyhow::Result;
use clap::Args;
use serde_json::json;

use super::Global;
use crate::privacy::Key;
use crate::storage::home::Home;
use crate::storage::{cache, files, home, private_file, scratch, sqlite};
use crate::store::Leftover;
use crate::text::format;
use crate::ui::consent;
use crate::ui::consent::Proposal;
use crate::{history, host, systems};

/// Remove everything that measuring has left behind, after listing it
#[derive(Args)]
#[command(
    after_help = "Examples:\n  openclaw-bench forget --consent\n  openclaw-bench forget --db copy/memory.db\n\nYour memories, the models and the plugin stay."
)]
pub struct Forget {
    /// A store to clean of logged runs [default: those in the usual places]
    #[arg(long, value_name = "FILE")]
    db: Option<PathBuf>,
    /// Only withdraw your consent to send questions to remote providers
    #[arg(long, conflicts_with = "db")]
    consent: bool,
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

fn files_in(home: &Home) -> impl Iterator<Item = Leftover> {
    let ours = [
        (history::FILE, "every run and audit", u64::MAX),
        (cache::FILE, "cached ratings and replies", u64::MAX),
        (host::install::FILE, "where the agent's program was last found", u64::MAX),
        // A longer file of this name is someone else's key.
        (home::KEY, "the key", Key::BYTES as u64),
    ];
    ours.into_iter().filter_map(|(name, what, most_bytes)| {
        let path = home.path().join(name);
        path.metadata().ok().filter(|file| file.is_file() && file.len() <= most_bytes)?;
        let journal = sqlite::side_file(&path, "-journal");
        Some(leftover(&path, what, vec![journal, path.clone()]))
    })
}

/// Our folders may hold the user's files too. Ours are named by a hash of so many digits.
fn folders_in(home: &Home) -> impl Iterator<Item = Leftover> {
    let ours = [
        (private_file::FOLDER, "saved questions, recommendations and remembered consent", 16),
        (crate::passages::FOLDER, "the cache of passages", 16),
        (home::INSTANCES, "instance ids", 32),
        (home::DEMO, "the demo store", 12),
    ];
    ours.into_iter().filter_map(|(name, what, digits)| {
        let folder = home.path().join(name);
        let is_ours = |path: &PathBuf| {
            let own = path.file_name().unwrap_or_default().to_string_lossy();
            let (stem, ending) = own.split_once('.').unwrap_or((&own, ""));
            home::is_hex(stem, digits) && ["", "db", "db-wal", "db-shm"].contains(&ending)
                || name == crate::passages::FOLDER && own.starts_with("failures.jsonl")
        };
        let all: Vec<_> = folder.read_dir().ok()?.flatten().map(|entry| entry.path()).collect();
        let own: Vec<_> = all.iter().filter(|path| is_ours(path)).cloned().collect();
        match own.len() {
            0 => None,
            count if count == all.len() && !folder.is_symlink() => {
                Some(leftover(&folder, what, vec![folder.clone()]))
            }
            _ => Some(leftover(&folder, &format!("only {what}"), own)),
        }
    })
}

fn leftover(shown: &Path, what: &str, paths: Vec<PathBuf>) -> Leftover {
    Leftover {
        description: format!("{} ({what})", shown.display()),
        remove: Box::new(move || paths.iter().try_for_each(|path| files::remove(path))),
    }
}

impl Forget {
    fn leftovers(&self, home: &Home) -> Result<Vec<Leftover>> {
        if self.consent {
            let files = private_file::all(home, private_file::CONSENT).into_iter();
            return Ok(files
                .map(|file| leftover(&file, "remembered consent", vec![file.clone()]))
                .collect());
        }
        if crate::remedy::apply::is_any_applied(home) {
            return Err(crate::exit::refused(
                "a change is applied, and could not be undone afterwards; run `openclaw-bench apply --undo` first",
            ));
        }
        scratch::sweep(home);
        // The store goes first: if it is locked, nothing has been removed yet.
        let in_stores = systems::leftovers(self.db.as_deref())?.into_iter();
        Ok(in_stores.chain(folders_in(home)).chain(files_in(home)).collect())
    }

    pub fn run(self, global: &Global) -> Result<()> {
        let leftovers = self.leftovers(&Home::locate()?)?;
        let descriptions: Vec<String> =
            leftovers.iter().map(|leftover| leftover.description.clone()).collect();
        let list: String = descriptions
            .iter()
            .map(|description| format!("  {}\n", format::printable(description)))
            .collect();
        if !leftovers.is_empty() && !self.yes && !self.consent {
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
