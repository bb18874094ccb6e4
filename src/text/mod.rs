//! Plain text: its words, searching it, matching it and showing it.

pub mod bm25;
pub mod command;
pub mod echo;
pub mod fold;
pub mod format;
pub mod outline;
pub mod phrases;
pub mod replies;
pub mod top_k;
pub mod words;
