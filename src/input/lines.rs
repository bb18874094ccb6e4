//! One query a line, as plain text or a Markdown list. Markup is no part of a query.

use std::sync::LazyLock;

use anyhow::{Result, bail, ensure};
use regex::Regex;

use super::markdown::unmarked;
use super::records::Records;
use super::table;
use crate::text::format;

/// Occurs in no text, and so reads a table of one column whose cells hold commas.
const NO_SEPARATOR: char = '\u{1f}';

fn pattern(text: &str) -> Regex {
    Regex::new(text).expect("a tested pattern")
}

static MARKER: LazyLock<Regex> =
    LazyLock::new(|| pattern(r"^(?:(?:[-*+•–>]|\(?[0-9]{1,3}[.)]|\[[ xX]\])(?:\s+|$))+"));

struct Line {
    number: usize,
    indent: usize,
    is_item: bool,
    text: String,
}

impl Line {
    fn of(number: usize, written: &str) -> Self {
        let text = MARKER.replace(written.trim(), "").into_owned();
        let indent = written.len() - written.trim_start().len();
        Self { number, indent, is_item: text.len() < written.trim().len(), text }
    }

    fn asks(&self) -> bool {
        unmarked(&self.text).trim_end_matches('"').ends_with(['?', '？', '؟'])
    }

    fn is_heading(&self) -> bool {
        let title = self.text.strip_prefix('#').map(|rest| rest.trim_start_matches('#'));
        !self.is_item
            && title.is_some_and(|title| title.starts_with(' ') && !title.starts_with(" of "))
    }

    /// A rule, a fence, a comment, or Excel's line that names the separator.
    fn is_markup(&self) -> bool {
        !self.text.contains(char::is_alphanumeric) && self.text.len() >= 3
            || ["```", "<!--", "sep="].iter().any(|start| self.text.starts_with(start))
    }

    /// The name and the value of a line such as `A: 8443` or `expect: 8443`.
    fn field(&self, records: &Records) -> Option<(&'static str, &str)> {
        let (label, value) = self.text.split_once(':')?;
        let label = label.trim_matches(|c: char| c.is_ascii_digit() || "* ".contains(c));
        let name = match label.to_lowercase().as_str() {
            "q" | "question" | "query" => records.key(),
            "a" | "answer" => "answer",
            "expected" => "expected",
            label => records.field(label).filter(|&name| name != records.key())?,
        };
        let value = value.strip_prefix("**").unwrap_or(value).trim();
        (!value.is_empty() && (name == records.key() || !self.asks()))
            .then(|| (name, unmarked(value)))
    }
}

fn lines(text: &str, is_table: bool, records: &Records) -> Result<Vec<Line>> {
    static FRONT_MATTER: LazyLock<Regex> =
        LazyLock::new(|| pattern(r"^---\n[^\n?]*:[^?]*?\n---\n"));
    if is_table {
        let line = |row: table::Row| {
            row.require_closed_quotes().map(|()| Line::of(row.line, row.cells[0].trim()))
        };
        return table::rows(text, NO_SEPARATOR).map(line).collect();
    }
    let skipped = FRONT_MATTER.find(text).map_or(0, |found| found.as_str().lines().count());
    // Under a header, this is a spreadsheet's column.
    let is_column = text.trim_start().lines().next().is_some_and(|line| records.is_key(line));
    let line = |(number, line)| match is_column {
        true => Line::of(number, &table::unquoted(line)),
        false => Line::of(number, line),
    };
    let lines = (1..).zip(text.lines()).skip(skipped).map(line);
    Ok(lines.filter(|line| !line.text.is_empty()).collect())
}

pub fn read(text: &str, is_table: bool, records: &mut Records) -> Result<()> {
    refuse_columns(text, is_table, records.key())?;
    let lines = lines(text, is_table, records)?;
    let titles = titles(&lines, records)?;
    let mut entries: Vec<(&Line, Vec<(&str, String)>)> = Vec::new();
    let (mut skipped, mut item_indent) = (Vec::new(), None);
    for (at, line) in lines.iter().enumerate() {
        if entries.len() > records.most {
            break;
        }
        let (number, text) = (line.number, line.text.as_str());
        let is_under_item = item_indent.is_some_and(|indent| line.indent > indent);
        match (line.field(records), entries.last_mut()) {
            _ if line.is_heading() && line.asks() => {
                bail!(
                    "line {number} may be a heading or a query; remove its # or its question mark"
                )
            }
            _ if line.is_heading() || line.is_markup() => item_indent = None,
            (Some((name, value)), Some((_, fields))) if name != records.key() => {
                fields.push((name, value.to_owned()))
            }
            // A list item that was wrapped.
            (None, Some((item, fields))) if is_under_item && !line.is_item && !item.asks() => {
                fields[0].1.extend([" ", text])
            }
            (None, _) if is_under_item && !line.asks() => bail!(
                "line {number} stands under a query; write `expect: ` before it if it is the \
                 answer, or do not indent it. A file of YAML must be named .yaml"
            ),
            (None, _) if titles[at] => {
                skipped.extend((at > 0 || !records.is_key(text)).then(|| format!("line {number}")));
                item_indent = None;
            }
            (field, _) => {
                let query = match field {
                    Some((name, value)) if name == records.key() => value,
                    _ if line.is_item || line.asks() => unmarked(text),
                    _ => text,
                };
                entries.push((line, vec![(records.key(), query.to_owned())]));
                item_indent = line.is_item.then_some(line.indent);
            }
        }
    }
    if !skipped.is_empty() {
        records.remarks.push(format!("took {} for no query", format::some_of(skipped)));
    }
    entries.into_iter().try_for_each(|(line, fields)| {
        let fields = fields.into_iter().map(|(name, value)| (name.to_owned(), value.into()));
        records.push(format!("line {}", line.number), fields)
    })
}

/// For each line, whether it only introduces queries. A line that asks never does.
fn titles(lines: &[Line], records: &Records) -> Result<Vec<bool>> {
    let is_header = |line: &Line| line.text.len() > 1 && records.is_key(&line.text);
    let is_title = |(at, line): (usize, &Line)| {
        let next = lines.get(at + 1);
        let introduces = |next: &Line| {
            line.text.trim_end_matches('*').ends_with([':', '：'])
                || next.is_item && next.indent > line.indent && next.asks()
                || next.text.starts_with("===")
                || at == 0 && next.number == line.number + 1 && next.text.starts_with("---")
        };
        let is_bold = !line.is_item && line.text.starts_with("**") && line.text.ends_with("**");
        !line.asks() && (is_header(line) || is_bold || next.is_some_and(introduces))
    };
    let mut titles: Vec<bool> = lines.iter().enumerate().map(is_title).collect();
    let is_prose = |&at: &usize| {
        let line = &lines[at];
        !titles[at]
            && !line.is_item
            && line.indent == 0
            && line.text.starts_with(char::is_alphanumeric)
    };
    let prose: Vec<usize> = (0..lines.len()).filter(is_prose).collect();
    let first_question = lines.iter().position(Line::asks).unwrap_or(lines.len());
    let header = lines[..first_question].iter().position(is_header);
    let items = lines.iter().filter(|line| line.is_item).count();
    if items >= prose.len().max(2) && !prose.iter().any(|&at| lines[at].asks()) {
        titles
            .iter_mut()
            .zip(lines)
            .for_each(|(title, line)| *title |= !line.is_item && !line.asks());
    } else if let Some(header) = header.filter(|&at| prose.first().is_some_and(|&own| own < at)) {
        ensure!(
            lines[header + 1..].iter().all(|line| line.asks() || line.is_item),
            "line {} looks like a header, but the lines above it may be queries; remove it, or \
             start each title above it with `# `",
            lines[header].number
        );
        titles[..header].fill(true);
    } else if let [first, second, third, ..] = lines
        && first_question == 1
        && lines[1..].iter().all(Line::asks)
    {
        // Queries need not be questions, so a first line with no mark needs a further sign.
        let stands_apart = second.number > first.number + 1 && third.number == second.number + 1;
        titles[0] |= stands_apart
            || first
                .text
                .rsplit(' ')
                .next()
                .is_some_and(|word| word.ends_with('s') && records.is_key(word));
    }
    Ok(titles)
}

/// Rows of a table would be searched for whole. In prose, a space follows each comma.
fn refuse_columns(text: &str, is_table: bool, key: &str) -> Result<()> {
    static PROSE: LazyLock<Regex> = LazyLock::new(|| pattern(r#"[,;] |\d[,;]\d|"[^"]*""#));
    let lines = || text.lines().filter(|line| !line.trim().is_empty() && !line.starts_with('#'));
    let has_columns = |&separator: &char| {
        let is_parted = |line: &&str| {
            let line = MARKER.replace(line.trim().trim_end_matches(separator), "");
            PROSE.replace_all(&line, "_").contains(separator)
        };
        let (all, parted) = (lines().count(), lines().filter(is_parted).count());
        // The last rows tell, because a table may have a title.
        let ends_evenly = || {
            let widths: Vec<_> = table::rows(text, separator).map(|row| row.cells.len()).collect();
            let last = &widths[widths.len().saturating_sub(3)..];
            last.len() > 1 && last.iter().all(|&width| width > 1 && width == last[0])
        };
        parted * 2 > all && (all > 1 || is_table || separator == '\t') || is_table && ends_evenly()
    };
    ensure!(
        !table::SEPARATORS.iter().filter(|&&separator| text.contains(separator)).any(has_columns),
        "it has several columns but none is headed `{key}`; add a header row that names each"
    );
    Ok(())
}
