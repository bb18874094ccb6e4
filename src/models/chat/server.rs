//! The only way by which text from memories reaches a model's server. Off this machine, that takes
//! a [`Consent`] which owns the requests.

use std::sync::atomic::Ordering::SeqCst;
use std::sync::atomic::{AtomicBool, AtomicUsize};
use std::sync::{Arc, mpsc};
use std::time::Duration;

use anyhow::{Result, anyhow};
use serde_json::Value;
use url::Url;

use super::{Purpose, Settings, reply};
use crate::http;
use crate::http::{Failure, Reply, Secret, Verdict};
use crate::text::format;
use crate::ui::Progress;
use crate::ui::consent::{Consent, Proposal, Terminal};

const AT_ONCE: usize = 4;

/// A program that makes requests for us, with credentials that we never see.
pub trait Relay: Sync {
    /// Takes and gives what the chat completions API does.
    fn post(&self, body: &str, timeout: Duration) -> Result<Reply>;
}

pub enum Route {
    Direct(Option<Secret>),
    Relayed(Box<dyn Relay>),
}

pub struct Destination {
    pub url: Url,
    pub route: Route,
    /// Whether the server may pass requests on, and so is remote even at a loopback address.
    pub forwards: bool,
    /// What the user should check when a request fails, such as the flags that chose it.
    pub chosen_by: &'static str,
}

pub struct Server {
    to: Destination,
    client: http::Client,
    timeout: Duration,
    progress: Arc<dyn Progress>,
    /// Present if the server is off this machine, with whether the user agreed by a flag.
    remote: Option<(Terminal, bool)>,
}

/// Requests that have not been sent.
pub struct Batch {
    pub purpose: &'static Purpose,
    /// JSON objects, to which only the settings are added.
    pub payloads: Vec<Value>,
    pub settings: Settings,
    pub cost: String,
}

struct PendingRequests {
    batch: Batch,
    url: Url,
    is_relayed: bool,
}

impl Proposal for PendingRequests {
    const WORD: &'static str = "send";
    const DECLINED: &'static str = "nothing was sent";

    fn preview(&self) -> String {
        let Batch { purpose, payloads, settings, cost } = &self.batch;
        let first = match self.is_relayed {
            true => "The first request, which your agent's software puts in its provider's format.",
            false => "The exact body of the first request.",
        };
        format!(
            "\n{} are about to leave this machine.\n\
             Redaction removes common secrets. It does not remove names, or what a note says.\n\n\
             Endpoint:  {}\n\
             Requests:  {}, and one again if it fails\n\
             Cost:      {cost}\n\n\
             {first}\n\
             The others differ only in your texts. A setting may be dropped or changed if the\n\
             model needs that; the texts never are.\n\n{}\n",
            purpose.what_leaves,
            self.url,
            payloads.len(),
            settings.body(&payloads[0])
        )
    }
}

enum Cleared {
    Loopback(PendingRequests),
    Consented(Consent<PendingRequests>),
}

/// Sends the requests that were cleared, and no others.
pub struct Sender<'a> {
    server: &'a Server,
    cleared: Cleared,
    is_stopped: AtomicBool,
}

impl Server {
    /// A remote server is refused at once if there is no terminal, before any work is done.
    pub fn new(
        to: Destination,
        timeout: Duration,
        yes_send: bool,
        progress: &Arc<dyn Progress>,
    ) -> Result<Self> {
        let is_remote = to.forwards || !http::is_loopback(&to.url);
        let action = format!("sending text from your memory to {}", http::origin(&to.url));
        let terminal = is_remote.then(|| Terminal::require(&action)).transpose()?;
        Ok(Self {
            to,
            client: http::Client::new(timeout, progress.clone()),
            timeout,
            progress: progress.clone(),
            remote: terminal.map(|terminal| (terminal, yes_send)),
        })
    }

    pub fn is_remote(&self) -> bool {
        self.remote.is_some()
    }

    pub fn url(&self) -> &Url {
        &self.to.url
    }

    /// Says what is about to be sent and, for a remote server, asks. The batch must not be empty.
    pub fn clear(&self, batch: Batch) -> Result<Sender<'_>> {
        let is_relayed = matches!(self.to.route, Route::Relayed(_));
        let pending = PendingRequests { batch, url: self.to.url.clone(), is_relayed };
        let cleared = match &self.remote {
            Some((terminal, yes)) => Cleared::Consented(terminal.ask(pending, *yes)?),
            None => {
                self.progress.status(&format!(
                    "{}: {} to {} on this machine, {}.",
                    pending.batch.purpose.activity,
                    format::count(pending.batch.payloads.len(), "request"),
                    http::origin(&pending.url),
                    pending.batch.cost
                ));
                Cleared::Loopback(pending)
            }
        };
        Ok(Sender { server: self, cleared, is_stopped: AtomicBool::new(false) })
    }
}

impl Sender<'_> {
    fn batch(&self) -> &Batch {
        match &self.cleared {
            Cleared::Loopback(pending) => &pending.batch,
            Cleared::Consented(consent) => &consent.proposal().batch,
        }
    }

    pub fn payload(&self, index: usize) -> &Value {
        &self.batch().payloads[index]
    }

    /// Runs `work` for each request, a few at a time, and gives `keep` each result as it arrives.
    /// After an error no more are begun, but those under way are still kept: they are paid for.
    pub fn for_each<T: Send>(
        &self,
        work: impl Fn(usize) -> Result<T> + Sync,
        mut keep: impl FnMut(usize, T) -> Result<()>,
    ) -> Result<()> {
        let Batch { purpose, payloads, .. } = self.batch();
        let bar = self.server.progress.task(purpose.activity, payloads.len());
        let mut failure = None;
        // The first goes alone: it is the one previewed, and a wrong key then costs one request.
        for (requests, workers) in [(0..1, 1), (1..payloads.len(), AT_ONCE)] {
            let (next, end) = (AtomicUsize::new(requests.start), requests.end);
            let take = || Some(next.fetch_add(1, SeqCst)).filter(|&index| index < end);
            let (results, arrivals) = mpsc::channel();
            std::thread::scope(|scope| {
                for results in vec![results; workers] {
                    let (take, work, is_stopped) = (&take, &work, &self.is_stopped);
                    scope.spawn(move || {
                        while let Some(index) = take().filter(|_| !is_stopped.load(SeqCst)) {
                            let result = work(index);
                            // The error is sent before the others are stopped, so that it is the one reported.
                            let has_failed = result.is_err();
                            let _ = results.send((index, result));
                            is_stopped.fetch_or(has_failed, SeqCst);
                        }
                    });
                }
                for (index, result) in arrivals {
                    failure = failure.take().or(result.and_then(|value| keep(index, value)).err());
                    self.is_stopped.fetch_or(failure.is_some(), SeqCst);
                    bar.inc(1);
                }
            });
        }
        failure.map_or(Ok(()), |failure| Err(failure.context(purpose.failure)))
    }

    /// The last reply to a request, after any retries.
    pub fn post(&self, index: usize, settings: &Settings) -> Result<Reply> {
        let Server { to, client, timeout, .. } = self.server;
        let body = settings.body(self.payload(index));
        let classify = |reply: &Reply, _| {
            let is_hopeless = self.is_stopped.load(SeqCst) || reply::is_out_of_credit(reply);
            if is_hopeless { Verdict::Final } else { Verdict::by_status(reply) }
        };
        let reply = http::retry(client, &to.url, classify, || match &to.route {
            Route::Direct(key) => client.post_json(&to.url, key.as_ref(), body.as_bytes()),
            Route::Relayed(relay) => client.wait_for(&to.url, || relay.post(&body, *timeout)),
        });
        reply.map_err(|error| match error.is::<Failure>() {
            true => anyhow!("{error}; check that the server is running, and {}", to.chosen_by),
            false => error,
        })
    }

    pub fn rubbish(&self) -> anyhow::Error {
        let Destination { url, chosen_by, .. } = &self.server.to;
        anyhow!("{} does not answer as a chat server does; check {chosen_by}", http::origin(url))
    }

    pub fn cut_prompt(&self) -> anyhow::Error {
        anyhow!(
            "the model at {} read only a part of a prompt, so its context is too small. Raise it \
             at the server: for Ollama, set OLLAMA_CONTEXT_LENGTH to 16384 or more",
            http::origin(&self.server.to.url)
        )
    }

    /// The error for a reply that is no success.
    pub fn refusal(&self, reply: &Reply) -> anyhow::Error {
        const LATER: &str = "run again later to go on from here";
        let Destination { url, chosen_by, .. } = &self.server.to;
        let advice = match reply.status {
            _ if reply::is_out_of_credit(reply) => {
                "the account has no credit, or its quota is exhausted; add credit, then run again \
                 to go on from here"
                    .to_owned()
            }
            300..400 => format!("a redirect, which is not followed; check {chosen_by}"),
            401 | 403 => "the key is missing or was refused; check it".to_owned(),
            404 => format!("no such model or path; check {chosen_by}"),
            429 => format!("it keeps limiting the rate; {LATER}"),
            400..500 => format!("it does not accept the request; check {chosen_by}"),
            _ => format!("it keeps failing; {LATER}"),
        };
        anyhow!("{} answered HTTP {}: {advice}", http::origin(url), reply.status)
    }
}
