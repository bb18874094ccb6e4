//! Reads TREC judgments and runs, and scores them as `trec_eval -c` does.

use std::collections::{BTreeMap, HashMap};

use anyhow::{Result, anyhow, bail};
use rayon::prelude::*;
use serde_json::Value;

use super::Scores;
use crate::input::{json, records};
use crate::metrics;
use crate::text::format;

/// For each query, its documents with their grade or score and their line.
type ByQuery<'a, T> = BTreeMap<&'a str, Vec<(&'a str, T, usize)>>;

pub struct Qrels<'a>(ByQuery<'a, i64>);
pub struct Ranking<'a>(ByQuery<'a, f64>);

/// What a file of judgments or a run holds.
struct Layout<T> {
    /// The columns of the TREC form.
    columns: &'static [&'static str],
    value_column: usize,
    value_kind: &'static str,
    value: fn(&str) -> Option<T>,
}

const JUDGMENTS: Layout<i64> = Layout {
    columns: &["query", "iteration", "document", "grade"],
    value_column: 3,
    value_kind: "a whole number",
    value: |field| {
        let spelt_out = || field.parse::<f64>().ok().filter(|grade| grade.fract() == 0.0);
        field.parse().ok().or_else(|| spelt_out().map(|grade| grade as i64))
    },
};
const RUN: Layout<f64> = Layout {
    columns: &["query", "Q0", "document", "rank", "score", "tag"],
    value_column: 4,
    value_kind: "a number",
    value: |field| field.parse::<f64>().ok().filter(|score| !score.is_nan()),
};

/// A file's content: lines of columns, or the JSON of ranx and pytrec_eval.
pub enum Source {
    Lines(String),
    Json(Value),
}

impl Source {
    pub fn of(text: String) -> Result<Self> {
        let text = if text.starts_with("```") { records::unfenced(&text).to_owned() } else { text };
        let first =
            text.lines().map(str::trim).find(|line| !line.is_empty() && !line.starts_with("//"));
        let is_json = first.is_some_and(|line| line.starts_with(['{', '[']));
        Ok(if is_json { Self::Json(json::parse(&text)?) } else { Self::Lines(text) })
    }

    fn read<T>(&self, layout: &Layout<T>) -> Result<(ByQuery<'_, T>, Values)> {
        match self {
            Self::Lines(text) => parse(text, layout),
            Self::Json(queries) => Ok((of_json(queries, layout)?, Values::Scores)),
        }
    }
}

impl<'a> Qrels<'a> {
    pub fn parse(source: &'a Source) -> Result<Self> {
        let (qrels, _) = source.read(&JUDGMENTS)?;
        if qrels.is_empty() {
            bail!(
                "there are no judgments in it; each line should be `query iteration document grade`"
            );
        }
        Ok(Self(qrels))
    }

    /// Each judgment as (query, document, grade).
    pub fn iter(&self) -> impl Iterator<Item = (&'a str, &'a str, i64)> {
        self.0
            .iter()
            .flat_map(|(&query, judged)| judged.iter().map(move |one| (query, one.0, one.1)))
    }
}

impl<'a> Ranking<'a> {
    pub fn parse(source: &'a Source) -> Result<Self> {
        let (mut run, values) = source.read(&RUN)?;
        let is_whole = || run.values().flatten().all(|result| result.1.fract() == 0.0);
        if values == Values::Scores || values == Values::Unnamed && !is_whole() {
            return Ok(Self(run));
        }
        for (query, results) in &mut run {
            results.sort_by(|a, b| a.1.total_cmp(&b.1));
            let is_tied = results.windows(2).any(|pair| pair[0].1 == pair[1].1);
            if values == Values::Unnamed && (is_tied || !(0.0..=1.0).contains(&results[0].1)) {
                bail!(
                    "the third column of query `{query}` is not ranks from 1. If it holds scores, \
                     add the first line `query document score`; and give the judgments before the run"
                );
            }
            results.iter_mut().for_each(|result| result.1 = -result.1);
        }
        Ok(Self(run))
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn shares_a_query_with(&self, qrels: &Qrels<'_>) -> bool {
        self.0.keys().any(|query| qrels.0.contains_key(query))
    }
}

fn of_json<'a, T>(queries: &'a Value, layout: &Layout<T>) -> Result<ByQuery<'a, T>> {
    let name = layout.columns[layout.value_column];
    let shape = || anyhow!("as JSON it should be {{\"query\": {{\"document\": {name}}}}}");
    let mut by_query = ByQuery::new();
    for (query, documents) in queries.as_object().ok_or_else(shape)? {
        for (document, value) in documents.as_object().ok_or_else(shape)? {
            let Some(value) = records::scalar(value).and_then(|value| (layout.value)(&value))
            else {
                let path = json::child_path(&json::child_path("$", query), document);
                bail!("{path}: the {name} is not {}", layout.value_kind)
            };
            by_query.entry(query).or_default().push((document, value, 0));
        }
    }
    Ok(by_query)
}

/// Where the query, the document and the value stand in a line, and how many columns it has.
#[derive(Clone, Copy)]
struct Places([usize; 3], usize, Values);

/// What a run's value column holds.
#[derive(Clone, Copy, PartialEq)]
enum Values {
    Scores,
    Ranks,
    /// The last of three columns with no header: MS MARCO's ranks, unless they have decimals.
    Unnamed,
}

fn parse<'a, T>(text: &'a str, layout: &Layout<T>) -> Result<(ByQuery<'a, T>, Values)> {
    let Layout { columns, value_column, .. } = *layout;
    let are_judgments = value_column + 1 == columns.len();
    let mut by_query = ByQuery::new();
    let (mut current, mut batch) = ("", Vec::new());
    let (mut fields, mut places) = (Vec::new(), None::<Places>);
    for (number, line) in (1..).zip(text.lines()) {
        // Only a whole line can be a comment: ids may hold a `#`.
        if line.trim_start().starts_with('#') {
            continue;
        }
        fields.clear();
        fields.extend(line.split_ascii_whitespace());
        if places.is_none_or(|places| fields.len() != places.1) || line.contains('"') {
            fields = spreadsheet_cells(line, places.map(|places| places.1));
        }
        if fields.is_empty() {
            continue;
        }
        if let Some(named) = batch.is_empty().then(|| header(&fields, are_judgments)).flatten() {
            places = Some(named);
            continue;
        }
        // BEIR's judgments have no iteration, and MS MARCO's runs no score.
        let Places([query, document, value], width, _) =
            *places.get_or_insert(match fields.len() {
                3 => Places([0, 1, 2], 3, Values::Unnamed),
                _ => Places([0, 2, value_column], columns.len(), Values::Scores),
            });
        let values_are_unnamed = places.is_some_and(|places| places.2 == Values::Unnamed);
        // A run may have more columns. Judgments that do are most likely a run, in the wrong place.
        if fields.len() < width || fields.len() > width && (are_judgments || values_are_unnamed) {
            let wanted = match width == columns.len() {
                true => format!("be `{}`", columns.join(" ")),
                false => format!("have {width}, as the first line does"),
            };
            bail!(
                "line {number} has {}, but should {wanted}; start a title or comment with #, and \
                 give the judgments before the run",
                format::count(fields.len(), "column"),
            );
        }
        let field = fields[value];
        let value = (layout.value)(field).ok_or_else(|| {
            let hint = match () {
                () if field.contains(',') => "; write decimals with a point",
                () if batch.is_empty() && width == 3 && number == 1 => {
                    "; start a title or comment with #"
                }
                () => "",
            };
            anyhow!(
                "line {number}: the {} `{}` is not {}{hint}",
                columns[value_column],
                format::shorten(field, 40),
                layout.value_kind
            )
        })?;
        if fields[query] != current && !batch.is_empty() {
            by_query.entry(current).or_default().append(&mut batch);
        }
        current = fields[query];
        batch.push((fields[document], value, number));
    }
    if !batch.is_empty() {
        by_query.entry(current).or_default().append(&mut batch);
    }
    Ok((by_query, places.map_or(Values::Scores, |places| places.2)))
}

/// With tabs, semicolons or commas between them, cells may hold spaces.
fn spreadsheet_cells(line: &str, width: Option<usize>) -> Vec<&str> {
    let split = |delimiter: char| -> Vec<&str> {
        let cells = line.split(delimiter).map(|cell| cell.trim().trim_matches('"'));
        cells.filter(|cell| !cell.is_empty()).collect()
    };
    let (by_tab, by_space) = (split('\t'), line.split_whitespace().collect::<Vec<_>>());
    let is_spaced = |word: &&str| {
        !word.contains([',', ';', '"']) || word.len() > 1 && !word.ends_with([',', ';'])
    };
    let is_trec = by_space.len() >= width.unwrap_or(4) && by_space.iter().all(is_spaced);
    if width == Some(by_tab.len()) || by_tab.len() >= 3 && header(&by_tab, false).is_some() {
        return by_tab;
    }
    let delimiter = [';', ','].into_iter().find(|&delimiter| line.matches(delimiter).count() >= 2);
    delimiter.filter(|_| !is_trec).map_or(by_space, split)
}

fn header(fields: &[&str], are_judgments: bool) -> Option<Places> {
    let find = |starts: &[&str]| {
        let is_named = |field: &&str| {
            let name = field.to_lowercase();
            !name.contains(|c: char| c.is_ascii_digit())
                && starts.iter().any(|start| name.starts_with(start))
        };
        fields.iter().position(is_named)
    };
    let grade = find(&["grade", "rel", "label", "judg"]).filter(|_| are_judgments);
    let usual =
        if are_judgments { fields.len().checked_sub(1) } else { (fields.len() >= 6).then_some(4) };
    let score = grade.or(find(&["score", "sim"])).or(usual);
    let value = score.or(find(&["rank", "pos"]))?;
    let values = if score.is_some() { Values::Scores } else { Values::Ranks };
    let places = [find(&["q", "topic"])?, find(&["doc", "corpus", "pid", "passage"])?, value];
    let is_header = fields.len() >= 3 && !fields[value].contains(|c: char| c.is_ascii_digit());
    is_header.then_some(Places(places, fields.len(), values))
}

/// Scores every judged query. One that the run leaves out scores 0; one that is not judged is
/// ignored.
pub fn evaluate<'a>(
    qrels: &Qrels<'a>,
    run: &Ranking<'_>,
    k: usize,
    level: i64,
) -> Result<Vec<(&'a str, Scores)>> {
    let score_query = |(&query, judged): (&&'a str, &Vec<(&str, i64, usize)>)| {
        let grades = once_each(judged, query, "the judgments")?;
        let mut results = run.0.get(query).cloned().unwrap_or_default();
        once_each(&results, query, "the run")?;
        // The rank column is ignored, and ties go to the greater id.
        results.sort_unstable_by(|a, b| {
            (b.1 + 0.0).total_cmp(&(a.1 + 0.0)).then_with(|| b.0.cmp(a.0))
        });
        let ranked: Vec<i64> = results
            .iter()
            .take(k)
            .map(|result| grades.get(result.0).copied().unwrap_or(-1))
            .collect();
        Ok((query, metrics::score(&ranked, &grades.into_values().collect::<Vec<_>>(), k, level)))
    };
    let scored: Vec<Result<_>> = qrels.0.par_iter().map(score_query).collect();
    scored.into_iter().collect()
}

fn once_each<'a, T: Copy>(
    entries: &[(&'a str, T, usize)],
    query: &str,
    file: &str,
) -> Result<HashMap<&'a str, T>> {
    let mut values = HashMap::with_capacity(entries.len());
    for &(document, value, line) in entries {
        if values.insert(document, value).is_some() {
            bail!(
                "line {line} of {file}: duplicate document `{document}` for query `{query}`; \
                 list each document once"
            );
        }
    }
    Ok(values)
}

#[cfg(test)]
#[path = "trec_tests.rs"]
mod tests;
