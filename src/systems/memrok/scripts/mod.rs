//! The files of the Node runner, its entry point first.

use crate::runner::SERVE_SCRIPT;

pub const ALL: &[(&str, &str)] = &[
    ("systems/memrok/scripts/runner.mjs", include_str!("runner.mjs")),
    ("systems/memrok/scripts/expose-injector.mjs", include_str!("expose-injector.mjs")),
    ("systems/memrok/scripts/planting.mjs", include_str!("planting.mjs")),
    ("systems/memrok/scripts/plugin.mjs", include_str!("plugin.mjs")),
    SERVE_SCRIPT,
];
