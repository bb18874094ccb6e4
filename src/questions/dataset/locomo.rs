//! LoCoMo (Maharana and others, 2024): long conversations, with the turns that answer each
//! question.

use std::collections::{BTreeMap, HashMap};
use std::sync::LazyLock;

use anyhow::Result;
use regex::Regex;
use serde::Deserialize;
use serde_json::{Map, Value};

use super::{Format, Scenario, Unit, typed};
use crate::metrics::answers::Rule;
use crate::privacy::QueryText;
use crate::questions::{AnswerKind, Gold, KnownAnswers, Query, Style};

pub const FORMAT: Format =
    Format { name: "locomo", mark: "qa", default_unit: Some(Unit::Turn), read };

#[derive(Deserialize)]
struct Sample {
    sample_id: Option<String>,
    qa: Vec<Question>,
    conversation: Option<Map<String, Value>>,
    /// The first release has its sessions at the top level.
    #[serde(flatten)]
    top_level: Map<String, Value>,
}

#[derive(Deserialize)]
struct Question {
    question: String,
    #[serde(default)]
    evidence: Vec<String>,
    category: u8,
    #[serde(default)]
    answer: Value,
}

#[derive(Deserialize)]
struct Turn {
    speaker: String,
    dia_id: String,
    text: String,
    blip_caption: Option<String>,
}

impl Turn {
    fn line(&self) -> String {
        let caption =
            self.blip_caption.as_ref().map(|caption| format!(" [{caption}]")).unwrap_or_default();
        format!("{}: {}{caption}", self.speaker, self.text)
    }
}

/// Evidence is typed by hand: several ids in one string, `D:11:26`, `D30:05`.
fn turn_ids(text: &str) -> impl Iterator<Item = (u32, u32)> {
    static ID: LazyLock<Regex> =
        LazyLock::new(|| Regex::new("D:?([0-9]+):([0-9]+)").expect("a tested pattern"));
    ID.captures_iter(text).filter_map(|id| Some((id[1].parse().ok()?, id[2].parse().ok()?)))
}

fn read(sample: Value, unit: Option<Unit>) -> Result<Scenario> {
    let sample: Sample = typed(sample)?;
    let mut sessions: BTreeMap<u32, Vec<Turn>> = BTreeMap::new();
    let conversation = sample.conversation.unwrap_or(sample.top_level);
    for (name, turns) in &conversation {
        if let Some(number) = name.strip_prefix("session_").and_then(|number| number.parse().ok()) {
            sessions.insert(number, typed(turns.clone())?);
        }
    }

    let mut scenario = Scenario::default();
    let mut memory_of = HashMap::new();
    for (number, turns) in &sessions {
        let date = conversation.get(&format!("session_{number}_date_time")).and_then(Value::as_str);
        let per_memory = if unit == Some(Unit::Session) { turns.len().max(1) } else { 1 };
        for turns in turns.chunks(per_memory) {
            let id = scenario.plant(turns.iter().map(Turn::line).collect::<Vec<_>>().join("\n"));
            scenario.dates.extend(date.map(|date| (id.clone(), date.to_owned())));
            memory_of.extend(
                turns.iter().flat_map(|turn| turn_ids(&turn.dia_id)).map(|turn| (turn, id.clone())),
            );
        }
    }

    let name = sample.sample_id.unwrap_or_else(|| "conv".to_owned());
    for (position, question) in sample.qa.into_iter().enumerate() {
        // These names follow the official scorer; the paper lists them in another order.
        let (category, rule, kind) = match question.category {
            1 => ("multi-hop", Rule::F1OfParts, AnswerKind::Fact),
            2 => ("temporal", Rule::F1, AnswerKind::Time),
            3 => ("open-domain", Rule::F1BeforeSemicolon, AnswerKind::Fact),
            4 => ("single-hop", Rule::F1, AnswerKind::Fact),
            _ => ("adversarial", Rule::Declines, AnswerKind::None),
        };
        let query = Query {
            id: format!("{name}-{position}"),
            text: QueryText::public(question.question),
            category: Some(category.to_owned()),
            style: Some(Style::Specific),
            gold: Some(Gold {
                texts: vec![super::answer_text(&question.answer)],
                rule,
                kind,
                asked_on: None,
            }),
            ..Query::default()
        };
        if kind == AnswerKind::None {
            scenario.skipped.push(category);
            scenario.unanswerable.push(query);
            continue;
        }
        let evidence = question.evidence.iter().flat_map(|text| turn_ids(text));
        let answers = KnownAnswers::of(evidence.filter_map(|turn| memory_of.get(&turn).cloned()));
        if answers.relevant.is_empty() {
            scenario.skipped.push("no evidence");
            continue;
        }
        scenario.queries.push(Query { answers: Some(answers), ..query });
    }
    Ok(scenario)
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn evidence_is_repaired_and_sessions_sort_by_number() {
        let turn = |id: &str| json!([{"speaker": "A", "dia_id": id, "text": id}]);
        let ask = |evidence: Value, category: u8| {
            json!({"question": "q", "evidence": evidence,
            "category": category})
        };
        let sample = json!({
            "sample_id": "c",
            "conversation": {"session_10": turn("D10:5"), "session_2": turn("D2:1"),
                "session_3_date_time": "1 pm"},
            "qa": [ask(json!(["D:2:1; D10:05", "D2:1", "D", "D9:9"]), 1), ask(json!([]), 2),
                ask(json!(["D2:1"]), 5)],
        });
        let scenario = read(sample, Some(Unit::Turn)).unwrap();
        assert_eq!(
            scenario.memories.iter().map(|memory| memory.text.expose()).collect::<Vec<_>>(),
            ["A: D2:1", "A: D10:5"]
        );
        assert_eq!(scenario.queries[0].answers.as_ref().unwrap().relevant.len(), 2);
        assert_eq!(scenario.skipped, ["no evidence", "adversarial"]);
    }
}
