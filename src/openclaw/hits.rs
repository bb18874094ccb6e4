//! The result of one `memory_search`, and how much of it the model could read.

use serde::Deserialize;
use serde_json::Value;

use super::failure::Failure;
use crate::privacy::MemoryText;

/// So many results cover the candidates of both legs.
pub const EVERY_CANDIDATE: usize = 400;

#[derive(Clone, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Hit {
    pub source: String,
    pub path: String,
    pub start_line: u32,
    pub end_line: u32,
    pub snippet: MemoryText,
    pub score: f64,
    /// The two legs, before decay. 0 where the leg did not find the chunk.
    pub vector_score: Option<f64>,
    pub text_score: Option<f64>,
}

impl Hit {
    pub fn keep_only_start(&mut self) {
        let snippet = self.snippet.expose();
        self.snippet = MemoryText::new(&snippet[..snippet.floor_char_boundary(40)]);
    }
}

/// A search that is disabled, failed or is partial is no miss.
pub fn of(result: &Value) -> Result<Vec<Hit>, Failure> {
    match result["error"].as_str() {
        _ if result["partial"] == true || result["timedOut"] == true => Err(Failure::TooSlow),
        Some(message) => Err(Failure::of(message)),
        None if result["disabled"] == true => Err(Failure::Disabled),
        None => Vec::deserialize(&result["results"]).map_err(|_| Failure::Unreachable),
    }
}

/// The hits in what the model was sent. `whole` is the tool's own result, which is needed where
/// OpenClaw cut that text to fit the model's window, and so left no valid JSON.
pub fn read_by_model(text: &str, whole: Option<&Value>) -> Result<Vec<Hit>, Failure> {
    if let Ok(result) = serde_json::from_str::<Value>(text) {
        return of(result.pointer("/result/details").unwrap_or(&result));
    }
    let mut hits = of(whole.ok_or(Failure::Unreachable)?)?;
    hits.iter_mut()
        .for_each(|hit| hit.snippet = MemoryText::new(surviving(hit.snippet.expose(), text)));
    hits.retain(|hit| !hit.snippet.expose().is_empty());
    Ok(hits)
}

/// The start and the end of `snippet` that stand in `text`, where it is escaped once or twice.
fn surviving(snippet: &str, text: &str) -> String {
    let escaped = |plain: &str| {
        let quoted = Value::from(plain).to_string();
        quoted[1..quoted.len() - 1].to_owned()
    };
    let stands =
        |part: &str| text.contains(&escaped(part)) || text.contains(&escaped(&escaped(part)));
    let cuts: Vec<usize> = snippet.char_indices().map(|at| at.0).chain([snippet.len()]).collect();
    let head = cuts[cuts.partition_point(|&cut| stands(&snippet[..cut])) - 1];
    let tail = cuts[cuts.partition_point(|&cut| !stands(&snippet[cut..]))];
    match head == snippet.len() {
        true => snippet.to_owned(),
        false => {
            format!("{}\n\n{}", &snippet[..head], &snippet[tail.max(head)..]).trim().to_owned()
        }
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn text_that_was_cut_from_the_tools_output_is_not_shown() {
        let whole = json!({"results": [{"snippet": "a \"b\"\nc"}, {"snippet": "uv wx yz"}, {"snippet": "QQ"}]});
        let cut = r#"{"snippet": "a \\\"b\\\"\\nc", "snippet": "uv w [cut] z""#;
        let hits = read_by_model(cut, Some(&whole)).unwrap();
        let snippets: Vec<_> = hits.iter().map(|hit| hit.snippet.expose()).collect();
        assert_eq!(snippets, ["a \"b\"\nc", "uv w\n\nz"]);
    }

    #[test]
    fn a_partial_or_disabled_search_is_a_failure_and_no_miss() {
        let failure = |result: Value| read_by_model(&result.to_string(), None).err();
        assert_eq!(failure(json!({"results": [], "partial": true})), Some(Failure::TooSlow));
        let disabled = json!({"results": [], "disabled": true, "error": "status 429"});
        assert_eq!(failure(json!({"result": {"details": disabled}})), Some(Failure::NoCredit));
        assert_eq!(failure(json!({"results": []})), None);
    }
}
