//! What OpenClaw's configuration says about its plugins.

use std::collections::BTreeMap;
use std::path::PathBuf;

use anyhow::{Context, Result, bail};
use serde_json::Value;

use super::{config_file, expand_tilde, state_dir};
use crate::input;

/// Null if there is no configuration.
pub struct Config(pub Value);

impl Config {
    pub fn read() -> Result<Self> {
        let path = config_file();
        if !path.exists() {
            return Ok(Self(Value::Null));
        }
        // The parser's own message could quote a key.
        let config = json5::from_str(&input::read_text(&path, 16 * input::MIB)?).ok().map(Self);
        config.with_context(|| {
            format!("{} is not valid JSON5; run `openclaw doctor`", path.display())
        })
    }

    /// The plugin that stands in for the built-in memory.
    pub fn memory_plugin(&self) -> Option<&str> {
        let plugins = &self.0["plugins"];
        let id = plugins["slots"]["memory"].as_str()?.trim();
        (plugins["enabled"] != false && plugins["entries"][id]["enabled"] != false).then_some(id)
    }

    /// A plugin's own settings, as they are written.
    pub fn settings(&self, id: &str) -> Result<&Value> {
        let plugins = &self.0["plugins"];
        let entry = &plugins["entries"][id];
        let parts = [plugins, &plugins["entries"], entry, &entry["config"]];
        if parts.iter().any(|part| part.get("$include").is_some()) {
            bail!(
                "the settings of the plugin {id} come from an $include, which is not followed; \
                 write them in {}",
                config_file().display()
            );
        }
        Ok(&entry["config"])
    }

    /// Where a plugin with this id, from this npm package, may be installed.
    pub fn plugin_folders(&self, id: &str, package: &str) -> Vec<PathBuf> {
        let (state, plugins) = (state_dir(), &self.0["plugins"]);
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
        let file = std::fs::read_to_string(state_dir().join(".env")).unwrap_or_default();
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
        Value::Object(fields) => {
            fields.values_mut().try_for_each(|field| substitute(field, variables))
        }
        _ => Ok(()),
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_line_of_dot_env_is_read_as_openclaw_reads_it() {
        for line in ["KEY=a$b", "export KEY = 'a$b' # the key", "KEY=\"a$b\""] {
            assert_eq!(super::assignment(line), Some(("KEY".into(), "a$b".into())), "{line}");
        }
        assert_eq!(super::assignment("# KEY=a"), None);
    }
}
