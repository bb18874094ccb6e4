//! The Python tool's judge, for continuity: the cosine between two vectors from an embedding server.
//!
//! The server does not name its model, so its answers are not cached.

use std::collections::{BTreeSet, HashMap};
use std::rc::Rc;

use anyhow::{Result, ensure};
use serde::Deserialize;
use serde_json::{Value, json};

use super::{Judge, Judgment, Options, Pair};
use crate::chat::Server;
use crate::record::Caveat;
use crate::resources::Resources;
use crate::{encoders, http, privacy};

const URL: &str = "http://127.0.0.1:8900/embed";
const CUTS: [f64; 4] = [0.2, 0.35, 0.5, 0.7];
const TEXTS_PER_REQUEST: usize = 32;

struct Embed(Server, Rc<Resources>);

pub fn create(options: &Options, resources: &Rc<Resources>) -> Result<Box<dyn Judge>> {
    let url = http::parse_url(options.url.as_deref().unwrap_or(URL), "--judge-url")?;
    let url = if url.path() == "/" { http::extend(&url, "embed") } else { url };
    Ok(Box::new(Embed(Server::new(url, None, false, options.yes_send)?, resources.clone())))
}

impl Judge for Embed {
    fn id(&self) -> String {
        "embed-v1".to_owned()
    }

    fn is_remote(&self) -> bool {
        self.0.is_remote()
    }

    fn rate(&mut self, pairs: &[Pair<'_>]) -> Result<Vec<Judgment>> {
        let queries: Vec<String> = pairs.iter().map(|pair| privacy::redact(pair.query)).collect();
        let texts: BTreeSet<&str> = queries
            .iter()
            .map(String::as_str)
            .chain(pairs.iter().map(|pair| pair.excerpt.as_str()))
            .collect();
        let texts: Vec<&str> = texts.into_iter().collect();
        let batches: Vec<&[&str]> = texts.chunks(TEXTS_PER_REQUEST).collect();

        let read = |index: usize, reply: &Value| {
            let vectors = Vec::<Vec<f32>>::deserialize(&reply["embeddings"]).ok()?;
            let usable = vectors.iter().all(|vector| encoders::norm(vector).is_normal());
            (usable && vectors.len() == batches[index].len()).then_some(vectors)
        };
        let mut vectors = HashMap::new();
        let bodies = batches.iter().map(|batch| json!({"texts": batch}).to_string()).collect();
        self.0.send(bodies, "unknown".to_owned(), &*self.1.progress, read, |index, batch| {
            vectors.extend(batches[index].iter().copied().zip(batch));
            Ok(())
        })?;

        let judge = |(query, pair): (&String, &Pair<'_>)| {
            let (query, excerpt) = (&vectors[query.as_str()], &vectors[pair.excerpt.as_str()]);
            ensure!(
                query.len() == excerpt.len(),
                "the embedding server's vectors differ in length, so there is no score; check the server"
            );
            Ok(super::rating(encoders::cosine(query, excerpt), CUTS))
        };
        queries.iter().zip(pairs).map(judge).collect()
    }

    fn caution(&self) -> Option<Caveat> {
        Some(Caveat::new(
            "circular-judge",
            "This judge uses the kind of similarity that vector search ranks by, so it largely agrees with itself.",
        ))
    }
}
