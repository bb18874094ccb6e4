//! Reads JSON that another program wrote, in bounded memory. No error quotes the text.

use std::borrow::Cow;
use std::sync::LazyLock;

use regex::{Captures, Regex};
use serde_json::Value;

/// Two bytes of JSON can take hundreds once they are parsed, so a limit on bytes is not enough.
pub const MOST_VALUES: usize = 1_000_000;

#[derive(Debug, PartialEq)]
pub enum Unreadable {
    NotJson,
    TooManyValues,
}

pub fn parse(bytes: &[u8]) -> Result<Value, Unreadable> {
    if bytes.len() > MOST_VALUES && count_values(bytes) > MOST_VALUES {
        return Err(Unreadable::TooManyValues);
    }
    let text = String::from_utf8_lossy(bytes);
    let value =
        serde_json::from_str(&text).or_else(|_| serde_json::from_str(&mend_surrogates(&text)));
    value.map_err(|_| Unreadable::NotJson)
}

/// Every key and value but the outermost follows one of four marks.
fn count_values(bytes: &[u8]) -> usize {
    let (mut count, mut is_quoted, mut rest) = (1, false, bytes.iter());
    while let Some(byte) = rest.next() {
        match byte {
            b'\\' => _ = rest.next(),
            b'"' => is_quoted = !is_quoted,
            b',' | b':' | b'[' | b'{' if !is_quoted => count += 1,
            _ => {}
        }
    }
    count
}

/// JavaScript and Python write half of a surrogate pair for a character that was cut or undecodable.
fn mend_surrogates(line: &str) -> Cow<'_, str> {
    static ESCAPE: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r"(?i-u)\\\\|\\ud[89ab][0-9a-f]{2}\\ud[c-f][0-9a-f]{2}|(\\ud[89a-f][0-9a-f]{2})")
            .expect("a tested pattern")
    });
    ESCAPE.replace_all(line, |found: &Captures<'_>| {
        if found.get(1).is_some() { "\u{fffd}".to_owned() } else { found[0].to_owned() }
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn marks_count_only_outside_a_text() {
        assert_eq!(count_values(br#"{"a,\":": [1, "[{"]}"#), 5);
        let ones = "1,".repeat(MOST_VALUES);
        assert_eq!(parse(format!("[{ones}1]").as_bytes()), Err(Unreadable::TooManyValues));
        assert_eq!(parse(format!("\"{ones}\"").as_bytes()), Ok(ones.into()));
    }
}
