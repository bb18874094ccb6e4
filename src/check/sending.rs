//! Consent for sending questions, or text from the notes, to a remote embedding provider.

use anyhow::Result;

use super::Checker;
use crate::privacy::Redacted;
use crate::storage::private_file::PrivateFile;
use crate::store::Outlay;
use crate::text::format;
use crate::ui::consent::Proposal;

/// Private text that is about to leave the machine.
pub struct Sending {
    pub host: String,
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
        format!(
            "\nThis will go to the remote embedding provider at {}:\n{}.\n\n\
             It is sent as it is written. These examples are shown redacted:\n{examples}\n{}\n",
            format::printable(&self.host),
            self.what,
            self.after
        )
    }
}

impl Checker<'_> {
    /// The store's own provider has the notes already, so one consent holds for later checks too.
    pub(super) fn clear_questions(&self, host: String, questions: &[Redacted]) -> Result<()> {
        let file = PrivateFile::<Vec<String>>::new(
            &self.resources.home,
            self.place.name(),
            "consent.json",
        );
        let mut hosts = file.read()?.unwrap_or_default();
        if questions.is_empty() || hosts.contains(&host) {
            return Ok(());
        }
        let consent = (self.ask)(Sending {
            host,
            what: format!(
                "{}, which say what your notes hold, and a few indexed passages\nwhose vectors are to be tested",
                format::count(questions.len(), "question")
            ),
            examples: questions.iter().take(3).cloned().collect(),
            after: "That host indexes your notes already. Your answer is remembered for it, so that later\n\
                    checks can run from cron; `openclaw-bench forget` withdraws it.",
        })?;
        hosts.push(consent.proposal().host.clone());
        file.write(&hosts)
    }

    /// Asked every time, since it costs money and may hold notes that the host has never had.
    pub fn clear_indexing(&self, outlay: &Outlay) -> Result<()> {
        let Some(host) = outlay.remote_host.clone().filter(|_| outlay.texts > 0) else {
            return Ok(());
        };
        let unseen = match outlay.unseen {
            0 => "It has had all of that text before, in other portions".to_owned(),
            unseen => format!("It has never been sent {unseen} of them"),
        };
        let what = format!("{} to index, and the questions.\n{unseen}", outlay.describe());
        let examples = Vec::from_iter(outlay.example.clone());
        (self.ask)(Sending { host, what, examples, after: "The provider may charge for it." })
            .map(drop)
    }
}
