//! The notes in a workspace: those that OpenClaw indexes, and those that it passes over in silence.

use std::collections::{BTreeMap, HashSet};
use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use jiff::Timestamp;
use regex::Regex;
use serde::Deserialize;
use serde_json::Value;

use super::pieces;
use crate::privacy::MemoryText;
use crate::store::{Memory, NotIndexedReason, Note, Origin, statistics};
use crate::{host, input};

const LARGEST_NOTE: u64 = 64 * input::MIB;
/// Outside `memory/` a workspace can hold anything, so the search for notes there has an end.
const MOST_ENTRIES_SEEN: usize = 50_000;
const LARGEST_STRAY: u64 = input::MIB;
/// Instructions and tools, which are no memory.
const NOT_NOTES: &str = "AGENTS.md BOOT.md BOOTSTRAP.md CLAUDE.md DREAMS.md HEARTBEAT.md IDENTITY.md \
    README.md SOUL.md TOOLS.md USER.md MEMORY.md canvas hooks node_modules skills venv";
const MARKS_OF_A_PROJECT: [&str; 7] =
    [".git", "package.json", "Cargo.toml", "pyproject.toml", "go.mod", "Makefile", "SKILL.md"];

/// What the runner says of the notes, under some settings.
#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Survey {
    pub objection: Option<String>,
    /// The hash of each note that would be indexed, and of each that is.
    pub on_disk: BTreeMap<String, String>,
    pub indexed: BTreeMap<String, String>,
    pub keeps_vectors: bool,
    pub embedding_host: Option<String>,
    pub settings: BTreeMap<String, Value>,
}

/// A daily note is as old as its name says, whenever it was last saved.
pub fn date_in_name(path: &str) -> Option<Timestamp> {
    let date = path.rsplit('/').next()?.get(..10)?;
    statistics::instant(date).filter(|_| date.matches('-').count() == 2)
}

pub fn origin(path: &str) -> Origin {
    match path.split('/').any(|part| part == "dreaming") {
        true => Origin::Report,
        false if pieces::is_piece(path) => Origin::Piece,
        false => Origin::Note,
    }
}

/// As OpenClaw reads it, whatever its encoding.
pub fn text_of(file: &Path) -> Option<String> {
    Some(String::from_utf8_lossy(&input::read_at_most(file, LARGEST_NOTE).ok()??).into_owned())
}

pub fn read(
    workspace: &Path,
    survey: &Survey,
    extra_paths: &Value,
    prompt_characters: Option<u64>,
) -> Vec<Note> {
    let gap = |path: &String, hash| {
        (survey.indexed.get(path) != Some(hash)).then_some(NotIndexedReason::Stale)
    };
    let mut files: Vec<_> = survey
        .on_disk
        .iter()
        .filter(|file| file.0.ends_with(".md"))
        .map(|(path, hash)| (path.clone(), gap(path, hash)))
        .collect();
    let known = files.iter().map(|file| file.0.as_str()).chain([""]);
    let seen = known.filter_map(|path| workspace.join(path).canonicalize().ok()).collect();
    let mut walk = Walk { workspace, seen, entries: 0, strays: Vec::new() };
    walk.visit("memory", None);
    for entry in extra_paths.as_array().into_iter().flatten().filter_map(Value::as_str) {
        walk.visit(&host::expand_tilde(entry.into()).to_string_lossy(), None);
    }
    for name in names_in(workspace) {
        let gap = if name.eq_ignore_ascii_case("memory.md") {
            NotIndexedReason::Name
        } else {
            NotIndexedReason::Folder(name.clone())
        };
        if !NOT_NOTES.split_whitespace().any(|other| other == name) {
            walk.visit(&name, Some(gap));
        }
    }
    files.extend(walk.strays.into_iter().map(|(path, gap)| (path, Some(gap))));

    let most = prompt_characters.map_or(20_000, |most| most as usize);
    let note = |(path, gap): (String, Option<NotIndexedReason>)| {
        let text = text_of(&workspace.join(&path))?;
        let in_prompt = match path.as_str() {
            "MEMORY.md" => Some(fitted(&text, most)),
            "USER.md" => Some(fitted(&text, most.min(4_000))),
            _ => None,
        };
        let own = without_copies(&text).map(MemoryText::new);
        let memory = Memory {
            created: date_in_name(&path),
            origin: origin(&path),
            path: Some(path.clone()),
            ..Memory::new(path, MemoryText::new(text))
        };
        Some(Note { memory, gap, in_prompt: in_prompt.map(MemoryText::new), own })
    };
    files.into_iter().filter_map(note).collect()
}

/// OpenClaw drops the middle of a long file from the prompt, and puts a notice in its place.
fn fitted(text: &str, most: usize) -> String {
    const NOTICE: usize = 110;
    let units: Vec<u16> = text.trim_end().encode_utf16().collect();
    if units.len() <= most {
        return text.to_owned();
    }
    let room = most.saturating_sub(NOTICE);
    [&units[..room * 3 / 4], &units[units.len() - room / 4..]]
        .map(String::from_utf16_lossy)
        .join("\n…\n")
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
        if self.entries > MOST_ENTRIES_SEEN && gap.is_some() || !self.seen.insert(real.clone()) {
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
    fn the_middle_of_a_long_file_is_not_in_the_prompt() {
        let kept = fitted(&"x".repeat(29_637), 20_000);
        assert_eq!(kept.split("\n…\n").map(str::len).collect::<Vec<_>>(), [14_917, 4_972]);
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
        let survey =
            Survey { on_disk: [("memory/a.md".into(), "new".into())].into(), ..Survey::default() };
        let gaps: Vec<_> = read(&workspace, &survey, &Value::Null, None)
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
        ];
        assert_eq!(gaps, expected.map(|(path, gap)| (path.to_owned(), gap)));
    }
}
