//! Which notes OpenClaw indexes for an agent. This follows `listMemoryFiles` of OpenClaw 2026.9.6.

use std::collections::HashSet;
use std::path::{Component, Path, PathBuf};

use jiff::Timestamp;
use jiff::civil::Date;
use jiff::tz::TimeZone;
use serde_json::Value;
use walkdir::WalkDir;

const REPAIR_FOLDER: &str = ".openclaw-repair";

/// Each note's path as OpenClaw's index spells it, and its file. Links are never followed.
/// An entry of `extra_paths` is a path, or an object with a `path` and a `pattern`.
pub fn indexed_files(workspace: &Path, extra_paths: &[Value]) -> Vec<(String, PathBuf)> {
    let workspace = without_dots(workspace);
    let own = ["MEMORY.md", "USER.md"].into_iter().map(|name| workspace.join(name));
    let own = own.filter(|file| file.is_file()).chain([workspace.join("memory")]);
    let extra = extra_paths.iter().filter_map(|entry| {
        let path = entry.get("path").unwrap_or(entry).as_str()?.trim();
        let root = without_dots(&workspace.join(super::expand_tilde(path.into())));
        (!path.is_empty()).then(|| (root, entry["pattern"].as_str().unwrap_or_default().trim()))
    });
    let mut seen = HashSet::new();
    (own.map(|root| (root, "")).chain(extra))
        .flat_map(|(root, pattern)| markdown_under(&root, pattern))
        .filter_map(|file| Some((relative(&workspace, &file)?, file)))
        .filter(|(path, _)| !is_set_aside(path))
        .filter(|(_, file)| seen.insert(file.canonicalize().unwrap_or_else(|_| file.clone())))
        .collect()
}

/// A daily note is as old as its name says, whenever it was last saved.
pub fn date_in_name(path: &str) -> Option<Timestamp> {
    let (date, rest) = path.rsplit('/').next()?.split_at_checked(10)?;
    let date = Date::strptime("%Y-%m-%d", date).ok()?;
    let is_dated = rest == ".md" || rest.starts_with('-');
    is_dated.then(|| TimeZone::UTC.to_timestamp(date.into()).ok())?
}

/// `root` itself if it is a note, or else the notes in it whose path from there fits `pattern`.
fn markdown_under(root: &Path, pattern: &str) -> Vec<PathBuf> {
    let is_markdown = |path: &Path| path.to_string_lossy().ends_with(".md");
    match root.symlink_metadata() {
        Ok(kind) if kind.is_file() && is_markdown(root) => vec![root.to_owned()],
        Ok(kind) if kind.is_dir() => (WalkDir::new(root).sort_by_file_name().into_iter())
            .filter_entry(|entry| entry.depth() == 0 || entry.file_name() != REPAIR_FOLDER)
            .flatten()
            .filter(|entry| entry.file_type().is_file() && is_markdown(entry.path()))
            .map(walkdir::DirEntry::into_path)
            .filter(|file| relative(root, file).is_some_and(|path| fits(pattern, &path)))
            .collect(),
        _ => Vec::new(),
    }
}

/// As in Node's `matchesGlob`, `!` negates nothing and no wildcard stands for a leading dot.
fn fits(pattern: &str, path: &str) -> bool {
    let pattern = pattern.replace('\\', "/");
    let is_named = |part: &str| {
        pattern.split('/').any(|own| own.starts_with('.') && fast_glob::glob_match(own, part))
    };
    pattern.is_empty()
        || !pattern.starts_with('!')
            && fast_glob::glob_match(&pattern, path)
            && path.split('/').filter(|part| part.starts_with('.')).all(is_named)
}

/// The former name of `MEMORY.md`, and the copies of it that `openclaw doctor` keeps.
fn is_set_aside(path: &str) -> bool {
    path == "memory.md" || path.starts_with(".openclaw-repair/root-memory/")
}

/// Resolves `..` by the text alone, as Node's `path.resolve` does.
fn without_dots(path: &Path) -> PathBuf {
    let mut resolved = PathBuf::new();
    for part in std::path::absolute(path).as_deref().unwrap_or(path).components() {
        match part {
            Component::ParentDir => drop(resolved.pop()),
            part => resolved.push(part),
        }
    }
    resolved
}

/// The way from `folder` to `file`, with `/` between its parts. None unless it is Unicode.
fn relative(folder: &Path, file: &Path) -> Option<String> {
    let shared = folder.iter().zip(file).take_while(|(a, b)| a == b).count();
    let up = folder.iter().skip(shared).map(|_| Some(".."));
    let parts: Option<Vec<_>> = up.chain(file.iter().skip(shared).map(|p| p.to_str())).collect();
    Some(parts?.join("/"))
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn only_a_name_that_begins_with_a_real_date_is_dated() {
        let day = |path| date_in_name(path).map(|time| time.to_string());
        for path in ["memory/2026-06-14.md", "memory/old/2026-06-14-disk.md"] {
            assert_eq!(day(path).as_deref(), Some("2026-06-14T00:00:00Z"));
        }
        for path in ["memory/disk-2026-06-14.md", "2026-06-14/a.md", "2026-02-30.md", "ééééé.md"]
        {
            assert_eq!(day(path), None, "{path}");
        }
    }

    #[cfg(unix)]
    #[test]
    fn lists_what_openclaw_lists() {
        let folder = tempfile::tempdir().unwrap();
        let workspace = folder.path().join("workspace");
        let names = "MEMORY.md USER.md SOUL.md memory.md memory/a.md memory/b.txt memory/c.MD \
            memory/.hidden/d.md memory/.openclaw-repair/e.md notes/f.md notes/deep/g.md \
            notes/.draft/f.md notes/skipped.md ../vault/h.md ../other/MEMORY.md";
        for file in names.split_whitespace().map(|name| workspace.join(name)) {
            std::fs::create_dir_all(file.parent().unwrap()).unwrap();
            std::fs::write(file, "text").unwrap();
        }
        for (target, link) in
            [("../../other", "memory/x"), ("../SOUL.md", "memory/y.md"), ("../other", "linked")]
        {
            std::os::unix::fs::symlink(target, workspace.join(link)).unwrap();
        }
        let listed = |extra: Value| -> Vec<_> {
            let files = indexed_files(&workspace, extra.as_array().unwrap());
            files.into_iter().map(|file| file.0).collect()
        };
        let own = ["MEMORY.md", "USER.md", "memory/.hidden/d.md", "memory/a.md"];
        assert_eq!(listed(json!(["linked", "memory.md", " ", "memory/a.md", "absent", 7])), own);
        assert_eq!(
            listed(json!([{"path": "notes", "pattern": "**/{f,g}.md"}, "notes/../../vault"]))[4..],
            ["notes/deep/g.md", "notes/f.md", "../vault/h.md"]
        );
    }
}
