//! The chat model that the agent itself uses. OpenClaw makes the requests, so its keys stay with
//! it.

use std::rc::Rc;
use std::sync::{Mutex, PoisonError};
use std::time::Duration;

use anyhow::{Context as _, Result, bail};
use serde::Deserialize;
use serde_json::{Value, json};
use url::Url;

use super::script::{self, Script};
use crate::http::{self, Failure, Reply};
use crate::models::chat::{Destination, Model, Relay, Route};
use crate::resources::Resources;
use crate::storage::scratch::Scratch;
use crate::store::Options;
use crate::text::format;

/// Providers with one of these in their name listen on this machine, and pass requests on.
pub(super) const FORWARDERS: [&str; 4] = ["proxy", "litellm", "gateway", "router"];

#[derive(Deserialize)]
struct Described {
    provider: String,
    id: String,
    address: Option<String>,
    /// Whether OpenClaw is told to reach it through a proxy.
    proxied: bool,
    prices: Option<(f64, f64)>,
}

struct ThroughOpenClaw {
    // Fields drop in order: the process must be gone before its folder is removed.
    script: Mutex<Script>,
    _folder: Scratch,
}

/// Sends the model nothing yet.
pub fn agent_model(options: &Options, resources: &Rc<Resources>) -> Result<Model> {
    let (agent, folder) = (super::agent(options, resources)?, Scratch::new(&resources.home)?);
    resources.progress.status("Asking OpenClaw for the agent's model.");
    let file = script::unpack(folder.path())?.join("agent-model.mjs");
    let script = ThroughOpenClaw {
        script: Mutex::new(Script::start(&agent, agent.real_node(), &file)?),
        _folder: folder,
    };
    let described =
        Described::deserialize(script.ask(&json!({"op": "prepare", "agentId": agent.id}))?);
    let Described { provider, id, address, proxied, prices } =
        described.ok().context("OpenClaw did not describe the agent's model")?;
    let name = format::shorten(&format::printable(&format!("{provider}/{id}")), 100);
    let url = address.and_then(|address| Url::parse(&address).ok()).filter(Url::has_host);
    let mut url = url.with_context(|| {
        format!("OpenClaw gives no address for {name}, so we cannot say where your notes would go")
    })?;
    // The address is shown, and these parts of it may hold a key.
    let _ = (url.set_username(""), url.set_password(None), url.set_query(None));
    resources.progress.status(&format!("The agent's model is {name}, at {}.", http::origin(&url)));
    let at = Destination {
        url,
        route: Route::Relayed(Box::new(script)),
        forwards: proxied || FORWARDERS.iter().any(|word| provider.to_lowercase().contains(word)),
        chosen_by: "the agent's model with `openclaw models status`",
    };
    Ok(Model { name, at, prices: prices.filter(|prices| prices.0 > 0.0) })
}

impl ThroughOpenClaw {
    fn ask(&self, request: &Value) -> Result<Value> {
        let reply = self.script.lock().unwrap_or_else(PoisonError::into_inner).ask(request);
        bail!(match reply.as_ref().map(|reply| reply["refusal"].as_str()) {
            Ok(None) => return reply,
            Ok(Some("bad-config")) => "OpenClaw's configuration is invalid; see `openclaw doctor`",
            Ok(Some("no-model")) =>
                "OpenClaw has no model for this agent, or no key for it; see `openclaw models status`",
            _ => "OpenClaw failed to call the agent's model; see `openclaw models status`",
        })
    }
}

impl Relay for ThroughOpenClaw {
    /// The pipe carries one exchange at a time, so a request is begun and then asked after, which
    /// lets others be under way beside it.
    fn post(&self, body: &str, timeout: Duration) -> Result<Reply> {
        let body: Value = serde_json::from_str(body)?;
        let begun =
            self.ask(&json!({"op": "begin", "body": body, "seconds": timeout.as_secs()}))?;
        loop {
            std::thread::sleep(Duration::from_millis(20));
            let reply = self.ask(&json!({"op": "collect", "ticket": begun["ticket"]}))?;
            let server = "the server of the agent's model";
            return match (reply["status"].as_u64(), reply["failure"].as_str()) {
                (Some(status), _) => {
                    Ok(Reply::new(status as u16, reply["body"].to_string().into()))
                }
                (None, Some("timeout")) => {
                    Err(Failure::Lasting(format!("{server} did not answer in time")).into())
                }
                (None, Some(_)) => Err(Failure::Broken(format!("cannot reach {server}")).into()),
                (None, None) => continue,
            };
        }
    }
}
