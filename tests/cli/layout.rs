//! The floors of `src/`, as `main.rs` lists them, hold.

use std::collections::{BTreeMap, BTreeSet};

use regex::Regex;

use crate::support::*;

/// Each Rust file's path under `src/`, and its code without comments and tests.
fn sources() -> Vec<(String, String)> {
    let root = project("src");
    let source = |(path, bytes): (std::path::PathBuf, Vec<u8>)| {
        let name = path.strip_prefix(&root).unwrap().to_str().unwrap().to_owned();
        let text = String::from_utf8(bytes).ok()?;
        let code = text.split("#[cfg(test)]\nmod tests {").next().unwrap().lines();
        let code: Vec<_> = code.filter(|line| !line.trim_start().starts_with("//")).collect();
        (name.ends_with(".rs")
            && !["tests.rs", "simulation.rs"].iter().any(|end| name.ends_with(end)))
        .then(|| (name, code.join("\n")))
    };
    contents(&root).into_iter().filter_map(source).collect()
}

fn module_of(path: &str) -> &str {
    path.split(['/', '.']).next().unwrap()
}

fn floors() -> BTreeMap<String, u8> {
    let (mut floors, mut floor) = (BTreeMap::new(), 0);
    for line in std::fs::read_to_string(project("src/main.rs")).unwrap().lines() {
        if let Some(rest) = line.strip_prefix("// Floor ") {
            floor = rest[..1].parse().unwrap();
        } else if let Some(name) = line.strip_prefix("mod ") {
            floors.insert(name.trim_end_matches(';').to_owned(), floor);
        }
    }
    floors
}

#[test]
fn imports_point_down_or_along_a_floor_without_a_circle() {
    let (floors, path) = (floors(), Regex::new(r"crate::(?:\{([^}]*)\}|(\w+))").unwrap());
    let mut imports: BTreeMap<String, BTreeSet<String>> = BTreeMap::new();
    for (file, code) in sources().iter().filter(|source| source.0 != "main.rs") {
        let own = module_of(file);
        for found in path.captures_iter(code) {
            for item in found.get(1).or(found.get(2)).unwrap().as_str().split(',') {
                let other = item.trim().split("::").next().unwrap();
                if other != own && floors.contains_key(other) {
                    assert!(floors[other] <= floors[own], "{file} imports {other} from above");
                    assert!(floors[other] != 2 || floors[own] != 2, "{file} imports an adapter");
                    imports.entry(own.to_owned()).or_default().insert(other.to_owned());
                }
            }
        }
    }
    assert!(imports["cli"].contains("measure"), "the imports were not read");
    while !imports.is_empty() {
        let left = imports.clone();
        imports.retain(|_, others| others.iter().any(|other| left.contains_key(other)));
        assert!(imports.len() < left.len(), "a circle among {:?}", imports.keys());
    }
}

#[test]
fn only_its_adapter_names_a_system() {
    let ours =
        Regex::new(r"(?i)openclaw[-_ ]+(subcmd__)?bench|globalcaos/[\w-]+|ENGRAM and CORTEX")
            .unwrap();
    // The others live in and beside OpenClaw, and so does our plugin.
    let host = ["systems/", "plugin/", "cli/install_plugin.rs"];
    let adapters = [
        ("openclaw", &host[..]),
        ("tinkerclaw", &["systems/tinkerclaw/", "systems/engram/"]),
        ("engram", &["systems/engram/"]),
        ("memrok", &["systems/memrok/"]),
        ("loom", &["systems/loom/"]),
        ("mem0", &["systems/mem0/"]),
    ];
    for (file, code) in sources().iter().filter(|source| source.0 != "systems/mod.rs") {
        let code = ours.replace_all(code, "").to_lowercase();
        for (system, places) in adapters {
            let is_at_home = places.iter().any(|place| file.starts_with(place));
            assert!(is_at_home || !code.contains(system), "{file} names {system}");
        }
    }
}

#[test]
fn measuring_code_prints_nothing() {
    let (floors, prints) =
        (floors(), Regex::new(r"ui::(print|status|warn|error)|print(ln)?!").unwrap());
    for (file, code) in sources() {
        let is_measuring = matches!(floors.get(module_of(&file)), Some(0 | 2 | 3));
        assert!(!is_measuring || !prints.is_match(&code), "{file} prints");
    }
}

#[test]
fn only_apply_asks_for_the_means_to_write() {
    for (file, code) in sources() {
        let asks = code.contains("Amendment(") && !code.contains("struct Amendment")
            || code.contains(".writer(");
        assert!(!asks || file.starts_with("apply/"), "{file} could change the real store");
    }
}
