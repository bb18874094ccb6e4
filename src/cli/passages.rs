use std::sync::Arc;

use anyhow::{Result, anyhow};
use clap::Args;

use crate::models::encoders::{self, Models, Source};
use crate::passages::{self, Request};
use crate::storage::home::Home;
use crate::ui;

/// Answer one memory search for the plugin, which gives its request on stdin
#[derive(Args)]
#[command(hide = true, after_help = "Example:\n  openclaw-bench passages <request.json")]
pub struct Passages {}

impl Passages {
    pub fn run(self) -> Result<()> {
        // The parser's own message could quote the query.
        let request: Request = serde_json::from_reader(std::io::stdin().lock())
            .map_err(|_| anyhow!("stdin does not hold a request of this version's plugin"))?;
        let home = request.cache_home.clone().map_or_else(Home::locate, |it| Ok(Home::at(it)))?;
        let folder = request.models.clone().map_or_else(encoders::folder, Ok)?;
        let progress = Arc::new(ui::OnStderr::new(true));
        let models = Models::new(Source { folder, offline: true, is_hurried: true, progress });
        ui::print_json(&passages::search(&request, home.path(), &models))
    }
}
