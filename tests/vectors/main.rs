//! The conformance cases and stored samples of `spec/`, at every instruction set.
//!
//! This program needs no files, threads or processes, so that it runs on every target.

mod level1;
#[path = "../support/mod.rs"]
mod support;
