//! The variants that are worth trying, with their files and what indexing them takes.

use std::collections::{BTreeMap, HashSet};

use anyhow::Result;

use crate::check::Checker;
use crate::check::record::Cause;
use crate::check::summary::CauseCount;
use crate::questions::Planted;
use crate::stats::paired;
use crate::store::{Adjustable, Outlay, ScratchSpec, Variant, WorkspaceFile};

/// A variant with its files, without and with the dated probes.
#[derive(Clone)]
pub struct Candidate {
    pub variant: Variant,
    pub files: [Vec<WorkspaceFile>; 2],
    pub outlay: Outlay,
}

impl Candidate {
    pub fn new(system: &mut dyn Adjustable, variant: Variant, probes: &[Planted]) -> Result<Self> {
        let files = [system.lay_out(&variant, &[])?, system.lay_out(&variant, probes)?];
        let mut candidate = Self { variant, files, outlay: Outlay::default() };
        candidate.outlay = system.outlay(&candidate.changes(false))?;
        Ok(candidate)
    }

    pub fn changes(&self, with_probes: bool) -> ScratchSpec<'_> {
        let (files, settings) =
            (&self.files[usize::from(with_probes)], Some(&self.variant.settings));
        // `apply` reindexes, which takes in the notes that the index lacks today.
        ScratchSpec { keep: true, files, settings, with_unindexed: true, ..ScratchSpec::default() }
    }
}

/// What the causes suggest, alone and combined.
pub fn suggested(system: &mut dyn Adjustable, causes: &[CauseCount]) -> Result<Vec<Variant>> {
    let misses: usize = causes.iter().map(|cause| cause.count).sum();
    // Each variant takes time, and makes the others harder to prove.
    let matters =
        |cause: &&CauseCount| cause.count >= paired::MIN_CHANGED || cause.count * 10 >= misses;
    let (mut variants, mut combined) = (Vec::new(), Variant::default());
    for cause in causes.iter().filter(matters).map(|cause| cause.code) {
        let own = system.suggestions(cause)?;
        // With pieces, the count of results is fitted to their length afterwards.
        let is_apart = cause == Cause::TooFewResults && !combined.changes.is_empty();
        let joining = own.iter().take(if cause == Cause::CutOff {
            own.len()
        } else {
            usize::from(!is_apart)
        });
        combined = joining.fold(combined, Variant::and);
        variants.extend(own);
    }
    variants.push(combined);
    let mut names = HashSet::from([String::new()]);
    variants.retain(|variant| names.insert(variant.name()));
    // Indexing a file is the slow part, so variants with the same files follow each other, most last.
    variants.sort_by_key(|variant| {
        (variant.changes.len(), std::cmp::Reverse(variant.changes.values().copied().max()))
    });
    Ok(variants)
}

/// One question for each host, about every distinct set of files.
pub fn clear(checker: &Checker<'_>, candidates: &[Candidate]) -> Result<()> {
    let (mut by_host, mut seen) = (BTreeMap::<_, Outlay>::new(), HashSet::new());
    for Candidate { variant, outlay, .. } in candidates {
        if seen.insert((&variant.changes, outlay.texts, &outlay.remote_host)) {
            let sum = by_host.entry(&outlay.remote_host).or_insert_with(|| Outlay {
                remote_host: outlay.remote_host.clone(),
                ..Outlay::default()
            });
            (sum.texts, sum.characters, sum.unseen) = (
                sum.texts + outlay.texts,
                sum.characters + outlay.characters,
                sum.unseen.max(outlay.unseen),
            );
            sum.example = sum.example.take().or(outlay.example.clone());
        }
    }
    by_host.values().try_for_each(|outlay| checker.clear_indexing(outlay))
}
