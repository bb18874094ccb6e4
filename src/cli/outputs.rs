//! Decides whether a command may write the files that it was asked to write.

use std::path::{Path, PathBuf};

use anyhow::Result;
use clap::ArgMatches;

use crate::input::guard;
use crate::storage::home;
use crate::storage::home::Home;
use crate::{exit, host, input};

/// The flags that name what a command writes. Any other path, but that of an `export`, is an input.
const OUTPUTS: [&str; 3] = ["html", "output", "export_trec"];

/// Refuses a command whose output would replace one of its inputs. Files that it only finds later,
/// as in a folder, are refused when it opens them.
pub fn protect_inputs(mut matches: &ArgMatches) -> Result<()> {
    let mut command = "";
    while let Some(inner) = matches.subcommand() {
        (command, matches) = inner;
    }
    let key = Home::locate().map(|home| home.path().join(home::KEY));
    let (mut inputs, mut outputs) = (Vec::from_iter(key), Vec::new());
    for id in matches.ids().map(|id| id.as_str()) {
        let paths = matches.try_get_many::<PathBuf>(id).into_iter().flatten().flatten().cloned();
        if OUTPUTS.contains(&id) || (command, id) == ("export", "file") {
            let flag =
                if id == "file" { "export".into() } else { format!("--{}", id.replace('_', "-")) };
            outputs.extend(paths.flat_map(replaced_files).map(|file| (flag.clone(), file)));
        } else if id == "runner" {
            let words = matches.get_one::<String>(id).and_then(|line| host::split(line));
            inputs.extend(words.into_iter().flatten().map(PathBuf::from));
        } else {
            inputs.extend(paths);
        }
    }
    // A system reads its notes by itself, out of our sight, and no output of ours is Markdown.
    let is_note =
        |file: &Path| file.canonicalize().is_ok_and(|file| input::extension(&file) == "md");
    let note = outputs.iter().find(|(_, file)| is_note(file)).cloned();
    guard::reserve(outputs);
    inputs.iter().try_for_each(|input| guard::check(input))?;
    note.map_or(Ok(()), |(flag, file)| {
        Err(exit::usage(format!(
            "{flag} would write over {}, which may be one of your notes; choose another name",
            file.display()
        )))
    })
}

/// The file at `path` or, in a folder, those that have the names of TREC files.
fn replaced_files(path: PathBuf) -> Vec<PathBuf> {
    let Ok(entries) = path.read_dir() else { return vec![path] };
    let is_ours = |file: &PathBuf| file.ends_with("qrels.txt") || input::extension(file) == "run";
    entries.flatten().map(|entry| entry.path()).filter(is_ours).collect()
}
