//! The OpenClaw on this machine, in and beside whose folders the other systems live too.

pub mod config;
pub mod install;
pub mod notes;
mod shell;

use std::path::PathBuf;

use crate::storage::home::path_from_env;
pub use shell::{quote, split};

pub fn user_home() -> PathBuf {
    path_from_env("HOME")
        .or_else(|| path_from_env("USERPROFILE"))
        .or_else(dirs::home_dir)
        .unwrap_or_default()
}

pub fn expand_tilde(path: PathBuf) -> PathBuf {
    path.strip_prefix("~").map(|rest| user_home().join(rest)).unwrap_or(path)
}

fn setting(name: &str) -> Option<PathBuf> {
    path_from_env(name).map(expand_tilde)
}

/// What OpenClaw takes `~` for.
pub fn home() -> PathBuf {
    setting("OPENCLAW_HOME").unwrap_or_else(user_home)
}

pub fn state_dir() -> PathBuf {
    if let Some(folder) = setting("OPENCLAW_STATE_DIR") {
        return folder;
    }
    let home = home();
    let profile = std::env::var("OPENCLAW_PROFILE").unwrap_or_default();
    if !profile.is_empty() && !profile.eq_ignore_ascii_case("default") {
        return home.join(format!(".openclaw-{profile}"));
    }
    home.join(".openclaw")
}

pub fn config_file() -> PathBuf {
    setting("OPENCLAW_CONFIG_PATH").unwrap_or_else(|| config_file_in(&state_dir()))
}

pub fn config_file_in(state: &std::path::Path) -> PathBuf {
    state.join("openclaw.json")
}

pub fn workspace() -> PathBuf {
    setting("OPENCLAW_WORKSPACE_DIR").unwrap_or_else(|| state_dir().join("workspace"))
}
