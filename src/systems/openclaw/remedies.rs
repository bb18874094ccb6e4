//! What mends each error and finding in OpenClaw. Only settings that the installed version has are named.

use std::path::Path;
use std::rc::Rc;

use crate::systems::host;
use crate::systems::runner::Remedies;

/// How to call OpenClaw on this state folder. A plain `openclaw` would reindex the default profile's notes instead.
pub fn command_for(state: &Path) -> String {
    let name =
        state.strip_prefix(host::user_home()).ok().and_then(Path::to_str).unwrap_or_default();
    match name.strip_prefix(".openclaw-").filter(|profile| !profile.contains(['/', '\\'])) {
        Some(profile) => format!("openclaw --profile {}", shell_words::quote(profile)),
        None if [".openclaw", ".clawdbot"].contains(&name) => "openclaw".to_owned(),
        None => {
            format!("OPENCLAW_STATE_DIR={} openclaw", shell_words::quote(&state.to_string_lossy()))
        }
    }
}

/// `is_current` tells versions with the in-process search from the older ones, whose settings lie elsewhere.
pub fn for_install(state: &Path, agent: Option<&str>, is_current: bool) -> Remedies {
    let openclaw = command_for(state);
    let agent = agent
        .filter(|&agent| agent != super::DEFAULT_AGENT)
        .map(|agent| format!(" --agent {}", shell_words::quote(agent)));
    let agent = agent.unwrap_or_default();
    let settings = if is_current { "memory.search" } else { "agents.defaults.memorySearch" };
    Rc::new(move |code| {
        Some(match code {
            "index-missing" | "index-stale" => format!("run `{openclaw} memory index{agent}`"),
            "index-mismatch" => format!("run `{openclaw} memory index --force{agent}`"),
            "credentials" => format!(
                "check it with `{openclaw} memory status --deep{agent}`. To measure keyword search alone, set {settings}.provider to \"none\" and reindex"
            ),
            "embedder-missing" => format!("install the plugin for {settings}.provider, and check with `{openclaw} memory status --deep{agent}`"),
            "provider-unreachable" => {
                format!("start it or correct {settings} in openclaw.json, and check with `{openclaw} memory status --deep{agent}`")
            }
            "memory-disabled" => format!("run `{openclaw} config set {settings}.enabled true`"),
            "unknown-agent" => format!("name one with --agent; `{openclaw} agents list` shows them"),
            "bad-config" => format!("run `{openclaw} doctor`"),
            "unsupported-version" => format!("check that `{openclaw} memory status` runs, on the Node version that OpenClaw asks for"),

            "recency-decay" if is_current => "This version has no setting for decay. It spares files with no date in their name, \
                so move what should last from memory/YYYY-MM-DD.md to MEMORY.md or to a file such as memory/incidents.md."
                .to_owned(),
            "recency-decay" => format!("Run `{openclaw} config set {settings}.query.hybrid.temporalDecay.enabled false`."),
            "score-threshold" => format!("Lower it, as in `{openclaw} config set {settings}.query.minScore 0.2`, and run again."),
            "answers-nonsense" => format!(
                "Raise {settings}.query.minScore a little. Keyword hits are returned regardless, so tell the agent that a result may be unrelated."
            ),
            "missing-vectors" => format!("Check the provider, then run `{openclaw} memory index --force{agent}`."),
            "missing-from-index" => format!("Run `{openclaw} memory index{agent}`."),
            "benchmark-text-indexed" => format!("Move those files out of the workspace's memory, then run `{openclaw} memory index{agent}`."),
            _ => return None,
        })
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_remedy_addresses_the_profile_and_agent_that_were_measured() {
        let remedy = |state: &Path| for_install(state, Some("ops"), true)("index-stale").unwrap();
        let home = host::user_home();
        assert_eq!(remedy(&home.join(".openclaw")), "run `openclaw memory index --agent ops`");
        assert_eq!(
            remedy(&home.join(".openclaw-work")),
            "run `openclaw --profile work memory index --agent ops`"
        );
        assert_eq!(
            remedy(Path::new("/a b")),
            "run `OPENCLAW_STATE_DIR='/a b' openclaw memory index --agent ops`"
        );
    }
}
