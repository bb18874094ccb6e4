//! Remedies: proven on a copy by `try`, and made for real by `apply`.

pub mod apply;
mod steps;
pub mod trial;
mod variant;
pub mod view;

pub use steps::Steps;
pub use variant::Variant;

pub const NOTHING_TO_VARY: &str = "there is nothing to vary here: this system has no setting or layout that can be tried on a copy";
