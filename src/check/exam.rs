//! The questions of a check, where their answers are written, and whether results show them.

use std::collections::HashSet;

use anyhow::Result;
use jiff::Timestamp;
use serde_json::json;

use super::library::StoreContents;
use super::record::Source;
use crate::privacy::{Key, MemoryText, Pseudonym};
use crate::questions::Query;
use crate::store::{ArmSearch, Memory, Note, Origin, Target};
use crate::text::echo::BenchmarkTextFinder;
use crate::text::fold::fold;
use crate::{questions as testset, stats};

/// For a system that does not say how many results its agent gets.
const USUAL_K: usize = 5;

pub struct Question {
    pub query: Query,
    /// Folded.
    expect: Vec<String>,
    stale: Vec<String>,
    /// The positions of the notes that hold the answer, newest first, and the ids of such memories.
    pub notes: Vec<usize>,
    pub ids: Vec<String>,
    pub in_prompt: bool,
    is_stale_in_prompt: bool,
    /// Where a stale text can be read: `the notes` or `the index`.
    pub stale_remains: Option<&'static str>,
}

pub struct QuestionSet {
    pub source: Source,
    pub questions: Vec<Question>,
    /// The names of the notes that list the questions, and so never count.
    pub benchmark_files: HashSet<String>,
}

/// What one store showed for each question.
pub struct ResultLists {
    pub results: Vec<Vec<Memory>>,
}

pub fn result_count(target: &dyn Target) -> usize {
    target.info().default_k.unwrap_or(USUAL_K)
}

fn holds(text: &MemoryText, folded: &[String]) -> bool {
    !folded.is_empty() && {
        let text = fold(text.expose());
        folded.iter().any(|wanted| text.contains(wanted))
    }
}

impl Question {
    /// False if it only asks whether a text is gone.
    pub fn has_answer(&self) -> bool {
        !self.expect.is_empty()
            || self.query.answers.as_ref().is_some_and(|answers| !answers.relevant.is_empty())
    }

    /// Whether it was written to have none, so that a reader should decline.
    pub fn has_no_answer(&self) -> bool {
        self.query.ability.as_deref() == Some(crate::record::NO_ANSWER) && !self.has_stale()
    }

    pub fn has_stale(&self) -> bool {
        !self.stale.is_empty()
    }

    pub fn key(&self, key: &Key) -> Pseudonym {
        // A fact's span can change when another note is added, and it is still the same fact.
        let is_fact = self.query.id.starts_with(testset::facts::ID_PREFIX);
        let answer = json!([(!is_fact).then_some(&self.expect), self.query.answers]).to_string();
        key.pseudonym("question", &[self.query.text.expose(), &answer])
    }

    fn is_named(&self, memory: &Memory) -> bool {
        let named = self.query.answers.as_ref().filter(|answers| !answers.relevant.is_empty());
        named.is_none_or(|answers| {
            [&memory.path, &memory.source]
                .iter()
                .any(|path| answers.includes(&memory.id, path.as_deref()))
        })
    }

    fn is_answered_by(&self, memory: &Memory, text: &MemoryText) -> bool {
        self.has_answer()
            && self.is_named(memory)
            && (self.expect.is_empty() || holds(text, &self.expect))
    }

    /// The answer if it is a text, or else the query: what an excerpt should be taken around.
    pub fn focus(&self) -> &str {
        self.query.expect.first().map_or(self.query.text.expose(), MemoryText::expose)
    }

    pub fn age_days(&self, library: &StoreContents, now: Timestamp) -> Option<u32> {
        let created = library.notes[*self.notes.first()?].memory.created?;
        Some((now.duration_since(created).as_hours() / 24).max(0) as u32)
    }
}

impl QuestionSet {
    /// Queries with neither an answer nor a stale text are left out.
    pub fn new(source: Source, queries: Vec<Query>, library: &StoreContents) -> Result<Self> {
        // A note that repeats an own-words query is just the note.
        let listed = if source == Source::OwnWords { Vec::new() } else { testset::texts(&queries) };
        let benchmark_files = library.benchmark_files(&BenchmarkTextFinder::of(&listed));
        let folded = |texts: &[MemoryText]| -> Vec<String> {
            texts.iter().map(|text| fold(text.expose())).filter(|text| !text.is_empty()).collect()
        };
        let question = |query: Query| Question {
            expect: folded(&query.expect),
            stale: folded(&query.stale),
            query,
            notes: Vec::new(),
            ids: Vec::new(),
            in_prompt: false,
            is_stale_in_prompt: false,
            stale_remains: None,
        };
        let mut questions: Vec<_> = queries.into_iter().map(question).collect();
        questions.retain(|question| {
            question.has_answer() || question.has_stale() || question.has_no_answer()
        });

        let texts: Vec<String> = questions
            .iter()
            .flat_map(|question| [&question.expect[..], &question.stale].concat())
            .collect();
        let [mut in_notes, mut in_memories] = library.locate(&texts)?.map(Vec::into_iter);
        let (notes, memories) = (&library.notes, library.memories());
        let is_real = |memory: &Memory| !benchmark_files.contains(memory.note_name());
        let prompt: Vec<(&Note, String)> = notes
            .iter()
            .filter(|note| is_real(&note.memory))
            .filter_map(|note| Some((note, fold(note.in_prompt.as_ref()?.expose()))))
            .collect();
        for question in &mut questions {
            let next = |holders: &mut dyn Iterator<Item = Vec<usize>>, texts: usize| {
                let mut positions: Vec<usize> = holders.take(texts).flatten().collect();
                positions.sort_unstable();
                positions.dedup();
                positions
            };
            let [mut own_notes, stale_notes] =
                [&question.expect, &question.stale].map(|texts| next(&mut in_notes, texts.len()));
            let [mut own, stale] = [&question.expect, &question.stale]
                .map(|texts| next(&mut in_memories, texts.len()));
            let is_answer = |memory: &Memory| {
                question.has_answer() && is_real(memory) && question.is_named(memory)
            };
            if question.expect.is_empty() {
                own =
                    (0..memories.len()).filter(|&position| is_answer(memories[position])).collect();
                let files: HashSet<&str> =
                    own.iter().map(|&position| memories[position].note_name()).collect();
                own_notes = (0..notes.len())
                    .filter(|&note| {
                        is_answer(&notes[note].memory)
                            || files.contains(notes[note].memory.note_name())
                    })
                    .collect();
            } else {
                own.retain(|&position| is_answer(memories[position]));
                let is_in = |note: &Memory| {
                    is_answer(note)
                        || own
                            .iter()
                            .any(|&position| memories[position].note_name() == note.note_name())
                };
                own_notes.retain(|&note| is_in(&notes[note].memory));
            }
            own_notes.retain(|&note| {
                matches!(
                    notes[note].memory.origin,
                    Origin::Note | Origin::Summary | Origin::Conversation
                )
            });
            own_notes.sort_by_key(|&note| std::cmp::Reverse(notes[note].memory.created));
            // An answer that two chunks share between them stands in neither.
            if let (true, Some(note)) = (
                own.is_empty(),
                own_notes.iter().map(|&note| &notes[note]).find(|note| note.gap.is_none()),
            ) {
                own = (0..memories.len())
                    .filter(|&position| memories[position].note_name() == note.memory.note_name())
                    .collect();
            }
            let is_written = !own_notes.is_empty()
                || own.iter().any(|&position| memories[position].origin == Origin::Conversation);
            let ids = own
                .iter()
                .filter(|_| is_written)
                .map(|&position| memories[position].id.clone())
                .collect();
            let is_in =
                |texts: &[String], part: &String| texts.iter().any(|text| part.contains(text));
            question.in_prompt = prompt.iter().any(|(note, part)| {
                is_answer(&note.memory)
                    && (question.expect.is_empty()
                        && part.len() == fold(note.memory.text.expose()).len()
                        || is_in(&question.expect, part))
            });
            question.is_stale_in_prompt =
                prompt.iter().any(|(_, part)| is_in(&question.stale, part));
            question.stale_remains = match () {
                () if stale_notes.iter().any(|&note| is_real(&notes[note].memory)) => {
                    Some("the notes")
                }
                () => {
                    stale.iter().any(|&position| is_real(memories[position])).then_some("the index")
                }
            };
            (question.notes, question.ids) = (own_notes, ids);
        }
        Ok(Self { source, questions, benchmark_files })
    }

    pub fn counts(&self, memory: &Memory) -> bool {
        !self.benchmark_files.contains(memory.note_name())
    }

    /// The place, from 1, of the first result in which the agent is shown the answer.
    pub fn rank(&self, question: &Question, results: &[Memory]) -> Option<usize> {
        let shows_it = |memory: &Memory| {
            self.counts(memory) && question.is_answered_by(memory, memory.shown())
        };
        results.iter().position(shows_it).map(|position| position + 1)
    }

    /// The same for a result that holds the answer, even if it is then cut off.
    pub fn comes_back(&self, question: &Question, results: &[Memory]) -> Option<usize> {
        let holds_it = |memory: &Memory| {
            self.counts(memory)
                && (question.ids.contains(&memory.id)
                    || question.is_answered_by(memory, &memory.text))
        };
        results.iter().position(holds_it).map(|position| position + 1)
    }

    pub fn is_found(&self, question: &Question, results: &[Memory]) -> bool {
        question.in_prompt || self.rank(question, results).is_some()
    }

    /// Whether a stale text is shown ahead of the answer or, if there is none, at all.
    pub fn shows_stale(&self, question: &Question, results: &[Memory]) -> bool {
        let ahead = self.rank(question, results).map_or(results, |rank| &results[..rank - 1]);
        let is_stale =
            |memory: &Memory| self.counts(memory) && holds(memory.shown(), &question.stale);
        !question.in_prompt && (question.is_stale_in_prompt || ahead.iter().any(is_stale))
    }

    /// Searches one arm for some of the questions. The others get no results.
    pub fn sit(
        &self,
        target: &mut dyn Target,
        search: &ArmSearch<'_>,
        is_asked: impl Fn(usize) -> bool,
    ) -> Result<ResultLists> {
        let asked: Vec<usize> =
            (0..self.questions.len()).filter(|&number| is_asked(number)).collect();
        let queries: Vec<&str> =
            asked.iter().map(|&number| self.questions[number].query.text.expose()).collect();
        let lists =
            if asked.is_empty() { Vec::new() } else { target.search_arm(&queries, search)? };
        let most = if target.info().returns_set { usize::MAX } else { search.k };
        let mut results = vec![Vec::new(); self.questions.len()];
        for (number, list) in asked.into_iter().zip(lists) {
            let mut seen = HashSet::new();
            results[number] = list
                .into_iter()
                .filter(|memory| seen.insert(memory.id.clone()))
                .take(most)
                .collect();
        }
        Ok(ResultLists { results })
    }

    /// Whether each question that has an answer is found.
    pub fn verdicts(&self, sitting: &ResultLists) -> Vec<bool> {
        let answered = self
            .questions
            .iter()
            .zip(&sitting.results)
            .filter(|(question, _)| question.has_answer());
        answered.map(|(question, results)| self.is_found(question, results)).collect()
    }
}

impl ResultLists {
    /// The mean length of what one search shows.
    pub fn shown_chars(&self) -> f64 {
        let length = |results: &Vec<Memory>| {
            results.iter().map(|memory| memory.shown().expose().chars().count()).sum::<usize>()
                as f64
        };
        stats::mean(self.results.iter().map(length)).round()
    }
}
