//! Writes files whole or not at all.

use std::fs::{self, DirBuilder};
use std::io::{ErrorKind, Write};
use std::path::Path;

use anyhow::{Context, Result, bail};
use tempfile::NamedTempFile;

use super::{cleanup, home};

const PRIVATE: u32 = 0o600;

/// Creates missing folders. A kill or a full disk leaves the old file as it was.
pub fn write(path: &Path, content: impl AsRef<[u8]>) -> Result<()> {
    replace(path, content.as_ref(), None)
        .with_context(|| format!("cannot write {}", path.display()))
}

/// As [`write`], for what only its owner may read.
pub fn write_private(path: &Path, content: impl AsRef<[u8]>) -> Result<()> {
    replace(path, content.as_ref(), Some(PRIVATE))
        .with_context(|| format!("cannot write {}", path.display()))
}

/// As [`write_private`], but a file that another run has made meanwhile stays.
pub fn create_private(path: &Path, content: &[u8]) -> Result<()> {
    let keep = |draft: NamedTempFile| match draft.persist_noclobber(path) {
        Err(failure) if failure.error.kind() != ErrorKind::AlreadyExists => Err(failure.error),
        _ => Ok(()),
    };
    with_draft(path, content, Some(PRIVATE), keep)
        .with_context(|| format!("cannot write {}", path.display()))
}

fn replace(path: &Path, content: &[u8], mode: Option<u32>) -> Result<()> {
    // A device or a pipe, such as /dev/stdout, must not be renamed over.
    if path.exists() && !path.is_file() {
        return Ok(fs::write(path, content)?);
    }
    let name = path.to_string_lossy();
    let owner = ["-wal", "-shm", "-journal"].iter().find_map(|suffix| name.strip_suffix(suffix));
    if is_database(path) || owner.is_some_and(|owner| is_database(Path::new(owner))) {
        bail!("it is a database or part of one, and may be a memory store; choose another name");
    }
    let path = fs::canonicalize(path).or_else(|_| std::path::absolute(path))?;
    with_draft(&path, content, mode, |draft| Ok(draft.persist(&path).map(drop)?))
}

/// Writes a draft beside `path`, for `keep` to move into place. With no `mode`, it gets the mode of
/// the file that is there.
#[cfg_attr(not(unix), allow(unused_variables))]
fn with_draft(
    path: &Path,
    content: &[u8],
    mode: Option<u32>,
    keep: impl FnOnce(NamedTempFile) -> std::io::Result<()>,
) -> Result<()> {
    let folder = path.parent().unwrap_or(Path::new("."));
    fs::create_dir_all(folder)?;
    let name = format!(".openclaw-bench-{}", hex::encode(home::random_bytes::<6>()?));
    let mut builder = tempfile::Builder::new();
    builder.prefix(&name).rand_bytes(0);
    #[cfg(unix)]
    {
        use std::os::unix::fs::PermissionsExt;
        let mode = mode.or_else(|| Some(path.metadata().ok()?.permissions().mode()));
        builder.permissions(fs::Permissions::from_mode(mode.unwrap_or(0o666)));
    }
    // The watchdog learns of the draft before it exists, and so removes it after any kill.
    let draft = folder.join(&name);
    cleanup::hold().paths.push(draft.clone());
    let mut pending = cleanup::hold();
    let written = builder.tempfile_in(folder).and_then(|mut file| {
        file.write_all(content)?;
        file.as_file().sync_all()?;
        keep(file)
    });
    pending.paths.retain(|path| *path != draft);
    Ok(written?)
}

fn is_database(path: &Path) -> bool {
    let mut header = [0; 16];
    let read =
        fs::File::open(path).and_then(|mut file| std::io::Read::read_exact(&mut file, &mut header));
    read.is_ok() && &header == b"SQLite format 3\0"
}

pub fn create_private_dir(path: &Path) -> Result<()> {
    let mut builder = DirBuilder::new();
    #[cfg(unix)]
    std::os::unix::fs::DirBuilderExt::mode(&mut builder, 0o700);
    builder
        .recursive(true)
        .create(path)
        .with_context(|| format!("cannot create {}", path.display()))
}

/// Removes a file or a folder, if it is there.
pub fn remove(path: &Path) -> Result<()> {
    let removed = if path.is_dir() { fs::remove_dir_all(path) } else { fs::remove_file(path) };
    match removed {
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(()),
        removed => removed.with_context(|| format!("cannot remove {}", path.display())),
    }
}
