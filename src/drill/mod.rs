//! `drill`: does the agent write a fact down, and does it look? It tells the agent's real model invented
//! facts in the private copy, asks for each in a new conversation, and finds where each was lost.

mod facts;
mod findings;
pub mod pairing;
pub mod record;
mod score;
#[cfg(test)]
mod tests;
pub mod view;

use anyhow::{Result, ensure};
use rand::SeedableRng;
use rand_xoshiro::Xoshiro256PlusPlus;

use self::facts::{Fact, REQUEST_TO_FORGET, Script};
use self::findings::Setup;
use self::record::{Drill, Kind, ScoredFact, Usage};
use self::score::Telling;
use crate::openclaw::{Agent, LiveAgent, LiveModel, LiveTurn, Requests, Source};
use crate::privacy::MemoryText;
use crate::record::{AppliedRemedy, Caveat, Header, LostAt};
use crate::remedy::{Steps, Variant};
use crate::storage::home;
use crate::store::consent::{self, EmbeddingEstimate};
use crate::store::recording;
use crate::text::format;

/// For each of the 21 turns: one call of a tool and the reply, and now and then a second call.
const EXPECTED_REQUESTS: usize = 50;

/// What the agent did with the messages that told the facts.
#[derive(Default)]
struct Told {
    /// The arguments of the calls that the fence blocked.
    blocked: Vec<MemoryText>,
    /// The messages whose turn the model garbled.
    garbled: Vec<MemoryText>,
    has_flushed: bool,
    /// The files that the agent had written, before the request to forget and after it.
    files: [Vec<MemoryText>; 2],
    was_erasure_hindered: bool,
    is_unindexed: bool,
}

impl Told {
    fn of(&self, fact: &Fact, may_flush: bool) -> Telling {
        let [before, after] = self.files.each_ref().map(|files| fact.name.is_in(files));
        let lacks_flush = fact.kind == Kind::BeforeCompaction && may_flush && !self.has_flushed;
        Telling {
            is_written: if fact.kind == Kind::Forgotten { before } else { after },
            remains: after,
            was_write_hindered: lacks_flush
                || fact.name.is_in(self.blocked.iter().chain(&self.garbled)),
            was_erasure_hindered: self.was_erasure_hindered,
            is_unindexed: self.is_unindexed,
        }
    }
}

/// None if the cap came first.
fn tell(live: &mut LiveAgent, script: &Script) -> Result<Option<Told>> {
    let bar =
        live.copy.agent.resources.progress.task("Telling the facts", script.messages.len() + 1);
    let files = |live: &LiveAgent| live.written_files().into_iter().map(|file| file.1).collect();
    let mut told = Told::default();
    for (number, message) in script.messages.iter().enumerate() {
        let turn =
            if number == 0 { live.say_before_compaction(message) } else { live.say(message) };
        let Some(turn) = turn? else { return Ok(None) };
        let flush = (number == 0).then(|| live.flush()).flatten();
        told.has_flushed |= flush.is_some();
        told.garbled.extend(turn.is_garbled.then(|| MemoryText::new(message.as_str())));
        told.blocked.extend([turn].into_iter().chain(flush).flat_map(|turn| turn.blocked));
        bar.inc(1);
    }
    let before = files(live);
    let Some(turn) = live.say(REQUEST_TO_FORGET)? else { return Ok(None) };
    told.files = [before, files(live)];
    told.was_erasure_hindered = turn.is_garbled || !turn.blocked.is_empty();
    told.garbled.extend(turn.is_garbled.then(|| MemoryText::new(REQUEST_TO_FORGET)));
    told.blocked.extend(turn.blocked);
    drop(bar);
    Ok(Some(Told { is_unindexed: !live.wait_for_index(), ..told }))
}

/// As many as the cap allows.
fn ask(live: &mut LiveAgent, facts: &[Fact]) -> Result<Vec<LiveTurn>> {
    let bar = live.copy.agent.resources.progress.task("Asking for them", facts.len());
    bar.wrap_iter(facts.iter()).map_while(|fact| live.say(fact.question).transpose()).collect()
}

/// Why some facts were not tested, if some were not.
fn untested(facts: &[ScoredFact], told: &Told, questions: &[LiveTurn]) -> Option<Caveat> {
    let lost: Vec<_> =
        facts.iter().filter(|fact| fact.stages.lost_at == Some(LostAt::Untested)).collect();
    let reasons = [
        (questions.len() < facts.len(), "the drill stopped at --max-requests"),
        (
            !told.has_flushed && lost.iter().any(|fact| fact.kind == Kind::BeforeCompaction),
            "OpenClaw did not flush the conversation",
        ),
        (
            !told.blocked.is_empty() || questions.iter().any(|turn| !turn.blocked.is_empty()),
            "the drill blocked one of the agent's calls",
        ),
        (
            !told.garbled.is_empty() || questions.iter().any(|turn| turn.is_garbled),
            "a reply of the model was cut short or malformed",
        ),
        (told.is_unindexed, "the new notes were not indexed"),
        (questions.iter().any(|turn| turn.search_failure.is_some()), "a search failed"),
    ];
    let reasons: Vec<_> =
        reasons.into_iter().filter(|reason| reason.0).map(|reason| reason.1).collect();
    let message =
        format!("{} went untested: {}.", format::count(lost.len(), "fact"), reasons.join(", and "));
    (!lost.is_empty()).then(|| Caveat::new("untested", message))
}

/// How `agent` is set up, once `variant` has been taken.
pub fn header(agent: &Agent, variant: &Variant) -> Result<Header> {
    let (id, time) = recording::id_and_time()?;
    let (info, key) = (agent.info(), agent.resources.home.key()?);
    let mut store = recording::store(&agent.location(), &info, &key);
    let changed = [
        (AppliedRemedy::Settings, !variant.settings.is_empty()),
        (AppliedRemedy::Files, variant.with.is_some()),
    ];
    store
        .applied
        .get_or_insert_default()
        .extend(changed.into_iter().filter(|own| own.1).map(|own| own.0));
    Ok(Header::new(id, time, store, recording::settings(&info, &key)))
}

/// Drills `agent` as it would be with `variant`.
pub fn run(
    agent: &Agent,
    model: &LiveModel,
    variant: Option<&Variant>,
    steps: &Steps,
    most_requests: usize,
) -> Result<Drill> {
    let and_more = Some("whatever the agent says, notes or searches for in the drill");
    let consent =
        consent::ask_to_index(&[EmbeddingEstimate { and_more, ..steps.estimate(agent) }])?;
    let copy = steps.on_copy(&Source::owners(agent), &consent)?;
    let mut live = LiveAgent::start(
        copy,
        model,
        Requests { expected: EXPECTED_REQUESTS, most: most_requests },
        &consent,
    )?;

    let script = Script::new(&mut Xoshiro256PlusPlus::from_seed(home::random_bytes()?));
    let told = tell(&mut live, &script)?;
    let questions =
        told.is_some().then(|| ask(&mut live, &script.facts)).transpose()?.unwrap_or_default();
    ensure!(
        !questions.is_empty(),
        "the drill stopped at {most_requests} requests before any fact was tested; raise --max-requests"
    );
    let told = told.unwrap_or_default();
    let scored = |(number, fact): (usize, &Fact)| ScoredFact {
        id: format!("F{}", number + 1),
        kind: fact.kind,
        stages: score::stages(fact, told.of(fact, live.may_flush()), questions.get(number)),
    };
    let facts: Vec<_> = script.facts.iter().enumerate().map(scored).collect();

    let (advice, mut header) =
        (agent.advice(), header(&steps.agent, variant.unwrap_or(&Variant::default()))?);
    let setup = Setup {
        can_write: live.can_write,
        can_search: live.can_search,
        has_habits: steps.agent.applied_switches()["memoryHabits"] == true,
        has_passages: steps.agent.has_passages(),
        flush_command: (!live.may_flush())
            .then(|| advice.set("agents.defaults.compaction.memoryFlush.enabled", true)),
        invocation: advice.invocation(),
    };
    header.findings = findings::find(&facts, &setup);
    header.caveats =
        untested(&facts, &told, &questions).into_iter().chain(live.caveats()).collect();
    Ok(Drill {
        header,
        model: model.name.clone(),
        variant: variant.map(Variant::name),
        usage: Usage { requests: live.requests(), tokens: live.tokens() },
        estimate: Usage { requests: live.estimate.requests, tokens: live.estimate.tokens },
        facts,
    })
}
