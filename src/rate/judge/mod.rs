//! Judges rate how well an excerpt answers a query, from 1 to 5. None ever invents a rating: it
//! fails instead.

mod calibration;
mod chat;
mod embed;
mod local;

use std::rc::Rc;

use anyhow::Result;

use crate::exit;
use crate::privacy::{Excerpt, Redacted};
use crate::questions::Style;
use crate::record::Caveat;
use crate::resources::Resources;

pub const LOCAL: &str = "local";

type Create = fn(&Options<'_>, &Rc<Resources>) -> Result<Box<dyn Judge>>;

/// Each judge's name, the flags it takes, and how it is made.
const JUDGES: &[(&str, &[&str], Create)] = &[
    (LOCAL, &[], |_, resources| Ok(local(resources))),
    ("embed", &["--llm-url"], embed::create),
    ("llm", &["--llm-url", "--llm-model", "--llm-key"], chat::create_llm),
    ("openai", &["--llm-url", "--llm-model", "--llm-key"], chat::create_openai),
    ("agent", &[], chat::create_agent),
];

pub fn names() -> impl Iterator<Item = &'static str> {
    JUDGES.iter().map(|judge| judge.0)
}

pub struct Options<'a> {
    pub name: String,
    pub url: Option<String>,
    pub model: Option<String>,
    pub api_key: Option<String>,
    /// The user agreed to sending on the command line. A terminal is still needed.
    pub yes_send: bool,
    /// Finds the agent's own model, which takes seconds.
    pub agent_model: &'a dyn Fn() -> Result<crate::models::chat::Model>,
}

pub struct Pair<'a> {
    pub query: &'a Redacted,
    /// Words that an answer might use. Only the standard queries have them.
    pub hint: Option<&'a str>,
    pub style: Option<Style>,
    pub excerpt: &'a Excerpt,
}

#[derive(Clone, Copy, Debug)]
pub struct Judgment {
    pub rating: u8,
    /// What the rating was cut from; higher is more relevant.
    pub score: f64,
}

pub trait Judge {
    /// Names the instrument. It changes with the prompt or the calibration.
    fn id(&self) -> String;

    /// Whether excerpts leave this machine.
    fn is_remote(&self) -> bool {
        false
    }

    /// One judgment for each pair.
    fn rate(&mut self, pairs: &[Pair<'_>]) -> Result<Vec<Judgment>>;

    /// The model that the server said it used.
    fn served_model(&self) -> Option<String> {
        None
    }

    /// A caveat on the ratings that this judge has given.
    fn caution(&self) -> Option<Caveat> {
        None
    }
}

pub fn create(options: &Options<'_>, resources: &Rc<Resources>) -> Result<Box<dyn Judge>> {
    let (name, takes, create) = JUDGES
        .iter()
        .find(|judge| judge.0 == options.name)
        .ok_or_else(|| exit::usage("unknown judge"))?;
    let given = [
        ("--llm-url", &options.url),
        ("--llm-model", &options.model),
        ("--llm-key", &options.api_key),
    ];
    if let Some((flag, _)) =
        given.iter().find(|(flag, value)| value.is_some() && !takes.contains(flag))
    {
        return Err(exit::usage(format!(
            "{flag} does not apply to the {name} judge; choose another with --judge, or leave it \
             out"
        )));
    }
    create(options, resources)
}

pub fn local(resources: &Rc<Resources>) -> Box<dyn Judge> {
    Box::new(local::Local::new(resources))
}

pub fn is_local(id: &str) -> bool {
    id.starts_with(LOCAL)
}

/// 1, plus one for each cut that `score` lies above.
fn rating(score: f64, cuts: [f64; 4]) -> Judgment {
    Judgment { rating: 1 + cuts.iter().filter(|&&cut| score > cut).count() as u8, score }
}
