//! Parses a test set: JSON, JSON Lines, CSV, TSV, one query a line, or a JSON object around a list.

use std::collections::HashMap;

use anyhow::{Result, bail};

use unicode_normalization::UnicodeNormalization;

use super::columns::Columns;
use super::{KnownAnswers, Query, Style, TestSet, cells};
use crate::input::json;
use crate::input::records::{self, Fields, Record};
use crate::privacy::{MemoryText, QueryText};

const MOST_QUERIES: usize = 10_000;
const MOST_QUERY_CHARS: usize = 4_000;

const FIELDS: &Fields = &[
    &["query", "queries", "question", "questions", "query_text"],
    &["id", "query_id", "qid"],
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
    let records = match records::parse(text, FIELDS)? {
        Some(records) => records,
        None => one_a_line(text, is_table)?,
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
    Ok(TestSet { queries, columns: Columns::of(&records, &known), header })
}

fn one_a_line(text: &str, is_table: bool) -> Result<Vec<Record>> {
    let lines = (1..)
        .zip(text.lines().map(str::trim))
        .filter(|(_, line)| !line.is_empty() && !line.starts_with("# "));
    let delimiters: &[u8] = if is_table { b"\t,;|" } else { b"\t" };
    let last_lines: Vec<&str> = lines.clone().map(|(_, line)| line).collect();
    // The last lines tell, because a table may have a title.
    let body = last_lines[last_lines.len().saturating_sub(3)..].join("\n");
    if delimiters.iter().any(|&delimiter| records::is_headless_table(&body, delimiter)) {
        bail!(
            "it has several columns but none is headed `query`; add a header row such as `id,query,category`"
        );
    }
    let record = |(number, line): (usize, &str)| {
        let quoted =
            line.strip_prefix('"').and_then(|rest| rest.strip_suffix('"')).filter(|_| is_table);
        let query = quoted.map_or_else(|| line.to_owned(), |inner| inner.replace("\"\"", "\""));
        Record {
            place: format!("line {number}"),
            headings: Vec::new(),
            fields: [("query".to_owned(), query.into())].into_iter().collect(),
        }
    };
    Ok(lines.map(record).collect())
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
        expect: texts(record, "expect")?,
        stale: texts(record, "stale")?,
    };
    query.mark_if_unanswerable();
    Ok(query)
}

fn texts(record: &Record, field: &str) -> Result<Vec<MemoryText>> {
    Ok(cells::texts(record, field)?.into_iter().map(MemoryText::new).collect())
}

pub fn style(record: &Record) -> Result<Option<Style>> {
    match record.text("style")?.map(|style| style.to_lowercase()).as_deref() {
        None => Ok(None),
        Some("specific") => Ok(Some(Style::Specific)),
        Some("topical") => Ok(Some(Style::Topical)),
        Some(other) => {
            bail!(
                "{}: the style `{other}` is unknown; use `specific` or `topical`, or leave it out",
                record.place
            )
        }
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    const CLEAN: &str = r#"[{"id": "1", "query": "Ports, hosts; the 5\" disk", "category": "semantic", "relevant": ["7", "9"]},
        {"id": "2", "query": "café"}]"#;

    #[test]
    fn every_format_gives_the_same_queries() {
        let expected = parse(CLEAN, "txt").unwrap().queries;
        for text in [
            "{\"ID\": 1, \"Query\": \"Ports, hosts; the 5\\\" disk\", \"category\": \"Semantic\", \"relevant\": [9, 7.0]}\n\n{\"id\": 2.0, \"query\": \"café\", \"category\": null}",
            &format!("{{\"name\": \"mine\", \"queries\": {CLEAN}}}"),
            "id,query,category,relevant\n1,\"Ports, hosts; the 5\"\" disk\",semantic,7;9\n2,café,,\n",
            "id, query, category, relevant\n1, \"Ports, hosts; the 5\"\" disk\", semantic, 7 9\n2, café\n",
            "sep=;\nQueries;;;\n;;;\nID; QUERY ;Category;Relevant;\n1;\"Ports, hosts; the 5\"\" disk\";semantic;[7, 9];\n;;;;\n2;café;;;\n",
            "Question\tid\tcategory\trelevant\nPorts, hosts; the 5\" disk\t1\tsemantic\t7,9\n\ncafé\t2\n",
        ] {
            assert_eq!(parse(text, "csv").unwrap().queries, expected, "{text}");
        }
    }

    #[test]
    fn plain_lines_are_queries_whatever_they_hold() {
        for text in ["[urgent] a, b\n\n# a comment\nc; d\n", "Query\n[urgent] a, b\nc; d"] {
            let queries = parse(text, "txt").unwrap().queries;
            assert_eq!(super::super::texts(&queries), ["[urgent] a, b", "c; d"]);
            assert_eq!(queries[1].id, "Q2");
        }
    }

    #[test]
    fn loom_gold_keys_match_by_substring() {
        let set =
            parse(r#"{"org": "o", "namespace": "n", "questions": [{"query": "q", "gold_keys": ["port"]}]}"#, "txt")
                .unwrap();
        assert_eq!(set.queries[0].answers.as_ref().unwrap().grade("gateway/port/1"), Some(1));
        assert_eq!([&set.header["org"], &set.header["namespace"]], ["o", "n"]);
    }

    #[test]
    fn mistakes_are_named_with_their_place() {
        for (text, cause) in [
            (r#"[{"query": "a"}, {"id": "x"}]"#, "entry 2 has no `query`"),
            (r#"[{"query": "a",}]"#, "line 1"),
            (r#"[{"query": "a", "style": "vague"}]"#, "`specific` or `topical`"),
            ("id,query\n1,a\n\n1,b", "line 2 and line 4 have the same id"),
            ("id,query\n1,a,b", "line 2 has 3 cells"),
            ("id,query\n1,\"a\n2,b", "line 2 opens a quote"),
            ("id,text\n1,a\n2,b", "none is headed `query`"),
            ("[]", "no queries"),
            (&"q\n".repeat(10_001), "limit is 10000"),
            (&"q".repeat(4_001), "limit of 4000"),
        ] {
            let error = parse(text, "csv").err().unwrap().to_string();
            assert!(error.contains(cause), "{error}");
        }
    }

    #[test]
    fn a_code_fence_and_the_spelling_of_accents_and_spaces_make_no_difference() {
        for text in [
            "```json\n[{\"query\": \"in Zürich\"}]\n```\n",
            "```\nid,query\n1,in Zürich\n```",
            "in\u{a0}Zu\u{308}rich",
        ] {
            assert_eq!(
                crate::testset::texts(&parse(text, "txt").unwrap().queries),
                ["in Zürich"],
                "{text}"
            );
        }
    }

    proptest! {
        #![proptest_config(crate::seeded())]
        #[test]
        fn any_text_survives_a_trip_through_csv(texts in prop::collection::vec("[a-z][ -~é\n]{0,20}[a-z]", 1..5), semicolons: bool) {
            let mut writer = csv::WriterBuilder::new().delimiter(if semicolons { b';' } else { b',' }).from_writer(vec![]);
            writer.write_record(["query", "notes"]).unwrap();
            texts.iter().for_each(|text| writer.write_record([text.as_str(), "n"]).unwrap());
            let set = parse(&String::from_utf8(writer.into_inner().unwrap()).unwrap(), "csv").unwrap();
            prop_assert_eq!(super::super::texts(&set.queries), texts);
        }
    }
}
