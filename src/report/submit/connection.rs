//! Requests to a forge. The token follows a redirect only within the same origin.

use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result, bail};
use jiff::Timestamp;
use url::Url;

use crate::http::{Client, Reply, Verdict};
use crate::{http, ui};

const MOST_REDIRECTS: usize = 5;

pub struct Connection(Client);

impl Connection {
    pub fn new() -> Self {
        Self(Client::new(Duration::from_secs(120), Arc::new(ui::OnStderr::new(false))))
    }

    /// Follows redirects within the forge, and waits out rate limits.
    pub fn exchange(
        &self,
        mut url: Url,
        headers: &[(&str, String)],
        body: Option<&[u8]>,
    ) -> Result<Reply> {
        for _ in 0..=MOST_REDIRECTS {
            let send = || self.0.send(&url, headers, body);
            let reply = http::retry(&self.0, &url, classify, send)?;
            if let Some(location) = reply.location() {
                let next = url.join(location).ok().filter(|next| next.origin() == url.origin());
                url = next.context(
                    "the forge redirects to another host, where the token is not sent; check \
                     --api-url",
                )?;
            } else if !matches!(classify(&reply, 0), Verdict::Final) {
                bail!("the forge's rate limit does not lift; try again later");
            } else if reply.status == 401 {
                bail!(
                    "the forge refused the token (HTTP 401); run `gh auth login`, or set GH_TOKEN \
                     to a valid classic token"
                );
            } else {
                return Ok(reply);
            }
        }
        bail!("the forge keeps redirecting; check --api-url")
    }
}

/// Only a rate limit is waited out: a request that failed otherwise may have taken effect.
fn classify(reply: &Reply, attempt: u32) -> Verdict {
    if ![403, 429].contains(&reply.status) {
        return Verdict::Final;
    }
    let until_reset = || {
        let reset: i64 = reply
            .header("x-ratelimit-reset")
            .filter(|_| reply.header("x-ratelimit-remaining") == Some("0"))?
            .parse()
            .ok()?;
        Some(Duration::from_secs(
            reset.saturating_sub(Timestamp::now().as_second()).max(0) as u64 + 1,
        ))
    };
    let is_limit = reply.status == 429
        || String::from_utf8_lossy(&reply.body).to_lowercase().contains("rate limit");
    reply
        .retry_after()
        .or_else(until_reset)
        .or(is_limit.then(|| Duration::from_secs(60 << attempt)))
        .map_or(Verdict::Final, |wait| Verdict::RateLimited(Some(wait)))
}
