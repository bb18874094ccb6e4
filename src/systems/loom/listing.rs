//! Every memory of a namespace, through `memory.list`.

use std::collections::{HashMap, HashSet};

use anyhow::{Result, bail};
use serde::Deserialize;
use serde_json::{Value, json};

use super::client::Api;
use super::{client, merged};
use crate::privacy::MemoryText;
use crate::store::{ByteBudget, Memory, statistics};

pub const LIST: &str = "memory.list";
const PAGE_SIZE: usize = 1000;
/// The most that Loom keeps of a memory for listing.
pub const PREVIEW_CHARS: usize = 2048;
/// A search leaves these types out.
const UNSEARCHED: [&str; 2] = ["episodic", "reflection"];

#[derive(Default)]
pub struct Listing {
    pub memories: Vec<Memory>,
    positions: HashMap<String, usize>,
    /// The keys of memories that are longer than their preview.
    pub cut: HashSet<String>,
}

#[derive(Deserialize)]
struct Page {
    entries: Vec<Entry>,
    truncated: bool,
}

#[derive(Deserialize)]
struct Entry {
    memory_key: String,
    #[serde(default)]
    memory_type: String,
    /// Null for a highly sensitive memory, which no search returns either.
    #[serde(default)]
    value: Value,
    #[serde(default)]
    value_truncated: bool,
    created_at: Option<String>,
    updated_at: Option<String>,
}

/// Listing needs an agent. Unlike searching, listing does not default to every user and session.
pub fn request(scope: &Value, fields: Value) -> Value {
    merged(&merged(scope, json!({"agent": "*", "user_id": "*", "session_id": "*"})), fields)
}

impl Listing {
    /// None if the server, or the token, offers no list.
    pub fn fetch(api: &mut Api, scope: &Value) -> Result<Option<Self>> {
        let (mut listing, mut offset, mut previous) = (Self::default(), 0, Vec::new());
        let mut budget = ByteBudget::default();
        loop {
            let page =
                json!({"limit": PAGE_SIZE, "offset": offset, "preview_chars": PREVIEW_CHARS});
            let reply = api.attempt(LIST, &request(scope, page))?;
            if offset == 0 && [403, 404].contains(&reply.status) {
                return Ok(None);
            }
            client::ensure_success(LIST, &reply)?;
            let Ok(Page { entries, truncated }) = serde_json::from_value(reply.json()) else {
                bail!("Loom's answer to {LIST} is not a page of entries; check its version")
            };
            // A server that ignores `offset` would send the first page for ever.
            if truncated && (entries.is_empty() || reply.body == previous) {
                return Ok(None);
            }
            (offset, previous) = (offset + entries.len(), reply.body);
            let listed = listing.memories.len();
            entries.into_iter().for_each(|entry| listing.add(entry));
            budget.spend(&listing.memories[listed..])?;
            if !truncated {
                return Ok(Some(listing));
            }
        }
    }

    fn add(&mut self, entry: Entry) {
        let key = entry.memory_key;
        let is_searched = !entry.value.is_null() && !UNSEARCHED.contains(&&*entry.memory_type);
        if !is_searched || self.positions.contains_key(&key) {
            return;
        }
        self.cut.extend(entry.value_truncated.then(|| key.clone()));
        self.positions.insert(key.clone(), self.memories.len());
        let text = entry.value.as_str().map_or_else(|| entry.value.to_string(), str::to_owned);
        let created =
            entry.updated_at.or(entry.created_at).as_deref().and_then(statistics::instant);
        self.memories.push(Memory { created, ..Memory::new(key, MemoryText::new(text)) });
    }

    /// The memory with this key, if all of its text was listed.
    pub fn whole(&self, key: &str) -> Option<&Memory> {
        self.positions.get(key).filter(|_| !self.cut.contains(key)).map(|&at| &self.memories[at])
    }
}
