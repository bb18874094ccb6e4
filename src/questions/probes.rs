//! Fictional memories with questions that only they answer, to plant among a user's own.

use serde::Deserialize;

use super::{KnownAnswers, Planted, Query};
use crate::privacy::QueryText;

pub const ID: &str = "probes-v1";
const PROBES: &str = include_str!("../../testsets/probes-v1.json");

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Probe {
    id: String,
    query: String,
    category: String,
    difficulty: String,
    ability: String,
    memories: Vec<Memory>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Memory {
    role: Role,
    text: String,
    age_days: Option<u32>,
}

#[derive(Deserialize)]
#[serde(rename_all = "lowercase")]
enum Role {
    Answer,
    Decoy,
    Outdated,
}

/// The questions, and every memory to plant.
pub fn load() -> (Vec<Query>, Vec<Planted>) {
    let probes: Vec<Probe> = serde_json::from_str(PROBES).expect("the probes are tested");
    let (mut queries, mut planted) = (Vec::new(), Vec::new());
    for probe in probes {
        let mut answers = KnownAnswers::default();
        for memory in probe.memories {
            let seed =
                Planted { age_days: memory.age_days, ..Planted::new(planted.len(), memory.text) };
            match memory.role {
                Role::Answer => answers.relevant.push((seed.id.clone(), 1)),
                Role::Outdated => answers.traps.push(seed.id.clone()),
                Role::Decoy => {}
            }
            planted.push(seed);
        }
        queries.push(Query {
            id: probe.id,
            text: QueryText::public(probe.query),
            category: Some(probe.category),
            difficulty: Some(probe.difficulty),
            ability: Some(probe.ability),
            answers: Some(answers),
            ..Query::default()
        });
    }
    (queries, planted)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_ability_has_the_answers_and_traps_it_needs() {
        let (queries, planted) = load();
        for (ability, questions, answers, traps) in [
            ("exact-terms", 12, 1, 0),
            ("paraphrase", 12, 1, 0),
            ("decoys", 12, 1, 0),
            ("old-memories", 12, 1, 0),
            ("replaced-fact", 12, 1, 1),
            ("two-memories", 12, 2, 0),
            ("no-answer", 10, 0, 0),
        ] {
            let own = queries.iter().filter(|query| query.ability.as_deref() == Some(ability));
            let shapes: Vec<_> = own
                .flat_map(|query| &query.answers)
                .map(|own| (own.relevant.len(), own.traps.len()))
                .collect();
            assert_eq!(shapes, vec![(answers, traps); questions], "{ability}");
        }
        assert_eq!(planted.iter().filter_map(|memory| memory.age_days).max(), Some(365));
    }

    #[test]
    fn a_paraphrase_shares_no_word_with_its_answer() {
        let (queries, planted) = load();
        for query in queries.iter().filter(|query| query.ability.as_deref() == Some("paraphrase")) {
            let answers = query.answers.as_ref().unwrap();
            let answer = planted.iter().find(|memory| answers.grade(&memory.id).is_some()).unwrap();
            let stems = crate::text::words::content_stems(answer.text.expose());
            assert!(
                crate::text::words::content_stems(query.text.expose())
                    .iter()
                    .all(|stem| !stems.contains(stem)),
                "{}",
                query.id
            );
        }
    }
}
