//! What we keep about one store that is as private as its notes: a JSON file that only its owner reads.

use std::fs::File;
use std::marker::PhantomData;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, anyhow, ensure};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

use super::files;
use super::home::Home;

/// Holds a folder for each store.
pub const FOLDER: &str = "stores";
/// The remote hosts to which a store's questions may be sent.
pub const CONSENT: &str = "consent.json";
const FORMAT: u32 = 1;

#[derive(Serialize, Deserialize)]
struct Versioned<T> {
    format: u32,
    content: T,
}

pub struct PrivateFile<T> {
    path: PathBuf,
    content: PhantomData<T>,
}

impl<T: Serialize + DeserializeOwned> PrivateFile<T> {
    /// `store` is its system and its location. The name is not keyed, so that a lost key loses no file.
    pub fn new(home: &Home, store: [&str; 2], name: &str) -> Self {
        let folder = hex::encode(&Sha256::digest(store.join("\0"))[..8]);
        Self { path: home.path().join(FOLDER).join(folder).join(name), content: PhantomData }
    }

    /// Every store's file of this name.
    pub fn of_every_store(home: &Home, name: &str) -> impl Iterator<Item = Self> {
        all(home, name).into_iter().map(|path| Self { path, content: PhantomData })
    }

    pub fn path(&self) -> &Path {
        &self.path
    }

    /// An error never quotes the file.
    pub fn read(&self) -> Result<Option<T>> {
        let path = self.path.display();
        let bytes = match std::fs::read(&self.path) {
            Err(error) if error.kind() == std::io::ErrorKind::NotFound => return Ok(None),
            read => read.with_context(|| format!("cannot read {path}"))?,
        };
        let damaged = |error: serde_json::Error| {
            anyhow!("{path} is damaged at line {}; mend it, or move it away", error.line())
        };
        let Versioned::<serde::de::IgnoredAny> { format, .. } =
            serde_json::from_slice(&bytes).map_err(damaged)?;
        ensure!(format <= FORMAT, "{path} was written by a newer openclaw-bench; upgrade");
        Ok(Some(serde_json::from_slice::<Versioned<T>>(&bytes).map_err(damaged)?.content))
    }

    pub fn write(&self, content: &T) -> Result<()> {
        self.prepare()?;
        files::write_private(
            &self.path,
            serde_json::to_string_pretty(&Versioned { format: FORMAT, content })?,
        )
    }

    pub fn remove(&self) -> Result<()> {
        files::remove(&self.path)
    }

    /// Keeps other commands from changing the file while the result lives.
    pub fn lock(&self) -> Result<File> {
        self.prepare()?;
        let mut options = File::options();
        #[cfg(unix)]
        std::os::unix::fs::OpenOptionsExt::mode(&mut options, 0o600);
        let lock = options.create(true).append(true).open(self.path.with_extension("lock"));
        lock.and_then(|lock| lock.lock().map(|()| lock))
            .with_context(|| format!("cannot lock {}", self.path.display()))
    }

    fn prepare(&self) -> Result<()> {
        self.path.parent().map_or(Ok(()), files::create_private_dir)
    }
}

/// Every store's file of this name.
pub fn all(home: &Home, name: &str) -> Vec<PathBuf> {
    let stores = home.path().join(FOLDER).read_dir().into_iter().flatten().flatten();
    stores.map(|store| store.path().join(name)).filter(|path| path.exists()).collect()
}
