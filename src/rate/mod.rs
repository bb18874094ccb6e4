//! The measuring itself: retrieve, pool, judge and record.

pub mod agreement;
pub mod audit;
pub mod dataset;
pub mod explain;
mod judging;
mod notes;
mod pool;
mod survey;

use std::rc::Rc;

use anyhow::{Context as _, Result, bail};
use jiff::Timestamp;

use crate::context::Context;
use crate::judge::Judge;
use crate::privacy::{Key, Pseudonym};
use crate::run::{self, Arm, Instrument, JudgeDetails, Kind, QueryRecord, Run};
use crate::target::{About, Diagnosis, Fill, Place, Target};
use crate::testset::{self, Query, TestSet, probes};
use crate::{exit, home, ui, words};
use pool::Pool;
use survey::Survey;

/// The purposes under which a memory's id and its excerpt are hashed.
const MEMORY: &str = "memory";
const EXCERPT: &str = "excerpt";

/// A target with the settings under which it is measured.
pub struct Bench {
    pub context: Rc<Context>,
    pub place: Place,
    pub target: Box<dyn Target>,
    pub k: usize,
    pub seed: u64,
    pub ablation: bool,
}

/// A run, with the evidence that findings need and the history does not keep.
pub struct Outcome {
    pub run: Run,
    pub diagnosis: Diagnosis,
    /// Memories that only repeat the queries, or hold a report.
    pub benchmark_texts: usize,
}

struct Retrieved {
    arms: Vec<Arm>,
    pools: Vec<Pool>,
    survey: Option<Survey>,
}

impl Bench {
    pub fn rate_queries(&mut self, testset: &TestSet, judge: &mut dyn Judge) -> Result<Outcome> {
        let queries = &testset.queries;
        let (mut retrieved, details) = self.retrieve_and_judge(queries, judge)?;
        retrieved.pools.iter_mut().for_each(|pool| pool.mark_near_duplicates(self.k));

        let key = self.context.home.key()?;
        let records = records(&retrieved.pools, queries, None, &key)?;
        let mut run = self.new_run(Kind::Queries, testset.id(&key), self.place.id(&key), retrieved.arms, records)?;
        if queries.iter().any(|query| query.answers.is_none()) {
            (run.instrument.judge, run.judge) = (judge.id(), details);
        }
        run.store.memories = retrieved.survey.as_ref().map(|survey| survey.memories);
        run.notes = notes::on_queries(&run, queries, judge, retrieved.survey.as_ref());
        self.conclude(run, retrieved.survey.map_or(0, |survey| survey.benchmark_texts))
    }

    fn retrieve_and_judge(&mut self, queries: &[Query], judge: &mut dyn Judge) -> Result<(Retrieved, JudgeDetails)> {
        prepare_for_queries(&mut *self.target)?;
        let survey = Survey::of(&mut *self.target, queries, self.k, self.seed)?;
        if let Some(absent) = survey.as_ref().map(|survey| &survey.absent_answers).filter(|absent| !absent.is_empty()) {
            let named: Vec<_> =
                absent.iter().take(10).map(|(name, query)| format!("`{name}` (query {query})")).collect();
            bail!(
                "the test set's `relevant` lists name {} not in the store: {}. Correct or remove them; `explain` shows ids",
                words::count(absent.len(), "memory"),
                named.join(", ")
            );
        }
        // A remote judge gets only what the system itself returned.
        let is_sent_away = judge.is_remote() && queries.iter().any(|query| query.answers.is_none());
        let mut retrieved = self.retrieve(queries, survey, !is_sent_away)?;
        let details = judging::rate_pools(&mut retrieved.pools, queries, judge, &self.context, self.seed)?;
        Ok((retrieved, details))
    }

    pub fn rate_probes(&mut self) -> Result<Outcome> {
        self.require_scratch_store("--probes")?;
        self.target.check()?;
        let mut haystack = 0;
        let is_listed = self.target.corpus(&mut |_| haystack += 1)?;
        if is_listed && haystack == 0 {
            bail!("the store is empty: it holds no memories to hide the probes among. Try --demo");
        }
        announce_remote_embeddings(&*self.target, "The fictional probes and their queries, and none of your notes,");
        let (queries, planted) = probes::load();
        ui::status(format!("Planting {} in a private copy of the store.", words::count(planted.len(), "memory")));
        self.target.fill(&Fill { keep: true, memories: &planted, options: None })?;
        let survey = Survey::of(&mut *self.target, &queries, self.k, self.seed)?;
        if survey.as_ref().is_some_and(|survey| !survey.absent_answers.is_empty()) {
            bail!(
                "the scratch store does not list every planted memory under its id, so the probes cannot be scored; check the system's `fill`"
            );
        }
        let retrieved = self.retrieve(&queries, survey, true)?;

        let key = self.context.home.key()?;
        let records = records(&retrieved.pools, &queries, None, &key)?;
        let mut run =
            self.new_run(Kind::Probes, probes::ID.to_owned(), self.place.id(&key), retrieved.arms, records)?;
        run.store.memories = is_listed.then_some(haystack);
        self.conclude(run, 0)
    }

    fn require_scratch_store(&self, flag: &str) -> Result<()> {
        if self.target.about().can_fill {
            return Ok(());
        }
        Err(exit::usage(format!(
            "{flag} needs a scratch store, which this {} cannot fill; give known answers in a test set's `relevant` lists instead",
            self.place.system
        )))
    }

    fn retrieve(&mut self, queries: &[Query], survey: Option<Survey>, with_baselines: bool) -> Result<Retrieved> {
        let mut answers = self.target.search(&testset::texts(queries), self.k)?;
        let about = self.target.about();
        let mut arms: Vec<Arm> = about.arms.iter().map(|name| Arm { name: name.clone(), baseline: false }).collect();
        if let Some(survey) = survey.as_ref().filter(|_| with_baselines) {
            // BM25 as the target is not its own baseline.
            let skipped = usize::from(about.arms[0] == run::BM25);
            arms.extend(
                [run::BM25, run::RANDOM]
                    .into_iter()
                    .skip(skipped)
                    .map(|name| Arm { name: name.to_owned(), baseline: true }),
            );
            for (answer, baselines) in answers.iter_mut().zip(survey.baselines(&mut *self.target)?) {
                answer.lists.extend(baselines.into_iter().skip(skipped));
            }
        }
        let pools = queries
            .iter()
            .zip(answers)
            .map(|(query, answer)| Pool::new(query, answer, self.k, about.returns_set))
            .collect();
        Ok(Retrieved { arms, pools, survey })
    }

    /// A run on known answers, until the caller names a judge.
    fn new_run(
        &self,
        kind: Kind,
        testset: String,
        store: Pseudonym,
        arms: Vec<Arm>,
        queries: Vec<QueryRecord>,
    ) -> Result<Run> {
        let About { engine, version, returns_set, .. } = self.target.about();
        let own = arms.iter().filter(|arm| !arm.baseline).count();
        let mut recipe = vec![format!("arms{own}")];
        recipe.extend(returns_set.then(|| "set".to_owned()));
        recipe.extend(arms[own..].iter().map(|arm| arm.name.clone()));
        Ok(Run {
            id: hex::encode(home::random_bytes::<4>()?),
            time: Timestamp::from_second(Timestamp::now().as_second())?,
            seed: self.seed,
            kind,
            instrument: Instrument {
                system: self.place.system.clone(),
                engine: engine.to_owned(),
                judge: run::KNOWN_ANSWERS.to_owned(),
                testset,
                k: self.k,
                pool: recipe.join("+"),
            },
            store: run::Store { id: store, demo: self.place.demo, version, memories: None },
            judge: JudgeDetails::default(),
            ablation: self.ablation,
            arms,
            returns_set,
            queries,
            skipped: Default::default(),
            notes: Vec::new(),
            findings: Vec::new(),
        })
    }

    fn conclude(&mut self, mut run: Run, benchmark_texts: usize) -> Result<Outcome> {
        let mut diagnosis = self.target.diagnose(self.k)?;
        run.notes.splice(0..0, std::mem::take(&mut diagnosis.notes));
        run.notes.extend(notes::on_sample(&run));
        Ok(Outcome { run, diagnosis, benchmark_texts })
    }
}

/// Comes before the first search of the user's store.
fn prepare_for_queries(target: &mut dyn Target) -> Result<()> {
    target.check()?;
    announce_remote_embeddings(target, "The queries, and only they,");
    Ok(())
}

fn announce_remote_embeddings(target: &dyn Target, what: &str) {
    if let Some(host) = target.about().remote_embeddings {
        ui::status(format!("{what} will go to the remote embedding provider at {host}, as any search does."));
    }
}

fn records(pools: &[Pool], queries: &[Query], cluster: Option<u32>, key: &Key) -> Result<Vec<QueryRecord>> {
    let records = pools.iter().zip(queries).map(|(pool, query)| pool.record(query, cluster, key));
    records.collect::<Option<_>>().context("a pair stayed unrated, so there is no score; run again")
}
