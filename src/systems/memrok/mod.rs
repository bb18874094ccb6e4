//! Memrok: the installed plugin's own selection, called on a snapshot through a bundled Node runner.

mod fixtures;
mod scripts;
mod statistics;

use std::path::{Path, PathBuf};
use std::rc::Rc;

use anyhow::{Context as _, Result, bail};
use serde_json::{Value, json};

use super::Flag;
use super::runner::Runner;
use super::{Options, Period, Store, StoreLocation, StoreStats, System, Target, host};
use crate::input;
use crate::resources::Resources;
use crate::storage::files;
use crate::storage::home::path_from_env;
use crate::storage::scratch::Scratch;
use crate::storage::sqlite::{self, Reader};

pub const SYSTEM: System = System {
    flags: &[Flag::new("plugin", "DIR", "Memrok: the plugin's folder")],
    usual_places,
    recognises: |connection| {
        sqlite::has_columns(connection, "nodes", &["key", "layer", "value", "expired_at"])
    },
    layout: Some("Memrok's `nodes`"),
    dataset_format: Some(&fixtures::FORMAT),
    ..System::new("memrok", locate)
};

/// The `plugins` section of OpenClaw's configuration, or null if there is no configuration.
fn plugin_settings() -> Result<Value> {
    let path = host::config_file();
    if !path.exists() {
        return Ok(Value::Null);
    }
    // The parser's own message could quote a key.
    let config = json5::from_str::<Value>(&input::read_text(&path, 16 * input::MIB)?).ok();
    Ok(config
        .with_context(|| format!("{} is not valid JSON5; run `openclaw doctor`", path.display()))?
        ["plugins"]
        .clone())
}

fn usual_places(_: &Options) -> Vec<PathBuf> {
    let configured = plugin_settings().ok().and_then(|plugins| {
        plugins["entries"]["memrok"]["config"]["dbPath"].as_str().map(PathBuf::from)
    });
    let path = path_from_env("MEMROK_DB_PATH").or(configured).map(host::expand_tilde);
    vec![path.unwrap_or_else(|| host::user_home().join(".memrok").join("memrok.db"))]
}

fn is_plugin(folder: &Path) -> bool {
    let manifest = std::fs::read(folder.join("package.json")).unwrap_or_default();
    let name = serde_json::from_slice::<Value>(&manifest).unwrap_or_default()["name"]
        .as_str()
        .map(str::to_owned);
    folder.join("dist/index.js").is_file()
        && (folder.ends_with("memrok") || name.is_some_and(|name| name.contains("memrok")))
}

fn find_plugin(given: Option<&Path>, settings: &Value) -> Result<PathBuf> {
    let state = host::state_dir();
    let linked = settings["load"]["paths"]
        .as_array()
        .into_iter()
        .flatten()
        .chain([&settings["installs"]["memrok"]["installPath"]]);
    let mut candidates: Vec<PathBuf> =
        linked.filter_map(Value::as_str).map(|path| host::expand_tilde(path.into())).collect();
    candidates.extend([state.join("extensions/memrok"), state.join("npm/node_modules/memrok")]);
    let projects = state.join("npm/projects").read_dir().into_iter().flatten().flatten();
    candidates.extend(projects.map(|project| project.path().join("node_modules/memrok")));
    match given {
        Some(folder) if folder.join("dist/index.js").is_file() => return Ok(folder.canonicalize()?),
        Some(folder) => candidates = vec![folder.to_owned()],
        None => {}
    }
    let searched: String =
        candidates.iter().map(|folder| format!("\n  {}", folder.display())).collect();
    candidates.into_iter().find(|folder| is_plugin(folder)).with_context(|| {
        format!("the Memrok plugin was not found. Looked in:{searched}\nPoint at the folder that holds its dist/index.js with --plugin DIR.")
    })
}

struct Located {
    /// None for a data set, which needs no store.
    path: Option<PathBuf>,
    plugin: Option<PathBuf>,
    resources: Rc<Resources>,
}

fn locate(
    options: &Options,
    found: Option<&Path>,
    resources: &Rc<Resources>,
) -> Result<Box<dyn Store>> {
    let path = found.filter(|_| !options.scratch_only).map(Path::to_owned);
    Ok(Box::new(Located {
        path,
        plugin: options.flag("plugin").map(PathBuf::from),
        resources: resources.clone(),
    }))
}

impl Store for Located {
    fn location(&self) -> StoreLocation {
        StoreLocation::of_file(SYSTEM.name, self.path.as_deref().unwrap_or(Path::new("")))
    }

    fn statistics(&mut self, period: &Period, _: bool) -> Result<StoreStats> {
        let reader =
            Reader::snapshot(self.path.as_deref().unwrap_or(Path::new("")), &self.resources.home)?;
        let plugin =
            plugin_settings().and_then(|settings| find_plugin(self.plugin.as_deref(), &settings));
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
        let settings = plugin_settings()?;
        let plugin = find_plugin(self.plugin.as_deref(), &settings)?;
        let config = &settings["entries"]["memrok"]["config"];
        let is_included = [&settings, &settings["entries"], &settings["entries"]["memrok"], config]
            .iter()
            .any(|part| part.get("$include").is_some());
        if is_included || config["tokenBudget"].is_string() {
            bail!(
                "Memrok's token budget comes from an $include or a variable in openclaw.json, which is not followed; write it there as a number"
            );
        }

        let folder = Scratch::new(&self.resources.home)?;
        // The plugin's SQLite addon loads only in the Node that OpenClaw installed it for.
        let node = host::install::find(&folder)
            .map(|install| install.node)
            .or_else(|_| which::which("node"));
        let node = node
            .ok()
            .context("neither `openclaw` nor `node` is on the PATH; Memrok needs the Node that OpenClaw runs on")?;
        // Loading the plugin opens its database for writing, migrates it and rewrites the status file beside it.
        let (snapshot, work) = (folder.path().join("memrok.db"), folder.path().join("work"));
        self.path.as_deref().map(|path| Reader::open(path)?.copy_to(&snapshot)).transpose()?;
        files::create_private_dir(&work)?;
        let options = json!({
            "pluginDir": plugin.to_string_lossy(),
            "snapshot": self.path.as_ref().map(|_| snapshot.to_string_lossy()),
            // The rest of the settings, API keys among them, must not appear on a command line.
            "pluginConfig": config["tokenBudget"].as_f64().map_or(json!({}), |budget| json!({"tokenBudget": budget})),
            "workDir": work.to_string_lossy(),
        });
        let command = Runner::bundled(&node, &folder, scripts::ALL, &options)?;
        Ok(Box::new(Runner::start(command, Some(folder), Rc::new(remedy), &self.resources)?))
    }
}

fn remedy(code: &str) -> Option<String> {
    let remedy = match code {
        "unsupported-version" => {
            "Memrok's SQLite addon was built for another Node: run `npm rebuild better-sqlite3` in the plugin's folder, with the Node that OpenClaw runs on"
        }
        "library-missing" => "check --plugin, or reinstall Memrok",
        "recency-decay" => {
            "The plugin has no setting for its weights. Have the agent restate old facts that still hold, which makes them recent."
        }
        "topics-not-found" => {
            "Memrok matches words and picks two nodes for each category. Raise plugins.entries.memrok.config.tokenBudget, and word \
             facts as you would ask for them."
        }
        _ => return None,
    };
    Some(remedy.to_owned())
}
