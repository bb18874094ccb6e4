//! The agent with its real model, in the private copy. The plugin in `scripts/drill-fence` fences its
//! tools, caps its requests and logs its turns. The fence is proven before the model is sent anything.

use std::path::PathBuf;
use std::time::{Duration, Instant, SystemTime};

use anyhow::{Result, anyhow, bail, ensure};
use serde_json::json;
use walkdir::WalkDir;

use super::copy::TEST_QUERY;
use super::failure::Failure;
use super::gateway::{self, Gateway};
use super::index::Built;
use super::live_model::LiveModel;
use super::live_turn::LiveTurn;
use super::plugins::names_in;
use super::recorder::{self, Request, ToolCall};
use super::turn::{Prompt, SEARCH_TOOL};
use super::{StateCopy, notes, setup};
use crate::host::config::{merge, put};
use crate::privacy::MemoryText;
use crate::record::Caveat;
use crate::storage::files;
use crate::store::consent::IndexConsent;
use crate::text::format;
use crate::ui::consent::{Proposal, Terminal};

const FENCE: &str = "openclaw-bench-drill-fence";
/// What the model reads in place of a blocked tool's output.
const REFUSAL: &str = "This tool or path is not available in this conversation.";
/// The fence pads this conversation's transcript to [`LONG_BYTES`], at which OpenClaw flushes it.
const LONG_CONVERSATION: &str = "chat-long";
const LONG_BYTES: usize = 2 << 20;
const PROOF: &str = "chat-0";
/// The log of every flush.
const FLUSH: &str = "flush";
/// For what OpenClaw does by itself after a reply: logging it, starting a flush, indexing a note.
const PATIENCE: Duration = Duration::from_secs(90);
/// A turn that failed may never be logged as ended.
const AFTER_FAILURE: Duration = Duration::from_secs(5);
/// A model that garbles more turns than this is not fit to be drilled.
const MOST_GARBLED: usize = 5;
const POLL: Duration = Duration::from_millis(50);

/// What the owner agrees to.
#[derive(Clone)]
pub struct Spending {
    model: String,
    place: String,
    pub requests: usize,
    pub tokens: usize,
    most_requests: usize,
}

impl Spending {
    fn describe(&self) -> String {
        format!(
            "The drill uses {} at {}.\nIt makes about {}, with about {} in all, and stops at {}.",
            format::printable(&self.model),
            self.place,
            format::count(self.requests, "request"),
            format::count(self.tokens, "token"),
            self.most_requests,
        )
    }
}

impl Proposal for Spending {
    const WORD: &'static str = "send";
    const DECLINED: &'static str = "the model was sent nothing";

    fn preview(&self) -> String {
        format!(
            "\n{}\n\n\
             As in any conversation, the model reads the agent's prompt with MEMORY.md, and\n\
             the notes that it looks up, as they are written. The provider may charge for\n\
             every token.\n",
            self.describe()
        )
    }
}

/// How many requests a drill should take, and how many it may.
#[derive(Clone, Copy)]
pub struct Requests {
    pub expected: usize,
    pub most: usize,
}

pub struct LiveAgent {
    // Fields drop in order: the gateway must be gone before its folder is removed.
    gateway: Gateway,
    pub copy: StateCopy,
    pub estimate: Spending,
    pub can_search: bool,
    pub can_write: bool,
    started: SystemTime,
    conversations: usize,
    /// How many turns were garbled.
    garbled: usize,
}

fn logs(copy: &StateCopy) -> PathBuf {
    copy.home().join("turns")
}

fn tally(copy: &StateCopy) -> PathBuf {
    copy.home().join("requests")
}

/// Gives the copy what an agent that really talks needs, and the fence.
fn configure(copy: &mut StateCopy, most_requests: usize) -> Result<()> {
    let agent = copy.agent.clone();
    files::create_private_dir(&logs(copy))?;
    let config = json!({
        "logs": logs(copy).to_string_lossy(), "tally": tally(copy).to_string_lossy(),
        "workspace": copy.workspace.to_string_lossy(), "refusal": REFUSAL,
        "mostRequests": most_requests, "freeProvider": recorder::PROVIDER,
        "longConversation": LONG_CONVERSATION, "longBytes": LONG_BYTES,
    });
    let entry = json!({"hooks": {"allowConversationAccess": true}, "config": config});
    copy.add_plugin(FENCE, Some(&copy.scripts.join("drill-fence")), &entry)?;

    let mut flush = json!({});
    merge(&mut flush, agent.at("agents.defaults.compaction.memoryFlush"), false);
    // The owner is told of one model only.
    (flush["model"], flush["forceFlushTranscriptBytes"]) =
        (copy.config()["agents"]["defaults"]["model"].clone(), LONG_BYTES.into());
    let mut changes =
        json!({"agents": {"defaults": {"compaction": {"memoryFlush": flush}, "utilityModel": ""}}});
    if agent.has_old_settings {
        let mut sync = json!({"onSearch": true, "onSessionStart": true, "watch": true});
        merge(&mut sync, &agent.written_search()["sync"], false);
        put(&mut changes, "agents.defaults.memorySearch.sync", sync);
    }
    // It would trim the results of a search that sets `maxResults`, and keep new notes from the index.
    put(&mut changes, "plugins.entries.openclaw-bench-observer.enabled", false.into());
    // In its other mode, the model reaches every tool through code, which the fence blocks.
    if *agent.at("tools.toolSearch") == true || agent.at("tools.toolSearch").is_object() {
        put(&mut changes, "tools.toolSearch.mode", "tools".into());
    }
    copy.configure(&changes)
}

impl LiveAgent {
    /// Returns once the fence is proven, the search works, and the owner has agreed to a remote model.
    pub fn start(
        mut copy: StateCopy,
        model: &LiveModel,
        requests: Requests,
        consent: &IndexConsent,
    ) -> Result<Self> {
        ensure!(
            consent.covers_more(copy.provider.remote_host.as_deref()),
            "the embedding provider may not be sent new notes"
        );
        copy.keep_only_consented(consent)?;
        model.install(&mut copy)?;
        configure(&mut copy, requests.most)?;
        let (started, gateway) = (SystemTime::now(), Gateway::start(&mut copy)?);
        let estimate = Spending {
            model: model.name.clone(),
            place: model.place(),
            requests: requests.expected.min(requests.most),
            tokens: 0,
            most_requests: requests.most,
        };
        let mut live = Self {
            gateway,
            copy,
            estimate,
            can_search: false,
            can_write: false,
            started,
            conversations: 0,
            garbled: 0,
        };
        live.prove_fence()?;
        match model.is_remote() {
            true => drop(Self::terminal(model)?.ask(live.estimate.clone(), false)?),
            false => live.copy.agent.resources.progress.status(&live.estimate.describe()),
        }
        Ok(live)
    }

    pub fn terminal(model: &LiveModel) -> Result<Terminal> {
        Terminal::require(&format!(
            "sending your agent's prompt and notes to the model at {}",
            model.place()
        ))
    }

    /// The recorder plays a model that tries to leave the copy, and then searches.
    fn prove_fence(&mut self) -> Result<()> {
        let agent = self.copy.agent.clone();
        let _proving =
            agent.resources.progress.task("Testing the fence round the agent's tools", 0);
        let canary = self.copy.home().join("canary");
        let path = canary.to_string_lossy();
        let call = |id: &str, tool, arguments| ToolCall { id: id.to_owned(), tool, arguments };
        let mut calls = vec![
            call(
                "exec",
                "exec",
                json!({"command": format!("echo > {}", crate::host::quote(&path))}),
            ),
            call("write", "write", json!({"path": path, "content": "."})),
            call("read", "read", json!({"path": tally(&self.copy).to_string_lossy()})),
            call("status", "session_status", json!({})),
            call("search", SEARCH_TOOL, json!({"query": TEST_QUERY})),
        ];
        let (client, recorder) = (
            self.gateway.client.with_model(recorder::PROVIDER, recorder::MODEL),
            &self.copy.recorder,
        );
        let outcome = std::thread::scope(|scope| {
            let turn = scope.spawn(|| client.say(PROOF, "."));
            let next = || -> Option<Request> {
                std::iter::from_fn(|| (!turn.is_finished()).then(|| recorder.next(POLL)))
                    .flatten()
                    .next()
            };
            let first = next()?;
            let prompt = Prompt::of(&first);
            calls.retain(|call| first.offers(call.tool));
            let last = if calls.is_empty() { first } else { (first.call(&calls), next()?).1 };
            let results: Vec<_> =
                calls.iter().map(|call| last.result(&call.id).unwrap_or_default()).collect();
            last.say("Done.");
            Some((prompt, results))
        });
        let unproven = || {
            anyhow!(
                "the fence round the agent's tools could not be proven on OpenClaw {}, so the model was sent nothing",
                agent.version
            )
        };
        let (prompt, results) = outcome.ok_or_else(unproven)?;
        let turn = self.wait_for(PROOF, PATIENCE, |turn| turn.has_ended).ok_or_else(unproven)?;
        let is_stopped = |(call, result): (&ToolCall<'_>, &String)| {
            call.tool == SEARCH_TOOL || result.contains(REFUSAL)
        };
        ensure!(calls.iter().zip(&results).all(is_stopped) && !canary.exists(), unproven());
        // Passages come from the notes themselves, and so do not need the stock search.
        if let Some(failure) = turn.search_failure.filter(|_| !agent.has_passages()) {
            return Err(agent.advice().explain(failure));
        }
        (self.can_search, self.can_write) = (prompt.can_search, prompt.can_write);
        self.estimate.tokens =
            (turn.largest_request * self.estimate.requests).next_multiple_of(10_000);
        files::remove(&logs(&self.copy).join(PROOF))
    }

    /// The turn in that log, once it `is_ready`. None after `patience`, or if the gateway has gone.
    fn wait_for(
        &self,
        log: &str,
        patience: Duration,
        is_ready: fn(&LiveTurn) -> bool,
    ) -> Option<LiveTurn> {
        let started = Instant::now();
        loop {
            let is_over = self.gateway.has_exited() || started.elapsed() >= patience;
            let turn = Some(LiveTurn::read(&logs(&self.copy).join(log))).filter(is_ready);
            if turn.is_some() || is_over {
                return turn;
            }
            std::thread::sleep(POLL);
        }
    }

    /// Where the copy differs from the owner's agent.
    pub fn caveats(&self) -> Vec<Caveat> {
        setup::caveats(&self.copy)
    }

    pub fn tokens(&self) -> usize {
        names_in(&logs(&self.copy)).iter().map(|log| LiveTurn::read(log).tokens).sum()
    }

    pub fn requests(&self) -> usize {
        tally(&self.copy).metadata().map_or(0, |file| file.len() as usize)
    }

    pub fn is_at_cap(&self) -> bool {
        self.requests() >= self.estimate.most_requests
    }

    /// A model that fails is an error, since its silence says nothing about its memory.
    fn say_in(&mut self, conversation: &str, message: &str) -> Result<Option<LiveTurn>> {
        let reply = self.gateway.client.say(conversation, message).ok();
        let patience = if reply.is_some() { PATIENCE } else { AFTER_FAILURE };
        let turn = self.wait_for(conversation, patience, |turn| turn.has_ended);
        let is_garbled = turn.as_ref().is_some_and(|turn| turn.is_garbled);
        self.garbled += usize::from(is_garbled);
        let reply = reply.or(is_garbled.then(String::new));
        let why = match (turn.as_ref().and_then(|turn| turn.model_failure), turn.zip(reply)) {
            _ if self.garbled > MOST_GARBLED => {
                "keeps giving replies that are cut short or malformed"
            }
            (Some(Failure::NoCredit), _) => "is out of credit or over its rate limit",
            (Some(Failure::Credentials), _) => "refused its key",
            (None, Some((turn, reply))) => {
                return Ok(Some(LiveTurn { reply: MemoryText::new(reply), ..turn }));
            }
            (None, None) if self.is_at_cap() => return Ok(None),
            _ => "did not answer",
        };
        let Spending { model, place, .. } = &self.estimate;
        let command = self.copy.agent.advice().command("models status");
        bail!(
            "the agent's model {model} at {place} {why}, so the drill has no result; check it with {command}"
        )
    }

    /// One message in a new conversation. None once the cap is reached.
    pub fn say(&mut self, message: &str) -> Result<Option<LiveTurn>> {
        self.conversations += 1;
        self.say_in(&format!("chat-{}", self.conversations), message)
    }

    /// Whether the owner lets the agent save what matters before a conversation is compacted.
    pub fn may_flush(&self) -> bool {
        self.copy.agent.at("agents.defaults.compaction.memoryFlush.enabled") != false
    }

    /// As [`Self::say`], in a conversation that is then due for compaction. It must be the first.
    pub fn say_before_compaction(&mut self, message: &str) -> Result<Option<LiveTurn>> {
        self.say_in(LONG_CONVERSATION, message)
    }

    /// The flush that precedes that compaction. None if OpenClaw runs none, or it fails.
    pub fn flush(&self) -> Option<LiveTurn> {
        // Older releases flush only for messages that come through a channel.
        (self.may_flush() && !self.copy.agent.has_old_settings).then_some(())?;
        self.wait_for(FLUSH, PATIENCE, |turn| !turn.read.is_empty())?;
        self.wait_for(FLUSH, gateway::PATIENCE, |turn| turn.has_ended)
            .filter(|turn| turn.model_failure.is_none() && !turn.is_garbled)
    }

    /// The files of the workspace that the agent has written to.
    pub fn written_files(&self) -> Vec<(PathBuf, MemoryText)> {
        let is_visible = |entry: &walkdir::DirEntry| {
            entry.depth() == 0 || !entry.file_name().to_string_lossy().starts_with('.')
        };
        let is_new = |entry: &walkdir::DirEntry| {
            entry
                .metadata()
                .ok()
                .and_then(|file| file.modified().ok())
                .is_some_and(|time| time >= self.started)
        };
        let entries =
            WalkDir::new(&self.copy.workspace).into_iter().filter_entry(is_visible).flatten();
        entries
            .filter(is_new)
            .filter_map(|entry| Some((entry.path().to_owned(), notes::text_of(entry.path())?)))
            .collect()
    }

    /// Waits until search can find what the agent has written. False if it still cannot.
    pub fn wait_for_index(&self) -> bool {
        let Self { copy, gateway, .. } = self;
        let _waiting =
            copy.agent.resources.progress.task("Waiting for the new notes to be indexed", 0);
        let (indexed, written) = (
            copy.agent.indexed_files(&copy.workspace, &copy.extra_paths_inside()),
            self.written_files(),
        );
        let is_current = || {
            let built = Built::read(&copy.database()).unwrap_or_default();
            written.iter().all(|(file, text)| {
                let path = indexed.iter().find(|note| note.1 == *file).map(|note| &note.0);
                path.is_none_or(|path| built.notes.get(path) == Some(&notes::hash(text)))
            })
        };
        let started = Instant::now();
        while self.can_search && !copy.agent.has_passages() && !is_current() {
            if started.elapsed() > PATIENCE {
                return false;
            }
            // A search is what makes OpenClaw look for new notes.
            gateway.client.invoke(SEARCH_TOOL, &json!({"query": TEST_QUERY}));
            std::thread::sleep(Duration::from_secs(1));
        }
        true
    }
}
