//! The real `git`, for setting repositories up and for looking at what was pushed.

use std::path::Path;
use std::process::Command;

use super::Output;

pub fn git(folder: &Path, line: &str) -> String {
    let mut command = Command::new("git");
    command.args([
        "-c",
        "user.name=Test",
        "-c",
        "user.email=test@example.com",
        "-c",
        "init.defaultBranch=trunk",
        "-c",
        "gc.auto=0",
    ]);
    command
        .args(shell_words::split(line).unwrap())
        .current_dir(folder)
        .env("GIT_CONFIG_GLOBAL", "/dev/null");
    Output::of(&mut command).succeeds().stdout.trim().to_owned()
}

pub fn commit(checkout: &Path, file: &str, content: &str) {
    let path = checkout.join(file);
    std::fs::create_dir_all(path.parent().unwrap()).unwrap();
    std::fs::write(path, content).unwrap();
    git(checkout, "add --all");
    git(checkout, "commit -qm change");
}

/// A checkout with two commits and `files` files that do not compress.
pub fn project_with(checkout: &Path, files: usize) {
    use sha2::{Digest, Sha512};
    std::fs::create_dir_all(checkout).unwrap();
    git(checkout, "init -q");
    for number in 0..files {
        let folder = checkout.join(format!("src/part{}", number % 300));
        std::fs::create_dir_all(&folder).unwrap();
        let noise: Vec<u8> =
            (0..8).flat_map(|block| Sha512::digest(format!("{number}/{block}"))).collect();
        std::fs::write(folder.join(format!("file{number}.bin")), noise).unwrap();
    }
    commit(checkout, "README.md", "one");
    commit(checkout, "README.md", "two");
}
