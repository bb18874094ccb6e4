//! Folds away how a text is written, so that an expected answer matches whatever its markup.

use std::borrow::Cow;
use std::sync::LazyLock;

use regex::Regex;
use unicode_normalization::UnicodeNormalization;

use super::{format, words};

/// `text` with one case, one Unicode form, single spaces, and no Markdown marks.
pub fn fold(text: &str) -> String {
    static LINE_MARKS: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r"(?m)^[ \t]*(?:(?:>|#{1,6}[ \t]|[-+*•][ \t]|[0-9]{1,3}[.)][ \t]|\[[ xX]\][ \t])[ \t]*)+")
            .expect("a tested pattern")
    });
    let text = with_link_targets_last(text);
    let text = LINE_MARKS.replace_all(&text, "");
    let mut folded = String::with_capacity(text.len());
    let mut is_apart = false;
    for c in text.nfkc().flat_map(char::to_lowercase) {
        let c = match c {
            '|' => ' ',
            '‘' | '’' => '\'',
            '“' | '”' => '"',
            '\u{2010}'..='\u{2014}' => '-',
            'ς' => 'σ',
            c => c,
        };
        if c.is_whitespace() {
            is_apart = true;
        } else if !"*_~`\\[]".contains(c) && !format::is_invisible(c) {
            // A line break inside Chinese or Thai text is no space.
            let last = folded.chars().next_back();
            let is_spaced = |last| !words::is_unsegmented(last) && !words::is_unsegmented(c);
            folded.extend(
                (std::mem::take(&mut is_apart) && last.is_some_and(is_spaced)).then_some(' '),
            );
            if c == 'ß' { folded.push_str("ss") } else { folded.push(c) }
        }
    }
    folded
}

/// A link's words then read as part of their sentence, and its address can still be an answer.
fn with_link_targets_last(text: &str) -> Cow<'_, str> {
    static TARGET: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r"\]\(([^()\s]+)\)").expect("a tested pattern"));
    let targets: Vec<_> = TARGET.captures_iter(text).map(|link| link.extract::<1>().1[0]).collect();
    match TARGET.replace_all(text, "]") {
        Cow::Owned(rest) => format!("{rest} {}", targets.join(" ")).into(),
        unchanged => unchanged,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_answer_matches_whatever_its_markup() {
        for (note, answer) in [
            ("- The port is **8443**,\n  not `8080`", "port is 8443, not 8080"),
            ("> Cafe\u{301} on the STRASSE", "café on the Straße"),
            ("| disk | ４ TB |", "disk 4 tb"),
            ("See [the runbook](https://example.org/a) first", "see the runbook first"),
            ("See [the runbook](https://example.org/a) first", "https://example.org/a"),
            ("种子存放在蓝色\n柜子里", "蓝色柜子"),
            ("Ada’s bike", "Ada's bike"),
        ] {
            assert!(fold(note).contains(&fold(answer)), "{answer}");
        }
        assert!(!fold("port 84 43").contains(&fold("8443")));
        assert!(!fold("it is 5 degrees").contains(&fold("-5 degrees")));
    }
}
