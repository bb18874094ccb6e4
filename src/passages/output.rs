//! The text that the model reads, and the way back from that text to its passages.

use serde_json::Value;

use super::corpus::Entry;
use crate::privacy::MemoryText;

const PREFACE: &str = "Passages from the notes, undated ones first and then newest first. Where \
    two disagree, trust the newer. Some may be unrelated. memory_get reads on from a path and line.";
const STOCK_FAILURE: &str = "These were read from the files, as the search index failed: ";
const SOURCE: &str = "Source: ";
const CONTEXT: &str = "Under: ";
const OTHER_HIT: &str = "Other result: ";

/// What stands before the passages. `stock_failure` is OpenClaw's warning, if its search failed.
pub fn opening(stock_failure: Option<&str>) -> String {
    let words = stock_failure.map(|text| text.split_whitespace().take(40).collect::<Vec<_>>());
    words.map_or(PREFACE.into(), |words| format!("{PREFACE}\n{STOCK_FAILURE}{}", words.join(" ")))
}

pub fn passage(entry: &Entry<'_>) -> String {
    let Entry { path, passage, context, .. } = entry;
    let mut text = format!("\n\n{SOURCE}{path}#L{}-L{}", passage.first_line, passage.last_line);
    if !context.is_empty() {
        text.extend(["\n", CONTEXT, context]);
    }
    for line in passage.text.split('\n') {
        text.extend(["\n", if imitates_a_head(line) { " " } else { "" }, line]);
    }
    text
}

/// A stock hit that passages do not replace, such as one from a conversation or a wiki.
pub fn other_hit(hit: &Value) -> String {
    format!("\n\n{OTHER_HIT}{hit}")
}

/// Such a line of a note is indented by one more space, so only ours begin with these words.
fn imitates_a_head(line: &str) -> bool {
    [SOURCE, CONTEXT, OTHER_HIT].iter().any(|head| line.trim_start_matches(' ').starts_with(head))
}

#[derive(Debug, Default, PartialEq)]
pub struct Parsed {
    /// In the order shown.
    pub passages: Vec<ShownPassage>,
    /// As stock search gives them. They follow the passages.
    pub other_hits: Vec<Value>,
    pub stock_failed: bool,
}

#[derive(Debug, PartialEq)]
pub struct ShownPassage {
    pub path: String,
    pub first_line: usize,
    pub last_line: usize,
    /// Its context, if it has any, is the first line.
    pub text: MemoryText,
}

/// None if `text` is not what our plugin gives the model.
pub fn parse(text: &str) -> Option<Parsed> {
    let rest = text.strip_prefix(PREFACE)?;
    let (passages, hits) = rest.split_once(&format!("\n\n{OTHER_HIT}")).unwrap_or((rest, ""));
    let head = format!("\n\n{SOURCE}");
    let mut parts = passages.split(&head);
    // OpenClaw cuts a long result, which can leave a head or a hit incomplete.
    let hits = hits.lines().map(|line| line.strip_prefix(OTHER_HIT).unwrap_or(line));
    Some(Parsed {
        stock_failed: parts.next()?.contains(STOCK_FAILURE),
        passages: parts.filter_map(parse_passage).collect(),
        other_hits: hits.filter_map(|hit| serde_json::from_str(hit).ok()).collect(),
    })
}

fn parse_passage(text: &str) -> Option<ShownPassage> {
    let (head, body) = text.split_once('\n')?;
    let (path, lines) = head.rsplit_once("#L")?;
    let (first_line, last_line) = lines.split_once("-L")?;
    let lines = body.split('\n').map(|line| match line.strip_prefix(' ') {
        Some(own) if imitates_a_head(line) => own,
        _ => line.strip_prefix(CONTEXT).unwrap_or(line),
    });
    Some(ShownPassage {
        path: path.to_owned(),
        first_line: first_line.parse().ok()?,
        last_line: last_line.parse().ok()?,
        text: MemoryText::new(lines.collect::<Vec<_>>().join("\n")),
    })
}
