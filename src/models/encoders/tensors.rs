//! Reads a safetensors file piece by piece. Half of a model is its table of words, of which a
//! search inside the agent needs a dozen rows.

use std::fs::File;
use std::io::{Read, Seek, SeekFrom};
use std::ops::Range;
use std::sync::{Mutex, PoisonError};

use anyhow::{Context, Result};
use safetensors::tensor::Metadata;

pub struct Tensors {
    file: Mutex<File>,
    metadata: Metadata,
    data_start: u64,
}

impl Tensors {
    pub fn open(mut file: File) -> Result<Self> {
        let mut length = [0; 8];
        file.rewind()?;
        file.read_exact(&mut length)?;
        let mut header = Vec::new();
        let read = (&file).take(u64::from_le_bytes(length)).read_to_end(&mut header)?;
        let metadata = serde_json::from_slice(&header)?;
        Ok(Self { file: Mutex::new(file), metadata, data_start: 8 + read as u64 })
    }

    pub fn floats(&self, name: &str) -> Result<Vec<f32>> {
        self.read(self.bytes_of(name)?)
    }

    pub fn row(&self, name: &str, row: usize, width: usize) -> Result<Vec<f32>> {
        let start = self.bytes_of(name)?.start + row * width * size_of::<f32>();
        self.read(start..start + width * size_of::<f32>())
    }

    fn bytes_of(&self, name: &str) -> Result<Range<usize>> {
        let info = self.metadata.info(name).with_context(|| format!("no tensor {name}"))?;
        Ok(info.data_offsets.0..info.data_offsets.1)
    }

    fn read(&self, range: Range<usize>) -> Result<Vec<f32>> {
        let mut file = self.file.lock().unwrap_or_else(PoisonError::into_inner);
        let mut bytes = vec![0; range.len()];
        file.seek(SeekFrom::Start(self.data_start + range.start as u64))?;
        file.read_exact(&mut bytes)?;
        Ok(bytes.as_chunks().0.iter().map(|&bytes| f32::from_le_bytes(bytes)).collect())
    }
}
