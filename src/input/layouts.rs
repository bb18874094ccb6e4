//! Finds the entries in JSON or YAML, however the tool that wrote them lays them out.

use anyhow::{Result, bail};
use serde_json::{Map, Value};

use super::table::Heading;

type Object = Map<String, Value>;
/// Where to look in the file, and the fields there.
pub type Entry = (String, Vec<(String, Value)>);

/// Objects in which promptfoo, LangSmith and others keep an entry's fields.
const NESTS: [&str; 5] = ["vars", "input", "inputs", "outputs", "metadata"];

pub fn entries(
    mut values: Vec<(usize, Value)>,
    key: &str,
    heading: &dyn Fn(&str) -> Heading,
) -> Result<Vec<Entry>> {
    let list = match values.as_mut_slice() {
        [(_, Value::Array(items))] => Some(std::mem::take(items)),
        [(_, Value::Object(object))] => unwrap(object, heading)?,
        _ => None,
    };
    let placed: Vec<(String, Value)> = match list {
        Some(items) => (1..).zip(items).map(|(n, item)| (format!("entry {n}"), item)).collect(),
        None => values.into_iter().map(|(line, value)| (format!("line {line}"), value)).collect(),
    };
    let entry = |(place, value): (String, Value)| match value {
        Value::Object(object) => Ok((place, flatten(object).into_iter().collect())),
        Value::String(_) => Ok((place, vec![(key.to_owned(), value)])),
        _ => bail!("{place} must be an object with a `{key}` field"),
    };
    placed.into_iter().map(entry).collect()
}

/// The entries that `object` holds, or `None` if it is one itself.
fn unwrap(object: &Object, heading: &dyn Fn(&str) -> Heading) -> Result<Option<Vec<Value>>> {
    let is_entry = |value: &Value| {
        let fields = value.as_object().cloned().map(flatten).unwrap_or_default();
        fields.iter().any(|(name, value)| heading(name) == Heading::Key && value.is_string())
    };
    // As a data frame writes with `orient="split"`.
    if let (Some(Value::Array(names)), Some(Value::Array(rows))) =
        (object.get("columns"), object.get("data"))
        && rows.iter().all(Value::is_array)
    {
        let names = || names.iter().map(|name| name.as_str().unwrap_or_default().to_owned());
        let row =
            |row: &Value| names().zip(row.as_array().into_iter().flatten().cloned()).collect();
        return Ok(Some(rows.iter().map(row).collect()));
    }
    let is_list = |value: &&Value| value.as_array().is_some_and(|list| list.iter().any(is_entry));
    let lists: Vec<&Value> = object.values().filter(is_list).collect();
    if !lists.is_empty() {
        return Ok(Some(
            lists.into_iter().filter_map(Value::as_array).flatten().cloned().collect(),
        ));
    }
    if is_entry(&object.clone().into()) {
        return Ok(None);
    }
    let is_plural = |name: &str| ["pairs", "data", "items", "tests"].contains(&name);
    let column = object.iter().find(|(name, _)| heading(name) == Heading::Key || is_plural(name));
    let by_id = column.and_then(|(_, value)| value.as_object()).unwrap_or(object);
    if !by_id.is_empty() && by_id.values().all(is_entry) {
        let with_id = |(id, entry): (&String, &Value)| {
            let mut entry = entry.as_object().cloned().unwrap_or_default();
            if id.parse::<usize>().is_err() && !entry.keys().any(|name| name.ends_with("id")) {
                entry.insert("id".to_owned(), id.as_str().into());
            }
            entry.into()
        };
        return Ok(Some(by_id.iter().map(with_id).collect()));
    }
    match column {
        Some((name, value)) if is_plural(name) => Ok(value.as_array().cloned()),
        Some((_, Value::Array(items))) if items.iter().any(Value::is_object) => {
            Ok(Some(items.clone()))
        }
        Some((name, _)) => rows_of_columns(object, name, heading),
        None => Ok(None),
    }
}

/// `{"query": [a, b], "id": [1, 2]}`, or the same with objects from a row's name to its cell.
fn rows_of_columns(
    columns: &Object,
    key: &str,
    heading: &dyn Fn(&str) -> Heading,
) -> Result<Option<Vec<Value>>> {
    let mut rows = match &columns[key] {
        Value::Array(cells) => vec![Map::new(); cells.len()],
        Value::Object(cells) => vec![Map::new(); cells.len()],
        _ => return Ok(None),
    };
    for (name, column) in columns {
        let cells: Vec<Option<&Value>> = match (column, &columns[key]) {
            (Value::Array(cells), Value::Array(_)) if cells.len() == rows.len() => {
                cells.iter().map(Some).collect()
            }
            (Value::Object(cells), Value::Object(keys)) => {
                keys.keys().map(|row| cells.get(row)).collect()
            }
            (Value::Array(_) | Value::Object(_), _) if heading(name) == Heading::Known => {
                bail!("`{name}` has not one value for each under `{key}`; make them equally long")
            }
            // It describes the whole file.
            _ => continue,
        };
        for (row, cell) in rows.iter_mut().zip(cells) {
            row.extend(cell.map(|cell| (name.clone(), cell.clone())));
        }
    }
    Ok(Some(rows.into_iter().map(Value::from).collect()))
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
