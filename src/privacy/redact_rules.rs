//! The secrets and personal details that a pattern can find.

use super::values::{
    digits, is_function_word, is_placeholder, looks_generated, looks_random, looks_secret,
};
use crate::text::words;

/// A pattern's group `secret` is replaced, or the whole match if it has none.
pub struct Rule {
    pub placeholder: &'static str,
    pub pattern: &'static str,
    /// Sees the text before the secret, the secret and the text after it.
    pub applies: fn(&str, &str, &str) -> bool,
}

const fn always(placeholder: &'static str, pattern: &'static str) -> Rule {
    Rule { placeholder, pattern, applies: |_, _, _| true }
}

/// A password on a command line. `ARGS` and `VALUE` stand for the patterns below.
const fn argument(pattern: &'static str) -> Rule {
    Rule {
        placeholder: "[SECRET]",
        pattern,
        applies: |_, secret, _| !is_placeholder(secret.trim_matches(['"', '\''])),
    }
}

/// A command's other arguments, on continued lines too, and then the space before a flag.
pub const ARGS: &str = r"(?-u:\b) (?: \\\r?\n | [^\n|;&] )*? \s";
pub const VALUE: &str = r#"(?<secret> "[^"\n]+" | '[^'\n]+' | [^\s`-][^\s`]* )"#;

/// What is a secret wherever it stands. Order matters: URL credentials look like e-mail addresses.
pub const CREDENTIALS: &[Rule] = &[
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
        // A password stops short of the next URL.
        pattern: r"://(?<secret>[^\s/:]*:(?:[^\s:]|:+[^\s/:])*|[^\s/:?#]+)@",
        applies: |_, secret, _| !is_host_and_port(secret),
    },
    Rule {
        placeholder: "[CREDS]",
        pattern: r"[A-Za-z0-9_]:(?<secret>[^\s:@/]{3,})@[A-Za-z0-9]",
        applies: |before, secret, after| {
            let is_driver = after.starts_with("@tcp(") || after.starts_with("@unix(");
            let is_other = before.ends_with("mailto:") || after.starts_with("@sha");
            is_driver || !is_other && !secret.contains('"') && looks_secret(secret, true)
        },
    },
    always(
        "[CREDS]",
        r#"(?x) (?-u:\b) (?: (?: curl | lftp | smbclient ) ARGS (?: -[a-zA-Z]*?[uU]
            | --(?:proxy-)?user )
                | https? \ (?: [^\n]*? \ )? -a )
            [\ =]? (?<secret> "[^"\n:]+:[^"\n]+" | '[^'\n:]+:[^'\n]+'
                | [^\s:,%"']+ [:,%] [^\s"']+ )"#,
    ),
    argument(
        r"(?x) (?-u:\b) (?: mysql[a-z]* | mariadb[a-z-]* | 7za? | unrar | rar ) ARGS -p VALUE",
    ),
    argument(
        r"(?x) (?-u:\b) (?: sshpass \ + -p | (?: login | mongo[a-z]* ) ARGS -p
            | (?: redis | valkey ) -cli ARGS -a | ldap[a-z]+ ARGS -w
            | (?: sqlcmd | bcp | ipmitool | mosquitto_[ps]ub | zip | unzip ) ARGS -P
            | htpasswd \ + -[a-zA-Z]*b[a-zA-Z]* \ + \S+ \ + \S+ \  | -pass(?:in|out)? \ + pass:
            | (?i-u: identified \ by ) ) (?: \ | \\\r?\n )* VALUE",
    ),
    argument(
        r"(?x) echo \ + VALUE \ * \| (?: \ * sudo \ -S | [^\n|]* (?: chpasswd
            | --password-stdin ) )",
    ),
    Rule {
        placeholder: "[SECRET]",
        pattern: r"(?x) (?i-u: login | credentials | creds | user(?:name)? \ ?/\ ? pass(?:word)? )
            [*:\ ]+ (?: is \ | are \ | with \ | as \ )? [^\s/:]+ (?: \ /\  | [/:] )
                (?<secret> [^\s/]\S{3,} )",
        applies: |_, secret, _| !is_placeholder(secret) && looks_secret(secret, false),
    },
    Rule {
        placeholder: "[SECRET]",
        pattern: r"(?x) (?<secret> [!-~]+ ) \ (?: is | as ) \ (?: the | my | our | your )
            (?: \ [A-Za-z-]+ ){0,2} \ pass (?: word | phrase | code ) (?: [.,] | \ for | (?m:$) )",
        applies: |_, secret, _| !is_placeholder(secret) && looks_secret(secret, false),
    },
    always("[SECRET]", r"(?i-u:\bpin(?: code)?(?: is |: ?))(?<secret>[0-9]{4,8})(?-u:\b)"),
    Rule {
        placeholder: "[SECRET]",
        pattern: r"(?x) (?i-u: (?: seed | recovery ) \ phrase | (?: recovery | backup ) \ codes? )
            \** : [*\ ]* (?<secret> [^\n]+ )",
        applies: |_, secret, _| !secret.split(' ').any(is_function_word),
    },
    always("[KEY]", r"eyJ[A-Za-z0-9_-]{5,}\.[A-Za-z0-9_-]{2,}\.[A-Za-z0-9_-]*"),
    Rule {
        placeholder: "[KEY]",
        pattern: r"(?:^|[^A-Za-z0-9]|\\n)(?<secret>[spr]k[-_][A-Za-z0-9_-]{10,})",
        applies: |_, secret, _| {
            const KINDS: [&str; 7] = ["proj", "ant", "or", "svcacct", "admin", "live", "test"];
            // `pk_` also begins the names of primary keys.
            let longer_than_words = if secret.starts_with("sk") { 10 } else { 16 };
            let mut parts = secret.split(['-', '_']).skip(1).peekable();
            secret.starts_with("sk") && parts.peek().is_some_and(|kind| KINDS.contains(kind))
                || looks_random(secret, 16)
                || parts.any(|part| part.len() >= longer_than_words || looks_generated(part))
        },
    },
    always(
        "[KEY]",
        r"(?x) (?: gh[pousr]_ | github_pat_ | gl(?:pat|rt|dt)- | xox[abceprs][-_] | xapp- | GOCSPX-
                | ya29\. | tskey- | do[opr]_v1_ | shp(?:at|ss|ca)_ | lin_api_ | dckr_pat_ | pypi-Ag
                | AGE-SECRET-KEY- ) [A-Za-z0-9_-]{10,}
            | xoxd- [A-Za-z0-9%+/=_-]{10,}
            | (?:AKIA | ASIA | ABIA | ACCA) [A-Z0-9]{16,}
            | (?: AIza | (?-u:\b) hv[sbr]\. ) [A-Za-z0-9_-]{20,}
            | SG\. [A-Za-z0-9_-]{16,} \. [A-Za-z0-9_-]{16,}
            | (?: (?: hf | npm | whsec | gsk | r8 | ntn | sbp ) _ | (?: xai
                | pplx ) - ) [A-Za-z0-9]{30,}
            | [0-9]{8,10} : AA [A-Za-z0-9_-]{30,}",
    ),
    always(
        "[KEY]",
        r"(?:hooks\.slack\.com/services|discord\.com/api/webhooks)/(?<secret>[A-Za-z0-9/_-]+)",
    ),
    Rule {
        placeholder: "[KEY]",
        pattern: r"(?x) (?i-u: bearer \ + | authorization: \ (?: basic | token ) \ + | [?&]key= )
            (?<secret> [A-Za-z0-9._~+/=-]{12,} )",
        applies: |before, secret, _| {
            looks_generated(secret) || looks_random(secret, 12) || before.ends_with("Basic ")
        },
    },
];

pub const PERSONAL: &[Rule] = &[
    always(
        "[EMAIL]",
        r"[\p{Latin}\p{Cyrillic}\p{Greek}0-9._%+'-]+@(?:[\p{Latin}\p{Cyrillic}0-9-]+\.)+[\p{Latin}\p{Cyrillic}]{2,}",
    ),
    always(
        "[PATH]",
        r#"(?x) (?: ^ | [^A-Za-z0-9_.-] | \ -[A-Za-z] )
            (?<secret> (?: /mnt/[a-z] | /[a-z] | /var | /export | /usr | /private | /data | /srv
                | /nfs )? / (?: home | Users | root ) /
                (?: [A-Z][a-z]+ \  [A-Z][a-z]+ / )? [^\s"'`]* [^\s"'`.,;:)\]] )"#,
    ),
    always(
        "[PATH]",
        r#"(?x) (?: [A-Za-z] : [\\/]+ (?i-u: users | documents\ and\ settings )
            | \\+ wsl \S*? \\ home ) [\\/]+
            (?: [^\s\\/:]+ (?: \  [^\s\\/:]+ ){1,2} [\\/] )? [^\s"'`]* [^\s"'`.,;:)\]]"#,
    ),
];

/// What is a secret or a phone number by its looks alone. Ids look the same.
pub const LOOKALIKES: &[Rule] = &[
    Rule {
        placeholder: "[KEY]",
        pattern: r"[A-Za-z0-9+/]{32,}={0,2}",
        applies: |_, secret, _| {
            let has_both_cases =
                secret.contains(char::is_uppercase) && secret.contains(char::is_lowercase);
            let is_path = secret.split('/').any(|part| part.len() >= 32 && is_hex(part))
                || secret.matches('/').count() * 8 > secret.len();
            has_both_cases && !is_path && looks_random(secret, 32)
        },
    },
    Rule {
        placeholder: "[KEY]",
        pattern: r"[A-Za-z0-9_-]{20,}",
        applies: |_, secret, _| {
            let mut parts = secret.split(['-', '_']);
            let has_long_parts = parts.clone().count() * 10 <= secret.len();
            parts.clone().any(|part| !is_hex(part) && looks_random(part, 20))
                || has_long_parts
                    && !parts.any(|part| part.len() > 7 && is_hex(part))
                    && looks_random(secret, 30)
        },
    },
    Rule {
        placeholder: "[HEX]",
        pattern: r"[0-9a-fA-F]{32,}",
        applies: |before, hex, _| !is_named_hash(before, hex),
    },
    Rule {
        placeholder: "[PHONE]",
        pattern: r"(?x) (?: \(? \+ [1-9] [0-9]* \)? | 00 \ ? [1-9] [0-9]{0,2} (?-u:\b) )
                (?: [\ .–-]? \( [0-9]{1,4} \) [0-9]* )? (?: (?: [\ .–/-]
                    | \ [/–-] \  ) [0-9]{1,10} ){0,5}
            | (?: 1 [\ .–-] )? (?: [(\[] [0-9]{2,5} [)\]] [\ .–-]? [0-9]{3,5} [\ .–-]?
                | [0-9]{3} [\ .–/-] [0-9]{3} [\ .–-] ) [0-9]{4}
            | \( 0 [0-9]{1,4} \) \ ? [0-9]{2,8} (?: [\ –-] [0-9]{2,6} ){0,3}
            | 0 [1-9] (?: [\ .-] [0-9]{2} ){4}
            | 0 [0-9]{1,4} (?: [\ /–-] | \ [/–-] \  ) [0-9]{3,8} (?: [\ –-] [0-9]{2,6} ){0,2}",
        applies: |before, number, after| {
            let fewest = if number.contains('+') { 8 } else { 10 };
            digits(number) >= fewest
                && stands_apart(before, after)
                && !is_in_time_or_date(before, number)
                && !is_decimal(number)
                && !is_list_of_sizes(number)
        },
    },
    // Bare digits could be anything, unless the words before them say what they are.
    Rule {
        placeholder: "[PHONE]",
        pattern: r"(?x) (?: PHONE | (?i-u: \b (?: cell | call | sms ) \b ) ) [A-Za-z\ .:\#=*]{1,20}
            (?<secret> [0-9]{7,15} | [0-9]{3}-[0-9]{4} )",
        applies: |before, number, after| {
            stands_apart(before, after) && !is_date(number) && !starts_with_unit(after)
        },
    },
    Rule {
        placeholder: "[PHONE]",
        pattern: r"(?x) PHONE (?i-u: \ number | \ no | \ is )* [\ .:：\#=*]*
            (?<secret> [0-9]{2,15} (?: [\ ./–-] [0-9]{2,8} ){0,4} )",
        applies: |before, number, after| {
            digits(number) >= 7 && stands_apart(before, after) && !is_date(number)
        },
    },
];

pub const PHONE: &str = r"(?i: (?-u:\b) (?: (?:tele)?phone | tel | mobile? | fax | whatsapp | handy
    | t[eé]l[eé](?:fono?|fone|foon|phone) | portable | m[oó]vil | cell?ulare? ) (?-u:\b)
    | телефон | тел\. | 电话 | 電話 | 手机 | 手機 | 携帯 | 전화 )";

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

/// Such as the end of `10:05 2026 1200`.
fn is_in_time_or_date(before: &str, number: &str) -> bool {
    let inside = before.strip_suffix([':', '/']);
    number.starts_with('0')
        && inside.is_some_and(|rest| rest.ends_with(|c: char| c.is_ascii_digit()))
}

fn is_decimal(number: &str) -> bool {
    number.contains('.') && number.parse::<f64>().is_ok()
}

fn is_host_and_port(text: &str) -> bool {
    let ends = ['/', '?', ',', '|', '"', ')'];
    let port = text.split_once(':').and_then(|(_, rest)| rest.split_once(ends));
    port.is_some_and(|(port, _)| port.parse::<u16>().is_ok())
}

/// A commit's hash or a file's checksum, by the words before it.
fn is_named_hash(before: &str, hex: &str) -> bool {
    const NAMES: [&str; 12] = [
        "commit", "git", "revert", "merge", "cherry", "rebase", "revision", "head", "sha", "md5",
        "checksum", "digest",
    ];
    let near = &before[before.ceil_char_boundary(before.len().saturating_sub(40))..];
    let near = words::list(near.rsplit('\n').next().unwrap_or_default());
    let is_name = |word: &String| {
        let stem = word.trim_end_matches(|c: char| c.is_ascii_digit() && word.starts_with("sha"));
        NAMES.iter().any(|name| *name == stem || words::stem(name) == words::stem(word))
    };
    [32, 40, 64].contains(&hex.len()) && near.iter().any(is_name)
}

fn is_hex(text: &str) -> bool {
    text.chars().all(|c| c.is_ascii_hexdigit() || c == '-')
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
