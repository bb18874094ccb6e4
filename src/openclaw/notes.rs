//! The notes in a workspace: those that OpenClaw indexes, and those that it passes over in silence.

use std::collections::{BTreeMap, HashSet};
use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use regex::Regex;
use serde_json::{Value, json};
use sha2::{Digest, Sha256};

use super::hits::Hit;
use super::old_pieces;
use crate::host::notes::date_in_name;
use crate::privacy::MemoryText;
use crate::store::{Memory, NotIndexedReason, Note, Origin};
use crate::{host, input};

/// The files that OpenClaw may put in the prompt. The first two are memory, and are indexed too.
pub const PROMPT_FILES: [&str; 8] = [
    "MEMORY.md",
    "USER.md",
    "AGENTS.md",
    "SOUL.md",
    "IDENTITY.md",
    "TOOLS.md",
    "HEARTBEAT.md",
    "BOOTSTRAP.md",
];
const LARGEST_NOTE: u64 = 64 * input::MIB;
/// Outside `memory/` a workspace can hold anything, so the search for notes there has an end.
const MOST_ENTRIES_SEEN: usize = 50_000;
const LARGEST_STRAY: u64 = input::MIB;
const MOST_STRAYS: usize = 500;
/// Instructions and tools, which are no memory.
const NOT_NOTES: &str =
    "BOOT.md CLAUDE.md DREAMS.md README.md canvas hooks node_modules skills venv";
const MARKS_OF_A_PROJECT: [&str; 7] =
    [".git", "package.json", "Cargo.toml", "pyproject.toml", "go.mod", "Makefile", "SKILL.md"];

fn origin(path: &str) -> Origin {
    match path.split('/').any(|part| part == "dreaming") {
        true => Origin::Report,
        false if old_pieces::is_piece(path) => Origin::Piece,
        false if PROMPT_FILES[2..].contains(&path) => Origin::Instructions,
        false => Origin::Note,
    }
}

/// The hit, with its snippet for a text and without the line that cites it.
pub fn memory_of(hit: &Hit) -> Memory {
    let is_conversation = hit.source == "sessions";
    let prefix = if is_conversation { "sessions:" } else { "" };
    let snippet = hit.snippet.expose();
    let citation = snippet.rfind(&format!("\n\nSource: {}", hit.path));
    let text = MemoryText::new(&snippet[..citation.unwrap_or(snippet.len())]);
    Memory {
        path: Some(hit.path.clone()),
        score: (hit.score != 0.0).then_some(hit.score),
        created: date_in_name(&hit.path),
        origin: if is_conversation { Origin::Conversation } else { origin(&hit.path) },
        ..Memory::new(format!("{prefix}{}#L{}-L{}", hit.path, hit.start_line, hit.end_line), text)
    }
}

/// As OpenClaw reads it, whatever its encoding.
pub fn text_of(file: &Path) -> Option<MemoryText> {
    Some(MemoryText::new(String::from_utf8_lossy(&input::read_at_most(file, LARGEST_NOTE).ok()??)))
}

/// As the index records it.
pub fn hash(text: &MemoryText) -> String {
    hex::encode(Sha256::digest(text.expose()))
}

/// What an index records of its extra paths, in each order in which a release sorts them.
pub fn scope_hashes(mut paths: Vec<Value>, multimodal: &Value) -> [String; 2] {
    let is_enabled = multimodal["enabled"] == true;
    let named = multimodal["modalities"].as_array().cloned().unwrap_or_default();
    let is_named =
        |kind: &&str| named.is_empty() || named.iter().any(|own| own == "all" || own == kind);
    let kinds: Vec<_> =
        ["audio", "image"].into_iter().filter(|_| is_enabled).filter(is_named).collect();
    let most = multimodal["maxFileBytes"].as_u64().unwrap_or(10 * input::MIB);
    let multimodal = json!({"enabled": is_enabled, "modalities": kinds, "maxFileBytes": most});
    [false, true].map(|is_by_locale| {
        let place = |c: char| match is_by_locale {
            true => "_-,.\"{}/".find(c).unwrap_or(c.to_ascii_lowercase() as usize),
            false => c as usize,
        };
        paths.sort_by_key(|path| path.to_string().chars().map(place).collect::<Vec<_>>());
        let scope = json!({"extraPaths": paths, "multimodal": multimodal}).to_string();
        hash(&MemoryText::new(scope.replace("\\\\", "/")))
    })
}

/// The lines of the prompt that stand in `file`, with a break wherever others lie between.
pub fn in_prompt(file: &str, prompt: &str) -> MemoryText {
    let mut part = String::new();
    for line in prompt.lines() {
        if !line.is_empty() && file.contains(line) {
            part.extend([line, "\n"]);
        } else if !part.is_empty() && !part.ends_with("\n\n") {
            part.push('\n');
        }
    }
    MemoryText::new(part)
}

/// The text as its writer meant it, and whether that is UTF-8, which alone OpenClaw reads.
fn decoded(file: &Path) -> Option<(String, bool)> {
    let bytes = input::read_at_most(file, LARGEST_NOTE).ok()??;
    let is_utf8 = std::str::from_utf8(&bytes).is_ok();
    let usual = if is_utf8 { encoding_rs::UTF_8 } else { encoding_rs::WINDOWS_1252 };
    Some((usual.decode(&bytes).0.into_owned(), is_utf8))
}

pub fn note(path: String, file: &Path, gap: Option<NotIndexedReason>) -> Option<Note> {
    let (text, is_utf8) = decoded(file)?;
    let own = without_copies(&text).map(MemoryText::new);
    let memory = Memory {
        created: date_in_name(&path),
        origin: origin(&path),
        path: Some(path.clone()),
        ..Memory::new(path, MemoryText::new(text))
    };
    let gap = gap.or((!is_utf8).then_some(NotIndexedReason::Encoding));
    Some(Note { gap, own, ..memory.into() })
}

/// `listed` are the files that OpenClaw would index, and `indexed` has the hash of each note in the index.
pub fn read(
    workspace: &Path,
    listed: &[(String, PathBuf)],
    extra_paths: &[Value],
    indexed: &BTreeMap<String, String>,
) -> Vec<Note> {
    let known = listed.iter().map(|file| file.1.as_path()).chain([workspace]);
    let seen = known.filter_map(|file| file.canonicalize().ok()).collect();
    let mut walk = Walk { workspace, seen, entries: 0, strays: Vec::new() };
    let extra =
        extra_paths.iter().filter_map(Value::as_str).map(|path| host::expand_tilde(path.into()));
    for path in ["memory", "MEMORY.md", "USER.md"].map(PathBuf::from).into_iter().chain(extra) {
        walk.visit(&path.to_string_lossy(), None);
    }
    for name in names_in(workspace) {
        let gap = match name.as_str() {
            name if NOT_NOTES.split_whitespace().any(|other| other == name) => continue,
            name if PROMPT_FILES.contains(&name) => continue,
            name if name.eq_ignore_ascii_case("memory.md") => NotIndexedReason::Name,
            name => NotIndexedReason::Folder(name.to_owned()),
        };
        walk.visit(&name, Some(gap));
    }
    let instructions =
        PROMPT_FILES[2..].iter().map(|&name| (name.into(), NotIndexedReason::Instructions));
    let passed_over = walk.strays.into_iter().chain(instructions).map(|(path, gap)| {
        let file = workspace.join(&path);
        (path, file, Some(gap))
    });
    let listed = listed.iter().map(|(path, file)| {
        let is_current = indexed.get(path) == text_of(file).as_ref().map(hash).as_ref();
        (path.clone(), file.clone(), (!is_current).then_some(NotIndexedReason::Stale))
    });
    listed.chain(passed_over).filter_map(|(path, file, gap)| note(path, &file, gap)).collect()
}

/// None if the text holds no promoted entry and no block that dreaming wrote.
fn without_copies(text: &str) -> Option<String> {
    static COPY: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(
            r"(?x) <!--\ openclaw-memory-promotion:[^\n]*-->\s*[^\n]*
                 | (?s: <!--\ openclaw:dreaming:[a-z]+:start .*? <!--\ openclaw:dreaming:[a-z]+:end\ --> )",
        )
        .expect("a tested pattern")
    });
    COPY.is_match(text).then(|| COPY.replace_all(text, "").into_owned())
}

fn names_in(folder: &Path) -> Vec<String> {
    let entries = folder.read_dir().into_iter().flatten().flatten();
    let mut names: Vec<_> =
        entries.filter_map(|entry| entry.file_name().into_string().ok()).collect();
    names.retain(|name| !name.starts_with('.') && name != "node_modules");
    names.sort();
    names
}

struct Walk<'a> {
    workspace: &'a Path,
    /// Real paths, so that a circle of links ends and no note counts twice.
    seen: HashSet<PathBuf>,
    entries: usize,
    strays: Vec<(String, NotIndexedReason)>,
}

impl Walk<'_> {
    /// `gap` is why nothing at `path` is indexed, if that is so already.
    fn visit(&mut self, path: &str, mut gap: Option<NotIndexedReason>) {
        let file = self.workspace.join(path);
        self.entries += usize::from(gap.is_some());
        let Ok(real) = file.canonicalize() else { return };
        let is_at_limit = self.entries > MOST_ENTRIES_SEEN || self.strays.len() >= MOST_STRAYS;
        if is_at_limit && gap.is_some() || !self.seen.insert(real.clone()) {
            return;
        }
        if file.is_symlink() && gap.is_none() {
            gap = Some(NotIndexedReason::Link {
                link: path.to_owned(),
                target: real.to_string_lossy().into_owned(),
            });
        }
        let is_outside = matches!(gap, Some(NotIndexedReason::Folder(_)));
        if real.is_dir() {
            if !(is_outside && MARKS_OF_A_PROJECT.iter().any(|mark| real.join(mark).exists())) {
                names_in(&real).iter().for_each(|name| {
                    self.visit(&format!("{}/{name}", path.trim_end_matches('/')), gap.clone())
                });
            }
            return;
        }
        let ending = file.extension().unwrap_or_default().to_string_lossy().to_lowercase();
        let is_text =
            ["md", "markdown"].contains(&ending.as_str()) || ending == "txt" && !is_outside;
        if is_text
            && real.metadata().is_ok_and(|file| file.is_file() && file.len() <= LARGEST_STRAY)
        {
            self.strays.push((path.to_owned(), gap.unwrap_or(NotIndexedReason::Extension)));
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_what_stands_in_both_the_prompt_and_the_file_is_in_the_prompt() {
        let prompt = "## Rules\n## MEMORY.md\n- one\n- two and\n[...truncated]\nhalf\n## Runtime";
        let file = "- one\n- two and three\n- gone\n- the other half\n";
        assert_eq!(in_prompt(file, prompt).expose(), "- one\n- two and\n\nhalf\n\n");
    }

    #[test]
    fn the_scope_is_the_one_that_openclaw_records_for_no_extra_paths() {
        let recorded = "e861c1d291b583b9f4bf96233b72b9e6984cc92320671a0805e1063946e4b1a1";
        assert_eq!(scope_hashes(Vec::new(), &Value::Null)[0], recorded);
    }

    #[test]
    fn what_openclaw_copied_is_not_the_owners() {
        let text = "- own\n<!-- openclaw-memory-promotion:a:1 -->\n- promoted\n- own too\n";
        assert_eq!(without_copies(text).unwrap(), "- own\n\n- own too\n");
    }

    #[cfg(unix)]
    #[test]
    fn each_note_that_is_passed_over_has_its_reason() {
        let folder = tempfile::tempdir().unwrap();
        let workspace = folder.path().canonicalize().unwrap().join("workspace");
        let names = [
            "memory/a.md",
            "memory/b.txt",
            "memory.md",
            "notes/c.md",
            "SOUL.md",
            "app/package.json",
            "app/d.md",
            "../vault/e.md",
        ];
        for file in names.map(|name| workspace.join(name)) {
            std::fs::create_dir_all(file.parent().unwrap()).unwrap();
            std::fs::write(file, "text").unwrap();
        }
        std::os::unix::fs::symlink("../../vault", workspace.join("memory/vault")).unwrap();
        std::os::unix::fs::symlink("..", workspace.join("notes/circle")).unwrap();
        let gaps: Vec<_> =
            read(&workspace, &host::notes::indexed_files(&workspace, &[]), &[], &BTreeMap::new())
                .into_iter()
                .map(|note| (note.memory.id, note.gap.unwrap()))
                .collect();
        let target = workspace.with_file_name("vault").display().to_string();
        let expected = [
            ("memory/a.md", NotIndexedReason::Stale),
            ("memory/b.txt", NotIndexedReason::Extension),
            ("memory/vault/e.md", NotIndexedReason::Link { link: "memory/vault".into(), target }),
            ("memory.md", NotIndexedReason::Name),
            ("notes/c.md", NotIndexedReason::Folder("notes".into())),
            ("SOUL.md", NotIndexedReason::Instructions),
        ];
        assert_eq!(gaps, expected.map(|(path, gap)| (path.to_owned(), gap)));
    }
}
