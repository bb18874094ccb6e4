use anyhow::Result;
use clap::{Args, CommandFactory};
use clap_complete::Shell;
use serde_json::json;

use super::{CommandLine, Global};

/// Print a completion script for your shell
#[derive(Args)]
#[command(
    after_help = "Example:\n  openclaw-bench completions bash > ~/.local/share/bash-completion/completions/openclaw-bench"
)]
pub struct Completions {
    shell: Shell,
}

impl Completions {
    pub fn run(self, global: &Global) -> Result<()> {
        let mut script = Vec::new();
        clap_complete::generate(
            self.shell,
            &mut CommandLine::command(),
            env!("CARGO_BIN_NAME"),
            &mut script,
        );
        // clap_complete's bash script spells a name with a hyphen in two ways, and then completes no flag.
        let script =
            String::from_utf8(script)?.replace("openclaw__subcmd__bench", "openclaw__bench");
        global
            .print(&json!({"shell": self.shell.to_string(), "script": script}), |_| script.clone())
    }
}
