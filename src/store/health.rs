//! Faults of the index itself, which no ranking can make up for.

use super::IndexHealth;
use crate::record::{Finding, NO_REMEDY};
use crate::text::format;

impl IndexHealth {
    /// What its counts amount to. The system's own `faults` are not among these.
    pub fn findings(&self) -> impl Iterator<Item = Finding> {
        let vectors = (self.unembedded > 0).then(|| {
            let memories = format::count(self.unembedded, "memory");
            let message = format!(
                "There is no usable vector for {memories}, which only exact words can find."
            );
            Finding::new("missing-vectors", message, NO_REMEDY)
        });
        let stale = "The index is stale: what has changed since it was built is missing from it.";
        let entries = match self.unindexed {
            0 => self.stale.then(|| stale.to_owned()),
            missing => Some(format!("The index lacks {}.", format::count(missing, "note"))),
        };
        let entries = entries.map(|message| Finding::new("missing-from-index", message, NO_REMEDY));
        vectors.into_iter().chain(entries)
    }
}
