//! Typed consent. Only a prompt makes a [`Consent`], and it owns what was previewed, so that is what gets sent.
//!
//! The preview and the question go to the terminal that is typed on, wherever stdout and stderr are redirected.

use std::fs::File;
use std::io::{
    IsTerminal, Write, {self},
};

use anyhow::{Context, Result};

use crate::exit;

/// Something that needs consent, and can show exactly what it will do.
pub trait Proposal {
    /// The word that agrees to it.
    const WORD: &'static str;
    /// What is true if the user declines.
    const DECLINED: &'static str;

    /// Whether `--yes` may stand in for a person. Never where text leaves the machine.
    const MAY_RUN_UNATTENDED: bool = false;

    fn preview(&self) -> String;

    fn accepts(answer: &str) -> bool {
        answer.eq_ignore_ascii_case(Self::WORD)
    }
}

pub struct Consent<P>(P);

impl<P> Consent<P> {
    pub fn proposal(&self) -> &P {
        &self.0
    }
}

/// Asks at the terminal or, after `--yes`, only shows the preview on stderr.
pub fn confirm<P: Proposal>(proposal: P, yes: bool) -> Result<Consent<P>> {
    const { assert!(P::MAY_RUN_UNATTENDED) };
    if let Some(terminal) = Terminal::require("").ok().filter(|_| !yes) {
        return terminal.ask(proposal, false);
    }
    super::status(proposal.preview());
    match yes {
        true => Ok(Consent(proposal)),
        false => Err(exit::refused(format!(
            "there is no terminal to confirm at, so {}; pass --yes to go on without one",
            P::DECLINED
        ))),
    }
}

pub struct Terminal(File);

impl Terminal {
    /// Refuses unless a person can type. `action` names what needs them.
    pub fn require(action: &str) -> Result<Self> {
        let screen = io::stdin().is_terminal().then(screen_of_stdin).and_then(Result::ok);
        screen.map(Self).ok_or_else(|| {
            exit::refused(format!("{action} needs a person at a terminal, and there is none; no flag replaces that. Run the command yourself in one"))
        })
    }

    pub fn show(&self, text: &str) -> Result<()> {
        (&self.0).write_all(text.as_bytes()).context("cannot write to the terminal")
    }

    /// Shows the preview and asks for the word. With `typed_as_flag`, the user agreed on the command line already.
    pub fn ask<P: Proposal>(&self, proposal: P, typed_as_flag: bool) -> Result<Consent<P>> {
        self.show(&crate::text::command::spelled(&proposal.preview()))?;
        if !typed_as_flag {
            self.show(&format!("\nType `{}` to go on, or anything else to stop: ", P::WORD))?;
            let mut answer = String::new();
            if io::stdin().read_line(&mut answer).is_err() || !P::accepts(answer.trim()) {
                return Err(exit::refused(format!("no consent was given; {}", P::DECLINED)));
            }
        }
        Ok(Consent(proposal))
    }

    /// One key, without waiting for Enter. `None` when the user presses Escape, Ctrl-C or Ctrl-D, or hangs up.
    pub fn read_key(&self) -> Result<Option<char>> {
        #[cfg(unix)]
        let terminal = console::Term::read_write_pair(self.0.try_clone()?, self.0.try_clone()?);
        #[cfg(not(unix))]
        let terminal = console::Term::stderr();
        Ok(match terminal.read_key_raw() {
            Ok(console::Key::Char('\u{4}') | console::Key::Escape | console::Key::CtrlC)
            | Err(_) => None,
            Ok(console::Key::Char(key)) => Some(key),
            Ok(_) => Some(' '),
        })
    }
}

#[cfg(unix)]
fn screen_of_stdin() -> io::Result<File> {
    use std::os::fd::AsFd;
    use std::os::unix::ffi::OsStrExt;
    // Standard input may be open for reading only, so open its device again; after `su`, that is not allowed.
    let by_name =
        rustix::termios::ttyname(io::stdin(), Vec::new()).map_err(io::Error::from).and_then(
            |name| File::options().write(true).open(std::ffi::OsStr::from_bytes(name.as_bytes())),
        );
    by_name.or_else(|_| io::stdin().as_fd().try_clone_to_owned().map(File::from))
}

#[cfg(not(unix))]
fn screen_of_stdin() -> io::Result<File> {
    File::options().write(true).open("CONOUT$")
}
