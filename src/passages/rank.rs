//! Scores every passage for a query.

use super::corpus::{Corpus, date_in};
use super::keywords::Matches;

const SECTION: f32 = 0.3;
const COSINE: f32 = 4.0;
/// The bonus of a passage written today. Without vectors, scores spread half as far.
const RECENCY: f32 = 0.3;
const HALF_LIFE_DAYS: f32 = 30.0;
const NAMED_DAY: f32 = 1.0;
const STOCK_HIT: f32 = 0.5;

/// Lines that OpenClaw's own embedding provider found.
pub struct StockHit<'a> {
    pub path: &'a str,
    pub lines: std::ops::RangeInclusive<usize>,
}

pub struct Ranking {
    pub matches: Matches,
    /// For each passage. Zero means that nothing ties it to the query.
    pub scores: Vec<f32>,
    keyword_scores: Vec<f32>,
    recencies: Vec<f32>,
}

impl Ranking {
    pub fn by_keywords(corpus: &Corpus<'_>, query: &str) -> Self {
        let Corpus { entries, keywords, .. } = corpus;
        let matches = keywords.matches(query, &corpus.languages);
        let own = keywords.bm25(&matches, &(0..entries.len()).collect::<Vec<_>>());
        let sections: Vec<_> = entries.iter().map(|entry| entry.section).collect();
        let of_section = keywords.bm25(&matches, &sections);
        let named_day = date_in(query);
        let (mut scores, mut recencies) = (Vec::new(), Vec::new());
        for (position, entry) in entries.iter().enumerate() {
            let is_named = named_day.is_some() && entry.date == named_day;
            scores.push(own[position] + SECTION * of_section[position]);
            scores[position] += if is_named { NAMED_DAY } else { 0.0 };
            let days =
                entry.date.map_or(0, |date| corpus.today.duration_since(date).as_hours() / 24);
            recencies.push(RECENCY / 2.0 * 0.5f32.powf(days.max(0) as f32 / HALF_LIFE_DAYS));
        }
        Self { matches, scores, keyword_scores: own, recencies }
    }

    /// A passage that has no vector yet is taken to be as near as its keywords suggest.
    pub fn add_cosines(&mut self, cosines: &[Option<f32>]) {
        let known = || cosines.iter().flatten().copied();
        let (mean, best) =
            (known().sum::<f32>() / known().count() as f32, known().fold(0.0, f32::max));
        for (position, cosine) in cosines.iter().enumerate() {
            let guess = mean + (best - mean) * self.keyword_scores[position];
            self.scores[position] += COSINE * cosine.unwrap_or(guess).max(0.0);
            self.recencies[position] *= 2.0;
        }
    }

    /// Where we have no vectors, the owner's provider is the only one to match other words.
    pub fn add_stock_hits(&mut self, corpus: &Corpus<'_>, hits: &[StockHit<'_>]) {
        for (entry, score) in corpus.entries.iter().zip(&mut self.scores) {
            let holds = |hit: &StockHit<'_>| {
                hit.path == entry.path && hit.lines.contains(&entry.passage.last_line)
            };
            *score += hits.iter().position(holds).map_or(0.0, |rank| STOCK_HIT / (rank + 1) as f32);
        }
    }

    /// The passages that are tied to the query, best first. Of equals, the newest is first.
    pub fn order(&self, corpus: &Corpus<'_>) -> Vec<usize> {
        let total = |position: usize| self.scores[position] + self.recencies[position];
        let mut order: Vec<_> =
            (0..self.scores.len()).filter(|&it| self.scores[it] > 0.0).collect();
        order.sort_by(|&a, &b| {
            total(b).total_cmp(&total(a)).then_with(|| corpus.recency(b).cmp(&corpus.recency(a)))
        });
        order
    }
}
