//! Properties and hard cases of the serial and threaded API.

mod exact_data;
mod exact_state;
mod exact_sums;
mod matrix;
mod matrix_cases;
#[path = "../support/mod.rs"]
mod support;

use proptest::test_runner::{Config, RngSeed};

/// The same `cases` on every run.
#[allow(dead_code)]
fn seeded(cases: u32) -> Config {
    Config {
        cases,
        rng_seed: RngSeed::Fixed(2015),
        failure_persistence: None,
        ..Config::default()
    }
}
