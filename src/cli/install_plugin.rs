use anyhow::Result;
use clap::Args;
use serde_json::json;

use super::Global;
use crate::openclaw::{self, Agent};
use crate::storage::files;
use crate::{exit, plugin};

/// Add the command `openclaw bench`, and a skill for your agent, to OpenClaw
#[derive(Args)]
#[command(after_help = "Example:\n  openclaw-bench install-plugin && openclaw bench check")]
pub struct InstallPlugin {
    /// Take them away again
    #[arg(long)]
    remove: bool,
}

impl InstallPlugin {
    pub fn run(self, global: &Global) -> Result<()> {
        let resources = global.resources()?;
        // The plugin serves every agent, so any one will do.
        let agent =
            Agent::find(openclaw::agent_ids().first().map(String::as_str), None, &resources)?;
        let own = plugin::folder(&resources.home, agent.state());
        let mut installed = agent.installed_plugins().into_iter();
        let installed = installed.find(|found| found.0 == plugin::ID).map(|found| found.1);
        let waiting =
            || resources.progress.status("Asking OpenClaw, which takes a while to start.");
        if self.remove {
            if agent.siblings().iter().any(|agent| agent.applied_switches() != json!({})) {
                return Err(exit::refused(
                    "a change that is applied needs the plugin; run `openclaw-bench apply --undo` first",
                ));
            }
            if installed.is_some() {
                waiting();
                plugin::uninstall(agent.has_old_settings)?;
            }
            files::remove(own.parent().unwrap_or(&own))?;
            let removed = installed.is_some();
            let message =
                if removed { "Removed the plugin.\n" } else { "The plugin is not installed.\n" };
            return global
                .print(&json!({"installed": false, "removed": removed}), |_| message.to_owned());
        }
        let folder = installed.unwrap_or_else(|| own.clone());
        let (done, next) = if folder == own {
            waiting();
            plugin::install(&own, &resources.home, agent.has_old_settings)?;
            ("Linked the plugin in", "bench check".to_owned())
        } else {
            ("OpenClaw already has the plugin, in", format!("plugins update {}", plugin::ID))
        };
        let folder = folder.display().to_string();
        global.print(&json!({"installed": true, "folder": folder}), |_| {
            format!("{done} {folder}.\nNext: {}\n", agent.advice().command(&next))
        })
    }
}
