//! Splits text into words, and stems them.

use std::collections::HashSet;
use std::sync::LazyLock;

use rust_stemmers::{Algorithm, Stemmer};
use unicode_normalization::char::is_combining_mark;
use unicode_normalization::{UnicodeNormalization, is_nfc};

const STOP_WORDS: &str = "a about after all an and any are as at be been before being but by can \
    could did do does for from had has have he her his how i if in into is it its me my of on or \
    our she should so than that the their them then there these they this those to us was we were \
    what when where which who why will with would you your";

pub fn is_stop_word(word: &str) -> bool {
    static SET: LazyLock<HashSet<&str>> = LazyLock::new(|| STOP_WORDS.split_whitespace().collect());
    SET.contains(word)
}

pub fn stem(word: &str) -> String {
    Stemmer::create(Algorithm::English).stem(word).into_owned()
}

/// Whether `c` belongs to a script that is written without spaces between its words.
pub fn is_unsegmented(c: char) -> bool {
    stands_alone(c)
        || matches!(c, '\u{e00}'..='\u{eff}' | '\u{1000}'..='\u{109f}' | '\u{1780}'..='\u{17ff}')
}

/// Whether `c` joins its neighbours into one word. Korean does not count, since its particles are
/// written onto the word before them.
pub fn is_word_part(c: char) -> bool {
    c.is_ascii_alphanumeric()
        || !c.is_ascii()
            && (c.is_alphanumeric() || is_combining_mark(c))
            && !is_unsegmented(c)
            && !matches!(c, '\u{ac00}'..='\u{d7a3}')
}

/// Chinese and Japanese have no spaces, so each of their characters counts as a word.
fn stands_alone(c: char) -> bool {
    matches!(c, '\u{3040}'..='\u{30ff}' | '\u{3400}'..='\u{9fff}' | '\u{20000}'..='\u{2fa1f}')
}

/// Visits each run of letters, digits and their accents, lower-cased and composed, with the byte
/// offset at which it starts.
pub fn each(text: &str, mut visit: impl FnMut(usize, &str)) {
    // Most text is plain, and its words need not be built letter by letter.
    if text.is_ascii() {
        let (lower, mut start) = (text.to_ascii_lowercase(), 0);
        for run in lower.as_bytes().split(|byte| !byte.is_ascii_alphanumeric()) {
            if !run.is_empty() {
                visit(start, &lower[start..start + run.len()]);
            }
            start += run.len() + 1;
        }
        return;
    }
    let mut word = String::new();
    let mut start = 0;
    let is_plain = |word: &str| word.chars().all(|c| c.is_ascii() || ('а'..='я').contains(&c));
    let mut visit = |start: usize, word: &str| match is_plain(word) || is_nfc(word) {
        true => visit(start, word),
        false => visit(start, &word.nfc().collect::<String>()),
    };
    for (offset, c) in text.char_indices() {
        // A search inside the agent reads every note, so the commonest letters skip the tables.
        if !word.is_empty() && matches!(c, 'a'..='z' | 'а'..='я') {
            word.push(c);
            continue;
        }
        let alone = stands_alone(c);
        // The selectors that follow an emoji count as accents too.
        let is_accent =
            || c < '\u{fe00}' && !c.is_ascii() && !word.is_empty() && is_combining_mark(c);
        if (c.is_alphanumeric() || is_accent()) && !alone {
            if word.is_empty() {
                start = offset;
            }
            if c.is_ascii() {
                word.push(c.to_ascii_lowercase())
            } else {
                word.extend(c.to_lowercase())
            }
            continue;
        }
        if !word.is_empty() {
            visit(start, &word);
            word.clear();
        }
        if alone {
            visit(offset, c.encode_utf8(&mut [0; 4]));
        }
    }
    if !word.is_empty() {
        visit(start, &word);
    }
}

pub fn list(text: &str) -> Vec<String> {
    let mut words = Vec::new();
    each(text, |_, word| words.push(word.to_owned()));
    words
}

/// The distinct stems of the words that carry meaning, in order of appearance.
pub fn content_stems(text: &str) -> Vec<String> {
    let mut seen = HashSet::new();
    let stems = list(text).into_iter().filter(|word| !is_stop_word(word)).map(|word| stem(&word));
    stems.filter(|stem| seen.insert(stem.clone())).collect()
}

/// Whether a text is English; `None` when it is too short or too terse to tell.
pub fn is_english(text: &str) -> Option<bool> {
    // Frequent function words of German, French, Spanish, Portuguese, Italian, Dutch, Polish and
    // Swedish.
    const FOREIGN: &str = "der die das und ist nicht ein eine mit für wird auf zu von dem le la \
        les et est une du pour dans el los las es una por para con del que de se não um uma em il \
        di che per è het een van niet voor się nie jest na och att är på";
    static FOREIGN_SET: LazyLock<HashSet<&str>> =
        LazyLock::new(|| FOREIGN.split_whitespace().collect());
    let sample = &text[..text.floor_char_boundary(1000)];
    let (mut total, mut english, mut foreign, mut other_script) = (0, 0, 0, 0);
    each(sample, |_, word| {
        total += 1;
        english += usize::from(word.len() > 1 && is_stop_word(word));
        foreign += usize::from(FOREIGN_SET.contains(word));
        other_script += usize::from(word.chars().any(|c| c > '\u{36f}'));
    });
    if other_script * 2 > total || foreign > english {
        return Some(false);
    }
    (english > 0).then_some(true)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn splits_words_of_any_script() {
        assert_eq!(
            list("LF-4021: Zürich's 東京 log"),
            ["lf", "4021", "zürich", "s", "東", "京", "log"]
        );
    }

    #[test]
    fn tells_english_from_other_languages() {
        assert_eq!(is_english("The backup runs at night."), Some(true));
        assert_eq!(is_english("Die Sicherung wird in der Nacht erstellt."), Some(false));
        assert_eq!(is_english("Резервная копия создаётся ночью"), Some(false));
        assert_eq!(is_english("port 8080"), None);
    }
}
