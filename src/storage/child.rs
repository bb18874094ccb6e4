//! Child processes that end with the run, together with whatever they started.

use std::io::{
    Read, {self},
};
use std::process::{Child, ChildStdin, ChildStdout, Command, ExitStatus, Output, Stdio};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::thread;
use std::time::{Duration, Instant};

use super::cleanup;

pub(super) const STOP: &str = include_str!("stop.sh");
const GRACE: Duration = Duration::from_secs(2);

/// Asks a child to exit, as by closing its input. Its own exit handlers then get to run.
pub type Dismiss = Box<dyn Fn() + Send + Sync>;

pub(super) struct Running {
    pub id: u32,
    child: Mutex<Child>,
    dismiss: Option<Dismiss>,
}

/// Stopped when it is dropped, when the run is interrupted, and when the run is killed.
pub struct Supervised(Arc<Running>);

impl Supervised {
    pub fn start(command: &mut Command, dismiss: Option<Dismiss>) -> io::Result<Self> {
        let mut pending = cleanup::hold();
        let child = in_its_own_group(command).spawn()?;
        let running = Arc::new(Running { id: child.id(), child: Mutex::new(child), dismiss });
        pending.children.push(running.clone());
        Ok(Self(running))
    }

    pub fn pipes(&self) -> Option<(ChildStdin, ChildStdout)> {
        let child = &mut *self.0.child();
        child.stdin.take().zip(child.stdout.take())
    }

    pub fn has_exited(&self) -> bool {
        self.0.wait(Duration::ZERO).is_some()
    }

    pub fn wait_briefly(&self) -> Option<ExitStatus> {
        self.0.wait(GRACE)
    }
}

impl Drop for Supervised {
    fn drop(&mut self) {
        self.0.stop();
        cleanup::hold().children.retain(|child| !Arc::ptr_eq(child, &self.0));
    }
}

/// As [`Command::output`], for a command that must not outlive the run or take over `patience`.
pub fn output(command: &mut Command, patience: Duration) -> io::Result<Output> {
    fn drain(pipe: Option<impl Read + Send + 'static>) -> thread::JoinHandle<Vec<u8>> {
        thread::spawn(move || {
            let mut bytes = Vec::new();
            let _ = pipe.map(|mut pipe| pipe.read_to_end(&mut bytes));
            bytes
        })
    }
    command.stdin(Stdio::null()).stdout(Stdio::piped()).stderr(Stdio::piped());
    let child = Supervised::start(command, None)?;
    let stdout = drain(child.0.child().stdout.take());
    let stderr = drain(child.0.child().stderr.take());
    let status = child.0.wait(patience).ok_or_else(|| {
        let message = format!("it did not finish in {} s", patience.as_secs());
        io::Error::new(io::ErrorKind::TimedOut, message)
    })?;
    // What it left running could keep the pipes open.
    drop(child);
    let [stdout, stderr] = [stdout, stderr].map(|reader| reader.join().unwrap_or_default());
    Ok(Output { status, stdout, stderr })
}

impl Running {
    fn child(&self) -> MutexGuard<'_, Child> {
        self.child.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn wait(&self, patience: Duration) -> Option<ExitStatus> {
        let started = Instant::now();
        loop {
            let status = self.child().try_wait();
            if !matches!(status, Ok(None)) || started.elapsed() >= patience {
                return status.ok().flatten();
            }
            thread::sleep(Duration::from_millis(5));
        }
    }

    pub fn stop(&self) {
        self.dismiss.iter().for_each(|dismiss| dismiss());
        if self.wait(if self.dismiss.is_some() { GRACE } else { Duration::ZERO }).is_none() {
            stop_family(self.id);
        }
        #[cfg(unix)]
        if let Some(group) = i32::try_from(self.id).ok().and_then(rustix::process::Pid::from_raw) {
            let _ = rustix::process::kill_process_group(group, rustix::process::Signal::KILL);
        }
        let mut child = self.child();
        let _ = child.kill();
        let _ = child.wait();
    }
}

fn stop_family(leader: u32) {
    let _ = if cfg!(unix) {
        shell().arg("-c").arg(format!("{STOP}stop 0 {leader}")).output()
    } else {
        Command::new("taskkill").args(["/F", "/T", "/PID", &leader.to_string()]).output()
    };
}

/// The terminal's Ctrl-C then reaches only us, and we decide the order in which things end.
fn in_its_own_group(command: &mut Command) -> &mut Command {
    #[cfg(unix)]
    std::os::unix::process::CommandExt::process_group(command, 0);
    command
}

/// A silent shell, which holds none of our streams or folders.
pub(super) fn shell() -> Command {
    let mut shell = Command::new("/bin/sh");
    in_its_own_group(&mut shell).env_clear().current_dir("/");
    shell.stdin(Stdio::null()).stdout(Stdio::null()).stderr(Stdio::null());
    shell
}
