//! A result as a list of blocks. It is written once, and printed for a terminal or as a page.
//!
//! Every text is plain, and both printers make it safe. Text between backticks is a command or a
//! name: the page sets it as code, and the terminal never wraps it.

use std::ops::Range;

use serde::Serialize;

use super::figures::{Bar, Chart, Intervals};

#[derive(Default, Serialize)]
#[serde(transparent)]
pub struct Document {
    pub(super) blocks: Vec<Block>,
}

#[derive(Serialize)]
#[serde(tag = "kind", content = "of", rename_all = "snake_case")]
pub(super) enum Block {
    Title(String),
    Heading(String),
    Lead(String),
    Paragraph(String),
    Hint(String),
    Item { marker: String, text: String },
    Gap,
    Table(Vec<Vec<String>>),
    Bars { rows: Vec<Bar>, per_square: usize },
    Intervals(Intervals),
    Chart(Chart),
    Quote { source: String, before: String, marked: String, after: String },
    Fold { summary: String, inside: Document },
    SideBySide([Document; 2]),
    PageOnly(Document),
    ScreenOnly(Document),
}

/// A bar is drawn on the page with at most so many squares.
const MOST_SQUARES: usize = 300;

impl Document {
    pub fn new(title: impl Into<String>) -> Self {
        Self { blocks: vec![Block::Title(title.into())] }
    }

    fn of(fill: impl FnOnce(&mut Self)) -> Self {
        let mut part = Self::default();
        fill(&mut part);
        part
    }

    fn push(&mut self, block: Block) -> &mut Self {
        self.blocks.push(block);
        self
    }

    /// On the terminal it follows no empty line by itself: see [`Document::gap`].
    pub fn heading(&mut self, text: impl Into<String>) -> &mut Self {
        self.push(Block::Heading(text.into()))
    }

    /// A paragraph that states a result. The page sets it larger.
    pub fn lead(&mut self, text: impl Into<String>) -> &mut Self {
        self.push(Block::Lead(text.into()))
    }

    pub fn paragraph(&mut self, text: impl Into<String>) -> &mut Self {
        self.push(Block::Paragraph(text.into()))
    }

    pub fn paragraphs(&mut self, texts: impl IntoIterator<Item = String>) -> &mut Self {
        self.blocks.extend(texts.into_iter().map(Block::Paragraph));
        self
    }

    /// Small print on how to read a figure. Only the page has room for it.
    pub fn hint(&mut self, text: impl Into<String>) -> &mut Self {
        self.push(Block::Hint(text.into()))
    }

    /// A paragraph that hangs from `marker`, such as `Next: `. A marker of spaces indents.
    pub fn item(&mut self, marker: impl Into<String>, text: impl Into<String>) -> &mut Self {
        self.push(Block::Item { marker: marker.into(), text: text.into() })
    }

    pub fn items(&mut self, marker: &str, texts: impl IntoIterator<Item = String>) -> &mut Self {
        texts.into_iter().fold(self, |document, text| document.item(marker, text))
    }

    /// An empty line on the terminal, though never a first, a last or a second in a row.
    pub fn gap(&mut self) -> &mut Self {
        self.push(Block::Gap)
    }

    /// On the terminal only the last column wraps.
    pub fn table(
        &mut self,
        header: &[&str],
        rows: impl IntoIterator<Item = impl Into<Vec<String>>>,
    ) -> &mut Self {
        let header = header.iter().map(|&name| name.to_owned()).collect();
        self.push(Block::Table(
            [header].into_iter().chain(rows.into_iter().map(Into::into)).collect(),
        ))
    }

    /// Bars of "n of m". The page draws a square for each of the m, so that 1 of 1 looks small.
    pub fn bars(&mut self, rows: impl IntoIterator<Item = Bar>) -> &mut Self {
        let rows: Vec<Bar> = rows.into_iter().collect();
        let per_square = rows.iter().map(|bar| bar.of.div_ceil(MOST_SQUARES)).fold(1, usize::max);
        self.push(Block::Bars { rows, per_square })
    }

    pub fn intervals(&mut self, intervals: Intervals) -> &mut Self {
        self.push(Block::Intervals(intervals))
    }

    pub fn chart(&mut self, chart: Chart) -> &mut Self {
        self.push(Block::Chart(chart))
    }

    /// Someone else's text, with its lines kept. `highlight` is a range of its bytes, and `source`
    /// may be empty.
    pub fn quote(
        &mut self,
        source: &str,
        text: &str,
        highlight: Option<Range<usize>>,
    ) -> &mut Self {
        let range = highlight.filter(|range| text.get(range.clone()).is_some()).unwrap_or(0..0);
        self.push(Block::Quote {
            source: source.to_owned(),
            before: text[..range.start].to_owned(),
            after: text[range.end..].to_owned(),
            marked: text[range].to_owned(),
        })
    }

    /// A group that the page folds away behind `summary`. The terminal prints only the summary.
    pub fn fold(&mut self, summary: impl Into<String>, fill: impl FnOnce(&mut Self)) -> &mut Self {
        self.push(Block::Fold { summary: summary.into(), inside: Self::of(fill) })
    }

    /// Two columns on a wide page, and one after the other elsewhere.
    pub fn side_by_side(
        &mut self,
        left: impl FnOnce(&mut Self),
        right: impl FnOnce(&mut Self),
    ) -> &mut Self {
        self.push(Block::SideBySide([Self::of(left), Self::of(right)]))
    }

    pub fn append(&mut self, other: Self) {
        self.blocks.extend(other.blocks);
    }

    pub fn page_only(&mut self, fill: impl FnOnce(&mut Self)) -> &mut Self {
        self.push(Block::PageOnly(Self::of(fill)))
    }

    pub fn screen_only(&mut self, fill: impl FnOnce(&mut Self)) -> &mut Self {
        self.push(Block::ScreenOnly(Self::of(fill)))
    }
}
