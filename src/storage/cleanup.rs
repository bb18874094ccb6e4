//! What must not outlive a run: scratch folders, drafts and child processes. Ctrl-C removes them too, and
//! so does a watchdog after a kill that cannot be caught.

use std::io::Write;
use std::ops::{Deref, DerefMut};
use std::path::{Path, PathBuf};
use std::process::{Child, Stdio};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, LazyLock, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use signal_hook::consts::{SIGINT, SIGTERM};

use super::child;
use super::child::Running;
use crate::exit;

pub struct Pending {
    pub paths: Vec<PathBuf>,
    pub(super) children: Vec<Arc<Running>>,
    /// A shell that reads orders from us. However we end, its input closes and it obeys the last.
    watchdog: Option<Child>,
    order: String,
}

static PENDING: Mutex<Pending> = Mutex::new(Pending {
    paths: Vec::new(),
    children: Vec::new(),
    watchdog: None,
    order: String::new(),
});

/// The watchdog learns of any change when this is dropped.
pub struct Held(MutexGuard<'static, Pending>);

/// An interrupt waits while this is held. After one, this blocks until the process has exited.
pub fn hold() -> Held {
    Held(PENDING.lock().unwrap_or_else(PoisonError::into_inner))
}

impl Deref for Held {
    type Target = Pending;

    fn deref(&self) -> &Pending {
        &self.0
    }
}

impl DerefMut for Held {
    fn deref_mut(&mut self) -> &mut Pending {
        &mut self.0
    }
}

impl Drop for Held {
    fn drop(&mut self) {
        let order = self.last_order();
        if cfg!(unix) && order != self.order {
            // With no watchdog, the next run still sweeps up the folders.
            let _ = self.tell_watchdog(&order);
            self.order = order;
        }
    }
}

impl Pending {
    fn last_order(&self) -> String {
        let mut order = String::new();
        if !self.children.is_empty() {
            let ids: Vec<_> = self.children.iter().map(|child| child.id.to_string()).collect();
            // Their input has just closed, so an idle one needs only a moment to leave by itself.
            order += &format!("stop 0.3 {}; ", ids.join(" "));
        }
        for folder in self.paths.iter().filter_map(|folder| folder.to_str()) {
            order += &format!("command -p rm -rf -- {}; ", shell_words::quote(folder));
        }
        order
    }

    fn tell_watchdog(&mut self, order: &str) -> Option<()> {
        let mut lines = format!("trap {} EXIT\n", shell_words::quote(order));
        if self.watchdog.is_none() {
            self.watchdog = child::shell().stdin(Stdio::piped()).spawn().ok();
            lines.insert_str(0, child::STOP);
        }
        self.watchdog.as_mut()?.stdin.as_mut()?.write_all(lines.as_bytes()).ok()
    }
}

/// Set inside the signal handler itself, and so before a call that the signal broke can fail.
static IS_INTERRUPTED: LazyLock<Arc<AtomicBool>> = LazyLock::new(Arc::default);

/// Handles Ctrl-C and SIGTERM however the run was started, and SIGHUP unless it is under `nohup`.
/// OpenClaw relays one Ctrl-C three times, so a repeat means nothing more.
pub fn on_interrupt() {
    // A signal that cannot be handled ends the run, and the watchdog cleans up.
    let handle = |signal| drop(signal_hook::flag::register(signal, IS_INTERRUPTED.clone()));
    [SIGINT, SIGTERM].into_iter().for_each(handle);
    std::thread::spawn(move || {
        #[cfg(unix)]
        if !ignores_hangups() {
            handle(signal_hook::consts::SIGHUP);
        }
        loop {
            exit_if_interrupted();
            std::thread::sleep(Duration::from_millis(20));
        }
    });
}

/// Whichever thread comes first cleans up, and the other waits for the exit.
pub fn exit_if_interrupted() {
    if IS_INTERRUPTED.load(Ordering::SeqCst) {
        let mut pending = hold();
        pending.children.drain(..).for_each(|child| child.stop());
        pending.paths.drain(..).for_each(|folder| remove_folder(&folder));
        pending.tell_watchdog("");
        std::process::exit(exit::INTERRUPTED.into());
    }
}

/// A child inherits an ignored signal, and so survives sending it to itself.
#[cfg(unix)]
fn ignores_hangups() -> bool {
    child::shell().args(["-c", "kill -s HUP $$"]).status().is_ok_and(|status| status.success())
}

pub fn remove_folder(folder: &Path) {
    // A dying child, or our own main thread, may still add a file while the folder is emptied.
    for _ in 0..20 {
        if std::fs::remove_dir_all(folder).is_ok() || !folder.exists() {
            return;
        }
        std::thread::sleep(Duration::from_millis(25));
    }
}
