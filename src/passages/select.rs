//! Chooses the passages that fit the budget, and puts them in the order shown.

use std::cmp::Reverse;

use super::corpus::Corpus;
use super::output;
use super::rank::Ranking;
use super::updates::Statement;

const MOST_CONSIDERED: usize = 80;
/// So many of the best passages get their room before any update does.
const CERTAIN: usize = 3;
/// Statements among so many of the best are followed to their updates.
const FOLLOWED_AMONG: usize = 10;
/// How many likely updates are shown for the first such statement, the second and the third.
const UPDATES: [usize; 3] = [3, 2, 0];
/// The newest of so many of the best passages is shown too.
const NEAR_BEST: usize = 30;

/// `room` is in UTF-16 units, as OpenClaw counts characters.
pub fn select(corpus: &Corpus<'_>, ranking: &Ranking, room: usize) -> Vec<usize> {
    let order = ranking.order(corpus);
    let statements = order.iter().take(MOST_CONSIDERED);
    let statements: Vec<_> = statements.map(|&it| Statement::of(it, corpus, ranking)).collect();
    // Otherwise a line that every day repeats would fill the room with its old numbers.
    let mut best: Vec<_> = statements.iter().collect();
    best.get_mut(1..)
        .unwrap_or_default()
        .sort_by_cached_key(|own| statements.iter().any(|other| own.is_repeated_by(other)));

    let mut wanted: Vec<_> = best.iter().take(CERTAIN).map(|it| it.position).collect();
    let followed = best.iter().take(FOLLOWED_AMONG).filter(|it| it.could_change());
    for (statement, most) in followed.zip(UPDATES) {
        wanted.push(statement.position);
        wanted.extend(statement.newest_with_its_identifier());
        wanted.extend(statement.likely_updates().take(most));
    }
    wanted.extend(order.iter().take(NEAR_BEST).max_by_key(|&&it| (corpus.entries[it].date, it)));
    wanted.extend(best.iter().map(|it| it.position));

    let mut taken = fitting(corpus, wanted, room);
    taken.sort_by_key(|&position| Reverse(corpus.recency(position)));
    taken
}

/// Skips exact repeats, and whatever does not fit.
fn fitting(corpus: &Corpus<'_>, wanted: Vec<usize>, mut room: usize) -> Vec<usize> {
    let mut taken: Vec<usize> = Vec::new();
    for position in wanted {
        let entry = &corpus.entries[position];
        let repeated = taken.iter_mut().find(|other| {
            let other = &corpus.entries[**other];
            other.passage.text == entry.passage.text && other.context == entry.context
        });
        let length = |position| output::passage(&corpus.entries[position]).encode_utf16().count();
        let freed = repeated.as_ref().map_or(0, |other| length(**other));
        let Some(left) = (room + freed).checked_sub(length(position)) else { continue };
        match repeated {
            // A setting may have gone back to an earlier value, so the latest date is the true one.
            Some(other) if corpus.recency(position) > corpus.recency(*other) => *other = position,
            Some(_) => continue,
            None => taken.push(position),
        }
        room = left;
    }
    taken
}
