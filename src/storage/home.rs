//! The folder that holds our state, and the key kept in it. Nothing is created until it is needed.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, anyhow};

use super::files;
use crate::privacy::Key;

pub const KEY: &str = "key";
pub const DEMO: &str = "demo";
pub const INSTANCES: &str = "instances";

#[derive(Clone)]
pub struct Home(PathBuf);

/// A path from the environment; an empty value counts as unset.
pub fn path_from_env(name: &str) -> Option<PathBuf> {
    std::env::var_os(name).filter(|value| !value.is_empty()).map(PathBuf::from)
}

/// The value of `variable`, or our folder under the platform's `default`.
pub fn folder(variable: &str, default: Option<PathBuf>) -> Result<PathBuf> {
    let folder = path_from_env(variable).or_else(|| Some(default?.join("openclaw-bench")));
    Ok(std::path::absolute(
        folder.ok_or_else(|| anyhow!("cannot find your home folder; set {variable}"))?,
    )?)
}

impl Home {
    pub fn locate() -> Result<Self> {
        folder("OPENCLAW_BENCH_HOME", dirs::data_local_dir()).map(Self::at)
    }

    pub fn at(folder: PathBuf) -> Self {
        Self(folder)
    }

    pub fn path(&self) -> &Path {
        &self.0
    }

    /// The path for `name`, with the folder made if need be.
    pub fn prepare(&self, name: &str) -> Result<PathBuf> {
        files::create_private_dir(&self.0)
            .context("set OPENCLAW_BENCH_HOME to a folder you can write to")?;
        Ok(self.0.join(name))
    }

    pub fn key(&self) -> Result<Key> {
        let path = self.prepare(KEY)?;
        if !path.exists() {
            files::create_private(&path, &random_bytes::<{ Key::BYTES }>()?)?;
        }
        let secret = fs::read(&path).with_context(|| format!("cannot read {}", path.display()))?;
        let secret = secret.try_into().map_err(|_| {
            anyhow!(
                "the key {} is damaged; restore it, or move it away to get a new one. Saved \
                 questions stay, but earlier runs will not compare with later ones",
                path.display()
            )
        })?;
        Ok(Key::new(&secret))
    }
}

/// Whether `name` has the shape of those that we make of a hash or of random bytes.
pub fn is_hex(name: &str, digits: usize) -> bool {
    name.len() == digits && name.bytes().all(|byte| matches!(byte, b'0'..=b'9' | b'a'..=b'f'))
}

pub fn random_bytes<const N: usize>() -> Result<[u8; N]> {
    let mut bytes = [0; N];
    getrandom::fill(&mut bytes)
        .map_err(|error| anyhow!("the system gave no random numbers: {error}"))?;
    Ok(bytes)
}
