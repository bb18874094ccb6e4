//! Pairs of a query and a text that someone has labelled, for measuring a judge.

use std::path::Path;

use anyhow::{Context, Result, bail};

use super::{Style, file};
use crate::input;
use crate::input::records::{Fields, MOST_BYTES, Record, Records};
use crate::privacy::MemoryText;

const MOST_PAIRS: usize = 100_000;
const FIELDS: &Fields = &[
    &["query", "question"],
    &["text", "passage", "excerpt", "memory"],
    &["label", "grade", "relevance"],
    &["style"],
];

pub struct LabelledPair {
    pub query: String,
    pub text: MemoryText,
    pub label: i64,
    pub style: Option<Style>,
}

pub fn read(path: &Path) -> Result<Vec<LabelledPair>> {
    parse(&input::read_text(path, MOST_BYTES)?, &input::extension(path))
        .with_context(|| format!("labelled pairs {}", path.display()))
}

fn parse(text: &str, extension: &str) -> Result<Vec<LabelledPair>> {
    let records = Records::parse(text, extension, FIELDS, MOST_PAIRS)?.list;
    if records.iter().all(|record| record.fields.len() < 2) {
        bail!(
            "no pairs found; write JSON Lines, or a table with a header, with `query`, `text` \
             and `label`"
        );
    }
    records.iter().map(pair).collect()
}

fn pair(record: &Record) -> Result<LabelledPair> {
    // An empty text is a fair test of a judge; a missing one is a mistake.
    if record.fields.get("text").is_none_or(|text| text.is_null()) {
        record.required("text")?;
    }
    if record.text("text")?.is_none() && record.required("query")?.eq_ignore_ascii_case("total") {
        bail!("{} is a row of totals, not a pair; remove it", record.place);
    }
    let label = match record.required("label")?.to_lowercase().as_str() {
        "true" | "yes" => 1,
        "false" | "no" => 0,
        number => match number.replace(',', ".").parse::<f64>() {
            Ok(label) if label.fract() == 0.0 => label as i64,
            _ => bail!("{}: the label must be a whole number, such as 0 or 1", record.place),
        },
    };
    Ok(LabelledPair {
        query: record.required("query")?,
        text: MemoryText::new(record.text("text")?.unwrap_or_default()),
        label,
        style: file::style(record)?,
    })
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    #[test]
    fn a_bad_label_is_named_by_its_line() {
        let text = "{\"query\": \"q\", \"text\": \"t\", \"label\": \
            1}\n{\"query\": \"q\", \"text\": \"t\", \"label\": \"good\"}";
        assert!(parse(text, "jsonl").err().unwrap().to_string().starts_with("line 2: the label"));
    }

    #[test]
    fn a_spreadsheets_total_is_not_a_pair() {
        let error = parse("query,text,label\nq,t,1\nTotal,,1", "csv").err().unwrap().to_string();
        assert!(error.starts_with("line 3 is a row of totals"), "{error}");
    }

    proptest! {
        #![proptest_config(crate::seeded())]
        #[test]
        fn json_lines_and_tables_give_the_same_label(label in -1i64..5) {
            let json = format!(r#"{{"query": "q", "text": "t", "label": {label}}}"#);
            for text in [json, format!("Query;Text;Label\nq;t;{label},0")] {
                prop_assert_eq!(parse(&text, "").unwrap()[0].label, label);
            }
        }
    }
}
