//! Fields that hold several values: ids or paths, and expected texts.

use anyhow::{Result, bail};
use serde_json::Value;

use crate::input::records;
use crate::input::records::Record;

/// The items of a list, also of one that a data frame wrote into a cell, as in `['a', 'b']`.
fn list(record: &Record, field: &str, of: &str) -> Result<Option<Vec<String>>> {
    let written = match record.fields.get(field) {
        Some(Value::String(cell)) if cell.trim_start().starts_with('[') => {
            json5::from_str::<Vec<String>>(cell).ok().map(Value::from)
        }
        _ => None,
    };
    let Some(Value::Array(items)) = written.as_ref().or(record.fields.get(field)) else {
        return Ok(None);
    };
    match items.iter().filter(|item| !item.is_null()).map(records::scalar).collect() {
        Some(items) => Ok(Some(items)),
        None => bail!("{}: `{field}` must be a list of {of}", record.place),
    }
}

/// One text, whatever commas it holds, or a list of texts.
pub fn texts(record: &Record, field: &str) -> Result<Vec<String>> {
    let mut texts = match list(record, field, "texts")? {
        Some(texts) => texts,
        None => record.text(field)?.into_iter().collect(),
    };
    texts.retain(|text| !text.is_empty());
    Ok(texts)
}

/// The texts of another tool's answer column, where promptfoo writes `contains: TEXT`.
pub fn answers(record: &Record, field: &str) -> Vec<String> {
    let unwrapped = |text: String| match text.split_once(':') {
        Some(("contains" | "icontains" | "equals", text)) => vec![text.trim().to_owned()],
        Some(("contains-any" | "icontains-any", texts)) => {
            texts.split(',').map(|text| text.trim().to_owned()).collect()
        }
        _ => vec![text],
    };
    let texts = texts(record, field).unwrap_or_default().into_iter().flat_map(unwrapped);
    texts.filter(|text| text.contains(char::is_alphanumeric)).collect()
}

/// A list, or a cell of names separated by commas, semicolons, bars or line breaks.
pub fn names(record: &Record, field: &str) -> Result<Option<Vec<String>>> {
    let names = match list(record, field, "ids or paths")? {
        Some(names) => names,
        None => match record.text(field)? {
            Some(cell) => split(&cell),
            None => return Ok(None),
        },
    };
    let tidy = |name: String| match name.strip_suffix(".0") {
        Some(whole) if whole.parse::<u64>().is_ok() => whole.to_owned(),
        _ => name.trim_start_matches("./").to_owned(),
    };
    Ok(Some(names.into_iter().filter(|name| !name.is_empty()).map(tidy).collect()))
}

fn split(cell: &str) -> Vec<String> {
    let numbers_only = cell.chars().all(|c| c.is_ascii_digit() || c == ' ');
    let list = cell.strip_prefix('[').and_then(|rest| rest.strip_suffix(']')).unwrap_or(cell);
    let bare = |name: &str| name.trim().trim_matches(['"', '\'', '`']).to_owned();
    let is_file = |name: &str| {
        let end = name.rsplit_once('.').map_or("", |(_, end)| end);
        end.starts_with(|c: char| c.is_ascii_alphabetic()) && !end.contains(' ')
    };
    let mut names = Vec::new();
    for part in list.split(|c| ";|\n".contains(c) || numbers_only && c == ' ') {
        // Among file names, only the end of one makes a comma a separator: `budget, 2026.md`.
        let has_files = is_file(&bare(part));
        let (mut start, mut last) = (0, 0);
        for (comma, _) in part.match_indices(',') {
            let end = bare(&part[last..comma]);
            if !has_files || is_file(&end) || start == last && end.parse::<u64>().is_ok() {
                names.push(bare(&part[start..comma]));
                start = comma + 1;
            }
            last = comma + 1;
        }
        names.push(bare(&part[start..]));
    }
    names
}
