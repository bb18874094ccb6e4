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
    for native in fixture.nodes {
        let node: Node = typed(native.clone())?;
        scenario
            .memories
            .push(Planted { native: Some(native), ..Planted::new(keys.len(), node.value) });
        keys.push(node.key);
    }
    let ids = |expected: &[String]| -> Result<Vec<String>> {
        let position = |key: &String| {
            keys.iter()
                .position(|own| own == key)
                .ok_or_else(|| anyhow!("no node has the key `{key}`"))
        };
        expected.iter().map(|key| Ok(scenario.memories[position(key)?].id.clone())).collect()
    };
    let answers = KnownAnswers {
        traps: ids(&fixture.expectations.expected_out)?,
        ..KnownAnswers::of(ids(&fixture.expectations.expected_in)?)
    };
    scenario.queries.push(Query {
        id: fixture.id,
        text: QueryText::public(fixture.query),
        answers: Some(answers),
        ..Query::default()
    });
    Ok(scenario)
}
