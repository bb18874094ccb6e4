//! The optional fields of a request. No list of models says which take what: each says so itself,
//! by refusing a field or by running out of tokens.

use serde_json::{Map, Value, json};

use super::reply;
use crate::http::Reply;

const CAPS: [&str; 2] = ["max_tokens", "max_completion_tokens"];
const TOKENS: u64 = 1000;
/// The limit of tokens for a model whose thinking cannot be switched off.
const TOKENS_WITH_THOUGHTS: u64 = 8000;
const OPTIONAL: [&str; 7] = [
    "temperature",
    "max_tokens",
    "max_completion_tokens",
    "store",
    "response_format",
    "reasoning_effort",
    "chat_template_kwargs",
];

/// Each setting changes in one direction only, so the retries after a change come to an end.
#[derive(Clone, Default, PartialEq)]
pub struct Settings {
    fields: Map<String, Value>,
    refused: Vec<&'static str>,
}

impl Settings {
    pub(super) fn new(model: &str) -> Self {
        let mut settings = Self::default();
        settings.set("model", model.into());
        settings.set("temperature", 0.into());
        settings.set(CAPS[0], TOKENS.into());
        settings
    }

    pub(super) fn for_openai(mut self) -> Self {
        self.set("store", false.into());
        self.refuse(CAPS[0]);
        self
    }

    fn set(&mut self, name: &str, value: Value) {
        self.fields.insert(name.to_owned(), value);
    }

    /// Sets two fields, since each kind of server heeds one and ignores the other.
    pub(super) fn switch_thinking_off(&mut self) {
        self.set("reasoning_effort", "none".into());
        self.set("chat_template_kwargs", json!({"enable_thinking": false}));
    }

    /// Adjusts the settings after a reply that was cut short.
    pub(super) fn make_room(&mut self) {
        if !self.fields.contains_key("reasoning_effort") {
            return self.switch_thinking_off();
        }
        for cap in CAPS {
            self.fields.entry(cap).and_modify(|tokens| *tokens = TOKENS_WITH_THOUGHTS.into());
        }
    }

    /// Drops the field that an error names as its parameter, or else first in its message.
    pub(super) fn heed(&mut self, refusal: &Reply) {
        let (parameter, message) = reply::complaint(refusal);
        let message = message.replace("json_schema", "response_format");
        let is_sent = |name: &&str| {
            !self.refused.contains(name)
                && (self.fields.contains_key(*name) || *name == "response_format")
        };
        let named = [&parameter, &message]
            .into_iter()
            .flat_map(|text| text.split(|c: char| !c.is_ascii_alphanumeric() && c != '_'))
            .filter_map(|word| OPTIONAL.into_iter().find(|name| name.eq_ignore_ascii_case(word)))
            .find(is_sent);
        if let Some(name) = named {
            self.refuse(name);
        }
    }

    fn refuse(&mut self, name: &'static str) {
        self.refused.push(name);
        if name == CAPS[0] {
            self.set(CAPS[1], self.fields[name].clone());
        }
    }

    pub(super) fn has_temperature(&self) -> bool {
        !self.refused.contains(&"temperature")
    }

    pub(super) fn body(&self, payload: &Value) -> String {
        let mut body = self.fields.clone();
        body.extend(payload.as_object().cloned().unwrap_or_default());
        body.retain(|name, _| !self.refused.contains(&name.as_str()));
        Value::Object(body).to_string()
    }
}
