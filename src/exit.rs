//! Which exit code a failure gets. Any error that is not a [`Stop`] means "could not run".

use std::fmt;

pub const CHECK_FAILED: u8 = 1;
pub const BAD_USAGE: u8 = 2;
pub const COULD_NOT_RUN: u8 = 3;
pub const INTERRUPTED: u8 = 130;

#[derive(Debug)]
struct Stop {
    code: u8,
    message: String,
}

impl fmt::Display for Stop {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.message)
    }
}

impl std::error::Error for Stop {}

/// Checked and failed, or refused: an invalid report, a failed gate, no consent.
pub fn refused(message: impl Into<String>) -> anyhow::Error {
    Stop { code: CHECK_FAILED, message: message.into() }.into()
}

pub fn usage(message: impl Into<String>) -> anyhow::Error {
    Stop { code: BAD_USAGE, message: message.into() }.into()
}

pub fn code_of(error: &anyhow::Error) -> u8 {
    error.downcast_ref::<Stop>().map_or(COULD_NOT_RUN, |stop| stop.code)
}
