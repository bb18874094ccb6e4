//! The undated copies of notes that an earlier release's `keep-old-notes` wrote. A piece's name is a hash
//! of its text, so one that nobody has edited is known for ours even without the journal.

use std::path::Path;

use sha2::{Digest, Sha256};

pub const FOLDERS: [&str; 2] = ["memory/kept/copies", "memory/kept"];
const DIGITS: usize = 12;
const IGNORE_FILE_OPENING: &str = "# Copies of notes, made by openclaw-bench.\n";

pub fn is_piece(path: &str) -> bool {
    let (folder, name) = path.rsplit_once('/').unwrap_or_default();
    let digits = name.strip_suffix(".md").unwrap_or_default();
    FOLDERS.contains(&folder)
        && digits.len() == DIGITS
        && digits.bytes().all(|byte| byte.is_ascii_digit())
}

/// Whether the file at `path` is a piece or its folder's `.gitignore`, and as we wrote it.
pub fn is_unedited(workspace: &Path, path: &str) -> bool {
    let file = workspace.join(path);
    let Some(text) = std::fs::read_to_string(&file).ok().filter(|_| !file.is_symlink()) else {
        return false;
    };
    let hash =
        Sha256::digest(&text).iter().take(7).fold(0u64, |hash, &byte| hash << 8 | u64::from(byte));
    match is_piece(path) {
        true => path.ends_with(&format!("{:0DIGITS$}.md", hash % 10u64.pow(DIGITS as u32))),
        false => {
            path.ends_with("/.gitignore")
                && text.starts_with(IGNORE_FILE_OPENING)
                && text.lines().count() == 3
        }
    }
}

/// Their paths from the workspace.
pub fn find(workspace: &Path) -> Vec<String> {
    let paths = FOLDERS.iter().flat_map(|folder| {
        let entries = workspace.join(folder).read_dir().into_iter().flatten().flatten();
        entries.map(move |entry| format!("{folder}/{}", entry.file_name().to_string_lossy()))
    });
    paths.filter(|path| is_unedited(workspace, path)).collect()
}
