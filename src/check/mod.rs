//! `check`: how much of the owner's own notes does the agent get back, and why not?

pub mod cases;
pub mod causes;
pub mod findings;
pub mod page;
pub mod pairing;
pub mod question_set;
pub mod record;
pub mod screen;
pub mod sending;
pub mod store_contents;
pub mod summary;
#[cfg(test)]
pub mod tests;
pub mod watch;
pub mod why_not;
pub mod wording;
pub mod write_questions;

use std::collections::HashSet;

use anyhow::{Result, bail};

use crate::check::record::{Check, CheckKind, Item, Source, StaleItem};
use crate::check::summary::{CheckSummary, Miss, Quoted};
use crate::privacy;
use crate::privacy::MemoryText;
use crate::questions::saved::SavedQuestions;
use crate::questions::{Query, TestSet};
use crate::record::Caveat;
use crate::resources::Resources;
use crate::store::{ArmSearch, IndexHealth, Memory, StoreLocation, Target, Trace, recording};
use crate::text::format;
use crate::ui::consent::Consent;
pub use causes::{Diagnosis, Displacer};
pub use question_set::{QuestionSet, ResultLists, result_count};
pub use sending::Sending;
pub use store_contents::StoreContents;

/// How many facts are asked, unless the owner says otherwise.
const FACTS: usize = 150;

pub struct Checker<'a> {
    pub resources: &'a Resources,
    pub place: &'a StoreLocation,
    pub ask: &'a dyn Fn(Sending) -> Result<Consent<Sending>>,
}

/// The questions, ready to be asked.
pub struct CheckInput {
    pub library: StoreContents,
    pub exam: QuestionSet,
    /// With own words, the id of every fact in the notes.
    pub facts: Option<HashSet<String>>,
    caveats: Vec<Caveat>,
}

/// A check, with what the history does not keep.
pub struct CheckOutcome {
    pub record: Check,
    pub prepared: CheckInput,
    pub today: ResultLists,
    pub diagnoses: Vec<Diagnosis>,
    pub health: IndexHealth,
    pub mismatched_vectors: usize,
}

impl Checker<'_> {
    /// Takes the test set's questions, else the saved ones, else the notes' own words.
    pub fn prepare(
        &self,
        target: &mut dyn Target,
        testset: Option<TestSet>,
        own_words: bool,
        most: Option<usize>,
    ) -> Result<CheckInput> {
        target.check()?;
        let library = StoreContents::read(target)?;
        let saved = || SavedQuestions::of(&self.resources.home, self.place.name()).list();
        let (source, mut queries) = match testset {
            Some(mut testset) => {
                library.adopt_answers(&mut testset)?;
                self.resources.progress.status(&testset.reading());
                (Source::Testset, testset.queries)
            }
            None => (Source::Saved, if own_words { Vec::new() } else { saved()? }),
        };
        if queries.is_empty() {
            let (exam, facts) = self.own_words(&library, most)?;
            return Ok(CheckInput { library, exam, facts: Some(facts), caveats: Vec::new() });
        }
        queries.truncate(most.unwrap_or(usize::MAX));
        let given = queries.len();
        let prepared = CheckInput::of(source, queries, library)?;
        if !prepared
            .exam
            .questions
            .iter()
            .any(|question| question.has_answer() || question.has_stale())
        {
            bail!(
                "none of the {} has an answer that can be looked for. Give each an `expect`: a few \
                 words that stand in the note, as they stand there",
                format::count(given, "question")
            );
        }
        Ok(prepared)
    }

    pub fn own_words(
        &self,
        library: &StoreContents,
        most: Option<usize>,
    ) -> Result<(QuestionSet, HashSet<String>)> {
        if !library.is_listed {
            bail!(
                "this system cannot list its memories, so there are no facts to ask for; give questions with --testset"
            );
        }
        let facts = library.facts(&self.resources.home.key()?);
        let exam =
            QuestionSet::new(Source::OwnWords, facts.sample(most.unwrap_or(FACTS)), library)?;
        Ok((exam, facts.all.into_iter().map(|fact| fact.id).collect()))
    }

    /// Asks the real store. Gives what it showed, and which questions were asked.
    pub fn ask_store(
        &self,
        target: &mut dyn Target,
        exam: &QuestionSet,
    ) -> Result<(ResultLists, Vec<bool>)> {
        // A fact that the index lacks cannot come back, and its provider has never had it.
        let is_asked: Vec<bool> = exam
            .questions
            .iter()
            .map(|question| exam.source != Source::OwnWords || !question.ids.is_empty())
            .collect();
        if let Some(host) = target.info().remote_embeddings {
            let asked = exam.questions.iter().zip(&is_asked).filter(|(_, is_asked)| **is_asked);
            self.clear_questions(
                host,
                &asked.map(|(question, _)| question.query.text.redacted()).collect::<Vec<_>>(),
            )?;
        }
        let search = ArmSearch { arm: 0, k: result_count(target), without: &[] };
        Ok((exam.sit(target, &search, |number| is_asked[number])?, is_asked))
    }

    /// With `sample_vectors`, two stored vectors are tested even if none looks wrong.
    pub fn check(
        &self,
        target: &mut dyn Target,
        prepared: CheckInput,
        sample_vectors: bool,
    ) -> Result<CheckOutcome> {
        let CheckInput { library, exam, .. } = &prepared;
        let (today, is_asked) = self.ask_store(target, exam)?;
        let (info, k, key) = (target.info(), result_count(target), self.resources.home.key()?);
        let _finding = self.resources.progress.task("Finding out why", 0);
        let mut health = target.health(k)?;
        let stale = stale_items(target, exam, &today)?;
        let experiments = causes::find(target, exam, library, &today, &is_asked, sample_vectors)?;

        let (id, time) = recording::id_and_time()?;
        let item = |(number, question): (usize, &question_set::Question)| Item {
            id: privacy::redact_id(&question.query.id),
            key: question.key(&key),
            age_days: question.age_days(library, time),
            rank: exam.rank(question, &today.results[number]),
            in_prompt: question.in_prompt,
            is_found_ageless: experiments.ageless.as_ref().map(|found| found[number]),
            causes: experiments.diagnoses[number].causes.clone(),
        };
        let names: HashSet<&str> =
            library.own_notes().iter().map(|note| note.memory.note_name()).collect();
        let mut store = recording::store(self.place, &info, &key);
        store.memories = library.is_listed.then(|| library.memories().len());
        let mut header =
            crate::record::Header::new(id, time, store, recording::settings(&info, &key));
        header.caveats = [std::mem::take(&mut health.notes), prepared.caveats.clone()].concat();
        let record = Check {
            header,
            kind: CheckKind::Check,
            system: self.place.system.clone(),
            engine: info.engine.clone(),
            k,
            source: exam.source,
            note_count: library.is_listed.then_some(names.len()),
            fact_count: prepared.facts.as_ref().map(HashSet::len),
            shown_chars: today.shown_chars(),
            items: exam
                .questions
                .iter()
                .enumerate()
                .filter(|(_, question)| question.has_answer())
                .map(item)
                .collect(),
            own_words: Vec::new(),
            method: 0,
            prompt_files: Vec::new(),
            stale,
            is_accepted: false,
            conversations: None,
        };
        let causes::Experiments { diagnoses, mismatched_vectors, .. } = experiments;
        Ok(CheckOutcome { record, prepared, today, diagnoses, health, mismatched_vectors })
    }
}

impl CheckInput {
    pub fn of(source: Source, queries: Vec<Query>, library: StoreContents) -> Result<Self> {
        let given = queries.len();
        let exam = QuestionSet::new(source, queries, &library)?;
        let is_ambiguous = |question: &&question_set::Question| {
            let names: HashSet<_> =
                question.notes.iter().map(|&note| library.notes[note].memory.note_name()).collect();
            names.len() > 1 && question.query.answers.is_none()
        };
        let ambiguous: Vec<&str> = exam
            .questions
            .iter()
            .filter(is_ambiguous)
            .map(|question| question.query.id.as_str())
            .collect();
        let mut caveats = Vec::new();
        if let Some(first) = ambiguous.first() {
            let answers = format::count(ambiguous.len(), "question");
            let message = format!(
                "For {answers} ({first} is one) the answer stands in several notes, so the wrong one may earn the credit."
            );
            caveats.push(Caveat::new("ambiguous-expect", message));
        }
        if exam.questions.len() < given {
            let message = format!(
                "Left out: {} with no answer to look for.",
                format::count(given - exam.questions.len(), "question")
            );
            caveats.push(Caveat::new("no-expect", message));
        }
        Ok(Self { library, exam, facts: None, caveats })
    }
}

fn stale_items(
    target: &mut dyn Target,
    exam: &QuestionSet,
    today: &ResultLists,
) -> Result<Vec<StaleItem>> {
    let mut items = Vec::new();
    for (question, results) in
        exam.questions.iter().zip(&today.results).filter(|(question, _)| question.has_stale())
    {
        let erased = !question.has_answer();
        let mut remains = question.stale_remains.filter(|_| erased);
        if erased && remains.is_none() {
            let texts: Vec<&str> = question.query.stale.iter().map(MemoryText::expose).collect();
            remains = target.residue(&texts)?.contains(&true).then_some("the system's database");
        }
        let (id, shown) =
            (privacy::redact_id(&question.query.id), exam.shows_stale(question, results));
        items.push(StaleItem { id, erased, shown, remains_in: remains.map(str::to_owned) });
    }
    Ok(items)
}

impl CheckOutcome {
    /// Where the answer to a question is written, and what the agent was shown in its place.
    pub fn miss(&self, number: usize) -> Miss {
        let question = &self.prepared.exam.questions[number];
        let quoted = |id: &str, text: &MemoryText, focus: &str| Quoted {
            id: privacy::redact_id(id),
            excerpt: text.redacted().excerpt(focus),
        };
        let note = question.notes.first().map(|&note| &self.prepared.library.notes[note].memory);
        let shown =
            |memory: &Memory| quoted(&memory.id, memory.shown(), question.query.text.expose());
        Miss {
            note: note.map(|note| quoted(note.note_name(), &note.text, question.focus())),
            detail: self.diagnoses[number].detail.clone(),
            shown: self.today.results[number].iter().map(shown).collect(),
        }
    }

    /// With the questions and the misses, which a recorded check lacks.
    pub fn summary(&self) -> CheckSummary {
        let mut summary = CheckSummary::of(&self.record);
        let questions = self
            .prepared
            .exam
            .questions
            .iter()
            .enumerate()
            .filter(|(_, question)| question.has_answer());
        for (item, (number, question)) in summary.items.iter_mut().zip(questions) {
            item.question = Some(question.query.text.redacted());
            item.miss = (!item.found).then(|| self.miss(number));
        }
        summary
    }

    pub fn trace(&self, target: &mut dyn Target, number: usize) -> Result<Option<Trace>> {
        let exam = &self.prepared.exam;
        let is_indexed = !exam.questions[number].ids.is_empty() || !self.prepared.library.is_listed;
        is_indexed.then(|| causes::trace(target, exam, number)).transpose()
    }
}
