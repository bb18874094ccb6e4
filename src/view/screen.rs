//! Lays text out for a terminal of a given width. Everything that passes through is made printable first.

use comfy_table::{ContentArrangement, Table, presets};
use console::style;
use textwrap::{Options, WordSeparator, WordSplitter};

use crate::text::format;

const INDENT: &str = "  ";

pub struct Screen {
    text: String,
    pub width: usize,
}

impl Screen {
    pub fn new(width: usize) -> Self {
        Self { text: String::new(), width }
    }

    pub fn finish(self) -> String {
        self.text
    }

    pub fn gap(&mut self) {
        if !self.text.is_empty() && !self.text.ends_with("\n\n") {
            self.text.push('\n');
        }
    }

    fn wrap(&self, first: &str, text: &str) -> String {
        let rest = " ".repeat(first.chars().count());
        // Flags, paths and ids must stay whole, so that they can be copied.
        let options = Options::new(self.width)
            .word_separator(WordSeparator::AsciiSpace)
            .word_splitter(WordSplitter::NoHyphenation);
        textwrap::fill(
            &format::printable(text),
            options.break_words(false).initial_indent(first).subsequent_indent(&rest),
        )
    }

    pub fn heading(&mut self, text: &str) {
        self.gap();
        self.title(text);
    }

    pub fn title(&mut self, text: &str) {
        self.text += &format!("{}\n", style(self.wrap("", text)).bold());
    }

    pub fn line(&mut self, text: &str) {
        self.item("", text);
    }

    /// A paragraph that hangs from `marker`.
    pub fn item(&mut self, marker: &str, text: &str) {
        self.text += &(self.wrap(marker, text) + "\n");
    }

    /// The first row is the header. A table that cannot be squeezed in becomes a paragraph for each row.
    pub fn table(&mut self, rows: &[Vec<String>]) {
        let mut table = Table::new();
        table.load_style(presets::NOTHING);
        table.add_rows(
            rows.iter()
                .map(|row| row.iter().map(|cell| format::printable(cell)).collect::<Vec<_>>()),
        );
        table.column_iter_mut().for_each(|column| _ = column.set_padding((0, 2)));
        let widths = table.column_max_content_widths();
        let fixed: usize = widths[..widths.len().saturating_sub(1)]
            .iter()
            .map(|&width| usize::from(width) + 2)
            .sum();
        let last = widths.last().map_or(0, |&width| usize::from(width));
        if INDENT.len() + fixed + last.min(16) > self.width {
            return self.stacked(rows);
        }
        // Only the last column wraps.
        let columns = table.column_count();
        table.column_iter_mut().take(columns - 1).for_each(|column| {
            _ = column.set_constraint(comfy_table::ColumnConstraint::ContentWidth)
        });
        table.set_content_arrangement(ContentArrangement::Dynamic).set_width(self.width as u16);
        for (number, line) in table.lines().enumerate() {
            let line = format!("{INDENT}{}", line.trim_end());
            self.text +=
                &format!("{}\n", if number == 0 { style(line).bold() } else { style(line) });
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
}

pub fn row<const N: usize>(cells: [&str; N]) -> Vec<String> {
    cells.map(str::to_owned).into()
}
