//! The questions of a check, where their answers are written, and whether results show them.

use std::borrow::Cow;
use std::collections::{HashMap, HashSet};

use anyhow::Result;
use jiff::Timestamp;
use rayon::prelude::*;

use super::record::Source;
use super::store_contents::StoreContents;
use crate::privacy::{Key, MemoryText, Pseudonym};
use crate::questions::{AnswerFinder, AnswerKey, Answerability, KnownAnswers, Query, plain_name};
use crate::store::{ArmSearch, Memory, Origin, Target};
use crate::text::echo::BenchmarkTextFinder;
use crate::text::fold::fold;
use crate::text::phrases::Searchable;
use crate::{questions as testset, stats};

/// For a system that does not say how many results its agent gets.
const USUAL_K: usize = 5;

pub struct Question {
    pub query: Query,
    pub answerability: Answerability,
    pub answer_key: AnswerKey,
    /// The positions of the notes that hold the answer, newest first, and the ids of such memories.
    pub notes: Vec<usize>,
    pub ids: Vec<String>,
    pub in_prompt: bool,
    is_stale_in_prompt: bool,
    /// The notes with logged tests that hold the answer outside those, and those that hold a stale text.
    answer_beside_tests: HashSet<String>,
    stale_beside_tests: HashSet<String>,
    /// Where a stale text can be read: `the notes` or `the index`.
    pub stale_remains: Option<&'static str>,
}

pub struct QuestionSet {
    pub source: Source,
    pub questions: Vec<Question>,
    /// The names of the notes that log or list the questions. Those entries never count.
    pub benchmark_files: HashSet<String>,
    echoes: BenchmarkTextFinder,
}

/// What one store showed for each question.
pub struct ResultLists {
    pub results: Vec<Vec<Memory>>,
}

pub fn result_count(target: &dyn Target) -> usize {
    target.info().default_k.unwrap_or(USUAL_K)
}

/// For each question, the positions of the texts that hold its answer, and its stale text.
struct Holders {
    answer: Vec<Vec<usize>>,
    stale: Vec<Vec<usize>>,
}

/// The positions of memories by each name that a test set may call them.
struct NameIndex<'a> {
    memories: &'a [&'a Memory],
    positions: HashMap<Cow<'a, str>, Vec<usize>>,
}

impl<'a> NameIndex<'a> {
    fn of(memories: &'a [&'a Memory]) -> Self {
        let mut positions: HashMap<_, Vec<usize>> = HashMap::new();
        for (position, memory) in memories.iter().enumerate() {
            for name in [&memory.id].into_iter().chain(&memory.path).chain(&memory.source) {
                positions.entry(plain_name(name)).or_default().push(position);
            }
        }
        Self { memories, positions }
    }

    fn named<'n>(&self, names: impl IntoIterator<Item = &'n str>) -> Vec<usize> {
        let lists = names.into_iter().filter_map(|name| self.positions.get(&*plain_name(name)));
        let mut positions: Vec<usize> = lists.flatten().copied().collect();
        positions.sort_unstable();
        positions.dedup();
        positions
    }

    fn answering(&self, question: &Question) -> Vec<usize> {
        match question.named() {
            Some(known) if known.by_substring => (0..self.memories.len())
                .filter(|&position| question.is_named(self.memories[position]))
                .collect(),
            Some(known) => self.named(known.relevant.iter().map(|(name, _)| name.as_str())),
            None => Vec::new(),
        }
    }
}

impl Question {
    fn new(query: Query) -> Option<Self> {
        Some(Self {
            answerability: query.answerability()?,
            answer_key: AnswerKey::of(&query),
            query,
            notes: Vec::new(),
            ids: Vec::new(),
            in_prompt: false,
            is_stale_in_prompt: false,
            answer_beside_tests: HashSet::new(),
            stale_beside_tests: HashSet::new(),
            stale_remains: None,
        })
    }

    pub fn has_answer(&self) -> bool {
        self.answerability == Answerability::Answerable
    }

    pub fn has_stale(&self) -> bool {
        !self.query.stale.is_empty()
    }

    pub fn key(&self, key: &Key) -> Pseudonym {
        self.query.key(key)
    }

    fn named(&self) -> Option<&KnownAnswers> {
        self.query.answers.as_ref().filter(|answers| !answers.relevant.is_empty())
    }

    fn is_named(&self, memory: &Memory) -> bool {
        self.named().is_none_or(|answers| {
            [&memory.path, &memory.source]
                .iter()
                .any(|path| answers.includes(&memory.id, path.as_deref()))
        })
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
        let echoes = BenchmarkTextFinder::of(&listed);
        let benchmark_files = library.benchmark_files(&echoes);
        let questions = queries.into_iter().filter_map(Question::new).collect();
        let mut set = Self { source, questions, benchmark_files, echoes };
        let finder = AnswerFinder::new(set.questions.iter().map(|question| &question.answer_key))?;
        set.locate(library, &finder);
        set.locate_in_prompt(library, &finder);
        Ok(set)
    }

    fn holders(&self, finder: &AnswerFinder, memories: &[&Memory]) -> Holders {
        let find = |memory: &&Memory| finder.find(&self.own_text(memory, &memory.text));
        let none = vec![Vec::new(); self.questions.len()];
        let mut holders = Holders { answer: none.clone(), stale: none };
        for (position, held) in memories.par_iter().map(find).collect::<Vec<_>>().iter().enumerate()
        {
            held.answers.iter().for_each(|&question| holders.answer[question].push(position));
            held.stale.iter().for_each(|&question| holders.stale[question].push(position));
        }
        holders
    }

    /// Finds the notes, and the memories in the index, that hold each answer and stale text.
    fn locate(&mut self, library: &StoreContents, finder: &AnswerFinder) {
        let (notes, memories) = (library.note_texts(), library.memories());
        let in_notes = self.holders(finder, &notes);
        let in_chunks = library.has_chunks().then(|| self.holders(finder, &memories));
        let in_memories = in_chunks.as_ref().unwrap_or(&in_notes);
        let (note_names, memory_names) = (NameIndex::of(&notes), NameIndex::of(&memories));
        for (number, question) in self.questions.iter_mut().enumerate() {
            let beside_tests = |holders: &[usize]| -> HashSet<String> {
                let names = holders.iter().map(|&note| notes[note].note_name());
                names.filter(|&name| self.benchmark_files.contains(name)).map(From::from).collect()
            };
            question.answer_beside_tests = beside_tests(&in_notes.answer[number]);
            question.stale_beside_tests = beside_tests(&in_notes.stale[number]);
            // A chunk may hold the end of a logged test without the question that marks it as one.
            let is_own = |position: usize, beside_tests: &HashSet<String>| {
                let name = memories[position].note_name();
                !self.benchmark_files.contains(name) || beside_tests.contains(name)
            };

            let by_name = question.query.expect.is_empty();
            let mut own = memory_names.answering(question);
            if !by_name {
                own.clone_from(&in_memories.answer[number]);
                own.retain(|&position| {
                    question.is_named(memories[position])
                        && is_own(position, &question.answer_beside_tests)
                });
            }
            let files: HashSet<&str> = own.iter().map(|&at| memories[at].note_name()).collect();
            let mut own_notes = match by_name {
                true => [note_names.answering(question), note_names.named(files.clone())].concat(),
                false => in_notes.answer[number].clone(),
            };
            own_notes.retain(|&note| {
                let note = notes[note];
                (question.is_named(note) || files.contains(note.note_name()))
                    && matches!(note.origin, Origin::Note | Origin::Summary | Origin::Conversation)
            });
            own_notes.sort_by_key(|&note| (std::cmp::Reverse(notes[note].created), note));
            own_notes.dedup();
            // An answer that two chunks share between them stands in neither.
            if own.is_empty() {
                let indexed = own_notes.iter().find(|&&note| library.notes[note].gap.is_none());
                own = memory_names.named(indexed.map(|&note| notes[note].note_name()));
            }
            if !own_notes.is_empty()
                || own.iter().any(|&position| memories[position].origin == Origin::Conversation)
            {
                question.ids = own.iter().map(|&position| memories[position].id.clone()).collect();
            }
            question.notes = own_notes;
            question.stale_remains = if in_notes.stale[number].is_empty() {
                let mut chunks = in_memories.stale[number].iter();
                chunks.any(|&at| is_own(at, &question.stale_beside_tests)).then_some("the index")
            } else {
                Some("the notes")
            };
        }
    }

    fn locate_in_prompt(&mut self, library: &StoreContents, finder: &AnswerFinder) {
        for note in library.notes.iter() {
            let Some(part) = &note.in_prompt else { continue };
            let held = finder.find(&self.own_text(&note.memory, part));
            let is_whole = fold(part.expose()).len() == fold(note.memory.text.expose()).len();
            for (number, question) in self.questions.iter_mut().enumerate() {
                let is_held = held.answers.binary_search(&number).is_ok()
                    || is_whole && question.has_answer() && question.query.expect.is_empty();
                question.in_prompt |= is_held && question.is_named(&note.memory);
                question.is_stale_in_prompt |= held.stale.binary_search(&number).is_ok();
            }
        }
    }

    /// False for a memory from a note that logs or lists the questions.
    pub fn counts(&self, memory: &Memory) -> bool {
        !self.benchmark_files.contains(memory.note_name())
    }

    /// `text`, which is all or part of `memory`, without the tests that are logged in it.
    pub fn own_text<'a>(&self, memory: &Memory, text: &'a MemoryText) -> Cow<'a, str> {
        match self.counts(memory) {
            true => text.expose().into(),
            false => self.echoes.without_entries(text.expose()).into(),
        }
    }

    fn answers(&self, question: &Question, memory: &Memory, text: &MemoryText) -> bool {
        let holds_text = || {
            (self.counts(memory) || question.answer_beside_tests.contains(memory.note_name()))
                && question.answer_key.shows_answer(&Searchable::new(&self.own_text(memory, text)))
        };
        question.has_answer()
            && question.is_named(memory)
            && (question.query.expect.is_empty() || holds_text())
    }

    /// The place, from 1, of the first result in which the agent is shown the answer.
    pub fn rank(&self, question: &Question, results: &[Memory]) -> Option<usize> {
        let shows_it = |memory: &Memory| self.answers(question, memory, memory.shown());
        results.iter().position(shows_it).map(|position| position + 1)
    }

    /// The same for a result that holds the answer, even if it is then cut off.
    pub fn comes_back(&self, question: &Question, results: &[Memory]) -> Option<usize> {
        let holds_it = |memory: &Memory| {
            question.ids.contains(&memory.id) || self.answers(question, memory, &memory.text)
        };
        results.iter().position(holds_it).map(|position| position + 1)
    }

    pub fn is_found(&self, question: &Question, results: &[Memory]) -> bool {
        question.in_prompt || self.rank(question, results).is_some()
    }

    /// Whether a stale text is shown ahead of the answer or, if there is none, at all.
    pub fn shows_stale(&self, question: &Question, results: &[Memory]) -> bool {
        let ahead = self.rank(question, results).map_or(results, |rank| &results[..rank - 1]);
        let is_stale = |memory: &Memory| {
            let shown = Searchable::new(&self.own_text(memory, memory.shown()));
            (self.counts(memory) || question.stale_beside_tests.contains(memory.note_name()))
                && question.answer_key.shows_stale(&shown)
        };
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
