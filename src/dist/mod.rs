//! Reductions across MPI ranks, with the same bits on any number of them.
//!
//! A [`Reducer`] wraps a communicator. It checks that the ranks agree on each call, at almost no
//! cost, and gives them all the same [`Error`] if they don't.
//!
//! ```
//! use mpi::traits::*;
//! use reproblas::dist::{self, Blocks, Reducer};
//!
//! dist::run(|world| {
//!     let x = [1e16, 1.0, -1e16, 1.0];
//!     let mine = Blocks::new(x.len(), world.size() as usize)?.range(world.rank() as usize)?;
//!     assert_eq!(Reducer::new(world).sum(&x[mine])?, 2.0);
//!     Ok(())
//! });
//! ```
//!
//! Accumulators are also MPI datatypes, and [`Merge`] is their operation, for the `mpi` crate's
//! own collectives. [`raw`] has the same handles for C code.

mod all_sum;
mod assembly;
mod collectives;
mod comm;
mod covariance;
mod groups;
mod job;
mod merge;
mod over;
mod pieces;
mod products;
pub mod raw;
mod reducer;

#[doc(inline)]
pub use crate::protocol::{Batch, Error};
pub use assembly::Assembly;
pub use groups::Scatter;
pub use job::{abort_on_panic, run};
pub use merge::Merge;
pub use mpi_ext::{
    Blocks, Error as GridError, Grid, Halo, MemoryUse, Stencil5, Stencil9, Timer, Timings,
    TypeLayout, balanced_dims, balanced_dims_for, time, time_resolution,
};
pub use over::Over;
pub use reducer::Reducer;

#[cfg(doctest)]
#[doc = include_str!("../../docs/mpi.md")]
struct Manual;
