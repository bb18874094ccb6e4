//! Changes the real settings and index, through OpenClaw's own command.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::rc::Rc;
use std::sync::Arc;
use std::sync::mpsc::RecvTimeoutError::Timeout;
use std::sync::mpsc::{self};
use std::thread;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use serde::Deserialize;
use serde_json::{Value, json};

use super::notes::Survey;
use super::session::Session;
use super::statistics;
use crate::host::install::Install;
use crate::runner::Runner;
use crate::storage::child;
use crate::store::{Former, Writer};
use crate::ui::Progress;

/// Embedding a large store anew can take hours.
const PATIENCE: Duration = Duration::from_secs(12 * 3600);
const LOOK_EVERY: Duration = Duration::from_secs(1);

struct CommandLine {
    /// Only reads the configuration.
    runner: Runner,
    install: Rc<(Install, PathBuf)>,
    /// How the owner would call it.
    openclaw: String,
    progress: Arc<dyn Progress>,
}

#[derive(Deserialize)]
struct Written {
    former: Vec<Former>,
    keys: Vec<String>,
}

pub fn of(session: &Session) -> Box<dyn Writer> {
    let (runner, install) = (session.runner.sibling(), session.install.clone());
    let (openclaw, progress) =
        (session.advice.openclaw.clone(), session.resources.progress.clone());
    Box::new(CommandLine { runner, install, openclaw, progress })
}

impl CommandLine {
    /// Its output is not shown, since a provider's error may quote a note.
    fn run(&self, arguments: &[&str]) -> Result<()> {
        let (install, state) = &*self.install;
        let mut command = install.command();
        command.args(arguments);
        super::point_at(command.env("OPENCLAW_NO_AUTO_UPDATE", "1"), Some(state));
        let status = child::output(&mut command, PATIENCE).context("cannot run OpenClaw")?.status;
        ensure!(
            status.success(),
            "`{} {}` failed ({status}); run it yourself to see why",
            self.openclaw,
            shell_words::join(arguments)
        );
        Ok(())
    }

    fn written(&mut self, keys: &[&str]) -> Result<Written> {
        self.runner.ask(&json!({"op": "former", "keys": keys}))
    }
}

impl Writer for CommandLine {
    fn former(&mut self, keys: &[&str]) -> Result<Vec<Former>> {
        Ok(self.written(keys)?.former)
    }

    fn set(&mut self, key: &str, value: &Value) -> Result<()> {
        if self.former(&[key])?.iter().any(|now| now.value.as_ref() == Some(value)) {
            return Ok(());
        }
        self.run(&["config", "set", key, &value.to_string()])
    }

    fn restore(&mut self, settings: &BTreeMap<String, Former>) -> Result<()> {
        for (key, former) in settings {
            let now = self.written(&[key])?;
            let mut in_section =
                now.keys.iter().filter(|other| other.starts_with(&format!("{}.", former.key)));
            let is_all_ours = in_section.all(|other| {
                settings.keys().any(|own| format!("{other}.").starts_with(&format!("{own}.")))
            });
            match &former.value {
                Some(value) => self.set(key, value)?,
                None if now.former.iter().all(|now| now.value.is_none()) => {}
                None => {
                    self.run(&["config", "unset", if is_all_ours { &former.key } else { key }])?
                }
            }
        }
        Ok(())
    }

    fn reindex(&mut self) -> Result<()> {
        let survey: Survey = self.runner.ask(&json!({"op": "survey"})).unwrap_or_default();
        let (before, after) = (survey.indexed.len(), survey.on_disk.len());
        let bar = self.progress.task("Files", before.abs_diff(after));
        let hello = &self.runner.hello;
        let index = PathBuf::from(hello.store.clone().unwrap_or_default());
        let agent = hello.extra["agent"].as_str().unwrap_or(super::DEFAULT_AGENT);
        // OpenClaw's command tells nothing as it goes, so its index is watched.
        let (working, is_done) = mpsc::channel::<()>();
        thread::scope(|scope| {
            scope.spawn(move || {
                while !bar.is_hidden() && is_done.recv_timeout(LOOK_EVERY) == Err(Timeout) {
                    if let Some(now) = statistics::indexed_notes(&index) {
                        bar.set_position(now.abs_diff(before) as u64);
                    }
                }
            });
            let outcome = self.run(&["memory", "index", "--agent", agent]);
            drop(working);
            outcome
        })
    }

    fn after_settings(&self) -> String {
        format!(
            "A running gateway sees the changed settings only after `{} gateway restart`.",
            self.openclaw
        )
    }
}
