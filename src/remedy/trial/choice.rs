//! Which variant to recommend.

use super::{Measured, Tried};
use crate::record::Verdict;

/// Variants whose counts differ by no more than one answer, or this share of the questions, are near equals.
const NEAR: f64 = 0.02;

/// Whether the variant puts more outdated facts first than current ones, beyond what `today` does.
pub fn does_harm(today: &Measured, variant: &Measured) -> bool {
    today.replaced.zip(variant.replaced).is_some_and(|(before, after)| {
        let added = |before: usize, after: usize| after as isize - before as isize;
        added(before.outdated, after.outdated)
            > added(before.current_first, after.current_first).max(0)
    })
}

/// Of those that are significantly better and do no harm, the one with most answers or, between near
/// equals, the cheapest.
pub fn choose(variants: &[Tried]) -> Option<usize> {
    let is_sound = |&index: &usize| {
        variants[index].change.verdict == Verdict::Better && !variants[index].does_harm
    };
    let found = |index: usize| variants[index].measured.found;
    let most = (0..variants.len()).filter(is_sound).map(|index| found(index).count).max()?;
    let is_near = |&index: &usize| {
        most - found(index).count <= ((NEAR * found(index).of as f64) as usize).max(1)
    };
    let cost =
        |&index: &usize| (variants[index].measured.shown_chars as u64, variants[index].files);
    (0..variants.len()).filter(is_sound).filter(is_near).min_by_key(cost)
}

/// Why the variant with most answers is not the one chosen.
pub fn why_best_lost(variants: &[Tried], chosen: Option<usize>) -> Option<String> {
    let best = variants.iter().max_by_key(|tried| tried.measured.found.count)?;
    let chosen_count = chosen.map(|index| variants[index].measured.found.count);
    let why = match () {
        () if chosen_count == Some(best.measured.found.count) => return None,
        () if best.does_harm => "it puts more outdated facts first than current ones",
        () if chosen.is_none() => return None,
        () if best.change.verdict != Verdict::Better => "its gain could be chance",
        () => "it finds barely more, and costs more tokens",
    };
    Some(format!("{} finds most, but {why}.", best.name))
}

#[cfg(test)]
mod tests {
    use super::super::record::Replaced;
    use super::*;
    use crate::record::PairedChange;

    /// Finds the first so many of 100 questions.
    fn measured(found: usize, shown_chars: f64) -> Measured {
        Measured::new((0..100).map(|number| number < found).collect(), shown_chars, 0)
    }

    fn chosen(variants: &[(usize, f64)]) -> Option<usize> {
        let tried = |&(found, shown): &(usize, f64)| {
            Tried::new(Default::default(), measured(found, shown), &measured(0, 0.0))
        };
        let mut variants: Vec<_> = variants.iter().map(tried).collect();
        PairedChange::correct(variants.iter_mut().map(|tried| &mut tried.change));
        choose(&variants)
    }

    #[test]
    fn most_answers_win_and_only_between_near_equals_the_cheapest() {
        assert_eq!(chosen(&[(30, 900.0), (27, 300.0)]), Some(0));
        assert_eq!(chosen(&[(30, 900.0), (28, 300.0)]), Some(1));
    }

    #[test]
    fn a_gain_must_survive_the_correction() {
        // Six gains give p = 1/32, which two such variants double.
        assert_eq!([chosen(&[(6, 1.0), (5, 1.0)]), chosen(&[(6, 1.0), (6, 1.0)])], [Some(0), None]);
    }

    #[test]
    fn more_outdated_facts_than_current_ones_is_harm() {
        let with = |current_first, outdated| Measured {
            replaced: Some(Replaced { questions: 12, current_first, outdated }),
            ..measured(0, 0.0)
        };
        let harms =
            [(2, 1), (5, 4), (4, 4), (0, 1)].map(|own| does_harm(&with(2, 1), &with(own.0, own.1)));
        assert_eq!(harms, [false, false, true, false]);
    }
}
