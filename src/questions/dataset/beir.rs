//! BEIR folders: `corpus.jsonl`, `queries.jsonl` and graded judgments under `qrels/`.

use std::collections::{BTreeMap, HashMap};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail};
use serde::Deserialize;
use serde_json::Value;

use super::{Scenario, stream, typed};
use crate::input;
use crate::input::records;
use crate::metrics::trec::{Qrels, Source};
use crate::privacy::QueryText;
use crate::questions::{KnownAnswers, Query};
use crate::text::format;

const SPLITS: [&str; 4] = ["qrels/test.tsv", "qrels/dev.tsv", "qrels/train.tsv", "qrels.tsv"];

#[derive(Deserialize)]
struct Entry {
    #[serde(alias = "_id")]
    id: Value,
    title: Option<String>,
    text: String,
}

pub fn recognises(path: &Path) -> bool {
    find(path, "corpus.jsonl").is_file()
}

/// The file of this name, or its gzipped copy.
fn find(folder: &Path, name: &str) -> PathBuf {
    let plain = folder.join(name);
    Some(folder.join(format!("{name}.gz")))
        .filter(|gz| !plain.is_file() && gz.is_file())
        .unwrap_or(plain)
}

fn each_entry(file: &Path, mut visit: impl FnMut(String, String)) -> Result<()> {
    let mut number = 0;
    stream::objects(file, &mut |object| {
        number += 1;
        let entry: Entry =
            typed(object).with_context(|| format!("{}, record {number}", file.display()))?;
        let title = entry.title.filter(|title| !title.is_empty());
        let text =
            title.map_or_else(|| entry.text.clone(), |title| format!("{title}\n{}", entry.text));
        visit(records::scalar(&entry.id).unwrap_or_default(), text);
        Ok(())
    })
}

pub fn read(folder: &Path) -> Result<Scenario> {
    let Some(split) = SPLITS.into_iter().find(|split| find(folder, split).is_file()) else {
        bail!("it has no judgments; expected one of {}", SPLITS.join(", "))
    };
    let mut scenario = Scenario::default();
    let mut planted_as = HashMap::new();
    each_entry(&find(folder, "corpus.jsonl"), |id, text| {
        planted_as.entry(id).or_insert_with(|| scenario.plant(text));
    })?;

    let source = Source::of(input::read_text(&find(folder, split), 1024 * input::MIB)?)?;
    let qrels = Qrels::parse(&source).context(split)?;
    // As in BEIR's own loader, the last grade of a pair counts.
    let grades: BTreeMap<_, _> = (0..)
        .zip(qrels.iter())
        .map(|(order, (query, document, grade))| ((query, document), (order, grade)))
        .collect();
    let mut grades: Vec<_> = grades.into_iter().collect();
    grades.sort_by_key(|&(_, order)| order);

    let mut judged: HashMap<String, KnownAnswers> = HashMap::new();
    let (mut answers, mut absent) = (0, 0);
    for ((query, document), (_, grade)) in grades {
        // BEIR drops the document with the query's own id: in some sets the queries are documents.
        let known = judged.entry(query.to_owned()).or_insert_with(|| KnownAnswers {
            itself: planted_as.get(query).cloned(),
            ..KnownAnswers::default()
        });
        if grade > 0 {
            let id = planted_as.get(document).cloned();
            (answers, absent) = (answers + 1, absent + usize::from(id.is_none()));
            let id = id.unwrap_or_else(|| format!("absent-{document}"));
            known.relevant.push((id, grade.min(100) as u8));
        }
    }
    if absent == answers {
        bail!(
            "{split} names no relevant document that is in corpus.jsonl; check that its ids are \
             the corpus's `_id`s, and that its header names the columns rightly"
        );
    }
    scenario.caveats.extend((absent > 0).then(|| {
        let message = format!(
            "The corpus lacks {} of the {}. As in BEIR's own scorer, they count as missed.",
            format::number(absent),
            format::count(answers, "judged answer")
        );
        ("absent-answers", message)
    }));

    each_entry(&find(folder, "queries.jsonl"), |id, text| match judged.remove(&id) {
        Some(answers) => scenario.queries.push(Query {
            id,
            text: QueryText::public(text),
            answers: Some(answers),
            ..Query::default()
        }),
        None => scenario.skipped.push("not judged in this split"),
    })?;
    scenario.skipped.extend(judged.keys().map(|_| "judged, but not in queries.jsonl"));
    Ok(scenario)
}
