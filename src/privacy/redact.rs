//! Replaces secrets and personal details with placeholders. Dates, versions, ordinary numbers and
//! prose survive.

#[path = "redact_labels.rs"]
mod labels;
#[path = "redact_rules.rs"]
mod rules;
#[path = "redact_values.rs"]
mod values;

use std::borrow::Cow;
use std::ops::Range;
use std::sync::LazyLock;

use regex::Regex;

use crate::text::format;
use rules::Rule;

/// Gives the text with some secrets replaced, or nothing if it found none.
type Pass = fn(&str) -> Option<String>;

static CREDENTIALS: LazyLock<Rules> = LazyLock::new(|| Rules::of(rules::CREDENTIALS));
static PERSONAL: LazyLock<Rules> = LazyLock::new(|| Rules::of(rules::PERSONAL));
static LOOKALIKES: LazyLock<Rules> = LazyLock::new(|| Rules::of(rules::LOOKALIKES));

const FOR_TEXT: &[Pass] = &[
    |text| CREDENTIALS.apply(text),
    labels::redact,
    |text| PERSONAL.apply(text),
    |text| LOOKALIKES.apply(text),
];
const FOR_IDS: &[Pass] = FOR_TEXT.split_at(3).0;

/// Redacts, drops control characters, and folds white space into single spaces.
pub fn redact(text: &str) -> String {
    let text = scrub(text, FOR_TEXT);
    let mut folded = String::with_capacity(text.len());
    for word in text.split_whitespace() {
        folded.extend([if folded.is_empty() { "" } else { " " }, word]);
    }
    folded
}

/// A memory's id or path, fit to print and still fit for a test set's `relevant`: ids are often
/// long, random or numeric, so only what is a secret by its prefix or its label goes.
pub fn redact_id(id: &str) -> String {
    let id = without_home(id);
    let (own, scrubbed) = (plain(&id), scrub(&id, FOR_IDS));
    format::printable(if scrubbed == own { &id } else { &scrubbed })
}

/// `path` with `~` for the home folder that it starts in, which holds its owner's name.
pub fn without_home(path: &str) -> Cow<'_, str> {
    static HOME: LazyLock<Regex> = LazyLock::new(|| {
        let home =
            r"^(?:/root|(?:/[a-z]+){0,2}/(?:home|Users)/[^/]+|[A-Za-z]:[\\/]Users[\\/][^\\/]+)";
        Regex::new(&format!(r"{home}([\\/])")).expect("a tested pattern")
    });
    HOME.replace(path, "~$1")
}

fn is_hidden(c: char) -> bool {
    format::is_invisible(c) && !c.is_whitespace()
}

fn plain(text: &str) -> Cow<'_, str> {
    if text.is_ascii() {
        return text.into();
    }
    text.replace(['\u{a0}', '\u{202f}'], " ").replace(['\u{2010}', '\u{2011}'], "-").into()
}

fn scrub<'a>(text: &'a str, passes: &[Pass]) -> Cow<'a, str> {
    let run = |text: Cow<'a, str>| {
        passes.iter().fold(text, |text, pass| pass(&text).map_or(text, Cow::Owned))
    };
    let text = plain(text);
    if !text.contains(is_hidden) {
        return run(text);
    }
    // Dropping a character can join a secret's halves, or glue it to a word: look both ways.
    let joined = run(text.replace(is_hidden, "").into());
    let apart = run(text.replace(is_hidden, " ").into());
    run(if apart.matches('[').count() > joined.matches('[').count() { apart } else { joined })
}

fn compile(pattern: &str) -> Regex {
    Regex::new(pattern).expect("a tested pattern")
}

/// `text` with a placeholder for each of `secrets`, which are in order. None if there are none.
fn replace(
    text: &str,
    secrets: impl IntoIterator<Item = (Range<usize>, &'static str)>,
) -> Option<String> {
    let (mut redacted, mut copied) = (String::new(), 0);
    for (secret, placeholder) in secrets {
        redacted.extend([&text[copied..secret.start], placeholder]);
        copied = secret.end;
    }
    (!redacted.is_empty()).then(|| redacted + &text[copied..])
}

struct Rules(Vec<(&'static Rule, Regex)>);

impl Rules {
    fn of(rules: &'static [Rule]) -> Self {
        let expand = |pattern: &str| {
            let pattern = pattern.replace("ARGS", rules::ARGS).replace("VALUE", rules::VALUE);
            compile(&pattern.replace("PHONE", rules::PHONE))
        };
        Self(rules.iter().map(|rule| (rule, expand(rule.pattern))).collect())
    }

    fn apply(&self, original: &str) -> Option<String> {
        self.0.iter().fold(None, |redacted: Option<String>, (rule, pattern)| {
            let text = redacted.as_deref().unwrap_or(original);
            // Nearly every text has no match, and this way of finding out allocates nothing.
            if !pattern.is_match(text) {
                return redacted;
            }
            let secrets = pattern
                .captures_iter(text)
                .map(|found| found.name("secret").unwrap_or_else(|| found.get_match()).range())
                .filter(|at| (rule.applies)(&text[..at.start], &text[at.clone()], &text[at.end..]));
            replace(text, secrets.map(|secret| (secret, rule.placeholder))).or(redacted)
        })
    }
}

#[cfg(test)]
#[path = "redact_tests.rs"]
mod tests;
