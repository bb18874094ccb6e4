//! The configuration and the environment of the private copy. It gets what shapes the prompt, the
//! tools and the search. It gets no channel, schedule, hook, MCP server or login, so it wakes nothing.

use std::process::Command;

use anyhow::Result;
use serde_json::{Map, Value, json};

use super::agent::loopback_without_proxy;
use super::provider::vendor;
use super::{Agent, StateCopy, plugins, recorder};
use crate::host;
use crate::host::config::{at, merge, put};

/// What decides which tools the model is offered. The other settings of tools hold keys and addresses.
const TOOL_POLICY: [&str; 7] =
    ["profile", "allow", "alsoAllow", "deny", "toolsBySender", "toolSearch", "sessions"];
/// Settings of an agent that name a model, a place or another agent, or that start something.
const LEFT_OUT: [&str; 16] = [
    "agentDir",
    "authInheritance",
    "cliBackends",
    "compaction",
    "cwd",
    "default",
    "heartbeat",
    "memory",
    "memorySearch",
    "repoRoot",
    "runtime",
    "sandbox",
    "sessionStore",
    "subagents",
    "systemAgent",
    "tts",
];
/// For a model from OpenClaw's catalogue. No search result is long enough for a larger window to matter.
const USUAL_WINDOW: u64 = 200_000;
const PROXY_VARIABLES: [&str; 3] = ["https_proxy", "http_proxy", "all_proxy"];

fn only(section: &Value, is_kept: impl Fn(&str) -> bool) -> Value {
    let fields = section.as_object().into_iter().flatten().filter(|field| is_kept(field.0));
    fields.map(|(name, value)| (name.clone(), value.clone())).collect::<Map<_, _>>().into()
}

/// A policy for the owner's model then holds for the recorder.
fn tool_policy(agent: &Agent, tools: &Value) -> Value {
    let mut policy = only(tools, |name| TOOL_POLICY.contains(&name));
    if let Some(key) = agent.provider_policy_key(tools) {
        policy["byProvider"] = json!({recorder::PROVIDER: tools["byProvider"][key]});
    }
    policy
}

impl Agent {
    /// The key under `byProvider` in this section of tool settings that applies to the agent's model.
    pub(super) fn provider_policy_key(&self, tools: &Value) -> Option<String> {
        let (provider, model) = self.model();
        let keys = [format!("{provider}/{model}"), provider.to_owned()];
        keys.into_iter().find(|key| tools["byProvider"][key].is_object())
    }
}

impl StateCopy {
    /// Puts the secret in the environment, and gives the text that names it in the configuration.
    pub fn pass_secret(&mut self, written: &Value) -> Result<Value> {
        let name = format!("BENCH_SECRET_{}", self.variables.len());
        self.variables.insert(name.clone(), self.agent.secret(written)?);
        Ok(format!("${{{name}}}").into())
    }

    /// The same for the key and the headers of a provider's entry.
    pub fn pass_secrets(&mut self, section: &mut Value) -> Result<()> {
        for (name, value) in section.as_object_mut().into_iter().flatten() {
            let secrets: Vec<_> = match name.as_str() {
                "apiKey" => vec![value],
                "headers" => value.as_object_mut().into_iter().flat_map(Map::values_mut).collect(),
                _ => continue,
            };
            for secret in secrets {
                *secret = self.pass_secret(secret)?;
            }
        }
        Ok(())
    }
}

/// The agent's search settings, and its provider's entry under `models.providers`.
fn search(copy: &mut StateCopy) -> Result<(Value, Value)> {
    let agent = copy.agent.clone();
    let mut search = agent.written_search();
    // A fallback would be another ranking, at a host that the owner was not told about.
    merge(
        &mut search,
        &json!({"fallback": "none", "extraPaths": copy.extra_paths_inside()}),
        false,
    );
    if agent.has_old_settings {
        search["sync"] = json!({"onSearch": false, "onSessionStart": false, "watch": false});
    } else if !agent.at("bindings").is_null() {
        search["rememberAcrossConversations"] = agent.remembers_across_conversations().into();
    }
    if !copy.provider.embeds() {
        return Ok((only(&search, |name| name != "remote"), json!({})));
    }
    // A provider's batch queue can take hours.
    put(&mut search, "remote.batch.enabled", false.into());
    copy.provider.profile_key.iter().for_each(|key| put(&mut search, "remote.apiKey", key.clone()));
    copy.pass_secrets(&mut search["remote"])?;
    let name = vendor(&copy.provider.name).to_owned();
    let names = [name.as_str(), if name == "local" { "llama-cpp" } else { "" }];
    let mut providers = only(agent.at("models.providers"), |own| names.contains(&own));
    for entry in providers.as_object_mut().into_iter().flat_map(Map::values_mut) {
        let has_own_key = !search["remote"]["apiKey"].is_null();
        *entry = only(entry, |field| field != "apiKey" || !has_own_key);
        copy.pass_secrets(entry)?;
    }
    Ok((search, providers))
}

pub fn build(copy: &mut StateCopy) -> Result<Value> {
    let agent = &copy.agent.clone();
    let (search, mut providers) = search(copy)?;
    let declared = agent.declared_model();
    let mut model = only(declared, |name| ["contextWindow", "contextTokens"].contains(&name));
    merge(&mut model, &json!({"id": recorder::MODEL, "name": recorder::MODEL}), false);
    if declared.is_null() {
        model["contextWindow"] = USUAL_WINDOW.into();
    }
    providers[recorder::PROVIDER] = json!({
        "baseUrl": copy.recorder.url(), "api": "openai-completions", "apiKey": "none",
        "timeoutSeconds": 86_400, "models": [model],
    });

    let is_kept = |name: &str| !LEFT_OUT.contains(&name) && !name.to_lowercase().contains("model");
    let (mut defaults, mut entry) =
        (only(agent.at("agents.defaults"), is_kept), only(agent.entry(), is_kept));
    let workspace = json!(copy.workspace.to_string_lossy());
    let ours = json!({
        "model": format!("{}/{}", recorder::PROVIDER, recorder::MODEL), "workspace": workspace,
        "skipBootstrap": true, "heartbeat": {"every": "0m"},
    });
    merge(&mut defaults, &ours, false);
    (entry["workspace"], entry["tools"]) = (workspace, tool_policy(agent, &agent.entry()["tools"]));
    let mut config = json!({
        "agents": {"defaults": defaults},
        "models": {"providers": providers},
        "tools": tool_policy(agent, agent.at("tools")),
        "memory": only(agent.at("memory"), |name| name == "citations"),
        "session": only(agent.at("session"), |name| ["dmScope", "mainKey", "scope"].contains(&name)),
        "plugins": plugins::for_copy(copy)?,
        "cron": {"enabled": false},
        "update": {"checkOnStart": false},
        // By default the log lies outside the copy, and a provider's error may quote the text sent.
        "logging": {"file": copy.home().join("openclaw.log").to_string_lossy()},
    });
    put(&mut config, agent.search_sections()[0], search);
    put(&mut config, "tools.fs.workspaceOnly", true.into());
    if agent.has_old_settings {
        entry["id"] = agent.id.clone().into();
        config["agents"]["list"] = json!([entry]);
    } else {
        config["agents"]["entries"] = json!({&agent.id: entry});
        put(&mut config, "models.catalogRefresh.enabled", false.into());
    }
    if at(&config, "agents.defaults.memorySearch.provider") == "local" {
        let models = host::user_home().join(".node-llama-cpp").join("models");
        let mut local = json!({"modelCacheDir": models.to_string_lossy()});
        merge(&mut local, &agent.written_search()["local"], false);
        put(&mut config, "agents.defaults.memorySearch.local", local);
    }
    Ok(config)
}

pub fn set_environment(copy: &StateCopy, command: &mut Command) {
    let mut variables = copy.agent.config.variables();
    variables.retain(|name, _| {
        let is_a_place = name.starts_with("OPENCLAW_") || name.starts_with("XDG_");
        !is_a_place || name == "OPENCLAW_PROXY_URL"
    });
    let path = command.get_envs().find(|own| own.0 == "PATH").and_then(|own| own.1.map(Into::into));
    let path: Option<std::ffi::OsString> = path;
    command.env_clear().envs(&variables).envs(path.map(|path| ("PATH", path)));
    command.envs(loopback_without_proxy()).envs(&copy.variables);
    command.envs(["HOME", "USERPROFILE"].map(|name| (name, copy.home())));
    command.env("OPENCLAW_STATE_DIR", copy.state());
    let switches =
        ["NO_AUTO_UPDATE", "NO_RESPAWN", "SKIP_CHANNELS", "SKIP_CRON", "DISABLE_BONJOUR"];
    command.envs(switches.map(|name| (format!("OPENCLAW_{name}"), "1")));
    // OpenClaw starts seconds sooner with its compiled code kept, which holds nothing of the owner's.
    let compiled = std::env::temp_dir().join("node-compile-cache");
    command.env(
        "NODE_COMPILE_CACHE",
        variables.get("NODE_COMPILE_CACHE").map_or(compiled, Into::into),
    );

    let Some(mut hosts) = copy.provider.connects_to.clone() else { return };
    let proxies =
        variables.iter().filter(|(name, _)| PROXY_VARIABLES.contains(&&*name.to_lowercase()));
    if hosts.is_empty() {
        // A proxy on this machine would lead past the fence.
        proxies.for_each(|(name, _)| _ = command.env_remove(name));
    } else {
        hosts.extend(
            proxies.filter_map(|(_, url)| Some(url::Url::parse(url).ok()?.host_str()?.into())),
        );
    }
    let fence = Value::from(copy.scripts.join("fence.cjs").to_string_lossy());
    let own = variables.get("NODE_OPTIONS").map_or("", String::as_str);
    command
        .env("NODE_OPTIONS", format!("{own} --require {fence}"))
        .env("OPENCLAW_BENCH_HOSTS", hosts.join(","));
}
