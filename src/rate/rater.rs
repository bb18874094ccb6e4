//! The pipeline of `rate`: retrieve, pool, judge and record.

use std::collections::HashSet;
use std::rc::Rc;

use anyhow::{Context as _, Result, bail, ensure};

use super::judge::Judge;
use super::pool::Pool;
use super::scan::CorpusScan;
use super::{caveats, copies, judging};
use crate::privacy::Key;
use crate::questions::{Planted, Query, TestSet, probes};
use crate::rate::record::{Instrument, JudgeDetails, Kind, QueryRecord, Run};
use crate::record::Arm;
use crate::resources::Resources;
use crate::store::{
    IndexHealth, ScratchSpec, StoreLocation, Target, answer_column, consent, recording,
};
use crate::text::echo::BenchmarkTextFinder;
use crate::ui::Progress;
use crate::{exit, questions as testset, record};

use crate::text::format;

/// A target with the settings under which it is measured.
pub struct Rater {
    pub resources: Rc<Resources>,
    pub place: StoreLocation,
    pub target: Box<dyn Target>,
    pub k: usize,
    pub seed: u64,
    pub ablation: bool,
}

/// A run, with the evidence that findings need and the history does not keep.
pub struct Outcome {
    pub run: Run,
    pub health: IndexHealth,
    /// Memories that only repeat the queries, or hold a report.
    pub benchmark_texts: usize,
    /// The ids of the queries whose expected text stands in no memory.
    pub never_written: Vec<String>,
}

pub(super) struct Retrieved {
    pub arms: Vec<Arm>,
    pub pools: Vec<Pool>,
    scan: Option<CorpusScan>,
}

impl Rater {
    /// Finds the column that holds the test set's answers, if it goes by another name than ours.
    pub fn adopt_answers(&mut self, testset: &mut TestSet) -> Result<()> {
        // Adopting another column would change the id of a test set that needs none.
        if !testset.queries.iter().any(Query::needs_judge) {
            testset.columns.adopt_no_more();
        }
        answer_column::adopt(testset, |visit| self.target.corpus(visit))?;
        testset.make_private_if_it_quotes();
        Ok(())
    }

    pub fn rate_queries(&mut self, testset: &TestSet, judge: &mut dyn Judge) -> Result<Outcome> {
        let queries = &testset.queries;
        let (mut retrieved, details) = self.retrieve_and_judge(queries, judge)?;
        let has_answer = |query: &Query| match &query.answers {
            _ if !query.expect.is_empty() => true,
            Some(answers) => !answers.relevant.is_empty(),
            None => query.stale.is_empty(),
        };
        ensure!(
            queries.iter().any(has_answer),
            "no query of the test set has an answer, so there is nothing to score; add some that do, or \
             use `check`, which also takes a set that only asks whether texts are gone"
        );

        for (pool, query) in retrieved.pools.iter_mut().zip(queries) {
            copies::settle(pool, query.text.expose());
        }

        let key = self.resources.home.key()?;
        let records = records(&retrieved.pools, queries, None, &key)?;
        let mut run =
            self.new_run(Kind::Queries, testset.id(&key), &key, retrieved.arms, records)?;
        if queries.iter().any(Query::needs_judge) {
            (run.instrument.judge, run.judge) = (judge.id(), details);
        }
        run.header.store.memories = retrieved.scan.as_ref().map(|scan| scan.memories);
        run.header.caveats = caveats::on_queries(&run, queries, judge, retrieved.scan.as_ref());
        let mut outcome = conclude(&mut *self.target, run)?;
        if let Some(scan) = retrieved.scan {
            outcome.benchmark_texts = scan.benchmark_texts;
            outcome.never_written = scan.expected_in(0, queries);
        }
        Ok(outcome)
    }

    pub(super) fn retrieve_and_judge(
        &mut self,
        queries: &[Query],
        judge: &mut dyn Judge,
    ) -> Result<(Retrieved, JudgeDetails)> {
        let texts: Vec<_> = queries.iter().map(|query| &query.text).collect();
        let host = self.target.info().remote_embeddings;
        consent::ask_to_send_questions(&self.resources.home, &self.place, host, &texts)?;
        prepare_for_queries(&mut *self.target, &*self.resources.progress)?;
        let scan = CorpusScan::of(&mut *self.target, queries, self.k, self.seed)?;
        if let Some(absent) =
            scan.as_ref().map(|scan| &scan.absent_answers).filter(|absent| !absent.is_empty())
        {
            let named: Vec<_> = absent
                .iter()
                .take(10)
                .map(|(name, query)| format!("`{name}` (query {query})"))
                .collect();
            bail!(
                "the test set's `relevant` lists name {} not in the store: {}. \
                 Correct or remove them; `explain` shows ids. Write a name that holds a comma in a \
                 list, as in [\"a, b\"]",
                format::count(absent.len(), "memory"),
                named.join(", ")
            );
        }
        // A remote judge gets only what the system itself returned.
        let is_sent_away = judge.is_remote() && queries.iter().any(Query::needs_judge);
        let mut retrieved =
            retrieve(&mut *self.target, queries, scan.as_ref().filter(|_| !is_sent_away), self.k)?;
        let details =
            judging::rate_pools(&mut retrieved.pools, queries, judge, &self.resources, self.seed)?;
        Ok((Retrieved { scan, ..retrieved }, details))
    }

    pub fn rate_probes(&mut self) -> Result<Outcome> {
        self.require_scratch_store("--probes")?;
        self.target.require_usable_index()?;
        let mut haystack = 0;
        let is_listed = self.target.corpus(&mut |_| haystack += 1)?;
        if is_listed && haystack == 0 {
            bail!("the store is empty: it holds no memories to hide the probes among. Try --demo");
        }
        let progress = &*self.resources.progress;
        announce_remote_embeddings(
            &*self.target,
            "The fictional probes and their queries, and none of your notes,",
            progress,
        );
        let (queries, planted) = probes::load();
        progress.status(&format!(
            "Planting {} in a private copy of the store.",
            format::count(planted.len(), "memory")
        ));
        let mut fork = self.target.fork(&ScratchSpec {
            keep: true,
            memories: &planted,
            ..ScratchSpec::default()
        })?;
        let retrieved = self.retrieve_planted(&mut *fork, &queries, &planted)?;
        let key = self.resources.home.key()?;
        let records = records(&retrieved.pools, &queries, None, &key)?;
        let mut run =
            self.new_run(Kind::Probes, probes::ID.to_owned(), &key, retrieved.arms, records)?;
        run.header.store.memories = is_listed.then_some(haystack);
        conclude(&mut *fork, run)
    }

    pub(super) fn require_scratch_store(&self, flag: &str) -> Result<()> {
        if self.target.info().can_fork {
            return Ok(());
        }
        Err(exit::usage(format!(
            "{flag} needs a scratch store, which this {} cannot fill; give known answers in a \
             test set's `relevant` lists instead",
            self.place.system
        )))
    }

    /// Asks a scratch store, which must know each planted answer by the id that it was given.
    pub(super) fn retrieve_planted(
        &self,
        fork: &mut dyn Target,
        queries: &[Query],
        planted: &[Planted],
    ) -> Result<Retrieved> {
        let scan = CorpusScan::of(fork, queries, depth(queries, self.k), self.seed)?;
        let retrieved = retrieve(fork, queries, scan.as_ref(), self.k)?;
        // A data set may name answers that its corpus lacks, and a blank text is not indexed.
        let ids: HashSet<&str> = planted
            .iter()
            .filter(|memory| !memory.text.expose().trim().is_empty())
            .map(|memory| memory.id.as_str())
            .collect();
        let are_ids_lost = match &scan {
            Some(scan) => scan.absent_answers.iter().any(|(name, _)| ids.contains(name.as_str())),
            None => {
                let mut returned = retrieved
                    .pools
                    .iter()
                    .flat_map(|pool| &pool.candidates)
                    .filter_map(|candidate| candidate.memory.as_ref());
                let texts: HashSet<_> = planted.iter().map(|memory| &memory.text).collect();
                returned.clone().any(|memory| texts.contains(&memory.text))
                    && !returned.any(|memory| ids.contains(memory.id.as_str()))
            }
        };
        if are_ids_lost {
            bail!(
                "the scratch store does not give every planted memory under its id, so nothing \
                 can be scored; check the system's `fill`"
            );
        }
        Ok(retrieved)
    }

    /// A run on known answers, until the caller names a judge.
    pub(super) fn new_run(
        &self,
        kind: Kind,
        testset: String,
        key: &Key,
        arms: Vec<Arm>,
        queries: Vec<QueryRecord>,
    ) -> Result<Run> {
        let (info, (id, time)) = (self.target.info(), recording::id_and_time()?);
        let returns_set = info.returns_set;
        let own = arms.iter().filter(|arm| !arm.baseline).count();
        let mut recipe = vec![format!("arms{own}")];
        recipe.extend(returns_set.then(|| "set".to_owned()));
        recipe.extend(arms[own..].iter().map(|arm| arm.name.clone()));
        let store = recording::store(&self.place, &info, key);
        Ok(Run {
            header: record::Header::new(id, time, store, recording::settings(&info, key)),
            seed: self.seed,
            kind,
            instrument: Instrument {
                system: self.place.system.clone(),
                engine: info.engine.clone(),
                judge: crate::rate::record::KNOWN_ANSWERS.to_owned(),
                testset,
                k: self.k,
                pool: recipe.join("+"),
            },
            judge: JudgeDetails::default(),
            ablation: self.ablation,
            arms,
            returns_set,
            queries,
            skipped: Default::default(),
            fixtures: Vec::new(),
        })
    }
}

/// How many results to ask for, so that `k` are left once a query's own document is dropped.
fn depth(queries: &[Query], k: usize) -> usize {
    let mut answers = queries.iter().filter_map(|query| query.answers.as_ref());
    k + usize::from(answers.any(|answers| answers.itself.is_some()))
}

/// With a scan of the corpus, the baselines are pooled as well.
fn retrieve(
    target: &mut dyn Target,
    queries: &[Query],
    scan: Option<&CorpusScan>,
    k: usize,
) -> Result<Retrieved> {
    let mut answers = target.search(&testset::texts(queries), depth(queries, k))?;
    let info = target.info();
    let mut arms: Vec<Arm> =
        info.arms.iter().map(|name| Arm { name: name.clone(), baseline: false }).collect();
    if let Some(scan) = scan {
        // BM25 as the target is not its own baseline.
        let skipped = usize::from(info.arms[0] == record::BM25);
        arms.extend(
            [record::BM25, record::RANDOM]
                .into_iter()
                .skip(skipped)
                .map(|name| Arm { name: name.to_owned(), baseline: true }),
        );
        for (answer, baselines) in answers.iter_mut().zip(scan.baselines(target)?) {
            answer.lists.extend(baselines.into_iter().skip(skipped));
        }
    }
    let echoes = BenchmarkTextFinder::of(&testset::texts(queries));
    let pools = queries
        .iter()
        .zip(answers)
        .map(|(query, answer)| Pool::new(query, answer, k, info.returns_set, &echoes))
        .collect();
    Ok(Retrieved { arms, pools, scan: None })
}

pub(super) fn conclude(target: &mut dyn Target, mut run: Run) -> Result<Outcome> {
    ensure!(
        run.is_sound(),
        "the system's arms changed during the run, so there is no score; run again"
    );
    let mut health = target.health(run.instrument.k)?;
    run.header.caveats.splice(0..0, std::mem::take(&mut health.notes));
    run.header.caveats.extend(caveats::on_sample(&run));
    Ok(Outcome { run, health, benchmark_texts: 0, never_written: Vec::new() })
}

/// Comes before the first search of the user's store.
pub(super) fn prepare_for_queries(target: &mut dyn Target, progress: &dyn Progress) -> Result<()> {
    target.require_usable_index()?;
    announce_remote_embeddings(target, "The queries, and only they,", progress);
    Ok(())
}

fn announce_remote_embeddings(target: &dyn Target, what: &str, progress: &dyn Progress) {
    if let Some(host) = target.info().remote_embeddings {
        progress.status(&format!(
            "{what} will go to the remote embedding provider at {host}, as any search does."
        ));
    }
}

pub(super) fn records(
    pools: &[Pool],
    queries: &[Query],
    cluster: Option<u32>,
    key: &Key,
) -> Result<Vec<QueryRecord>> {
    let records = pools.iter().zip(queries).map(|(pool, query)| pool.record(query, cluster, key));
    records.collect::<Option<_>>().context("a pair stayed unrated, so there is no score; run again")
}

#[cfg(test)]
#[path = "rater_tests.rs"]
mod tests;
