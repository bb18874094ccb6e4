//! What a server answered, or why it did not.

use std::fmt;
use std::time::Duration;

use jiff::Timestamp;
use jiff::fmt::rfc2822;
use serde_json::Value;
use ureq::http::HeaderMap;

pub struct Reply {
    pub status: u16,
    pub(super) headers: HeaderMap,
    pub body: Vec<u8>,
}

impl Reply {
    /// One that another program received for us.
    pub fn new(status: u16, body: Vec<u8>) -> Self {
        Self { status, headers: HeaderMap::new(), body }
    }

    pub fn is_success(&self) -> bool {
        (200..300).contains(&self.status)
    }

    pub fn header(&self, name: &str) -> Option<&str> {
        self.headers.get(name)?.to_str().ok()
    }

    /// Where a redirect points.
    pub fn location(&self) -> Option<&str> {
        self.header("location").filter(|_| (300..400).contains(&self.status))
    }

    /// Null, if the body is not JSON or holds too many values.
    pub fn json(&self) -> Value {
        crate::foreign_json::parse(&self.body).unwrap_or_default()
    }

    /// The wait that `Retry-After` asks for, or else the `t` of a `RateLimit` that is used up.
    pub fn retry_after(&self) -> Option<Duration> {
        let stated = || {
            let value = self.header("retry-after")?.trim();
            let date = || rfc2822::parse(value).ok().map(|date| date.timestamp());
            let until = || Some(date()?.duration_since(Timestamp::now()).as_secs_f64());
            value.parse().ok().or_else(until)
        };
        let until_reset = || {
            let fields = |limit| str::split(limit, ';').map(str::trim);
            let mut limits = self.header("ratelimit")?.split(',');
            let used_up = limits.find(|&limit| fields(limit).any(|field| field == "r=0"))?;
            fields(used_up).find_map(|field| field.strip_prefix("t=")?.parse().ok())
        };
        Duration::try_from_secs_f64(stated().or_else(until_reset)?).ok()
    }
}

/// Why there is no reply.
#[derive(Debug)]
pub enum Failure {
    /// The connection could not be made, or broke off.
    Broken(String),
    /// Another try would end the same way, or take as long again.
    Lasting(String),
}

impl fmt::Display for Failure {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (Self::Broken(message) | Self::Lasting(message)) = self;
        f.write_str(message)
    }
}

impl std::error::Error for Failure {}
