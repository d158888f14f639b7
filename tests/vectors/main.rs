//! The conformance cases and stored samples of `spec/`, and the lane operations, at every
//! instruction set.
//!
//! This program needs no files, threads or processes, so that it runs on every target.

mod arrays;
mod checkpoints;
mod exact;
#[allow(dead_code, unused_imports, reason = "only `lanes` uses it")]
#[path = "../../src/float/mod.rs"]
mod float;
mod lanes;
mod level1;
mod products;
#[allow(dead_code, unused_imports, reason = "only `lanes` uses it")]
#[path = "../../src/simd/mod.rs"]
mod simd;
#[path = "../support/mod.rs"]
mod support;
#[cfg(all(target_family = "wasm", target_os = "unknown"))]
mod wasm;

#[test]
#[ignore = "needs the level that this CPU should get, in REPROBLAS_TEST_LEVEL"]
fn the_expected_level_is_detected() {
    let expected = std::env::var("REPROBLAS_TEST_LEVEL").unwrap();
    assert_eq!(reproblas::simd_level(), expected);
}
