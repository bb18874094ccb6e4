//! The blocks of a Markdown text, as a tree of byte ranges.

use std::ops::Range;

use pulldown_cmark::{Event, Options, Parser, Tag};

/// Blocks that lie deeper are part of their parent's text.
const DEEPEST: usize = 12;

#[derive(Clone, Copy, PartialEq)]
pub enum Kind {
    Heading(usize),
    List,
    Item,
    Table,
    Row,
    Code,
    /// A paragraph, a quotation, or anything else that is read as it stands.
    Prose,
    Rule,
}

pub struct Block {
    pub kind: Kind,
    pub range: Range<usize>,
    pub children: Vec<Block>,
}

impl Block {
    fn new(kind: Kind, range: Range<usize>) -> Self {
        Self { kind, range, children: Vec::new() }
    }
}

/// The top-level blocks. The parser passes over some text, such as link definitions.
pub fn of(text: &str) -> Vec<Block> {
    let start = front_matter_length(text);
    let mut open = vec![Block::new(Kind::Prose, 0..text.len())];
    // For each open tag, whether it has a block in `open`.
    let mut tags = Vec::new();
    for (event, range) in Parser::new_ext(&text[start..], Options::ENABLE_TABLES).into_offset_iter()
    {
        let range = start + range.start..start + range.end;
        let finished = match event {
            Event::Start(tag) => {
                let kind = kind_of(&tag).filter(|_| tags.len() < DEEPEST);
                open.extend(kind.map(|kind| Block::new(kind, range)));
                tags.push(kind.is_some());
                None
            }
            Event::End(_) if tags.pop() == Some(true) => open.pop(),
            Event::Rule => Some(Block::new(Kind::Rule, range)),
            _ => None,
        };
        if let Some(parent) = open.last_mut() {
            parent.children.extend(finished);
        }
    }
    open.swap_remove(0).children
}

fn kind_of(tag: &Tag<'_>) -> Option<Kind> {
    Some(match tag {
        Tag::Heading { level, .. } => Kind::Heading(*level as usize),
        Tag::List(_) => Kind::List,
        Tag::Item => Kind::Item,
        Tag::Table(_) => Kind::Table,
        Tag::TableRow => Kind::Row,
        Tag::CodeBlock(_) => Kind::Code,
        Tag::Paragraph | Tag::BlockQuote(_) | Tag::HtmlBlock => Kind::Prose,
        _ => return None,
    })
}

/// Markdown itself would take the fields between the two `---` for a heading.
fn front_matter_length(text: &str) -> usize {
    let fields = text.strip_prefix("---\n").and_then(|rest| rest.split_once("\n---\n"));
    let is_field = |fields: &&str| fields.starts_with(char::is_alphabetic);
    fields.map(|split| split.0).filter(is_field).map_or(0, |fields| fields.len() + 9)
}
