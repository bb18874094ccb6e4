//! Faults of an OpenClaw store that OpenClaw itself does not report.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::Value;

use super::notes::PROMPT_FILES;
use super::{Agent, old_pieces};
use crate::privacy;
use crate::record::Finding;
use crate::store::{NotIndexedReason, Note, Origin};
use crate::text::{format, words};

/// The share of the notes' letters from which a script without spaces matters.
const MUCH_UNSEGMENTED: f64 = 0.05;
const MOST_NAMED: usize = 4;

pub fn find(agent: &Agent, notes: &[Note], has_mismatched_vectors: bool) -> Vec<Finding> {
    let own: Vec<&Note> = notes.iter().filter(|note| note.memory.origin == Origin::Note).collect();
    let with_remedy = |code: &str, message: &str| {
        Finding::new(code, message, agent.advice().remedy(code).unwrap_or_default())
    };
    let vectors = "Search by meaning is broken: the stored vectors do not fit the model.";
    let unsplit = "Keyword search cannot split your notes into words: their script has no spaces.";
    let mut faults =
        Vec::from_iter(has_mismatched_vectors.then(|| with_remedy("vectors-mismatch", vectors)));
    faults.extend(never_indexed(agent, &own));
    faults.extend(is_unsplit(agent, &own).then(|| with_remedy("keyword-tokenizer", unsplit)));
    faults.extend(pieces(agent));
    faults
}

/// The links' targets, with the extra paths that work already.
pub fn extra_paths_for(agent: &Agent, notes: &[&Note]) -> Option<Value> {
    let links: BTreeMap<&String, &String> = (notes.iter())
        .filter_map(|note| match &note.gap {
            Some(NotIndexedReason::Link { link, target }) => Some((link, target)),
            _ => None,
        })
        .filter(|(link, _)| !PROMPT_FILES.contains(&link.as_str()))
        .collect();
    let written = agent.at(&agent.search_key())["extraPaths"].as_array().into_iter().flatten();
    let working = written.filter(|path| links.keys().all(|link| **path != ***link)).cloned();
    (!links.is_empty())
        .then(|| working.chain(links.values().map(|target| target.as_str().into())).collect())
}

/// One finding for each reason.
fn never_indexed(agent: &Agent, notes: &[&Note]) -> Vec<Finding> {
    use NotIndexedReason::{Encoding, Extension, Folder, Link, Name};
    let mut by_reason: BTreeMap<_, (&NotIndexedReason, usize, BTreeSet<&String>)> = BTreeMap::new();
    for (note, gap) in notes.iter().filter_map(|note| Some((note, note.gap.as_ref()?))) {
        let place = match gap {
            Link { link: place, .. } | Folder(place) => place,
            Extension | Name | Encoding => &note.memory.id,
            _ => continue,
        };
        let is_prompt_file = matches!(gap, Link { .. }) && PROMPT_FILES.contains(&place.as_str());
        let own = by_reason.entry((is_prompt_file, gap.why())).or_insert((gap, 0, BTreeSet::new()));
        own.1 += 1;
        own.2.insert(place);
    }
    let mut findings = Vec::new();
    for ((is_prompt_file, _), (gap, count, places)) in by_reason {
        let mut names: Vec<_> =
            places.iter().take(MOST_NAMED).map(|place| privacy::redact_id(place)).collect();
        let more = (places.len() > MOST_NAMED).then(|| "more".to_owned());
        let listed = format::list(&names.iter().cloned().chain(more).collect::<Vec<_>>(), "and");
        let skips = |why: &str| {
            format!("Search skips {} in {listed}: OpenClaw {why}.", format::count(count, "note"))
        };
        let (code, message, step) = match gap {
            Link { .. } if is_prompt_file => (
                "prompt-file-linked",
                format!(
                    "OpenClaw follows no symbolic link, so it neither searches {listed} nor puts that in the prompt."
                ),
                "Replace the link with the file itself".to_owned(),
            ),
            Link { .. } => {
                let set = agent.advice().set_search("extraPaths", extra_paths_for(agent, notes));
                names.push(set.clone());
                (
                    "not-indexed",
                    skips("follows no symbolic link"),
                    format!("Name the real folders with {set}"),
                )
            }
            Encoding => (
                "note-encoding",
                format!(
                    "OpenClaw reads only UTF-8, so it garbles {listed}, saved as UTF-16 or in a Windows encoding."
                ),
                "Save each as UTF-8".to_owned(),
            ),
            Extension => (
                "not-indexed",
                skips("reads only files that end in .md"),
                "Rename them to end in .md".into(),
            ),
            Name => (
                "not-indexed",
                skips("reads only MEMORY.md, in capitals"),
                "Move its text into MEMORY.md".into(),
            ),
            _ => ("not-indexed", skips("looks only in memory/"), "Move them into memory/".into()),
        };
        let remedy = format!("{step}, then run {}.", agent.advice().memory("index"));
        findings.push(Finding { names, ..Finding::new(code, message, remedy) });
    }
    findings
}

fn is_unsplit(agent: &Agent, notes: &[&Note]) -> bool {
    let letters = notes
        .iter()
        .flat_map(|note| note.memory.text.expose().chars())
        .filter(|c| c.is_alphabetic());
    let (all, unsegmented) =
        letters.fold((0, 0), |sum, c| (sum.0 + 1, sum.1 + u64::from(words::is_unsegmented(c))));
    agent.search_settings().at("store.fts.tokenizer") == "unicode61"
        && unsegmented as f64 > MUCH_UNSEGMENTED * f64::from(all)
}

fn pieces(agent: &Agent) -> Option<Finding> {
    let count =
        old_pieces::find(&agent.workspace()).iter().filter(|path| path.ends_with(".md")).count();
    let message = format!(
        "An earlier release wrote {} to memory/kept. Such copies keep deleted and replaced facts alive.",
        format::count(count, "piece")
    );
    let [apply, undo] = ["apply", "apply --undo"].map(|words| agent.advice().bench(words));
    let remedy = format!("{apply} replaces them with passages, and {undo} only removes them.");
    (count > 0).then(|| Finding::new("old-pieces", message, remedy))
}
