//! What a model is asked, and what for.

use serde::Serialize;
use serde_json::{Map, Value, json};

use crate::privacy::{Excerpt, Redacted};

/// Why a model is asked. It words the preview and the errors.
pub struct Purpose {
    /// Names its entries in the cache.
    pub name: &'static str,
    /// Labels the progress bar.
    pub activity: &'static str,
    /// Begins the sentence "… are about to leave this machine".
    pub what_leaves: &'static str,
    /// Begins the error, if the work fails.
    pub failure: &'static str,
    /// About how long a reply is, for the estimate of the cost.
    pub reply_tokens: usize,
    /// Whether one reply that stays useless fails the work. Otherwise it comes back as `None`.
    pub needs_every_reply: bool,
}

impl Purpose {
    pub const RATING: Self = Self {
        name: "chat-ratings",
        activity: "Judging",
        what_leaves: "Your queries and redacted excerpts of your memories",
        failure: "the judge failed, so there is no score",
        reply_tokens: 6,
        needs_every_reply: true,
    };
    pub const WRITING_QUESTIONS: Self = Self {
        name: "chat-questions",
        activity: "Writing questions",
        what_leaves: "Redacted passages of your notes, for a model to write questions about,",
        failure: "the model failed to write the questions",
        reply_tokens: 50,
        needs_every_reply: false,
    };
    pub const ANSWERING: Self = Self {
        name: "chat-answers",
        activity: "Answering",
        what_leaves: "Your questions and the redacted notes that search found for them",
        failure: "the model failed to answer, so there is no score; the same command goes on from here",
        reply_tokens: 50,
        needs_every_reply: true,
    };
    pub const GRADING: Self = Self {
        name: "chat-grades",
        activity: "Grading",
        what_leaves: "Your questions, their expected answers and a model's answers, all redacted,",
        failure: "the answers could not be graded, so there is no score",
        reply_tokens: 6,
        needs_every_reply: true,
    };
}

mod sealed {
    pub trait Sealed {}
}

/// Text that has been through redaction, or a list of such texts.
pub trait Sendable: Serialize + sealed::Sealed {}

impl<T: Serialize + sealed::Sealed + ?Sized> Sendable for T {}
impl sealed::Sealed for Redacted {}
impl sealed::Sealed for Excerpt {}
impl<T: sealed::Sealed + ?Sized> sealed::Sealed for &T {}
impl<T: sealed::Sealed> sealed::Sealed for [T] {}
impl<T: sealed::Sealed> sealed::Sealed for Vec<T> {}

/// Our own instructions as the system message, and the user's texts as the fields of a JSON object,
/// where they cannot pass for instructions.
pub struct Prompt {
    instructions: &'static str,
    fields: Map<String, Value>,
    schema: Option<(&'static str, Value)>,
}

impl Prompt {
    pub fn new(instructions: &'static str) -> Self {
        Self { instructions, fields: Map::new(), schema: None }
    }

    pub fn with(mut self, field: &'static str, text: impl Sendable) -> Self {
        self.fields.insert(field.to_owned(), json!(text));
        self
    }

    /// Asks for a reply that fits a JSON schema. Some servers ignore it, so the instructions must
    /// describe the reply too. OpenAI wants every property required, and no others allowed.
    pub fn replying(self, name: &'static str, schema: fn() -> Value) -> Self {
        Self { schema: Some((name, schema())), ..self }
    }

    /// The part of a request's body that is not a setting of the model.
    pub(super) fn payload(&self) -> Value {
        let mut payload = json!({"messages": [
            {"role": "system", "content": self.instructions},
            {"role": "user", "content": json!(self.fields).to_string()},
        ]});
        if let Some((name, schema)) = &self.schema {
            payload["response_format"] = json!({
                "type": "json_schema",
                "json_schema": {"name": name, "strict": true, "schema": schema},
            });
        }
        payload
    }
}
