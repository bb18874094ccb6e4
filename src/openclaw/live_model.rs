//! The owner's own chat model in the private copy: where it is served, and the key and plugin that it
//! needs there. The copy never gets a refresh token, so it cannot spoil the owner's login.

use std::path::PathBuf;

use anyhow::Result;
use jiff::{SignedDuration, Timestamp};
use serde_json::{Value, json};
use url::Url;

use super::agent_model::FORWARDERS;
use super::plugins::{manifest, names_in};
use super::{Agent, StateCopy, recorder};
use crate::host::config::{at, merge, put};
use crate::text::format;
use crate::{exit, http};

/// A login must outlast the drill.
const LOGIN_MARGIN: SignedDuration = SignedDuration::from_mins(20);

pub struct LiveModel {
    /// `provider/id`.
    pub name: String,
    provider: String,
    url: Url,
    /// Whether the server at `url` is known to send requests elsewhere.
    is_passed_on: bool,
    /// The id and folder of the plugin that serves the provider, if one does.
    plugin: Option<(String, PathBuf)>,
    /// From an auth profile: a text or a reference.
    key: Option<Value>,
}

fn refusal(why: String) -> anyhow::Error {
    exit::refused(format!("{why}. Nothing was sent"))
}

/// The address in the configuration, or else the one that the provider's plugin declares.
fn address(agent: &Agent, plugin: &Value) -> Option<Url> {
    let provider = agent.model().0;
    let written = [
        &agent.declared_model()["baseUrl"],
        &agent.at("models.providers")[provider]["baseUrl"],
        &plugin["modelCatalog"]["providers"][provider]["baseUrl"],
    ];
    let written = written.into_iter().find(|url| url.is_string()).map(|url| agent.substituted(url));
    let only_host =
        plugin["providerEndpoints"][0]["hosts"].as_array().and_then(|hosts| match &hosts[..] {
            [host] if plugin["id"] == provider => Some(format!("https://{}", host.as_str()?)),
            _ => None,
        });
    let url = written.and_then(|url| url.as_str().map(str::to_owned)).or(only_host)?;
    Url::parse(url.trim()).ok().filter(Url::has_host)
}

/// The first profile that works without being refreshed. None where the key is kept in no profile.
fn usable_key(
    profiles: &[Value],
    takes_login: bool,
    now: Timestamp,
) -> Result<Option<Value>, &'static str> {
    let key = |profile: &Value| {
        let is_login = profile["type"] == "oauth";
        let lasts = |end: i64| end > (now + LOGIN_MARGIN).as_millisecond();
        if is_login && !takes_login {
            return Err(
                "is a subscription login, which the private copy cannot use without refreshing it",
            );
        }
        if !profile["expires"].as_i64().map_or(!is_login, lasts) {
            return Err(
                "has run out or is about to, and a refresh in the private copy would log your agent out. \
                 Run the drill again once your agent has renewed it",
            );
        }
        let fields = ["keyRef", "key", "tokenRef", "token", "access"];
        fields
            .iter()
            .find_map(|field| profile.get(field).cloned())
            .ok_or("is kept outside OpenClaw, and cannot be copied")
    };
    let keys: Vec<_> = profiles.iter().map(key).collect();
    keys.iter().find(|key| key.is_ok()).or(keys.first()).cloned().transpose()
}

impl LiveModel {
    /// Refuses a model that cannot be run safely in a copy. Nothing is sent.
    pub fn of(agent: &Agent) -> Result<Self> {
        let ((provider, id), advice) = (agent.model(), agent.advice());
        if let Some(harness) = agent.other_harness() {
            return Err(refusal(format!(
                "the agent runs on {harness}, whose own tools and login cannot be fenced into a private copy"
            )));
        }
        if provider.is_empty() {
            let command = advice.command("models set PROVIDER/MODEL");
            return Err(refusal(format!(
                "the configuration does not name the agent's model in full; name it with {command}"
            )));
        }
        let (name, entry) = (format!("{provider}/{id}"), &agent.at("models.providers")[provider]);
        let bundled = names_in(&agent.install.package.join("dist").join("extensions"));
        let plugin = (agent.installed_plugins().into_iter().map(|plugin| plugin.1).chain(bundled))
            .map(|folder| (manifest(&folder), folder))
            .find(|(manifest, _)| {
                manifest["providers"].as_array().is_some_and(|own| own.contains(&provider.into()))
            });
        let url = address(agent, plugin.as_ref().map_or(&Value::Null, |plugin| &plugin.0));
        let Some(url) = url.filter(|_| at(entry, "request.proxy").is_null()) else {
            return Err(refusal(format!(
                "models.providers.{provider} gives no baseUrl or names a proxy, so we cannot say where your notes would go"
            )));
        };
        // Other vendors serve a subscription from another address, or trade its token for a new one.
        let takes_login = provider == "anthropic" || !entry["baseUrl"].is_null();
        let key = match usable_key(&agent.auth_profiles(provider), takes_login, Timestamp::now()) {
            _ if entry["auth"] == "api-key" && !entry["apiKey"].is_null() => Ok(None),
            _ if entry["auth"] == "aws-sdk" => {
                Err("is kept outside OpenClaw, and cannot be copied")
            }
            key => key,
        };
        let key = key.map_err(|why| refusal(format!("the login for {provider} {why}")))?;
        let is_passed_on =
            http::is_cloud_model(id) || FORWARDERS.iter().any(|word| provider.contains(word));
        let plugin = plugin.map(|(manifest, folder)| {
            (manifest["id"].as_str().unwrap_or_default().to_owned(), folder)
        });
        Ok(Self { name, provider: provider.to_owned(), url, is_passed_on, plugin, key })
    }

    pub fn is_remote(&self) -> bool {
        self.is_passed_on || !http::is_loopback(&self.url)
    }

    /// As the owner is told it.
    pub fn place(&self) -> String {
        let onward = if self.is_passed_on { ", which passes requests on" } else { "" };
        format::printable(&format!("{}{onward}", http::origin(&self.url)))
    }

    /// Makes this the copy's chat model, with no fallback. The recorder stays on offer.
    pub(super) fn install(&self, copy: &mut StateCopy) -> Result<()> {
        let agent = copy.agent.clone();
        let mut entry = json!({});
        merge(&mut entry, &agent.at("models.providers")[&self.provider], false);
        // The copy starts no server of the owner's.
        entry.as_object_mut().map(|fields| fields.shift_remove("localService"));
        if let Some(key) = &self.key {
            entry.as_object_mut().map(|fields| fields.shift_remove("auth"));
            entry["apiKey"] = key.clone();
        }
        copy.pass_secrets(&mut entry)?;

        let mut options = json!({"agentRuntime": {"id": "openclaw"}});
        for scope in [agent.at("agents.defaults"), agent.entry()] {
            merge(&mut options, &scope["models"][&self.name], false);
        }
        let models =
            json!({&self.name: options, format!("{}/{}", recorder::PROVIDER, recorder::MODEL): {}});
        let mut config = copy.config().clone();
        merge(
            &mut config,
            &json!({"agents": {"defaults": {"model": self.name, "models": models}}}),
            false,
        );
        if entry != json!({}) {
            merge(&mut config, &json!({"models": {"providers": {&self.provider: entry}}}), false);
        }
        // The copy has filed the policy for this model under the recorder's name.
        let own_entry = if agent.has_old_settings {
            "agents.list.0".to_owned()
        } else {
            format!("agents.entries.{}", agent.id)
        };
        for key in ["tools.byProvider".to_owned(), format!("{own_entry}.tools.byProvider")] {
            if let Some(policy) = at(&config, &key).get(recorder::PROVIDER) {
                let both = json!({recorder::PROVIDER: policy, &self.provider: policy});
                put(&mut config, &key, both);
            }
        }
        copy.configure(&config)?;
        if let Some((id, folder)) = &self.plugin {
            let is_bundled = folder.starts_with(&agent.install.package);
            copy.add_plugin(id, (!is_bundled).then_some(folder), &json!({}))?;
        }
        let host = self.url.host_str().filter(|_| !http::is_loopback(&self.url));
        copy.provider
            .connects_to
            .iter_mut()
            .for_each(|hosts| hosts.extend(host.map(|host| host.replace(['[', ']'], ""))));
        Ok(())
    }
}

impl StateCopy {
    pub(super) fn add_plugin(
        &mut self,
        id: &str,
        folder: Option<&PathBuf>,
        entry: &Value,
    ) -> Result<()> {
        let mut plugins = self.config()["plugins"].clone();
        let is_new = plugins["entries"][id].is_null();
        let paths = Vec::from_iter(folder.map(|folder| folder.to_string_lossy()));
        if is_new {
            merge(
                &mut plugins,
                &json!({"allow": [id], "load": {"paths": paths}, "entries": {id: {"enabled": true}}}),
                true,
            );
        }
        merge(&mut plugins["entries"][id], entry, false);
        self.plugins_off.retain(|off| off != id);
        self.configure(&json!({"plugins": plugins}))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_login_gives_only_its_access_token_and_only_while_that_lasts() {
        let now = Timestamp::UNIX_EPOCH;
        let login = |minutes: i64| json!({"type": "oauth", "access": "A", "refresh": "R", "expires": minutes * 60_000});
        let key = json!({"type": "api_key", "key": "K"});
        assert_eq!(usable_key(&[login(21)], true, now), Ok(Some("A".into())));
        assert!(usable_key(&[login(19)], true, now).unwrap_err().contains("has run out"));
        assert!(usable_key(&[login(21)], false, now).unwrap_err().contains("subscription"));
        assert_eq!(usable_key(&[login(19), key], true, now), Ok(Some("K".into())));
        assert_eq!(usable_key(&[], true, now), Ok(None));
    }
}
