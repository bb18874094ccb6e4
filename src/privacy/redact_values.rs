//! Tells a secret from a word, a number or a reference by its looks.

use crate::text::words;

/// What people write where a secret could stand, when they are writing about it.
const ABOUT_SECRETS: &str = "no not yes none null nil true false on off ok n/a tbd todo same see \
    use ask check look get set reset sent kept held lost gone known unknown unset empty blank \
    default missing pending unavailable new old weak strong long short wrong right correct \
    incorrect valid invalid safe unsafe secure insecure secret private public hidden optional \
    mandatory necessary important different simple easy hard good bad fine fresh stale due done \
    ready broken forgotten written given taken shown chosen stolen random unique here there now \
    never always only also still just too very must may can't cannot don't isn't needs need change \
    rotate keep store enter type click run minimum maximum min max one two twelve every each per \
    via under over inside string str text bool int flag option argument field value bearer basic \
    oauth token password key vault 1password bitwarden keepass keychain lastpass siehe nicht im \
    wie ist bitte falsch voir dans pas le la ver en el segura incorrecta см в не";
const WORD_ENDINGS: [&str; 7] = ["ing", "ly", "able", "ible", "tion", "ive", "less"];

pub fn digits(text: &str) -> usize {
    text.bytes().filter(u8::is_ascii_digit).count()
}

pub fn is_function_word(word: &str) -> bool {
    words::is_stop_word(&word.to_lowercase()) || !word.contains(char::is_alphanumeric)
}

/// Whether `word` would be a remark on a secret even with nothing after it, as `expired` is.
pub fn is_remark(word: &str) -> bool {
    let word = word.trim_matches(|c: char| !c.is_alphanumeric()).to_lowercase();
    is_function_word(&word)
        || ABOUT_SECRETS.split(' ').any(|known| known == word)
        || word.ends_with("ed") && word.chars().all(|c| c.is_alphabetic() || c == '-')
        || word.len() <= 3 && digits(&word) == word.len()
        || word.starts_with(words::is_unsegmented)
        || is_jargon(&word)
}

pub fn is_prose(word: &str) -> bool {
    let is_plain = word.chars().all(|c| c.is_alphabetic() || c == '-');
    is_remark(word) || is_plain && WORD_ENDINGS.iter().any(|ending| word.ends_with(ending))
}

/// What stands for a secret and is none: a variable, a file, a blank, or a mark of our own.
pub fn is_placeholder(value: &str) -> bool {
    const REFERENCES: [&str; 11] =
        ["${", "$(", "{{", "~/", "./", "os.", "process.env", "env.", "env:", "op://", "http"];
    let is_capitals = |name: &str| name.chars().all(|c| c.is_ascii_uppercase() || c == '_');
    let is_path = value.starts_with('/') && value[1..].contains('/') && !looks_random(value, 20);
    !value.contains(char::is_alphanumeric)
        || value
            .strip_prefix(['$', '['])
            .is_some_and(|name| is_capitals(name.trim_end_matches(']')))
        || value.starts_with('<') && (value.ends_with('>') || !value.contains(char::is_numeric))
        || is_path
        || REFERENCES.iter().any(|start| value.starts_with(start))
        || ["true", "false", "null", "none", "yes", "no"].contains(&&*value.to_lowercase())
}

/// The length and the inside of the quotes, code span or emphasis that `line` starts with.
pub fn enclosed(line: &str) -> Option<(usize, &str)> {
    const MARKS: [(&str, &str); 10] = [
        ("\\\"", "\\\""),
        ("\"", "\""),
        ("'", "'"),
        ("``", "``"),
        ("`", "`"),
        ("**", "**"),
        ("“", "”"),
        ("„", "“"),
        ("«", "»"),
        ("「", "」"),
    ];
    let (open, close) = MARKS.into_iter().find(|(open, _)| line.starts_with(open))?;
    let rest = &line[open.len()..];
    let (end, _) = rest.match_indices(close).find(|&(at, _)| !rest[..at].ends_with('\\'))?;
    Some((open.len() + end + close.len(), &rest[..end]))
}

pub fn looks_generated(value: &str) -> bool {
    value.len() >= 6 && digits(value) > 0 && value.bytes().any(|byte| byte.is_ascii_alphabetic())
}

/// Whether `value` is no word, date or setting. A password may also be a number, or hold symbols.
pub fn looks_secret(value: &str, is_password: bool) -> bool {
    let inner = value.trim_matches(|c: char| c.is_ascii_punctuation());
    let is_base64 =
        inner.len() >= 20 && inner.chars().all(|c| c.is_ascii_alphanumeric() || "+/".contains(c));
    let is_odd = inner.len() >= 4 && digits(inner) == inner.len()
        || inner.len() >= 6 && inner.contains(['!', '@', '#', '$', '%', '^', '&', '*']);
    !is_prose(inner) && (looks_generated(inner) || is_base64 || is_password && is_odd)
}

/// What follows `token` or `secret` in technical prose: a version or a date, an algorithm, a
/// quantity such as `12-character`, a file, or a numeric setting.
fn is_jargon(value: &str) -> bool {
    const NAMES: [&str; 9] =
        ["sha256", "sha512", "base64", "oauth2", "ed25519", "argon2", "argon2id", "hs256", "rs256"];
    let number = value.trim_start_matches('v').trim_end_matches(|c: char| c.is_ascii_alphabetic());
    let is_number = number.chars().all(|c| c.is_ascii_digit() || ".-:t".contains(c));
    let is_setting = value
        .split_once('=')
        .is_some_and(|(name, number)| digits(name) == 0 && number.parse::<u32>().is_ok());
    is_number && number.contains(['.', '-'])
        || is_setting
        || NAMES.contains(&value)
        || value.contains("](")
        || [".md", ".txt", ".json"].iter().any(|end| value.ends_with(end))
}

/// Whether `value` has `fewest` letters and digits or more, and they change kind as often as those
/// of a generated key do. Names in camel case change less often, and their parts have vowels.
pub fn looks_random(value: &str, fewest: usize) -> bool {
    let (mut length, mut runs, mut numbers, mut in_words) = (0, 0, 0, 0);
    let bytes = value.as_bytes();
    let same_run = |a: &u8, b: &u8| match b {
        b'a'..=b'z' => a.is_ascii_alphabetic(),
        b'A'..=b'Z' => a.is_ascii_uppercase(),
        _ => a.is_ascii_digit() && b.is_ascii_digit(),
    };
    for run in bytes.chunk_by(same_run).filter(|run| run[0].is_ascii_alphanumeric()) {
        let vowels = run.iter().filter(|byte| b"aeiouyAEIOUY".contains(byte)).count();
        let capitals = run.iter().filter(|byte| byte.is_ascii_uppercase()).count();
        let is_word =
            run.len() >= 2 && vowels * 4 >= run.len() && (capitals <= 1 || capitals == run.len());
        (length, runs) = (length + run.len(), runs + 1);
        numbers += usize::from(run[0].is_ascii_digit());
        in_words += if is_word { run.len() } else { 0 };
    }
    let letters = length - digits(value);
    length >= fewest
        && letters * 5 >= length
        && runs * if numbers > 1 { 6 } else { 3 } >= length
        && (in_words * 3 < letters * 2 || numbers >= 3 && runs * 3 >= length)
}
