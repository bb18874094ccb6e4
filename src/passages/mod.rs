//! Answers an agent's `memory_search` with short, dated passages of its notes. This code runs inside
//! the owner's agent, through our plugin. docs/try.md has the design and its measurements.

mod blocks;
mod corpus;
mod cut;
mod failures;
mod keywords;
mod language;
mod likeliest;
mod output;
mod rank;
mod search;
mod select;
#[cfg(test)]
mod tests;
mod updates;
mod vectors;
mod visible;

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use jiff::Timestamp;
use jiff::civil::Date;
use jiff::tz::TimeZone;
use serde_json::Value;

use self::corpus::Corpus;
pub use self::corpus::Note;
pub use self::cut::{Passage, cut};
pub use self::failures::failures;
pub use self::likeliest::likeliest;
pub use self::output::{ShownPassage, parse};
use self::rank::Ranking;
pub use self::search::{Request, search};
pub use self::vectors::FOLDER;
use self::vectors::Vectors;
use crate::privacy::MemoryText;
use crate::resources::Resources;
use crate::storage::files;
use crate::{host, input};

/// A larger file would take a search too long, so its stock hits stay instead.
const LARGEST_NOTE: u64 = 8 * input::MIB;

/// What the model would read for `query` with no model and no stock hits. [`parse`] splits it.
pub fn by_keywords(query: &str, notes: &[Note], today: Date) -> Option<String> {
    let corpus = Corpus::new(notes, today);
    search::text(&corpus, &Ranking::by_keywords(&corpus, query), None, &[])
}

/// Computes every passage's vector, so that no search has to. This may download the model.
pub fn prepare(
    resources: &Resources,
    cache_home: &Path,
    workspace: &Path,
    extra_paths: &[Value],
    with_model: bool,
) -> Result<()> {
    if !with_model {
        return Ok(());
    }
    let (notes, _) = read_notes(workspace, extra_paths);
    let corpus = Corpus::new(&notes, today());
    resources.models.prepare_embedder(corpus.model())?;
    let folder = vectors::folder(cache_home, workspace);
    let unwritable = || format!("cannot write to {}", folder.display());
    files::create_private_dir(&folder)?;
    let mut vectors = Vectors::open(cache_home, workspace, &corpus);
    ensure!(vectors.can_grow(), "{} while a search uses it; run this again", unwritable());
    let missing: Vec<_> = (0..corpus.entries.len()).filter(|&it| !vectors.has(it)).collect();
    let bar = resources.progress.task("Preparing passages", missing.len());
    // Each save is where an interrupted run goes on.
    for saved_together in missing.chunks(1_024) {
        for batch in saved_together.chunks(64) {
            vectors.compute(batch, &corpus, &resources.models)?;
            bar.inc(batch.len() as u64);
        }
        vectors.save().with_context(unwritable)?;
    }
    vectors.save().with_context(unwritable)
}

/// How many bytes [`prepare`] would download for these notes, if any.
pub fn download_needed(
    resources: &Resources,
    workspace: &Path,
    extra_paths: &[Value],
) -> Option<u64> {
    let (notes, _) = read_notes(workspace, extra_paths);
    resources.models.embedder_download(Corpus::new(&notes, today()).model())
}

/// Lets a copy of `workspace` with a cache home of its own start from the vectors that there are.
pub fn copy_cache(from_home: &Path, workspace: &Path, to_home: &Path) -> Result<()> {
    vectors::copy(from_home, workspace, to_home)
}

pub fn remove_cache(cache_home: &Path, workspace: &Path) -> Result<()> {
    files::remove(&vectors::folder(cache_home, workspace))
}

/// The notes, and the paths of those that could not be read.
fn read_notes(workspace: &Path, extra_paths: &[Value]) -> (Vec<Note>, Vec<String>) {
    let (mut notes, mut unread) = (Vec::new(), Vec::new());
    for (path, file) in host::notes::indexed_files(workspace, extra_paths) {
        // Dreaming's reports quote old notes under a new date.
        if path.starts_with("memory/dreaming/") {
            continue;
        }
        match input::read_at_most(&file, LARGEST_NOTE) {
            Ok(Some(bytes)) if !path.contains(char::is_control) => {
                notes.push(Note { text: MemoryText::new(visible::text_of(&path, &bytes)), path });
            }
            _ => unread.push(path),
        }
    }
    (notes, unread)
}

fn today() -> Date {
    TimeZone::UTC.to_datetime(Timestamp::now()).date()
}

fn real_path(path: &Path) -> PathBuf {
    path.canonicalize().unwrap_or_else(|_| path.to_owned())
}
