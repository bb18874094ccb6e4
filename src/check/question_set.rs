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
use crate::store::{ArmSearch, Memory, Origin, Shown, Target};
use crate::text::echo::BenchmarkTextFinder;
use crate::text::fold::fold;
use crate::text::phrases::Searchable;
use crate::{questions as testset, stats};

pub struct Question {
    pub query: Query,
    pub answerability: Answerability,
    pub answer_key: AnswerKey,
    /// The positions of the notes that hold the answer, newest first, and the ids of such memories.
    pub notes: Vec<usize>,
    pub ids: Vec<String>,
    /// Whether search can reach a memory that holds the answer.
    pub is_searchable: bool,
    /// False for a fact in its own words that search cannot reach: the provider has never had that text.
    pub is_asked: bool,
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
    /// The mean length of what one search shows.
    pub shown_chars: f64,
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
            for name in [&memory.id].into_iter().chain(&memory.path) {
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
            is_searchable: false,
            is_asked: true,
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
        self.named().is_none_or(|answers| answers.includes(&memory.id, memory.path.as_deref()))
    }

    /// The answer if it is a text, or else the query: what an excerpt should be taken around.
    pub fn focus(&self) -> &str {
        self.query.expect.first().map_or(self.query.text.expose(), MemoryText::expose)
    }

    pub fn age_days(&self, contents: &StoreContents, now: Timestamp) -> Option<u32> {
        let created = contents.notes[*self.notes.first()?].memory.created?;
        Some((now.duration_since(created).as_hours() / 24).max(0) as u32)
    }
}

impl QuestionSet {
    /// Queries with neither an answer nor a stale text are left out.
    pub fn new(source: Source, queries: Vec<Query>, contents: &StoreContents) -> Result<Self> {
        // A note that repeats an own-words query is just the note.
        let listed = if source == Source::OwnWords { Vec::new() } else { testset::texts(&queries) };
        let echoes = BenchmarkTextFinder::of(&listed);
        let benchmark_files = contents.benchmark_files(&echoes);
        let questions = queries.into_iter().filter_map(Question::new).collect();
        let mut set = Self { source, questions, benchmark_files, echoes };
        let finder = AnswerFinder::new(set.questions.iter().map(|question| &question.answer_key))?;
        set.locate(contents, &finder);
        set.locate_in_prompt(contents, &finder);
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
    fn locate(&mut self, contents: &StoreContents, finder: &AnswerFinder) {
        let (notes, memories) = (contents.note_texts(), contents.memories());
        let in_notes = self.holders(finder, &notes);
        let in_chunks = contents.has_chunks().then(|| self.holders(finder, &memories));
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
                    && !matches!(note.origin, Origin::Piece | Origin::Report)
            });
            own_notes.sort_by_key(|&note| (std::cmp::Reverse(notes[note].created), note));
            own_notes.dedup();
            // An answer that two chunks share between them stands in neither.
            if own.is_empty() {
                let indexed = own_notes.iter().find(|&&note| contents.notes[note].gap.is_none());
                own = memory_names.named(indexed.map(|&note| notes[note].note_name()));
            }
            if !own_notes.is_empty()
                || own.iter().any(|&position| memories[position].origin == Origin::Conversation)
            {
                question.ids = own.iter().map(|&position| memories[position].id.clone()).collect();
            }
            let is_private = own_notes.iter().all(|&note| contents.notes[note].is_unsent);
            question.is_searchable = !question.ids.is_empty();
            question.is_asked =
                self.source != Source::OwnWords || question.is_searchable && !is_private;
            question.notes = own_notes;
            question.stale_remains = if in_notes.stale[number].is_empty() {
                let mut chunks = in_memories.stale[number].iter();
                chunks.any(|&at| is_own(at, &question.stale_beside_tests)).then_some("the index")
            } else {
                Some("the notes")
            };
        }
    }

    fn locate_in_prompt(&mut self, contents: &StoreContents, finder: &AnswerFinder) {
        for note in contents.notes.iter() {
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

    /// Searches one arm for the questions with these numbers, and gives each with its list.
    pub fn search(
        &self,
        target: &mut dyn Target,
        search: &ArmSearch<'_>,
        numbers: &[usize],
    ) -> Result<Vec<(usize, Vec<Memory>)>> {
        let numbers: Vec<_> =
            numbers.iter().copied().filter(|&number| self.questions[number].is_asked).collect();
        let queries: Vec<&str> =
            numbers.iter().map(|&number| self.questions[number].query.text.expose()).collect();
        let lists =
            if queries.is_empty() { Vec::new() } else { target.search_arm(&queries, search)? };
        let info = target.info();
        Ok(numbers
            .into_iter()
            .zip(lists.into_iter().map(|list| info.first_distinct(list, search.k)))
            .collect())
    }

    /// Whether each question that has an answer is found.
    pub fn verdicts(&self, lists: &ResultLists) -> Vec<bool> {
        let answered =
            self.questions.iter().zip(&lists.results).filter(|(question, _)| question.has_answer());
        answered.map(|(question, results)| self.is_found(question, results)).collect()
    }
}

impl ResultLists {
    /// None stands for a question that was not asked.
    pub fn of(shown: impl Iterator<Item = Option<Shown>>) -> Self {
        let shown: Vec<_> = shown.collect();
        let shown_chars =
            stats::mean(shown.iter().flatten().map(|own| own.characters as f64)).round();
        Self {
            results: shown.into_iter().map(|own| own.unwrap_or_default().memories).collect(),
            shown_chars,
        }
    }
}
