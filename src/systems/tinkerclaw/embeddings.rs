//! The replica's use of the embedding model: query vectors, and the check that the store used the same model.

use anyhow::{Result, bail};
use rusqlite::OptionalExtension;

use super::database::{ACTIVE, Database, SUMMARY_SOURCES};
use super::replica;
use crate::models::encoders;
use crate::models::encoders::EMBEDDER_ID;
use crate::privacy::MemoryText;
use crate::resources::Resources;
use crate::storage::sqlite;

const SAMPLES: i64 = 8;
/// A quantised copy of the model still reaches this, and another model comes nowhere near.
const SAME_MODEL: f64 = 0.97;

/// The store does not record its model, so embed a few of its memories again and compare.
pub fn check_model(database: &Database, resources: &Resources) -> Result<()> {
    const PURPOSE: &str = "model-check";
    let samples = sample(database)?;
    if samples.is_empty() {
        let has_vectors: bool =
            sqlite::value(&database.reader, "SELECT EXISTS (SELECT 1 FROM memories_vec)")?;
        if !has_vectors {
            bail!(
                "no memory in this store has a vector; start the memory library's embedding server and store them again"
            );
        }
        resources.progress.warn(
            "no ordinary memory has a vector, so the store's embedding model could not be checked",
        );
        return Ok(());
    }
    let fingerprint: String =
        samples.iter().map(|(text, vector)| format!("{}\0{vector:?}\0", text.expose())).collect();
    let inputs = [EMBEDDER_ID, &fingerprint];
    if resources.cache.get::<bool>(PURPOSE, &inputs)?.is_some() {
        return Ok(());
    }
    let fresh = resources
        .models
        .embed(&samples.iter().map(|(text, _)| text.expose()).collect::<Vec<_>>())?;
    let agreeing = samples
        .iter()
        .zip(&fresh)
        .filter(|((_, stored), fresh)| encoders::cosine(stored, fresh) >= SAME_MODEL)
        .count();
    let disagreeing = samples.len() - agreeing;
    let evidence = format!(
        "{disagreeing} of {} memories that were embedded again disagree with their stored vectors",
        samples.len()
    );
    // One stray is a memory that was edited. More mean another model, for all of the store or a part.
    if disagreeing > 1 || agreeing == 0 {
        bail!(
            "this store was embedded with another model than all-MiniLM-L6-v2: {evidence}, so the replica's ranking would \
             mean nothing. Measure it with --engine live, or embed the store again"
        );
    }
    if disagreeing > 0 {
        resources
            .progress
            .warn(&format!("{evidence}; it was probably edited after it was embedded"));
        return Ok(());
    }
    resources.cache.put_later(PURPOSE, &inputs, &true)
}

/// Ordinary memories from across the store's life. A summary's vector is not that of its text.
fn sample(database: &Database) -> Result<Vec<(MemoryText, Vec<f32>)>> {
    let ordinary = format!(
        "FROM memories m JOIN memories_vec v ON v.memory_id = m.id
         WHERE {ACTIVE} AND length(m.content) > 0 AND coalesce(m.source, '') NOT IN ('{}')",
        SUMMARY_SOURCES.join("', '")
    );
    let end = |order: &str| {
        database
            .reader
            .query_row(
                &format!("SELECT m.id {ordinary} ORDER BY m.id {order} LIMIT 1"),
                [],
                |row| row.get::<_, i64>(0),
            )
            .optional()
    };
    let Some((first, last)) = end("ASC")?.zip(end("DESC")?) else { return Ok(Vec::new()) };
    let mut select = database.reader.prepare(&format!(
        "SELECT m.id, m.content, v.embedding {ordinary} AND m.id >= ?1 ORDER BY m.id LIMIT 1"
    ))?;
    let (mut samples, mut next) = (Vec::new(), first);
    for step in 0..SAMPLES {
        let spread = i128::from(first)
            + (i128::from(last) - i128::from(first)) * i128::from(step) / i128::from(SAMPLES - 1);
        if let Some(row) = select.query([next.max(spread as i64)])?.next()? {
            let (id, mut vector) = (row.get::<_, i64>(0)?, Vec::new());
            replica::decode(id, row.get_ref(2)?, &mut vector)?;
            samples.push((MemoryText::new(sqlite::text(row, 1)), vector));
            next = id.saturating_add(1);
        }
    }
    Ok(samples)
}

/// With every vector cached, a repeat run never loads the model.
pub fn query_vectors(queries: &[&str], resources: &Resources) -> Result<Vec<Vec<f32>>> {
    const PURPOSE: &str = "query-vector";
    let cached =
        queries.iter().map(|query| resources.cache.get::<Vec<f32>>(PURPOSE, &[EMBEDDER_ID, query]));
    let cached: Vec<_> = cached.collect::<Result<_>>()?;
    let missing: Vec<&str> = queries
        .iter()
        .zip(&cached)
        .filter(|(_, vector)| vector.is_none())
        .map(|(query, _)| *query)
        .collect();
    let fresh = resources.models.embed(&missing)?;
    for (query, vector) in missing.iter().zip(&fresh) {
        resources.cache.put_later(PURPOSE, &[EMBEDDER_ID, query], vector)?;
    }
    let mut fresh = fresh.into_iter();
    Ok(cached.into_iter().filter_map(|vector| vector.or_else(|| fresh.next())).collect())
}
