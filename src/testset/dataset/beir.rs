//! BEIR folders: `corpus.jsonl`, `queries.jsonl` and graded judgments under `qrels/`.

use std::collections::HashMap;
use std::path::Path;

use anyhow::{Context, Result, bail};
use serde::Deserialize;
use serde_json::Value;

use super::{Scenario, stream, typed};
use crate::input::{self, records};
use crate::privacy::QueryText;
use crate::testset::{KnownAnswers, Query};

const SPLITS: [&str; 4] = ["qrels/test.tsv", "qrels/dev.tsv", "qrels/train.tsv", "qrels.tsv"];

#[derive(Deserialize)]
struct Entry {
    #[serde(alias = "_id")]
    id: Value,
    title: Option<String>,
    text: String,
}

pub fn recognises(path: &Path) -> bool {
    path.join("corpus.jsonl").is_file()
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
    let Some(split) = SPLITS.into_iter().find(|split| folder.join(split).is_file()) else {
        bail!("it has no judgments; expected one of {}", SPLITS.join(", "))
    };
    let mut scenario = Scenario::default();
    let mut planted_as = HashMap::new();
    each_entry(&folder.join("corpus.jsonl"), |id, text| {
        planted_as.entry(id).or_insert_with(|| scenario.plant(text));
    })?;

    let mut judged: HashMap<String, KnownAnswers> = HashMap::new();
    for (number, line) in
        (1..).zip(input::read_text(&folder.join(split), 1024 * input::MIB)?.lines())
    {
        let fields: Vec<&str> = line.split('\t').map(str::trim).collect();
        match (&fields[..], fields.last().and_then(|grade| grade.parse::<i64>().ok())) {
            ([query, document, _], Some(grade)) => {
                let answers = judged.entry((*query).to_owned()).or_default();
                // As in BEIR's own scorer, an answer that the corpus lacks still counts as missed.
                let id = planted_as
                    .get(*document)
                    .cloned()
                    .unwrap_or_else(|| format!("absent-{document}"));
                answers.relevant.extend((grade > 0).then_some((id, grade.min(100) as u8)));
            }
            _ if number == 1 || line.trim().is_empty() => {}
            _ => bail!(
                "{split}, line {number}: expected a query id, a document id and a whole number, separated by tabs"
            ),
        }
    }

    each_entry(&folder.join("queries.jsonl"), |id, text| match judged.remove(&id) {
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
