//! libbinnedmpi: the MPI part of reproblas, for C and Fortran. `binnedMPI.h` and
//! `reproblas_exact_mpi.h` document it.
//!
//! It is a library of its own so that serial programs need no MPI. It holds only what calls MPI:
//! the datatypes, the operation and the all-reduce. All arithmetic is libreproblas's, and
//! `bridge.rs` shows how the two take turns.

#![allow(unsafe_code, reason = "exports C symbols, and calls MPI")]

// Each module imports only from those before it.
#[expect(dead_code, reason = "a link to libreproblas's file")]
mod bridge;

#[allow(dead_code, reason = "a link to libreproblas's file")]
mod link;

mod job;

mod items;

mod ranks;

mod assembly;

mod binned;

mod exact;

unsafe extern "C" {
    #[link_name = "reproblas_bridge_2"]
    safe static BRIDGE: bridge::Bridge;
}
