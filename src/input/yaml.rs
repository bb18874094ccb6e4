//! YAML as JSON values. Scalars stay as they were written, so `05:40` and `007` are no numbers.

use std::collections::HashMap;

use anyhow::{Result, anyhow, bail};
use serde_json::{Map, Value};
use yaml_rust2::parser::{Event, Parser};
use yaml_rust2::scanner::{Marker, TScalarStyle};

const DEEPEST: usize = 128;
/// Aliases of aliases can make a small file stand for gigabytes.
const MOST_REPEATED_BYTES: usize = 16 << 20;

/// Every document of `text`, with the line on which it starts.
pub fn parse_all(text: &str) -> Result<Vec<(usize, Value)>> {
    let mut reader = Reader {
        parser: Parser::new_from_str(text),
        lines: text.lines().collect(),
        anchors: HashMap::new(),
        repeated_bytes: 0,
    };
    let mut documents = Vec::new();
    loop {
        match reader.next()? {
            (Event::StreamEnd, _) => return Ok(documents),
            (Event::StreamStart | Event::DocumentStart | Event::DocumentEnd, _) => {}
            (event, at) => {
                let document = reader.value(event, at, 0)?;
                documents.extend((!document.is_null()).then_some((at.line(), document)));
            }
        }
    }
}

struct Reader<'a> {
    parser: Parser<std::str::Chars<'a>>,
    lines: Vec<&'a str>,
    anchors: HashMap<usize, Value>,
    repeated_bytes: usize,
}

impl Reader<'_> {
    fn next(&mut self) -> Result<(Event, Marker)> {
        self.parser.next_token().map_err(|error| {
            anyhow!(
                "line {} is not valid YAML ({}); indent with spaces, and put quotes around text \
                 that holds a colon or starts with a mark",
                error.marker().line(),
                error.info()
            )
        })
    }

    fn value(&mut self, event: Event, at: Marker, depth: usize) -> Result<Value> {
        let line = at.line();
        if depth > DEEPEST {
            bail!("line {line}: the YAML is nested more than {DEEPEST} levels deep");
        }
        let (value, anchor) = match event {
            Event::Scalar(text, TScalarStyle::Plain, anchor, _) => {
                (self.plain(text, line)?, anchor)
            }
            Event::Scalar(text, _, anchor, _) => (text.into(), anchor),
            Event::SequenceStart(anchor, _) => (self.items(depth)?.into(), anchor),
            Event::MappingStart(anchor, _) => (mapping(self.items(depth)?, line)?.into(), anchor),
            Event::Alias(anchor) => {
                let value = self.anchors.get(&anchor).cloned().unwrap_or_default();
                self.repeated_bytes += value.to_string().len();
                if self.repeated_bytes > MOST_REPEATED_BYTES || depth + height(&value) > DEEPEST {
                    bail!("line {line}: the YAML's aliases repeat too much; write the entries out");
                }
                (value, 0)
            }
            _ => bail!("line {line} is not valid YAML"),
        };
        if anchor > 0 {
            self.anchors.insert(anchor, value.clone());
        }
        Ok(value)
    }

    fn plain(&self, text: String, line: usize) -> Result<Value> {
        if ["", "~", "null"].contains(&text.as_str()) {
            return Ok(Value::Null);
        }
        let written = self.lines.get(line.saturating_sub(1)).filter(|line| line.len() < 8000);
        let rest = written.and_then(|line| line.split_once(&format!("{text} #")));
        let is_cut = |rest: &str| {
            rest.starts_with(char::is_numeric) || rest.ends_with('?') && !rest.starts_with(' ')
        };
        if rest.is_some_and(|(_, rest)| is_cut(rest)) {
            bail!("line {line}: in YAML a # starts a comment; put quotes around the text");
        }
        Ok(text.into())
    }

    fn items(&mut self, depth: usize) -> Result<Vec<Value>> {
        let mut items = Vec::new();
        loop {
            match self.next()? {
                (Event::SequenceEnd | Event::MappingEnd, _) => return Ok(items),
                (event, at) => items.push(self.value(event, at, depth + 1)?),
            }
        }
    }
}

fn height(value: &Value) -> usize {
    match value {
        Value::Array(items) => 1 + items.iter().map(height).max().unwrap_or(0),
        Value::Object(fields) => 1 + fields.values().map(height).max().unwrap_or(0),
        _ => 0,
    }
}

fn mapping(items: Vec<Value>, line: usize) -> Result<Map<String, Value>> {
    let (mut fields, mut items) = (Map::new(), items.into_iter());
    while let (Some(key), Some(value)) = (items.next(), items.next()) {
        let key = key.as_str().map_or_else(|| key.to_string(), str::to_owned);
        if fields.insert(key, value).is_some() {
            bail!("the YAML entry in line {line} has a key twice; start each entry with `- `");
        }
    }
    if let Some(Value::Object(merged)) = fields.shift_remove("<<") {
        for (key, value) in merged {
            fields.entry(key).or_insert(value);
        }
    }
    Ok(fields)
}
