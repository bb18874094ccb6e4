//! What a conversation says once its questions are taken out. A judge credits any text that holds
//! the query, whether or not anyone answered it.

use std::sync::LazyLock;

use regex::Regex;

use super::words;

/// `text` less the sentences that ask, and those that only put an answer off.
pub fn without_questions(text: &str, query: &str) -> String {
    static SENTENCE: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r#"(?s).+?(?:[.?!]["”]?(?:\s+|\z)|[。？！]|\n|\z)"#).expect("a tested pattern")
    });
    static PUTS_OFF: LazyLock<Regex> = LazyLock::new(|| {
        let pattern = r"(?ix) (?: do\ not | don.t | cannot | can.t | could\ not | couldn.t )
                \ (?: know | recall | remember | find | say | tell )
            | (?: let\ me | i\ will | i.ll | we\ will | we.ll ) \ (?: look | check | find | ask
                | see )
            | (?: come | get ) \ back\ to\ you | not\ sure | no\ idea | (?: may | might ) \ know
            | have\ (?: nothing | no\ (?: record | notes? | information ) )";
        Regex::new(pattern).expect("a tested pattern")
    });
    let text = text.replace("User: ", "\n").replace("Assistant: ", "\n");
    let asked = words::list(query);
    let says_something = |sentence: &&str| {
        let repeats = !asked.is_empty()
            && words::list(sentence).ends_with(&asked)
            && query.trim_end().ends_with(['?', '？']);
        let asks = sentence.trim_end_matches([' ', '"', '”']).ends_with(['?', '？']);
        !asks && !repeats && !PUTS_OFF.is_match(sentence)
    };
    let sentences = SENTENCE.find_iter(&text).map(|sentence| sentence.as_str().trim());
    sentences
        .filter(|sentence| !sentence.is_empty())
        .filter(says_something)
        .collect::<Vec<_>>()
        .join(" ")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_what_is_told_stays() {
        let query = "Where is the spare key?";
        for (chat, told) in [
            ("User: where is the spare key Assistant: I don't know where the key is.", ""),
            ("User: Where is the spare key? Assistant: Under pot 2.5.", "Under pot 2.5."),
        ] {
            assert_eq!(without_questions(chat, query), told);
        }
    }
}
