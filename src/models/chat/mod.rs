//! Asks a chat model. The client owns consent, the cache, the cost, progress and retries, so a
//! caller only writes prompts and reads replies.

mod prompt;
mod reply;
mod sealing;
mod server;
mod settings;

use std::collections::HashMap;
use std::rc::Rc;
use std::sync::{Arc, Mutex, PoisonError};
use std::time::Duration;

use anyhow::{Result, anyhow};
use url::Url;

use crate::http;
use crate::http::Secret;
use crate::storage::cache::Cache;
use crate::storage::home::Home;
use crate::text::format;
use crate::ui::Progress;
pub use prompt::{Prompt, Purpose};
use reply::{Said, Useless};
pub use reply::{Usage, json_in};
use sealing::Sealed;
use server::Sender;
pub use server::{Batch, Destination, Relay, Route, Server};
pub use settings::Settings;

/// A model on a small machine may need minutes to load and to read a prompt.
const TIMEOUT: Duration = Duration::from_secs(180);
/// A server that keeps giving useless replies should not be paid for the rest.
const MOST_USELESS: usize = 10;

pub struct Model {
    pub name: String,
    pub at: Destination,
    /// US dollars for a million tokens, in and out.
    pub prices: Option<(f64, f64)>,
}

impl Model {
    /// The model that `--llm-url` and `--llm-model` name. Without `key`, a variable may hold one.
    pub fn at(address: &str, name: &str, key: Option<&str>) -> Result<Self> {
        let key = match key {
            Some(key) => Secret::new(key, "--llm-key")?,
            None => Secret::from_env("OPENCLAW_BENCH_LLM_KEY")?,
        };
        let at = Destination {
            url: endpoint(address)?,
            route: Route::Direct(key),
            forwards: false,
            chosen_by: "--llm-url and --llm-model",
        };
        Ok(Self { name: name.to_owned(), at, prices: None })
    }
}

/// Takes a server's address, its API's base, or the endpoint itself.
fn endpoint(address: &str) -> Result<Url> {
    let url = http::parse_url(address, "--llm-url")?;
    Ok(match url.path().trim_end_matches('/') {
        "" => http::extend(&url, "v1/chat/completions"),
        path if path.ends_with("/chat/completions") => url,
        _ => http::extend(&url, "chat/completions"),
    })
}

/// What a reply was parsed to.
pub struct Completion<T> {
    pub value: T,
    /// The model that the server said it used.
    pub served_model: Option<String>,
    /// A cached reply keeps the count that it had when it arrived.
    pub usage: Option<Usage>,
    /// False if the model refused a temperature of 0, so that it may answer otherwise next time.
    pub has_temperature: bool,
}

pub struct Client {
    model: String,
    prices: Option<(f64, f64)>,
    server: Server,
    settings: Mutex<Settings>,
    home: Home,
    cache: Rc<Cache>,
}

impl Client {
    pub fn new(
        model: Model,
        yes_send: bool,
        home: &Home,
        cache: &Rc<Cache>,
        progress: &Arc<dyn Progress>,
    ) -> Result<Self> {
        let Model { name, mut at, prices } = model;
        at.forwards |= http::is_cloud_model(&name);
        let server = Server::new(at, TIMEOUT, yes_send, progress)?;
        let mut settings = Settings::new(&name);
        if !server.is_remote() {
            settings.switch_thinking_off();
        }
        let (settings, home, cache) = (Mutex::new(settings), home.clone(), cache.clone());
        Ok(Self { model: name, prices, server, settings, home, cache })
    }

    /// Starts from the fields that OpenAI documents, and asks it not to keep the requests.
    pub fn for_openai(self) -> Self {
        Self { settings: Mutex::new(Settings::new(&self.model).for_openai()), ..self }
    }

    pub fn model(&self) -> &str {
        &self.model
    }

    /// Whether prompts leave this machine.
    pub fn is_remote(&self) -> bool {
        self.server.is_remote()
    }

    /// One completion for each prompt. `parse` gets a prompt's position and the reply's text, and
    /// gives `None` if that is useless. Such a prompt is asked once more; what then is the
    /// purpose's choice.
    pub fn complete<T>(
        &self,
        purpose: &'static Purpose,
        prompts: &[Prompt],
        parse: impl Fn(usize, &str) -> Option<T> + Sync,
    ) -> Result<Vec<Option<Completion<T>>>> {
        let mut completions: Vec<_> = prompts.iter().map(|_| None).collect();
        self.complete_each(purpose, prompts, parse, |index, completion| {
            completions[index] = Some(completion);
            Ok(())
        })?;
        Ok(completions)
    }

    /// Like [`Client::complete`], but gives `receive` each useful reply as it arrives, in any
    /// order.
    pub fn complete_each<T>(
        &self,
        purpose: &'static Purpose,
        prompts: &[Prompt],
        parse: impl Fn(usize, &str) -> Option<T> + Sync,
        mut receive: impl FnMut(usize, Completion<T>) -> Result<()>,
    ) -> Result<()> {
        let mut deliver = |askers: &[usize], said: &Said| {
            askers.iter().try_for_each(|&index| {
                let Some(value) = parse(index, &said.text) else { return Ok(()) };
                let Said { usage, has_temperature, .. } = *said;
                let served_model = said.model.clone();
                receive(index, Completion { value, served_model, usage, has_temperature })
            })
        };
        let (mut missing, mut useful) = (Vec::new(), 0);
        for (name, askers) in self.distinct(prompts) {
            match self.recall(purpose, &name)?.filter(|said| parse(askers[0], &said.text).is_some())
            {
                Some(said) => deliver(&askers, &said).map(|()| useful += 1)?,
                None => missing.push((name, askers)),
            }
        }
        if missing.is_empty() {
            return Ok(());
        }

        let payloads: Vec<_> = missing.iter().map(|asked| prompts[asked.1[0]].payload()).collect();
        let cost = self.cost(purpose, &payloads);
        let settings = lock(&self.settings).clone();
        let sender = self.server.clear(Batch { purpose, payloads, settings, cost })?;
        let (settings, origin) = (&self.settings, http::origin(self.server.url()));
        let mut useless = Vec::new();
        let give_up = |useless: &[Useless]| {
            let requests = format::count(useless.len(), "request");
            anyhow!("{requests} got no usable reply: the model at {origin} {}", useless[0].cause())
        };
        sender.for_each(
            |at| ask(&sender, at, settings, |text| parse(missing[at].1[0], text).is_some()),
            |at, outcome| match outcome {
                Ok(said) => {
                    useful += 1;
                    self.remember(purpose, &missing[at].0, &said)?;
                    deliver(&missing[at].1, &said)
                }
                Err(why) => {
                    useless.push(why);
                    let is_hopeless = purpose.needs_every_reply || useful == 0;
                    match is_hopeless && useless.len() >= MOST_USELESS {
                        true => Err(give_up(&useless)),
                        false => Ok(()),
                    }
                }
            },
        )?;
        match (purpose.needs_every_reply || useful == 0) && !useless.is_empty() {
            true => Err(give_up(&useless).context(purpose.failure)),
            false => Ok(()),
        }
    }

    /// Each distinct prompt's name in the cache, with the positions at which it stands.
    fn distinct(&self, prompts: &[Prompt]) -> Vec<(String, Vec<usize>)> {
        let mut positions: HashMap<String, Vec<usize>> = HashMap::new();
        for (index, prompt) in prompts.iter().enumerate() {
            // llama.cpp answers to any model name, so the address is part of what was asked.
            let name = format!("{} {:?} {}", self.server.url(), self.model, prompt.payload());
            positions.entry(name).or_default().push(index);
        }
        let mut distinct: Vec<_> = positions.into_iter().collect();
        distinct.sort_by_key(|(_, positions)| positions[0]);
        distinct
    }

    fn recall(&self, purpose: &Purpose, name: &str) -> Result<Option<Said>> {
        let Some(sealed) = self.cache.get::<Sealed>(purpose.name, &[name])? else {
            return Ok(None);
        };
        let text = sealed.open(&self.home.key()?, name);
        Ok(text.and_then(|text| serde_json::from_str(&text).ok()))
    }

    fn remember(&self, purpose: &Purpose, name: &str, said: &Said) -> Result<()> {
        let sealed = Sealed::new(&self.home.key()?, name, &serde_json::to_string(said)?)?;
        self.cache.put_later(purpose.name, &[name], &sealed)?;
        self.cache.save()
    }

    fn cost(&self, purpose: &Purpose, payloads: &[serde_json::Value]) -> String {
        const BYTES_PER_TOKEN: usize = 4;
        let bytes: usize = payloads.iter().map(|payload| payload.to_string().len()).sum();
        let (input, output) = (bytes / BYTES_PER_TOKEN, payloads.len() * purpose.reply_tokens);
        let tokens = format!("about {}", format::count(input + output, "token"));
        match self.prices {
            _ if !self.is_remote() => tokens,
            Some(prices) => {
                let dollars = (input as f64 * prices.0 + output as f64 * prices.1) / 1e6;
                format!("{tokens}, an estimated ${dollars:.4}, and more if the model thinks first")
            }
            None => format!("{tokens}, and more if the model thinks first; its price is unknown"),
        }
    }
}

fn lock(settings: &Mutex<Settings>) -> std::sync::MutexGuard<'_, Settings> {
    settings.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Sends one request until its reply is of use, changing the settings as the model demands.
fn ask(
    sender: &Sender<'_>,
    index: usize,
    shared: &Mutex<Settings>,
    is_useful: impl Fn(&str) -> bool,
) -> Result<Result<Said, Useless>> {
    let mut has_failed_once = false;
    loop {
        let settings = lock(shared).clone();
        // Whether another try would differ. Another request may have made the change meanwhile.
        let changed = |change: &dyn Fn(&mut Settings)| {
            let mut current = lock(shared);
            if *current == settings {
                change(&mut current);
            }
            *current != settings
        };
        let reply = sender.post(index, &settings)?;
        if !reply.is_success() {
            let is_about_a_field =
                [400, 422].contains(&reply.status) && !reply::is_out_of_credit(&reply);
            if is_about_a_field && changed(&|settings| settings.heed(&reply)) {
                continue;
            }
            return Err(sender.refusal(&reply));
        }
        match reply::read(&reply.json(), settings.has_temperature()) {
            Ok(said)
                if said.usage.is_some_and(|usage| usage.is_of_a_part(sender.payload(index))) =>
            {
                return Err(sender.cut_prompt());
            }
            Err(Useless::NoCompletion) if has_failed_once => return Err(sender.rubbish()),
            Ok(said) if is_useful(&said.text) => return Ok(Ok(said)),
            Err(Useless::CutShort) if changed(&Settings::make_room) => {}
            Err(Useless::CutShort) => return Ok(Err(Useless::CutShort)),
            _ if has_failed_once => return Ok(Err(Useless::Malformed)),
            _ => has_failed_once = true,
        }
    }
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::*;
    use crate::privacy::MemoryText;

    #[test]
    fn any_form_of_the_address_reaches_the_endpoint() {
        for path in ["", "/v1/", "/v1/chat/completions"] {
            let url = endpoint(&format!("http://localhost:1{path}")).unwrap();
            assert_eq!(url.as_str(), "http://localhost:1/v1/chat/completions");
        }
    }

    /// Replies with the user's message, and counts the requests.
    struct Parrot(Arc<Mutex<usize>>);

    impl Relay for Parrot {
        fn post(&self, body: &str, _: Duration) -> Result<http::Reply> {
            *self.0.lock().unwrap() += 1;
            let message = &serde_json::from_str::<Value>(body)?["messages"][1];
            let usage = json!({"prompt_tokens": 7, "completion_tokens": 3});
            let reply = json!({"choices": [{"message": message}], "usage": usage});
            Ok(http::Reply::new(200, reply.to_string().into_bytes()))
        }
    }

    #[test]
    fn a_reply_is_paid_for_once_and_never_lies_on_disk_in_the_clear() {
        let (folder, requests) = (tempfile::tempdir().unwrap(), Arc::default());
        let at = Destination {
            url: Url::parse("http://localhost").unwrap(),
            route: Route::Relayed(Box::new(Parrot(Arc::clone(&requests)))),
            forwards: false,
            chosen_by: "",
        };
        let model = Model { name: "m".to_owned(), at, prices: None };
        let home = Home::at(folder.path().to_owned());
        let progress: Arc<dyn Progress> = Arc::new(crate::ui::Silent);
        let cache = Rc::new(Cache::new(&home));
        let client = Client::new(model, false, &home, &cache, &progress).unwrap();
        let prompts = ["heron", "useless", "heron"]
            .map(|note| Prompt::new("Repeat.").with("note", MemoryText::new(note).redacted()));
        let parse = |_, text: &str| json_in(text).filter(|reply| reply["note"] != "useless");

        // The useless prompt is asked twice on each round, and the other once in all.
        for expected in [3, 5] {
            let replies = client.complete(&Purpose::WRITING_QUESTIONS, &prompts, parse).unwrap();
            let replies: Vec<_> =
                replies.into_iter().map(|reply| reply.map(|it| (it.value, it.usage))).collect();
            let heron = Some((json!({"note": "heron"}), Some(Usage { input: 7, output: 3 })));
            assert_eq!(replies, [heron.clone(), None, heron]);
            assert_eq!(*requests.lock().unwrap(), expected);
        }
        assert!(client.complete(&Purpose::GRADING, &prompts, parse).is_err());
        for file in folder.path().read_dir().unwrap() {
            let bytes = std::fs::read(file.unwrap().path()).unwrap();
            assert!(!String::from_utf8_lossy(&bytes).contains("heron"));
        }
    }
}
