//! CSV and TSV as spreadsheets save them: any delimiter, title rows above the header, empty rows and columns.

use anyhow::{Result, bail};

/// The last one occurs in no text, and so reads a table of one column whose cells hold commas.
const DELIMITERS: [u8; 5] = [b'\t', b',', b';', b'|', 0x1f];
const MOST_TITLE_ROWS: usize = 30;

pub struct Table {
    pub header: Vec<String>,
    /// Each row with its line number.
    pub rows: Vec<(usize, Vec<String>)>,
}

pub fn rows(text: &str, delimiter: u8) -> impl Iterator<Item = (usize, Vec<String>)> {
    let mut builder = csv::ReaderBuilder::new();
    let reader =
        builder.has_headers(false).flexible(true).delimiter(delimiter).from_reader(text.as_bytes());
    // Reading valid UTF-8 from memory with rows of any length cannot fail.
    reader.into_records().map_while(Result::ok).map(|record| {
        // A record's position is before the empty lines that precede it.
        let (line, byte) =
            record.position().map_or((0, 0), |at| (at.line() as usize, at.byte() as usize));
        let skipped = text.as_bytes()[byte..].iter().take_while(|&&byte| byte == b'\n').count();
        (line + skipped, record.iter().map(|cell| cell.trim().to_owned()).collect())
    })
}

/// The table under the first row that has a cell for which `is_key_column` holds.
pub fn find(text: &str, is_key_column: impl Fn(&str) -> bool) -> Result<Option<Table>> {
    let candidates = DELIMITERS.into_iter().flat_map(|delimiter| {
        let headers = rows(text, delimiter)
            .take(MOST_TITLE_ROWS)
            .filter(|(_, row)| row.iter().any(|cell| is_key_column(cell)));
        headers.map(move |(line, header)| (delimiter, line, header))
    });
    // The widest wins, since a title such as "Queries" looks like a header of one column.
    let widest = candidates
        .max_by_key(|(_, line, header)| (filled(header), std::cmp::Reverse(*line), header.len()));
    let Some((delimiter, header_line, header)) = widest else { return Ok(None) };

    let body: String = text.split_inclusive('\n').skip(header_line).collect();
    check_quotes(&body, delimiter, header_line)?;
    // A space after the delimiter would make the quotes that follow it part of the cell.
    let padded = format!("{} \"", delimiter as char);
    let is_padded =
        text.lines().nth(header_line - 1).is_some_and(|line| line.contains(&padded[..2]));
    let body = if is_padded { body.replace(&padded, &padded.replace(' ', "")) } else { body };

    let mut table = Table { header, rows: Vec::new() };
    for (line, row) in rows(&body, delimiter).map(|(line, row)| (line + header_line, row)) {
        let is_rule = row.iter().all(|cell| cell.chars().all(|c| "-:=".contains(c)));
        let is_comment = filled(&row) == 1 && row[0].starts_with("# ");
        if is_rule || is_comment || row == table.header {
            continue;
        }
        if row.iter().skip(table.header.len()).any(|cell| !cell.is_empty()) {
            bail!(
                "line {line} has {} cells but the header has {}; put quotes around text that holds {:?}",
                row.len(),
                table.header.len(),
                delimiter as char
            );
        }
        table.rows.push((line, row));
    }
    Ok(Some(table))
}

fn filled(row: &[String]) -> usize {
    row.iter().filter(|cell| !cell.is_empty()).count()
}

/// A quote that is never closed would swallow the rest of the file into one cell.
fn check_quotes(body: &str, delimiter: u8, lines_above: usize) -> Result<()> {
    const SENTINEL: &str = "end of table";
    match rows(&format!("{body}\n{SENTINEL}"), delimiter).last() {
        Some((line, row)) if row != [SENTINEL] => {
            bail!(
                "line {} opens a quote that is never closed; close it, or write \"\" for a quote",
                line + lines_above
            )
        }
        _ => Ok(()),
    }
}
