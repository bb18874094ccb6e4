//! What TinkerClaw keeps around its database: the memory library, its version, and usage files.

use std::path::{Path, PathBuf};
use std::rc::Rc;

use anyhow::{Context as _, Result};
use include_dir::{Dir, include_dir};
use serde_json::{Value, json};

use crate::resources::Resources;
use crate::runner::Runner;
use crate::storage::scratch::Scratch;
use crate::storage::sqlite::Reader;
use crate::{host, input, stats};

const LIBRARY: &str = "skills/agent-memory-ultimate/scripts";
static SCRIPTS: Dir<'_> = include_dir!("$CARGO_MANIFEST_DIR/src/systems/tinkerclaw/scripts");
const RUNNER: &str = "systems/tinkerclaw/scripts/runner.py";
const MOST_COMMITS: usize = 20_000;

#[derive(Clone)]
pub struct Workspace(PathBuf);

impl Workspace {
    /// The workspace whose `db` folder holds the store, or else the usual one.
    pub fn of(store: Option<&Path>) -> Self {
        let own = store
            .and_then(Path::parent)
            .filter(|folder| folder.ends_with("db"))
            .and_then(Path::parent);
        Self(own.map_or_else(host::workspace, Path::to_owned))
    }

    pub fn library(&self) -> PathBuf {
        self.0.join(LIBRARY)
    }

    /// Starts the library on a copy of `store`, since its searches write access counts.
    pub fn start_library(&self, store: &Reader, resources: &Rc<Resources>) -> Result<Runner> {
        let python = which::which("python3")
            .or_else(|_| which::which("python"))
            .ok()
            .context("python3 is not on the PATH")?;
        let folder = Scratch::new(&resources.home)?;
        let copy = folder.path().join("memory.db");
        store.copy_to(&copy)?;
        let options = json!({"libraryDir": self.library().to_string_lossy(), "snapshot": copy.to_string_lossy()});
        let command = Runner::bundled(&python, &folder, (&SCRIPTS, RUNNER), &options)?;
        let remedies = |code: &str| match code {
            "embedder-missing" => {
                Some("start its embedding server, or install sentence-transformers".to_owned())
            }
            "library-missing" => Some(
                "reinstall the agent-memory-ultimate skill and the packages it needs".to_owned(),
            ),
            _ => None,
        };
        Runner::start(command, Some(folder), Rc::new(remedies), resources)
    }

    /// The short hash of the last commit that touched the library.
    pub fn library_version(&self) -> Option<String> {
        let library = self.library().canonicalize().ok()?;
        let repository = git2::Repository::discover(&library).ok()?;
        let inside = library.strip_prefix(repository.workdir()?.canonicalize().ok()?).ok()?;
        let state =
            |commit: &git2::Commit<'_>| Some(commit.tree().ok()?.get_path(inside).ok()?.id());
        let mut commit = repository.head().ok()?.peel_to_commit().ok()?;
        let current = state(&commit)?;
        for _ in 0..MOST_COMMITS {
            match commit.parents().find(|parent| state(parent) == Some(current)) {
                Some(parent) => commit = repository.find_commit(parent.id()).ok()?,
                None => return Some(commit.id().to_string()[..7].to_owned()),
            }
        }
        None
    }

    /// Totals from the two usage files. The stock fetchers write none, and that is not the same as zero.
    pub fn token_stats(&self) -> Value {
        let totals = |name: &str| {
            let text = input::read_text(
                &self.0.join("memory").join(format!("{name}-usage.json")),
                16 * input::MIB,
            )
            .ok()?;
            let usage: Value = serde_json::from_str(&text).ok()?;
            let amount =
                |field: &str| usage[field].as_f64().filter(|amount| (0.0..1e15).contains(amount));
            let count = |field: &str| amount(field).map(|amount| amount as u64);
            let (tokens, cost, sessions) = (
                count("totalTokens"),
                amount("totalCost").map(|cost| stats::round(cost, 2)),
                count("sessionCount"),
            );
            (tokens.is_some() || cost.is_some()).then(
                || json!({"total_tokens": tokens, "total_cost_usd": cost, "sessions": sessions}),
            )
        };
        ["claude", "gemini"].into_iter().filter_map(|name| Some((name, totals(name)?))).collect()
    }
}
