//! Reads files as people really save them: any common encoding, any line ending, JSON or a
//! spreadsheet's table.

pub mod guard;
pub mod json;
mod layouts;
pub mod records;
pub mod table;
mod yaml;

use std::fs::File;
use std::io::{BufRead, BufReader, Read};
use std::path::Path;

use anyhow::{Context, Result, bail};
use encoding_rs::{Encoding, UTF_8, UTF_16BE, UTF_16LE, WINDOWS_1252};
use flate2::bufread::MultiGzDecoder;

pub const MIB: u64 = 1 << 20;
const GZIP: [u8; 2] = [0x1f, 0x8b];

/// A file to read as a stream, unpacked if it is compressed with gzip.
pub fn open(path: &Path) -> Result<Box<dyn Read>> {
    guard::check(path)?;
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

/// The file's bytes, or `None` if there are more than `limit`.
pub fn read_at_most(path: &Path, limit: u64) -> Result<Option<Vec<u8>>> {
    guard::check(path)?;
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
        let mut unpacked = Vec::new();
        let read = MultiGzDecoder::new(&packed[..]).take(limit + 1).read_to_end(&mut unpacked);
        read.with_context(|| format!("{} is a damaged gzip file", path.display()))?;
        bytes = Some(unpacked).filter(|bytes| bytes.len() as u64 <= limit);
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

/// Text with `\n` line endings and no byte-order mark.
pub fn decode(bytes: Vec<u8>) -> Result<String> {
    if bytes.starts_with(b"PK\x03\x04") || bytes.starts_with(&[0xd0, 0xcf, 0x11, 0xe0]) {
        bail!(
            "this is a spreadsheet or an archive, not text; save it as CSV (UTF-8), or unpack it"
        );
    }
    if bytes.starts_with(&GZIP) {
        bail!("this file is compressed with gzip; unpack it first");
    }
    let mut text = match (wide_encoding(&bytes), String::from_utf8(bytes)) {
        (None, Ok(text)) => text,
        (Some(encoding), Ok(text)) => decode_as(encoding, text.as_bytes())?,
        (Some(encoding), Err(error)) => decode_as(encoding, error.as_bytes())?,
        (None, Err(error)) if is_western(error.as_bytes()) => {
            decode_as(WINDOWS_1252, error.as_bytes())?
        }
        (None, Err(error)) => {
            let line = error.as_bytes()[..error.utf8_error().valid_up_to()]
                .split(|&byte| byte == b'\n')
                .count();
            bail!("line {line} is not valid UTF-8; save the file as UTF-8")
        }
    };
    if text.contains('\0') {
        bail!("this is not a text file (it holds NUL bytes); save it as UTF-8");
    }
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

fn wide_encoding(bytes: &[u8]) -> Option<&'static Encoding> {
    match (Encoding::for_bom(bytes), bytes) {
        (Some((encoding, _)), _) => Some(encoding).filter(|&encoding| encoding != UTF_8),
        (None, [1..=127, 0, _, 0, ..]) => Some(UTF_16LE),
        (None, [0, 1..=127, 0, _, ..]) => Some(UTF_16BE),
        _ => None,
    }
}

fn decode_as(encoding: &'static Encoding, bytes: &[u8]) -> Result<String> {
    let (text, malformed) = encoding.decode_with_bom_removal(bytes);
    if malformed {
        bail!("the file is damaged {} text; save it as UTF-8", encoding.name());
    }
    Ok(text.into_owned())
}

/// Western text has accents here and there. Runs of high bytes mean another script, and a valid
/// multi-byte character means damaged UTF-8; a guess would garble either.
fn is_western(bytes: &[u8]) -> bool {
    !bytes.windows(3).any(|run| run.iter().all(|byte| !byte.is_ascii()))
        && bytes.utf8_chunks().all(|chunk| chunk.valid().is_ascii())
        && reads_as_western(&WINDOWS_1252.decode_without_bom_handling(bytes).0)
}

/// Other encodings of the Latin script, read as Windows-1252, put signs and capitals inside words,
/// or give letters that Western languages hardly use.
fn reads_as_western(text: &str) -> bool {
    let is_garbled = |(before, c): (char, char)| match c {
        _ if c.is_ascii() => false,
        'Š' | 'š' | 'Ž' | 'ž' | 'Ÿ' | 'ƒ' | 'ˆ' | 'ð' | 'þ' | 'ý' | 'Ð' | 'Þ' | 'Ý' => {
            true
        }
        '²' | '³' => before != 'm',
        _ if c.is_alphabetic() => c.is_uppercase() && before.is_lowercase(),
        _ => c.is_control() || before.is_alphabetic() && "¹¼½¾¿¡±¶¥£¦¯¨¸†‡‰‹".contains(c),
    };
    let is_czech = text.contains('ø') && text.contains(['ì', 'í', 'ù']);
    !is_czech && !" ".chars().chain(text.chars()).zip(text.chars()).any(is_garbled)
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    #[test]
    fn every_common_encoding_gives_the_same_text() {
        let utf16 = |text: &str, order: fn(u16) -> [u8; 2]| {
            text.encode_utf16().flat_map(order).collect::<Vec<u8>>()
        };
        for bytes in [
            "\u{feff}café\r\nb\r\n".as_bytes().to_vec(),
            b"caf\xe9\rb\r\x1a".to_vec(),
            utf16("\u{feff}café\r\nb\n", u16::to_le_bytes),
            utf16("\u{feff}café\nb\n", u16::to_be_bytes),
            utf16("café\nb\n", u16::to_le_bytes),
        ] {
            assert_eq!(decode(bytes).unwrap(), "café\nb\n");
        }
    }

    #[test]
    fn an_unknown_encoding_is_refused_with_its_line() {
        let error = decode(b"query\n\xef\xf0\xe8\xe2\xe5\xf2".to_vec()).unwrap_err();
        assert!(error.to_string().contains("line 2 is not valid UTF-8"));
        // Polish and Turkish as Windows saves them, and German as an old Mac does.
        for bytes in [&b"ma\xb3y dom"[..], b"\xfeifre nerede", b"die T\x9fr"] {
            assert!(decode(bytes.to_vec()).is_err());
        }
        let western = b"\xbfD\xf3nde? L\x92\xe9t\xe9, 3 m\xb2, 5 \x80, \xc4rger, K\xf8ge";
        assert_eq!(decode(western.to_vec()).unwrap(), "¿Dónde? L’été, 3 m², 5 €, Ärger, Køge");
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
