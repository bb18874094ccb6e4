//! A system may index copies of its notes: reports that quote them, or pieces of them. A judge
//! rates each as one more answer, though the agent learns nothing from it.

use std::collections::HashSet;

use super::pool::{Candidate, NOT_RELEVANT, Pool};
use crate::rate::record::RELEVANT;
use crate::store::Origin;
use crate::text::words;

/// The share of a sentence's words that another memory must have to be its source.
const QUOTED: f64 = 0.7;

/// Leaves each judged copy no credit of its own. In a list that lacks the original, the first copy
/// stands for it, so the ideal ranking is the same with copies as without.
pub fn settle(pool: &mut Pool, query: &str) {
    let candidates = &mut pool.candidates;
    let origin = |candidate: &Candidate| candidate.memory.as_ref().map(|memory| memory.origin);
    let judged = (0..candidates.len()).filter(|&at| candidates[at].excerpt.is_some());
    let (mut copies, mut originals): (Vec<usize>, Vec<usize>) = judged
        .partition(|&at| matches!(origin(&candidates[at]), Some(Origin::Report | Origin::Piece)));
    copies.retain(|&at| candidates[at].rating >= Some(RELEVANT));
    copies.sort_by_key(|&at| std::cmp::Reverse(candidates[at].rating));

    let stems = words::content_stems(query);
    let mut sources = vec![None; candidates.len()];
    for copy in copies {
        let quotation = quotation(text(&candidates[copy]), &stems);
        let shares = originals.iter().map(|&at| (share(&quotation, text(&candidates[at])), at));
        let rank = |&(share, at): &(f64, usize)| (share, candidates[at].rating);
        let source = shares
            .filter(|&(share, _)| share >= QUOTED)
            .reduce(|best, other| if rank(&other) > rank(&best) { other } else { best });
        // A report may put a note in other words. A piece never does, so its note is not here.
        let answer = originals.iter().copied().find(|&at| candidates[at].rating >= Some(RELEVANT));
        let is_report = origin(&candidates[copy]) == Some(Origin::Report);
        sources[copy] = source.map(|(_, at)| at).or(answer.filter(|_| is_report));
        match sources[copy] {
            Some(_) => candidates[copy].rating = Some(NOT_RELEVANT),
            None => originals.push(copy),
        }
    }
    for list in &mut pool.lists {
        for place in 0..list.len() {
            let source = sources[list[place].0].filter(|&source| {
                candidates[source].rating >= Some(RELEVANT)
                    && list.iter().all(|entry| entry.0 != source)
            });
            list[place].0 = source.unwrap_or(list[place].0);
        }
    }
}

fn text(candidate: &Candidate) -> &str {
    candidate.memory.as_ref().map_or("", |memory| memory.text.expose())
}

/// The words of the sentence of `text` that has most to do with the query.
fn quotation(text: &str, stems: &[String]) -> HashSet<String> {
    let sentences = text.lines().flat_map(|line| line.split(". "));
    let best = sentences.max_by_key(|sentence| {
        let own = words::content_stems(sentence);
        (own.iter().filter(|stem| stems.contains(stem)).count(), own.len())
    });
    let words = words::list(best.unwrap_or_default()).into_iter();
    words.filter(|word| !words::is_stop_word(word)).collect()
}

fn share(quotation: &HashSet<String>, text: &str) -> f64 {
    let mut found = HashSet::new();
    words::each(text, |_, word| found.extend(quotation.get(word)));
    found.len() as f64 / quotation.len().max(1) as f64
}
