//! A test set with one query a line, as plain text or a Markdown list. Markup is no part of a
//! query.

use std::sync::LazyLock;

use anyhow::{Result, bail};
use regex::Regex;

use super::columns::some_of;
use crate::input::records::{Fields, Record};
use crate::input::table::DELIMITERS;
use crate::input::{records, table};
use crate::text::words;

/// Occurs in no text, and so reads a table of one column whose cells hold commas.
const NO_DELIMITER: char = '\u{1f}';

struct Line {
    number: usize,
    indent: usize,
    is_item: bool,
    text: String,
}

impl Line {
    fn of(number: usize, written: &str) -> Self {
        static MARKER: LazyLock<Regex> = LazyLock::new(|| {
            let marker = r"^(?:(?:[-*+•–>]|\(?[0-9]{1,3}[.)]|\[[ xX]\])(?:\s+|$))+";
            Regex::new(marker).expect("a tested pattern")
        });
        let text = MARKER.replace(written.trim(), "");
        Self {
            number,
            indent: written.len() - written.trim_start().len(),
            is_item: text.len() < written.trim().len(),
            text: text.into_owned(),
        }
    }

    fn asks(&self) -> bool {
        table::unmarked(&self.text).trim_end_matches('"').ends_with(['?', '？', '؟'])
    }

    /// The name and the value of a line such as `A: 8443` or `expect: 8443`.
    fn field(&self, fields: &Fields) -> Option<(String, &str)> {
        let (label, value) = self.text.split_once(':')?;
        let name = records::canonical(label, fields);
        let name = match name.trim_end_matches(|c: char| c.is_ascii_digit() || c == '_') {
            "q" | "question" | "query" => "query",
            "a" | "answer" => "answer",
            "expected" => "expected",
            name if name != "query" && fields.iter().any(|names| names[0] == name) => name,
            _ => return None,
        };
        let value = value.strip_prefix("**").unwrap_or(value).trim();
        (!value.is_empty()).then(|| (name.to_owned(), table::unmarked(value)))
    }
}

/// The records, and a remark on the lines that were left out.
pub fn parse(text: &str, is_table: bool, fields: &Fields) -> Result<(Vec<Record>, Option<String>)> {
    refuse_columns(text, is_table)?;
    let is_key = |text: &str| text.len() > 1 && records::canonical(text, fields) == fields[0][0];
    let has_header = text.lines().find(|line| !line.trim().is_empty()).is_some_and(is_key);
    let mut lines: Vec<Line> = if is_table {
        let rows = table::rows(text, NO_DELIMITER);
        rows.map(|row| Line::of(row.line, &row.cells[0])).collect()
    } else {
        let unquoted = |line: &str| match table::rows(line, NO_DELIMITER).next() {
            Some(mut row) if has_header && line.starts_with('"') => row.cells.remove(0),
            _ => line.to_owned(),
        };
        (1..).zip(text.lines()).map(|(number, line)| Line::of(number, &unquoted(line))).collect()
    };
    lines.drain(..front_matter(&lines));
    lines.retain(|line| !line.text.is_empty() && !line.text.starts_with("sep="));
    let items = lines.iter().filter(|line| line.is_item).count();
    let is_prose = |&at: &usize| {
        let line = &lines[at];
        !line.is_item
            && line.indent == 0
            && line.text.starts_with(char::is_alphanumeric)
            && !is_title(&lines, at)
    };
    let prose = || (0..lines.len()).filter(is_prose).map(|at| &lines[at]);
    let is_list = items >= 2 && items >= prose().count() && !prose().any(Line::asks);

    let header = header(&lines, is_key)?;
    let (mut records, mut skipped) = (Vec::<Record>::new(), Vec::new());
    let mut last_query: Option<&Line> = None;
    for (at, line) in lines.iter().enumerate() {
        let (number, text) = (line.number, line.text.as_str());
        let is_heading = text.starts_with('#') && text.trim_start_matches('#').starts_with(' ');
        let is_heading = is_heading && !line.is_item && !text.starts_with("# of ");
        if is_heading && line.asks() {
            bail!("line {number} may be a heading or a query; remove its # or its question mark");
        }
        let is_mark = !text.contains(char::is_alphanumeric) && text.len() >= 3;
        if is_heading || is_mark || text.starts_with("```") || text.starts_with("<!--") {
            last_query = None;
            continue;
        }
        let field = line.field(fields);
        let is_under = last_query.is_some_and(|query| line.indent > query.indent);
        match (&field, records.last_mut()) {
            (Some((name, value)), Some(record)) if name != "query" && !line.asks() => {
                if record.fields.insert(name.clone(), (*value).into()).is_some() {
                    bail!("line {number} gives its query a second `{name}`; remove one");
                }
            }
            // A list item that was wrapped.
            (None, Some(record))
                if is_under
                    && !line.is_item
                    && last_query.is_some_and(|q| q.is_item && !q.asks()) =>
            {
                record.fields["query"] = format!("{} {text}", record.required("query")?).into();
            }
            (None, _) if is_under && !line.asks() && last_query.is_some_and(|q| q.is_item) => {
                bail!(
                    "line {number} stands under a query; write `expect: ` before it if it is the \
                 answer, or do not indent it"
                )
            }
            (None, _)
                if at < header
                    || is_key(text)
                    || is_title(&lines, at)
                    || is_list && !line.is_item =>
            {
                skipped.extend((at > 0 || !is_key(text)).then(|| format!("line {number}")));
                last_query = None;
            }
            _ => {
                let query = match &field {
                    Some((name, value)) if name == "query" => value,
                    _ if line.is_item || line.asks() => table::unmarked(text),
                    _ => text,
                };
                let fields = [("query".to_owned(), query.into())].into_iter().collect();
                records.push(Record { place: format!("line {number}"), fields, headings: vec![] });
                last_query = Some(line);
            }
        }
    }
    let remark = (!skipped.is_empty()).then(|| format!("took {} for no query", some_of(skipped)));
    Ok((records, remark))
}

/// Where the queries start, if only titles stand above a line such as `Questions`.
fn header(lines: &[Line], is_key: impl Fn(&str) -> bool) -> Result<usize> {
    let Some(at) = lines.iter().position(|line| is_key(&line.text)) else { return Ok(0) };
    let is_plain = |&above: &usize| {
        let line = &lines[above];
        !line.is_item && line.text.starts_with(char::is_alphanumeric) && !is_title(lines, above)
    };
    if !(0..at).any(|above| is_plain(&above)) || lines[..at].iter().any(Line::asks) {
        return Ok(0);
    }
    if !lines[at + 1..].iter().all(|line| line.asks() || line.is_item) {
        bail!(
            "line {} looks like a header, but the lines above it may be queries; remove it, or \
             start each title above it with `# `",
            lines[at].number
        );
    }
    Ok(at)
}

/// How many lines a block of settings between two `---` takes at the top.
fn front_matter(lines: &[Line]) -> usize {
    let Some([_, rest @ ..]) = lines.first().filter(|line| line.text == "---").map(|_| lines)
    else {
        return 0;
    };
    let end = rest.iter().position(|line| line.text == "---").unwrap_or(0);
    let is_settings = end > 0 && rest[0].text.contains(':') && !rest[..end].iter().any(Line::asks);
    if is_settings { end + 2 } else { 0 }
}

fn is_title(lines: &[Line], at: usize) -> bool {
    let (line, next) = (&lines[at], lines.get(at + 1));
    let is_underlined = next.is_some_and(|next| {
        next.number == line.number + 1
            && (next.text.starts_with("===") || at == 0 && next.text.starts_with("---"))
    });
    let has_items =
        next.is_some_and(|next| next.is_item && next.indent > line.indent && next.asks());
    // Queries need not be questions, so a first line without a mark needs a further sign.
    let opens_questions = at == 0 && lines.len() > 2 && lines[1..].iter().all(Line::asks) && {
        let names_them = |word: &String| ["questions", "queries"].contains(&word.as_str());
        next.is_some_and(|next| next.number > line.number + 1)
            && lines[2].number == lines[1].number + 1
            || words::list(&line.text).last().is_some_and(names_them)
    };
    let is_bold = !line.is_item && line.text.starts_with("**") && line.text.ends_with("**");
    let ends_in_colon = line.text.trim_end_matches('*').ends_with([':', '：']) && next.is_some();
    !line.asks() && (ends_in_colon || is_bold || is_underlined || has_items || opens_questions)
}

/// Rows of a table would be searched for whole. In prose, a space follows each comma.
fn refuse_columns(text: &str, is_table: bool) -> Result<()> {
    let has_columns = |delimiter: char| {
        let parts_cells = |line: &str| {
            line.match_indices(delimiter).any(|(at, _)| {
                let (before, after) = (&line[..at], &line[at + 1..]);
                let is_number =
                    before.ends_with(char::is_numeric) && after.starts_with(char::is_numeric);
                let is_prose = ",;".contains(delimiter) && (after.starts_with(' ') || is_number);
                let is_marker = delimiter == '\t' && Line::of(0, before).text.is_empty();
                let is_quoted = before.matches('"').count() % 2 == 1;
                !is_prose && !is_marker && !is_quoted && !after.trim().is_empty()
            })
        };
        let lines = text.lines().filter(|line| !line.trim().is_empty() && !line.starts_with('#'));
        let (all, parted) = (lines.clone().count(), lines.filter(|line| parts_cells(line)).count());
        // The last rows tell, because a table may have a title.
        let widths = table::rows(text, delimiter).map(|row| row.cells.len());
        let widths: Vec<usize> = widths.collect();
        let last = &widths[widths.len().saturating_sub(3)..];
        parted * 2 > all && (all > 1 || is_table || delimiter == '\t')
            || is_table && last.len() > 1 && last.iter().all(|&width| width > 1 && width == last[0])
    };
    if DELIMITERS.into_iter().any(has_columns) {
        bail!(
            "it has several columns but none is headed `query`; add a header row such as \
             `id,query,category`"
        );
    }
    Ok(())
}
