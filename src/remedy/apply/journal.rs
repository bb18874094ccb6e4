//! What `apply` has done to one store. It is written before each change, so that `--undo` works
//! after a crash at any point.

use std::collections::{BTreeMap, BTreeSet};
use std::fs::{
    File, {self},
};
use std::io::Write;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

use crate::storage::files;
use crate::store::{Former, Variant};

/// A file is written under this name first, which is not indexed, and which `--undo` knows.
const UNFINISHED: &str = ".openclaw-bench.tmp";

#[derive(Default, Serialize, Deserialize)]
pub struct Journal {
    /// All that has been applied.
    pub variant: Variant,
    pub workspace: PathBuf,
    /// The hashes of what we wrote, or were about to write, at each path.
    files: BTreeMap<String, BTreeSet<String>>,
    /// Those that did not exist.
    folders: BTreeSet<PathBuf>,
    pub settings: BTreeMap<String, Former>,
    /// The values that an `apply` which did not finish was to set.
    pub unset: BTreeMap<String, serde_json::Value>,
}

#[derive(PartialEq)]
pub enum Owner {
    Nobody,
    Us,
    /// We wrote it, and someone has edited it since.
    Editor,
    Other,
}

fn hash(content: &[u8]) -> String {
    hex::encode(&Sha256::digest(content)[..16])
}

impl Journal {
    pub fn new(workspace: PathBuf) -> Self {
        Self { workspace, ..Self::default() }
    }

    pub fn owner(&self, path: &str) -> Owner {
        let file = self.workspace.join(path);
        let is_as_written = |hashes: &BTreeSet<String>| {
            !file.is_symlink()
                && fs::read(&file).is_ok_and(|content| hashes.contains(&hash(&content)))
        };
        match self.files.get(path) {
            _ if file.symlink_metadata().is_err() => Owner::Nobody,
            Some(hashes) if is_as_written(hashes) => Owner::Us,
            Some(_) => Owner::Editor,
            None => Owner::Other,
        }
    }

    pub fn paths(&self) -> impl Iterator<Item = &String> {
        self.files.keys()
    }

    /// Notes that `text` is about to be written at `path`.
    pub fn intend(&mut self, path: &str, text: &str) -> Result<()> {
        for folder in
            Path::new(path).ancestors().skip(1).filter(|folder| !folder.as_os_str().is_empty())
        {
            let real = self.workspace.join(folder);
            ensure!(
                !real.is_symlink(),
                "{} is a symbolic link, so a file there would lie outside the workspace; move it away",
                real.display()
            );
            self.folders.extend((!real.exists()).then(|| folder.to_owned()));
        }
        self.files.entry(path.to_owned()).or_default().insert(hash(text.as_bytes()));
        Ok(())
    }

    /// Whole or not at all.
    #[cfg_attr(not(unix), allow(unused_variables))]
    pub fn write(&self, path: &str, text: &str, mode: u32) -> Result<()> {
        let file = self.workspace.join(path);
        let unfinished = file.with_file_name(UNFINISHED);
        let write = || {
            fs::create_dir_all(file.parent().unwrap_or(&self.workspace))?;
            let _ = fs::remove_file(&unfinished);
            let mut options = File::options();
            #[cfg(unix)]
            std::os::unix::fs::OpenOptionsExt::mode(&mut options, mode);
            let mut draft = options.write(true).create_new(true).open(&unfinished)?;
            draft.write_all(text.as_bytes())?;
            draft.sync_data()?;
            fs::rename(&unfinished, &file)
        };
        write()
            .inspect_err(|_| drop(fs::remove_file(&unfinished)))
            .with_context(|| format!("cannot write {}", file.display()))
    }

    /// Forgets the files that are gone, so that a later one of the same name is not taken for ours.
    pub fn prune(&mut self) {
        let workspace = &self.workspace;
        self.files.retain(|path, _| workspace.join(path).symlink_metadata().is_ok());
    }

    /// Removes every file that is as we wrote it, and the folders that we made if they are empty.
    pub fn remove_files(&self) -> Result<()> {
        for path in self.files.keys() {
            let file = self.workspace.join(path);
            let _ = fs::remove_file(file.with_file_name(UNFINISHED));
            if self.owner(path) == Owner::Us {
                files::remove(&file)?;
            }
        }
        self.folders
            .iter()
            .rev()
            .for_each(|folder| drop(fs::remove_dir(self.workspace.join(folder))));
        Ok(())
    }
}
