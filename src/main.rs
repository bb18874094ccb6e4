//! Measures how good an AI agent's memory is. The modules are listed by floor, and import only from their own floor
//! and those below it; docs/architecture.md says what each does.

// Floor 0: no network, terminal or clock.
mod best;
mod bm25;
mod echo;
mod exit;
mod input;
mod metrics;
mod privacy;
mod run;
mod stats;
mod testset;
mod trec;
mod words;

// Floor 1: the models and the outside world.
mod cache;
mod cleanup;
mod consent;
mod context;
mod files;
mod home;
mod model;
mod net;
mod scratch;
mod sqlite;
mod ui;

// Floor 2: adapters, which do not import one another.
mod history;
mod judge;
mod target;

// Floor 3: the work.
mod compare;
mod findings;
mod rate;
mod report;

// Floor 4: showing and publishing.
mod host;
mod render;
mod submit;

// Floor 5: the command line.
mod cli;

use std::process::ExitCode;

use clap::Parser;

fn main() -> ExitCode {
    let command_line = cli::CommandLine::parse();
    cleanup::on_interrupt();
    let outcome = command_line.run();
    // If an interrupt is what made the command fail, its handler ends the process here.
    let _not_interrupted = cleanup::hold();
    outcome.map_or_else(
        |error| {
            ui::error(ui::causes(&error));
            exit::code_of(&error).into()
        },
        |()| ExitCode::SUCCESS,
    )
}

/// Property tests use a fixed seed, so that a failure can be repeated.
#[cfg(test)]
fn seeded() -> proptest::test_runner::Config {
    use proptest::test_runner::{Config, RngSeed};
    Config { rng_seed: RngSeed::Fixed(2026), failure_persistence: None, ..Config::default() }
}
