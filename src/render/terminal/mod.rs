//! Text for people at a terminal, one function for each kind of result.

mod judges;
mod reports;
mod runs;
mod screen;

pub use judges::{agreement, audit, audit_question, explanation};
pub use reports::{aggregate, collected, verdicts};
pub use runs::{comparison, history, scores, summary};
