//! Text for people at a terminal, one function for each kind of result.

mod audit;
mod checks;
mod judges;
mod reports;
mod runs;
mod screen;
mod trials;

pub use audit::{audit, audit_question};
pub use checks::{check, check_comparison, miss, questions, written};
pub use judges::{agreement, explanation};
pub use reports::{aggregate, collected, verdicts};
pub use runs::{comparison, history, scores, summary};
pub use trials::{applied, trial};
