//! The measuring itself. It prints nothing, and knows no system by name.

pub mod agreement;
mod answer_column;
pub mod answers;
pub mod audit;
mod caveats;
pub mod check;
mod copies;
pub mod dataset;
pub mod explain;
mod judging;
mod pool;
pub mod rate;
mod recording;
mod scan;
pub mod trial;
pub mod write_questions;
