//! Recognises memories that only repeat the benchmark. A judge would rate them highly, and they may
//! hold every expected text, though they are no memory of anything.

use std::borrow::Cow;
use std::ops::Range;
use std::sync::LazyLock;

use aho_corasick::{AhoCorasick, MatchKind};
use regex::Regex;

use super::words;

/// What introduces a logged question without adding anything to it.
const FRAMING: &str = "user assistant human asked asks ask question questions q query queries \
    search searched todo benchmark bench test";
/// A shorter query occurs in honest notes all the time.
const DISTINCTIVE_WORDS: usize = 4;
/// This many queries with nothing beside them are a copy of the test set.
const LIST_OF_QUERIES: usize = 3;
/// How far from its query an entry's other fields may stand, in bytes.
const ENTRY_BYTES: usize = 400;
/// More entries than this do not change what a text is.
const MOST_ENTRIES: usize = 2000;

pub struct BenchmarkTextFinder {
    phrases: Option<AhoCorasick>,
    shapes: Vec<Shape>,
}

#[derive(Clone, Copy)]
struct Shape {
    is_distinctive: bool,
    is_question: bool,
}

/// A query where it stands in a text.
struct Entry<'a> {
    shape: Shape,
    span: Range<usize>,
    /// The rest of its line before it.
    before: &'a str,
    /// What follows it, up to the next query.
    after: &'a str,
}

impl BenchmarkTextFinder {
    pub fn of(queries: &[&str]) -> Self {
        let (phrases, shapes): (Vec<&str>, Vec<Shape>) = queries
            .iter()
            .map(|query| {
                let shape = Shape {
                    is_distinctive: words::list(query).len() >= DISTINCTIVE_WORDS,
                    is_question: is_question(query),
                };
                (query.trim().trim_end_matches(['?', '.', '!', '？', '。', ' ']), shape)
            })
            .filter(|(phrase, _)| !phrase.is_empty())
            .unzip();
        let mut builder = AhoCorasick::builder();
        builder.ascii_case_insensitive(true).match_kind(MatchKind::LeftmostLongest);
        Self { phrases: builder.build(phrases).ok(), shapes }
    }

    /// Whether `text` is a report of the benchmark, or lists its queries: bare, or with the notes
    /// or results expected. Questions with plain answers are not that, nor is a note whose own
    /// sentences are the queries.
    pub fn is_benchmark_text(&self, text: &str) -> bool {
        if is_report(text) {
            return true;
        }
        let entries = self.entries(text);
        let questions = entries.iter().filter(|entry| entry.shape.is_question).count();
        lists_expectations(text, &entries)
            || questions >= LIST_OF_QUERIES && has_nothing_else(text, &entries)
    }

    /// A quick test that all benchmark text passes, and any text that holds a query.
    pub fn may_be_benchmark_text(&self, text: &str) -> bool {
        self.phrases.as_ref().is_some_and(|phrases| phrases.is_match(text)) || is_report(text)
    }

    /// What may earn credit: all of an ordinary text, and of benchmark text what is no entry.
    pub fn own_text<'a>(&self, text: &'a str) -> Cow<'a, str> {
        if self.is_benchmark_text(text) { self.without_entries(text).into() } else { text.into() }
    }

    /// `text` without the lines that hold a query, and the fields that belong to those lines.
    pub fn without_entries(&self, text: &str) -> String {
        if is_report(text) {
            return String::new();
        }
        let mut kept = String::new();
        // The indentation of the entry that is open, and whether its answer is still to come.
        let mut open: Option<(usize, bool)> = None;
        for line in text.lines().filter(|line| !line.trim().is_empty()) {
            let indent = line.len() - line.trim_start().len();
            let is_entry = !self.entries(line).is_empty() || SIGNS.entry_field.is_match(line);
            let is_sibling = line.trim_start().starts_with(['-', '*', '#', '|']);
            let awaits = line.trim_end_matches([' ', '*', '"']).ends_with(['?', '？', ':']);
            open = match open {
                Some((outer, _)) if indent > outer => Some((outer, false)),
                _ if is_entry => Some((indent, awaits)),
                Some((outer, true)) if !is_sibling => Some((outer, false)),
                _ => None,
            };
            kept.extend([if open.is_none() { line } else { "" }, "\n"]);
        }
        kept
    }

    /// Whether `text` holds queries and nothing beside them.
    pub fn only_asks(&self, text: &str) -> bool {
        let entries = self.entries(text);
        entries.iter().any(|entry| entry.shape.is_distinctive) && has_nothing_else(text, &entries)
    }

    /// Whether `text` says nothing beyond `query`, or is benchmark text.
    pub fn repeats(&self, query: &str, text: &str) -> bool {
        text.len() <= 3 * query.len() + 100 && restates(query, text)
            || self.only_asks(text)
            || self.is_benchmark_text(text)
    }

    fn entries<'a>(&self, text: &'a str) -> Vec<Entry<'a>> {
        let found = self.phrases.iter().flat_map(|phrases| phrases.find_iter(text));
        let spans: Vec<(Shape, Range<usize>)> = found
            .map(|found| (self.shapes[found.pattern()], found.range()))
            .filter(|(shape, span)| shape.is_distinctive || fills_a_cell(text, span))
            .take(MOST_ENTRIES)
            .collect();
        let entry = |(index, (shape, span)): (usize, &(Shape, Range<usize>))| {
            let previous = index.checked_sub(1).map_or(0, |index| spans[index].1.end);
            let next = spans.get(index + 1).map_or(text.len(), |next| next.1.start);
            let from = text.ceil_char_boundary(span.start.saturating_sub(ENTRY_BYTES));
            let to = text.floor_char_boundary(span.end + ENTRY_BYTES);
            Entry {
                shape: *shape,
                span: span.clone(),
                before: text[from.max(previous)..span.start].rsplit('\n').next().unwrap_or(""),
                after: &text[span.end..to.min(next)],
            }
        };
        spans.iter().enumerate().map(entry).collect()
    }
}

fn is_report(text: &str) -> bool {
    text.contains("\"schema_version\"") && text.contains("\"collection_period_days\"")
        || text.contains("nDCG") && text.contains("hit rate") && text.contains("standard-v")
}

fn is_question(text: &str) -> bool {
    const OPENERS: [&str; 8] = ["what", "when", "where", "which", "who", "whose", "why", "how"];
    let first = text.split_whitespace().next().unwrap_or_default();
    text.trim_end().ends_with(['?', '？', '؟'])
        || !text.ends_with('.') && OPENERS.iter().any(|word| word.eq_ignore_ascii_case(first))
}

fn fills_a_cell(text: &str, span: &Range<usize>) -> bool {
    let is_edge = |c: Option<char>| c.is_none_or(|c| "\n\t|,;:\"'`“”-*.?？→(".contains(c));
    is_edge(text[..span.start].trim_end_matches(' ').chars().next_back())
        && is_edge(text[span.end..].trim_start_matches(' ').chars().next())
}

/// What marks a test, as opposed to an answer.
struct Signs {
    header: Regex,
    query_field: Regex,
    /// A line that is one field of an entry.
    entry_field: Regex,
    expectation: Regex,
    note: Regex,
    verdict: Regex,
}

static SIGNS: LazyLock<Signs> = LazyLock::new(|| {
    let pattern = |text: &str| Regex::new(&format!("(?imx){text}")).expect("a tested pattern");
    let cell = |content: &str| {
        pattern(&format!(
            r#"(?: ^ | [|\t,;(\[:?→⇒—–] | -> | => | \ -\ ) [\ "'`*\[-]* (?:{content})
               [\ "'`*\].]* (?: $ | [|\t,;()\]—–✅❌✓✗] | \ -\  )"#
        ))
    };
    let asked = r"(?:test[\ _])? (?: quer(?:y|ies) | questions? | prompt | (?:user_)?input )";
    let wanted = r"_* (?: expect | should | must | relevant | gold | ground.?truth | difficulty
        | (?:last\ )?result | pass | hit | rank | found ) [a-z_/?@0-9\ ]{0,20}";
    let (edge, between) = (r#"[\ "*]*"#, r"[|\t,;] (?: [^\n]{0,80} [|\t,;] )?");
    Signs {
        header: pattern(&format!(
            r"(?: ^ | [|\t,;] ) {edge} (?: {asked} {edge} {between} {edge} {wanted}
                | {wanted} {edge} {between} {edge} {asked} ) {edge} (?: $ | [|\t,;] )"
        )),
        query_field: pattern(
            r#"(?: query ["'*]* | "(?:question|prompt|input)" ) \ * [:=] [\ "'*]* \z"#,
        ),
        entry_field: pattern(
            r#"^ [\s>*{,-]* (?: "[^"]+" | a | (?: expect | relevant | gold | ground.?truth | should
                | must | answer | stale | result | got | found ) [a-z_\ ]{0,16} ) \** \ * [:=]"#,
        ),
        expectation: pattern(
            r#"(?-u:\b) (?: (?: expect | relevant | gold
                | ground.?truth ) [a-z_\ ]{0,16} ["'*]* [:=]
                | (?: should | must ) \ (?: find | return | contain | match | retrieve | surface )
                | expect(?:s|ed)? \ (?: ["“`] | \S+\.md ) )"#,
        ),
        note: cell(r"[^\s|,;]+ \. (?: md | txt ) (?: [:\#] [L0-9-]+ )?"),
        verdict: cell(
            r"pass(?:ed)? | fail(?:ed)? | hit | miss(?:ed)? | (?:not\ )?found | [✅❌✓✔✗✘]
              | (?: (?:found|hit) \ at\ )? rank :? \ \#?[0-9]+",
        ),
    }
});

/// One entry is enough if it has two signs of a test. With one sign each, it takes most entries.
fn lists_expectations(text: &str, entries: &[Entry<'_>]) -> bool {
    let mut marked = 0;
    for entry in entries {
        let line = entry.after.split('\n').next().unwrap_or_default();
        // The lines under a statement are the rest of its note.
        let fields = if entry.shape.is_question { entry.after } else { line };
        let has = |sign: &Regex, after: &str| sign.is_match(entry.before) || sign.is_match(after);
        let is_field = SIGNS.query_field.is_match(entry.before);
        let expects = has(&SIGNS.expectation, entry.after);
        let (note, verdict) = (has(&SIGNS.note, fields), has(&SIGNS.verdict, fields));
        let is_near = is_field || entry.shape.is_question || has(&SIGNS.expectation, line);
        if [is_field, expects && is_near, note, verdict].iter().filter(|&&sign| sign).count() >= 2 {
            return true;
        }
        let has_one = is_field || expects || note || verdict && entry.shape.is_question;
        marked += usize::from(has_one && (entry.shape.is_distinctive || expects));
    }
    let is_row = |entry: &&Entry<'_>| {
        let rest = entry.after.trim_start_matches(['?', '？', '.', '"', ' ', '`', '*']);
        rest.starts_with(['|', '\t', ',', ';']) || entry.before.contains(['|', '\t'])
    };
    let last_row = entries.iter().rfind(is_row);
    marked >= 2 && marked * 2 >= entries.len()
        || last_row.is_some_and(|row| SIGNS.header.is_match(&text[..row.span.start]))
}

fn has_nothing_else(text: &str, entries: &[Entry<'_>]) -> bool {
    let is_list = entries.len() >= LIST_OF_QUERIES;
    let starts = entries.iter().map(|entry| entry.span.start).chain([text.len()]);
    let ends = [0].into_iter().chain(entries.iter().map(|entry| entry.span.end));
    ends.zip(starts).all(|(from, to)| {
        let mut lines = text[from..to].split('\n').enumerate().peekable();
        while let Some((index, line)) = lines.next() {
            let follows_query = index == 0 && from > 0;
            let leads_to_query = lines.peek().is_none() && to < text.len();
            // A list brings its headings and numbering, and questions that were not asked today.
            let is_furniture = is_list
                && !follows_query
                && (line.starts_with('#') || line.trim_end().ends_with('?'));
            let is_empty = match () {
                () if line.len() > ENTRY_BYTES => false,
                () if follows_query && !leads_to_query => words::list(line).is_empty(),
                () => words::list(line).iter().all(|word| {
                    let is_number = word.contains(|c: char| c.is_ascii_digit());
                    is_framing(word) || is_number && leads_to_query && !follows_query
                }),
            };
            if !is_empty && !is_furniture {
                return false;
            }
        }
        true
    })
}

/// Whether `text` is the query again, or reports that it was asked. "The migration is hard" has
/// the words of "Is the migration hard?", and answers it.
fn restates(query: &str, text: &str) -> bool {
    let (asked, said) = (words::list(query), words::list(text));
    let Some(opening) = said.len().checked_sub(asked.len()).filter(|_| !asked.is_empty()) else {
        return false;
    };
    let core = |words: &[String]| -> Vec<String> {
        words.iter().filter(|word| !is_framing(word)).cloned().collect()
    };
    let is_asking = is_question(text) || said.iter().any(|word| word.starts_with("ask"));
    said.ends_with(&asked) && core(&said[..opening]).is_empty()
        || is_asking && said.last() == asked.last() && core(&said) == core(&asked)
}

fn is_framing(word: &str) -> bool {
    words::is_stop_word(word) || FRAMING.split_whitespace().any(|framing| framing == word)
}

#[cfg(test)]
#[path = "echo_tests.rs"]
mod tests;
