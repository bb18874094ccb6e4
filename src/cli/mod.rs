//! The command line: one file for each command, which parses, wires the parts together and prints.

mod aggregate;
mod agreement;
mod apply;
mod audit;
mod check;
mod collect;
mod compare;
mod completions;
mod drill;
mod explain;
mod flags;
mod forget;
mod history;
mod install_plugin;
mod model_flags;
mod outputs;
mod passages;
mod questions;
mod rate;
mod score;
mod show;
mod store;
mod submit;
mod trial;
mod validate;

use std::rc::Rc;
use std::sync::Arc;

use anyhow::Result;
use clap::{Args, CommandFactory, FromArgMatches, Parser, Subcommand};
use serde::Serialize;

use crate::resources::Resources;
use crate::storage::home::Home;
use crate::text::command::typed;
use crate::ui;

const EXAMPLES: &str = "\
Start here:
  openclaw-bench check --demo    See it work on invented notes
  openclaw-bench check           How much of my notes does my agent get back?
  openclaw-bench try             What would help?

Exit codes: 0 done; 1 checked and failed, or refused; 2 bad usage; 3 could not run.";

/// Tells you how much of its notes your AI agent gets back, why not, and what helps
#[derive(Parser)]
#[command(version, after_help = EXAMPLES, max_term_width = 110, help_template = help_template())]
pub struct CommandLine {
    #[command(subcommand)]
    command: Command,
    #[command(flatten)]
    global: Global,
}

/// Each heading of the help, and the first command under it, in the order of [`Command`].
const GROUPS: [(&str, &str); 5] = [
    ("check", "Find and mend what your agent forgets"),
    ("history", "Look back"),
    ("rate", "Measure retrieval, for research"),
    ("collect", "Share a report"),
    ("install-plugin", "Set up"),
];

/// clap lists commands under one heading only.
fn help_template() -> String {
    let mut list = String::new();
    let commands = Command::augment_subcommands(clap::Command::new(""));
    for command in commands.get_subcommands().filter(|command| !command.is_hide_set()) {
        let (name, about) = (command.get_name(), command.get_about().unwrap_or_default());
        list.extend(
            GROUPS.iter().filter(|group| group.0 == name).map(|group| format!("\n{}:\n", group.1)),
        );
        list += &format!("  {name:<16}{about}\n");
    }
    format!(
        "{{about}}\n\n{{usage-heading}} {{usage}}\n{list}\nEvery command:\n{{options}}{{after-help}}"
    )
}

#[derive(Args)]
#[command(next_help_heading = "Every command")]
struct Global {
    /// Print the result as JSON
    #[arg(long, global = true)]
    json: bool,
    /// Never download the models
    #[arg(long, global = true)]
    offline: bool,
}

impl Global {
    fn resources(&self) -> Result<Rc<Resources>> {
        self.resources_with(false)
    }

    fn resources_with(&self, is_quiet: bool) -> Result<Rc<Resources>> {
        Resources::new(Home::locate()?, self.offline, Arc::new(ui::OnStderr::new(is_quiet)))
    }

    /// Prints `result` as JSON, or as the text that `for_people` lays out for a given width.
    fn print(
        &self,
        result: &impl Serialize,
        for_people: impl FnOnce(usize) -> String,
    ) -> Result<()> {
        if self.json { ui::print_json(result) } else { ui::print(&for_people(ui::width())) }
    }
}

#[derive(Subcommand)]
enum Command {
    Check(check::Check),
    Explain(explain::Explain),
    Try(trial::Try),
    Apply(apply::Apply),
    Drill(drill::Drill),
    Questions(questions::Questions),
    History(history::ListRuns),
    Show(show::Show),
    Compare(compare::Compare),
    Rate(rate::Rate),
    Audit(audit::Audit),
    Agreement(agreement::Agreement),
    Score(score::Score),
    Collect(collect::Collect),
    Validate(validate::Validate),
    Submit(submit::Submit),
    Aggregate(aggregate::Aggregate),
    InstallPlugin(install_plugin::InstallPlugin),
    Forget(forget::Forget),
    Completions(completions::Completions),
    Passages(passages::Passages),
}

impl CommandLine {
    /// Exits on bad usage, and after printing help.
    pub fn read() -> Self {
        let spell = |command: clap::Command| {
            let examples = command.get_after_help().map(ToString::to_string).unwrap_or_default();
            command.after_help(examples.replace("  openclaw-bench ", &format!("  {} ", typed())))
        };
        let command = spell(Self::command()).mut_subcommands(spell).bin_name(typed());
        Self::from_arg_matches(&command.get_matches()).unwrap_or_else(|error| error.exit())
    }

    pub fn run(self) -> Result<()> {
        outputs::protect_files(&Self::command().get_matches())?;
        let global = &self.global;
        match self.command {
            Command::Check(command) => command.run(global),
            Command::Try(command) => command.run(global),
            Command::Apply(command) => command.run(global),
            Command::Drill(command) => command.run(global),
            Command::Questions(command) => command.run(global),
            Command::Rate(command) => command.run(global),
            Command::Explain(command) => command.run(global),
            Command::History(command) => command.run(global),
            Command::Show(command) => command.run(global),
            Command::Compare(command) => command.run(global),
            Command::Audit(command) => command.run(global),
            Command::Agreement(command) => command.run(global),
            Command::Score(command) => command.run(global),
            Command::Collect(command) => command.run(global),
            Command::Validate(command) => command.run(global),
            Command::Submit(command) => command.run(global),
            Command::Aggregate(command) => command.run(global),
            Command::InstallPlugin(command) => command.run(global),
            Command::Forget(command) => command.run(global),
            Command::Completions(command) => command.run(global),
            Command::Passages(command) => command.run(),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_command_is_well_formed_and_has_an_example() {
        CommandLine::command().debug_assert();
        for command in CommandLine::command().get_subcommands() {
            let examples = command.get_after_help().map(ToString::to_string).unwrap_or_default();
            assert!(
                examples.contains(&format!("openclaw-bench {}", command.get_name())),
                "{}",
                command.get_name()
            );
        }
    }
}
