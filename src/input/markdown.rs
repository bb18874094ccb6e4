//! The tables of a Markdown file.

use anyhow::{Result, bail, ensure};
use pulldown_cmark::{Event, Options, Parser, Tag, TagEnd};

use super::records::Records;
use super::table;

/// Reads every table that has the key column. False if there is none.
pub fn read(text: &str, records: &mut Records) -> Result<bool> {
    let text = with_empty_rows(text);
    let (mut header, mut has_table) = (None, false);
    let (mut cells, mut cells_end, mut row_line) = (Vec::new(), 0, 0);
    let (mut line, mut counted, mut stray_row) = (1, 0, None);
    for (event, span) in Parser::new_ext(&text, Options::ENABLE_TABLES).into_offset_iter() {
        let written = &text[span.clone()];
        line += text[counted..span.start.max(counted)].matches('\n').count();
        counted = counted.max(span.start);
        match event {
            Event::Start(Tag::TableCell) => {
                cells.push(unmarked(written.trim()).replace("\\|", "|").replace("<br>", "\n"));
                cells_end = span.end;
            }
            Event::End(TagEnd::TableHead) => {
                let cells = std::mem::take(&mut cells);
                header = cells.iter().any(|cell| records.is_key(cell)).then_some(cells);
                has_table |= header.is_some();
            }
            Event::Start(Tag::TableRow) => row_line = line,
            Event::End(TagEnd::TableRow) => {
                let cells = std::mem::take(&mut cells);
                let Some(header) = &header else { continue };
                // The parser drops the cells that have no heading.
                ensure!(
                    !text[cells_end.min(span.end)..span.end].contains(char::is_alphanumeric),
                    "line {row_line} has more cells than the header; write \\| for a bar inside a cell"
                );
                if cells.iter().any(|cell| !cell.is_empty()) {
                    table::push_row(records, row_line, header, cells)?;
                }
            }
            Event::Start(Tag::Paragraph) if written.starts_with('|') => {
                stray_row = stray_row.or(Some(line));
            }
            _ => {}
        }
    }
    if let Some(line) = stray_row.filter(|_| has_table) {
        bail!("line {line} is a row outside any table; move it, or mend its table's header");
    }
    Ok(has_table)
}

/// An empty line between two rows would end their table, so it becomes an empty row.
fn with_empty_rows(text: &str) -> String {
    let mut lines: Vec<&str> = text.lines().map(str::trim_end).collect();
    let is_rule = |line: &&str| line.contains('-') && !line.contains(char::is_alphanumeric);
    let filled: Vec<usize> = (0..lines.len()).filter(|&at| !lines[at].is_empty()).collect();
    for pair in filled.windows(2) {
        let is_header = lines.get(pair[1] + 1).is_some_and(is_rule);
        if pair.iter().all(|&at| lines[at].starts_with('|')) && !is_header {
            lines[pair[0] + 1..pair[1]].fill("| |");
        }
    }
    lines.join("\n") + "\n"
}

/// `text` without the code marks or emphasis that enclose all of it.
pub fn unmarked(text: &str) -> &str {
    let inside = |mark: &str| {
        let inside = text.strip_prefix(mark)?.strip_suffix(mark)?;
        (!inside.is_empty() && !inside.contains(mark)).then_some(inside)
    };
    ["**", "`", "*"].into_iter().find_map(inside).unwrap_or(text)
}
