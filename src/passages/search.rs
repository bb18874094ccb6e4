//! One search of the agent's: the plugin's request, and the text that answers it.

use std::path::PathBuf;
use std::time::{Duration, Instant};

use anyhow::Result;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::corpus::Corpus;
use super::failures::FailureReason;
use super::rank::{Ranking, StockHit};
use super::vectors::{self, Vectors};
use super::{language, output, select};
use crate::models::encoders::{Embedding, Models};
use crate::privacy::MemoryText;
use crate::storage::files;

/// The characters that the model reads for one search.
const BUDGET: usize = 4_400;
/// What passages get of it, however many other hits stay.
const LEAST_ROOM: usize = 2_400;
const EMBEDDING_TIME: Duration = Duration::from_millis(500);
/// No passage is embedded later than this, since the plugin waits two seconds in all.
const LAST_EMBEDDING: Duration = Duration::from_millis(1_200);
const EMBEDDED_AT_ONCE: usize = 4;

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Request {
    query: MemoryText,
    workspace: PathBuf,
    #[serde(default)]
    extra_paths: Vec<Value>,
    /// Older releases of OpenClaw do not index `USER.md`.
    #[serde(default)]
    without_user_file: bool,
    #[serde(default)]
    without_model: bool,
    #[serde(default)]
    stock_hits: Vec<Value>,
    stock_failure: Option<String>,
    pub cache_home: Option<PathBuf>,
    pub models: Option<PathBuf>,
}

/// The one way out for a note's raw text, which leads to the agent that wrote it.
#[derive(Serialize)]
pub struct Reply {
    /// None if no passage matches, and the stock result should pass.
    text: Option<String>,
    failure: Option<FailureReason>,
}

pub fn search(request: &Request, cache_home: &std::path::Path, models: &Models) -> Reply {
    let started = Instant::now();
    let (mut notes, unread) = super::read_notes(&request.workspace, &request.extra_paths);
    notes.retain(|note| !request.without_user_file || note.path != "USER.md");
    let corpus = Corpus::new(&notes, super::today());
    let query = request.query.expose();
    let mut ranking = Ranking::by_keywords(&corpus, query);

    let cosines = if request.without_model {
        let _ = files::remove(&vectors::folder(cache_home, &request.workspace));
        Ok(None)
    } else {
        let mut vectors = Vectors::open(cache_home, &request.workspace, &corpus);
        let cosines = cosines(&mut vectors, &corpus, (query, &ranking), models, started);
        // A cache that cannot be written costs later searches some time, and nothing else.
        let _ = vectors.save();
        cosines
    };
    let failure = cosines.is_err().then_some(FailureReason::ModelMissing);
    match cosines {
        Ok(Some(cosines)) => ranking.add_cosines(&cosines),
        _ => ranking.add_stock_hits(&corpus, &found_by_provider(&request.stock_hits)),
    }

    let stays = |hit: &&Value| {
        let path = hit["path"].as_str().unwrap_or_default();
        !is_from_a_note(hit) || unread.iter().any(|unread| unread == path)
    };
    let other_hits: Vec<_> = request.stock_hits.iter().filter(stays).collect();
    Reply { text: text(&corpus, &ranking, request.stock_failure.as_deref(), &other_hits), failure }
}

/// What the model reads. None if no passage is tied to the query.
pub fn text(
    corpus: &Corpus<'_>,
    ranking: &Ranking,
    stock_failure: Option<&str>,
    other_hits: &[&Value],
) -> Option<String> {
    let opening = output::opening(stock_failure);
    let ending: String = other_hits.iter().map(|hit| output::other_hit(hit)).collect();
    let used = opening.encode_utf16().chain(ending.encode_utf16()).count();
    let chosen = select::select(corpus, ranking, BUDGET.saturating_sub(used).max(LEAST_ROOM));
    let passages: String = chosen.iter().map(|&it| output::passage(&corpus.entries[it])).collect();
    (!chosen.is_empty()).then(|| opening + &passages + &ending)
}

/// Embeds the query, and new passages while there is time: first those that its words match.
/// None while most passages have no vector, or if the model cannot read the query's script.
fn cosines(
    vectors: &mut Vectors,
    corpus: &Corpus<'_>,
    (query, ranking): (&str, &Ranking),
    models: &Models,
    started: Instant,
) -> Result<Option<Vec<Option<f32>>>> {
    let is_foreign = |c: char| c.is_alphabetic() && !language::is_latin(c.encode_utf8(&mut [0; 4]));
    if corpus.model() == Embedding::English && query.contains(is_foreign) {
        return Ok(None);
    }
    let query = models.embed_with(corpus.model(), &[query])?.concat();
    let deadline = (Instant::now() + EMBEDDING_TIME).min(started + LAST_EMBEDDING);
    let all = 0..corpus.entries.len();
    let mut missing: Vec<_> = all.clone().rev().filter(|&it| !vectors.has(it)).collect();
    missing.sort_by(|&a, &b| ranking.scores[b].total_cmp(&ranking.scores[a]));
    for batch in missing.chunks(EMBEDDED_AT_ONCE) {
        vectors.compute(batch, corpus, models)?;
        if Instant::now() >= deadline || !vectors.can_grow() {
            break;
        }
    }
    let cosines = vectors.cosines(&query);
    Ok((cosines.iter().flatten().count() * 2 > all.len()).then_some(cosines))
}

fn is_from_a_note(hit: &Value) -> bool {
    let is_memory = |field: &str| hit.get(field).is_none_or(|value| value == "memory");
    let is_markdown = hit["path"].as_str().is_some_and(|path| path.ends_with(".md"));
    is_memory("source") && is_memory("corpus") && is_markdown
}

fn found_by_provider(hits: &[Value]) -> Vec<StockHit<'_>> {
    let by_meaning = |hit: &&Value| is_from_a_note(hit) && hit["vectorScore"].as_f64() > Some(0.0);
    let hits = hits.iter().filter(by_meaning).filter_map(|hit| {
        let line = |field: &str| usize::try_from(hit[field].as_u64()?).ok();
        Some(StockHit { path: hit["path"].as_str()?, lines: line("startLine")?..=line("endLine")? })
    });
    hits.collect()
}
