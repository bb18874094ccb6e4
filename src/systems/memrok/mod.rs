//! Memrok: the installed plugin's own selection, called on a snapshot by a bundled Node runner.

mod fixtures;
mod scribe;
mod statistics;

use std::path::{Path, PathBuf};
use std::rc::Rc;

use anyhow::{Context as _, Result, bail};
use include_dir::{Dir, include_dir};
use rusqlite::Connection;
use serde_json::{Value, json};

use crate::host;
use crate::host::config::Config;
use crate::resources::Resources;
use crate::runner::Runner;
use crate::storage::home::path_from_env;
use crate::storage::scratch::Scratch;
use crate::storage::sqlite::Reader;
use crate::storage::{files, sqlite};
use crate::store::{Options, Period, Store, StoreLocation, StoreStats, Target};
pub use fixtures::FORMAT as FIXTURES;

pub const NAME: &str = "memrok";
static SCRIPTS: Dir<'_> = include_dir!("$CARGO_MANIFEST_DIR/src/systems/memrok/scripts");
const RUNNER: &str = "systems/memrok/scripts/runner.mjs";

pub fn recognises(connection: &Connection) -> bool {
    sqlite::has_columns(connection, "nodes", &["key", "layer", "value", "expired_at"])
}

pub fn usual_place() -> PathBuf {
    let configured = Config::read()
        .ok()
        .and_then(|config| config.settings(NAME).ok()?["dbPath"].as_str().map(PathBuf::from));
    let path = path_from_env("MEMROK_DB_PATH").or(configured).map(host::expand_tilde);
    path.unwrap_or_else(|| host::user_home().join(".memrok").join("memrok.db"))
}

fn is_plugin(folder: &Path) -> bool {
    let manifest = std::fs::read(folder.join("package.json")).unwrap_or_default();
    let name = serde_json::from_slice::<Value>(&manifest).unwrap_or_default()["name"]
        .as_str()
        .map(str::to_owned);
    folder.join("dist/index.js").is_file()
        && (folder.ends_with("memrok") || name.is_some_and(|name| name.contains("memrok")))
}

fn find_plugin(given: Option<&Path>, config: &Config) -> Result<PathBuf> {
    let mut candidates = config.plugin_folders(NAME, NAME);
    match given {
        Some(folder) if folder.join("dist/index.js").is_file() => return Ok(folder.canonicalize()?),
        Some(folder) => candidates = vec![folder.to_owned()],
        None => {}
    }
    let searched: String =
        candidates.iter().map(|folder| format!("\n  {}", folder.display())).collect();
    candidates.into_iter().find(|folder| is_plugin(folder)).with_context(|| {
        format!(
            "the Memrok plugin was not found. Looked in:{searched}\n\
             Point at the folder that holds its dist/index.js with --plugin DIR."
        )
    })
}

struct Located {
    /// None for a data set, which needs no store.
    path: Option<PathBuf>,
    plugin: Option<PathBuf>,
    resources: Rc<Resources>,
}

pub fn locate(
    options: &Options,
    found: Option<&Path>,
    resources: &Rc<Resources>,
) -> Result<Box<dyn Store>> {
    let path = found.filter(|_| !options.scratch_only).map(Path::to_owned);
    Ok(Box::new(Located { path, plugin: options.plugin.clone(), resources: resources.clone() }))
}

impl Store for Located {
    fn location(&self) -> StoreLocation {
        StoreLocation::of_file(NAME, self.path.as_deref().unwrap_or(Path::new("")))
    }

    fn statistics(&mut self, period: &Period, _: bool) -> Result<StoreStats> {
        let reader =
            Reader::snapshot(self.path.as_deref().unwrap_or(Path::new("")), &self.resources.home)?;
        let plugin = Config::read().and_then(|config| find_plugin(self.plugin.as_deref(), &config));
        let manifest = plugin
            .ok()
            .and_then(|plugin| std::fs::read(plugin.join("package.json")).ok())
            .unwrap_or_default();
        let version = serde_json::from_slice::<Value>(&manifest).unwrap_or_default()["version"]
            .as_str()
            .map(str::to_owned);
        Ok(StoreStats {
            version,
            memory_stats: statistics::memory_stats(&reader, period)?,
            ..StoreStats::default()
        })
    }

    fn open(self: Box<Self>) -> Result<Box<dyn Target>> {
        let config = Config::read()?;
        let plugin = find_plugin(self.plugin.as_deref(), &config)?;
        let budget = &config.settings(NAME)?["tokenBudget"];
        if budget.is_string() {
            bail!(
                "Memrok's token budget comes from a variable in openclaw.json, which is not \
                 followed; write it there as a number"
            );
        }

        let folder = Scratch::new(&self.resources.home)?;
        let node = host::install::node_for_plugins(&folder)?;
        // Loading the plugin opens its database for writing, and rewrites the file beside it.
        let (snapshot, work) = (folder.path().join("memrok.db"), folder.path().join("work"));
        self.path.as_deref().map(|path| Reader::open(path)?.copy_to(&snapshot)).transpose()?;
        files::create_private_dir(&work)?;
        let settings = budget.as_f64().map_or(json!({}), |budget| json!({"tokenBudget": budget}));
        let options = json!({
            "pluginDir": plugin.to_string_lossy(),
            "snapshot": self.path.as_ref().map(|_| snapshot.to_string_lossy()),
            // The rest of the settings, API keys among them, must not appear on a command line.
            "pluginConfig": settings,
            "workDir": work.to_string_lossy(),
        });
        let command = Runner::bundled(&node, &folder, (&SCRIPTS, RUNNER), &options)?;
        let remedies = Rc::new(move |code: &str| remedy(code, &plugin));
        let mut runner = Runner::start(command, Some(folder), remedies, &self.resources)?;
        runner.faults = self.path.as_deref().map_or(Ok(Vec::new()), scribe::faults)?;
        Ok(Box::new(runner))
    }
}

fn remedy(code: &str, plugin: &Path) -> Option<String> {
    // npm rebuilds only what lies under its folder, and OpenClaw installs the addon beside the plugin.
    let holds_addon = |folder: &&Path| folder.join("node_modules").join("better-sqlite3").exists();
    let project = plugin.ancestors().find(holds_addon).unwrap_or(plugin);
    match code {
        "library-missing" => Some(format!(
            "Memrok needs its SQLite addon, which OpenClaw's installer does not build. With the \
             Node that OpenClaw runs on, run `npm rebuild better-sqlite3` in {}",
            project.display()
        )),
        "unsupported-version" => Some("measuring needs Memrok 0.6".to_owned()),
        _ => None,
    }
}
