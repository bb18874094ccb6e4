//! Numbers and other people's text, made fit to show.

/// `1,536`.
pub fn number(n: usize) -> String {
    n.to_string()
        .as_bytes()
        .rchunks(3)
        .rev()
        .map(String::from_utf8_lossy)
        .collect::<Vec<_>>()
        .join(",")
}

/// `1 query`, `2 queries`, `1,536 questions`.
pub fn count(n: usize, noun: &str) -> String {
    let noun = match (n, noun.strip_suffix('y')) {
        (1, _) => noun.to_owned(),
        (_, Some(stem)) if !stem.ends_with(['a', 'e']) => format!("{stem}ies"),
        _ if noun.ends_with("ss") || noun.ends_with("ch") => format!("{noun}es"),
        _ => format!("{noun}s"),
    };
    format!("{} {noun}", number(n))
}

/// `a, b and c`.
pub fn list(items: &[impl AsRef<str>], conjunction: &str) -> String {
    match &items.iter().map(AsRef::as_ref).collect::<Vec<_>>()[..] {
        [rest @ .., last] if !rest.is_empty() => {
            format!("{} {conjunction} {last}", rest.join(", "))
        }
        one_or_none => one_or_none.concat(),
    }
}

/// As [`list`] with `and`, cut short if there are many.
pub fn some_of(mut items: Vec<String>) -> String {
    const MOST_NAMED: usize = 5;
    if items.len() > MOST_NAMED + 1 {
        let more = items.split_off(MOST_NAMED).len();
        items.push(format!("{more} more"));
    }
    list(&items, "and")
}

/// Makes someone else's text safe for a terminal line: no escape sequences, line breaks or direction overrides.
pub fn printable(text: &str) -> String {
    text.chars()
        .map(|c| match c {
            '\n' | '\t' | '\r' => ' ',
            c if is_invisible(c) => char::REPLACEMENT_CHARACTER,
            c => c,
        })
        .collect()
}

/// Control, zero-width and direction-changing characters.
pub fn is_invisible(c: char) -> bool {
    c.is_control()
        || matches!(c, '\u{ad}' | '\u{200b}' | '\u{200e}' | '\u{200f}' | '\u{202a}'..='\u{202e}' | '\u{2060}'..='\u{2069}' | '\u{feff}')
}

/// As [`shorten`], to so many columns of a terminal, where a character may take two.
pub fn fit(text: &str, columns: usize) -> String {
    console::truncate_str(&printable(text), columns, "…").into_owned()
}

pub fn shorten(text: &str, most: usize) -> String {
    if text.chars().count() <= most {
        return text.to_owned();
    }
    text.chars().take(most - 1).chain(['…']).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn counts_in_english() {
        assert_eq!(
            [count(1, "query"), count(1536, "query"), count(2, "day")],
            ["1 query", "1,536 queries", "2 days"]
        );
    }
}
