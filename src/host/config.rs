//! OpenClaw's configuration, as its files have it: no default is filled in, and no variable replaced.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use serde_json::{Map, Value};

use super::{config_file, expand_tilde, state_dir};
use crate::input;

const DEEPEST_INCLUDE: usize = 10;

/// The settings, which are null if there is no file, and the state folder that they belong to.
#[derive(Clone)]
pub struct Config(pub Value, pub PathBuf);

fn read_file(path: &Path, depth: usize) -> Result<Value> {
    ensure!(depth <= DEEPEST_INCLUDE, "{} includes itself; run `openclaw doctor`", path.display());
    // The parser's own message could quote a key.
    let config = json5::from_str(&input::read_text(path, 16 * input::MIB)?).ok();
    let mut config = config
        .with_context(|| format!("{} is not valid JSON5; run `openclaw doctor`", path.display()))?;
    follow_includes(&mut config, path, depth)?;
    Ok(config)
}

fn follow_includes(value: &mut Value, file: &Path, depth: usize) -> Result<()> {
    let included = value.as_object_mut().and_then(|fields| fields.shift_remove("$include"));
    children(value).into_iter().try_for_each(|child| follow_includes(child, file, depth))?;
    let Some(included) = included else { return Ok(()) };
    let mut whole = Value::Null;
    for name in included.as_array().unwrap_or(&vec![included.clone()]) {
        let path = file.with_file_name("").join(name.as_str().unwrap_or_default());
        merge(&mut whole, &read_file(&path, depth + 1)?, true);
    }
    if value.as_object().is_some_and(|siblings| !siblings.is_empty()) {
        merge(&mut whole, value, true);
    }
    *value = whole;
    Ok(())
}

fn children(value: &mut Value) -> Vec<&mut Value> {
    match value {
        Value::Object(fields) => fields.values_mut().collect(),
        Value::Array(items) => items.iter_mut().collect(),
        _ => Vec::new(),
    }
}

/// Merges objects at every depth. Lists are joined or replaced.
pub fn merge(base: &mut Value, other: &Value, joins_lists: bool) {
    match (base, other) {
        (Value::Object(base), Value::Object(other)) => other.iter().for_each(|(name, value)| {
            merge(base.entry(name).or_insert(Value::Null), value, joins_lists)
        }),
        (Value::Array(base), Value::Array(other)) if joins_lists => base.extend(other.clone()),
        (_, Value::Null) => {}
        (base, other) => *base = other.clone(),
    }
}

/// The value at `key`, which is names and positions joined by dots. Null if there is none.
pub fn at<'a>(config: &'a Value, key: &str) -> &'a Value {
    key.split('.').fold(config, |part, name| match name.parse::<usize>() {
        Ok(position) if part.is_array() => &part[position],
        _ => &part[name],
    })
}

/// Makes the sections that lead to `key`.
pub fn put(config: &mut Value, key: &str, value: Value) {
    let place = key.split('.').fold(config, |part, name| match name.parse::<usize>() {
        Ok(position) if part.get(position).is_some() => &mut part[position],
        _ => {
            if !part.is_object() {
                *part = Map::new().into();
            }
            &mut part[name]
        }
    });
    *place = value;
}

impl Config {
    pub fn read() -> Result<Self> {
        Self::read_from(&config_file(), &state_dir())
    }

    pub fn read_from(file: &Path, state: &Path) -> Result<Self> {
        let settings = if file.exists() { read_file(file, 0)? } else { Value::Null };
        Ok(Self(settings, state.to_owned()))
    }

    /// The plugin that stands in for the built-in memory.
    pub fn memory_plugin(&self) -> Option<&str> {
        let plugins = &self.0["plugins"];
        let id = plugins["slots"]["memory"].as_str()?.trim();
        (plugins["enabled"] != false && plugins["entries"][id]["enabled"] != false).then_some(id)
    }

    pub fn settings(&self, plugin: &str) -> Result<&Value> {
        Ok(&self.0["plugins"]["entries"][plugin]["config"])
    }

    /// Where a plugin with this id, from this npm package, may be installed.
    pub fn plugin_folders(&self, id: &str, package: &str) -> Vec<PathBuf> {
        let (state, plugins) = (&self.1, &self.0["plugins"]);
        let linked = plugins["load"]["paths"].as_array().into_iter().flatten();
        let named = linked.chain([&plugins["installs"][id]["installPath"]]);
        let projects = state.join("npm/projects").read_dir().into_iter().flatten().flatten();
        let installs = [state.join("npm")].into_iter().chain(projects.map(|entry| entry.path()));
        (named.filter_map(Value::as_str).map(|path| expand_tilde(path.into())))
            .chain([state.join("extensions").join(id)])
            .chain(installs.map(|folder| folder.join("node_modules").join(package)))
            .collect()
    }

    /// The environment that a plugin sees: ours, else `.env`, else the configuration's `env`.
    pub fn variables(&self) -> BTreeMap<String, String> {
        let blocks = [&self.0["env"], &self.0["env"]["vars"]];
        let configured = (blocks.into_iter().filter_map(Value::as_object).flatten())
            .filter_map(|(name, value)| Some((name.clone(), value.as_str()?.to_owned())));
        let file = std::fs::read_to_string(self.1.join(".env")).unwrap_or_default();
        let saved = file.trim_start_matches('\u{feff}').lines().filter_map(assignment);
        let ours = std::env::vars_os().filter_map(|(name, value)| {
            Some((name.into_string().ok()?, value.into_string().ok()?))
        });
        let all = configured.chain(saved).chain(ours);
        all.filter(|(_, value)| !value.is_empty()).collect()
    }
}

/// One line at a time, so that a stray quote costs no other line. OpenClaw expands no `$` there,
/// so dotenvy is not shown one.
fn assignment(line: &str) -> Option<(String, String)> {
    let line = line.replace('$', "\0");
    let (name, value) = dotenvy::from_read_iter(line.as_bytes()).next()?.ok()?;
    Some((name, value.replace('\0', "$")))
}

/// The `--target` that measures a plugin in the memory slot, where we have one.
pub fn target_for_plugin(id: &str) -> Option<&'static str> {
    match id {
        "tinkerclaw-total-recall" => Some("engram"),
        "openclaw-mem0" => Some("mem0"),
        _ => None,
    }
}

/// Replaces each `${NAME}` in the texts of `value`, as OpenClaw does.
pub fn substitute(value: &mut Value, variables: &BTreeMap<String, String>) -> Result<()> {
    match value {
        Value::String(text) => {
            let mut replaced = String::new();
            let mut rest = text.as_str();
            while let Some((before, after)) = rest.split_once("${")
                && let Some((name, after)) = after.split_once('}')
                && name.chars().all(|c| c.is_ascii_uppercase() || c.is_ascii_digit() || c == '_')
            {
                let found = variables.get(name).with_context(|| {
                    format!("{} uses the variable {name}; set it here too", config_file().display())
                })?;
                replaced.extend([before, found]);
                rest = after;
            }
            *text = replaced + rest;
            Ok(())
        }
        _ => children(value).into_iter().try_for_each(|child| substitute(child, variables)),
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn includes_are_merged_in_order_and_siblings_come_last() {
        let folder = tempfile::tempdir().unwrap();
        let write =
            |name: &str, text: &str| std::fs::write(folder.path().join(name), text).unwrap();
        write("a.json5", "{deny: ['a'], profile: 'full', fs: {$include: 'c.json5'}}");
        write("b.json5", "{deny: ['b'], profile: 'coding'}");
        write("c.json5", "{workspaceOnly: true}");
        write("main.json", "{tools: {$include: ['a.json5', 'b.json5'], profile: 'minimal'}}");
        let read = || Config::read_from(&folder.path().join("main.json"), folder.path());
        let tools =
            json!({"deny": ["a", "b"], "profile": "minimal", "fs": {"workspaceOnly": true}});
        assert_eq!(read().unwrap().0, json!({"tools": tools}));
        write("c.json5", "{$include: 'main.json'}");
        assert!(read().err().unwrap().to_string().contains("includes itself"));
    }

    #[test]
    fn a_line_of_dot_env_is_read_as_openclaw_reads_it() {
        for line in ["KEY=a$b", "export KEY = 'a$b' # the key", "KEY=\"a$b\""] {
            assert_eq!(super::assignment(line), Some(("KEY".into(), "a$b".into())), "{line}");
        }
        assert_eq!(super::assignment("# KEY=a"), None);
    }
}
