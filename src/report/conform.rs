//! Reduces a draft to what the schema knows. This is where users' own names for things become
//! `other`, or go.

use std::collections::BTreeMap;
use std::sync::{Mutex, PoisonError};

use regex::Regex;
use serde::Serialize;
use serde_json::{Map, Value, json};

use super::schema;
use crate::record::Header;
use crate::stats;

const OTHER: &str = "other";

/// A `run`, `check` or `drill`: what each of them says about itself, and then its own `fields`.
pub fn record(kind: &str, header: &Header, fields: Value) -> Value {
    let mut draft = json!({
        "time": format!("{:.0}", header.time),
        "algorithm_version": version(header.store.version.as_deref()),
        "applied": header.store.applied,
    });
    if let (Value::Object(all), Value::Object(own)) = (&mut draft, fields) {
        all.extend(own);
    }
    to_schema(&draft, &format!("/$defs/{kind}"))
}

/// `part` points into the current schema, as in `/$defs/run`.
pub fn to_schema(draft: &impl Serialize, part: &str) -> Value {
    let root = schema::current();
    root.pointer(part).and_then(|part| conform(&json!(draft), part, root)).unwrap_or_default()
}

/// A system's version as a report names it, which may be `unknown`.
pub fn version(version: Option<&str>) -> String {
    let version = to_schema(&version.unwrap_or_default(), "/$defs/version");
    version.as_str().unwrap_or_default().to_owned()
}

/// None for a value that has no place in a report.
fn conform(draft: &Value, schema: &Value, root: &Value) -> Option<Value> {
    if let Some(reference) = schema["$ref"].as_str() {
        return conform(draft, root.pointer(reference.trim_start_matches('#'))?, root);
    }
    match draft {
        Value::Null => None,
        Value::Bool(_) => Some(draft.clone()),
        Value::Number(number) if number.is_f64() => Some(stats::round(number.as_f64()?, 4).into()),
        Value::Number(_) => Some(draft.clone()),
        Value::String(text) => known_text(text, schema).map(Value::from),
        Value::Array(items) => {
            Some(items.iter().filter_map(|item| conform(item, &schema["items"], root)).collect())
        }
        Value::Object(fields) => {
            let known = schema["properties"].as_object()?;
            let mut kept = Map::new();
            let mut others = None;
            for (name, field) in fields {
                match known.get(name).filter(|_| name != OTHER) {
                    Some(schema) => {
                        kept.extend(conform(field, schema, root).map(|field| (name.clone(), field)))
                    }
                    None if known.contains_key(OTHER) => {
                        others =
                            Some(others.unwrap_or(0u64).saturating_add(field.as_u64().unwrap_or(0)))
                    }
                    None => {}
                }
            }
            kept.extend(others.map(|count| (OTHER.to_owned(), count.into())));
            Some(kept.into())
        }
    }
}

fn known_text(text: &str, schema: &Value) -> Option<String> {
    if let Some(pattern) = schema["pattern"].as_str() {
        static COMPILED: Mutex<BTreeMap<String, Option<Regex>>> = Mutex::new(BTreeMap::new());
        let mut compiled = COMPILED.lock().unwrap_or_else(PoisonError::into_inner);
        let pattern = compiled
            .entry(pattern.to_owned())
            .or_insert_with(|| Regex::new(pattern).ok())
            .as_ref()?;
        return [text, "unknown"]
            .into_iter()
            .find(|text| pattern.is_match(text))
            .map(str::to_owned);
    }
    let names = || schema["enum"].as_array().into_iter().flatten().filter_map(Value::as_str);
    // A model is the same one with or without its publisher and Ollama's default tag.
    let bare = text.rsplit('/').next()?.trim_end_matches(":latest");
    [text, bare, OTHER]
        .into_iter()
        .find_map(|text| names().find(|name| name.eq_ignore_ascii_case(text)))
        .map(str::to_owned)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn unknown_names_become_other_or_vanish() {
        let draft = json!({
            "MARKER": 1,
            "target": {"system": "MARKER", "algorithm_version": "abc1234 MARKER"},
            "system": {"node": "MARKER"},
            "memory_stats": {
                "memories": {
                    "total_active": "MARKER",
                    "type_distribution": {"MARKER": 2, "semantic": 3, "other": 4},
                    "total_deleted": null,
                },
                "index": {"embedding_model": "MARKER/ALL-minilm-L6-v2", "files": {"MARKER": 1}},
            },
        });
        let expected = json!({
            "target": {"system": "other", "algorithm_version": "unknown"},
            "system": {},
            "memory_stats": {
                "memories": {"type_distribution": {"semantic": 3, "other": 6}},
                "index": {"embedding_model": "all-MiniLM-L6-v2"},
            },
        });
        assert_eq!(to_schema(&draft, ""), expected);
    }
}
