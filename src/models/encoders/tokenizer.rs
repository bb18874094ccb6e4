//! BERT's uncased WordPiece. A literal `[SEP]` in a memory stays text.

use std::collections::HashMap;

use anyhow::Result;
use unicode_general_category::{GeneralCategory as Category, get_general_category};
use unicode_normalization::UnicodeNormalization;

use super::bert::Tokens;

const UNKNOWN: u32 = 100;
const CLS: u32 = 101;
const SEP: u32 = 102;
/// Far more than the token limits can take in, so that a huge memory is not tokenised to its end.
const MOST_BYTES: usize = 32 * 1024;
const LONGEST_WORD: usize = 100;

pub struct Tokenizer {
    beginnings: HashMap<String, u32>,
    /// The pieces that the vocabulary marks with `##`.
    continuations: HashMap<String, u32>,
    most_tokens: usize,
}

impl Tokenizer {
    pub fn new(vocabulary: &[u8], most_tokens: usize) -> Result<Self> {
        let (mut beginnings, mut continuations) = (HashMap::new(), HashMap::new());
        for (id, piece) in (0..).zip(std::str::from_utf8(vocabulary)?.lines()) {
            match piece.strip_prefix("##") {
                Some(rest) => continuations.insert(rest.to_owned(), id),
                None => beginnings.insert(piece.to_owned(), id),
            };
        }
        Ok(Self { beginnings, continuations, most_tokens })
    }

    /// Takes the longest known piece each time. None if some part of the word has no piece.
    fn pieces(&self, word: &str) -> Option<Vec<u32>> {
        let (mut ids, mut rest) = (Vec::new(), word);
        while !rest.is_empty() {
            let known = if ids.is_empty() { &self.beginnings } else { &self.continuations };
            let mut ends = rest.char_indices().rev().map(|(at, c)| at + c.len_utf8());
            let (end, id) = ends.find_map(|end| Some((end, *known.get(&rest[..end])?)))?;
            ids.push(id);
            rest = &rest[end..];
        }
        Some(ids)
    }

    /// Appends the pieces of `text` and a separator, keeping `ids` within `most`.
    fn append(&self, ids: &mut Vec<u32>, text: &str, most: usize) {
        for word in spaced(&text[..text.floor_char_boundary(MOST_BYTES)]).split_whitespace() {
            let pieces = (word.chars().count() <= LONGEST_WORD).then(|| self.pieces(word));
            ids.extend(pieces.flatten().unwrap_or_else(|| vec![UNKNOWN]));
        }
        ids.truncate(most - 1);
        ids.push(SEP);
    }

    fn first(&self, text: &str, most: usize) -> Tokens {
        let mut ids = vec![CLS];
        self.append(&mut ids, text, most);
        Tokens { second_from: ids.len(), ids }
    }

    pub fn single(&self, text: &str) -> Tokens {
        self.first(text, self.most_tokens)
    }

    /// The query may take half of the room.
    pub fn pair(&self, query: &str, text: &str) -> Tokens {
        let mut tokens = self.first(query, self.most_tokens / 2);
        self.append(&mut tokens.ids, text, self.most_tokens);
        tokens
    }
}

/// Lower case with no accents or control characters, and spaces around punctuation and ideographs.
fn spaced(text: &str) -> String {
    use Category::*;
    let mut spaced = String::with_capacity(text.len());
    for c in text.nfd() {
        let is_ideograph = matches!(c as u32,
            0x3400..=0x4dbf | 0x4e00..=0x9fff | 0xf900..=0xfaff | 0x20000..=0x2a6df
            | 0x2a700..=0x2b81f | 0x2b920..=0x2ceaf | 0x2f800..=0x2fa1f);
        match get_general_category(c) {
            _ if matches!(c, '\t' | '\n' | '\r') => spaced.push(' '),
            Control | Format | PrivateUse | NonspacingMark => {}
            _ if c == char::REPLACEMENT_CHARACTER => {}
            ConnectorPunctuation | DashPunctuation | OpenPunctuation | ClosePunctuation
            | InitialPunctuation | FinalPunctuation | OtherPunctuation => {
                spaced.extend([' ', c, ' '])
            }
            _ if is_ideograph || c.is_ascii_punctuation() => spaced.extend([' ', c, ' ']),
            _ => spaced.extend(c.to_lowercase()),
        }
    }
    spaced
}
