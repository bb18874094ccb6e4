//! The searches that went wrong inside the agent. The plugin logs them, with no text.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use jiff::{SignedDuration, Timestamp};
use serde::{Deserialize, Serialize};

use super::{real_path, vectors};
use crate::storage::home::Home;

pub const FAILURE_DAYS: i64 = 7;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum FailureReason {
    NotStarted,
    TimedOut,
    Crashed,
    /// The agent did get passages, chosen by keywords alone.
    ModelMissing,
}

impl FailureReason {
    /// Completes "In 3 searches, ...".
    pub fn describe(self) -> &'static str {
        match self {
            Self::NotStarted => "the plugin could not start openclaw-bench",
            Self::TimedOut => "choosing passages took more than two seconds",
            Self::Crashed => "openclaw-bench ended without an answer",
            Self::ModelMissing => "the model was missing, so passages went by keywords alone",
        }
    }
}

#[derive(Debug, PartialEq, Serialize)]
pub struct Failure {
    pub reason: FailureReason,
    pub count: usize,
}

#[derive(Deserialize)]
struct Logged {
    time: Timestamp,
    workspace: PathBuf,
    reason: FailureReason,
}

/// Those of the last [`FAILURE_DAYS`] days, in searches of this workspace.
pub fn failures(home: &Home, workspace: &Path) -> Vec<Failure> {
    let since = Timestamp::now() - SignedDuration::from_hours(24 * FAILURE_DAYS);
    let workspace = real_path(workspace);
    let mut counts = BTreeMap::new();
    for name in ["failures.jsonl", "failures.jsonl.old"] {
        let log = std::fs::read(home.path().join(vectors::FOLDER).join(name)).unwrap_or_default();
        let lines = log.split(|&byte| byte == b'\n');
        for logged in lines.filter_map(|line| serde_json::from_slice::<Logged>(line).ok()) {
            if logged.time >= since && real_path(&logged.workspace) == workspace {
                *counts.entry(logged.reason).or_default() += 1;
            }
        }
    }
    counts.into_iter().map(|(reason, count)| Failure { reason, count }).collect()
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn only_recent_failures_of_this_workspace_count() {
        let folder = tempfile::tempdir().unwrap();
        let line = |days: i64, workspace: &str, reason: &str| {
            let time = Timestamp::now() - SignedDuration::from_hours(24 * days);
            format!("{}\n", json!({"time": time, "workspace": workspace, "reason": reason}))
        };
        let log = [
            line(8, "/a", "crashed"),
            line(6, "/a", "timed-out"),
            "{\"time\":\n".to_owned(),
            line(0, "/b", "timed-out"),
            line(0, "/a", "timed-out"),
        ];
        let path = folder.path().join("passages/failures.jsonl");
        crate::storage::files::write(&path, log.concat()).unwrap();
        assert_eq!(
            failures(&Home::at(folder.path().into()), Path::new("/a")),
            [Failure { reason: FailureReason::TimedOut, count: 2 }]
        );
    }
}
