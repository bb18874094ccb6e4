use anyhow::Result;
use clap::Args;
use serde_json::json;

use super::Global;
use crate::plugin;
use crate::storage::home::Home;
use crate::ui;

/// Add the command `openclaw bench`, and a skill for your agent, to OpenClaw
#[derive(Args)]
#[command(after_help = "Example:\n  openclaw-bench install-plugin && openclaw bench rate")]
pub struct InstallPlugin {
    /// Take them away again
    #[arg(long)]
    remove: bool,
}

impl InstallPlugin {
    pub fn run(self, global: &Global) -> Result<()> {
        let home = Home::locate()?;
        ui::status("Asking OpenClaw, which takes a while to start.");
        if self.remove {
            let removed = plugin::remove(&home)?;
            let message =
                if removed { "Removed the plugin.\n" } else { "The plugin is not installed.\n" };
            return global
                .print(&json!({"installed": false, "removed": removed}), |_| message.to_owned());
        }
        let folder = plugin::install(&home)?.display().to_string();
        global.print(&json!({"installed": true, "folder": folder}), |_| {
            format!("Linked the plugin in {folder}.\nTry `openclaw bench rate --ablation`.\n")
        })
    }
}
