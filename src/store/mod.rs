//! What every memory system offers, whichever it is.

pub mod answer_column;
mod budget;
pub mod consent;
#[cfg(test)]
pub mod fake;
pub mod health;
mod interface;
pub mod log;
mod memory;
pub mod options;
pub mod recording;
pub mod statistics;

pub use budget::ByteBudget;
pub use interface::*;
pub use log::LoggedSearch;
pub use memory::*;
pub use options::Options;
