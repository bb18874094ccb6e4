//! Measures how good an AI agent's memory is. A module imports only those listed above it
//! (the empty lines keep rustfmt from sorting them); docs/architecture.md says what each does.

// The ground floor: text and numbers.
mod exit;

mod stats;
mod text;

mod input;
mod privacy;

mod foreign_json;
mod metrics;

mod record;

mod view;

// The outside world.
mod storage;
mod ui;

mod http;

mod models;

mod resources;

// What is asked, and of whom.
mod host;
mod passages;
mod plugin;
mod questions;

mod store;

mod conversations;
mod runner;

mod openclaw;

mod systems;

// The features, each with its record, its arithmetic and its view.
mod answers;

mod check;
mod rate;

mod remedy;

mod drill;

mod history;

mod report;

mod cli;

use std::process::ExitCode;

use storage::cleanup;

fn main() -> ExitCode {
    let command_line = cli::CommandLine::read();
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
