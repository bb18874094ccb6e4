//! Why OpenClaw could not search. Its errors carry no code, so their wording has to do. That wording
//! is never shown, since a provider's error may quote a note.

use std::fmt;
use std::sync::LazyLock;

use regex::RegexSet;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Failure {
    BadConfig,
    NoSearchManager,
    EmbedderMissing,
    IndexMismatch,
    NoCredit,
    Credentials,
    TooSlow,
    Unreachable,
    IndexMissing,
    Disabled,
    BadVectors,
}

/// The first that matches holds.
const WORDINGS: [(Failure, &str); 7] = [
    (Failure::BadConfig, "invalid config|config (is )?invalid"),
    (Failure::NoSearchManager, "no search manager|memory plugin unavailable|package subpath"),
    (Failure::EmbedderMissing, "unknown memory embedding provider"),
    (Failure::IndexMismatch, r"index (identity|was built for|metadata|[a-z ]+ changed)"),
    (Failure::NoCredit, r"quota|(http|status|failed:?|error:?) \(?4(02|29)\b"),
    (
        Failure::Credentials,
        r"(http|status|failed:?|error:?) \(?40[13]\b|unauthori[sz]ed|api[ _-]?key|credential|secret",
    ),
    (Failure::TooSlow, "timed out|time limit"),
];

impl Failure {
    pub fn of(message: &str) -> Self {
        static PATTERNS: LazyLock<RegexSet> = LazyLock::new(|| {
            RegexSet::new(WORDINGS.map(|wording| wording.1)).expect("tested patterns")
        });
        let first = PATTERNS.matches(&message.to_lowercase()).into_iter().next();
        first.map_or(Self::Unreachable, |first| WORDINGS[first].0)
    }
}

impl fmt::Display for Failure {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::BadConfig => "OpenClaw's configuration is invalid",
            Self::NoSearchManager => "OpenClaw gives other programs no search of this memory",
            Self::EmbedderMissing => "OpenClaw does not know the embedding provider",
            Self::IndexMismatch => {
                "the memory index was built for another embedding model or other settings"
            }
            Self::NoCredit => "the embedding provider is out of credit or over its rate limit",
            Self::Credentials => "the embedding provider's key is missing or was refused",
            Self::TooSlow => "OpenClaw's searches keep passing its time limit",
            Self::Unreachable => "the embedding provider is unreachable",
            Self::IndexMissing => "the memory index has never been built",
            Self::Disabled => "memory search is switched off",
            Self::BadVectors => "the embedding provider returns empty or unusable vectors",
        })
    }
}

impl std::error::Error for Failure {}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn openclaws_own_wordings_are_told_apart() {
        for (message, failure) in [
            ("index was built for model a, expected b", Failure::IndexMismatch),
            ("index FTS tokenizer changed", Failure::IndexMismatch),
            ("openai embeddings failed: 429 insufficient_quota", Failure::NoCredit),
            ("No API key found for provider \"openai\"", Failure::Credentials),
            ("embeddings failed (401)", Failure::Credentials),
            ("fetch failed: connect ECONNREFUSED 127.0.0.1:4290", Failure::Unreachable),
        ] {
            assert_eq!(Failure::of(message), failure, "{message}");
        }
    }
}
