//! Times the release binary on the real OpenClaw, beside the least that its work can cost:
//! `cargo bench --bench openclaw [-- CHUNKS...]`. Needs Linux, and `openclaw` on the PATH.

mod model;
mod store;

use std::path::Path;
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use serde_json::json;

const SEARCHES: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/benches/openclaw/searches.mjs");
const BINARY: &str = env!("CARGO_BIN_EXE_openclaw-bench");
const SIZES: [usize; 3] = [100, 1_000, 10_000];
const QUESTIONS: usize = 100;

struct Timed {
    seconds: f64,
    /// The peak of the process itself, without its children.
    megabytes: f64,
}

fn peak_megabytes(process: u32) -> Option<f64> {
    let status = std::fs::read_to_string(format!("/proc/{process}/status")).ok()?;
    let kibibytes = status.split("VmHWM:").nth(1)?.split_whitespace().next()?;
    Some(kibibytes.parse::<f64>().ok()? * 1024.0 / 1e6)
}

fn time(home: &Path, program: &str, line: &str) -> Result<Timed> {
    let mut command = Command::new(program);
    command.args(shell_words::split(line)?).current_dir(home).stdout(Stdio::null()).env_clear();
    command.env("PATH", std::env::var_os("PATH").unwrap_or_default()).env("HOME", home);
    command.env("OPENCLAW_BENCH_HOME", home.join("bench")).env("OPENCLAW_NO_AUTO_UPDATE", "1");
    command.env("NODE_COMPILE_CACHE", concat!(env!("CARGO_TARGET_TMPDIR"), "/node"));
    command.stderr(std::fs::File::create(home.join("errors"))?);
    let (started, mut megabytes) = (Instant::now(), 0.0);
    let mut child = command.spawn().with_context(|| format!("cannot run {program}"))?;
    while child.try_wait()?.is_none() {
        megabytes = peak_megabytes(child.id()).unwrap_or(megabytes);
        std::thread::sleep(Duration::from_millis(50));
    }
    ensure!(child.wait()?.success(), "{line}: {}", std::fs::read_to_string(home.join("errors"))?);
    Ok(Timed { seconds: started.elapsed().as_secs_f64(), megabytes })
}

/// Gives the number of chunks.
fn build(home: &Path, size: usize, provider: &str) -> Result<i64> {
    let state = home.join(".openclaw");
    let questions = store::notes(&state.join("workspace/memory"), size, QUESTIONS)?;
    std::fs::write(home.join("questions.json"), questions.to_string())?;
    let remote = json!({"baseUrl": provider, "apiKey": "none"});
    let queries = questions.as_array().into_iter().flatten().map(|own| own["query"].clone());
    let chat = json!({
        "baseUrl": model::searching(queries.collect())?, "apiKey": "none", "api": "openai-completions",
        "models": [{"id": "m", "name": "m", "contextWindow": 200_000}],
    });
    // The turn is spared what `check` is spared: recording recalls, and other plugins.
    let config = json!({
        "update": {"checkOnStart": false},
        "models": {"catalogRefresh": {"enabled": false}, "providers": {"scripted": chat}},
        "agents": {"defaults": {"model": "scripted/m", "skipBootstrap": true}},
        "plugins": {"allow": ["memory-core"], "entries": {"memory-core": {"config": {"dreaming": {"enabled": false}}}}},
        "memory": {"search": {"provider": "openai-compatible", "model": "words", "remote": remote}},
    });
    std::fs::write(state.join("openclaw.json"), config.to_string())?;
    time(home, "openclaw", "memory index")?;
    let index = rusqlite::Connection::open(state.join("agents/main/agent/openclaw-agent.sqlite"))?;
    Ok(index.query_row("SELECT count(*) FROM memory_index_chunks", [], |row| row.get(0))?)
}

/// 2 GB in 20,000 files that are no notes.
fn add_other_files(workspace: &Path) -> Result<()> {
    for number in 0..20_000 {
        let folder = workspace.join(format!("photos/{}", number / 100));
        std::fs::create_dir_all(&folder)?;
        std::fs::File::create(folder.join(format!("{number}.jpg")))?.set_len(100_000)?;
    }
    Ok(())
}

fn main() -> Result<()> {
    let chosen: Vec<usize> =
        std::env::args().filter_map(|argument| argument.parse().ok()).collect();
    let launcher = which::which("openclaw").context("`openclaw` is not on the PATH")?;
    let manifest = launcher.canonicalize()?.with_file_name("package.json");
    let searches = shell_words::join([SEARCHES, &manifest.to_string_lossy(), "questions.json"]);
    let provider = store::provider()?;
    for &size in if chosen.is_empty() { &SIZES[..] } else { &chosen } {
        let folder = tempfile::tempdir_in(env!("CARGO_TARGET_TMPDIR"))?;
        let home = folder.path();
        let chunks = build(home, size, &provider)?;
        let turn = time(home, "openclaw", "agent --local --agent main --message Hello")?.seconds;
        let searches = time(home, "node", &searches)?.seconds;
        println!("{chunks} chunks: the turn takes {turn:.1} s, the searches alone {searches:.1} s");
        let report = |label: &str, command: &str, least: f64| -> Result<()> {
            let line = format!("{command} --testset questions.json");
            let Timed { seconds, megabytes } = time(home, BINARY, &line)?;
            let times = seconds / least;
            println!("  {label:45} {seconds:5.1} s {megabytes:4.0} MB  {times:.2} times");
            Ok(())
        };
        report("rate --ablation, against the searches", "rate --ablation", searches)?;
        report("check, against the turn", "check", turn)?;
        add_other_files(&home.join(".openclaw/workspace"))?;
        report("the same beside 2 GB of other files", "check", turn)?;
    }
    Ok(())
}
