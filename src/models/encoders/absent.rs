//! Takes the encoders' place in a build without the `models` feature, such as the Action's
//! validator.

use anyhow::{Result, anyhow};

pub enum Absent {}

pub type Embedder = Absent;
pub type CrossEncoder = Absent;

impl Absent {
    pub fn load(_: &str, source: &super::Source) -> Result<Self> {
        let fetch = if source.offline { "read" } else { "download" };
        Err(anyhow!(
            "this build cannot {fetch} the models in {}; install it with its default features",
            source.folder.display()
        ))
    }

    pub fn missing_bytes(_: &str, _: &super::Source) -> u64 {
        0
    }

    pub fn embed(&self, _: &[&str]) -> Result<Vec<Vec<f32>>> {
        match *self {}
    }

    pub fn logits(&self, _: &[(&str, &str)]) -> Result<Vec<f32>> {
        match *self {}
    }
}

pub fn dot_products(left: &[f32], right: &[f32], width: usize) -> Vec<f32> {
    let with_each = |a| {
        right.chunks(width).map(move |b| b.iter().zip(a).map(|(x, y): (&f32, &f32)| x * y).sum())
    };
    left.chunks(width).flat_map(with_each).collect()
}
