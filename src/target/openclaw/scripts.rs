//! The files of the Node runner, its entry point first.

use crate::target::runner::SERVE_SCRIPT;

pub const ALL: &[(&str, &str)] = &[
    ("openclaw/runner.mjs", include_str!("runner.mjs")),
    ("openclaw/cli-notes.mjs", include_str!("cli-notes.mjs")),
    ("openclaw/cli-route.mjs", include_str!("cli-route.mjs")),
    ("openclaw/cli-sandbox.mjs", include_str!("cli-sandbox.mjs")),
    ("openclaw/cli-settings.mjs", include_str!("cli-settings.mjs")),
    ("openclaw/config.mjs", include_str!("config.mjs")),
    ("openclaw/environment.mjs", include_str!("environment.mjs")),
    ("openclaw/index-copy.mjs", include_str!("index-copy.mjs")),
    ("openclaw/install.mjs", include_str!("install.mjs")),
    ("openclaw/manager.mjs", include_str!("manager.mjs")),
    ("openclaw/memory-index.mjs", include_str!("memory-index.mjs")),
    ("openclaw/planted-notes.mjs", include_str!("planted-notes.mjs")),
    ("openclaw/provider.mjs", include_str!("provider.mjs")),
    ("openclaw/scratch-store.mjs", include_str!("scratch-store.mjs")),
    ("openclaw/sdk-route.mjs", include_str!("sdk-route.mjs")),
    ("openclaw/sdk.mjs", include_str!("sdk.mjs")),
    ("openclaw/searcher.mjs", include_str!("searcher.mjs")),
    ("openclaw/secrets.mjs", include_str!("secrets.mjs")),
    SERVE_SCRIPT,
];
