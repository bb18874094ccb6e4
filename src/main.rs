//! Measures how good an AI agent's memory is. The modules are listed by floor, and import only from their own floor
//! and those below it; docs/architecture.md says what each does.

// Floor 0: no network, terminal or clock.
mod exit;
mod input;
mod metrics;
mod privacy;
mod record;
mod stats;
mod testset;
mod text;

// Floor 1: the models and the outside world.
mod chat;
mod encoders;
mod http;
mod resources;
mod storage;
mod ui;

// Floor 2: adapters, which do not import one another.
mod history;
mod judge;
mod reader;
mod systems;

// Floor 3: the work.
mod findings;
mod measure;
mod report;

// Floor 4: showing, publishing and acting.
mod apply;
mod plugin;
mod render;
mod submit;

// Floor 5: the command line.
mod cli;

use std::process::ExitCode;

use clap::Parser;

use storage::cleanup;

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
