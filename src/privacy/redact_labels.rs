//! Finds the secrets that only a label gives away: a name that means one, then a value, in any
//! markup. How sure the name is, and how the two are joined, decide what the value must look like.

use std::ops::Range;
use std::sync::LazyLock;

use regex::Regex;

use super::values::{
    is_placeholder, is_prose, looks_generated, looks_random, {self},
};
use super::{compile, replace};
use crate::text::words;

const PLACEHOLDER: &str = "[SECRET]";
/// The word for a password in other languages, as a pattern.
const FOREIGN: &str = r"passwort|kennwort|wachtwoord|l[öo]senord|adgangskode|passord|salasana
    |contrase[ñn]a|clave|senha|palavra-passe|mot\ de\ passe|mdp|parola|parolă|has[łl]o|heslo|jelszó
    |lozinka|şifre|парол[ьяеи]|κωδικός|mật\ khẩu|kata\ sandi|密码|密碼|口令|密钥|密鑰|パスワード
    |暗証番号|비밀번호|암호|รหัสผ่าน|पासवर्ड|كلمة\ (?:المرور|السر)|סיסמה";
/// Parts of a name that make it a setting about a secret, as in `PASSWORD_MIN_LENGTH`.
const SETTINGS: &str = "file path dir url uri endpoint length len min max num count limit budget \
    size ttl expiry expires expiration timeout age days name type policy enabled enable disabled \
    require required allow use has env header field mode method provider rotation manager reset \
    prompt command cmd stdin authentication ref usage rate public source store";
const SECRET_KEYS: &str = "api access secret private encryption signing master license licence \
    auth app client account admin recovery shared preshared deploy service subscription";
const NO_PASSWORDS: &str = "bypass compass encompass surpass trespass overpass underpass lowpass \
    highpass bandpass multipass lastpass keepass sshpass askpass oldpwd";
const LONGEST_NAME: usize = 80;
const LONGEST_LINE: usize = 600;

#[derive(Clone, Copy, PartialEq, PartialOrd)]
enum Label {
    /// Such as `sort_key`: only a random value is a secret.
    Possible,
    /// Such as `token`, which is also an everyday word.
    Secret,
    Password,
}

#[derive(Clone, Copy, PartialEq)]
enum Joint {
    /// As in code, where whatever follows is the value.
    Assigned,
    Colon,
    /// `is`, `set to` or a dash.
    Verb,
    Space,
}

static KEYWORD: LazyLock<Regex> = LazyLock::new(|| {
    compile(&format!(
        "(?ix) (?-u: pass|pw|psk|pin|secret|token|key|auth|cred|sig|salt|cookie) | {FOREIGN}"
    ))
});

pub fn redact(text: &str) -> Option<String> {
    let (mut secrets, mut from) = (Vec::new(), 0);
    while let Some(keyword) = KEYWORD.find_at(text, from) {
        let name = name_around(text, keyword.range());
        from = name.end;
        let found = label(text, &name).and_then(|label| value(text, &name, label));
        if let Some(secret) = found {
            from = secret.end;
            let placeholder =
                placeholder(&text[name.end.min(secret.start)..secret.start], &text[secret.clone()]);
            secrets.push((secret, placeholder));
        }
    }
    let labelled = replace(text, secrets);
    if from == 0 {
        return None;
    }
    let text = labelled.as_deref().unwrap_or(text);
    replace(text, table_cells(text).into_iter().map(|cell| (cell, PLACEHOLDER))).or(labelled)
}

/// In prose, a long hexadecimal value reads the same with a label as without. The embedded judge
/// was calibrated on that, and another placeholder changes its ratings.
fn placeholder(joint: &str, secret: &str) -> &'static str {
    let is_hex = secret.len() >= 32 && secret.bytes().all(|byte| byte.is_ascii_hexdigit());
    if is_hex && !joint.contains([':', '=']) { "[HEX]" } else { PLACEHOLDER }
}

fn name_around(text: &str, keyword: Range<usize>) -> Range<usize> {
    let is_part = |byte: &&u8| byte.is_ascii_alphanumeric() || b"_-".contains(byte);
    let bytes = text.as_bytes();
    let left = bytes[..keyword.start].iter().rev().take(LONGEST_NAME).take_while(is_part).count();
    // A script without spaces may put the value right after the word.
    let most = if bytes[keyword.end - 1].is_ascii() { LONGEST_NAME } else { 0 };
    let right = bytes[keyword.end..].iter().take(most).take_while(is_part).count();
    keyword.start - left..keyword.end + right
}

/// `dbAdmin_PW` has the parts `db`, `admin` and `pw`.
fn parts(name: &str) -> Vec<String> {
    let mut spaced = String::new();
    let mut last = ' ';
    for c in name.chars() {
        spaced.extend((c.is_uppercase() && last.is_lowercase()).then_some(' '));
        spaced.push(if c == '_' || c == '-' || c.is_ascii_digit() { ' ' } else { c });
        last = c;
    }
    spaced.split_whitespace().map(str::to_lowercase).collect()
}

fn is_among(list: &str, word: &str) -> bool {
    list.split(' ').any(|listed| listed == word)
}

fn label(text: &str, name: &Range<usize>) -> Option<Label> {
    static FOREIGN_WORD: LazyLock<Regex> =
        LazyLock::new(|| compile(&format!("(?ix)(?:{FOREIGN})$")));
    let written = &text[name.clone()];
    let parts = parts(written);
    let before = line_before(text, name.start).to_lowercase();
    let word_before = before.split_whitespace().next_back().unwrap_or_default();
    let word_before = word_before.trim_matches(|c: char| !c.is_alphanumeric());
    let is_code = written.starts_with("--")
        || written.contains('_')
        || !written.contains(char::is_lowercase)
        || before.ends_with(['"', '\'', '?', '&', ';', '.'])
        || before.trim_start_matches([' ', '\t', '-', '*']).is_empty()
        || before.contains("user")
        || before.contains("login");
    let of_part = |(at, part): (usize, &String)| {
        let ends = |words: &[&str]| words.iter().any(|word| part.ends_with(word));
        let qualifier = at.checked_sub(1).map_or(word_before, |at| &parts[at]);
        Some(match part.as_str() {
            part if is_among(NO_PASSWORDS, part) || written.eq_ignore_ascii_case("1password") => {
                return None;
            }
            _ if ends(&["password", "passwd", "passphrase", "passcode", "pwd"]) => Label::Password,
            "pass" | "pw" | "pin" if !is_code && written != "pw" => Label::Possible,
            "pin" if written.ends_with("PIN") => Label::Password,
            "psk" => Label::Password,
            _ if ends(&["pass", "pw"]) => Label::Password,
            _ if ends(&["secret", "token"]) => Label::Secret,
            "auth" | "credential" | "credentials" | "creds" if is_code => Label::Secret,
            "key" if is_among(SECRET_KEYS, qualifier) => Label::Secret,
            _ if part.strip_suffix("key").is_some_and(|kind| is_among(SECRET_KEYS, kind)) => {
                Label::Secret
            }
            "auth" | "credential" | "credentials" | "creds" | "sig" | "signature" | "salt"
            | "cookie" | "secrets" | "passwords" | "keys" => Label::Possible,
            _ if ends(&["key"]) => Label::Possible,
            _ => return None,
        })
    };
    let labels = parts.iter().enumerate().filter_map(of_part);
    let label = labels.reduce(|a, b| if b > a { b } else { a });
    let label = label.or_else(|| FOREIGN_WORD.is_match(written).then_some(Label::Password))?;
    let is_setting = parts.iter().any(|part| is_among(SETTINGS, part));
    Some(if is_setting { Label::Possible } else { label })
}

fn line_before(text: &str, at: usize) -> &str {
    let start = text.ceil_char_boundary(at.saturating_sub(LONGEST_NAME));
    text[start..at].rsplit('\n').next().unwrap_or_default()
}

fn line_after(text: &str, at: usize) -> &str {
    text[at..text.floor_char_boundary(at + LONGEST_LINE)].split('\n').next().unwrap_or_default()
}

/// How the value is joined to the name, and where it starts.
fn joint(text: &str, name: &Range<usize>) -> Option<(Joint, usize)> {
    static JOINT: LazyLock<Regex> = LazyLock::new(|| {
        compile(
            r#"(?x) \A (?:
              (?<field> [\\"']* ,? \s* [\\"']* (?i-u:value) [\\"']* \ * [:=] | ["'] , \ * | \( )
            | [*_`"'\\\]]* (?: \ * [(\[（] [^()\[\]\n]* [)\]）] [*_`]* )?
              (?: \ (?: for | of | on | to | at | für | de | du | del | do | для | от )
                  (?: \ [^\s:=]+ ){1,4}? )??
              (?: [\ \t]* (?<assigned> :?=+>? ) | [\ \t]* (?<colon> [:：] ) (?: [*_]+ (?: \s
                  | \z ) )??
                | (?<verb> \ + (?: [-–—→] | -> | is | was | ist | lautet | es | est | é | è | är
                    | er | to
                    | (?: (?: is | was | has\ been ) \ )? (?: set | changed | reset
                        | rotated ) \ to )
                    (?: \ now | \ still )? :? \  | \ * [是为為は는은] ) ) )"#,
        )
    });
    let rest = &text[name.end..text.floor_char_boundary(name.end + 2 * LONGEST_NAME)];
    let before = line_before(text, name.start);
    if before.ends_with('<') && rest.starts_with('>') {
        return line_after(text, name.end)
            .contains("</")
            .then_some((Joint::Assigned, name.end + 1));
    }
    let Some(found) = JOINT.captures(rest) else {
        let words: Vec<&str> = before.split_whitespace().rev().take(2).collect();
        let is_argument = text[name.clone()].starts_with("--")
            || matches!(words[..], ["ENV" | "setenv" | "setx", ..] | [_, "login"])
            || before.contains(" set ")
                && (before.ends_with('.') || text[name.clone()].contains('_'))
            || words.is_empty() && &text[name.clone()] == "requirepass";
        let marks = rest.len() - rest.trim_start_matches(['*', '`', '"', '\'']).len();
        return Some((if is_argument { Joint::Assigned } else { Joint::Space }, name.end + marks));
    };
    let mut end = name.end + found.get_match().end();
    let joint = match () {
        () if found.name("colon").is_some() => Joint::Colon,
        () if found.name("verb").is_some_and(|verb| verb.as_str() == " to ") => Joint::Space,
        () if found.name("verb").is_some() => Joint::Verb,
        // A call or a list holds a value only if it is a literal.
        () if found.get_match().as_str().ends_with(['(', ',', ' ']) => {
            let is_literal = text[end..].starts_with(['"', '\'']);
            let is_call = before.ends_with(['"', '\''])
                == before.trim_end_matches(['"', '\'']).ends_with('(');
            return (is_literal && is_call).then_some((Joint::Assigned, end));
        }
        () => Joint::Assigned,
    };
    // Emphasis may close after the colon, as in `**Password:** x`.
    let after_marks = text[end..].trim_start_matches(['*', '_']);
    if after_marks.starts_with(char::is_whitespace) {
        end = text.len() - after_marks.len();
    }
    Some((joint, end))
}

fn value(text: &str, name: &Range<usize>, label: Label) -> Option<Range<usize>> {
    let (joint, after) = joint(text, name)?;
    let whole = line_after(text, after);
    let line = whole.trim_start_matches([' ', '\t']);
    let start = after + whole.len() - line.len();
    let before = line_before(text, name.start);
    let is_heading = before.starts_with('#') || before.starts_with("**");
    if ["", "|", "|-", ">", ">-", "\\"].contains(&line.trim_end()) {
        let is_open = joint == Joint::Colon || line.starts_with('\\') || is_heading;
        return below(text, start + line.len(), label, line.starts_with(['|', '>']))
            .filter(|_| is_open);
    }
    let written = &text[name.clone()];
    if start == name.end && written.is_ascii() {
        return None;
    }
    // An everyday word is a label only where a label stands: `secret: x`, not `the secret: x`.
    let is_field = label == Label::Password
        || parts(written).len() > 1
        || before.ends_with(['"', '\'', '.'])
        || match &words::list(before)[..] {
            [] => true,
            [kind] => !words::is_stop_word(kind),
            _ => false,
        };
    let takes_words = label > Label::Possible
        && match joint {
            Joint::Assigned => true,
            Joint::Colon => is_field,
            Joint::Verb => label == Label::Password,
            Joint::Space => false,
        };
    let fits = |value: &str| match label {
        Label::Possible => looks_random(value, 12),
        _ => values::looks_secret(value, label == Label::Password && joint != Joint::Space),
    };
    if let Some((length, inner)) = values::enclosed(line) {
        let is_literal = takes_words || label == Label::Password && line.starts_with('\'');
        let is_secret = !is_placeholder(inner) && (is_literal || fits(inner));
        return is_secret.then_some(start..start + length);
    }
    let ends = |c: char| {
        c.is_whitespace()
            || "，。；、".contains(c)
            || c == '&' && before.ends_with(['?', '&'])
            || c == '<' && before.ends_with('<')
    };
    let token = text[start..].split(ends).next().unwrap_or_default();
    let bare = token.trim_end_matches(['.', ',', ';', ')', '"', '\'', '`', '}']);
    let is_flag = token.starts_with('-') && joint != Joint::Colon && whole != line;
    if is_placeholder(bare) || is_flag {
        return None;
    }
    let is_spaced = whole != line;
    if fits(bare) || takes_words && joint == Joint::Assigned && !(is_spaced && is_prose(bare)) {
        return Some(start..start + bare.len());
    }
    if !takes_words {
        return None;
    }
    // Plain words: one that ends the clause, or a passphrase up to where prose begins.
    let clause = line.split([',', ';', '(', '|', '#', '，', '。', '；']).next().unwrap_or_default();
    let clause = clause.split(". ").next().unwrap_or_default().trim_end_matches([' ', '.', '\r']);
    let is_alone = clause.len() <= token.len();
    // As in `Password: changed to …`.
    let last = clause.rsplit(' ').next().filter(|last| !is_placeholder(last));
    let last = last.filter(|last| label == Label::Password && values::looks_secret(last, false));
    if values::is_remark(bare) || is_prose(bare) && !(is_alone && joint == Joint::Colon) {
        return last.map(|last| start + clause.len() - last.len()..start + clause.len());
    }
    if last.is_some() {
        return Some(start..start + clause.len());
    }
    if is_alone || label != Label::Password || joint != Joint::Colon {
        let is_word = bare.chars().count() >= 4 && (joint == Joint::Colon || bare.is_ascii());
        return (is_alone && is_word).then_some(start..start + bare.len());
    }
    let words = clause.split(' ').take_while(|word| !values::is_function_word(word));
    Some(start..start + words.map(|word| word.len() + 1).sum::<usize>().checked_sub(1)?)
}

/// A value on a line of its own under its label, past blank lines and a code fence.
fn below(text: &str, line_end: usize, label: Label, is_block: bool) -> Option<Range<usize>> {
    let mut start = line_end;
    let near = &text[line_end..text.floor_char_boundary(line_end + 8 * LONGEST_LINE)];
    let mut lines = near.split_inclusive('\n');
    let line = lines.find(|line| {
        let is_skipped = line.trim().is_empty() || line.trim_start().starts_with("```");
        start += if is_skipped { line.len() } else { 0 };
        !is_skipped
    })?;
    let indent = &line[..line.len() - line.trim_start().len()];
    if is_block && label > Label::Possible && !indent.is_empty() {
        let rest: usize = lines.take_while(|line| line.starts_with(indent)).map(str::len).sum();
        return Some(
            start + indent.len()..start + text[start..][..line.len() + rest].trim_end().len(),
        );
    }
    let item = line.trim_start().trim_start_matches("- ").trim_start_matches("> ");
    let start = start + line.len() - item.len();
    let item = item.trim_end();
    is_lone_secret(item, label).then_some(start..start + item.len())
}

/// Whether a cell, or a line, that stands under or beside a label is its value.
fn is_lone_secret(cell: &str, label: Label) -> bool {
    let enclosed = values::enclosed(cell).map(|(_, inner)| inner);
    let value = enclosed.unwrap_or(cell);
    let is_one = !value.contains(' ') && !value.ends_with(':') || cell.starts_with('`');
    is_one
        && !is_placeholder(value)
        && match label {
            Label::Possible => looks_random(value, 12),
            Label::Secret => looks_generated(value) || value.len() >= 10 && !is_prose(value),
            Label::Password => value.chars().count() >= 4 && !values::is_remark(value),
        }
}

/// The cells of a table that stand under a label in its header, or to the right of one.
fn table_cells(text: &str) -> Vec<Range<usize>> {
    let label_of = |cell: &str| {
        let name = cell.split('(').next()?.trim_matches([' ', '*', '`', '_', ':', '"']);
        let keyword = KEYWORD.find_iter(name).last().filter(|_| name.split(' ').count() <= 3)?;
        let around = name_around(name, keyword.range());
        label(name, &around).filter(|_| around.end == name.len())
    };
    let (mut secrets, mut columns, mut start) = (Vec::new(), Vec::new(), 0);
    let mut lines = text.split_inclusive('\n').peekable();
    while let Some(line) = lines.next() {
        let is_csv = line.contains(',') && !line.contains(", ");
        let delimiter = ['|', '\t'].into_iter().find(|&c| line.contains(c));
        let delimiter = delimiter.or(is_csv.then_some(',')).filter(|_| line.len() <= LONGEST_LINE);
        let mut at = start;
        start += line.len();
        let Some(delimiter) = delimiter else {
            columns.clear();
            continue;
        };
        let cells: Vec<&str> = line.split(delimiter).collect();
        let labels: Vec<Option<Label>> = cells.iter().map(|cell| label_of(cell.trim())).collect();
        let is_ruled = lines.peek().is_some_and(|next| next.contains("--") && next.contains('|'));
        if is_ruled || columns.is_empty() && delimiter != '|' {
            columns = labels;
            continue;
        }
        for (index, cell) in cells.iter().enumerate() {
            let beside = index.checked_sub(1).and_then(|left| labels[left]);
            let above = columns.get(index).copied().flatten();
            let label = above.filter(|_| columns.len() == cells.len()).or(beside);
            if labels[index].is_none()
                && label.is_some_and(|label| is_lone_secret(cell.trim(), label))
            {
                let from = at + cell.len() - cell.trim_start().len();
                secrets.push(from..from + cell.trim().len());
            }
            at += cell.len() + 1;
        }
    }
    secrets
}
