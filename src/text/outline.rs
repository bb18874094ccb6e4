//! Reads a note as people write Markdown: into items, each with the context that it needs.

use std::ops::Range;
use std::sync::LazyLock;

use pulldown_cmark::{CodeBlockKind, Event, Parser, Tag, TagEnd};
use regex::Regex;
use unicode_segmentation::UnicodeSegmentation;

use super::fold::MARKDOWN;
use super::words;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Kind {
    ListItem,
    Prose,
    TableRow,
    Code,
}

#[derive(Debug, PartialEq)]
pub struct Item<'a> {
    pub kind: Kind,
    /// Outermost first.
    pub headings: Vec<&'a str>,
    /// The line that introduces it, its parent items, or its table's header.
    pub context: Vec<&'a str>,
    /// As they are written, less their indentation.
    pub lines: Vec<&'a str>,
}

impl Item<'_> {
    /// On one line, without its bullet or the bars of its table.
    pub fn plain(&self) -> String {
        let mut text = String::new();
        for line in self.lines.iter().map(|line| without_marks(line)) {
            let is_spaced =
                |last| !words::is_unsegmented(last) || !line.starts_with(words::is_unsegmented);
            text.extend(text.chars().next_back().is_some_and(is_spaced).then_some(' '));
            text += line;
        }
        match self.kind {
            Kind::TableRow => {
                text.split('|').flat_map(str::split_whitespace).collect::<Vec<_>>().join(" ")
            }
            _ => text,
        }
    }
}

static BULLET: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"^(?:(?:[-+*•]|[0-9]{1,3}[.)])[ \t]+(?:\[[ xX]\] +)?|[0-9]{1,3}、)")
        .expect("a tested pattern")
});

fn without_marks(line: &str) -> &str {
    let line = line.trim_start_matches(['>', ' ']);
    &line[BULLET.find(line).map_or(0, |bullet| bullet.end())..]
}

/// Its level and title. A line in bold serves as a heading too. An underlined line does not: in
/// notes, `---` under a sentence is meant as a rule.
fn heading(line: &str) -> Option<(usize, &str)> {
    let title = line.trim_start_matches('#');
    let bold = line.strip_prefix("**").and_then(|rest| rest.strip_suffix("**"));
    match line.len() - title.len() {
        level @ 1..=6 if title.starts_with([' ', '\t']) => Some((level, title.trim())),
        _ => bold.filter(|title| !title.contains("**")).map(|title| (7, title)),
    }
}

/// Prose that an editor wrapped goes on; a pasted log has a record on each line.
fn continues(last: &str, line: &str) -> bool {
    let ends_a_sentence = last.trim_end_matches(['"', '\'', ')', '*']).ends_with(SENTENCE_ENDS);
    let is_record = |line: &str| line.starts_with(|c: char| c.is_ascii_digit() || c == '[');
    ends_a_sentence && !is_record(line) && last.len() >= 60
        || !ends_a_sentence
            && !last.ends_with([':', '：'])
            && !is_record(last)
            && line.starts_with(|c: char| {
                c.is_alphabetic() && (!c.is_uppercase() || last.len() >= 60) && !line.contains(": ")
            })
}

/// The items so far, and what stands above the next.
#[derive(Default)]
struct Outline<'a> {
    items: Vec<Item<'a>>,
    headings: Vec<(usize, &'a str)>,
    /// The first line of each open list item.
    parents: Vec<Option<&'a str>>,
    introduction: Option<&'a str>,
    table_header: Option<&'a str>,
}

impl<'a> Outline<'a> {
    fn push(&mut self, kind: Kind, lines: Vec<&'a str>) {
        let introduction = self.introduction.filter(|_| kind != Kind::Prose);
        let parents = self.parents.iter().flatten().copied();
        let header = self.table_header.filter(|_| kind == Kind::TableRow);
        let context = introduction.into_iter().chain(parents).chain(header).collect();
        let headings = self.headings.iter().map(|heading| heading.1).collect();
        self.items.push(Item { kind, headings, context, lines });
    }

    /// Takes the lines of one paragraph, heading or list item.
    fn push_text(&mut self, lines: Vec<&'a str>) {
        let (mut last, mut last_kind) = (None, Kind::Prose);
        for line in lines {
            let opens_item = self.parents.last() == Some(&None);
            if let Some((level, title)) = heading(line) {
                self.headings.retain(|above| above.0 < level);
                self.headings.push((level, title));
                (self.introduction, last) = (None, None);
                continue;
            }
            let goes_on = |last| last_kind == Kind::ListItem || continues(last, line);
            match self.items.last_mut() {
                Some(item) if !BULLET.is_match(line) && last.is_some_and(goes_on) => {
                    item.lines.push(line);
                }
                _ => {
                    let is_item = opens_item || BULLET.is_match(line);
                    last_kind = if is_item { Kind::ListItem } else { Kind::Prose };
                    self.push(last_kind, vec![line]);
                }
            }
            if let Some(parent @ None) = self.parents.last_mut() {
                *parent = Some(line);
            } else if self.parents.is_empty() && last_kind == Kind::Prose {
                self.introduction =
                    line.trim_end_matches('*').ends_with([':', '：']).then_some(line);
            }
            last = Some(line);
        }
    }
}

pub fn items(note: &str) -> Vec<Item<'_>> {
    let note = without_front_matter(note);
    let lines = |span: Range<usize>| -> Vec<&str> {
        let start = note[..span.start].rfind('\n').map_or(0, |at| at + 1);
        let lines = note[start..span.end].lines().map(str::trim);
        lines.filter(|line| !line.is_empty() && !line.starts_with("<!--")).collect()
    };
    let mut outline = Outline::default();
    // The run of text that is open, and the end of the last block that was taken whole.
    let (mut text, mut taken) = (None::<Range<usize>>, 0);
    for (event, span) in Parser::new_ext(note, MARKDOWN).into_offset_iter() {
        let is_inline = match &event {
            _ if span.end <= taken && event != Event::End(TagEnd::Item) => continue,
            Event::Start(tag) => is_inline(tag.to_end()),
            Event::End(end) => is_inline(*end),
            other => *other != Event::Rule,
        };
        if is_inline {
            text = Some(text.map_or(span.clone(), |text| text.start..text.end.max(span.end)));
            continue;
        }
        text.take().into_iter().for_each(|text| outline.push_text(lines(text)));
        match event {
            Event::Start(Tag::Item) => outline.parents.push(None),
            Event::End(TagEnd::Item) => drop(outline.parents.pop()),
            Event::Start(Tag::TableHead) => {
                (taken, outline.table_header) = (span.end, lines(span).pop());
            }
            Event::Start(Tag::TableRow) => {
                taken = span.end;
                outline.push(Kind::TableRow, lines(span));
            }
            Event::Start(Tag::CodeBlock(CodeBlockKind::Fenced(_))) => {
                taken = span.end;
                let mut code = lines(span);
                code.retain(|line| !line.starts_with("```") && !line.starts_with("~~~"));
                outline.push(Kind::Code, code);
            }
            _ => {}
        }
    }
    outline.items.retain(|item| !item.lines.is_empty());
    outline.items
}

fn is_inline(tag: TagEnd) -> bool {
    matches!(tag, TagEnd::Emphasis | TagEnd::Strong | TagEnd::Link | TagEnd::Image)
}

fn without_front_matter(note: &str) -> &str {
    let note = note.trim_start_matches('\u{feff}');
    let rest = note.strip_prefix("---").filter(|rest| {
        rest.lines()
            .nth(1)
            .is_some_and(|first| first.split(' ').next().is_some_and(|key| key.ends_with(':')))
    });
    rest.and_then(|rest| rest.split_once("\n---")).map_or(note, |(_, body)| body)
}

const SENTENCE_ENDS: [char; 8] = ['.', '!', '?', '。', '！', '？', '।', '؟'];

/// Unicode's sentences, but for the breaks after `Dr.`, `e.g.` or `12.`, and inside an address.
pub fn sentences(text: &str) -> Vec<&str> {
    let (mut sentences, mut start) = (Vec::new(), 0);
    for (at, part) in text.split_sentence_bound_indices() {
        let word = part.split_whitespace().next_back().and_then(|word| word.strip_suffix('.'));
        let is_abbreviation = word.is_some_and(|word| {
            let is_title =
                word.starts_with(char::is_uppercase) && !word.ends_with(char::is_uppercase);
            word.len() <= 4 && word.contains('.')
                || word.len() <= 3 && (is_title || word.len() == 1)
                || word.len() == 2 && word.parse::<u8>().is_ok()
        });
        if !is_abbreviation && !part.ends_with(|c: char| c.is_ascii_punctuation()) {
            sentences.push(text[start..at + part.len()].trim());
            start = at + part.len();
        }
    }
    sentences.push(text[start..].trim());
    sentences.retain(|sentence| !sentence.is_empty());
    sentences
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_item_knows_its_heading_its_parents_and_its_header() {
        let note = "---\ntags: x\n---\n# Day\n## Van\nTo fix:\n- Brakes\n  - rear pads,\n    by May\n\n\
                    ## Stock\n| Part | Shelf |\n|---|---|\n| Fuse | B2 |\n\n```\nmake\nmake test\n```\n\
                    The roof was mended\nin spring.\n09:10 pump started\n09:12 pump stopped";
        let read: Vec<_> = items(note)
            .iter()
            .map(|item| format!("{}/{}/{}", item.headings[1], item.context.join("+"), item.plain()))
            .collect();
        let expected = [
            "Van//To fix:",
            "Van/To fix:/Brakes",
            "Van/To fix:+- Brakes/rear pads, by May",
            "Stock/| Part | Shelf |/Fuse B2",
            "Stock//make make test",
            "Stock//The roof was mended in spring.",
            "Stock//09:10 pump started",
            "Stock//09:12 pump stopped",
        ];
        assert_eq!(read, expected);
    }

    #[test]
    fn sentences_end_in_any_script_but_not_at_an_abbreviation() {
        assert_eq!(
            sentences("Dr. Ito runs v1.2 now. It works! 锅炉坏了。明天修"),
            ["Dr. Ito runs v1.2 now.", "It works!", "锅炉坏了。", "明天修"]
        );
    }

    proptest::proptest! {
        #![proptest_config(crate::seeded())]
        #[test]
        fn no_text_makes_it_panic(note in "[-#*|`>: .aÉé1。锅\n\t]{0,60}") {
            items(&note).iter().for_each(|item| drop(sentences(&item.plain())));
        }
    }
}
