//! The only way by which excerpts reach a server. Off this machine, that takes a [`Consent`] which owns the requests.

use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::SeqCst};
use std::sync::{Mutex, PoisonError, mpsc};
use std::thread;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, bail};
use serde_json::Value;
use url::Url;

use crate::http::{self, Client, Oversized, Reply, Secret};
use crate::text::format;
use crate::ui::Progress;
use crate::ui::consent::{Consent, Proposal, Terminal};

const AT_ONCE: usize = 4;
const MOST_RETRIES: u32 = 3;
const MOST_RATE_LIMITED: u32 = 8;
const LONGEST_WAIT: Duration = Duration::from_secs(300);
/// A server that keeps giving useless replies should not be paid for the rest.
const MOST_UNRATED: usize = 10;

pub struct Server {
    url: Url,
    key: Option<Secret>,
    /// Present if the server is off this machine, with whether the user agreed by a flag.
    remote: Option<(Terminal, bool)>,
}

struct PendingRequests {
    url: Url,
    bodies: Vec<String>,
    cost: String,
}

impl Proposal for PendingRequests {
    const WORD: &'static str = "send";
    const DECLINED: &'static str = "nothing was sent";

    fn preview(&self) -> String {
        format!(
            "\nYour queries and redacted excerpts of your memories are about to leave this machine.\n\
             Redaction removes common secrets. It does not remove names, or what a note says.\n\n\
             Endpoint:  {}\nRequests:  {}, and one again if it fails\nCost:      {}\n\n\
             The exact body of the first request. The others differ only in the query and the excerpt:\n\n{}\n",
            self.url,
            self.bodies.len(),
            self.cost,
            self.bodies[0]
        )
    }
}

enum Cleared {
    Loopback(PendingRequests),
    Consented(Consent<PendingRequests>),
}

impl Server {
    /// A remote server is refused at once if there is no terminal, before any work is done.
    pub fn new(url: Url, key: Option<Secret>, forwards: bool, yes_send: bool) -> Result<Self> {
        let is_remote = forwards || !http::is_loopback(&url);
        let terminal = is_remote
            .then(|| Terminal::require("sending excerpts to a remote judge"))
            .transpose()?;
        Ok(Self { url, key, remote: terminal.map(|terminal| (terminal, yes_send)) })
    }

    pub fn is_remote(&self) -> bool {
        self.remote.is_some()
    }

    pub fn url(&self) -> &Url {
        &self.url
    }

    /// Sends each body. `read` makes sense of a reply or gives `None`, and `keep` gets each result as it arrives.
    pub fn send<T: Send>(
        &self,
        bodies: Vec<String>,
        cost: String,
        progress: &dyn Progress,
        read: impl Fn(usize, &Value) -> Option<T> + Sync,
        mut keep: impl FnMut(usize, T) -> Result<()>,
    ) -> Result<()> {
        if bodies.is_empty() {
            return Ok(());
        }
        let pending = PendingRequests { url: self.url.clone(), bodies, cost };
        let cleared = match &self.remote {
            Some((terminal, yes)) => Cleared::Consented(terminal.ask(pending, *yes)?),
            None => Cleared::Loopback(pending),
        };
        let sender = Sender::new(&cleared, self.key.as_ref());
        let total = sender.pending.bodies.len();
        let progress = progress.task("Judging", total);
        let (mut unrated, mut failure) = (0, None);
        // The first goes alone: it is the one previewed, and a wrong key or model then costs one request.
        for (requests, workers) in [(0..1, 1), (1..total, AT_ONCE)] {
            let next = AtomicUsize::new(requests.start);
            let (results, arrivals) = mpsc::channel();
            thread::scope(|scope| {
                for results in vec![results; workers] {
                    let (sender, next, read, end) = (&sender, &next, &read, requests.end);
                    scope.spawn(move || {
                        let indices = std::iter::repeat_with(|| next.fetch_add(1, SeqCst));
                        for index in
                            indices.take_while(|&index| index < end && !sender.stopped.load(SeqCst))
                        {
                            let result = sender.deliver(index, |reply| read(index, reply));
                            sender.stopped.fetch_or(result.is_err(), SeqCst);
                            let _ = results.send((index, result));
                        }
                    });
                }
                for (index, result) in arrivals {
                    unrated += usize::from(matches!(result, Ok(None)));
                    let kept =
                        result.and_then(|value| value.map_or(Ok(()), |value| keep(index, value)));
                    failure = failure.take().or(kept.err());
                    sender.stopped.fetch_or(failure.is_some() || unrated >= MOST_UNRATED, SeqCst);
                    progress.inc(1);
                }
            });
        }
        let origin = http::origin(&self.url);
        match failure {
            Some(failure) => Err(failure).context("the judge failed, so there is no score"),
            None if unrated > 0 => bail!(
                "{} stayed unrated: {origin} refused or gave a malformed reply, so there is no score. Run again, or try another model",
                format::count(unrated, "request")
            ),
            None => Ok(()),
        }
    }
}

struct Sender<'a> {
    pending: &'a PendingRequests,
    key: Option<&'a Secret>,
    client: Client,
    stopped: AtomicBool,
    /// A rate limit holds back every worker, not only the one that met it.
    not_before: Mutex<Instant>,
}

impl<'a> Sender<'a> {
    fn new(cleared: &'a Cleared, key: Option<&'a Secret>) -> Self {
        let pending = match cleared {
            Cleared::Loopback(pending) => pending,
            Cleared::Consented(consent) => consent.proposal(),
        };
        let client = Client::new(Duration::from_secs(180));
        Self {
            pending,
            key,
            client,
            stopped: AtomicBool::new(false),
            not_before: Mutex::new(Instant::now()),
        }
    }

    fn pause(&self, wait: Duration) -> Instant {
        let mut not_before = self.not_before.lock().unwrap_or_else(PoisonError::into_inner);
        *not_before = (*not_before).max(Instant::now() + wait);
        *not_before
    }

    /// `None` if the reply is useless twice over. The body is the same on every try.
    fn deliver<T>(&self, index: usize, read: impl Fn(&Value) -> Option<T>) -> Result<Option<T>> {
        let (mut retries, mut limited, mut useless) = (0, 0, false);
        loop {
            thread::sleep(self.pause(Duration::ZERO).saturating_duration_since(Instant::now()));
            if self.stopped.load(SeqCst) {
                return Ok(None);
            }
            let wait = match self.client.post_json(
                &self.pending.url,
                self.key,
                self.pending.bodies[index].as_bytes(),
            ) {
                Ok(reply) if reply.is_success() => match read(&reply.json()) {
                    None if !std::mem::replace(&mut useless, true) => continue,
                    result => return Ok(result),
                },
                Ok(reply)
                    if reply.status == 429
                        && !is_out_of_quota(&reply)
                        && limited < MOST_RATE_LIMITED =>
                {
                    limited += 1;
                    reply.retry_after().unwrap_or(http::backoff(limited - 1))
                }
                Ok(reply) if reply.status >= 500 && retries < MOST_RETRIES => {
                    retries += 1;
                    reply.retry_after().unwrap_or(http::backoff(retries - 1))
                }
                Ok(reply) => {
                    bail!(
                        "{} answered HTTP {}: {}",
                        http::origin(&self.pending.url),
                        reply.status,
                        advice(&reply)
                    )
                }
                Err(error) if retries >= MOST_RETRIES - 1 || error.is::<Oversized>() => {
                    bail!("{error}; check that the server is running, and --judge-url")
                }
                Err(_) => {
                    retries += 1;
                    http::backoff(retries - 1)
                }
            };
            if wait > LONGEST_WAIT {
                bail!(
                    "{} asks to wait {} s; run again then",
                    http::origin(&self.pending.url),
                    wait.as_secs()
                );
            }
            self.pause(wait);
        }
    }
}

fn is_out_of_quota(reply: &Reply) -> bool {
    let error = &reply.json()["error"];
    [&error["type"], &error["code"]].iter().filter_map(|field| field.as_str()).any(|name| {
        [
            "insufficient_quota",
            "credit_balance_exhausted",
            "spend_limit_exceeded",
            "usage_limit_exceeded",
        ]
        .iter()
        .any(|end| name.ends_with(end))
    })
}

/// The body is never shown: servers repeat the request, and the key, in their errors.
fn advice(reply: &Reply) -> &'static str {
    match reply.status {
        _ if is_out_of_quota(reply) => {
            "the account's quota is exhausted; add credit, then run again to go on from here"
        }
        300..400 => "a redirect, which is not followed; give the final address as --judge-url",
        401 | 403 => "the key was refused; check it",
        404 => "no such model or path; check --judge-model and --judge-url",
        429 => "it keeps limiting the rate; run again later to go on from here",
        400..500 => {
            "it does not accept the request; check --judge-model, which must support structured output"
        }
        _ => "it keeps failing; run again later to go on from here",
    }
}
