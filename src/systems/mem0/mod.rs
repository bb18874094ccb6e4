//! Mem0, wherever it runs: as a Python library, as OpenClaw's plugin, or as a server.

mod embedder;
mod library;
mod plugin;
mod server;

use std::path::Path;
use std::process::Command;
use std::rc::Rc;

use anyhow::Result;

use crate::exit;
use crate::host::config::Config;
use crate::resources::Resources;
use crate::storage::sqlite;
use crate::store::{Flag, Options, Store, System};

pub const SYSTEM: System = System {
    title: "Mem0",
    flags: &[
        Flag::new("agent", "ID", "Mem0: the agent"),
        Flag::new("url", "URL", "Mem0: the server [the key is MEM0_API_KEY]"),
        Flag::new("user", "ID", "Mem0: whose memories"),
        Flag::new(CONFIG, "FILE", "Mem0: the Python library's configuration, as JSON"),
    ],
    recognises: |connection| {
        sqlite::has_columns(connection, "vectors", &["id", "vector", "payload"])
    },
    layout: Some("Mem0's `vectors`"),
    recognises_path: library::is_store,
    memory_plugin: Some(plugin::ID),
    ..System::new("mem0", locate)
};

const CONFIG: &str = "mem0-config";

fn locate(
    options: &Options,
    db: Option<&Path>,
    resources: &Rc<Resources>,
) -> Result<Box<dyn Store>> {
    if let Some(address) = options.flag("url") {
        if options.flag(CONFIG).is_some() {
            return Err(exit::usage(format!(
                "a server has its own settings; leave out --{CONFIG}"
            )));
        }
        return server::connect(address, options, resources);
    }
    if options.flag(CONFIG).is_none() && !db.is_some_and(Path::is_dir) {
        let config = Config::read()?;
        if db.is_some() || plugin::is_configured(&config) {
            return Ok(Box::new(plugin::start(&config, db, options, resources)?));
        }
    }
    Ok(Box::new(library::start(db, options, resources)?))
}

/// Mem0 then reports nothing to its makers, and keeps its own files in `folder`.
fn confine(command: &mut Command, folder: &Path) {
    command.env("MEM0_TELEMETRY", "false").env("MEM0_DIR", folder.join("mem0-home"));
    // Its HTTP clients would send even a loopback request to a proxy.
    let listed = std::env::var("no_proxy").or_else(|_| std::env::var("NO_PROXY"));
    let direct = match listed.unwrap_or_default().as_str() {
        "*" => "*".to_owned(),
        listed => format!("localhost,127.0.0.1,::1,{listed}"),
    };
    command.env("no_proxy", &direct).env("NO_PROXY", &direct);
}
