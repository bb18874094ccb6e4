//! The one table of the findings' codes, for `check` and `rate`.

#[derive(Clone, Copy, PartialEq, Eq)]
enum Class {
    /// A fault that keeps sound notes from the agent, or keeps it from writing any.
    SetUp,
    /// Of the store or the agent's habits. It holds whatever the score.
    Fault,
    /// A part of the ranking, or of the notes, that loses answers.
    Cause,
    /// It says that something is wrong and not what, so any cause outranks it.
    Outcome,
}

struct Code {
    name: &'static str,
    class: Class,
    /// The cause of `check`'s misses that it accounts for, where that has another code.
    explains: Option<&'static str>,
    /// It is left out beside a finding with one of these codes.
    symptom_of: &'static [&'static str],
}

const fn code(name: &'static str, class: Class) -> Code {
    Code { name, class, explains: None, symptom_of: &[] }
}

impl Code {
    const fn explains(self, cause: &'static str) -> Self {
        Self { explains: Some(cause), ..self }
    }

    const fn symptom_of(self, codes: &'static [&'static str]) -> Self {
        Self { symptom_of: codes, ..self }
    }
}

use Class::{Cause, Fault, Outcome, SetUp};

const VECTORS: &str = "vectors-mismatch";
const TOKENIZER: &str = "keyword-tokenizer";

/// Faults are shown in this order. A code that is not listed is a cause, and nobody's symptom.
const CODES: &[Code] = &[
    code("search-tool-withheld", SetUp),
    code("workspace-moved", SetUp),
    code("cannot-write", SetUp),
    code("prompt-truncated", SetUp),
    code("prompt-file-linked", SetUp).explains("not-indexed"),
    code("passages-failing", SetUp),
    code(VECTORS, Fault),
    code("missing-vectors", Fault).explains(VECTORS),
    code("not-indexed", Fault),
    code("missing-from-index", Fault).explains("not-indexed"),
    code(TOKENIZER, Fault),
    code("benchmark-text-indexed", Fault).explains("crowded-out"),
    code("crowding-conversations", Fault).explains("crowded-out"),
    code("crowding-reports", Fault).explains("crowded-out"),
    code("note-encoding", Fault).explains("not-indexed"),
    code("old-pieces", Fault).explains("crowded-out"),
    code("searches-fail", Fault),
    code("writes-fail", Fault),
    code("never-writes", Fault),
    code("never-looks", Fault),
    code("scribe-fails", Fault),
    code("scribe-stopped", Fault),
    code("crowding-summaries", Cause).explains("crowded-out"),
    code("recency-decay", Cause).symptom_of(&[VECTORS]),
    code("score-threshold", Cause).symptom_of(&[VECTORS, TOKENIZER, "recency-decay"]),
    code("keyword-search-empty", Cause).symptom_of(&[TOKENIZER]),
    code("better-arm", Cause).symptom_of(&[VECTORS]),
    code("topics-not-held", Cause).symptom_of(&[VECTORS, TOKENIZER, "not-indexed"]),
    code("quality-fell", Cause),
    code("no-better-than-bm25", Outcome).symptom_of(&[VECTORS, TOKENIZER]),
    code("topics-not-found", Outcome).symptom_of(&[VECTORS, TOKENIZER]),
    code("inert-ablation", Outcome).symptom_of(&[VECTORS]),
];

fn listed(code: &str) -> Option<&'static Code> {
    CODES.iter().find(|own| own.name == code)
}

fn class(code: &str) -> Class {
    listed(code).map_or(Cause, |own| own.class)
}

pub fn is_fault(code: &str) -> bool {
    matches!(class(code), SetUp | Fault)
}

pub fn is_of_set_up(code: &str) -> bool {
    class(code) == SetUp
}

/// Whether it is advice about ranking, which a perfect score makes pointless.
pub fn is_advice(code: &str) -> bool {
    class(code) == Cause && code != "quality-fell" || code == TOKENIZER
}

/// The code of the cause of misses that a finding accounts for, which may be its own.
pub fn cause_explained_by(code: &str) -> &str {
    listed(code).and_then(|own| own.explains).unwrap_or(code)
}

pub fn is_symptom_of(code: &str, other: &str) -> bool {
    listed(code).is_some_and(|own| own.symptom_of.contains(&other))
}

/// A key that sorts faults first and in their order, then causes, then outcomes.
pub fn rank(code: &str) -> usize {
    match class(code) {
        SetUp | Fault => CODES.iter().take_while(|own| own.name != code).count(),
        Cause => CODES.len(),
        Outcome => CODES.len() + 1,
    }
}
