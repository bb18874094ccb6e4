//! A scratch home in which the binary runs, and what tests do with its output.

pub mod forge;
pub mod git;
pub mod http;
pub mod loom;
pub mod notes;
pub mod openclaw;
pub mod scripted_agent;
pub mod scripted_openclaw;
pub mod stores;
pub mod terminal;

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

use serde_json::{Value, json};

pub const BINARY: &str = env!("CARGO_BIN_EXE_openclaw-bench");

pub fn project(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join(path)
}

pub fn reference(path: &str) -> PathBuf {
    let folder = std::env::var("OPENCLAW_BENCH_REFERENCE")
        .expect("OPENCLAW_BENCH_REFERENCE must name the reference data's folder");
    Path::new(&folder).join(path)
}

pub fn read_json(path: impl AsRef<Path>) -> Value {
    serde_json::from_slice(&fs::read(path).unwrap()).unwrap()
}

pub struct Sandbox {
    folder: tempfile::TempDir,
    pub env: BTreeMap<String, String>,
}

impl Sandbox {
    pub fn new() -> Self {
        let mut sandbox = Self { folder: tempfile::tempdir().unwrap(), env: BTreeMap::new() };
        // The models are downloaded once, which may need the machine's certificates and proxy.
        for name in
            ["PATH", "SSL_CERT_FILE", "SSL_CERT_DIR", "HTTPS_PROXY", "https_proxy", "HF_ENDPOINT"]
        {
            sandbox.env.extend(std::env::var(name).map(|value| (name.to_owned(), value)));
        }
        let models = std::env::var_os("OPENCLAW_BENCH_MODELS")
            .map_or(project("target/models"), PathBuf::from);
        sandbox.set("OPENCLAW_BENCH_MODELS", models.display());
        sandbox.set("OPENCLAW_BENCH_HOME", sandbox.path("state").display());
        // OpenClaw starts sooner when its compiled code is shared between tests.
        sandbox.set("NODE_COMPILE_CACHE", concat!(env!("CARGO_TARGET_TMPDIR"), "/node"));
        sandbox.set("HOME", sandbox.path("home").display());
        fs::create_dir(sandbox.path("home")).unwrap();
        sandbox
    }

    pub fn set(&mut self, name: &str, value: impl ToString) {
        self.env.insert(name.to_owned(), value.to_string());
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.folder.path().join(name)
    }

    pub fn write(&self, name: &str, content: impl AsRef<[u8]>) -> PathBuf {
        let path = self.path(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(&path, content).unwrap();
        path
    }

    pub fn write_json(&self, name: &str, value: &Value) -> PathBuf {
        self.write(name, value.to_string())
    }

    pub fn read(&self, name: &str) -> String {
        fs::read_to_string(self.path(name)).unwrap()
    }

    pub fn program(&self, program: &str, line: &str) -> Command {
        let mut command = Command::new(program);
        command
            .args(shell_words::split(line).unwrap())
            .env_clear()
            .envs(&self.env)
            .current_dir(self.folder.path())
            .stdin(Stdio::null());
        command
    }

    pub fn command(&self, line: &str) -> Command {
        self.program(BINARY, line)
    }

    pub fn run(&self, line: &str) -> Output {
        Output::of(&mut self.command(line))
    }

    #[track_caller]
    pub fn json(&self, line: &str) -> Value {
        self.run(&format!("--json {line}")).succeeds().json()
    }

    #[track_caller]
    pub fn recorded_runs(&self) -> usize {
        self.json("history")["runs"].as_array().unwrap().len()
    }

    /// Writes a script for the scripted runner, and returns the flag that measures it.
    pub fn scripted(&self, mut script: Value) -> String {
        (script["log"], script["pids"]) =
            (json!(self.path("requests.log")), json!(self.path("pids")));
        let script = self.write_json("script.json", &script);
        format!(
            "--runner \"python3 '{}' '{}'\"",
            project("tests/support/scripted_runner.py").display(),
            script.display()
        )
    }

    pub fn scratch_folders(&self) -> Vec<PathBuf> {
        let entries = fs::read_dir(self.path("state"))
            .into_iter()
            .flatten()
            .map(|entry| entry.unwrap().path());
        entries
            .filter(|path| path.file_name().unwrap().to_string_lossy().starts_with("scratch-"))
            .collect()
    }
}

pub struct Output {
    pub code: Option<i32>,
    pub stdout: String,
    pub stderr: String,
}

impl Output {
    pub fn of(command: &mut Command) -> Self {
        let output = command
            .output()
            .unwrap_or_else(|error| panic!("cannot run {:?}: {error}", command.get_program()));
        let text = |bytes: &[u8]| String::from_utf8_lossy(bytes).into_owned();
        Self {
            code: output.status.code(),
            stdout: text(&output.stdout),
            stderr: text(&output.stderr),
        }
    }

    /// Both streams, with line breaks undone so that wrapping does not matter.
    pub fn text(&self) -> String {
        format!("{} {}", self.stdout, self.stderr).split_whitespace().collect::<Vec<_>>().join(" ")
    }

    #[track_caller]
    pub fn exits(self, code: i32) -> Self {
        assert_eq!(self.code, Some(code), "{}\n{}", self.stdout, self.stderr);
        self
    }

    #[track_caller]
    pub fn succeeds(self) -> Self {
        self.exits(0)
    }

    #[track_caller]
    pub fn says(self, words: &str) -> Self {
        assert!(self.text().contains(words), "no {words:?} in:\n{}\n{}", self.stdout, self.stderr);
        self
    }

    #[track_caller]
    pub fn never_says(self, words: &str) -> Self {
        assert!(!self.text().contains(words), "{words:?} in:\n{}\n{}", self.stdout, self.stderr);
        self
    }

    pub fn json(&self) -> Value {
        serde_json::from_str(&self.stdout).unwrap()
    }
}

/// Every file under `folder` with its content.
pub fn contents(folder: &Path) -> BTreeMap<PathBuf, Vec<u8>> {
    let mut files = BTreeMap::new();
    for path in fs::read_dir(folder).into_iter().flatten().map(|entry| entry.unwrap().path()) {
        if path.is_dir() {
            files.extend(contents(&path))
        } else {
            files.extend(fs::read(&path).map(|bytes| (path, bytes)))
        }
    }
    files
}

#[track_caller]
pub fn assert_unchanged(before: &BTreeMap<PathBuf, Vec<u8>>, after: &BTreeMap<PathBuf, Vec<u8>>) {
    let changed: Vec<_> = before
        .keys()
        .chain(after.keys())
        .filter(|path| before.get(*path) != after.get(*path))
        .collect();
    assert!(changed.is_empty(), "changed: {changed:?}");
}

pub fn copy_folder(from: &Path, to: &Path) {
    for (path, bytes) in contents(from) {
        let copy = to.join(path.strip_prefix(from).unwrap());
        fs::create_dir_all(copy.parent().unwrap()).unwrap();
        fs::write(copy, bytes).unwrap();
    }
}

pub fn holds(bytes: &[u8], text: &str) -> bool {
    String::from_utf8_lossy(bytes).contains(text)
}

#[track_caller]
pub fn wait_until(what: &str, mut condition: impl FnMut() -> bool) {
    let started = Instant::now();
    while !condition() {
        assert!(started.elapsed() < Duration::from_secs(300), "gave up waiting for {what}");
        std::thread::sleep(Duration::from_millis(20));
    }
}

pub fn signal(process: u32, name: &str) {
    Output::of(Command::new("kill").args([&format!("-{name}"), &process.to_string()])).succeeds();
}

/// One field of each item of a JSON list, as text.
pub fn each(list: &Value, field: &str) -> Vec<String> {
    list.as_array()
        .unwrap()
        .iter()
        .map(|item| item[field].as_str().map_or_else(|| item[field].to_string(), str::to_owned))
        .collect()
}

#[track_caller]
pub fn named<'a>(list: &'a Value, name: &str) -> &'a Value {
    let found = list
        .as_array()
        .unwrap()
        .iter()
        .find(|item| ["name", "arm", "code"].iter().any(|field| item[field] == name));
    found.unwrap_or_else(|| panic!("no {name} in {list}"))
}

#[track_caller]
pub fn mean(scored: &Value, metric: &str) -> f64 {
    scored["metrics"][metric]["mean"].as_f64().unwrap()
}

#[track_caller]
pub fn assert_close(actual: f64, expected: f64, tolerance: f64) {
    assert!(
        (actual - expected).abs() <= tolerance,
        "{actual} is not within {tolerance} of {expected}"
    );
}
