//! Checks a pull request as data: only added, well-named, ordinary report files pass.

use anyhow::{Context, Result};
use git2::{Delta, DiffDelta, FileMode, Repository};
use jiff::Timestamp;

use super::{Checked, FOLDER, MOST_BYTES, ValidReport, file_name, problem, too_large};
use crate::exit;

const MOST_FILES: usize = 100;

fn path_of(change: &DiffDelta<'_>) -> String {
    String::from_utf8_lossy(
        change.new_file().path_bytes().or(change.old_file().path_bytes()).unwrap_or_default(),
    )
    .into_owned()
}

fn touches_reports(change: &DiffDelta<'_>) -> bool {
    // Some file systems ignore case, so another spelling of the folder is the folder.
    format!("{}/", path_of(change).to_lowercase()).starts_with(&format!("{FOLDER}/"))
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
    if !diff.deltas().any(|change| touches_reports(&change)) {
        return Ok(Vec::new());
    }
    if diff.deltas().len() > MOST_FILES {
        let message = format!(
            "{} files change, and a pull request with reports may add at most {MOST_FILES}",
            diff.deltas().len()
        );
        return Ok(vec![(FOLDER.to_owned(), Err(vec![problem("$", message)]))]);
    }
    diff.deltas()
        .map(|change| Ok((path_of(&change), check_change(&repository, &change, now)?)))
        .collect()
}

fn check_change(
    repository: &Repository,
    change: &DiffDelta<'_>,
    now: Timestamp,
) -> Result<Checked> {
    let (file, path) = (change.new_file(), path_of(change));
    let name = path.strip_prefix(&format!("{FOLDER}/")).unwrap_or_default();
    let fault = match () {
        () if !touches_reports(change) => {
            "a pull request with reports may change nothing else; send this separately"
        }
        () if change.status() != Delta::Added => {
            "a report may only be added, never edited, renamed or deleted"
        }
        () if file.mode() != FileMode::Blob => {
            "a report must be an ordinary file: no link, submodule or executable"
        }
        () if !file_name::is_well_formed(name) => {
            "a report must be named ACCOUNT-INSTANCE-YYYYMMDD-HHMMSS.json, directly in the \
             reports folder"
        }
        () if repository.odb()?.read_header(file.id())?.0 as u64 > MOST_BYTES => {
            return Ok(Err(too_large()));
        }
        () => {
            let bytes = repository.find_blob(file.id())?.content().to_vec();
            return Ok(ValidReport::parse(bytes, now).and_then(|it| file_name::check(name, it)));
        }
    };
    Ok(Err(vec![problem("$", fault)]))
}
