//! The numbers of a check, derived from its record. This is what `check --json` prints.

use jiff::Timestamp;
use serde::Serialize;

use super::pairing::{self, CheckComparison};
use super::quote::{Quoted, Quoter};
use super::record::{Band, Cause, Check, CheckKind, Item, Source, StaleItem};
use super::{Asked, CheckOutcome, StoreContents};
use crate::privacy::Redacted;
use crate::record::answers::{Answers, AnswersSummary};
use crate::record::{Caveat, Conversations, Finding, Settings, Share, TargetSummary};

#[derive(Serialize)]
pub struct CheckSummary {
    pub run_id: String,
    pub time: Timestamp,
    pub kind: CheckKind,
    pub target: TargetSummary,
    pub agent: Option<String>,
    pub settings: Settings,
    pub k: usize,
    pub source: Source,
    #[serde(flatten)]
    pub tally: Tally,
    pub shown_chars: f64,
    /// Null with a test set.
    pub own_words: Option<Tally>,
    pub conversations: Option<Conversations>,
    pub stale: Stale,
    pub items: Vec<ItemSummary>,
    /// Those of the own words that were asked beside saved questions.
    #[serde(skip)]
    pub own_items: Vec<ItemSummary>,
    pub findings: Vec<Finding>,
    #[serde(rename = "notes")]
    pub caveats: Vec<Caveat>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub answers: Option<AnswersSummary>,
    /// What changed since the baseline.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub since: Option<CheckComparison>,
}

#[derive(Serialize)]
pub struct Tally {
    pub questions: usize,
    pub found: Share,
    /// How many of those are found only because they stand in the agent's prompt.
    pub in_prompt: usize,
    pub by_age: Vec<AgeGroup>,
    /// Most costly first.
    pub causes: Vec<CauseCount>,
}

#[derive(Serialize)]
pub struct AgeGroup {
    pub band: Band,
    pub questions: usize,
    pub found: usize,
}

#[derive(Serialize)]
pub struct CauseCount {
    pub code: Cause,
    pub count: usize,
}

#[derive(Serialize)]
pub struct Stale {
    pub questions: usize,
    pub shown: usize,
    pub items: Vec<StaleItem>,
}

#[derive(Serialize)]
pub struct ItemSummary {
    pub id: String,
    /// Null once the run is over: the history does not keep it.
    pub question: Option<Redacted>,
    pub found: bool,
    pub rank: Option<usize>,
    pub in_prompt: bool,
    pub age_days: Option<u32>,
    pub cause: Option<Cause>,
    pub also: Vec<Cause>,
    #[serde(flatten)]
    pub miss: Option<Miss>,
}

/// What is known of a miss while the notes are at hand.
#[derive(Serialize)]
pub struct Miss {
    /// Where the answer is written.
    pub note: Option<Quoted>,
    /// What the cause comes down to in this case.
    pub detail: Option<String>,
    /// For the page. The JSON stays short without it.
    #[serde(skip)]
    pub shown: Vec<Quoted>,
}

impl Miss {
    pub fn of<'a>(asked: &Asked<'a>, contents: &'a StoreContents, quoter: &mut Quoter<'a>) -> Self {
        let note = asked.question.notes.first().map(|&note| &contents.notes[note].memory);
        Self {
            note: note.map(|note| quoter.note(note, asked.question)),
            detail: asked.diagnosis.detail.clone(),
            shown: quoter.results(asked.results, asked.question),
        }
    }
}

impl Tally {
    pub fn of<'a>(items: impl IntoIterator<Item = &'a Item>) -> Self {
        let items: Vec<&Item> = items.into_iter().collect();
        let group = |band: Band| {
            let own = items.iter().filter(|item| Band::of(item) == band);
            AgeGroup {
                band,
                questions: own.clone().count(),
                found: own.filter(|item| item.is_found()).count(),
            }
        };
        let mut causes: Vec<Cause> = items.iter().filter_map(|item| item.cause()).collect();
        causes.sort();
        let count = |same: &[Cause]| CauseCount { code: same[0], count: same.len() };
        let mut causes: Vec<_> = causes.chunk_by(PartialEq::eq).map(count).collect();
        causes.sort_by_key(|cause| std::cmp::Reverse(cause.count));
        Self {
            questions: items.len(),
            found: Share::of(items.iter().map(|item| item.is_found())),
            in_prompt: items.iter().filter(|item| item.in_prompt && item.rank.is_none()).count(),
            by_age: Band::ALL.map(group).into_iter().filter(|group| group.questions > 0).collect(),
            causes,
        }
    }
}

impl ItemSummary {
    fn of(item: &Item) -> Self {
        Self {
            id: item.id.clone(),
            question: None,
            found: item.is_found(),
            rank: item.rank,
            in_prompt: item.in_prompt,
            age_days: item.age_days,
            cause: item.cause(),
            also: item.causes.iter().skip(1).copied().collect(),
            miss: None,
        }
    }
}

impl CheckSummary {
    pub fn of(check: &Check) -> Self {
        let (header, stale) = (&check.header, &check.stale);
        let has_own_words = pairing::sources(check).contains(&Source::OwnWords);
        Self {
            run_id: header.id.clone(),
            time: header.time,
            kind: check.kind,
            target: TargetSummary::new(&check.system, &check.engine, &header.store),
            agent: header.store.agent.clone(),
            settings: header.settings.clone(),
            k: check.k,
            source: check.source,
            tally: Tally::of(&check.items),
            shown_chars: check.shown_chars,
            own_words: has_own_words.then(|| Tally::of(check.items_of(Source::OwnWords))),
            conversations: check.conversations,
            stale: Stale {
                questions: stale.len(),
                shown: stale.iter().filter(|item| item.shown).count(),
                items: stale.clone(),
            },
            items: check.items.iter().map(ItemSummary::of).collect(),
            own_items: check.own_words.iter().map(ItemSummary::of).collect(),
            findings: header.findings.clone(),
            caveats: header.caveats.clone(),
            answers: header.answers.as_ref().map(Answers::summary),
            since: None,
        }
    }

    /// What a gate is held against. A few saved questions do not hide the own words from it.
    pub fn lowest_share(&self, check: &Check) -> f64 {
        let leading = Tally::of(check.items_of(pairing::sources(check)[0]));
        let tallies = [&leading, &self.tally].into_iter().filter(|tally| tally.questions > 0);
        tallies
            .map(|tally| tally.found.estimate.mean)
            .reduce(f64::min)
            .unwrap_or(self.tally.found.estimate.mean)
    }

    pub fn items_of(&self, source: Source) -> &[ItemSummary] {
        if source == self.source { &self.items } else { &self.own_items }
    }
}

impl CheckOutcome {
    /// With the questions and the misses, which a recorded check lacks.
    pub fn summary(&self) -> CheckSummary {
        let (mut summary, mut quoter) = (CheckSummary::of(&self.record), Quoter::default());
        let answerable = self.asked().filter(|asked| asked.question.has_answer());
        for (item, asked) in summary.items.iter_mut().chain(&mut summary.own_items).zip(answerable)
        {
            item.question = Some(asked.question.query.text.redacted());
            item.miss = (!item.found).then(|| Miss::of(&asked, &self.input.contents, &mut quoter));
        }
        summary
    }
}
