//! Prints a document for a terminal of a given width. Every text is made printable first.

use console::{Alignment, measure_text_width, pad_str, style};
use textwrap::core::Word;
use textwrap::{Options, WordSeparator, WordSplitter};

use super::document::{Block, Document};
use super::figures::{Bar, Chart, Intervals};
use crate::text::{command, format};

const INDENT: &str = "  ";
const BAR_CELLS: usize = 10;
/// With less room than this for its last column, a table becomes a paragraph for each row.
const NARROWEST_COLUMN: usize = 16;

impl Document {
    pub fn screen(&self, width: usize) -> String {
        let mut screen = Screen::new(width);
        screen.print(self);
        screen.finish()
    }
}

pub struct Screen {
    text: String,
    pub width: usize,
}

/// Splits at spaces, but never between a pair of backticks: a wrapped command cannot be pasted.
fn words(line: &str) -> Box<dyn Iterator<Item = Word<'_>> + '_> {
    let mut rest = line;
    Box::new(std::iter::from_fn(move || {
        let mut end = 0;
        while let Some(c) = rest[end..].chars().next().filter(|&c| c != ' ') {
            end += c.len_utf8();
            if c == '`' {
                end += rest[end..].find('`').map_or(0, |closing| closing + 1);
            }
        }
        let next = rest[end..].trim_start_matches(' ');
        let word = &rest[..rest.len() - next.len()];
        rest = next;
        (!word.is_empty()).then(|| Word::from(word))
    }))
}

/// Commands, flags, paths and ids stay whole, so that they can be copied.
pub fn wrapping<'a>(width: usize) -> Options<'a> {
    Options::new(width)
        .word_separator(WordSeparator::Custom(words))
        .word_splitter(WordSplitter::NoHyphenation)
        .break_words(false)
}

impl Screen {
    pub fn new(width: usize) -> Self {
        Self { text: String::new(), width }
    }

    pub fn finish(mut self) -> String {
        self.text.truncate(self.text.len() - usize::from(self.text.ends_with("\n\n")));
        self.text
    }

    fn print(&mut self, document: &Document) {
        for block in &document.blocks {
            match block {
                Block::Title(text) | Block::Heading(text) => self.title(text),
                Block::Lead(text) | Block::Paragraph(text) if text.is_empty() => {}
                Block::Lead(text) | Block::Paragraph(text) => self.line(text),
                Block::Item { marker, text } => self.item(marker, text),
                Block::Gap => self.gap(),
                Block::Table(rows) => self.table(rows),
                Block::Bars { rows, .. } => self.bars(rows),
                Block::Intervals(intervals) => self.intervals(intervals),
                Block::Chart(chart) => self.chart(chart),
                Block::Quote { source, before, marked, after } => {
                    self.quote(source, [before, marked, after]);
                }
                Block::Fold { summary, .. } => self.line(summary),
                Block::SideBySide(sides) => sides.iter().for_each(|side| self.print(side)),
                Block::ScreenOnly(part) => self.print(part),
                Block::Hint(_) | Block::PageOnly(_) => {}
            }
        }
    }

    pub fn gap(&mut self) {
        if !self.text.is_empty() && !self.text.ends_with("\n\n") {
            self.text.push('\n');
        }
    }

    fn wrap(&self, marker: &str, text: &str) -> String {
        let marker = format::printable(marker);
        if text.trim().is_empty() {
            return marker.trim_end().to_owned();
        }
        let indent = " ".repeat(measure_text_width(&marker));
        let options = wrapping(self.width).initial_indent(&marker).subsequent_indent(&indent);
        textwrap::fill(&format::printable(&command::spelled(text)), options).trim_end().to_owned()
    }

    pub fn title(&mut self, text: &str) {
        self.text += &format!("{}\n", style(self.wrap("", text)).bold());
    }

    pub fn line(&mut self, text: &str) {
        self.item("", text);
    }

    pub fn item(&mut self, marker: &str, text: &str) {
        self.text += &(self.wrap(marker, text) + "\n");
    }

    /// The first row is the header.
    pub fn table(&mut self, rows: &[Vec<String>]) {
        let width_of = |column: usize| {
            let cells = rows.iter().filter_map(|row| row.get(column));
            cells.map(|cell| measure_text_width(&format::printable(cell))).max().unwrap_or(0)
        };
        let widths: Vec<usize> = (0..rows[0].len()).map(width_of).collect();
        let Some((last, fixed)) = widths.split_last() else { return };
        let taken = INDENT.len() + fixed.iter().map(|width| width + 2).sum::<usize>();
        if taken + NARROWEST_COLUMN.min(*last) > self.width {
            return self.stacked(rows);
        }
        for (number, row) in rows.iter().enumerate() {
            let mut start = INDENT.to_owned();
            for (cell, width) in row.iter().zip(fixed) {
                start += &pad_str(&format::printable(cell), width + 2, Alignment::Left, None);
            }
            let line = style(self.wrap(&start, row.get(fixed.len()).map_or("", String::as_str)));
            self.text += &format!("{}\n", if number == 0 { line.bold() } else { line });
        }
    }

    fn stacked(&mut self, rows: &[Vec<String>]) {
        for row in &rows[1..] {
            let cells = rows[0].iter().zip(row).skip(1).filter(|(_, cell)| !cell.is_empty());
            let cells: Vec<_> =
                cells.map(|(header, cell)| format!("{header} {cell}").trim().to_owned()).collect();
            self.item("- ", &format!("{}: {}", row[0], cells.join("; ")));
        }
    }

    fn bars(&mut self, bars: &[Bar]) {
        let labels = bars.iter().map(|bar| measure_text_width(&bar.label)).max().unwrap_or(0);
        let digits = bars.iter().map(|bar| bar.count.to_string().len()).max().unwrap_or(0);
        for bar in bars {
            let filled = bar.filled(BAR_CELLS);
            let (full, empty) = ("█".repeat(filled), "░".repeat(BAR_CELLS - filled));
            let label = pad_str(&bar.label, labels, Alignment::Left, None);
            let start = format!("{INDENT}{label}  {full}{empty}  {:>digits$} ", bar.count);
            self.item(&start, &format!("of {}", bar.of));
        }
    }

    fn intervals(&mut self, intervals: &Intervals) {
        let rows = intervals.rows.iter().map(|own| row([&own.label, &own.value, &own.note]));
        self.table(&[intervals.header.to_vec()].into_iter().chain(rows).collect::<Vec<_>>());
    }

    /// A row for each line.
    fn chart(&mut self, chart: &Chart) {
        let mut rows = vec![[std::slice::from_ref(&chart.measure), &chart.steps].concat()];
        for line in &chart.lines {
            let values = line.points.iter().map(|point| point.as_ref().map(|at| at.value.clone()));
            rows.push(
                [Some(line.name.clone())]
                    .into_iter()
                    .chain(values)
                    .map(Option::unwrap_or_default)
                    .collect(),
            );
        }
        self.table(&rows);
    }

    /// The middle one of `parts` is highlighted.
    fn quote(&mut self, source: &str, parts: [&String; 3]) {
        if !source.is_empty() {
            self.item(INDENT, source);
        }
        let mut text = String::new();
        for (number, part) in parts.into_iter().enumerate() {
            let line = |line: &str| {
                let line = style(format::printable(line.trim_end_matches('\r')));
                if number == 1 && !part.is_empty() { line.reverse() } else { line }.to_string()
            };
            text += &part.split('\n').map(line).collect::<Vec<_>>().join("\n");
        }
        let edge = format!("{INDENT}│ ");
        let options = Options::new(self.width).initial_indent(&edge).subsequent_indent(&edge);
        for line in textwrap::wrap(text.trim_end(), options) {
            self.text += &format!("{}\n", line.trim_end());
        }
    }
}

pub fn row<const N: usize>(cells: [&str; N]) -> Vec<String> {
    cells.map(str::to_owned).into()
}
