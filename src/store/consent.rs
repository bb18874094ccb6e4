//! Consent for what a measured system sends to its embedding provider. Whatever can make a system embed
//! private text takes one of these values, and only the functions here make them.

use std::collections::{BTreeMap, HashSet};

use anyhow::Result;

use super::StoreLocation;
use crate::privacy::{MemoryText, QueryText, Redacted};
use crate::storage::home::Home;
use crate::storage::private_file::{self, PrivateFile};
use crate::text::format;
use crate::ui::consent::{Proposal, Terminal};

/// Private text that is about to leave the machine.
struct Sending {
    host: String,
    what: String,
    examples: Vec<Redacted>,
    after: &'static str,
}

impl Proposal for Sending {
    const WORD: &'static str = "send";
    const DECLINED: &'static str = "nothing was sent";

    fn preview(&self) -> String {
        let example = |text: &Redacted| {
            format!("  {}\n", format::shorten(&format::printable(text.as_str()), 300))
        };
        let examples: String = self.examples.iter().map(example).collect();
        let intro = if examples.is_empty() { "" } else { " These examples are shown redacted:" };
        format!(
            "\nThis will go to the remote embedding provider at {}:\n{}.\n\n\
             It is sent as it is written.{intro}\n{examples}\n{}\n",
            format::printable(&self.host),
            self.what,
            self.after
        )
    }
}

fn ask(sending: Sending) -> Result<()> {
    let host = format::printable(&sending.host);
    let action = format!("sending text from your notes to the remote embedding provider at {host}");
    Terminal::require(&action)?.ask(sending, false).map(drop)
}

/// Private questions may be searched for: the provider is on this machine, or the owner has agreed.
pub struct QuestionConsent(());

/// The store's own provider has the notes already, so one consent holds for later runs too.
pub fn ask_to_send_questions(
    home: &Home,
    place: &StoreLocation,
    remote_host: Option<String>,
    questions: &[&QueryText],
) -> Result<QuestionConsent> {
    let questions: Vec<_> = questions.iter().filter(|text| text.recordable().is_none()).collect();
    let Some(host) = remote_host.filter(|_| !questions.is_empty()) else {
        return Ok(QuestionConsent(()));
    };
    let file = PrivateFile::<Vec<String>>::new(home, place.name(), private_file::CONSENT);
    let mut hosts = file.read()?.unwrap_or_default();
    if !hosts.contains(&host) {
        ask(Sending {
            host: host.clone(),
            what: format!(
                "{}, which say what your notes hold, and a few indexed passages\nwhose vectors are to be tested",
                format::count(questions.len(), "question")
            ),
            examples: questions.iter().take(3).map(|text| text.redacted()).collect(),
            after: "That host indexes your notes already. Your answer is remembered for it, so that later\n\
                    checks can run from cron; `openclaw-bench forget --consent` withdraws it.",
        })?;
        hosts.push(host);
        file.write(&hosts)?;
    }
    Ok(QuestionConsent(()))
}

/// What indexing would embed.
#[derive(Clone, Default)]
pub struct EmbeddingEstimate {
    pub remote_host: Option<String>,
    /// The notes that need vectors.
    pub texts: Vec<MemoryText>,
    /// What the system embeds besides, which cannot be listed beforehand.
    pub and_more: Option<&'static str>,
}

impl EmbeddingEstimate {
    pub fn describe(&self) -> String {
        let characters: usize = self.texts.iter().map(|text| text.expose().chars().count()).sum();
        let more = self.and_more.map(|more| format!(", and {more}")).unwrap_or_default();
        let notes = format::count(self.texts.len(), "note");
        format!("{notes} (about {}){more}", format::count(characters.div_ceil(4), "token"))
    }
}

/// The texts that each remote host may be sent for indexing. The default allows none.
#[derive(Default)]
pub struct IndexConsent(BTreeMap<String, (HashSet<MemoryText>, bool)>);

impl IndexConsent {
    pub fn covers(&self, remote_host: Option<&str>, text: &MemoryText) -> bool {
        remote_host.is_none_or(|host| self.0.get(host).is_some_and(|own| own.0.contains(text)))
    }

    /// The preview for a host says that the questions go there too.
    pub fn for_questions(&self, remote_host: Option<&str>) -> Option<QuestionConsent> {
        remote_host.is_none_or(|host| self.0.contains_key(host)).then_some(QuestionConsent(()))
    }

    /// Whether the host may also be sent what could not be listed.
    pub fn covers_more(&self, remote_host: Option<&str>) -> bool {
        remote_host.is_none_or(|host| self.0.get(host).is_some_and(|own| own.1))
    }
}

/// Asked every time and for each host, since it costs money and sends what the host has never had.
pub fn ask_to_index(estimates: &[EmbeddingEstimate]) -> Result<IndexConsent> {
    let mut consent = IndexConsent::default();
    for host in estimates.iter().filter_map(|estimate| estimate.remote_host.clone()) {
        let own = estimates.iter().filter(|estimate| estimate.remote_host.as_ref() == Some(&host));
        let texts: HashSet<_> = own.clone().flat_map(|estimate| estimate.texts.clone()).collect();
        let and_more = own.clone().find_map(|estimate| estimate.and_more);
        if consent.0.contains_key(&host) || texts.is_empty() && and_more.is_none() {
            continue;
        }
        let sum = EmbeddingEstimate {
            texts: texts.iter().cloned().collect(),
            and_more,
            remote_host: None,
        };
        let examples = own.flat_map(|estimate| &estimate.texts).take(1).map(MemoryText::redacted);
        let after = match and_more {
            Some(_) => "The provider may charge for it.",
            None => "The questions go there too. The provider may charge for it.",
        };
        ask(Sending {
            host: host.clone(),
            what: sum.describe(),
            examples: examples.collect(),
            after,
        })?;
        consent.0.insert(host, (texts, and_more.is_some()));
    }
    Ok(consent)
}
