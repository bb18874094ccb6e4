//! `try`: builds each variant in a scratch store, asks it the same questions, and picks one.

mod bench;
mod candidates;
mod choice;

use anyhow::Result;
use serde::Serialize;

use crate::answers;
use crate::answers::reader::Reader;
use crate::check::record::Source;
use crate::check::summary::count_causes;
use crate::check::{CheckInput, Checker, QuestionSet, result_count};
use crate::record::Caveat;
use crate::record::PairedChange;
use crate::record::Share;
use crate::record::answers::{AnswersSummary, PairedAnswers, pair};
use crate::store::{Adjustable, NOTHING_TO_VARY, Target, Variant, adjustable};
use bench::{VariantRunner, dated_probes};
use candidates::{Candidate, clear, suggested};
use choice::{choose, correct};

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
    pub found: Share,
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
    #[serde(flatten)]
    pub share: Share,
    /// `questions` with a stale text, or else fictional `probes`.
    pub from: &'static str,
}

#[derive(Serialize)]
pub struct Tried {
    pub name: String,
    #[serde(flatten)]
    pub measured: Measured,
    #[serde(flatten)]
    pub shift: PairedChange,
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
    pub baseline: Share,
    pub variant: String,
    pub found: Share,
}

/// Short pieces leave room for more results, at no greater cost than today's.
fn with_more_results(
    system: &dyn Adjustable,
    k: usize,
    today: &Measured,
    tried: &[Tried],
    candidates: &[Candidate],
) -> Option<Candidate> {
    let in_pieces = tried.iter().zip(candidates).filter(|pair| !pair.1.variant.changes.is_empty());
    let (shortest, candidate) = in_pieces.min_by_key(|pair| pair.0.measured.shown_chars as u64)?;
    let room = 0.97 * today.shown_chars / shortest.measured.shown_chars.max(1.0);
    let more = MOST_RESULTS.min((k as f64 * room) as usize);
    let variant = candidate.variant.clone().and(&system.with_results(more));
    (more > k).then(|| Candidate { variant, ..candidate.clone() })
}

/// Tries `wanted`, or else what the causes of today's misses suggest.
pub fn run(
    checker: &Checker<'_>,
    target: &mut dyn Target,
    prepared: CheckInput,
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
    let CheckInput { library, exam, .. } = &prepared;
    clear(checker, &candidates)?;
    let as_it_is = (!candidates.is_empty())
        .then(|| Candidate::new(adjustable(target)?, Variant::default(), &planted))
        .transpose()?;

    let k = result_count(target);
    let has_stale =
        exam.questions.iter().any(|question| question.has_stale() && question.has_answer());
    let probes = (!has_stale)
        .then(|| QuestionSet::new(Source::Testset, probe_queries, library))
        .transpose()?;
    let mut bench = VariantRunner { target, library, exam, probes };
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
        if is_open_ended && variants.len() == first_round {
            let system = adjustable(bench.target)?;
            candidates.extend(with_more_results(system, k, &baseline, &variants, &candidates));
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
            baseline: Share::of(own.verdicts(&today)),
            variant: variants[index].name.clone(),
            found: Share::of(own.verdicts(&bench.sit(own, &candidates[index].changes(false))?.0)),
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
