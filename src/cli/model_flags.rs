//! The one set of flags that chooses a chat model, and the flags of the judge and the reader.

use std::rc::Rc;

use anyhow::{Context, Result};
use clap::Args;
use clap::builder::PossibleValuesParser;

use crate::answers::reader::Reader;
use crate::exit;
use crate::models::chat;
use crate::models::chat::Model;
use crate::openclaw::agent_model::agent_model;
use crate::rate::judge;
use crate::rate::judge::Judge;
use crate::resources::Resources;
use crate::store::Options;

#[derive(Args, Default)]
#[command(next_help_heading = "Which chat model")]
pub struct ModelFlags {
    /// A server with OpenAI's chat API, such as Ollama or llama.cpp, in place of the agent's model
    #[arg(long, value_name = "URL", alias = "judge-url")]
    llm_url: Option<String>,
    /// The model on that server
    #[arg(long, value_name = "NAME", alias = "judge-model")]
    llm_model: Option<String>,
    /// That server's key. Other users can see a flag, so rather set OPENCLAW_BENCH_LLM_KEY
    #[arg(long, value_name = "KEY", alias = "api-key")]
    llm_key: Option<String>,
}

impl ModelFlags {
    fn is_given(&self) -> bool {
        self.llm_url.is_some() || self.llm_model.is_some() || self.llm_key.is_some()
    }

    /// A remote model is refused here if there is no terminal, so call this before any long work.
    pub fn client(&self, target: &Options, resources: &Rc<Resources>) -> Result<chat::Client> {
        let model = match self.llm_url.as_ref().zip(self.llm_model.as_ref()) {
            Some((address, name)) => Model::at(address, name, self.llm_key.as_deref())?,
            None if self.is_given() => {
                return Err(exit::usage("a chat server needs both --llm-url and --llm-model"));
            }
            None => agent_model(target, resources).context(
                "the agent's own model cannot be used (--llm-url and --llm-model name another)",
            )?,
        };
        resources.chat(model, false)
    }
}

#[derive(Args)]
#[command(next_help_heading = "Which judge")]
pub struct JudgeFlags {
    /// Who rates the results; `local` runs in this process
    #[arg(long, default_value = judge::LOCAL,
        value_parser = PossibleValuesParser::new(judge::names()))]
    judge: String,
    /// Show the preview, then send to a remote judge without asking. A terminal is still needed
    #[arg(long, alias = "yes-send-to-openai")]
    yes: bool,
    #[command(flatten)]
    pub model: ModelFlags,
}

impl JudgeFlags {
    pub fn create(self, target: &Options, resources: &Rc<Resources>) -> Result<Box<dyn Judge>> {
        let ModelFlags { llm_url: url, llm_model: model, llm_key: api_key } = self.model;
        let (name, yes_send) = (self.judge, self.yes);
        let agent_model = &|| agent_model(target, resources);
        let options = judge::Options { name, url, model, api_key, yes_send, agent_model };
        judge::create(&options, resources)
    }
}

#[derive(Args)]
#[command(next_help_heading = "Answers")]
pub struct AnswerFlags {
    /// Also have a chat model answer each question from what the agent is shown
    #[arg(long)]
    answers: bool,
    /// Have that model grade the answers, in place of matching their words
    #[arg(long, requires = "answers", value_name = "HOW", value_parser = ["model"])]
    grade: Option<String>,
}

impl AnswerFlags {
    pub fn reader(
        &self,
        model: &ModelFlags,
        target: &Options,
        resources: &Rc<Resources>,
    ) -> Result<Option<Reader>> {
        if !self.answers && model.is_given() {
            return Err(exit::usage(
                "--llm-url names the model for --answers; add that, or leave it out",
            ));
        }
        let client = self.answers.then(|| model.client(target, resources)).transpose()?;
        Ok(client.map(|client| Reader { client, grades: self.grade.is_some() }))
    }
}

/// For a command that has no judge.
#[derive(Args)]
pub struct ReaderFlags {
    #[command(flatten)]
    answers: AnswerFlags,
    #[command(flatten)]
    model: ModelFlags,
}

impl ReaderFlags {
    pub fn reader(&self, target: &Options, resources: &Rc<Resources>) -> Result<Option<Reader>> {
        self.answers.reader(&self.model, target, resources)
    }
}
