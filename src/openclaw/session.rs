//! OpenClaw for `check`, `explain` and `try`: real agent turns in the private copy. What is shown is what
//! the recorder receives, so tool policy, prompt limits and plugins count by construction.

use std::collections::HashMap;
use std::rc::Rc;

use anyhow::{Result, anyhow};
use serde_json::{Value, json};

use super::candidates::{self, Candidates};
use super::contents::{self, Contents};
use super::copy::TEST_QUERY;
use super::failure::Failure;
use super::hits::{self, EVERY_CANDIDATE, Hit};
use super::index::Built;
use super::notes::{self, PROMPT_FILES};
use super::turn::{Output, Prompt, Turn};
use super::{Agent, StateCopy, plugins, setup};
use crate::passages;
use crate::storage::home::Home;
use crate::store::consent::QuestionConsent;
use crate::store::{
    ArmSearch, ConversationReview, IndexHealth, Memory, NotIndexedReason, Note, SearchResults,
    Shown, SystemInfo, Target, Trace,
};

const SEARCHES_A_STEP: usize = 10;
/// Each request repeats the whole turn, so a long one grows slow.
const MOST_SEARCHES_A_TURN: usize = 600;
const ATTEMPTS: usize = 3;
/// After a failure, OpenClaw refuses every search of that process for a minute. A new turn need not wait.
const PAUSE: std::time::Duration = std::time::Duration::from_secs(2);

pub struct Session {
    // Fields drop in order: the agent must be gone before its folder is removed.
    turn: Option<Turn>,
    pub copy: StateCopy,
    contents: Contents,
    prompt: Prompt,
    /// False where the notes count only by what stands in the prompt.
    has_index: bool,
    /// The wide search for each query, which all the experiments on it share.
    wide: HashMap<String, Vec<Hit>>,
    mismatched_vectors: usize,
    /// The searches that our plugin should have answered, and did not.
    fallbacks: usize,
}

fn wide_arguments(query: &str) -> Value {
    json!({"query": query, "maxResults": EVERY_CANDIDATE, "minScore": 0})
}

fn whole_hits(output: &Output) -> Result<Vec<Hit>, Failure> {
    hits::of(output.whole.as_ref().ok_or(Failure::Unreachable)?)
}

impl Session {
    pub fn of(agent: &Agent) -> Result<Self> {
        StateCopy::of(agent).map_err(|error| agent.advice().on(error)).and_then(Self::start)
    }

    /// For an agent whose other memory, the plugin `id`, is measured apart. Its notes may then have no index.
    pub fn beside(agent: &Agent, id: &str) -> Result<Self> {
        let is_replaced = agent.config.memory_plugin() == Some(id);
        let mut session = if is_replaced || Built::read(&agent.database()).is_err() {
            let settings = [
                ("plugins.slots.memory".to_owned(), plugins::CORE),
                (format!("{}.provider", agent.search_key()), "none"),
            ];
            let copy = StateCopy::new(
                &agent.with_settings(&settings.map(|(key, value)| (key, value.into())).into()),
                None,
                &[],
            )?;
            copy.copy_notes()?;
            Self::start(copy)?
        } else {
            Self::of(agent)?
        };
        let mut notes = session.contents.notes.to_vec();
        let unsearched = notes
            .iter_mut()
            .filter(|note| is_replaced && note.gap != Some(NotIndexedReason::Instructions));
        unsearched.for_each(|note| note.gap = Some(NotIndexedReason::OtherMemory));
        (session.contents.notes, session.copy.agent) = (notes.into(), agent.clone());
        session.copy.plugins_off.retain(|own| own != id);
        Ok(session)
    }

    /// Starts the agent, and fails unless its search works. No private text is sent yet.
    pub fn start(copy: StateCopy) -> Result<Self> {
        let agent = copy.agent.clone();
        let start = || {
            let has_index = copy.database().exists();
            let (contents, turn) = (Contents::of(&copy)?, Turn::start(&copy)?);
            let prompt = turn.prompt.clone();
            let mut session = Self {
                turn: Some(turn),
                copy,
                contents,
                prompt,
                has_index,
                wide: HashMap::new(),
                mismatched_vectors: 0,
                fallbacks: 0,
            };
            session.read_prompt();
            if session.can_search() {
                let Self { turn, copy, contents, .. } = &mut session;
                let _testing = agent.resources.progress.task("Testing its search", 0);
                let first = copy.without_unsent(|| {
                    search(turn, copy, &[wide_arguments(TEST_QUERY)], whole_hits)
                })?;
                // Passages come from the notes themselves, and so do not need the stock search.
                if !agent.has_passages() {
                    contents.judge_test_search(copy, first.map(|mut all| all.remove(0)))?;
                }
            }
            Ok(session)
        };
        start().map_err(|error| agent.advice().on(error))
    }

    fn read_prompt(&mut self) {
        let agent = &self.copy.agent;
        // Codex leaves MEMORY.md to the tools.
        let files = &PROMPT_FILES[usize::from(agent.other_harness().as_deref() == Some("codex"))..];
        let has_passages = agent.has_passages();
        let mut notes = self.contents.notes.to_vec();
        for note in &mut notes {
            if files.contains(&note.memory.id.as_str()) {
                note.in_prompt =
                    Some(notes::in_prompt(note.memory.text.expose(), &self.prompt.text));
            }
            // Passages need no index. But a fact is its own query, which the stock search sends to the provider.
            let is_unindexed =
                note.gap.take_if(|gap| has_passages && *gap == NotIndexedReason::Stale).is_some();
            note.is_unsent = is_unindexed && self.copy.provider.remote_host.is_some();
        }
        setup::mark_withheld(agent, &self.prompt, &mut notes);
        self.contents.notes = notes.into();
    }

    fn shown(&self, output: &Output) -> Result<(Shown, bool), Failure> {
        let expand = |hits: Vec<Hit>| {
            hits.iter().map(|hit| self.contents.chunks.expand(hit)).collect::<Vec<_>>()
        };
        let parsed = passages::parse(&output.text).filter(|_| self.copy.agent.has_passages());
        let is_stock = parsed.is_none();
        let memories = match parsed {
            None => expand(hits::read_by_model(&output.text, output.whole.as_ref())?),
            Some(parsed) => {
                let passage = |passage: passages::ShownPassage| {
                    notes::memory_of(&Hit {
                        path: passage.path,
                        start_line: passage.first_line as u32,
                        end_line: passage.last_line as u32,
                        snippet: passage.text,
                        ..Hit::default()
                    })
                };
                let others = expand(hits::of(&json!({"results": parsed.other_hits}))?);
                parsed.passages.into_iter().map(passage).chain(others).collect()
            }
        };
        Ok((Shown { memories, characters: output.text.chars().count() }, is_stock))
    }

    /// Searches each query once more, with no threshold and for every candidate.
    fn search_wide(&mut self, queries: &[&str]) -> Result<()> {
        let mut new: Vec<_> =
            queries.iter().filter(|&&query| !self.wide.contains_key(query)).collect();
        new.sort_unstable();
        new.dedup();
        let arguments: Vec<_> = new.iter().map(|query| wide_arguments(query)).collect();
        let Self { turn, copy, contents, .. } = self;
        let read = |output: &Output| {
            let mut hits = whole_hits(output)?;
            contents.require_vector_scores(copy, &hits)?;
            // The chunk has the text. Only the start is needed, to tell the chunks of one long line apart.
            hits.iter_mut().for_each(Hit::keep_only_start);
            Ok(hits)
        };
        let found =
            search(turn, copy, &arguments, read).map_err(|error| copy.agent.advice().on(error))?;
        self.wide.extend(new.into_iter().map(|&query| query.to_owned()).zip(found));
        Ok(())
    }

    fn require_same_provider(&mut self) -> Result<()> {
        if self.can_experiment() {
            let Self { turn, copy, contents, .. } = self;
            let read = |output: &Output| contents.require_same_provider(copy, &whole_hits(output)?);
            search(turn, copy, &[wide_arguments(TEST_QUERY)], read)
                .map_err(|error| copy.agent.advice().on(error))?;
        }
        Ok(())
    }

    fn can_search(&self) -> bool {
        self.has_index && self.prompt.can_search
    }

    fn can_experiment(&self) -> bool {
        self.can_search() && !self.copy.agent.has_passages()
    }

    fn candidates(&self, query: &str) -> Candidates<'_> {
        Candidates { hits: &self.wide[query], contents: &self.contents, agent: &self.copy.agent }
    }
}

/// Makes a search with each of `arguments`. One that fails is tried again in a new turn.
fn search<T>(
    turn: &mut Option<Turn>,
    copy: &StateCopy,
    arguments: &[Value],
    read: impl Fn(&Output) -> Result<T, Failure>,
) -> Result<Vec<T>> {
    let bar = copy.agent.resources.progress.task("Searching", arguments.len());
    let mut found = Vec::new();
    // Our plugin gives up on a search after two seconds, which many at once would pass on a small machine.
    let (mut failures, mut step) = (0, if copy.agent.has_passages() { 2 } else { SEARCHES_A_STEP });
    while found.len() < arguments.len() {
        let mut own = match turn.take().filter(|turn| turn.searches < MOST_SEARCHES_A_TURN) {
            Some(turn) => turn,
            None => Turn::start(copy)?,
        };
        let some: Vec<_> = arguments[found.len()..].iter().take(step).collect();
        let outputs = own.search(copy, &some);
        let stopped = || anyhow!("the agent stopped in the private copy, so nothing was measured");
        match outputs
            .ok_or_else(stopped)
            .and_then(|all| Ok(all.iter().map(&read).collect::<Result<Vec<_>, _>>()?))
        {
            Ok(some) => {
                found.extend(some);
                (*turn, failures) = (Some(own), 0);
            }
            Err(error) => {
                let may_pass = matches!(error.downcast_ref(), None | Some(Failure::TooSlow));
                let may_pass_once =
                    matches!(error.downcast_ref(), Some(Failure::Unreachable | Failure::NoCredit));
                failures += 1;
                if !(may_pass && failures < ATTEMPTS || may_pass_once && failures < 2) {
                    return Err(error);
                }
                // Searches that run together share one time limit, and one rate limit.
                step = step.div_ceil(3);
                drop(own);
                std::thread::sleep(PAUSE);
            }
        }
        bar.set_position(found.len() as u64);
    }
    Ok(found)
}

impl Target for Session {
    fn info(&self) -> SystemInfo {
        let arms = candidates::arms(&self.contents, self.can_experiment());
        SystemInfo {
            returns_set: !self.can_experiment(),
            has_real_turns: true,
            ..self.contents.info(&self.copy, arms)
        }
    }

    fn require_usable_index(&mut self) -> Result<()> {
        self.can_experiment().then(|| self.contents.warn_if_stale(&self.copy));
        Ok(())
    }

    fn ask(&mut self, queries: &[&str], _: &QuestionConsent) -> Result<Vec<Shown>> {
        if !self.can_search() {
            return Ok(queries.iter().map(|_| Shown::default()).collect());
        }
        let arguments: Vec<_> = queries.iter().map(|query| json!({"query": query})).collect();
        let (mut turn, cache) = (self.turn.take(), Home::at(self.copy.passage_cache()));
        let workspace = self.copy.workspace.clone();
        let failures = || {
            passages::failures(&cache, &workspace)
                .iter()
                .map(|failure| failure.count)
                .sum::<usize>()
        };
        let mut ask = |arguments: &[Value]| {
            let shown = search(&mut turn, &self.copy, arguments, |output| self.shown(output));
            shown.map_err(|error| self.copy.agent.advice().on(error))
        };
        let (mut failed, mut shown) = (failures(), ask(&arguments)?);
        // A busy machine can make our plugin fall back on the stock result. That is no verdict on the passages.
        for _ in 1..ATTEMPTS {
            if std::mem::replace(&mut failed, failures()) < failed {
                for (own, arguments) in shown.iter_mut().zip(&arguments).filter(|own| own.0.1) {
                    *own = ask(std::slice::from_ref(arguments))?.remove(0);
                }
            }
        }
        (self.turn, self.fallbacks) = (turn, self.fallbacks + failures() - failed);
        self.require_same_provider()?;
        Ok(shown.into_iter().map(|own| own.0).collect())
    }

    fn search(&mut self, queries: &[&str], k: usize) -> Result<Vec<SearchResults>> {
        let lists = self.search_arm(queries, &ArmSearch { arm: 0, k, without: &[] })?;
        Ok(lists
            .into_iter()
            .map(|list| SearchResults { lists: vec![list], latency_ms: None })
            .collect())
    }

    fn search_arm(&mut self, queries: &[&str], search: &ArmSearch<'_>) -> Result<Vec<Vec<Memory>>> {
        if !self.can_experiment() {
            return Ok(vec![Vec::new(); queries.len()]);
        }
        self.search_wide(queries)?;
        Ok(queries.iter().map(|query| self.candidates(query).list(search)).collect())
    }

    fn corpus(&mut self, visit: &mut dyn FnMut(&Memory)) -> Result<bool> {
        if self.copy.agent.has_passages() {
            let searched = self.contents.notes.iter().filter(|note| note.gap.is_none());
            searched.for_each(|note| visit(&note.memory));
        } else {
            self.contents.chunks.all.iter().for_each(visit);
        }
        Ok(true)
    }

    fn notes(&mut self) -> Result<Option<Rc<[Note]>>> {
        Ok(Some(self.contents.notes.clone()))
    }

    fn trace(&mut self, query: &str, ids: &[String]) -> Result<Option<Trace>> {
        if !self.can_experiment() {
            return Ok(Some(Trace::default()));
        }
        self.search_wide(&[query])?;
        Ok(Some(self.candidates(query).trace(query, ids, self.copy.provider.embeds())))
    }

    fn mismatched_vectors(&mut self, ids: &[&str]) -> Result<Vec<String>> {
        if !self.can_experiment() {
            return Ok(Vec::new());
        }
        let Self { turn, copy, contents, .. } = self;
        let search_wide = |texts: &[&str]| {
            search(
                turn,
                copy,
                &texts.iter().map(|text| wide_arguments(text)).collect::<Vec<_>>(),
                whole_hits,
            )
        };
        let mismatched = contents.mismatched_vectors(copy, ids, search_wide);
        let mismatched = mismatched.map_err(|error| copy.agent.advice().on(error))?;
        self.mismatched_vectors += mismatched.len();
        Ok(mismatched)
    }

    fn residue(&mut self, texts: &[&str]) -> Result<Vec<bool>> {
        contents::residue(&self.copy.agent, texts)
    }

    fn health(&mut self, _: usize) -> Result<IndexHealth> {
        // The experiments on misses needed the provider too.
        if !self.wide.is_empty() {
            self.require_same_provider()?;
        }
        let mut health = self.contents.health(&self.copy, self.mismatched_vectors);
        if self.copy.agent.has_passages() {
            (health.stale, health.unindexed) = (false, 0);
            health.notes.clear();
            health.faults.retain(|fault| fault.code != "keyword-tokenizer");
        }
        let setup =
            setup::faults(&self.copy.agent, &self.prompt, &self.contents.notes, self.fallbacks);
        health.faults.splice(..0, setup);
        health.notes.extend(setup::caveats(&self.copy));
        Ok(health)
    }

    fn conversations(&self) -> Option<ConversationReview> {
        Some(self.copy.agent.conversations())
    }

    fn remedy(&self, code: &str) -> Option<String> {
        self.copy.agent.advice().remedy(code)
    }
}
