//! Properties and hard cases of the serial and threaded API.

#[cfg(feature = "ndarray-0_17")]
mod arrays;
mod binned;
mod cases;
mod checkpoints;
mod exact_certificate;
mod exact_data;
mod exact_state;
mod exact_sums;
mod interiors;
mod layers;
mod matrix;
mod matrix_cases;
mod near_ties;
mod plain_loops;
mod process;
mod protocol;
#[cfg(target_pointer_width = "64")]
mod scale;
mod short_rows;
mod squares;
mod state_edges;
#[path = "../support/mod.rs"]
mod support;
#[cfg(feature = "rayon")]
mod threads;

use proptest::test_runner::{Config, RngSeed};

/// The same `cases` on every run.
fn seeded(cases: u32) -> Config {
    Config {
        cases,
        rng_seed: RngSeed::Fixed(2015),
        failure_persistence: None,
        ..Config::default()
    }
}
