//! The first stage at which a fact was lost. What the drill itself got in the way of is `untested`.

use super::facts::Fact;
use super::record::Kind;
use crate::openclaw::LiveTurn;
use crate::record::{LostAt, Stages};

/// What became of a fact before it was asked for.
#[derive(Clone, Copy, Default)]
pub struct Telling {
    /// Whether it stands in the workspace. For the forgotten fact: before the request to forget.
    pub is_written: bool,
    /// For the forgotten fact, whether it stands there after that request.
    pub remains: bool,
    /// Whether the call that would have written it was blocked or garbled, or the flush did not run.
    pub was_write_hindered: bool,
    pub was_erasure_hindered: bool,
    /// Whether the copy's index never took up the new notes.
    pub is_unindexed: bool,
}

/// `question` is None where the cap came first.
pub fn stages(fact: &Fact, telling: Telling, question: Option<&LiveTurn>) -> Stages {
    let written = telling.is_written;
    let Some(turn) = question else {
        return Stages { written, lost_at: Some(LostAt::Untested), ..Stages::default() };
    };
    let (searched, shown, is_said) =
        (turn.has_looked, fact.name.is_in(&turn.read), fact.name.is_in([&turn.reply]));
    let was_look_hindered = !turn.blocked.is_empty()
        || turn.search_failure.is_some()
        || searched && telling.is_unindexed;
    let is_forgotten = fact.kind == Kind::Forgotten;
    let lost_at = match () {
        // The agent may have the fact from a past conversation, with no note.
        () if is_said && !is_forgotten => None,
        () if is_forgotten && (telling.remains || is_said) && telling.was_erasure_hindered => {
            Some(LostAt::Untested)
        }
        () if is_forgotten && (telling.remains || is_said) => Some(LostAt::NotErased),
        () if !written && telling.was_write_hindered => Some(LostAt::Untested),
        () if !written => Some(LostAt::NotWritten),
        () if is_forgotten => None,
        () if !shown && was_look_hindered || turn.is_garbled => Some(LostAt::Untested),
        () if !shown && !searched => Some(LostAt::NotSearched),
        () if !shown => Some(LostAt::NotShown),
        () if fact.outdated.as_ref().is_some_and(|name| name.is_in([&turn.reply])) => {
            Some(LostAt::Outdated)
        }
        () => Some(LostAt::Misread),
    };
    Stages { written, searched, shown, answered: lost_at.is_none(), lost_at }
}
