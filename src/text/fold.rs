//! Folds away how a text is written: its Markdown, case, Unicode form and spacing.

use std::borrow::Cow;
use std::sync::LazyLock;

use pulldown_cmark::{Event, Options, Parser, Tag, TagEnd};
use regex::{Captures, Regex};
use unicode_normalization::UnicodeNormalization;

use super::{format, words};

pub const MARKDOWN: Options =
    Options::ENABLE_TABLES.union(Options::ENABLE_TASKLISTS).union(Options::ENABLE_WIKILINKS);

/// What a reader of the rendered Markdown sees, folded.
pub fn fold(markdown: &str) -> String {
    let mut visible = String::with_capacity(markdown.len());
    push_visible(&without_html_tags(markdown), true, &mut visible);
    fold_as_written(&visible)
}

/// Only HTML's own tags go: `Vec<String>` and `<token>` are text.
fn without_html_tags(markdown: &str) -> Cow<'_, str> {
    static TAG: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(
            r"(?ix) </? (?: (a|abbr|b|code|del|em|font|i|ins|kbd|mark|s|small|span|strong|sub|sup|u)
                | blockquote|br|center|dd|details|div|dl|dt|h[1-6]|hr|img|li|ol|p|pre|summary
                | table|tbody|td|th|thead|tr|ul ) (?: \s [^<>]* = [^<>]* )? \s* /? >",
        )
        .expect("a tested pattern")
    });
    TAG.replace_all(markdown, |tag: &Captures<'_>| if tag.get(1).is_some() { "" } else { " " })
}

/// A snippet may start inside a fence or an indented list, and a prompt wraps notes in tags. So
/// with `reads_raw_blocks`, the lines of code and HTML blocks are read as Markdown too.
fn push_visible(markdown: &str, reads_raw_blocks: bool, visible: &mut String) {
    let mut is_raw = false;
    for (event, range) in Parser::new_ext(markdown, MARKDOWN).into_offset_iter() {
        let source = &markdown[range];
        match event {
            Event::Start(Tag::CodeBlock(_) | Tag::HtmlBlock) => {
                is_raw = reads_raw_blocks;
                visible.push(' ');
            }
            Event::End(TagEnd::CodeBlock | TagEnd::HtmlBlock) => is_raw = false,
            Event::Text(text) | Event::Html(text) if is_raw => {
                text.lines().for_each(|line| push_visible(line.trim_start(), false, visible));
            }
            Event::InlineHtml(html) | Event::Html(html) if html.starts_with("<!--") => {}
            Event::Text(text) | Event::Code(text) | Event::Html(text) | Event::InlineHtml(text) => {
                visible.push_str(&text);
            }
            // To the parser `2*3 by 4*5` holds an emphasis, so `is_sign` decides about stars.
            Event::Start(Tag::Emphasis) | Event::End(TagEnd::Emphasis) => {
                visible.extend(source.starts_with('*').then_some('*'));
            }
            // `12. März` at the start of a line is a list item to the parser.
            Event::Start(Tag::Item) => {
                let marker = source.split_whitespace().next().unwrap_or_default();
                let is_number = marker.starts_with(|c: char| c.is_ascii_digit());
                visible.extend([" ", if is_number { marker } else { "" }, " "]);
            }
            Event::Start(Tag::Strong | Tag::Link { .. } | Tag::Image { .. })
            | Event::End(TagEnd::Strong | TagEnd::Link | TagEnd::Image) => {}
            _ => visible.push(' '),
        }
    }
}

/// `text` with one case, one Unicode form and single spaces, and without marks of emphasis.
pub fn fold_as_written(text: &str) -> String {
    let text = if text.is_ascii() { text.to_ascii_lowercase() } else { plain_letters(text) };
    let mut folded = String::with_capacity(text.len());
    let (mut rest, mut before, mut is_apart) = (text.as_str(), ' ', false);
    while let Some(c) = rest.chars().next() {
        let is_mark = matches!(c, '*' | '_' | '~' | '=' | '`' | '\\' | '[' | ']');
        let length =
            if is_mark { rest.len() - rest.trim_start_matches(c).len() } else { c.len_utf8() };
        let run;
        (run, rest) = rest.split_at(length);
        let is_kept = match is_mark {
            true => is_sign(run, before, rest.chars().next().unwrap_or(' ')),
            false => !format::is_invisible(c),
        };
        if c.is_whitespace() || c == '|' || c == '•' {
            is_apart = true;
        } else if is_kept {
            // A line break inside Chinese or Thai text is no space.
            let is_spaced = |last| !words::is_unsegmented(last) && !words::is_unsegmented(c);
            if std::mem::take(&mut is_apart) && folded.chars().next_back().is_some_and(is_spaced) {
                folded.push(' ');
            }
            folded.push_str(run);
        }
        before = c;
    }
    folded
}

fn plain_letters(text: &str) -> String {
    let mut plain = String::with_capacity(text.len());
    for c in text.nfkc().flat_map(char::to_lowercase) {
        match c {
            '‘' | '’' => plain.push('\''),
            '“' | '”' => plain.push('"'),
            '\u{2010}'..='\u{2014}' | '−' => plain.push('-'),
            'ς' => plain.push('σ'),
            'ß' => plain.push_str("ss"),
            // Turkish pairs İ with i and I with ı.
            'ı' => plain.push('i'),
            '\u{307}' if plain.ends_with('i') => {}
            '\u{fe0e}' | '\u{fe0f}' => {}
            c => plain.push(c),
        }
    }
    plain
}

/// Whether a run of one mark means something where it stands, as in `2*3`, `~5` or `a == b`. The
/// parser cannot say, since a snippet may hold only one end of an emphasis.
fn is_sign(run: &str, before: char, after: char) -> bool {
    let is_inside = words::is_word_part(before) && words::is_word_part(after);
    let stands_alone = before.is_whitespace() && after.is_whitespace();
    match run {
        "*" | "==" => is_inside || stands_alone,
        "**" => before.is_ascii_digit() && after.is_ascii_digit(),
        "~" => true,
        _ if run.starts_with('=') => true,
        _ if run.starts_with('\\') => after.is_alphanumeric(),
        _ => is_inside && run.starts_with(['_', '[', ']']),
    }
}
