//! Reads what a chat server answered. Its errors are never shown: they repeat the request and the
//! key.

use std::sync::LazyLock;

use regex::Regex;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::http::Reply;
use crate::text::format;

/// Tokens, as the server counted them. Thoughts count as output.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Usage {
    pub input: u64,
    pub output: u64,
}

impl Usage {
    /// Whether the server read only a part of the prompt, as Ollama does in silence when the prompt
    /// is longer than its context.
    pub(super) fn is_of_a_part(self, payload: &Value) -> bool {
        /// No model has a smaller context, so a lower count means that the server does not count tokens.
        const SMALLEST_CONTEXT: u64 = 500;
        // A tokenizer gives each of these at least one token.
        static PIECE: LazyLock<Regex> = LazyLock::new(|| {
            Regex::new(r"[^\s\pL\pN]*[\pL\pM]+|\pN+|[^\s\pL\pN]+").expect("a tested pattern")
        });
        let messages = payload["messages"].as_array().into_iter().flatten();
        let texts = messages.filter_map(|message| message["content"].as_str());
        let fewest: usize = texts.map(|text| PIECE.find_iter(text).count()).sum();
        self.input >= SMALLEST_CONTEXT && (self.input as f64) < 0.95 * fewest as f64
    }
}

/// A whole reply, without the model's thoughts.
#[derive(Serialize, Deserialize)]
pub(super) struct Said {
    pub text: String,
    pub model: Option<String>,
    pub usage: Option<Usage>,
    pub has_temperature: bool,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Useless {
    CutShort,
    Malformed,
    /// The body is not what a chat server sends, such as a web page.
    NoCompletion,
}

impl Useless {
    pub fn cause(self) -> &'static str {
        match self {
            Self::CutShort => {
                "used up its tokens before it had answered, as a thinking model does. Switch its \
                 thinking off at the server, or try another model"
            }
            Self::Malformed | Self::NoCompletion => {
                "refused or gave a malformed reply. Run again, or try another model"
            }
        }
    }
}

/// A small model can repeat itself without end.
fn is_looping(text: &str) -> bool {
    let end = &text[text.floor_char_boundary(text.len().saturating_sub(40))..];
    !end.is_empty() && text.matches(end).count() >= 5
}

pub(super) fn read(reply: &Value, has_temperature: bool) -> Result<Said, Useless> {
    let (choice, usage) = (&reply["choices"][0], &reply["usage"]);
    if !choice["message"].is_object() {
        return Err(Useless::NoCompletion);
    }
    let text = match &choice["message"]["content"] {
        Value::String(text) => text.clone(),
        Value::Array(parts) => parts.iter().filter_map(|part| part["text"].as_str()).collect(),
        _ => String::new(),
    };
    let text = text.rsplit("</think>").next().unwrap_or_default().trim();
    match choice["finish_reason"].as_str() {
        None | Some("stop" | "eos" | "end_turn") => {}
        // More room would only bring more of the same, so this is all that the model has to say.
        Some("length") if is_looping(text) && !text.starts_with("<think>") => {}
        Some("length") => return Err(Useless::CutShort),
        Some(_) => return Err(Useless::Malformed),
    }
    let is_refusal = choice["message"]["refusal"].as_str().is_some_and(|why| !why.is_empty());
    if is_refusal || text.is_empty() || text.starts_with("<think>") {
        return Err(Useless::Malformed);
    }
    let tokens = usage["prompt_tokens"].as_u64().zip(usage["completion_tokens"].as_u64());
    Ok(Said {
        text: text.to_owned(),
        model: reply["model"].as_str().map(|name| format::shorten(&format::printable(name), 100)),
        usage: tokens.map(|(input, output)| Usage { input, output }),
        has_temperature,
    })
}

/// The JSON that a reply consists of, or the one object amid its prose. Two that differ are
/// neither.
pub fn json_in(text: &str) -> Option<Value> {
    let bare = text.trim().trim_start_matches("```json").trim_matches('`');
    if let Ok(whole) = serde_json::from_str(bare) {
        return Some(whole);
    }
    let (mut found, mut rest) = (None, text);
    while let Some(start) = rest.find('{') {
        let mut values = serde_json::Deserializer::from_str(&rest[start..]).into_iter::<Value>();
        let length = match values.next() {
            Some(Ok(value)) if *found.get_or_insert_with(|| value.clone()) != value => return None,
            Some(Ok(_)) => values.byte_offset(),
            _ => 1,
        };
        rest = &rest[start + length..];
    }
    found
}

/// Gemini wraps its error in a list, and some servers do not wrap it at all.
fn error_of(reply: &Reply) -> Value {
    let body = reply.json();
    let body = body.get(0).unwrap_or(&body);
    body.get("error").unwrap_or(body).clone()
}

/// The parameter that an error blames, and its message.
pub(super) fn complaint(reply: &Reply) -> (String, String) {
    let error = error_of(reply);
    let message = error.get("message").unwrap_or(&error);
    let message = message.as_str().map_or_else(|| message.to_string(), str::to_owned);
    (error["param"].as_str().unwrap_or_default().to_owned(), message)
}

pub(super) fn is_out_of_credit(reply: &Reply) -> bool {
    const CODES: [&str; 4] = [
        "insufficient_quota",
        "credit_balance_exhausted",
        "spend_limit_exceeded",
        "usage_limit_exceeded",
    ];
    if reply.is_success() {
        return false;
    }
    let error = error_of(reply);
    let mut codes = ["type", "code"].into_iter().filter_map(|field| error[field].as_str());
    reply.status == 402
        || codes.any(|code| CODES.iter().any(|end| code.ends_with(end)))
        || complaint(reply).1.contains("credit balance is too low")
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn json_is_found_amid_prose_unless_it_is_in_doubt() {
        for text in [
            r#"{"a": {"b": 1}}"#,
            "```json\n{\"a\": {\"b\": 1}}\n```",
            r#"Here {it} is: {"a": {"b": 1}}. Again: {"a":{"b":1}}"#,
        ] {
            assert_eq!(json_in(text), Some(json!({"a": {"b": 1}})), "{text}");
        }
        assert_eq!([json_in(r#"{"a": 1} or {"a": 2}"#), json_in("4 or 5")], [None, None]);
    }

    #[test]
    fn thoughts_and_unfinished_replies_are_no_answer() {
        let text = |content: Value, finish: &str| {
            let choice = json!({"message": {"content": content}, "finish_reason": finish});
            read(&json!({"choices": [choice]}), true).map(|said| said.text)
        };
        assert_eq!(text("<think>2?</think> 4".into(), "stop"), Ok("4".to_owned()));
        assert_eq!(text("4".into(), "length"), Err(Useless::CutShort));
        let endless = "It is the blue one.".repeat(40);
        assert_eq!(text(endless.as_str().into(), "length"), Ok(endless.clone()));
        assert_eq!(text(format!("<think>{endless}").into(), "length"), Err(Useless::CutShort));
        for (content, finish) in
            [(json!("4"), "content_filter"), (json!("<think>4"), "stop"), (Value::Null, "stop")]
        {
            assert_eq!(text(content, finish), Err(Useless::Malformed));
        }
    }
}
