//! The files of the Node runner, its entry point first.

use crate::target::runner::SERVE_SCRIPT;

pub const ALL: &[(&str, &str)] = &[
    ("memrok/runner.mjs", include_str!("runner.mjs")),
    ("memrok/expose-injector.mjs", include_str!("expose-injector.mjs")),
    ("memrok/planting.mjs", include_str!("planting.mjs")),
    ("memrok/plugin.mjs", include_str!("plugin.mjs")),
    SERVE_SCRIPT,
];
