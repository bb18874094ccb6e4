//! BERT's uncased WordPiece. A literal `[SEP]` in a memory stays text.

use anyhow::{Result, anyhow};
use tokenizers::models::wordpiece::WordPiece;
use tokenizers::normalizers::BertNormalizer;
use tokenizers::pre_tokenizers::bert::BertPreTokenizer;

use super::bert::Tokens;

const CLS: u32 = 101;
const SEP: u32 = 102;
/// Where sentence-transformers cuts this embedder's input.
const MOST_SINGLE: usize = 256;
const MOST_PAIR: usize = 512;
/// Far more than the token limits can take in, so that a huge memory is not tokenised to its end.
const MOST_BYTES: usize = 32 * 1024;

pub struct Tokenizer(tokenizers::Tokenizer);

impl Tokenizer {
    pub fn new(vocabulary: &[u8]) -> Result<Self> {
        let pieces = WordPiece::read_bytes(vocabulary).and_then(|pieces| WordPiece::builder().vocab(pieces).build());
        let mut tokenizer = tokenizers::Tokenizer::new(pieces.map_err(|error| anyhow!("bad vocabulary: {error}"))?);
        let _ = tokenizer.with_normalizer(Some(BertNormalizer::default()));
        tokenizer.with_pre_tokenizer(Some(BertPreTokenizer));
        Ok(Self(tokenizer))
    }

    /// Appends the pieces of `text` and a separator, keeping `ids` within `most`.
    fn append(&self, ids: &mut Vec<u32>, text: &str, most: usize) -> Result<()> {
        let text = &text[..text.floor_char_boundary(MOST_BYTES)];
        let encoded = self.0.encode_fast(text, false).map_err(|_| anyhow!("a text could not be split into tokens"))?;
        ids.extend(encoded.get_ids());
        ids.truncate(most - 1);
        ids.push(SEP);
        Ok(())
    }

    pub fn single(&self, text: &str) -> Result<Tokens> {
        let mut ids = vec![CLS];
        self.append(&mut ids, text, MOST_SINGLE)?;
        Ok(Tokens { second_from: ids.len(), ids })
    }

    pub fn pair(&self, query: &str, text: &str) -> Result<Tokens> {
        let mut tokens = self.single(query)?;
        self.append(&mut tokens.ids, text, MOST_PAIR)?;
        Ok(tokens)
    }
}
