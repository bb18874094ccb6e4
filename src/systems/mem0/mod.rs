//! Mem0, wherever it runs: as a Python library, as OpenClaw's plugin, or as a server.

mod embedder;
mod library;
mod plugin;
mod server;

use std::path::Path;
use std::process::Command;
use std::rc::Rc;

use anyhow::Result;
use include_dir::{Dir, include_dir};
use rusqlite::Connection;

use crate::exit;
use crate::host::config::Config;
use crate::resources::Resources;
use crate::storage::sqlite;
use crate::store::{Options, Store};
pub use library::is_store as is_library_store;
pub use plugin::ID as PLUGIN;

pub const NAME: &str = "mem0";
static SCRIPTS: Dir<'_> = include_dir!("$CARGO_MANIFEST_DIR/src/systems/mem0/scripts");

/// The SQLite store of OpenClaw's plugin.
pub fn recognises(connection: &Connection) -> bool {
    sqlite::has_columns(connection, "vectors", &["id", "vector", "payload"])
}

pub fn locate(
    options: &Options,
    db: Option<&Path>,
    resources: &Rc<Resources>,
) -> Result<Box<dyn Store>> {
    if let Some(address) = &options.url {
        if options.mem0_config.is_some() {
            return Err(exit::usage("a server has its own settings; leave out --mem0-config"));
        }
        return server::connect(address, options, resources);
    }
    if options.mem0_config.is_none() && !db.is_some_and(Path::is_dir) {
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
    // Mem0's HTTP clients would send even a loopback request to a proxy.
    let listed = std::env::var("no_proxy").or_else(|_| std::env::var("NO_PROXY"));
    let direct = match listed.unwrap_or_default().as_str() {
        "*" => "*".to_owned(),
        listed => format!("localhost,127.0.0.1,::1,{listed}"),
    };
    command.env("no_proxy", &direct).env("NO_PROXY", &direct);
}
