//! Faults of an OpenClaw store that OpenClaw itself does not report.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::Value;

use super::pieces;
use super::session::Session;
use crate::check::record::Cause;
use crate::privacy;
use crate::record::Finding;
use crate::store::{NotIndexedReason, Note, Origin};
use crate::text::{format, words};

/// The share of the notes from which an unsegmented script matters.
const MANY_NOTES: f64 = 0.1;
const MOST_NAMED: usize = 4;

pub fn find(session: &Session, notes: &[Note], misfits: usize, is_suspect: bool) -> Vec<Finding> {
    let own: Vec<&Note> = notes.iter().filter(|note| note.memory.origin == Origin::Note).collect();
    let mut faults = Vec::from_iter(vectors(session, misfits, is_suspect));
    faults.extend(never_indexed(session, &own));
    faults.extend(unsplit_text(session, &own));
    faults.extend(drifted_pieces(session, notes));
    faults
}

fn vectors(session: &Session, misfits: usize, is_suspect: bool) -> Option<Finding> {
    let code = Cause::VectorsMismatch.code();
    if is_suspect {
        let message = "No query comes near any note by meaning, so the stored vectors may be of another model.";
        return Some(Finding::new(
            code,
            message,
            format!("{} tests that.", session.advice.bench("check")),
        ));
    }
    (misfits > 0).then(|| {
        Finding::new(
            code,
            Cause::VectorsMismatch.meaning(),
            session.advice.remedy(code).unwrap_or_default(),
        )
    })
}

/// The links' targets, with the extra paths that work already.
pub fn extra_paths_for(session: &Session, notes: &[&Note]) -> Option<Value> {
    let links: BTreeMap<&String, &String> = notes
        .iter()
        .filter_map(|note| match &note.gap {
            Some(NotIndexedReason::Link { link, target }) => Some((link, target)),
            _ => None,
        })
        .collect();
    let working = session
        .setting("extraPaths")
        .as_array()
        .into_iter()
        .flatten()
        .filter(|path| links.keys().all(|link| **path != ***link));
    (!links.is_empty()).then(|| {
        working.cloned().chain(links.values().map(|target| target.as_str().into())).collect()
    })
}

/// One finding for each reason.
fn never_indexed(session: &Session, notes: &[&Note]) -> Vec<Finding> {
    let mut by_reason: BTreeMap<&str, (&NotIndexedReason, usize, BTreeSet<&String>)> =
        BTreeMap::new();
    for (note, gap) in notes.iter().filter_map(|note| {
        Some((note, note.gap.as_ref().filter(|&gap| *gap != NotIndexedReason::Stale)?))
    }) {
        let (_, count, places) = by_reason.entry(gap.why()).or_insert((gap, 0, BTreeSet::new()));
        *count += 1;
        places.insert(match gap {
            NotIndexedReason::Link { link: place, .. } | NotIndexedReason::Folder(place) => place,
            _ => &note.memory.id,
        });
    }
    let finding = |(gap, count, places): (&NotIndexedReason, usize, BTreeSet<&String>)| {
        let mut names: Vec<String> =
            places.iter().take(MOST_NAMED).map(|place| privacy::redact_id(place)).collect();
        let listed = format::list(
            &[&names[..], &Vec::from_iter((places.len() > MOST_NAMED).then(|| "more".to_owned()))]
                .concat(),
            "and",
        );
        let (why, step) = match gap {
            NotIndexedReason::Link { .. } => {
                names.push(session.advice.set(
                    "extraPaths",
                    &extra_paths_for(session, notes).unwrap_or_default().to_string(),
                ));
                (
                    "follows no symbolic link",
                    format!("Name the real folders with {}", names[names.len() - 1]),
                )
            }
            NotIndexedReason::Extension => {
                ("reads only files that end in .md", "Rename them to end in .md".to_owned())
            }
            NotIndexedReason::Name => {
                ("reads only MEMORY.md, in capitals", "Move its text into MEMORY.md".to_owned())
            }
            _ => ("looks only in memory/", "Move them into memory/".to_owned()),
        };
        let message =
            format!("Search skips {} in {listed}: OpenClaw {why}.", format::count(count, "note"));
        let remedy = format!("{step}, then run {}.", session.advice.memory("index"));
        Finding { names, ..Finding::new(Cause::NotIndexed.code(), message, remedy) }
    };
    by_reason.into_values().map(finding).collect()
}

pub fn can_change_tokenizer(session: &Session) -> bool {
    session.setting("store.fts.tokenizer") == "unicode61"
}

fn unsplit_text(session: &Session, notes: &[&Note]) -> Option<Finding> {
    let is_unsplit = |note: &&&Note| {
        note.memory.text.expose().chars().filter(|&c| words::is_unsegmented(c)).nth(9).is_some()
    };
    let count = notes.iter().filter(is_unsplit).count();
    let code = Cause::KeywordTokenizer.code();
    let message = format!(
        "Keyword search cannot split the text of {} into words: the script has no spaces.",
        format::count(count, "note")
    );
    (can_change_tokenizer(session) && count > 0 && count as f64 >= MANY_NOTES * notes.len() as f64)
        .then(|| Finding::new(code, message, session.advice.remedy(code).unwrap_or_default()))
}

fn drifted_pieces(session: &Session, notes: &[Note]) -> Vec<Finding> {
    let pieces::Drift { orphaned, edited, notes_without } = pieces::drift(notes);
    let again =
        format!("Run {} again to bring the pieces up to date.", session.advice.bench("apply"));
    let count = |count: usize| format::count(count, "kept piece");
    let findings = [
        (
            orphaned,
            "pieces-orphaned",
            format!("Text that has left the notes lives on in {}.", count(orphaned)),
            again.clone(),
        ),
        (
            edited.len(),
            "pieces-edited",
            format!(
                "Someone edited {}, such as {}, and not the note.",
                count(edited.len()),
                edited.first().map_or("", String::as_str)
            ),
            format!(
                "Make the edit in the note that the piece names, and delete the piece. {again}"
            ),
        ),
        (
            notes_without,
            "pieces-missing",
            format!("There are no kept pieces yet of {}.", format::count(notes_without, "note")),
            again,
        ),
    ];
    findings
        .into_iter()
        .filter(|finding| finding.0 > 0)
        .map(|(_, code, message, remedy)| Finding::new(code, message, remedy))
        .collect()
}
