//! The forward pass of a BERT.
//!
//! Many texts are laid end to end in each matrix product, so there is no padding; only attention
//! looks at them one by one. Each thread takes whole batches.

use anyhow::Result;
use rayon::prelude::*;

use super::kernels;
use super::kernels::{columns, multiply};
use super::tensors::Tensors;

const BATCH_TOKENS: usize = 384;

pub struct Tokens {
    pub ids: Vec<u32>,
    /// Where the second text of a pair begins.
    pub second_from: usize,
}

/// What to keep of the last layer.
#[derive(Clone, Copy, PartialEq)]
pub enum Pooling {
    Mean,
    FirstToken,
}

#[derive(Clone, Copy)]
pub struct Shape {
    pub width: usize,
    pub layers: usize,
    pub heads: usize,
    pub pooling: Pooling,
}

pub struct Linear {
    /// One column of outputs for each input.
    weights: Vec<f32>,
    bias: Vec<f32>,
}

impl Linear {
    /// Several layers that read the same input become one.
    pub fn load(tensors: &Tensors, names: &[impl AsRef<str>]) -> Result<Self> {
        let joined = |part: &str| -> Result<Vec<f32>> {
            let parts =
                names.iter().map(|name| tensors.floats(&format!("{}.{part}", name.as_ref())));
            Ok(parts.collect::<Result<Vec<_>>>()?.concat())
        };
        let (by_output, bias) = (joined("weight")?, joined("bias")?);
        let (outputs, inputs) = (bias.len(), by_output.len() / bias.len());
        let mut weights = vec![0.0; by_output.len()];
        kernels::transpose(&mut weights, outputs, columns(&by_output, inputs, outputs, inputs));
        Ok(Self { weights, bias })
    }

    pub fn apply(&self, input: &[f32], out: &mut Vec<f32>) {
        out.clear();
        (0..input.len() * self.bias.len() / self.weights.len())
            .for_each(|_| out.extend_from_slice(&self.bias));
        self.add_product(input, out);
    }

    /// Adds this layer's output to `residual`.
    fn apply_onto(&self, input: &[f32], residual: &mut [f32]) {
        for row in residual.chunks_exact_mut(self.bias.len()) {
            row.iter_mut().zip(&self.bias).for_each(|(value, bias)| *value += bias);
        }
        self.add_product(input, residual);
    }

    fn add_product(&self, input: &[f32], out: &mut [f32]) {
        let (outputs, inputs) = (self.bias.len(), self.weights.len() / self.bias.len());
        let weights = columns(&self.weights, outputs, inputs, outputs);
        multiply(out, outputs, weights, columns(input, inputs, input.len() / inputs, inputs), true);
    }
}

struct Norm {
    scale: Vec<f32>,
    shift: Vec<f32>,
}

impl Norm {
    fn load(tensors: &Tensors, parent: &str) -> Result<Self> {
        let part = |part: &str| tensors.floats(&format!("{parent}.LayerNorm.{part}"));
        Ok(Self { scale: part("weight")?, shift: part("bias")? })
    }

    fn apply(&self, rows: &mut [f32]) {
        kernels::layer_norm(rows, &self.scale, &self.shift);
    }
}

struct Layer {
    shape: Shape,
    query: Linear,
    key_value: Linear,
    attention_out: Linear,
    attention_norm: Norm,
    expand: Linear,
    contract: Linear,
    out_norm: Norm,
}

/// One thread's working memory, reused from batch to batch.
#[derive(Default)]
struct Buffers {
    queries: Vec<f32>,
    keys_values: Vec<f32>,
    keys: Vec<f32>,
    weights: Vec<f32>,
    context: Vec<f32>,
    wide: Vec<f32>,
}

impl Layer {
    fn load(tensors: &Tensors, name: &str, shape: Shape) -> Result<Self> {
        let linear = |parts: &[&str]| {
            Linear::load(
                tensors,
                &parts.iter().map(|part| format!("{name}.{part}")).collect::<Vec<_>>(),
            )
        };
        // Attention's scale is folded into the queries.
        let mut query = linear(&["attention.self.query"])?;
        query
            .weights
            .iter_mut()
            .chain(&mut query.bias)
            .for_each(|value| *value /= ((shape.width / shape.heads) as f32).sqrt());
        Ok(Self {
            shape,
            query,
            key_value: linear(&["attention.self.key", "attention.self.value"])?,
            attention_out: linear(&["attention.output.dense"])?,
            attention_norm: Norm::load(tensors, &format!("{name}.attention.output"))?,
            expand: linear(&["intermediate.dense"])?,
            contract: linear(&["output.dense"])?,
            out_norm: Norm::load(tensors, &format!("{name}.output"))?,
        })
    }

    /// With `first_only`, `states` shrinks to each text's first token, which still attends to all
    /// of them.
    fn apply(
        &self,
        states: &mut Vec<f32>,
        batch: &[Tokens],
        first_only: bool,
        buffers: &mut Buffers,
    ) {
        let width = self.shape.width;
        self.key_value.apply(states, &mut buffers.keys_values);
        if first_only {
            let mut start = 0;
            for (row, text) in batch.iter().enumerate() {
                states.copy_within(start * width..(start + 1) * width, row * width);
                start += text.ids.len();
            }
            states.truncate(batch.len() * width);
        }
        self.query.apply(states, &mut buffers.queries);
        buffers.context.resize(states.len(), 0.0);
        let (mut key_row, mut query_row) = (0, 0);
        for text in batch {
            let (keys, queries) = (text.ids.len(), if first_only { 1 } else { text.ids.len() });
            attend(self.shape, buffers, (key_row, keys), (query_row, queries));
            (key_row, query_row) = (key_row + keys, query_row + queries);
        }
        self.attention_out.apply_onto(&buffers.context, states);
        self.attention_norm.apply(states);

        self.expand.apply(states, &mut buffers.wide);
        kernels::gelu(&mut buffers.wide);
        self.contract.apply_onto(&buffers.wide, states);
        self.out_norm.apply(states);
    }
}

/// Attention within one text, whose keys and queries are each given as (first row, count).
fn attend(
    Shape { width, heads, .. }: Shape,
    buffers: &mut Buffers,
    (key_row, keys): (usize, usize),
    (query_row, queries): (usize, usize),
) {
    let (padded, head_width) = (kernels::padded(keys), width / heads);
    let keys_values = &buffers.keys_values[key_row * 2 * width..];
    buffers.keys.resize(padded * width, 0.0);
    kernels::transpose(&mut buffers.keys, padded, columns(keys_values, width, keys, 2 * width));
    buffers.weights.resize(padded * queries, 0.0);
    for head in (0..width).step_by(head_width) {
        let head_keys = columns(&buffers.keys[head * padded..], keys, head_width, padded);
        let head_queries =
            columns(&buffers.queries[query_row * width + head..], head_width, queries, width);
        multiply(&mut buffers.weights, padded, head_keys, head_queries, false);
        buffers.weights.chunks_exact_mut(padded).for_each(|row| row[keys..].fill(f32::MIN));
        kernels::softmax(&mut buffers.weights, padded);
        let values = columns(&keys_values[width + head..], head_width, keys, 2 * width);
        let weights = columns(&buffers.weights, keys, queries, padded);
        multiply(&mut buffers.context[query_row * width + head..], width, values, weights, false);
    }
}

pub struct Bert {
    shape: Shape,
    tensors: Tensors,
    /// The name of the table of words, whose rows are read as they are needed.
    words: String,
    positions: Vec<f32>,
    segments: Vec<f32>,
    norm: Norm,
    layers: Vec<Layer>,
}

impl Bert {
    pub fn load(tensors: Tensors, prefix: &str, shape: Shape) -> Result<Self> {
        let table =
            |name: &str| tensors.floats(&format!("{prefix}embeddings.{name}_embeddings.weight"));
        let layer = |number: usize| {
            Layer::load(&tensors, &format!("{prefix}encoder.layer.{number}"), shape)
        };
        Ok(Self {
            shape,
            words: format!("{prefix}embeddings.word_embeddings.weight"),
            positions: table("position")?,
            segments: table("token_type")?,
            norm: Norm::load(&tensors, &format!("{prefix}embeddings"))?,
            layers: (0..shape.layers).map(layer).collect::<Result<_>>()?,
            tensors,
        })
    }

    /// One vector for each text.
    pub fn encode(&self, texts: &[Tokens]) -> Result<Vec<Vec<f32>>> {
        let mut batches = Vec::new();
        let (mut start, mut tokens) = (0, 0);
        for (position, text) in texts.iter().enumerate() {
            tokens += text.ids.len();
            if tokens >= BATCH_TOKENS || position + 1 == texts.len() {
                batches.push(&texts[start..=position]);
                (start, tokens) = (position + 1, 0);
            }
        }
        let encode = |buffers: &mut Buffers, batch| self.encode_batch(batch, buffers);
        let vectors = batches.into_par_iter().with_max_len(4).map_init(Buffers::default, encode);
        Ok(vectors.collect::<Result<Vec<_>>>()?.into_iter().flatten().collect())
    }

    fn encode_batch(&self, batch: &[Tokens], buffers: &mut Buffers) -> Result<Vec<Vec<f32>>> {
        let Shape { width, layers, pooling, .. } = self.shape;
        let mut states = Vec::new();
        for text in batch {
            for (position, &id) in text.ids.iter().enumerate() {
                let word = self.tensors.row(&self.words, id as usize, width)?;
                let place = &self.positions[position * width..][..width];
                let segment =
                    &self.segments[usize::from(position >= text.second_from) * width..][..width];
                states.extend((0..width).map(|i| word[i] + place[i] + segment[i]));
            }
        }
        self.norm.apply(&mut states);
        for (number, layer) in (1..).zip(&self.layers) {
            layer.apply(
                &mut states,
                batch,
                pooling == Pooling::FirstToken && number == layers,
                buffers,
            );
        }
        let mut rows = states.chunks_exact(width);
        let pool = |text: &Tokens| {
            let count = if pooling == Pooling::Mean { text.ids.len() } else { 1 };
            let mut mean = vec![0.0; width];
            for row in rows.by_ref().take(count) {
                mean.iter_mut().zip(row).for_each(|(sum, value)| *sum += value / count as f32);
            }
            mean
        };
        Ok(batch.iter().map(pool).collect())
    }
}
