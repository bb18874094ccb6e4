//! Places in the top k that go to summaries, reports or conversations.

use super::{Evidence, NO_REMEDY, finding};
use crate::metrics::{Metric, ratio};
use crate::rate::record::{Mark, QueryRecord};
use crate::record::{CROWDED, Finding};

fn crowded_by(evidence: &Evidence<'_>, mark: Mark, code: &str, what: &str) -> Option<Finding> {
    let k = evidence.k();
    let crowding = |query: &QueryRecord| {
        query.results(0).take(k).filter(|memory| memory.mark == Some(mark)).count()
    };
    let queries = evidence.queries_where(|query| crowding(query) > 0);
    let places: usize = queries.iter().map(|query| crowding(query)).sum();
    let returned: usize = evidence.run.scored().iter().map(|query| query.top(0, k).len()).sum();
    let share = ratio(places as f64, returned as f64);

    // What the query would gain if the freed places went to the best memories that were missed.
    let gain = |query: &&QueryRecord| {
        let is_ordinary = |position: &usize| query.pool[*position].mark != Some(mark);
        let top = query.top(0, k);
        let mut missed: Vec<usize> = (0..query.pool.len())
            .filter(|position| !top.contains(position))
            .filter(is_ordinary)
            .collect();
        missed.sort_by_key(|&position| std::cmp::Reverse(query.pool[position].rating));
        let list: Vec<usize> =
            top.iter().copied().filter(is_ordinary).chain(missed).take(top.len()).collect();
        (query.score_list(&list, k)[Metric::Ndcg] - evidence.ndcg(query, 0)).max(0.0)
    };
    let message = format!(
        "{what} crowd the top {k}: they take {:.0}% of its places, on {}.",
        share * 100.0,
        evidence.some_of_all(&queries)
    );
    (share >= CROWDED).then(|| {
        finding(
            code,
            message,
            NO_REMEDY,
            &queries,
            Some(evidence.share_of_score(queries.iter().map(gain))),
        )
    })
}

pub fn by_summaries(evidence: &Evidence<'_>) -> Option<Finding> {
    crowded_by(evidence, Mark::Summary, "crowding-summaries", "Summaries")
}

pub fn by_reports(evidence: &Evidence<'_>) -> Option<Finding> {
    crowded_by(evidence, Mark::Copy, "crowding-reports", "Consolidation reports (dreaming)")
}

pub fn by_conversations(evidence: &Evidence<'_>) -> Option<Finding> {
    crowded_by(evidence, Mark::Conversation, "crowding-conversations", "Past conversations")
}
