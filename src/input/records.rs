//! Turns JSON, JSON Lines, YAML or a table into the same list of named fields.

use anyhow::{Result, anyhow, bail};
use serde_json::{Map, Value};

use super::layouts::Entry;
use super::table::Heading;
use super::{json, layouts, table, yaml};

/// Each field's name, followed by the other names people give it. The first field is the one a
/// header must have.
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

/// Our name for the field that a file calls `name`.
pub fn canonical(name: &str, fields: &Fields) -> String {
    let name = name
        .trim()
        .trim_matches(['"', '#', '*', ':', '`'])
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

/// The records of `text`, or `None` if it is neither JSON, YAML nor a table with a header.
pub fn parse(text: &str, extension: &str, fields: &Fields) -> Result<Option<Vec<Record>>> {
    let heading = |name: &str| {
        let name = canonical(name, fields);
        match fields.iter().position(|names| names[0] == name) {
            Some(0) => Heading::Key,
            Some(_) => Heading::Known,
            None => Heading::Other,
        }
    };
    let entries = if let Some(values) = documents(text, extension, &heading)? {
        layouts::entries(values, fields[0][0], &heading)?
    } else if let Some(rows) = table::find(text, heading)? {
        let entry = |(line, cells): table::Named| {
            let cells = cells.into_iter().map(|(name, cell)| (name, cell.into()));
            (format!("line {line}"), cells.collect())
        };
        rows.into_iter().map(entry).collect()
    } else {
        return Ok(None);
    };
    let record = |(place, given): Entry| {
        let mut named = Map::new();
        // A field's own name goes first, so that a column which merely has one of its other names
        // cannot displace it.
        let (exact, mut other): (Vec<_>, Vec<_>) = given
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
        other.sort_by_key(|(name, _)| {
            let name = canonical(name, &[]);
            fields.iter().find_map(|names| names.iter().position(|known| *known == name))
        });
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

/// The values in `text` with their lines, if it is JSON or YAML.
fn documents(
    text: &str,
    extension: &str,
    heading: &dyn Fn(&str) -> Heading,
) -> Result<Option<Vec<(usize, Value)>>> {
    if ["yaml", "yml"].contains(&extension) {
        return yaml::parse_all(text).map(Some);
    }
    if looks_like_json(text) {
        return json::parse_all(text).map(Some).map_err(|problem| match problem.path.as_str() {
            "$" => anyhow!("{}", problem.message),
            _ => problem.into(),
        });
    }
    // Under another name, YAML shows by a key field inside a list, with a key before anything else.
    let name = |line: &str| {
        let (name, rest) = line.trim_start_matches([' ', '-']).split_once(':')?;
        let is_name = name.chars().all(|c| c.is_ascii_lowercase() || c == '_');
        (is_name && (rest.is_empty() || rest.starts_with(' '))).then(|| heading(name))
    };
    let mut lines =
        text.lines().filter(|line| !line.starts_with('#') && line.contains(char::is_alphanumeric));
    let is_yaml = lines.clone().next().and_then(name).is_some()
        && lines.any(|line| line.starts_with([' ', '-']) && name(line) == Some(Heading::Key));
    is_yaml.then(|| yaml::parse_all(text)).transpose()
}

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
