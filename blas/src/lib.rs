//! A complete BLAS whose results depend on the values of its arguments alone.
//!
//! This crate is the inside of `libblas.so.3`, and has no Rust API. `spec/blas.md` gives the order
//! of operations that fixes every bit, and `docs/blas.md` is the manual.
//!
//! | Folder | Job |
//! |---|---|
//! | `number` | The four types, each formula of the rule on a vector of them, and the instruction set |
//! | `view` | The caller's vectors and matrices, in every storage |
//! | `system` | Threads and scratch memory, both of which a call can do without |
//! | `kernel` | The inner loops, compiled for each instruction set |
//! | `level1`, `level2`, `level3` | Each algorithm once, for all types and storages |
//! | `api` | The routines with their checks, and the Fortran and CBLAS entry points |
//!
//! # Safety
//!
//! The caller's arrays may interleave, and their unstored parts need not exist, so they are never
//! slices. Every `unsafe fn` has the same contract, unless it adds to it: the stored elements in
//! the ranges that it is given are readable, and those of its output are writable and not in use
//! elsewhere.

#![allow(unsafe_code)]
#![expect(unsafe_op_in_unsafe_fn, reason = "all share the contract above")]
#![expect(
    clippy::needless_range_loop,
    reason = "counted loops over registers unroll, and inline nothing"
)]

// Each module imports only from those before it.
mod number;

mod view;

mod system;

mod kernel;

mod level1;

mod level2;

mod level3;

mod api;

#[doc(hidden)]
pub use api::exports::{ENTRIES, Entry, Refusal};
#[doc(hidden)]
pub use system::threads::{reproblas_blas_get_num_threads, reproblas_blas_set_num_threads};
