//! Reads the objects of a JSON array or of JSON Lines one at a time, since a data set can run to
//! gigabytes.

use std::cell::Cell;
use std::fmt;
use std::io::{self, BufRead, BufReader, Read};
use std::path::Path;

use anyhow::{Context, Result, anyhow};
use serde::de::{Deserializer, Error, SeqAccess, Visitor};
use serde_json::Value;

use crate::input::{self, MIB, MOST_MARKS};
use crate::text::format;

const MOST_ENTRY_BYTES: usize = 32 * MIB as usize;

type Visit<'a> = &'a mut dyn FnMut(Value) -> Result<()>;

pub fn objects(path: &Path, visit: Visit<'_>) -> Result<()> {
    let unreadable = || format!("cannot read {}", path.display());
    let malformed = |error: serde_json::Error| match error.is_io() {
        true => anyhow!(io::Error::from(error)).context(unreadable()),
        false => anyhow!("{} is not valid UTF-8 JSON, or is cut short: {error}", path.display()),
    };
    let entry = Cell::default();
    let visit = &mut |object| {
        entry.take();
        visit(object)
    };
    let file = Limited { file: input::open(path)?, entry: &entry };
    let mut reader = BufReader::with_capacity(1 << 16, file);
    if reader.fill_buf().with_context(unreadable)?.starts_with("\u{feff}".as_bytes()) {
        reader.consume(3);
    }
    let is_array = reader.fill_buf().with_context(unreadable)?.trim_ascii_start().starts_with(b"[");
    let mut json = serde_json::Deserializer::from_reader(reader);
    if !is_array {
        return json.into_iter().try_for_each(|object| visit(object.map_err(malformed)?));
    }
    let mut failure = None;
    let parsed =
        json.deserialize_seq(Items { visit, failure: &mut failure }).and_then(|()| json.end());
    failure.map_or_else(|| parsed.map_err(malformed), Err)
}

/// Fails once one entry has taken too much.
struct Limited<'a> {
    file: Box<dyn Read>,
    /// The bytes, and the marks among them, since the last entry ended.
    entry: &'a Cell<(usize, usize)>,
}

impl Read for Limited<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let (bytes, marks) = self.entry.get();
        if bytes > MOST_ENTRY_BYTES || marks > MOST_MARKS {
            return Err(io::Error::other(format!(
                "an entry is past the limit of {} MiB, or of {} punctuation marks and line ends",
                MOST_ENTRY_BYTES >> 20,
                format::number(MOST_MARKS)
            )));
        }
        let read = self.file.read(buffer)?;
        self.entry.set((bytes + read, marks + input::marks(&buffer[..read])));
        Ok(read)
    }
}

struct Items<'a, 'b> {
    visit: Visit<'a>,
    /// Carries the visitor's own error past serde, which has room only for its own.
    failure: &'b mut Option<anyhow::Error>,
}

impl<'de> Visitor<'de> for Items<'_, '_> {
    type Value = ();

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("an array")
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut items: A) -> Result<(), A::Error> {
        while let Some(item) = items.next_element()? {
            if let Err(error) = (self.visit)(item) {
                *self.failure = Some(error);
                return Err(A::Error::custom("stopped"));
            }
        }
        Ok(())
    }
}
