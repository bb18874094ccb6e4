//! The cache of passages' vectors: one private file for each workspace, with no text in it.

use std::collections::{BTreeMap, HashSet};
use std::fs::File;
use std::io::{Seek, Write};
use std::path::{Path, PathBuf};

use anyhow::Result;
use sha2::{Digest, Sha256};

use super::corpus::Corpus;
use crate::models::encoders::{DIMENSIONS, Models};
use crate::storage::files;

/// Under the cache's home. It holds a folder for each workspace.
pub const FOLDER: &str = "passages";
const VECTORS: &str = "vectors";
/// Names the workspace, so that the cache of one that is gone can be removed.
const WORKSPACE: &str = "workspace";

/// A hash of the model and the text.
type Key = [u8; 16];
/// One signed byte for each dimension. The length of a vector does not matter to a cosine.
type Vector = [u8; DIMENSIONS];
/// A key, a vector, and their CRC-32, so that damage costs only the records that it hits.
const RECORD: usize = size_of::<Key>() + DIMENSIONS + 4;

pub fn folder(cache_home: &Path, workspace: &Path) -> PathBuf {
    let hash = Sha256::digest(super::real_path(workspace).as_os_str().as_encoded_bytes());
    cache_home.join(FOLDER).join(hex::encode(&hash[..8]))
}

pub fn copy(from_home: &Path, workspace: &Path, to_home: &Path) -> Result<()> {
    let Ok(bytes) = std::fs::read(folder(from_home, workspace).join(VECTORS)) else {
        return Ok(());
    };
    files::create_private_dir(&folder(to_home, workspace))?;
    files::write_private(&folder(to_home, workspace).join(VECTORS), bytes)
}

pub struct Vectors {
    folder: PathBuf,
    /// For each passage, in the corpus's order.
    keys: Vec<Key>,
    known: BTreeMap<Key, Vector>,
    is_changed: bool,
    /// Of several searches at once, only the one that holds this adds to the cache.
    lock: Option<File>,
}

impl Vectors {
    /// A cache that cannot be read is an empty one.
    pub fn open(cache_home: &Path, workspace: &Path, corpus: &Corpus<'_>) -> Self {
        let folder = folder(cache_home, workspace);
        let key = |text: String| {
            let hash =
                Sha256::new().chain_update(corpus.model().id()).chain_update(text).finalize();
            std::array::from_fn(|position| hash[position])
        };
        let keys = corpus.entries.iter().map(|entry| key(entry.embedded_text())).collect();
        let lock = lock(&folder, workspace).ok();
        let mut vectors = Self { folder, keys, known: BTreeMap::new(), is_changed: false, lock };
        let own = vectors.folder.join(VECTORS);
        let is_new = !own.exists();
        vectors.is_changed = vectors.read(&own) != vectors.known.len() * RECORD;
        for other in cache_home.join(FOLDER).read_dir().into_iter().flatten().flatten() {
            let is_orphan = std::fs::read_to_string(other.path().join(WORKSPACE))
                .is_ok_and(|path| !path.is_empty() && !Path::new(&path).exists());
            // A copy of a workspace has the same passages.
            if is_new || is_orphan {
                vectors.is_changed |= vectors.read(&other.path().join(VECTORS)) > 0;
            }
            if is_orphan && vectors.lock.is_some() {
                let _ = files::remove(&other.path());
            }
        }
        vectors
    }

    /// Takes the sound records of our passages from `file`, and returns its length.
    fn read(&mut self, file: &Path) -> usize {
        let wanted: HashSet<_> = self.keys.iter().collect();
        let bytes = std::fs::read(file).unwrap_or_default();
        for record in bytes.as_chunks::<RECORD>().0 {
            if let Some((content, check)) = record.split_last_chunk()
                && let (Some(key), Some(vector)) = (content.first_chunk(), content.last_chunk())
                && wanted.contains(key)
                && checksum(content) == *check
            {
                self.known.insert(*key, *vector);
            }
        }
        bytes.len()
    }

    pub fn can_grow(&self) -> bool {
        self.lock.is_some()
    }

    pub fn has(&self, position: usize) -> bool {
        self.known.contains_key(&self.keys[position])
    }

    pub fn compute(
        &mut self,
        positions: &[usize],
        corpus: &Corpus<'_>,
        models: &Models,
    ) -> Result<()> {
        let positions: Vec<_> = positions.iter().copied().filter(|&it| !self.has(it)).collect();
        let texts: Vec<_> =
            positions.iter().map(|&it| corpus.entries[it].embedded_text()).collect();
        let computed = models
            .embed_with(corpus.model(), &texts.iter().map(String::as_str).collect::<Vec<_>>())?;
        for (position, vector) in positions.into_iter().zip(computed) {
            let largest =
                vector.iter().fold(f32::MIN_POSITIVE, |most, value| most.max(value.abs()));
            let byte = |dimension: usize| (vector[dimension] / largest * 127.0).round() as i8 as u8;
            self.known.insert(self.keys[position], std::array::from_fn(byte));
            self.is_changed = true;
        }
        Ok(())
    }

    /// For each passage that has a vector, its cosine with the unit vector `query`.
    pub fn cosines(&self, query: &[f32]) -> Vec<Option<f32>> {
        let query: Vec<_> = query.iter().map(|value| (value * 32_767.0) as i16).collect();
        let cosine = |vector: &Vector| {
            let values = || vector.iter().map(|&byte| i32::from(byte as i8));
            let product: i32 = values().zip(&query).map(|(a, &b)| a * i32::from(b)).sum();
            let squares: i32 = values().map(|value| value * value).sum();
            product as f32 / 32_767.0 / (squares.max(1) as f32).sqrt()
        };
        self.keys.iter().map(|key| self.known.get(key).map(cosine)).collect()
    }

    /// Afterwards the file holds nothing of a passage that is gone, even if the disk is full.
    pub fn save(&mut self) -> Result<()> {
        if !std::mem::take(&mut self.is_changed) || self.lock.is_none() {
            return Ok(());
        }
        let mut bytes = Vec::with_capacity(self.known.len() * RECORD);
        for (key, vector) in &self.known {
            bytes.extend_from_slice(key);
            bytes.extend_from_slice(vector);
            bytes.extend(checksum(&bytes[bytes.len() + 4 - RECORD..]));
        }
        // Writing in place needs no room for a second copy, and leaves none behind after a kill.
        // A reader meanwhile misses some records, and their checksums tell it so.
        let mut file = private().write(true).open(self.folder.join(VECTORS))?;
        let written = file.write_all(&bytes);
        let end = file.stream_position()?;
        Ok(file.set_len(end).and(written)?)
    }
}

fn lock(folder: &Path, workspace: &Path) -> Result<File> {
    files::create_private_dir(folder)?;
    let mut file = private().append(true).open(folder.join(WORKSPACE))?;
    file.try_lock()?;
    if file.metadata()?.len() == 0 {
        let path = super::real_path(workspace);
        // On a full disk the lock still lets a search drop the vectors of deleted notes.
        let _ = file.write_all(path.as_os_str().as_encoded_bytes());
    }
    Ok(file)
}

fn private() -> std::fs::OpenOptions {
    let mut options = File::options();
    options.create(true);
    #[cfg(unix)]
    std::os::unix::fs::OpenOptionsExt::mode(&mut options, 0o600);
    options
}

fn checksum(bytes: &[u8]) -> [u8; 4] {
    let mut crc = flate2::Crc::new();
    crc.update(bytes);
    crc.sum().to_le_bytes()
}
