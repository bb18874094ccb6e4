//! Remedies: proven on a copy by `try`, and made for real by `apply`.

pub mod apply;
pub mod trial;
pub mod view;
