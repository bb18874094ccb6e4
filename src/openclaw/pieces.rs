//! Undated copies of notes, in pieces. OpenClaw does not let them fade, and shows them whole.
//!
//! A piece's name is a hash of its text, which proves that we wrote it and that nobody has edited it.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::path::Path;

use rayon::prelude::*;
use sha2::{Digest, Sha256};

use super::notes::date_in_name;
use crate::privacy;
use crate::privacy::MemoryText;
use crate::store::{NotIndexedReason, Note, Origin, WorkspaceFile};
use crate::text::pieces;

pub const KEEP_OLD_NOTES: &str = "keep-old-notes";
pub const SPLIT_LONG_NOTES: &str = "split-long-notes";
/// Whether a change copies the note with this path and text.
type Copies = fn(&str, &str) -> bool;
pub const CHANGES: [(&str, Copies); 2] = [
    (KEEP_OLD_NOTES, |path, _| date_in_name(path).is_some()),
    // OpenClaw indexes the two files at the top item by item already.
    (SPLIT_LONG_NOTES, |path, text| {
        date_in_name(path).is_none() && path.contains('/') && pieces::length(text) > SHOWN
    }),
];

/// What the agent is shown of a chunk.
const SHOWN: usize = 700;
/// docs/try.md has what so many files cost.
pub const MOST_PIECES: usize = 5_000;
const LARGER_SIZES: [usize; 3] = [200, 350, SHOWN];
const FOLDER: &str = "memory/kept";
/// For a workspace whose owner has a `.gitignore` of their own in [`FOLDER`].
const INNER_FOLDER: &str = "memory/kept/copies";
/// Digits, because OpenClaw favours a file whose path holds a word of the query.
const DIGITS: usize = 12;
const OPENING: &str = "From ";

fn name_of(text: &str) -> String {
    let hash =
        Sha256::digest(text).iter().take(7).fold(0u64, |hash, &byte| hash << 8 | u64::from(byte));
    format!("{:0DIGITS$}.md", hash % 10u64.pow(DIGITS as u32))
}

pub fn is_piece(path: &str) -> bool {
    let (folder, name) = path.rsplit_once('/').unwrap_or_default();
    let digits = name.strip_suffix(".md").unwrap_or_default();
    [FOLDER, INNER_FOLDER].contains(&folder)
        && digits.len() == DIGITS
        && digits.bytes().all(|byte| byte.is_ascii_digit())
}

fn is_unedited(piece: &Note) -> bool {
    piece.memory.id.ends_with(&name_of(piece.memory.text.expose()))
}

pub fn source_of(piece: &str) -> Option<&str> {
    let line = piece.lines().next()?.strip_prefix(OPENING)?;
    let end = line.find(".md, ").or_else(|| line.rfind(".md:"))?;
    Some(&line[..end + ".md".len()])
}

fn ignore_file() -> String {
    format!(
        "# Copies of notes, made by openclaw-bench.\n/.gitignore\n/{}.md\n",
        "[0-9]".repeat(DIGITS)
    )
}

/// A note to copy.
pub struct Source<'a> {
    pub path: &'a str,
    pub text: &'a str,
}

impl<'a> Source<'a> {
    /// None for one that OpenClaw would not index, or that is a copy itself.
    pub fn of(note: &'a Note) -> Option<Self> {
        let is_own = note.memory.origin == Origin::Note
            && matches!(note.gap, None | Some(NotIndexedReason::Stale));
        is_own.then(|| Self {
            path: &note.memory.id,
            text: note.own.as_ref().unwrap_or(&note.memory.text).expose(),
        })
    }

    fn cut(&self, size: usize) -> Vec<String> {
        // A secret's label may stand a line above it, so the note is redacted as a whole.
        let redacted = privacy::redact(self.text);
        let is_allowed = |line: &str| {
            redacted.contains(&line.split_whitespace().collect::<Vec<_>>().join(" "))
                && !privacy::is_sensitive(line)
        };
        let name = self.path.rsplit('/').next().unwrap_or_default().trim_end_matches(".md");
        let room = SHOWN.saturating_sub(pieces::length(self.path) + OPENING.len() + 10);
        let text = |piece: pieces::Piece| {
            // A daily note's title is its date, which its name gives already.
            let heading = piece
                .heading
                .strip_prefix(name)
                .filter(|rest| rest.is_empty() || rest.starts_with(", "));
            let heading =
                heading.map_or(piece.heading.as_str(), |rest| rest.trim_start_matches(", "));
            let comma = if heading.is_empty() { "" } else { ", " };
            format!("{OPENING}{}{comma}{heading}:\n{}\n", self.path, piece.lines.join("\n"))
        };
        pieces::cut(self.text, size, room, is_allowed).into_iter().map(text).collect()
    }
}

/// Each note's pieces. Where they would be too many they grow, and then the oldest notes get none.
fn cut_all<'a>(
    sources: &[Source<'a>],
    changes: &BTreeMap<String, usize>,
) -> Vec<(&'a str, Vec<String>)> {
    let size_for = |source: &Source<'_>| {
        CHANGES
            .iter()
            .filter(|change| change.1(source.path, source.text))
            .find_map(|change| changes.get(change.0))
    };
    let mut chosen: Vec<_> =
        sources.iter().filter_map(|source| Some((source, *size_for(source)?))).collect();
    chosen.sort_by_key(|(source, _)| date_in_name(source.path).map(std::cmp::Reverse));
    let mut cut: Vec<(&str, Vec<String>)> = Vec::new();
    for least in [0].into_iter().chain(LARGER_SIZES) {
        cut = chosen
            .par_iter()
            .map(|(source, size)| (source.path, source.cut(least.max(*size))))
            .collect();
        if cut.iter().map(|note| note.1.len()).sum::<usize>() <= MOST_PIECES {
            break;
        }
    }
    let mut room = MOST_PIECES;
    cut.retain(|note| room.checked_sub(note.1.len()).map(|left| room = left).is_some());
    cut
}

/// The pieces that these changes call for, and the removal of any other that is still ours.
pub fn lay_out(
    workspace: &Path,
    notes: &[Note],
    sources: &[Source<'_>],
    changes: &BTreeMap<String, usize>,
) -> Vec<WorkspaceFile> {
    let is_taken = std::fs::read(workspace.join(FOLDER).join(".gitignore"))
        .is_ok_and(|text| text != ignore_file().as_bytes());
    let folder = if is_taken { INNER_FOLDER } else { FOLDER };
    let mut files = BTreeMap::new();
    for (source, texts) in cut_all(sources, changes) {
        let mode = readable_by(workspace, source);
        files.extend(
            texts
                .into_iter()
                .map(|text| (format!("{folder}/{}", name_of(&text)), (Some(text), mode))),
        );
    }
    if !files.is_empty() {
        files.insert(format!("{folder}/.gitignore"), (Some(ignore_file()), 0o644));
    }
    for piece in
        notes.iter().filter(|note| note.memory.origin == Origin::Piece && is_unedited(note))
    {
        files.entry(piece.memory.id.clone()).or_insert((None, 0));
    }
    files
        .into_iter()
        .map(|(path, (text, mode))| WorkspaceFile { path, text: text.map(MemoryText::new), mode })
        .collect()
}

/// Those who can reach and read the note at `path`. A copy's group may be another, so it gets nothing.
#[cfg(unix)]
pub fn readable_by(workspace: &Path, path: &str) -> u32 {
    use std::os::unix::fs::PermissionsExt;
    let allows = |path: &Path, bits: u32| {
        workspace.join(path).metadata().is_ok_and(|file| file.permissions().mode() & bits == bits)
    };
    let mut folders = Path::new(path).ancestors().skip(1);
    let is_public = allows(Path::new(path), 0o044) && folders.all(|folder| allows(folder, 0o011));
    if is_public { 0o644 } else { 0o600 }
}

#[cfg(not(unix))]
pub fn readable_by(_: &Path, _: &str) -> u32 {
    0o600
}

/// How the pieces on disk have drifted from the notes.
#[derive(Debug, Default, PartialEq)]
pub struct Drift {
    /// Pieces whose note is gone, or no longer says what they say.
    pub orphaned: usize,
    pub edited: Vec<String>,
    pub notes_without: usize,
}

pub fn drift(notes: &[Note]) -> Drift {
    let sources: Vec<_> = notes.iter().filter_map(Source::of).collect();
    let by_path: HashMap<_, _> = sources.iter().map(|source| (source.path, source)).collect();
    let (mut drift, mut folded, mut changes) = (Drift::default(), HashMap::new(), BTreeMap::new());
    for piece in notes.iter().filter(|note| note.memory.origin == Origin::Piece) {
        let text = piece.memory.text.expose();
        let source = source_of(text).and_then(|path| by_path.get(path));
        let note = source.map(|source| {
            let own = CHANGES.iter().filter(|change| change.1(source.path, source.text));
            changes.extend(own.map(|change| (change.0.to_owned(), SHOWN)));
            &*folded.entry(source.path).or_insert_with(|| letters(source.text))
        });
        if !is_unedited(piece) {
            drift.edited.push(piece.memory.id.clone());
        } else if !note.is_some_and(|note| {
            text.lines().skip(1).all(|line| note.contains(&letters(line.trim_end_matches('…'))))
        }) {
            drift.orphaned += 1;
        }
    }
    let copied: HashSet<&str> = folded.into_keys().collect();
    drift.notes_without = cut_all(&sources, &changes)
        .iter()
        .filter(|(path, pieces)| !pieces.is_empty() && !copied.contains(path))
        .count();
    drift
}

/// Cutting changes white space and nothing else.
fn letters(text: &str) -> String {
    text.split_whitespace().collect()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::store::Memory;

    fn note(path: &str, text: &str) -> Note {
        Memory {
            origin: super::super::notes::origin(path),
            ..Memory::new(path, MemoryText::new(text))
        }
        .into()
    }

    fn pieces_of(notes: &[Note]) -> Vec<Note> {
        let sources: Vec<_> = notes.iter().filter_map(Source::of).collect();
        let files = lay_out(
            Path::new("/nowhere"),
            notes,
            &sources,
            &[(KEEP_OLD_NOTES.to_owned(), 0)].into(),
        );
        files
            .iter()
            .filter(|file| is_piece(&file.path))
            .filter_map(|file| Some(note(&file.path, file.text.as_ref()?.expose())))
            .collect()
    }

    #[test]
    fn a_piece_names_its_source_and_leaves_secrets_out() {
        let text = "# 2026-05-02\n## Van\n- The tyres were changed at Holt's\n- password: hunter2hunter2\n";
        let pieces =
            pieces_of(&[note("memory/2026-05-02.md", text), note("memory/undated.md", text)]);
        let texts: Vec<_> = pieces.iter().map(|piece| piece.memory.text.expose()).collect();
        assert_eq!(
            texts,
            ["From memory/2026-05-02.md, Van:\n- The tyres were changed at Holt's\n"]
        );
        assert_eq!(source_of(texts[0]), Some("memory/2026-05-02.md"));
    }

    #[test]
    fn drift_is_a_lost_source_an_edit_or_a_new_note() {
        let day = |day: u32, place: &str| {
            note(
                &format!("memory/2026-05-0{day}.md"),
                &format!("- Crate {day} went out to the {place} today"),
            )
        };
        let mut notes =
            pieces_of(&[day(1, "market"), day(2, "market"), day(3, "market"), day(4, "market")]);
        let edited =
            notes.iter_mut().find(|piece| piece.memory.text.expose().contains("Crate 4")).unwrap();
        edited.memory.text = MemoryText::new(edited.memory.text.expose().replace("market", "fair"));
        let edited = vec![edited.memory.id.clone()];
        notes.extend([day(1, "market"), day(2, "shop"), day(4, "market"), day(5, "market")]);
        assert_eq!(drift(&notes), Drift { orphaned: 2, edited, notes_without: 1 });
    }

    #[test]
    fn a_large_store_gets_larger_pieces() {
        let text: String =
            (0..MOST_PIECES + 1).map(|n| format!("- Crate {n} went out to the market\n")).collect();
        let pieces = pieces_of(&[note("memory/2026-05-02.md", &text)]);
        let lines: usize =
            pieces.iter().map(|piece| piece.memory.text.expose().lines().count() - 1).sum();
        assert!(pieces.len() < MOST_PIECES / 4 && lines == MOST_PIECES + 1);
    }
}
