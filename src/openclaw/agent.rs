//! One agent of the owner's OpenClaw: where its files lie, and what its configuration says.

use std::collections::BTreeMap;
use std::path::{Component, Path, PathBuf};
use std::process::Command;
use std::rc::Rc;

use anyhow::{Result, ensure};
use serde_json::Value;

use super::advice::Advice;
use crate::host;
use crate::host::config::{self, Config};
use crate::host::install::{self, Install};
use crate::resources::Resources;
use crate::storage::home::path_from_env;
use crate::storage::scratch::Scratch;
use crate::store::StoreLocation;
use crate::text::format;

pub const MAIN: &str = "main";
pub const DATABASE: &str = "openclaw-agent.sqlite";
/// Earlier releases keep their index in a file of another layout.
const OLDEST_RELEASE: [u64; 3] = [2026, 6, 9];

#[derive(Clone)]
pub struct Agent {
    pub install: Rc<Install>,
    pub version: String,
    /// Up to 2026.7.35, agents stand in a list and search settings under `memorySearch`.
    pub has_old_settings: bool,
    pub config: Config,
    pub config_file: PathBuf,
    pub id: String,
    pub resources: Rc<Resources>,
}

/// Each agent's id, and the key of its entry.
fn entries(config: &Value) -> Vec<(String, String)> {
    let named = |id: &str, key: String| (id.trim().to_lowercase(), key);
    let keyed = config["agents"]["entries"].as_object().into_iter().flatten();
    let listed = config["agents"]["list"].as_array().into_iter().flatten().enumerate();
    (keyed.map(|(id, _)| named(id, format!("agents.entries.{id}"))))
        .chain(listed.map(|(position, entry)| {
            named(entry["id"].as_str().unwrap_or(MAIN), format!("agents.list.{position}"))
        }))
        .collect()
}

pub fn ids(config: &Config) -> Vec<String> {
    let ids: Vec<_> = entries(&config.0).into_iter().map(|entry| entry.0).collect();
    if ids.is_empty() { vec![MAIN.to_owned()] } else { ids }
}

/// The agent that gets the shared workspace. Among several keyed agents none need be.
fn default_id(config: &Config) -> Option<String> {
    let (entries, ids) = (entries(&config.0), ids(config));
    let marked =
        entries.into_iter().find(|entry| config::at(&config.0, &entry.1)["default"] == true);
    let has_first = ids.len() == 1 || config.0["agents"]["list"].is_array();
    marked.map(|entry| entry.0).or_else(|| ids.into_iter().next().filter(|_| has_first))
}

/// Without `..`, and with links left as they are, as Node resolves a path.
pub fn resolve(base: &Path, path: &Path) -> PathBuf {
    let mut resolved = PathBuf::new();
    for part in base.join(path).components() {
        match part {
            Component::ParentDir => drop(resolved.pop()),
            part => resolved.push(part),
        }
    }
    resolved
}

impl Agent {
    /// By default, the default agent in the usual state folder.
    pub fn find(id: Option<&str>, state: Option<&Path>, resources: &Rc<Resources>) -> Result<Self> {
        let install = install::find(&Scratch::new(&resources.home)?)?;
        let manifest = std::fs::read(install.package.join("package.json"))?;
        let manifest: Value = serde_json::from_slice(&manifest)?;
        let version =
            format::printable(manifest["version"].as_str().unwrap_or("of unknown version"));
        let release = version.split(['.', '-']).map_while(|part| part.parse::<u64>().ok());
        ensure!(
            release.ge(OLDEST_RELEASE),
            "OpenClaw {version} is too old to be measured; upgrade it to 2026.6.9 or later"
        );
        let usual = std::path::absolute(host::state_dir())?;
        let other = state.filter(|state| !same_file::is_same_file(state, &usual).unwrap_or(false));
        let config_file = other.map_or_else(host::config_file, |state| state.join("openclaw.json"));
        let config = Config::read_from(&config_file, other.unwrap_or(&usual))?;
        let system_agent = config::at(&config.0, "agents.defaults.systemAgent.agentId").as_str();
        let wanted = id.map(|id| id.trim().to_lowercase());
        let wanted = wanted.or_else(|| default_id(&config)).or(system_agent.map(str::to_owned));
        let ids = ids(&config);
        let Some(id) = wanted.filter(|id| ids.contains(id)) else {
            let ids: Vec<_> = ids.iter().map(|id| format::printable(id)).collect();
            let ids = format::list(&ids, "or");
            return Err(crate::exit::usage(format!(
                "name one of OpenClaw's agents with --agent: {ids}"
            )));
        };
        Ok(Self {
            install: Rc::new(install),
            version,
            has_old_settings: manifest["openclaw"]["schemaVersions"].is_null(),
            config,
            config_file: std::path::absolute(config_file)?,
            id,
            resources: resources.clone(),
        })
    }

    /// The same agent, as it would be with these values under their full keys.
    pub fn with_settings(&self, settings: &BTreeMap<String, Value>) -> Self {
        let mut agent = self.clone();
        settings
            .iter()
            .for_each(|(key, value)| config::put(&mut agent.config.0, key, value.clone()));
        agent
    }

    /// The same agent, with its configuration as the files have it now.
    pub fn reloaded(&self) -> Result<Self> {
        Ok(Self { config: Config::read_from(&self.config_file, self.state())?, ..self.clone() })
    }

    pub fn siblings(&self) -> Vec<Self> {
        ids(&self.config).into_iter().map(|id| Self { id, ..self.clone() }).collect()
    }

    pub fn advice(&self) -> Advice<'_> {
        Advice(self)
    }

    pub fn state(&self) -> &Path {
        &self.config.1
    }

    pub fn database_in(&self, state: &Path) -> PathBuf {
        state.join("agents").join(&self.id).join("agent").join(DATABASE)
    }

    /// The agent's database, which holds its index beside its conversations and credentials.
    pub fn database(&self) -> PathBuf {
        self.database_in(self.state())
    }

    pub fn location(&self) -> StoreLocation {
        StoreLocation::of_file(super::NAME, &self.database())
    }

    pub fn at(&self, key: &str) -> &Value {
        config::at(&self.config.0, key)
    }

    /// None if the configuration lists no agents.
    pub fn entry_key(&self) -> Option<String> {
        entries(&self.config.0).into_iter().find(|entry| entry.0 == self.id).map(|entry| entry.1)
    }

    pub fn entry(&self) -> &Value {
        self.entry_key().map_or(&Value::Null, |key| self.at(&key))
    }

    /// Where a setting such as `bootstrapMaxChars` is decided: in the agent's entry, or for all agents.
    pub fn key_of(&self, name: &str) -> String {
        let own = self.entry_key().filter(|_| !self.entry()[name].is_null());
        format!("{}.{name}", own.as_deref().unwrap_or("agents.defaults"))
    }

    /// With each `${NAME}` replaced, where its variable is set.
    pub fn substituted(&self, value: &Value) -> Value {
        let mut replaced = value.clone();
        config::substitute(&mut replaced, &self.config.variables())
            .map_or(value.clone(), |()| replaced)
    }

    pub fn path(&self, written: &Value) -> Option<PathBuf> {
        let written = self.substituted(written);
        let path = Path::new(written.as_str().map(str::trim).filter(|path| !path.is_empty())?);
        let path = path.strip_prefix("~").map_or(path.to_owned(), |rest| host::home().join(rest));
        Some(resolve(&std::env::current_dir().ok()?, &path))
    }

    /// The workspace of an agent that is alone, or the default one.
    pub fn shared_workspace(&self) -> PathBuf {
        let profile = std::env::var("OPENCLAW_PROFILE").unwrap_or_default();
        let usual = match (self.has_old_settings, profile.as_str()) {
            (false, _) => self.state().join("workspace"),
            (true, "" | "default") => host::home().join(".openclaw").join("workspace"),
            (true, profile) => host::home().join(".openclaw").join(format!("workspace-{profile}")),
        };
        (self.path(self.at("agents.defaults.workspace")))
            .or_else(|| std::path::absolute(path_from_env("OPENCLAW_WORKSPACE_DIR")?).ok())
            .unwrap_or_else(|| resolve(&usual, Path::new("")))
    }

    pub fn workspace(&self) -> PathBuf {
        let shared = self.path(self.at("agents.defaults.workspace"));
        self.path(&self.entry()["workspace"]).unwrap_or_else(|| match shared {
            _ if default_id(&self.config).as_ref() == Some(&self.id) => self.shared_workspace(),
            Some(shared) => shared.join(&self.id),
            None => self.state().join(format!("workspace-{}", self.id)),
        })
    }

    /// The chat model's provider and id, as far as the configuration names them.
    pub fn model(&self) -> (&str, &str) {
        let model = self.at(&self.key_of("model"));
        let name = model.as_str().or(model["primary"].as_str()).unwrap_or_default();
        name.split_once('/').unwrap_or(("", name))
    }

    /// The chat model's entry under `models.providers`. Null for one from OpenClaw's catalogue.
    pub fn declared_model(&self) -> &Value {
        let (provider, id) = self.model();
        let mut models =
            self.at("models.providers")[provider]["models"].as_array().into_iter().flatten();
        models.find(|model| model["id"] == id).unwrap_or(&Value::Null)
    }

    /// What runs the agent's turns, if that is not OpenClaw's built-in harness.
    pub fn other_harness(&self) -> Option<String> {
        let (provider, id) = self.model();
        let by_name =
            [format!("{provider}/{id}"), format!("{provider}/*")].into_iter().flat_map(|name| {
                [self.entry(), self.at("agents.defaults")].map(|scope| &scope["models"][&name])
            });
        let declared = &self.at("models.providers")[provider];
        let named = (by_name.chain([self.declared_model(), declared]))
            .find_map(|policy| policy["agentRuntime"]["id"].as_str());
        let has_codex = self.at("plugins.entries.codex.enabled") == true;
        match named.unwrap_or("auto") {
            "openclaw" | "pi" => None,
            "auto" if provider.ends_with("-cli") => Some(format::printable(provider)),
            "auto" => {
                (provider == "openai" && has_codex && declared.is_null()).then(|| "codex".into())
            }
            named => Some(format::printable(named)),
        }
    }

    /// Aims a command at the owner's real state.
    pub(super) fn aim(&self, mut command: Command) -> Command {
        command
            .env("OPENCLAW_STATE_DIR", self.state())
            .env("OPENCLAW_CONFIG_PATH", &self.config_file);
        command.env("OPENCLAW_NO_AUTO_UPDATE", "1");
        command
    }

    /// Node, for a script that only reads the owner's real state.
    pub(super) fn real_node(&self) -> Command {
        let mut node = self.aim(Command::new(&self.install.node));
        node.envs(loopback_without_proxy());
        node
    }
}

/// A server on this machine must not be reached through a proxy on another.
pub(super) fn loopback_without_proxy() -> [(String, String); 2] {
    let own = ["no_proxy", "NO_PROXY"].into_iter().filter_map(|name| std::env::var(name).ok());
    let hosts: Vec<_> = own.chain(["localhost,127.0.0.1,::1,[::1]".to_owned()]).collect();
    let hosts = if hosts.iter().any(|host| host == "*") { "*".to_owned() } else { hosts.join(",") };
    ["no_proxy", "NO_PROXY"].map(|name| (name.to_owned(), hosts.clone()))
}
