//! `try`: builds each variant in a scratch store, asks it the same questions, and picks one.

use std::collections::{BTreeMap, HashSet};

use anyhow::Result;
use serde::Serialize;

use super::answers;
use super::check::{Checker, Exam, Library, Prepared, Sitting, result_count};
use crate::exit;
use crate::reader::Reader;
use crate::record::Caveat;
use crate::record::answers::{AnswersSummary, PairedAnswers, pair};
use crate::record::check::{Cause, Source};
use crate::record::check_pairing::Shift;
use crate::record::check_summary::{CauseCount, Found, count_causes};
use crate::record::difference::Verdict;
use crate::stats::paired;
use crate::systems::NOTHING_TO_VARY;
use crate::systems::{Adjustable, ArmSearch, Changes, Outlay, Target, Variant, WorkspaceFile};
use crate::testset::{Planted, Query, probes};

const MOST_RESULTS: usize = 20;

#[derive(Serialize)]
pub struct Trial {
    pub source: Source,
    pub questions: usize,
    pub baseline: Measured,
    pub variants: Vec<Tried>,
    pub recommended: Option<String>,
    /// What the owner gives up by the variant in focus: the recommended one, or else the best.
    pub price: Vec<&'static str>,
    /// The same variant on the notes' own words, where the questions are real ones.
    pub own_words: Option<OwnWords>,
    pub notes: Vec<Caveat>,
}

#[derive(Serialize)]
pub struct Measured {
    pub found: Found,
    pub shown_chars: f64,
    /// How many memories the index holds.
    pub index_size: usize,
    /// Null if it was not measured.
    pub outdated_first: Option<Outdated>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub answers: Option<AnswersSummary>,

    #[serde(skip)]
    verdicts: Vec<bool>,
}

#[derive(Clone, Copy, Serialize)]
pub struct Outdated {
    pub count: usize,
    pub of: usize,
    /// `questions` with a stale text, or else fictional `probes`.
    pub from: &'static str,
}

#[derive(Serialize)]
pub struct Tried {
    pub name: String,
    #[serde(flatten)]
    pub measured: Measured,
    #[serde(flatten)]
    pub shift: Shift,
    pub files: usize,
    pub texts_to_embed: usize,
    /// Against today's.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub answers_paired: Option<PairedAnswers>,
    #[serde(skip)]
    pub variant: Variant,
}

#[derive(Serialize)]
pub struct OwnWords {
    pub questions: usize,
    pub baseline: Found,
    pub variant: String,
    pub found: Found,
}

/// A variant with its files, without and with the dated probes.
#[derive(Clone)]
struct Candidate {
    variant: Variant,
    files: [Vec<WorkspaceFile>; 2],
    outlay: Outlay,
}

fn adjustable(target: &mut dyn Target) -> Result<&mut dyn Adjustable> {
    target.adjustable().ok_or_else(|| exit::usage(NOTHING_TO_VARY))
}

impl Candidate {
    fn new(system: &mut dyn Adjustable, variant: Variant, probes: &[Planted]) -> Result<Self> {
        let files = [system.lay_out(&variant, &[])?, system.lay_out(&variant, probes)?];
        let mut candidate = Self { variant, files, outlay: Outlay::default() };
        candidate.outlay = system.outlay(&candidate.changes(false))?;
        Ok(candidate)
    }

    fn changes(&self, with_probes: bool) -> Changes<'_> {
        let (files, settings) =
            (&self.files[usize::from(with_probes)], Some(&self.variant.settings));
        // `apply` reindexes, which takes in the notes that the index lacks today.
        Changes { keep: true, files, settings, with_unindexed: true, ..Changes::default() }
    }
}

/// What the causes suggest, alone and combined.
fn suggested(system: &mut dyn Adjustable, causes: &[CauseCount]) -> Result<Vec<Variant>> {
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

struct Bench<'a> {
    target: &'a mut dyn Target,
    library: &'a Library,
    exam: &'a Exam,
    /// For a store whose own questions have no stale text.
    probes: Option<Exam>,
}

impl Bench<'_> {
    /// Also gives the size of the scratch index.
    fn sit(&mut self, exam: &Exam, changes: &Changes<'_>) -> Result<(Sitting, usize)> {
        let mut fork = self.target.fork(changes)?;
        let (mut indexed, mut size) = (HashSet::new(), 0);
        fork.corpus(&mut |memory| {
            size += 1;
            indexed.insert(memory.note_name().to_owned());
        })?;
        // A fact of a note that is not indexed here either has no leave to go to the provider.
        let is_indexed =
            |&note: &usize| indexed.contains(self.library.notes[note].memory.note_name());
        let is_asked = |number: usize| {
            exam.source != Source::OwnWords || exam.questions[number].notes.iter().any(is_indexed)
        };
        let search = ArmSearch { arm: 0, k: result_count(&*fork), without: &[] };
        Ok((exam.sit(&mut *fork, &search, is_asked)?, size))
    }

    fn outdated(exam: &Exam, sitting: &Sitting, from: &'static str) -> Option<Outdated> {
        let replaced = exam
            .questions
            .iter()
            .zip(&sitting.results)
            .filter(|(question, _)| question.has_stale() && question.has_answer());
        let first: Vec<bool> =
            replaced.map(|(question, results)| exam.shows_stale(question, results)).collect();
        (!first.is_empty()).then(|| Outdated {
            count: first.iter().filter(|&&is_first| is_first).count(),
            of: first.len(),
            from,
        })
    }

    fn measured(
        &mut self,
        sitting: &Sitting,
        index_size: usize,
        with_probes: Option<&Changes<'_>>,
    ) -> Result<Measured> {
        let mut outdated_first = Self::outdated(self.exam, sitting, "questions");
        if let Some((changes, probes)) =
            with_probes.and_then(|changes| Some((changes, self.probes.take()?)))
        {
            outdated_first = Self::outdated(&probes, &self.sit(&probes, changes)?.0, "probes");
            self.probes = Some(probes);
        }
        let verdicts = self.exam.verdicts(sitting);
        Ok(Measured {
            found: Found::of(verdicts.clone()),
            shown_chars: sitting.shown_chars(),
            index_size,
            outdated_first,
            answers: None,
            verdicts,
        })
    }

    fn attempt(&mut self, candidate: &Candidate, today: &Measured) -> Result<(Tried, Sitting)> {
        let (sitting, size) = self.sit(self.exam, &candidate.changes(false))?;
        let measured = self.measured(&sitting, size, Some(&candidate.changes(true)))?;
        let tried = Tried {
            name: candidate.variant.name(),
            shift: shift(today, &measured),
            measured,
            files: candidate.files[0]
                .iter()
                .filter(|file| file.text.is_some() && file.path.ends_with(".md"))
                .count(),
            texts_to_embed: candidate.outlay.texts,
            answers_paired: None,
            variant: candidate.variant.clone(),
        };
        Ok((tried, sitting))
    }
}

fn shift(before: &Measured, after: &Measured) -> Shift {
    Shift::of(before.verdicts.iter().copied().zip(after.verdicts.iter().copied()))
}

/// The probes in which a fact is replaced, as questions, and the dated notes that they need.
fn dated_probes() -> (Vec<Query>, Vec<Planted>) {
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

/// The cheapest that is not detectably worse than the best, and is significantly better than today.
fn choose(variants: &[Tried]) -> Option<usize> {
    let best = variants.iter().max_by_key(|tried| tried.measured.found.count)?;
    let is_good = |tried: &Tried| {
        tried.shift.verdict == Verdict::Better
            && shift(&best.measured, &tried.measured).verdict != Verdict::Worse
    };
    let good = (0..variants.len()).filter(|&index| is_good(&variants[index]));
    good.min_by_key(|&index| (variants[index].measured.shown_chars as u64, variants[index].files))
}

/// Holm's correction. A variant that moved too few answers to be significant costs the others nothing.
fn correct(variants: &mut [Tried]) {
    let mut tested: Vec<_> = variants
        .iter_mut()
        .map(|tried| &mut tried.shift)
        .filter(|shift| shift.gained + shift.lost >= paired::MIN_CHANGED)
        .collect();
    let adjusted = paired::holm(&tested.iter().map(|shift| shift.p_value).collect::<Vec<_>>());
    tested
        .iter_mut()
        .zip(adjusted)
        .for_each(|(shift, p_value)| **shift = shift.with_p_value(p_value));
}

/// One question for each host, about every distinct set of files.
fn clear(checker: &Checker<'_>, candidates: &[Candidate]) -> Result<()> {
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

/// Tries `wanted`, or else what the causes of today's misses suggest.
pub fn run(
    checker: &Checker<'_>,
    target: &mut dyn Target,
    prepared: Prepared,
    wanted: Option<Variant>,
    reader: Option<&Reader>,
) -> Result<Trial> {
    let caveat = reader.map(|_| prepared.caveat_on_reading()).transpose()?.flatten();
    let progress = &checker.resources.progress;
    let (probe_queries, planted) = dated_probes();
    // A setting that is rejected, or a folder that is not there, should stop the run before any work.
    let named =
        wanted.map(|variant| Candidate::new(adjustable(target)?, variant, &planted)).transpose()?;
    // Everything that asks the real store comes before the first scratch one.
    let can_vary = target.adjustable().is_some();
    let has_own_words =
        can_vary && prepared.exam.source != Source::OwnWords && prepared.library.is_listed;
    let own_words =
        has_own_words.then(|| checker.own_words(&prepared.library, None)).transpose()?;
    let own_words = own_words.map(|own| own.0).filter(|exam| !exam.questions.is_empty());
    let own_today = own_words.as_ref().map(|exam| checker.ask_store(target, exam)).transpose()?;
    let is_open_ended = named.is_none();
    let (today, prepared, mut candidates) = match named {
        Some(candidate) => {
            (checker.ask_store(target, &prepared.exam)?.0, prepared, vec![candidate])
        }
        None if !can_vary => (checker.ask_store(target, &prepared.exam)?.0, prepared, Vec::new()),
        None => {
            let checked = checker.check(target, prepared, false)?;
            let causes = count_causes(&checked.record.items);
            let system = adjustable(target)?;
            let variants = suggested(system, &causes)?.into_iter();
            (
                checked.today,
                checked.prepared,
                variants
                    .map(|variant| Candidate::new(system, variant, &planted))
                    .collect::<Result<_>>()?,
            )
        }
    };
    let Prepared { library, exam, .. } = &prepared;
    clear(checker, &candidates)?;
    let as_it_is = (!candidates.is_empty())
        .then(|| Candidate::new(adjustable(target)?, Variant::default(), &planted))
        .transpose()?;

    let k = result_count(target);
    let has_stale =
        exam.questions.iter().any(|question| question.has_stale() && question.has_answer());
    let probes =
        (!has_stale).then(|| Exam::new(Source::Testset, probe_queries, library)).transpose()?;
    let mut bench = Bench { target, library, exam, probes };
    let mut baseline = bench.measured(
        &today,
        library.memories().len(),
        as_it_is.as_ref().map(|candidate| candidate.changes(true)).as_ref(),
    )?;
    let (mut variants, mut sittings, first_round) = (Vec::new(), vec![today], candidates.len());
    while let Some(candidate) = candidates.get(variants.len()) {
        let _trying = progress.task(
            &format!(
                "Trying {} ({} of {})",
                candidate.variant.name(),
                variants.len() + 1,
                candidates.len()
            ),
            0,
        );
        let (tried, sitting) = bench.attempt(candidate, &baseline)?;
        variants.push(tried);
        sittings.push(sitting);
        // Short pieces leave room for more results at no greater cost than today's.
        let shortest = (0..variants.len())
            .filter(|&index| !variants[index].variant.changes.is_empty())
            .min_by_key(|&index| variants[index].measured.shown_chars as u64);
        if let Some(index) = shortest.filter(|_| is_open_ended && variants.len() == first_round) {
            let more = (0.97 * k as f64 * baseline.shown_chars
                / variants[index].measured.shown_chars.max(1.0)) as usize;
            if more.min(MOST_RESULTS) > k {
                let with_more = adjustable(bench.target)?.with_results(more.min(MOST_RESULTS));
                candidates.push(Candidate {
                    variant: candidates[index].variant.clone().and(&with_more),
                    ..candidates[index].clone()
                });
            }
        }
    }
    correct(&mut variants);
    if let Some(reader) = reader {
        let cases: Vec<_> = sittings.iter().map(|sitting| prepared.cases(sitting)).collect();
        let answered = answers::measure(&cases, reader, &checker.resources.home.key()?)?;
        baseline.answers = Some(answered[0].summary());
        for (tried, own) in variants.iter_mut().zip(&answered[1..]) {
            (tried.measured.answers, tried.answers_paired) =
                (Some(own.summary()), pair(answered.first(), Some(own)));
        }
    }

    let mut notes = Vec::from_iter(
        (!can_vary).then(|| Caveat::new("nothing-to-vary", format!("T{}.", &NOTHING_TO_VARY[1..]))),
    );
    notes.extend(caveat);
    let mut recommended = choose(&variants);
    let system = bench.target.adjustable();
    let is_about_matching =
        |key: &String| system.as_ref().is_some_and(|system| system.is_about_matching(key));
    if exam.source == Source::OwnWords
        && variants.iter().flat_map(|tried| tried.variant.settings.keys()).any(is_about_matching)
    {
        notes.push(Caveat::new("own-words-favour-keywords", "Copied words favour keyword search, so they cannot choose a model or weights. Try this with real questions."));
        recommended = None;
    }
    let focus = recommended
        .or_else(|| (0..variants.len()).max_by_key(|&index| variants[index].measured.found.count));
    let price = focus
        .zip(system)
        .map(|(index, system)| system.price(&variants[index].variant))
        .unwrap_or_default();
    if exam.source == Source::OwnWords && !price.is_empty() {
        notes.push(Caveat::new(
            "own-words-flatter-copies",
            "Own words flatter any copy of the notes: real questions will gain less.",
        ));
    }
    let own_words = match (focus, &own_words, own_today) {
        (Some(index), Some(own), Some((today, _))) => Some(OwnWords {
            questions: own.questions.len(),
            baseline: Found::of(own.verdicts(&today)),
            variant: variants[index].name.clone(),
            found: Found::of(own.verdicts(&bench.sit(own, &candidates[index].changes(false))?.0)),
        }),
        _ => None,
    };
    let recommended = recommended.map(|index| variants[index].name.clone());
    Ok(Trial {
        source: exam.source,
        questions: baseline.verdicts.len(),
        baseline,
        variants,
        recommended,
        price,
        own_words,
        notes,
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Each variant finds the first so many of 40 questions, and today finds none.
    fn chosen(variants: &[(usize, f64)]) -> Option<usize> {
        let measured = |found: usize, shown_chars| {
            let verdicts: Vec<bool> = (0..40).map(|number| number < found).collect();
            Measured {
                found: Found::of(verdicts.clone()),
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

    #[test]
    fn each_dated_probe_has_an_answer_and_an_older_fact() {
        let (queries, planted) = dated_probes();
        assert!(queries.iter().all(|query| (query.expect.len(), query.stale.len()) == (1, 1)));
        assert_eq!((queries.len(), planted.len()), (12, 24));
    }
}
