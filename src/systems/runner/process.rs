//! A child process that answers each line with a line. Whatever it does, we get an answer or an error in time.

use std::io::{BufRead, BufReader, Read, Write};
use std::process::{Child, Command, Stdio};
use std::sync::mpsc::{self, Receiver, RecvTimeoutError, Sender};
use std::thread;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, anyhow, bail};

use crate::input::MIB;
use crate::storage::cleanup;

const MOST_LINE_BYTES: u64 = 64 * MIB;
const GRACE: Duration = Duration::from_secs(2);

pub struct Process {
    child: Child,
    requests: Option<Sender<String>>,
    replies: Receiver<Vec<u8>>,
    /// Whether it is between requests, and so deserves time to close its files.
    is_idle: bool,
}

impl Process {
    pub fn start(command: &mut Command) -> Result<Self> {
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::null());
        #[cfg(unix)]
        std::os::unix::process::CommandExt::process_group(command, 0);
        let mut pending = cleanup::hold();
        let mut child = command.spawn().with_context(|| {
            format!(
                "cannot start `{}`; check that it is installed and executable",
                command.get_program().display()
            )
        })?;
        pending.process_groups.push(child.id());
        let (mut stdin, stdout) =
            child.stdin.take().zip(child.stdout.take()).context("the runner has no pipes")?;

        // Both pipes get a thread, since a child that stops reading would block a write as surely as a read.
        let (requests, to_write) = mpsc::channel::<String>();
        thread::spawn(move || {
            to_write.into_iter().try_for_each(|line| stdin.write_all(line.as_bytes()))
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
        Ok(Self { child, requests: Some(requests), replies, is_idle: false })
    }

    pub fn exchange(&mut self, request: String, timeout: Duration) -> Result<Vec<u8>> {
        if self.is_idle {
            self.expect_silence(Duration::ZERO)?;
        }
        self.is_idle = false;
        // If this fails the child has gone, which the wait below reports.
        let _ = self.requests.as_ref().map(|requests| requests.send(request + "\n"));
        let started = Instant::now();
        let mut exited_at = None;
        loop {
            match self.replies.recv_timeout(Duration::from_millis(100)) {
                Ok(line) if line.len() as u64 > MOST_LINE_BYTES => {
                    bail!(
                        "it wrote a line longer than the limit of {} MiB; return fewer memories at a time",
                        MOST_LINE_BYTES / MIB
                    )
                }
                Ok(line) => {
                    self.is_idle = true;
                    return Ok(line);
                }
                Err(RecvTimeoutError::Disconnected) => return Err(self.death()),
                Err(RecvTimeoutError::Timeout) if started.elapsed() > timeout => {
                    bail!(
                        "it timed out: no answer in {} s. If it is only slow, raise OPENCLAW_BENCH_RUNNER_TIMEOUT",
                        timeout.as_secs()
                    )
                }
                // A child of its own can keep the pipe open after it has died.
                Err(RecvTimeoutError::Timeout) if matches!(self.child.try_wait(), Ok(Some(_))) => {
                    if exited_at.get_or_insert_with(Instant::now).elapsed() > GRACE / 4 {
                        return Err(self.death());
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
                "it wrote a line that nobody asked for; answer each request with exactly one line, and log to stderr"
            );
        }
        Ok(())
    }

    fn wait_briefly(&mut self) -> Option<std::process::ExitStatus> {
        let started = Instant::now();
        while matches!(self.child.try_wait(), Ok(None)) && started.elapsed() < GRACE {
            thread::sleep(Duration::from_millis(5));
        }
        self.child.try_wait().ok().flatten()
    }

    fn death(&mut self) -> anyhow::Error {
        let how = self
            .wait_briefly()
            .map_or("closed its output".to_owned(), |status| format!("exited ({status})"));
        anyhow!(
            "it {how} before it answered; start it by hand to see why, since its output is never shown here"
        )
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        self.requests = None;
        if self.is_idle {
            self.wait_briefly();
        }
        let mut pending = cleanup::hold();
        cleanup::kill_group(self.child.id());
        let _ = self.child.kill();
        let _ = self.child.wait();
        pending.process_groups.retain(|&group| group != self.child.id());
    }
}
