//! What the records of every feature share. No record holds memory text.
//!
//! The history stores them as JSON, so a field may be added with a default, but never renamed or removed.

pub mod answers;
pub mod codes;
mod counts;
mod finding;
mod header;
mod instrument;
mod paired;
mod share;

pub use counts::{Conversations, DrillCounts, LostAt, Stages};
pub use finding::{CROWDED, Caveat, Finding, NO_REMEDY};
pub use header::{AppliedRemedy, Header, StoreInfo, TargetSummary};
pub use instrument::{
    Arm, BM25, Baseline, ChangedSetting, Engine, Part, RANDOM, Role, Setting, Settings,
};
pub use paired::{Difference, PairedChange, Verdict};
pub use share::Share;

/// Of the intervals and tests for which the user gives no seed.
pub const SEED: u64 = 1;
