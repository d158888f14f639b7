//! The C interface of reproblas, with the functions of ReproBLAS 2.1 and correctly rounded ones.
//!
//! The headers in `include/` document it. Each function checks its arguments, turns them into
//! views and word slices, and calls the Rust crate. All are `extern "C"`, so a panic would abort
//! rather than unwind into the caller.

#![allow(unsafe_code, reason = "every argument is a C pointer")]

// Each module imports only from those before it.
mod element;

mod call;

mod env;

mod state;

mod binned;

mod amax;

mod level1;

mod matrix;

mod exact;

mod fortran;

#[global_allocator]
static ALLOCATOR: reproblas::__binding::Allocator = reproblas::__binding::Allocator;
