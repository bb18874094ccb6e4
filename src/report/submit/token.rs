//! Finds the user's token for a forge. GitHub's never goes to another one.

use std::process::{Command, Stdio};

use anyhow::{Context, Result};
use url::Url;

use super::names::{is_github, web_host};
use crate::http::Secret;

/// The variables that `gh` reads, in its order. Like `gh`, we send them only to GitHub's hosts.
const FOR_GITHUB: [&str; 2] = ["GH_TOKEN", "GITHUB_TOKEN"];
const FOR_OTHERS: &str = "OPENCLAW_BENCH_FORGE_TOKEN";

fn variables(api: &Url) -> &'static [&'static str] {
    if is_github(api) { &FOR_GITHUB } else { &[FOR_OTHERS] }
}

pub fn find(api: &Url) -> Result<Secret> {
    for variable in variables(api) {
        if let Some(token) = Secret::from_env(variable)? {
            return Ok(token);
        }
    }
    let mut gh = Command::new("gh");
    gh.args(["auth", "token", "--hostname", api.authority().trim_start_matches("api.")]);
    // Some releases of `gh` print those variables' token whatever the host.
    FOR_GITHUB.iter().for_each(|variable| _ = gh.env_remove(variable));
    let output = gh.stdin(Stdio::null()).output().ok().filter(|output| output.status.success());
    let printed = output.map(|output| output.stdout).unwrap_or_default();
    Secret::new(&String::from_utf8_lossy(&printed), "`gh auth token`")?.with_context(|| {
        match is_github(api) {
            true => "no GitHub token was found; run `gh auth login`, or set GH_TOKEN to a classic \
                     token with the public_repo scope"
                .to_owned(),
            false => format!(
                "no token for {} was found; set {FOR_OTHERS}. GH_TOKEN and GITHUB_TOKEN go only to GitHub",
                web_host(api)
            ),
        }
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn githubs_variables_are_read_only_for_its_own_hosts() {
        let reads_githubs = |api: &str| variables(&api.parse().unwrap()) == FOR_GITHUB;
        assert!(
            ["https://api.github.com", "https://api.acme.ghe.com"].into_iter().all(reads_githubs)
        );
        let others =
            ["https://api.github.com.example", "https://notgithub.com", "http://127.0.0.1:3000"];
        assert!(!others.into_iter().any(reads_githubs));
    }
}
