//! Turns a file of any format into the same list of records with named fields.

use std::collections::BTreeMap;

use anyhow::{Result, anyhow, bail, ensure};
use serde_json::{Map, Value};

use super::{MIB, MOST_MARKS, json, layouts, lines, markdown, marks, table, yaml};
use crate::text::format;

pub const MOST_BYTES: u64 = 64 * MIB;
pub const MOST_FIELDS: usize = 200;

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

/// What is inside a Markdown code fence, as text copied from a chat has it. Line numbers stay.
pub fn unfenced(text: &str) -> &str {
    let inside = text.strip_prefix("```").and_then(|rest| rest.trim_end().strip_suffix("```"));
    inside.and_then(|inside| Some(&inside[inside.find('\n')?..])).unwrap_or(text)
}

/// What a file holds. Every reader adds to it through [`Records::push`], which keeps the limits.
pub struct Records {
    pub list: Vec<Record>,
    /// The texts at the top of a JSON or YAML file, beside its entries.
    pub header: BTreeMap<String, String>,
    /// What was passed over, for the user to check.
    pub remarks: Vec<String>,
    fields: &'static Fields,
    pub(super) most: usize,
    bytes: usize,
}

impl Records {
    /// `extension` picks the reader. Under any name, JSON and a table with a header show by
    /// themselves.
    pub fn parse(
        text: &str,
        extension: &str,
        fields: &'static Fields,
        most: usize,
    ) -> Result<Self> {
        ensure!(
            marks(text.as_bytes()) <= MOST_MARKS,
            "it is too large: the limits are {} entries, and {} punctuation marks and line ends \
             in all; split it",
            format::number(most),
            format::number(MOST_MARKS)
        );
        let (list, header, remarks) = Default::default();
        let mut records = Self { list, header, remarks, fields, most, bytes: 0 };
        let text = unfenced(text);
        match extension {
            "yaml" | "yml" => layouts::read(yaml::parse_all(text)?, &mut records)?,
            _ if ["json", "jsonl", "ndjson"].contains(&extension) || looks_like_json(text) => {
                let values = json::parse_all(text).map_err(|problem| match &*problem.path {
                    "$" => anyhow!("{}", problem.message),
                    _ => problem.into(),
                });
                layouts::read(values?, &mut records)?
            }
            "md" | "markdown" if markdown::read(text, &mut records)? => {}
            _ if table::read(text, &mut records)? => {}
            _ => lines::read(text, ["csv", "tsv"].contains(&extension), &mut records)?,
        }
        Ok(records)
    }

    /// The field that every record must have.
    pub(super) fn key(&self) -> &'static str {
        self.fields[0][0]
    }

    pub(super) fn is_key(&self, heading: &str) -> bool {
        self.field(heading) == Some(self.key())
    }

    /// Our name for the field that the file calls `heading`.
    pub(super) fn field(&self, heading: &str) -> Option<&'static str> {
        self.find(&plain_heading(heading)).map(|(_, field)| field)
    }

    /// Where `heading` stands among its field's names, and that field.
    fn find(&self, heading: &str) -> Option<(usize, &'static str)> {
        let is_letter = |byte: &u8| *byte != b'_';
        let is_same =
            |name: &&str| name.bytes().filter(is_letter).eq(heading.bytes().filter(is_letter));
        self.fields.iter().find_map(|names| Some((names.iter().position(is_same)?, names[0])))
    }

    pub(super) fn push(
        &mut self,
        place: String,
        given: impl IntoIterator<Item = (String, Value)>,
    ) -> Result<()> {
        let most = self.most;
        ensure!(
            self.list.len() < most,
            "{place} is past the limit of {} entries; split the file",
            format::number(most)
        );
        let mut named = Vec::new();
        for (heading, value) in given {
            // A heading or a shared field counts once for each entry that repeats it.
            self.bytes += heading.len() + value.to_string().len();
            ensure!(
                self.bytes as u64 <= MOST_BYTES && named.len() < MOST_FIELDS,
                "{place} is past the limit of {MOST_FIELDS} fields, or of {} MiB in all",
                MOST_BYTES / MIB
            );
            let heading = plain_heading(&heading);
            named.push((self.find(&heading), heading, value));
        }
        // A field's own name goes first, so that a column with one of its other names cannot
        // displace it.
        named.sort_by_key(|(known, ..)| known.map_or(0, |(rank, _)| rank));
        let mut record = Record { place, fields: Map::new(), headings: Vec::new() };
        for (known, heading, value) in named {
            let field = known.map(|(_, field)| field).filter(|&it| !record.fields.contains_key(it));
            let name = field.unwrap_or(&heading).to_owned();
            if record.fields.insert(name.clone(), value).is_some() {
                let name = format::shorten(&name, 40);
                bail!("{}: there are two fields called `{name}`; remove one", record.place);
            }
            record.headings.extend((name != heading).then_some((name, heading)));
        }
        self.list.push(record);
        Ok(())
    }
}

fn plain_heading(heading: &str) -> String {
    let heading = heading.trim().trim_matches(['"', '#', '*', ':', '`']).trim();
    heading.to_lowercase().replace([' ', '-', '\u{a0}'], "_")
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
