//! What `apply` has done to one store. It is written before each change, so that `--undo` works
//! after a crash at any point.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::io::Write;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use serde::{Deserialize, Serialize};
use serde_json::Value;
use sha2::{Digest, Sha256};

use super::settings::PreviousSetting;
use crate::openclaw::{WorkspaceFile, old_pieces};
use crate::remedy::Variant;
use crate::storage::files;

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
    pub settings: BTreeMap<String, PreviousSetting>,
    /// The values that an `apply` which did not finish was to set.
    pub unset: BTreeMap<String, Value>,
    /// What we set for our plugin. The other values that we set are in `variant`.
    #[serde(default)]
    pub plugin_settings: BTreeMap<String, Value>,
    /// What an `apply` which did not finish was to do.
    #[serde(default)]
    pub unfinished: Option<Variant>,
}

#[derive(Clone, Copy, PartialEq)]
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
            None if old_pieces::is_unedited(&self.workspace, path) => Owner::Us,
            None => Owner::Other,
        }
    }

    pub fn has_files(&self) -> bool {
        !self.files.is_empty()
    }

    /// With an earlier release's pieces, which the journal may have lost.
    pub fn paths(&self, owner: Owner) -> Vec<String> {
        let all: BTreeSet<_> =
            self.files.keys().cloned().chain(old_pieces::find(&self.workspace)).collect();
        all.into_iter().filter(|path| self.owner(path) == owner).collect()
    }

    pub fn applied_value(&self, key: &str) -> &Value {
        self.plugin_settings.get(key).or(self.variant.settings.get(key)).unwrap_or(&Value::Null)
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

    /// Whole or not at all, and never over a file that is not ours, however lately that appeared.
    pub fn write(&self, new: &WorkspaceFile) -> Result<()> {
        let file = self.workspace.join(&new.path);
        let write = || -> Result<()> {
            let folder = file.parent().unwrap_or(&self.workspace);
            fs::create_dir_all(folder)?;
            files::remove(&folder.join(UNFINISHED))?;
            let mut builder = tempfile::Builder::new();
            #[cfg(unix)]
            builder.permissions(std::os::unix::fs::PermissionsExt::from_mode(new.mode));
            let mut draft = builder.prefix(UNFINISHED).rand_bytes(0).tempfile_in(folder)?;
            draft.write_all(new.text.expose().as_bytes())?;
            draft.as_file().sync_data()?;
            self.remove(&new.path)?;
            Ok(draft.persist_noclobber(&file).map(drop).map_err(|failure| failure.error)?)
        };
        write().with_context(|| format!("cannot write {}", file.display()))
    }

    /// Only if the file is as we wrote it.
    pub fn remove(&self, path: &str) -> Result<()> {
        if self.owner(path) == Owner::Us {
            files::remove(&self.workspace.join(path))
        } else {
            Ok(())
        }
    }

    /// Forgets the files that are gone, so that a later one of the same name is not taken for ours.
    pub fn prune(&mut self) {
        let workspace = &self.workspace;
        self.files.retain(|path, _| workspace.join(path).symlink_metadata().is_ok());
    }

    /// Removes those of `paths` that are as we wrote them, and the folders that we made if they are empty.
    pub fn remove_files(&self, paths: &[String]) -> Result<()> {
        for path in self.files.keys() {
            let _ = fs::remove_file(self.workspace.join(path).with_file_name(UNFINISHED));
        }
        paths.iter().try_for_each(|path| self.remove(path))?;
        let had_pieces = paths.iter().any(|path| old_pieces::is_piece(path));
        let of_pieces = old_pieces::FOLDERS.iter().filter(|_| had_pieces).map(PathBuf::from);
        for folder in of_pieces.chain(self.folders.iter().rev().cloned()) {
            let _ = fs::remove_dir(self.workspace.join(folder));
        }
        Ok(())
    }
}
