//! One real agent turn in the private copy, held open while the recorder makes its searches.

use std::collections::HashMap;
use std::process::Stdio;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, anyhow};
use serde_json::Value;

use super::StateCopy;
use super::failure::Failure;
use super::recorder::{Request, ToolCall};
use crate::storage::child::Supervised;
use crate::storage::home;

pub const SEARCH_TOOL: &str = "memory_search";
/// With any of these the agent can write a note.
const WRITING_TOOLS: [&str; 4] = ["write", "edit", "apply_patch", "exec"];
/// OpenClaw's start on a busy machine is the longest wait.
const PATIENCE: Duration = Duration::from_secs(600);

/// What the model has before it searches.
#[derive(Clone, Default)]
pub struct Prompt {
    pub text: String,
    pub can_search: bool,
    pub can_write: bool,
}

impl Prompt {
    pub fn of(request: &Request) -> Self {
        Self {
            text: request.prompt(),
            can_search: request.offers(SEARCH_TOOL),
            can_write: WRITING_TOOLS.iter().any(|tool| request.offers(tool)),
        }
    }
}

/// One search.
pub struct Output {
    /// What the model was sent.
    pub text: String,
    /// The tool's own result, before any plugin or cut.
    pub whole: Option<Value>,
}

pub struct Turn {
    // Fields drop in order, and an agent whose request is dropped would only send it again.
    process: Supervised,
    waiting: Option<Request>,
    pub prompt: Prompt,
    pub searches: usize,
}

impl Turn {
    /// Returns once the agent has sent its prompt.
    pub fn start(copy: &StateCopy) -> Result<Self> {
        let agent = &copy.agent;
        let _starting = agent.resources.progress.task("Starting the agent in a private copy", 0);
        copy.hold_index_still()?;
        let mut command = copy.command();
        command.args(["agent", "--local", "--agent", &agent.id, "--timeout", "86400"]);
        command.args(["--session-id", &hex::encode(home::random_bytes::<8>()?), "--message", "."]);
        command.stdin(Stdio::null()).stdout(Stdio::null()).stderr(Stdio::null());
        let process = Supervised::start(&mut command, None).context("cannot run OpenClaw")?;
        let mut turn = Self { process, waiting: None, prompt: Prompt::default(), searches: 0 };
        let Some(first) = turn.next_request(copy) else {
            return Err(match copy.objection()? {
                Some(_) => Failure::BadConfig.into(),
                None => anyhow!(
                    "OpenClaw {} did not start the agent in a private copy, so nothing was measured. \
                     Check that {} works",
                    agent.version,
                    agent.advice().command("doctor")
                ),
            });
        };
        (turn.prompt, turn.waiting) = (Prompt::of(&first), Some(first));
        Ok(turn)
    }

    fn next_request(&self, copy: &StateCopy) -> Option<Request> {
        let started = Instant::now();
        while started.elapsed() < PATIENCE && !self.process.has_exited() {
            if let Some(request) = copy.recorder.next(Duration::from_millis(100)) {
                return Some(request);
            }
        }
        None
    }

    /// Makes one search with each of `arguments`, all in one step. None if the turn has ended.
    pub fn search(&mut self, copy: &StateCopy, arguments: &[&Value]) -> Option<Vec<Output>> {
        let call = |(number, arguments): (usize, &&Value)| ToolCall {
            id: format!("search{}", self.searches + number),
            tool: SEARCH_TOOL,
            arguments: (*arguments).clone(),
        };
        let calls: Vec<_> = arguments.iter().enumerate().map(call).collect();
        self.searches += calls.len();
        self.waiting.take()?.call(&calls);
        let mut request = self.next_request(copy)?;
        while !request.has_tools() {
            request.say("Nothing of note.");
            request = self.next_request(copy)?;
        }
        let mut observed = take_observed(copy);
        let output = |call: &ToolCall<'_>| {
            Some(Output {
                text: request.result(&call.id)?,
                whole: observed.remove(&call.arguments),
            })
        };
        let outputs = calls.iter().map(output).collect();
        self.waiting = Some(request);
        outputs
    }
}

/// Each result that the observer has logged since the last call, by the search's arguments.
fn take_observed(copy: &StateCopy) -> HashMap<Value, Value> {
    let log = std::fs::read_to_string(copy.observer_log()).unwrap_or_default();
    let _ = std::fs::remove_file(copy.observer_log());
    log.lines().filter_map(|line| serde_json::from_str(line).ok()).collect()
}
