//! Reads TREC judgments and runs, and scores them as `trec_eval -c` does.

use std::collections::{BTreeMap, HashMap};

use anyhow::{Result, anyhow, bail};
use rayon::prelude::*;

use crate::metrics::{self, Scores};
use crate::text::format;

/// For each query, its documents with their grade or score and their line.
type ByQuery<'a, T> = BTreeMap<&'a str, Vec<(&'a str, T, usize)>>;

pub struct Qrels<'a>(ByQuery<'a, i64>);
pub struct Ranking<'a>(ByQuery<'a, f64>);

impl<'a> Qrels<'a> {
    pub fn parse(text: &'a str) -> Result<Self> {
        let grade = |field: &str| field.strip_suffix(".0").unwrap_or(field).parse().ok();
        let qrels =
            parse(text, &["query", "iteration", "document", "grade"], 3, "a whole number", grade)?;
        if qrels.is_empty() {
            bail!(
                "there are no judgments in it; each line should be `query iteration document grade`"
            );
        }
        Ok(Self(qrels))
    }
}

impl<'a> Ranking<'a> {
    pub fn parse(text: &'a str) -> Result<Self> {
        let score = |field: &str| field.parse::<f64>().ok().filter(|score| !score.is_nan());
        parse(text, &["query", "Q0", "document", "rank", "score", "tag"], 4, "a number", score)
            .map(Self)
    }

    pub fn shares_a_query_with(&self, qrels: &Qrels<'_>) -> bool {
        self.0.is_empty() || self.0.keys().any(|query| qrels.0.contains_key(query))
    }
}

fn parse<'a, T>(
    text: &'a str,
    columns: &[&str],
    value_column: usize,
    value_kind: &str,
    value: impl Fn(&str) -> Option<T>,
) -> Result<ByQuery<'a, T>> {
    let mut by_query = ByQuery::new();
    let (mut current, mut batch) = ("", Vec::new());
    let mut fields = Vec::new();
    for (number, line) in (1..).zip(text.lines()) {
        // Only a whole line can be a comment: ids may hold a `#`.
        if line.trim_start().starts_with('#') {
            continue;
        }
        fields.clear();
        fields.extend(line.split_ascii_whitespace());
        if fields.len() < columns.len() {
            fields = spreadsheet_cells(line);
        }
        if fields.is_empty() {
            continue;
        }
        let is_first = batch.is_empty();
        if is_first && is_header(&fields) {
            continue;
        }
        // A run may have more columns. Judgments that do are most likely a run, given in the wrong place.
        if fields.len() < columns.len()
            || fields.len() > columns.len() && value_column + 1 == columns.len()
        {
            bail!(
                "line {number} has {}, but should be `{}`; start a title or comment with #, and give the judgments before the run",
                format::count(fields.len(), "column"),
                columns.join(" ")
            );
        }
        let field = fields[value_column];
        let value = value(field).ok_or_else(|| {
            let hint = if field.contains(',') { "; write decimals with a point" } else { "" };
            anyhow!(
                "line {number}: the {} `{}` is not {value_kind}{hint}",
                columns[value_column],
                format::shorten(field, 40)
            )
        })?;
        if fields[0] != current && !is_first {
            by_query.entry(current).or_default().append(&mut batch);
        }
        current = fields[0];
        batch.push((fields[2], value, number));
    }
    if !batch.is_empty() {
        by_query.entry(current).or_default().append(&mut batch);
    }
    Ok(by_query)
}

fn spreadsheet_cells(line: &str) -> Vec<&str> {
    let Some(delimiter) =
        [';', ','].into_iter().find(|&delimiter| line.matches(delimiter).count() >= 3)
    else {
        return line.split_whitespace().collect();
    };
    line.split(delimiter)
        .map(|cell| cell.trim().trim_matches('"'))
        .filter(|cell| !cell.is_empty())
        .collect()
}

fn is_header(fields: &[&str]) -> bool {
    let names = |field: &str, starts: &[&str]| {
        starts.iter().any(|start| field.to_lowercase().starts_with(start))
    };
    let has_no_digits =
        fields.iter().skip(2).all(|field| !field.contains(|c: char| c.is_ascii_digit()));
    fields.len() >= 4
        && has_no_digits
        && names(fields[0], &["q", "topic"])
        && names(fields[2], &["doc", "corpus"])
}

/// Scores every judged query. One that the run leaves out scores 0; one that is not judged is ignored.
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
                "line {line} of {file}: duplicate document `{document}` for query `{query}`; list each document once"
            );
        }
    }
    Ok(values)
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::metrics::Metric;

    fn reciprocal_ranks(qrels: &str, run: &str) -> Result<Vec<f64>> {
        let scored = evaluate(&Qrels::parse(qrels)?, &Ranking::parse(run)?, 5, 1)?;
        Ok(scored.iter().map(|(_, scores)| scores[Metric::Mrr]).collect())
    }

    #[test]
    fn ties_go_to_the_greater_id_whatever_the_rank_column_says() {
        assert_eq!(
            reciprocal_ranks("1 0 a#1 1", "1 Q0 a#1 1 2.0 t\n1 Q0 b 2 2.0 t").unwrap(),
            [0.5]
        );
    }

    #[test]
    fn unanswered_and_unanswerable_queries_score_zero_and_unjudged_ones_are_ignored() {
        let run = "1 Q0 a 1 1 t\n3 Q0 a 1 1 t\n9 Q0 a 1 1 t";
        assert_eq!(
            reciprocal_ranks("# note\n1 0 a 1\n2 0 a 1\n3 0 a 0", run).unwrap(),
            [1.0, 0.0, 0.0]
        );
    }

    #[test]
    fn a_spreadsheet_export_reads_the_same() {
        let qrels = "Query;Iteration;Document;Grade\n;;;\n1;0;a;1\n";
        assert_eq!(reciprocal_ranks(qrels, "1,Q0,b,1,2.5,t\n1,Q0,a,2,1.5,t").unwrap(), [0.5]);
    }

    #[test]
    fn bad_lines_are_named() {
        for (run, cause) in [
            ("1 Q0 a 1 1 t\n1 Q0 b 2 high t", "line 2: the score `high` is not a number"),
            ("1 Q0 a 1 NaN t", "line 1: the score `NaN` is not a number"),
            ("1 Q0 a 1 0,5 t", "write decimals with a point"),
            ("1 Q0 a 1 2 t\n1 Q0 a 2 1 t", "line 2 of the run: duplicate document `a`"),
            ("1 0 a 1", "line 1 has 4 columns"),
        ] {
            let error = reciprocal_ranks("1 0 a 1", run).unwrap_err().to_string();
            assert!(error.contains(cause), "{error}");
        }
    }

    proptest! {
        #![proptest_config(crate::seeded())]
        #[test]
        fn the_order_of_lines_does_not_matter(
            lines in prop::collection::btree_map((0..3, 0..8), 0..3, 1..20)
                .prop_map(|run| run.iter().map(|((q, d), score)| format!("{q} Q0 d{d} 0 {score} t")).collect::<Vec<_>>())
                .prop_shuffle()
        ) {
            let qrels = "0 0 d1 1\n1 0 d2 2\n2 0 d3 1";
            let mut sorted = lines.clone();
            sorted.sort();
            prop_assert_eq!(reciprocal_ranks(qrels, &lines.join("\n")).unwrap(), reciprocal_ranks(qrels, &sorted.join("\n")).unwrap());
        }
    }
}
