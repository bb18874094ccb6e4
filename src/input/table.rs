//! Tables as people save them: CSV and TSV with any delimiter, title rows and empty rows, and
//! Markdown.

use anyhow::{Result, bail};

pub const DELIMITERS: [char; 4] = ['\t', ',', ';', '|'];
const MOST_TITLE_ROWS: usize = 30;

/// A row's line number, and its cells under their headings.
pub type Named = (usize, Vec<(String, String)>);

/// What a heading means to the caller.
#[derive(Clone, Copy, PartialEq)]
pub enum Heading {
    /// The one that a header must have.
    Key,
    Known,
    Other,
}

#[derive(Default)]
pub struct Row {
    pub line: usize,
    pub cells: Vec<String>,
    /// For each cell, whether a space stands before it and no quote, as after a comma in prose.
    spaced: Vec<bool>,
    has_open_quote: bool,
}

impl Row {
    fn filled(&self) -> usize {
        self.cells.iter().filter(|cell| !cell.is_empty()).count()
    }

    fn is_rule(&self) -> bool {
        self.cells.iter().all(|cell| cell.chars().all(|c| "-:=".contains(c)))
    }
}

/// Quotes are text unless they enclose a whole cell. A CSV library would drop the others, or join
/// every line up to the next quote.
pub fn rows(mut text: &str, delimiter: char) -> impl Iterator<Item = Row> {
    let mut line = 1;
    std::iter::from_fn(move || {
        let mut row = Row { line, ..Row::default() };
        while !text.is_empty() {
            let start = text.trim_start_matches(' ');
            let whole = quoted(start, delimiter);
            row.spaced.push(whole.is_none() && start.len() < text.len());
            row.has_open_quote |= start.starts_with('"')
                && whole.is_none()
                && start.split('\n').next().is_some_and(|own| !own[1..].contains('"'));
            let (cell, rest) = match whole {
                Some((inside, rest)) => (inside.replace("\"\"", "\""), rest),
                None => {
                    let end = start.find([delimiter, '\n']).unwrap_or(start.len());
                    (start[..end].to_owned(), &start[end..])
                }
            };
            line += cell.matches('\n').count();
            row.cells.push(cell.trim().to_owned());
            text = rest.get(1..).unwrap_or_default();
            if !rest.starts_with(delimiter) {
                break;
            }
        }
        line += 1;
        (!row.cells.is_empty()).then_some(row)
    })
}

/// The inside of the quoted cell that `text` starts with, and what follows the cell.
fn quoted(text: &str, delimiter: char) -> Option<(&str, &str)> {
    let inside = text.strip_prefix('"')?;
    let mut end = inside.find('"')?;
    while inside[end + 1..].starts_with('"') {
        end += 2 + inside[end + 2..].find('"')?;
    }
    let (inside, rest) = (&inside[..end], inside[end + 1..].trim_start_matches(' '));
    // No cell has both tabs and line breaks: these are rows between two stray quotes.
    let joins_rows = delimiter == '\t' && inside.contains('\t') && inside.contains('\n');
    let ends_cell = rest.is_empty() || rest.starts_with([delimiter, '\n']);
    (ends_cell && !joins_rows).then_some((inside, rest))
}

/// The rows under a header of several columns, or `None` if there is no such header.
pub fn find(text: &str, heading: impl Fn(&str) -> Heading) -> Result<Option<Vec<Named>>> {
    if let Some(rows) = markdown(text, &heading)? {
        return Ok(Some(rows));
    }
    let candidates = DELIMITERS.into_iter().flat_map(|delimiter| {
        let top = rows(text, delimiter).filter(|row| row.filled() > 0).take(MOST_TITLE_ROWS);
        top.map(move |row| (delimiter, row))
    });
    // The widest wins, since a title such as "Queries" looks like a header too.
    let widest = candidates
        .filter(|(delimiter, row)| is_header(row, rows(text, *delimiter), &heading))
        .max_by_key(|(_, row)| (row.filled(), std::cmp::Reverse(row.line), row.cells.len()));
    let Some((delimiter, header)) = widest else { return Ok(None) };
    let key = header.cells.iter().position(|cell| heading(cell) == Heading::Key).unwrap_or(0);

    let mut body = Vec::new();
    for row in rows(text, delimiter) {
        let is_comment = row.filled() == 1 && row.cells[0].starts_with("# ");
        let asks = row.cells.iter().any(|cell| cell.ends_with('?'));
        if row.line < header.line && asks && !is_comment {
            bail!(
                "line {} is a question above the header in line {}; move it under the header, or \
                 start it with `# ` if it is a title",
                row.line,
                header.line
            );
        }
        let is_skipped = row.is_rule() || is_comment && !(asks && key == 0);
        if row.line > header.line && !is_skipped && row.cells != header.cells {
            body.push(row);
        }
    }
    let narrowest = body.iter().map(|row| row.cells.len()).min().unwrap_or(0);
    let named = |row: Row| {
        if row.has_open_quote && delimiter != '\t' {
            bail!(
                "line {} opens a quote that is never closed; close it, or write \"\" for a quote",
                row.line
            );
        }
        let is_cut = delimiter == ','
            && row.spaced.get(key + 1) == Some(&true)
            && !header.spaced.contains(&true)
            && !row.cells[key].ends_with(['?', '.'])
            && (row.cells.len() > narrowest || row.cells[key + 1].ends_with('?'));
        if is_cut && row.cells.len() <= header.cells.len() {
            bail!(
                "line {}: the `{}` seems to go on after a comma; put quotes around it, or remove \
                 the space after the comma",
                row.line,
                header.cells[key]
            );
        }
        // Beside a lone heading, a column with no name shows that the heading was a title.
        let width = if header.filled() == 1 { key + 1 } else { header.cells.len() };
        name_cells(
            &header.cells[..width],
            row,
            &format!("put quotes around text that holds {delimiter:?}"),
        )
    };
    body.into_iter().map(named).collect::<Result<_>>().map(Some)
}

fn name_cells(header: &[String], row: Row, remedy: &str) -> Result<Named> {
    if row.cells.iter().skip(header.len()).any(|cell| !cell.is_empty()) {
        let (line, cells, headings) = (row.line, row.cells.len(), header.len());
        bail!("line {line} has {cells} cells but the header has {headings}; {remedy}");
    }
    let cells = header.iter().cloned().zip(row.cells);
    Ok((row.line, cells.filter(|(name, _)| !name.is_empty()).collect()))
}

/// A sentence such as "List decisions, questions, and risks" is no header.
fn is_header(row: &Row, all: impl Iterator<Item = Row>, heading: impl Fn(&str) -> Heading) -> bool {
    let headings: Vec<Heading> = row.cells.iter().map(|cell| heading(cell)).collect();
    if row.cells.len() < 2 || !headings.contains(&Heading::Key) {
        return false;
    }
    if !row.spaced.contains(&true) || headings.contains(&Heading::Known) {
        return true;
    }
    let below = all.filter(|other| other.line > row.line && other.filled() > 0).take(20);
    let as_wide = below.map(|other| if other.cells.len() == row.cells.len() { 1 } else { -1 });
    let is_prose = |cell: &String| {
        cell.ends_with(['?', '.']) || cell.starts_with("and ") || cell.starts_with("or ")
    };
    as_wide.sum::<i32>() > 0 && !row.cells.iter().any(is_prose)
}

/// The rows of every Markdown table that has the key column. The text around them is not read.
fn markdown(text: &str, heading: impl Fn(&str) -> Heading) -> Result<Option<Vec<Named>>> {
    let row = |(line, text): (usize, &str)| {
        let text = text.trim().replace("\\|", "\0");
        let inner = text.strip_prefix('|').unwrap_or(&text);
        let cells = inner.strip_suffix('|').unwrap_or(inner).split('|');
        let cell = |cell: &str| unmarked(cell.trim()).replace('\0', "|").replace("<br>", "\n");
        Row { line, cells: cells.map(cell).collect(), ..Row::default() }
    };
    let mut lines = (1..).zip(text.lines()).filter(|(_, line)| !line.trim().is_empty()).peekable();
    let (mut header, mut named) = (None, None);
    while let Some(line) = lines.next() {
        if !line.1.contains('|') {
            continue;
        }
        let is_rule = |next: &(usize, &str)| {
            next.1.contains('|') && next.1.contains('-') && row(*next).is_rule()
        };
        let own = row(line);
        if lines.next_if(is_rule).is_some() {
            let has_key = own.cells.iter().any(|cell| heading(cell) == Heading::Key);
            header = has_key.then_some((own.cells, line.1.trim_start().starts_with('|')));
            named = named.or(has_key.then(Vec::new));
        } else if let (Some((header, is_fenced)), Some(named)) = (&header, &mut named)
            && own.filled() > 0
            && (!is_fenced || line.1.trim_start().starts_with('|'))
        {
            named.push(name_cells(header, own, "write \\| for a bar inside a cell")?);
        }
    }
    Ok(named)
}

/// `text` without the code marks or emphasis that enclose all of it.
pub fn unmarked(text: &str) -> &str {
    let inside = |mark: &str| {
        let inside = text.strip_prefix(mark)?.strip_suffix(mark)?;
        (!inside.is_empty() && !inside.contains(mark)).then_some(inside)
    };
    ["**", "`", "*"].into_iter().find_map(inside).unwrap_or(text)
}
