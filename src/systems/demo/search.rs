//! A stand-in for the search of OpenClaw 2026.9.6 with no embedding provider. It has the keyword score,
//! the decay, the minimum and the cut, and a test holds it close to the real one on the demo's notes.

use std::collections::HashSet;

use jiff::Timestamp;

use crate::privacy::MemoryText;
use crate::store::{BY_KEYWORDS, Memory, Step, Trace};
use crate::text::bm25::Bm25;
use crate::text::words;

pub const RESULTS: usize = 6;
const MINIMUM: f64 = 0.35;
const HALF_LIFE_DAYS: f64 = 30.0;
const SHOWN_CHARACTERS: usize = 700;
const MOST_KEYWORDS: usize = 6;

#[derive(Clone, Copy)]
pub struct Ranking {
    pub fades: bool,
    pub has_minimum: bool,
}

/// Each keyword is searched alone, and a chunk gets its best score, raised by the words that it shares.
fn keyword_scores(query: &str, chunks: &[Memory]) -> Vec<f64> {
    let asked = words::list(query);
    let keywords = asked
        .iter()
        .map(String::as_str)
        .filter(|word| word.len() >= 3 && !words::is_stop_word(word));
    let mut index = Bm25::for_queries(&keywords.take(MOST_KEYWORDS).collect::<Vec<_>>());
    chunks.iter().for_each(|chunk| index.add(chunk.text.expose()));
    let mut best = vec![0.0; chunks.len()];
    for (position, score) in index.rank(chunks.len()).into_iter().flatten() {
        best[position] = f64::max(best[position], score / (1.0 + score));
    }
    let asked: HashSet<_> = asked.iter().cloned().collect();
    let raised = |(chunk, score): (&Memory, f64)| {
        let held: HashSet<_> = words::list(chunk.text.expose()).into_iter().collect();
        let shared = asked.intersection(&held).count() as f64;
        let for_length = (chunk.text.expose().len() as f64 / 160.0).min(0.18);
        let raised = score
            + 0.45 * shared / asked.len() as f64
            + 0.2 * shared / held.len() as f64
            + for_length;
        if score > 0.0 { raised.min(1.0) } else { 0.0 }
    };
    chunks.iter().zip(best).map(raised).collect()
}

pub fn search(query: &str, chunks: &[Memory], ranking: Ranking, k: usize) -> Vec<Memory> {
    let hit = |(chunk, score): (&Memory, f64)| {
        let age = chunk
            .created
            .filter(|_| ranking.fades)
            .map(|created| Timestamp::now().duration_since(created));
        let decay =
            age.map_or(1.0, |age| 0.5f64.powf(age.as_secs_f64() / 86_400.0 / HALF_LIFE_DAYS));
        let start: String = chunk.text.expose().chars().take(SHOWN_CHARACTERS).collect();
        Memory { score: Some(score * decay), shown: Some(MemoryText::new(start)), ..chunk.clone() }
    };
    let mut hits: Vec<_> = chunks
        .iter()
        .zip(keyword_scores(query, chunks))
        .filter(|hit| hit.1 > 0.0)
        .map(hit)
        .collect();
    hits.sort_by(|a, b| b.score.unwrap_or_default().total_cmp(&a.score.unwrap_or_default()));
    let passes = |hit: &Memory| hit.score >= Some(MINIMUM);
    // Where nothing reaches the minimum, OpenClaw returns its hits all the same.
    if ranking.has_minimum && hits.iter().any(passes) {
        hits.retain(passes);
    }
    hits.truncate(k);
    hits
}

/// What a hit adds to the model's input. OpenClaw gives it twice, each time with its place and scores.
pub fn output_length(hit: &Memory) -> usize {
    const FIELDS: usize = 450;
    2 * (hit.shown().expose().chars().count() + FIELDS)
}

pub fn trace(query: &str, chunks: &[Memory], ids: &[String]) -> Trace {
    let step = |name, fades| {
        let hits = search(query, chunks, Ranking { fades, has_minimum: false }, chunks.len());
        let place = hits.iter().position(|hit| ids.contains(&hit.id));
        Step { name, rank: place.map(|at| at + 1), score: place.and_then(|at| hits[at].score) }
    };
    Trace {
        legs: vec![step(BY_KEYWORDS, false)],
        stages: vec![step("once age counts", true)],
        threshold: Some(MINIMUM),
        cannot_split: false,
    }
}
