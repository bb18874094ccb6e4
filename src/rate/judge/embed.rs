//! The Python tool's judge, for continuity: the cosine between two vectors from an embedding
//! server.
//!
//! The server does not name its model, so its answers are not cached.

use std::collections::{BTreeSet, HashMap};
use std::rc::Rc;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use serde::Deserialize;
use serde_json::json;

use super::{Judge, Judgment, Options, Pair};
use crate::http;
use crate::models::chat::{Batch, Destination, Purpose, Route, Server, Settings};
use crate::models::encoders;
use crate::record::Caveat;
use crate::resources::Resources;
use crate::text::format;

const URL: &str = "http://127.0.0.1:8900/embed";
const CUTS: [f64; 4] = [0.2, 0.35, 0.5, 0.7];
const TEXTS_PER_REQUEST: usize = 32;
const TIMEOUT: Duration = Duration::from_secs(45);

struct Embed(Server);

pub fn create(options: &Options<'_>, resources: &Rc<Resources>) -> Result<Box<dyn Judge>> {
    let url = http::parse_url(options.url.as_deref().unwrap_or(URL), "--llm-url")?;
    let url = if url.path() == "/" { http::extend(&url, "embed") } else { url };
    let to =
        Destination { url, route: Route::Direct(None), forwards: false, chosen_by: "--llm-url" };
    Ok(Box::new(Embed(Server::new(to, TIMEOUT, options.yes_send, &resources.progress)?)))
}

impl Embed {
    fn vectors<'a>(&self, texts: &[&'a str]) -> Result<HashMap<&'a str, Vec<f32>>> {
        let batches: Vec<&[&str]> = texts.chunks(TEXTS_PER_REQUEST).collect();
        let mut vectors = HashMap::new();
        if batches.is_empty() {
            return Ok(vectors);
        }
        let sender = self.0.clear(Batch {
            purpose: &Purpose::RATING,
            payloads: batches.iter().map(|batch| json!({"texts": batch})).collect(),
            settings: Settings::default(),
            cost: format!("{} to embed", format::count(texts.len(), "text")),
        })?;
        let embed = |index: usize| {
            let reply = sender.post(index, &Settings::default())?;
            if !reply.is_success() {
                return Err(sender.refusal(&reply));
            }
            let is_usable = |vectors: &Vec<Vec<f32>>| {
                vectors.len() == batches[index].len()
                    && vectors.iter().all(|vector| encoders::norm(vector).is_normal())
            };
            let vectors = Vec::deserialize(&reply.json()["embeddings"]).ok().filter(is_usable);
            vectors.context("the server did not give a vector for each text; check --llm-url")
        };
        sender.for_each(embed, |index, batch| {
            vectors.extend(batches[index].iter().copied().zip(batch));
            Ok(())
        })?;
        Ok(vectors)
    }
}

impl Judge for Embed {
    fn id(&self) -> String {
        "embed-v1".to_owned()
    }

    fn is_remote(&self) -> bool {
        self.0.is_remote()
    }

    fn rate(&mut self, pairs: &[Pair<'_>]) -> Result<Vec<Judgment>> {
        let texts: BTreeSet<&str> =
            pairs.iter().flat_map(|pair| [pair.query.as_str(), pair.excerpt.as_str()]).collect();
        let vectors = self.vectors(&Vec::from_iter(texts))?;
        let judge = |pair: &Pair<'_>| {
            let (query, excerpt) = (&vectors[pair.query.as_str()], &vectors[pair.excerpt.as_str()]);
            ensure!(
                query.len() == excerpt.len(),
                "the embedding server's vectors differ in length, so there is no score; check \
                 the server"
            );
            Ok(super::rating(encoders::cosine(query, excerpt), CUTS))
        };
        pairs.iter().map(judge).collect()
    }

    fn caution(&self) -> Option<Caveat> {
        Some(Caveat::new(
            "circular-judge",
            "This judge uses the kind of similarity that vector search ranks by, so it largely \
             agrees with itself.",
        ))
    }
}
