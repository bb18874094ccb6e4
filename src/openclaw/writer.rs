//! The only way to change the real settings and index: OpenClaw's own command, after the owner has agreed.

use std::collections::BTreeMap;

use anyhow::{Context, Result, ensure};
use serde_json::{Value, json};

use super::Agent;
use super::copy::INDEXING_PATIENCE;
use crate::storage::child;
use crate::store::consent::IndexConsent;
use crate::ui::consent::{Consent, Proposal};

/// A change to the agent's real memory or settings, as it is shown to the owner.
pub struct ChangePreview(pub String);

impl Proposal for ChangePreview {
    const WORD: &'static str = "apply";
    const DECLINED: &'static str = "nothing was changed";
    const MAY_RUN_UNATTENDED: bool = true;

    fn preview(&self) -> String {
        self.0.clone()
    }

    fn accepts(answer: &str) -> bool {
        [Self::WORD, "yes", "y"].iter().any(|word| answer.eq_ignore_ascii_case(word))
    }
}

pub struct Writer<'a>(&'a Agent);

impl<'a> Writer<'a> {
    pub fn new(agent: &'a Agent, _: &Consent<ChangePreview>) -> Self {
        Self(agent)
    }

    /// OpenClaw's output is not shown, since a provider's error may quote a note.
    fn run(&self, step: &str, arguments: &[&str]) -> Result<()> {
        let _step = self.0.resources.progress.task(step, 0);
        let mut command = self.0.aim(self.0.install.command());
        let output = child::output(command.args(arguments), INDEXING_PATIENCE);
        let status = output.context("cannot run OpenClaw")?.status;
        let command = self.0.advice().command(&shell_words::join(arguments));
        ensure!(status.success(), "{command} failed ({status}); run it yourself to see why");
        Ok(())
    }

    /// All at once, since each write can restart a running gateway.
    pub fn set(&self, settings: &BTreeMap<String, Value>) -> Result<()> {
        let now = self.0.reloaded()?;
        let changed = settings.iter().filter(|(key, value)| now.at(key) != *value);
        let batch: Vec<_> =
            changed.map(|(key, value)| json!({"path": key, "value": value})).collect();
        match batch.is_empty() {
            true => Ok(()),
            false => self.run(
                "Writing the settings",
                &["config", "set", "--batch-json", &json!(batch).to_string()],
            ),
        }
    }

    pub fn unset(&self, key: &str) -> Result<()> {
        self.run("Removing a setting", &["config", "unset", key])
    }

    /// OpenClaw embeds whatever its index lacks, past conversations too, so `consent` must cover more
    /// than can be listed.
    pub fn reindex(&self, consent: &IndexConsent) -> Result<()> {
        let host = self.0.reloaded()?.provider().remote_host;
        ensure!(
            consent.covers_more(host.as_deref()),
            "the embedding provider has changed since you were asked"
        );
        self.run("Indexing", &["memory", "index", "--agent", &self.0.id])
    }
}
