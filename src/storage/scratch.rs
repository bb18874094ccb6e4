//! Private folders for copies of a user's memory, removed when the run ends however it ends.

use std::fs::{DirEntry, File};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};

use super::home::Home;
use super::{cleanup, files, home};

const PREFIX: &str = "scratch-";
const LOCK: &str = ".lock";
const CONTENTS: &str = "files";

pub struct Scratch {
    folder: PathBuf,
    contents: PathBuf,
    /// The system releases this lock however we die, which tells the next run that the folder is abandoned.
    lock: Option<File>,
}

/// Keeps a sweep away from a folder that is made but not yet locked.
fn lock_home(home: &Home) -> Option<File> {
    File::open(home.path().join(home::KEY)).ok().filter(|file| cfg!(unix) && file.lock().is_ok())
}

impl Scratch {
    pub fn new(home: &Home) -> Result<Self> {
        home.key()?;
        let folder =
            home.prepare(&format!("{PREFIX}{}", hex::encode(home::random_bytes::<6>()?)))?;
        let mut scratch = Self { contents: folder.join(CONTENTS), folder, lock: None };
        let _no_sweep = lock_home(home);
        let mut pending = cleanup::hold();
        pending.paths.push(scratch.folder.clone());
        let made = files::create_private_dir(&scratch.contents).and_then(|()| {
            let lock = File::create(scratch.folder.join(LOCK))?;
            lock.lock()?;
            Ok(lock)
        });
        drop(pending);
        scratch.lock =
            Some(made.with_context(|| format!("cannot prepare {}", scratch.folder.display()))?);
        Ok(scratch)
    }

    /// An empty folder of mode 0700.
    pub fn path(&self) -> &Path {
        &self.contents
    }
}

impl Drop for Scratch {
    fn drop(&mut self) {
        let mut pending = cleanup::hold();
        self.lock = None;
        cleanup::remove_folder(&self.folder);
        pending.paths.retain(|folder| *folder != self.folder);
    }
}

/// The user may keep a `scratch-pad` in the same folder.
fn is_ours(entry: &DirEntry) -> bool {
    let name = entry.file_name();
    let is_own = |inner: DirEntry| [LOCK, CONTENTS].iter().any(|own| inner.file_name() == *own);
    name.to_string_lossy().strip_prefix(PREFIX).is_some_and(|id| home::is_hex(id, 12))
        && entry.path().read_dir().is_ok_and(|inner| inner.flatten().all(is_own))
}

/// Removes the folders of runs that were killed.
pub fn sweep(home: &Home) {
    let entries = home.path().read_dir().into_iter().flatten().flatten();
    for entry in entries.filter(is_ours) {
        let _no_newcomer = lock_home(home);
        let in_use = File::open(entry.path().join(LOCK)).is_ok_and(|lock| lock.try_lock().is_err());
        if !in_use {
            cleanup::remove_folder(&entry.path());
        }
    }
}
