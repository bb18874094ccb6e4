//! Writes files whole or not at all.

use std::fs::{
    DirBuilder, {self},
};
use std::io::Write;
use std::path::Path;

use anyhow::{Context, Result, bail};

use super::cleanup;

/// Creates missing folders. A kill or a full disk leaves the old file as it was.
pub fn write(path: &Path, content: impl AsRef<[u8]>) -> Result<()> {
    replace(path, content.as_ref(), None)
        .with_context(|| format!("cannot write {}", path.display()))
}

/// As [`write`], for what only its owner may read.
pub fn write_private(path: &Path, content: impl AsRef<[u8]>) -> Result<()> {
    replace(path, content.as_ref(), Some(0o600))
        .with_context(|| format!("cannot write {}", path.display()))
}

/// With no `mode`, the file keeps the one it has.
#[cfg_attr(not(unix), allow(unused_mut, unused_variables))]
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
    let folder = path.parent().unwrap_or(Path::new("."));
    fs::create_dir_all(folder)?;
    let mut builder = tempfile::Builder::new();
    #[cfg(unix)]
    {
        use std::os::unix::fs::PermissionsExt;
        let mode = mode.or_else(|| Some(path.metadata().ok()?.permissions().mode()));
        builder.permissions(fs::Permissions::from_mode(mode.unwrap_or(0o666)));
    }
    let _uninterrupted = cleanup::hold();
    let mut file = builder.tempfile_in(folder)?;
    file.as_file_mut().write_all(content)?;
    file.as_file().sync_all()?;
    file.persist(&path).map_err(|failure| failure.error)?;
    Ok(())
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
        Err(error) if error.kind() == std::io::ErrorKind::NotFound => Ok(()),
        removed => removed.with_context(|| format!("cannot remove {}", path.display())),
    }
}
