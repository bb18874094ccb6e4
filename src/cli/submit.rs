use std::io::{
    IsTerminal, {self},
};
use std::path::PathBuf;

use anyhow::Result;
use clap::Args;
use jiff::Timestamp;

use super::Global;
use crate::report::submit::plan;
use crate::report::submit::plan::{Plan, Request};
use crate::report::{submit, view};
use crate::storage::home::Home;
use crate::ui::consent::{Proposal, Terminal};
use crate::{exit, http, report};

/// Publish a report as a pull request, after a preview and your typed consent
#[derive(Args)]
#[command(after_help = "Example:\n  openclaw-bench submit report.json --dry-run\n\n\
                  GitHub's token is GH_TOKEN, GITHUB_TOKEN or `gh auth token`, in that order.\n\
                  Another forge's is OPENCLAW_BENCH_FORGE_TOKEN.")]
pub struct Submit {
    /// A report from `collect`
    report: PathBuf,
    /// Stop unless the token belongs to this account
    username: Option<String>,
    /// Only show the preview: no connection is made and no token is read
    #[arg(long)]
    dry_run: bool,
    /// Show the preview, then publish without asking. A terminal is still needed
    #[arg(long, short)]
    yes: bool,
    /// The destination
    #[arg(long, value_name = "OWNER/NAME", default_value = plan::DEFAULT_REPOSITORY)]
    repo: String,
    /// The forge's API, such as https://gitea.example/api/v1
    #[arg(long, value_name = "URL", default_value = plan::DEFAULT_API)]
    api_url: String,
}

impl Submit {
    pub fn run(self, global: &Global) -> Result<()> {
        if !submit::is_full_name(&self.repo) {
            return Err(exit::usage("--repo takes OWNER/NAME, not an address"));
        }
        if self.username.as_ref().is_some_and(|name| !submit::is_full_name(&format!("{name}/any")))
        {
            return Err(exit::usage("USERNAME must be a login on the forge"));
        }
        let api = http::parse_url(&self.api_url, "--api-url")?;
        let request =
            Request { api, repository: self.repo, expected_account: self.username, yes: self.yes };
        let report = report::read(&self.report, Timestamp::now())?.map_err(|problems| {
            exit::refused(view::verdicts(&[(self.report.display().to_string(), Err(problems))]))
        })?;
        if self.dry_run {
            let plan = Plan::without_connecting(report, &request);
            let is_read = !global.json && io::stdout().is_terminal();
            let opening = match Terminal::require("paging").ok().filter(|_| is_read) {
                Some(terminal) => submit::page(&terminal, &plan).map(|()| String::new())?,
                None => plan.summary() + &plan.fields(),
            };
            return global.print(&plan.to_json(), |_| {
                opening
                    + &plan.preview()
                    + "\nThis was a dry run: no connection was made and no token was read.\n"
            });
        }
        let published = submit::submit(report, &request, &Home::locate()?)?;
        global.print(&published, |_| match published.state {
            "opened" => format!("Opened the pull request:\n{}\n", published.url),
            state => format!(
                "This report has a pull request already, which is {state}:\n{}\n",
                published.url
            ),
        })
    }
}
