//! Putting settings back, without undoing what the owner has done since.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::journal::Journal;
use crate::openclaw::Agent;
use crate::remedy::steps::{PLUGIN_SWITCHES, switch_key};

/// A setting as it was: its value or, with none, the outermost section that did not exist.
#[derive(Clone, Serialize, Deserialize)]
pub struct PreviousSetting {
    pub key: String,
    pub value: Option<Value>,
}

/// `a`, `a.b` and `a.b.c`.
fn sections(key: &str) -> impl Iterator<Item = &str> {
    key.match_indices('.').map(|dot| &key[..dot.0]).chain([key])
}

impl PreviousSetting {
    pub fn of(agent: &Agent, key: &str) -> Self {
        match sections(key).find(|section| agent.at(section).is_null()) {
            Some(absent) => Self { key: absent.to_owned(), value: None },
            None => Self { key: key.to_owned(), value: Some(agent.at(key).clone()) },
        }
    }
}

fn is_empty(value: &Value) -> bool {
    value.is_null() || value.as_object().is_some_and(|fields| fields.values().all(is_empty))
}

#[derive(Default)]
pub struct Restoration {
    /// Each key's value afterwards, which is null if it goes.
    pub values: BTreeMap<String, Value>,
    /// What to remove for those: a whole section, if we made it and it holds nothing else.
    pub unset: Vec<String>,
    /// The keys that the owner has changed since, and that stay.
    pub left: Vec<String>,
}

impl Restoration {
    pub fn of(journal: &Journal, agent: &Agent) -> Self {
        let mut restoration = Self::default();
        for (key, previous) in &journal.settings {
            let (now, applied) = (agent.at(key), journal.applied_value(key));
            let before = previous.value.clone().unwrap_or_default();
            // To the plugin's lists we only added, so others' items stay.
            let lists = now
                .as_array()
                .zip(applied.as_array())
                .filter(|_| journal.plugin_settings.contains_key(key));
            let was_added = |item: &Value, applied: &[Value]| {
                applied.contains(item)
                    && !before.as_array().is_some_and(|items| items.contains(item))
            };
            let value = match lists {
                _ if *now == before => continue,
                _ if now == applied => before,
                Some((now, applied)) => {
                    now.iter().filter(|item| !was_added(item, applied)).cloned().collect()
                }
                None => {
                    restoration.left.push(key.clone());
                    continue;
                }
            };
            restoration.values.insert(key.clone(), value);
        }
        restoration.switch_off_unrecorded(journal, agent);
        restoration.keep_plugin_for_others(agent);
        let after = agent.with_settings(&restoration.values);
        for key in restoration.values.iter().filter(|own| own.1.is_null()).map(|own| own.0) {
            let made = journal.settings.get(key).map_or(key, |previous| &previous.key);
            let mut ours = sections(key).filter(|section| section.len() >= made.len());
            let section = ours.find(|section| is_empty(after.at(section))).unwrap_or(key);
            restoration.unset.push(section.to_owned());
        }
        restoration.unset.sort();
        restoration.unset.dedup_by(|inner, outer| sections(inner).any(|section| section == outer));
        restoration
    }

    /// The plugin's switches are ours even if the journal is lost.
    fn switch_off_unrecorded(&mut self, journal: &Journal, agent: &Agent) {
        for name in
            PLUGIN_SWITCHES.into_iter().filter(|name| agent.applied_switches()[name] == true)
        {
            let key = switch_key(name);
            let others = agent
                .at(&key)
                .as_array()
                .map(|ids| ids.iter().filter(|id| **id != *agent.id).cloned());
            if !journal.settings.contains_key(&key) {
                self.values.insert(key, others.map_or(Value::Null, Iterator::collect));
            }
        }
    }

    /// Another agent may still use the plugin.
    fn keep_plugin_for_others(&mut self, agent: &Agent) {
        let switches = PLUGIN_SWITCHES.map(switch_key);
        let after = agent.with_settings(&self.values);
        if switches.iter().any(|key| after.at(key).as_array().is_some_and(|ids| !ids.is_empty())) {
            self.values.retain(|key, _| switches.contains(key) || !key.starts_with("plugins."));
        }
    }

    pub fn to_set(&self) -> BTreeMap<String, Value> {
        self.values.clone().into_iter().filter(|own| !own.1.is_null()).collect()
    }
}
