//! What `explain` says about one question.

use anyhow::Result;
use serde::Serialize;

use super::CheckOutcome;
use super::record::{Cause, Item};
use super::summary::Miss;
use crate::privacy::Redacted;
use crate::store::{Target, Trace};

/// Why the agent is, or is not, shown one question's answer.
#[derive(Serialize)]
pub struct WhyNot {
    #[serde(skip)]
    pub question: Redacted,
    pub found: bool,
    pub rank: Option<usize>,
    pub cause: Option<Cause>,
    pub also: Vec<Cause>,
    pub age_days: Option<u32>,
    pub indexed: bool,
    /// Null unless the question has a stale text.
    pub shows_stale: Option<bool>,
    #[serde(flatten)]
    pub miss: Miss,
    pub trace: Option<Trace>,
    pub remedy: Option<String>,
}

/// Of a check of one question.
pub fn why_not(
    checked: &CheckOutcome,
    target: &mut dyn Target,
    remedy: Option<String>,
) -> Result<WhyNot> {
    let (question, item) = (&checked.prepared.exam.questions[0], checked.record.items.first());
    Ok(WhyNot {
        question: question.query.text.redacted(),
        found: item.is_some_and(Item::is_found),
        rank: item.and_then(|item| item.rank),
        cause: item.and_then(Item::cause),
        also: item.iter().flat_map(|item| item.causes.iter().skip(1).copied()).collect(),
        age_days: item.and_then(|item| item.age_days),
        indexed: !question.ids.is_empty(),
        shows_stale: checked.record.stale.first().map(|stale| stale.shown),
        miss: checked.miss(0),
        trace: checked.trace(target, 0)?,
        remedy,
    })
}
