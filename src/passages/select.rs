//! Chooses the passages that fit the budget, and puts them in the order shown.

use std::cmp::Reverse;

use super::corpus::Corpus;
use super::output;
use super::rank::Ranking;
use super::updates::Statement;

/// So many of the best passages are followed to their updates.
const FOLLOWED: usize = 3;
/// Room is kept for so many newer passages from among the best [`NEAR_BEST`].
const NEWER: usize = 2;
const NEAR_BEST: usize = 30;
const MOST_CONSIDERED: usize = 60;

/// `room` is in UTF-16 units, as OpenClaw counts characters.
pub fn select(corpus: &Corpus<'_>, ranking: &Ranking, room: usize) -> Vec<usize> {
    let order = ranking.order(corpus);
    let mut selection = Selection { corpus, taken: Vec::new(), room };
    for &position in order.iter().take(FOLLOWED) {
        selection.take(position);
        Statement::of(position, corpus, ranking).by_identifier().map(|it| selection.take(it));
    }
    let mut newest = None;
    let is_newer = |&&position: &&usize| {
        let date = corpus.entries[position].date;
        date > newest && std::mem::replace(&mut newest, date).is_some()
    };
    let newer: Vec<_> = order.iter().take(NEAR_BEST).filter(is_newer).collect();
    for &position in newer.into_iter().rev().take(NEWER).chain(order.iter().take(MOST_CONSIDERED)) {
        selection.take(position);
    }
    let mut taken = selection.taken;
    taken.sort_by_key(|&position| Reverse(corpus.recency(position)));
    taken
}

struct Selection<'a> {
    corpus: &'a Corpus<'a>,
    taken: Vec<usize>,
    room: usize,
}

impl Selection<'_> {
    fn take(&mut self, position: usize) -> bool {
        let entry = &self.corpus.entries[position];
        let is_repeat = |&other: &usize| {
            let other = &self.corpus.entries[other];
            other.passage.text == entry.passage.text && other.context == entry.context
        };
        let length = output::passage(entry).encode_utf16().count();
        let fits = length <= self.room && !self.taken.iter().any(is_repeat);
        if fits {
            self.room -= length;
            self.taken.push(position);
        }
        fits
    }
}
