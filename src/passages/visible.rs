//! The part of a note that may be shown. Every line keeps its number.

use std::sync::LazyLock;

use regex::{Captures, Regex};

/// The most characters in one of OpenClaw's chunks.
const CHUNK: usize = 1_600;

fn pattern(text: &str) -> Regex {
    Regex::new(text).expect("a tested pattern")
}

pub fn text_of(path: &str, bytes: &[u8]) -> String {
    let mut text = String::from_utf8_lossy(bytes.strip_prefix(b"\xef\xbb\xbf").unwrap_or(bytes))
        .replace("\r\n", "\n");
    let is_junk = |c: char| c.is_control() && !matches!(c, '\n' | '\t' | '\r');
    if text.contains(is_junk) {
        text = text.replace(is_junk, "\u{fffd}");
    }
    if text.contains('\u{fffd}') {
        text = text.split('\n').map(without_junk).collect::<Vec<_>>().join("\n");
    }
    if text.contains("<!--") { without_annotations(&without_hidden(path, &text)) } else { text }
}

/// A line of binary data is left empty. One in another encoding has fewer unreadable characters.
fn without_junk(line: &str) -> &str {
    let unreadable = line.matches('\u{fffd}').count();
    if unreadable * 4 > line.chars().count() { "" } else { line }
}

/// OpenClaw hides from every search the chunk that holds a malformed `<!-- project: -->`. In
/// `MEMORY.md` that is the list item. Elsewhere, all that such a chunk could reach is left out.
fn without_hidden(path: &str, text: &str) -> String {
    static PROJECT: LazyLock<Regex> = LazyLock::new(|| pattern(r"(?i)<!--\s*project\s*:"));
    let is_key = |key: &str| !key.trim().is_empty() && !key.trim().contains(['\r', '\n', '<', '>']);
    let is_malformed = |marker: &regex::Match<'_>| {
        let keys = text[marker.end()..].split_once("-->");
        path != "USER.md" && keys.is_none_or(|(keys, _)| !keys.split(';').all(is_key))
    };
    let reach = |marker: regex::Match<'_>| {
        let (before, after) = text.split_at(marker.start());
        let item = before.rfind("\n- ").map(|at| at + 1).or(before.starts_with("- ").then_some(0));
        let item = item.filter(|&at| !before[at..].contains("\n#"));
        if let Some(start) = item.filter(|_| path == "MEMORY.md") {
            let next = ["\n- ", "\n#"].iter().filter_map(|next| after.find(next)).min();
            return start..before.len() + next.unwrap_or(after.len());
        }
        let start = before.char_indices().nth_back(CHUNK).map_or(0, |found| found.0);
        start..before.len() + after.char_indices().nth(CHUNK).map_or(after.len(), |found| found.0)
    };
    let hidden: Vec<_> = PROJECT.find_iter(text).filter(is_malformed).map(reach).collect();
    let mut end = 0;
    let lines = text.split('\n').map(|line| {
        let start = end;
        end += line.len() + 1;
        if hidden.iter().any(|range| range.start < end && start < range.end) { "" } else { line }
    });
    lines.collect::<Vec<_>>().join("\n")
}

/// Drops OpenClaw's own comments, and what dreaming copied from older notes: under a later date,
/// a copy would pass for news. An entry's project stays, as it does in a stock hit.
fn without_annotations(text: &str) -> String {
    static ANNOTATION: LazyLock<Regex> = LazyLock::new(|| {
        pattern(
            r"(?xi) [\ \t]* <!--[\ \t]* (?:trigger|importance|openclaw-memory-promotion) [\ \t]*: .*? -->
                  | <!--[\ \t]* project [\ \t]*: (?<project>.*?) -->
                  | (?s: <!--\ openclaw:dreaming:[a-z]+:start .*? <!--\ openclaw:dreaming:[a-z]+:end\ --> )",
        )
    });
    let replacement = |found: &Captures<'_>| match found.name("project") {
        Some(project) => format!("(project: {})", project.as_str().trim()),
        None => found[0].matches('\n').collect(),
    };
    ANNOTATION.replace_all(text, replacement).into_owned()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn annotations_copies_and_junk_go_and_lines_keep_their_numbers() {
        let note = b"\xef\xbb\xbf- one <!-- importance: 9 --> <!-- project: a/b -->\r\n\
            <!-- openclaw:dreaming:light:start -->\n- copy\n<!-- openclaw:dreaming:light:end -->\n\
            \x00\x01\xff\xfeab\n- caf\xe9 au lait <!-- mine -->";
        assert_eq!(
            text_of("memory/a.md", note),
            "- one (project: a/b)\n\n\n\n\n- caf\u{fffd} au lait <!-- mine -->"
        );
    }

    #[test]
    fn what_a_malformed_project_comment_hides_stays_hidden() {
        for comment in ["<!-- project: -->", "<!-- project: a;<b> -->", "<!-- PROJECT: a"] {
            let note = format!("# M\n- first\n- hidden {comment}\n  and wrapped\n- last");
            assert_eq!(text_of("MEMORY.md", note.as_bytes()), "# M\n- first\n\n\n- last");
            let long = format!("- far\n{}{note}", "- filler\n".repeat(200));
            let shown = text_of("memory/a.md", long.as_bytes());
            assert!(shown.starts_with("- far\n") && !shown.contains("first"), "{comment}");
            assert!(!shown.contains("hidden") && !shown.contains("last"), "{comment}");
        }
    }
}
