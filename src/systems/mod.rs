//! The memory systems that can be measured, and the search for the one that the user means.

mod bm25;
pub mod demo;
mod discover;
mod engram;
mod flags;
mod loom;
mod mem0;
mod memrok;
mod own_runner;
mod tinkerclaw;
mod together;

use std::path::{Path, PathBuf};
use std::rc::Rc;

use anyhow::Result;
use url::Url;

use crate::conversations::Replayed;
use crate::questions::TestSet;
use crate::questions::dataset::Format;
use crate::resources::Resources;
use crate::store::{Options, Store, StoreLocation};
use crate::{conversations, host, http, openclaw, record};
pub use discover::{is_left_to_find, leftovers, locate, open_agent};
pub use flags::TargetFlags;

#[derive(Clone, Copy, PartialEq)]
enum System {
    TinkerClaw,
    OpenClaw,
    Memrok,
    Engram,
    Loom,
    Mem0,
    Runner,
    Bm25,
    Demo,
}

impl System {
    /// In the order in which their usual places are searched.
    const ALL: [Self; 9] = [
        Self::TinkerClaw,
        Self::OpenClaw,
        Self::Memrok,
        Self::Engram,
        Self::Loom,
        Self::Mem0,
        Self::Runner,
        Self::Bm25,
        Self::Demo,
    ];

    fn named(name: &str) -> Option<Self> {
        Self::ALL.into_iter().find(|system| system.name() == name)
    }

    /// The name for `--target` and the history.
    fn name(self) -> &'static str {
        match self {
            Self::TinkerClaw => tinkerclaw::NAME,
            Self::OpenClaw => "openclaw",
            Self::Memrok => memrok::NAME,
            Self::Engram => engram::NAME,
            Self::Loom => loom::NAME,
            Self::Mem0 => mem0::NAME,
            Self::Runner => "runner",
            Self::Bm25 => record::BM25,
            Self::Demo => demo::NAME,
        }
    }

    fn usual_places(self, options: &Options) -> Vec<PathBuf> {
        match self {
            Self::TinkerClaw => tinkerclaw::usual_places(),
            Self::OpenClaw => openclaw::usual_places(options),
            Self::Memrok => vec![memrok::usual_place()],
            Self::Engram => engram::usual_places(options),
            Self::Loom | Self::Mem0 | Self::Runner | Self::Bm25 | Self::Demo => Vec::new(),
        }
    }

    /// `found` is the store that `--db` named or that the search found, if any.
    fn locate(
        self,
        options: &Options,
        found: Option<&Path>,
        resources: &Rc<Resources>,
    ) -> Result<Box<dyn Store>> {
        match self {
            Self::TinkerClaw => tinkerclaw::locate(options, found, resources),
            Self::OpenClaw => openclaw::locate(options, found, resources),
            Self::Memrok => memrok::locate(options, found, resources),
            Self::Engram => engram::locate(found, resources),
            Self::Loom => loom::locate(options, resources),
            Self::Mem0 => mem0::locate(options, found, resources),
            Self::Runner => own_runner::locate(options, resources),
            Self::Bm25 => bm25::locate(options, resources),
            Self::Demo => Ok(Box::new(demo::Located)),
        }
    }
}

/// The name as its makers write it. A name that we do not know, such as a runner's, stays as it is.
pub fn title(name: &str) -> &str {
    match System::named(name) {
        Some(System::TinkerClaw) => "TinkerClaw",
        Some(System::OpenClaw) => "OpenClaw",
        Some(System::Memrok) => "Memrok",
        Some(System::Engram) => "ENGRAM",
        Some(System::Loom) => "Loom",
        Some(System::Mem0) => "Mem0",
        Some(System::Demo) => "A stand-in for OpenClaw",
        Some(System::Runner | System::Bm25) | None => name,
    }
}

/// What the store at `place` was really asked, from the conversations of its OpenClaw agent.
pub fn replay(place: &StoreLocation, options: &Options) -> Result<TestSet> {
    let usual = host::state_dir().join("agents").join(options.agent.as_deref().unwrap_or("main"));
    match System::named(&place.system) {
        // The index lies in the agent's own folder, wherever the state folder is.
        Some(System::OpenClaw) => {
            let folder = Path::new(&place.location).ancestors().nth(2);
            conversations::replay(folder.unwrap_or(&usual), Replayed::Searches)
        }
        Some(System::Memrok) => conversations::replay(&usual, Replayed::Messages),
        _ => conversations::replay(&usual, Replayed::Searches),
    }
}

/// The systems' own formats for data sets.
pub fn dataset_formats() -> Vec<&'static Format> {
    vec![&memrok::FIXTURES]
}

/// The host that consent names. A memory server may pass each query on to its own providers.
fn host_of_server(server: &Url) -> String {
    let (host, port) = (server.host_str().unwrap_or_default(), server.port_or_known_default());
    match port.filter(|_| http::is_loopback(server)) {
        Some(port) => format!("{host}:{port} (a server that may pass text on)"),
        None => host.to_owned(),
    }
}
