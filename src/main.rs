//! Measures how good an AI agent's memory is. A module imports only those listed above it;
//! docs/architecture.md says what each does.

// Pure: no network, terminal or clock.
mod exit;
mod foreign_json;
mod input;
mod metrics;
mod privacy;
mod record;
mod stats;
mod text;

// The outside world.
mod http;
mod models;
mod resources;
mod storage;
mod ui;
mod view;

// What is asked, and of whom.
mod conversations;
mod host;
mod openclaw;
mod passages;
mod plugin;
mod questions;
mod runner;
mod store;
mod systems;

// The features, each with its record, its arithmetic and its view.
mod answers;
mod check;
mod history;
mod rate;
mod remedy;
mod report;

mod cli;

use std::process::ExitCode;

use clap::Parser;

use storage::cleanup;

fn main() -> ExitCode {
    let command_line = cli::CommandLine::parse();
    cleanup::on_interrupt();
    let outcome = command_line.run();
    // The interrupt may be what made the command fail.
    cleanup::exit_if_interrupted();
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
