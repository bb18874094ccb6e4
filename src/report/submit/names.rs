//! Accounts and repositories, as a forge describes them.

use anyhow::{Context, Result};
use serde::Deserialize;
use serde_json::Value;
use url::Url;

pub struct Account {
    pub login: String,
    /// The forge's no-reply address, and never the one in the user's git configuration.
    pub email: String,
}

impl Account {
    /// The no-reply address has the form that GitHub and GitHub Enterprise Server use.
    pub fn new(login: &str, id: &str, api: &Url) -> Self {
        Self {
            login: login.to_owned(),
            email: format!("{id}+{login}@users.noreply.{}", web_host(api)),
        }
    }
}

pub fn web_host(api: &Url) -> &str {
    api.host_str().unwrap_or_default().trim_start_matches("api.")
}

pub fn is_github(api: &Url) -> bool {
    web_host(api) == "github.com" || web_host(api).ends_with(".ghe.com")
}

#[derive(Clone, Deserialize)]
pub struct Repository {
    pub full_name: String,
    pub default_branch: String,
    pub clone_url: String,
}

/// What a forge returns is shown and put in addresses, so it must be a plain name.
pub fn is_name(text: &str) -> bool {
    (1..=100).contains(&text.len())
        && !text.trim_matches('.').is_empty()
        && text.chars().all(|c| c.is_ascii_alphanumeric() || "._-".contains(c))
}

pub fn is_full_name(text: &str) -> bool {
    text.split_once('/').is_some_and(|(owner, name)| is_name(owner) && is_name(name))
}

impl Repository {
    pub fn from(value: &Value) -> Result<Self> {
        let is_plain = |found: &Self| {
            is_full_name(&found.full_name)
                && git2::Reference::is_valid_name(&found.reference().replace('\0', " "))
        };
        Self::deserialize(value)
            .ok()
            .filter(is_plain)
            .context("the forge's answer does not describe a repository; check --api-url")
    }

    pub fn owner(&self) -> &str {
        self.full_name.split('/').next().unwrap_or_default()
    }

    pub fn reference(&self) -> String {
        format!("refs/heads/{}", self.default_branch)
    }
}
