//! What a tool call does to the memory, going by its name, its arguments and its result.

use std::sync::LazyLock;

use regex::Regex;
use serde_json::Value;

use crate::foreign_json;
use crate::privacy::MemoryText;

#[derive(Debug, PartialEq)]
pub enum Call {
    Search(MemoryText),
    ReadNote,
    WriteNote,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Outcome {
    Done,
    /// A search with no hits.
    Empty,
    Failed,
}

/// The rest of a path, from where the path shows that it is a note.
const NOTE: &str = r"(?:\bmemory[/\\]|\b(?:MEMORY|memory|USER)\.md\b)";

fn pattern(source: &str) -> Regex {
    Regex::new(&source.replace("NOTE", NOTE)).expect("a tested pattern")
}

static NOTE_FILE: LazyLock<Regex> =
    LazyLock::new(|| pattern(r"(?:^|[/\\])(?:memory[/\\].*|MEMORY|memory|USER)\.md$"));
static PATCHES_NOTE: LazyLock<Regex> =
    LazyLock::new(|| pattern(r#"(?:File: |"path":")[^"\s]*NOTE"#));
static SHELL_WRITES: LazyLock<Regex> =
    LazyLock::new(|| pattern(r"(?:>\s*\S*|\b(?:tee|sed -i)\b[^|;&\n]*)NOTE"));
static SHELL_READS: LazyLock<Regex> = LazyLock::new(|| {
    pattern(r"\b(?:cat|head|tail|sed|grep|rg)\b[^|;&\n]*(?:NOTE|\bmemory(?:$|\s))")
});

impl Call {
    /// None for a call that has nothing to do with the memory.
    pub fn of(tool: &str, arguments: &Value) -> Option<Self> {
        let text =
            |keys: &[&str]| keys.iter().find_map(|key| arguments[key].as_str()).unwrap_or("");
        let is_of_note = || NOTE_FILE.is_match(text(&["path", "file_path"]));
        let command = text(&["command", "cmd"]);
        // A tool may go by its whole id, as in `openclaw:memory-core:memory_search`.
        match tool.rsplit(':').next()? {
            "tool_call" => Self::of(text(&["id"]), &arguments["args"]),
            "memory_search" | "memory_recall" => {
                Some(Self::Search(MemoryText::new(text(&["query"]))))
            }
            "memory_get" => Some(Self::ReadNote),
            "memory_add" | "memory_store" | "memory_update" => Some(Self::WriteNote),
            "read" if is_of_note() => Some(Self::ReadNote),
            "write" | "edit" if is_of_note() => Some(Self::WriteNote),
            "apply_patch" if PATCHES_NOTE.is_match(&arguments.to_string()) => Some(Self::WriteNote),
            "exec" | "bash" if SHELL_WRITES.is_match(command) => Some(Self::WriteNote),
            "exec" | "bash" if SHELL_READS.is_match(command) => Some(Self::ReadNote),
            _ => None,
        }
    }
}

impl Outcome {
    /// `result` has `content` and `details`. Older releases leave `isError` false for a failed search.
    pub fn of(result: &Value, is_error: bool) -> Self {
        // What the model read decides whether there were hits, since a plugin may have added some.
        let read = foreign_json::parse(text_of(&result["content"]).as_bytes()).unwrap_or_default();
        let (read, details) = (unwrapped(&read), unwrapped(&result["details"]));
        let has_failed = |details: &Value| {
            details["disabled"] == true
                || !matches!(details["error"], Value::Null | Value::Bool(false))
                || details["exitCode"].as_i64().is_some_and(|code| code != 0)
        };
        if is_error || has_failed(read) || has_failed(details) {
            Self::Failed
        } else if read["results"].as_array().is_some_and(Vec::is_empty) {
            Self::Empty
        } else {
            Self::Done
        }
    }
}

/// The inner tool's details, where the call went through `tool_call`.
fn unwrapped(details: &Value) -> &Value {
    details.pointer("/result/details").unwrap_or(details)
}

/// A message's content is a text, or a list of blocks.
pub fn text_of(content: &Value) -> String {
    let blocks = content.as_array().into_iter().flatten().map(|block| &block["text"]);
    blocks.chain([content]).filter_map(Value::as_str).collect::<Vec<_>>().join("\n")
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::Call::*;
    use super::*;

    #[test]
    fn only_calls_that_touch_a_note_count() {
        let patch = "*** Begin Patch\n*** Update File: memory/2026-01-02.md\n+- A fact";
        let wrapped = json!({"id": "openclaw:memory-core:memory_search", "args": {"query": "key"}});
        for (tool, arguments, call) in [
            ("tool_call", wrapped, Some(Search(MemoryText::new("key")))),
            ("read", json!({"file_path": "/home/a/workspace/MEMORY.md"}), Some(ReadNote)),
            ("edit", json!({"path": r"C:\workspace\memory\people\ada.md"}), Some(WriteNote)),
            ("write", json!({"path": "memory/heartbeat-state.json"}), None),
            ("write", json!({"path": "docs/in-memory/cache.md"}), None),
            ("apply_patch", json!({"input": patch}), Some(WriteNote)),
            ("apply_patch", json!({"input": patch.replace("memory/", "docs/")}), None),
        ] {
            assert_eq!(Call::of(tool, &arguments), call, "{tool} {arguments}");
        }
        for (command, call) in [
            ("cat >> \"memory/$(date +%F).md\" <<EOF\n- A fact\nEOF", Some(WriteNote)),
            ("echo a | tee -a ~/workspace/MEMORY.md", Some(WriteNote)),
            ("cat memory/2026-01-02.md 2>/dev/null", Some(ReadNote)),
            ("grep -ri boiler memory", Some(ReadNote)),
            ("free -m > report.txt; mkdir memory/old", None),
        ] {
            assert_eq!(Call::of("exec", &json!({"command": command})), call, "{command}");
        }
    }

    #[test]
    fn a_search_is_empty_only_if_the_model_read_no_hit() {
        let outcome = |text: &str, details: Value| {
            Outcome::of(&json!({"content": [{"text": text}], "details": details}), false)
        };
        let none = json!({"results": []});
        assert_eq!(outcome(&none.to_string(), none.clone()), Outcome::Empty);
        assert_eq!(outcome("2026-01-02: The key is under the mat.", none), Outcome::Done);
        assert_eq!(outcome("", json!({"results": [], "disabled": true})), Outcome::Failed);
    }
}
