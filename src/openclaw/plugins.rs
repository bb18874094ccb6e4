//! Which plugins run in the private copy. One that we do not know could write to the owner's stores or
//! reach a server, so it is off, and the result names it.

use std::path::{Path, PathBuf};

use anyhow::{Result, bail};
use serde_json::{Value, json};
use walkdir::WalkDir;

use super::copy::copy_file;
use super::failure::Failure;
use super::provider::vendor;
use super::{Agent, StateCopy};
use crate::host::config::{merge, target_for_plugin};
use crate::text::format;
use crate::{passages, plugin};

pub(super) const CORE: &str = "memory-core";
const WIKI: &str = "memory-wiki";
const OBSERVER: &str = "openclaw-bench-observer";

pub(super) fn names_in(folder: &Path) -> Vec<PathBuf> {
    folder.read_dir().into_iter().flatten().flatten().map(|entry| entry.path()).collect()
}

impl Agent {
    fn is_allowed(&self, id: &str) -> bool {
        let (plugins, id) = (self.at("plugins"), &Value::from(id));
        let lists = |name: &str| plugins[name].as_array().filter(|list| !list.is_empty());
        let is_in_slot = *id == CORE || plugins["slots"]["memory"] == *id;
        plugins["enabled"] != false
            && plugins["entries"][id.as_str().unwrap_or_default()]["enabled"] != false
            && !lists("deny").is_some_and(|denied| denied.contains(id))
            && (is_in_slot || lists("allow").is_none_or(|allowed| allowed.contains(id)))
    }

    pub fn runs_plugin(&self, id: &str) -> bool {
        self.at("plugins.entries")[id]["enabled"] == true && self.is_allowed(id)
    }

    /// The switches of our own plugin that are on for this agent.
    pub fn applied_switches(&self) -> Value {
        let switches =
            self.at("plugins.entries")[plugin::ID]["config"].as_object().into_iter().flatten();
        let is_on = |value: &Value| {
            *value == true
                || value.as_array().is_some_and(|ids| ids.iter().any(|id| *id == *self.id))
        };
        let on = switches.filter(|switch| is_on(switch.1) && self.runs_plugin(plugin::ID));
        on.map(|switch| (switch.0.clone(), true)).collect()
    }

    /// For what only works on OpenClaw's own memory.
    pub fn require_built_in_memory(&self) -> Result<()> {
        self.slot_plugin()?.map_or(Ok(()), |id| {
            Err(crate::exit::usage(format!(
                "there is nothing to vary here: the agent's memory is the plugin {}",
                format::printable(&id)
            )))
        })
    }

    pub fn has_passages(&self) -> bool {
        self.applied_switches()["keepOldNotes"] == true
            && self.other_harness().as_deref().is_none_or(|own| own == "codex")
    }

    /// The plugin that stands in for the built-in memory. An agent that cannot be measured is an error.
    pub fn slot_plugin(&self) -> Result<Option<String>> {
        let slot = self.at("plugins.slots.memory").as_str().map_or(CORE, str::trim);
        if self.at("memory.backend") == "qmd" {
            bail!(
                "the agent searches with QMD (memory.backend), a separate program with its own index. \
                 Measure that with --runner (docs/runner-protocol.md), or go back to OpenClaw's own \
                 search with {}, then {}",
                self.advice().set("memory.backend", "builtin"),
                self.advice().memory("index")
            );
        }
        if let Some(target) = target_for_plugin(slot) {
            bail!("the agent's memory is the plugin {slot}; measure it with --target {target}");
        }
        let is_switched_off = slot == CORE && self.search_settings().at("enabled") == false;
        if slot == "none" || !self.is_allowed(slot) || is_switched_off {
            return Err(self.advice().explain(Failure::Disabled));
        }
        Ok((slot != CORE).then(|| slot.to_owned()))
    }

    /// The id and the folder of each plugin that the owner has installed.
    pub fn installed_plugins(&self) -> Vec<(String, PathBuf)> {
        let (state, linked) = (self.state(), self.at("plugins.load.paths").as_array());
        let projects =
            names_in(&state.join("npm").join("projects")).into_iter().chain([state.join("npm")]);
        let packages = projects.flat_map(|project| names_in(&project.join("node_modules")));
        let is_scope = |folder: &Path| {
            folder.file_name().is_some_and(|name| name.as_encoded_bytes()[0] == b'@')
        };
        (linked.into_iter().flatten().filter_map(|path| self.path(path)))
            .chain(names_in(&state.join("extensions")))
            .chain(packages.flat_map(|folder| {
                if is_scope(&folder) { names_in(&folder) } else { vec![folder] }
            }))
            .filter_map(|folder| Some((manifest(&folder)["id"].as_str()?.to_owned(), folder)))
            .collect()
    }
}

pub(super) fn manifest(folder: &Path) -> Value {
    let text = std::fs::read_to_string(folder.join("openclaw.plugin.json")).unwrap_or_default();
    json5::from_str(&text).unwrap_or_default()
}

/// Follows links, since through one the copy would lead back to the original.
fn copy_store(from: &Path, to: &Path) -> Result<()> {
    let is_wanted = |entry: &walkdir::DirEntry| {
        let name = entry.file_name().to_string_lossy();
        // An agent's database holds credentials, and a scratch folder may be this very copy.
        !name.starts_with(super::agent::DATABASE) && !name.starts_with("scratch-")
    };
    for entry in WalkDir::new(from).follow_links(true).into_iter().filter_entry(is_wanted).flatten()
    {
        if entry.file_type().is_file() {
            let inner = entry.path().strip_prefix(from)?;
            copy_file(
                entry.path(),
                &if entry.depth() == 0 { to.to_owned() } else { to.join(inner) },
            )?;
        }
    }
    Ok(())
}

/// Copies whatever the plugin's settings name as a path, and points those settings at the copies.
fn move_paths(copy: &StateCopy, settings: &mut Value, into: &Path) -> Result<()> {
    for (name, value) in settings.as_object_mut().into_iter().flatten() {
        let ends = ["path", "dir", "directory", "file", "folder"];
        let names_place = ends.iter().any(|end| name.to_lowercase().ends_with(end));
        let written = copy.agent.substituted(value);
        let Some(path) = written.as_str().filter(|path| names_place && !path.contains("://"))
        else {
            move_paths(copy, value, &into.join(name))?;
            continue;
        };
        let path = crate::host::expand_tilde(path.into());
        let places = [copy.agent.state().join(&path), copy.agent.workspace().join(&path)];
        let to = into.join(name).join(path.file_name().unwrap_or_default());
        crate::storage::files::create_private_dir(&into.join(name))?;
        if let Some(from) = places.iter().find(|place| place.exists()) {
            copy_store(from, &to)?;
            let log = |file| crate::storage::sqlite::side_file(file, "-wal");
            copy_store(&log(from), &log(&to))?;
        }
        *value = to.to_string_lossy().into();
    }
    Ok(())
}

/// Where a plugin's settings say that texts go, beyond this machine.
pub fn remote_hosts(settings: &Value) -> Vec<String> {
    let values = settings.as_object().into_iter().flat_map(|fields| fields.values());
    let values: Vec<_> = values.chain(settings.as_array().into_iter().flatten()).collect();
    let urls = values.iter().filter_map(|value| url::Url::parse(value.as_str()?).ok());
    let urls: Vec<_> = urls.filter(url::Url::has_host).collect();
    // A key with no address beside it is for a hosted service.
    let implied = urls.is_empty() && !settings["apiKey"].is_null();
    (urls.iter().filter(|url| !crate::http::is_loopback(url)))
        .filter_map(|url| url.host_str().map(str::to_owned))
        .chain(implied.then(|| "the plugin's own provider".to_owned()))
        .chain(values.into_iter().flat_map(remote_hosts))
        .collect()
}

/// The section `plugins` of the copy's configuration.
pub fn for_copy(copy: &mut StateCopy) -> Result<Value> {
    let agent = &copy.agent.clone();
    let (installed, slot) = (agent.installed_plugins(), agent.slot_plugin()?);
    let bundled = |id: &str| agent.install.package.join("dist").join("extensions").join(id);
    let is_wrapped = !agent.has_old_settings && agent.at("tools.toolSearch") != false;
    let observed = json!({
        "log": copy.observer_log().to_string_lossy(), "isWrapped": is_wrapped,
        "agentId": agent.id, "reindexesWhenEmpty": agent.has_old_settings,
    });
    let mut entries = json!({OBSERVER: {"enabled": true, "config": observed}});
    let mut paths = vec![copy.scripts.join("observer")];

    let embedder = if copy.provider.is_lacking { "openai" } else { vendor(&copy.provider.name) };
    let embeds = |(id, folder): &&(String, PathBuf)| {
        let contracts = &manifest(folder)["contracts"];
        let mut provided = ["embeddingProviders", "memoryEmbeddingProviders"]
            .into_iter()
            .flat_map(|kind| contracts[kind].as_array().cloned().unwrap_or_default());
        id == embedder || provided.any(|name| name == copy.provider.name)
    };
    let embedder = installed.iter().find(embeds).map_or(embedder, |plugin| &plugin.0).to_owned();
    let with_stores: Vec<&str> =
        slot.as_deref().into_iter().chain(agent.runs_plugin(WIKI).then_some(WIKI)).collect();
    for id in
        with_stores.iter().copied().chain([embedder.as_str()]).filter(|id| agent.is_allowed(id))
    {
        let folder = installed.iter().find(|plugin| plugin.0 == id).map(|plugin| plugin.1.clone());
        if folder.is_none() && !bundled(id).exists() {
            continue;
        }
        paths.extend(folder);
        let mut entry = json!({"enabled": true});
        merge(&mut entry, &agent.at("plugins.entries")[id], false);
        if with_stores.contains(&id) {
            for name in ["memory", id.trim_start_matches("memory-"), id] {
                copy_store(&agent.state().join(name), &copy.state().join(name))?;
            }
            if let Some(settings) = entry.get_mut("config") {
                move_paths(copy, settings, &copy.home().join("stores").join(id))?;
            }
        }
        entries[id] = entry;
    }
    if slot.is_none() {
        // Recalls in the copy count for nothing, and recording them takes time.
        entries[CORE] = json!({"enabled": true, "config": {"dreaming": {"enabled": false}}});
    }
    let switches = agent.applied_switches();
    if switches.as_object().is_some_and(|switches| !switches.is_empty()) {
        let folder = copy.home().join(plugin::ID);
        plugin::unpack(&folder, &copy.passage_cache())?;
        passages::copy_cache(
            agent.resources.home.path(),
            &agent.workspace(),
            &copy.passage_cache(),
        )?;
        paths.push(folder);
        entries[plugin::ID] = json!({"enabled": true, "config": switches});
    }

    let allowed: Vec<String> =
        entries.as_object().into_iter().flatten().map(|entry| entry.0.clone()).collect();
    let mut added: Vec<_> = installed.into_iter().map(|plugin| plugin.0).collect();
    added.extend(agent.runs_plugin("active-memory").then(|| "active-memory".to_owned()));
    added.retain(|id| agent.is_allowed(id) && !allowed.contains(id) && id != plugin::ID);
    added.sort();
    added.dedup();
    copy.plugins_off = added.iter().map(|id| format::shorten(&format::printable(id), 40)).collect();
    let paths: Vec<_> = paths.iter().map(|path| path.to_string_lossy()).collect();
    let slots = json!({"memory": slot.as_deref().unwrap_or(CORE)});
    Ok(json!({"allow": allowed, "entries": entries, "load": {"paths": paths}, "slots": slots}))
}
