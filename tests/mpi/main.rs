//! Tests on real MPI ranks. Each starts its own jobs; `make test` runs them under both MPIs.
#![allow(unsafe_code, reason = "some tests stand in for C code")]

#[path = "../../mpi-ext/tests/ranks/launch.rs"]
mod launch;

mod all_sum;
mod assembly;
mod cases;
mod collectives;
mod demo;
mod disagreement;
mod every_call;
mod exact;
mod handles;
mod level1;
mod lifetime;
mod messages;
mod no_apt;
mod pieces;
mod samples;
mod scale;
