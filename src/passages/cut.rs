//! Cuts a note into passages: its own words, whole, each with the context that it needs.

use std::ops::Range;

use super::blocks::{self, Block, Kind};

/// Neighbours are joined up to this many characters.
const JOINED: usize = 160;
/// An item, a paragraph or a record stays in one passage up to this length.
const WHOLE: usize = 400;
/// Half a sentence can say the opposite of the whole, so a sentence gets more room.
const LONGEST_SENTENCE: usize = 1_000;
const LONGEST_HEADING: usize = 60;
const LONGEST_LEAD_IN: usize = 160;

pub struct Passage<'a> {
    /// One stretch of the note, with no line left out.
    pub text: &'a str,
    /// Counted from 1, as `memory_get` counts them.
    pub first_line: usize,
    pub last_line: usize,
    /// The headings above it, outermost first.
    pub headings: Vec<String>,
    /// What it depends on that stands elsewhere: a parent item, a table's header, a line that ends
    /// in a colon, or the first line of its record.
    pub lead_ins: Vec<String>,
    /// Passages under the same heading have the same number. It grows through the note.
    pub section: usize,
}

pub fn cut(text: &str) -> Vec<Passage<'_>> {
    let mut cutter = Cutter { text, units: Vec::new(), passages: Vec::new(), counted: (0, 1) };
    let mut headings: Vec<(usize, String)> = Vec::new();
    let blocks = blocks::of(text);
    let (mut start, mut first) = (0, 0);
    for (position, block) in blocks.iter().enumerate() {
        let Kind::Heading(level) = block.kind else { continue };
        cutter.add_blocks(start..block.range.start, &blocks[first..position], &[]);
        cutter.end_section(&headings);
        headings.retain(|heading| heading.0 < level);
        let title = text[block.range.clone()].trim_matches(['#', '=', '-', ' ', '\t', '\n']);
        let is_bare = blocks
            .get(position + 1)
            .is_none_or(|next| matches!(next.kind, Kind::Heading(next) if next <= level));
        // Context would not show such a heading, or not all of it, and it may state a fact.
        if is_bare && level > 1 || length(title) > LONGEST_HEADING {
            cutter.add_prose(block.range.clone(), &[]);
            cutter.end_section(&headings);
        }
        headings.push((level, shortened(title, LONGEST_HEADING)));
        (start, first) = (block.range.end, position + 1);
    }
    cutter.add_blocks(start..text.len(), &blocks[first..], &[]);
    cutter.end_section(&headings);
    cutter.passages
}

/// The smallest part of a note that is shown.
struct Unit {
    range: Range<usize>,
    lead_ins: Vec<Range<usize>>,
    /// Whether it introduces what follows, and so begins a passage.
    opens: bool,
}

struct Cutter<'a> {
    text: &'a str,
    /// Those of the current section.
    units: Vec<Unit>,
    passages: Vec<Passage<'a>>,
    /// An offset and its line, so that lines are counted once.
    counted: (usize, usize),
}

impl Cutter<'_> {
    /// Adds all of `range`, in which `blocks` lie.
    fn add_blocks(&mut self, range: Range<usize>, blocks: &[Block], outer: &[Range<usize>]) {
        let mut end = range.start;
        let mut introduction = None;
        for block in blocks {
            let start = self.line_start(block.range.start).max(end);
            self.add_prose(end..start, outer);
            end = block.range.end.max(start);
            let lead_ins = with(outer, introduction.take());
            match block.kind {
                Kind::Rule => {}
                Kind::List => self.add_blocks(start..end, &block.children, &lead_ins),
                Kind::Item | Kind::Table => self.add_parent(start..end, block, &lead_ins),
                Kind::Code => self.add_parts(start..end, &lead_ins, None),
                Kind::Prose | Kind::Row | Kind::Heading(_) => {
                    let before = self.units.len();
                    self.add_prose(start..end, &lead_ins);
                    if let Some(last) = self.units[before..].last_mut()
                        && introduces(&self.text[last.range.clone()])
                    {
                        last.opens = true;
                        introduction = Some(last.range.clone());
                    }
                }
            }
        }
        self.add_prose(end..range.end.max(end), outer);
    }

    /// An item with its children, or a table's header with its rows.
    fn add_parent(&mut self, range: Range<usize>, block: &Block, outer: &[Range<usize>]) {
        let first_child = block.children.iter().position(|child| child.kind != Kind::Prose);
        let most = if block.kind == Kind::Table { JOINED } else { WHOLE };
        let Some(first_child) = first_child.filter(|_| length(&self.text[range.clone()]) > most)
        else {
            return self.add_prose(range, outer);
        };
        let children = &block.children[first_child..];
        let split = self.line_start(children[0].range.start).clamp(range.start, range.end);
        let before = self.units.len();
        self.add_prose(range.start..split, outer);
        if let Some(parent) = self.units.get_mut(before) {
            parent.opens = true;
        }
        let mut parent = self.trimmed(range.start..split);
        if block.kind == Kind::Table {
            let header = self.text[parent.clone()].lines().next().unwrap_or_default();
            parent.end = parent.start + header.len();
        }
        self.add_blocks(split..range.end, children, &with(outer, Some(parent)));
    }

    /// The later parts of a long text get its opening as context, since that names the subject.
    fn add_prose(&mut self, range: Range<usize>, lead_ins: &[Range<usize>]) {
        let range = self.trimmed(range);
        let opening = breaks(&self.text[range.clone()], 0).next().unwrap_or(range.len());
        self.add_parts(range.clone(), lead_ins, Some(range.start..range.start + opening));
    }

    fn add_parts(
        &mut self,
        range: Range<usize>,
        lead_ins: &[Range<usize>],
        opening: Option<Range<usize>>,
    ) {
        let mut rest = self.trimmed(range);
        let mut repeated = None;
        while !rest.is_empty() {
            let end = rest.start + first_part(&self.text[rest.clone()]);
            let range = self.trimmed(rest.start..end);
            self.units.push(Unit { range, lead_ins: with(lead_ins, repeated), opens: false });
            (rest, repeated) = (self.trimmed(end..rest.end), opening.clone());
        }
    }

    fn line_start(&self, offset: usize) -> usize {
        let before = self.text[..offset].trim_end_matches([' ', '\t']);
        if before.is_empty() || before.ends_with('\n') { before.len() } else { offset }
    }

    fn trimmed(&self, range: Range<usize>) -> Range<usize> {
        let text = self.text[range.clone()].trim_end();
        let end = range.start + text.len();
        let start = end - text.trim_start().len();
        self.line_start(start).clamp(range.start, end)..end
    }

    fn end_section(&mut self, headings: &[(usize, String)]) {
        let mut units = std::mem::take(&mut self.units);
        mark_records(self.text, &mut units);
        // A note's title is the first to go, since it often names only the day's first topic.
        let kept = headings.iter().filter(|heading| heading.0 > 1 || headings.len() <= 3);
        let headings: Vec<_> = kept.map(|heading| heading.1.clone()).collect();
        let section = self.passages.last().map_or(0, |last| last.section + 1);
        for Unit { range, lead_ins, .. } in joined(self.text, units) {
            let text = &self.text[range.clone()];
            if !text.contains(char::is_alphanumeric) {
                continue;
            }
            let first_line = self.line_at(range.start);
            let lead_in = |range: &Range<usize>| {
                shortened(without_marker(&self.text[range.clone()]), LONGEST_LEAD_IN)
            };
            self.passages.push(Passage {
                text,
                first_line,
                last_line: first_line + text.matches('\n').count(),
                headings: headings.clone(),
                lead_ins: lead_ins[lead_ins.len().saturating_sub(3)..]
                    .iter()
                    .map(lead_in)
                    .collect(),
                section,
            });
        }
    }

    fn line_at(&mut self, offset: usize) -> usize {
        let (counted, line) = self.counted;
        self.counted = (offset, line + self.text[counted..offset].matches('\n').count());
        self.counted.1
    }
}

/// In a run of `**Label**:` lines the first names the subject of the rest, and of the paragraphs
/// that follow them. A label that comes again begins the next record.
fn mark_records(text: &str, units: &mut [Unit]) {
    let mut record: Option<(&str, Range<usize>, usize)> = None;
    for unit in units {
        let own = &text[unit.range.clone()];
        let is_item = without_marker(own).len() < own.trim_start().len();
        match (label(own), &record) {
            (Some((label, true)), _) if record.as_ref().is_none_or(|record| record.0 == label) => {
                let line = own.lines().next().unwrap_or_default();
                let first = unit.range.start..unit.range.start + line.len();
                (record, unit.opens) = (Some((label, first, unit.lead_ins.len())), true);
            }
            (None, Some((.., depth))) if is_item && unit.lead_ins.len() <= *depth => record = None,
            (_, Some((_, first, _))) => {
                let place = unit.lead_ins.partition_point(|other| other.start < first.start);
                if unit.lead_ins.get(place).is_none_or(|other| other.start != first.start) {
                    unit.lead_ins.insert(place, first.clone());
                }
                unit.opens = false;
            }
            (_, None) => {}
        }
    }
}

/// Joins neighbours, as long as each one's lead-ins stay in the passage or in its context.
fn joined(text: &str, units: Vec<Unit>) -> Vec<Unit> {
    let mut passages: Vec<Unit> = Vec::new();
    for unit in units {
        if let Some(last) = passages.last_mut()
            && let Some(inner) = unit.lead_ins.strip_prefix(&last.lead_ins[..])
            && inner.iter().all(|lead_in| lead_in.start >= last.range.start)
            && (!unit.opens || !inner.is_empty())
            && let most = if inner.is_empty() { JOINED } else { WHOLE }
            && length(&text[last.range.start..unit.range.end]) <= most
        {
            last.range.end = unit.range.end;
        } else {
            passages.push(unit);
        }
    }
    // A short list with its lead-in need not stand alone.
    passages.dedup_by(|next, last| {
        let fits = next.lead_ins == last.lead_ins
            && length(&text[last.range.start..next.range.end]) <= JOINED;
        if fits {
            last.range.end = next.range.end;
        }
        fits
    });
    passages
}

/// How many bytes of `text` make its first part: whole sentences if possible, else whole lines.
fn first_part(text: &str) -> usize {
    let offset = |most| text.char_indices().nth(most).map(|(offset, _)| offset);
    let Some(whole) = offset(WHOLE) else { return text.len() };
    let longest = offset(LONGEST_SENTENCE);
    let reach = &text[..longest.unwrap_or(text.len())];
    (breaks(reach, 0).take_while(|&end| end <= whole).last())
        .or_else(|| breaks(reach, whole).next())
        .or_else(|| text[..whole].rfind('\n').filter(|&end| end > whole / 2 && longest.is_some()))
        .or_else(|| longest.is_none().then_some(text.len()))
        .or_else(|| reach.rfind(char::is_whitespace).filter(|&end| end > whole))
        .unwrap_or(reach.len())
}

/// The offsets after `from` at which a sentence ends, or a line that is not wrapped.
fn breaks(text: &str, from: usize) -> impl Iterator<Item = usize> {
    text[from..].char_indices().filter_map(move |(offset, c)| {
        let end = from + offset + c.len_utf8();
        let (before, after) = text.split_at(end);
        let is_break = match c {
            '。' | '！' | '？' => !after.starts_with(['」', '”', '）']),
            '.' | '!' | '?' => {
                // "1.", "Dr." and "e.g." end no sentence.
                let word = || before.chars().rev().take_while(|c| !c.is_whitespace()).take(5);
                after.starts_with(char::is_whitespace)
                    && word().count() > 4
                    && !after.trim_start().starts_with(char::is_lowercase)
            }
            '\n' => after.starts_with(['\n', '*', '-', '|', '>']) && !before.ends_with("\n\n"),
            _ => false,
        };
        is_break.then_some(end)
    })
}

/// The `Label` of a line such as `- **Label**: value` or `**Label:** value`, and whether the
/// line has a value.
fn label(text: &str) -> Option<(&str, bool)> {
    let (label, rest) = without_marker(text).strip_prefix("**")?.split_once("**")?;
    let is_label = label.ends_with([':', '：']) || rest.starts_with([':', '：']);
    let has_value = rest.lines().next().is_some_and(|value| value.contains(char::is_alphanumeric));
    is_label.then_some((label, has_value))
}

/// A line that ends in a colon, or is all in bold, is about the block that follows.
fn introduces(text: &str) -> bool {
    let bold = text.strip_prefix("**").and_then(|rest| rest.strip_suffix("**"));
    text.trim_end_matches('*').ends_with([':', '：']) || bold.is_some_and(|it| !it.contains("**"))
}

fn without_marker(text: &str) -> &str {
    let text = text.trim_start();
    let number = text.trim_start_matches(|c: char| c.is_ascii_digit());
    let markers: &[_] = if number.len() < text.len() { &[". ", ") "] } else { &["- ", "* ", "+ "] };
    markers.iter().find_map(|marker| number.strip_prefix(marker)).unwrap_or(text)
}

fn with(lead_ins: &[Range<usize>], last: Option<Range<usize>>) -> Vec<Range<usize>> {
    lead_ins.iter().cloned().chain(last.filter(|last| !last.is_empty())).collect()
}

fn length(text: &str) -> usize {
    text.chars().count()
}

/// On one line. The middle of a long text goes, since its end often says what the rest is about.
fn shortened(text: &str, most: usize) -> String {
    let line = text.split_whitespace().collect::<Vec<_>>().join(" ");
    if length(&line) <= most {
        return line;
    }
    let offset = |count| line.char_indices().nth(count).map_or(0, |(offset, _)| offset);
    let (head, tail) = (&line[..offset(most * 2 / 3)], &line[offset(length(&line) - most / 3)..]);
    let head = head.rsplit_once(' ').map_or(head, |split| split.0);
    let tail = tail.split_once(' ').map_or(tail, |split| split.1);
    format!("{head} … {tail}")
}

#[cfg(test)]
#[path = "cut_tests.rs"]
mod tests;
