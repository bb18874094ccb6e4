//! The one policy for trying a request again. A caller only says what a reply means.

use std::sync::PoisonError;
use std::time::{Duration, Instant};

use anyhow::{Result, bail};
use url::Url;

use super::{Client, Failure, Reply, origin};
use crate::text::format;

const MOST_RATE_LIMITED: u32 = 8;
const MOST_PASSING: u32 = 3;
const MOST_RECONNECTS: u32 = 2;
const SHORTEST_WAIT: Duration = Duration::from_millis(200);
/// Hugging Face counts requests over five minutes.
const LONGEST_WAIT: Duration = Duration::from_secs(305);
const WORTH_SAYING: Duration = Duration::from_secs(2);

/// What a reply means. A wait that is given is the server's; without one, the waits double.
pub enum Verdict {
    /// A success, or a failure that another try would not mend.
    Final,
    RateLimited(Option<Duration>),
    /// A fault of the server's that may pass.
    Passing(Option<Duration>),
}

impl Verdict {
    /// What the status alone says.
    pub fn by_status(reply: &Reply) -> Self {
        match reply.status {
            429 => Self::RateLimited(reply.retry_after()),
            408 | 500 | 502.. => Self::Passing(reply.retry_after()),
            _ => Self::Final,
        }
    }
}

/// Repeats `attempt` until its reply is final or the tries run out, and returns the last reply,
/// successful or not. `classify` is also told how many replies came before this one.
///
/// A broken connection is tried again. A server that kept silent until the timeout is not.
pub fn retry(
    client: &Client,
    url: &Url,
    classify: impl Fn(&Reply, u32) -> Verdict,
    mut attempt: impl FnMut() -> Result<Reply>,
) -> Result<Reply> {
    let (mut limited, mut passing, mut reconnects) = (0, 0, 0);
    loop {
        let turn = hold_back(client, Duration::ZERO);
        std::thread::sleep(turn.saturating_duration_since(Instant::now()));
        let (tries, advised, why) = match attempt() {
            Ok(reply) => match classify(&reply, limited + passing) {
                Verdict::RateLimited(wait) if limited < MOST_RATE_LIMITED => {
                    (&mut limited, wait, "is limiting the rate")
                }
                Verdict::Passing(wait) if passing < MOST_PASSING => {
                    (&mut passing, wait, "is busy or failing")
                }
                _ => return Ok(reply),
            },
            Err(error) => match error.downcast_ref() {
                Some(Failure::Broken(_)) if reconnects < MOST_RECONNECTS => {
                    (&mut reconnects, None, "cannot be reached")
                }
                _ => return Err(error),
            },
        };
        let wait = advised.unwrap_or(backoff(*tries)).max(SHORTEST_WAIT);
        *tries += 1;
        if wait > LONGEST_WAIT {
            let minutes = format::count(wait.as_secs().div_ceil(60) as usize, "minute");
            bail!("{} {why}; try again in {minutes}", origin(url));
        } else if advised.is_some() || wait >= WORTH_SAYING {
            let message = format!("{} {why}; waiting {} s.", origin(url), wait.as_secs().max(1));
            client.progress.status(&message);
        }
        hold_back(client, wait);
    }
}

/// A wait holds back every thread that uses the client, not only the one that was told to wait.
fn hold_back(client: &Client, wait: Duration) -> Instant {
    let mut not_before = client.not_before.lock().unwrap_or_else(PoisonError::into_inner);
    *not_before = (*not_before).max(Instant::now() + wait);
    *not_before
}

/// Half a second, doubling with each attempt.
pub fn backoff(attempt: u32) -> Duration {
    Duration::from_millis(500 << attempt.min(6))
}

#[cfg(test)]
mod tests {
    use std::sync::Arc;

    use super::*;

    /// The outcome and the number of tries, against a server that always does the same.
    fn against(answer: impl Fn() -> Result<Reply>, wait: u64) -> (Result<u16>, u32) {
        let client = Client::new(Duration::ZERO, Arc::new(crate::ui::Silent));
        let wait = Some(Duration::from_secs(wait));
        let classify = |reply: &Reply, _| match Verdict::by_status(reply) {
            Verdict::RateLimited(_) => Verdict::RateLimited(wait),
            Verdict::Passing(_) => Verdict::Passing(wait),
            Verdict::Final => Verdict::Final,
        };
        let mut tries = 0;
        let reply = retry(&client, &Url::parse("http://localhost").unwrap(), classify, || {
            tries += 1;
            answer()
        });
        (reply.map(|reply| reply.status), tries)
    }

    #[test]
    fn each_kind_of_failure_has_its_own_number_of_tries() {
        for (status, expected) in [(200, 1), (404, 1), (503, 4), (429, 9)] {
            let (last, tries) = against(|| Ok(Reply::new(status, Vec::new())), 0);
            assert_eq!((last.unwrap(), tries), (status, expected));
        }
        assert_eq!(against(|| Err(Failure::Broken(String::new()).into()), 0).1, 3);
        assert_eq!(against(|| Err(Failure::Lasting(String::new()).into()), 0).1, 1);
    }

    #[test]
    fn a_long_wait_is_left_to_the_user() {
        let (outcome, tries) = against(|| Ok(Reply::new(429, Vec::new())), 3600);
        assert!(outcome.unwrap_err().to_string().ends_with("try again in 60 minutes"));
        assert_eq!(tries, 1);
    }
}
