//! A child process that answers each line with a line. Whatever the child does, we get an
//! answer or an error in time.

use std::io::{BufRead, BufReader, Read, Write};
use std::process::{Command, Stdio};
use std::sync::Arc;
use std::sync::mpsc::{
    Receiver, RecvTimeoutError, Sender, {self},
};
use std::thread;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, anyhow, bail};
use serde_json::Value;

use crate::input::MIB;
use crate::storage::child::Supervised;
use crate::ui::Progress;

const MOST_LINE_BYTES: u64 = 64 * MIB;
/// How long a last line may take to arrive from a child that has exited.
const LAST_WORDS: Duration = Duration::from_millis(500);
/// When a spinner appears, and when a line does where nobody can see one.
const SPINNER_AFTER: Duration = Duration::from_secs(2);
const LONGEST_SILENCE: Duration = Duration::from_secs(5);

pub struct Process {
    child: Supervised,
    /// None closes the child's input.
    requests: Sender<Option<String>>,
    replies: Receiver<Vec<u8>>,
    progress: Arc<dyn Progress>,
    is_idle: bool,
}

impl Process {
    pub fn start(command: &mut Command, progress: &Arc<dyn Progress>) -> Result<Self> {
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::null());
        let (requests, to_write) = mpsc::channel::<Option<String>>();
        let closer = requests.clone();
        let dismiss = Box::new(move || drop(closer.send(None)));
        let child = Supervised::start(command, Some(dismiss)).with_context(|| {
            format!(
                "cannot start `{}`; check that it is installed and executable",
                program_of(command)
            )
        })?;
        let (mut stdin, stdout) = child.pipes().context("the runner has no pipes")?;

        // Both pipes get a thread, since a child that stops reading would block a write too.
        thread::spawn(move || {
            let mut lines = to_write.into_iter().map_while(|line| line);
            lines.try_for_each(|line| stdin.write_all(line.as_bytes()))
        });
        let (lines, replies) = mpsc::sync_channel(0);
        thread::spawn(move || {
            let mut stdout = BufReader::new(stdout);
            loop {
                let mut line = Vec::new();
                let read = stdout.by_ref().take(MOST_LINE_BYTES + 1).read_until(b'\n', &mut line);
                if !matches!(read, Ok(1..)) || lines.send(line).is_err() {
                    break;
                }
            }
        });
        Ok(Self { child, requests, replies, progress: progress.clone(), is_idle: false })
    }

    pub fn exchange(&mut self, request: &Value, timeout: Duration) -> Result<Vec<u8>> {
        if self.is_idle {
            self.expect_silence(Duration::ZERO)?;
        }
        self.is_idle = false;
        // Node's line reader would split at these.
        let line =
            request.to_string().replace('\u{2028}', "\\u2028").replace('\u{2029}', "\\u2029");
        // If this fails the child has gone, which the wait below reports.
        let _ = self.requests.send(Some(line + "\n"));
        let reply = self.next_line(timeout)?;
        self.is_idle = true;
        Ok(reply)
    }

    fn next_line(&mut self, timeout: Duration) -> Result<Vec<u8>> {
        let started = Instant::now();
        let (mut exited_at, mut spinner) = (None, None);
        loop {
            match self.replies.recv_timeout(Duration::from_millis(100)) {
                Ok(line) if line.len() as u64 > MOST_LINE_BYTES => {
                    bail!(
                        "it wrote a line longer than the limit of {} MiB; \
                         return fewer memories at a time",
                        MOST_LINE_BYTES / MIB
                    )
                }
                Ok(line) => return Ok(line),
                Err(RecvTimeoutError::Disconnected) => return Err(self.death()),
                Err(RecvTimeoutError::Timeout) if started.elapsed() > timeout => {
                    bail!(
                        "it timed out: no answer in {} s. \
                         If it is only slow, raise OPENCLAW_BENCH_RUNNER_TIMEOUT",
                        timeout.as_secs()
                    )
                }
                // A grandchild can keep the pipe open after the child has died.
                Err(RecvTimeoutError::Timeout) if self.child.has_exited() => {
                    if exited_at.get_or_insert_with(Instant::now).elapsed() > LAST_WORDS {
                        return Err(self.death());
                    }
                }
                Err(RecvTimeoutError::Timeout)
                    if started.elapsed() > SPINNER_AFTER && !self.progress.is_visible() =>
                {
                    spinner.get_or_insert_with(|| {
                        self.progress.task("Waiting for the memory system", 0)
                    });
                    if started.elapsed() > LONGEST_SILENCE {
                        self.progress.status("Waiting for the memory system to answer.");
                    }
                }
                Err(RecvTimeoutError::Timeout) => {}
            }
        }
    }

    /// A line too many would be taken for the answer to the next query.
    pub fn expect_silence(&mut self, wait: Duration) -> Result<()> {
        if self.replies.recv_timeout(wait).is_ok() {
            self.is_idle = false;
            bail!(
                "it wrote a line that nobody asked for; \
                 answer each request with exactly one line, and log to stderr"
            );
        }
        Ok(())
    }

    fn death(&mut self) -> anyhow::Error {
        let how = self
            .child
            .wait_briefly()
            .map_or("closed its output".to_owned(), |status| format!("exited ({status})"));
        anyhow!(
            "it {how} before it answered; \
             start it by hand to see why, since its output is never shown here"
        )
    }
}

/// All that may be shown of a command: its arguments, or a variable set before it, may be a key.
pub fn program_of(command: &Command) -> String {
    let program = command.get_program().to_string_lossy();
    program.split_once('=').map_or_else(|| program.to_string(), |(name, _)| format!("{name}=…"))
}
