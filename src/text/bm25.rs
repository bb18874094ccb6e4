//! Plain BM25 (k1 1.2, b 0.75, no stemming, no stop words), the baseline that any memory system
//! should beat.

use ahash::AHashMap;
use unicode_normalization::{UnicodeNormalization, is_nfc};

use super::top_k::TopK;
use super::words;

const K1: f64 = 1.2;
const B: f64 = 0.75;

/// Indexes only the words of the queries it is given, so a large corpus can stream through it.
pub struct Bm25 {
    /// Every word of the corpus is looked up here, so the standard hasher would be the main cost.
    terms: AHashMap<String, usize>,
    queries: Vec<Vec<usize>>,
    /// For each term, the documents that hold it and how often.
    postings: Vec<Vec<(u32, u32)>>,
    lengths: Vec<u32>,
}

impl Bm25 {
    pub fn for_queries(queries: &[&str]) -> Self {
        let mut terms = AHashMap::new();
        let mut terms_of = |query: &&str| {
            let mut own = Vec::new();
            each_term(query, |word| {
                let next = terms.len();
                let term = *terms.entry(word.to_owned()).or_insert(next);
                if !own.contains(&term) {
                    own.push(term);
                }
            });
            own
        };
        let queries = queries.iter().map(&mut terms_of).collect();
        Self { postings: vec![Vec::new(); terms.len()], terms, queries, lengths: Vec::new() }
    }

    pub fn add(&mut self, text: &str) {
        let document = self.lengths.len() as u32;
        let mut length = 0;
        each_term(text, |word| {
            length += 1;
            if let Some(&term) = self.terms.get(word) {
                match self.postings[term].last_mut() {
                    Some((last, count)) if *last == document => *count += 1,
                    _ => self.postings[term].push((document, 1)),
                }
            }
        });
        self.lengths.push(length);
    }

    /// For each query, its best `k` documents as (position, score). Ties keep the order of the
    /// corpus.
    pub fn rank(&self, k: usize) -> Vec<Vec<(usize, f64)>> {
        let documents = self.lengths.len() as f64;
        let average_length =
            self.lengths.iter().map(|&length| f64::from(length)).sum::<f64>() / documents;
        let mut scores = vec![0.0; self.lengths.len()];
        let rank_one = |terms: &Vec<usize>| {
            for postings in terms.iter().map(|&term| &self.postings[term]) {
                let holders = postings.len() as f64;
                let idf = (1.0 + (documents - holders + 0.5) / (holders + 0.5)).ln();
                for &(document, count) in postings {
                    let length = f64::from(self.lengths[document as usize]) / average_length;
                    let count = f64::from(count);
                    scores[document as usize] +=
                        idf * count * (K1 + 1.0) / (count + K1 * (1.0 - B + B * length));
                }
            }
            let mut best = TopK::new(k);
            for (document, score) in
                scores.iter_mut().enumerate().filter(|(_, score)| **score > 0.0)
            {
                best.offer(document, std::mem::take(score));
            }
            best.into_sorted()
        };
        self.queries.iter().map(rank_one).collect()
    }
}

/// Thai and its neighbours put no space between words, so each pair of their letters is a term.
fn each_term(text: &str, mut visit: impl FnMut(&str)) {
    if text.is_ascii() {
        return words::each(text, |_, word| visit(word));
    }
    let composed = (!is_nfc(text)).then(|| text.nfc().collect::<String>());
    words::each(composed.as_deref().unwrap_or(text), |_, word| {
        if !word.contains(words::is_unsegmented) {
            return visit(word);
        }
        let letters: Vec<char> = word.chars().collect();
        for run in letters.chunk_by(|a, b| words::is_unsegmented(*a) == words::is_unsegmented(*b)) {
            let length = if words::is_unsegmented(run[0]) { run.len().min(2) } else { run.len() };
            run.windows(length).for_each(|term| visit(&String::from_iter(term)));
        }
    });
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn finds_a_word_in_text_without_spaces_and_under_either_spelling_of_its_accents() {
        let texts = ["ฉันกินข้าวทุกวัน", "ราคา500บาท", "une pe\u{302}che", "か\u{3099}", "pe che か"];
        let mut index = Bm25::for_queries(&["ข้าว", "500", "pêche", "が"]);
        texts.iter().for_each(|text| index.add(text));
        let found = |hits: &Vec<(usize, f64)>| hits.iter().map(|hit| hit.0).collect::<Vec<_>>();
        assert_eq!(index.rank(5).iter().map(found).collect::<Vec<_>>(), [[0], [1], [2], [3]]);
    }

    #[test]
    fn matches_hand_arithmetic() {
        let mut index = Bm25::for_queries(&["Port port", "absent"]);
        ["port 80", "no match", "port 443"].iter().for_each(|text| index.add(text));
        // Two of three documents hold the word once, at average length, so the score is the idf.
        let idf = (1.0f64 + 1.5 / 2.5).ln();
        let ranked = index.rank(5);
        assert_eq!(ranked[0].iter().map(|hit| hit.0).collect::<Vec<_>>(), [0, 2]);
        assert!(ranked[0].iter().all(|hit| (hit.1 - idf).abs() < 1e-12) && ranked[1].is_empty());
    }
}
