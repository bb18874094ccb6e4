//! Parses a test set: JSON, JSON Lines, YAML, a table, or one query a line.

use std::collections::HashMap;

use anyhow::{Result, bail};

use unicode_normalization::UnicodeNormalization;

use super::columns::Columns;
use super::{KnownAnswers, Query, Style, TestSet, cells, lines};
use crate::input::records::{Fields, Record};
use crate::input::{json, records};
use crate::privacy::{MemoryText, QueryText};
use crate::text::phrases::Phrase;

const MOST_QUERIES: usize = 10_000;
const MOST_QUERY_CHARS: usize = 4_000;

const FIELDS: &Fields = &[
    &[
        "query",
        "queries",
        "question",
        "questions",
        "query_text",
        "user_query",
        "search_query",
        "test_query",
        "user_input",
        "prompt",
        "prompts",
        "input",
        "q",
    ],
    &["id", "query_id", "qid", "question_id"],
    &["category"],
    &["difficulty"],
    &["style"],
    &["hint"],
    &["relevant", "relevant_ids"],
    &["gold_keys"],
    &["expect"],
    &["stale"],
];

pub fn parse(text: &str, extension: &str) -> Result<TestSet> {
    let is_table = ["csv", "tsv"].contains(&extension);
    let text = records::unfenced(text);
    let (records, remark) = match records::parse(text, extension, FIELDS)? {
        Some(records) => (records, None),
        None => lines::parse(text, is_table, FIELDS)?,
    };
    if records.is_empty() {
        bail!(
            "it holds no queries; write one a line, or a JSON array such as [{{\"query\": \"…\"}}]"
        );
    }
    if records.len() > MOST_QUERIES {
        bail!("it holds {} queries and the limit is {MOST_QUERIES}; split it", records.len());
    }
    let queries: Vec<Query> =
        (1..).zip(&records).map(|(number, record)| query(number, record)).collect::<Result<_>>()?;
    let mut places = HashMap::new();
    for (query, record) in queries.iter().zip(&records) {
        if let Some(first) = places.insert(&query.id, &record.place) {
            bail!(
                "{first} and {} have the same id `{}`; give each query its own",
                record.place,
                query.id
            );
        }
    }
    let known: Vec<&str> = FIELDS.iter().map(|names| names[0]).collect();
    let wrapper = json::parse(text).unwrap_or_default();
    let texts = wrapper.as_object().into_iter().flatten();
    let header = texts
        .filter_map(|(name, value)| Some((name.clone(), value.as_str()?.to_owned())))
        .collect();
    let mut columns = Columns::of(&records, &known);
    columns.remarks.extend(remark);
    Ok(TestSet { queries, columns, header })
}

/// Text that looks the same is the same, whichever way an editor spelled its accents and spaces.
fn plain(text: &str) -> String {
    text.nfc().collect::<String>().replace(['\u{a0}', '\u{202f}'], " ")
}

fn query(number: usize, record: &Record) -> Result<Query> {
    let text = plain(&record.required("query")?);
    if text.chars().count() > MOST_QUERY_CHARS {
        bail!(
            "{}: the query is longer than the limit of {MOST_QUERY_CHARS} characters; shorten it",
            record.place
        );
    }
    let lower = |name: &str| {
        Ok::<_, anyhow::Error>(record.text(name)?.map(|value| plain(&value).to_lowercase()))
    };
    let answers = match cells::names(record, "gold_keys")? {
        Some(keys) => Some(KnownAnswers { by_substring: true, ..KnownAnswers::of(keys) }),
        None => cells::names(record, "relevant")?.map(KnownAnswers::of),
    };
    let mut query = Query {
        id: record.text("id")?.unwrap_or_else(|| format!("Q{number}")),
        text: QueryText::public(text),
        category: lower("category")?,
        difficulty: lower("difficulty")?,
        ability: None,
        style: style(record)?,
        hint: record.text("hint")?,
        answers,
        gold: None,
        expect: texts(record, "expect")?,
        stale: texts(record, "stale")?,
    };
    query.mark_if_unanswerable();
    Ok(query)
}

fn texts(record: &Record, field: &str) -> Result<Vec<MemoryText>> {
    let texts = cells::texts(record, field)?;
    // It would be found in every note.
    if texts.iter().any(|text| Phrase::new(text).folded().is_empty()) {
        bail!(
            "{}: `{field}` holds only marks; write words from the note, or nothing",
            record.place
        );
    }
    Ok(texts.iter().map(|text| MemoryText::new(plain(text))).collect())
}

pub fn style(record: &Record) -> Result<Option<Style>> {
    match record.text("style")?.map(|style| style.to_lowercase()).as_deref() {
        None => Ok(None),
        Some("specific") => Ok(Some(Style::Specific)),
        Some("topical") => Ok(Some(Style::Topical)),
        Some(_) => bail!(
            "{}: the style is unknown; use `specific` or `topical`, or leave it out",
            record.place
        ),
    }
}

#[cfg(test)]
#[path = "file_tests.rs"]
mod tests;
