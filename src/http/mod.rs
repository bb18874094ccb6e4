//! HTTP. No client follows a redirect by itself, and loopback never goes through a proxy.

use std::time::Duration;

use anyhow::{Result, anyhow};
use jiff::Timestamp;
use jiff::fmt::rfc2822;
use serde_json::Value;
use ureq::http::{HeaderMap, Request, Response};
use ureq::tls::{RootCerts, TlsConfig};
use ureq::{Agent, Body};
use url::{Host, Url};

use crate::exit;
use crate::input::MIB;

const MOST_REPLY_BYTES: u64 = 64 * MIB;

/// Parses an address that the user gave with `flag`.
pub fn parse_url(text: &str, flag: &str) -> Result<Url> {
    match Url::parse(text) {
        Ok(url) if !url.username().is_empty() || url.password().is_some() => Err(exit::usage(
            format!("{flag} must not hold a user name or password; give the key separately"),
        )),
        Ok(url) if ["http", "https"].contains(&url.scheme()) && url.has_host() => Ok(url),
        _ => Err(exit::usage(format!(
            "{flag} must be an address that starts with http:// or https://"
        ))),
    }
}

/// `base` with `path` added to its own path.
pub fn extend(base: &Url, path: &str) -> Url {
    let mut url = base.clone();
    url.set_path(&format!("{}/{path}", base.path().trim_end_matches('/')));
    url
}

pub fn is_loopback(url: &Url) -> bool {
    match url.host() {
        Some(Host::Domain(name)) => name == "localhost",
        Some(Host::Ipv4(address)) => address.is_loopback(),
        Some(Host::Ipv6(address)) => address.to_canonical().is_loopback(),
        None => false,
    }
}

/// A credential. It has no `Display` or `Debug`, so it cannot slip into a message.
#[derive(Clone)]
pub struct Secret(String);

impl Secret {
    pub fn new(text: &str, source: &str) -> Result<Option<Self>> {
        let text = text.trim();
        if !text.bytes().all(|byte| byte.is_ascii_graphic()) {
            return Err(exit::usage(format!(
                "the key in {source} holds spaces or other characters that no key has; copy it again"
            )));
        }
        Ok((!text.is_empty()).then(|| Self(text.to_owned())))
    }

    pub fn from_env(name: &str) -> Result<Option<Self>> {
        Self::new(&std::env::var(name).unwrap_or_default(), name)
    }

    pub fn bearer(&self) -> String {
        format!("Bearer {}", self.0)
    }

    pub fn basic(&self, user: &str) -> String {
        use base64::Engine;
        format!(
            "Basic {}",
            base64::engine::general_purpose::STANDARD.encode(format!("{user}:{}", self.0))
        )
    }
}

pub struct Client {
    direct: Agent,
    proxied: Agent,
}

pub struct Reply {
    pub status: u16,
    headers: HeaderMap,
    pub body: Vec<u8>,
}

#[allow(deprecated, reason = "ring has no post-quantum key exchange, but builds far faster")]
fn tls() -> TlsConfig {
    let provider = std::sync::Arc::new(rustls::crypto::ring::default_provider());
    TlsConfig::builder()
        .root_certs(RootCerts::PlatformVerifier)
        .unversioned_rustls_crypto_provider(provider)
        .build()
}

impl Client {
    pub fn new(timeout: Duration) -> Self {
        let config = || {
            Agent::config_builder()
                .user_agent(concat!("openclaw-bench/", env!("CARGO_PKG_VERSION")))
                .tls_config(tls())
                .max_redirects(0)
                .http_status_as_error(false)
                .timeout_connect(Some(Duration::from_secs(20)))
                .timeout_global(Some(timeout))
        };
        Self { direct: config().proxy(None).build().into(), proxied: config().build().into() }
    }

    /// A GET, or a POST if there is a body. The response is left unread, for streaming.
    pub fn start(
        &self,
        url: &Url,
        headers: &[(&str, String)],
        body: Option<&[u8]>,
    ) -> Result<Response<Body>> {
        let agent = if is_loopback(url) { &self.direct } else { &self.proxied };
        let request =
            headers.iter().fold(Request::builder().uri(url.as_str()), |request, (name, value)| {
                request.header(*name, value)
            });
        let response = match body {
            Some(body) => agent.run(request.method("POST").body(body)?),
            None => agent.run(request.body(())?),
        };
        response.map_err(|error| failure(url, &error))
    }

    pub fn send(
        &self,
        url: &Url,
        headers: &[(&str, String)],
        body: Option<&[u8]>,
    ) -> Result<Reply> {
        let (parts, body) = self.start(url, headers, body)?.into_parts();
        // The limit is on the unpacked bytes, so that a small compressed reply cannot fill the memory.
        let mut bytes = Vec::new();
        let mut reader = std::io::Read::take(body.into_reader(), MOST_REPLY_BYTES + 1);
        std::io::Read::read_to_end(&mut reader, &mut bytes)
            .map_err(|error| failure(url, &error.into()))?;
        if bytes.len() as u64 > MOST_REPLY_BYTES {
            return Err(Oversized(origin(url)).into());
        }
        Ok(Reply { status: parts.status.as_u16(), headers: parts.headers, body: bytes })
    }

    pub fn post_json(&self, url: &Url, key: Option<&Secret>, body: &[u8]) -> Result<Reply> {
        let mut headers = vec![("Content-Type", "application/json".to_owned())];
        headers.extend(key.map(|key| ("Authorization", key.bearer())));
        self.send(url, &headers, Some(body))
    }
}

/// A reply past the limit. Unlike a broken connection, it is not worth another try.
#[derive(Debug)]
pub struct Oversized(String);

impl std::fmt::Display for Oversized {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(
            f,
            "the reply from {} is larger than the limit of {} MiB",
            self.0,
            MOST_REPLY_BYTES / MIB
        )
    }
}

impl std::error::Error for Oversized {}

pub fn origin(url: &Url) -> String {
    url.origin().ascii_serialization()
}

fn failure(url: &Url, error: &ureq::Error) -> anyhow::Error {
    match error {
        // These quote what the server sent.
        ureq::Error::Protocol(_) => anyhow!("{} does not answer in HTTP", origin(url)),
        _ => anyhow!("cannot reach {} ({error})", origin(url)),
    }
}

impl Reply {
    pub fn is_success(&self) -> bool {
        (200..300).contains(&self.status)
    }

    pub fn header(&self, name: &str) -> Option<&str> {
        self.headers.get(name)?.to_str().ok()
    }

    /// Null, if the body is not JSON.
    pub fn json(&self) -> Value {
        serde_json::from_slice(&self.body).unwrap_or_default()
    }

    pub fn retry_after(&self) -> Option<Duration> {
        let value = self.header("retry-after")?.trim();
        let until = || {
            Some(
                rfc2822::parse(value)
                    .ok()?
                    .timestamp()
                    .duration_since(Timestamp::now())
                    .as_secs_f64(),
            )
        };
        Duration::try_from_secs_f64(value.parse().ok().or_else(until)?).ok()
    }
}

/// Half a second, doubling with each attempt.
pub fn backoff(attempt: u32) -> Duration {
    Duration::from_millis(500 << attempt.min(6))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_real_loopback_addresses_count() {
        let loopback = |text: &str| is_loopback(&Url::parse(text).unwrap());
        assert!(
            ["http://127.0.0.1:1", "http://127.9.9.9", "http://LOCALHOST/", "http://[::1]:80"]
                .map(loopback)
                == [true; 4]
        );
        let lookalikes = [
            "http://127.0.0.1.example.com",
            "http://localhost.example.com",
            "http://localhost@example.com",
        ];
        assert!(lookalikes.map(loopback) == [false; 3]);
    }
}
