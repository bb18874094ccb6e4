//! YAML as JSON values. Scalars stay as they were written, so `1.10` and `007` are no numbers.

use std::fmt;

use anyhow::{Result, anyhow, ensure};
use serde::Deserialize;
use serde::de::{Deserializer, MapAccess, SeqAccess, Visitor};
use serde_json::Value;
use serde_saphyr::{Error, NonFiniteFloatPolicy, Spanned};

const DEEPEST: usize = 32;

/// Every document of `text`, with the line on which it starts.
pub fn parse_all(text: &str) -> Result<Vec<(usize, Value)>> {
    let options = serde_saphyr::options! {
        budget: serde_saphyr::budget! {
            max_depth: DEEPEST,
            max_documents: usize::MAX,
            enforce_alias_anchor_ratio: false,
        },
        non_finite_float_policy: NonFiniteFloatPolicy::PassThrough,
        with_snippet: false,
    };
    let document = |node: Result<Spanned<Node>, Error>| {
        let node = node.map_err(|error| without_quotation(&error))?;
        Ok((node.referenced.line() as usize, as_written(node, text)?))
    };
    serde_saphyr::iter_from_str_with_options(text, options).map(document).collect()
}

/// The parser's own message could quote the file.
fn without_quotation(error: &Error) -> anyhow::Error {
    let line = error.location().map_or(1, |location| location.line());
    match error.original_error() {
        Error::DuplicateMappingKey { .. } => {
            anyhow!("line {line} gives a YAML entry a key twice; start each entry with `- `")
        }
        Error::Budget { .. } | Error::AliasReplayLimitExceeded { .. } => anyhow!(
            "line {line} is past the limits of YAML: {DEEPEST} levels, and a million values with \
             those that aliases repeat"
        ),
        _ => anyhow!(
            "line {line} is not valid YAML; use plain spaces, not tabs or no-break ones, and put quotes around text that \
             holds a colon or starts with a mark"
        ),
    }
}

fn as_written(node: Spanned<Node>, source: &str) -> Result<Value> {
    let span = node.defined.span();
    let rest = source.get(span.byte_offset().unwrap_or(0) as usize..).unwrap_or_default();
    let (written, after) =
        rest.split_at_checked(span.byte_len().unwrap_or(0) as usize).unwrap_or_default();
    Ok(match node.value {
        Node::Null => Value::Null,
        Node::NotText => written.into(),
        Node::Text(text) => {
            let comment = after.strip_prefix(" #").filter(|_| text == written);
            let is_cut = |comment: &str| {
                comment.starts_with(char::is_numeric)
                    || comment.ends_with('?') && !comment.starts_with(' ')
            };
            ensure!(
                !comment.and_then(|comment| comment.lines().next()).is_some_and(is_cut),
                "line {}: in YAML a # starts a comment; put quotes around the text",
                node.defined.line()
            );
            text.into()
        }
        Node::List(items) => {
            items.into_iter().map(|item| as_written(item, source)).collect::<Result<_>>()?
        }
        Node::Map(fields) => {
            let field = |(name, value)| Ok((name, as_written(value, source)?));
            fields.into_iter().map(field).collect::<Result<_>>()?
        }
    })
}

enum Node {
    Null,
    /// What the parser took for a number or a flag.
    NotText,
    Text(String),
    List(Vec<Spanned<Node>>),
    Map(Vec<(String, Spanned<Node>)>),
}

impl<'de> Deserialize<'de> for Node {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_any(Node::Null)
    }
}

macro_rules! not_text {
    ($($visit:ident: $kind:ty),*) => {
        $(fn $visit<E>(self, _: $kind) -> Result<Node, E> { Ok(Node::NotText) })*
    };
}

impl<'de> Visitor<'de> for Node {
    type Value = Node;

    not_text!(visit_bool: bool, visit_f64: f64, visit_i64: i64, visit_u64: u64);
    not_text!(visit_i128: i128, visit_u128: u128);

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("YAML")
    }

    fn visit_unit<E>(self) -> Result<Node, E> {
        Ok(Node::Null)
    }

    fn visit_str<E>(self, text: &str) -> Result<Node, E> {
        Ok(Node::Text(text.to_owned()))
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut items: A) -> Result<Node, A::Error> {
        std::iter::from_fn(|| items.next_element().transpose())
            .collect::<Result<_, _>>()
            .map(Node::List)
    }

    fn visit_map<A: MapAccess<'de>>(self, mut fields: A) -> Result<Node, A::Error> {
        std::iter::from_fn(|| fields.next_entry().transpose())
            .collect::<Result<_, _>>()
            .map(Node::Map)
    }
}
