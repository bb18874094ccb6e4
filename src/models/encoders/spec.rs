//! Which models there are: each one's pinned files and its shape. Another BERT is one more entry.

use anyhow::{Context, Result};

use super::bert::{Pooling, Shape};
use super::download::Pinned;
use super::{CROSS_ENCODER_ID, DIMENSIONS, EMBEDDER_ID, MULTILINGUAL_ID};

pub struct ModelSpec {
    /// Names the pinned weights in cache keys.
    pub id: &'static str,
    pub weights: Pinned,
    pub vocabulary: Pinned,
    /// What the names of the encoder's tensors begin with.
    pub prefix: &'static str,
    pub shape: Shape,
    /// Where its input is cut.
    pub most_tokens: usize,
}

const MINI_LM: Pinned = Pinned {
    repository: "sentence-transformers/all-MiniLM-L6-v2",
    revision: "1110a243fdf4706b3f48f1d95db1a4f5529b4d41",
    file: "model.safetensors",
    bytes: 90_868_376,
    sha256: "53aa51172d142c89d9012cce15ae4d6cc0ca6895895114379cacb4fab128d9db",
    crc32: 0x1727_9aed,
};
const UNCASED_ENGLISH: Pinned = Pinned {
    file: "vocab.txt",
    bytes: 231_508,
    sha256: "07eced375cec144d27c900241f3e339478dec958f92fddbc551f295c992038a3",
    crc32: 0xe308_4609,
    ..MINI_LM
};
const MULTILINGUAL: Pinned = Pinned {
    repository: "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2",
    revision: "e8f8c211226b894fcb81acc59f3b34ba3efd5f42",
    file: "model.safetensors",
    bytes: 470_641_600,
    sha256: "eaa086f0ffee582aeb45b36e34cdd1fe2d6de2bef61f8a559a1bbc9bd955917b",
    crc32: 0x242f_8337,
};

const MODELS: &[ModelSpec] = &[
    ModelSpec {
        id: EMBEDDER_ID,
        weights: MINI_LM,
        vocabulary: UNCASED_ENGLISH,
        prefix: "",
        shape: Shape { width: DIMENSIONS, layers: 6, heads: 12, pooling: Pooling::Mean },
        // As sentence-transformers has it.
        most_tokens: 256,
    },
    ModelSpec {
        id: MULTILINGUAL_ID,
        weights: MULTILINGUAL,
        vocabulary: Pinned {
            file: "tokenizer.json",
            bytes: 9_081_518,
            sha256: "2c3387be76557bd40970cec13153b3bbf80407865484b209e655e5e4729076b8",
            crc32: 0x7ed9_cd30,
            ..MULTILINGUAL
        },
        prefix: "",
        shape: Shape { width: DIMENSIONS, layers: 12, heads: 12, pooling: Pooling::Mean },
        // sentence-transformers stops at 128, short of a long passage with its context.
        most_tokens: 256,
    },
    ModelSpec {
        id: CROSS_ENCODER_ID,
        weights: Pinned {
            repository: "cross-encoder/ms-marco-MiniLM-L6-v2",
            revision: "233902d25c440f23af6f7d6e94d2946bac0bee0a",
            file: "model.safetensors",
            bytes: 90_870_598,
            sha256: "821d1aa69520101d6e0737f78a042ae25b19e5cb9160701909d10434f4aeb0ae",
            crc32: 0x1b03_0849,
        },
        vocabulary: UNCASED_ENGLISH,
        prefix: "bert.",
        shape: Shape { width: 384, layers: 6, heads: 12, pooling: Pooling::FirstToken },
        most_tokens: 512,
    },
];

impl ModelSpec {
    pub fn of(id: &str) -> Result<&'static Self> {
        MODELS.iter().find(|spec| spec.id == id).with_context(|| format!("there is no model {id}"))
    }
}
