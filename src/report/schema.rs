//! The report schemas, compiled in. They alone decide which fields and names a report may hold.

use std::sync::{LazyLock, OnceLock};

use jsonschema::Validator;
use jsonschema::error::ValidationErrorKind;
use serde_json::{Value, json};

use super::problem;
use crate::input::json;
use crate::input::json::Problem;

pub const CURRENT: &str = "3.2.0";
pub const PYTHON_TOOL: &str = "2.0.0";
const SCHEMAS: [(&str, &str); 4] = [
    (PYTHON_TOOL, include_str!("../../schema/report-2.0.0.schema.json")),
    ("3.0.0", include_str!("../../schema/report-3.0.0.schema.json")),
    ("3.1.0", include_str!("../../schema/report-3.1.0.schema.json")),
    (CURRENT, include_str!("../../schema/report-3.2.0.schema.json")),
];
const MOST_PROBLEMS: usize = 50;
/// The Python tool's first format.
const UNSUPPORTED: &str = "1.0.0";

fn of_version(version: &str) -> Option<&'static Value> {
    static PARSED: LazyLock<[Value; SCHEMAS.len()]> = LazyLock::new(|| {
        SCHEMAS.map(|schema| serde_json::from_str(schema.1).expect("the schemas are tested"))
    });
    SCHEMAS.iter().position(|schema| schema.0 == version).map(|index| &PARSED[index])
}

pub fn current() -> &'static Value {
    of_version(CURRENT).expect("the current version has a schema")
}

fn compile(schema: &Value) -> Validator {
    jsonschema::draft202012::new(schema).expect("the schemas are tested")
}

/// Whether `value` is a valid `run`, `check`, `drill` or `settings`.
pub fn has_place_for(part: &str, value: &Value) -> bool {
    static PARTS: LazyLock<[(&str, Validator); 4]> = LazyLock::new(|| {
        let schema = |part| json!({"$ref": format!("#/$defs/{part}"), "$defs": current()["$defs"]});
        ["run", "check", "drill", "settings"].map(|part| (part, compile(&schema(part))))
    });
    PARTS.iter().any(|(name, validator)| *name == part && validator.is_valid(value))
}

/// No message quotes a value: it may be the very text that must not get out.
pub fn violations(report: &Value) -> Vec<Problem> {
    static COMPILED: [OnceLock<Validator>; SCHEMAS.len()] = [const { OnceLock::new() }; _];
    let version = report["schema_version"].as_str().unwrap_or_default();
    let compiled = SCHEMAS.iter().zip(&COMPILED).find(|(schema, _)| schema.0 == version);
    let Some((schema, (_, compiled))) = of_version(version).zip(compiled) else {
        let known = SCHEMAS.map(|schema| schema.0).join(", ");
        let message = match version {
            UNSUPPORTED => format!(
                "this is the Python tool's format {UNSUPPORTED}, which is not read: it has several \
                 shapes, can hold free text, and its scores compare with no others. Make a new \
                 report with `openclaw-bench collect`"
            ),
            _ => format!(
                "missing or unknown version; this openclaw-bench reads {known}. Collect again, or \
                 upgrade"
            ),
        };
        return vec![problem("$.schema_version", message)];
    };
    let problems = compiled.get_or_init(|| compile(schema)).iter_errors(report).flat_map(|error| {
        let path = path_of(report, error.instance_path().as_str());
        match error.kind() {
            ValidationErrorKind::AdditionalProperties { unexpected } => unexpected
                .iter()
                .map(|name| {
                    problem(
                        &json::child_path(&path, name),
                        "unknown field; remove it, or collect again",
                    )
                })
                .collect(),
            _ => vec![problem(&path, error.masked().to_string())],
        }
    });
    problems.take(MOST_PROBLEMS).collect()
}

/// Turns a JSON pointer into a JSON path.
fn path_of(report: &Value, pointer: &str) -> String {
    let (mut path, mut value) = ("$".to_owned(), report);
    for step in pointer.split('/').skip(1).map(|step| step.replace("~1", "/").replace("~0", "~")) {
        (path, value) = match step.parse::<usize>() {
            Ok(index) if value.is_array() => (format!("{path}[{index}]"), &value[index]),
            _ => (json::child_path(&path, &step), &value[&step]),
        };
    }
    path
}

#[cfg(test)]
mod tests {
    use regex::Regex;
    use sha2::{Digest, Sha256};

    use super::*;

    #[test]
    fn a_released_schema_never_changes() {
        let hashes = SCHEMAS
            .map(|(version, text)| format!("{version} {}", hex::encode(Sha256::digest(text))));
        assert_eq!(
            hashes,
            [
                "2.0.0 3d6167e2728d3d65ae7e65fe31177d008d9c221788cba946a069a676783c3171",
                "3.0.0 b9e06409e6ac6daa171f7fa23460d4ded2461de67df181781ac41b82c23b2dc6",
                "3.1.0 cc90a001ffdfd3aed1da8b3ba1ffd7a2596a661a983f1ac0e695764397fd5a97",
                "3.2.0 eb3b8b9a7c20c82952b21dd398549c49900c04730b4c93ba7375590ded0cff2b"
            ],
            "add a new version instead"
        );
    }

    fn assert_tight(pattern: &str) {
        let bare = Regex::new(r"\\.|\[[^\]]*\]").unwrap().replace_all(pattern, "x");
        assert!(bare.starts_with('^') && bare.ends_with('$'), "{pattern} is not anchored");
        assert!(
            !bare.contains(['.', '*', '+']) && !bare.contains(",}"),
            "{pattern} is not bounded"
        );
        assert!(
            !pattern.contains("[^") && !Regex::new(r"\\[a-zA-Z]").unwrap().is_match(pattern),
            "{pattern} has a wide class"
        );
        let compiled = Regex::new(pattern).unwrap();
        for prose in [
            "two words",
            "a@example.com",
            "/home/someone",
            "host.example.com",
            "unknown\n",
            &"a".repeat(40),
        ] {
            assert!(!compiled.is_match(prose), "{pattern} takes {prose:?}");
        }
    }

    fn assert_closed(schema: &Value) {
        let has_type = |name: &str| {
            schema["type"] == name
                || schema["type"].as_array().is_some_and(|types| types.contains(&name.into()))
        };
        assert!(
            ["type", "enum", "$ref"].iter().any(|keyword| schema.get(keyword).is_some()),
            "{schema} takes anything"
        );
        assert!(!has_type("object") || schema["additionalProperties"] == false, "{schema} is open");
        assert!(
            !has_type("array") || schema["maxItems"].is_u64() && schema["items"].is_object(),
            "{schema} is unbounded"
        );
        if has_type("string") {
            assert_tight(schema["pattern"].as_str().unwrap());
        }
        schema["patternProperties"]
            .as_object()
            .into_iter()
            .flatten()
            .for_each(|(pattern, _)| assert_tight(pattern));
        let children = ["properties", "patternProperties", "$defs"]
            .into_iter()
            .filter_map(|keyword| schema[keyword].as_object());
        children
            .flat_map(|children| children.values())
            .chain(schema.get("items"))
            .for_each(assert_closed);
    }

    #[test]
    fn no_field_can_carry_prose() {
        for (version, _) in SCHEMAS {
            let schema = of_version(version).unwrap();
            assert!(jsonschema::draft202012::meta::is_valid(schema));
            assert_closed(schema);
        }
    }
}
