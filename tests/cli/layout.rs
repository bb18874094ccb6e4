//! Imports point one way.

use regex::Regex;

use crate::support::*;

#[test]
fn a_module_imports_only_those_that_main_lists_above_it() {
    let root = project("src");
    let main = std::fs::read_to_string(root.join("main.rs")).unwrap();
    let modules: Vec<_> =
        main.lines().filter_map(|line| line.strip_prefix("mod ")?.strip_suffix(';')).collect();
    let place = |name: &str| modules.iter().position(|&module| module == name);
    let import = Regex::new(r"crate::(?:\{([^}]*)\}|(\w+))").unwrap();
    let (mut downward, mut upward) = (0, Vec::new());
    for (path, bytes) in contents(&root) {
        let file = path.strip_prefix(&root).unwrap().to_str().unwrap();
        let Some(own) = place(file.split(['/', '.']).next().unwrap()) else { continue };
        for found in import.captures_iter(&String::from_utf8_lossy(&bytes)) {
            for item in found.get(1).or(found.get(2)).unwrap().as_str().split(',') {
                match place(item.trim().split([':', ' ']).next().unwrap()) {
                    Some(other) if other > own => {
                        upward.push(format!("{file}: {}", modules[other]))
                    }
                    _ => downward += 1,
                }
            }
        }
    }
    assert!(downward > 100, "the imports were not read");
    assert!(upward.is_empty(), "these import from below them in main.rs: {upward:#?}");
}
