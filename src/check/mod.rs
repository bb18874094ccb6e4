//! `check`: how much of the owner's own notes does the agent get back, and why not?

pub mod cases;
pub mod causes;
pub mod comparison;
pub mod findings;
mod input;
pub mod pairing;
pub mod question_set;
pub mod question_views;
pub mod quote;
pub mod record;
pub mod store_contents;
pub mod summary;
#[cfg(test)]
pub mod tests;
pub mod view;
pub mod watch;
pub mod why_not;
mod wording;
pub mod write_questions;

use std::collections::HashSet;

use anyhow::Result;

use self::question_set::Question;
use self::record::{Check, CheckKind, Item, StaleItem};
use crate::privacy::{self, MemoryText};
use crate::record::Header;
use crate::resources::Resources;
use crate::store::consent::{self, IndexConsent};
use crate::store::{IndexHealth, Memory, StoreLocation, Target, recording};
pub use causes::{Diagnosis, Displacer};
pub use input::CheckInput;
pub use question_set::{QuestionSet, ResultLists};
pub use store_contents::StoreContents;

pub struct Checker<'a> {
    pub resources: &'a Resources,
    pub place: &'a StoreLocation,
}

/// A check, with what the history does not keep.
pub struct CheckOutcome {
    pub record: Check,
    pub input: CheckInput,
    /// Both have an entry for each of [`CheckInput::sets`].
    pub lists: Vec<ResultLists>,
    diagnoses: Vec<Vec<Diagnosis>>,
    pub health: IndexHealth,
    has_mismatched_vectors: bool,
}

/// One question, and how it fared.
pub struct Asked<'a> {
    pub set: &'a QuestionSet,
    pub question: &'a Question,
    pub results: &'a [Memory],
    pub diagnosis: &'a Diagnosis,
}

impl Checker<'_> {
    /// What the store shows for each of the input's sets. A host that `indexed` names has been
    /// agreed to already.
    pub fn ask(
        &self,
        target: &mut dyn Target,
        input: &CheckInput,
        indexed: Option<&IndexConsent>,
    ) -> Result<Vec<ResultLists>> {
        let questions =
            input.sets().flat_map(|set| &set.questions).filter(|question| question.is_asked);
        let texts: Vec<_> = questions.map(|question| &question.query.text).collect();
        let host = target.info().remote_embeddings;
        let consent = match indexed.and_then(|indexed| indexed.for_questions(host.as_deref())) {
            Some(consent) => consent,
            None => consent::ask_to_send_questions(&self.resources.home, self.place, host, &texts)?,
        };
        let queries: Vec<&str> = texts.iter().map(|text| text.expose()).collect();
        let mut shown =
            if queries.is_empty() { Vec::new() } else { target.ask(&queries, &consent)? }
                .into_iter();
        let lists = |set: &QuestionSet| {
            ResultLists::of(
                set.questions.iter().map(|question| question.is_asked.then(|| shown.next())?),
            )
        };
        Ok(input.sets().map(lists).collect())
    }

    /// With `sample_vectors`, two stored vectors are tested even if none looks wrong.
    pub fn check(
        &self,
        target: &mut dyn Target,
        input: CheckInput,
        sample_vectors: bool,
    ) -> Result<CheckOutcome> {
        let lists = self.ask(target, &input, None)?;
        let (info, key, contents) = (target.info(), self.resources.home.key()?, &input.contents);
        let _finding = self.resources.progress.task("Finding out why", 0);
        let (id, time) = recording::id_and_time()?;
        let (mut items, mut diagnoses, mut has_mismatched_vectors) =
            (Vec::new(), Vec::new(), false);
        for (set, today) in input.sets().zip(&lists) {
            let found =
                causes::find(target, set, contents, today, sample_vectors && items.is_empty())?;
            let item = |(number, question): (usize, &Question)| Item {
                id: privacy::redact_id(&question.query.id),
                key: question.key(&key),
                age_days: question.age_days(contents, time),
                rank: set.rank(question, &today.results[number]),
                in_prompt: question.in_prompt,
                is_found_ageless: found.diagnoses[number].is_found_ageless,
                causes: found.diagnoses[number].causes.clone(),
            };
            let answerable =
                set.questions.iter().enumerate().filter(|(_, question)| question.has_answer());
            items.push(answerable.map(item).collect::<Vec<_>>());
            has_mismatched_vectors |= found.has_mismatched_vectors;
            diagnoses.push(found.diagnoses);
        }

        let mut health = target.health(info.result_count())?;
        let mut store = recording::store(self.place, &info, &key);
        store.memories = contents.is_listed.then(|| contents.memories().len());
        let mut header = Header::new(id, time, store, recording::settings(&info, &key));
        header.caveats = [input.caveats(&lists[0]), std::mem::take(&mut health.notes)].concat();
        let names: HashSet<&str> =
            contents.own_notes().iter().map(|note| note.memory.note_name()).collect();
        let mut items = items.into_iter();
        let record = Check {
            header,
            kind: CheckKind::Check,
            system: self.place.system.clone(),
            k: info.result_count(),
            engine: info.engine,
            source: input.set.source,
            note_count: contents.is_listed.then_some(names.len()),
            fact_count: input.facts.as_ref().map(HashSet::len),
            shown_chars: lists[0].shown_chars,
            items: items.next().unwrap_or_default(),
            own_words: items.next().unwrap_or_default(),
            method: info.has_real_turns.into(),
            prompt_files: Vec::new(),
            stale: stale_items(target, &input.set, &lists[0])?,
            is_accepted: false,
            conversations: None,
        };
        Ok(CheckOutcome { record, input, lists, diagnoses, health, has_mismatched_vectors })
    }
}

fn stale_items(
    target: &mut dyn Target,
    set: &QuestionSet,
    today: &ResultLists,
) -> Result<Vec<StaleItem>> {
    let mut items = Vec::new();
    for (question, results) in
        set.questions.iter().zip(&today.results).filter(|(question, _)| question.has_stale())
    {
        let erased = !question.has_answer();
        let mut remains = question.stale_remains.filter(|_| erased);
        if erased && remains.is_none() {
            let texts: Vec<&str> = question.query.stale.iter().map(MemoryText::expose).collect();
            remains = target.residue(&texts)?.contains(&true).then_some("the system's database");
        }
        let (id, shown) =
            (privacy::redact_id(&question.query.id), set.shows_stale(question, results));
        items.push(StaleItem { id, erased, shown, remains_in: remains.map(str::to_owned) });
    }
    Ok(items)
}

impl CheckOutcome {
    /// Every question of every set, in order.
    pub fn asked(&self) -> impl Iterator<Item = Asked<'_>> {
        let sets = self.input.sets().zip(&self.lists).zip(&self.diagnoses);
        sets.flat_map(|((set, lists), diagnoses)| {
            let all = set.questions.iter().zip(&lists.results).zip(diagnoses);
            all.map(move |((question, results), diagnosis)| Asked {
                set,
                question,
                results,
                diagnosis,
            })
        })
    }
}
