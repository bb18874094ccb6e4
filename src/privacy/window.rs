//! Chooses the part of a long text that a judge gets to see.

use crate::text::words;

const EXCERPT_CHARS: usize = 300;

/// The 300 characters that hold the most distinct words of the query, starting at a sentence where
/// that fits.
pub fn best_match<'a>(text: &'a str, query: &str) -> &'a str {
    let end_from = |start: usize| {
        text[start..].char_indices().nth(EXCERPT_CHARS).map_or(text.len(), |(at, _)| start + at)
    };
    if end_from(0) == text.len() {
        return text;
    }
    let stems = words::content_stems(query);
    let matches = find_matches(text, &stems);

    let mut in_window = vec![0usize; stems.len()];
    let (mut next, mut distinct) = (0, 0);
    let (mut best, mut span) = (0, (0, 0));
    for first in &matches {
        while let Some(word) =
            matches.get(next).filter(|word| word.last_char - first.first_char <= EXCERPT_CHARS)
        {
            distinct += usize::from(in_window[word.stem] == 0);
            in_window[word.stem] += 1;
            next += 1;
        }
        if distinct > best {
            (best, span) = (distinct, (first.start, matches[next - 1].end));
        }
        in_window[first.stem] -= 1;
        distinct -= usize::from(in_window[first.stem] == 0);
    }

    let sentence = text[..span.0].rfind(". ").map_or(0, |at| at + 2);
    // The opening often names the subject, so keep it unless that cuts off the sentence with the
    // match.
    let sentence_end = text[span.1..].find(". ").map_or(text.len(), |at| span.1 + at);
    let start = match () {
        () if best == 0 || end_from(0) >= sentence_end => 0,
        () if end_from(sentence) >= span.1 => sentence,
        () => span.0,
    };
    let last_start = text.char_indices().nth_back(EXCERPT_CHARS - 1).map_or(0, |(at, _)| at);
    let start = start.min(last_start);
    text[start..end_from(start)].trim()
}

struct Match {
    stem: usize,
    start: usize,
    end: usize,
    first_char: usize,
    last_char: usize,
}

fn find_matches(text: &str, stems: &[String]) -> Vec<Match> {
    let mut matches = Vec::new();
    let (mut counted_to, mut chars) = (0, 0);
    words::each(text, |start, word| {
        // Stemming is slow, and a stem keeps its word's first letter.
        let length = word.chars().count();
        if length > EXCERPT_CHARS
            || !stems.iter().any(|stem| stem.as_bytes()[0] == word.as_bytes()[0])
        {
            return;
        }
        let stemmed = words::stem(word);
        if let Some(stem) = stems.iter().position(|stem| *stem == stemmed) {
            chars += text[counted_to..start].chars().count();
            counted_to = start;
            let end = text.floor_char_boundary(start + word.len());
            matches.push(Match { stem, start, end, first_char: chars, last_char: chars + length });
        }
    });
    matches
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    #[test]
    fn finds_the_answer_deep_in_a_long_note() {
        let filler = "Nothing of note happened here. ".repeat(40);
        let text = format!("A backup exists. {filler}Backups are restored with restic. {filler}");
        assert!(
            best_match(&text, "how are backups restored")
                .starts_with("Backups are restored with restic.")
        );
    }

    #[test]
    fn starts_at_the_beginning_when_nothing_matches() {
        assert_eq!(best_match(&"é".repeat(400), "backup"), "é".repeat(300));
    }

    proptest! {
        #![proptest_config(crate::seeded())]
        #[test]
        fn is_never_longer_than_300_characters(text in "[a-cİẞ東 .]{0,900}",
            query in "[a-cİẞ東 ]{0,12}") {
            prop_assert!(best_match(&text, &query).chars().count() <= 300);
        }
    }
}
