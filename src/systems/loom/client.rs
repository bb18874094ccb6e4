//! Loom's HTTP API: its rate limits and its rules for trying again.

use std::thread::sleep;
use std::time::{Duration, Instant};

use anyhow::{Result, bail};
use serde_json::Value;
use url::Url;

use crate::http::{self, Client, Reply, Secret};
use crate::resources::Resources;

/// The memory bucket of a namespace, less a tenth for the agent that shares it.
const BURST: f64 = 90.0;
const PER_SECOND: f64 = 15.0;
const MOST_RATE_LIMITED: u32 = 8;
const MOST_RETRIES: u32 = 3;

pub struct Api {
    base: Url,
    key: Option<Secret>,
    client: Client,
    tokens: f64,
    refilled: Instant,
    /// A benchmark token has a bucket of half the size.
    cost: f64,
    /// Of the last request alone, without any waiting.
    pub last_duration: Duration,
}

impl Api {
    pub fn new(base: Url, key: Option<Secret>, resources: &Resources) -> Self {
        let client = Client::new(Duration::from_secs(120), resources.progress.clone());
        Self {
            base,
            key,
            client,
            tokens: BURST,
            refilled: Instant::now(),
            cost: 1.0,
            last_duration: Duration::ZERO,
        }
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

    fn wait_for_turn(&mut self) {
        self.tokens = (self.tokens + self.refilled.elapsed().as_secs_f64() * PER_SECOND).min(BURST)
            - self.cost;
        self.refilled = Instant::now();
        sleep(Duration::from_secs_f64((-self.tokens / PER_SECOND).max(0.0)));
    }

    /// The last reply, successful or not. Every operation we call only reads, so trying again is safe.
    pub fn attempt(&mut self, operation: &str, body: &Value) -> Result<Reply> {
        let url = http::extend(&self.base, &format!("v1/{operation}"));
        let (mut limited, mut retries) = (0, 0);
        loop {
            self.wait_for_turn();
            let started = Instant::now();
            let reply =
                self.client.post_json(&url, self.key.as_ref(), body.to_string().as_bytes())?;
            self.last_duration = started.elapsed();
            if reply.header("x-loom-traffic-class") == Some("bench") {
                self.cost = 2.0;
            }
            let detail = &reply.json()["detail"];
            let advised = reply
                .retry_after()
                .or_else(|| Duration::try_from_secs_f64(detail["retry_after_s"].as_f64()?).ok());
            let allowed = match (reply.status, code(&reply)) {
                (503, Some("OVERLOADED" | "AUTH_UNAVAILABLE" | "EMBED_TIMEOUT"))
                | (504, Some("BACKEND_TIMEOUT")) => MOST_RETRIES,
                (500, Some("INTERNAL_ERROR")) => 1,
                _ => 0,
            };
            let wait = match reply.status {
                429 if limited < MOST_RATE_LIMITED => {
                    limited += 1;
                    advised.unwrap_or(Duration::from_secs(1))
                }
                _ if retries < allowed => {
                    retries += 1;
                    advised.unwrap_or(http::backoff(retries - 1))
                }
                _ => return Ok(reply),
            };
            sleep(wait.clamp(Duration::from_millis(200), Duration::from_secs(60)));
        }
    }

    pub fn call(&mut self, operation: &str, body: &Value) -> Result<Value> {
        let reply = self.attempt(operation, body)?;
        ensure_success(operation, &reply)?;
        Ok(reply.json())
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
