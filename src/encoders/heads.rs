//! all-MiniLM-L6-v2 and ms-marco-MiniLM-L6-v2: the same BERT under different heads.

use anyhow::Result;
use safetensors::SafeTensors;

use super::bert::{Bert, Keep, Linear};
use super::download::{self, Pinned};
use super::tokenizer::Tokenizer;
use super::{Source, kernels};

const EMBEDDER: Pinned = Pinned {
    repository: "sentence-transformers/all-MiniLM-L6-v2",
    revision: "1110a243fdf4706b3f48f1d95db1a4f5529b4d41",
    file: "model.safetensors",
    bytes: 90_868_376,
    sha256: "53aa51172d142c89d9012cce15ae4d6cc0ca6895895114379cacb4fab128d9db",
};
const CROSS_ENCODER: Pinned = Pinned {
    repository: "cross-encoder/ms-marco-MiniLM-L6-v2",
    revision: "233902d25c440f23af6f7d6e94d2946bac0bee0a",
    file: "model.safetensors",
    bytes: 90_870_598,
    sha256: "821d1aa69520101d6e0737f78a042ae25b19e5cb9160701909d10434f4aeb0ae",
};
/// Both models have this vocabulary.
const VOCABULARY: Pinned = Pinned {
    file: "vocab.txt",
    bytes: 231_508,
    sha256: "07eced375cec144d27c900241f3e339478dec958f92fddbc551f295c992038a3",
    ..EMBEDDER
};

pub struct Embedder {
    tokenizer: Tokenizer,
    bert: Bert,
}

impl Embedder {
    pub fn load(source: &Source) -> Result<Self> {
        let weights = download::read(&EMBEDDER, source)?;
        let bert = Bert::load(&SafeTensors::deserialize(&weights)?, "")?;
        Ok(Self { tokenizer: Tokenizer::new(&download::read(&VOCABULARY, source)?)?, bert })
    }

    pub fn embed(&self, texts: &[&str]) -> Result<Vec<Vec<f32>>> {
        let inputs: Vec<_> = texts.iter().map(|text| self.tokenizer.single(text)).collect();
        let mut vectors = self.bert.encode(&inputs, Keep::Mean);
        for vector in &mut vectors {
            let length = super::norm(vector).max(1e-12);
            vector.iter_mut().for_each(|value| *value /= length);
        }
        Ok(vectors)
    }
}

pub struct CrossEncoder {
    tokenizer: Tokenizer,
    bert: Bert,
    pooler: Linear,
    classifier: Linear,
}

impl CrossEncoder {
    pub fn load(source: &Source) -> Result<Self> {
        let weights = download::read(&CROSS_ENCODER, source)?;
        let tensors = SafeTensors::deserialize(&weights)?;
        Ok(Self {
            tokenizer: Tokenizer::new(&download::read(&VOCABULARY, source)?)?,
            bert: Bert::load(&tensors, "bert.")?,
            pooler: Linear::load(&tensors, &["bert.pooler.dense"])?,
            classifier: Linear::load(&tensors, &["classifier"])?,
        })
    }

    pub fn logits(&self, pairs: &[(&str, &str)]) -> Result<Vec<f32>> {
        let inputs: Vec<_> =
            pairs.iter().map(|(query, text)| self.tokenizer.pair(query, text)).collect();
        let (mut pooled, mut logits) = (Vec::new(), Vec::new());
        self.pooler.apply(&self.bert.encode(&inputs, Keep::FirstToken).concat(), &mut pooled);
        pooled.iter_mut().for_each(|value| *value = value.tanh());
        self.classifier.apply(&pooled, &mut logits);
        Ok(logits)
    }
}

/// Every row of `left` times every row of `right`, each `width` long: one row of products for each row of `left`.
pub fn dot_products(left: &[f32], right: &[f32], width: usize) -> Vec<f32> {
    let mut products = vec![0.0; left.len() / width * (right.len() / width)];
    let columns = |values| kernels::columns(values, width, values.len() / width, width);
    kernels::multiply(
        &mut products,
        right.len() / width,
        columns(right).transpose(),
        columns(left),
        false,
    );
    products
}
