//! Fetches model files once, pinned by revision and SHA-256. The hash is checked on every load, too.

use std::fs::{self, File};
use std::io::Read;
use std::path::Path;
use std::time::Duration;

use anyhow::{Context, Result, bail};
use sha2::{Digest, Sha256};
use url::Url;

use super::Source;
use crate::http;
use crate::storage::files;

const MOST_REDIRECTS: usize = 5;

pub struct Pinned {
    pub repository: &'static str,
    pub revision: &'static str,
    pub file: &'static str,
    pub bytes: u64,
    pub sha256: &'static str,
}

impl Pinned {
    fn matches(&self, bytes: &[u8]) -> bool {
        hex::encode(Sha256::digest(bytes)) == self.sha256
    }
}

pub fn read(pinned: &Pinned, source: &Source) -> Result<Vec<u8>> {
    let Source { folder: models, offline, progress } = source;
    let folder = models.join(pinned.repository.rsplit('/').next().unwrap_or_default());
    let path = folder.join(pinned.file);
    let on_disk = || fs::read(&path).ok().filter(|bytes| pinned.matches(bytes));
    if let Some(bytes) = on_disk() {
        return Ok(bytes);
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
            "the model file {} {problem} and --offline forbids downloads; run once without it, or save {url} there",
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
    if let Some(bytes) = on_disk() {
        return Ok(bytes);
    }
    remove_leftovers(&folder);
    progress.status(&format!(
        "Downloading {}/{} ({:.1} MB, Apache-2.0) from {} to {}. This happens once, and sends nothing of yours.",
        pinned.repository,
        pinned.file,
        pinned.bytes as f64 / 1e6,
        http::origin(&url),
        models.display()
    ));
    let bytes = fetch(&url, pinned, source)
        .with_context(|| format!("cannot download {url}; check the connection and run again"))?;
    files::write(&path, &bytes)?;
    Ok(bytes)
}

/// Half-written copies from a run that was killed.
fn remove_leftovers(folder: &Path) {
    for entry in folder.read_dir().into_iter().flatten().flatten() {
        if entry.file_name().to_string_lossy().starts_with(".tmp") {
            let _ = fs::remove_file(entry.path());
        }
    }
}

fn fetch(url: &Url, pinned: &Pinned, source: &Source) -> Result<Vec<u8>> {
    let client = http::Client::new(Duration::from_secs(3600));
    let mut url = url.clone();
    for _ in 0..=MOST_REDIRECTS {
        let response = client.start(&url, &[], None)?;
        if let Some(next) =
            response.headers().get("location").filter(|_| response.status().is_redirection())
        {
            url = url.join(next.to_str()?)?;
            continue;
        }
        if !response.status().is_success() {
            bail!("the server answered HTTP {}", response.status().as_u16());
        }
        let mut bytes = Vec::with_capacity(pinned.bytes as usize + 1);
        let body = response.into_body().into_reader().take(pinned.bytes + 1);
        source
            .progress
            .task(pinned.file, pinned.bytes as usize)
            .wrap_read(body)
            .read_to_end(&mut bytes)
            .context("the download broke off")?;
        if !pinned.matches(&bytes) {
            bail!("what arrived does not have the pinned SHA-256, and was discarded");
        }
        return Ok(bytes);
    }
    bail!("too many redirects")
}
