//! Finds the entries in JSON or YAML, however the tool that wrote them lays them out.

use anyhow::{Result, bail};
use serde_json::{Map, Value};

use super::records::{Records, scalar};
use crate::text::format;

type Object = Map<String, Value>;

/// Objects in which promptfoo, LangSmith and others keep an entry's fields.
const NESTS: [&str; 5] = ["vars", "input", "inputs", "outputs", "metadata"];

/// `values` are a file's documents, each with its line.
pub fn read(mut values: Vec<(usize, Value)>, records: &mut Records) -> Result<()> {
    if values.len() != 1 {
        let mut values = values.into_iter();
        return values.try_for_each(|(line, value)| push(format!("line {line}"), value, records));
    }
    let value = values.remove(0).1;
    let texts = value.as_object().into_iter().flatten();
    records.header =
        texts.filter_map(|(name, value)| Some((name.clone(), value.as_str()?.into()))).collect();
    match value {
        Value::Array(items) => items.into_iter().try_for_each(|item| push_next(item, records)),
        Value::Object(object) if holds_entries(&object, records) => push_held(object, records),
        Value::Object(object) => push_columns(object, records),
        value => push_next(value, records),
    }
}

fn push_next(value: Value, records: &mut Records) -> Result<()> {
    push(format!("entry {}", records.list.len() + 1), value, records)
}

/// An entry with several phrasings gives a record for each, and they share its other fields.
fn push(place: String, value: Value, records: &mut Records) -> Result<()> {
    let mut entry = match value {
        Value::Object(object) => flatten(object),
        Value::String(_) => return records.push(place, [(records.key().to_owned(), value)]),
        _ => bail!("{place} must be an object with a `{}` field", records.key()),
    };
    let keys: Vec<String> = entry.keys().filter(|name| records.is_key(name)).cloned().collect();
    let phrasings: Vec<(String, Value)> = match &keys[..] {
        [key] => match entry[key].clone() {
            Value::Array(items) => (1..).map(|n: usize| n.to_string()).zip(items).collect(),
            Value::Object(items) => items.into_iter().collect(),
            _ => Vec::new(),
        },
        _ => Vec::new(),
    };
    if phrasings.is_empty() {
        return records.push(place, entry);
    }
    entry.shift_remove(&keys[0]);
    for (name, phrasing) in phrasings {
        let mut own = entry.clone();
        if let Some((_, id)) = own.iter_mut().find(|(name, _)| records.field(name) == Some("id")) {
            *id = scalar(id).map(|id| format!("{id}-{name}")).into();
        }
        match phrasing {
            Value::Object(fields) => own.extend(flatten(fields)),
            text => own.extend([(keys[0].clone(), text)]),
        }
        records.push(place.clone(), own)?;
    }
    Ok(())
}

/// With `is_listed`, the key field may hold several phrasings. Elsewhere that would be a column.
fn is_entry(value: &Value, is_listed: bool, records: &Records) -> bool {
    value.as_object().into_iter().flatten().any(|(name, value)| {
        records.is_key(name) && (is_listed || value.is_string())
            || NESTS.contains(&name.as_str()) && is_entry(value, false, records)
    })
}

/// Whether entries stand anywhere inside: in lists, or under their ids.
fn holds_entries(object: &Object, records: &Records) -> bool {
    object.iter().any(|(name, value)| match value {
        Value::Array(items) => items.iter().any(|item| is_entry(item, true, records)),
        Value::Object(inner) if !NESTS.contains(&name.as_str()) => {
            is_entry(value, false, records) || holds_entries(inner, records)
        }
        _ => false,
    })
}

fn push_held(object: Object, records: &mut Records) -> Result<()> {
    for (name, value) in object {
        let is_one = is_entry(&value, false, records) && !NESTS.contains(&name.as_str());
        match value {
            Value::Array(items) if items.iter().any(|item| is_entry(item, true, records)) => {
                items.into_iter().try_for_each(|item| push_next(item, records))?
            }
            Value::Array(items) if items.iter().any(is_like_entry) => {
                let name = format::shorten(&name, 40);
                records.remarks.push(format!("passed over the list `{name}`"));
            }
            Value::Object(inner) if holds_entries(&inner, records) => push_held(inner, records)?,
            Value::Object(mut entry) if is_one => {
                if name.parse::<usize>().is_err() && !entry.keys().any(|own| own.ends_with("id")) {
                    entry.insert("id".to_owned(), name.into());
                }
                push_next(entry.into(), records)?
            }
            _ => {}
        }
    }
    Ok(())
}

fn is_like_entry(item: &Value) -> bool {
    item.is_object() || item.as_str().is_some_and(|text| text.ends_with('?'))
}

/// A data frame's `{"query": [a, b], "id": [1, 2]}`, the same with objects from a row's name to its
/// cell, or its `columns` beside its `data`. Any other object is one entry.
fn push_columns(object: Object, records: &mut Records) -> Result<()> {
    let list = |name: &str| object.get(name).and_then(Value::as_array);
    if let (Some(names), Some(rows)) = (list("columns"), list("data")) {
        let names = || names.iter().map(|name| name.as_str().unwrap_or_default().to_owned());
        let row =
            |row: &Value| names().zip(row.as_array().into_iter().flatten().cloned()).collect();
        return rows.iter().try_for_each(|own| push_next(row(own), records));
    }
    let is_plural = |name: &str| ["pairs", "data", "items", "tests"].contains(&name);
    let key = object.iter().find(|(name, _)| records.is_key(name) || is_plural(name));
    let rows: Vec<Option<&String>> = match key {
        Some((name, Value::Array(items)))
            if is_plural(name) || items.iter().any(Value::is_object) =>
        {
            return items.iter().try_for_each(|item| push_next(item.clone(), records));
        }
        Some((_, Value::Array(cells))) => vec![None; cells.len()],
        Some((name, Value::Object(cells)))
            if !NESTS.contains(&name.as_str()) || cells.contains_key("0") =>
        {
            cells.keys().map(Some).collect()
        }
        _ => return push_next(object.into(), records),
    };
    let mut columns = Vec::new();
    for (name, column) in &object {
        match column {
            Value::Array(cells) if cells.len() == rows.len() => columns.push((name, column)),
            Value::Object(_) if rows.first().is_some_and(Option::is_some) => {
                columns.push((name, column))
            }
            Value::Array(_) | Value::Object(_) if records.field(name).is_some() => {
                bail!(
                    "`{name}` has not one value for each {}; make them equally long",
                    records.key()
                )
            }
            // Anything else describes the whole file.
            _ => {}
        }
    }
    for (position, row) in rows.into_iter().enumerate() {
        let cell = |&(name, column): &(&String, &Value)| {
            let cell = row.and_then(|row| column.get(row)).or(column.get(position));
            (name.clone(), cell.cloned().unwrap_or_default())
        };
        push_next(columns.iter().map(cell).collect(), records)?;
    }
    Ok(())
}

fn flatten(object: Object) -> Object {
    let (mut flat, mut nested) = (Map::new(), Vec::new());
    for (name, value) in object {
        match value {
            Value::Object(inner) if NESTS.contains(&name.as_str()) => nested.extend(inner),
            Value::Array(checks) if name == "assert" && checks.iter().any(is_about_text) => {
                let check = checks.into_iter().find(is_about_text).unwrap_or_default();
                nested.push(("expected".to_owned(), check["value"].clone()));
            }
            value => drop(flat.insert(name, value)),
        }
    }
    for (name, value) in nested {
        flat.entry(name).or_insert(value);
    }
    flat
}

/// Whether one of promptfoo's assertions names a text that the answer holds.
fn is_about_text(check: &Value) -> bool {
    let kinds = ["contains", "icontains", "contains-any", "icontains-any", "equals"];
    check["type"].as_str().is_some_and(|kind| kinds.contains(&kind))
}
