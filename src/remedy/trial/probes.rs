//! Fictional facts that were replaced, for an owner who has saved no such question.

use std::collections::HashSet;

use crate::questions::{Planted, Query, probes};

/// The probes in which a fact is replaced, as questions, and the dated notes that they need.
pub fn dated_probes() -> (Vec<Query>, Vec<Planted>) {
    let (mut queries, mut planted) = probes::load();
    let mut needed = HashSet::new();
    queries.retain_mut(|query| {
        let answers = query.answers.take().unwrap_or_default();
        for memory in planted.iter().filter(|_| !answers.traps.is_empty()) {
            let texts = match answers.traps.contains(&memory.id) {
                true => &mut query.stale,
                false if answers.grade(&memory.id).is_some() => &mut query.expect,
                false => continue,
            };
            texts.push(memory.text.clone());
            needed.insert(memory.id.clone());
        }
        !query.stale.is_empty()
    });
    planted.retain(|memory| needed.contains(&memory.id));
    (queries, planted)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_dated_probe_has_an_answer_and_an_older_fact() {
        let (queries, planted) = dated_probes();
        assert!(queries.iter().all(|query| (query.expect.len(), query.stale.len()) == (1, 1)));
        assert_eq!((queries.len(), planted.len()), (12, 24));
    }
}
