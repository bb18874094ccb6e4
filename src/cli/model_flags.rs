//! The flags that choose a chat model for work other than judging.

use std::rc::Rc;

use anyhow::{Context, Result};
use clap::Args;

use crate::answers::reader::Reader;
use crate::http::Secret;
use crate::models::chat;
use crate::models::chat::{Destination, Model, Route};
use crate::resources::Resources;
use crate::store::Options;

#[derive(Args)]
#[command(next_help_heading = "Which chat model (by default, the agent's own)")]
pub struct ModelFlags {
    /// A server with OpenAI's chat API, such as Ollama or llama.cpp
    #[arg(long, value_name = "URL", requires = "llm_model")]
    llm_url: Option<String>,
    /// The model on that server
    #[arg(long, value_name = "NAME", requires = "llm_url")]
    llm_model: Option<String>,
    /// That server's key, if it needs one
    #[arg(long, value_name = "KEY", requires = "llm_url")]
    llm_key: Option<String>,
}

#[derive(Args)]
#[command(next_help_heading = "Answers")]
pub struct ReaderFlags {
    /// Also have a chat model answer each question from what the agent is shown
    #[arg(long)]
    answers: bool,
    /// Have that model grade the answers, in place of matching their words
    #[arg(long, requires = "answers", value_name = "HOW", value_parser = ["model"])]
    grade: Option<String>,
    #[command(flatten)]
    model: ModelFlags,
}

impl ReaderFlags {
    pub fn reader(&self, target: &Options, resources: &Rc<Resources>) -> Result<Option<Reader>> {
        if !self.answers && self.model.llm_url.is_some() {
            return Err(crate::exit::usage(
                "--llm-url names the model for --answers; add that, or leave it out",
            ));
        }
        let reader = || {
            Ok(Reader {
                client: self.model.client(target, resources)?,
                grades: self.grade.is_some(),
            })
        };
        self.answers.then(reader).transpose()
    }
}

impl ModelFlags {
    /// A remote model is refused here if there is no terminal, so call this before any long work.
    pub fn client(&self, target: &Options, resources: &Rc<Resources>) -> Result<chat::Client> {
        let model = match self.llm_url.as_ref().zip(self.llm_model.clone()) {
            Some((address, name)) => {
                let key = Secret::new(self.llm_key.as_deref().unwrap_or_default(), "--llm-key")?;
                let at = Destination {
                    url: chat::endpoint(address, "--llm-url")?,
                    route: Route::Direct(key),
                    forwards: false,
                    chosen_by: "--llm-url and --llm-model",
                };
                Model { name, at, prices: None }
            }
            None => crate::openclaw::agent_model::agent_model(target, resources).context(
                "the agent's own model cannot be used (--llm-url and --llm-model name another)",
            )?,
        };
        chat::Client::new(model, false, resources)
    }
}
