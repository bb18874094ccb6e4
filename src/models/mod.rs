//! The models: chat models behind a server, and the small encoders that run in this process.

pub mod chat;
pub mod encoders;
