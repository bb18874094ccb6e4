//! Bringing the real index up to date, which may send notes to the embedding provider.

use anyhow::Result;

use super::has_terminal;
use crate::openclaw::{Agent, Writer};
use crate::store::consent::{self, EmbeddingEstimate, IndexConsent};

pub struct Reindexing {
    estimate: EmbeddingEstimate,
    /// Otherwise the index only lists files that are gone, and OpenClaw drops those by itself in time.
    is_required: bool,
}

impl Reindexing {
    pub fn new(mut estimate: EmbeddingEstimate, after: &Agent, is_required: bool) -> Self {
        estimate.and_more = after.provider().embeds().then(|| {
            match after.search_settings().indexes_conversations {
                true => "every past conversation that the index lacks",
                false => "whatever else the index lacks",
            }
        });
        Self { estimate, is_required }
    }

    pub fn describe(&self) -> String {
        match (&self.estimate.remote_host, self.estimate.and_more) {
            (_, None) => "reindex".to_owned(),
            (None, _) => format!("reindex, which embeds {}", self.estimate.describe()),
            (Some(host), _) => format!(
                "reindex, which embeds {}, at the remote provider {host}",
                self.estimate.describe()
            ),
        }
    }

    /// None where reindexing can wait, and nobody is there to agree to it.
    pub fn ask(&self) -> Result<Option<IndexConsent>> {
        let must_wait = !self.is_required && self.estimate.remote_host.is_some() && !has_terminal();
        (!must_wait)
            .then(|| consent::ask_to_index(std::slice::from_ref(&self.estimate)))
            .transpose()
    }
}

/// Reindexing without the provider would drop the vectors.
pub fn require_provider(agent: &Agent) -> Result<()> {
    let tested = agent.provider().embeds().then(|| agent.test_provider()).transpose();
    tested.map(drop).map_err(|error| agent.advice().on(error))
}

/// Gives what the owner must be told if the index has to wait.
pub fn reindex_if_possible(
    agent: &Agent,
    writer: &Writer<'_>,
    consent: Option<IndexConsent>,
) -> Result<Option<String>> {
    let why = match consent {
        None => "that would send text to a remote provider",
        Some(_) if require_provider(agent).is_err() => "the embedding provider does not answer",
        Some(consent) => return writer.reindex(&consent).map(|()| None),
    };
    Ok(Some(format!(
        "The index was not renewed, as {why}. Run {} for that.",
        agent.advice().memory("index")
    )))
}
