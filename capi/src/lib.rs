//! libreproblas: the C interface of reproblas, and the functions behind its Fortran modules.
//!
//! It has the functions of ReproBLAS 2.1, and correctly rounded ones. The headers in `include/`
//! document them. Each checks its arguments, turns them into views and slices, and calls the Rust
//! crate. All are `extern "C"`, so a panic would abort rather than unwind into the caller.
//!
//! | Word | Meaning here |
//! |---|---|
//! | element | One number of an array, real or complex |
//! | word | One float of an element or of a state |
//! | state | A binned sum in the caller's memory: a primary and a carry for each of `fold` levels |
//! | step | A function of `binned.h` that takes a few nanoseconds, such as adding one term to a state |
//! | accumulator | An exact sum in the caller's memory |
//! | mode | The CPU's floating-point settings: rounding, flush-to-zero and traps |
//! | rank | An MPI process. An array has *axes* |
//! | refuse | To print the function's name and what is wrong, and abort |

#![allow(unsafe_code, reason = "every argument is a C pointer")]

// Each module imports only from those before it.
mod bridge;

mod link;

mod element;

mod call;

mod mode;

mod neighbours;
mod ranks;

mod state;

mod binned;

mod amax;

mod level1;

mod matrix;

mod exact;

mod fortran;

mod sundials;

#[global_allocator]
static ALLOCATOR: reproblas::__binding::Allocator = reproblas::__binding::Allocator;

#[unsafe(export_name = "reproblas_bridge_2")]
static BRIDGE: bridge::Bridge = bridge::Bridge {
    binned_item: ranks::binned_item,
    merge: ranks::merge,
    reduce: exact::global::reduce,
    all_reduce_accumulators: exact::global::all_reduce_accumulators,
    all_reduce_sums: exact::global::all_reduce_sums,
    pieces_results: exact::pieces::global_results,
    start_pieces: exact::pieces::start,
    reduce_with_options: exact::options::reduce_with_options,
    first_nonfinite: exact::options::first_nonfinite,
};
