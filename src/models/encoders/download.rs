//! Fetches model files once, pinned by revision and SHA-256. The hash is checked on every load,
//! too, but for a search inside the agent, which has time only for a CRC-32.

use std::fs::{self, File};
use std::io::{Read, Seek, SeekFrom};
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, Result, bail};
use sha2::{Digest, Sha256};
use url::Url;

use super::Source;
use crate::http;
use crate::http::{Secret, Verdict};
use crate::storage::files;

const MOST_REDIRECTS: usize = 5;
/// A model's layers are at the end of its file. Damage before them spoils only single words.
const CHECKED_IN_A_HURRY: u64 = 100_000_000;

pub struct Pinned {
    pub repository: &'static str,
    pub revision: &'static str,
    pub file: &'static str,
    pub bytes: u64,
    pub sha256: &'static str,
    /// Of the last [`CHECKED_IN_A_HURRY`] bytes.
    pub crc32: u32,
}

impl Pinned {
    pub fn path(&self, source: &Source) -> PathBuf {
        self.folder(source).join(self.file)
    }

    fn folder(&self, source: &Source) -> PathBuf {
        source.folder.join(self.repository.rsplit('/').next().unwrap_or_default())
    }

    fn has_its_hash(&self, content: impl Read) -> bool {
        let mut sha256 = Sha256::new();
        each_block(content, |bytes| sha256.update(bytes));
        hex::encode(sha256.finalize()) == self.sha256
    }

    fn has_its_checksum(&self, mut file: &File) -> bool {
        let mut crc32 = flate2::Crc::new();
        let skipped = file.seek(SeekFrom::Start(self.bytes.saturating_sub(CHECKED_IN_A_HURRY)));
        each_block(file, |bytes| crc32.update(bytes));
        skipped.is_ok() && crc32.sum() == self.crc32
    }
}

fn each_block(mut content: impl Read, mut visit: impl FnMut(&[u8])) {
    let mut buffer = vec![0; 128 * 1024];
    while let Ok(length @ 1..) = content.read(&mut buffer) {
        visit(&buffer[..length]);
    }
}

pub fn read(pinned: &Pinned, source: &Source) -> Result<Vec<u8>> {
    let (mut file, mut bytes) = (open(pinned, source)?, Vec::new());
    file.rewind()?;
    file.read_to_end(&mut bytes)?;
    Ok(bytes)
}

pub fn open(pinned: &Pinned, source: &Source) -> Result<File> {
    let Source { folder: models, offline, is_hurried, progress } = source;
    let (folder, path) = (pinned.folder(source), pinned.path(source));
    let is_sound = |file: &File| {
        if *is_hurried { pinned.has_its_checksum(file) } else { pinned.has_its_hash(file) }
    };
    let on_disk = || File::open(&path).ok().filter(is_sound);
    if let Some(file) = on_disk() {
        return Ok(file);
    }
    let hub = std::env::var("HF_ENDPOINT").ok().filter(|hub| !hub.is_empty());
    let hub = http::parse_url(hub.as_deref().unwrap_or("https://huggingface.co"), "HF_ENDPOINT")?;
    let url = http::extend(
        &hub,
        &format!("{}/resolve/{}/{}", pinned.repository, pinned.revision, pinned.file),
    );
    if *offline {
        let problem = if path.exists() { "is damaged" } else { "is missing" };
        bail!(
            "the model file {} {problem} and --offline forbids downloads; run once without it, or \
             save {url} there",
            path.display()
        );
    }

    let unwritable = || {
        format!("cannot write to {}; set OPENCLAW_BENCH_MODELS to another folder", folder.display())
    };
    let lock = fs::create_dir_all(&folder)
        .and_then(|()| File::create(folder.join(".lock")))
        .with_context(unwritable)?;
    // Another run may be fetching the same file: wait for it, and use its copy.
    lock.lock().with_context(unwritable)?;
    if let Some(file) = on_disk() {
        return Ok(file);
    }
    remove_leftovers(&folder);
    progress.status(&format!(
        "Downloading {}/{} ({:.1} MB, Apache-2.0) from {} to {}. This happens once, and sends \
         nothing of your memory.",
        pinned.repository,
        pinned.file,
        pinned.bytes as f64 / 1e6,
        http::origin(&url),
        models.display()
    ));
    let bytes = fetch(&url, pinned, source).with_context(|| {
        format!("cannot download {url} (run again, or save it as {})", path.display())
    })?;
    files::write(&path, &bytes)?;
    Ok(File::open(&path)?)
}

/// Half-written copies from a run that was killed.
fn remove_leftovers(folder: &Path) {
    for entry in folder.read_dir().into_iter().flatten().flatten() {
        if entry.file_name().to_string_lossy().starts_with(".tmp") {
            let _ = fs::remove_file(entry.path());
        }
    }
}

/// Follows redirects, which lead from the hub to its file servers. The token is for the hub alone.
fn fetch(at_hub: &Url, pinned: &Pinned, source: &Source) -> Result<Vec<u8>> {
    let client = http::Client::new(Duration::from_secs(60), source.progress.clone());
    let mut token = Secret::from_env("HF_TOKEN")?;
    let mut url = at_hub.clone();
    for _ in 0..=MOST_REDIRECTS {
        let is_private = url.scheme() == "https" || http::is_loopback(&url);
        let sent = token.iter().filter(|_| is_private && url.origin() == at_hub.origin());
        let headers: Vec<_> = sent.map(|token| ("Authorization", token.bearer())).collect();
        let download = || client.download(&url, &headers, (pinned.file, pinned.bytes));
        let reply = http::retry(&client, &url, |reply, _| Verdict::by_status(reply), download)?;
        match (reply.location(), reply.status) {
            (Some(next), _) => url = url.join(next)?,
            // The files are public, so a token that has expired need not stand in the way.
            (None, 401) if !headers.is_empty() => token = None,
            (None, 200) if pinned.has_its_hash(&reply.body[..]) => return Ok(reply.body),
            (None, 200) => {
                bail!("what arrived does not have the pinned SHA-256, and was discarded")
            }
            (None, 429) => bail!("the server's rate limit does not lift; run again later"),
            (None, status) => bail!("the server answered HTTP {status}"),
        }
    }
    bail!("too many redirects")
}
