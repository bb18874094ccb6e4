//! Faults of the set-up, which keep sound notes from the agent or keep it from writing new ones.

use std::path::PathBuf;

use jiff::Timestamp;
use serde_json::Value;

use super::agent::MAIN;
use super::notes::{self, PROMPT_FILES};
use super::turn::Prompt;
use super::{Agent, StateCopy};
use crate::record::{Caveat, Finding, NO_REMEDY};
use crate::store::{ConversationReview, NotIndexedReason, Note, Origin};
use crate::text::format;
use crate::{conversations, passages, privacy};

const WITHHELD: &str = "search-tool-withheld";
const TRUNCATED: &str = "prompt-truncated";
const MOVED: &str = "workspace-moved";
/// OpenClaw's limits for the prompt: on USER.md, and by default on each other file and on all.
const PROMPT_LIMITS: [usize; 3] = [4_000, 20_000, 60_000];
/// A pause in the daily notes counts once it is this many days, and this many times the longest before.
const LONG_PAUSE: (i64, i64) = (7, 3);

/// The first of those that explain misses comes first.
pub fn faults(agent: &Agent, prompt: &Prompt, notes: &[Note], fallbacks: usize) -> Vec<Finding> {
    let search =
        Tools { group: "group:memory", names: &["memory_search", "memory_get"], also_in: &[] };
    let write = Tools { group: "group:fs", names: &["write", "edit"], also_in: &["read"] };
    let tools = [
        (!prompt.can_search)
            .then(|| search.finding(agent, WITHHELD, "The agent cannot search its notes")),
        (!prompt.can_write)
            .then(|| write.finding(agent, "cannot-write", "The agent cannot save anything new")),
    ];
    let others = [
        workspace_moved(agent, notes),
        passages_failing(agent, fallbacks),
        notes_stopped(agent, notes),
    ];
    let truncated = notes.iter().filter_map(|note| truncation(agent, prompt, note, notes));
    tools.into_iter().flatten().chain(truncated).chain(others.into_iter().flatten()).collect()
}

/// Says of each note which fault would explain a miss in it.
pub fn mark_withheld(agent: &Agent, prompt: &Prompt, notes: &mut [Note]) {
    for note in notes {
        note.withheld_by = match () {
            () if note.gap == Some(NotIndexedReason::OtherWorkspace) => Some(MOVED),
            () if lacking(agent, prompt, note).is_some() => Some(TRUNCATED),
            () => (!prompt.can_search && note.gap.is_none()).then_some(WITHHELD),
        };
    }
}

struct Tools {
    group: &'static str,
    names: &'static [&'static str],
    /// Tools of the group that do not mend the fault, but that stay denied if the group is.
    also_in: &'static [&'static str],
}

impl Tools {
    fn is_denied_by(&self, entry: &Value) -> bool {
        let entry = entry.as_str().unwrap_or_default().trim().to_lowercase();
        let matches = |name: &&str| {
            entry.strip_suffix('*').map_or(entry == *name, |start| name.starts_with(start))
        };
        [self.group, "group:openclaw", "group:plugins", "memory-core"]
            [..if self.also_in.is_empty() { 4 } else { 1 }]
            .contains(&entry.as_str())
            || self.names.iter().any(matches)
    }

    /// Every section that withholds the tools is mended, since each can only take tools away.
    fn finding(&self, agent: &Agent, code: &str, effect: &str) -> Finding {
        let mut sections = vec!["tools".to_owned()];
        sections.extend(agent.entry_key().map(|entry| format!("{entry}.tools")));
        let mut changes: Vec<(String, Vec<Value>)> = Vec::new();
        let list = |value: &Value| value.as_array().cloned().unwrap_or_default();
        let with_ours = |value: &Value| {
            list(value).into_iter().chain(self.names.iter().map(|&name| name.into())).collect()
        };
        let has_ours = |value: &Value| list(value).iter().any(|entry| self.is_denied_by(entry));
        let profile =
            sections.iter().rfind(|section| !agent.at(section)["profile"].is_null()).cloned();
        for section in sections {
            let tools = agent.at(&section);
            let by_provider = agent.provider_policy_key(tools);
            let by_provider = by_provider
                .map(|key| (format!("{section}.byProvider[{key}]"), &tools["byProvider"][key]));
            for (key, policy) in [(section.clone(), tools)].into_iter().chain(by_provider) {
                let is_narrow =
                    ["minimal", "messaging"].iter().any(|name| policy["profile"] == *name)
                        && (key != section || profile.as_ref() == Some(&section));
                if has_ours(&policy["deny"]) {
                    let mut kept = list(&policy["deny"]);
                    let had_group = kept.contains(&self.group.into());
                    kept.retain(|entry| !self.is_denied_by(entry));
                    kept.extend(self.also_in.iter().filter(|_| had_group).map(|&name| name.into()));
                    changes.push((format!("{key}.deny"), kept));
                }
                let allows = if list(&policy["allow"]).is_empty() { "alsoAllow" } else { "allow" };
                if (allows == "allow" || is_narrow) && !has_ours(&policy[allows]) {
                    changes.push((format!("{key}.{allows}"), with_ours(&policy[allows])));
                }
            }
        }
        let commands: Vec<_> =
            changes.iter().map(|(key, list)| agent.advice().set(key, list.clone())).collect();
        let sections: Vec<_> =
            changes.iter().filter_map(|change| Some(change.0.rsplit_once('.')?.0)).collect();
        let section = sections.first().unwrap_or(&"tools");
        let message =
            format!("{effect}: the settings under `{section}` withhold {}.", self.names[0]);
        let remedy = if commands.is_empty() {
            NO_REMEDY.into()
        } else {
            format!("Run {}.", commands.join(", then "))
        };
        Finding::new(code, message, remedy)
    }
}

/// How many characters of a prompt file the prompt lacks, if OpenClaw has cut or dropped it.
fn lacking(agent: &Agent, prompt: &Prompt, note: &Note) -> Option<usize> {
    let (text, part) = (note.memory.text.expose(), note.in_prompt.as_ref()?.expose());
    let present: std::collections::HashSet<_> = part.lines().map(str::trim_end).collect();
    let absent =
        text.lines().filter(|line| !line.trim().is_empty() && !present.contains(line.trim_end()));
    // A line that was cut in two is absent only in part.
    let halves = present.iter().filter(|half| !text.lines().any(|line| line.trim_end() == **half));
    let size = |line: &str| line.chars().count() + 1;
    let lacking =
        absent.map(size).sum::<usize>().saturating_sub(halves.map(|half| size(half)).sum());
    let is_memory = PROMPT_FILES[..2].contains(&note.memory.id.as_str());
    let is_dropped = is_memory
        && (agent.at(&agent.key_of("contextInjection")) == "never"
            || lacking * 10 > text.chars().count() * 9);
    let is_cut = prompt.text.contains(&format!("truncated {}", note.memory.id));
    let is_linked = matches!(note.gap, Some(NotIndexedReason::Link { .. }));
    (lacking > 0 && !is_linked && (is_cut || is_dropped)).then_some(lacking)
}

fn truncation(agent: &Agent, prompt: &Prompt, note: &Note, notes: &[Note]) -> Option<Finding> {
    let (name, lacking) = (&note.memory.id, lacking(agent, prompt, note)?);
    let size = |note: &Note| note.memory.text.expose().encode_utf16().count();
    let message = format!(
        "The agent's prompt lacks {} of the {} characters of {name}.",
        format::number(lacking.min(size(note))),
        format::number(size(note))
    );
    let total = notes.iter().filter(|note| note.in_prompt.is_some()).map(size).sum();
    let raise = |(setting, needed, usual): (&str, usize, usize)| {
        let key = agent.key_of(setting);
        let limit = agent.at(&key).as_u64().map_or(usual, |limit| limit as usize);
        // With room for OpenClaw's own headings, and for the file to grow.
        (needed + 500 > limit)
            .then(|| agent.advice().set(&key, (needed + 2_000).next_multiple_of(5_000)))
    };
    let limits = [
        ("bootstrapMaxChars", size(note), PROMPT_LIMITS[1]),
        ("bootstrapTotalMaxChars", total, PROMPT_LIMITS[2]),
    ];
    let commands: Vec<_> = limits.into_iter().filter_map(raise).collect();
    let injection = agent.key_of("contextInjection");
    let remedy = match () {
        () if agent.at(&injection) == "never" => {
            format!("Run {}.", agent.advice().set(&injection, "always"))
        }
        () if name == "USER.md" && size(note) > PROMPT_LIMITS[0] && !agent.has_old_settings => {
            "Shorten USER.md to 4,000 characters; no setting raises that limit.".to_owned()
        }
        () if commands.is_empty() => NO_REMEDY.to_owned(),
        () => format!("Shorten {name}, or run {}.", commands.join(", then ")),
    };
    Some(Finding::new(TRUNCATED, message, remedy))
}

impl Agent {
    pub fn conversations(&self) -> ConversationReview {
        let _counting =
            self.resources.progress.task("Counting what it did in past conversations", 0);
        let has_plugin = ["memrok", "active-memory"].iter().any(|id| self.runs_plugin(id));
        conversations::review(&conversations::Agent {
            state: self.state(),
            id: &self.id,
            has_automatic_memory: has_plugin || !matches!(self.slot_plugin(), Ok(None)),
            status_command: &self.advice().memory("status --deep"),
            drill_command: &self.advice().bench("drill"),
        })
    }

    /// False for an agent that was just added.
    pub fn has_memory(&self) -> bool {
        let files = self.indexed_files(&self.workspace(), self.search_settings().extra_paths());
        let indexed = super::index::Built::read(&self.database()).unwrap_or_default().notes;
        let paths = files.iter().map(|file| &file.0).chain(indexed.keys());
        paths.into_iter().any(|path| path != "USER.md") || !stranded_notes(self, &[]).is_empty()
    }
}

/// The notes in a folder that would be this agent's workspace under other settings, and is nobody's.
pub fn stranded_notes(agent: &Agent, own: &[Note]) -> Vec<Note> {
    let mut folders = vec![agent.state().join(format!("workspace-{}", agent.id))];
    let system_agent = agent.at("agents.defaults.systemAgent.agentId");
    if agent.id == MAIN || *system_agent == *agent.id || agent.siblings().len() == 1 {
        folders.extend([agent.shared_workspace(), agent.state().join("workspace")]);
    }
    let taken: Vec<_> = agent.siblings().iter().map(Agent::workspace).collect();
    folders.retain(|folder| {
        !taken.iter().any(|own| same_file::is_same_file(own, folder).unwrap_or(false))
    });
    let read = |folder: PathBuf| {
        let files =
            agent.indexed_files(&folder, &[]).into_iter().filter(|file| file.0 != "USER.md");
        let note = |(_, file): (String, PathBuf)| {
            notes::note(
                file.to_string_lossy().into_owned(),
                &file,
                Some(NotIndexedReason::OtherWorkspace),
            )
        };
        files.filter_map(note).collect::<Vec<_>>()
    };
    let is_searched = |note: &&Note| matches!(note.gap, None | Some(NotIndexedReason::Stale));
    let searched: Vec<_> = own.iter().filter(is_searched).map(|note| &note.memory.text).collect();
    let mut most = folders.into_iter().map(read).max_by_key(Vec::len).unwrap_or_default();
    // A workspace that was copied elsewhere on purpose has lost nothing.
    most.retain(|note| !searched.contains(&&note.memory.text));
    if most.len() > searched.len() { most } else { Vec::new() }
}

fn workspace_moved(agent: &Agent, notes: &[Note]) -> Option<Finding> {
    let stranded: Vec<_> = notes.iter().filter(|note| note.withheld_by == Some(MOVED)).collect();
    let file = std::path::Path::new(&stranded.first()?.memory.id);
    let holds_notes = |folder: &&std::path::Path| {
        file.strip_prefix(folder)
            .is_ok_and(|rest| rest.starts_with("memory") || rest == "MEMORY.md")
    };
    let folder = file.ancestors().filter(holds_notes).last()?.to_string_lossy().into_owned();
    let key = format!("{}.workspace", agent.entry_key().as_deref().unwrap_or("agents.defaults"));
    let (name, set) = (privacy::without_home(&folder), agent.advice().set(&key, folder.as_str()));
    let message = format!(
        "{} lie unused in {name}, since the agent now has another workspace.",
        format::count(stranded.len(), "note")
    );
    let remedy = format!("Run {set}, then {}.", agent.advice().memory("index"));
    Some(Finding { names: vec![name.to_string(), set], ..Finding::new(MOVED, message, remedy) })
}

fn notes_stopped(agent: &Agent, notes: &[Note]) -> Option<Finding> {
    let days = |time: Timestamp| Timestamp::now().as_second() / 86_400 - time.as_second() / 86_400;
    let own = notes
        .iter()
        .filter(|note| note.memory.origin == Origin::Note && note.memory.id.starts_with("memory/"));
    let saved = |note: &Note| {
        agent.workspace().join(&note.memory.id).metadata().ok()?.modified().ok()?.try_into().ok()
    };
    let mut ages: Vec<i64> = own.clone().filter_map(|note| note.memory.created).map(days).collect();
    ages.sort_unstable();
    ages.dedup();
    let silence = own.filter_map(saved).map(days).chain(ages.first().copied()).min()?;
    let longest =
        ages.windows(2).take(20).map(|pair| pair[1] - pair[0]).max().filter(|_| ages.len() >= 6)?;
    let message = format!(
        "The newest note is {} old. Before that, the agent wrote one at least every {}.",
        format::count(silence as usize, "day"),
        if longest == 1 { "day".to_owned() } else { format!("{longest} days") }
    );
    let step = format!("{} tests whether the agent still writes.", agent.advice().bench("drill"));
    (silence >= LONG_PAUSE.0 && silence > LONG_PAUSE.1 * longest)
        .then(|| Finding::new("notes-stopped", message, step))
}

fn passages_failing(agent: &Agent, in_this_check: usize) -> Option<Finding> {
    let recent = passages::failures(&agent.resources.home, &agent.workspace());
    let count = in_this_check + recent.iter().map(|failure| failure.count).sum::<usize>();
    let reason = recent
        .first()
        .map(|failure| format!(": {}", failure.reason.describe()))
        .unwrap_or_default();
    let message = format!(
        "In {} the agent got the stock result in place of passages{reason}.",
        format::count(count, "recent search")
    );
    let remedy = format!("{} sets the plugin up afresh.", agent.advice().bench("apply"));
    (agent.has_passages() && count > 0).then(|| Finding::new("passages-failing", message, remedy))
}

/// Where the copy differs from the owner's agent.
pub fn caveats(copy: &StateCopy) -> Vec<Caveat> {
    let agent = &copy.agent;
    let plugins = (!copy.plugins_off.is_empty()).then(|| {
        let names = format::list(&copy.plugins_off, "and");
        Caveat::new("plugins-off", format!("These plugins were off in the private copy, so what they add is not counted: {names}."))
    });
    let harness = agent.other_harness().map(|name| {
        Caveat::new(
            "other-harness",
            format!("Your agent runs on {name}, and was measured on OpenClaw's built-in harness."),
        )
    });
    let is_sandboxed = agent.at(&agent.key_of("sandbox"))["mode"] == "all";
    let sandbox = is_sandboxed.then(|| {
        Caveat::new("sandbox-off", "The copy runs outside your agent's sandbox, whose own list of tools may withhold the search.")
    });
    [plugins, harness, sandbox].into_iter().flatten().collect()
}
