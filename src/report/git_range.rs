//! Checks a pull request as data: only added, well-named, ordinary report files pass.

use anyhow::{Context, Result};
use git2::{Delta, DiffDelta, FileMode, Repository};
use jiff::Timestamp;

use super::{
    Checked, FOLDER, MOST_BYTES, PYTHON_TOOLS_INDEX, ValidReport, file_name, problem, too_large,
};
use crate::exit;
use crate::input::json;

const MOST_FILES: usize = 100;
/// What the folder of reports may hold beside them.
const COMPANIONS: [&str; 2] = ["README.md", ".gitkeep"];

fn path_of(change: &DiffDelta<'_>) -> String {
    String::from_utf8_lossy(
        change.new_file().path_bytes().or(change.old_file().path_bytes()).unwrap_or_default(),
    )
    .into_owned()
}

#[derive(Clone, Copy, PartialEq)]
enum Touches {
    Report,
    /// A report outside the folder, where `aggregate` would never see it.
    StrayReport,
    /// A README or the Python tool's index, which may change beside a report.
    Companion,
    Other,
}

fn touches(repository: &Repository, change: &DiffDelta<'_>) -> Touches {
    let (path, file) = (path_of(change), change.new_file());
    let (folder, name) = path.rsplit_once('/').unwrap_or(("", &path));
    let above = FOLDER.rsplit_once('/').map_or("", |(above, _)| above);
    // Some file systems ignore case, so another spelling of the folder is the folder.
    let lower = path.to_lowercase();
    let looks_like_a_report = || {
        let is_near =
            folder.is_empty() || lower.starts_with("benchmarks/") || lower.starts_with("reports/");
        let has_fields = |bytes: Vec<u8>| {
            let value = crate::input::decode(bytes).ok().and_then(|text| json::parse(&text).ok());
            value.is_some_and(|value| {
                ["schema_version", "instance_id"].iter().all(|name| value.get(name).is_some())
            })
        };
        file_name::is_well_formed(name)
            || is_near
                && lower.ends_with(".json")
                && content(repository, change).ok().flatten().is_some_and(has_fields)
    };
    let is_ordinary = change.status() == Delta::Deleted || file.mode() == FileMode::Blob;
    let is_companion = folder == FOLDER && COMPANIONS.contains(&name)
        || folder == above && [PYTHON_TOOLS_INDEX, "README.md"].contains(&name);
    match () {
        () if is_companion && is_ordinary => Touches::Companion,
        () if format!("{lower}/").starts_with(&format!("{FOLDER}/")) => Touches::Report,
        () if change.status() != Delta::Deleted && looks_like_a_report() => Touches::StrayReport,
        () => Touches::Other,
    }
}

/// None if the new file is larger than a report may be.
fn content(repository: &Repository, change: &DiffDelta<'_>) -> Result<Option<Vec<u8>>> {
    let id = change.new_file().id();
    if repository.odb()?.read_header(id)?.0 as u64 > MOST_BYTES {
        return Ok(None);
    }
    Ok(Some(repository.find_blob(id)?.content().to_vec()))
}

/// Each changed file with its verdict, or nothing if the range touches no report.
pub fn check(range: &str, now: Timestamp) -> Result<Vec<(String, Checked)>> {
    let ends = range
        .split_once("...")
        .or_else(|| range.split_once(".."))
        .filter(|(base, head)| !base.is_empty() && !head.is_empty());
    let (base, head) =
        ends.ok_or_else(|| exit::usage("--git-range takes BASE..HEAD, as in origin/main..HEAD"))?;
    let repository =
        Repository::open_from_env().context("--git-range must run inside a git checkout")?;
    let commit = |name: &str| {
        let found = repository.revparse_single(name).and_then(|object| object.peel_to_commit());
        found.ok().with_context(|| {
            format!(
                "this checkout has no commit `{name}`; fetch it first (in a workflow, set \
                 fetch-depth: 2)"
            )
        })
    };
    let (base, head) = (commit(base)?, commit(head)?);
    // What the base has gained since the branch left it is not the branch's doing.
    let base = repository
        .merge_base(base.id(), head.id())
        .and_then(|id| repository.find_commit(id))
        .unwrap_or(base);
    let diff = repository.diff_tree_to_tree(Some(&base.tree()?), Some(&head.tree()?), None)?;
    let changes: Vec<_> =
        diff.deltas().map(|change| (touches(&repository, &change), change)).collect();
    if changes.iter().all(|(kind, _)| matches!(kind, Touches::Companion | Touches::Other)) {
        return Ok(Vec::new());
    }
    if diff.deltas().len() > MOST_FILES {
        let message = format!(
            "{} files change, and a pull request with reports may add at most {MOST_FILES}",
            diff.deltas().len()
        );
        return Ok(vec![(FOLDER.to_owned(), Err(vec![problem("$", message)]))]);
    }
    changes
        .iter()
        .filter(|(kind, _)| *kind != Touches::Companion)
        .map(|(kind, change)| Ok((path_of(change), check_change(&repository, *kind, change, now)?)))
        .collect()
}

fn check_change(
    repository: &Repository,
    kind: Touches,
    change: &DiffDelta<'_>,
    now: Timestamp,
) -> Result<Checked> {
    let (file, path) = (change.new_file(), path_of(change));
    let name = path.strip_prefix(&format!("{FOLDER}/")).unwrap_or_default();
    let fault = match () {
        () if kind == Touches::StrayReport => {
            &format!("a report belongs in {FOLDER}; move it there")
        }
        () if kind == Touches::Other => {
            "a pull request with reports may change nothing else; send this separately"
        }
        () if change.status() == Delta::Deleted => {
            "this withdraws a report, which only a maintainer can approve: see that the request \
             comes from the account in the file's name, and merge it over this check"
        }
        () if change.status() != Delta::Added => "a report may only be added, never edited",
        () if file.mode() != FileMode::Blob => {
            "a report must be an ordinary file: no link, submodule or executable"
        }
        () if !file_name::is_well_formed(name) => {
            "a report must be named ACCOUNT-INSTANCE-YYYYMMDD-HHMMSS.json, directly in the \
             reports folder"
        }
        () => {
            let Some(bytes) = content(repository, change)? else { return Ok(Err(too_large())) };
            return Ok(ValidReport::parse(bytes, now).and_then(|it| file_name::check(name, it)));
        }
    };
    Ok(Err(vec![problem("$", fault)]))
}
