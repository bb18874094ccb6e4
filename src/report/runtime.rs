//! The operating system, architecture and runtime versions, named as the Python tool names them.

use std::process::{Command, Stdio};
use std::sync::mpsc::{
    Receiver, {self},
};
use std::time::Duration;

use serde::Serialize;

#[derive(Serialize)]
pub struct Machine {
    os: String,
    arch: &'static str,
    python: Option<String>,
    node: Option<String>,
    openclaw_bench: &'static str,
}

/// Asks the runtimes in the background, since a version manager's shim can take longer than all the
/// rest.
pub struct Runtime {
    python: Receiver<String>,
    node: Receiver<String>,
}

fn ask(program: &'static str) -> Receiver<String> {
    let (answer, receiver) = mpsc::channel();
    std::thread::spawn(move || {
        let output = Command::new(program).arg("--version").stdin(Stdio::null()).output().ok()?;
        answer
            .send(
                String::from_utf8_lossy(&output.stdout)
                    .trim()
                    .trim_start_matches("Python ")
                    .to_owned(),
            )
            .ok()
    });
    receiver
}

impl Runtime {
    pub fn ask() -> Self {
        Self { python: ask("python3"), node: ask("node") }
    }

    pub fn describe(self) -> Machine {
        let version = |answer: Receiver<String>| answer.recv_timeout(Duration::from_secs(5)).ok();
        Machine {
            os: std::env::consts::OS.replace("macos", "Darwin"),
            arch: std::env::consts::ARCH,
            python: version(self.python),
            node: version(self.node),
            openclaw_bench: env!("CARGO_PKG_VERSION"),
        }
    }
}
