//! Decides whether a command may write the files that it was asked to write. Only an earlier output
//! of the same kind is ever replaced.

use std::path::{Path, PathBuf};

use anyhow::Result;
use clap::ArgMatches;
use serde_json::Value;

use crate::questions::saved;
use crate::storage::home;
use crate::{exit, input};

/// Larger than any output of ours.
const MOST_BYTES: u64 = 256 * input::MIB;

struct Output {
    /// The argument that names the file, and its command if no other's is meant.
    id: &'static str,
    command: Option<&'static str>,
    shown: &'static str,
    is_earlier_output: fn(&str) -> bool,
}

const OUTPUTS: [Output; 4] = [
    Output { id: "html", command: None, shown: "--html", is_earlier_output: is_page },
    Output { id: "output", command: None, shown: "--output", is_earlier_output: is_report },
    Output { id: "export_trec", command: None, shown: "--export-trec", is_earlier_output: is_trec },
    Output {
        id: "file",
        command: Some("export"),
        shown: "export",
        is_earlier_output: saved::is_export,
    },
];

/// Every release has opened its pages with these lines.
fn is_page(text: &str) -> bool {
    const HEAD: &str = "content=\"default-src 'none'; style-src 'unsafe-inline'; img-src data:\">\n\
                        <meta name=\"color-scheme\"";
    text.starts_with("<!doctype html>") && text.contains(HEAD)
}

fn is_report(text: &str) -> bool {
    let report: Value = serde_json::from_str(text).unwrap_or_default();
    ["schema_version", "instance_id", "collected_at"].iter().all(|field| report[field].is_string())
}

/// Ours name each memory by its pseudonym.
fn is_trec(text: &str) -> bool {
    let is_ours = |memory: &str| memory == "none" || home::is_hex(memory, 32);
    text.lines().all(|line| line.split(' ').nth(2).is_some_and(is_ours))
}

/// Runs before any work, so that a refusal costs nothing.
pub fn protect_files(mut matches: &ArgMatches) -> Result<()> {
    let mut command = "";
    while let Some(inner) = matches.subcommand() {
        (command, matches) = inner;
    }
    for output in OUTPUTS.iter().filter(|output| output.command.is_none_or(|own| own == command)) {
        let Ok(Some(path)) = matches.try_get_one::<PathBuf>(output.id) else { continue };
        // A system may index any Markdown file, and no output of ours is one.
        let refusal = match (output.command, &*input::extension(path)) {
            (_, "md") => Some("would make it a note"),
            (Some(_), ending) if !["json", ""].contains(&ending) => Some("writes JSON"),
            _ => None,
        };
        let files = if output.id == "export_trec" { trec_files(path) } else { vec![path.clone()] };
        if let Some(file) = files.iter().find(|file| !may_replace(file, output)) {
            return Err(exit::usage(format!(
                "{} would write over {}, which it did not write; choose another name",
                output.shown,
                file.display()
            )));
        }
        if let Some(refusal) = refusal {
            let (shown, path) = (output.shown, path.display());
            return Err(exit::usage(format!("{path} has the wrong ending: {shown} {refusal}")));
        }
    }
    Ok(())
}

/// An empty file, as `mktemp` makes, has nothing to lose.
fn may_replace(file: &Path, output: &Output) -> bool {
    let is_ours = |bytes: Vec<u8>| {
        bytes.is_empty() || str::from_utf8(&bytes).is_ok_and(output.is_earlier_output)
    };
    !file.is_file() || input::read_at_most(file, MOST_BYTES).ok().flatten().is_some_and(is_ours)
}

fn trec_files(folder: &Path) -> Vec<PathBuf> {
    let files = folder.read_dir().into_iter().flatten().flatten().map(|entry| entry.path());
    files.filter(|file| file.ends_with("qrels.txt") || input::extension(file) == "run").collect()
}

/// Among the notes, a list of the questions with their answers would be found in their place.
pub fn require_outside_notes(file: &Path, folders: &[PathBuf]) -> Result<()> {
    let file = std::path::absolute(file)?;
    let real = file.ancestors().find_map(|above| above.canonicalize().ok()).unwrap_or_default();
    let holds_it = |folder: &&PathBuf| {
        real.ancestors().any(|above| same_file::is_same_file(above, folder).unwrap_or(false))
    };
    match folders.iter().find(holds_it) {
        Some(folder) => Err(exit::usage(format!(
            "{} holds your notes and gets indexed; write the questions to another folder",
            folder.display()
        ))),
        None => Ok(()),
    }
}
