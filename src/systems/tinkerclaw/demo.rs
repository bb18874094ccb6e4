//! The fictional store behind `--demo`, built once from `testsets/demo-store.tsv`.

use std::path::{Path, PathBuf};

use anyhow::{Context as _, Result, bail, ensure};
use serde::Deserialize;
use sha2::{Digest, Sha256};

use super::build;
use super::build::NewMemory;
use crate::resources::Resources;
use crate::storage::scratch::Scratch;
use crate::storage::{files, home};

const MEMORIES: &str = include_str!("../../../testsets/demo-store.tsv");

#[derive(Deserialize)]
struct Line {
    id: i64,
    r#type: String,
    source: String,
    age_days: u32,
    importance: f64,
    /// `target:edge_type:weight`, separated by spaces; `-` for none.
    links: String,
    text: String,
}

pub fn store(resources: &Resources) -> Result<PathBuf> {
    let folder = resources.home.prepare(home::DEMO)?;
    let path = folder.join(format!("{}.db", hex::encode(&Sha256::digest(MEMORIES)[..6])));
    if !path.exists() {
        resources.progress.status("Building the demo store.");
        let scratch = Scratch::new(&resources.home)?;
        let draft = scratch.path().join("demo.db");
        fill(&draft, resources)?;
        files::create_private_dir(&folder)?;
        std::fs::File::options().write(true).open(&draft)?.sync_all()?;
        std::fs::rename(&draft, &path)
            .with_context(|| format!("cannot write {}", path.display()))?;
    }
    Ok(path)
}

fn fill(path: &Path, resources: &Resources) -> Result<()> {
    let mut table = csv::ReaderBuilder::new().delimiter(b'\t').from_reader(MEMORIES.as_bytes());
    let lines: Vec<Line> = table.deserialize().collect::<Result<_, _>>()?;
    let memories = lines.iter().map(|line| NewMemory {
        text: &line.text,
        kind: &line.r#type,
        source: &line.source,
        importance: line.importance,
        age_days: line.age_days,
    });
    let mut store = build::writable(path)?;
    let ids = build::insert(&store, &memories.collect::<Vec<_>>(), resources)?;
    ensure!(
        ids.iter().eq(lines.iter().map(|line| &line.id)),
        "the demo's ids must count up from 1"
    );

    let links = store.transaction()?;
    for line in &lines {
        for link in line.links.split(' ').filter(|&link| link != "-") {
            let [target, kind, weight] = link.split(':').collect::<Vec<_>>()[..] else {
                bail!("bad link in demo memory {}", line.id)
            };
            links.execute(
                "INSERT INTO associations (source_id, target_id, edge_type, weight, created_at) VALUES (?1, ?2, ?3, ?4, datetime('now'))",
                (line.id, target.parse::<i64>()?, kind, weight.parse::<f64>()?),
            )?;
        }
    }
    links.commit()?;
    // Closing folds the write-ahead log into the file that is about to be moved.
    Ok(store.execute_batch("PRAGMA wal_checkpoint(TRUNCATE)")?)
}
