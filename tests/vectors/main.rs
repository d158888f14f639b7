//! The conformance cases and stored samples of `spec/`, at every instruction set.
//!
//! This program needs no files, threads or processes, so that it runs on every target.

mod checkpoints;
mod exact;
mod level1;
mod products;
#[path = "../support/mod.rs"]
mod support;
#[cfg(all(target_family = "wasm", target_os = "unknown"))]
mod wasm;

/// Run by itself, so that no other test has capped the level.
#[test]
#[ignore = "needs the level that this CPU should get, in REPROBLAS_TEST_LEVEL"]
fn the_expected_level_is_detected() {
    let expected = std::env::var("REPROBLAS_TEST_LEVEL").unwrap();
    assert_eq!(reproblas::simd_level(), expected);
}
