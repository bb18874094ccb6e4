//! Scores an answer against the right one without a model, where that is sound.

use crate::text::phrases;
use crate::text::words;

/// How an answer is held against the right one.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Rule {
    /// The answer must contain the expected text.
    #[default]
    Contains,
    /// LoCoMo's token F1: plain, up to the right answer's first `;`, or part by part.
    F1,
    F1BeforeSemicolon,
    F1OfParts,
    /// The question has no answer, and the reader must say so.
    Declines,
    /// Only a model can tell.
    Graded,
}

/// As LoCoMo normalises, but with the Snowball stemmer where it has NLTK's Porter.
fn tokens(text: &str) -> Vec<String> {
    let text = text.to_lowercase().replace(|c: char| c.is_ascii_punctuation(), "");
    text.split_whitespace()
        .filter(|word| !["a", "an", "the", "and"].contains(word))
        .map(words::stem)
        .collect()
}

fn f1(answer: &str, right: &str) -> f64 {
    let (answer, mut right) = (tokens(answer), tokens(right));
    let all = answer.len() + right.len();
    let mut take = |token: &&String| {
        right.iter().position(|other| other == *token).map(|at| right.swap_remove(at)).is_some()
    };
    super::ratio(2.0 * answer.iter().filter(|token| take(token)).count() as f64, all as f64)
}

/// From 0 to 1. None under [`Rule::Graded`].
pub fn score(rule: Rule, answer: &str, right: &str) -> Option<f64> {
    Some(match rule {
        Rule::Contains => phrases::holds(answer, right).into(),
        Rule::F1 => f1(answer, right),
        Rule::F1BeforeSemicolon => f1(answer, right.split(';').next().unwrap_or_default()),
        Rule::F1OfParts => {
            let best = |part: &str| answer.split(',').map(|own| f1(own, part)).fold(0.0, f64::max);
            crate::stats::mean(right.split(',').map(best))
        }
        Rule::Declines => ["not mentioned", "no information available"]
            .iter()
            .any(|phrase| answer.to_lowercase().contains(phrase))
            .into(),
        Rule::Graded => return None,
    })
}

#[cfg(test)]
mod tests {
    use super::Rule::*;
    use super::*;

    #[test]
    fn scores_equal_those_of_locomos_own_function() {
        for (rule, right, answer, expected) in [
            (F1, "painting and hiking", "She paints and hikes.", 0.8),
            (F1, "Lisbon", "She moved to Lisbon last spring", 0.2857),
            (F1, "3", "three", 0.0),
            (F1, "7 May 2023", "May 7, 2023", 1.0),
            (F1, "7 May 2023", "8 May 2023", 0.6667),
            (F1, "7 May 2023", "2023-05-07", 0.0),
            (F1OfParts, "chess, rowing, pottery", "pottery, chess", 0.6667),
            (F1OfParts, "chess, rowing", "chess, golf, rowing, judo", 1.0),
            (F1BeforeSemicolon, "Likely no; she dislikes crowds", "No", 0.6667),
            (Declines, "", "That is not mentioned.", 1.0),
            (Declines, "", "I don't know", 0.0),
        ] {
            assert!((score(rule, answer, right).unwrap() - expected).abs() < 1e-4, "{answer}");
        }
    }
}
