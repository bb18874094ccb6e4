//! For an owner who no longer knows the answer either: where in the notes it is likely to stand.

use anyhow::Result;

use super::corpus::{Corpus, Note};
use super::rank::Ranking;
use crate::models::encoders::{Embedding, cosine};
use crate::privacy::MemoryText;
use crate::resources::Resources;

/// Embedding more would take minutes.
const MOST_EMBEDDED: usize = 4_000;

fn cosines(query: &str, corpus: &Corpus<'_>, resources: &Resources) -> Result<Vec<Option<f32>>> {
    let asked = resources.models.embed(&[query])?.remove(0);
    let bar = resources.progress.task("Looking through the notes", corpus.entries.len());
    let mut cosines = Vec::new();
    for entries in corpus.entries.chunks(64) {
        let texts: Vec<_> = entries.iter().map(|entry| entry.embedded_text()).collect();
        let vectors =
            resources.models.embed(&texts.iter().map(String::as_str).collect::<Vec<_>>())?;
        cosines.extend(vectors.iter().map(|vector| Some(cosine(&asked, vector) as f32)));
        bar.inc(entries.len() as u64);
    }
    Ok(cosines)
}

/// The best passages, each with the path of its note. They go by keywords unless the small
/// English model reads them: one question is not worth the download of the large one.
pub fn likeliest<'a>(
    query: &str,
    notes: &'a [Note],
    resources: &Resources,
    most: usize,
) -> Vec<(&'a str, MemoryText)> {
    let corpus = Corpus::new(notes, super::today());
    let mut ranking = Ranking::by_keywords(&corpus, query);
    if corpus.model() == Embedding::English
        && corpus.entries.len() <= MOST_EMBEDDED
        && let Ok(cosines) = cosines(query, &corpus, resources)
    {
        ranking.add_cosines(&cosines);
    }
    let best =
        ranking.order(&corpus).into_iter().take(most).map(|position| &corpus.entries[position]);
    best.map(|entry| (entry.path, MemoryText::new(entry.passage.text))).collect()
}
