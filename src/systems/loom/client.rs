//! Loom's HTTP API: its rate limits and its rules for trying again.

use std::thread::sleep;
use std::time::{Duration, Instant};

use anyhow::{Result, bail};
use serde_json::Value;
use url::Url;

use crate::http;
use crate::http::{Client, Reply, Secret, Verdict};
use crate::resources::Resources;

/// The memory bucket of a namespace, less a tenth for the agent that shares it.
const BURST: f64 = 90.0;
const PER_SECOND: f64 = 15.0;

pub struct Api {
    base: Url,
    key: Option<Secret>,
    client: Client,
    bucket: Bucket,
    /// Of the last request alone, without any waiting.
    pub last_duration: Duration,
}

struct Bucket {
    tokens: f64,
    refilled: Instant,
    /// A benchmark token has a bucket of half the size.
    cost: f64,
}

impl Bucket {
    fn wait_for_turn(&mut self) {
        let refill = self.refilled.elapsed().as_secs_f64() * PER_SECOND;
        self.tokens = (self.tokens + refill).min(BURST) - self.cost;
        self.refilled = Instant::now();
        sleep(Duration::from_secs_f64((-self.tokens / PER_SECOND).max(0.0)));
    }

    /// The header reads `<class>;source=<where the class came from>`.
    fn learn_from(&mut self, reply: &Reply) {
        let class = reply.header("x-loom-traffic-class").and_then(|text| text.split(';').next());
        if class.map(str::trim) == Some("bench") {
            self.cost = 2.0;
        }
    }
}

impl Api {
    pub fn new(base: Url, key: Option<Secret>, resources: &Resources) -> Self {
        let client = Client::new(Duration::from_secs(120), resources.progress.clone());
        let bucket = Bucket { tokens: BURST, refilled: Instant::now(), cost: 1.0 };
        Self { base, key, client, bucket, last_duration: Duration::ZERO }
    }

    pub fn base(&self) -> &Url {
        &self.base
    }

    pub fn health(&self) -> Result<Value> {
        let reply = self.client.send(&http::extend(&self.base, "v1/health"), &[], None)?;
        match (reply.status, reply.json()) {
            (200, health @ Value::Object(_)) => Ok(health),
            (503, _) => bail!(
                "Loom at {} reports that it is not healthy; try again when /v1/health answers 200",
                http::origin(&self.base)
            ),
            (status, _) => bail!(
                "{} does not answer as Loom does (HTTP {status} from /v1/health); check --url",
                http::origin(&self.base)
            ),
        }
    }

    /// The last reply, successful or not. We only read, so any request may be repeated.
    pub fn attempt(&mut self, operation: &str, body: &Value) -> Result<Reply> {
        let (url, body) = (http::extend(&self.base, &format!("v1/{operation}")), body.to_string());
        http::retry(&self.client, &url, verdict, || {
            self.bucket.wait_for_turn();
            let started = Instant::now();
            let reply = self.client.post_json(&url, self.key.as_ref(), body.as_bytes())?;
            self.last_duration = started.elapsed();
            self.bucket.learn_from(&reply);
            Ok(reply)
        })
    }

    pub fn call(&mut self, operation: &str, body: &Value) -> Result<Value> {
        let reply = self.attempt(operation, body)?;
        ensure_success(operation, &reply)?;
        Ok(reply.json())
    }
}

fn verdict(reply: &Reply, earlier_replies: u32) -> Verdict {
    let in_body = || reply.json()["detail"]["retry_after_s"].as_f64();
    let advised = || reply.retry_after().or_else(|| Duration::try_from_secs_f64(in_body()?).ok());
    match (reply.status, code(reply)) {
        (429, _) => Verdict::RateLimited(advised()),
        (503, Some("OVERLOADED" | "AUTH_UNAVAILABLE" | "EMBED_TIMEOUT"))
        | (504, Some("BACKEND_TIMEOUT")) => Verdict::Passing(advised()),
        (500, Some("INTERNAL_ERROR")) if earlier_replies == 0 => Verdict::Passing(advised()),
        _ => Verdict::Final,
    }
}

/// The error's code, if it is a documented one. Nothing else of an error's body is ever shown.
fn code(reply: &Reply) -> Option<&'static str> {
    const CODES: [&str; 13] = [
        "RATE_LIMITED",
        "OVERLOADED",
        "AUTH_UNAVAILABLE",
        "EMBED_TIMEOUT",
        "BACKEND_TIMEOUT",
        "INTERNAL_ERROR",
        "SCHEMA_PENDING",
        "CODED_WIDTH_MISMATCH",
        "GATEWAY_REQUIRED",
        "IDENTITY_INCOMPLETE",
        "PAYLOAD_TOO_LARGE",
        "LOCKED",
        "UNKNOWN_ARGUMENT",
    ];
    let body = (!reply.is_success()).then(|| reply.json())?;
    CODES.into_iter().find(|&code| body["detail"]["code"] == code)
}

pub fn ensure_success(operation: &str, reply: &Reply) -> Result<()> {
    let remedy = match reply.status {
        200 => return Ok(()),
        401 => "set LOOM_API_KEY to a valid token (`loom mint-token --traffic-class bench`)",
        403 => "the token in LOOM_API_KEY needs the viewer role on this --org and --namespace",
        400 | 404 | 422 => "check --url, --org and --namespace",
        429 => "wait and run again; a token that has expired looks the same",
        _ => "check the server, then run again",
    };
    bail!(
        "Loom refused {operation} (HTTP {}{}); {remedy}",
        reply.status,
        code(reply).map(|code| format!(" {code}")).unwrap_or_default()
    )
}
