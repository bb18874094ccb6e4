//! OpenClaw's Mem0 plugin: its own search, on a copy of its SQLite store or in Mem0's cloud.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::rc::Rc;

use anyhow::{Context as _, Result, bail};
use serde_json::{Value, json};

use super::{NAME, SCRIPTS, embedder};
use crate::host::config;
use crate::host::config::Config;
use crate::resources::Resources;
use crate::runner::Runner;
use crate::storage::scratch::Scratch;
use crate::storage::sqlite::Reader;
use crate::storage::{files, sqlite};
use crate::store::{Options, StoreLocation};
use crate::{exit, host};

pub const ID: &str = "openclaw-mem0";
const PACKAGE: &str = "@mem0/openclaw-mem0";
const CLOUD: &str = "https://api.mem0.ai";
const RUNNER: &str = "systems/mem0/scripts/plugin.mjs";

pub fn is_configured(config: &Config) -> bool {
    config.memory_plugin() == Some(ID) || config.0["plugins"]["entries"][ID].is_object()
}

pub fn start(
    config: &Config,
    db: Option<&Path>,
    options: &Options,
    resources: &Rc<Resources>,
) -> Result<Runner> {
    let plugin = find_plugin(config)?;
    let variables = config.variables();
    let mut settings = for_searching(config.settings(ID)?);
    config::substitute(&mut settings, &variables)?;
    let folder = Scratch::new(&resources.home)?;
    let snapshot = folder.path().join("snapshot.db");
    let (place, remote, width) = if settings["mode"] == "open-source" {
        let store = (!options.scratch_only).then(|| find_store(db, &settings)).transpose()?;
        let width = store.as_deref().map(|store| copy(store, &snapshot)).transpose()?;
        let place = StoreLocation::of_file(NAME, &store.unwrap_or_default()).location;
        (place, remote_host(&settings["oss"]["embedder"], &variables), width.flatten())
    } else if db.is_some() {
        return Err(exit::usage("Mem0's plugin keeps its memories in the cloud; leave out --db"));
    } else {
        let address = settings["baseUrl"].as_str().filter(|address| !address.is_empty());
        let remote = embedder::remote(address.unwrap_or(CLOUD));
        (remote.clone().unwrap_or_else(|| "localhost".to_owned()), remote, None)
    };

    // The settings hold keys, which must not appear on a command line.
    let settings_file = folder.path().join("settings.json");
    files::write_private(&settings_file, settings.to_string())?;
    let arguments = json!({
        "pluginDir": plugin.to_string_lossy(),
        "settings": settings_file.to_string_lossy(),
        "snapshot": snapshot.exists().then(|| snapshot.to_string_lossy()),
        "width": width,
        "user": options.user,
        "agent": options.agent,
    });
    let node = host::install::node_for_plugins(&folder)?;
    let mut command = Runner::bundled(&node, &folder, (&SCRIPTS, RUNNER), &arguments)?;
    command.envs(&variables);
    super::confine(&mut command, folder.path());
    let mut runner = Runner::start(command, Some(folder), Rc::new(remedy), resources)?;
    let user = runner.hello.extra["user"].as_str().unwrap_or_default();
    runner.hello.store = Some(format!("{place} (user_id {user})"));
    runner.hello.remote_embeddings = remote;
    Ok(runner)
}

/// The settings that bear on a search. The chat model's would only ask for another key.
fn for_searching(all: &Value) -> Value {
    let mut settings = json!({});
    let keys = match all["mode"].as_str() {
        Some("open-source") => &["mode", "userId", "topK", "searchThreshold", "skills"][..],
        _ => &["mode", "userId", "topK", "searchThreshold", "skills", "apiKey", "baseUrl"],
    };
    keys.iter().for_each(|key| settings[key] = all[key].clone());
    for key in ["embedder", "vectorStore"] {
        settings["oss"][key] = all["oss"][key].clone();
    }
    settings
}

fn find_plugin(config: &Config) -> Result<PathBuf> {
    let folders = config.plugin_folders(ID, PACKAGE);
    let is_plugin = |folder: &&PathBuf| {
        let manifest = std::fs::read(folder.join("package.json")).unwrap_or_default();
        serde_json::from_slice::<Value>(&manifest).is_ok_and(|manifest| manifest["name"] == PACKAGE)
    };
    folders.iter().find(is_plugin).cloned().with_context(|| {
        let searched: String =
            folders.iter().map(|folder| format!("\n  {}", folder.display())).collect();
        format!("the plugin {PACKAGE}, which searches this store, is in none of:{searched}")
    })
}

fn find_store(db: Option<&Path>, settings: &Value) -> Result<PathBuf> {
    let store = &settings["oss"]["vectorStore"];
    if store["provider"].as_str().is_some_and(|name| name != "memory") && db.is_none() {
        bail!(
            "Mem0's plugin keeps its vectors in a database server, and only its SQLite store can \
             be copied and searched here; measure it through --runner"
        );
    }
    let configured = store["config"]["dbPath"].as_str().map(|path| host::expand_tilde(path.into()));
    let path = (db.map(Path::to_owned).or(configured))
        .unwrap_or_else(|| host::user_home().join(".mem0").join("vector_store.db"));
    if !path.exists() {
        bail!("Mem0's store is empty: {} does not exist; name another with --db", path.display());
    }
    Ok(path)
}

/// Copies the store and the entities beside it, and gives the width of its vectors.
fn copy(store: &Path, to: &Path) -> Result<Option<u32>> {
    let entities = |path: &Path| {
        Some(path.with_file_name(format!("{}_entities.db", path.file_stem()?.to_str()?)))
    };
    if let Some((from, to)) = entities(store).filter(|path| path.exists()).zip(entities(to)) {
        Reader::open(&from)?.copy_to(&to)?;
    }
    let reader = Reader::open(store)?;
    reader.copy_to(to)?;
    sqlite::value(&reader, "SELECT (SELECT length(vector) / 4 FROM vectors LIMIT 1)")
}

fn remote_host(embedder: &Value, variables: &BTreeMap<String, String>) -> Option<String> {
    let provider = embedder["provider"].as_str().filter(|name| !name.is_empty());
    let provider = provider.unwrap_or("openai").to_lowercase();
    let mut addresses: Vec<&str> = ["baseURL", "lmstudio_base_url", "url", "host"]
        .iter()
        .filter_map(|key| embedder["config"][key].as_str().filter(|text| !text.is_empty()))
        .collect();
    if addresses.is_empty() && provider == "openai" {
        addresses.extend(variables.get("OPENAI_BASE_URL").map(String::as_str));
    }
    embedder::remote_host(&provider, &addresses)
}

fn remedy(code: &str) -> Option<String> {
    let remedy = match code {
        "library-missing" => "check that `openclaw mem0 status` works",
        "index-mismatch" | "credentials" | "bad-config" => {
            "check plugins.entries.openclaw-mem0.config in openclaw.json"
        }
        _ => return None,
    };
    Some(remedy.to_owned())
}
