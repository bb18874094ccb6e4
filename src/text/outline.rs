//! Reads a note as people write Markdown: into items, each with the context that it needs.

use std::sync::LazyLock;

use regex::Regex;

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

fn heading(line: &str) -> Option<(usize, &str)> {
    let title = line.trim_start_matches('#');
    let level = line.len() - title.len();
    let is_bold_line =
        line.len() > 4 && line.starts_with("**") && line[2..].find("**") == Some(line.len() - 4);
    match level {
        1..=6 if title.is_empty() || title.starts_with([' ', '\t']) => Some((level, title.trim())),
        _ => is_bold_line.then(|| (7, line.trim_matches('*'))),
    }
}

fn is_rule(line: &str) -> bool {
    line.len() >= 3 && line.chars().all(|c| "-=*_:| ".contains(c))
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

pub fn items(note: &str) -> Vec<Item<'_>> {
    let mut items: Vec<Item<'_>> = Vec::new();
    let mut headings: Vec<(usize, &str)> = Vec::new();
    // Each open list item with its indentation.
    let mut parents: Vec<(usize, &str)> = Vec::new();
    let (mut introduction, mut header, mut fence) = (None, None, None);
    let mut is_open = false;
    let mut lines = without_front_matter(note).lines().peekable();
    while let Some(raw) = lines.next() {
        let line = raw.trim();
        let indent = raw[..raw.len() - raw.trim_start().len()].replace('\t', "    ").len();
        let mark = ["```", "~~~"].into_iter().find(|mark| {
            line.starts_with(mark) && !line[3..].trim_start_matches(['`', '~']).contains(mark)
        });
        let was_open = std::mem::take(&mut is_open);
        let last = items.last_mut().filter(|_| was_open);
        let mut context: Vec<&str> = introduction.into_iter().collect();
        let kind = if mark.is_some() && (fence.is_none() || fence == mark) {
            fence = mark.filter(|_| fence.is_none());
            continue;
        } else if line.is_empty() {
            header = None;
            continue;
        } else if fence.is_some() {
            context.extend(parents.iter().map(|parent| parent.1));
            Kind::Code
        } else if let Some((level, title)) = heading(line) {
            headings.retain(|above| above.0 < level);
            headings.push((level, title));
            (introduction, header, parents) = (None, None, Vec::new());
            continue;
        } else if is_rule(line) || line.starts_with("<!--") && line.ends_with("-->") {
            continue;
        } else if line.contains('|')
            && lines.peek().is_some_and(|next| next.contains('|') && is_rule(next.trim()))
        {
            header = Some(line);
            continue;
        } else if line.starts_with('|') || header.is_some() && line.contains('|') {
            context.extend(header);
            Kind::TableRow
        } else if BULLET.is_match(line) {
            parents.retain(|parent| parent.0 < indent);
            context.extend(parents.iter().map(|parent| parent.1));
            parents.push((indent, line));
            Kind::ListItem
        } else if let Some(last) = last.filter(|last| match last.kind {
            Kind::ListItem => indent > 0 || line.starts_with(char::is_lowercase),
            Kind::Prose => continues(last.lines[last.lines.len() - 1], line),
            _ => false,
        }) {
            last.lines.push(line);
            introduction = if last.kind == Kind::Prose { introducing(line) } else { introduction };
            is_open = true;
            continue;
        } else {
            parents.retain(|parent| parent.0 < indent);
            context = parents.iter().map(|parent| parent.1).collect();
            introduction = introducing(line);
            Kind::Prose
        };
        is_open = true;
        match items.last_mut() {
            Some(block) if kind == Kind::Code && block.kind == kind && was_open => {
                block.lines.push(line)
            }
            _ => items.push(Item {
                kind,
                headings: headings.iter().map(|heading| heading.1).collect(),
                context,
                lines: vec![line],
            }),
        }
    }
    items
}

fn introducing(line: &str) -> Option<&str> {
    line.trim_end_matches('*').ends_with([':', '：']).then_some(line)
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

/// A full stop after a short word, as in `Dr. Okafor` or `e.g.`, ends no sentence.
pub fn sentences(text: &str) -> Vec<&str> {
    let (mut sentences, mut start) = (Vec::new(), 0);
    for (at, mark) in text.match_indices(SENTENCE_ENDS) {
        let end = at + mark.len();
        let word = text[..at].rsplit(' ').next().unwrap_or_default();
        let is_abbreviation = mark == "."
            && (word.contains('.') && word.len() <= 4
                || word.len() <= 3
                    && word.starts_with(char::is_uppercase)
                    && word.chars().skip(1).all(char::is_lowercase));
        let opens_another =
            text[end..].strip_prefix(' ').is_some_and(|rest| !rest.starts_with(char::is_lowercase));
        if !mark.is_ascii() || opens_another && !is_abbreviation {
            sentences.push(text[start..end].trim());
            start = end;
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
