//! The memory systems that can be measured, and the search for the one that the user means.

mod bm25;
mod discover;
mod engram;
mod loom;
mod mem0;
mod memrok;
mod tinkerclaw;

use crate::store::System;
use crate::{openclaw, runner};
pub use discover::{dataset_formats, flags, leftovers, locate, names, title};

/// In the order in which their usual places are searched.
pub const SYSTEMS: &[System] = &[
    tinkerclaw::SYSTEM,
    openclaw::SYSTEM,
    memrok::SYSTEM,
    engram::SYSTEM,
    loom::SYSTEM,
    mem0::SYSTEM,
    runner::SYSTEM,
    bm25::SYSTEM,
];
