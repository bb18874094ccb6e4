//! Finds the user's token, in the order that `gh` does.

use std::process::{Command, Stdio};

use anyhow::{Context, Result};
use url::Url;

use crate::http::Secret;

pub fn find(api: &Url) -> Result<Secret> {
    for variable in ["GH_TOKEN", "GITHUB_TOKEN"] {
        if let Some(token) = Secret::from_env(variable)? {
            return Ok(token);
        }
    }
    // Asking for this forge's token by name keeps github.com's from going to another one.
    let host = api.authority().trim_start_matches("api.");
    let output = Command::new("gh")
        .args(["auth", "token", "--hostname", host])
        .stdin(Stdio::null())
        .output();
    let printed = output
        .ok()
        .filter(|output| output.status.success())
        .map(|output| output.stdout)
        .unwrap_or_default();
    Secret::new(&String::from_utf8_lossy(&printed), "`gh auth token`")?.context(
        "no GitHub token was found; run `gh auth login`, or set GH_TOKEN to a classic token with \
         the public_repo scope",
    )
}
