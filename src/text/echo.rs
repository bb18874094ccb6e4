//! Recognises memories that only repeat the benchmark. A judge would rate them highly, though they answer nothing.

use aho_corasick::{AhoCorasick, MatchKind};

use crate::text::words;

/// What surrounds a logged question or an entry of a test set without adding anything to it.
const FRAMING: &str = "user assistant human asked asks ask question questions q query queries search searched todo \
    benchmark bench test id category difficulty style notes semantic episodic procedural strategic easy medium hard \
    topical specific";
/// A shorter query occurs in honest notes all the time.
const DISTINCTIVE_WORDS: usize = 4;
/// This many different queries in one memory make it a copy of the test set.
const LIST_OF_QUERIES: usize = 5;

pub struct Echoes {
    distinctive: Option<AhoCorasick>,
}

impl Echoes {
    pub fn of(queries: &[&str]) -> Self {
        let phrases = queries.iter().filter(|query| words::list(query).len() >= DISTINCTIVE_WORDS);
        let phrases = phrases.map(|query| query.trim_end_matches(['?', '.', '!']));
        let mut builder = AhoCorasick::builder();
        builder.ascii_case_insensitive(true).match_kind(MatchKind::LeftmostLongest);
        Self { distinctive: builder.build(phrases).ok() }
    }

    /// Whether `text` holds queries of the test set, or a report of the benchmark, and nothing worth remembering.
    pub fn is_benchmark_text(&self, text: &str) -> bool {
        let is_report = text.contains("\"schema_version\"")
            && text.contains("\"collection_period_days\"")
            || text.contains("nDCG") && text.contains("hit rate") && text.contains("standard-v");
        is_report || self.holds_only_queries(text)
    }

    fn holds_only_queries(&self, text: &str) -> bool {
        let Some(distinctive) = self.distinctive.as_ref().filter(|queries| queries.is_match(text))
        else {
            return false;
        };
        let (mut rest, mut from, mut found, mut quoted_bytes) = (String::new(), 0, 0, 0);
        for query in distinctive.find_iter(text) {
            rest.extend([&text[from..query.start()], " "]);
            (from, found, quoted_bytes) = (query.end(), found + 1, quoted_bytes + query.len());
        }
        let added: Vec<String> = words::list(&(rest + &text[from..]))
            .into_iter()
            .filter(|word| !is_framing(word))
            .collect();
        // A list brings its numbering and its shorter queries along; questions with their answers bring far more.
        let prose: usize = added
            .iter()
            .filter(|word| !word.contains(|c: char| c.is_ascii_digit()))
            .map(String::len)
            .sum();
        added.is_empty() || found >= LIST_OF_QUERIES && prose * 4 < quoted_bytes
    }

    /// Whether `text` says nothing beyond `query`, or is benchmark text.
    pub fn repeats(&self, query: &str, text: &str) -> bool {
        if text.len() <= 3 * query.len() + 100 {
            let core = |text: &str| -> Vec<String> {
                words::list(text).into_iter().filter(|word| !is_framing(word)).collect()
            };
            if !core(query).is_empty() && core(text) == core(query) {
                return true;
            }
        }
        self.is_benchmark_text(text)
    }
}

fn is_framing(word: &str) -> bool {
    words::is_stop_word(word) || FRAMING.split_whitespace().any(|framing| framing == word)
}

#[cfg(test)]
mod tests {
    use super::*;

    const QUERY: &str = "How are backups restored?";

    #[test]
    fn a_repeated_question_is_an_echo() {
        for text in
            [QUERY, "how are backups restored", "User asked: \"How are  backups restored?\""]
        {
            assert!(Echoes::of(&[QUERY]).repeats(QUERY, text), "{text}");
        }
    }

    #[test]
    fn a_question_with_its_answer_is_not() {
        assert!(!Echoes::of(&[QUERY]).repeats(QUERY, "How are backups restored? With restic."));
        assert!(!Echoes::of(&["gateway port"]).repeats("gateway port", "Gateway port: 8080"));
    }

    #[test]
    fn a_copy_of_the_test_set_or_of_a_report_is_benchmark_text() {
        let queries: Vec<String> = ["red", "green", "blue", "grey", "pink"]
            .map(|c| format!("Where is the {c} server?"))
            .into();
        let echoes = Echoes::of(&queries.iter().map(String::as_str).collect::<Vec<_>>());
        let list: String =
            queries.iter().enumerate().map(|(i, query)| format!("S0{i}. {query}\n")).collect();
        assert!(echoes.is_benchmark_text(&list));
        assert!(!echoes.is_benchmark_text(
            &list.replace('\n', " It stands behind the loading dock downstairs.\n")
        ));
        assert!(
            echoes
                .is_benchmark_text(r#"{"schema_version": "3.0.0", "collection_period_days": 14}"#)
        );
    }
}
