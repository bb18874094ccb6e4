//! Times the release binary on generated inputs: `cargo bench --bench speed [-- SIZE...]`. Needs GNU time.

mod generate;

use std::fmt;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use rusqlite::Connection;

const ROOT: &str = env!("CARGO_MANIFEST_DIR");
const BINARY: &str = env!("CARGO_BIN_EXE_openclaw-bench");
const SIZES: [usize; 4] = [393, 10_000, 100_000, 1_000_000];
const REPEATS: usize = 3;

struct Measured {
    seconds: f64,
    megabytes: f64,
    output: String,
}

impl fmt::Display for Measured {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(out, "{:6.2} s {:4.0} MB", self.seconds, self.megabytes)
    }
}

struct Workshop(tempfile::TempDir);

impl Workshop {
    fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    fn run(&self, program: &str, line: &str) -> Result<Measured> {
        let models = std::env::var_os("OPENCLAW_BENCH_MODELS");
        let mut command = Command::new("time");
        command.args(["--format=%M", "--output=peak", program]).args(shell_words::split(line)?);
        command.current_dir(self.0.path()).env("OPENCLAW_BENCH_HOME", self.path("state"));
        command
            .env("OPENCLAW_BENCH_MODELS", models.unwrap_or(format!("{ROOT}/target/models").into()));
        let started = Instant::now();
        let output = command.output().context("cannot run GNU time")?;
        let seconds = started.elapsed().as_secs_f64();
        ensure!(output.status.success(), "{line}: {}", String::from_utf8_lossy(&output.stderr));
        let kibibytes: f64 = std::fs::read_to_string(self.path("peak"))?.trim().parse()?;
        Ok(Measured {
            seconds,
            megabytes: kibibytes * 1024.0 / 1e6,
            output: String::from_utf8(output.stdout)?,
        })
    }

    /// Runs with no history and nothing cached.
    fn first(&self, line: &str) -> Result<Measured> {
        std::fs::remove_dir_all(self.path("state"))?;
        self.run(BINARY, line)
    }
}

fn median(measure: impl Fn() -> Result<Measured>) -> Result<Measured> {
    let mut runs = (0..REPEATS).map(|_| measure()).collect::<Result<Vec<_>>>()?;
    runs.sort_by(|a, b| a.seconds.total_cmp(&b.seconds));
    Ok(runs.swap_remove(REPEATS / 2))
}

/// The slowest write of an agent that writes every few milliseconds while `work` runs.
fn longest_write(store: &Path, work: impl FnOnce() -> Result<Measured>) -> Result<Duration> {
    let is_done = AtomicBool::new(false);
    std::thread::scope(|scope| {
        let agent = scope.spawn(|| -> Result<Duration> {
            let (store, mut longest) = (Connection::open(store)?, Duration::ZERO);
            store.execute_batch("PRAGMA synchronous = NORMAL")?;
            while !is_done.load(Ordering::Relaxed) {
                let started = Instant::now();
                store.execute_batch(
                    "UPDATE memories SET access_count = access_count + 1 WHERE id = 1",
                )?;
                longest = longest.max(started.elapsed());
                std::thread::sleep(Duration::from_millis(3));
            }
            Ok(longest)
        });
        let outcome = work();
        is_done.store(true, Ordering::Relaxed);
        outcome.and(agent.join().expect("the agent does not panic"))
    })
}

fn main() -> Result<()> {
    let chosen: Vec<usize> =
        std::env::args().filter_map(|argument| argument.parse().ok()).collect();
    let shop = Workshop(tempfile::tempdir_in(env!("CARGO_TARGET_TMPDIR"))?);
    shop.run(BINARY, "rate --demo")?;
    let (demo, store) = (shop.path("demo.db"), shop.path("store.db"));
    std::fs::rename(
        shop.path("state/demo").read_dir()?.next().context("no demo store")??.path(),
        &demo,
    )?;

    println!(
        " memories  first rate         repeat             collect            agent's slowest write"
    );
    for &size in if chosen.is_empty() { &SIZES[..] } else { &chosen } {
        generate::store(&demo, &store, size)?;
        let rate = "rate --db store.db --engine replica --ablation";
        let (first, repeat) = (median(|| shop.first(rate))?, median(|| shop.run(BINARY, rate))?);
        let collect = median(|| shop.run(BINARY, "collect --db store.db"))?;
        let blocked = longest_write(&store, || shop.first(rate))?;
        println!("{size:9}  {first}   {repeat}   {collect}   {:4} ms", blocked.as_millis());
    }

    generate::trec(&shop.path("qrels"), &shop.path("run"))?;
    let ours = median(|| shop.run(BINARY, "score qrels run -k 10 --json"))?;
    let theirs =
        median(|| shop.run("python3", &format!("'{ROOT}/benches/peers.py' trec qrels run")))?;
    let ndcg = serde_json::from_str::<serde_json::Value>(&ours.output)?["metrics"]["ndcg"]["mean"]
        .as_f64();
    ensure!(
        (ndcg.context("no nDCG")? - theirs.output.trim().parse::<f64>()?).abs() < 1e-6,
        "the two nDCGs differ"
    );
    println!("score, 1,000,000 lines: {ours}; pytrec_eval: {theirs}");

    generate::longmemeval(&generate::notes(&demo)?, &shop.path("long.json"), 300_000_000)?;
    println!(
        "bm25, 300 MB in LongMemEval's format: {}",
        shop.first("rate --target bm25 --dataset long.json")?
    );
    Ok(())
}
