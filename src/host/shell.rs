//! Commands as this platform's shell writes them.

/// `word` as one argument of a command that the user is to type.
pub fn quote(word: &str) -> String {
    if cfg!(windows) { quote_for_windows(word) } else { shell_words::quote(word).into_owned() }
}

/// None if a quote is never closed.
pub fn split(line: &str) -> Option<Vec<String>> {
    if cfg!(windows) { split_for_windows(line) } else { shell_words::split(line).ok() }
}

/// Double quotes suit both `cmd` and PowerShell. What either would expand is quoted for PowerShell.
fn quote_for_windows(word: &str) -> String {
    if !word.is_empty() && word.chars().all(|c| c.is_alphanumeric() || r"\/:._-".contains(c)) {
        word.to_owned()
    } else if word.contains(['"', '$', '`', '%']) || word.ends_with('\\') {
        format!("'{}'", word.replace('\'', "''"))
    } else {
        format!("\"{word}\"")
    }
}

/// As Microsoft's C runtime does: only double quotes group, and a backslash is plain text unless
/// it leads up to one.
fn split_for_windows(line: &str) -> Option<Vec<String>> {
    let (mut words, mut word) = (Vec::new(), None::<String>);
    let (mut rest, mut is_quoted) = (line.chars().peekable(), false);
    while let Some(c) = rest.next() {
        if matches!(c, ' ' | '\t') && !is_quoted {
            words.extend(word.take());
            continue;
        }
        let word = word.get_or_insert_default();
        match c {
            '\\' => {
                let count = 1 + std::iter::from_fn(|| rest.next_if_eq(&'\\')).count();
                let is_escape = rest.peek() == Some(&'"');
                word.push_str(&"\\".repeat(if is_escape { count / 2 } else { count }));
                word.extend(rest.next_if(|_| is_escape && count % 2 == 1));
            }
            '"' if is_quoted && rest.next_if_eq(&'"').is_some() => word.push('"'),
            '"' => is_quoted = !is_quoted,
            _ => word.push(c),
        }
    }
    words.extend(word);
    (!is_quoted).then_some(words)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn windows_keeps_the_backslashes_of_a_path() {
        for (line, words) in [
            (r#"py C:\bin\run.py "C:\My Notes""#, &["py", r"C:\bin\run.py", r"C:\My Notes"][..]),
            (r#"it's \\host\share """#, &["it's", r"\\host\share", ""]),
            (r#"a\\\"b c"#, &[r#"a\"b"#, "c"]),
            (r#"a\\\\"b c" d"#, &[r"a\\b c", "d"]),
            (r#""a""b""#, &[r#"a"b"#]),
        ] {
            assert_eq!(split_for_windows(line).unwrap(), words);
        }
        assert_eq!(split_for_windows(r#"run "C:\My Notes"#), None);
    }

    #[test]
    fn windows_quotes_only_what_needs_it() {
        assert_eq!(
            [r"C:\notes", r"C:\My Notes", "it's $5", ""].map(quote_for_windows),
            [r"C:\notes", r#""C:\My Notes""#, "'it''s $5'", r#""""#]
        );
    }
}
