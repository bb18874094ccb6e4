//! Makes a test set of a file's records.

use std::collections::HashMap;

use anyhow::{Context, Result, bail};
use unicode_normalization::UnicodeNormalization;

use super::columns::Columns;
use super::{KnownAnswers, MOST_QUERIES, Query, Style, TestSet, cells};
use crate::input::records::{Fields, Record, Records};
use crate::privacy::{MemoryText, QueryText};
use crate::text::format;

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
    let Records { list: records, header, remarks, .. } =
        Records::parse(text, extension, FIELDS, MOST_QUERIES)?;
    if records.is_empty() {
        bail!(
            "it holds no queries; write one a line, or a JSON array such as [{{\"query\": \"…\"}}]"
        );
    }
    let queries: Vec<Query> =
        (1..).zip(&records).map(|(number, record)| query(number, record)).collect::<Result<_>>()?;
    super::require_within_limits(&queries)?;
    let mut places = HashMap::new();
    for (query, record) in queries.iter().zip(&records) {
        if let Some(first) = places.insert(&query.id, &record.place) {
            bail!(
                "{first} and {} have the same id `{}`; give each query its own",
                record.place,
                format::shorten(&query.id, 40)
            );
        }
    }
    let known: Vec<&str> = FIELDS.iter().map(|names| names[0]).collect();
    Ok(TestSet { queries, columns: Columns::of(&records, &known, remarks)?, header })
}

/// Text that looks the same is the same, whichever way an editor spelled its accents and spaces.
fn plain(text: &str) -> String {
    text.nfc().collect::<String>().replace(['\u{a0}', '\u{202f}'], " ")
}

fn query(number: usize, record: &Record) -> Result<Query> {
    let text = plain(&record.required("query")?);
    let texts = |field| -> Result<_> {
        Ok(cells::texts(record, field)?.iter().map(|text| MemoryText::new(plain(text))).collect())
    };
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
        expect: texts("expect")?,
        stale: texts("stale")?,
    };
    query.require_sound_texts().with_context(|| record.place.clone())?;
    query.mark_if_unanswerable();
    Ok(query)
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
