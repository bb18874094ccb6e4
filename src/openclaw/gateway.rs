//! A gateway on the private copy, for work that needs more than one conversation.

use std::net::TcpListener;
use std::process::Stdio;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, bail, ensure};
use serde_json::{Value, json};

use super::StateCopy;
use crate::storage::child::Supervised;
use crate::storage::home;

/// A model on the owner's own machine can take many minutes over one turn.
pub(super) const PATIENCE: Duration = Duration::from_secs(1800);

pub struct Gateway {
    process: Supervised,
    /// Its own threads may each hold one.
    pub client: GatewayClient,
}

#[derive(Clone)]
pub struct GatewayClient {
    http: ureq::Agent,
    port: u16,
    token: String,
    agent: String,
    /// In place of the agent's own.
    model: Option<String>,
}

impl Gateway {
    /// The copy must hold only notes that its embedding provider may be sent.
    pub fn start(copy: &mut StateCopy) -> Result<Self> {
        copy.hold_index_still()?;
        let _starting =
            copy.agent.resources.progress.task("Starting a gateway in the private copy", 0);
        let port = TcpListener::bind("127.0.0.1:0")?.local_addr()?.port();
        let token = hex::encode(home::random_bytes::<16>()?);
        copy.configure(&json!({"gateway": {
            "mode": "local", "bind": "loopback", "port": port, "tailscale": {"mode": "off"},
            "auth": {"mode": "token", "token": token}, "controlUi": {"enabled": false},
            "http": {"endpoints": {"chatCompletions": {"enabled": true}}},
        }}))?;
        let mut command = copy.command();
        command
            .args(["gateway", "run"])
            .stdin(Stdio::null())
            .stdout(Stdio::null())
            .stderr(Stdio::null());
        let process = Supervised::start(&mut command, None).context("cannot run OpenClaw")?;
        let http = ureq::Agent::config_builder().proxy(None).max_redirects(0);
        let http = http.timeout_global(Some(PATIENCE)).build().into();
        let client = GatewayClient { http, port, token, agent: copy.agent.id.clone(), model: None };
        let started = Instant::now();
        while client.http.get(client.url("readyz")).call().is_err() {
            if process.has_exited() || started.elapsed() > PATIENCE {
                bail!(
                    "OpenClaw's gateway did not start in the private copy, so nothing was measured"
                );
            }
            std::thread::sleep(Duration::from_millis(200));
        }
        Ok(Self { process, client })
    }

    pub fn has_exited(&self) -> bool {
        self.process.has_exited()
    }
}

impl GatewayClient {
    fn url(&self, path: &str) -> String {
        format!("http://127.0.0.1:{}/{path}", self.port)
    }

    fn post(&self, path: &str) -> ureq::RequestBuilder<ureq::typestate::WithBody> {
        (self.http.post(self.url(path)))
            .header("Authorization", format!("Bearer {}", self.token))
            .header("Content-Type", "application/json")
    }

    pub fn with_model(&self, provider: &str, id: &str) -> Self {
        Self { model: Some(format!("{provider}/{id}")), ..self.clone() }
    }

    /// Calls one of the agent's tools outside any turn, for the call's effect alone.
    pub fn invoke(&self, tool: &str, arguments: &Value) {
        let body = json!({"tool": tool, "args": arguments, "sessionKey": format!("agent:{}:main", self.agent)});
        let _ = self.post("tools/invoke").send(body.to_string());
    }

    /// Sends one message in the conversation of that name, and waits for the agent's reply.
    pub fn say(&self, conversation: &str, message: &str) -> Result<String> {
        let messages = json!([{"role": "user", "content": message}]);
        let body = json!({"model": format!("openclaw/{}", self.agent), "messages": messages});
        let session = format!("agent:{}:{conversation}", self.agent);
        let request = self.post("v1/chat/completions").header("x-openclaw-session-key", session);
        let request = self
            .model
            .iter()
            .fold(request, |request, model| request.header("x-openclaw-model", model));
        let mut response = request
            .send(body.to_string())
            .context("the agent's turn failed in the private copy")?;
        let reply: Value =
            serde_json::from_slice(&response.body_mut().read_to_vec()?).unwrap_or_default();
        let text = &reply["choices"][0]["message"]["content"];
        ensure!(text.is_string(), "the agent gave no reply in the private copy");
        Ok(text.as_str().unwrap_or_default().to_owned())
    }
}
