//! LongMemEval (Wu and others, 2025): each question comes with a chat history of its own.
//!
//! Session ids and `has_answer` give the answer away, so the system sees neither. Nothing is cut
//! off at the question's date, because some evidence is dated after it.

use std::collections::HashSet;

use anyhow::{Result, ensure};
use serde::Deserialize;
use serde_json::Value;

use super::{Format, Scenario, Unit, typed};
use crate::metrics::answers::Rule;
use crate::privacy::QueryText;
use crate::questions::{AnswerKind, Gold, KnownAnswers, Query, Style};

const ASSISTANT_TURNS: &str = "The assistant's turns are indexed as well as the user's. \
    LongMemEval's own code indexes only the user's, so its published figures do not compare.";

pub const FORMAT: Format = Format {
    name: "longmemeval",
    mark: "haystack_sessions",
    default_unit: Some(Unit::Session),
    read,
};

#[derive(Deserialize)]
struct Item {
    question_id: String,
    question_type: String,
    question: String,
    #[serde(default)]
    answer: Value,
    question_date: Option<String>,
    #[serde(default)]
    haystack_dates: Vec<String>,
    answer_session_ids: Vec<String>,
    haystack_session_ids: Vec<String>,
    haystack_sessions: Vec<Vec<Turn>>,
}

#[derive(Deserialize)]
struct Turn {
    content: String,
    has_answer: Option<bool>,
}

fn read(item: Value, unit: Option<Unit>) -> Result<Scenario> {
    let item: Item = typed(item)?;
    ensure!(
        item.haystack_session_ids.len() == item.haystack_sessions.len(),
        "it has not as many session ids as sessions"
    );
    let skip = |reason| Ok(Scenario { skipped: vec![reason], ..Scenario::default() });

    let mut scenario = Scenario::default();
    scenario.caveats.push(("assistant-turns", ASSISTANT_TURNS.to_owned()));
    let (mut seen, mut gold) = (HashSet::new(), Vec::new());
    for (number, (session, turns)) in
        item.haystack_session_ids.iter().zip(&item.haystack_sessions).enumerate()
    {
        if !seen.insert(session) {
            continue;
        }
        let turns: Vec<&Turn> =
            turns.iter().filter(|turn| !turn.content.trim().is_empty()).collect();
        let by_turn = unit == Some(Unit::Turn);
        for turns in turns.chunks(if by_turn { 1 } else { turns.len().max(1) }) {
            let id = scenario.plant(
                turns.iter().map(|turn| turn.content.as_str()).collect::<Vec<_>>().join("\n"),
            );
            scenario
                .dates
                .extend(item.haystack_dates.get(number).map(|date| (id.clone(), date.clone())));
            if if by_turn {
                turns[0].has_answer == Some(true)
            } else {
                item.answer_session_ids.contains(session)
            } {
                gold.push(id);
            }
        }
    }
    let kind = match item.question_type.as_str() {
        _ if item.question_id.ends_with("_abs") => AnswerKind::None,
        "temporal-reasoning" => AnswerKind::Time,
        "knowledge-update" => AnswerKind::Update,
        "single-session-preference" => AnswerKind::Preference,
        _ => AnswerKind::Fact,
    };
    let query = Query {
        id: item.question_id,
        text: QueryText::public(item.question),
        category: Some(item.question_type),
        style: Some(Style::Specific),
        gold: Some(Gold {
            texts: vec![super::answer_text(&item.answer)],
            rule: Rule::Graded,
            kind,
            asked_on: item.question_date,
        }),
        ..Query::default()
    };
    if kind == AnswerKind::None {
        return Ok(Scenario {
            unanswerable: vec![query],
            skipped: vec!["abstention"],
            caveats: Vec::new(),
            ..scenario
        });
    }
    if gold.is_empty() {
        return skip("no evidence");
    }
    if gold.len() == scenario.memories.len() {
        return skip("nothing but evidence to choose from");
    }
    scenario.queries.push(Query { answers: Some(KnownAnswers::of(gold)), ..query });
    Ok(scenario)
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn item(id: &str) -> Value {
        let gold = json!([{"role": "user", "content": " "}, {"role": "assistant", "content": "b",
            "has_answer": true}]);
        let filler = json!([{"role": "user", "content": "a"}, {"role": "assistant",
            "content": "c", "has_answer": false}]);
        json!({"question_id": id, "question_type": "t", "question": "q", "answer": 3,
            "answer_session_ids": ["answer_1"],
            "haystack_session_ids": ["s", "answer_1", "s"], "haystack_sessions": [filler, gold,
                filler]})
    }

    #[test]
    fn repeats_and_blanks_are_dropped_and_gold_is_hidden() {
        for (unit, texts, gold) in
            [(Unit::Session, vec!["a\nc", "b"], 1), (Unit::Turn, vec!["a", "c", "b"], 2)]
        {
            let scenario = read(item("1"), Some(unit)).unwrap();
            assert_eq!(
                scenario.memories.iter().map(|memory| memory.text.expose()).collect::<Vec<_>>(),
                texts
            );
            assert_eq!(
                scenario.queries[0].answers,
                Some(KnownAnswers::of([scenario.memories[gold].id.clone()]))
            );
            assert!(!scenario.memories[gold].id.contains("answer"));
        }
    }

    #[test]
    fn abstention_questions_are_counted_and_skipped() {
        assert_eq!(read(item("1_abs"), Some(Unit::Session)).unwrap().skipped, ["abstention"]);
    }
}
