//! Text for people at a terminal, one function for each kind of result.

mod audit;
mod judges;
mod reports;
mod runs;
mod screen;

pub use audit::{audit, audit_question};
pub use judges::{agreement, explanation};
pub use reports::{aggregate, collected, verdicts};
pub use runs::{comparison, history, scores, summary};
