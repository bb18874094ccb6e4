//! Finds the column that holds a test set's answers, if it goes by another name than ours.

use std::collections::HashSet;

use aho_corasick::AhoCorasick;
use anyhow::Result;

use super::Memory;
use crate::questions as testset;
use crate::questions::{TestSet, plain_name};
use crate::text::echo::BenchmarkTextFinder;
use crate::text::fold::fold;

/// Looks for the candidates' values among what `list` visits, which is false if it cannot list.
pub fn adopt(
    testset: &mut TestSet,
    list: impl FnOnce(&mut dyn FnMut(&Memory)) -> Result<bool>,
) -> Result<()> {
    let values = testset.answer_candidates();
    if values.is_empty() {
        return Ok(());
    }
    let names: HashSet<_> = values.iter().map(|value| plain_name(value)).collect();
    let mut folded: Vec<String> = values.iter().map(|value| fold(value)).collect();
    folded.retain(|text| !text.is_empty());
    let (texts, echoes) =
        (AhoCorasick::new(&folded)?, BenchmarkTextFinder::of(&testset::texts(&testset.queries)));
    let (mut named, mut standing) = (HashSet::new(), HashSet::new());
    let is_listed = list(&mut |memory| {
        let own = [&memory.id].into_iter().chain(&memory.path).map(|name| plain_name(name));
        named.extend(own.filter(|name| names.contains(name)).map(|name| name.into_owned()));
        if !echoes.is_benchmark_text(memory.text.expose()) {
            let text = fold(memory.text.expose());
            let found = texts.find_overlapping_iter(&text);
            standing.extend(found.map(|found| &folded[found.pattern()]));
        }
    })?;
    if !is_listed {
        return Ok(());
    }
    testset.adopt_answer_column(
        |name| named.contains(&*plain_name(name)),
        |text| standing.contains(&fold(text)),
    )
}
