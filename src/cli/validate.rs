use std::io::Write;
use std::path::PathBuf;

use anyhow::{Context, Result};
use clap::Args;
use jiff::Timestamp;
use serde_json::json;

use super::Global;
use crate::report::{Checked, git_range, view};
use crate::storage::home;
use crate::text::format;
use crate::{exit, report};

/// Check reports against their schema, and print every field
#[derive(Args)]
#[command(
    after_help = "Examples:\n  openclaw-bench validate report.json\n  openclaw-bench validate \
        --git-range origin/main..HEAD"
)]
pub struct Validate {
    #[arg(value_name = "REPORT", required_unless_present = "git_range", help = "The report files")]
    reports: Vec<PathBuf>,
    /// Check what these commits change, as the Action does
    #[arg(long, value_name = "BASE..HEAD", conflicts_with = "reports")]
    git_range: Option<String>,
    /// `github` prints annotations, and writes the step summary
    #[arg(long, default_value = "text", value_parser = ["text", "github"])]
    format: String,
}

impl Validate {
    pub fn run(self, global: &Global) -> Result<()> {
        let now = Timestamp::now();
        let files: Vec<(String, Checked)> = match &self.git_range {
            Some(range) => git_range::check(range, now)?,
            None => self
                .reports
                .iter()
                .map(|path| Ok((path.display().to_string(), report::read(path, now)?)))
                .collect::<Result<_>>()?,
        };
        let refused = files.iter().filter(|(_, checked)| checked.is_err()).count();
        let verdicts = files.iter().map(|(file, checked)| {
            let problems = checked.as_ref().err().map_or(&[][..], Vec::as_slice);
            json!({"file": file, "valid": checked.is_ok(), "problems": problems})
        });
        let is_for_github = self.format == "github";
        global.print(
            &json!({"valid": refused == 0, "files": verdicts.collect::<Vec<_>>()}),
            |_| match is_for_github {
                true => crate::report::github::annotations(&files),
                false => view::verdicts(&files),
            },
        )?;
        if let Some(path) = home::path_from_env("GITHUB_STEP_SUMMARY").filter(|_| is_for_github) {
            let summary = std::fs::File::options().append(true).create(true).open(&path);
            summary
                .and_then(|mut file| {
                    file.write_all(crate::report::github::step_summary(&files).as_bytes())
                })
                .context("cannot write the step summary")?;
        }
        if refused == 0 {
            Ok(())
        } else {
            Err(exit::refused(format!(
                "refused {refused} of {}",
                format::count(files.len(), "file")
            )))
        }
    }
}
