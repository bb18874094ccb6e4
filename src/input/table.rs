//! CSV and TSV as people save them: with any separator, title rows and empty rows.

use anyhow::{Result, bail, ensure};
use regex::Regex;

use super::records::Records;

pub const SEPARATORS: [char; 4] = ['\t', ',', ';', '|'];
const MOST_TITLE_ROWS: usize = 30;

pub struct Row {
    pub line: usize,
    /// With the spaces around them.
    pub cells: Vec<String>,
    has_stray_quote: bool,
}

impl Row {
    fn filled(&self) -> impl Iterator<Item = &str> {
        self.cells.iter().map(|cell| cell.trim()).filter(|cell| !cell.is_empty())
    }

    /// Whether a space follows a separator, as one does a comma in prose.
    fn is_spaced(&self) -> bool {
        self.cells[1..].iter().any(|cell| cell.starts_with(' '))
    }

    fn asks(&self) -> bool {
        self.filled().any(|cell| cell.ends_with('?'))
    }

    fn is_comment(&self) -> bool {
        self.filled().count() == 1 && self.cells[0].starts_with("# ")
    }

    pub fn require_closed_quotes(&self) -> Result<()> {
        ensure!(
            !self.has_stray_quote,
            "line {} opens a quote that does not close with its cell; put quotes around the whole \
             cell, and write \"\" for a quote inside it",
            self.line
        );
        Ok(())
    }
}

/// The rows that are not empty.
pub fn rows(text: &str, separator: char) -> impl Iterator<Item = Row> {
    let pattern = |text: &str| {
        let text = text.replace('S', &regex::escape(&separator.to_string()));
        Regex::new(&text).expect("a tested pattern")
    };
    // `csv` takes a quote after a space for text, and passes over one that is out of place.
    let text = pattern(r#"(S) +("(?:"")*[^"])"#).replace_all(text, "$1$2").into_owned();
    let cell = r#"(?:"(?:[^"]|"")*" *|[^"S\n][^S\n]*)?"#;
    let well_formed = pattern(&format!("^{cell}(?:S{cell})*$"));
    let mut builder = csv::ReaderBuilder::new();
    builder.delimiter(separator as u8).has_headers(false).flexible(true);
    let mut reader = builder.from_reader(std::io::Cursor::new(text));
    let rows = std::iter::from_fn(move || {
        let (start, record) = (reader.position().clone(), reader.records().next()?.ok()?);
        let span = start.byte() as usize..reader.position().byte() as usize;
        let written = reader.get_ref().get_ref()[span].trim_end_matches('\n');
        let empty_lines = written.len() - written.trim_start_matches('\n').len();
        let (line, written) = (start.line() as usize + empty_lines, &written[empty_lines..]);
        let joins_rows = |cell: &str| cell.contains('\t') && cell.contains('\n');
        if well_formed.is_match(written) {
            let has_stray_quote = separator == '\t' && record.iter().any(joins_rows);
            let cells = record.iter().map(String::from).collect();
            return Some(Row { line, cells, has_stray_quote });
        }
        // Quotes are text in a cell such as `"Disk full" again`.
        let cells = || written.split(separator);
        let is_open = |cell: &str| cell.starts_with('"') && cell.matches('"').count() % 2 == 1;
        let has_stray_quote = written.contains('\n') || cells().any(is_open);
        Some(Row { line, cells: cells().map(unquoted).collect(), has_stray_quote })
    });
    rows.filter(|row| row.filled().next().is_some())
}

/// `cell` without the quotes that enclose all of it.
pub fn unquoted(cell: &str) -> String {
    let inside = cell.strip_prefix('"').and_then(|rest| rest.trim_end().strip_suffix('"'));
    let inside = inside.filter(|inside| !inside.replace("\"\"", "").contains('"'));
    inside.map_or_else(|| cell.to_owned(), |inside| inside.replace("\"\"", "\""))
}

/// Reads the rows under a header of several columns. False if there is no such header.
pub fn read(text: &str, records: &mut Records) -> Result<bool> {
    let Some((separator, header)) = find_header(text, records) else { return Ok(false) };
    let key = header.cells.iter().position(|cell| records.is_key(cell)).unwrap_or(0);
    let mut body = Vec::new();
    for row in rows(text, separator) {
        if row.line < header.line && row.asks() && !row.is_comment() {
            bail!(
                "line {} is a question above the header in line {}; move it under the header, or \
                 start it with `# ` if it is a title",
                row.line,
                header.line
            );
        }
        let is_rule = row.filled().all(|cell| cell.chars().all(|c| "-:=".contains(c)));
        let is_skipped = is_rule || row.is_comment() && !(row.asks() && key == 0);
        if row.line > header.line && !is_skipped && !row.filled().eq(header.filled()) {
            body.push(row);
        }
        if body.len() > records.most {
            break;
        }
    }
    let narrowest = body.iter().map(|row| row.cells.len()).min().unwrap_or(0);
    // Beside a lone heading, a column with no name shows that the heading was a title.
    let width = if header.filled().count() == 1 { key + 1 } else { header.cells.len() };
    let may_be_cut = separator == ',' && !header.is_spaced();
    for row in body {
        row.require_closed_quotes()?;
        let (line, cells) = (row.line, &row.cells);
        if cells.iter().skip(width).any(|cell| !cell.trim().is_empty()) {
            bail!(
                "line {line} has {} cells but the header has {width}; put quotes around text that \
                 holds {separator:?}",
                cells.len()
            );
        }
        let goes_on = |next: &String| {
            next.starts_with(' ')
                && !cells[key].trim().ends_with(['?', '.'])
                && (cells.len() > narrowest || next.ends_with('?'))
        };
        if may_be_cut && cells.get(key + 1).is_some_and(goes_on) {
            bail!(
                "line {line}: the `{}` seems to go on after a comma; put quotes around it, or \
                 remove the space after the comma",
                header.cells[key].trim()
            );
        }
        push_row(records, line, &header.cells, row.cells)?;
    }
    Ok(true)
}

pub fn push_row(
    records: &mut Records,
    line: usize,
    header: &[String],
    cells: Vec<String>,
) -> Result<()> {
    let named = header.iter().zip(cells).filter(|(heading, _)| !heading.trim().is_empty());
    records.push(format!("line {line}"), named.map(|(name, cell)| (name.clone(), cell.into())))
}

/// The widest candidate wins, since a title such as "Queries" looks like a header too.
fn find_header(text: &str, records: &Records) -> Option<(char, Row)> {
    let mut headers = Vec::new();
    for separator in SEPARATORS.into_iter().filter(|&separator| text.contains(separator)) {
        let mut top = rows(text, separator).take(MOST_TITLE_ROWS).peekable();
        while let Some(row) = top.next() {
            headers.extend(is_header(&row, top.peek(), records).then_some((separator, row)));
        }
    }
    let merit = |row: &Row| (row.filled().count(), std::cmp::Reverse(row.line), row.cells.len());
    headers.into_iter().max_by_key(|(_, row)| merit(row))
}

/// A sentence such as "List decisions, questions, and risks" is no header.
fn is_header(row: &Row, next: Option<&Row>, records: &Records) -> bool {
    let is_prose = |cell: &str| {
        cell.ends_with(['?', '.']) || cell.starts_with("and ") || cell.starts_with("or ")
    };
    let heads_next = next.is_some_and(|next| next.cells.len() == row.cells.len());
    row.cells.len() > 1
        && row.filled().any(|cell| records.is_key(cell))
        && (!row.is_spaced()
            || row.filled().filter_map(|cell| records.field(cell)).count() > 1
            || heads_next && !row.filled().any(is_prose))
}
