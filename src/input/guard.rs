//! Keeps a command from reading a file that it is going to write over.

use std::path::{Path, PathBuf};
use std::sync::OnceLock;

use anyhow::Result;

use crate::exit;

/// The files that the command will replace, each with the flag that asks for it.
static OUTPUTS: OnceLock<Vec<(String, PathBuf)>> = OnceLock::new();

/// From now on, [`check`] refuses these files.
pub fn reserve(outputs: Vec<(String, PathBuf)>) {
    OUTPUTS.get_or_init(|| outputs);
}

pub fn check(input: &Path) -> Result<()> {
    match OUTPUTS.get().into_iter().flatten().find(|(_, output)| is_same_file(input, output)) {
        Some((flag, _)) => Err(exit::usage(format!(
            "{flag} would write over {}, which this command reads; choose another name",
            input.display()
        ))),
        None => Ok(()),
    }
}

/// Under any name: through a link, or in another case where the file system ignores case.
fn is_same_file(one: &Path, other: &Path) -> bool {
    #[cfg(unix)]
    let identity = |path: &Path| {
        use std::os::unix::fs::MetadataExt;
        path.metadata().ok().map(|file| (file.dev(), file.ino()))
    };
    #[cfg(not(unix))]
    let identity = |path: &Path| path.canonicalize().ok();
    other.is_file() && identity(one) == identity(other)
}
