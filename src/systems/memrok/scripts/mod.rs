//! The files of the Node runner, its entry point first.

use crate::systems::runner::SERVE_SCRIPT;

pub const ALL: &[(&str, &str)] = &[
    ("memrok/scripts/runner.mjs", include_str!("runner.mjs")),
    ("memrok/scripts/expose-injector.mjs", include_str!("expose-injector.mjs")),
    ("memrok/scripts/planting.mjs", include_str!("planting.mjs")),
    ("memrok/scripts/plugin.mjs", include_str!("plugin.mjs")),
    SERVE_SCRIPT,
];
