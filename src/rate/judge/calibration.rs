//! Turns the embedded judge's two scores into a rating. docs/judges.md has the measurements behind
//! each number.

use std::collections::HashMap;

use serde::{Deserialize, Serialize};

use super::{Judgment, Pair};
use crate::questions::Style;

/// Raise this with any change here, or to the standard queries' hints: it makes another instrument.
pub const ID: &str = "local-v1";

const SPECIFIC_CUTS: [f64; 4] = [-3.0, 0.0, 1.0, 2.0];
const TOPICAL_CUTS: [f64; 4] = [-3.0, 0.0, 3.0, 7.0];
/// A question whose best logit is above this has met a direct answer, so it asks for one fact.
const DIRECT_ANSWER: f64 = 2.5;
const QUESTION_WORDS: &str = "what which who whom whose when where why how is are was \
    were do does did can could has have had will would should";

#[derive(Clone, Copy, Serialize, Deserialize)]
pub struct Raw {
    pub logit: f64,
    pub cosine: f64,
}

/// Each pair's judgment, and the style by whose rule it was made. A margin above 0 is relevant.
pub fn judgments(pairs: &[Pair<'_>], raw: &[Raw]) -> Vec<(Judgment, Style)> {
    let mut best: HashMap<&str, f64> = HashMap::new();
    for (pair, raw) in pairs.iter().zip(raw) {
        best.entry(pair.query.as_str())
            .and_modify(|best| *best = best.max(raw.logit))
            .or_insert(raw.logit);
    }
    let judge = |(pair, &Raw { logit, cosine }): (&Pair<'_>, &Raw)| {
        let best = best[pair.query.as_str()];
        let style = pair.style.unwrap_or_else(|| infer_style(pair.query.as_str(), best));
        let judgment = match style {
            // Where one memory answers clearly, those far behind it are only near the subject.
            Style::Specific => super::rating(logit - 0.5 * best - 1.5, SPECIFIC_CUTS),
            Style::Topical => super::rating(logit + 7.0 * cosine + 5.8, TOPICAL_CUTS),
        };
        (judgment, style)
    };
    pairs.iter().zip(raw).map(judge).collect()
}

fn infer_style(query: &str, best_logit: f64) -> Style {
    let words: Vec<&str> =
        query.split(|c: char| !c.is_alphanumeric()).filter(|word| !word.is_empty()).collect();
    let is_name = |word: &&str| {
        let mut letters = word.chars();
        letters.next().is_some_and(char::is_uppercase)
            && letters.next().is_some_and(|c| !c.is_uppercase())
            && word.contains(char::is_lowercase)
    };
    let names_something =
        query.contains(|c: char| c.is_ascii_digit()) || words.iter().skip(1).any(is_name);
    let opens_a_question =
        |word: &&str| QUESTION_WORDS.split(' ').any(|opener| opener.eq_ignore_ascii_case(word));
    let is_question =
        query.trim_end().ends_with('?') || words.first().is_some_and(opens_a_question);
    if names_something || is_question && best_logit > DIRECT_ANSWER {
        Style::Specific
    } else {
        Style::Topical
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::privacy::MemoryText;

    fn ratings(style: Style, scores: &[(f64, f64)]) -> Vec<u8> {
        let query = MemoryText::new("q").redacted();
        let excerpt = query.excerpt("");
        let pairs: Vec<_> = scores
            .iter()
            .map(|_| Pair { query: &query, hint: None, style: Some(style), excerpt: &excerpt })
            .collect();
        let raw: Vec<_> = scores.iter().map(|&(logit, cosine)| Raw { logit, cosine }).collect();
        judgments(&pairs, &raw).iter().map(|(judgment, _)| judgment.rating).collect()
    }

    #[test]
    fn a_specific_query_is_rated_against_its_best_answer() {
        // With a best logit of 8, the margin is the logit less 5.5.
        assert_eq!(
            ratings(Style::Specific, &[8.0, 7.0, 6.0, 5.5, 0.0].map(|logit| (logit, 0.9))),
            [5, 4, 3, 2, 1]
        );
        assert_eq!(
            [ratings(Style::Specific, &[(3.0, 0.9)]), ratings(Style::Specific, &[(3.1, 0.0)])],
            [[2], [3]]
        );
    }

    #[test]
    fn a_topical_query_is_rated_on_both_scores() {
        assert_eq!(
            ratings(
                Style::Topical,
                &[(0.0, 0.5), (-5.0, 0.5), (-8.0, 0.5), (-8.0, 0.1), (-11.0, 0.0)]
            ),
            [5, 4, 3, 2, 1]
        );
    }

    #[test]
    fn a_name_a_number_or_a_direct_answer_makes_a_query_specific() {
        for (query, best, style) in [
            ("error LF-4021", -9.0, Style::Specific),
            ("Why did we choose Postgres", -9.0, Style::Specific),
            ("which port does the gateway use", 6.0, Style::Specific),
            ("How do I rotate API keys?", -2.0, Style::Topical),
            ("Backup procedures", 6.0, Style::Topical),
        ] {
            assert_eq!(infer_style(query, best), style, "{query}");
        }
    }
}
