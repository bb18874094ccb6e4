//! Which variant to recommend.

use super::{Measured, Tried};
use crate::record::PairedChange;
use crate::record::Verdict;

pub fn shift(before: &Measured, after: &Measured) -> PairedChange {
    PairedChange::of(before.verdicts.iter().copied().zip(after.verdicts.iter().copied()))
}

/// The cheapest that is not detectably worse than the best, and is significantly better than today.
pub fn choose(variants: &[Tried]) -> Option<usize> {
    let best = variants.iter().max_by_key(|tried| tried.measured.found.count)?;
    let is_good = |tried: &Tried| {
        tried.shift.verdict == Verdict::Better
            && shift(&best.measured, &tried.measured).verdict != Verdict::Worse
    };
    let good = (0..variants.len()).filter(|&index| is_good(&variants[index]));
    good.min_by_key(|&index| (variants[index].measured.shown_chars as u64, variants[index].files))
}

pub fn correct(variants: &mut [Tried]) {
    PairedChange::correct(variants.iter_mut().map(|tried| &mut tried.shift));
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::record::Share;
    use crate::store::Variant;

    /// Each variant finds the first so many of 40 questions, and today finds none.
    fn chosen(variants: &[(usize, f64)]) -> Option<usize> {
        let measured = |found: usize, shown_chars| {
            let verdicts: Vec<bool> = (0..40).map(|number| number < found).collect();
            Measured {
                found: Share::of(verdicts.clone()),
                shown_chars,
                index_size: 0,
                outdated_first: None,
                answers: None,
                verdicts,
            }
        };
        let tried = |&(found, shown): &(usize, f64)| {
            let (today, measured) = (measured(0, 0.0), measured(found, shown));
            Tried {
                name: String::new(),
                shift: shift(&today, &measured),
                measured,
                files: 0,
                texts_to_embed: 0,
                answers_paired: None,
                variant: Variant::default(),
            }
        };
        let mut variants: Vec<_> = variants.iter().map(tried).collect();
        correct(&mut variants);
        choose(&variants)
    }

    #[test]
    fn the_cheapest_wins_unless_it_is_detectably_worse_than_the_best() {
        assert_eq!(chosen(&[(30, 900.0), (25, 300.0)]), Some(1));
        assert_eq!(chosen(&[(30, 900.0), (24, 300.0)]), Some(0));
    }

    #[test]
    fn a_gain_must_survive_the_correction() {
        // Six gains give p = 1/32, which two such variants double.
        assert_eq!([chosen(&[(6, 1.0), (5, 1.0)]), chosen(&[(6, 1.0), (6, 1.0)])], [Some(0), None]);
    }
}
