//! TinkerClaw's ranking, implemented from its formulas with its quirks kept, since they are what users get.

use anyhow::{Result, bail};
use rusqlite::types::ValueRef;

use super::activation;
use super::database::{ACTIVE, Database};
use crate::models::encoders;
use crate::models::encoders::DIMENSIONS;
use crate::stats;
use crate::storage::sqlite;
use crate::store::{Memory, SearchResults};
use crate::text::top_k::TopK;

const VECTOR_WEIGHT: f64 = 0.7;
const KEYWORD_WEIGHT: f64 = 0.3;
const ROWS_PER_BLOCK: usize = 256;

/// Memory ids with their scores, best first.
pub type Ranked = Vec<(i64, f64)>;

/// The answers, with one list for each of [`super::ARMS`], and how many memories have no vector.
pub fn search(
    database: &Database,
    queries: &[&str],
    vectors: &[Vec<f32>],
    k: usize,
) -> Result<(Vec<SearchResults>, usize)> {
    let (by_vector, unembedded) = nearest(database, vectors, 2 * k)?;
    let answer = |(query, by_vector): (&&str, Ranked)| {
        let by_keyword = keyword_matches(database, query, 2 * k)?;
        let hybrid = top(merge(&by_vector, &by_keyword), k);
        let arms = [
            activation::rerank(database, &hybrid, k)?,
            hybrid,
            top(by_vector, k),
            top(by_keyword, k),
        ];
        let lists = arms.iter().map(|ranked| memories(database, ranked)).collect::<Result<_>>()?;
        // How long the replica takes says nothing about the real system.
        Ok(SearchResults { lists, latency_ms: None })
    };
    Ok((queries.iter().zip(by_vector).map(answer).collect::<Result<_>>()?, unembedded))
}

fn memories(database: &Database, ranked: &Ranked) -> Result<Vec<Memory>> {
    let mut found = Vec::new();
    for &(id, score) in ranked {
        found.extend(database.memory(id)?.map(|memory| Memory { score: Some(score), ..memory }));
    }
    Ok(found)
}

fn top(mut ranked: Ranked, k: usize) -> Ranked {
    ranked.sort_by(|a, b| b.1.total_cmp(&a.1));
    ranked.into_iter().take(k).map(|(id, score)| (id, stats::round(score, 4))).collect()
}

fn merge(by_vector: &Ranked, by_keyword: &Ranked) -> Ranked {
    let mut merged: Ranked =
        by_vector.iter().map(|&(id, score)| (id, VECTOR_WEIGHT * score)).collect();
    for &(id, score) in by_keyword {
        match merged.iter_mut().find(|entry| entry.0 == id) {
            Some(entry) => entry.1 += KEYWORD_WEIGHT * score,
            None => merged.push((id, KEYWORD_WEIGHT * score)),
        }
    }
    merged
}

/// Appends a stored vector to `values`.
pub fn decode(id: i64, cell: ValueRef<'_>, values: &mut Vec<f32>) -> Result<()> {
    let bytes = cell.as_bytes().unwrap_or_default();
    if bytes.len() != 4 * DIMENSIONS {
        bail!(
            "the vector of memory {id} has another size: {} bytes ({} dimensions), where all-MiniLM-L6-v2 gives {DIMENSIONS} \
             dimensions. Embed it again with that model or, if the whole store uses another, measure with --engine live",
            bytes.len(),
            bytes.len() / 4
        );
    }
    values.extend(bytes.as_chunks().0.iter().map(|&bytes| f32::from_le_bytes(bytes)));
    Ok(())
}

/// One pass over the stored vectors serves every query.
fn nearest(database: &Database, queries: &[Vec<f32>], most: usize) -> Result<(Vec<Ranked>, usize)> {
    let active = database.active_ids()?;
    let (query_matrix, query_norms) =
        (queries.concat(), queries.iter().map(|query| encoders::norm(query)).collect::<Vec<_>>());
    let mut best: Vec<_> = queries.iter().map(|_| TopK::new(most)).collect();
    let mut zeros = 0;
    let mut compare = |ids: &mut Vec<i64>, block: &mut Vec<f32>| {
        let products = encoders::dot_products(block, &query_matrix, DIMENSIONS);
        for ((&id, vector), products) in
            ids.iter().zip(block.chunks(DIMENSIONS)).zip(products.chunks(queries.len().max(1)))
        {
            let norm = encoders::norm(vector);
            zeros += usize::from(norm == 0.0);
            for ((best, product), query_norm) in best.iter_mut().zip(products).zip(&query_norms) {
                best.offer(id, f64::from(product / (norm * query_norm + 1e-8)));
            }
        }
        ids.clear();
        block.clear();
    };
    let (mut ids, mut block, mut embedded) = (Vec::new(), Vec::new(), 0);
    sqlite::each_row(
        &database.reader,
        "SELECT memory_id, embedding FROM memories_vec ORDER BY memory_id",
        |row| {
            let id = row.get(0)?;
            if active.binary_search(&id).is_ok() {
                decode(id, row.get_ref(1)?, &mut block)?;
                ids.push(id);
                embedded += 1;
            }
            if ids.len() == ROWS_PER_BLOCK {
                compare(&mut ids, &mut block);
            }
            Ok(())
        },
    )?;
    compare(&mut ids, &mut block);
    Ok((
        best.into_iter().map(TopK::into_sorted).collect(),
        active.len().saturating_sub(embedded) + zeros,
    ))
}

/// Every piece of the query must match. The scale is upside down, as in the library: the best match gets about 0.
fn keyword_matches(database: &Database, query: &str, most: usize) -> Result<Ranked> {
    // The library does not escape a quote, and crashes on one.
    let pieces =
        query.split(|c: char| c.is_whitespace() || c == '\0').filter(|piece| !piece.is_empty());
    let phrases: Vec<String> =
        pieces.map(|piece| format!("\"{}\"", piece.replace('"', "\"\""))).collect();
    if phrases.is_empty() {
        return Ok(Vec::new());
    }
    let mut select = database.reader.prepare_cached(&format!(
        "SELECT m.id, abs(f.rank) FROM memories_fts f JOIN memories m ON m.id = f.rowid
         WHERE memories_fts MATCH ?1 AND m.{ACTIVE} ORDER BY f.rank LIMIT ?2"
    ))?;
    let rows =
        select.query_map((phrases.join(" "), most as i64), |row| Ok((row.get(0)?, row.get(1)?)))?;
    let matches: Ranked = rows.collect::<Result<_, _>>()?;
    let strongest = matches.iter().map(|entry| entry.1).fold(0.0, f64::max);
    Ok(matches
        .into_iter()
        .map(|(id, strength)| (id, 1.0 - strength / (strongest + 1e-8)))
        .collect())
}
