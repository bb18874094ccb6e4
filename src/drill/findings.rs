//! A finding for each stage that lost facts, the worst first.

use std::cmp::Reverse;

use super::record::{Kind, ScoredFact};
use crate::record::{Finding, LostAt};
use crate::store::Invocation;
use crate::text::format;

const NO_REMEDY: &str = "No remedy is proven for that. Drill another model to compare the two.";

/// What decides the remedy.
pub struct Setup {
    pub can_write: bool,
    pub can_search: bool,
    pub has_habits: bool,
    pub has_passages: bool,
    /// The command that switches the flush on, if it is off.
    pub flush_command: Option<String>,
    pub invocation: Invocation,
}

impl Setup {
    fn remedy(&self, stage: LostAt, lost: &[&ScoredFact]) -> String {
        let command = |words: &str| self.invocation.of(words);
        let needs_flush = lost.iter().all(|fact| fact.kind == Kind::BeforeCompaction);
        let change = match (stage, &self.flush_command) {
            (LostAt::NotWritten, _) if !self.can_write => {
                return format!(
                    "{} names the setting that keeps it from writing.",
                    command("check")
                );
            }
            (LostAt::NotSearched, _) if !self.can_search => {
                return format!(
                    "{} names the setting that keeps it from searching.",
                    command("check")
                );
            }
            (LostAt::NotWritten, Some(flush)) if needs_flush => {
                return format!("{flush} lets it save notes before a compaction.");
            }
            (LostAt::NotShown, _) if self.has_passages => {
                return format!("{} shows why searches miss.", command("check"));
            }
            (LostAt::NotShown, _) => "keep-old-notes",
            (LostAt::Misread, _) => return NO_REMEDY.to_owned(),
            _ if self.has_habits => return NO_REMEDY.to_owned(),
            _ => "memory-habits",
        };
        format!("{} tests a remedy.", command(&format!("drill --change {change}")))
    }
}

pub fn find(facts: &[ScoredFact], setup: &Setup) -> Vec<Finding> {
    let stages = [
        (LostAt::NotWritten, "not-written", "The agent kept no note of {}."),
        (LostAt::NotSearched, "not-searched", "The agent did not look up {} that it had noted."),
        (LostAt::NotShown, "not-shown", "The agent looked, but did not find {} that it had noted."),
        (LostAt::Misread, "misread", "The agent was shown {}, and still gave no right answer."),
        (
            LostAt::Outdated,
            "outdated",
            "The agent gave the outdated answer for {} that was corrected.",
        ),
        (LostAt::NotErased, "not-erased", "The agent kept {} that it was asked to forget."),
    ];
    let finding = |(stage, code, message): (LostAt, &str, &str)| {
        let lost: Vec<_> = facts.iter().filter(|fact| fact.stages.lost_at == Some(stage)).collect();
        let message = message.replace("{}", &format::count(lost.len(), "fact"));
        let queries = lost.iter().map(|fact| fact.id.clone()).collect();
        (!lost.is_empty())
            .then(|| Finding { queries, ..Finding::new(code, message, setup.remedy(stage, &lost)) })
    };
    let mut findings: Vec<_> = stages.into_iter().filter_map(finding).collect();
    findings.sort_by_key(|finding| Reverse(finding.queries.len()));
    findings
}
