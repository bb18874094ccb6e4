//! The small models that run in this process: two embedders and a cross-encoder.

#[cfg(feature = "models")]
mod bert;
#[cfg(feature = "models")]
mod download;
#[cfg(feature = "models")]
mod heads;
#[cfg(not(feature = "models"))]
#[path = "absent.rs"]
mod heads;
#[cfg(feature = "models")]
mod kernels;
#[cfg(feature = "models")]
mod spec;
#[cfg(feature = "models")]
mod tensors;
#[cfg(feature = "models")]
mod tokenizer;
#[cfg(feature = "models")]
mod unigram;

use std::cell::OnceCell;
use std::collections::HashMap;
use std::hash::Hash;
use std::path::PathBuf;

use anyhow::Result;

pub use heads::dot_products;
use heads::{CrossEncoder, Embedder};

pub const DIMENSIONS: usize = 384;
/// These name the pinned weights in cache keys.
pub const EMBEDDER_ID: &str = "all-MiniLM-L6-v2@1110a243";
const MULTILINGUAL_ID: &str = "paraphrase-multilingual-MiniLM-L12-v2@e8f8c211";
pub const CROSS_ENCODER_ID: &str = "ms-marco-MiniLM-L6-v2@233902d2";

/// Which embedder.
#[derive(Clone, Copy, PartialEq)]
pub enum Embedding {
    English,
    Multilingual,
}

impl Embedding {
    pub fn id(self) -> &'static str {
        match self {
            Self::English => EMBEDDER_ID,
            Self::Multilingual => MULTILINGUAL_ID,
        }
    }
}

/// Where the models are kept.
pub fn folder() -> Result<PathBuf> {
    crate::storage::home::folder("OPENCLAW_BENCH_MODELS", dirs::cache_dir())
}

pub struct Source {
    pub folder: PathBuf,
    /// Forbids downloads.
    pub offline: bool,
    /// Checks the files against damage only, which is several times faster.
    #[cfg_attr(not(feature = "models"), expect(dead_code, reason = "there are no files"))]
    pub is_hurried: bool,
    #[cfg_attr(not(feature = "models"), expect(dead_code, reason = "only a download reports"))]
    pub progress: std::sync::Arc<dyn crate::ui::Progress>,
}

/// Loads each model on first use, downloading it if need be.
pub struct Models {
    source: Source,
    embedders: [OnceCell<Embedder>; 2],
    cross_encoder: OnceCell<CrossEncoder>,
}

impl Models {
    pub fn new(source: Source) -> Self {
        Self { source, embedders: Default::default(), cross_encoder: OnceCell::new() }
    }

    /// A unit vector for each text, from the English embedder.
    pub fn embed(&self, texts: &[&str]) -> Result<Vec<Vec<f32>>> {
        self.embed_with(Embedding::English, texts)
    }

    pub fn embed_with(&self, model: Embedding, texts: &[&str]) -> Result<Vec<Vec<f32>>> {
        once_each(texts, |texts| self.embedder(model)?.embed(texts))
    }

    /// Loads the embedder now, so that a download does not start under a progress bar.
    pub fn prepare_embedder(&self, model: Embedding) -> Result<()> {
        self.embedder(model).map(drop)
    }

    /// How many bytes the embedder's first use would download, if any.
    pub fn embedder_download(&self, model: Embedding) -> Option<u64> {
        Some(Embedder::missing_bytes(model.id(), &self.source)).filter(|&bytes| bytes > 0)
    }

    fn embedder(&self, model: Embedding) -> Result<&Embedder> {
        loaded(&self.embedders[model as usize], || Embedder::load(model.id(), &self.source))
    }

    /// Loads the cross-encoder now, so that a download does not start under a progress bar.
    pub fn prepare_cross_encoder(&self) -> Result<()> {
        self.cross_encoder().map(drop)
    }

    fn cross_encoder(&self) -> Result<&CrossEncoder> {
        loaded(&self.cross_encoder, || CrossEncoder::load(CROSS_ENCODER_ID, &self.source))
    }

    /// How well each text answers its query, as a logit, for (query, text) pairs.
    pub fn logits(&self, pairs: &[(&str, &str)]) -> Result<Vec<f32>> {
        once_each(pairs, |pairs| self.cross_encoder()?.logits(pairs))
    }
}

fn loaded<T>(cell: &OnceCell<T>, load: impl FnOnce() -> Result<T>) -> Result<&T> {
    match cell.get() {
        Some(model) => Ok(model),
        None => load().map(|model| cell.get_or_init(|| model)),
    }
}

/// Computes equal inputs once, and nothing at all for no input.
fn once_each<I: Copy + Eq + Hash, O: Clone>(
    inputs: &[I],
    compute: impl FnOnce(&[I]) -> Result<Vec<O>>,
) -> Result<Vec<O>> {
    let (mut distinct, mut position_of) = (Vec::new(), HashMap::new());
    for &input in inputs {
        position_of.entry(input).or_insert_with(|| {
            distinct.push(input);
            distinct.len() - 1
        });
    }
    let outputs = if distinct.is_empty() { Vec::new() } else { compute(&distinct)? };
    Ok(inputs.iter().map(|input| outputs[position_of[input]].clone()).collect())
}

pub fn norm(vector: &[f32]) -> f32 {
    // Separate sums let the compiler use vector instructions.
    let (blocks, rest) = vector.as_chunks::<16>();
    let sums = blocks
        .iter()
        .fold([0.0f32; 16], |sums, block| std::array::from_fn(|i| sums[i] + block[i] * block[i]));
    sums.into_iter().chain(rest.iter().map(|value| value * value)).sum::<f32>().sqrt()
}

pub fn cosine(a: &[f32], b: &[f32]) -> f64 {
    f64::from(a.iter().zip(b).map(|(x, y)| x * y).sum::<f32>() / (norm(a) * norm(b) + 1e-8))
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The same folder as the tests of the binary use, so the models are fetched once.
    fn models() -> Models {
        let folder = crate::storage::home::path_from_env("OPENCLAW_BENCH_MODELS");
        Models::new(Source {
            folder: folder.unwrap_or(concat!(env!("CARGO_MANIFEST_DIR"), "/target/models").into()),
            offline: false,
            is_hurried: false,
            progress: std::sync::Arc::new(crate::ui::Silent),
        })
    }

    #[test]
    fn equal_inputs_are_computed_once() {
        let doubled = once_each(&[1, 2, 1], |distinct| {
            assert_eq!(distinct, [1, 2]);
            Ok(distinct.iter().map(|n| n * 2).collect())
        });
        assert_eq!(doubled.unwrap(), [2, 4, 2]);
    }

    /// The ids are those that the Python package `tokenizers` 1.0.0 gives with the model's own
    /// file.
    #[test]
    fn tokens_match_the_python_tokenizer() {
        let spec = spec::ModelSpec::of(EMBEDDER_ID).unwrap();
        let vocabulary = download::read(&spec.vocabulary, &models().source).unwrap();
        let tokenizer = tokenizer::Tokenizer::new(&vocabulary, spec.most_tokens).unwrap();
        let (too_long, longest) = ("a".repeat(101) + " x", "ab".repeat(50));
        for (text, ids) in [
            (
                "Café NAÏVE Straße İstanbul cafe\u{301} ΟΔΟΣ",
                "7668 15743 2358 27807 9960 7668 1169 29722 29730 29733",
            ),
            (
                "東京タワーへ行く 한국어 abc中def",
                "1879 1755 1709 30262 30265 30201 1945 1653 1469 30006 30021 29991 30014 30020 \
                 29999 30008 5925 1746 13366",
            ),
            (
                "don't—stop… (e.g. $5+3^2) «a_b»",
                "2123 1005 1056 1517 2644 1529 1006 1041 1012 1043 1012 1002 1019 1009 1017 1034 \
                 1016 1007 1077 1037 1035 1038 1090",
            ),
            ("ok👍 fine 👩\u{200d}💻 ❤\u{fe0f}", "100 2986 100 100"),
            (
                "a\0b\u{200b}c\u{ad}d\x1b[0m\te\u{a0}f\u{fffd}g\u{2028}h\u{85}i",
                "5925 2094 1031 1014 2213 1041 1042 2290 7632",
            ),
            (&too_long, "100 1060"),
            (&longest, &format!("19557 {}2497", "3676 ".repeat(48))),
        ] {
            let ours: Vec<_> = tokenizer.single(text).ids.iter().map(u32::to_string).collect();
            assert_eq!(ours.join(" "), format!("101 {ids} 102"), "{text:?}");
        }
    }

    /// These ids, too, are those of `tokenizers` 1.0.0.
    #[test]
    fn multilingual_tokens_match_the_python_tokenizer() {
        let spec = spec::ModelSpec::of(MULTILINGUAL_ID).unwrap();
        let file = download::read(&spec.vocabulary, &models().source).unwrap();
        let tokenizer = unigram::Unigram::new(&file, spec.most_tokens).unwrap();
        for (text, ids) in [
            (
                "Резервная копия создаётся в 02:15",
                "231668 2233 15229 1114 64630 143103 49 4648 12221",
            ),
            ("夜间备份几点运行？ｆｕｌｌ", "6 8097 11158 33929 19555 14087 2391 43565 32 25724"),
            (
                "Größe  44\n- **Café**: cafe\u{301} ﬁn…",
                "66461 5896 20 16459 20370 30913 25442 12 26216 2270 27",
            ),
            ("ok👍 𓀀𓀁 서버는\u{200b} x\u{a0}y", "3664 118280 6 3 146782 769 1022 113"),
        ] {
            let ours: Vec<_> = tokenizer.single(text).ids.iter().map(u32::to_string).collect();
            assert_eq!(ours.join(" "), format!("0 {ids} 2"), "{text:?}");
        }
        assert_eq!(tokenizer.single(&"字".repeat(100_000)).ids.len(), spec.most_tokens);
    }

    #[test]
    fn logits_match_pytorch() {
        let query = "how are backups restored";
        let pairs = [(query, "Backups are restored with restic restore latest."), (query, "")];
        let logits = models().logits(&pairs).unwrap();
        assert!(
            (logits[0] - 6.2992).abs() < 1e-3 && (logits[1] + 10.3523).abs() < 1e-3,
            "{logits:?}"
        );
    }

    #[test]
    fn a_vector_does_not_depend_on_its_neighbours_in_the_batch() {
        let (models, long) = (models(), "word ".repeat(100_000));
        let together = models.embed(&[&long, "the gateway port", "", "[SEP] 東京"]).unwrap();
        let alone = models.embed(&["the gateway port"]).unwrap();
        assert!(cosine(&together[1], &alone[0]) > 0.99999);
        assert!(together.iter().all(|vector| (norm(vector) - 1.0).abs() < 1e-5));
    }
}
