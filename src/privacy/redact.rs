//! Replaces secrets and personal details with placeholders. Dates, versions and ordinary numbers survive.

use std::borrow::Cow;
use std::sync::LazyLock;

use regex::Regex;

use crate::text::format;

/// A pattern's group `secret` is replaced, or the whole match if it has none.
struct Rule {
    placeholder: &'static str,
    pattern: &'static str,
    /// Sees the text before the secret, the secret and the text after it.
    applies: fn(&str, &str, &str) -> bool,
}

const fn always(placeholder: &'static str, pattern: &'static str) -> Rule {
    Rule { placeholder, pattern, applies: |_, _, _| true }
}

const LONGEST_KEYWORD: usize = 40;

/// Order matters: URL credentials look like e-mail addresses, and keys hold runs of hex and digits.
const RULES: &[Rule] = &[
    always(
        "[PRIVATE KEY]",
        r"(?s)-----BEGIN [A-Z0-9 ]*PRIVATE KEY[A-Z ]*-----.*?(?:-----END [A-Z0-9 ]*PRIVATE KEY[A-Z ]*-----|\z)",
    ),
    // A chunk can begin in the middle of a key.
    always(
        "[PRIVATE KEY]",
        r"(?:[A-Za-z0-9+/=]{40,}\s+)+[A-Za-z0-9+/=]*\s*-----END [A-Z0-9 ]*PRIVATE KEY[A-Z ]*-----",
    ),
    Rule {
        placeholder: "[CREDS]",
        pattern: r"://(?<secret>[^\s/:]*:\S*|[^\s/:?#]+)@",
        applies: |_, secret, _| !is_host_and_port(secret),
    },
    always(
        "[CREDS]",
        r#"\bcurl\b[^\n]{0,80}? (?:-u|--user)[ =]["']?(?<secret>[^\s:"']+:[^\s"']+)"#,
    ),
    always("[KEY]", r"eyJ[A-Za-z0-9_-]{5,}\.[A-Za-z0-9_-]{2,}\.[A-Za-z0-9_-]*"),
    Rule {
        placeholder: "[KEY]",
        pattern: r"(?:^|[^A-Za-z0-9]|\\n)(?<secret>[spr]k[-_][A-Za-z0-9_-]{10,})",
        applies: |_, secret, _| {
            // `pk_` also begins the names of primary keys.
            let longer_than_words = if secret.starts_with("sk") { 10 } else { 16 };
            secret
                .split(['-', '_'])
                .any(|part| part.len() >= longer_than_words || looks_generated(part))
        },
    },
    always(
        "[KEY]",
        r"(?x) (?:gh[pousr]_ | github_pat_ | glpat- | xox[abceprs][-_] | xapp- | GOCSPX- | ya29\.) [A-Za-z0-9_-]{10,}
            | xoxd- [A-Za-z0-9%+/=_-]{10,}
            | (?:AKIA | ASIA | ABIA | ACCA) [A-Z0-9]{16,}
            | AIza [A-Za-z0-9_-]{20,}
            | (?:hf | npm | whsec | gsk) _ [A-Za-z0-9]{30,}
            | [0-9]{8,10} : AA [A-Za-z0-9_-]{30,}",
    ),
    always(
        "[KEY]",
        r"(?:hooks\.slack\.com/services|discord\.com/api/webhooks)/(?<secret>[A-Za-z0-9/_-]+)",
    ),
    Rule {
        placeholder: "[KEY]",
        pattern: r"(?i-u:bearer +|authorization: basic +|[?&]key=)(?<secret>[A-Za-z0-9._~+/=-]{12,})",
        applies: |_, secret, _| looks_generated(secret),
    },
    always(
        "[SECRET]",
        r#"(?x) (?: (?i-u: password | passwd | passphrase | pwd) ["'*]* [\ \t]* (?: :?=+>? | : ) \**
                  | (?i-u: secret | token | _pass | (?:api | access | secret | private) [_-]? key) ["']? [\ \t]* :?=+>? )
            [\ \t]* (?<secret> "[^"\n]+" | '[^'\n]+' | \S+)"#,
    ),
    always("[SECRET]", r"<(?i-u:password|passphrase|secret|token|api[_-]?key)>(?<secret>[^<]+)</"),
    // In prose these words are mostly followed by more prose, so the value must look like a secret.
    Rule {
        placeholder: "[SECRET]",
        pattern: r#"(?x) (?i-u: (?: api | access | secret | private ) [\ _-]? key | password | passphrase | secret | token ) ["'*]*
            (?: (?: :\** | \ *\| ) [\ \t]* | (?: \ is | \ was )? [\ \t]+ ) (?<secret> [^\s\[]{6,} )"#,
        applies: |_, secret, _| {
            let value = secret.trim_matches(|c: char| c.is_ascii_punctuation());
            let is_base64 =
                value.len() >= 20 && value.chars().all(|c| c.is_alphanumeric() || "+/".contains(c));
            !secret.starts_with(['/', '~'])
                && !is_jargon(value)
                && (looks_generated(value) || is_base64)
        },
    },
    always(
        "[EMAIL]",
        r"[\p{Latin}\p{Cyrillic}\p{Greek}0-9._%+'-]+@(?:[\p{Latin}\p{Cyrillic}0-9-]+\.)+[\p{Latin}\p{Cyrillic}]{2,}",
    ),
    always(
        "[PATH]",
        r#"(?x) (?: ^ | [^A-Za-z0-9_.-] | \ -[A-Za-z] )
            (?<secret> (?: /mnt/[a-z] | /[a-z] | /var | /export | /usr | /private | /data | /srv | /nfs )? / (?: home | Users | root ) /
                (?: [A-Z][a-z]+ \  [A-Z][a-z]+ / )? [^\s"'`]* [^\s"'`.,;:)\]] )"#,
    ),
    always(
        "[PATH]",
        r#"(?x) (?: [A-Za-z] : [\\/]+ (?i-u: users | documents\ and\ settings ) | \\+ wsl \S*? \\ home ) [\\/]+
            (?: [^\s\\/:]+ (?: \  [^\s\\/:]+ ){1,2} [\\/] )? [^\s"'`]* [^\s"'`.,;:)\]]"#,
    ),
    always("[HEX]", r"[0-9a-fA-F]{32,}"),
    Rule {
        placeholder: "[PHONE]",
        pattern: r"(?x) \+ [1-9] [0-9]* (?: [\ .-]? \( [0-9]{1,4} \) [0-9]* )? (?: [\ .-] [0-9]{1,8} ){0,5}
            | (?: 1 [\ .-] )? (?: \( [0-9]{2,5} \) [\ .-]? [0-9]{3,5} [\ .-]? | [0-9]{3} [\ .-] [0-9]{3} [\ .-] ) [0-9]{4}
            | 0 [1-9] (?: [\ .] [0-9]{2} ){4}
            | 0 [0-9]{2,4} [\ /-] [0-9]{3,8} (?: [\ -] [0-9]{2,6} ){0,2}",
        applies: |before, number, after| {
            let fewest = if number.starts_with('+') { 8 } else { 10 };
            digits(number) >= fewest
                && stands_apart(before, after)
                && !is_decimal(number)
                && !is_list_of_sizes(number)
        },
    },
    // Bare digits could be anything, unless the words before them say what they are.
    Rule {
        placeholder: "[PHONE]",
        pattern: r"(?i-u:\b(?:(?:tele)?phone|tel|mobile|cell|fax|call|whatsapp|sms)\b)[A-Za-z .:#=]{1,20}(?<secret>[0-9]{7,15}|[0-9]{3}-[0-9]{4})",
        applies: |before, number, after| {
            stands_apart(before, after) && !is_date(number) && !starts_with_unit(after)
        },
    },
    Rule {
        placeholder: "[PHONE]",
        pattern: r"(?i-u:\b(?:(?:tele)?phone|tel|mobile|fax|whatsapp)(?: number| no| is)*)[ .:#=]+(?<secret>[0-9]{2,6}(?:[ -][0-9]{2,8}){1,4})",
        applies: |before, number, after| {
            digits(number) >= 7 && stands_apart(before, after) && !is_date(number)
        },
    },
];

fn digits(text: &str) -> usize {
    text.bytes().filter(u8::is_ascii_digit).count()
}

fn looks_generated(value: &str) -> bool {
    value.len() >= 6 && digits(value) > 0 && value.bytes().any(|byte| byte.is_ascii_alphabetic())
}

fn is_number_with_unit(value: &str) -> bool {
    let number = value.trim_start_matches('v').trim_end_matches(|c: char| c.is_ascii_alphabetic());
    number.chars().all(|c| c.is_ascii_digit() || ".-:T".contains(c)) && number.contains(['.', '-'])
}

/// What follows `token` or `secret` in technical prose: a version or date, an algorithm, or a numeric setting.
fn is_jargon(value: &str) -> bool {
    let is_setting = value
        .split_once('=')
        .is_some_and(|(name, number)| digits(name) == 0 && number.parse::<u32>().is_ok());
    let algorithms = ["sha256", "sha512", "base64", "oauth2", "ed25519"];
    is_number_with_unit(value)
        || is_setting
        || algorithms.iter().any(|name| name.eq_ignore_ascii_case(value))
}

/// Such as `128 256 1024`.
fn is_list_of_sizes(numbers: &str) -> bool {
    numbers.split(' ').all(|size| {
        size.parse::<u32>().is_ok_and(|n| n.is_power_of_two() || n % 100 == 0) && size.len() <= 4
    }) && !numbers.starts_with(['+', '0'])
}

fn is_date(number: &str) -> bool {
    let day = number.split(' ').next().and_then(|day| day.parse::<jiff::civil::Date>().ok());
    day.is_some_and(|day| (1990..2100).contains(&day.year()))
}

fn starts_with_unit(after: &str) -> bool {
    let word = after
        .trim_start_matches(' ')
        .split(|c: char| !c.is_alphabetic())
        .next()
        .unwrap_or_default();
    ["ms", "ns", "seconds", "bytes", "tokens", "rows"].contains(&word)
}

fn is_decimal(number: &str) -> bool {
    number.contains('.') && number.parse::<f64>().is_ok()
}

fn is_host_and_port(text: &str) -> bool {
    let port = text.split_once(':').and_then(|(_, rest)| rest.split_once(['/', '?']));
    port.is_some_and(|(port, _)| port.parse::<u16>().is_ok())
}

/// Not part of a longer number, version or identifier.
fn stands_apart(before: &str, after: &str) -> bool {
    fn continues(mut outward: impl Iterator<Item = char>) -> bool {
        match outward.next() {
            Some('.' | '-') => outward.next().is_some_and(|c| c.is_ascii_digit()),
            Some(c) => c.is_ascii_alphanumeric() && c != 'x',
            None => false,
        }
    }
    !continues(before.chars().rev()) && !continues(after.chars())
}

/// Redacts, drops control characters, and folds white space into single spaces.
pub fn redact(text: &str) -> String {
    scrub(text, &[]).split_whitespace().collect::<Vec<_>>().join(" ")
}

/// A memory's id or path, fit to print and still fit for a test set's `relevant`: ids are often
/// long, random or numeric, so only what is a secret by its prefix or its label goes.
pub fn redact_id(id: &str) -> String {
    format::printable(&scrub(&without_home(id), &["[HEX]", "[PHONE]"]))
}

/// Whether redaction would change `line`, white space aside.
pub fn is_sensitive(line: &str) -> bool {
    let line = plain(line);
    line.contains(is_hidden) || apply_rules(line.clone(), &[]) != line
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

fn plain(text: &str) -> String {
    text.replace(['\u{a0}', '\u{202f}'], " ").replace(['\u{2010}', '\u{2011}'], "-")
}

fn scrub(text: &str, kept: &[&str]) -> String {
    let mut text = plain(text);
    if text.contains(is_hidden) {
        // Dropping a character can join a secret's halves, or glue it to a word: look both ways.
        let joined = apply_rules(text.replace(is_hidden, ""), kept);
        let apart = apply_rules(text.replace(is_hidden, " "), kept);
        text =
            if apart.matches('[').count() > joined.matches('[').count() { apart } else { joined };
    }
    apply_rules(text, kept)
}

fn apply_rules(text: String, kept: &[&str]) -> String {
    static PATTERNS: LazyLock<Vec<Regex>> = LazyLock::new(|| {
        RULES.iter().map(|rule| Regex::new(rule.pattern).expect("a tested pattern")).collect()
    });
    let rules = RULES.iter().zip(PATTERNS.iter());
    rules.filter(|(rule, _)| !kept.contains(&rule.placeholder)).fold(
        text,
        |text, (rule, pattern)| {
            let mut redacted = String::new();
            let (mut copied, mut from) = (0, 0);
            while let Some(found) = pattern.captures_at(&text, from) {
                let secret = found.name("secret").unwrap_or_else(|| found.get_match());
                from = found.get_match().end();
                if (rule.applies)(&text[..secret.start()], secret.as_str(), &text[secret.end()..]) {
                    redacted.extend([&text[copied..secret.start()], rule.placeholder]);
                    copied = secret.end();
                } else if secret.start() > found.get_match().start()
                    && secret.len() <= LONGEST_KEYWORD
                {
                    // What was taken for a value may introduce the real one, as in `secret access key: …`.
                    from = secret.start();
                }
            }
            if copied == 0 { text } else { redacted + &text[copied..] }
        },
    )
}

#[cfg(test)]
#[path = "redact_tests.rs"]
mod tests;
