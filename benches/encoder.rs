//! Our encoder beside ONNX Runtime, on the same texts and threads: `cargo bench --bench encoder`.

// The crate has no library, so that it has no public items; the encoder's sources are compiled in
// here instead.
#[allow(dead_code)]
#[path = "../src/models/encoders/bert.rs"]
mod bert;
#[allow(unused_imports)]
#[path = "../src/models/encoders/kernels.rs"]
mod kernels;
#[path = "../src/models/encoders/tensors.rs"]
mod tensors;
#[allow(dead_code)]
#[path = "../src/models/encoders/tokenizer.rs"]
mod tokenizer;

use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::time::Instant;

use anyhow::{Context, Result, ensure};

const ROOT: &str = env!("CARGO_MANIFEST_DIR");
const REPEATS: usize = 3;

fn main() -> Result<()> {
    let models = std::env::var_os("OPENCLAW_BENCH_MODELS")
        .map_or(Path::new(ROOT).join("target/models"), PathBuf::from);
    let read = |file: &str| {
        std::fs::read(models.join("all-MiniLM-L6-v2").join(file))
            .context("run `cargo test` first: it fetches the model")
    };
    let tokenizer = tokenizer::Tokenizer::new(&read("vocab.txt")?, 256)?;
    let shape = bert::Shape { width: 384, layers: 6, heads: 12, pooling: bert::Pooling::Mean };
    let weights = std::fs::File::open(models.join("all-MiniLM-L6-v2/model.safetensors"))?;
    let bert = bert::Bert::load(tensors::Tensors::open(weights)?, "", shape)?;
    let notes: Vec<&str> = include_str!("../testsets/demo-store.tsv")
        .lines()
        .skip(1)
        .filter_map(|line| line.rsplit('\t').next())
        .collect();

    println!("notes a text  threads  tokens/s ours  ONNX Runtime  ratio");
    for notes_a_text in [1, 2, 6] {
        let texts: Vec<String> =
            notes.windows(notes_a_text).map(|window| window.join(" ")).collect();
        for threads in [1, rayon::current_num_threads()] {
            let pool = rayon::ThreadPoolBuilder::new().num_threads(threads).build()?;
            let (mut ours, mut count) = (f64::MAX, 0.0);
            for _ in 0..REPEATS {
                let started = Instant::now();
                let tokens: Vec<_> = texts.iter().map(|text| tokenizer.single(text)).collect();
                std::hint::black_box(pool.install(|| bert.encode(&tokens))?);
                ours = ours.min(started.elapsed().as_secs_f64());
                count = tokens.iter().map(|text| text.ids.len() as f64).sum();
            }
            let theirs = onnx_seconds(&texts, threads)?;
            println!(
                "{notes_a_text:12} {threads:8} {:14.0} {:13.0} {:6.2}",
                count / ours,
                count / theirs,
                theirs / ours
            );
        }
    }
    Ok(())
}

fn onnx_seconds(texts: &[String], threads: usize) -> Result<f64> {
    let mut peer = Command::new("python3")
        .args([&format!("{ROOT}/benches/peers.py"), "onnx", &threads.to_string()])
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .spawn()?;
    peer.stdin.take().context("no pipe")?.write_all(&serde_json::to_vec(texts)?)?;
    let output = peer.wait_with_output()?;
    ensure!(output.status.success(), "python3 needs the packages in .ci/requirements.txt");
    Ok(String::from_utf8(output.stdout)?.trim().parse()?)
}
