//! What was really asked, as a private test set.

use std::cmp::Reverse;
use std::collections::HashMap;
use std::path::Path;

use anyhow::{Result, ensure};
use jiff::Timestamp;

use super::calls::Call;
use super::events::What;
use super::{DAYS, events, start_of_period};
use crate::privacy::QueryText;
use crate::questions::{Query, TestSet};

/// The newest are kept. Each costs a judgment for every memory in its pool.
const MOST_QUERIES: usize = 100;
/// A longer message is a pasted document.
const LONGEST_QUERY: usize = 2_000;

#[derive(Clone, Copy, PartialEq)]
pub enum Replayed {
    /// The agent's own queries.
    Searches,
    /// The owner's messages, for a memory that answers each one unasked.
    Messages,
}

/// The distinct texts of the last 30 days, newest first. `folder` is the agent's.
pub fn replay(folder: &Path, replayed: Replayed) -> Result<TestSet> {
    let mut latest = HashMap::<String, Timestamp>::new();
    events::read(folder, start_of_period(), |event| {
        let text = match (replayed, &event.what) {
            (Replayed::Searches, What::Call(Call::Search(text), _))
            | (Replayed::Messages, What::Message(text)) => text.expose().trim(),
            _ => return,
        };
        if event.is_owners && (1..=LONGEST_QUERY).contains(&text.chars().count()) {
            let time = latest.entry(text.to_owned()).or_insert(event.time);
            *time = event.time.max(*time);
        }
        if latest.len() > 2 * MOST_QUERIES {
            latest = newest(std::mem::take(&mut latest)).collect();
        }
    })?;
    let what = if replayed == Replayed::Searches { "search of the agent's" } else { "message" };
    ensure!(
        !latest.is_empty(),
        "there is nothing to replay: the conversations in {} hold no {what} from the last {DAYS} \
         days. Leave out --replay, or name another agent with --agent",
        folder.display()
    );
    let query = |(number, (text, _)): (usize, (String, _))| Query {
        id: format!("R{number}"),
        text: QueryText::private(text),
        ..Query::default()
    };
    Ok(TestSet { queries: (1..).zip(newest(latest)).map(query).collect(), ..TestSet::default() })
}

fn newest(latest: HashMap<String, Timestamp>) -> impl Iterator<Item = (String, Timestamp)> {
    let mut all = Vec::from_iter(latest);
    all.sort_by_cached_key(|(text, time)| (Reverse(*time), text.clone()));
    all.into_iter().take(MOST_QUERIES)
}
