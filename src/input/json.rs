//! JSON that refuses duplicate keys. The usual parsers keep the last value, so the first would
//! escape every check.

use std::cell::RefCell;
use std::fmt;

use serde::de::{
    DeserializeSeed, MapAccess, SeqAccess, Visitor, {self},
};
use serde_json::{Map, Value};

use crate::text::format;

/// What is wrong, and where, as a JSON path such as `$.runs[0].seed`.
#[derive(Clone, Debug, PartialEq, serde::Serialize)]
pub struct Problem {
    pub path: String,
    pub message: String,
}

impl fmt::Display for Problem {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}: {}", self.path, self.message)
    }
}

impl std::error::Error for Problem {}

pub fn child_path(path: &str, key: &str) -> String {
    if !key.is_empty()
        && key.len() <= 60
        && key.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"_-".contains(&byte))
    {
        format!("{path}.{key}")
    } else {
        format!("{path}[{}]", Value::from(format::printable(&format::shorten(key, 60))))
    }
}

/// Every JSON value in `text`, with the line on which it starts: one for a JSON file, many for JSON
/// Lines.
pub fn parse_all(text: &str) -> Result<Vec<(usize, Value)>, Problem> {
    let mut values = Vec::new();
    let (mut line, mut counted) = (1, 0);
    let mut spans =
        serde_json::Deserializer::from_str(text).into_iter::<&serde_json::value::RawValue>();
    while let Some(span) = spans.next() {
        let span = span.map_err(|error| syntax_problem(text, &error))?.get();
        let start = spans.byte_offset() - span.len();
        line += text[counted..start].matches('\n').count();
        counted = start;
        let path = RefCell::new("$".to_owned());
        match Strict(&path).deserialize(&mut serde_json::Deserializer::from_str(span)) {
            Ok(value) => values.push((line, value)),
            Err(error) => {
                let cause = error
                    .to_string()
                    .replace("recursion limit exceeded", "nested more than 128 levels deep");
                let cause = cause.rsplit_once(" at line ").map_or(&*cause, |(cause, _)| cause);
                let message = format!("{cause} (line {})", line + error.line() - 1);
                return Err(Problem { path: format::shorten(&path.into_inner(), 200), message });
            }
        }
    }
    Ok(values)
}

/// The parser says what it expected; the usual slips are worth naming.
fn syntax_problem(text: &str, error: &serde_json::Error) -> Problem {
    let line_start: usize =
        text.split_inclusive('\n').take(error.line().saturating_sub(1)).map(str::len).sum();
    let (before, rest) =
        text.split_at(text.floor_char_boundary(line_start + error.column().saturating_sub(1)));
    let remedy = match rest.chars().next() {
        Some(']' | '}') if before.trim_end().ends_with(',') => {
            "; remove the comma after the last item"
        }
        Some('/' | '#') => "; remove the comment",
        Some('`') => "; remove the code fence",
        Some('\'' | '“' | '”') => "; use straight double quotes",
        _ if rest.starts_with("NaN") || rest.starts_with("Infinity") => "; write a finite number",
        _ => "",
    };
    Problem { path: "$".into(), message: format!("not valid JSON: {error}{remedy}") }
}

pub fn parse(text: &str) -> Result<Value, Problem> {
    match <[_; 1]>::try_from(parse_all(text)?) {
        Ok([(_, value)]) => Ok(value),
        Err(values) => Err(Problem {
            path: "$".into(),
            message: format!("expected one JSON value, found {}", values.len()),
        }),
    }
}

/// Holds the path of the value being read, which is where an error leaves it.
#[derive(Clone, Copy)]
struct Strict<'a>(&'a RefCell<String>);

impl<'de> DeserializeSeed<'de> for Strict<'_> {
    type Value = Value;

    fn deserialize<D: de::Deserializer<'de>>(self, deserializer: D) -> Result<Value, D::Error> {
        deserializer.deserialize_any(self)
    }
}

impl<'de> Visitor<'de> for Strict<'_> {
    type Value = Value;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("JSON")
    }

    fn visit_unit<E>(self) -> Result<Value, E> {
        Ok(Value::Null)
    }

    fn visit_bool<E>(self, value: bool) -> Result<Value, E> {
        Ok(value.into())
    }

    fn visit_i64<E>(self, value: i64) -> Result<Value, E> {
        Ok(value.into())
    }

    fn visit_u64<E>(self, value: u64) -> Result<Value, E> {
        Ok(value.into())
    }

    fn visit_f64<E>(self, value: f64) -> Result<Value, E> {
        Ok(value.into())
    }

    fn visit_str<E>(self, value: &str) -> Result<Value, E> {
        Ok(value.into())
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut items: A) -> Result<Value, A::Error> {
        let parent = self.0.borrow().len();
        let mut array = Vec::new();
        loop {
            self.0.borrow_mut().push_str(&format!("[{}]", array.len()));
            let item = items.next_element_seed(self)?;
            self.0.borrow_mut().truncate(parent);
            match item {
                Some(item) => array.push(item),
                None => return Ok(array.into()),
            }
        }
    }

    fn visit_map<A: MapAccess<'de>>(self, mut entries: A) -> Result<Value, A::Error> {
        let parent = self.0.borrow().len();
        let mut object = Map::new();
        while let Some(key) = entries.next_key::<String>()? {
            self.0.borrow_mut().push_str(&child_path("", &key));
            if object.contains_key(&key) {
                return Err(de::Error::custom("duplicate key"));
            }
            object.insert(key, entries.next_value_seed(self)?);
            self.0.borrow_mut().truncate(parent);
        }
        Ok(object.into())
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    #[test]
    fn a_duplicate_key_is_refused_with_its_path() {
        let problem = parse("{\"a\": [{}, {\"b c\": 1,\n\"b\\u0020c\": 2}]}").unwrap_err();
        assert_eq!(problem.to_string(), r#"$.a[1]["b c"]: duplicate key (line 2)"#);
    }

    #[test]
    fn deep_nesting_is_refused() {
        let problem =
            parse(&format!("{}{}", "[".repeat(100_000), "]".repeat(100_000))).unwrap_err();
        assert!(problem.message.contains("128 levels"));
    }

    #[test]
    fn the_usual_slips_are_named() {
        for (text, remedy) in [
            ("[1,\n]", "comma"),
            ("{\"a\": 1,}", "comma"),
            ("// mine\n[]", "comment"),
            ("[“a”]", "quotes"),
            ("[NaN]", "finite"),
        ] {
            assert!(parse(text).unwrap_err().message.contains(remedy), "{text}");
        }
    }

    proptest! {
        #![proptest_config(crate::seeded())]
        #[test]
        fn reads_back_what_serde_writes(map in prop::collection::btree_map(".{0,5}", any::<(i64,
            Option<bool>, String)>(), 0..5)) {
            let value = serde_json::to_value(map).unwrap();
            prop_assert_eq!(parse_all(&format!("{value}\n\n{value}")).unwrap(), [(1,
                value.clone()), (3, value)]);
        }
    }
}
