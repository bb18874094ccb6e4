//! The tokenizer of the multilingual model: SentencePiece's unigram model, which splits a word into
//! its likeliest pieces.

use std::collections::HashMap;

use anyhow::Result;
use serde::Deserialize;
use unicode_normalization::UnicodeNormalization;

use super::bert::Tokens;

const START: u32 = 0;
const END: u32 = 2;
const UNKNOWN: u32 = 3;
/// Below that of any piece.
const UNKNOWN_SCORE: f32 = -30.0;
const LONGEST_PIECE: usize = 16;
const MOST_BYTES: usize = 8 * 1024;

#[derive(Deserialize)]
struct TokenizerFile {
    model: Model,
}

#[derive(Deserialize)]
struct Model {
    vocab: Vec<(Box<str>, f32)>,
}

pub struct Unigram {
    /// Each piece's id and the logarithm of its probability.
    pieces: HashMap<Box<str>, (u32, f32)>,
    most_tokens: usize,
}

impl Unigram {
    /// `file` is the model's `tokenizer.json`.
    pub fn new(file: &[u8], most_tokens: usize) -> Result<Self> {
        let TokenizerFile { model } = serde_json::from_slice(file)?;
        let entries = model.vocab.into_iter().enumerate();
        let mut pieces: HashMap<_, _> =
            entries.map(|(id, (piece, score))| (piece, (id as u32, score))).collect();
        // Marks such as `</s>` have no score. In a note they are plain text.
        pieces.retain(|_, piece| piece.1 < 0.0);
        Ok(Self { pieces, most_tokens })
    }

    pub fn single(&self, text: &str) -> Tokens {
        let text: String = text[..text.floor_char_boundary(MOST_BYTES)].nfkc().collect();
        let is_gap =
            |c: char| c.is_whitespace() || matches!(c, '\u{200b}'..='\u{200f}' | '\u{feff}');
        let mut ids = vec![START];
        for word in text.split(is_gap).filter(|word| !word.is_empty()) {
            ids.extend(self.split(&format!("▁{word}")));
        }
        ids.truncate(self.most_tokens - 1);
        ids.push(END);
        Tokens { second_from: ids.len(), ids }
    }

    fn split(&self, word: &str) -> Vec<u32> {
        let bounds: Vec<_> = word.char_indices().map(|it| it.0).chain([word.len()]).collect();
        // For each bound, the best way there: its score, its last piece, and where that begins.
        let mut best = vec![(0.0, START, 0)];
        for end in 1..bounds.len() {
            let ways = (end.saturating_sub(LONGEST_PIECE)..end).filter_map(|start| {
                let (id, score) = self.pieces.get(&word[bounds[start]..bounds[end]])?;
                Some((best[start].0 + score, *id, start))
            });
            let unknown = (best[end - 1].0 + UNKNOWN_SCORE, UNKNOWN, end - 1);
            best.push(ways.fold(unknown, |a: (f32, _, _), b| if b.0 > a.0 { b } else { a }));
        }
        let (mut ids, mut end) = (Vec::new(), bounds.len() - 1);
        while end > 0 {
            ids.push(best[end].1);
            end = best[end].2;
        }
        ids.dedup_by(|a, b| (*a, *b) == (UNKNOWN, UNKNOWN));
        ids.reverse();
        ids
    }
}
