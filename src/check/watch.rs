//! What has broken since the baseline. Mere ageing and editing are no news.

use std::collections::{BTreeMap, HashMap, HashSet};

use anyhow::Result;

use super::pairing;
use super::pairing::CheckComparison;
use super::record::{Cause, Check, Item, PromptFile, Source, StaleItem};
use crate::privacy::{Key, Pseudonym};
use crate::questions::{TestSet, facts};
use crate::record::{Finding, codes};
use crate::stats::paired;
use crate::storage::home::Home;
use crate::storage::private_file::PrivateFile;
use crate::store::{Note, StoreLocation};
use crate::text::format;

/// The share of the notes' facts that is a loss when it has gone.
const MANY_FACTS: f64 = 0.1;
/// Editing replaces facts without making them fewer: up to half at once, and the rest in this time.
const DAYS_TO_REWRITE: f64 = 200.0;
/// How many of a prompt file's facts its record keeps, and the fewest that are watched.
const PROMPT_SAMPLE: usize = 30;
const FEWEST_PROMPT_FACTS: usize = 3;

pub struct Watch {
    /// The store's earlier checks, newest first.
    earlier: Vec<Check>,
    key: Key,
    /// The ids of the accepted runs. They lie outside the history, so that its loss is noticed.
    accepted: PrivateFile<BTreeMap<Source, String>>,
}

pub struct Review {
    pub since: Option<CheckComparison>,
    /// A line for each thing that broke.
    pub alarms: Vec<String>,
}

impl Watch {
    pub fn new(earlier: Vec<Check>, home: &Home, place: &StoreLocation) -> Result<Self> {
        let accepted = PrivateFile::new(home, place.name(), "accepted.json");
        Ok(Self { earlier, key: home.key()?, accepted })
    }

    pub fn is_first_check(&self) -> bool {
        self.earlier.is_empty()
    }

    /// An answer that an earlier check looked for is a quotation, even if no note holds it now.
    pub fn recall_answers(&self, testset: &mut TestSet) {
        let asked: HashSet<&Pseudonym> =
            self.earlier.iter().flat_map(|run| &run.items).map(|item| &item.key).collect();
        testset.take_as_quoted(|query| asked.contains(&query.key(&self.key)));
    }

    /// Completes `check` for the history, and compares it with the earlier ones. With own words,
    /// `facts` are the ids of all the facts that the notes hold now.
    pub fn review(
        &self,
        check: &mut Check,
        notes: &[Note],
        facts: Option<&HashSet<String>>,
    ) -> Result<Review> {
        let prompt_files = self.prompt_files(notes);
        let sample = |file: &PromptFile| PromptFile {
            ids: file.ids.iter().take(PROMPT_SAMPLE).cloned().collect(),
            ..file.clone()
        };
        check.prompt_files = prompt_files.iter().map(sample).collect();
        let mut alarms = alarms(&self.earlier, check, facts, &prompt_files);
        if self.note_accepted_runs(check)? {
            let gone = "The baseline that you accepted is gone: the history or its key was lost or \
                        damaged. Look at `openclaw-bench check`, and accept a new one with --accept.";
            alarms.insert(0, gone.to_owned());
        }
        let baseline = lists(check).find_map(|list| list.baselines(&self.earlier).next());
        Ok(Review { since: baseline.map(|baseline| pairing::compare(baseline, check)), alarms })
    }

    fn prompt_files(&self, notes: &[Note]) -> Vec<PromptFile> {
        let file = |note: &Note| {
            let ids = facts::passage_ids(&note.memory.text, &self.key);
            let name = note.memory.note_name().rsplit(['/', '\\']).next().unwrap_or_default();
            PromptFile { name: crate::privacy::redact_id(name), facts: ids.len(), ids }
        };
        notes.iter().filter(|note| note.in_prompt.is_some()).map(file).collect()
    }

    /// Brings the list of accepted runs up to date, and gives whether one has left the history.
    fn note_accepted_runs(&self, check: &Check) -> Result<bool> {
        let noted = self.accepted.read()?.unwrap_or_default();
        let is_gone = noted.values().any(|id| self.earlier.iter().all(|run| run.header.id != *id));
        let oldest_first = self.earlier.iter().rev().chain([check]);
        let accepted: BTreeMap<Source, String> = oldest_first
            .filter(|run| run.is_accepted)
            .map(|run| (run.source, run.header.id.clone()))
            .collect();
        if accepted != noted && (check.is_accepted || !is_gone) {
            self.accepted.write(&accepted)?;
        }
        Ok(is_gone && !check.is_accepted)
    }
}

/// The questions of one source in today's check. Own words are watched beside saved questions.
struct List<'a> {
    check: &'a Check,
    source: Source,
    today: HashMap<&'a Pseudonym, &'a Item>,
}

/// The list that leads comes first.
fn lists(check: &Check) -> impl Iterator<Item = List<'_>> {
    pairing::sources(check).into_iter().map(move |source| {
        let today = check.items_of(source).iter().map(|item| (&item.key, item)).collect();
        List { check, source, today }
    })
}

impl List<'_> {
    fn pairs<'r>(&self, run: &'r Check) -> impl Iterator<Item = (&'r Item, &Item)> {
        run.items_of(self.source).iter().filter_map(|old| Some((old, *self.today.get(&old.key)?)))
    }

    /// The runs of these questions, newest first, back to the last accepted one.
    fn runs<'r>(&self, earlier: &'r [Check]) -> Vec<&'r Check> {
        let is_alike = |run: &&Check| match self.source {
            Source::Testset if !self.today.is_empty() => self.pairs(run).next().is_some(),
            source => run.source == source || !run.items_of(source).is_empty(),
        };
        let mut runs: Vec<&Check> = earlier.iter().filter(is_alike).collect();
        runs.truncate(runs.iter().position(|run| run.is_accepted).map_or(usize::MAX, |at| at + 1));
        runs
    }

    /// The accepted run, and then the run that found most of the questions which that one did not
    /// ask. Among equals the oldest counts, so that no loss becomes the new normal.
    fn baselines<'r>(&self, earlier: &'r [Check]) -> impl Iterator<Item = &'r Check> + use<'r> {
        let mut runs = self.runs(earlier);
        runs.retain(|run| run.method == self.check.method);
        let accepted = runs.pop_if(|run| run.is_accepted);
        let settled: HashSet<&Pseudonym> =
            accepted.iter().flat_map(|run| run.items_of(self.source)).map(|old| &old.key).collect();
        let merit = |run: &'r Check| {
            let open = self.pairs(run).filter(|(old, _)| !settled.contains(&old.key));
            let (found, asked) = open.fold((0, 0), |(found, asked), (old, _)| {
                (found + usize::from(old.is_found()), asked + 1)
            });
            (asked > 0).then_some(((found, asked), run))
        };
        let best = runs.into_iter().filter_map(merit).max_by_key(|(merit, _)| *merit);
        let accepted = accepted.filter(|run| self.pairs(run).next().is_some());
        accepted.into_iter().chain(best.map(|(_, run)| run))
    }

    fn loss(&self, earlier: &[Check]) -> Option<String> {
        let mut settled = HashSet::new();
        self.baselines(earlier).find_map(|baseline| {
            let pairs: Vec<_> =
                self.pairs(baseline).filter(|(old, _)| settled.insert(&old.key)).collect();
            if !pairing::is_loss_beyond_ageing(&pairs, baseline, self.check) {
                return None;
            }
            let before = pairs.iter().filter(|(old, _)| old.is_found()).count();
            let now = pairs.iter().filter(|(_, new)| new.is_found()).count();
            let changed = self.check.header.settings.changed_since(&baseline.header.settings);
            let changed: Vec<_> = changed.iter().map(|change| change.key.as_str()).collect();
            let why = match changed.is_empty() {
                true => "Ageing does not explain that.".to_owned(),
                false => format!("Settings that changed: {}.", changed.join(", ")),
            };
            let asked = format::count(pairs.len(), "answer");
            Some(format!("Of {asked}, the agent got back {before} and now gets {now}. {why}"))
        })
    }

    /// How many of the answers, or of the facts that were asked, have left the notes.
    fn gone(&self, earlier: &[Check], facts: Option<&HashSet<String>>) -> Option<usize> {
        let runs = self.runs(earlier);
        if self.source != Source::OwnWords {
            let is_gone = |item: &Item| item.cause() == Some(Cause::NotInNotes);
            let pairs = runs.iter().flat_map(|run| self.pairs(run));
            let gone = pairs.filter(|(old, new)| !is_gone(old) && is_gone(new));
            return Some(gone.map(|(old, _)| &old.key).collect::<HashSet<_>>().len());
        }
        let facts = facts?;
        let fullest = runs.iter().max_by_key(|run| run.fact_count);
        [fullest, runs.first(), runs.last()].into_iter().flatten().find_map(|run| {
            let asked = run.items_of(Source::OwnWords);
            let gone = asked.iter().filter(|item| !facts.contains(&item.id)).count();
            let change = Turnover {
                gone: gone as f64 / asked.len() as f64,
                left: facts.len() as f64 / run.fact_count.unwrap_or(asked.len()) as f64,
                days: pairing::days_between(run, self.check),
            };
            (gone >= paired::MIN_CHANGED.min(asked.len()) && change.is_loss(MANY_FACTS))
                .then_some(gone)
        })
    }
}

/// How a body of facts has changed since an earlier run.
struct Turnover {
    /// The share of the earlier facts that is gone.
    gone: f64,
    /// How many facts there are now, for each that there was.
    left: f64,
    days: f64,
}

impl Turnover {
    /// Whether `share` of the facts went and none took their place, or editing cannot explain it.
    fn is_loss(&self, share: f64) -> bool {
        self.gone >= share && self.left <= 1.0 - share
            || self.gone > 0.5 + 0.5 * self.days / DAYS_TO_REWRITE
    }
}

fn alarms(
    earlier: &[Check],
    check: &Check,
    facts: Option<&HashSet<String>>,
    prompt_files: &[PromptFile],
) -> Vec<String> {
    let lists: Vec<List<'_>> = lists(check).collect();
    let runs = lists.iter().map(|list| list.runs(earlier)).find(|runs| !runs.is_empty());
    let runs = runs.unwrap_or_default();
    let mut alarms = Vec::from_iter(lists.iter().find_map(|list| list.loss(earlier)));
    if alarms.is_empty() {
        alarms.extend(nothing_comes_back(&runs, check));
    }
    let gone = lists.iter().filter_map(|list| list.gone(earlier, facts)).max();
    alarms.extend(gone.filter(|&gone| gone > 0).map(|gone| {
        format!("The notes no longer hold {} that they held.", format::count(gone, "answer"))
    }));
    alarms.extend(emptied_prompt_files(&runs, check, prompt_files));
    alarms.extend(returned_texts(earlier, check));
    let faults = check.header.findings.iter().filter(|finding| is_new_fault(finding, &runs, check));
    alarms.extend(faults.map(|fault| format!("{} {}", fault.message, fault.remedy)));
    alarms
}

/// Too few questions for a significant loss still show a search that is dead.
fn nothing_comes_back(runs: &[&Check], check: &Check) -> Option<String> {
    let has_hit = |run: &Check| run.all_items().any(|item| item.rank.is_some());
    let did_work = runs.iter().any(|run| run.method == check.method && has_hit(run));
    let is_empty_handed = !check.all_items().any(Item::is_found)
        && !runs.last().is_some_and(|run| run.is_accepted && !has_hit(run));
    let missed = check.all_items().filter(|item| !item.is_found()).count();
    (missed > 0 && !has_hit(check) && (did_work || is_empty_handed)).then(|| {
        format!("Nothing comes back: search misses all of {}.", format::count(missed, "answer"))
    })
}

fn emptied_prompt_files(runs: &[&Check], check: &Check, today: &[PromptFile]) -> Vec<String> {
    let mut alarms = BTreeMap::new();
    for (run, old) in runs.iter().flat_map(|run| run.prompt_files.iter().map(move |old| (run, old)))
    {
        let ids = today.iter().find(|file| file.name == old.name).map_or(&[][..], |file| &file.ids);
        let gone = old.ids.iter().filter(|id| ids.binary_search(id).is_err()).count();
        let change = Turnover {
            gone: gone as f64 / old.ids.len() as f64,
            left: ids.len() as f64 / old.facts as f64,
            days: pairing::days_between(run, check),
        };
        if old.facts >= FEWEST_PROMPT_FACTS && change.gone > 0.5 && change.is_loss(0.5) {
            let (name, facts) = (&old.name, format::count(old.facts, "fact"));
            let line = format!("{name}, which is in every prompt, has lost most of its {facts}.");
            alarms.insert(name, line);
        }
    }
    alarms.into_values().collect()
}

/// An erased text is no news only if every run that asked for it found it too.
fn returned_texts(earlier: &[Check], check: &Check) -> Option<String> {
    let is_there = |item: &StaleItem| item.shown || item.remains_in.is_some();
    let mut was_there: HashMap<&str, bool> = HashMap::new();
    let mut settled = HashSet::new();
    for run in earlier.iter().filter(|run| run.source == check.source) {
        for old in run.stale.iter().filter(|old| old.erased) {
            if !settled.contains(&old.id) {
                *was_there.entry(&old.id).or_insert(true) &= is_there(old);
            }
            settled.extend(run.is_accepted.then_some(&old.id));
        }
    }
    let returned = check.stale.iter().filter(|item| item.erased && is_there(item));
    let returned = returned.filter(|item| was_there.get(item.id.as_str()) != Some(&true));
    let ids: Vec<String> = returned.map(|item| item.id.clone()).collect();
    (!ids.is_empty()).then(|| {
        let ids = format::some_of(ids);
        format!("A text that should be erased is in the memory ({ids}).")
    })
}

/// A fault is known if the accepted run had it, or else if every run had it. What only our own
/// change of method brings to light is not new.
fn is_new_fault(finding: &Finding, runs: &[&Check], check: &Check) -> bool {
    let has_it = |run: &&Check| run.header.findings.iter().any(|old| old.code == finding.code);
    let alike: Vec<&Check> =
        runs.iter().copied().filter(|run| run.method == check.method).collect();
    let is_known = match alike.last() {
        Some(accepted) if accepted.is_accepted => has_it(accepted),
        Some(_) => alike.iter().all(has_it),
        None => !runs.is_empty(),
    };
    codes::is_fault(&finding.code) && !is_known
}

#[cfg(test)]
#[path = "watch_tests.rs"]
mod tests;
