//! Takes the encoders' place in a build without the `models` feature, such as the Action's validator.

use anyhow::{Result, anyhow};

pub enum Absent {}

pub type Embedder = Absent;
pub type CrossEncoder = Absent;

impl Absent {
    pub fn load(_offline: bool) -> Result<Self> {
        Err(anyhow!("this build has no models; install openclaw-bench with its default features"))
    }

    pub fn embed(&self, _: &[&str]) -> Result<Vec<Vec<f32>>> {
        match *self {}
    }

    pub fn logits(&self, _: &[(&str, &str)]) -> Result<Vec<f32>> {
        match *self {}
    }
}

pub fn dot_products(left: &[f32], right: &[f32], width: usize) -> Vec<f32> {
    let with_each = |a| right.chunks(width).map(move |b| b.iter().zip(a).map(|(x, y): (&f32, &f32)| x * y).sum());
    left.chunks(width).flat_map(with_each).collect()
}
