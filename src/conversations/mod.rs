//! What an OpenClaw agent did with its memory in past conversations. Tool calls and their results
//! are counted, never wording, and no text outlives its row but the queries for `rate --replay`.

mod calls;
mod events;
mod replay;
mod tally;
mod transcripts;

use std::path::Path;

use jiff::{SignedDuration, Timestamp};

use crate::record::{Caveat, Conversations};
use crate::store::ConversationReview;
use crate::text::format;
pub use calls::{Call, Outcome, text_of};
pub use replay::{Replayed, replay};
use tally::Tally;

const DAYS: usize = 30;

fn start_of_period() -> Timestamp {
    Timestamp::now() - SignedDuration::from_hours(24 * DAYS as i64)
}

pub struct Agent<'a> {
    /// OpenClaw's state folder.
    pub state: &'a Path,
    pub id: &'a str,
    /// Whether a plugin writes or recalls for the agent, which then need not do so itself.
    pub has_automatic_memory: bool,
    /// `openclaw memory status --deep` and our `drill`, as they are typed for this agent.
    pub status_command: &'a str,
    pub drill_command: &'a str,
}

/// Counts the last 30 days. Conversations that cannot be read never cost a check its result.
pub fn review(agent: &Agent<'_>) -> ConversationReview {
    let (folder, mut tally) = (agent.state.join("agents").join(agent.id), Tally::default());
    let caveat = |message: String| Caveat::new("conversations-unread", message);
    match events::read(&folder, start_of_period(), |event| tally.add(event)) {
        Ok(unreadable) => {
            let rows = format::count(unreadable, "row");
            let skipped = format!("{rows} of past conversations could not be read.");
            ConversationReview {
                counts: Some(Conversations { days: DAYS, ..tally.counts }),
                findings: tally.findings(agent),
                caveats: Vec::from_iter((unreadable > 0).then(|| caveat(skipped))),
            }
        }
        Err(_) => ConversationReview {
            counts: None,
            findings: Vec::new(),
            caveats: vec![caveat("Past conversations could not be read.".to_owned())],
        },
    }
}

#[cfg(test)]
mod tests;
