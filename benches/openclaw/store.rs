//! Nine months of seeded daily notes of any size, and a stand-in for their embedding provider.

use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::Path;

use anyhow::{Context, Result, anyhow};
use jiff::{SignedDuration, Timestamp};
use rand::seq::IndexedRandom;
use rand::{RngExt, SeedableRng};
use rand_xoshiro::Xoshiro256PlusPlus;
use serde_json::{Value, json};

const DAYS: usize = 270;
/// What a chunk adds to the one before, which it overlaps.
const CHUNK_CHARS: usize = 1200;
const WIDTH: usize = 384;

/// Writes about so many chunks of notes, and gives questions that one list item each answers.
pub fn notes(memory: &Path, chunks: usize, questions: usize) -> Result<Value> {
    let mut random = Xoshiro256PlusPlus::seed_from_u64(7);
    let demo = include_str!("../../testsets/demo-store.tsv").lines().skip(1);
    let texts: Vec<Vec<&str>> =
        demo.filter_map(|line| Some(line.rsplit('\t').next()?.split(' ').collect())).collect();
    // A larger store has more notes, and longer ones.
    let (notes, mut asked) = (5 * chunks.isqrt(), Vec::new());
    std::fs::create_dir_all(memory)?;
    for note in 0..notes {
        let age = SignedDuration::from_hours((24 * (note * DAYS / notes)) as i64);
        let day = (Timestamp::now() - age).strftime("%Y-%m-%d").to_string();
        let mut text = format!("# {day}\n\n");
        while text.len() < CHUNK_CHARS * chunks / notes {
            let [head, tail] = [(); 2].map(|()| &texts[random.random_range(0..texts.len())]);
            let words = [&head[..head.len() / 2], &tail[tail.len() / 2..]].concat();
            let ticket = format!("ticket {}", 100_000 + asked.len());
            text += &format!("- {} See {ticket}.\n", words.join(" "));
            let some: Vec<&str> = words.sample(&mut random, 6).copied().collect();
            asked.push(
                json!({"query": format!("What about {}?", some.join(" ")), "expect": ticket}),
            );
        }
        std::fs::write(memory.join(format!("{day}-{note}.md")), text)?;
    }
    Ok(asked.sample(&mut random, questions).cloned().collect())
}

/// Counts hashed words. A part that all texts share brings the cosines into a real model's range.
fn vector(text: &str) -> Vec<f64> {
    let mut vector = vec![0.0; WIDTH];
    for word in
        text.to_lowercase().split(|c: char| !c.is_alphanumeric()).filter(|word| word.len() > 3)
    {
        let mut hasher = DefaultHasher::new();
        word.hash(&mut hasher);
        let hash = hasher.finish() as usize;
        vector[1 + hash / 2 % (WIDTH - 1)] += [1.0, -1.0][hash % 2];
    }
    vector[0] = 0.6 * vector.iter().map(|part: &f64| part * part).sum::<f64>().sqrt().max(1.0);
    vector
}

/// Serves OpenAI's format on loopback, and gives its address. It costs next to nothing, so it hides
/// none of our time.
pub fn provider() -> Result<String> {
    let server = tiny_http::Server::http("127.0.0.1:0").map_err(|error| anyhow!(error))?;
    let address = server.server_addr().to_ip().context("no address")?;
    std::thread::spawn(move || {
        for mut request in server.incoming_requests() {
            let body: Value = serde_json::from_reader(request.as_reader()).unwrap_or_default();
            let input = &body["input"];
            let texts = input.as_array().map_or(std::slice::from_ref(input), Vec::as_slice);
            let data = texts.iter().filter_map(Value::as_str).enumerate();
            let data = data.map(|(index, text)| json!({"index": index, "embedding": vector(text)}));
            let reply = json!({"data": Value::from_iter(data)}).to_string();
            let _ = request.respond(tiny_http::Response::from_string(reply));
        }
    });
    Ok(format!("http://{address}/v1"))
}
