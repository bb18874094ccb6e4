//! The memory systems that can be measured. Nothing outside this module knows which one it is.

mod adjustable;
mod bm25;
mod discover;
mod engram;
#[cfg(test)]
pub mod fake;
pub mod host;
mod interface;
mod loom;
mod mem0;
mod memory;
mod memrok;
mod openclaw;
mod registry;
mod runner;
mod statistics;
mod tinkerclaw;

pub use adjustable::*;
pub use discover::{dataset_formats, flags, leftovers, locate, names, title};
pub use interface::*;
pub use memory::*;
pub use openclaw::agent_model::agent_model;
pub use registry::Options;
use registry::{Flag, System};

/// In the order in which their usual places are searched.
const SYSTEMS: &[System] = &[
    tinkerclaw::SYSTEM,
    openclaw::SYSTEM,
    memrok::SYSTEM,
    engram::SYSTEM,
    loom::SYSTEM,
    mem0::SYSTEM,
    runner::SYSTEM,
    bm25::SYSTEM,
];
