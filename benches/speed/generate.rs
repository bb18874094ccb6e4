//! Seeded inputs of any size: a TinkerClaw store, a TREC run, and a file in LongMemEval's format.

use std::fs::File;
use std::io::{BufWriter, Write};
use std::path::Path;

use anyhow::Result;
use rand::seq::IndexedRandom;
use rand::{RngExt, SeedableRng};
use rand_xoshiro::Xoshiro256PlusPlus;
use rusqlite::Connection;
use serde_json::json;

const SEED: u64 = 7;
const EDGES_A_MEMORY: usize = 5;

/// A memory of the demo store, with its real vector.
pub struct Note {
    text: String,
    vector: Vec<f32>,
}

pub fn notes(demo: &Path) -> Result<Vec<Note>> {
    let store = Connection::open(demo)?;
    let mut select = store
        .prepare("SELECT content, embedding FROM memories JOIN memories_vec ON memory_id = id")?;
    let rows = select.query_map([], |row| {
        let vector = row
            .get::<_, Vec<u8>>(1)?
            .as_chunks()
            .0
            .iter()
            .map(|&bytes| f32::from_le_bytes(bytes))
            .collect();
        Ok(Note { text: row.get(0)?, vector })
    })?;
    Ok(rows.collect::<Result<_, _>>()?)
}

/// Half of one note and half of another, with the mean of their vectors. A number makes each text distinct.
fn blend(first: &Note, second: &Note, number: usize, random: &mut Xoshiro256PlusPlus) -> Note {
    let [head, tail] = [first, second].map(|note| note.text.split(' ').collect::<Vec<_>>());
    let text = format!(
        "{} {} (note {number})",
        head[..head.len() / 2].join(" "),
        tail[tail.len() / 2..].join(" ")
    );
    let mixed = first
        .vector
        .iter()
        .zip(&second.vector)
        .map(|(a, b)| (a + b) / 2.0 + random.random_range(-0.01..0.01));
    Note { text, vector: mixed.collect() }
}

/// Grows a copy of the demo store to `size` memories.
pub fn store(demo: &Path, path: &Path, size: usize) -> Result<()> {
    let (notes, mut random) = (notes(demo)?, Xoshiro256PlusPlus::seed_from_u64(SEED));
    std::fs::copy(demo, path)?;
    let store = Connection::open(path)?;
    store.execute_batch("PRAGMA journal_mode = OFF; PRAGMA synchronous = OFF; BEGIN")?;
    for id in notes.len() + 1..=size {
        let [first, second] = [(); 2].map(|()| &notes[random.random_range(0..notes.len())]);
        // The check of the embedding model reads the memories at each seventh of the way, so these keep true vectors.
        let is_checked = (0..=7).any(|step| id == 1 + (size - 1) * step / 7);
        let blended = blend(first, second, id, &mut random);
        let Note { text, vector } = if is_checked { first } else { &blended };
        let created = format!("2026-{:02}-{:02}T12:00:00.000000Z", id % 11 + 1, id % 28 + 1);
        store
            .prepare_cached("INSERT INTO memories (id, content, memory_type, source, importance, created_at) VALUES (?1, ?2, 'episodic', 'agent', ?3, ?4)")?
            .execute((id as i64, text, random.random::<f64>(), &created))?;
        let bytes: Vec<u8> = vector.iter().flat_map(|value| value.to_le_bytes()).collect();
        store
            .prepare_cached("INSERT INTO memories_vec VALUES (?1, ?2)")?
            .execute((id as i64, bytes))?;
        for _ in 0..EDGES_A_MEMORY {
            store
                .prepare_cached("INSERT OR IGNORE INTO associations (source_id, target_id, edge_type, weight, created_at) VALUES (?1, ?2, 'semantic', ?3, ?4)")?
                .execute((id as i64, random.random_range(1..id) as i64, random.random::<f64>(), &created))?;
        }
    }
    Ok(store.execute_batch("COMMIT; PRAGMA journal_mode = WAL")?)
}

/// 1,000 queries with 1,000 results and 100 judgments each.
pub fn trec(qrels: &Path, run: &Path) -> Result<()> {
    let mut random = Xoshiro256PlusPlus::seed_from_u64(SEED);
    let (mut qrels, mut run) =
        (BufWriter::new(File::create(qrels)?), BufWriter::new(File::create(run)?));
    for query in 0..1000 {
        for rank in 0..1000 {
            writeln!(
                run,
                "q{query} Q0 doc-{query}-{rank} {rank} {:.5} bench",
                random.random::<f64>()
            )?;
            if rank % 10 == 0 {
                writeln!(qrels, "q{query} 0 doc-{query}-{rank} {}", random.random_range(0..4))?;
            }
        }
    }
    Ok(qrels.flush().and(run.flush())?)
}

/// Questions with 50 sessions of 10 turns each, about half a megabyte, until the file has `bytes`.
pub fn longmemeval(notes: &[Note], path: &Path, bytes: usize) -> Result<()> {
    let mut random = Xoshiro256PlusPlus::seed_from_u64(SEED);
    let (mut file, mut written) = (BufWriter::new(File::create(path)?), 0);
    while written < bytes {
        let mut turn = || {
            let texts: Vec<&str> =
                notes.sample(&mut random, 8).map(|note| note.text.as_str()).collect();
            json!({"role": "user", "content": texts.join(" ")})
        };
        let sessions: Vec<Vec<_>> = (0..50).map(|_| (0..10).map(|_| turn()).collect()).collect();
        let item = json!({
            "question_id": written.to_string(), "question_type": "generated", "question": sessions[0][0]["content"],
            "answer_session_ids": ["0"], "haystack_session_ids": (0..50).map(|id| id.to_string()).collect::<Vec<_>>(),
            "haystack_sessions": sessions,
        });
        let text = format!("{}{item}", if written == 0 { '[' } else { ',' });
        file.write_all(text.as_bytes())?;
        written += text.len();
    }
    file.write_all(b"]")?;
    Ok(file.flush()?)
}
