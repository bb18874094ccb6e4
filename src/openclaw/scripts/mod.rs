//! The files of the Node runner, its entry point first.

use crate::runner::SERVE_SCRIPT;

pub const ALL: &[(&str, &str)] = &[
    ("openclaw/scripts/runner.mjs", include_str!("runner.mjs")),
    ("openclaw/scripts/arms.mjs", include_str!("arms.mjs")),
    ("openclaw/scripts/aside.mjs", include_str!("aside.mjs")),
    ("openclaw/scripts/keys.mjs", include_str!("keys.mjs")),
    ("openclaw/scripts/diversity.mjs", include_str!("diversity.mjs")),
    ("openclaw/scripts/mirror.mjs", include_str!("mirror.mjs")),
    ("openclaw/scripts/settings.mjs", include_str!("settings.mjs")),
    ("openclaw/scripts/vectors.mjs", include_str!("vectors.mjs")),
    ("openclaw/scripts/cli-notes.mjs", include_str!("cli-notes.mjs")),
    ("openclaw/scripts/cli-route.mjs", include_str!("cli-route.mjs")),
    ("openclaw/scripts/cli-sandbox.mjs", include_str!("cli-sandbox.mjs")),
    ("openclaw/scripts/cli-settings.mjs", include_str!("cli-settings.mjs")),
    ("openclaw/scripts/config.mjs", include_str!("config.mjs")),
    ("openclaw/scripts/environment.mjs", include_str!("environment.mjs")),
    ("openclaw/scripts/index-copy.mjs", include_str!("index-copy.mjs")),
    ("openclaw/scripts/install.mjs", include_str!("install.mjs")),
    ("openclaw/scripts/manager.mjs", include_str!("manager.mjs")),
    ("openclaw/scripts/memory-index.mjs", include_str!("memory-index.mjs")),
    ("openclaw/scripts/planted-notes.mjs", include_str!("planted-notes.mjs")),
    ("openclaw/scripts/plugin-route.mjs", include_str!("plugin-route.mjs")),
    ("openclaw/scripts/provider.mjs", include_str!("provider.mjs")),
    ("openclaw/scripts/scratch-store.mjs", include_str!("scratch-store.mjs")),
    ("openclaw/scripts/sdk-route.mjs", include_str!("sdk-route.mjs")),
    ("openclaw/scripts/sdk.mjs", include_str!("sdk.mjs")),
    ("openclaw/scripts/searcher.mjs", include_str!("searcher.mjs")),
    ("openclaw/scripts/secrets.mjs", include_str!("secrets.mjs")),
    SERVE_SCRIPT,
];
