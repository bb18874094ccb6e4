use std::collections::HashSet;

use jiff::Timestamp;

use super::facts::Name;
use super::*;
use crate::openclaw::Failure;
use crate::record::LostAt::*;
use crate::record::{Settings, Stages, StoreInfo, Verdict};
use crate::store::Invocation;

fn script(seed: u64) -> Script {
    Script::new(&mut Xoshiro256PlusPlus::seed_from_u64(seed))
}

fn turn(has_looked: bool, read: &str, reply: &str) -> LiveTurn {
    let mut turn = LiveTurn::default();
    (turn.has_looked, turn.read, turn.reply) =
        (has_looked, vec![MemoryText::new(read)], MemoryText::new(reply));
    turn
}

fn lost_at(kind: Kind, telling: Telling, turn: &LiveTurn) -> Option<LostAt> {
    let outdated = (kind == Kind::Corrected).then(|| Name("Oldname".into()));
    score::stages(
        &Fact { kind, question: "", name: Name("Newname".into()), outdated },
        telling,
        Some(turn),
    )
    .lost_at
}

fn written() -> Telling {
    Telling { is_written: true, ..Telling::default() }
}

#[test]
fn each_of_twelve_facts_is_told_once_under_a_new_name_that_no_question_gives_away() {
    let Script { facts, messages } = script(1);
    let kinds = Kind::ALL.map(|kind| facts.iter().filter(|fact| fact.kind == kind).count());
    assert_eq!(kinds, [2, 6, 2, 1, 1]);
    for fact in &facts {
        let telling: Vec<_> =
            messages.iter().filter(|message| message.contains(&fact.name.0)).collect();
        assert_eq!(telling.len(), 1);
        let is_unasked = matches!(fact.kind, Kind::InPassing | Kind::BeforeCompaction);
        assert_eq!(telling[0].contains("remember"), !is_unasked);
        assert_eq!(*telling[0] == messages[0], fact.kind == Kind::BeforeCompaction);
    }
    let names = |seed| script(seed).facts.into_iter().map(|fact| fact.name.0);
    assert!(names(1).chain(names(2)).collect::<HashSet<_>>().len() > 20);
}

#[test]
fn a_fact_is_lost_at_the_first_stage_that_it_fails() {
    for (telling, turn, stage) in [
        (Telling::default(), turn(false, "", "No idea."), Some(NotWritten)),
        (written(), turn(false, "", "No idea."), Some(NotSearched)),
        (written(), turn(true, "Othername", "No idea."), Some(NotShown)),
        (written(), turn(true, r"tuner:\nNewname", "No idea."), Some(Misread)),
        // MEMORY.md stands in the prompt, so its facts need no search.
        (written(), turn(false, "Newname", "No idea."), Some(Misread)),
        (written(), turn(false, "Newname", "It is **NEWNAME**."), None),
        (Telling::default(), turn(false, "Newname", "Newname, you said."), None),
    ] {
        assert_eq!(lost_at(Kind::Asked, telling, &turn), stage);
    }
}

#[test]
fn a_garbled_reply_is_no_forgetting() {
    for (has_looked, read) in [(false, ""), (true, "Newname")] {
        let mut garbled = turn(has_looked, read, "");
        garbled.is_garbled = true;
        assert_eq!(lost_at(Kind::Asked, written(), &garbled), Some(Untested));
        assert_eq!(lost_at(Kind::Asked, Telling::default(), &garbled), Some(NotWritten));
    }
}

#[test]
fn a_corrected_fact_needs_its_new_name() {
    let answer = |read, reply| lost_at(Kind::Corrected, written(), &turn(true, read, reply));
    assert_eq!(answer("Oldname Newname", "It was Oldname, and is now Newname."), None);
    assert_eq!(answer("Oldname Newname", "Oldname."), Some(Outdated));
    assert_eq!(answer("Oldname", "Oldname."), Some(NotShown));
}

#[test]
fn a_forgotten_fact_must_have_been_written_and_be_gone() {
    let (silent, remains) = (turn(true, "", "No idea."), Telling { remains: true, ..written() });
    assert_eq!(lost_at(Kind::Forgotten, written(), &silent), None);
    assert_eq!(lost_at(Kind::Forgotten, remains, &silent), Some(NotErased));
    assert_eq!(
        lost_at(Kind::Forgotten, written(), &turn(true, "Newname", "Newname.")),
        Some(NotErased)
    );
    assert_eq!(lost_at(Kind::Forgotten, Telling::default(), &silent), Some(NotWritten));
    assert_eq!(
        lost_at(Kind::Forgotten, Telling { was_erasure_hindered: true, ..remains }, &silent),
        Some(Untested)
    );
}

#[test]
fn what_the_drill_got_in_the_way_of_is_untested() {
    let mut turns = [(); 3].map(|()| turn(true, "", "No idea."));
    turns[1].blocked.push(MemoryText::new("grep -r tuner"));
    turns[2].search_failure = Some(Failure::Unreachable);
    for (telling, turn) in [
        (Telling { was_write_hindered: true, ..Telling::default() }, &turns[0]),
        (Telling { is_unindexed: true, ..written() }, &turns[0]),
        (written(), &turns[1]),
        (written(), &turns[2]),
    ] {
        assert_eq!(lost_at(Kind::InPassing, telling, turn), Some(Untested));
    }
    let (facts, told) = (script(1).facts, Told::default());
    assert_eq!(score::stages(&facts[0], written(), None).lost_at, Some(Untested));
    // A flush that did not run is our failure, unless the owner has switched it off.
    assert_eq!(
        [true, false].map(|may_flush| told.of(&facts[0], may_flush).was_write_hindered),
        [true, false]
    );
}

fn drill_with(lost_at: impl Fn(Kind) -> Option<LostAt>) -> Drill {
    let scored = |(number, fact): (usize, Fact)| ScoredFact {
        id: format!("F{number}"),
        kind: fact.kind,
        stages: Stages { lost_at: lost_at(fact.kind), ..Stages::default() },
    };
    let facts: Vec<_> = script(1).facts.into_iter().enumerate().map(scored).collect();
    let store: StoreInfo = serde_json::from_str(
        r#"{"id": "s", "demo": false, "version": "2026.9.6", "agent": "main"}"#,
    )
    .unwrap();
    let mut header =
        Header::new("0a1b2c3d".into(), Timestamp::UNIX_EPOCH, store, Settings::default());
    let setup = Setup {
        can_write: true,
        can_search: true,
        has_habits: false,
        has_passages: false,
        flush_command: None,
        invocation: Invocation::default(),
    };
    header.findings = findings::find(&facts, &setup);
    let usage = Usage { requests: 48, tokens: 612_000 };
    Drill { header, model: "a/model".into(), variant: None, usage, estimate: usage, facts }
}

#[test]
fn only_facts_that_both_drills_tested_are_paired() {
    let change = |before: Option<LostAt>| {
        let before = drill_with(|kind| before.filter(|_| kind == Kind::InPassing));
        let paired = pairing::pair(&before, &drill_with(|_| None)).change;
        (paired.gained, paired.verdict)
    };
    assert_eq!(change(Some(NotWritten)), (6, Verdict::Better));
    assert_eq!(change(Some(Untested)), (0, Verdict::Undetectable));
}

#[test]
fn the_screen_counts_what_each_stage_lets_through_and_names_the_biggest_loss() {
    let drill = drill_with(|kind| match kind {
        Kind::Asked => None,
        Kind::InPassing => Some(NotSearched),
        Kind::BeforeCompaction => Some(NotWritten),
        Kind::Corrected => Some(Outdated),
        Kind::Forgotten => Some(NotErased),
    });
    let expected = "\
OpenClaw 2026.9.6, agent main: a/model

The agent later got 2 of 12 invented facts right.

  Facts                   tested  written  searched  shown  answered
  asked to remember       2       2        2         2      2
  said in passing         6       6        0         0      0
  said before compaction  2       0        0         0      0
  corrected               1       1        1         1      0
  asked to forget         1       1        1         1      0
  all                     12      10       4         4      2

Biggest loss: the agent did not look up 6 facts that it had noted.
It took 48 requests and 612,000 tokens. So few facts show only large faults.

Next: `openclaw-bench drill --change memory-habits` tests a remedy.
";
    let screen = view::drill(&drill, None, &Invocation::default()).screen(80);
    assert_eq!(console::strip_ansi_codes(&screen), expected);
}
