//! Turns JSON, JSON Lines, CSV or TSV into the same list of named fields.

use anyhow::{Result, anyhow, bail};
use serde_json::{Map, Value};

use super::{json, table};

/// Each field's name, followed by the other names people give it. The first field is the one a header must have.
pub type Fields = [&'static [&'static str]];

pub struct Record {
    /// Where to look in the file: `line 3` or `entry 3`.
    pub place: String,
    pub fields: Map<String, Value>,
    /// Our name and the file's, for each field that goes by one of its other names.
    pub headings: Vec<(String, String)>,
}

impl Record {
    /// What the file calls this field.
    pub fn heading<'a>(&'a self, name: &'a str) -> &'a str {
        self.headings.iter().find(|heading| heading.0 == name).map_or(name, |heading| &heading.1)
    }

    /// A field as text; numbers count as text, and an empty cell as absent.
    pub fn text(&self, name: &str) -> Result<Option<String>> {
        match self.fields.get(name) {
            None | Some(Value::Null) => Ok(None),
            Some(value) => match scalar(value) {
                Some(text) => Ok(Some(text).filter(|text| !text.is_empty())),
                None => bail!("{}: `{name}` must be text, not a list or an object", self.place),
            },
        }
    }

    pub fn required(&self, name: &str) -> Result<String> {
        self.text(name)?
            .ok_or_else(|| anyhow!("{} has no `{name}`; add one or remove the entry", self.place))
    }
}

pub fn scalar(value: &Value) -> Option<String> {
    match value {
        Value::String(text) => Some(text.trim().to_owned()),
        // Spreadsheets and data frames turn the id 7 into 7.0.
        Value::Number(number) => Some(number.to_string().trim_end_matches(".0").to_owned()),
        Value::Bool(flag) => Some(flag.to_string()),
        _ => None,
    }
}

fn canonical(name: &str, fields: &Fields) -> String {
    let name = name
        .trim()
        .trim_matches(['"', '#', '*', ':'])
        .trim()
        .to_lowercase()
        .replace([' ', '-', '\u{a0}'], "_");
    let squeezed = name.replace('_', "");
    let known =
        fields.iter().find(|names| names.iter().any(|other| other.replace('_', "") == squeezed));
    known.map_or(name, |names| names[0].to_owned())
}

/// What is inside a Markdown code fence, as text copied from a chat has it. Line numbers stay.
pub fn unfenced(text: &str) -> &str {
    let inside = text.strip_prefix("```").and_then(|rest| rest.trim_end().strip_suffix("```"));
    inside.and_then(|inside| Some(&inside[inside.find('\n')?..])).unwrap_or(text)
}

/// The records of `text`, or `None` if it is neither JSON nor a table with a header.
pub fn parse(text: &str, fields: &Fields) -> Result<Option<Vec<Record>>> {
    let entries = if looks_like_json(text) {
        json_entries(text, fields)?
    } else if let Some(table) = table::find(text, |cell| canonical(cell, fields) == fields[0][0])? {
        let entry = |(line, row): (usize, Vec<String>)| {
            let cells = table.header.iter().cloned().zip(row.into_iter().map(Value::from));
            (format!("line {line}"), cells.filter(|(name, _)| !name.is_empty()).collect())
        };
        table.rows.into_iter().map(entry).collect()
    } else {
        return Ok(None);
    };
    let record = |(place, given): Entry| {
        let mut named = Map::new();
        // A field's own name goes first, so that a column which merely has one of its other names cannot displace it.
        let (exact, other): (Vec<_>, Vec<_>) = given
            .into_iter()
            .partition(|(name, _)| canonical(name, fields) == canonical(name, &[]));
        for (name, value) in exact {
            if named.insert(canonical(&name, fields), value).is_some() {
                bail!(
                    "{place}: there are two fields called `{}`; remove one",
                    canonical(&name, fields)
                );
            }
        }
        let mut headings = Vec::new();
        for (name, value) in other {
            let (known, own) = (canonical(&name, fields), canonical(&name, &[]));
            if named.contains_key(&known) {
                named.insert(own, value);
            } else {
                named.insert(known.clone(), value);
                headings.push((known, own));
            }
        }
        Ok(Record { place, fields: named, headings })
    };
    entries.into_iter().map(record).collect::<Result<_>>().map(Some)
}

type Entry = (String, Vec<(String, Value)>);

/// A query may itself begin with a bracket, as in `[urgent] restart the gateway`.
fn looks_like_json(text: &str) -> bool {
    let first = text
        .lines()
        .map(str::trim)
        .find(|line| !line.is_empty() && !line.starts_with('#') && !line.starts_with("//"));
    let mut marks = first.unwrap_or_default().chars().filter(|c| !c.is_whitespace());
    match (marks.next(), marks.next()) {
        (Some('{'), _) => true,
        (Some('['), second) => second.is_none_or(|c| "{[]\"'“".contains(c)),
        _ => false,
    }
}

fn json_entries(text: &str, fields: &Fields) -> Result<Vec<Entry>> {
    let key = fields[0][0];
    let mut values = json::parse_all(text).map_err(|problem| match problem.path.as_str() {
        "$" => anyhow!("{}", problem.message),
        _ => problem.into(),
    })?;
    let list = match values.as_mut_slice() {
        [(_, Value::Array(items))] => Some(std::mem::take(items)),
        // A wrapper such as {"name": …, "queries": […]}.
        [(_, Value::Object(object))] => object.iter_mut().find_map(|(name, value)| {
            let is_list = canonical(name, fields) == key
                || ["pairs", "data", "items", "tests"].contains(&name.as_str());
            value.as_array_mut().filter(|_| is_list).map(std::mem::take)
        }),
        _ => None,
    };
    let placed: Vec<(String, Value)> = match list {
        Some(items) => (1..).zip(items).map(|(n, item)| (format!("entry {n}"), item)).collect(),
        None => values.into_iter().map(|(line, value)| (format!("line {line}"), value)).collect(),
    };
    let entry = |(place, value): (String, Value)| match value {
        Value::Object(object) => Ok((place, object.into_iter().collect())),
        Value::String(_) => Ok((place, vec![(key.to_owned(), value)])),
        _ => bail!("{place} must be an object with a `{key}` field"),
    };
    placed.into_iter().map(entry).collect()
}

/// Whether every line has the same number of cells, and more than one.
pub fn is_headless_table(text: &str, delimiter: u8) -> bool {
    let mut widths = table::rows(text, delimiter).map(|(_, row)| row.len());
    widths.next().is_some_and(|first| first > 1 && widths.all(|width| width == first))
}
