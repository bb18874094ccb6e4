//! What must not outlive a run: scratch folders and child processes. Ctrl-C removes them too.

use std::path::{Path, PathBuf};
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use crate::exit;

pub struct Pending {
    pub folders: Vec<PathBuf>,
    pub process_groups: Vec<u32>,
}

static PENDING: Mutex<Pending> =
    Mutex::new(Pending { folders: Vec::new(), process_groups: Vec::new() });

/// An interrupt waits while this is held. After an interrupt, this blocks until the process has exited.
pub fn hold() -> MutexGuard<'static, Pending> {
    PENDING.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Handles Ctrl-C, SIGTERM and SIGHUP. OpenClaw relays one Ctrl-C three times, so a repeat means nothing more.
pub fn on_interrupt() {
    // Without a handler the signal still ends the run, and the next one sweeps up.
    let _ = ctrlc::set_handler(|| {
        let pending = hold();
        pending.process_groups.iter().copied().for_each(kill_group);
        pending.folders.iter().for_each(|folder| remove_folder(folder));
        std::process::exit(exit::INTERRUPTED.into());
    });
}

pub fn remove_folder(folder: &Path) {
    // A dying child, or our own main thread, may still add a file while the folder is being emptied.
    for _ in 0..20 {
        if std::fs::remove_dir_all(folder).is_ok() || !folder.exists() {
            return;
        }
        std::thread::sleep(Duration::from_millis(25));
    }
}

#[cfg(unix)]
pub fn kill_group(leader: u32) {
    use rustix::process::{Pid, Signal, kill_process_group};
    if let Some(group) = i32::try_from(leader).ok().and_then(Pid::from_raw) {
        let _ = kill_process_group(group, Signal::KILL);
    }
}

#[cfg(not(unix))]
pub fn kill_group(leader: u32) {
    let _ = std::process::Command::new("taskkill")
        .args(["/F", "/T", "/PID", &leader.to_string()])
        .output();
}
