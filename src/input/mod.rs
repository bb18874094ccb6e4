//! Reads users' files, within limits: as text, as JSON, or as records with named fields.

pub mod json;
mod layouts;
mod lines;
mod markdown;
pub mod records;
mod table;
mod yaml;

use std::borrow::Cow;
use std::fs::File;
use std::io::{BufRead, BufReader, Read};
use std::path::Path;

use anyhow::{Context, Result, bail};
use encoding_rs::UTF_8;
use flate2::bufread::MultiGzDecoder;

pub const MIB: u64 = 1 << 20;
/// A parser allocates for each mark, so a small file of little else could fill the memory.
pub const MOST_MARKS: usize = 2_000_000;
const GZIP: [u8; 2] = [0x1f, 0x8b];

/// A file to read as a stream, unpacked if it is compressed with gzip.
pub fn open(path: &Path) -> Result<Box<dyn Read>> {
    let open = || -> std::io::Result<Box<dyn Read>> {
        let mut file = BufReader::new(File::open(path)?);
        let is_packed = file.fill_buf()?.starts_with(&GZIP);
        Ok(if is_packed { Box::new(MultiGzDecoder::new(file)) } else { Box::new(file) })
    };
    open().with_context(|| format!("cannot read {}", path.display()))
}

/// What a file's name says of its format, in lower case: `csv` for `a.CSV` and `a.csv.gz`.
pub fn extension(path: &Path) -> String {
    let name = path.file_name().unwrap_or_default().to_string_lossy().to_lowercase();
    name.trim_end_matches(".gz").rsplit_once('.').map_or("", |(_, end)| end).to_owned()
}

/// How many of the bytes may give a file structure: punctuation, tabs and line ends.
pub fn marks(bytes: &[u8]) -> usize {
    let is_mark = |byte: &&u8| byte.is_ascii_punctuation() || b"\t\n".contains(byte);
    bytes.iter().filter(|&&byte| byte != b'"').filter(is_mark).count()
}

/// The file's bytes, or `None` if there are more than `limit`.
pub fn read_at_most(path: &Path, limit: u64) -> Result<Option<Vec<u8>>> {
    let read = || -> std::io::Result<_> {
        let file = File::open(path)?;
        let size = file.metadata()?.len();
        if size > limit {
            return Ok(None);
        }
        let mut bytes = Vec::with_capacity(size as usize + 1);
        file.take(limit + 1).read_to_end(&mut bytes)?;
        Ok(Some(bytes).filter(|bytes| bytes.len() as u64 <= limit))
    };
    read().with_context(|| format!("cannot read {}", path.display()))
}

pub fn read_text(path: &Path, limit: u64) -> Result<String> {
    let mut bytes = read_at_most(path, limit)?;
    if let Some(packed) = bytes.take_if(|bytes| bytes.starts_with(&GZIP)) {
        bytes = unpack(&packed, limit)
            .with_context(|| format!("{} is a damaged gzip file", path.display()))?;
    }
    let Some(bytes) = bytes else {
        bail!(
            "{} is larger than the limit of {} MiB; split it, or check that it is the right file",
            path.display(),
            limit / MIB
        )
    };
    decode(bytes).with_context(|| path.display().to_string())
}

/// Measures first, so that refusing a file takes no memory.
fn unpack(packed: &[u8], limit: u64) -> std::io::Result<Option<Vec<u8>>> {
    let unpacked = || MultiGzDecoder::new(packed).take(limit + 1);
    let size = std::io::copy(&mut unpacked(), &mut std::io::sink())?;
    if size > limit {
        return Ok(None);
    }
    let mut bytes = Vec::with_capacity(size as usize + 1);
    unpacked().read_to_end(&mut bytes).map(|_| Some(bytes))
}

/// UTF-8, or what a byte-order mark names, as text with `\n` line endings.
pub fn decode(bytes: Vec<u8>) -> Result<String> {
    if [&b"PK\x03\x04"[..], b"\xd0\xcf\x11\xe0", &GZIP].iter().any(|own| bytes.starts_with(own)) {
        bail!(
            "this is a spreadsheet or an archive, not text; save it as CSV (UTF-8), or unpack it"
        );
    }
    let (text, _, is_malformed) = UTF_8.decode(&bytes);
    if let Some(at) = text.find(if is_malformed { '\u{fffd}' } else { '\0' }) {
        let line = text[..at].split('\n').count();
        let fault = if is_malformed {
            "is not valid UTF-8"
        } else {
            "holds a NUL, so it is not UTF-8 text"
        };
        bail!("line {line} {fault}; save the file as UTF-8");
    }
    let mut text = match text {
        Cow::Owned(text) => text,
        Cow::Borrowed(_) => String::from_utf8(bytes)?,
    };
    // Files that were joined end to end carry a mark at the start of each.
    if text.contains('\u{feff}') {
        text = text.trim_start_matches('\u{feff}').replace("\n\u{feff}", "\n");
    }
    if text.contains('\r') {
        text = text.replace("\r\r\n", "\n").replace("\r\n", "\n").replace('\r', "\n");
    }
    text.truncate(text.trim_end_matches('\u{1a}').len());
    Ok(text)
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    #[test]
    fn byte_order_marks_and_line_ends_make_no_difference() {
        let utf16 = |text: &str, order: fn(u16) -> [u8; 2]| {
            text.encode_utf16().flat_map(order).collect::<Vec<u8>>()
        };
        for bytes in [
            "\u{feff}café\r\nb\r\n".as_bytes().to_vec(),
            "café\rb\r\x1a".as_bytes().to_vec(),
            utf16("\u{feff}café\r\nb\n", u16::to_le_bytes),
            utf16("\u{feff}café\nb\n", u16::to_be_bytes),
        ] {
            assert_eq!(decode(bytes).unwrap(), "café\nb\n");
        }
    }

    #[test]
    fn no_encoding_is_guessed() {
        // Russian, Polish and French as Windows saves them, and UTF-16 with no mark.
        for line in [&b"\xef\xf0\xe8\xe2\xe5\xf2"[..], b"r\xeace", b"caf\xe9", b"a\0b\0"] {
            let error = decode([b"query\n", line].concat()).unwrap_err().to_string();
            assert!(error.starts_with("line 2 ") && error.ends_with("save the file as UTF-8"));
        }
    }

    proptest! {
        #![proptest_config(crate::seeded())]
        #[test]
        fn any_bytes_give_clean_text_or_an_error(bytes in prop::collection::vec(any::<u8>(),
            0..40)) {
            prop_assert!(decode(bytes).map_or(true, |text| !text.contains(['\r', '\0'])));
        }
    }
}
