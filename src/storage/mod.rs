//! Files, folders and databases: our own, and other programs' that must stay as they are.

pub mod cache;
pub mod child;
pub mod cleanup;
pub mod files;
pub mod home;
pub mod private_file;
pub mod scratch;
pub mod sqlite;
