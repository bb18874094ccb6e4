//! The counts of past conversations, and the findings that they support.

use jiff::{SignedDuration, Timestamp};

use super::calls::{Call, Outcome};
use super::events::{Event, What};
use super::{Agent, DAYS};
use crate::record::{Conversations, Finding};

/// In fewer turns, an agent may have had nothing to note or to look up.
const ENOUGH_TURNS: usize = 30;
const ENOUGH_FAILURES: usize = 3;
/// A failure counts as mended once it is this old and the same kind of call has worked since.
const MENDED_AFTER: SignedDuration = SignedDuration::from_hours(7 * 24);

#[derive(Default)]
pub struct Tally {
    pub counts: Conversations,
    opaque_turns: usize,
    searches: Latest,
    /// In any turn: a nightly job that writes the notes is as good as the agent doing so.
    writes: Latest,
}

/// When a kind of call last worked, and last failed.
#[derive(Default)]
struct Latest {
    success: Option<Timestamp>,
    failure: Option<Timestamp>,
}

impl Latest {
    fn add(&mut self, time: Timestamp, outcome: Outcome) {
        let latest = if outcome == Outcome::Failed { &mut self.failure } else { &mut self.success };
        *latest = Some(time).max(*latest);
    }

    fn mostly_fails(&self, failed: usize, all: usize) -> bool {
        let is_mended =
            self.success > self.failure && self.failure < Some(Timestamp::now() - MENDED_AFTER);
        failed >= ENOUGH_FAILURES && failed * 2 > all && !is_mended
    }
}

impl Tally {
    pub fn add(&mut self, Event { time, is_owners, what }: Event) {
        if let What::Call(Call::WriteNote, outcome) = what {
            self.writes.add(time, outcome);
        }
        let counts = &mut self.counts;
        match what {
            _ if !is_owners => {}
            What::Message(_) => counts.turns += 1,
            What::OpaqueReply => self.opaque_turns += 1,
            What::Compaction => counts.compactions += 1,
            What::Call(Call::Search(_), outcome) => {
                counts.searches += 1;
                counts.failed += usize::from(outcome == Outcome::Failed);
                counts.empty += usize::from(outcome == Outcome::Empty);
                self.searches.add(time, outcome);
            }
            What::Call(Call::ReadNote, Outcome::Failed) => {}
            What::Call(Call::ReadNote, _) => counts.notes_read += 1,
            What::Call(Call::WriteNote, Outcome::Failed) => counts.failed_writes += 1,
            What::Call(Call::WriteNote, _) => counts.notes_written += 1,
        }
    }

    pub fn findings(&self, agent: &Agent<'_>) -> Vec<Finding> {
        let Conversations { turns, searches, failed, notes_read, failed_writes, .. } = self.counts;
        let writes = self.counts.notes_written + failed_writes;
        let should_act =
            turns.saturating_sub(self.opaque_turns) >= ENOUGH_TURNS && !agent.has_automatic_memory;
        let drill = format!("{} tests that with the agent's own model.", agent.drill_command);
        let mut findings = Vec::new();
        let mut report = |code: &str, what: String, remedy: &str| {
            findings.push(Finding::new(code, format!("In the last {DAYS} days, {what}."), remedy));
        };
        if self.searches.mostly_fails(failed, searches) {
            let remedy = format!("{} shows what is wrong.", agent.status_command);
            report("searches-fail", format!("{failed} of {searches} searches failed"), &remedy);
        }
        if self.writes.mostly_fails(failed_writes, writes) {
            let what = format!("{failed_writes} of {writes} attempts to write a note failed");
            report("writes-fail", what, &drill);
        } else if should_act && self.writes.success.is_none() {
            report("never-writes", format!("the agent wrote no note in {turns} turns"), &drill);
        }
        if should_act && searches + notes_read == 0 {
            let what = format!("the agent never searched or read its notes in {turns} turns");
            report("never-looks", what, &drill);
        }
        findings
    }
}
