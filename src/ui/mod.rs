//! The one owner of stdout and stderr: results go to the first, progress and warnings to the second.

pub mod consent;
mod progress;

use std::io::{
    ErrorKind, Write, {self},
};

use anyhow::{Context, Result};
use console::{Term, style};

use serde::Serialize;

use crate::text::{command, format};
use crate::view::screen;
#[cfg(test)]
pub use progress::Silent;
pub use progress::{OnStderr, Progress};

/// A reader that has seen enough, as `head` does, is no error.
pub fn print(text: &str) -> Result<()> {
    let mut out = io::stdout().lock();
    match out.write_all(text.as_bytes()).and_then(|()| out.flush()) {
        Err(error) if error.kind() == ErrorKind::BrokenPipe => Ok(()),
        written => written.context("cannot write to standard output"),
    }
}

pub fn print_json(value: &impl Serialize) -> Result<()> {
    print(&(serde_json::to_string_pretty(value)? + "\n"))
}

/// The width to lay text out for.
pub fn width() -> usize {
    let from_environment = || std::env::var("COLUMNS").ok()?.parse().ok();
    let of_terminal = Term::stdout().size_checked().map(|(_, columns)| usize::from(columns));
    of_terminal.or_else(from_environment).unwrap_or(120).clamp(30, 120)
}

pub fn status(message: impl AsRef<str>) {
    say("", message.as_ref());
}

pub fn warn(message: impl AsRef<str>) {
    say(&format!("{} ", style("warning:").for_stderr().yellow().bold()), message.as_ref());
}

pub fn error(message: impl AsRef<str>) {
    say(&format!("{} ", style("error:").for_stderr().red().bold()), message.as_ref());
}

/// An error with its causes, less those that only repeat the one before, as SQLite's do.
pub fn causes(error: &anyhow::Error) -> String {
    let mut causes: Vec<String> = error.chain().map(ToString::to_string).collect();
    causes.dedup_by(|cause, effect| cause.ends_with(effect.as_str()));
    causes.join(": ")
}

fn say(label: &str, message: &str) {
    let lines: Vec<String> = command::spelled(message).lines().map(format::printable).collect();
    let mut text = format!("{label}{}", lines.join("\n"));
    // A terminal would break a line inside a word. A log gets each message whole.
    if let Some((_, columns)) = Term::stderr().size_checked() {
        text = textwrap::fill(&text, screen::wrapping(columns.into()));
    }
    // With stderr gone there is nowhere left to complain.
    let _ = writeln!(io::stderr(), "{text}");
}
