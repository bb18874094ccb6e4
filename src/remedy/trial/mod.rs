//! `try`: `check` on each variant in a private copy, with today's memory first.

mod choice;
mod copies;
mod demo;
mod probes;
mod record;

use anyhow::Result;

pub use self::copies::Copies;
pub use self::demo::DemoVariants;
use self::record::Beside;
pub use self::record::{Measured, Moved, Trial, Tried};
use super::{NOTHING_TO_VARY, Variant};
use crate::answers::reader::Reader;
use crate::check::quote::Quoter;
use crate::check::record::{Cause, Source};
use crate::check::summary::Tally;
use crate::check::{CheckInput, Checker, QuestionSet, ResultLists, StoreContents};
use crate::questions::Planted;
use crate::record::answers::pair;
use crate::record::{Caveat, PairedChange, Share, Verdict};
use crate::stats::paired;
use crate::store::consent::IndexConsent;
use crate::store::{IndexHealth, Target};
use crate::systems::demo::STAND_IN;

/// A system whose variants can be built on a copy.
pub trait Variants {
    /// What may mend misses with this cause.
    fn suggestions(&self, cause: Cause, contents: &StoreContents) -> Vec<Variant>;

    /// With whatever `apply` would do besides.
    fn complete(&self, variant: Variant) -> Variant {
        variant
    }

    /// Whether the variant chooses the model or weighs the legs, on which own words say nothing.
    fn is_about_matching(&self, _: &Variant) -> bool {
        false
    }

    /// Gets consent for all that the variants embed, and gives how many texts each does.
    fn prepare(&mut self, variants: &[Variant]) -> Result<Vec<usize>>;

    fn open(&mut self, variant: &Variant, planted: &[Planted]) -> Result<Box<dyn Target>>;

    fn index_consent(&self) -> &IndexConsent;
}

/// What one store showed for each set of questions, in the order of [`CheckInput::sets`].
struct Row {
    input: CheckInput,
    lists: Vec<ResultLists>,
}

impl Row {
    fn sets(&self) -> impl Iterator<Item = (&QuestionSet, &ResultLists)> {
        self.input.sets().zip(&self.lists)
    }

    fn of_source(&self, source: Source) -> Option<(&QuestionSet, &ResultLists)> {
        self.sets().find(|own| own.0.source == source)
    }

    fn measured(&self, leading: Source) -> Measured {
        let (set, lists) = self.of_source(leading).unwrap_or((&self.input.set, &self.lists[0]));
        let mut measured = Measured::new(
            set.verdicts(lists),
            lists.shown_chars,
            self.input.contents.memories().len(),
        );
        measured.count_replaced(&self.input.set, &self.lists[0], "questions");
        measured
    }

    fn moved(&self, before: &Self, leading: Source) -> Vec<Moved> {
        let (Some((old_set, old)), Some((set, new))) =
            (before.of_source(leading), self.of_source(leading))
        else {
            return Vec::new();
        };
        let (mut quoter, mut moved) = (Quoter::default(), Vec::new());
        for (number, question) in set.questions.iter().enumerate() {
            let is_gained = set.is_found(question, &new.results[number]);
            if is_gained != old_set.is_found(&old_set.questions[number], &old.results[number]) {
                let [before, after] =
                    [old, new].map(|lists| quoter.results(&lists.results[number], question));
                moved.push(Moved {
                    is_gained,
                    question: question.query.text.redacted(),
                    before,
                    after,
                });
            }
        }
        moved
    }
}

/// What the causes suggest: each alone, and the settings together.
fn suggested(
    system: &dyn Variants,
    contents: &StoreContents,
    causes: &[(Cause, usize)],
) -> Vec<Variant> {
    let misses: usize = causes.iter().map(|cause| cause.1).sum();
    // Each variant takes time, and makes the others harder to prove.
    let matters =
        |cause: &&(Cause, usize)| cause.1 >= paired::MIN_CHANGED || cause.1 * 10 >= misses;
    let mut variants: Vec<_> = causes
        .iter()
        .filter(matters)
        .flat_map(|cause| system.suggestions(cause.0, contents))
        .collect();
    let settings = variants.iter().filter(|variant| !variant.has_passages());
    variants.push(settings.fold(Variant::default(), Variant::and));
    let mut names = std::collections::HashSet::from([String::new()]);
    variants.retain(|variant| names.insert(variant.name()));
    variants
}

struct VariantRunner<'a> {
    checker: &'a Checker<'a>,
    system: &'a mut dyn Variants,
}

impl VariantRunner<'_> {
    /// Asks the variant the questions of `like`.
    fn ask(&mut self, variant: &Variant, like: &CheckInput) -> Result<Row> {
        let mut target = self.system.open(variant, &[])?;
        let input = like.on(StoreContents::read(&mut *target)?)?;
        let lists = self.checker.ask(&mut *target, &input, Some(self.system.index_consent()))?;
        Ok(Row { input, lists })
    }

    /// The invented facts get copies of their own, so that they take no place from the owner's notes.
    fn probe(&mut self, variant: &Variant, measured: &mut Measured) -> Result<()> {
        let _probing =
            self.checker.resources.progress.task("Testing replaced facts on made-up notes", 0);
        let (queries, planted) = probes::dated_probes();
        let mut target = self.system.open(variant, &planted)?;
        let input = CheckInput::of(Source::Testset, queries, StoreContents::read(&mut *target)?)?;
        let lists = self.checker.ask(&mut *target, &input, Some(self.system.index_consent()))?;
        measured.count_replaced(&input.set, &lists[0], "probes");
        Ok(())
    }

    /// Adds a row for each variant. With a row `reindex` first, the others are measured against that.
    fn measure(
        &mut self,
        variants: &[Variant],
        rows: &mut Vec<Row>,
        trial: &mut Trial,
        is_named: bool,
    ) -> Result<()> {
        let texts = self.system.prepare(variants)?;
        let reference = usize::from(variants[0].name() == "reindex");
        for (number, variant) in variants.iter().enumerate() {
            let label = format!("Trying {} ({} of {})", variant.name(), number + 1, variants.len());
            let _trying = self.checker.resources.progress.task(&label, 0);
            let (row, against) = (self.ask(variant, &rows[0].input)?, &rows[reference.min(number)]);
            let tried = Tried::new(
                variant.clone(),
                row.measured(trial.source),
                &against.measured(trial.source),
            );
            trial.variants.push(Tried {
                texts_to_embed: texts[number],
                moved: row.moved(against, trial.source),
                ..tried
            });
            rows.push(row);
        }
        PairedChange::correct(trial.variants.iter_mut().map(|tried| &mut tried.change));
        let needs_probes = |tried: &&mut Tried| {
            tried.measured.replaced.is_none()
                && (is_named || tried.change.verdict == Verdict::Better)
        };
        for tried in trial.variants.iter_mut().skip(reference).filter(needs_probes) {
            if trial.baseline.replaced.is_none() {
                self.probe(&Variant::default(), &mut trial.baseline)?;
            }
            self.probe(&tried.variant, &mut tried.measured)?;
        }
        let baseline = &trial.baseline;
        trial
            .variants
            .iter_mut()
            .for_each(|tried| tried.does_harm = choice::does_harm(baseline, &tried.measured));
        Ok(())
    }
}

/// Tries `wanted`, or else what the causes of today's misses suggest. `today` is dropped before any copy
/// is made, to free its memory.
pub fn run(
    checker: &Checker<'_>,
    (mut today, input): (Box<dyn Target>, CheckInput),
    system: Option<&mut dyn Variants>,
    wanted: Option<Variant>,
    reader: Option<&Reader>,
) -> Result<Trial> {
    let mut caveats =
        Vec::from_iter(reader.map(|_| input.caveat_on_reading()).transpose()?.flatten());
    let (info, leading, is_named) = (today.info(), input.leading_source(), wanted.is_some());
    let IndexHealth { stale: is_stale, notes, .. } = today.health(info.result_count())?;
    caveats.extend(
        notes.into_iter().filter(|caveat| [STAND_IN, "plugins-off"].contains(&&*caveat.code)),
    );
    let (row, variants) = match system.as_deref().filter(|_| !is_named) {
        Some(system) => {
            let outcome = checker.check(&mut *today, input, false)?;
            let causes = Tally::of(outcome.record.items_of(leading)).causes;
            let causes: Vec<_> = causes.iter().map(|cause| (cause.code, cause.count)).collect();
            let variants = suggested(system, &outcome.input.contents, &causes);
            (Row { input: outcome.input, lists: outcome.lists }, variants)
        }
        None => {
            (Row { lists: checker.ask(&mut *today, &input, None)?, input }, Vec::from_iter(wanted))
        }
    };
    drop(today);
    let baseline = row.measured(leading);
    let mut trial = Trial {
        agent: info.agent,
        source: leading,
        questions: baseline.verdicts.len(),
        baseline,
        variants: Vec::new(),
        recommended: None,
        best_lost: None,
        price: Vec::new(),
        own_words: None,
        saved: None,
        caveats: Vec::new(),
    };
    let mut rows = vec![row];
    let mut can_choose = true;
    match system {
        None => {
            caveats.push(Caveat::new("nothing-to-vary", format!("T{}.", &NOTHING_TO_VARY[1..])))
        }
        Some(system) => {
            // Passages read the notes themselves, so they alone need no fresh index.
            let complete = |variant: Variant| {
                system
                    .complete(Variant { reindexes: is_stale && !variant.has_passages(), ..variant })
            };
            let reindex = is_stale.then(|| Variant { reindexes: true, ..Variant::default() });
            let variants: Vec<_> =
                reindex.into_iter().chain(variants.into_iter().map(complete)).collect();
            can_choose = leading != Source::OwnWords
                || !variants.iter().any(|variant| system.is_about_matching(variant));
            if !variants.is_empty() {
                VariantRunner { checker, system }
                    .measure(&variants, &mut rows, &mut trial, is_named)?;
            }
        }
    }
    if let Some(reader) = reader {
        let cases: Vec<_> = rows.iter().map(|row| row.input.cases(&row.lists[0])).collect();
        let answered = crate::answers::measure(&cases, reader, &checker.resources.home.key()?)?;
        trial.baseline.answers = Some(answered[0].summary());
        for (tried, own) in trial.variants.iter_mut().zip(&answered[1..]) {
            (tried.measured.answers, tried.answers_paired) =
                (Some(own.summary()), pair(answered.first(), Some(own)));
        }
    }
    trial.caveats = caveats;
    trial.conclude(&rows, can_choose);
    Ok(trial)
}

impl Trial {
    fn conclude(&mut self, rows: &[Row], can_choose: bool) {
        let variants = &self.variants;
        let chosen = choice::choose(variants).filter(|_| can_choose);
        if !can_choose {
            let why = "Copied words favour keyword search, so they cannot choose a model or weights. Try this with real questions.";
            self.caveats.push(Caveat::new("own-words-favour-keywords", why));
        }
        let best = (0..variants.len()).max_by_key(|&index| variants[index].measured.found.count);
        let Some(focus) = chosen.or(best) else { return };
        if self.source == Source::OwnWords && variants[focus].variant.has_passages() {
            let why = "Own words flatter a search of passages: real questions will gain less.";
            self.caveats.push(Caveat::new("own-words-flatter-copies", why));
        }
        let beside = |source: Source| {
            let [before, after] = [0, focus + 1]
                .map(|row| rows[row].of_source(source).map(|own| Share::of(own.0.verdicts(own.1))));
            let (baseline, found) = before.zip(after).filter(|_| source != self.source)?;
            Some(Beside {
                questions: found.of,
                baseline,
                variant: variants[focus].name.clone(),
                found,
            })
        };
        (self.own_words, self.saved) = (beside(Source::OwnWords), beside(Source::Saved));
        self.price = variants[focus].variant.price();
        self.best_lost = choice::why_best_lost(variants, chosen);
        self.recommended = chosen.map(|index| variants[index].name.clone());
    }

    pub fn chosen(&self) -> Option<&Tried> {
        self.variants.iter().find(|tried| self.recommended.as_ref() == Some(&tried.name))
    }
}
