//! Memrok's injection-eval fixtures: a few nodes, one query, and the keys expected in and out of the selection.

use anyhow::{Result, anyhow};
use serde::Deserialize;
use serde_json::Value;

use crate::privacy::QueryText;
use crate::questions::dataset::{Format, Scenario, Unit, typed};
use crate::questions::{KnownAnswers, Planted, Query};

pub const FORMAT: Format =
    Format { name: "memrok-fixtures", mark: "expectations", default_unit: None, read };

#[derive(Deserialize)]
struct Fixture {
    id: String,
    query: String,
    options: Option<Value>,
    nodes: Vec<Value>,
    expectations: Expectations,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Expectations {
    expected_in: Vec<String>,
    #[serde(default)]
    expected_out: Vec<String>,
    #[serde(default)]
    allowed_extras: Vec<String>,
}

#[derive(Deserialize)]
struct Node {
    key: String,
    value: String,
}

fn read(fixture: Value, _: Option<Unit>) -> Result<Scenario> {
    let fixture: Fixture = typed(fixture)?;
    let mut scenario = Scenario { options: fixture.options, ..Scenario::default() };
    let mut keys = Vec::new();
    let Expectations { expected_in, mut expected_out, allowed_extras } = fixture.expectations;
    expected_out.retain(|key| !expected_in.contains(key) && !allowed_extras.contains(key));
    for mut native in fixture.nodes {
        let node: Node = typed(native.clone())?;
        // For the runner, which tests every other node that is selected for being noise.
        for (keys, expected) in [(&allowed_extras, "allowed"), (&expected_in, "in")] {
            if let Some(fields) = native.as_object_mut().filter(|_| keys.contains(&node.key)) {
                fields.insert("expected".to_owned(), expected.into());
            }
        }
        scenario
            .memories
            .push(Planted { native: Some(native), ..Planted::new(keys.len(), node.value) });
        keys.push(node.key);
    }
    let planted = scenario.memories.iter().map(|memory| memory.id.clone());
    scenario.keys = planted.zip(keys.clone()).collect();
    let ids = |expected: &[String]| -> Result<Vec<String>> {
        let position = |key: &String| {
            keys.iter()
                .position(|own| own == key)
                .ok_or_else(|| anyhow!("no node has the key `{key}`"))
        };
        expected.iter().map(|key| Ok(scenario.memories[position(key)?].id.clone())).collect()
    };
    let answers =
        KnownAnswers { traps: ids(&expected_out)?, ..KnownAnswers::of(ids(&expected_in)?) };
    scenario.queries.push(Query {
        id: fixture.id,
        text: QueryText::public(fixture.query),
        answers: Some(answers),
        ..Query::default()
    });
    Ok(scenario)
}
