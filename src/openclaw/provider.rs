//! The embedding provider: where texts go, and the key that the private copy needs for it.

use anyhow::Result;
use serde_json::{Value, json};
use url::Url;

use super::Agent;
use super::agent::MAIN;
use super::failure::Failure;
use super::script::{self, Script};
use crate::http;
use crate::storage::scratch::Scratch;
use crate::storage::sqlite::{self, Reader};

/// The providers known to honour a base URL, with the host that each uses without one.
const DEFAULT_HOSTS: [(&str, &str); 8] = [
    ("openai", "api.openai.com"),
    ("openai-compatible", ""),
    ("gemini", "generativelanguage.googleapis.com"),
    ("voyage", "api.voyageai.com"),
    ("mistral", "api.mistral.ai"),
    ("deepinfra", "api.deepinfra.com"),
    ("ollama", "localhost"),
    ("lmstudio", "localhost"),
];

#[derive(Clone)]
pub struct Provider {
    /// `none` where OpenClaw searches by keywords alone.
    pub name: String,
    /// Whether that is only for want of a provider or a key, as on a default install.
    pub is_lacking: bool,
    /// Where texts go, unless they stay on this machine: a host, or failing that the provider's name.
    pub remote_host: Option<String>,
    /// The hosts that it connects to beyond this machine. None if they are not known.
    pub(super) connects_to: Option<Vec<String>>,
    /// The key from an auth profile, where the search settings have none: a text or a reference.
    pub(super) profile_key: Option<Value>,
}

/// The id under which OpenClaw files a provider's key, entry and plugin.
pub(super) fn vendor(name: &str) -> &str {
    if name == "gemini" { "google" } else { name }
}

impl Provider {
    /// `has_vectors` says whether the index was built with a provider.
    pub fn of(agent: &Agent, has_vectors: bool) -> Self {
        let settings = agent.search_settings();
        let named = settings.at("provider").as_str().map(|name| name.trim().to_lowercase());
        let named = named.filter(|name| !["", "auto"].contains(&name.as_str()));
        let name = named.as_deref().unwrap_or("openai");
        let entry = agent.substituted(&agent.at("models.providers")[vendor(name)]);
        let has_own_key = !settings.at("remote.apiKey").is_null();
        let profile_key = (!has_own_key).then(|| agent.profile_key(vendor(name))).flatten();
        let has_key = has_own_key
            || profile_key.is_some()
            || !entry["apiKey"].is_null()
            || agent.config.variables().contains_key("OPENAI_API_KEY");
        // Older releases do not fall back on keywords: their search fails, and so must ours.
        let is_lacking = named.is_none() && !has_key && !has_vectors && !agent.has_old_settings;
        let name = if is_lacking { "none" } else { name };

        let usual = DEFAULT_HOSTS.iter().find(|known| known.0 == name).map(|known| known.1);
        let api = entry["api"].as_str().unwrap_or_default();
        let honours_url = usual.is_some() || api.starts_with("openai") || api.starts_with("ollama");
        let url = (settings.at("remote.baseUrl").as_str().or(entry["baseUrl"].as_str()).or(usual))
            .filter(|_| honours_url)
            .map(|url| if url.contains("://") { url.to_owned() } else { format!("http://{url}") })
            .and_then(|url| Url::parse(url.trim()).ok());
        let is_passed_on = settings.at("model").as_str().is_some_and(http::is_cloud_model);
        let (remote_host, connects_to) = match url {
            _ if name == "none" => (None, Some(Vec::new())),
            // It may download its model.
            _ if name == "local" => (None, None),
            Some(url) if http::is_loopback(&url) => {
                (is_passed_on.then(|| "ollama.com".to_owned()), Some(Vec::new()))
            }
            Some(url) => {
                let host = url.host_str().unwrap_or(name).to_owned();
                (Some(host.clone()), Some(vec![host.replace(['[', ']'], "")]))
            }
            None => (Some(name.to_owned()), None),
        };
        Self { name: name.to_owned(), is_lacking, remote_host, connects_to, profile_key }
    }

    pub fn embeds(&self) -> bool {
        self.name != "none"
    }
}

impl Agent {
    /// The provider's auth profiles in the order in which OpenClaw prefers them. They are read
    /// straight from its databases, since its own code may refresh a login.
    pub fn auth_profiles(&self, provider: &str) -> Vec<Value> {
        const OWN: &str = "SELECT store_json FROM auth_profile_store";
        const SHARED: &str =
            "SELECT value_json FROM config_machine_state WHERE state_key = 'authProfiles.store'";
        let main = Self { id: MAIN.to_owned(), ..self.clone() };
        let state = self.state().join("state").join("openclaw.sqlite");
        let mut profiles = Vec::new();
        for (file, sql) in [(self.database(), OWN), (state, SHARED), (main.database(), OWN)] {
            let store =
                Reader::strict(&file).and_then(|reader| sqlite::value::<String>(&reader, sql));
            let store: Value = serde_json::from_str(&store.unwrap_or_default()).unwrap_or_default();
            profiles.extend(store["profiles"].as_object().cloned().unwrap_or_default());
        }
        profiles.retain(|(_, profile)| profile["provider"] == provider);
        let order = self.at("auth.order")[provider].as_array().cloned().unwrap_or_default();
        profiles
            .sort_by_key(|(id, _)| order.iter().position(|own| own == id).unwrap_or(usize::MAX));
        profiles.into_iter().map(|profile| profile.1).collect()
    }

    fn profile_key(&self, provider: &str) -> Option<Value> {
        self.auth_profiles(provider).into_iter().find_map(|profile| {
            ["keyRef", "key", "tokenRef", "token"]
                .iter()
                .find_map(|field| profile.get(field).cloned())
        })
    }

    /// The text of a secret that is written out, or named by `${NAME}` or a reference.
    pub fn secret(&self, written: &Value) -> Result<String> {
        let resolved = match written["source"].as_str() {
            None => self.substituted(written),
            Some("env") => {
                json!(written["id"].as_str().and_then(|name| self.config.variables().remove(name)))
            }
            Some(_) => {
                let folder = Scratch::new(&self.resources.home)?;
                let file = script::unpack(folder.path())?.join("secret.mjs");
                let mut node = self.real_node();
                node.envs(self.config.variables());
                let config = json!({"secrets": self.substituted(self.at("secrets"))});
                let request = json!({"op": "resolve", "config": config, "reference": written});
                Script::start(self, node, &file)?.ask(&request).unwrap_or_default()["value"].take()
            }
        };
        let text = resolved.as_str().filter(|text| !text.starts_with("${"));
        Ok(text.ok_or_else(|| self.advice().explain(Failure::Credentials))?.to_owned())
    }
}
