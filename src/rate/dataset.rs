//! Runs a data set, each history in a scratch store of its own. A run that was cut short goes on where it stopped.

use std::collections::{BTreeMap, HashSet};
use std::path::Path;

use anyhow::{Result, bail};
use serde_json::json;
use sha2::{Digest, Sha256};

use super::survey::Survey;
use super::{Bench, Outcome, records};
use crate::consent::{Proposal, Terminal};
use crate::run::{Arm, Kind, QueryRecord};
use crate::target::Fill;
use crate::testset::dataset::{self, History, Unit};
use crate::{ui, words};

const PROGRESS: &str = "dataset-progress";

type Finished = (Vec<Arm>, Vec<QueryRecord>);

/// What a first, quick pass over the data set learns.
#[derive(Default)]
struct Contents {
    /// The memories and questions of each history that has a question.
    sizes: Vec<(usize, usize)>,
    skipped: BTreeMap<String, usize>,
    digest: Sha256,
}

impl Contents {
    fn add(&mut self, history: &History) {
        history.skipped.iter().for_each(|&reason| *self.skipped.entry(reason.to_owned()).or_default() += 1);
        if history.queries.is_empty() {
            return;
        }
        self.sizes.push((history.memories.len(), history.queries.len()));
        for memory in &history.memories {
            self.digest.update(memory.text.expose());
            self.digest.update(json!(memory.native).to_string());
        }
        let questions: Vec<_> = history.queries.iter().map(|query| (&query.text, &query.answers)).collect();
        self.digest.update(json!([questions, history.options]).to_string());
    }
}

struct RemoteEmbedding {
    host: String,
    memories: usize,
    questions: usize,
}

impl Proposal for RemoteEmbedding {
    const WORD: &'static str = "send";
    const DECLINED: &'static str = "nothing was sent";

    fn preview(&self) -> String {
        format!("\n{}.\nThe provider may charge for them. None of your own notes is sent.\n", self.describe())
    }
}

impl RemoteEmbedding {
    fn describe(&self) -> String {
        let (texts, questions) = (words::count(self.memories, "text"), words::count(self.questions, "question"));
        format!(
            "{texts} and {questions} of the data set will go to the remote embedding provider at {}",
            words::printable(&self.host)
        )
    }
}

pub struct Source<'a> {
    pub path: &'a Path,
    pub unit: Option<Unit>,
    pub most_questions: Option<usize>,
}

impl Source<'_> {
    fn read(&self, visit: &mut dyn FnMut(History) -> Result<()>) -> Result<String> {
        let mut left = self.most_questions.unwrap_or(usize::MAX);
        dataset::read(self.path, self.unit, &mut |mut history| {
            if left == 0 {
                return Ok(());
            }
            history.queries.truncate(left);
            left -= history.queries.len();
            visit(history)
        })
    }
}

pub fn rate_dataset(bench: &mut Bench, source: &Source<'_>, restart: bool) -> Result<Outcome> {
    let path = source.path;
    bench.require_scratch_store("--dataset")?;
    let mut contents = Contents::default();
    let name = source.read(&mut |history| {
        contents.add(&history);
        Ok(())
    })?;
    let Contents { sizes, skipped, digest } = contents;
    if sizes.is_empty() {
        bail!(
            "no question in {} can be scored (skipped: {}); try another file or --unit",
            path.display(),
            json!(skipped)
        );
    }
    let (context, about) = (bench.context.clone(), bench.target.about());
    let key = context.home.key()?;
    let testset = format!("{name}-{}", &key.pseudonym("testset", &[&hex::encode(digest.finalize())]).as_str()[..12]);

    let setup = json!([
        testset,
        bench.place.system,
        bench.place.location,
        about.engine,
        about.version,
        about.arms,
        bench.k,
        bench.seed
    ]);
    let steps: Vec<String> = (0..sizes.len()).map(|number| format!("{setup}{number}")).collect();
    let saved = steps.iter().map(|step| if restart { Ok(None) } else { context.cache.get(PROGRESS, &[step]) });
    let mut finished: Vec<Option<Finished>> = saved.collect::<Result<_>>()?;
    let to_do = || sizes.iter().zip(&finished).filter(|(_, done)| done.is_none()).map(|(size, _)| *size);
    let (memories, questions) = to_do().fold((0, 0), |sum, size| (sum.0 + size.0, sum.1 + size.1));
    if to_do().count() < sizes.len() {
        ui::status(format!(
            "Resuming: {} of {} histories are done. --restart starts afresh.",
            sizes.len() - to_do().count(),
            sizes.len()
        ));
    }
    if let Some(host) = about.remote_embeddings {
        let proposal = RemoteEmbedding { host, memories, questions };
        Terminal::require(&format!("{}. That", proposal.describe()))?.ask(proposal, false)?;
    }
    ui::status(format!(
        "Asking {} of {name}, over {}.",
        words::count(questions, "question"),
        words::count(memories, "memory")
    ));

    let progress = ui::progress("Questions", questions);
    let mut numbers = 0..sizes.len();
    source.read(&mut |history| {
        let number = if history.queries.is_empty() { None } else { numbers.next() };
        let Some(number) = number.filter(|&number| finished[number].is_none()) else { return Ok(()) };
        bench.target.fill(&Fill { keep: false, memories: &history.memories, options: history.options.as_ref() })?;
        let survey = Survey::of(&mut *bench.target, &history.queries, bench.k, bench.seed)?;
        let retrieved = bench.retrieve(&history.queries, survey, true)?;
        let done = (retrieved.arms, records(&retrieved.pools, &history.queries, Some(number as u32), &key)?);
        context.cache.put_later(PROGRESS, &[&steps[number]], &done)?;
        finished[number] = Some(done);
        progress.inc(history.queries.len() as u64);
        context.cache.save()
    })?;
    drop(progress);

    let Some(finished) = finished.into_iter().collect::<Option<Vec<_>>>() else {
        bail!("{} changed during the run; run again", path.display())
    };
    let arms = finished[0].0.clone();
    let mut queries: Vec<QueryRecord> = finished.into_iter().flat_map(|done| done.1).collect();
    make_ids_unique(&mut queries);
    // The data set is the store here, so the run never enters the report or the trend of the user's own.
    let store = key.pseudonym("dataset", &[&testset]);
    let mut run = bench.new_run(Kind::Dataset, testset, store, arms, queries)?;
    (run.skipped, run.store.memories, run.store.demo) = (skipped, Some(sizes.iter().map(|size| size.0).sum()), false);
    context.cache.remove(PROGRESS, &steps)?;
    bench.conclude(run, 0)
}

fn make_ids_unique(queries: &mut [QueryRecord]) {
    let mut seen = HashSet::new();
    for (position, query) in queries.iter_mut().enumerate() {
        while !seen.insert(query.id.clone()) {
            query.id = format!("{}.{position}", query.id);
        }
    }
}
