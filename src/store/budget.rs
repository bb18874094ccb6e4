//! A limit on what a system may hand over, so that one that never stops cannot fill the memory.

use anyhow::{Result, ensure};

use super::Memory;
use crate::input::MIB;

const MOST_BYTES: usize = 512 * MIB as usize;
/// Each reply counts as this much besides, so that empty pages end too.
const REPLY_BYTES: usize = 1024;

/// The bytes of one listing, or of one run of searches.
#[derive(Default)]
pub struct ByteBudget(usize);

impl ByteBudget {
    pub fn spend(&mut self, reply: &[Memory]) -> Result<()> {
        let size = |memory: &Memory| {
            let shown = memory.shown.as_ref().map_or(0, |shown| shown.expose().len());
            // A list keeps spare room, and ids are kept again to find repeats.
            let overhead = 2 * size_of::<Memory>() + 2 * memory.id.len();
            overhead + memory.text.expose().len() + memory.note_name().len() + shown
        };
        self.0 += REPLY_BYTES + reply.iter().map(size).sum::<usize>();
        ensure!(
            self.0 <= MOST_BYTES,
            "the system's replies never end, or pass the limit of {} MiB in all",
            MOST_BYTES / MIB as usize
        );
        Ok(())
    }
}
