//! `reproblas_exact.h`: correctly rounded reductions.

// Each module imports only from those before it.
pub(crate) mod accumulator;
mod arguments;
mod checkpoint;
pub(crate) mod operation;
mod status;

mod accumulate;
pub(crate) mod assembly;
pub(crate) mod global;
pub(crate) mod pieces;
mod products;
mod sums;
mod vectors;
