//! Runs a data set, each history in a scratch store of its own. A run that was cut short goes on
//! where it stopped.

use std::collections::{BTreeMap, HashSet};
use std::path::Path;

use anyhow::{Result, bail};
use serde_json::json;
use sha2::{Digest, Sha256};

use super::rater::{Outcome, Rater, conclude, records};
use crate::answers::Case;
use crate::answers::reader::Reader;
use crate::questions::dataset;
use crate::questions::dataset::{Scenario, Unit};
use crate::rate::record::{Fixture, Kind, QueryRecord};
use crate::record::{Arm, Caveat};
use crate::store::{ArmSearch, ScratchSpec};
use crate::ui::consent::{Consent, Proposal};
use crate::{answers, questions as testset, systems};

use crate::text::format;

const PROGRESS: &str = "dataset-progress";

type Finished = (Vec<Arm>, Vec<QueryRecord>, Vec<Fixture>);

/// What a first, quick pass over the data set learns.
#[derive(Default)]
struct Contents {
    /// The memories and questions of each history that has a question.
    sizes: Vec<(usize, usize)>,
    skipped: BTreeMap<String, usize>,
    caveats: BTreeMap<&'static str, String>,
    digest: Sha256,
}

impl Contents {
    fn add(&mut self, scenario: &Scenario) {
        scenario
            .skipped
            .iter()
            .for_each(|&reason| *self.skipped.entry(reason.to_owned()).or_default() += 1);
        if scenario.queries.is_empty() {
            return;
        }
        self.caveats.extend(scenario.caveats.iter().cloned());
        self.sizes.push((scenario.memories.len(), scenario.queries.len()));
        for memory in &scenario.memories {
            self.digest.update(memory.text.expose());
            self.digest.update(json!(memory.native).to_string());
        }
        let questions: Vec<_> =
            scenario.queries.iter().map(|query| (query.text.expose(), &query.answers)).collect();
        self.digest.update(json!([questions, scenario.options]).to_string());
    }
}

pub struct RemoteEmbedding {
    host: String,
    memories: usize,
    questions: usize,
}

impl Proposal for RemoteEmbedding {
    const WORD: &'static str = "send";
    const DECLINED: &'static str = "nothing was sent";

    fn preview(&self) -> String {
        format!(
            "\n{}.\nThe provider may charge for them. None of your own notes is sent.\n",
            self.describe()
        )
    }
}

impl RemoteEmbedding {
    pub fn describe(&self) -> String {
        let (texts, questions) =
            (format::count(self.memories, "text"), format::count(self.questions, "question"));
        format!(
            "{texts} and {questions} of the data set will go to the remote embedding provider at \
             {}",
            format::printable(&self.host)
        )
    }
}

pub struct Source<'a> {
    pub path: &'a Path,
    pub unit: Option<Unit>,
    pub most_questions: Option<usize>,
    /// Who answers the questions too.
    pub reader: Option<&'a Reader>,
}

impl Source<'_> {
    fn read(&self, visit: &mut dyn FnMut(Scenario) -> Result<()>) -> Result<String> {
        let mut left = self.most_questions.unwrap_or(usize::MAX);
        dataset::read(self.path, self.unit, &systems::dataset_formats(), &mut |mut scenario| {
            if left == 0 {
                return Ok(());
            }
            let all = scenario.queries.len();
            scenario.queries.truncate(left);
            // The questions that have no answer are cut in the same proportion.
            let share = (scenario.unanswerable.len() * scenario.queries.len()).checked_div(all);
            scenario.unanswerable.truncate(if self.reader.is_some() {
                share.unwrap_or(usize::MAX)
            } else {
                0
            });
            left -= scenario.queries.len();
            visit(scenario)
        })
    }
}

pub fn rate_dataset(
    bench: &mut Rater,
    source: &Source<'_>,
    restart: bool,
    ask: impl FnOnce(RemoteEmbedding) -> Result<Consent<RemoteEmbedding>>,
) -> Result<Outcome> {
    let path = source.path;
    bench.require_scratch_store("--dataset")?;
    let mut contents = Contents::default();
    let name = source.read(&mut |scenario| {
        contents.add(&scenario);
        source.reader.map_or(Ok(()), |reader| answers::require_scoring(&scenario.queries, reader))
    })?;
    let Contents { sizes, skipped, caveats, digest } = contents;
    if sizes.is_empty() {
        bail!(
            "no question in {} can be scored (skipped: {}); try another file or --unit",
            path.display(),
            json!(skipped)
        );
    }
    let (resources, info) = (bench.resources.clone(), bench.target.info());
    let key = resources.home.key()?;
    let testset = format!(
        "{name}-{}",
        &key.pseudonym("testset", &[&hex::encode(digest.finalize())]).as_str()[..12]
    );

    let setup = json!([
        testset,
        bench.place.system,
        bench.place.location,
        info.engine,
        info.version,
        info.arms,
        info.settings,
        info.identity,
        info.returns_set,
        bench.k,
        bench.seed
    ]);
    let steps: Vec<String> = (0..sizes.len()).map(|number| format!("{setup}{number}")).collect();
    // What was shown is not kept, so with a reader the searches start afresh. Its replies are cached.
    let restart = restart || source.reader.is_some();
    let saved = steps
        .iter()
        .map(|step| if restart { Ok(None) } else { resources.cache.get(PROGRESS, &[step]) });
    let mut finished: Vec<Option<Finished>> = saved.collect::<Result<_>>()?;
    let to_do =
        || sizes.iter().zip(&finished).filter(|(_, done)| done.is_none()).map(|(size, _)| *size);
    let (memories, questions) = to_do().fold((0, 0), |sum, size| (sum.0 + size.0, sum.1 + size.1));
    if to_do().count() < sizes.len() {
        resources.progress.status(&format!(
            "Resuming: {} of {} histories are done. --restart starts afresh.",
            sizes.len() - to_do().count(),
            sizes.len()
        ));
    }
    if let Some(host) = info.remote_embeddings {
        ask(RemoteEmbedding { host, memories, questions })?;
    }
    resources.progress.status(&format!(
        "Asking {} of {name}, over {}.",
        format::count(questions, "question"),
        format::count(memories, "memory")
    ));

    let progress = resources.progress.task("Questions", questions);
    let (mut numbers, mut last_fork, mut cases) = (0..sizes.len(), None, Vec::new());
    source.read(&mut |scenario| {
        let number = if scenario.queries.is_empty() { None } else { numbers.next() };
        let number = number.filter(|&number| finished[number].is_none());
        if number.is_none() && scenario.unanswerable.is_empty() {
            return Ok(());
        }
        let changes = ScratchSpec {
            memories: &scenario.memories,
            options: scenario.options.as_ref(),
            ..ScratchSpec::default()
        };
        let fork = last_fork.insert(bench.target.fork(&changes)?);
        if source.reader.is_some() {
            let queries = [&scenario.queries[..], &scenario.unanswerable].concat();
            let lists = fork.search_arm(
                &testset::texts(&queries),
                &ArmSearch { arm: 0, k: bench.k, without: &[] },
            )?;
            let most = if info.returns_set { usize::MAX } else { bench.k };
            cases.extend(queries.iter().zip(lists).filter_map(|(query, list)| {
                Case::of_data_set(&scenario, query, &list[..list.len().min(most)])
            }));
        }
        let Some(number) = number else { return Ok(()) };
        let retrieved =
            bench.retrieve_planted(&mut **fork, &scenario.queries, &scenario.memories)?;
        let done = (
            retrieved.arms,
            records(&retrieved.pools, &scenario.queries, Some(number as u32), &key)?,
            super::fixtures::verdicts(&mut **fork, &scenario, bench.k)?,
        );
        resources.cache.put_later(PROGRESS, &[&steps[number]], &done)?;
        finished[number] = Some(done);
        progress.inc(scenario.queries.len() as u64);
        resources.cache.save()
    })?;
    drop(progress);

    let Some(finished) = finished.into_iter().collect::<Option<Vec<_>>>() else {
        bail!("{} changed during the run; run again", path.display())
    };
    let arms = finished[0].0.clone();
    if finished.iter().any(|done| done.0 != arms) {
        bail!(
            "the system's arms changed during the run, so there is no score; run again with \
             --restart"
        );
    }
    let fixtures = finished.iter().flat_map(|done| done.2.clone()).collect();
    let mut queries: Vec<QueryRecord> = finished.into_iter().flat_map(|done| done.1).collect();
    make_ids_unique(&mut queries);
    // The data set is the store here, so the run never enters the report or the trend of the user's
    // own.
    let store = key.pseudonym("dataset", &[&testset]);
    let mut run = bench.new_run(Kind::Dataset, testset, &key, arms, queries)?;
    run.header.store.id = store;
    run.fixtures = fixtures;
    if let Some(reader) = source.reader {
        run.header.answers = answers::measure(&[cases], reader, &key)?.pop();
    }
    (run.skipped, run.header.store.memories, run.header.store.demo) =
        (skipped, Some(sizes.iter().map(|size| size.0).sum()), false);
    run.header
        .caveats
        .extend(caveats.into_iter().map(|(code, message)| Caveat::new(code, message)));
    let mut histories: Vec<usize> = sizes.iter().flat_map(|size| vec![size.0; size.1]).collect();
    histories.sort_unstable();
    run.header.caveats.extend(super::caveats::on_depth(
        bench.k,
        histories[histories.len() / 2],
        "a typical history",
    ));
    resources.cache.remove(PROGRESS, &steps)?;
    conclude(&mut **last_fork.as_mut().unwrap_or(&mut bench.target), run)
}

fn make_ids_unique(queries: &mut [QueryRecord]) {
    let mut seen = HashSet::new();
    for (position, query) in queries.iter_mut().enumerate() {
        while !seen.insert(query.id.clone()) {
            query.id = format!("{}.{position}", query.id);
        }
    }
}
