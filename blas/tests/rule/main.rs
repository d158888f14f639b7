//! The library against `spec/blas.md`, through its entry points.

#![allow(unsafe_code, reason = "a C interface")]

mod bad_input;
mod cases;
mod identities;
mod matrices;
#[path = "../support/mod.rs"]
mod support;
mod vectors;
