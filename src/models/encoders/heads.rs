//! An embedder and a cross-encoder: a BERT under different heads.

use anyhow::Result;

use super::bert::{Bert, Linear, Tokens};
use super::spec::ModelSpec;
use super::tensors::Tensors;
use super::tokenizer::Tokenizer;
use super::unigram::Unigram;
use super::{MULTILINGUAL_ID, Source, download, kernels};

type Tokenize = Box<dyn Fn(&str) -> Tokens>;

pub struct Embedder {
    tokenize: Tokenize,
    bert: Bert,
}

impl Embedder {
    pub fn load(id: &str, source: &Source) -> Result<Self> {
        let spec = ModelSpec::of(id)?;
        let tensors = Tensors::open(download::open(&spec.weights, source)?)?;
        let vocabulary = download::read(&spec.vocabulary, source)?;
        let tokenize: Tokenize = if id == MULTILINGUAL_ID {
            let tokenizer = Unigram::new(&vocabulary, spec.most_tokens)?;
            Box::new(move |text| tokenizer.single(text))
        } else {
            let tokenizer = Tokenizer::new(&vocabulary, spec.most_tokens)?;
            Box::new(move |text| tokenizer.single(text))
        };
        Ok(Self { tokenize, bert: Bert::load(tensors, spec.prefix, spec.shape)? })
    }

    pub fn missing_bytes(id: &str, source: &Source) -> u64 {
        let files = ModelSpec::of(id).into_iter().flat_map(|it| [&it.weights, &it.vocabulary]);
        files.filter(|file| !file.path(source).exists()).map(|file| file.bytes).sum()
    }

    pub fn embed(&self, texts: &[&str]) -> Result<Vec<Vec<f32>>> {
        let inputs: Vec<_> = texts.iter().map(|text| (self.tokenize)(text)).collect();
        let mut vectors = self.bert.encode(&inputs)?;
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
    pub fn load(id: &str, source: &Source) -> Result<Self> {
        let spec = ModelSpec::of(id)?;
        let tensors = Tensors::open(download::open(&spec.weights, source)?)?;
        let pooler = Linear::load(&tensors, &[format!("{}pooler.dense", spec.prefix)])?;
        let classifier = Linear::load(&tensors, &["classifier"])?;
        let tokenizer =
            Tokenizer::new(&download::read(&spec.vocabulary, source)?, spec.most_tokens)?;
        let bert = Bert::load(tensors, spec.prefix, spec.shape)?;
        Ok(Self { tokenizer, bert, pooler, classifier })
    }

    pub fn logits(&self, pairs: &[(&str, &str)]) -> Result<Vec<f32>> {
        let inputs: Vec<_> =
            pairs.iter().map(|(query, text)| self.tokenizer.pair(query, text)).collect();
        let (mut pooled, mut logits) = (Vec::new(), Vec::new());
        self.pooler.apply(&self.bert.encode(&inputs)?.concat(), &mut pooled);
        pooled.iter_mut().for_each(|value| *value = value.tanh());
        self.classifier.apply(&pooled, &mut logits);
        Ok(logits)
    }
}

/// Every row of `left` times every row of `right`, each `width` long: one row of products for each
/// row of `left`.
pub fn dot_products(left: &[f32], right: &[f32], width: usize) -> Vec<f32> {
    let mut products = vec![0.0; left.len() / width * (right.len() / width)];
    let columns = |values| kernels::columns(values, width, values.len() / width, width);
    kernels::multiply(
        &mut products,
        right.len() / width,
        columns(right).reversed_axes(),
        columns(left),
        false,
    );
    products
}
